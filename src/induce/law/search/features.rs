//! The features that a law can be mended with: each function of each argument at each scale, the cheapest first.
//!
//! Features are one class if they differ only by what a fit leaves free: a scale and an offset, and among logarithms a
//! power and a monomial factor. So `log(x + y)` and `log(1 + y / x)` are stored once.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::arguments::Argument;
use super::scan::Blocks;
use crate::induce::domain::{Domain, Numbers, absorb};
use crate::induce::law::fit::lanes::{self, dot, extent, log_sizes, typical};
use crate::induce::law::fit::{Basis, Data};
use crate::induce::law::form::{Function, Number, Product};

/// How many features are worked out between looks at the stop flag.
const BATCH: usize = 512;

/// The bits of a key that are left out, and the least share of a feature that a key can be made from.
const GRAIN: u32 = 30;
const FAINT: f64 = 1e-7;

/// The radians that an angle turns through between one frequency that is tried and the next, and at most.
const FREQUENCY_STEP: f64 = 2.0;
const FREQUENCIES: usize = 160;

/// A feature that comes early, as a law's own part does, costs at most this much more than its place says.
const DISCOUNT_BITS: f64 = 16.0;

/// The numbers of rows that a feature's bits are weighed against its gain at. `None` is all of them.
const EVIDENCE: [Option<f64>; 3] = [None, Some(40.0), Some(12.0)];

/// Which of those favours short features most.
pub const SCANT: usize = 2;

/// What a new term's scale is likely to cost.
const SCALE_BITS: f64 = 4.0;

/// How many monomials are tried as the factor of a call.
const MULTIPLIERS: usize = 40;

