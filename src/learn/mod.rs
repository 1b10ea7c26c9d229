//! Searches the theories of the version table for the accuracy/cost frontier.

mod climb;
mod example;
mod formulas;
mod frontier;
mod goal;
mod interval;
mod listed;
mod mend;
mod moves;
mod objective;
mod race;
mod record;
mod score;
mod search;
mod seeds;
mod timing;
mod trials;
mod turns;
mod weights;
mod worst;

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use example::{Example, Label};
pub use frontier::{Frontier, Point};
pub use goal::{Goal, Minimize};
pub use mend::{Blame, blame};
pub use objective::{Episodes, Objective};
pub use score::{Score, score};
pub use search::{Counts, Lesson};
pub use worst::{Case, CaseKind};

use self::frontier::{Final, Measured};
use self::objective::{Arena, Simulation};
use self::race::Track;
use self::search::{Budget, Search};
use crate::derive::{ChoiceId, Derived, Table};
use crate::eval::{Fault, Limits, Machine};
use crate::syntax::Diagnostic;
use crate::theory::{Decision, Theory};

/// One example in this many is kept from the search, to measure the frontier on.
const HELD_OUT_SHARE: usize = 4;

/// A theory that is further over the bounds than this, as a logarithm, is not worth the time to measure it.
const MAX_SHOWN_EXCESS: f64 = 2.5;

/// Under an objective, the shares of the candidates and of the time that go on imitating the examples first.
const IMITATED_CANDIDATES: f64 = 0.4;
const IMITATED_TIME: f64 = 0.3;

/// How many episodes are played before the search, to see what they are like.
const FIRST_EPISODES: usize = 192;

/// The most that a decision may cost before and after the search, when nothing else can stop it.
const MAX_TICKS: u64 = 2_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Error,
    Regret,
    /// The outcome of simulated play.
    Objective,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub goal: Goal,
    /// Regret if every example has `values`, and else error, unless this says.
    pub measure: Option<Measure>,
    /// What to judge by. Any examples then only lead to the theories that the search starts from.
    pub objective: Option<Objective>,
    pub max_tested: Option<usize>,
    /// When the stop flag will be set, if it is by the clock.
    pub time_limit: Option<Duration>,
    pub seed: u64,
    /// The only theories to test. Without it, the search goes wherever the rules lead.
    pub space: Option<Vec<ChoiceId>>,
    /// The situations to measure cost and time on, if not the examples.
    pub in_use: Vec<Example>,
    /// Its stop flag ends the search; what was found is still measured and returned.
    pub limits: Limits,
}

/// How far the search has got.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub tested: usize,
    pub points: usize,
    /// Of the most accurate theory so far, on the examples that the search sees.
    pub loss: f64,
}

/// Why there is no frontier or no score.
#[derive(Debug)]
pub enum Failure {
    /// The example with this index is at fault, or the theory is on it.
    Example(usize, Box<Fault>),
    /// The same, for one of the situations that cost is measured on.
    InUse(usize, Box<Fault>),
    /// The same, for one of the objective's sets of inputs.
    Episode(usize, Box<Fault>),
    Other(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure::Other(diagnostic)
    }
}

/// Whether each decision has inputs of its own, and so should pay for its constants.
pub fn inputs_vary(examples: &[Example]) -> bool {
    !examples.iter().map(|example| &example.situation.inputs).all_equal()
}

