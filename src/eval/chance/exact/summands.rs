//! Takes the body of an expectation apart into the terms of a sum, so that no table has to hold their total.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::graph::{Arg, At, Graph, Id, Op, Operation, mistake_in};
use crate::theory::{Kind, Primitive, Type, Word, real};

#[derive(Clone, Copy)]
pub struct Summand {
    pub value: Arg,
    /// If not, it is an `Int` or a `Bool`.
    pub is_real: bool,
    pub times: f64,
}

/// What a value adds to an expectation.
#[inline(always)]
pub fn amount(word: Word, is_real: bool) -> f64 {
    if is_real { real(word) } else { word as i64 as f64 }
}

pub fn summands(graph: &Graph, body: Arg, is_real: bool) -> Vec<Summand> {
    // Latest first, so that a part that is used twice is taken apart once.
    let (mut open, mut summands) = (BTreeMap::<Id, (bool, f64)>::new(), Vec::new());
    let mut parts: SmallVec<_, 2> = [(body, is_real, 1.0)].into();
    loop {
        for (part, is_real, times) in parts.drain(..) {
            match part {
                Arg::Node(id) => open.entry(id).or_insert((is_real, 0.0)).1 += times,
                known => summands.push(Summand { value: known, is_real, times }),
            }
        }
        let Some((id, (is_real, times))) = open.pop_last() else { break };
        let Operation { op, args, .. } = &graph.nodes[id];
        let number =
            |arg: Arg| arg.known().filter(|&word| mistake_in(word).is_none()).map(|word| amount(word, is_real));
        let primitive = match (op.as_scalar(), op) {
            (Some((primitive, ty)), _) if ty.is_int() || *ty == Type::Real => Some(primitive),
            (_, Op::Perform(At(node)))
                if matches!(node.kind, Kind::Apply(Primitive::Convert)) && node.args[0].ty.is_int() =>
            {
                Some(Primitive::Convert)
            }
            _ => None,
        };
        parts = match (primitive, &args[..]) {
            (Some(Primitive::Convert), &[int]) => [(int, false, times)].into(),
            (Some(Primitive::Negate), &[only]) => [(only, is_real, -times)].into(),
            (Some(Primitive::Add), &[a, b]) => [(a, is_real, times), (b, is_real, times)].into(),
            (Some(Primitive::Subtract), &[a, b]) => [(a, is_real, times), (b, is_real, -times)].into(),
            (Some(Primitive::Multiply), &[a, b]) if let Some(factor) = number(a) => {
                [(b, is_real, times * factor)].into()
            }
            (Some(Primitive::Multiply), &[a, b]) if let Some(factor) = number(b) => {
                [(a, is_real, times * factor)].into()
            }
            (Some(Primitive::Divide), &[a, b]) if let Some(divisor) = number(b).filter(|own| *own != 0.0) => {
                [(a, is_real, times / divisor)].into()
            }
            (_, &[check, value]) if *op == Op::After => [(check, false, 0.0), (value, is_real, times)].into(),
            _ => {
                summands.push(Summand { value: Arg::Node(id), is_real, times });
                continue;
            }
        };
    }
    summands.reverse();
    summands
}
