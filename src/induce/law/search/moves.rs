//! The ways to build on a law, and the fitting of what they propose.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::Search;
use super::arguments::Argument;
use super::features::Features;
use super::hole::{Hole, Missing, Proposal};
use super::openings::{self, Neighbourhood, Opening};
use super::sparse::quotients;
use crate::induce::domain::absorb;
use crate::induce::law::fit::{Effort, LEAST_ERROR, Law, lanes};
use crate::induce::law::form::{Number, Product};

/// How many features are made from a law's own parts.
const PROMOTED: usize = 600;

/// A form of more bits than this is compared with only so many features.
const LONG_BITS: f64 = 45.0;
const FEWER_FEATURES: usize = 8000;

/// Among this many of the cheapest features, every pair is compared. Of the pairs that seem best, so many are checked.
const ALL_PAIRS: usize = 900;
const CHECKED_PAIRS: usize = 12;

/// How many proposals are fitted, from nothing and from a law; and the share of those that are polished.
const SEEDS_TRIED: usize = 40;
const TRIED: usize = 28;
const POLISHED: f64 = 0.6;

/// Each proposal for an opening counts as this many bits worse than the one before, so that all openings get a turn.
const RANK_BITS: f64 = 8.0;

/// The residuals of an approximation are taken to hold as much as this many rows of noise would.
const FEW_ROWS: f64 = 24.0;

/// The most numbers that are fitted at once.
const MAX_FREE: usize = 48;

/// The laws that came of building on one, and the keys of the proposals that were tried.
#[derive(Default)]
pub struct Brood {
    pub laws: Vec<Law>,
    pub tried: Vec<u64>,
}

