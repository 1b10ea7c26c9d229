//! The ways to build on a law, and the fitting of what they propose.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::Search;
use super::archive::knob;
use super::arguments::Argument;
use super::features::Features;
use super::hole::{Hole, Missing, Proposal};
use super::sparse::quotients;
use crate::induce::domain::absorb;
use crate::induce::law::fit::{Effort, LEAST_ERROR, Law, lanes};
use crate::induce::law::form::{Base, Function, Number, Product};

/// Where each tier of price starts among the features.
const TIERS: [usize; 4] = [0, 150, 1500, 12_000];

/// The powers that a sum may be under. The target is raised to their reciprocals.
const OUTER_POWERS: [f64; 5] = [1.0, -1.0, 0.5, -0.5, 2.0];

/// How many features are made from a law's own parts.
const PROMOTED: usize = 600;

/// The residuals of an approximation are taken to hold as much as this many rows of noise would.
const FEW_ROWS: f64 = 24.0;

/// A form with a place to fill.
struct Opening {
    form: Product,
    place: usize,
    missing: Missing,
    /// What the form cost before.
    bits: f64,
    /// Whether several features at once are looked for.
    deep: bool,
}

/// The laws that came of building on one, and the keys of the proposals that were tried.
#[derive(Default)]
pub struct Brood {
    pub laws: Vec<Law>,
    pub tried: Vec<u64>,
}

