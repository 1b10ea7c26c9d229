//! Terms and left sides as egg's nodes and patterns.

use egg::{ENodeOrVar, Id, Language, Pattern, PatternAst, Var};
use itertools::Itertools;
use smallvec::SmallVec;

use crate::syntax::{Expr, Op};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ENode {
    pub op: Op,
    pub children: SmallVec<Id, 3>,
}

impl Language for ENode {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        self.op == other.op && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

pub fn is_chain(op: Op) -> bool {
    matches!(op, Op::Givens | Op::Clauses)
}

/// Adds a node. Givens and clauses become a chain of (the earlier ones, the last), so that one hole can stand for any
/// number of earlier ones. With `open`, the first child is such a hole.
pub fn encode(op: Op, children: &[Id], open: bool, mut add: impl FnMut(ENode) -> Id) -> Id {
    if !is_chain(op) {
        return add(ENode { op, children: children.into() });
    }
    let start = if open { children[0] } else { add(ENode { op, children: SmallVec::new() }) };
    children[usize::from(open)..]
        .iter()
        .fold(start, |earlier, &last| add(ENode { op, children: [earlier, last][..].into() }))
}

/// The node with these arguments, where a chain is made flat again.
pub fn decode(op: Op, args: impl Iterator<Item = Expr>) -> Expr {
    let args: Vec<_> = args.collect();
    match &args[..] {
        [earlier, last] if is_chain(op) => Expr::new(op, earlier.args().iter().chain([last]).cloned()),
        _ => Expr::new(op, args),
    }
}

/// The pattern for a left side, and the holes that it binds.
pub fn pattern(left: &Expr) -> (Pattern<ENode>, Vec<(Op, Var)>) {
    let (mut ast, mut holes) = (PatternAst::default(), Vec::new());
    add_pattern(left, &mut ast, &mut holes);
    (Pattern::new(ast), holes)
}

/// A variable that the left side binds matches any variable, as a hole does.
fn add_pattern(left: &Expr, ast: &mut PatternAst<ENode>, holes: &mut Vec<(Op, Var)>) -> Id {
    match left.op() {
        Op::Context => add_pattern(&left.args()[0], ast, holes),
        op @ (Op::Hole(_) | Op::Local(..)) => {
            let index = holes.iter().position(|hole| hole.0 == op).unwrap_or(holes.len());
            let var = Var::from_u32(index as u32);
            holes.extend((index == holes.len()).then_some((op, var)));
            ast.add(ENodeOrVar::Var(var))
        }
        op => {
            let children = left.args().iter().map(|arg| add_pattern(arg, ast, holes)).collect_vec();
            let opens_with_hole = left.args().first().is_some_and(|first| matches!(first.op(), Op::Hole(_)));
            encode(op, &children, opens_with_hole, |node| ast.add(ENodeOrVar::ENode(node)))
        }
    }
}
