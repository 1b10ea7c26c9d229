//! The whole strategy for one law: rounds of the search, with pieces and the exact search tried between them.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::fit::{Data, Effort, Law};
use super::form::Product;
use super::pieces::Pieces;
use super::report::{Candidate, Scorer};
use super::search::{Means, Search};
use super::{Fitting, Found};
use crate::induce::{Formula, Induced, Settings, Table, induce};
use crate::syntax::{Diagnostic, Expr, Op};
use crate::theory::Type;

/// With fewer rows than this, a formula with no fitted constant is looked for first. This is the work for that.
const FEW_ROWS: usize = 16;
const BRIEF_WORK: u64 = 20_000_000;

/// After these rounds: pieces are looked for; a formula of `Int`s is; and one of `Real`s is, with this much work.
const PIECES_ROUND: usize = 2;
const WHOLE_ROUND: usize = 2;
const EXACT_ROUNDS: [(usize, u64); 2] = [(4, 400_000_000), (8, 3_000_000_000)];

/// The rows that the exact search is given.
const EXACT_ROWS: usize = 2000;

/// What an operator or an operand of a formula of `Int`s takes to write.
const SYMBOL_BITS: f64 = 4.0;

/// How many of the best laws have their numbers made exact afresh, on all the rows.
const RESETTLED: usize = 3;

/// `table` is as it was read, and may hold `Int`s.
pub fn law(scorer: &mut Scorer, table: &Table, fitting: &Fitting, means: Means) -> Result<Found, Diagnostic> {
    let (sample, is_whole) = (scorer.sample, table.ty == Type::Int);
    let may_be_exact = fitting.units.is_none() && scorer.settings.primitives.is_none() && table.uncertainties.is_none();
    if may_be_exact
        && (is_whole || table.rows() < FEW_ROWS)
        && let Some(induced) = exact(scorer, table, BRIEF_WORK, means)
    {
        return Ok(Found::Exact(induced));
    }
    let (mut search, mut pieces) = (Search::new(&sample.fitted, means), None);
    while !search.is_over() && !pieces.as_ref().is_some_and(Pieces::fits) {
        search.round();
        let Some(best) = search.best().filter(|_| !search.is_solved() && !means.is_stopped()) else { continue };
        if search.rounds == PIECES_ROUND {
            pieces = Pieces::find(&search.data, search.active(), best.length(search.data.rows()), means);
        }
        let work = match is_whole {
            true => (search.rounds == WHOLE_ROUND).then_some(fitting.whole_work),
            false => EXACT_ROUNDS.iter().find(|own| own.0 == search.rounds && search.leaves_pattern()).map(|own| own.1),
        };
        // Among few and small numbers, a long formula can fit by luck.
        let misses =
            search.data.values(&best.form).into_iter().zip(&search.data.target).map(|(value, y)| (value - y).abs());
        let bits = best.bits + misses.map(|miss| (1.0 + 4.0 * miss).log2()).sum::<f64>();
        let is_earned = |induced: &Induced| {
            !is_whole || induced.fit().is_some_and(|fit| SYMBOL_BITS * (2 * fit.size + 1) as f64 <= bits)
        };
        let work = work.filter(|_| may_be_exact && !pieces.as_ref().is_some_and(Pieces::fits));
        if let Some(induced) = work.and_then(|work| exact(scorer, table, work, means)).filter(is_earned) {
            return Ok(Found::Exact(induced));
        }
    }
    let values = search.best().map(|best| sample.fitted.values(&best.form)).unwrap_or_default();
    let data = sample.fitted.clone().weighed_for(&values);
    let mut laws: Vec<_> =
        search.leaders().into_par_iter().filter_map(|law| law.refitted(&data, Effort::QUICK)).collect();
    laws.sort_by_key(|law| OrderedFloat(law.length(data.rows())));
    let resettled: Vec<_> = laws
        .par_iter()
        .take(RESETTLED)
        .filter_map(|law| Law::settled(&law.form, &data)?.refitted(&data, Effort::FULL))
        .collect();
    laws.splice(..RESETTLED.min(laws.len()).min(resettled.len()), resettled);
    let pieces = pieces.and_then(|pieces| in_pieces(&pieces, scorer, &data));
    let candidates = laws.into_iter().map(|law| Candidate::of(law, sample, &data)).chain(pieces).collect_vec();
    scorer.fitted(candidates, &data, search.active()).map(Found::Fitted)
}

fn in_pieces<'c>(pieces: &Pieces, scorer: &Scorer, data: &Data) -> Option<Candidate<'c>> {
    let pieces = pieces.spread_over(data)?.spread_over(data)?;
    // A held-out row may lie in the gap that the others leave for a cut.
    let placed = pieces.fits().then(|| pieces.spread_over(&scorer.sample.all)).flatten().filter(Pieces::fits);
    let expr = match &placed {
        Some(placed) => placed.formula(scorer.sample, &scorer.sample.all),
        None => pieces.formula(scorer.sample, data),
    };
    let (left_out, values) = (pieces.left_out(data), pieces.values(data));
    Some(Candidate {
        size: crate::induce::formula::size(&expr),
        error: pieces.error(data),
        own_length: pieces.own_length(data),
        fitted: pieces.fitted(),
        fits: pieces.fits(),
        values,
        finish: Box::new(move || (expr.clone(), left_out.clone())),
    })
}

/// What the search without fitted constants finds with this much work, if that fits.
fn exact(scorer: &mut Scorer, table: &Table, work: u64, means: Means) -> Option<Induced> {
    let settings = Settings { max_work: Some(work), ..scorer.settings.clone() };
    let few = (table.rows() > EXACT_ROWS)
        .then(|| table.subset(&scorer.sample.rows[..EXACT_ROWS.min(scorer.sample.rows.len())]));
    let mut induced = induce(scorer.context, few.as_ref().unwrap_or(table), &settings, means.counters).ok()?;
    let found = induced.fit()?.clone();
    let columns = table.inputs.iter().map(|column| Expr::leaf(Op::Name(column.name))).collect_vec();
    let form = Product::read(&found.expr, &columns).filter(|_| table.ty == Type::Real).map(Product::normal);
    let tidy = form
        .filter(|form| form.numbers().all(|number| !number.is_free()))
        .map(|form| form.with_signs_shared().expr(&columns));
    let mut scored =
        tidy.iter().chain([&found.expr]).filter_map(|expr| Formula::score(scorer.context, table, &settings, expr));
    *induced.frontier.last_mut()? = scored.find(|own| own.fits && own.size <= found.size)?;
    if few.is_some() {
        (induced.frontier, induced.doubt) = (induced.frontier.pop().into_iter().collect(), None);
    }
    Some(induced)
}
