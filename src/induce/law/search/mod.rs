//! The search for one law: short laws near the front are built on, in rounds with ever more features and rows.

mod archive;
mod arguments;
mod features;
mod hole;
mod moves;
mod openings;
mod recipes;
mod scan;
mod sparse;
mod symmetry;

use std::sync::atomic::Ordering;

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use self::arguments::monomials;

use self::archive::Archive;
use self::arguments::{Argument, small_terms};
use self::features::Features;
use self::moves::Brood;
use super::fit::{Data, Effort, Law, lanes};
use super::form::Number;
use crate::eval::Limits;
use crate::induce::Counters;

/// For each round: how many features there are, and how many laws are built on. The last repeats.
const ROUNDS: [(usize, usize); 4] = [(1200, 6), (6000, 20), (20_000, 40), (48_000, 80)];

/// How many laws are built on at once. It is fixed, so that the result does not depend on the threads.
const BATCH: usize = 2;

/// The rows of the first rounds, and the most of any.
const FIRST_ROWS: usize = 192;
const MAX_ROWS: usize = 3072;

/// The most columns whose powers are all fitted at once.
const MAX_ACTIVE: usize = 16;

/// How much later the features of a column come once the best law has no use for it.
const UNUSED_BITS: f64 = 5.0;

/// How many laws are carried over when the rows or their weights change.
const CARRIED: usize = 150;

/// How many laws are kept for the final choice, besides the front.
const RIVALS: usize = 8;

/// How many rounds may pass with no gain, when the best law leaves only noise and when it leaves a pattern.
const PATIENCE: usize = 2;
const LONG_PATIENCE: usize = 12;

/// Fewer rows than this could not bear out a law that only the last rounds find.
const FEW_ROWS: usize = 64;

/// The most that the features take, and what each does besides its values.
const MAX_BYTES: usize = 64 << 20;
const FEATURE_BYTES: usize = 500;

/// What every search for one answer shares.
#[derive(Clone, Copy)]
pub struct Means<'m> {
    pub limits: &'m Limits,
    pub counters: &'m Counters,
}

pub struct Search<'s> {
    all: &'s Data,
    /// The first of `all` the rows, weighted as the best law has it.
    pub data: Data,
    archive: Archive,
    features: Features,
    /// Only monomials. Among all the features, near misses would crowd out the terms of a polynomial.
    monomials: Features,
    /// The monomials, cheapest first.
    multipliers: Vec<Argument>,
    /// The columns that seem to matter.
    active: Vec<usize>,
    tried: FxHashSet<u64>,
    pub rounds: usize,
    /// The last round that shortened the description.
    improved: usize,
    means: Means<'s>,
}

