//! Tests one candidate on growing samples of the examples, for as long as it may prove useful.

use std::hash::{BuildHasher, Hash, Hasher};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::interval::mean;
use super::objective::Arena;
use super::record::Record;
use super::score::Player;
use super::timing::Timing;
use super::{Example, Failure, Goal, Measure, Minimize, checked};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::{Answer, Cause, Clock, Limits};
use crate::syntax::print_items;
use crate::theory::Decision;

/// The first sample, and how much larger each is than the last.
const FIRST_SAMPLE: usize = 24;
const GROWTH: usize = 2;

/// Values are compared on this many examples: on the first sample, and again on the fresh ones of the next.
const KEY_EXAMPLES: usize = FIRST_SAMPLE * GROWTH;

/// A theory that has its parent's values on this many examples is taken to have its losses on the rest.
const TWIN_EXAMPLES: usize = KEY_EXAMPLES * GROWTH * GROWTH;

/// A theory must be this many times cheaper than an equivalent one to be worth going on with.
const SAME_COST: f64 = 1.02;

/// With fewer examples than this, doubt would outweigh all that they say.
const FEWEST_DOUBTED: usize = 100;

/// How many standard errors a candidate is given the benefit of.
const BENEFIT: f64 = 1.0;

/// Without a bound from the user, a candidate may take this many ticks over all the examples.
const TICKS_PER_CANDIDATE: f64 = 3e9;

/// With one, it may take this many over the situations in use, to see how far over the bound it is.
const TICKS_IN_USE: f64 = 2e8;

/// How much slower a tick is in exact inference, which is interpreted.
const INFERENCE_SLOWDOWN: f64 = 20.0;

/// Deriving and compiling one item of a theory takes about as long as this many ticks.
const COMPILE_TICKS: f64 = 1e6;

/// One decision may cost this many times the bound on the mean.
const SPIKE: f64 = 8.0;

/// No machine does more, so a bound on time is one on ticks as well.
const TICKS_PER_SECOND: f64 = 1e10;

/// The examples that the search sees, in their fixed order, and the terms on which candidates run.
pub struct Track<'e> {
    pub examples: Vec<&'e Example>,
    pub measure: Measure,
    pub limits: Limits,
    pub goal: Goal,
    /// The situations that cost and time are measured on, where those are not the examples.
    pub in_use: Vec<&'e Example>,
    /// The share of all examples that offer a choice, as these do, and how many examples are held out.
    pub share: f64,
    pub held_out: usize,
    /// Under an objective: its episodes give the losses, and the examples are only situations that were met in play.
    pub arena: Option<Arena<'e>>,
    /// About what a large loss is.
    pub unit: f64,
    /// Whether theories are chosen from more than could be listed, so that some will fit by luck.
    pub is_open_ended: bool,
}

/// The ways in which two theories can be the same (section 4.4.9 of Ellman's thesis).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Equivalence {
    Syntax,
    Value,
    Rank,
}

/// What a candidate has to beat.
pub struct Rivals<'r> {
    /// A theory to compare it with, example by example: the one that it is a change to, if there is one.
    pub baseline: Option<&'r Record>,
    /// The loss below which a theory of a given cost and lateness is worth knowing about.
    pub bar: &'r (dyn Fn(f64, f64) -> f64 + Sync),
    /// For each class of equivalent theories, the least cost on the examples that showed them to be so.
    pub classes: &'r FxHashMap<(Equivalence, u64), f64>,
    pub max_cost: f64,
    /// How many times over the user's bounds it may be. A way to a theory that fits can start from one that does not.
    pub slack: f64,
}

pub enum Outcome {
    Finished(Record),
    /// With its projected loss and cost.
    Outrun(f64, f64),
    /// It is equivalent to a theory that costs no more.
    Merged(Equivalence),
    TooCostly,
    /// It raised an error.
    Faulty,
    Stopped,
}

