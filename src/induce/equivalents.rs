//! Other forms of an expression (section 5.2 of the equal-value thesis): it is run on made-up rows, and those are the
//! table. Agreement on samples is evidence, never proof.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::domain::Domain;
use super::formula::size;
use super::grammar::{Grammar, Term};
use super::search::{Bank, Counters, Hit, Order, Search, Tracer};
use super::space::Space;
use super::{Column, Context, Formula, Problem, Sampler, Settings, Table, WithSpace, induce, numbers_in};
use crate::syntax::{Diagnostic, Expr, Name, Op, Unary};
use crate::theory::{BUILTINS, Symbol, Type, Word};

/// How many rows are made up, and how many of them the expression must have a value on.
const SAMPLES: usize = 2000;
const FEWEST_SAMPLES: usize = 50;

/// The most forms that are traced from one class.
const MAX_FORMS: usize = 5000;

/// The work that one search for a smaller form may take.
const MAX_WORK: u64 = 3_000_000_000;

/// An expression, and the table that it makes.
pub struct Simplification {
    expr: Expr,
    pub table: Table,
}

pub struct Equivalents {
    /// Smallest first.
    pub forms: Vec<Formula>,
    /// Every form up to this size is there.
    pub complete_to: Option<usize>,
}

impl Simplification {
    /// The names that `expr` leaves free, and the theory's inputs in it, are its variables. The first have type `ty`,
    /// or else the first type that suits.
    pub fn new(context: &mut Context, expr: &Expr, ty: Option<Type>, seed: u64) -> Result<Self, Diagnostic> {
        let called = |name| expr.subterms().any(|part| part.op() == Op::Name(name) && !part.args().is_empty());
        let variable = |op| match op {
            Op::Name(name) => match context.theory.symbol(name) {
                Some(Symbol::Const(id)) => Some(&context.theory.consts[id.0])
                    .filter(|own| own.input && own.ty.is_scalar())
                    .map(|input| (name, Some(input.ty.clone()))),
                None if !called(name) && !BUILTINS.contains(&name.as_str()) => Some((name, None)),
                _ => None,
            },
            _ => None,
        };
        let variables = expr.free().into_iter().filter_map(variable).collect_vec();
        let types = ty.map_or(vec![Type::Real, Type::Int, Type::U32, Type::Bool], |ty| vec![ty]);
        let mut tables = types.into_iter().map(|ty| tabulate(context, expr, &variables, ty, seed));
        let first = tables.next().expect("there is a type to try");
        let table = first.or_else(|mistake| tables.find_map(Result::ok).ok_or(mistake))?;
        Ok(Simplification { expr: expr.clone(), table })
    }

    /// The constants and operators that the expression is written with, and the partners that undo those.
    fn own_primitives(&self, context: &Context) -> Vec<String> {
        let word = |part: &Expr| match part.op() {
            Op::Int(_) | Op::Real(_) => Some(part.to_string()),
            Op::If => Some("if".into()),
            Op::Unary(operator) => Some(if operator == Unary::Negate { "neg" } else { "not" }.into()),
            Op::Binary(operator) => Some(operator.symbol().into()),
            Op::Name(name) if self.table.inputs.iter().all(|column| column.name != name) => Some(name.to_string()),
            _ => None,
        };
        let partners = |word: String| match word.as_str() {
            "+" | "-" => vec!["add".into(), "sub".into()],
            "*" | "/" if self.table.ty == Type::Real => vec!["mul".into(), "div".into()],
            _ => vec![word],
        };
        let is_known = |word: &String| {
            let is_own = context.own().iter().any(|own| own.name.as_str() == word);
            let is_number = word.parse::<i128>().is_ok() && self.table.ty != Type::Bool
                || (word == "pi" || word.parse::<f64>().is_ok()) && self.table.ty == Type::Real;
            is_own || is_number || Grammar::default().add_operator(word, std::slice::from_ref(&self.table.ty))
        };
        self.expr.subterms().filter_map(word).flat_map(partners).filter(is_known).unique().collect()
    }

    /// The expression's own values have lost digits wherever its terms cancel.
    fn tolerance(&self) -> Option<f64> {
        (self.table.target.ty == Type::Real).then_some(1e-9)
    }

