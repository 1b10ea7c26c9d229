//! Judging a theory by how play with it turns out, in a simulation that is itself part of the original theory.
//!
//! Imitation cannot beat its teacher, and this can. Each candidate takes the place of the decision, and meets the same
//! episodes as the others.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Example, Failure, Label};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::{Call, Fault, Limits, Machine, Run};
use crate::syntax::{Definition, Diagnostic, Expr, Name, Role};
use crate::theory::{FunctionId, Situation, Symbol, Theory, Value};

/// Each thread takes episodes this many at a time.
const CHUNK: usize = 12;

/// Outcomes are kept in single precision, and squared.
const MAX_OUTCOME: f64 = 1e18;

/// How many situations are taken from play, to measure cost and compare values on, and the most from one episode.
const SITUATIONS: usize = 192;
const MAX_PER_EPISODE: usize = 4096;
const FEWEST_EPISODES: usize = 16;

#[derive(Clone, Debug)]
pub struct Objective {
    /// A number to have least of.
    pub outcome: Expr,
    pub episodes: Episodes,
    /// The inputs of each episode in turn. There is at least one set.
    pub inputs: Vec<Vec<(Name, Value)>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Episodes {
    /// One for each set of inputs.
    Plain,
    /// The outcome is a query, and each episode is one of so many worlds.
    Worlds(usize),
    /// The outcome samples in some other way, and is worked out with so many seeds.
    Seeds(usize),
}

impl Objective {
    pub fn count(&self) -> usize {
        match self.episodes {
            Episodes::Plain => self.inputs.len(),
            Episodes::Worlds(count) | Episodes::Seeds(count) => count.next_multiple_of(self.inputs.len()),
        }
    }
}

/// The original with a candidate in place of its decision.
pub struct Simulation<'s> {
    objective: &'s Objective,
    theory: Theory,
    outcome: FunctionId,
    decision: Option<FunctionId>,
}

/// How an episode turned out, and its ticks.
pub type Episode = (f32, u64);

impl<'s> Simulation<'s> {
    pub fn new(original: &Theory, objective: &'s Objective, derived: &Derived) -> Result<Self, Diagnostic> {
        let defined = derived.items.iter().filter_map(|item| Some(item.definition()?.name)).collect_vec();
        let name = Name::new("objective").avoiding(|name| original.symbol(name).is_some() || defined.contains(&name));
        let (role, body) = (Role::Function { memo: false }, Some(objective.outcome.clone()));
        let items =
            derived.with_outcome(original, &Definition { role, name, parameters: Vec::new(), result: None, body });
        let theory = Theory::check(items).map_err(|mut mistakes| mistakes.remove(0))?;
        let function = |name| if let Some(&Symbol::Function(id)) = theory.symbol(name) { Some(id) } else { None };
        let (outcome, decision) =
            (function(name).expect("it was just defined"), defined.last().copied().and_then(function));
        Ok(Simulation { objective, theory, outcome, decision })
    }

