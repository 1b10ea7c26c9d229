//! Searches the theories of the version table for the accuracy/cost frontier.
//!
//! `setup` lays out a *track*: the examples or episodes that the search may see, and the limits on a candidate.
//! Candidates come from `seeds`, `moves`, `weights` and `formulas`, in the order that `climb` or `listed` takes them.
//! Each is run in a `race`, and `search` keeps the best. `finals` measures those on what was held out.

mod blame;
mod climb;
mod curve;
mod dial;
mod example;
mod finals;
mod formulas;
mod frontier;
mod goal;
mod imitate;
mod interval;
mod listed;
mod moves;
mod objective;
mod perturb;
mod player;
mod probe;
mod race;
mod record;
mod score;
mod search;
mod seeds;
mod setup;
mod timing;
mod track;
mod turns;
mod weights;
mod worst;

use std::time::{Duration, Instant};

pub use blame::{Blame, blame};
pub use curve::Lesson;
pub use example::{Example, Label};
pub use frontier::{Frontier, Point};
pub use goal::{Goal, Minimize};
pub use objective::{Episodes, Objective};
pub use score::{Score, score};
pub use search::Counts;
pub use setup::inputs_vary;
pub use worst::{Case, CaseKind};

use self::finals::Finals;
use self::search::{Budget, Search};
use self::setup::Setup;
use crate::derive::{ChoiceId, Table};
use crate::eval::{Fault, Limits};
use crate::syntax::Diagnostic;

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

pub fn learn(
    table: &mut Table,
    examples: &[Example],
    settings: &Settings,
    progress: &dyn Fn(Progress),
) -> Result<Frontier, Failure> {
    let indifferent = table.indifferent();
    let setup = Setup::new(table.derive(indifferent), examples, settings)?;
    let started = Instant::now();
    let arena = settings.objective.as_ref().map(|objective| setup.arena(table.original(), objective)).transpose()?;
    let track = match &arena {
        Some(arena) => setup.track_of_play(arena),
        None => setup.track_of_labels()?,
    };

    let budget = Budget { tested: settings.max_tested.unwrap_or(usize::MAX), until: None };
    let mut search = Search::new(table, &track, budget, progress);
    let finished = match &settings.space {
        Some(space) => search.sweep(space),
        None => {
            let mut starts = seeds::seeds(search.table, &track);
            if arena.is_some() && !examples.is_empty() {
                starts = search.imitate(setup.track_of_labels()?, starts, started, settings.time_limit);
            }
            search.climb(starts)
        }
    };

    let Search { frontier, counts, curves, .. } = search;
    let (tree, finals) = (table.tree(), Finals { track: &track, limits: &setup.unstoppable, examples });
    let points = finals.points(table, &tree, indifferent, frontier);
    let (measure, held_out) = (track.measure, track.held_out);
    let (by_examples, by_candidates) = (curves.by_examples(), curves.by_candidates);
    Ok(Frontier { points, tree, measure, counts, held_out, finished, by_candidates, by_examples })
}
