//! Laws as the text of rules.

use std::fmt;

use indicatif::HumanCount;
use serde::Serialize;

use super::evaluate::Evaluator;
use super::language::Action;
use super::term::{Equation, Head, Term};
use crate::induce::Meaning;
use crate::rewrite::present;
use crate::syntax::{Binary, Expr, Name, Op, Unary};
use crate::theory::{Primitive, Type, Value};
use crate::verify::literal;

#[derive(Clone, Serialize)]
pub struct Found {
    pub name: String,
    pub left: String,
    pub right: String,
    pub both_ways: bool,
    pub conditions: Vec<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Whether it is kept to holes that cannot fail, and so does less than the law that it came from.
    #[serde(skip)]
    pub is_narrowed: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "checked", content = "cases", rename_all = "snake_case")]
pub enum Evidence {
    Exhaustively(usize),
    OnSamples(usize),
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.evidence {
            Evidence::Exhaustively(1) => writeln!(f, "# Checked exhaustively: it has one case.")?,
            Evidence::Exhaustively(count) => {
                writeln!(f, "# Checked exhaustively, on all {} cases.", HumanCount(count as u64))?
            }
            Evidence::OnSamples(count) => writeln!(f, "# Checked on {} samples.", HumanCount(count as u64))?,
        }
        write!(f, "rule {}: {} {} {}", self.name, self.left, if self.both_ways { "<=>" } else { "=>" }, self.right)?;
        if !self.conditions.is_empty() {
            write!(f, "\n  where {}", self.conditions.join(", "))?;
        }
        writeln!(f)
    }
}

/// How a law is written.
#[derive(Clone, Copy)]
pub struct Form<'f> {
    pub equation: &'f Equation,
    pub both_ways: bool,
    pub holes: Holes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holes {
    Untyped,
    Typed,
    Atoms,
}

pub struct Writer<'w, 'e> {
    pub evaluator: &'w Evaluator<'e>,
    pub form: Form<'w>,
}

impl Writer<'_, '_> {
    pub fn rule(&self, evidence: Evidence) -> Found {
        let (both_ways, is_narrowed) = (self.form.both_ways, self.form.holes == Holes::Atoms);
        let (language, Equation { left, right }) = (self.evaluator.language, self.form.equation);
        let mut conditions = Vec::new();
        for variable in self.form.equation.variables() {
            let (hole, kind) = (self.hole(variable), language.variables[variable]);
            let is_typed = self.form.holes == Holes::Untyped
                || self.types(left, variable) && (!both_ways || self.types(right, variable));
            conditions.extend((!is_typed).then(|| format!("{hole}: {}", language.sorts[kind.sort])));
            conditions.extend(
                (kind.is_fixed || is_narrowed)
                    .then(|| format!("{}({hole})", if is_narrowed { "atom" } else { "fixed" })),
            );
        }
        let word = match language.action(left.head) {
            Some(Action::Plain(meaning)) => meaning.word(),
            Some(Action::Query(name)) => name.as_str(),
            None => "",
        };
        let is_global = |name| self.evaluator.context.theory.symbol(name).is_some();
        let [left, right] = [left, right].map(|side| present(&[], &self.expr(side), &is_global).1.to_string());
        Found { name: word.into(), left, right, both_ways, conditions, evidence, is_narrowed }
    }

    /// Whether `term` settles the type of a variable, so that no condition has to.
    fn types(&self, term: &Term, variable: usize) -> bool {
        let language = self.evaluator.language;
        term.parts().into_iter().any(|part| match language.action(part.head) {
            Some(Action::Query(_)) => part.variables().contains(&variable),
            Some(Action::Plain(meaning)) if matches!(meaning, Meaning::Own(..)) || self.lazy(meaning).is_some() => {
                part.operands.iter().any(|operand| operand.head == Head::Variable(variable))
            }
            _ => false,
        })
    }

    /// Events are written with `and`, `or` and `not`, so rules about them must be too.
    fn lazy(&self, meaning: Meaning) -> Option<Op> {
        let op = match meaning {
            Meaning::Primitive(Primitive::BitAnd) => Op::Binary(Binary::And),
            Meaning::Primitive(Primitive::BitOr) => Op::Binary(Binary::Or),
            Meaning::Primitive(Primitive::Complement) => Op::Unary(Unary::Not),
            _ => return None,
        };
        self.evaluator.language.has_queries.then_some(op)
    }

    fn hole(&self, variable: usize) -> Expr {
        let letters = ('a'..='z').filter(|letter| *letter != 'g');
        let letter = letters.zip(self.form.equation.variables()).find(|own| own.1 == variable).map_or('z', |own| own.0);
        Expr::leaf(Op::Hole(Name::new(&letter.to_string())))
    }

    fn expr(&self, term: &Term) -> Expr {
        let (context, ty) = (self.evaluator.context, self.evaluator.type_of(term));
        let mut operands = term.operands.iter().map(|operand| self.expr(operand));
        match (term.head, self.evaluator.language.action(term.head)) {
            (Head::Variable(variable), _) => self.hole(variable),
            (Head::Literal(_, word), _) => match context.records.value(ty, word).unwrap_or(Value::Word(word)) {
                // `-1` is all ones in either kind of word.
                _ if ty.is_word() => {
                    let signed = if *ty == Type::U32 { i64::from(word as i32) } else { word as i64 };
                    Expr::leaf(Op::Int(i16::try_from(signed).map_or(word.into(), i128::from)))
                }
                Value::Real(number) if number.0 == std::f64::consts::PI => Expr::builtin("pi", []),
                // As an `Int`, it matches both kinds of number.
                Value::Real(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                    Expr::leaf(Op::Int(number.0 as i128))
                }
                value => literal(context.theory, &value, ty),
            },
            (_, Some(Action::Plain(meaning))) => match self.lazy(meaning) {
                Some(op) => Expr::new(op, operands),
                None => meaning.applied_to(operands),
            },
            (_, Some(Action::Query(name))) => {
                let (body, all) = (operands.next(), Expr::leaf(Op::Hole(Name::new("g"))));
                Expr::new(
                    Op::Builtin(name),
                    body.into_iter().chain([Expr::new(Op::Givens, [all].into_iter().chain(operands))]),
                )
            }
            (Head::Apply(_), None) => unreachable!("an operator has an action"),
        }
    }
}