impl Search<'_> {
    pub(super) fn seeds(&self) -> Brood {
        let mut proposals = self.proposals(openings::seeds(&self.data), &Features::default());
        proposals.extend(self.banks().map(|features| quotients(features, &Product::one(), &self.data)));
        self.tried(proposals, SEEDS_TRIED, f64::INFINITY)
    }

    pub(super) fn expand(&self, law: &Law) -> Brood {
        let (data, near) = (&self.data, Neighbourhood::of(law, &self.active, &self.data));
        let mut proposals = self.proposals(near.openings, &self.promoted(&law.form));
        if law.form.is_monomial() {
            proposals.extend(self.banks().map(|features| quotients(features, &law.form, data)));
        }
        let mut brood = self.tried(proposals, TRIED, law.error);
        let fit = |form: Product| Law::fit(&form.normal().loosened(data), data, Effort::QUICK);
        let simpler = near.reduced.into_iter().take_while(|_| !self.means.is_stopped()).filter_map(fit);
        let simpler = simpler.filter(|simpler| simpler.error < 3.0 * law.error.max(LEAST_ERROR));
        brood.laws.extend(simpler.chain(self.relaxed(&near.form, &near.columns)).flat_map(|law| self.polished(law)));
        brood
    }

    /// The form fitted with every power free, and each of `columns` in each product but the constant terms.
    fn relaxed(&self, form: &Product, columns: &[usize]) -> Option<Law> {
        let (mut form, mut is_root) = (form.clone(), true);
        form.visit(&mut |product| {
            let is_pivot = !product.scale.is_free();
            let added =
                if !std::mem::take(&mut is_root) && (is_pivot || product.factors.is_empty()) { &[] } else { columns };
            *product = std::mem::replace(product, Product::one()).with_free_powers(added, &self.data);
        });
        let free = form.numbers().filter(|number| number.is_free()).count();
        (2 * free <= self.data.rows() && free <= MAX_FREE && !self.means.is_stopped())
            .then(|| Law::fit(&form, &self.data, Effort::USUAL))?
    }

    /// The features of a law's own parts.
    fn promoted(&self, form: &Product) -> Features {
        let mut parts = Vec::new();
        for product in form.products() {
            parts.push(product.clone());
            for factor in product.factors.iter().filter(|factor| factor.base.column().is_none()) {
                parts.extend([factor.base.clone().into(), factor.base.clone().raised_to(Number::exact(0.5))]);
                let ratios = factor.base.parts().iter().array_combinations().take(3);
                parts.extend(ratios.map(|[a, b]| b.clone().times(a.clone().reciprocal())));
            }
        }
        let parts =
            parts.into_iter().map(|part| part.normal().with_scale(Number::ONE)).filter(|part| !part.factors.is_empty());
        let parts = parts.flat_map(|part| {
            [(part.clone(), 0.0), (part.clone().raised_to(Number::exact(2.0)), 2.0), (part.reciprocal(), 0.5)]
        });
        let priced = |(form, more): (Product, f64)| Argument {
            bits: more + 3.0 + form.bits(&self.data.prices) / 3.0,
            form: form.normal(),
        };
        let arguments = parts
            .map(priced)
            .sorted_by_key(|argument| OrderedFloat(argument.bits))
            .unique_by(|argument| argument.form.shape());
        Features::new(
            &self.data,
            &arguments.collect_vec(),
            &self.multipliers,
            &self.active,
            PROMOTED,
            &self.means.limits.stop,
        )
    }

    /// For each opening, what it might be filled with.
    fn proposals(&self, openings: Vec<Opening>, promoted: &Features) -> Vec<Vec<Proposal>> {
        let fill = |Opening { form, place, missing, bits, deep }| {
            let hole =
                Hole::new(form, place, missing, &self.active, &self.data).filter(|_| !self.means.is_stopped())?;
            let count = if deep || bits < LONG_BITS { usize::MAX } else { FEWER_FEATURES };
            let singles = [hole.best_features(&self.features, count, 3), hole.best_features(promoted, usize::MAX, 2)];
            let mut proposals =
                singles.concat().into_iter().filter_map(|feature| hole.filled(&[feature])).collect_vec();
            self.means.counters.candidates.fetch_add(
                (count.min(self.features.features.len()) + promoted.features.len()) as u64,
                Ordering::Relaxed,
            );
            proposals.extend(hole.filled(&[]));
            if deep && !self.means.is_stopped() {
                let banks = self.banks().into_iter().take(if missing == Missing::Factor { 1 } else { 2 });
                proposals.extend(banks.flat_map(|features| hole.sparse_sums(features)));
                proposals.extend(self.pairs(&hole));
            }
            proposals.iter_mut().for_each(|proposal| proposal.bits += bits);
            Some(proposals)
        };
        openings.into_par_iter().filter_map(fill).collect()
    }

    fn banks(&self) -> [&Features; 2] {
        [&self.features, &self.monomials]
    }

    fn pairs(&self, hole: &Hole) -> Vec<Proposal> {
        let (rest, features) = (hole.basis.remainder(&hole.target), &self.features.features);
        let best = |count: usize| {
            let pairs = self.features.blocks.pairs(count, &hole.weights, &hole.basis, &rest, CHECKED_PAIRS).into_iter();
            let error = |pair: &[usize; 2]| {
                OrderedFloat(lanes::rms(&hole.basis.with(pair.map(|at| hole.column(&features[at]))).remainder(&rest)))
            };
            pairs
                .sorted_by_cached_key(error)
                .take(2)
                .filter_map(|pair| hole.filled(&pair.map(|at| &features[at])))
                .collect_vec()
        };
        [features.len().min(ALL_PAIRS), features.len()].into_iter().dedup().flat_map(best).collect()
    }

    /// Fits the most promising proposals: the best of each opening, and about `count` in all.
    fn tried(&self, proposals: Vec<Vec<Proposal>>, count: usize, parent_error: f64) -> Brood {
        let key = |proposal: &Proposal| absorb(proposal.form.shape(), (proposal.forecast.ln() * 1e4) as i64 as u64);
        let promise = |error: f64, bits: f64| bits + FEW_ROWS * error.max(1e-9).log2();
        let ranked = proposals.into_iter().flat_map(|own| {
            let fresh = own
                .into_iter()
                .filter(|proposal| proposal.forecast.is_finite() && !self.tried.contains(&key(proposal)));
            let in_order = fresh
                .map(|proposal| (promise(proposal.forecast, proposal.bits), proposal))
                .sorted_by(|a, b| a.0.total_cmp(&b.0));
            in_order.enumerate().map(|(rank, (promise, proposal))| (promise + RANK_BITS * rank as f64, proposal))
        });
        let chosen =
            ranked.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|own| own.1).unique_by(key).take(count).collect_vec();
        let fit = |proposal: &Proposal| {
            let form = proposal.form.clone().normal();
            let law =
                Law::fit(&form.loosened(&self.data), &self.data, Effort::QUICK).filter(|_| !self.means.is_stopped())?;
            (law.error < 1.5 * parent_error + LEAST_ERROR).then(|| (promise(law.error, proposal.bits), law))
        };

        let mut fitted: Vec<_> = chosen.par_iter().filter_map(fit).collect();
        fitted.sort_by(|a, b| a.0.total_cmp(&b.0));
        fitted.truncate((count as f64 * POLISHED) as usize);
        let laws = fitted.into_par_iter().flat_map_iter(|(_, law)| self.polished(law)).collect();
        Brood { laws, tried: chosen.iter().map(key).collect() }
    }

    /// The law with as many numbers exact as the rows allow, and with more where it is only an approximation.
    fn polished(&self, law: Law) -> Vec<Law> {
        let (data, rows) = (&self.data, self.data.rows() as f64);
        let Some(law) = Law::fit(&law.form, data, Effort::USUAL).filter(|_| !self.means.is_stopped()) else {
            return Vec::new();
        };
        let close = law.with_shape_snapped(data, rows);
        let short = Some(close.clone().with_shape_snapped(data, FEW_ROWS))
            .filter(|short| short.form.shape() != close.form.shape());
        let laws =
            [close.with_scales_snapped(data, rows), short.and_then(|short| short.with_scales_snapped(data, FEW_ROWS))];
        laws.into_iter()
            .flatten()
            .filter(|law| law.form.functions().all(|function| data.functions.contains(&function)))
            .collect()
    }
}