#[derive(Clone)]
pub struct Feature {
    pub form: Product,
    /// Whether the feature is the logarithm of the form's size.
    pub logged: bool,
    bits: f64,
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

/// What an argument is multiplied by: a number, or a number over one of its own sizes.
#[derive(Clone, Copy)]
enum Scale {
    Exact(Number),
    OverTypical(f64),
    OverLargest(f64),
    OverLeast(f64),
    OverRange(f64),
}

#[derive(Clone, Copy)]
enum Outer {
    Itself,
    Log,
    LogOfOnePlus(f64),
    OverOnePlus(f64),
    Times(usize),
}

struct Recipe {
    scale: Scale,
    function: Option<Function>,
    outer: Outer,
    bits: f64,
}

fn scales(function: Option<Function>) -> Vec<(Scale, f64)> {
    use Scale::*;
    let exact = |values: &[f64]| {
        let priced = |&value: &f64| (Exact(Number::exact(value)), 0.6 * Number::exact(value).cost());
        values.iter().map(priced).collect_vec()
    };
    let (numbers, fitted) = match function {
        None => (
            exact(&[1.0, -1.0]),
            vec![
                (OverTypical(1.0), 1.5),
                (OverLargest(-0.8), 2.5),
                (OverLeast(-1.25), 3.0),
                (OverTypical(5.0), 4.0),
                (OverTypical(0.2), 4.0),
                (OverTypical(-1.0), 4.0),
                (OverLargest(-0.35), 4.0),
                (OverLeast(-3.0), 5.0),
                (OverTypical(30.0), 6.0),
            ],
        ),
        Some(Function::Exp) => (
            exact(&[-1.0, 1.0]),
            vec![
                (OverTypical(-1.0), 2.0),
                (OverTypical(1.0), 3.0),
                (OverRange(-4.0), 3.0),
                (OverRange(3.0), 4.0),
                (OverRange(-15.0), 5.0),
                (OverLargest(0.7), 5.0),
                (OverLargest(-0.7), 5.0),
            ],
        ),
        Some(Function::Sin | Function::Cos) => {
            let frequency = |step: usize| (OverRange(FREQUENCY_STEP * step as f64), 2.5 + 1.8 * (step as f64).log2());
            (exact(&[1.0, 2.0, 0.5, PI, 2.0 * PI, PI / 180.0]), (1..=FREQUENCIES).map(frequency).collect())
        }
        Some(Function::Tanh | Function::Atan) => (exact(&[1.0]), vec![(OverTypical(1.0), 2.0)]),
        Some(Function::Asin | Function::Acos) => (exact(&[1.0]), vec![(OverLargest(0.9), 3.0)]),
        Some(Function::Tan | Function::Log) => (exact(&[1.0]), Vec::new()),
    };
    [numbers, fitted].concat()
}

/// The bits here only say in what order features are tried.
fn recipes(functions: &[Function], multipliers: &[Argument]) -> Vec<Recipe> {
    let plain = |outer, bits| Recipe { scale: Scale::Exact(Number::ONE), function: None, outer, bits };
    let mut recipes = vec![plain(Outer::Itself, -3.0), plain(Outer::Log, -1.0)];
    for (scale, bits) in scales(None) {
        let outers = [(Outer::LogOfOnePlus(1.0), 0.5), (Outer::OverOnePlus(1.0), 4.0)];
        recipes.extend(outers.map(|(outer, more)| Recipe { scale, function: None, outer, bits: bits + more }));
    }
    for &function in functions {
        let mut outers = vec![(Outer::Itself, -2.0)];
        outers.extend((function != Function::Exp).then_some((Outer::Log, -2.0)));
        for sign in [1.0, -1.0].into_iter().filter(|_| !function.is_periodic()) {
            let more = if function == Function::Exp { 0.0 } else { 4.0 };
            outers.extend([(Outer::LogOfOnePlus(sign), more), (Outer::OverOnePlus(sign), more + 3.0)]);
        }
        outers.extend(
            multipliers.iter().take(MULTIPLIERS).enumerate().map(|(at, own)| (Outer::Times(at), own.bits - 1.0)),
        );
        for ((scale, bits), (outer, more)) in scales(Some(function)).into_iter().cartesian_product(outers) {
            recipes.push(Recipe { scale, function: Some(function), outer, bits: function.bits() - 1.0 + bits + more });
        }
    }
    recipes
}

impl Recipe {
    fn feature(&self, argument: &Argument, multipliers: &[Argument], data: &Data) -> Option<Feature> {
        let form = &argument.form;
        if self.function.is_none() && matches!(self.outer, Outer::Log) && form.factors.len() > 1 {
            return None;
        }
        let sizes = || lanes::mapped(&data.values(form), f64::abs);
        let scale = match self.scale {
            Scale::Exact(number) => number,
            Scale::OverTypical(number) => Number::free(number / typical(&sizes())),
            Scale::OverLargest(number) => Number::free(number / extent(&sizes()).1),
            Scale::OverLeast(number) => Number::free(number / extent(&sizes()).0),
            // Faster waves than the rows can show would fit anything.
            Scale::OverRange(number) if number > 2.0 * data.rows() as f64 => return None,
            Scale::OverRange(number) => {
                let (low, high) = extent(&data.values(form));
                Number::free(number / (high - low))
            }
        };
        let inner = self.function.into_iter().fold(form.clone().scaled(scale), Product::call);
        let one_plus = |sign| Product::sum([Product::one(), inner.clone().scaled(Number::exact(sign))]);
        let (form, logged) = match self.outer {
            Outer::Itself => (inner, false),
            Outer::Log => (inner, true),
            Outer::LogOfOnePlus(sign) => (one_plus(sign), true),
            Outer::OverOnePlus(sign) => (one_plus(sign).raised_to(Number::exact(-1.0)), false),
            Outer::Times(at) => (multipliers[at].form.clone().times(inner), false),
        };
        Some(Feature { bits: form.bits(&data.prices).min(argument.bits + self.bits + DISCOUNT_BITS), form, logged })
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
        Features::by(&recipes(&[], &[])[..1], data, [arguments, &[]], &[], arguments.len(), stop)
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
