//! What candidates run on, and what they may spend.

use std::sync::atomic::Ordering;

use itertools::Itertools;

use super::interval::mean;
use super::objective::Arena;
use super::player::Checked;
use super::record::Record;
use super::{Example, Goal, Measure, Minimize};
use crate::derive::Derived;
use crate::eval::{Answer, Clock, Limits};
use crate::theory::Decision;

/// With fewer examples than this, doubt would outweigh all that they say.
const FEWEST_DOUBTED: usize = 100;

/// Without a bound from the user, a candidate may take this many ticks over all the examples.
pub const TICKS_PER_CANDIDATE: f64 = 3e9;

/// Deriving and compiling one item of a theory takes about as long as this many ticks.
pub const COMPILE_TICKS: f64 = 1e6;

/// One decision may cost this many times the bound on the mean.
pub const SPIKE: f64 = 8.0;

/// No machine does more, so a bound on time is one on ticks as well.
const TICKS_PER_SECOND: f64 = 1e10;

/// The examples that the search sees, in their fixed order, and the terms on which candidates run.
pub struct Track<'e> {
    pub examples: Vec<&'e Example>,
    /// Those that the frontier is scored on: the held-out ones, or under an objective the same ones.
    pub measured: Vec<&'e Example>,
    /// Those with one option, which the search has no need of. A theory must not fail on them.
    pub forced: Vec<&'e Example>,
    pub measure: Measure,
    pub limits: Limits,
    pub goal: Goal,
    /// The situations that cost and time are measured on, where those are not the examples.
    pub in_use: Vec<&'e Example>,
    /// The share of all examples that offer a choice, as `examples` do, and how many examples or episodes are held out.
    pub share: f64,
    pub held_out: usize,
    /// Under an objective: its episodes give the losses, and the examples are only situations that were met in play.
    pub arena: Option<&'e Arena<'e>>,
    /// About what a large loss is.
    pub unit: f64,
    /// Whether theories are chosen from more than could be listed, so that some will fit by luck.
    pub is_open_ended: bool,
}

pub fn compile_work(derived: &Derived) -> f64 {
    COMPILE_TICKS * derived.items.len() as f64
}

impl Track<'_> {
    pub fn is_stopped(&self) -> bool {
        self.limits.stop.load(Ordering::Relaxed)
    }

    /// The loss on the held-out examples, if it is two standard errors above what this record leads one to expect.
    pub fn at_worst(&self, record: &Record) -> f64 {
        let centre = if self.arena.is_some() { record.loss() as f32 } else { 0.0 };
        let squares = record.losses.iter().map(|loss| (loss - centre).powi(2)).collect_vec();
        self.share * record.loss() + 2.0 * (self.share * mean(&squares) / self.held_out.max(1) as f64).sqrt()
    }

    /// Where only cost is to be least, the loss that there is no gain in beating: a standard error within the bound.
    pub fn good_enough(&self) -> f64 {
        let held_out = self.held_out.max(1) as f64;
        match self.goal.max_error.filter(|_| self.goal.minimize == Minimize::Cost) {
            None => f64::MIN,
            Some(bound) if self.arena.is_some() => bound - self.unit / 2.0 / held_out.sqrt(),
            Some(bound) => (bound - (bound / held_out).sqrt()).max(0.0) / self.share,
        }
    }

    /// Each liberty that a theory takes counts as one wrong example.
    pub fn doubt(&self, derived: &Derived) -> f64 {
        let count = self.arena.map_or(self.examples.len(), |arena| arena.seen.len()).max(FEWEST_DOUBTED);
        f64::from(self.is_open_ended) * derived.liberties() as f64 * self.unit / count as f64
    }

    pub fn loss(&self, example: &Example, decision: Decision, answer: &Answer) -> f32 {
        let regret = example.label.regret(decision, answer).filter(|_| self.measure == Measure::Regret);
        regret.unwrap_or_else(|| example.label.error(decision, answer)) as f32
    }

    /// A theory's answer to every example, and the work that those took.
    pub fn answers(&self, derived: &Derived) -> Option<(Vec<Answer>, f64)> {
        let judge = |_: &Example, answer, clock| Ok((answer, self.cost(&clock)));
        let rows = Checked::new(derived).ok()?.play(&self.examples, &self.generous_limits(), judge).ok()?;
        let work = compile_work(derived) + rows.iter().map(|row| row.1).sum::<f64>();
        Some((rows.into_iter().map(|row| row.0).collect(), work))
    }

    /// The same for the outcomes of some episodes.
    pub fn outcomes(&self, derived: &Derived, numbers: &[usize]) -> Option<(Vec<f32>, f64)> {
        let episodes = self.arena?.play(derived, numbers, &self.generous_limits()).ok()?;
        let work = compile_work(derived) + episodes.iter().map(|own| own.1 as f64).sum::<f64>();
        Some((episodes.into_iter().map(|own| own.0).collect(), work))
    }

    /// For a theory that differs little from one that has been raced.
    fn generous_limits(&self) -> Limits {
        Limits { ticks: (SPIKE * TICKS_PER_CANDIDATE) as u64 / self.examples.len() as u64, ..self.limits.clone() }
    }

    pub fn cost(&self, clock: &Clock) -> f64 {
        clock.iter().zip(self.limits.weights).map(|(&ticks, weight)| ticks as f64 * weight).sum()
    }

    /// The logarithm of how many times a theory is over the bounds on cost and time, or 0.
    pub fn excess(&self, cost: f64, lateness: f64) -> f64 {
        let share = if self.in_use.is_empty() { self.share } else { 1.0 };
        self.goal.max_cost.map_or(0.0, |bound| (share * cost / bound).ln()).max(lateness)
    }

    /// The most that a candidate's mean cost may be, and the limits for one decision. `affordable` is what the search
    /// would spend on a decision if the user had set no bound.
    pub fn allowed(&self, affordable: f64, slowdown: f64, slack: f64, max_cost: f64) -> (f64, Limits) {
        let lightest = self.limits.weights.into_iter().fold(1.0, f64::min).max(1.0 / SPIKE);
        let in_time =
            self.goal.max_time.map_or(f64::MAX, |time| slack * time.as_secs_f64() * TICKS_PER_SECOND / slowdown);
        // The bound is on the mean over all examples, and those with one option cost less than the ones here.
        let bound = self.goal.max_cost.map(|bound| bound / self.share);
        let most = bound.map_or(affordable, |bound| (slack * bound).min(affordable).max(1.25 * bound));
        let most = most.min(max_cost);
        // One that is far over the bound already is not waited for.
        let spike = (SPIKE * bound.unwrap_or(most).min(most)).max(2.0 * most);
        (most, Limits { ticks: (spike / lightest).min(SPIKE * in_time) as u64, ..self.limits.clone() })
    }
}
