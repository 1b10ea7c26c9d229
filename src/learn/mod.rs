//! Searches the theories of the version table for the accuracy/cost frontier.

mod example;
mod frontier;
mod moves;
mod race;
mod score;
mod search;

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

pub use example::{Example, Label};
pub use frontier::{Frontier, Point};
pub use score::{Score, score};

use crate::derive::{Derived, Strategy, Table};
use crate::eval::{Fault, Limits, Machine};
use crate::rewrite::Rules;
use crate::syntax::Diagnostic;
use crate::theory::{Decision, Theory};

/// One example in this many is kept from the search, to measure the frontier on.
const HELD_OUT_SHARE: usize = 4;

/// The most that a decision may cost before and after the search, when nothing else can stop it.
const MAX_TICKS: u64 = 2_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Error,
    Regret,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Minimize {
    #[default]
    Error,
    Cost,
}

/// Which point of the frontier is best.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    pub max_error: Option<f64>,
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
    pub minimize: Minimize,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub goal: Goal,
    /// Regret if every example has `values`, and else error, unless this says.
    pub measure: Option<Measure>,
    pub max_tested: Option<usize>,
    pub seed: u64,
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
    theory: &Theory,
    rules: &Rules,
    decision: Decision,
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
    let limits = Limits { charge_setup: inputs_vary(examples), ..settings.limits.clone() };
    let unstoppable = Limits { stop: Arc::default(), ticks: MAX_TICKS, ..limits.clone() };
    let mut table = Table::new(theory, rules, decision, Strategy::A);
    let indifferent = table.indifferent();
    let options = count_options(&indifferent, examples, &unstoppable)?;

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
    let track = race::Track { examples: pick(&telling), measure, limits, max_cost: settings.goal.max_cost };
    let found = search::search(&mut table, &track, settings.max_tested.unwrap_or(usize::MAX), progress);

    let theories = std::iter::once(indifferent).chain(found.frontier.iter().map(|&choice| table.derive(choice)));
    let points = frontier::measure(theories, &pick(held_out), &pick(&forced), measure, &unstoppable);
    Ok(Frontier {
        points,
        measure,
        tested: found.tested,
        merged: found.merged,
        held_out: held_out.len(),
        finished: found.finished,
    })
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
