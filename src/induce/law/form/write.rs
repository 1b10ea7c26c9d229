//! From a form to an expression, as a person would write it.

use itertools::Itertools;

use super::number::Ratio;
use super::{Base, Factor, Function, Number, Product};
use crate::syntax::{Binary, Expr, Op, Unary};

/// A number as a literal, with its sign outside it, as the parser would have it.
pub fn decimal(value: f64) -> Expr {
    let size = value.abs();
    let literal = if size.fract() == 0.0 && size < 1e9 { Expr::leaf(Op::Int(size as i128)) } else { Expr::real(size) };
    if value < 0.0 { negated(literal) } else { literal }
}

/// The sign goes on the first factor, which needs no parentheses.
fn negated(expr: Expr) -> Expr {
    match (expr.op(), expr.args()) {
        (Op::Binary(Binary::Multiply | Binary::Divide), [left, right]) => {
            expr.with_args([negated(left.clone()), right.clone()])
        }
        _ => Expr::new(Op::Unary(Unary::Negate), [expr]),
    }
}

#[derive(Default)]
struct Fraction {
    above: Vec<Expr>,
    below: Vec<Expr>,
}

impl Fraction {
    fn push(&mut self, base: Expr, power: Number) {
        let side = if power.value < 0.0 { &mut self.below } else { &mut self.above };
        let raised = || Expr::binary(Binary::Power, base.clone(), Product::from(power.abs()).expr(&[]));
        side.extend((power.value != 0.0).then(|| if power.abs().is(1.0) { base.clone() } else { raised() }));
    }

    fn push_ratio(&mut self, ratio: Ratio) {
        self.above.extend((ratio.above != 1).then(|| decimal(ratio.above as f64)));
        self.below.extend((ratio.below != 1).then(|| decimal(ratio.below as f64)));
        self.push(Expr::builtin("pi", []), Number::exact(ratio.pi_power.into()));
    }

    fn expr(self) -> Expr {
        let product = |factors: Vec<Expr>| factors.into_iter().reduce(|a, b| Expr::binary(Binary::Multiply, a, b));
        let above = product(self.above).unwrap_or_else(|| decimal(1.0));
        product(self.below).map_or(above.clone(), |below| Expr::binary(Binary::Divide, above, below))
    }
}

/// How a number is written, unless that is in decimals.
fn ratio_of(number: Number) -> Option<Ratio> {
    let size = number.value.abs();
    let (ratio, _) = Ratio::near(size, 1e-14 * size).filter(|_| !number.is_free())?;
    let is_decimal =
        ratio.pi_power == 0 && !ratio.root && ratio.above > 1 && ratio.below % 5 == 0 && 10_000 % ratio.below == 0;
    (!is_decimal).then_some(ratio)
}

impl Product {
    /// `columns` has the expression of each column. What is under a square root together must be positive apart.
    pub fn expr(&self, columns: &[Expr]) -> Expr {
        if let [Factor { base: Base::Sum(_), power }] = &self.factors[..]
            && power.is(1.0)
            && self.scale.abs().is(1.0)
        {
            return sum(&self.clone().terms(), columns);
        }
        let (mut plain, mut rooted) = (Fraction::default(), Fraction::default());
        match ratio_of(self.scale) {
            Some(ratio) => if ratio.root { &mut rooted } else { &mut plain }.push_ratio(ratio),
            None if self.scale.is_free() => plain.above.push(Expr::real(self.scale.value.abs())),
            None => plain.above.push(decimal(self.scale.value.abs())),
        }
        for Factor { base, power } in &self.factors {
            match power.abs().is(0.5) {
                true => rooted.push(base.expr(columns), Number::exact(power.value.signum())),
                false => plain.push(base.expr(columns), *power),
            }
        }
        let root = |fraction: Fraction| Expr::builtin("sqrt", [fraction.expr()]);
        match (rooted.above.is_empty(), rooted.below.is_empty()) {
            (true, true) => {}
            (true, false) => plain.below.push(root(Fraction { above: rooted.below, below: Vec::new() })),
            (false, _) => plain.above.push(root(rooted)),
        }
        if self.scale.value < 0.0 { negated(plain.expr()) } else { plain.expr() }
    }
}

fn sum(terms: &[Product], columns: &[Expr]) -> Expr {
    let mut terms =
        terms.iter().sorted_by_key(|term| (term.scale.value < 0.0, term.factors.is_empty() && !term.scale.is(1.0)));
    let first = terms.next().map_or(decimal(0.0), |term| term.expr(columns));
    terms.fold(first, |sum, term| {
        let operator = if term.scale.value < 0.0 { Binary::Subtract } else { Binary::Add };
        Expr::binary(operator, sum, term.clone().with_scale(term.scale.abs()).expr(columns))
    })
}

impl Base {
    fn expr(&self, columns: &[Expr]) -> Expr {
        let is_log = |factor: &Factor| matches!(factor.base, Base::Call(Function::Log, _)) && factor.power.is(1.0);
        match self {
            Base::Column(column) => columns[*column].clone(),
            Base::Sum(terms) => sum(terms, columns),
            Base::Call(Function::Exp, argument) if let Some(at) = argument.factors.iter().position(is_log) => {
                let mut power = (**argument).clone();
                let base = power.factors.remove(at).base.parts()[0].expr(columns);
                Expr::binary(Binary::Power, base, power.expr(columns))
            }
            Base::Call(function, argument) => Expr::builtin(function.name(), [argument.expr(columns)]),
        }
    }
}
