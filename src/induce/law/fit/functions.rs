//! The functions of a law, on whole columns. They have no branches, so that they run in vector registers; they are good
//! to a few units in the last place, and what is printed is scored by the interpreter.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use super::lanes::{map, mapped, zip};
use crate::induce::law::form::Function;

/// Adding this rounds to a whole number, and leaves that in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// What `LN_2` and `PI` lack.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const PI_REST: f64 = 1.224_646_799_147_353_2e-16;

/// Past this, the rounding of an angle is more than a law could bear.
const WIDEST_ANGLE: f64 = 1e9;

const INVERSE_FACTORIALS: [f64; 22] = {
    let (mut inverses, mut n) = ([1.0; 22], 1);
    while n < inverses.len() {
        inverses[n] = inverses[n - 1] / n as f64;
        n += 1;
    }
    inverses
};

#[inline(always)]
fn series<const TERMS: usize>(x: f64, coefficient: impl Fn(usize) -> f64) -> f64 {
    let mut sum: f64 = 0.0;
    for n in (0..TERMS).rev() {
        sum = sum.mul_add(x, coefficient(n));
    }
    sum
}

#[inline(always)]
fn exp(x: f64) -> f64 {
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let doublings = shifted - ROUNDER;
    let rest = doublings.mul_add(-LN_2_REST, doublings.mul_add(-LN_2, x));
    let value =
        series::<14>(rest, |n| INVERSE_FACTORIALS[n]) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let value = if x < -708.0 { 0.0 } else { value };
    if x > 709.0 { f64::INFINITY } else { value }
}

/// The logarithm of a size. That of zero is that of the least normal number, so that a positive power of it is zero.
#[inline(always)]
fn log_size(x: f64) -> f64 {
    let bits = x.abs().to_bits();
    let doublings = (bits.wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64) >> 52;
    let near_one = f64::from_bits(bits.wrapping_sub((doublings as u64) << 52));
    let s = (near_one - 1.0) / (near_one + 1.0);
    let doublings = f64::from_bits(ROUNDER.to_bits().wrapping_add(doublings as u64)) - ROUNDER;
    let value = doublings.mul_add(LN_2, s * series::<11>(s * s, |n| 2.0 / (2 * n + 1) as f64));
    if x.abs() < f64::INFINITY { value } else { f64::NAN }
}

/// The sine of `x` plus `ahead` half turns.
#[inline(always)]
fn sine(x: f64, ahead: f64) -> f64 {
    let shifted = x.mul_add(FRAC_1_PI, ahead) + ROUNDER;
    let turns = shifted - ROUNDER - ahead;
    let rest = turns.mul_add(-PI_REST, turns.mul_add(-PI, x));
    let value = rest * series::<11>(-rest * rest, |n| INVERSE_FACTORIALS[2 * n + 1]);
    if x.abs() < WIDEST_ANGLE { f64::from_bits(value.to_bits() ^ shifted.to_bits() << 63) } else { f64::NAN }
}

pub fn log_sizes(values: &[f64]) -> Vec<f64> {
    let mut logs = values.to_vec();
    map(&mut logs, log_size);
    logs
}

impl Function {
    pub fn apply(self, values: &mut [f64]) {
        match self {
            Function::Exp => map(values, exp),
            Function::Log => map(
                values,
                #[inline(always)]
                |x| if x > 0.0 { log_size(x) } else { f64::NAN },
            ),
            Function::Sin => map(
                values,
                #[inline(always)]
                |x| sine(x, 0.0),
            ),
            Function::Cos => map(
                values,
                #[inline(always)]
                |x| sine(x, 0.5),
            ),
            Function::Tan => map(
                values,
                #[inline(always)]
                |x| sine(x, 0.0) / sine(x, 0.5),
            ),
            Function::Tanh => map(
                values,
                #[inline(always)]
                |x| {
                    if x.abs() < 1e-3 {
                        x * series::<3>(x * x, |n| [1.0, -1.0 / 3.0, 2.0 / 15.0][n])
                    } else {
                        1.0 - 2.0 / (exp(2.0 * x) + 1.0)
                    }
                },
            ),
            Function::Atan => map(values, f64::atan),
            Function::Asin => map(values, f64::asin),
            Function::Acos => map(values, f64::acos),
        }
    }

    pub fn of(self, arguments: &[f64]) -> Vec<f64> {
        let mut values = arguments.to_vec();
        self.apply(&mut values);
        values
    }

    /// The derivative at each argument, where it has these values.
    pub fn slopes(self, arguments: &[f64], values: &[f64]) -> Vec<f64> {
        match self {
            Function::Exp => values.to_vec(),
            Function::Log => mapped(arguments, |x| 1.0 / x),
            Function::Sin => Function::Cos.of(arguments),
            Function::Cos => Function::Sin.of(&mapped(arguments, |x| -x)),
            Function::Tan => mapped(values, |y| 1.0 + y * y),
            Function::Tanh => mapped(values, |y| 1.0 - y * y),
            Function::Atan => mapped(arguments, |x| 1.0 / (1.0 + x * x)),
            Function::Asin => mapped(arguments, |x| 1.0 / (1.0 - x * x).sqrt()),
            Function::Acos => mapped(arguments, |x| -1.0 / (1.0 - x * x).sqrt()),
        }
    }

    /// The argument nearest to `now` that gives `wanted`, or NaN.
    pub fn inverse(self, wanted: f64, now: f64) -> f64 {
        let nearest = |angle: f64, period: f64| angle + period * ((now - angle) / period).round();
        let either = |angles: [f64; 2]| {
            let [a, b] = angles.map(|angle| nearest(angle, 2.0 * PI));
            if (a - now).abs() <= (b - now).abs() { a } else { b }
        };
        match self {
            Function::Exp => wanted.ln(),
            Function::Log => wanted.exp(),
            Function::Sin => either([wanted.asin(), PI - wanted.asin()]),
            Function::Cos => either([wanted.acos(), -wanted.acos()]),
            Function::Tan => nearest(wanted.atan(), PI),
            Function::Tanh => wanted.atanh(),
            Function::Atan if wanted.abs() < PI / 2.0 => wanted.tan(),
            Function::Asin if wanted.abs() <= PI / 2.0 => wanted.sin(),
            Function::Acos if (0.0..=PI).contains(&wanted) => wanted.cos(),
            _ => f64::NAN,
        }
    }
}

/// Multiplies `out` by a power of `bases`. A negative base has only whole powers.
pub fn times_power(out: &mut [f64], bases: &[f64], power: f64) {
    match power {
        1.0 => zip(out, bases, |out, x| out * x),
        -1.0 => zip(out, bases, |out, x| out / x),
        2.0 => zip(out, bases, |out, x| out * (x * x)),
        -2.0 => zip(out, bases, |out, x| out / (x * x)),
        0.5 => zip(out, bases, |out, x| out * x.sqrt()),
        -0.5 => zip(out, bases, |out, x| out / x.sqrt()),
        _ => {
            let negative = if power.fract() == 0.0 { (-1f64).powf(power) } else { f64::NAN };
            let at_zero = 0f64.powf(power);
            zip(
                out,
                bases,
                #[inline(always)]
                |out, x| {
                    let size = if x == 0.0 { at_zero } else { exp(power * log_size(x)) };
                    out * if x < 0.0 { negative * size } else { size }
                },
            );
        }
    }
}
