//! Runs a theory: the interpreter with its abstract clock, exact inference, and the run-time support that compiled
//! code shares with it.
//!
//! A value is one [`Word`]: a scalar, or an address in the machine's heap. Types are known from the checker, so
//! nothing is tagged.

mod apply;
mod chance;
mod decide;
mod facts;
mod fault;
mod heap;
mod inputs;
mod interpret;
mod memo;
mod outcomes;
mod stack;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use chance::Sampling;
pub use decide::Answer;
pub use facts::layout;
pub use fault::{Cause, Fault};
pub use heap::Globals;
pub use memo::Memo;
pub use stack::{STACK_SIZE, with_stack};
pub use watch::Call;

use crate::syntax::Name;
use crate::theory::{Category, FunctionId, Theory, Value, VariableId, Word};

/// How deep recursion may go.
pub const MAX_DEPTH: u64 = 50_000;

pub type Run<T> = Result<T, Box<Fault>>;

/// A value's scalars in a row, as a key that does not depend on where the value lies.
type Key = SmallVec<Word, 8>;

/// Ticks, by [`Category`].
pub type Clock = [u64; Category::COUNT];

#[derive(Clone, Debug)]
pub struct Limits {
    /// Bytes, for lists, records, facts and memo tables.
    pub memory: u64,
    /// Ticks, for one decision or expression.
    pub ticks: u64,
    /// What a tick of each category counts for in a cost. The limit above counts every tick as 1.
    pub weights: [f64; Category::COUNT],
    /// Whether each run sets its inputs anew, and pays for the constants that it needs.
    pub charge_setup: bool,
    pub sampling: Sampling,
    /// Whether exact queries enumerate their worlds one by one, as the reference for tests.
    pub enumerate: bool,
    /// Set from another thread to stop the run.
    pub stop: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            memory: 1 << 30,
            ticks: u64::MAX,
            weights: [1.0; Category::COUNT],
            charge_setup: false,
            sampling: Sampling::default(),
            enumerate: false,
            stop: Arc::default(),
        }
    }
}

/// Machine code for some of a theory's functions.
pub trait Native: Sync {
    /// Runs `function`, or returns `None` if there is no code for it. On failure it sets [`Registers::failed`].
    fn call(&self, machine: &mut Machine, function: FunctionId, args: &[Word]) -> Option<Word>;
}

/// The part of a machine that compiled code reads and writes directly.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    /// The address of the heap, which moves when it grows.
    pub heap: usize,
    /// The first free word of the heap.
    pub top: u64,
    /// Nothing below this may be freed for now.
    pub floor: u64,
    pub clock: Clock,
    pub budget: u64,
    /// The address of the stop flag.
    pub stop: usize,
    pub depth: u64,
    pub stack_limit: usize,
    pub failed: u64,
    /// The address of the table through which compiled code reaches everything outside itself.
    pub links: usize,
    /// A result on its way to or from a memo table.
    pub memoised: Word,
}

/// The state of one thread that runs one theory.
pub struct Machine<'t> {
    pub registers: Registers,
    /// Why compiled code failed, if it failed in a call back into the machine.
    pub fault: Option<Box<Fault>>,
    /// The elements of the lists being built.
    pub pending: Vec<Word>,
    pub memo: Memo,
    theory: &'t Theory,
    native: Option<&'t dyn Native>,
    limits: Limits,
    globals: Globals,
    heap: Vec<Word>,
    /// The heap below this is needed until the inputs change.
    lasting: u64,
    /// The heap below this is needed until the decision is made.
    remembered: u64,
    /// The locals of the interpreter's calls, and where those of the current one start.
    locals: Vec<Word>,
    frame: usize,
    polls: u8,
    inputs: Option<Vec<(Name, Value)>>,
    /// The numbers of instances that are too many to number by position.
    sparse: FxHashMap<(VariableId, Key), u64>,
    /// How many entries have been made, to keep them in order.
    entries: u64,
    chance: chance::State<'t>,
    /// The function whose calls are noted, the most of them, and those so far.
    watch: Option<(FunctionId, usize, Vec<Call>)>,
    /// Where it runs if the thread's own stack is small.
    stack: Option<corosensei::stack::DefaultStack>,
}

impl<'t> Machine<'t> {
    pub fn new(theory: &'t Theory, native: Option<&'t dyn Native>, limits: Limits) -> Self {
        let stop = limits.stop.as_ptr().expose_provenance();
        Machine {
            registers: Registers { budget: limits.ticks, stop, ..Registers::default() },
            fault: None,
            pending: Vec::new(),
            theory,
            native,
            limits,
            globals: Globals::of(theory),
            heap: Vec::new(),
            lasting: 0,
            remembered: 0,
            locals: Vec::new(),
            frame: 0,
            polls: 0,
            inputs: None,
            memo: Memo::default(),
            sparse: FxHashMap::default(),
            entries: 0,
            chance: chance::State::default(),
            watch: None,
            stack: None,
        }
    }

    pub fn theory(&self) -> &'t Theory {
        self.theory
    }

    pub fn reseed(&mut self, seed: u64) {
        // Constants may have been sampled.
        (self.limits.sampling.seed, self.inputs) = (seed, None);
    }

    /// The ticks of the last decision or expression.
    pub fn clock(&self) -> Clock {
        self.registers.clock
    }

    fn tick(&mut self, category: Category, count: usize) {
        self.registers.clock[category as usize] += count as u64;
    }

    fn off_the_clock<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (clock, result) = (self.registers.clock, work(self));
        self.registers.clock = clock;
        result
    }

    /// Looks at the limits now and then.
    #[inline]
    fn poll(&mut self) -> Run<()> {
        self.polls = self.polls.wrapping_add(1);
        if self.polls == 0 { self.check_limits() } else { Ok(()) }
    }

    pub fn check_limits(&self) -> Run<()> {
        if self.limits.stop.load(Ordering::Relaxed) {
            return Err(Fault::limit(Cause::Stopped, "the run was stopped"));
        }
        self.check_budget()
    }

    fn check_budget(&self) -> Run<()> {
        if self.registers.clock.iter().sum::<u64>() > self.registers.budget {
            Err(Fault::limit(Cause::OverBudget, format!("this takes more than {} ticks", self.registers.budget)))
        } else {
            Ok(())
        }
    }

    /// Runs work that is done once for a set of inputs. It is kept off the clock and out of the memo tables, so that a
    /// decision costs the same whichever came before it.
    fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        if self.limits.charge_setup {
            return work(self);
        }
        let (clock, memo) = (std::mem::take(&mut self.registers.clock), std::mem::take(&mut self.memo));
        let (budget, shared) = (self.registers.budget, std::mem::take(&mut self.chance.shared));
        let panels = std::mem::take(&mut self.chance.panels);
        self.registers.budget = budget.max(inputs::SETUP_TICKS);
        let result = work(self);
        self.chance.panels = panels;
        (self.registers.clock, self.memo, self.registers.budget, self.chance.shared) = (clock, memo, budget, shared);
        result
    }
}
