//! Laws from measured tables: formulas with fitted constants.
//!
//! The equal-value search leaves unknown constants open (section 5.3 of its thesis). Here its keys are made coarser, so
//! that they ignore whatever a fit can supply. To find `y = 2.7 * s / (0.45 + s)`, the logarithm of `y` is taken, with an
//! offset and a multiple of `log s` free. Of all the features, `log(1 + s)` explains most of what is left. That gives the
//! form `c * s^p * (1 + k * s)^q`, whose numbers are fitted; `p` and `q` then snap to 1 and -1.

mod clusters;
mod fit;
mod form;
mod given;
mod groups;
mod invariants;
mod pieces;
mod report;
mod sample;
mod search;
mod segments;
mod strategy;
mod unit;

pub use fit::Noise;
#[cfg(feature = "inside")]
pub use form::Function;
pub use report::{Cluster, Fitted, Invariant};
pub use unit::Unit;

use self::sample::Sample;
use self::search::Means;
use super::{Context, Counters, Induced, Settings, Table};
use crate::syntax::{Diagnostic, Expr};

/// Among the primitives, this stands for fitted constants.
pub const CONSTANTS: &str = "const";

#[derive(Clone, Debug, Default)]
pub enum Quest {
    #[default]
    Law,
    /// The constants of this formula, with first guesses for some.
    Constants(Expr, Vec<(String, f64)>),
    Clusters,
    /// The table's target is then a column like the others.
    Invariants,
}

#[derive(Clone, Debug, Default)]
pub struct Fitting {
    pub quest: Quest,
    /// Of each input, and then of the target.
    pub units: Option<Vec<Unit>>,
    /// The work that a search for a formula of `Int`s may take, if the table has only those.
    pub whole_work: u64,
    /// Ends the search for a law after so many rounds, which unlike a time limit repeats exactly.
    pub max_rounds: Option<usize>,
}

pub enum Found {
    /// A formula that needs no fitted constant.
    Exact(Induced),
    Fitted(Fitted),
    Clusters(Vec<Cluster>),
    Invariants(Vec<Invariant>),
}

pub fn find(
    context: &mut Context,
    table: &Table,
    settings: &Settings,
    fitting: &Fitting,
    counters: &Counters,
) -> Result<Found, Diagnostic> {
    table.check_has_rows()?;
    let reals = table.as_reals();
    let (sample, means) =
        (Sample::new(context, &reals, settings, fitting)?, Means { limits: &settings.limits, counters });
    let mut scorer = report::Scorer { context, table: &reals, settings, sample: &sample };
    Ok(match &fitting.quest {
        Quest::Law => strategy::law(&mut scorer, table, fitting, means)?,
        Quest::Constants(formula, starts) => {
            let given = given::fit(scorer.context, &reals, &sample, formula, starts, means)?;
            Found::Fitted(scorer.given(given)?)
        }
        Quest::Clusters if table.rows() > sample.taken.min(sample::MAX_FITTED) => {
            return Err(Diagnostic::unplaced(format!(
                "clusters are found among at most {} rows",
                sample.taken.min(sample::MAX_FITTED)
            )));
        }
        Quest::Clusters => Found::Clusters(scorer.clusters(clusters::clusters(&sample.fitted, means))),
        Quest::Invariants => {
            let shuffled = sample.shuffled(scorer.context, &reals)?;
            Found::Invariants(scorer.invariants(invariants::invariants(&sample.fitted, shuffled, means)))
        }
    })
}
