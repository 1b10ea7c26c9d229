//! Tests one candidate on growing samples of the examples, for as long as it may prove useful.

use std::hash::{BuildHasher, Hash, Hasher};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::Failure;
use super::interval::mean;
use super::objective::Arena;
use super::player::{Checked, Player};
use super::record::Record;
use super::timing::Timing;
use super::track::{COMPILE_TICKS, SPIKE, TICKS_PER_CANDIDATE, Track, compile_work};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::{Answer, Cause, Limits};
use crate::syntax::{Diagnostic, print_items};

/// This many examples are enough to be rid of most candidates that are far too costly.
const GLANCE: usize = 2;

/// The first sample, and how much larger each is than the last.
const FIRST_SAMPLE: usize = 24;
const GROWTH: usize = 2;

/// Values are compared on this many examples: on the first sample, and again on the fresh ones of the next.
const KEY_EXAMPLES: usize = FIRST_SAMPLE * GROWTH;

/// A theory that has its parent's values on this many examples is taken to have its losses on the rest.
const TWIN_EXAMPLES: usize = KEY_EXAMPLES * GROWTH * GROWTH;

/// A theory must be this many times cheaper than an equivalent one to be worth going on with.
const SAME_COST: f64 = 1.02;

/// How many standard errors a candidate is given the benefit of.
const BENEFIT: f64 = 1.0;

/// Under a bound on cost, a candidate may take this many ticks over the situations in use, to see how far over it is.
const TICKS_IN_USE: f64 = 2e8;

/// How much slower a tick is in exact inference, which is interpreted.
const INFERENCE_SLOWDOWN: f64 = 20.0;

/// The ways in which two theories can be the same (section 4.4.9 of Ellman's thesis).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Equivalence {
    Syntax,
    Value,
    Rank,
}

/// Theories that are the same in one way, by a hash of what they share.
pub type Class = (Equivalence, u64);

/// What a candidate has to beat.
pub struct Rivals<'r> {
    /// A theory to compare it with, example by example: the one that it is a change to, if there is one.
    pub baseline: Option<&'r Record>,
    /// The loss below which a theory of a given cost and lateness is worth knowing about.
    pub bar: &'r (dyn Fn(f64, f64) -> f64 + Sync),
    /// For each class of equivalent theories, the least cost on the examples that showed them to be so.
    pub classes: &'r FxHashMap<Class, f64>,
    pub max_cost: f64,
    /// How many times over the user's bounds it may be. A way to a theory that fits can start from one that does not.
    pub slack: f64,
}

/// Why a candidate was not run to the end.
pub enum Dropout {
    /// With its projected loss and cost.
    Outrun(f64, f64),
    /// It is equivalent to a theory that costs no more.
    Merged(Equivalence),
    TooCostly,
    /// It raised an error.
    Faulty,
    Stopped,
}

impl From<Failure> for Dropout {
    fn from(failure: Failure) -> Self {
        let (Failure::Example(_, fault) | Failure::Episode(_, fault)) = failure else { return Dropout::Faulty };
        match fault.cause {
            Cause::Stopped => Dropout::Stopped,
            Cause::OverBudget | Cause::OutOfMemory => Dropout::TooCostly,
            _ => Dropout::Faulty,
        }
    }
}

impl From<Diagnostic> for Dropout {
    fn from(_: Diagnostic) -> Self {
        Dropout::Faulty
    }
}

pub struct Trial {
    pub outcome: Result<Record, Dropout>,
    /// Its classes, each with its cost so far.
    pub classes: Vec<(Class, f64)>,
    /// The ticks that it took, with an allowance for compiling it.
    pub work: f64,
}

struct Race<'r> {
    track: &'r Track<'r>,
    derived: &'r Derived,
    rivals: &'r Rivals<'r>,
    classes: Vec<(Class, f64)>,
    work: f64,
}

pub fn race(track: &Track, derived: &Derived, rivals: &Rivals) -> Trial {
    let mut race = Race { track, derived, rivals, classes: Vec::new(), work: compile_work(derived) };
    let outcome = race.run();
    // A twin may be given more room than this one was.
    if matches!(outcome, Err(Dropout::TooCostly)) {
        race.classes.clear();
    }
    Trial { outcome, classes: race.classes, work: race.work }
}