    pub fn compile(&self) -> Result<Code<'_>, Diagnostic> {
        let roots = self.theory.definitions_of_variables().chain([self.outcome]).collect_vec();
        Code::compile(&self.theory, &roots, Meter::Total)
    }

    fn inputs(&self, number: usize) -> &'s [(Name, Value)] {
        &self.objective.inputs[number % self.objective.inputs.len()]
    }

    fn episode(&self, machine: &mut Machine, seed: u64, number: usize) -> Run<Episode> {
        let inputs = self.inputs(number);
        let outcome = match self.objective.episodes {
            Episodes::Plain => machine.evaluate(self.outcome, inputs),
            Episodes::Worlds(_) => machine.sample(self.outcome, inputs, number as u64),
            Episodes::Seeds(_) => {
                machine.reseed(seed.wrapping_add(number as u64));
                machine.evaluate(self.outcome, inputs)
            }
        };
        match outcome?.number() {
            outcome if outcome.abs() <= MAX_OUTCOME => Ok((outcome as f32, machine.clock().iter().sum())),
            outcome => {
                Err(Fault::mistake(format!("the objective is {outcome:e}, and must be within {MAX_OUTCOME:e} of 0")))
            }
        }
    }

    /// On all threads. The fault is the earliest, and is about the set of inputs that it came from.
    pub fn play(&self, code: &Code, numbers: &[usize], limits: &Limits) -> Result<Vec<Episode>, Failure> {
        let chunks = numbers.par_chunks(CHUNK).map(|chunk| {
            let mut machine = Machine::new(&self.theory, Some(code), limits.clone());
            let play = |&number: &usize| {
                self.episode(&mut machine, limits.sampling.seed, number).map_err(|fault| self.failure(number, fault))
            };
            chunk.iter().map(play).collect::<Result<Vec<_>, _>>()
        });
        itertools::process_results(chunks.collect::<Vec<_>>(), |chunks| chunks.flatten().collect())
    }

    fn failure(&self, number: usize, fault: Box<Fault>) -> Failure {
        Failure::Episode(number % self.objective.inputs.len(), fault)
    }

    /// Some of the situations that these episodes put to the decision, and the most that one of them does.
    pub fn situations(&self, numbers: &[usize], limits: &Limits) -> Result<(Vec<Example>, usize), Failure> {
        let (mut machine, mut met, mut most) = (Machine::new(&self.theory, None, limits.clone()), Vec::new(), 0);
        for (done, &number) in numbers.iter().enumerate() {
            let Some(decision) = self.decision.filter(|_| met.len() < SITUATIONS || done < FEWEST_EPISODES) else {
                break;
            };
            let play = |machine: &mut Machine| self.episode(machine, limits.sampling.seed, number);
            let (played, calls) = machine.watching(decision, MAX_PER_EPISODE, play);
            played.map_err(|fault| self.failure(number, fault))?;
            most = most.max(calls.len());
            let situation = |call: Call| Situation { inputs: self.inputs(number).to_vec(), arguments: call.arguments };
            met.extend(
                calls.into_iter().map(situation).map(|situation| Example { situation, label: Label::default() }),
            );
        }
        if met.is_empty() {
            let mistake = Diagnostic::unplaced("the objective never calls the decision, so no theory can change it");
            return Err(mistake
                .hint("call the decision by its name, as a function, in what the objective depends on")
                .into());
        }
        fastrand::Rng::with_seed(limits.sampling.seed).shuffle(&mut met);
        met.truncate(SITUATIONS);
        Ok((met, if most == MAX_PER_EPISODE { usize::MAX } else { most }))
    }
}

/// The episodes of a search, and the terms on which they are played.
pub struct Arena<'a> {
    pub original: &'a Theory,
    pub objective: &'a Objective,
    pub seen: Vec<usize>,
    pub held_out: Vec<usize>,
    /// Some of those that were put to the decision in play.
    pub situations: Vec<Example>,
    /// About what a large loss is.
    pub unit: f64,
    /// The most decisions in one episode, and the most ticks that one took with a theory that does no work.
    pub decisions: usize,
    pub ticks: u64,
}

impl Arena<'_> {
    /// The episodes that the frontier is measured on.
    pub fn measured(&self) -> &[usize] {
        if self.held_out.is_empty() { &self.seen } else { &self.held_out }
    }

    pub fn simulation(&self, derived: &Derived) -> Result<Simulation<'_>, Diagnostic> {
        Simulation::new(self.original, self.objective, derived)
    }

    /// For a theory that plays only once. `limits` are those for a decision.
    pub fn play(&self, derived: &Derived, numbers: &[usize], limits: &Limits) -> Result<Vec<Episode>, Failure> {
        let simulation = self.simulation(derived)?;
        simulation.play(&simulation.compile()?, numbers, &self.limits(limits))
    }

    /// The limits for an episode, given those for a decision.
    pub fn limits(&self, decision: &Limits) -> Limits {
        let ticks = decision.ticks.saturating_mul(self.decisions as u64).saturating_add(self.ticks.saturating_mul(100));
        Limits { ticks, ..decision.clone() }
    }
}
