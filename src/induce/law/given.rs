//! Fits the constants of a formula that the user gives. It may be any expression, so it is run as compiled code.

use std::cell::RefCell;

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;
use serde::Serialize;

use super::fit::lanes::{dot, finite_or_zero, rms, typical, zipped};
use super::fit::{Curve, Data, Effort, covariance, deviation, minimise};
use super::form::decimal;
use super::sample::Sample;
use super::search::Means;
use crate::compile::{Code, Meter};
use crate::eval::{Limits, Machine, Native};
use crate::induce::numeric::rounded;
use crate::induce::{Context, Table};
use crate::syntax::{Diagnostic, Expr, Name, Op};
use crate::theory::{BUILTINS, FunctionId, Type, Value};

/// First guesses are tried on this many rows, in batches, until so many in all or until several agree on the best.
const ROWS: usize = 96;
const BATCH: u64 = 32;
const MAX_GUESSES: u64 = 640;
const AGREEING: usize = 12;

const STEP: f64 = 1e-7;
const MAX_TICKS: u64 = 1_000_000;

#[derive(Clone, Debug, Serialize)]
pub struct Constant {
    pub name: String,
    pub value: f64,
    /// `None` if the rows do not fix it.
    pub standard_error: Option<f64>,
}

pub struct Given {
    pub expr: Expr,
    pub constants: Vec<Constant>,
    pub values: Vec<f64>,
    pub left_out: Vec<f64>,
}

struct Compiled<'c> {
    machine: RefCell<Machine<'c>>,
    function: FunctionId,
    inputs: &'c [(Name, Value)],
    rows: &'c [Vec<Value>],
    data: &'c Data,
    parameters: Vec<f64>,
}

impl Compiled<'_> {
    fn values(&self, parameters: &[f64]) -> Vec<f64> {
        let (mut machine, mut args) =
            (self.machine.borrow_mut(), parameters.iter().map(|&value| Value::Real(value.into())).collect_vec());
        let value = |row: &Vec<Value>| {
            args.splice(parameters.len().., row.iter().cloned());
            machine.apply_function(self.function, self.inputs, &args).ok().map(|value| value.number())
        };
        let values = self.rows[..self.data.rows()].iter().map(value).collect::<Option<_>>();
        values.unwrap_or_else(|| vec![f64::NAN; self.data.rows()])
    }

    /// Cuts each parameter to the fewest digits that keep about this `error`.
    fn round_off(&mut self, error: f64) {
        let enough = error * (1.0 + 0.01 / self.data.rows() as f64) + 1e-14;
        for at in 0..self.parameters.len() {
            let value = self.parameters[at];
            for digits in 4..18 {
                self.parameters[at] = rounded(value, digits);
                if rms(&self.residuals()) <= enough {
                    break;
                }
            }
        }
    }
}

impl Curve for Compiled<'_> {
    fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    fn set(&mut self, parameters: &[f64]) {
        self.parameters.copy_from_slice(parameters);
    }

    fn residuals(&self) -> Vec<f64> {
        self.data.residuals(&self.values(&self.parameters))
    }

    fn slopes(&self) -> Vec<Vec<f64>> {
        let here = self.residuals();
        let slope = |at: usize| {
            let (mut moved, step) = (
                self.parameters.clone(),
                STEP * Some(self.parameters[at].abs()).filter(|size| size.is_normal()).unwrap_or(1.0),
            );
            moved[at] += step;
            zipped(&self.data.residuals(&self.values(&moved)), &here, |there, here| {
                finite_or_zero((there - here) / step)
            })
        };
        (0..self.parameters.len()).map(slope).collect()
    }
}

