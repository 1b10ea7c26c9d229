//! Runs a theory on examples.

use rayon::prelude::*;

use super::{Example, Failure};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::{Answer, Clock, Limits, Machine, Native, Run};
use crate::syntax::Diagnostic;
use crate::theory::{Decision, Theory};

/// Each thread takes examples this many at a time. A new machine has to work out the constants again.
const CHUNK: usize = 48;

/// A derived theory, checked as any other is, and its decision, which is its last item.
pub struct Checked {
    pub theory: Theory,
    pub decision: Decision,
}

impl Checked {
    pub fn new(derived: &Derived) -> Result<Self, Diagnostic> {
        let theory = Theory::check(derived.items.clone()).map_err(|mut mistakes| mistakes.remove(0))?;
        let decision =
            *theory.decisions.last().ok_or_else(|| Diagnostic::unplaced("the derived theory has no decision"))?;
        Ok(Checked { theory, decision })
    }

    /// Compiles it for one [`Player::play`].
    pub fn play<T: Send>(
        &self,
        examples: &[&Example],
        limits: &Limits,
        judge: impl Fn(&Example, Answer, Clock) -> Run<T> + Sync,
    ) -> Result<Vec<T>, Failure> {
        let code = Code::compile(&self.theory, &[self.decision.table], Meter::Total)?;
        Player { theory: &self.theory, decision: self.decision, native: Some(&code), limits }.play(examples, judge)
    }
}

/// A theory that is ready to decide.
#[derive(Clone, Copy)]
pub struct Player<'p> {
    pub theory: &'p Theory,
    pub decision: Decision,
    pub native: Option<&'p dyn Native>,
    pub limits: &'p Limits,
}

impl Player<'_> {
    /// What `judge` makes of the answer to each example and its ticks, on all threads. The fault is the earliest.
    pub fn play<T: Send>(
        self,
        examples: &[&Example],
        judge: impl Fn(&Example, Answer, Clock) -> Run<T> + Sync,
    ) -> Result<Vec<T>, Failure> {
        let chunks = examples.par_chunks(CHUNK).enumerate().map(|(number, chunk)| {
            let mut machine = Machine::new(self.theory, self.native, self.limits.clone());
            let mut play =
                |example: &Example| judge(example, machine.decide(self.decision, &example.situation)?, machine.clock());
            let numbered = (number * CHUNK..).zip(chunk);
            numbered
                .map(|(index, example)| play(example).map_err(|fault| Failure::Example(index, fault)))
                .collect::<Result<Vec<_>, _>>()
        });
        itertools::process_results(chunks.collect::<Vec<_>>(), |chunks| chunks.flatten().collect())
    }
}
