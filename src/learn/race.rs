//! Tests one candidate on growing samples of the examples, for as long as it may prove useful.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::score::Player;
use super::{Example, Failure, Measure, checked};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::{Answer, Cause, Limits};

/// The first sample, and how much larger each is than the last.
const FIRST_SAMPLE: usize = 24;
const GROWTH: usize = 2;

/// Values are compared on this many examples: on the first sample, and again on the fresh ones of the next.
const KEY_EXAMPLES: usize = FIRST_SAMPLE * GROWTH;

/// A theory that has its parent's values on this many examples is taken to have its losses on the rest.
const TWIN_EXAMPLES: usize = KEY_EXAMPLES * GROWTH * GROWTH;

/// How many standard errors a candidate is given the benefit of.
const BENEFIT: f64 = 1.0;

/// Without a bound from the user, a candidate may take this many ticks over all the examples.
const TICKS_PER_CANDIDATE: f64 = 3e9;

/// How much slower a tick is in exact inference, which is interpreted.
const INFERENCE_SLOWDOWN: f64 = 20.0;

/// Deriving and compiling one item of a theory takes about as long as this many ticks.
const COMPILE_TICKS: f64 = 1e6;

/// One decision may cost this many times the bound on the mean.
const SPIKE: f64 = 8.0;

/// The examples that the search sees, in their fixed order, and the terms on which candidates run.
pub struct Track<'e> {
    pub examples: Vec<&'e Example>,
    pub measure: Measure,
    pub limits: Limits,
    pub max_cost: Option<f64>,
}

/// The results on the examples so far.
#[derive(Clone, Default)]
pub struct Record {
    pub losses: Vec<f32>,
    pub ticks: Vec<f32>,
    digests: Vec<u64>,
}

fn mean(numbers: &[f32]) -> f64 {
    numbers.iter().copied().map(f64::from).sum::<f64>() / numbers.len() as f64
}

impl Record {
    pub fn loss(&self) -> f64 {
        mean(&self.losses)
    }

    pub fn cost(&self) -> f64 {
        mean(&self.ticks)
    }

    /// The record of an equal-valued twin, at this one's cost.
    fn completed_from(mut self, twin: &Record) -> Record {
        let ratio = (self.projected(twin).1 / twin.cost()) as f32;
        self.ticks.extend(twin.ticks[self.ticks.len()..].iter().map(|ticks| ticks * ratio));
        Record { ticks: self.ticks, ..twin.clone() }
    }

    /// The loss and cost on all examples that this record suggests, judging by how it differs from a whole one, and
    /// the standard error of that loss.
    fn projected(&self, whole: &Record) -> (f64, f64, f64) {
        let count = self.losses.len() as f64;
        let differences = || self.losses.iter().zip(&whole.losses).map(|(own, other)| f64::from(own - other));
        let shift = differences().sum::<f64>() / count;
        // Half an imagined disagreement keeps a sample with none from looking certain.
        let spread = (differences().map(|difference| (difference - shift).powi(2)).sum::<f64>() + 0.5).sqrt() / count;
        let unseen = 1.0 - count / whole.losses.len() as f64;
        (
            whole.loss() + shift,
            whole.cost() * self.cost() / mean(&whole.ticks[..self.ticks.len()]),
            spread * unseen.sqrt(),
        )
    }
}

/// What a candidate has to beat.
pub struct Rivals<'r> {
    /// A theory to compare it with, example by example: the one that it is a change to, if there is one.
    pub baseline: Option<&'r Record>,
    /// The loss below which a theory of a given cost is worth knowing about.
    pub bar: &'r (dyn Fn(f64) -> f64 + Sync),
    /// For each class of equal-valued theories, the least cost on the key examples.
    pub classes: &'r FxHashMap<u64, f64>,
    pub max_cost: f64,
}

pub enum Outcome {
    Finished(Record),
    /// With its projected loss and cost.
    Outrun(f64, f64),
    /// It is equal-valued with a theory that costs no more.
    Merged,
    TooCostly,
    /// It raised an error.
    Faulty,
    Stopped,
}

