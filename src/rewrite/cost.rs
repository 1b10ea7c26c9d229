//! A guess at a term's ticks, by which the simplest of equal terms is chosen.

use super::is_query;
use crate::syntax::{Expr, Op};

/// How many times a loop is taken to run.
const ITERATIONS: u64 = 8;

pub fn cost(term: &Expr) -> u64 {
    cost_of_node(term, term.args().iter().map(cost))
}

/// The cost of `term`, given those of its arguments. It is more than any of them.
pub fn cost_of_node(term: &Expr, args: impl Iterator<Item = u64>) -> u64 {
    let args = args.fold(0, u64::saturating_add);
    args.saturating_add(match term.op() {
        // Of `1` and `1.0`, only the first can stand everywhere.
        Op::Int(_) | Op::Bool(_) => 1,
        Op::Real(_) | Op::Local(..) => 2,
        Op::Name(_) | Op::Builtin(_) if term.args().is_empty() => 2,
        Op::Clauses | Op::Givens | Op::For | Op::Label(_) | Op::Let => 1,
        Op::Generator => args.saturating_mul(ITERATIONS),
        Op::Name(_) | Op::Hole(_) => 60,
        _ if is_query(term) => 1000,
        _ => 10,
    })
}