impl<'s> Search<'s> {
    /// The rows must be in no particular order.
    pub fn new(all: &'s Data, means: Means<'s>) -> Search<'s> {
        let data = all.first(FIRST_ROWS).balanced();
        let pull = |&column: &usize| {
            let (own, target) = (lanes::centred(&data.columns[column]), lanes::centred(&data.target));
            OrderedFloat(lanes::finite_or_zero(lanes::dot(&own, &target).abs() / lanes::rms(&own)))
        };
        let active = (0..data.columns.len()).k_largest_by_key(MAX_ACTIVE.min(data.rows() / 2), pull).sorted().collect();
        let mut search = Search {
            all,
            data,
            archive: Archive::default(),
            features: Features::default(),
            monomials: Features::default(),
            multipliers: Vec::new(),
            active,
            tried: FxHashSet::default(),
            rounds: 0,
            improved: 0,
            means,
        };
        search.offer_constant();
        search
    }

    fn offer_constant(&mut self) {
        let constant = Number::free(lanes::typical(&self.data.target)).into();
        Law::settled(&constant, &self.data).into_iter().for_each(|law| self.archive.add(law));
    }

    pub fn best(&self) -> Option<&Law> {
        self.archive.best(self.data.rows())
    }

    /// The front, and the laws whose description is nearly as short as the best's.
    pub fn leaders(&self) -> Vec<Law> {
        let rivals = self.archive.laws().k_smallest_by_key(RIVALS, |law| OrderedFloat(law.length(self.data.rows())));
        rivals.chain(self.archive.front()).unique_by(|law| law.form.shape()).cloned().collect()
    }

    pub fn active(&self) -> &[usize] {
        &self.active
    }

    /// Whether the best law meets every row.
    pub fn is_solved(&self) -> bool {
        let holds = |best: &Law| best.refitted(self.all, Effort::QUICK).is_some_and(|law| law.fits(self.all));
        self.best().is_some_and(|best| best.fits(&self.data) && (self.data.rows() == self.all.rows() || holds(best)))
    }

    pub fn leaves_pattern(&self) -> bool {
        self.best().is_some_and(|best| self.data.has_pattern(&self.data.values(&best.form), &self.active))
    }

    /// Whether there is no point in another round.
    pub fn is_over(&self) -> bool {
        let patience = if self.leaves_pattern() { LONG_PATIENCE } else { PATIENCE };
        let fewest = if self.data.rows() < FEW_ROWS { 0 } else { ROUNDS.len() - 1 };
        self.means.is_stopped() || self.is_solved() || self.rounds >= self.improved.max(fewest) + patience
    }

    fn adopt(&mut self, brood: Brood) {
        brood.laws.into_iter().for_each(|law| self.archive.add(law));
        self.tried.extend(brood.tried);
    }

    fn best_length(&self) -> f64 {
        self.best().map_or(f64::INFINITY, |best| best.length(self.data.rows()))
    }

    pub fn round(&mut self) {
        let (count, turns) = ROUNDS[self.rounds.min(ROUNDS.len() - 1)];
        let has_more_rows = self.rounds > 0 && self.reconsider();
        let length = self.best_length();
        if self.rounds < ROUNDS.len() || has_more_rows {
            self.stock(count);
            self.archive.reopen();
            self.adopt(self.seeds());
        }
        self.rounds += 1;
        self.means.counters.level.store(self.rounds, Ordering::Relaxed);
        for _ in 0..turns / BATCH {
            if self.is_solved() || self.means.is_stopped() {
                break;
            }
            let next = self.archive.next(BATCH, self.data.rows());
            let broods: Vec<_> = next.par_iter().map(|law| self.expand(law)).collect();
            broods.into_iter().for_each(|brood| self.adopt(brood));
        }
        if self.is_solved() {
            self.simplify();
        }
        self.improved = if has_more_rows || self.best_length() < length - 1.0 { self.rounds } else { self.improved };
    }

    /// A law that fits may still have a shorter form.
    fn simplify(&mut self) {
        while let Some(best) = self.best().cloned().filter(|best| best.fitted > 1 || !best.form.is_monomial()) {
            self.adopt(self.expand(&best));
            if self.means.is_stopped() || self.best().is_none_or(|next| next.bits >= best.bits) {
                break;
            }
        }
    }

    /// Learns from the best law which columns matter and what the noise is like. Where it leaves nothing but noise,
    /// only more rows can show more. Returns whether they were taken.
    fn reconsider(&mut self) -> bool {
        let Some(best) = self.best().cloned() else { return false };
        if best.form.columns().next().is_some() {
            self.active = best.form.columns().unique().take(MAX_ACTIVE).sorted().collect();
        }
        let rows = self.data.rows();
        let wants_rows = best.fits(&self.data) || self.rounds >= 2 && !self.leaves_pattern();
        let data = if wants_rows && rows < self.all.rows().min(MAX_ROWS) {
            self.all.first(4 * rows)
        } else {
            self.data.clone()
        };
        let values = data.values(&best.form);
        let data = data.weighed_for(&values);
        if data.noise != self.data.noise || data.rows() > rows {
            let carried = self
                .archive
                .leaders(CARRIED * FIRST_ROWS / data.rows().max(FIRST_ROWS))
                .into_iter()
                .chain([best])
                .collect_vec();
            let refit = |law: Law| match data.rows() > rows {
                true => Law::settled(&law.form, &data),
                false => law.refitted(&data, Effort::QUICK),
            };
            let laws: Vec<_> = carried.into_par_iter().filter_map(refit).collect();
            (self.data, self.archive) = (data, Archive::default());
            laws.into_iter().for_each(|law| self.archive.add(law));
            self.offer_constant();
        }
        self.data.rows() > rows
    }

    fn stock(&mut self, count: usize) {
        let room = (self.means.limits.memory as usize / 2).min(MAX_BYTES)
            / (self.data.rows() * size_of::<f32>() + FEATURE_BYTES);
        let price = |column| {
            1.0 + (self.active.len() as f64).max(2.0).log2()
                + if self.active.contains(&column) { 0.0 } else { UNUSED_BITS }
        };
        let (count, prices) = (count.min(room), (0..self.data.columns.len()).map(price).collect_vec());
        self.features = Features::default();
        self.multipliers = monomials(&self.data, &prices, count / 3);
        let symmetries = self
            .best()
            .filter(|_| self.rounds > 0)
            .map(|best| symmetry::arguments(&best.form, &self.active, &self.data));
        let small = small_terms(&self.data, &prices, count, &self.means.limits.stop);
        let mut arguments = [self.multipliers.clone(), small, symmetries.unwrap_or_default()].concat();
        arguments.sort_by(|a, b| a.bits.total_cmp(&b.bits));
        self.features =
            Features::new(&self.data, &arguments, &self.multipliers, &self.active, count, &self.means.limits.stop);
        self.monomials = Features::of(
            &self.data,
            &self.multipliers[..self.multipliers.len().min(sparse::CHOICE)],
            &self.means.limits.stop,
        );
        self.means.counters.classes.fetch_max(self.features.features.len(), Ordering::Relaxed);
        self.means.counters.bytes.fetch_max(self.features.blocks.bytes(), Ordering::Relaxed);
    }

    /// The values of the cheapest features, and their bits.
    pub fn cheapest_features(&mut self, count: usize, data: &Data) -> impl Iterator<Item = (Vec<f64>, f64)> {
        self.stock(count);
        self.features.features.iter().map(|feature| (feature.values(data), feature.bits_as(features::Role::Term)))
    }
}

impl Means<'_> {
    pub fn is_stopped(self) -> bool {
        self.limits.stop.load(Ordering::Relaxed)
    }

    /// The best law of the first few `rounds`.
    pub fn quick_law(self, data: &Data, rounds: usize) -> Option<Law> {
        let mut search = Search::new(data, self);
        while search.rounds < rounds && !search.is_over() {
            search.round();
        }
        search.best()?.refitted(data, Effort::USUAL)
    }
}
