//! Tells a counterexample from rounding error, by running it again with other rounding.
//!
//! Each operation on `Real`s is made a little less accurate, which shows up a result that cancellation has ruined.
//! Where a tiny error has a large effect, as in `==` and `floor`, operands that nearly tie are made to tie. A side that
//! then gives another value owed its first to rounding.

use crate::syntax::{Expr, Item, Op, Span};
use crate::theory::{Category, Clause, FunctionId, Given, Kind, Node, Primitive, Symbol, Theory, Type, from_real};

/// The least error that is brought in. It is some fifty times that of an operation.
const NOISE: f64 = 1e-14;

/// Operands this close are made to tie.
const TIE: f64 = 1e-9;

/// Where a rule speaks of `~=`, some made-up numbers are moved by this share of themselves, which that lets pass. Only
/// operands that are far closer are then made to tie.
pub const NUDGE: f64 = 4e-10;
const NARROW_TIE: f64 = NUDGE / 40.0;

#[derive(Clone, Copy)]
pub struct Disturbance {
    tie: f64,
    tied: FunctionId,
    snapped: FunctionId,
    inside: FunctionId,
}

impl Disturbance {
    /// Disturbs every body in `theory`, which has the `helpers`.
    pub fn of(theory: &mut Theory, helpers: &[Item], nudges: bool) -> Option<Self> {
        let id = |index: usize| match *theory.symbol(helpers[index].definition()?.name)? {
            Symbol::Function(id) => Some(id),
            _ => None,
        };
        let own =
            Disturbance { tie: if nudges { NARROW_TIE } else { TIE }, tied: id(0)?, snapped: id(1)?, inside: id(2)? };
        for (id, function) in theory.functions.iter_mut().enumerate() {
            if ![own.tied, own.snapped].contains(&FunctionId(id)) {
                own.disturb(&mut function.body);
            }
        }
        Some(own)
    }

    pub fn disturb(self, body: &mut Node) {
        use Primitive::*;
        let mut noise = fastrand::Rng::with_seed(0);
        each_node(body, &mut |node| {
            match node.kind {
                Kind::Apply(Equal | Unequal | Less | AtMost | Greater | AtLeast | Nearly)
                    if node.args[0].ty == Type::Real =>
                {
                    let others = [node.args[1].clone(), real_literal(self.tie, node.span)];
                    wrap(&mut node.args[0], Kind::Call(self.tied), others);
                }
                Kind::Apply(Floor | Ceil | Round | Divide | Div | Mod | Power | Sqrt | Log | Asin | Acos)
                | Kind::Draw(_) => {
                    let reals = node.args.iter_mut().filter(|arg| arg.ty == Type::Real);
                    reals.for_each(|arg| wrap(arg, Kind::Call(self.snapped), []));
                }
                _ => {}
            }
            let rounds = match node.kind {
                Kind::Apply(primitive) => primitive.tick() == Some(Category::Arithmetic) || primitive == Mean,
                Kind::Query(_) | Kind::Loop(_) => true,
                _ => false,
            };
            if rounds && node.ty == Type::Real {
                let factor = real_literal(1.0 - NOISE * (1.0 + 7.0 * noise.f64()), node.span);
                wrap(node, Kind::Apply(Multiply), [factor]);
            }
        });
    }

    /// Makes it an error to pass a value outside the range that a parameter or a field declares. Running does not check
    /// that, but no one means a rule to hold there.
    pub fn confine(self, body: &mut Node, theory: &Theory) {
        each_node(body, &mut |node| {
            let declared = match (&node.kind, &node.ty) {
                (Kind::Call(id), _) => &theory.function(*id).parameters,
                (Kind::Apply(Primitive::Record), Type::Record(record)) => &record.fields,
                _ => return,
            };
            for (arg, (_, ty)) in node.args.iter_mut().zip(declared) {
                if let Type::Range(range) = ty {
                    let bound = |id| Node { kind: Kind::Const(id), ty: Type::Int, span: arg.span, args: Vec::new() };
                    let bounds = range.bounds.map(bound);
                    wrap(arg, Kind::Call(self.inside), bounds);
                }
            }
        });
    }
}

/// `term` with its numbers hidden from the checker, which would work out operations on them undisturbed.
pub fn with_opaque_numbers(term: &Expr) -> Expr {
    let is_number = match term.op() {
        Op::Int(int) => i32::try_from(int).is_ok(),
        op => matches!(op, Op::Real(_)) || term.is_builtin("pi"),
    };
    match is_number {
        true => Expr::new(Op::If, [Expr::leaf(Op::Bool(true)), term.clone(), term.clone()]),
        false => term.map_args(with_opaque_numbers),
    }
}

fn real_literal(number: f64, span: Span) -> Node {
    Node { kind: Kind::Literal(from_real(number)), ty: Type::Real, span, args: Vec::new() }
}

fn wrap<const N: usize>(node: &mut Node, kind: Kind, others: [Node; N]) {
    let outer = Node { kind, ty: node.ty.clone(), span: node.span, args: Vec::new() };
    let inner = std::mem::replace(node, outer);
    node.args = std::iter::once(inner).chain(others).collect();
}

/// Parts first.
fn each_node(node: &mut Node, change: &mut impl FnMut(&mut Node)) {
    let mut parts: Vec<&mut Node> = node.args.iter_mut().collect();
    match &mut node.kind {
        Kind::Loop(each) => {
            parts.extend(each.clauses.iter_mut().map(|(Clause::For(_, part) | Clause::Filter(part))| part));
            parts.extend(&mut each.yields);
        }
        Kind::Query(query) => {
            parts.extend(query.givens.iter_mut().map(|(Given::Facts(part) | Given::Holds(part))| part));
            parts.push(&mut query.body);
        }
        _ => {}
    }
    parts.into_iter().for_each(|part| each_node(part, change));
    change(node);
}