/// `starts` has first guesses for some of the constants.
pub fn fit(
    context: &mut Context,
    table: &Table,
    sample: &Sample,
    formula: &Expr,
    starts: &[(String, f64)],
    means: Means,
) -> Result<Given, Diagnostic> {
    let (data, used) = (&sample.fitted, table.used_by(formula));
    let names = constant_names(context, table, formula, starts)?;
    if names.len() > data.rows() {
        return Err(Diagnostic::new(
            formula.span(),
            format!("{} constants cannot be fitted to fewer rows", names.len()),
        ));
    }
    let parameters =
        names.iter().map(|&name| (name, Type::Real)).chain(used.iter().map(|column| (column.name, column.ty.clone())));
    let function = context
        .theory
        .add_expression(formula, parameters.collect(), Some(&Type::Real))
        .map_err(|mut mistakes| mistakes.remove(0))?;
    if !context.theory.function(function).result.is_number() {
        return Err(Diagnostic::new(formula.span(), "this formula does not give a number"));
    }
    let cells =
        |&row: &usize| used.iter().filter_map(|column| context.records.value(&column.ty, column.words[row])).collect();
    let (rows, code) =
        (sample.rows.iter().map(cells).collect_vec(), Code::compile(context.theory, &[function], Meter::Total)?);
    let curve = |data, parameters| {
        let machine =
            Machine::new(context.theory, Some(&code as &dyn Native), Limits { ticks: MAX_TICKS, ..Limits::default() });
        Compiled { machine: machine.into(), function, inputs: &context.inputs, rows: &rows, data, parameters }
    };
    let few = data.first(ROWS.max(4 * names.len()));
    let sizes = data
        .columns
        .iter()
        .chain([&data.target])
        .map(|values| typical(values))
        .flat_map(|size| [1.0, size, 1.0 / size])
        .collect_vec();
    let guess = |number: u64| {
        let mut rng = fastrand::Rng::with_seed(number);
        let first = |name: &Name| match starts.iter().rfind(|start| start.0 == name.as_str()) {
            Some(start) => start.1,
            None if number == 0 => 1.0,
            None => {
                sizes[rng.usize(..sizes.len())]
                    * (7.0 * rng.f64() - 3.0).exp()
                    * if rng.u8(..5) == 0 { -1.0 } else { 1.0 }
            }
        };
        let mut curve = curve(&few, names.iter().map(first).collect());
        (OrderedFloat(minimise(&mut curve, Effort::USUAL)), curve.parameters)
    };
    let mut fitted = curve(data, best_guess(guess, means));
    let error = minimise(&mut fitted, Effort::FULL);
    if !error.is_finite() {
        return Err(Diagnostic::new(
            formula.span(),
            "no constants were found that give this formula a value on every row",
        )
        .hint("`--start NAME=VALUE` gives a first guess"));
    }
    let (slopes, noise) = (fitted.slopes(), deviation(error, data.rows(), names.len()));
    let spreads = covariance(&slopes).map(|own| own.diagonal());
    fitted.round_off(error);
    let constant = |(at, name): (usize, &Name)| {
        let variance = spreads
            .as_ref()
            .map(|own| own[at])
            .filter(|variance| (1e-200..1e11).contains(&(variance * dot(&slopes[at], &slopes[at]))));
        Constant {
            name: name.to_string(),
            value: fitted.parameters[at],
            standard_error: variance.filter(|_| data.rows() > names.len()).map(|own| own.sqrt() * noise),
        }
    };
    let constants = names.iter().enumerate().map(constant).collect_vec();
    let literal = |value: f64| if value < 0.0 { decimal(value) } else { Expr::real(value) };
    let expr = names
        .iter()
        .zip(&fitted.parameters)
        .fold(formula.clone(), |expr, (&name, &value)| expr.substitute(Op::Name(name), &literal(value)));
    Ok(Given {
        expr,
        constants,
        values: fitted.values(&fitted.parameters),
        left_out: data.left_out(&fitted.residuals(), slopes),
    })
}

/// The names in `formula` that mean nothing yet.
fn constant_names(
    context: &Context,
    table: &Table,
    formula: &Expr,
    starts: &[(String, f64)],
) -> Result<Vec<Name>, Diagnostic> {
    let (free, used) = (formula.free(), table.used_by(formula));
    let is_new = |name: &Name| {
        context.theory.symbol(*name).is_none()
            && !BUILTINS.contains(&name.as_str())
            && used.iter().all(|column| column.name != *name)
    };
    let leaves = formula.subterms().filter(|part| part.args().is_empty() && free.contains(&part.op()));
    let names = leaves
        .filter_map(|leaf| if let Op::Name(name) = leaf.op() { Some(name) } else { None })
        .filter(is_new)
        .unique()
        .collect_vec();
    if names.contains(&table.target.name) {
        return Err(Diagnostic::new(
            formula.span(),
            format!("the formula for `{}` cannot use that column", table.target.name),
        ));
    }
    if let Some((stray, _)) = starts.iter().find(|start| !names.contains(&Name::new(&start.0))) {
        return Err(Diagnostic::new(formula.span(), format!("the formula has no constant `{stray}`"))
            .suggest(stray, names.iter().map(|name| name.as_str())));
    }
    Ok(names)
}

/// `guess` gives the error and the constants that a fit comes to from the first guess of each number.
fn best_guess(guess: impl Fn(u64) -> (OrderedFloat<f64>, Vec<f64>) + Sync, means: Means) -> Vec<f64> {
    let mut found = Vec::new();
    let is_as_good = |own: f64, best: f64| own.is_finite() && own <= best * 1.001 + 1e-9;
    for batch in 0..MAX_GUESSES / BATCH {
        found.par_extend(
            (batch * BATCH..(batch + 1) * BATCH)
                .into_par_iter()
                .filter(|&number| number == 0 || !means.is_stopped())
                .map(&guess),
        );
        found.sort_by_key(|own| own.0);
        if *found[0].0 < 1e-9 || *found[0].0 < 0.5 && is_as_good(*found[AGREEING.min(found.len() - 1)].0, *found[0].0) {
            break;
        }
    }
    // Where signs and whole turns make no difference, small positive constants are the ones meant.
    let plainness = |own: &&(_, Vec<f64>)| {
        (
            own.1.iter().filter(|value| **value < 0.0).count(),
            OrderedFloat(own.1.iter().map(|value| value.abs()).sum::<f64>()),
        )
    };
    let best = found.iter().filter(|own| is_as_good(*own.0, *found[0].0)).min_by_key(plainness);
    best.unwrap_or(&found[0]).1.clone()
}
