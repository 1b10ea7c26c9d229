//! Tables of examples.

mod cell;
mod fill;
mod layout;
mod limits;
mod marks;
mod read;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use read::Reading;

use super::Context;
use super::numeric::median;
use crate::syntax::{Diagnostic, Expr, Name, Op, Span};
use crate::theory::{Type, Word, from_real, real};

/// What floating-point arithmetic alone can do to a value, as a share of it.
const ROUNDING: f64 = 1e-11;

#[derive(Clone, Debug)]
pub struct Column {
    /// What formulas call it.
    pub name: Name,
    pub header: String,
    /// As the header gives it, or a row below that.
    pub unit: Option<String>,
    pub ty: Type,
    /// Scalars, or positions in a finite type.
    pub words: Vec<Word>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub inputs: Vec<Column>,
    pub target: Column,
    /// The type of its numbers.
    pub ty: Type,
    /// Where each row is written.
    pub spans: Vec<Span>,
    /// How far rounding for print may have moved a target: as a share of it, and absolutely.
    pub rounding: (f64, f64),
    /// The standard deviation of each target.
    pub uncertainties: Option<Vec<f64>>,
    /// The columns of text that were left out, and the number of rows that were for a missing cell.
    pub ignored: Vec<String>,
    pub skipped: usize,
    /// How many rows at the end were left out as totals.
    pub summaries: usize,
}

impl Column {
    pub fn new(name: Name, ty: Type) -> Column {
        Column { name, header: name.to_string(), unit: None, ty, words: Vec::new() }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name.as_str() == name || layout::is_called(&self.header, name)
    }

    /// Its value on a row; or if that is no number, the value's position in its type.
    pub fn number(&self, row: usize) -> f64 {
        if self.ty == Type::Real { real(self.words[row]) } else { self.words[row] as i64 as f64 }
    }

    fn with_words(&self, ty: Type, words: impl Iterator<Item = Word>) -> Column {
        Column { name: self.name, header: self.header.clone(), unit: self.unit.clone(), ty, words: words.collect() }
    }
}

impl Table {
    /// With no rows.
    pub fn new(inputs: Vec<Column>, target: Column, ty: Type) -> Table {
        Table {
            inputs,
            target,
            ty,
            spans: Vec::new(),
            rounding: (0.0, 0.0),
            uncertainties: None,
            ignored: Vec::new(),
            skipped: 0,
            summaries: 0,
        }
    }

    /// The inputs, and then the target.
    pub fn columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.inputs.iter().chain([&self.target])
    }

    pub fn parameters(&self) -> Vec<(Name, Type)> {
        self.inputs.iter().map(|column| (column.name, column.ty.clone())).collect()
    }

    pub fn input_rows(&self) -> impl Iterator<Item = Vec<Word>> {
        (0..self.rows()).map(|row| self.input_row(row))
    }

    pub fn input_row(&self, row: usize) -> Vec<Word> {
        self.inputs.iter().map(|column| column.words[row]).collect()
    }

    /// The inputs that `expr` uses.
    pub fn used_by(&self, expr: &Expr) -> Vec<&Column> {
        let free = expr.free();
        self.inputs.iter().filter(|column| free.contains(&Op::Name(column.name))).collect()
    }

    fn with_columns(
        &self,
        ty: Type,
        rows: impl Iterator<Item = usize> + Clone,
        change: impl Fn(&Column) -> Column,
    ) -> Table {
        Table {
            spans: rows.clone().map(|row| self.spans[row]).collect(),
            uncertainties: self.uncertainties.as_ref().map(|own| rows.map(|row| own[row]).collect()),
            rounding: self.rounding,
            ..Table::new(self.inputs.iter().map(&change).collect(), change(&self.target), ty)
        }
    }

    pub fn subset(&self, rows: &[usize]) -> Table {
        let pick = |column: &Column| column.with_words(column.ty.clone(), rows.iter().map(|&row| column.words[row]));
        self.with_columns(self.ty.clone(), rows.iter().copied(), pick)
    }

    /// With its `Int`s as `Real`s.
    pub fn as_reals(&self) -> Cow<'_, Table> {
        let widened = |column: &Column| match column.ty.is_int() {
            true => column.with_words(Type::Real, (0..self.rows()).map(|row| from_real(column.number(row)))),
            false => column.clone(),
        };
        if self.ty == Type::Real {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self.with_columns(Type::Real, 0..self.rows(), widened))
        }
    }

    pub fn with_target_as_input(&self) -> Table {
        let mut table = self.clone();
        table.inputs.push(self.target.clone());
        table
    }

    pub fn check_has_rows(&self) -> Result<(), Diagnostic> {
        if self.rows() == 0 { Err(Diagnostic::unplaced("the table has no complete row")) } else { Ok(()) }
    }

    pub fn rows(&self) -> usize {
        self.target.words.len()
    }

    /// The table for one of the inputs, without the columns that come `later`.
    pub fn aimed_at(&self, target: Name, later: &[Name]) -> Table {
        let target = self.inputs.iter().find(|column| column.name == target).unwrap_or(&self.target).clone();
        Table {
            inputs: self.inputs.iter().filter(|column| !later.contains(&column.name)).cloned().collect(),
            target,
            ..self.clone()
        }
    }

    pub fn push(&mut self, inputs: &[Word], target: Word) {
        self.inputs.iter_mut().zip(inputs).for_each(|(column, &word)| column.words.push(word));
        self.target.words.push(target);
        self.spans.push(Span::NOWHERE);
    }

    /// How far a formula's value may be from the target of each row.
    pub fn slack(&self, tolerance: Option<f64>) -> Vec<f64> {
        if self.target.ty != Type::Real {
            return vec![0.0; self.rows()];
        }
        let sizes = self.target.words.iter().map(|&word| real(word).abs());
        let typical = median(sizes.clone().filter(|&size| size > 0.0).step_by(self.rows() / 1000 + 1)).unwrap_or(1.0);
        let (share, amount) = tolerance.map_or(self.rounding, |share| (share, 0.0));
        // Zero has no size of its own to take a share of.
        sizes.map(|size| amount + share.max(ROUNDING) * if size > 0.0 { size } else { typical }).collect()
    }

    /// Fails if two rows have the same inputs and targets that no one value could meet.
    pub fn check_consistent(&self, context: &Context, tolerance: Option<f64>) -> Result<(), Diagnostic> {
        self.check_has_rows()?;
        let (slack, targets, mut firsts) = (self.slack(tolerance), &self.target.words, FxHashMap::default());
        let is_real = self.target.ty == Type::Real;
        for row in 0..self.rows() {
            let first = *firsts
                .entry(self.inputs.iter().map(|column| column.words[row]).collect::<smallvec::SmallVec<_, 4>>())
                .or_insert(row);
            if targets[row] != targets[first]
                && !(is_real && (real(targets[row]) - real(targets[first])).abs() <= slack[row] + slack[first])
            {
                let [here, there] = [row, first].map(|row| context.show(&self.target.ty, targets[row]));
                let message = format!(
                    "these rows contradict each other: they have the same inputs, but `{}` is {there} and then {here}",
                    self.target.header
                );
                let mistake = Diagnostic::new(self.spans[row], message).also_at(self.spans[first], "the first of them");
                return Err(if is_real {
                    mistake.hint("if the values are measured, add `const` to the primitives, or allow for that with `--tolerance`")
                } else {
                    mistake
                });
            }
        }
        Ok(())
    }
}
