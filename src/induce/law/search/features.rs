//! The features that a law can be mended with: each function of each argument at each scale, the cheapest first.
//!
//! Features are one class if they differ only by what a fit leaves free: a scale and an offset, and among logarithms a
//! power and a monomial factor. So `log(x + y)` and `log(1 + y / x)` are stored once.

use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::arguments::Argument;
use super::recipes::{Recipe, recipes};
use super::scan::Blocks;
use crate::induce::domain::{Domain, Numbers, absorb};
use crate::induce::law::fit::lanes::{self, dot};
use crate::induce::law::fit::{Basis, Data, log_sizes};
use crate::induce::law::form::{Function, Product};

/// How many features are worked out between looks at the stop flag.
const BATCH: usize = 512;

/// The bits of a key that are left out, and the least share of a feature that a key can be made from.
const GRAIN: u32 = 30;
const FAINT: f64 = 1e-7;

/// The numbers of rows that a feature's bits are weighed against its gain at. `None` is all of them.
const EVIDENCE: [Option<f64>; 3] = [None, Some(40.0), Some(12.0)];

/// Which of those favours short features most.
pub const SCANT: usize = 2;

/// What a new term's scale is likely to cost.
const SCALE_BITS: f64 = 4.0;

#[derive(Clone)]
pub struct Feature {
    pub form: Product,
    /// Whether the feature is the logarithm of the form's size.
    pub logged: bool,
    pub bits: f64,
}

/// What a feature is to become. A logarithm makes a plain factor, and anything else a plain term.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Factor,
    Term,
}

impl Feature {
    pub fn bits_as(&self, role: Role) -> f64 {
        self.bits
            + match (role, self.logged) {
                (Role::Factor, true) => 1.0,
                (Role::Factor, false) => Function::Exp.bits() + SCALE_BITS,
                (Role::Term, true) => Function::Log.bits() + SCALE_BITS,
                (Role::Term, false) => SCALE_BITS,
            }
    }

    pub fn values(&self, data: &Data) -> Vec<f64> {
        let values = data.values(&self.form);
        if self.logged { log_sizes(&values) } else { values }
    }
}

/// Two directions, at right angles to what is free, whose products with a feature give its key.
struct Key([Vec<f64>; 2]);

impl Key {
    fn new(free: impl IntoIterator<Item = Vec<f64>>, rows: usize) -> Key {
        let (basis, mut rng) = (Basis::of(free), fastrand::Rng::with_seed(0));
        Key([(); 2].map(|()| basis.remainder(&(0..rows).map(|_| rng.f64() - 0.5).collect_vec())))
    }

    /// Of values with a mean square of 1. `None` if they are only what is free.
    fn of(&self, values: &[f64]) -> Option<u64> {
        let [first, second] = self.0.each_ref().map(|direction| dot(direction, values));
        (first.abs() + second.abs() > FAINT).then(|| Numbers::cell(first / second, GRAIN))
    }
}

#[derive(Default)]
pub struct Features {
    pub features: Vec<Feature>,
    /// Their values, each with a mean of 0 and a mean square of 1.
    pub blocks: Blocks,
    /// For each role and each kind of evidence, how many times less each feature must leave unexplained to earn its bits.
    pub handicaps: [[Vec<f32>; 3]; 2],
}

impl Features {
    /// The `count` cheapest classes. The `arguments` are in order of their bits, and powers of the `free` columns are
    /// left to the fit.
    pub fn new(
        data: &Data,
        arguments: &[Argument],
        multipliers: &[Argument],
        free: &[usize],
        count: usize,
        stop: &AtomicBool,
    ) -> Features {
        Features::by(&recipes(&data.functions, multipliers), data, [arguments, multipliers], free, count, stop)
    }

    /// Just these arguments themselves.
    pub fn of(data: &Data, arguments: &[Argument], stop: &AtomicBool) -> Features {
        Features::by(&[Recipe::ITSELF], data, [arguments, &[]], &[], arguments.len(), stop)
    }

    fn by(
        recipes: &[Recipe],
        data: &Data,
        [arguments, multipliers]: [&[Argument]; 2],
        free: &[usize],
        count: usize,
        stop: &AtomicBool,
    ) -> Features {
        let rows = data.rows();
        let offset = || std::iter::once(vec![1.0; rows]);
        let keys =
            [Key::new(offset(), rows), Key::new(offset().chain(free.iter().map(|&at| data.logs[at].clone())), rows)];
        let worked_out = |&(recipe, argument): &(&Recipe, &Argument)| {
            let feature = recipe.feature(argument, multipliers, data)?;
            let mut values = feature.values(data);
            let (size, mean) = (lanes::rms(&values), lanes::mean(&values));
            lanes::map(&mut values, |value| value - mean);
            let spread = Some(lanes::rms(&values)).filter(|spread| *spread > FAINT * size)?;
            lanes::map(&mut values, |value| value / spread);
            let key = keys[usize::from(feature.logged)].of(&values).map(|key| absorb(feature.logged.into(), key));
            Some((key.or_else(|| keys[0].of(&values))?, feature, values))
        };
        let bits = |(recipe, argument): &(&Recipe, &Argument)| recipe.bits + argument.bits;
        let streams = recipes.iter().map(|recipe| arguments.iter().map(move |argument| (recipe, argument)));
        let mut queue = streams.kmerge_by(|a, b| bits(a) < bits(b)).take(4 * count);
        let (mut all, mut seen) = (Features::default(), FxHashSet::default());
        while all.features.len() < count && !stop.load(Ordering::Relaxed) {
            let batch = queue.by_ref().take(BATCH.min(count - all.features.len())).collect_vec();
            if batch.is_empty() {
                break;
            }
            let made: Vec<_> = batch.par_iter().with_min_len(32).filter_map(worked_out).collect();
            for (_, feature, values) in made.into_iter().filter(|made| seen.insert(made.0)) {
                all.blocks.push(&values);
                for (role, (at, evidence)) in
                    [Role::Factor, Role::Term].into_iter().cartesian_product(EVIDENCE.iter().enumerate())
                {
                    let doublings = 2.0 * feature.bits_as(role) / evidence.unwrap_or(rows as f64);
                    all.handicaps[role as usize][at].push((doublings as f32).exp2());
                }
                all.features.push(feature);
            }
        }
        all
    }
}
