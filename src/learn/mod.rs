//! Searches the theories of the version table for the accuracy/cost frontier.

mod climb;
mod example;
mod frontier;
mod goal;
mod listed;
mod mend;
mod moves;
mod race;
mod score;
mod search;

use std::sync::Arc;

use itertools::Itertools;

pub use example::{Example, Label};
pub use frontier::{Frontier, Point};
pub use goal::{Goal, Minimize};
pub use mend::{Blame, blame};
pub use score::{Score, score};
pub use search::{Counts, Lesson};

use crate::derive::{ChoiceId, Derived, Table};
use crate::eval::{Fault, Limits, Machine};
use crate::syntax::Diagnostic;
use crate::theory::{Decision, Theory};

/// One example in this many is kept from the search, to measure the frontier on.
const HELD_OUT_SHARE: usize = 4;

/// A theory that is further over the bounds than this, as a logarithm, is not worth the time to measure it.
const MAX_SHOWN_EXCESS: f64 = 2.5;

/// The most that a decision may cost before and after the search, when nothing else can stop it.
const MAX_TICKS: u64 = 2_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Error,
    Regret,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub goal: Goal,
    /// Regret if every example has `values`, and else error, unless this says.
    pub measure: Option<Measure>,
    pub max_tested: Option<usize>,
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
    let has_values = examples.iter().position(|example| example.label.values.is_none());
    let measure = match (settings.measure, has_values) {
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
    let limits =
        Limits { charge_setup: inputs_vary(examples) || inputs_vary(&settings.in_use), ..settings.limits.clone() };
    let unstoppable = Limits { stop: Arc::default(), ticks: MAX_TICKS, ..limits.clone() };
    let indifferent = table.indifferent();
    let alike = table.derive(indifferent);
    let options = count_options(&alike, examples, &unstoppable)?;
    count_options(&alike, &settings.in_use, &unstoppable).map_err(|failure| match failure {
        Failure::Example(index, fault) => Failure::InUse(index, fault),
        other => other,
    })?;

    let mut order = (0..examples.len()).collect_vec();
    fastrand::Rng::with_seed(settings.seed).shuffle(&mut order);
    let (held_out, seen) = order.split_at(examples.len().div_ceil(HELD_OUT_SHARE));
    // An example with one option cannot tell two theories apart.
    let (telling, forced): (Vec<usize>, Vec<usize>) = seen.iter().partition(|&&index| options[index] > 1);
    if telling.is_empty() {
        return Err(Diagnostic::unplaced(
            "too few examples: some must be held out, and some of the rest must offer a choice",
        )
        .into());
    }
    let pick = |indices: &[usize]| indices.iter().map(|&index| &examples[index]).collect_vec();
    let (goal, in_use, share) =
        (settings.goal, settings.in_use.iter().collect(), telling.len() as f64 / seen.len() as f64);
    let track =
        race::Track { examples: pick(&telling), measure, limits, goal, in_use, share, held_out: held_out.len() };
    let mut search = search::Search::new(table, &track, settings.max_tested.unwrap_or(usize::MAX), progress);
    let finished = match &settings.space {
        Some(space) => search.sweep(space),
        None => search.climb(),
    };

    let (by_examples, search::Search { frontier, counts, by_candidates, .. }) = (search.by_examples(), search);
    let last = frontier::Final {
        held_out: pick(held_out),
        untried: pick(&forced),
        in_use: &track.in_use,
        limits: &unstoppable,
    };
    let found = settings
        .space
        .is_none()
        .then_some(indifferent)
        .into_iter()
        .chain(frontier.iter().filter(|point| point.excess < MAX_SHOWN_EXCESS).map(|point| point.choice));
    let points = found.filter_map(|root| {
        let theory = table.derive(root);
        Some(Point { score: last.score(&theory)?, theory, steps: table.script_of(root) })
    });
    let points = frontier::thinned(points, &goal, measure);
    Ok(Frontier { points, measure, counts, held_out: held_out.len(), finished, by_candidates, by_examples })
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
