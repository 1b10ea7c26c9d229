//! Whether two values are the same, but for rounding error and the kind of number.

use itertools::Itertools;

use crate::theory::{Type, Value};

/// Relative, and for numbers below 1 absolute.
const TOLERANCE: f64 = 1e-9;

/// `ty` is the type of either.
pub fn close(a: &Value, b: &Value, ty: &Type) -> bool {
    match (a, b, ty) {
        (Value::Real(_), ..) | (_, Value::Real(_), _) => are_near(a.number(), b.number()),
        (Value::Parts(a), Value::Parts(b), Type::Record(record)) => {
            itertools::izip!(a, b, record.types()).all(|(a, b, ty)| close(a, b, ty))
        }
        // Rounding can split an outcome in two, so each value must have the same chance in all.
        (Value::Parts(a), Value::Parts(b), _) if let Some(value) = ty.outcome() => {
            let chance = |outcomes: &[Value], wanted: &Value| -> f64 {
                let alike = outcomes.iter().filter(|own| close(&own.parts()[0], &wanted.parts()[0], value));
                alike.map(|own| own.parts()[1].number()).sum()
            };
            a == b || a.iter().chain(b).all(|outcome| are_near(chance(a, outcome), chance(b, outcome)))
        }
        (Value::Parts(a), Value::Parts(b), _) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| close(a, b, ty.element()))
        }
        (Value::Facts(a), Value::Facts(b), _) => a.iter().sorted().dedup().eq(b.iter().sorted().dedup()),
        _ => a.scalar() == b.scalar(),
    }
}

fn are_near(a: f64, b: f64) -> bool {
    (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()).max(1.0)
}
