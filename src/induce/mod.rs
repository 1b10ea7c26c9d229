//! Finds the simplest formula that fits a table, by equal-value search.

mod context;
mod domain;
mod doubt;
mod equivalents;
mod extract;
mod formula;
mod grammar;
mod law;
mod near;
mod notation;
mod numeric;
mod own;
mod problem;
mod sampler;
mod search;
mod solve;
mod space;
mod split;
mod table;

pub use context::Context;
pub use doubt::Doubt;
pub use equivalents::{Equivalents, Simplification};
pub use formula::{Formula, size};
pub use grammar::{Grammar, Meaning, Sort, Term};
pub use law::{CONSTANTS, Cluster, Fitted, Fitting, Found, Invariant, Noise, Quest, Unit, find};
pub use own::{Functions, OwnFunction, OwnFunctions, Records};
pub use problem::{Problem, WithSpace, constant};
pub use sampler::{Sampler, numbers_in};
pub use search::{Counters, Order};
pub use table::{Column, Reading, Table};
#[cfg(feature = "inside")]
pub use {
    domain::{Domain, Inverse, Numbers, Words},
    law::Function,
    search::{Bank, Hit, Tracer},
    space::Space,
};

use itertools::Itertools;

use crate::eval::Limits;
use crate::syntax::{Diagnostic, Expr, Name, Op};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Operators, constants and a theory's own names, in order of preference.
    pub primitives: Option<Vec<String>>,
    /// Expressions of the columns that count as leaves.
    pub pseudo_variables: Vec<Expr>,
    pub order: Order,
    /// The most operators, or the greatest depth.
    pub max_level: Option<usize>,
    /// Ends the search after about this many nanoseconds' work on one core, and unlike a time limit repeats exactly.
    pub max_work: Option<u64>,
    /// How far a `Real` may be from its target, as a share of that.
    pub tolerance: Option<f64>,
    /// The rows that classes are keyed on at first. If there are none, the search chooses.
    pub key_rows: Vec<usize>,
    pub seed: u64,
    pub limits: Limits,
}

pub struct Induced {
    /// Smallest first, each closer than the last. The last is the best.
    pub frontier: Vec<Formula>,
    /// Whether the best fits, and every formula of a lower level is known not to.
    pub least: bool,
    /// Every formula below this level has been ruled out.
    pub ruled_out: usize,
    pub key_rows: usize,
    pub doubt: Option<Doubt>,
}

impl Induced {
    pub fn fit(&self) -> Option<&Formula> {
        self.frontier.last().filter(|best| best.fits)
    }
}

pub fn induce(
    context: &mut Context,
    table: &Table,
    settings: &Settings,
    counters: &Counters,
) -> Result<Induced, Diagnostic> {
    table.check_consistent(context, settings.tolerance)?;
    let problem = Problem::new(context, table, settings)?;
    let solved = problem.with_space(context, solve::Solve { settings, counters })?;
    let exprs = |terms: &[Term]| terms.iter().map(|term| problem.grammar.expr(term)).collect_vec();

    // What counts is what the printed text gives when it is run.
    let mut fits = exprs(&solved.fits).into_iter();
    let best =
        fits.by_ref().find_map(|expr| Formula::score(context, table, settings, &expr).filter(|formula| formula.fits));
    let doubt = best.as_ref().and_then(|best| doubt::find(context, table, settings, &problem.probes, best, fits));
    let smaller =
        |formula: &Formula| best.as_ref().is_none_or(|best| formula.size < best.size && formula.error > best.error);
    let near = exprs(&solved.near)
        .into_iter()
        .filter_map(|expr| Formula::score(context, table, settings, &expr))
        .filter(smaller);
    let near = near.sorted_by(|a, b| a.size.cmp(&b.size).then(a.error.total_cmp(&b.error)));
    let mut frontier = numeric::improving(near, |own, last| own.error < last.error * (1.0 - 1e-9));
    let least = solved.least && best.is_some();
    frontier.extend(best);
    Ok(Induced { frontier, least, ruled_out: solved.ruled_out, key_rows: solved.key_rows, doubt })
}

/// A straight-line program (section 5.2.2 of the equal-value thesis): each of `steps`, which are among the table's
/// inputs, is induced from the other inputs and the steps before it, and the target from them all.
pub fn induce_program(
    context: &mut Context,
    table: &Table,
    steps: &[Name],
    settings: &Settings,
    counters: &Counters,
) -> Result<Induced, Diagnostic> {
    let mut induced = induce(context, table, settings, counters)?;
    let Some(mut program) = induced.fit().map(|last| last.expr.clone()).filter(|_| !steps.is_empty()) else {
        return Ok(induced);
    };
    for (done, &step) in steps.iter().enumerate().rev() {
        if !program.free().contains(&Op::Name(step)) {
            continue;
        }
        let part = induce(context, &table.aimed_at(step, &steps[done..]), settings, counters)?;
        let value =
            part.fit().ok_or_else(|| Diagnostic::unplaced(format!("no formula was found for the step `{step}`")))?;
        program = Expr::new(Op::Let, [Expr::leaf(Op::Name(step)), value.expr.clone(), program]);
        induced.doubt = induced.doubt.or(part.doubt);
    }
    let frontier = Formula::score(context, table, settings, &program).into_iter().collect();
    Ok(Induced { frontier, least: false, ruled_out: 0, ..induced })
}
