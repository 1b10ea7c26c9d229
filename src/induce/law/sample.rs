//! A table as the search for laws sees it: shuffled, with some rows held out, and in dimensionless groups if it has units.

use itertools::Itertools;

use super::fit::lanes::{extent, mapped, zipped};
use super::fit::{Data, Noise};
use super::form::{Base, Function, Number, Product};
use super::groups::Groups;
use super::{Fitting, Quest};
use crate::induce::{Column, Context, Settings, Table};
use crate::syntax::{Diagnostic, Expr, Op};
use crate::theory::{Type, Word};

/// With fewer rows than this, none can be spared, and each is left out in turn.
const FEWEST_TO_HOLD_OUT: usize = 100;

/// One row in this many is held out, and so are all beyond the most that are fitted to.
const HELD_OUT: usize = 10;
pub const MAX_FITTED: usize = 20_000;

/// Fewer rows are taken from a wide table.
const MAX_CELLS: usize = 2_000_000;

/// The primitives that every law may have.
const ALWAYS: &str = "const add sub mul div neg recip square sqrt pow pi + - * / **";

/// In print, one more mention of a column is worth it to be rid of a fraction within a fraction.
const COLUMN_BITS: f64 = 3.0;

pub struct Sample {
    /// The rows that are fitted to, and then as many again at most of those that are not.
    pub all: Data,
    pub fitted: Data,
    /// Where those of `all` are in the table.
    pub rows: Vec<usize>,
    /// How many rows were taken, usable or not.
    pub taken: usize,
    /// What each of the table's columns, and each pseudo-variable, is written as.
    leaves: Vec<Expr>,
    /// What the columns of the data, and the target, are in terms of those.
    groups: Groups,
    positive: Vec<bool>,
}

impl Column {
    /// As a number.
    fn leaf(&self) -> Expr {
        let name = Expr::leaf(Op::Name(self.name));
        if self.ty.is_number() { name } else { Expr::builtin("int", [name]) }
    }
}

impl Sample {
    pub fn new(
        context: &mut Context,
        table: &Table,
        settings: &Settings,
        fitting: &Fitting,
    ) -> Result<Sample, Diagnostic> {
        let has_target = !matches!(fitting.quest, Quest::Invariants);
        if fitting.units.is_some() && !has_target {
            return Err(Diagnostic::unplaced("units apply to a formula for one column, and not to invariants")
                .hint("name that column with `--target`, or leave out `--units`"));
        }
        let mut rows = (0..table.rows()).collect_vec();
        fastrand::Rng::with_seed(settings.seed).shuffle(&mut rows);
        rows.truncate((2 * MAX_FITTED).min(MAX_CELLS / (table.inputs.len() + 1)));
        let pick = |column: &Column| rows.iter().map(|&row| column.number(row)).collect_vec();
        let (mut leaves, mut columns): (Vec<_>, Vec<_>) = table
            .columns()
            .take(table.inputs.len() + usize::from(!has_target))
            .map(|column| (column.leaf(), pick(column)))
            .unzip();
        for expr in &settings.pseudo_variables {
            let inputs = rows.iter().map(|&row| table.input_row(row));
            let lacking = |row: usize| Diagnostic::new(table.spans[row], format!("`{expr}` is not a number here"));
            let values = numbers(context, table, expr, inputs)?.into_iter().zip(&rows);
            columns.push(values.map(|(value, &row)| value.ok_or_else(|| lacking(row))).try_collect()?);
            leaves.push(expr.clone());
        }
        let slack = table.slack(settings.tolerance);
        let slack = rows.iter().map(|&row| slack[row]).collect_vec();
        let plain = Data::new(columns, pick(&table.target), slack, functions(settings)?);
        let mut groups = match &fitting.units {
            Some(units) => Groups::dimensionless(units, &plain, table)?,
            None => Groups::plain(leaves.len()),
        };
        groups.columns.retain(|group| {
            let (low, high) = extent(&plain.values(group));
            high - low > 1e-12 * high.abs()
        });
        let carrier = plain.values(&groups.carrier);
        let per_carrier = |values: &[f64]| zipped(values, &carrier, |value, carrier| value / carrier);
        let (columns, target) =
            (groups.columns.iter().map(|group| plain.values(group)).collect_vec(), per_carrier(&plain.target));
        let usable = (0..rows.len())
            .filter(|&row| columns.iter().chain([&target]).all(|column| column[row].is_finite()))
            .collect_vec();
        if usable.is_empty() {
            return Err(Diagnostic::unplaced("no row has a value for each dimensionless group of these columns"));
        }
        let mut all = Data::new(columns, target, mapped(&per_carrier(&plain.slack), f64::abs), plain.functions.clone());
        let (noise, deviations) = match &table.uncertainties {
            Some(own) => (Noise::Given, rows.iter().map(|&row| own[row]).collect()),
            None => (Noise::Even, vec![1.0; rows.len()]),
        };
        (all.noise, all.weights) = (noise, mapped(&per_carrier(&deviations), |deviation| 1.0 / deviation.abs()));
        all.carrier = mapped(&carrier, f64::abs);
        let (all, rows) = (all.subset(&usable), usable.iter().map(|&at| rows[at]).collect_vec());
        let held_out = if rows.len() >= FEWEST_TO_HOLD_OUT && matches!(fitting.quest, Quest::Law | Quest::Constants(..))
        {
            rows.len() / HELD_OUT
        } else {
            0
        };
        let fitted = all.first((rows.len() - held_out).min(MAX_FITTED));
        Ok(Sample { all, fitted, rows, taken: plain.rows(), leaves, groups, positive: plain.positive })
    }

