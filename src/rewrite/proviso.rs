//! The conditions after `where`.

use indexmap::IndexSet;

use super::ancestry::{is_supposable, is_supposed};
use super::graph::Graph;
use super::instantiate::{Match, filled};
use super::parts::{is_draw, is_keep, replaced_where_read};
use super::rule::unbound;
use super::{Fresh, free_locals};
use crate::syntax::{Binary, Diagnostic, Expr, Name, Op, Proviso, ProvisoKind, TypeExpr, plural};
use crate::theory::{Symbol, Theory, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Mentions,
    Decides,
    Fixed,
    Constant,
    Atom,
    Distinct,
    Draw,
    Call,
    Recursive,
    Variable,
    Observed,
    Unset,
    Narrowed,
    Informed,
    Derived,
    Intervened,
    Brief,
    Scripted,
    Operand,
    Parameter,
    Local,
    Shared,
    Supposable,
    Iterated,
    Ranked,
}

const TESTS: [(&str, Test, usize); 25] = [
    ("mentions", Test::Mentions, 2),
    ("decides", Test::Decides, 2),
    ("fixed", Test::Fixed, 1),
    ("constant", Test::Constant, 1),
    ("atom", Test::Atom, 1),
    ("distinct", Test::Distinct, 1),
    ("draw", Test::Draw, 1),
    ("call", Test::Call, 1),
    ("recursive", Test::Recursive, 1),
    ("variable", Test::Variable, 1),
    ("observed", Test::Observed, 1),
    ("unset", Test::Unset, 1),
    ("narrowed", Test::Narrowed, 1),
    ("informed", Test::Informed, 1),
    ("derived", Test::Derived, 1),
    ("intervened", Test::Intervened, 1),
    ("brief", Test::Brief, 1),
    ("scripted", Test::Scripted, 1),
    ("operand", Test::Operand, 1),
    ("parameter", Test::Parameter, 1),
    ("local", Test::Local, 1),
    ("shared", Test::Shared, 1),
    ("supposable", Test::Supposable, 1),
    ("iterated", Test::Iterated, 1),
    ("ranked", Test::Ranked, 1),
];

/// A rule that makes a term longer each time can be stopped by `brief`.
const BRIEF_DEPTH: u32 = 3;

pub struct Condition {
    negated: bool,
    kind: Kind,
    holes: Vec<Op>,
}

enum Kind {
    Test(Test),
    HasType(Type),
}

impl Condition {
    pub fn new(proviso: &Proviso, bound: &IndexSet<Op>, theory: Option<&Theory>) -> Result<Self, Diagnostic> {
        let (kind, holes) = match &proviso.kind {
            ProvisoKind::HasType(hole, written) => {
                (Kind::HasType(resolve(written, hole, theory)?), std::slice::from_ref(hole))
            }
            ProvisoKind::Test(call) => {
                let name = if let Op::Name(name) = call.op() { name.as_str() } else { "" };
                let Some(&(_, test, count)) = TESTS.iter().find(|row| row.0 == name) else {
                    return Err(Diagnostic::new(call.span(), "unknown condition").suggest(name, TESTS.map(|row| row.0)));
                };
                if call.args().len() != count || call.args().iter().any(|arg| !matches!(arg.op(), Op::Hole(_))) {
                    return Err(Diagnostic::new(call.span(), format!("`{name}` takes {}", plural(count, "hole"))));
                }
                (Kind::Test(test), call.args())
            }
        };
        match holes.iter().find_map(|hole| unbound(hole, bound)) {
            Some(mistake) => Err(mistake),
            None => Ok(Condition { negated: proviso.negated, kind, holes: holes.iter().map(Expr::op).collect() }),
        }
    }

    /// Whether this is the condition `test(hole)`.
    pub fn asks(&self, test: Test, hole: Op) -> bool {
        !self.negated && matches!(self.kind, Kind::Test(own) if own == test) && self.holes[0] == hole
    }