    /// More rows like the table's, which are not among those.
    pub fn fresh_rows(&self, context: &Context, seed: u64, count: usize) -> Vec<Vec<Word>> {
        let known: FxHashSet<_> = self.table.input_rows().collect();
        let mut rows = made_up(context, &self.expr, &self.table.inputs, !seed, count);
        rows.retain(|row| !known.contains(row));
        rows
    }

    /// A form with fewer operators than `start`, which is one of the expression's. Where the whole is too large to
    /// search for, each `let` and the body are taken in turn.
    pub fn smaller_than(
        &self,
        start: &Expr,
        context: &mut Context,
        settings: &Settings,
        counters: &Counters,
    ) -> Result<Option<Expr>, Diagnostic> {
        if !self.table.target.ty.is_scalar() {
            return Ok(None);
        }
        let more: &[&str] = if self.table.ty == Type::Real { &["abs", "min", "max"] } else { &[] };
        let usual =
            Grammar::default_primitives(&self.table.ty).split(',').chain(more.iter().copied()).map(String::from);
        let primitives =
            settings.primitives.clone().unwrap_or_else(|| usual.chain(self.own_primitives(context)).unique().collect());
        let settings = Settings {
            primitives: Some(primitives),
            max_work: settings.max_work.or(Some(MAX_WORK)),
            tolerance: self.tolerance(),
            ..settings.clone()
        };
        match smaller(context, &self.table, start, &settings, counters)? {
            None if start.op() == Op::Let => {
                step_by_step(context, self.table.clone(), start, &settings, counters).map(Some)
            }
            whole => Ok(whole),
        }
    }

    /// Every form up to the size that `settings` allows, or else the expression's own.
    pub fn all(
        &self,
        context: &mut Context,
        settings: &Settings,
        counters: &Counters,
    ) -> Result<Equivalents, Diagnostic> {
        if !self.table.target.ty.is_scalar() {
            let message = format!(
                "only the forms of a number, a `Bool` or an enumeration's value can be listed, not of a `{}`",
                self.table.target.ty
            );
            return Err(Diagnostic::new(self.expr.span(), message));
        }
        let primitives = Some(settings.primitives.clone().unwrap_or_else(|| self.own_primitives(context)));
        let settings = Settings {
            primitives,
            max_level: settings.max_level.or(Some(size(&self.expr))),
            tolerance: self.tolerance(),
            ..settings.clone()
        };
        let problem = Problem::new(context, &self.table, &settings)?;
        let (terms, complete_to) = problem.with_space(context, EveryForm { settings: &settings, counters })?;
        let forms = terms
            .iter()
            .filter_map(|term| Formula::score(context, &self.table, &settings, &problem.grammar.expr(term)));
        Ok(Equivalents {
            forms: forms.filter(|form| form.fits).unique_by(|form| form.formula.clone()).collect(),
            complete_to,
        })
    }
}

/// Up to `count` different rows. Some have the numbers that `expr` and the theory are written with.
fn made_up(context: &Context, expr: &Expr, inputs: &[Column], seed: u64, count: usize) -> Vec<Vec<Word>> {
    let bodies = context.theory.items.iter().filter_map(|item| item.definition()?.body.as_ref());
    let notable = numbers_in(bodies.chain([expr]));
    let mut sampler = Sampler { rng: fastrand::Rng::with_seed(seed), records: &context.records };
    (0..count).map(|_| sampler.any_row(inputs, &notable)).unique().collect()
}

fn tabulate(
    context: &mut Context,
    expr: &Expr,
    variables: &[(Name, Option<Type>)],
    ty: Type,
    seed: u64,
) -> Result<Table, Diagnostic> {
    let column = |name: Name, ty: &Type| Column::new(name, if ty.is_int() { Type::Int } else { ty.clone() });
    let inputs = variables.iter().map(|(name, own)| column(*name, own.as_ref().unwrap_or(&ty))).collect_vec();
    let rows = made_up(context, expr, &inputs, seed, SAMPLES);
    let parameters = inputs.iter().map(|input| (input.name, input.ty.clone())).collect();
    let (result, values) = context.evaluate(expr, parameters, Some(&ty), rows.iter().cloned())?;
    let ty = inputs
        .iter()
        .map(|input| &input.ty)
        .chain([&result])
        .filter(|ty| ty.is_number())
        .min_by_key(|ty| ty.is_int())
        .map_or(Type::Bool, |ty| column(Name::new(""), ty).ty);
    let target = column(Name::new("value"), if result.is_int() && ty == Type::Real { &ty } else { &result });
    let mut table = Table::new(inputs, target, ty);
    for (row, value) in rows.iter().zip(values).filter_map(|(row, value)| Some((row, value?))) {
        table.push(
            row,
            if table.target.ty == Type::Real { value.number().to_bits() } else { value.scalar().unwrap_or(0) },
        );
    }
    if table.rows() < FEWEST_SAMPLES.min(rows.len()) {
        return Err(Diagnostic::new(
            expr.span(),
            format!("this has a value on only {} of {} samples", table.rows(), rows.len()),
        ));
    }
    Ok(table)
}