    /// Whether each of the table's rows is held out. None is in a small table.
    pub fn held_out(&self, table: &Table) -> Vec<bool> {
        let mut held_out = vec![self.fitted.rows() < self.all.rows(); table.rows()];
        self.rows[..self.fitted.rows()].iter().for_each(|&row| held_out[row] = false);
        held_out
    }

    /// The fitted rows with their columns shuffled apart. A pseudo-variable is worked out again from the shuffled
    /// columns, or what defines it would pass for an invariant.
    pub fn shuffled(&self, context: &mut Context, table: &Table) -> Result<Data, Diagnostic> {
        let (mut data, mut rng) = (self.fitted.clone(), fastrand::Rng::with_seed(0));
        let rows = &self.rows[..data.rows()];
        // For each of the table's columns, the row that each of its cells now comes from.
        let mut sources = vec![rows.to_vec(); table.inputs.len() + 1];
        for (column, leaf) in self.groups.columns.iter().flat_map(Product::columns).enumerate() {
            let values = if let Some(own) = table.columns().nth(leaf) {
                rng.shuffle(&mut sources[leaf]);
                sources[leaf].iter().map(|&row| own.number(row)).collect()
            } else {
                let inputs = (0..rows.len())
                    .map(|at| table.inputs.iter().zip(&sources).map(|(own, rows)| own.words[rows[at]]).collect());
                let values = numbers(context, table, &self.leaves[leaf], inputs)?;
                values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()
            };
            data.set_column(column, values);
        }
        Ok(data)
    }

    /// The formula for the target that a form stands for.
    pub fn formula(&self, form: &Product) -> Expr {
        self.written(form, self.groups.carrier.clone())
    }

    /// A form of the data's columns, in the table's terms.
    pub fn expr(&self, form: &Product) -> Expr {
        self.written(form, Product::one())
    }

    fn written(&self, form: &Product, carrier: Product) -> Expr {
        // A fitted power stays on a group as a whole, so that rounding it cannot upset the units.
        let group = |at: usize, power: Number| match power.is_free() {
            true => Base::Column(self.leaves.len() + at),
            false => Base::Sum(vec![self.groups.columns[at].clone()]),
        };
        let exprs = self.groups.columns.iter().map(|group| group.expr(&self.leaves));
        let (exprs, positive) =
            (self.leaves.iter().cloned().chain(exprs).collect_vec(), [&self.positive[..], &self.all.positive].concat());
        let form = carrier.times(form.substituted(&group)).normal();
        form.with_factors_shared(&vec![COLUMN_BITS; exprs.len()], &positive, COLUMN_BITS)
            .with_signs_shared()
            .expr(&exprs)
    }
}

/// A pseudo-variable's value on each of these rows of inputs, where that is a number.
fn numbers(
    context: &mut Context,
    table: &Table,
    expr: &Expr,
    inputs: impl Iterator<Item = Vec<Word>>,
) -> Result<Vec<Option<f64>>, Diagnostic> {
    let (ty, values) = context.evaluate(expr, table.parameters(), Some(&Type::Real), inputs)?;
    Ok(values.into_iter().map(|value| value.filter(|_| ty.is_number()).map(|value| value.number())).collect())
}

/// Those among the primitives, or all.
fn functions(settings: &Settings) -> Result<Vec<Function>, Diagnostic> {
    let Some(words) = &settings.primitives else { return Ok(Function::all().collect()) };
    let known = || Function::all().map(Function::name).chain(ALWAYS.split(' '));
    match words.iter().find(|word| word.parse::<f64>().is_err() && known().all(|own| own != *word)) {
        Some(word) => {
            Err(Diagnostic::unplaced(format!("a law with fitted constants cannot have the primitive `{word}`"))
                .suggest(word, known())
                .hint(format!("it has arithmetic, and any of {}", Function::all().map(Function::name).join(", "))))
        }
        None => Ok(Function::all().filter(|function| words.iter().any(|word| word == function.name())).collect()),
    }
}