impl Search<'_> {
    /// Starts from nothing, under each transform of the target.
    pub(super) fn seeds(&self) -> Brood {
        let sign = Number::exact(lanes::mean(&self.data.target).signum());
        let unknown = || Product::from(Number::exact(0.5));
        let powers =
            OUTER_POWERS.map(|power| (unknown().to_the(Number::exact(power)).scaled(sign), power == 1.0, true));
        let calls = self.data.functions.iter().map(|&function| {
            let form = unknown().call(function);
            if function == Function::Exp { (form.scaled(sign), true, true) } else { (form, true, false) }
        });
        let mut openings = Vec::new();
        for (form, factors, sums) in powers.into_iter().chain(calls) {
            let kinds = [factors.then_some(Missing::Factor), sums.then_some(Missing::Term)].into_iter().flatten();
            let bits = form.bits(&self.data.prices);
            openings.extend(kinds.map(|missing| Opening { form: form.clone(), place: 1, missing, bits, deep: sums }));
        }
        let mut proposals = self.proposals(openings, &Features::default());
        proposals.push(quotients(&self.features, &Product::one(), &self.data));
        self.tried(proposals, knob(4, 40.0) as usize, f64::INFINITY)
    }

    pub(super) fn expand(&self, law: &Law) -> Brood {
        let (data, form) = (&self.data, law.form.loosened(&self.data));
        let columns = self.active.iter().copied().chain(form.columns()).unique().collect_vec();
        let (mut openings, mut plain) = (Vec::new(), Vec::new());
        let mut open =
            |form: Product, place, missing, bits, deep| openings.push(Opening { form, place, missing, bits, deep });
        let is_short = law.bits < knob(5, 40.0);
        let terms = form
            .products()
            .into_iter()
            .flat_map(|product| &product.factors)
            .filter(|factor| matches!(factor.base, Base::Sum(_)));
        let terms = terms.flat_map(|factor| factor.base.parts().iter().enumerate()).collect_vec();
        for (place, product) in form.products().into_iter().enumerate() {
            let position = terms.iter().find(|term| std::ptr::eq(term.1, product)).map(|term| term.0);
            let is_plain_sum = product.clone().terms().len() > 1;
            let freed = form.edited(place, |own| own.with_free_powers(&columns, data));
            open(form.clone(), place, Missing::Factor, law.bits, place == 0 && is_short);
            if position.map_or(!is_plain_sum, |position| position == 0) {
                open(form.clone(), place, Missing::Term, law.bits, place <= 1 && is_short);
            }
            if !product.factors.is_empty() && !is_plain_sum {
                open(freed.clone(), place, Missing::Correction, law.bits, place == 0 && is_short);
            }
            if place == 0 && product.is_monomial() {
                for power in OUTER_POWERS.map(Number::exact) {
                    let wrapped = |form: &Product| form.clone().times(Product::one().to_the(power));
                    open(wrapped(&form), 1, Missing::Term, law.bits, true);
                    open(wrapped(&freed), 1, Missing::Term, law.bits, false);
                }
            }
            for (at, factor) in product.factors.iter().enumerate() {
                let without = |form: &Product| {
                    form.edited(place, |mut own| {
                        own.factors.remove(at);
                        own
                    })
                };
                let bits = law.bits - factor.base.bits(&data.prices);
                if factor.base.column().is_none() {
                    open(without(&form), place, Missing::Factor, bits, false);
                    plain.push((without(&freed), bits));
                }
            }
            if position.is_some() && !product.factors.is_empty() {
                let (without, bits) =
                    (form.edited(place, |_| Number::free(0.0).into()), law.bits - product.bits(&data.prices));
                open(without.clone(), place, Missing::Term, bits, false);
                plain.push((without, bits));
            } else if position.is_some() {
                plain.push((form.edited(place, |_| Number::free(0.0).into()), law.bits - product.scale.cost()));
            }
        }
        let mut proposals = self.proposals(openings, &self.promoted(&law.form));
        if form.is_monomial() {
            proposals.push(quotients(&self.features, &law.form, data));
        }
        let mut brood = self.tried(proposals, knob(6, 20.0) as usize, law.error);
        let simpler =
            plain.into_iter().filter_map(|(form, _)| Law::fit(&form.normal().loosened(data), data, Effort::QUICK));
        let relaxed = self.relaxed(&form, &columns);
        brood.laws.extend(
            simpler
                .filter(|simpler| simpler.error < 3.0 * law.error.max(LEAST_ERROR))
                .chain(relaxed)
                .flat_map(|law| self.polished(law)),
        );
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
        (2 * free <= self.data.rows() && free <= 48).then(|| Law::fit(&form, &self.data, Effort::USUAL))?
    }

    /// The features of a law's own parts.
    fn promoted(&self, form: &Product) -> Features {
        let mut parts = Vec::new();
        for product in form.products() {
            parts.push(product.clone());
            for factor in product.factors.iter().filter(|factor| factor.base.column().is_none()) {
                parts.extend([factor.base.clone().into(), factor.base.clone().to_the(Number::exact(0.5))]);
                let ratios = factor.base.parts().iter().array_combinations().take(3);
                parts.extend(ratios.map(|[a, b]| b.clone().times(a.clone().to_the(Number::exact(-1.0)))));
            }
        }
        let parts =
            parts.into_iter().map(|part| part.normal().with_scale(Number::ONE)).filter(|part| !part.factors.is_empty());
        let parts = parts.flat_map(|part| {
            [
                (part.clone(), 0.0),
                (part.clone().to_the(Number::exact(2.0)), 2.0),
                (part.to_the(Number::exact(-1.0)), 2.0),
            ]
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
            knob(7, PROMOTED as f64) as usize,
            &self.limits.stop,
        )
    }

    /// For each opening, what it might be filled with.
    fn proposals(&self, openings: Vec<Opening>, promoted: &Features) -> Vec<Vec<Proposal>> {
        let fill = |Opening { form, place, missing, bits, deep }| {
            let hole = Hole::new(form, place, missing, &self.active, &self.data).filter(|_| !self.is_stopped())?;
            let count = if deep || bits < knob(8, 45.0) { usize::MAX } else { knob(9, 8000.0) as usize };
            let singles =
                [hole.best_features(&self.features, count, &TIERS), hole.best_features(promoted, usize::MAX, &[0])];
            let mut proposals =
                singles.concat().into_iter().filter_map(|feature| hole.filled(&[feature])).collect_vec();
            self.counters.candidates.fetch_add(
                (count.min(self.features.features.len()) + promoted.features.len()) as u64,
                Ordering::Relaxed,
            );
            proposals.extend(hole.filled(&[]));
            if deep {
                proposals.extend(hole.sparse_sums(&self.features));
                proposals.extend(self.pairs(&hole));
            }
            proposals.iter_mut().for_each(|proposal| proposal.bits += bits);
            Some(proposals)
        };
        openings.into_par_iter().filter_map(fill).collect()
    }

    fn pairs(&self, hole: &Hole) -> Vec<Proposal> {
        let (rest, features) = (hole.basis.remainder(&hole.target), &self.features.features);
        let best = |count: usize| {
            let pairs = self.features.blocks.pairs(count, &hole.weights, &hole.basis, &rest, 12).into_iter();
            let error = |pair: &[usize; 2]| {
                OrderedFloat(lanes::rms(&hole.basis.with(pair.map(|at| hole.column(&features[at]))).remainder(&rest)))
            };
            pairs
                .sorted_by_cached_key(error)
                .take(2)
                .filter_map(|pair| hole.filled(&pair.map(|at| &features[at])))
                .collect_vec()
        };
        [features.len().min(900), features.len()].into_iter().dedup().flat_map(best).collect()
    }

    /// Fits the most promising proposals: the best of each opening, and about `count` in all.
    fn tried(&self, proposals: Vec<Vec<Proposal>>, count: usize, parent_error: f64) -> Brood {
        let key = |proposal: &Proposal| absorb(proposal.form.shape(), (proposal.forecast.ln() * 1e4) as i64 as u64);
        let promise = |error: f64, bits: f64| bits + knob(10, 24.0) * error.max(1e-9).log2();
        let ranked = proposals.into_iter().flat_map(|own| {
            let fresh = own
                .into_iter()
                .filter(|proposal| proposal.forecast.is_finite() && !self.tried.contains(&key(proposal)));
            let in_order = fresh
                .map(|proposal| (promise(proposal.forecast, proposal.bits), proposal))
                .sorted_by(|a, b| a.0.total_cmp(&b.0));
            in_order.enumerate().map(|(rank, (promise, proposal))| (promise + knob(11, 8.0) * rank as f64, proposal))
        });
        let chosen = ranked.k_smallest_by(count, |a, b| a.0.total_cmp(&b.0)).map(|own| own.1).collect_vec();
        let fit = |proposal: &Proposal| {
            let form = proposal.form.clone().normal();
            let law = Law::fit(&form.loosened(&self.data), &self.data, Effort::QUICK).filter(|_| !self.is_stopped())?;
            (law.error < 1.5 * parent_error + LEAST_ERROR).then(|| (promise(law.error, proposal.bits), law))
        };
        let mut fitted: Vec<_> = chosen.par_iter().filter_map(fit).collect();
        fitted.sort_by(|a, b| a.0.total_cmp(&b.0));
        fitted.truncate((count as f64 * knob(12, 0.6)) as usize);
        let laws = fitted.into_par_iter().flat_map_iter(|(_, law)| self.polished(law)).collect();
        Brood { laws, tried: chosen.iter().map(key).collect() }
    }

    /// The law with as many numbers exact as the rows allow, and with more where it is only an approximation.
    fn polished(&self, law: Law) -> Vec<Law> {
        let (data, rows) = (&self.data, self.data.rows() as f64);
        let Some(law) = Law::fit(&law.form, data, Effort::USUAL).filter(|_| !self.is_stopped()) else {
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
