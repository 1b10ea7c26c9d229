//! The whole strategy for one law: rounds of the search, with pieces and the exact search tried between them.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::fit::{Data, Effort, Law};
use super::form::Product;
use super::pieces::Pieces;
use super::report::{Candidate, Fitted, Scorer};
use super::search::{Means, Search};
use super::{Fitting, Found};
use crate::induce::formula::size;
use crate::induce::{Formula, Induced, Settings, Table, induce};
use crate::syntax::{Diagnostic, Expr, Op};
use crate::theory::Type;

/// With fewer rows than this, a formula with no fitted constant is looked for first. This is the work for that.
const FEW_ROWS: usize = 16;
const BRIEF_WORK: u64 = 20_000_000;

/// After these rounds pieces are looked for, if simple curves in pieces take at most this many more bits a row.
const PIECES_ROUNDS: [(usize, f64); 2] = [(2, 0.25), (4, f64::INFINITY)];

/// After these rounds a formula of `Int`s is looked for; and one of `Real`s, with this much work.
const WHOLE_ROUND: usize = 2;
const EXACT_ROUNDS: [(usize, u64); 2] = [(5, 300_000_000), (8, 3_000_000_000)];

/// A law that fits is still compared with pieces if it takes more bits than this.
const LONG_BITS: f64 = 90.0;

/// The rows that the exact search is given.
const EXACT_ROWS: usize = 2000;

/// What an operator or an operand of a formula of `Int`s takes to write.
const SYMBOL_BITS: f64 = 4.0;

/// The best laws have their numbers made exact afresh, until that has taken this many rows in all.
const SETTLED_ROWS: usize = 40_000;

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
    while !search.is_over() && Some(search.rounds) != fitting.max_rounds && !pieces.as_ref().is_some_and(Pieces::fits) {
        search.round();
        let Some(best) = search.best().filter(|_| !search.is_solved() && !means.is_stopped()) else { continue };
        if let Some(&(_, leeway)) =
            PIECES_ROUNDS.iter().find(|own| own.0 == search.rounds && (own.1.is_finite() || search.leaves_pattern()))
        {
            let most = best.length(search.data.rows()) / search.data.rows() as f64 + leeway;
            let found = Pieces::find(&search.data, search.active(), most, means).into_iter().chain(pieces);
            pieces = found
                .filter_map(|own| own.spread_over(&search.data))
                .min_by_key(|own| OrderedFloat(own.length(&search.data)));
        }
        let work = match is_whole {
            true => (search.rounds == WHOLE_ROUND).then_some(fitting.whole_work),
            false => EXACT_ROUNDS.iter().find(|own| own.0 == search.rounds && search.leaves_pattern()).map(|own| own.1),
        };
        let is_earned =
            |induced: &Induced| !is_whole || induced.fit().is_some_and(|fit| is_shorter_than(fit, best, &search.data));
        let work = work.filter(|_| may_be_exact && !pieces.as_ref().is_some_and(Pieces::fits));
        if let Some(induced) = work.and_then(|work| exact(scorer, table, work, means)).filter(is_earned) {
            return Ok(Found::Exact(induced));
        }
    }
    // A jump between pieces can be mimicked exactly, by a long formula with a steep exponential.
    if pieces.is_none() && search.is_solved() && search.best().is_some_and(|best| best.bits > LONG_BITS) {
        pieces = Pieces::find(&search.data, search.active(), f64::INFINITY, means);
    }
    choose(scorer, &search, pieces).map(Found::Fitted)
}

/// Fits the leading laws and the pieces to all the rows, under the noise that the best of them shows, and picks among them.
fn choose(scorer: &mut Scorer, search: &Search, pieces: Option<Pieces>) -> Result<Fitted, Diagnostic> {
    let sample = scorer.sample;
    let whole = search.best().map(|best| (best.length(search.data.rows()), sample.fitted.values(&best.form)));
    let parted = pieces.as_ref().and_then(|own| {
        Some((
            own.spread_over(&search.data)?.length(&search.data),
            own.spread_over(&sample.fitted)?.values(&sample.fitted),
        ))
    });
    let values = whole
        .into_iter()
        .chain(parted)
        .min_by_key(|own| OrderedFloat(own.0))
        .map_or(sample.fitted.target.clone(), |own| own.1);
    let data = sample.fitted.clone().weighed_for(&values);
    // The search makes numbers exact more readily than the rows justify, to keep its approximations short.
    let settled = |(rank, law): (usize, Law)| match rank * data.rows() <= SETTLED_ROWS {
        true => Law::settled(&law.form, &data).unwrap_or(law).refitted(&data, Effort::USUAL),
        false => law.refitted(&data, Effort::QUICK),
    };
    let laws: Vec<_> = search.leaders().into_par_iter().enumerate().filter_map(settled).collect();

    let pieces = pieces.and_then(|pieces| in_pieces(&pieces, scorer, &data));
    let candidates = laws.into_iter().map(|law| Candidate::of(law, sample, &data)).chain(pieces).collect_vec();
    scorer.fitted(candidates, &data, search.active())
}

/// Whether a formula of `Int`s takes no more bits than a law and its misses. Among few and small numbers, a long one
/// can fit by luck.
fn is_shorter_than(formula: &Formula, law: &Law, data: &Data) -> bool {
    let misses = data.values(&law.form).into_iter().zip(&data.target).map(|(value, y)| (value - y).abs());
    SYMBOL_BITS * (2 * formula.size + 1) as f64 <= law.bits + misses.map(|miss| (1.0 + 4.0 * miss).log2()).sum::<f64>()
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
        size: size(&expr),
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