pub struct Trial {
    pub outcome: Outcome,
    /// Its class, and its cost on the key examples.
    pub class: Option<(u64, f64)>,
    /// The ticks that it took, with an allowance for compiling it.
    pub work: f64,
}

/// A digest of the options' values, which ignores rounding error.
fn digest(answer: &Answer) -> u64 {
    let mut hasher = FxHasher::default();
    answer.best.hash(&mut hasher);
    answer.values.iter().for_each(|value| (value.number() as f32).to_bits().hash(&mut hasher));
    hasher.finish()
}

impl Track<'_> {
    pub fn race(&self, derived: &Derived, rivals: &Rivals) -> Trial {
        let mut trial =
            Trial { outcome: Outcome::Stopped, class: None, work: COMPILE_TICKS * derived.items.len() as f64 };
        trial.outcome = self.run(derived, rivals, &mut trial).unwrap_or_else(|failure| match failure {
            Failure::Example(_, fault) if fault.cause == Cause::Stopped => Outcome::Stopped,
            Failure::Example(_, fault) if matches!(fault.cause, Cause::OverBudget | Cause::OutOfMemory) => {
                Outcome::TooCostly
            }
            _ => Outcome::Faulty,
        });
        trial
    }

    fn run(&self, derived: &Derived, rivals: &Rivals, trial: &mut Trial) -> Result<Outcome, Failure> {
        let (theory, decision) = checked(derived)?;
        let code = Code::compile(&theory, &[decision.table], Meter::Total)?;
        let affordable =
            TICKS_PER_CANDIDATE / self.examples.len() as f64 / if derived.infers { INFERENCE_SLOWDOWN } else { 1.0 };
        // The bound is on the mean over all examples, and those with one option cost less than the ones here.
        let max_cost = self.max_cost.map_or(affordable, |bound| 1.25 * bound).min(rivals.max_cost);
        let limits = Limits { ticks: (SPIKE * max_cost) as u64, ..self.limits.clone() };
        let player = Player { theory: &theory, decision, native: Some(&code), limits: &limits };

        let mut record = Record::default();
        // Two examples are enough to be rid of most candidates that are far too costly.
        let samples = std::iter::once(2).chain(std::iter::successors(Some(FIRST_SAMPLE), |size| Some(size * GROWTH)));
        for size in samples.map(|size| size.min(self.examples.len())) {
            let rows = player.play(&self.examples[record.losses.len()..size], |example, answer, clock| {
                let regret = example.label.regret(decision, &answer).filter(|_| self.measure == Measure::Regret);
                Ok((
                    regret.unwrap_or_else(|| example.label.error(decision, &answer)),
                    clock.iter().sum::<u64>(),
                    digest(&answer),
                ))
            })?;
            for (loss, ticks, digest) in rows {
                record.losses.push(loss as f32);
                record.ticks.push(ticks as f32);
                trial.work += ticks as f64;
                record.digests.push(digest);
            }
            let whole = size == self.examples.len();
            if record.cost() > max_cost * if size < FIRST_SAMPLE && !whole { SPIKE / 2.0 } else { 1.0 } {
                return Ok(Outcome::TooCostly);
            }
            if size == KEY_EXAMPLES.min(self.examples.len()) {
                let key = FxBuildHasher.hash_one(&record.digests);
                trial.class = Some((key, record.cost()));
                if rivals.classes.get(&key).is_some_and(|&cheapest| cheapest <= record.cost()) {
                    return Ok(Outcome::Merged);
                }
            }
            if whole {
                break;
            }
            if let Some(twin) =
                rivals.baseline.filter(|whole| size >= TWIN_EXAMPLES && whole.digests.starts_with(&record.digests))
            {
                return Ok(Outcome::Finished(record.completed_from(twin)));
            }
            if let Some((loss, cost, error)) =
                rivals.baseline.filter(|_| size >= FIRST_SAMPLE).map(|whole| record.projected(whole))
                && loss - BENEFIT * error > (rivals.bar)(cost)
            {
                return Ok(Outcome::Outrun(loss, cost));
            }
        }
        Ok(Outcome::Finished(record))
    }
}
