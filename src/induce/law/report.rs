//! From fitted forms to what the user gets: formulas scored by running their own text on the whole table.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::fit::lanes::{mean, rms};
use super::fit::{Data, Law, Noise, deviation};
use super::given::{Constant, Given};
use super::sample::Sample;
use super::{clusters, invariants};
use crate::induce::formula::size;
use crate::induce::numeric::{improving, spread};
use crate::induce::{Context, Formula, Settings, Table};
use crate::syntax::{Diagnostic, Expr};
use crate::theory::real;

/// The most formulas on the frontier, and the most of them that are larger than the best.
const MAX_FRONTIER: usize = 10;
const MAX_BEYOND: usize = 2;

/// A larger formula is on the frontier if its error is at most this share of the last one's.
const GAIN: f64 = 0.97;

/// One that is larger than the best is left out if its description is this much longer: it only fits the noise.
const RIVAL_BITS: f64 = 8.0;

/// Residuals with a pattern are not independent. They are taken to hold as much as this many rows of noise would.
const PATTERNED_ROWS: usize = 30;

pub struct Fitted {
    /// Smallest first, each closer than the last.
    pub frontier: Vec<Formula>,
    pub best: usize,
    /// How many rows neither the search nor the fit saw. If there are none, each row is left out of the fit in turn.
    pub held_out: usize,
    pub noise: Noise,
    /// Whether the best's residuals are more alike on neighbouring rows than noise would be.
    pub pattern: bool,
    /// The mean square of the best's residuals over the uncertainties, for each row to spare.
    pub chi_square: Option<f64>,
    pub constants: Vec<Constant>,
}

pub struct Cluster {
    /// Scored on its own rows.
    pub formula: Formula,
    pub rows: Vec<usize>,
}

pub struct Invariant {
    /// Its `error` is its standard deviation on the rows over its spread on shuffled ones.
    pub formula: Formula,
    pub value: f64,
}

pub struct Candidate<'c> {
    pub size: usize,
    pub error: f64,
    pub own_length: f64,
    pub fitted: usize,
    pub fits: bool,
    pub values: Vec<f64>,
    /// Gives the formula with its numbers rounded, and what each row misses by when it is left out of the fit.
    pub finish: Box<dyn Fn() -> (Expr, Vec<f64>) + 'c>,
}

impl<'c> Candidate<'c> {
    pub fn of(law: Law, sample: &'c Sample, data: &'c Data) -> Candidate<'c> {
        Candidate {
            size: size(&sample.formula(&law.form)),
            error: law.error,
            own_length: law.own_length(),
            fitted: law.fitted,
            fits: law.fits(data),
            values: data.values(&law.form),
            finish: Box::new(move || (sample.formula(&law.printable(data)), law.left_out(data))),
        }
    }

    /// With the residuals counted as those of `counted` independent rows.
    fn length(&self, rows: usize, counted: usize) -> f64 {
        self.own_length + counted as f64 * deviation(self.error, rows, self.fitted).log2()
    }
}

/// Those to show beside the `winner`: some smaller ones, and unless it `fits` a few that are larger and closer.
fn companions<'a, 'c>(
    candidates: &'a [Candidate<'c>],
    winner: &Candidate,
    fits: bool,
    rows: usize,
) -> impl Iterator<Item = &'a Candidate<'c>> {
    let finite = candidates.iter().filter(|own| own.error.is_finite());
    let in_order = finite.sorted_by_key(|own| (own.size, OrderedFloat(own.error)));
    let front = improving(in_order, |own, last| own.error < GAIN * last.error);
    let (smaller, larger): (Vec<_>, Vec<_>) =
        front.into_iter().filter(|own| own.size != winner.size).partition(|own| own.size < winner.size);
    let (most_error, most_bits) = (GAIN * winner.error, winner.length(rows, rows) + RIVAL_BITS);
    let is_rival = move |own: &&Candidate| !fits && own.error < most_error && own.length(rows, rows) < most_bits;
    let step = smaller.len().div_ceil(MAX_FRONTIER - MAX_BEYOND - 1).max(1);
    smaller.into_iter().step_by(step).chain(larger.into_iter().filter(is_rival).take(MAX_BEYOND))
}

pub struct Scorer<'s, 'c> {
    pub context: &'s mut Context<'c>,
    pub table: &'s Table,
    pub settings: &'s Settings,
    pub sample: &'s Sample,
}

impl Scorer<'_, '_> {
    /// The formula, and what it misses each of the table's rows by. `None` if it has no value on one.
    fn score(&mut self, expr: &Expr, left_out: &[f64]) -> Option<(Formula, Vec<f64>)> {
        let (mut formula, predicted) = Formula::with_values(self.context, self.table, self.settings, expr)?;
        let targets = self.table.target.words.iter().map(|&word| real(word));
        let (unit, held_out) = (spread(targets.clone()), self.sample.held_out(self.table));
        let misses = predicted.into_iter().zip(targets).map(|(got, wanted)| real(got) - wanted).collect_vec();
        let unseen = misses.iter().zip(held_out).filter(|own| own.1).map(|own| *own.0).collect_vec();
        let unseen = if unseen.is_empty() { left_out } else { &unseen };
        formula.held_out_error = Some(rms(&unseen.iter().map(|miss| miss / unit).collect_vec()));
        Some((formula, misses))
    }