    pub fn holds(&self, graph: &Graph, matched: &Match) -> bool {
        let term = |index: usize| filled(matched, self.holes[index]).expect("a condition's holes are bound");
        let holds = match &self.kind {
            Kind::HasType(wanted) => graph.type_of(term(0)).is_some_and(|ty| ty.conversion_to(wanted).is_some()),
            Kind::Test(test) => passes(*test, graph, term(0), term(self.holes.len() - 1)),
        };
        holds != self.negated
    }
}

fn resolve(written: &TypeExpr, hole: &Expr, theory: Option<&Theory>) -> Result<Type, Diagnostic> {
    match written {
        TypeExpr::List(element) => resolve(element, hole, theory).map(Type::list),
        TypeExpr::Range(..) => Ok(Type::Int),
        TypeExpr::Record(_) => Err(Diagnostic::new(hole.span(), "a record type must be named here")),
        TypeExpr::Named(named) => {
            let name = Name::new(&named.to_string());
            match theory.and_then(|theory| theory.symbol(name)) {
                Some(Symbol::Type(ty, _)) => Ok(ty.clone()),
                _ => {
                    Type::built_in(name).ok_or_else(|| Diagnostic::new(named.span(), format!("unknown type `{name}`")))
                }
            }
        }
    }
}

fn passes(test: Test, graph: &Graph, first: &Expr, last: &Expr) -> bool {
    let (rewriter, goal) = (graph.rewriter, graph.goal);
    let (variable, knowledge) = (rewriter.definite(first), &rewriter.knowledge);
    let has_givens = || goal.term.subterms().any(|part| part.op() == Op::Givens && !part.args().is_empty());
    match test {
        Test::Mentions => first.subterms().any(|part| part == last),
        Test::Decides => {
            rewriter.instances(last).get(first) == Some(&true)
                && rewriter.is_fixed(&replaced_where_read(last, first, &Expr::leaf(Op::Int(0))))
        }
        Test::Fixed => rewriter.is_fixed(first),
        Test::Constant => rewriter.is_fixed(first) && free_locals(first).next().is_none(),
        Test::Atom => match first.op() {
            Op::Field(_) => first.args()[0].args().is_empty() && rewriter.is_fixed(first),
            Op::Hole(_) => false,
            _ => first.args().is_empty() && rewriter.is_fixed(first) && !rewriter.is_call(first),
        },
        Test::Distinct => match first.op() {
            Op::Name(name) => matches!(rewriter.theory.symbol(name), Some(Symbol::Type(..))),
            Op::Builtin(name) => matches!(name.as_str(), "range" | "possible" | "Bool"),
            op => op == Op::Binary(Binary::Range),
        },
        Test::Draw => is_draw(first),
        Test::Call => rewriter.is_call(first),
        Test::Recursive => {
            rewriter.calls_recursive(first)
                || variable.is_some_and(|own| rewriter.theory.share_cycle(own.name, own.name))
        }
        Test::Variable => variable.is_some(),
        Test::Observed => rewriter.variable(first).is_some_and(|variable| variable.observed),
        Test::Unset => variable.is_some_and(|variable| {
            let may_be_set = knowledge.settable.contains(&variable.name) || is_supposed(variable.name, goal.scope);
            goal.tested && goal.named || !has_givens() || !may_be_set
        }),
        Test::Narrowed => variable.is_some_and(|variable| has_givens() && knowledge.narrowed.contains(&variable.name)),
        Test::Informed => variable
            .is_some_and(|variable| variable.drawn && has_givens() && knowledge.upstream.contains(&variable.name)),
        Test::Derived => variable.is_some_and(|variable| !variable.drawn),
        Test::Intervened => !goal.tested && has_givens() && knowledge.intervenes,
        Test::Brief => first.depth() <= BRIEF_DEPTH,
        Test::Scripted => goal.scripted,
        Test::Supposable => variable.is_some_and(|variable| is_supposable(variable, goal.scope)),
        Test::Iterated => rewriter.iterates(goal.term, first, &mut Fresh::beyond([goal.term])),
        Test::Ranked => first.args().iter().any(is_keep),
        // These choose what `?e[?x]` looks for, and so hold of whatever it finds.
        Test::Operand | Test::Parameter | Test::Local | Test::Shared => true,
    }
}
