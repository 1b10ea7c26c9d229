//! From an expression to a form.

use super::{Base, Function, Number, Product};
use crate::syntax::{Binary, Expr, Op, Unary};

impl Product {
    /// `columns` has the expression of each column. `None` if `expr` has something that no form can.
    pub fn read(expr: &Expr, columns: &[Expr]) -> Option<Product> {
        if let Some(column) = columns.iter().position(|column| column == expr) {
            return Some(Base::Column(column).into());
        }
        let part = |at: usize| Product::read(expr.args().get(at)?, columns);
        let number = |value: f64| Product::from(Number::exact(value));
        Some(match expr.op() {
            Op::Int(int) => number(int as f64),
            Op::Real(bits) => number(f64::from_bits(bits)),
            Op::Unary(Unary::Negate) => part(0)?.negated(),
            Op::Binary(Binary::Add) => Product::sum([part(0)?, part(1)?]),
            Op::Binary(Binary::Subtract) => Product::sum([part(0)?, part(1)?.negated()]),
            Op::Binary(Binary::Multiply) => part(0)?.times(part(1)?),
            Op::Binary(Binary::Divide) => part(0)?.times(part(1)?.reciprocal()),
            Op::Binary(Binary::Power) => match part(1)?.normal() {
                power if power.factors.is_empty() => part(0)?.raised_to(power.scale),
                power => power.times(part(0)?.call(Function::Log)).call(Function::Exp),
            },
            Op::Builtin(name) | Op::Name(name) => match name.as_str() {
                "pi" => number(std::f64::consts::PI),
                "sqrt" => part(0)?.raised_to(Number::exact(0.5)),
                name => part(0)?.call(Function::all().find(|function| function.name() == name)?),
            },
            _ => return None,
        })
    }
}