pub fn learn(
    table: &mut Table,
    examples: &[Example],
    settings: &Settings,
    progress: &dyn Fn(Progress),
) -> Result<Frontier, Failure> {
    let varies = inputs_vary(examples) || settings.objective.as_ref().is_some_and(|own| !own.inputs.iter().all_equal());
    let limits = Limits { charge_setup: varies || inputs_vary(&settings.in_use), ..settings.limits.clone() };
    let unstoppable = Limits { stop: Arc::default(), ticks: MAX_TICKS, ..limits.clone() };
    let indifferent = table.indifferent();
    let alike = table.derive(indifferent);
    count_options(&alike, &settings.in_use, &unstoppable).map_err(|failure| match failure {
        Failure::Example(index, fault) => Failure::InUse(index, fault),
        other => other,
    })?;
    let new_track = |goal| Track {
        examples: Vec::new(),
        measure: Measure::Objective,
        limits: limits.clone(),
        goal,
        in_use: settings.in_use.iter().collect(),
        share: 1.0,
        held_out: 0,
        arena: None,
        unit: 1.0,
        is_open_ended: settings.space.is_none(),
    };
    let (goal, started, mut track) = (settings.goal, Instant::now(), new_track(settings.goal));
    let met;
    let (held_out, untried) = match &settings.objective {
        None => track.share_out(examples, &alike, settings, &unstoppable)?,
        Some(objective) => {
            met = track.prepare_episodes(table.original(), objective, &alike, settings.seed, &unstoppable)?;
            track.examples = met.iter().collect();
            (track.examples.clone(), Vec::new())
        }
    };

    let (mut starts, mut counts, mut imitated) = (Vec::new(), Counts::default(), FxHashSet::default());
    let tested = settings.max_tested.unwrap_or(usize::MAX);
    if settings.objective.is_some() && !examples.is_empty() && settings.space.is_none() {
        let mut imitation = new_track(Goal { max_error: None, minimize: Minimize::Error, first: false, ..goal });
        imitation.share_out(examples, &alike, settings, &unstoppable)?;
        let until = settings.time_limit.map(|limit| started + limit.mul_f64(IMITATED_TIME));
        let mut search = Search::new(
            table,
            &imitation,
            Budget { tested: (IMITATED_CANDIDATES * tested as f64) as usize, until },
            progress,
        );
        let seeds = seeds::seeds(search.table);
        search.climb(seeds);
        (starts, counts, imitated) = (search.spread(), search.counts, search.tried);
    }

    let mut search = Search::new(table, &track, Budget { tested, until: None }, progress);
    search.counts = counts;
    let finished = match &settings.space {
        Some(space) => search.sweep(space),
        None => {
            let seeds = seeds::seeds(search.table).into_iter().filter(|seed| !imitated.contains(seed));
            search.climb(starts.into_iter().chain(seeds).collect())
        }
    };

    let (by_examples, Search { frontier, counts, by_candidates, .. }) = (search.by_examples(), search);
    let Track { measure, unit, .. } = track;
    let (in_use, arena) = (&track.in_use[..], track.arena.as_ref());
    let last = Final { held_out, untried, in_use, arena, limits: &unstoppable, goal, measure, unit };
    let found =
        frontier.into_iter().filter(|point| point.excess < MAX_SHOWN_EXCESS).map(|point| (point.choice, point.record));
    let found = settings.space.is_none().then_some((indifferent, Default::default())).into_iter().chain(found);
    let measured = |(choice, seen)| Some(Measured { choice, score: last.score(&table.derive(choice))?, seen });
    let mut found = found.filter_map(measured).collect_vec();
    if settings.space.is_none() {
        last.settle(table, &mut found);
    }
    let tree = table.tree();
    let point = |Measured { choice, score, .. }| {
        let theory = table.derive(choice);
        let (treatments, worst) = (table.treatments(&tree, choice, &theory), last.worst(&theory, &score, examples));
        Point { theory, steps: table.script_of(choice), score, treatments, worst }
    };
    let points = last.thinned(found).into_iter().map(point).collect();
    Ok(Frontier { points, tree, measure, counts, held_out: track.held_out, finished, by_candidates, by_examples })
}

/// The numbers up to `count` in a random order: those to hold out, and the rest.
fn split(count: usize, seed: u64) -> (Vec<usize>, Vec<usize>) {
    let mut order = (0..count).collect_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    let seen = order.split_off(count.div_ceil(HELD_OUT_SHARE));
    (order, seen)
}