    fn report(
        &self,
        frontier: Vec<Formula>,
        best: usize,
        misses: &[f64],
        fitted: usize,
        noise: Noise,
        pattern: bool,
    ) -> Fitted {
        let squares = |own: &Vec<f64>| misses.iter().zip(own).map(|(miss, own)| (miss / own).powi(2)).sum::<f64>();
        let chi_square = self
            .table
            .uncertainties
            .as_ref()
            .filter(|_| misses.len() > fitted)
            .map(|own| squares(own) / (misses.len() - fitted) as f64);
        let held_out = self.sample.held_out(self.table).into_iter().filter(|&own| own).count();
        Fitted {
            pattern: pattern && !frontier[best].fits,
            frontier,
            best,
            held_out,
            noise,
            chi_square,
            constants: Vec::new(),
        }
    }

    /// The best is the one with the shortest description, or under a tolerance the shortest that keeps to it.
    pub fn fitted(
        &mut self,
        mut candidates: Vec<Candidate>,
        data: &Data,
        active: &[usize],
    ) -> Result<Fitted, Diagnostic> {
        let rows = data.rows();
        candidates.retain(|own| {
            (own.fitted < rows || own.size == 0) && self.settings.max_level.is_none_or(|most| own.size <= most)
        });
        let closest = candidates.iter().min_by_key(|own| OrderedFloat(own.length(rows, rows)));
        let is_rough = closest.is_some_and(|own| !own.fits && data.has_pattern(&own.values, active));
        let counted = if is_rough { rows.min(PATTERNED_ROWS) } else { rows };
        candidates.sort_by_key(|own| match self.settings.tolerance.is_some() && own.fits {
            true => (false, OrderedFloat(own.size as f64 + own.own_length / 1e3)),
            false => (true, OrderedFloat(own.length(rows, counted))),
        });
        let mut scored = |own: &Candidate| {
            let (expr, left_out) = (own.finish)();
            self.score(&expr, &left_out)
                .map(|(formula, misses)| (Formula { bits: Some(own.length(rows, counted)), ..formula }, misses))
        };
        let (winner, (best, misses)) = candidates
            .iter()
            .find_map(|own| Some((own, scored(own)?)))
            .ok_or_else(|| Diagnostic::unplaced("no formula was found that has a value on every row"))?;
        let others = companions(&candidates, winner, best.fits, rows).filter_map(|own| Some(scored(own)?.0));
        let trades_off =
            |own: &Formula| own.size.cmp(&best.size) == best.error.total_cmp(&own.error) && own.size != best.size;
        let in_order = others.filter(trades_off).chain([best.clone()]).sorted_by_key(|own| own.size);
        let frontier = improving(in_order, |own, last| own.size > last.size && own.error < last.error);
        let place = frontier.partition_point(|own| own.size < best.size);
        Ok(self.report(frontier, place, &misses, winner.fitted, data.noise, data.has_pattern(&winner.values, active)))
    }

    pub fn given(&mut self, given: Given) -> Result<Fitted, Diagnostic> {
        let (formula, misses) = self.score(&given.expr, &given.left_out).ok_or_else(|| {
            Diagnostic::unplaced(format!("`{}` has no value on some of the rows that were held out", given.expr))
        })?;
        let data = &self.sample.fitted;
        let pattern = data.has_pattern(&given.values, &(0..data.columns.len()).collect_vec());
        let report = self.report(vec![formula], 0, &misses, given.constants.len(), data.noise, pattern);
        Ok(Fitted { constants: given.constants, ..report })
    }

    pub fn clusters(&mut self, clusters: Vec<clusters::Cluster>) -> Vec<Cluster> {
        let scored = |own: clusters::Cluster| {
            let expr = self.sample.formula(&own.law.printable(&self.sample.fitted.subset(&own.rows)));
            let rows = own.rows.iter().map(|&row| self.sample.rows[row]).sorted().collect_vec();
            Some(Cluster {
                formula: Formula::score(self.context, &self.table.subset(&rows), self.settings, &expr)?,
                rows,
            })
        };
        clusters.into_iter().filter_map(scored).collect()
    }

    pub fn invariants(&mut self, invariants: Vec<invariants::Invariant>) -> Vec<Invariant> {
        let table = self.table.with_target_as_input();
        let scored = |own: invariants::Invariant| {
            let (formula, values) =
                Formula::with_values(self.context, &table, self.settings, &self.sample.expr(&own.form))?;
            let values = values.into_iter().map(real).collect_vec();
            let (value, unit) = (mean(&values), own.spread);
            let error = rms(&values.iter().map(|own| (own - value) / unit).collect_vec());
            let (exact, value) = (error <= 1e-9, if value.abs() < 1e-9 * unit { 0.0 } else { value });
            Some(Invariant {
                formula: Formula { error, rms: Some(error * unit), exact, fits: exact, ..formula },
                value,
            })
        };
        invariants.into_iter().filter_map(scored).collect()
    }
}
