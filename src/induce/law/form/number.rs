//! The numbers in a law, and the bits that each takes to write.

use std::f64::consts::PI;

use crate::induce::numeric::rounded;

/// What a fitted number costs, with as many digits as it usually has.
pub const FITTED_BITS: f64 = 8.0;

/// No fraction that costs more than this is recognised.
const MOST_BITS: f64 = 26.0;

/// The powers of pi that a fraction may be multiplied by, and whether the whole is under a root, with their bits.
const IRRATIONALS: [(i32, bool, f64); 10] = [
    (0, false, 0.0),
    (1, false, 4.0),
    (-1, false, 4.5),
    (2, false, 8.5),
    (-2, false, 8.5),
    (0, true, 5.0),
    (1, true, 7.5),
    (-1, true, 7.0),
    (3, false, 12.0),
    (-3, false, 12.0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// What its exact value takes to write, or `None` while it is left to the fit.
    pub bits: Option<f64>,
}

/// `above / below * pi ** pi_power`, or the square root of that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub above: u64,
    pub below: u64,
    pub pi_power: i32,
    pub root: bool,
}

impl Number {
    pub const ONE: Number = Number { value: 1.0, bits: Some(0.0) };

    pub fn free(value: f64) -> Number {
        Number { value, bits: None }
    }

    /// Exact if it is simple enough to recognise, and otherwise free.
    pub fn exact(value: f64) -> Number {
        match value.abs() {
            0.0 | 1.0 => Number { value, bits: Some(0.0) },
            whole @ ..100.0 if whole.fract() == 0.0 => Number { value, bits: Some(fraction_bits(whole, 1.0)) },
            _ => Number::near(value, 1e-14 * value.abs()).unwrap_or(Number::free(value)),
        }
    }

    /// The simplest ratio within `reach` of `value`.
    pub fn near(value: f64, reach: f64) -> Option<Number> {
        let (ratio, bits) = Ratio::near(value.abs(), reach)?;
        Some(Number { value: ratio.value().copysign(value), bits: Some(bits) })
    }

    pub fn is_free(self) -> bool {
        self.bits.is_none()
    }

    pub fn is(self, value: f64) -> bool {
        !self.is_free() && self.value == value
    }

    pub fn is_whole(self) -> bool {
        !self.is_free() && self.value.fract() == 0.0
    }

    pub fn cost(self) -> f64 {
        self.bits.unwrap_or(FITTED_BITS)
    }

    pub fn negated(self) -> Number {
        Number { value: -self.value, ..self }
    }

    pub fn abs(self) -> Number {
        Number { value: self.value.abs(), ..self }
    }

    fn with(self, other: Number, value: f64) -> Number {
        if self.is_free() || other.is_free() { Number::free(value) } else { Number::exact(value) }
    }

    pub fn plus(self, other: Number) -> Number {
        self.with(other, self.value + other.value)
    }

    pub fn times(self, other: Number) -> Number {
        match (self.abs().is(1.0), other.abs().is(1.0)) {
            (true, _) => Number { value: self.value * other.value, ..other },
            (_, true) => Number { value: self.value * other.value, ..self },
            _ => self.with(other, self.value * other.value),
        }
    }

    pub fn raised_to(self, power: Number) -> Number {
        if self.is(1.0) || power.is(1.0) { self } else { self.with(power, self.value.powf(power.value)) }
    }

    /// The exact numbers that a fitted factor might stand for, if it is known to within `deviation`.
    pub fn factors_like(value: f64, deviation: f64) -> impl Iterator<Item = Number> {
        let size = value.abs();
        let ratios = Ratio::approaching(size).map(|(ratio, bits)| (ratio.value(), bits));
        let digits = ((size / deviation).log10() - 2.0).clamp(0.0, 11.0) as usize;
        let decimals = (1..=digits).map(move |digits| (rounded(size, digits), 4.0 + 10f64.log2() * digits as f64));
        let all = ratios.chain([(1.0, 0.0)]).chain(decimals).filter(move |own| (own.0 - size).abs() <= size / 4.0);
        all.map(move |(size, bits)| Number { value: size.copysign(value), bits: Some(bits) })
    }

    /// The exact numbers that a fitted power might stand for.
    pub fn powers_like(value: f64) -> impl Iterator<Item = Number> {
        let fractions = [1.0, 2.0, 3.0, 4.0].map(|below| Number::exact((value * below).round() / below));
        fractions.into_iter().chain([Number::exact(value.trunc())]).filter(|power| !power.is_free())
    }
}

fn fraction_bits(above: f64, below: f64) -> f64 {
    if above * below == 1.0 { 0.0 } else { 1.5 + 2.0 * (above * below).log2() }
}

impl Ratio {
    pub fn value(self) -> f64 {
        let value = self.above as f64 * PI.powi(self.pi_power) / self.below as f64;
        if self.root { value.sqrt() } else { value }
    }

    pub fn near(size: f64, reach: f64) -> Option<(Ratio, f64)> {
        let within = Ratio::approaching(size).filter(|(ratio, _)| (ratio.value() - size).abs() <= reach);
        within.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Ratios that are nearer to `size` than any simpler one of their kind: the convergents of a continued fraction.
    fn approaching(size: f64) -> impl Iterator<Item = (Ratio, f64)> {
        IRRATIONALS.into_iter().flat_map(move |(pi_power, root, extra)| {
            let mut rest = if root { size * size } else { size } / PI.powi(pi_power);
            let (mut last, mut before) = ((1.0, 0.0), (0.0, 1.0));
            let convergents = std::iter::from_fn(move || {
                // Rounding error must not turn 3 into 2.999...
                let whole = (rest + 1e-9).floor();
                (last, before) = ((whole * last.0 + before.0, whole * last.1 + before.1), last);
                rest = 1.0 / (rest - whole).abs();
                (last.0 * last.1 <= 4096.0).then_some(last)
            });
            convergents.filter(|fraction| fraction.0 > 0.0).filter_map(move |(above, below)| {
                let ratio = Ratio { above: above as u64, below: below as u64, pi_power, root };
                Some((ratio, extra + fraction_bits(above, below))).filter(|own| own.1 <= MOST_BITS)
            })
        })
    }
}