pub struct Trial {
    pub outcome: Outcome,
    /// Its classes, each with its cost so far.
    pub classes: Vec<((Equivalence, u64), f64)>,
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

/// A digest of the order of the options' values, and of which are best.
fn ranking(answer: &Answer) -> u64 {
    let order =
        (0..answer.values.len()).sorted_by(|&a, &b| answer.values[a].number().total_cmp(&answer.values[b].number()));
    FxBuildHasher.hash_one((&answer.best, order.collect_vec()))
}

impl Trial {
    /// Puts the candidate in a class, and says whether that has a member that costs no more.
    fn joins(&mut self, equivalence: Equivalence, key: impl Hash, cost: f64, rivals: &Rivals) -> Option<Outcome> {
        let class = (equivalence, FxBuildHasher.hash_one(key));
        self.classes.push((class, cost));
        rivals
            .classes
            .get(&class)
            .filter(|&&cheapest| cheapest <= SAME_COST * cost)
            .map(|_| Outcome::Merged(equivalence))
    }
}

impl Track<'_> {
    pub fn race(&self, derived: &Derived, rivals: &Rivals) -> Trial {
        let mut trial =
            Trial { outcome: Outcome::Stopped, classes: Vec::new(), work: COMPILE_TICKS * derived.items.len() as f64 };
        trial.outcome = self.run(derived, rivals, &mut trial).unwrap_or_else(|failure| match failure {
            Failure::Example(_, fault) | Failure::Episode(_, fault) if fault.cause == Cause::Stopped => {
                Outcome::Stopped
            }
            Failure::Example(_, fault) | Failure::Episode(_, fault)
                if matches!(fault.cause, Cause::OverBudget | Cause::OutOfMemory) =>
            {
                Outcome::TooCostly
            }
            _ => Outcome::Faulty,
        });
        // A twin may be given more room than this one was.
        if matches!(trial.outcome, Outcome::TooCostly) {
            trial.classes.clear();
        }
        trial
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
    fn doubt(&self, derived: &Derived) -> f64 {
        let count = self.arena.as_ref().map_or(self.examples.len(), |arena| arena.seen.len()).max(FEWEST_DOUBTED);
        f64::from(self.is_open_ended) * derived.liberties() as f64 * self.unit / count as f64
    }

    pub fn loss(&self, example: &Example, decision: Decision, answer: &Answer) -> f32 {
        let regret = example.label.regret(decision, answer).filter(|_| self.measure == Measure::Regret);
        regret.unwrap_or_else(|| example.label.error(decision, answer)) as f32
    }

    /// A theory's answer to every example, and the work that those took.
    pub fn answers(&self, derived: &Derived) -> Option<(Vec<Answer>, f64)> {
        let (theory, decision) = checked(derived).ok()?;
        let code = Code::compile(&theory, &[decision.table], Meter::Total).ok()?;
        let limits = self.generous_limits();
        let player = Player { theory: &theory, decision, native: Some(&code), limits: &limits };
        let rows = player.play(&self.examples, |_, answer, clock| Ok((answer, self.cost(&clock)))).ok()?;
        let work = COMPILE_TICKS * derived.items.len() as f64 + rows.iter().map(|row| row.1).sum::<f64>();
        Some((rows.into_iter().map(|row| row.0).collect(), work))
    }

    /// The same for the outcomes of some episodes.
    pub fn outcomes(&self, derived: &Derived, numbers: &[usize]) -> Option<(Vec<f32>, f64)> {
        let arena = self.arena.as_ref()?;
        let simulation = arena.simulation(derived).ok()?;
        let episodes =
            simulation.play(&simulation.compile().ok()?, numbers, &arena.limits(&self.generous_limits())).ok()?;
        let work = COMPILE_TICKS * derived.items.len() as f64 + episodes.iter().map(|own| own.1 as f64).sum::<f64>();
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
    fn allowed(&self, affordable: f64, slowdown: f64, rivals: &Rivals) -> (f64, Limits) {
        let lightest = self.limits.weights.into_iter().fold(1.0, f64::min).max(1.0 / SPIKE);
        let in_time =
            self.goal.max_time.map_or(f64::MAX, |time| rivals.slack * time.as_secs_f64() * TICKS_PER_SECOND / slowdown);
        // The bound is on the mean over all examples, and those with one option cost less than the ones here.
        let bound = self.goal.max_cost.map(|bound| bound / self.share);
        let most = bound.map_or(affordable, |bound| (rivals.slack * bound).min(affordable).max(1.25 * bound));
        let most = most.min(rivals.max_cost);
        // One that is far over the bound already is not waited for.
        let spike = (SPIKE * bound.unwrap_or(most).min(most)).max(2.0 * most);
        (most, Limits { ticks: (spike / lightest).min(SPIKE * in_time) as u64, ..self.limits.clone() })
    }

    fn run(&self, derived: &Derived, rivals: &Rivals, trial: &mut Trial) -> Result<Outcome, Failure> {
        if let Some(merged) = trial.joins(Equivalence::Syntax, print_items(&derived.items), 0.0, rivals) {
            trial.work = COMPILE_TICKS;
            return Ok(merged);
        }
        let (theory, decision) = checked(derived)?;
        let is_weighted = self.limits.weights.iter().any(|&weight| weight != 1.0);
        let code =
            Code::compile(&theory, &[decision.table], if is_weighted { Meter::ByCategory } else { Meter::Total })?;
        let slowdown = if derived.infers { INFERENCE_SLOWDOWN } else { 1.0 };
        let allowed = |count: usize, ticks: f64| self.allowed(ticks / count as f64 / slowdown, slowdown, rivals);
        let decisions =
            self.arena.as_ref().map(|arena| arena.seen.len() * arena.decisions.min(self.examples.len()) / 2);
        let (max_cost, limits) = allowed(decisions.unwrap_or(0).max(self.examples.len()), TICKS_PER_CANDIDATE);
        let player = Player { theory: &theory, decision, native: Some(&code), limits: &limits };

        let mut record = Record { doubt: self.doubt(derived), ..Record::default() };
        // Two examples are enough to be rid of most candidates that are far too costly.
        for size in std::iter::once(2).chain(growing()).map(|size| size.min(self.examples.len())) {
            let is_first = record.ticks.is_empty();
            let rows = player.play(&self.examples[record.ticks.len()..size], |example, answer, clock| {
                let loss = self.arena.is_none().then(|| self.loss(example, decision, &answer));
                Ok((loss, self.cost(&clock) as f32, digest(&answer), ranking(&answer), answer.best[0] as u32))
            })?;
            for (loss, ticks, digest, ranking, choice) in rows {
                record.choices.push(choice);
                record.losses.extend(loss);
                record.ticks.push(ticks);
                trial.work += f64::from(ticks);
                record.digests.push(digest);
                record.rankings.push(ranking);
            }
            let whole = size == self.examples.len();
            if mean(&record.ticks) > max_cost * if size < FIRST_SAMPLE && !whole { SPIKE / 2.0 } else { 1.0 } {
                return Ok(Outcome::TooCostly);
            }
            if is_first && !self.in_use.is_empty() {
                let (most, limits) = allowed(
                    self.in_use.len(),
                    if self.goal.max_cost.is_some() { TICKS_IN_USE } else { TICKS_PER_CANDIDATE },
                );
                let Timing { cost, lateness } =
                    self.timed(Player { limits: &limits, ..player }, &self.in_use, rivals.slack, &mut trial.work)?;
                (record.cost_in_use, record.lateness) = (Some(cost), lateness);
                if cost > most {
                    return Ok(Outcome::TooCostly);
                }
            }
            if size == FIRST_SAMPLE.min(self.examples.len()) && self.in_use.is_empty() && self.goal.max_time.is_some() {
                record.lateness = self.timed(player, &self.examples[..size], rivals.slack, &mut trial.work)?.lateness;
            }
            if record.lateness > rivals.slack.ln() {
                return Ok(Outcome::TooCostly);
            }
            if size == KEY_EXAMPLES.min(self.examples.len())
                && let Some(merged) = trial.joins(Equivalence::Value, &record.digests, record.cost(), rivals)
            {
                return Ok(merged);
            }
            // A ranking says less than the values do, so it takes more examples.
            if size == TWIN_EXAMPLES
                && let Some(merged) = trial.joins(Equivalence::Rank, &record.rankings, record.cost(), rivals)
            {
                return Ok(merged);
            }
            if let Some(twin) =
                rivals.baseline.filter(|whole| size >= TWIN_EXAMPLES && whole.digests.starts_with(&record.digests))
            {
                return Ok(Outcome::Finished(record.completed_from(twin)));
            }
            if whole {
                break;
            }
            if let Some(outrun) = self.outrun(&record, rivals) {
                return Ok(outrun);
            }
        }
        let Some(arena) = &self.arena else { return Ok(Outcome::Finished(record)) };
        // Episodes are too noisy to show a difference that so many situations do not.
        if let Some(twin) =
            rivals.baseline.filter(|whole| record.choices.len() >= TWIN_EXAMPLES && whole.choices == record.choices)
        {
            return Ok(Outcome::Finished(Record { losses: twin.losses.clone(), ..record }));
        }
        let simulation = arena.simulation(derived)?;
        let (code, limits) = (simulation.compile()?, arena.limits(&limits));
        trial.work += COMPILE_TICKS * derived.items.len() as f64;
        for size in growing().map(|size| size.min(arena.seen.len())) {
            for (outcome, ticks) in simulation.play(&code, &arena.seen[record.losses.len()..size], &limits)? {
                record.losses.push(outcome);
                trial.work += ticks as f64;
            }
            if size == arena.seen.len() {
                break;
            }
            if let Some(outrun) = self.outrun(&record, rivals) {
                return Ok(outrun);
            }
        }
        Ok(Outcome::Finished(record))
    }

    fn outrun(&self, record: &Record, rivals: &Rivals) -> Option<Outcome> {
        let whole = rivals.baseline.filter(|_| record.losses.len() >= FIRST_SAMPLE)?;
        let ((loss, error), cost) = (record.projected_loss(whole, self.unit), record.projected_cost(whole));
        (loss - BENEFIT * error > (rivals.bar)(cost, record.lateness)).then_some(Outcome::Outrun(loss, cost))
    }
}

fn growing() -> impl Iterator<Item = usize> {
    std::iter::successors(Some(FIRST_SAMPLE), |size| Some(size * GROWTH))
}
