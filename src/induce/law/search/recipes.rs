//! The ways to make a feature of an argument: scale it, call a function of it, and put that in a simple frame.

use std::f64::consts::PI;

use itertools::Itertools;

use super::arguments::Argument;
use super::features::Feature;
use crate::induce::law::fit::Data;
use crate::induce::law::fit::lanes::{self, extent, typical};
use crate::induce::law::form::{Function, Number, Product};

/// The radians that an angle turns through between one frequency that is tried and the next, and at most.
const FREQUENCY_STEP: f64 = 2.0;
const FREQUENCIES: usize = 160;

/// A feature that comes early, as a law's own part does, costs at most this much more than its place says.
const DISCOUNT_BITS: f64 = 16.0;

/// How many monomials are tried as the factor of a call.
const MULTIPLIERS: usize = 40;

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

pub struct Recipe {
    scale: Scale,
    function: Option<Function>,
    outer: Outer,
    pub bits: f64,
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
pub fn recipes(functions: &[Function], multipliers: &[Argument]) -> Vec<Recipe> {
    let mut recipes = vec![Recipe::ITSELF, Recipe { outer: Outer::Log, bits: -1.0, ..Recipe::ITSELF }];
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
    pub const ITSELF: Recipe =
        Recipe { scale: Scale::Exact(Number::ONE), function: None, outer: Outer::Itself, bits: -3.0 };

    pub fn feature(&self, argument: &Argument, multipliers: &[Argument], data: &Data) -> Option<Feature> {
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
            Outer::OverOnePlus(sign) => (one_plus(sign).reciprocal(), false),
            Outer::Times(at) => (multipliers[at].form.clone().times(inner), false),
        };
        Some(Feature { bits: form.bits(&data.prices).min(argument.bits + self.bits + DISCOUNT_BITS), form, logged })
    }
}
