//! `Real`s, `Int`s and the values of finite types, all held as floats. A goal is an interval.

use super::{Domain, Inverse, Meaning, choose, each, one_by_one, vectorised};
use crate::theory::{Primitive, Type, Word, from_real, real};

/// A float holds every integer below this exactly.
const MAX_WHOLE: f64 = (1u64 << 53) as f64;

/// A sum this much smaller than its terms is only their rounding error, and counts as zero.
const CANCELLED: f64 = 1e-13;

/// The bits of a `Real` that a key leaves out.
const GRAIN: u32 = 28;

pub struct Numbers {
    /// Whether any sort is `Real`.
    pub real: bool,
}

type Interval = (f64, f64);

const ALL: Interval = (f64::NEG_INFINITY, f64::INFINITY);

fn truth(holds: bool) -> f64 {
    f64::from(u8::from(holds))
}

#[inline(always)]
fn sum(a: f64, b: f64) -> f64 {
    if (a + b).abs() < CANCELLED * a.abs() { 0.0 } else { a + b }
}

fn ordered(a: f64, b: f64) -> Interval {
    if a <= b { (a, b) } else { (b, a) }
}

impl Domain for Numbers {
    type Value = f64;
    type Goal = Interval;

    const ANYTHING: Interval = ALL;

    fn encode(&self, ty: &Type, word: Word) -> Option<f64> {
        if *ty == Type::Real {
            Some(real(word))
        } else {
            Some(word as i64 as f64).filter(|whole| whole.abs() < MAX_WHOLE)
        }
    }

    fn decode(&self, ty: &Type, value: f64) -> Word {
        if *ty == Type::Real { from_real(value) } else { value as i64 as Word }
    }

    fn apply(&self, meaning: Meaning, ty: &Type, args: &[&[f64]], out: &mut [f64], defined: &mut [bool]) {
        use Primitive::*;
        let is_real = matches!(ty, Type::Real);
        match meaning {
            Meaning::If => choose(args, out),
            Meaning::Square | Meaning::Primitive(Multiply) => each(args, out, |a, b| a * b),
            Meaning::Reciprocal => each(args, out, |a, _| 1.0 / a),
            Meaning::Primitive(Add) if is_real => each(args, out, sum),
            Meaning::Primitive(Subtract) if is_real => each(args, out, |a, b| sum(a, -b)),
            Meaning::Primitive(Add) => each(args, out, |a, b| a + b),
            Meaning::Primitive(Subtract) => each(args, out, |a, b| a - b),
            Meaning::Primitive(Divide) => each(args, out, |a, b| a / b),
            // Both are exact below `MAX_WHOLE`.
            Meaning::Primitive(Div) if !is_real => each(args, out, |a, b| (a / b).floor()),
            Meaning::Primitive(Mod) if !is_real => each(args, out, |a, b| (-b).mul_add((a / b).floor(), a)),
            Meaning::Primitive(Negate) => each(args, out, |a, _| -a),
            Meaning::Primitive(Abs) => each(args, out, |a, _| a.abs()),
            Meaning::Primitive(Sqrt) => each(args, out, |a, _| a.sqrt()),
            Meaning::Primitive(Exp) => each(args, out, |a, _| a.exp()),
            Meaning::Primitive(Sin) => each(args, out, |a, _| a.sin()),
            Meaning::Primitive(Cos) => each(args, out, |a, _| a.cos()),
            Meaning::Primitive(Log) => each(args, out, |a, _| a.ln()),
            Meaning::Primitive(Min | BitAnd) => each(args, out, |a, b| if b < a { b } else { a }),
            Meaning::Primitive(Max | BitOr) => each(args, out, |a, b| if b > a { b } else { a }),
            Meaning::Primitive(Complement) => each(args, out, |a, _| 1.0 - a),
            Meaning::Primitive(Equal) => each(args, out, |a, b| truth(a == b)),
            Meaning::Primitive(Unequal | BitXor) => each(args, out, |a, b| truth(a != b)),
            Meaning::Primitive(Less) => each(args, out, |a, b| truth(a < b)),
            Meaning::Primitive(AtMost) => each(args, out, |a, b| truth(a <= b)),
            Meaning::Primitive(Greater) => each(args, out, |a, b| truth(a > b)),
            Meaning::Primitive(AtLeast) => each(args, out, |a, b| truth(a >= b)),
            _ => one_by_one(self, meaning, ty, args, out, defined),
        }
        let bound = if is_real { f64::INFINITY } else { MAX_WHOLE };
        vectorised(
            #[inline(always)]
            || defined.iter_mut().zip(&*out).for_each(|(defined, value)| *defined &= value.abs() < bound),
        );
    }

    fn around(value: f64, slack: f64) -> Interval {
        (value - slack, value + slack)
    }

    #[inline(always)]
    fn holds((low, high): Interval, value: f64) -> bool {
        (low <= value) & (value <= high)
    }

    #[inline(always)]
    fn invert(&self, meaning: Meaning, ty: &Type, hole: usize, other: f64, goal: Interval) -> Inverse<Interval> {
        let is_real = matches!(ty, Type::Real);
        let (exact, (low, high)) = match preimage(meaning, hole, other, goal, is_real) {
            Inverse::Exact(interval) => (true, interval),
            Inverse::Loose(interval) => (false, interval),
            Inverse::Impossible => return Inverse::Impossible,
        };
        let (low, high) = if is_real { (low, high) } else { (low.ceil(), high.floor()) };
        match low <= high {
            true if exact => Inverse::Exact((low, high)),
            true => Inverse::Loose((low, high)),
            false => Inverse::Impossible,
        }
    }