/// A smaller form of `expr`, whose values are the table's target.
fn smaller(
    context: &mut Context,
    table: &Table,
    expr: &Expr,
    settings: &Settings,
    counters: &Counters,
) -> Result<Option<Expr>, Diagnostic> {
    let Some(most) = size(expr).checked_sub(1) else { return Ok(None) };
    let settings =
        Settings { max_level: Some(settings.max_level.map_or(most, |own| own.min(most))), ..settings.clone() };
    Ok(induce(context, table, &settings, counters)?.fit().map(|formula| formula.expr.clone()))
}

/// Each value that a `let` names joins the table's inputs, for the steps after it.
fn step_by_step(
    context: &mut Context,
    mut table: Table,
    expr: &Expr,
    settings: &Settings,
    counters: &Counters,
) -> Result<Expr, Diagnostic> {
    let (Op::Let, [variable, value, body]) = (expr.op(), expr.args()) else {
        return Ok(smaller(context, &table, expr, settings, counters)?.unwrap_or_else(|| expr.clone()));
    };
    let (Op::Name(name), (ty, _)) =
        (variable.op(), context.evaluate(value, table.parameters(), None, std::iter::empty())?)
    else {
        return Ok(expr.clone());
    };
    let step = Table { target: Column::new(name, ty), ..table.clone() };
    let words = context
        .predict(&step, value, table.input_rows())
        .and_then(|words| words.into_iter().collect::<Option<Vec<_>>>());
    let Some(words) = words.filter(|_| step.target.ty == table.ty) else { return Ok(expr.clone()) };
    let step = Table { target: Column { words, ..step.target }, ..step };
    let value = smaller(context, &step, value, settings, counters)?.unwrap_or_else(|| value.clone());
    table.inputs.retain(|input| input.name != name);
    table.inputs.push(step.target);
    let body = step_by_step(context, table, body, settings, counters)?;
    Ok(if body.free().contains(&variable.op()) { expr.with_args([variable.clone(), value, body]) } else { body })
}

struct EveryForm<'e> {
    settings: &'e Settings,
    counters: &'e Counters,
}

impl WithSpace for EveryForm<'_> {
    type Output = (Vec<Term>, Option<usize>);

    fn work<D: Domain>(self, space: &Space<D>) -> Self::Output {
        let limits = &self.settings.limits;
        let key_rows = Search::new(space, Order::Size, &[], &[], limits.clone(), self.counters).bank.key_rows;
        let mut bank = Bank::new(space, Order::Size, space.leaf_terms(), key_rows, true);
        let (mut terms, mut complete_to, mut is_complete) = (Vec::new(), None, true);
        loop {
            let (level, rows) = (bank.top(), space.sample(32));
            let opened = bank.open(space.sort, level);
            let meets = |&place: &usize| {
                bank.key_rows
                    .iter()
                    .enumerate()
                    .all(|(lane, &row)| D::holds(space.goal[row], opened.value(place, lane)))
            };
            let mut tracer = Tracer::new(&bank, &rows, true, MAX_FORMS);
            for place in (0..opened.numbers.len()).filter(meets) {
                let forms = tracer.trace(&Hit::Class(bank.member(space.sort, level, place)));
                terms.extend(forms.iter().filter(|form| space.meets_all(&form.1, &rows)).map(|form| form.0.clone()));
            }
            is_complete &= !tracer.cut_short;
            complete_to = is_complete.then_some(level).or(complete_to);
            let bytes = bank
                .next_candidates()
                .map_or(u64::MAX, |next| bank.bytes() as u64 + next * (24 + bank.opened_bytes() as u64));
            if Some(level) >= self.settings.max_level || bytes > limits.memory || !bank.grow(&limits.stop) {
                return (terms, complete_to);
            }
        }
    }
}
