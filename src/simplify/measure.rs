//! Runs a form on the samples, to see that it keeps the expression's values and what it costs.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::eval::{Limits, Machine};
use crate::induce::{Context, Sampler, Simplification, size};
use crate::rewrite::present;
use crate::syntax::{Diagnostic, Expr, Name};
use crate::theory::{Type, Value};
use crate::verify::close;

/// How many rows are made up beyond those that the search sees: like those, and with numbers far from the usual.
const FRESH_ROWS: usize = 8000;
const FAR_ROWS: usize = 1000;

/// What one row may take, and the ticks after which no more rows are run.
const MAX_TICKS: u64 = 100_000_000;
const ENOUGH_TICKS: u64 = 20_000_000;

/// Forms are ordered by these, in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    ticks: u64,
    operators: usize,
    length: usize,
}

impl Cost {
    /// Whether it is lower by more than spelling, and so worth giving up a proof for.
    pub fn is_clearly_below(self, other: Cost) -> bool {
        (self.ticks, self.operators) < (other.ticks, other.operators)
    }
}

/// Rows on which the expression has a value, each with that value.
pub struct Samples {
    parameters: Vec<(Name, Type)>,
    pub ty: Type,
    rows: Vec<(Vec<Value>, Value)>,
    /// How many of them, from the first, a cost is taken on. The rest are far out, and would swamp it.
    counted: usize,
}

impl Samples {
    /// With the expression's own cost.
    pub fn of(
        expr: &Expr,
        context: &mut Context,
        simplification: &Simplification,
        seed: u64,
    ) -> Result<(Self, Cost), Diagnostic> {
        let table = &simplification.table;
        let mut samples =
            Samples { parameters: table.parameters(), ty: table.target.ty.clone(), rows: Vec::new(), counted: 0 };
        let fresh = simplification.fresh_rows(context, seed, FRESH_ROWS);
        let mut sampler = Sampler { rng: fastrand::Rng::with_seed(seed), records: &context.records };
        let usual = fresh.into_iter().chain(table.input_rows()).collect_vec();
        let known: FxHashSet<_> = usual.iter().collect();
        let far = (0..FAR_ROWS)
            .map(|_| sampler.far_row(&table.inputs))
            .unique()
            .filter(|row| !known.contains(row))
            .collect_vec();
        let (mut rows, mut ticks, mut counted) = (Vec::new(), 0, 0);
        samples.ty = samples.with_runner(context, expr, Some(&table.target.ty), |run| {
            for (group, is_usual) in [(&usual, true), (&far, false)] {
                let mut spent = 0;
                for row in group {
                    let arguments = row
                        .iter()
                        .zip(&table.inputs)
                        .map(|(&word, column)| Value::of_scalar(&column.ty, word))
                        .collect_vec();
                    let (value, own) = run(&arguments);
                    if is_usual && value.is_some() {
                        (ticks, counted) = (ticks + own, counted + 1);
                    }
                    rows.extend(value.map(|value| (arguments, value)));
                    spent += own;
                    if spent > ENOUGH_TICKS && counted > 0 {
                        break;
                    }
                }
            }
        })?;
        samples.counted = counted;
        samples.rows = rows;
        let cost = samples.cost_of(expr, ticks);
        Ok((samples, cost))
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn mean_ticks(&self, cost: Cost) -> f64 {
        cost.ticks as f64 / self.counted.max(1) as f64
    }

    /// `form` as it must be written to stand alone, and its cost. A word made only of literals needs its type named.
    pub fn standing_alone(&self, context: &mut Context, form: Expr) -> Option<(Expr, Cost)> {
        let call = Expr::builtin(&self.ty.to_string().to_lowercase(), [form.clone()]);
        let named = self.ty.is_word().then(|| present(&[], &call, &|name| context.theory.symbol(name).is_some()).1);
        [form].into_iter().chain(named).find_map(|form| self.cost(context, &form).map(|cost| (form, cost)))
    }

    /// `None` if `form` is ill typed, or loses a value or changes one.
    pub fn cost(&self, context: &mut Context, form: &Expr) -> Option<Cost> {
        let mut ticks = None;
        let ty = self.with_runner(context, form, None, |run| {
            ticks = self.rows.iter().enumerate().try_fold(0, |ticks, (row, (arguments, wanted))| {
                let (value, own) = run(arguments);
                close(&value?, wanted, &self.ty).then_some(if row < self.counted { ticks + own } else { ticks })
            });
        });
        ty.ok().filter(|ty| ty.is_word() == self.ty.is_word())?.join(&self.ty)?;
        Some(self.cost_of(form, ticks?))
    }

    fn cost_of(&self, form: &Expr, ticks: u64) -> Cost {
        Cost { ticks, operators: size(form), length: form.subterms().count() }
    }

    /// Does `work` with a way to get the value and the ticks of `form`. Returns the type of that.
    fn with_runner(
        &self,
        context: &mut Context,
        form: &Expr,
        hint: Option<&Type>,
        work: impl FnOnce(&mut dyn FnMut(&[Value]) -> (Option<Value>, u64)),
    ) -> Result<Type, Diagnostic> {
        let added = context.theory.add_expression(form, self.parameters.clone(), hint);
        let id = added.map_err(|mut mistakes| mistakes.remove(0))?;
        let mut machine = Machine::new(context.theory, None, Limits { ticks: MAX_TICKS, ..Limits::default() });
        work(&mut |arguments| {
            (machine.apply_function(id, &context.inputs, arguments).ok(), machine.clock().iter().sum())
        });
        drop(machine);
        Ok(context.theory.functions.pop().expect("it was just added").result)
    }
}