    fn grain(&self) -> u32 {
        if self.real { GRAIN } else { 0 }
    }

    #[inline(always)]
    fn cell(value: f64, coarseness: u32) -> u64 {
        // Rounding to the nearest cell keeps round numbers away from the edges.
        let magnitude = (value.abs().to_bits() + (1 << coarseness >> 1)) >> coarseness;
        if value < 0.0 { magnitude.wrapping_neg() } else { magnitude }
    }

    #[inline(always)]
    fn cells((low, high): Interval, coarseness: u32) -> (u64, u64) {
        let first = Self::cell(low, coarseness);
        (first, Self::cell(high, coarseness).wrapping_sub(first))
    }

    fn distance(&self, value: f64, wanted: f64) -> f64 {
        let apart = if value == wanted { 0.0 } else { (value - wanted).abs() / (value.abs() + wanted.abs()) };
        if self.real { apart } else { (truth(value != wanted) + apart) / 2.0 }
    }
}

#[inline(always)]
fn preimage(meaning: Meaning, hole: usize, other: f64, goal: Interval, is_real: bool) -> Inverse<Interval> {
    use Inverse::{Exact, Impossible, Loose};
    use Primitive::*;
    let (low, high) = goal;
    let holds = |value| Numbers::holds(goal, value);
    // An operand that cancels a larger one was rounded at that one's scale.
    let blurred = |low: f64, high: f64| {
        let blur = if is_real { 4.0 * f64::EPSILON * other.abs() } else { 0.0 };
        Exact((low - blur, high + blur))
    };
    let divisor = |dividend: f64| match holds(0.0) {
        true => Loose(ALL),
        false if dividend == 0.0 => Impossible,
        false => Exact(ordered(dividend / low, dividend / high)),
    };
    let primitive = match meaning {
        Meaning::Primitive(primitive) => primitive,
        Meaning::Reciprocal => return divisor(1.0),
        Meaning::Square => return Loose((-high.sqrt(), high.sqrt())),
        Meaning::If | Meaning::Own(..) => return Loose(ALL),
    };
    match (primitive, hole) {
        (Add, _) => blurred(low - other, high - other),
        (Subtract, 0) => blurred(low + other, high + other),
        (Subtract, _) => blurred(other - high, other - low),
        (Multiply, _) if other == 0.0 => {
            if holds(0.0) {
                Exact(ALL)
            } else {
                Impossible
            }
        }
        (Multiply, _) => Exact(ordered(low / other, high / other)),
        (Divide | Div | Mod, 0) if other == 0.0 => Impossible,
        (Divide, 0) => Exact(ordered(low * other, high * other)),
        (Divide, _) => divisor(other),
        (Div, 0) => Exact(ordered(low * other, (high + 1.0) * other - other.signum())),
        (Div, _) if low > other.abs() || high < -other.abs() => Impossible,
        (Mod, 0) if low > other.max(0.0) || high < other.min(0.0) => Impossible,
        (Mod, 1) if low > 0.0 && other >= 0.0 => {
            if low > other {
                Impossible
            } else {
                Loose((low, f64::INFINITY))
            }
        }
        (Negate, _) => Exact((-high, -low)),
        (Complement, _) => Exact((1.0 - high, 1.0 - low)),
        (Abs, _) => Loose((-high, high)),
        (Sqrt | Exp, _) if high < 0.0 => Impossible,
        (Sqrt, _) => Exact((low.max(0.0).powi(2), high * high)),
        (Exp, _) => Exact((low.max(0.0).ln(), high.ln())),
        (Log, _) => Exact((low.exp(), high.exp())),
        (Sin | Cos | Tanh, _) if low > 1.0 || high < -1.0 => Impossible,
        (Tanh, _) => Exact((low.max(-1.0).atanh(), high.min(1.0).atanh())),
        (Min | BitAnd, _) if other < low => Impossible,
        (Min | BitAnd, _) => Exact((low, if other <= high { f64::INFINITY } else { high })),
        (Max | BitOr, _) if other > high => Impossible,
        (Max | BitOr, _) => Exact((if other >= low { f64::NEG_INFINITY } else { low }, high)),
        (BitXor, _) => Exact(if other == 0.0 { goal } else { (1.0 - high, 1.0 - low) }),
        (Equal | Unequal | Less | AtMost | Greater | AtLeast, _) if holds(0.0) && holds(1.0) => Exact(ALL),
        (Equal | Unequal, _) if holds(truth(primitive == Equal)) => Exact((other, other)),
        (Less | AtMost | Greater | AtLeast, _) => {
            let wanted = holds(1.0);
            let below = (matches!(primitive, Less | AtMost) == (hole == 0)) == wanted;
            let strict = matches!(primitive, Less | Greater) == wanted;
            Exact(match (below, strict) {
                (true, true) => (f64::NEG_INFINITY, other.next_down()),
                (true, false) => (f64::NEG_INFINITY, other),
                (false, true) => (other.next_up(), f64::INFINITY),
                (false, false) => (other, f64::INFINITY),
            })
        }
        _ => Loose(ALL),
    }
}
