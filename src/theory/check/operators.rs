//! Checks the unary and binary operators.

use super::Checker;
use super::expr::is_adaptable;
use crate::syntax::{Binary, Diagnostic, Expr, Span, Unary};
use crate::theory::{Kind, Node, Primitive, Type};

/// How deep second looks at an operand may nest. With no bound, each level would double the work.
const MAX_RECHECKS: usize = 2;

/// The type of a number computed from one of type `ty`: arithmetic leaves a range.
pub fn widened(ty: &Type) -> Type {
    if ty.is_int() { Type::Int } else { ty.clone() }
}

fn negated(span: Span, truth: Node) -> Node {
    Node::apply(span, Primitive::Not, Type::Bool, [truth])
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, expr: &Expr, operator: Unary, hint: Option<&Type>) -> Node {
        let (span, operand) = (expr.span(), &expr.args()[0]);
        if operator == Unary::Not {
            return negated(span, self.expect(operand, &Type::Bool));
        }
        let operand = self.expr(operand, hint);
        let (primitive, operand) = match operator {
            Unary::Negate => (Primitive::Negate, self.number(operand)),
            _ => (
                Primitive::Complement,
                self.require(operand, |ty| ty.is_word() || *ty == Type::Bool, "a word or a `Bool`"),
            ),
        };
        Node::apply(span, primitive, widened(&operand.ty), [operand])
    }

    pub(super) fn binary(&mut self, expr: &Expr, operator: Binary, hint: Option<&Type>) -> Node {
        let (span, operands) = (expr.span(), expr.args());
        let word_hint = hint.filter(|ty| ty.is_word());
        let primitive = || Primitive::named(operator.symbol()).expect("the table has every operator");
        match operator {
            Binary::And | Binary::Or => {
                let (left, right) = (self.expect(&operands[0], &Type::Bool), self.expect(&operands[1], &Type::Bool));
                let settled = Node::constant(span, (operator == Binary::Or).into(), Type::Bool);
                let parts = if operator == Binary::And { [left, right, settled] } else { [left, settled, right] };
                Node::new(span, Kind::If, Type::Bool, parts)
            }
            Binary::In => self.membership(expr),
            Binary::NotIn => negated(span, self.membership(expr)),
            Binary::Range => {
                let bounds = [0, 1].map(|end| self.expect(&operands[end], &Type::Int));
                Node::apply(span, Primitive::Range, Type::list(Type::Int), bounds)
            }
            Binary::Concatenate => {
                let (ty, lists) =
                    self.alike(operands, hint, |this, list, hint| this.list(list, hint.map(Type::element)));
                Node::apply(span, Primitive::Concatenate, ty, lists)
            }
            Binary::Divide | Binary::Nearly => {
                let reals = [0, 1].map(|side| self.expect(&operands[side], &Type::Real));
                Node::apply(span, primitive(), if operator == Binary::Divide { Type::Real } else { Type::Bool }, reals)
            }
            Binary::ShiftLeft | Binary::ShiftRight => {
                let [word, by] = if is_adaptable(&operands[0]) && !is_adaptable(&operands[1]) {
                    let by = self.expr(&operands[1], None);
                    [self.expr(&operands[0], word_hint.or(Some(&by.ty))), by]
                } else {
                    let word = self.expr(&operands[0], word_hint);
                    let is_worked_out = is_adaptable(&operands[1]) && !operands[1].args().is_empty();
                    let by = self.expr(&operands[1], is_worked_out.then_some(&word.ty));
                    [word, by]
                };
                let word = self.require(word, Type::is_word, "a `U32` or a `U64`");
                let by = self.require(by, |ty| ty.is_word() || ty.is_int(), "a number of bits");
                Node::apply(span, primitive(), word.ty.clone(), [word, by])
            }
            Binary::BitAnd | Binary::BitOr | Binary::BitXor => {
                let (ty, bits) = self.alike(operands, word_hint, Self::expr);
                if ty.is_word() || matches!(ty, Type::Bool | Type::Unknown) {
                    return Node::apply(span, primitive(), ty, bits);
                }
                let mistake =
                    Diagnostic::new(span, format!("`{}` takes words or Bools, not `{ty}`", operator.symbol()));
                self.report(if operator == Binary::BitXor { mistake.hint("for a power, write `**`") } else { mistake })
            }
            _ if operator.is_comparison() => {
                let sides = self.pair(operands, None).map(|side| self.ordered(side));
                Node::apply(span, primitive(), Type::Bool, self.unify(sides.into()).1)
            }
            _ => {
                let numbers = self.pair(operands, word_hint).map(|side| self.number(side));
                let unknown = numbers.iter().any(|number| number.ty == Type::Unknown);
                let (ty, numbers) = self.unify(numbers.into());
                Node::apply(span, primitive(), if unknown { Type::Unknown } else { widened(&ty) }, numbers)
            }
        }
    }

    fn pair(&mut self, operands: &[Expr], hint: Option<&Type>) -> [Node; 2] {
        self.together(operands, hint, Self::expr).try_into().expect("a binary operator has two operands")
    }

    fn membership(&mut self, expr: &Expr) -> Node {
        let (mistakes, element) = (self.mistakes.len(), self.expr(&expr.args()[0], None));
        let list = self.list(&expr.args()[1], Some(&element.ty));
        // A literal on the left takes its type from the list.
        let element = match element.ty.join(list.ty.element()) {
            None if self.rechecks < MAX_RECHECKS && self.mistakes.len() == mistakes => {
                self.rechecks += 1;
                let again = self.expr(&expr.args()[0], Some(list.ty.element()));
                self.rechecks -= 1;
                again
            }
            _ => element,
        };
        if element.ty.is_int() && list.as_range().is_some() {
            return Node::apply(expr.span(), Primitive::Within, Type::Bool, [vec![element], list.args].concat());
        }
        let ty = element.ty.join(list.ty.element()).unwrap_or_else(|| list.ty.element().clone());
        let element = self.ordered(element);
        let operands = [self.convert(element, &ty), self.convert(list, &Type::list(ty))];
        Node::apply(expr.span(), Primitive::In, Type::Bool, operands)
    }
}
