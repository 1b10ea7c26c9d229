//! The e-graph's analysis: it keeps the cheapest term of each class, and evaluates operations on literals.

use egg::{Analysis, DidMerge, EGraph, Id};
use smallvec::SmallVec;

use super::cost::cost_of_node;
use super::language::{ENode, decode};
use crate::syntax::{Binary, Expr, Op, Unary};
use crate::theory::{Theory, Type, real};

pub struct Cheapest<'t>(pub &'t Theory);

#[derive(Debug)]
pub struct Best {
    cost: u64,
    pub term: Expr,
}

impl Analysis<ENode> for Cheapest<'_> {
    type Data = Best;

    fn make(graph: &mut EGraph<ENode, Self>, node: &ENode, _: Id) -> Best {
        let term = decode(node.op, node.children.iter().map(|&child| graph[child].data.term.clone()));
        Best { cost: cost_of_node(&term, node.children.iter().map(|&child| graph[child].data.cost)), term }
    }

    fn merge(&mut self, kept: &mut Best, other: Best) -> DidMerge {
        let (better, differs) = (other.cost < kept.cost, other.term != kept.term);
        if better {
            *kept = other;
        }
        DidMerge(better, !better && differs)
    }

    fn modify(graph: &mut EGraph<ENode, Self>, id: Id) {
        if let Some(literal) = evaluated(graph.analysis.0, &graph[id].data.term) {
            let operation = graph[id].data.term.clone();
            let mut add = |op, children| graph.add_uncanonical(ENode { op, children });
            let operands = operation.args().iter().map(|operand| add(operand.op(), SmallVec::new())).collect();
            let (operation, literal) = (add(operation.op(), operands), add(literal, SmallVec::new()));
            graph.union_trusted(operation, literal, "evaluate");
        }
    }
}

/// The literal that `term` comes to, if the checker can tell.
fn evaluated(theory: &Theory, term: &Expr) -> Option<Op> {
    let is_operation = matches!(term.op(), Op::Unary(_) | Op::Binary(_) | Op::Builtin(_)) && !term.args().is_empty();
    let is_literal = |arg: &Expr| {
        matches!(arg.op(), Op::Int(_) | Op::Real(_) | Op::Bool(_)) || term.is_builtin("len") && arg.args().is_empty()
    };
    if !is_operation || !term.args().iter().all(is_literal) {
        return None;
    }
    let Some(node) = theory.check_term(term, &[]) else { return on_bits(term) };
    match (node.literal()?, node.ty) {
        (word, Type::Bool) => Some(Op::Bool(word == 1)),
        (word, Type::Int) => Some(Op::Int((word as i64).into())),
        // The identities of 0, 1 and -1 are written once, for both kinds of number.
        (word, Type::Real) if [0.0, 1.0, -1.0].contains(&real(word)) => Some(Op::Int(real(word) as i128)),
        (word, Type::Real) => Some(Op::Real(word)),
        _ => None,
    }
}

/// Nothing says which kind of word the literals of `~0` are, but for small ones the result is the same in both.
fn on_bits(term: &Expr) -> Option<Op> {
    let small = |arg: &Expr| if let Op::Int(int) = arg.op() { i32::try_from(int).ok() } else { None };
    let (a, b) = (small(term.args().first()?)?, small(term.args().last()?)?);
    Some(Op::Int(i128::from(match term.op() {
        Op::Unary(Unary::Complement) => !a,
        Op::Binary(Binary::BitAnd) => a & b,
        Op::Binary(Binary::BitOr) => a | b,
        Op::Binary(Binary::BitXor) => a ^ b,
        _ => return None,
    })))
}