impl Race<'_> {
    fn run(&mut self) -> Result<Record, Dropout> {
        let (track, total) = (self.track, self.track.examples.len());
        self.join(Equivalence::Syntax, print_items(&self.derived.items), 0.0)
            .inspect_err(|_| self.work = COMPILE_TICKS)?;
        let Checked { theory, decision } = Checked::new(self.derived)?;
        let is_weighted = track.limits.weights.iter().any(|&weight| weight != 1.0);
        let code =
            Code::compile(&theory, &[decision.table], if is_weighted { Meter::ByCategory } else { Meter::Total })?;
        let in_play = track.arena.map_or(0, |arena| arena.seen.len() * arena.decisions.min(total) / 2);
        let (max_cost, limits) = self.allowed(TICKS_PER_CANDIDATE, in_play.max(total));
        let player = Player { theory: &theory, decision, native: Some(&code), limits: &limits };

        let mut record = Record { doubt: track.doubt(self.derived), ..Record::default() };
        for size in sizes(Some(GLANCE), total) {
            self.answer(player, size, &mut record)?;
            let leeway = if size < FIRST_SAMPLE.min(total) { SPIKE / 2.0 } else { 1.0 };
            if mean(&record.ticks) > max_cost * leeway {
                return Err(Dropout::TooCostly);
            }
            self.time(player, &mut record)?;
            self.merge(&record)?;
            let is_twin = |whole: &&Record| size >= TWIN_EXAMPLES && whole.digests.starts_with(&record.digests);
            if let Some(twin) = self.rivals.baseline.filter(is_twin) {
                return Ok(record.completed_from(twin));
            }
            if size < total {
                self.keep_up(&record)?;
            }
        }
        match track.arena {
            Some(arena) => self.play(arena, &limits, record),
            None => Ok(record),
        }
    }

    /// The most that its mean cost may be, and the limits for one decision, where so many share these ticks.
    fn allowed(&self, ticks: f64, decisions: usize) -> (f64, Limits) {
        let slowdown = if self.derived.infers { INFERENCE_SLOWDOWN } else { 1.0 };
        self.track.allowed(ticks / decisions as f64 / slowdown, slowdown, self.rivals.slack, self.rivals.max_cost)
    }

    /// Extends the record to `size` examples.
    fn answer(&mut self, player: Player, size: usize, record: &mut Record) -> Result<(), Failure> {
        let track = self.track;
        let rows = player.play(&track.examples[record.ticks.len()..size], |example, answer, clock| {
            let loss = track.arena.is_none().then(|| track.loss(example, player.decision, &answer));
            Ok((loss, track.cost(&clock) as f32, digest(&answer), ranking(&answer), answer.best[0] as u32))
        })?;
        for (loss, ticks, digest, ranking, choice) in rows {
            record.losses.extend(loss);
            record.ticks.push(ticks);
            record.digests.push(digest);
            record.rankings.push(ranking);
            record.choices.push(choice);
            self.work += f64::from(ticks);
        }
        Ok(())
    }

    /// It is timed once: at the start on the situations in use, or else on the first sample if time is bounded.
    fn time(&mut self, player: Player, record: &mut Record) -> Result<(), Dropout> {
        let (track, slack, size) = (self.track, self.rivals.slack, record.ticks.len());
        if track.in_use.is_empty() {
            if size == FIRST_SAMPLE.min(track.examples.len()) && track.goal.max_time.is_some() {
                record.lateness = track.timed(player, &track.examples[..size], slack, &mut self.work)?.lateness;
            }
        } else if record.cost_in_use.is_none() {
            let ticks = if track.goal.max_cost.is_some() { TICKS_IN_USE } else { TICKS_PER_CANDIDATE };
            let (most, limits) = self.allowed(ticks, track.in_use.len());
            let Timing { cost, lateness } =
                track.timed(Player { limits: &limits, ..player }, &track.in_use, slack, &mut self.work)?;
            (record.cost_in_use, record.lateness) = (Some(cost), lateness);
            if cost > most {
                return Err(Dropout::TooCostly);
            }
        }
        if record.lateness > slack.ln() { Err(Dropout::TooCostly) } else { Ok(()) }
    }

    fn merge(&mut self, record: &Record) -> Result<(), Dropout> {
        match record.ticks.len() {
            size if size == KEY_EXAMPLES.min(self.track.examples.len()) => {
                self.join(Equivalence::Value, &record.digests, record.cost())
            }
            // A ranking says less than the values do, so it takes more examples.
            TWIN_EXAMPLES => self.join(Equivalence::Rank, &record.rankings, record.cost()),
            _ => Ok(()),
        }
    }

    /// Puts the candidate in a class. It drops out if that has a member that costs no more.
    fn join(&mut self, equivalence: Equivalence, key: impl Hash, cost: f64) -> Result<(), Dropout> {
        let class = (equivalence, FxBuildHasher.hash_one(key));
        self.classes.push((class, cost));
        match self.rivals.classes.get(&class) {
            Some(&cheapest) if cheapest <= SAME_COST * cost => Err(Dropout::Merged(equivalence)),
            _ => Ok(()),
        }
    }

    /// It drops out if the record so far, set against the baseline's, shows that it will not clear the bar.
    fn keep_up(&self, record: &Record) -> Result<(), Dropout> {
        let Some(whole) = self.rivals.baseline.filter(|_| record.losses.len() >= FIRST_SAMPLE) else { return Ok(()) };
        let ((loss, error), cost) = (record.projected_loss(whole, self.track.unit), record.projected_cost(whole));
        let is_outrun = loss - BENEFIT * error > (self.rivals.bar)(cost, record.lateness);
        if is_outrun { Err(Dropout::Outrun(loss, cost)) } else { Ok(()) }
    }

    /// Gives the record its losses, from growing samples of the episodes. `limits` are those for a decision.
    fn play(&mut self, arena: &Arena, limits: &Limits, mut record: Record) -> Result<Record, Dropout> {
        // Episodes are too noisy to show a difference that so many situations do not.
        let is_twin = |whole: &&Record| record.choices.len() >= TWIN_EXAMPLES && whole.choices == record.choices;
        if let Some(twin) = self.rivals.baseline.filter(is_twin) {
            return Ok(Record { losses: twin.losses.clone(), ..record });
        }
        let simulation = arena.simulation(self.derived)?;
        let (code, limits) = (simulation.compile()?, arena.limits(limits));
        self.work += compile_work(self.derived);
        for size in sizes(None, arena.seen.len()) {
            for (outcome, ticks) in simulation.play(&code, &arena.seen[record.losses.len()..size], &limits)? {
                record.losses.push(outcome);
                self.work += ticks as f64;
            }
            if size < arena.seen.len() {
                self.keep_up(&record)?;
            }
        }
        Ok(record)
    }
}

/// The sizes of the samples, of which the last is `total`.
fn sizes(glance: Option<usize>, total: usize) -> impl Iterator<Item = usize> {
    let growing = std::iter::successors(Some(FIRST_SAMPLE), |size| Some(size * GROWTH));
    glance.into_iter().chain(growing).map(move |size| size.min(total)).take_while_inclusive(move |&size| size < total)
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
