//! The meaning of the primitives on values that fit a machine word.

use std::cmp::Ordering;

use super::{Primitive, Type};

/// A value at run time: a scalar itself, or the address of anything else.
pub type Word = u64;

/// How close two `Real`s are when `~=` holds, and when options tie.
const RELATIVE_TOLERANCE: f64 = 1e-9;
const TOLERANCE_AT_ZERO: f64 = 1e-12;

pub fn real(word: Word) -> f64 {
    f64::from_bits(word)
}

pub fn from_real(number: f64) -> Word {
    number.to_bits()
}

pub fn compare_scalars(ty: &Type, a: Word, b: Word) -> Ordering {
    match ty {
        Type::Real => real(a).partial_cmp(&real(b)).unwrap_or(Ordering::Equal),
        Type::U64 => a.cmp(&b),
        _ => (a as i64).cmp(&(b as i64)),
    }
}

impl Primitive {
    /// The result of a comparison, `min` or `max` whose operands `a` and `b` are in this `order`.
    pub fn decide(self, order: Ordering, a: Word, b: Word) -> Option<Word> {
        Some(match self {
            Primitive::Equal => order.is_eq().into(),
            Primitive::Unequal => order.is_ne().into(),
            Primitive::Less => order.is_lt().into(),
            Primitive::AtMost => order.is_le().into(),
            Primitive::Greater => order.is_gt().into(),
            Primitive::AtLeast => order.is_ge().into(),
            Primitive::Min if order.is_gt() => b,
            Primitive::Max if order.is_lt() => b,
            Primitive::Min | Primitive::Max => a,
            _ => return None,
        })
    }

    /// Whether a `Real` option with this value ties with the best one.
    pub fn ties(value: f64, best: f64) -> bool {
        (value - best).abs() <= RELATIVE_TOLERANCE * value.abs().max(best.abs())
    }
}

/// Applies `primitive` to operands of which the first has type `ty`. The error says why there is no value.
#[inline]
pub fn scalar(primitive: Primitive, ty: &Type, operands: &[Word]) -> Result<Word, String> {
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or(0));
    if let Some(result) = primitive.decide(compare_scalars(ty, a, b), a, b) {
        return Ok(result);
    }
    match (primitive, ty) {
        (Primitive::Within, _) => Ok((b as i64..=operands[2] as i64).contains(&(a as i64)).into()),
        (Primitive::ToU32, _) => Ok(a & Word::from(u32::MAX)),
        (Primitive::ToU64, _) => Ok(a),
        (Primitive::Position, Type::U64) if (a as i64) < 0 => Err(format!("overflow: {a} does not fit an Int")),
        (Primitive::Position, _) => Ok(a),
        (Primitive::Not | Primitive::Complement, Type::Bool) => Ok(a ^ 1),
        (_, Type::Real) => on_reals(primitive, real(a), real(b)),
        (_, Type::U32) => on_words(primitive, a, b).map(|word| word & Word::from(u32::MAX)),
        (_, Type::U64 | Type::Bool) => on_words(primitive, a, b),
        _ => on_ints(primitive, a as i64, b as i64),
    }
}

fn on_ints(primitive: Primitive, a: i64, b: i64) -> Result<Word, String> {
    let result = match primitive {
        Primitive::Convert => return Ok(from_real(a as f64)),
        Primitive::Div | Primitive::Mod if b == 0 => return Err(divided_by_zero(a)),
        Primitive::Power if b < 0 => {
            return Err(format!("{a} ** {b} has a negative exponent; write {a}.0 to get a Real"));
        }
        Primitive::Add => a.checked_add(b),
        Primitive::Subtract => a.checked_sub(b),
        Primitive::Multiply => a.checked_mul(b),
        Primitive::Negate => a.checked_neg(),
        Primitive::Abs => a.checked_abs(),
        Primitive::Div => a.checked_div(b).map(|quotient| quotient - i64::from(a % b != 0 && (a < 0) != (b < 0))),
        Primitive::Mod => {
            Some(a.wrapping_rem(b)).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
        }
        // Past 64, only an exponent's parity can still matter.
        Primitive::Power => a.checked_pow(if b > 64 { 64 + b % 2 } else { b } as u32),
        _ => None,
    };
    result.map(|int| int as Word).ok_or_else(|| format!("overflow: {} does not fit an Int", spell(primitive, a, b)))
}