impl<'e> Track<'e> {
    /// Takes the examples that the search is to see. Returns those that are held out, and those that offer no choice.
    fn share_out(
        &mut self,
        examples: &'e [Example],
        alike: &Derived,
        settings: &Settings,
        limits: &Limits,
    ) -> Result<(Vec<&'e Example>, Vec<&'e Example>), Failure> {
        self.measure = match (settings.measure, examples.iter().position(|example| example.label.values.is_none())) {
            (Some(Measure::Regret), Some(index)) => {
                return Err(Failure::Example(
                    index,
                    Fault::mistake("regret needs `values`, which this example lacks".into()),
                ));
            }
            (Some(measure), _) => measure,
            (None, None) => Measure::Regret,
            (None, Some(_)) => Measure::Error,
        };
        let (options, (held_out, seen)) =
            (count_options(alike, examples, limits)?, split(examples.len(), settings.seed));
        // An example with one option cannot tell two theories apart.
        let (telling, forced): (Vec<usize>, Vec<usize>) = seen.iter().partition(|&&index| options[index] > 1);
        if telling.is_empty() {
            let mistake = "too few examples: some must be held out, and some of the rest must offer a choice";
            return Err(Diagnostic::unplaced(mistake).into());
        }
        let pick = |indices: &[usize]| indices.iter().map(|&index| &examples[index]).collect_vec();
        (self.examples, self.share, self.held_out) =
            (pick(&telling), telling.len() as f64 / seen.len() as f64, held_out.len());
        Ok((pick(&held_out), pick(&forced)))
    }

    /// Plays some episodes with a theory that has no preference, and returns the situations that it met.
    fn prepare_episodes(
        &mut self,
        original: &'e Theory,
        objective: &'e Objective,
        alike: &Derived,
        seed: u64,
        limits: &Limits,
    ) -> Result<Vec<Example>, Failure> {
        let (held_out, seen) =
            if objective.count() > 1 { split(objective.count(), seed) } else { (Vec::new(), vec![0]) };
        let (simulation, first) =
            (Simulation::new(original, objective, alike)?, &seen[..seen.len().min(FIRST_EPISODES)]);
        let (outcomes, ticks): (Vec<_>, Vec<_>) =
            simulation.play(&simulation.compile()?, first, limits)?.into_iter().unzip();
        let (met, decisions) = simulation.situations(first, limits)?;
        let sizes = [2.0 * interval::deviation(&outcomes), interval::mean(&outcomes).abs()];
        let is_each_noisy = matches!(objective.episodes, Episodes::Worlds(_));
        self.unit = sizes
            .into_iter()
            .skip(usize::from(!is_each_noisy && sizes[1] > sizes[0]))
            .find(|&size| size > 0.0)
            .unwrap_or(1.0);
        self.held_out = held_out.len();
        self.arena =
            Some(Arena { original, objective, seen, held_out, decisions, ticks: ticks.into_iter().max().unwrap_or(0) });
        Ok(met)
    }
}

/// Checks every example against the options that it really has, and counts those.
fn count_options(indifferent: &Derived, examples: &[Example], limits: &Limits) -> Result<Vec<usize>, Failure> {
    let (theory, decision) = checked(indifferent)?;
    let mut machine = Machine::new(&theory, None, limits.clone());
    let mut count = |example: &Example| {
        let answer = machine.decide(decision, &example.situation)?;
        example.label.check(&theory, decision, &answer).map(|()| answer.options.len())
    };
    examples
        .iter()
        .enumerate()
        .map(|(index, example)| count(example).map_err(|fault| Failure::Example(index, fault)))
        .collect()
}

/// A derived theory, checked as any other is, and its decision, which is its last item.
fn checked(derived: &Derived) -> Result<(Theory, Decision), Diagnostic> {
    let theory = Theory::check(derived.items.clone()).map_err(|mut mistakes| mistakes.remove(0))?;
    let decision =
        *theory.decisions.last().ok_or_else(|| Diagnostic::unplaced("the derived theory has no decision"))?;
    Ok((theory, decision))
}
