//! The values of terms on rows, by the interpreter's own primitives.

use std::sync::Mutex;

use itertools::Itertools;
use smallvec::SmallVec;

use super::language::{Action, Language};
use super::rows::Rows;
use super::term::{Equation, Head, Law, Term};
use crate::induce::{Context, Functions, Meaning, OwnFunctions};
use crate::theory::{Primitive, Type, Value, Word, from_real, real, scalar};
use crate::verify::close;

/// A term's value on each row, where it has one.
pub type Values = Vec<Option<Word>>;

pub struct Evaluator<'e> {
    pub language: &'e Language,
    pub context: &'e Context<'e>,
    own: OwnFunctions<'e>,
}

pub fn is_same(ty: &Type, a: Word, b: Word) -> bool {
    a == b || matches!(ty, Type::Real) && close(&Value::of_scalar(ty, a), &Value::of_scalar(ty, b), ty)
}

/// The first row on which `left` has a value, and `right` has not that.
pub fn first_loss(ty: &Type, left: &[Option<Word>], right: &[Option<Word>]) -> Option<usize> {
    left.iter()
        .zip(right)
        .position(|(left, right)| left.is_some_and(|left| right.is_none_or(|right| !is_same(ty, left, right))))
}

/// `Real`s that differ only by rounding are taken to be equal, so that their difference is 0 and neither is less.
pub fn operate(meaning: Meaning, ty: &Type, mut a: Word, mut b: Word) -> Option<Word> {
    let primitive = match meaning {
        Meaning::Primitive(primitive) => primitive,
        Meaning::Square => return operate(Meaning::Primitive(Primitive::Multiply), ty, a, a),
        Meaning::Reciprocal => {
            (a, b) = (from_real(1.0), a);
            Primitive::Divide
        }
        Meaning::If | Meaning::Own(..) => return None,
    };
    if matches!(ty, Type::Real) {
        let (sign, size) = (if primitive == Primitive::Add { -1.0 } else { 1.0 }, real(a).abs());
        if (real(a) - sign * real(b)).abs() <= 1e-13 * size {
            b = from_real(sign * real(a));
        }
        // The interpreter would spell out why this has no value, which takes far longer.
        if primitive == Primitive::Divide && real(b) == 0.0 {
            return None;
        }
    }
    scalar(primitive, ty, &[a, b]).ok()
}

impl<'e> Evaluator<'e> {
    pub fn new(language: &'e Language, context: &'e Context<'e>) -> Self {
        let Context { theory, inputs, records } = context;
        let own = OwnFunctions {
            theory,
            functions: &language.functions,
            records,
            inputs,
            code: None,
            idle: Mutex::default(),
        };
        Evaluator { language, context, own }
    }

    pub fn type_of(&self, term: &Term) -> &'e Type {
        &self.language.sorts[self.language.sort_of(term.head)]
    }

    pub fn values(&self, term: &Term, rows: &Rows) -> Values {
        match term.head {
            Head::Variable(variable) => rows.columns[variable].clone(),
            Head::Literal(_, word) => vec![Some(word); rows.len()],
            Head::Apply(operator) => {
                let operands = term.operands.iter().map(|operand| self.values(operand, rows)).collect_vec();
                self.apply(operator, &operands.iter().map(Vec::as_slice).collect_vec(), rows, rows.len())
            }
        }
    }

    /// On the first `count` rows.
    pub fn apply(&self, operator: usize, operands: &[&[Option<Word>]], rows: &Rows, count: usize) -> Values {
        let operator = &self.language.operators[operator];
        let ty = &self.language.sorts[operator.operands.first().copied().unwrap_or(operator.result)];
        match operator.action {
            Action::Query(_) => {
                let means = (0..count).step_by(rows.group).map(|first| mean(ty, operands, rows, first));
                means.flat_map(|mean| std::iter::repeat_n(mean, rows.group)).collect()
            }
            Action::Plain(Meaning::If) => {
                (0..count).map(|row| operands[if operands[0][row]? == 1 { 1 } else { 2 }][row]).collect()
            }
            Action::Plain(Meaning::Own(index, _)) => {
                let mut values = Values::new();
                self.own.with_caller(index, &mut |call| {
                    let mut value = |row: usize| {
                        let within = |(operand, bounds): (&&[Option<Word>], &Option<(i64, i64)>)| {
                            operand[row]
                                .filter(|&word| bounds.is_none_or(|(low, high)| (low..=high).contains(&(word as i64))))
                        };
                        call(&operands.iter().zip(&operator.bounds).map(within).collect::<Option<SmallVec<_, 4>>>()?)
                    };
                    values = (0..count).map(&mut value).collect();
                });
                values
            }
            Action::Plain(meaning) => {
                let pairs = operands[0][..count].iter().zip(operands[operands.len() - 1]);
                pairs.map(|(a, b)| operate(meaning, ty, (*a)?, (*b)?)).collect()
            }
        }
    }

    /// The law that a candidate is, if it is a rule in some direction; or else a row that refutes it.
    pub fn validate(&self, candidate: Equation, rows: &Rows) -> Result<Option<Law>, usize> {
        let (ty, left, right) =
            (self.type_of(&candidate.left), self.values(&candidate.left, rows), self.values(&candidate.right, rows));
        if let Some(row) = first_loss(ty, &left, &right) {
            return Err(row);
        }
        let reversed = candidate.reversed();
        let is_reversible = reversed.is_rule() && first_loss(ty, &right, &left).is_none();
        Ok(match candidate.is_rule() {
            true => Some(Law { equation: candidate, both_ways: is_reversible }),
            false => is_reversible.then(|| Law { equation: reversed.standard(self.language), both_ways: false }),
        })
    }
}

/// A query's value in the distribution that starts at row `first`.
fn mean(ty: &Type, operands: &[&[Option<Word>]], rows: &Rows, first: usize) -> Option<Word> {
    let (mut total, mut sum) = (0.0, 0.0);
    for row in (first..first + rows.group).filter(|&row| rows.weights[row] > 0.0) {
        if operands.get(1).map_or(Some(1), |given| given[row])? == 1 {
            total += rows.weights[row];
            sum += rows.weights[row] * Value::of_scalar(ty, operands[0][row]?).number();
        }
    }
    (total > 0.0).then(|| from_real(sum / total))
}