fn on_words(primitive: Primitive, a: Word, b: Word) -> Result<Word, String> {
    let by = u32::try_from(b).unwrap_or(u32::MAX);
    Ok(match primitive {
        Primitive::Add => a.wrapping_add(b),
        Primitive::Subtract => a.wrapping_sub(b),
        Primitive::Multiply => a.wrapping_mul(b),
        Primitive::Negate => a.wrapping_neg(),
        Primitive::Div => a.checked_div(b).ok_or_else(|| divided_by_zero(a))?,
        Primitive::Mod => a.checked_rem(b).ok_or_else(|| divided_by_zero(a))?,
        Primitive::Power => (0..Word::BITS)
            .rev()
            .fold(1, |power: Word, bit| power.wrapping_mul(power).wrapping_mul(if b >> bit & 1 == 1 { a } else { 1 })),
        Primitive::BitAnd => a & b,
        Primitive::BitOr => a | b,
        Primitive::BitXor => a ^ b,
        Primitive::Complement => !a,
        Primitive::ShiftLeft => a.unbounded_shl(by),
        Primitive::ShiftRight => a.unbounded_shr(by),
        _ => a,
    })
}

fn on_reals(primitive: Primitive, a: f64, b: f64) -> Result<Word, String> {
    let whole = |whole: f64| match (i64::MIN as f64..i64::MAX as f64).contains(&whole) {
        true => Ok(whole as i64 as Word),
        false => Err(format!("overflow: {whole:e} does not fit an Int")),
    };
    let result = match primitive {
        Primitive::Floor => return whole(a.floor()),
        Primitive::Ceil => return whole(a.ceil()),
        Primitive::Round => return whole(a.round()),
        Primitive::Nearly if a == 0.0 || b == 0.0 => return Ok(((a - b).abs() <= TOLERANCE_AT_ZERO).into()),
        Primitive::Nearly => return Ok(Primitive::ties(a, b).into()),
        Primitive::Divide | Primitive::Div | Primitive::Mod if b == 0.0 => return Err(divided_by_zero(a)),
        Primitive::Add => a + b,
        Primitive::Subtract => a - b,
        Primitive::Multiply => a * b,
        Primitive::Divide => a / b,
        Primitive::Div => (a / b).floor(),
        Primitive::Mod => a - b * (a / b).floor(),
        Primitive::Power => a.powf(b),
        Primitive::Negate => -a,
        Primitive::Abs => a.abs(),
        Primitive::Sqrt => a.sqrt(),
        Primitive::Exp => a.exp(),
        Primitive::Log => a.ln(),
        Primitive::Sin => a.sin(),
        Primitive::Cos => a.cos(),
        Primitive::Tan => a.tan(),
        Primitive::Tanh => a.tanh(),
        Primitive::Asin => a.asin(),
        Primitive::Acos => a.acos(),
        Primitive::Atan => a.atan(),
        _ => a,
    };
    match result.is_finite() {
        true => Ok(from_real(result)),
        false => Err(format!("{} is not a finite number", spell(primitive, a, b))),
    }
}

#[cold]
fn divided_by_zero(number: impl std::fmt::Debug) -> String {
    format!("{number:?} is divided by zero")
}

#[cold]
fn spell<T: std::fmt::Debug>(primitive: Primitive, a: T, b: T) -> String {
    match primitive as usize <= Primitive::Power as usize {
        true => format!("{a:?} {} {b:?}", primitive.name()),
        false => format!("{}({a:?})", primitive.name()),
    }
}
