//! Reads a table from text as people save it.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cell::{has_unit, number, rounding, whole};
use super::fill::{Filled, Refusal, fill};
use super::layout::{Layout, identifier, split_unit};
use super::limits::check_length;
use super::{Column, Table};
use crate::induce::Context;
use crate::syntax::{Diagnostic, FileId, Name, Sources, Span};
use crate::theory::{Type, real};

/// What to read of a table.
#[derive(Default)]
pub struct Reading<'r> {
    /// The last column of numbers, if this is `None`.
    pub target: Option<&'r str>,
    /// All the other columns, if this is empty.
    pub inputs: &'r [String],
    /// The column that has the standard deviation of each target.
    pub uncertainty: Option<&'r str>,
    pub ty: Option<Type>,
}

/// The columns to read, by their places in the header.
struct Choice {
    /// The inputs and then the target, each with whether it holds numbers.
    columns: Vec<(usize, bool)>,
    target: usize,
    uncertainty: Option<usize>,
    /// Whether the user named the inputs, so that none may be left out.
    is_named: bool,
}

impl Table {
    pub fn read(sources: &Sources, file: FileId, reading: &Reading, context: &Context) -> Result<Table, Diagnostic> {
        let layout = Layout::find(sources.text(file), file, reading.target)?;
        let choice = Choice::new(&layout, reading)?;
        choice.check_no_units_in_cells(&layout)?;
        let stated = reading.ty.clone().or_else(|| context.number_type());
        let mut ty = stated.clone().unwrap_or_else(|| choice.narrowest_type(&layout));
        let (columns, ignored, Filled { spans, skipped, summaries }) = loop {
            let (mut columns, ignored) = choice.empty_columns(&layout, &ty, context);
            check_length(&layout, columns.len())?;
            match fill(&mut columns, &layout, context) {
                Ok(filled) => break (columns, ignored, filled),
                Err(Refusal::TooNarrow(_)) if stated.is_none() && ty != Type::Real => {
                    ty = if ty == Type::Bool { Type::Int } else { Type::Real }
                }
                Err(Refusal::TooNarrow(mistake) | Refusal::Faulty(mistake)) => return Err(mistake),
            }
        };
        if spans.is_empty() && layout.is_blank(choice.target) {
            let message = format!("the column `{}` is empty", &layout.header[choice.target]);
            return Err(Diagnostic::new(layout.header_span, message));
        }
        let mut inputs = columns.into_iter().map(|column| column.1).collect_vec();
        let uncertainties =
            choice.uncertainty.and_then(|_| inputs.pop()).map(|column| deviations(&column, &spans)).transpose()?;
        let target = inputs.pop().expect("the target is the last column");
        let rounding = rounding(layout.present(choice.target));
        Ok(Table { target, inputs, ty, spans, rounding, uncertainties, ignored, skipped, summaries })
    }
}

impl Choice {
    fn new(layout: &Layout, reading: &Reading) -> Result<Choice, Diagnostic> {
        let position = |name: Option<&str>| name.map(|name| layout.position(name)).transpose();
        let (target, uncertainty) = (position(reading.target)?, position(reading.uncertainty)?);
        let is_named = !reading.inputs.is_empty();
        let chosen: Vec<_> = if is_named {
            reading.inputs.iter().map(|name| layout.position(name)).try_collect()?
        } else {
            // A column with no header is an index, or what a last separator left.
            layout.header.iter().positions(|header| !header.is_empty()).filter(|&at| !layout.is_blank(at)).collect()
        };
        let is_numeric = |column: usize| layout.mostly(column, |cell| number(cell).is_some());
        let target = target
            .or_else(|| chosen.iter().copied().rfind(|&column| is_numeric(column)))
            .ok_or_else(|| Diagnostic::new(layout.header_span, "this table has no column of numbers"))?;
        if uncertainty == Some(target) {
            return Err(Diagnostic::new(layout.header_span, "the target cannot be its own uncertainty"));
        }
        let inputs = chosen.into_iter().filter(|&column| column != target && Some(column) != uncertainty);
        let columns = inputs.unique().chain([target]).map(|column| (column, is_numeric(column))).collect();
        Ok(Choice { columns, target, uncertainty, is_named })
    }

    fn check_no_units_in_cells(&self, layout: &Layout) -> Result<(), Diagnostic> {
        let mut texts = self.columns.iter().filter(|(_, is_numeric)| !is_numeric).map(|&(column, _)| column);
        let Some(column) = texts.find(|&column| layout.mostly(column, has_unit)) else { return Ok(()) };
        let (header, cell) = (&layout.header[column], layout.first_cell(column).unwrap_or_default());
        Err(Diagnostic::new(
            layout.header_span,
            format!("the column `{header}` has units in its cells, as in `{cell}`"),
        )
        .hint("move the unit to the header, or leave the column out with `--inputs`"))
    }

    /// The narrowest type of number that suits the first rows.
    fn narrowest_type(&self, layout: &Layout) -> Type {
        let numeric = || self.columns.iter().filter(|(_, is_numeric)| *is_numeric).map(|&(column, _)| column);
        let numbers = || numeric().flat_map(|column| layout.present(column)).filter(|cell| number(cell).is_some());
        if !layout.has_rows() {
            Type::Real
        } else if numbers().all(|cell| matches!(whole(cell), Some(0 | 1))) {
            Type::Bool
        } else if numbers().all(|cell| whole(cell).is_some()) {
            Type::Int
        } else {
            Type::Real
        }
    }

    /// The inputs, the target and any uncertainty, with numbers of type `ty`; and the headers of the columns left out.
    fn empty_columns(&self, layout: &Layout, ty: &Type, context: &Context) -> (Vec<(usize, Column)>, Vec<String>) {
        let finite = context.finite_types();
        let (mut columns, mut ignored, mut names) = (Vec::new(), Vec::new(), FxHashSet::default());
        for &(at, is_numeric) in &self.columns {
            let suits = |own: &&Type| layout.mostly(at, |cell| context.read_cell(cell, own).is_some());
            let own = if is_numeric { Some(ty) } else { [&Type::Bool].into_iter().chain(&finite).find(suits) };
            if own.is_none() && at != self.target && !self.is_named {
                ignored.push(layout.header[at].to_owned());
                continue;
            }
            let is_taken = |name| names.contains(&name) || context.theory.symbol(name).is_some();
            let column = empty_column(layout, at, own.unwrap_or(ty).clone(), is_taken);
            names.insert(column.name);
            columns.push((at, column));
        }
        columns.extend(self.uncertainty.map(|at| (at, empty_column(layout, at, Type::Real, |_| false))));
        (columns, ignored)
    }
}

fn empty_column(layout: &Layout, column: usize, ty: Type, is_taken: impl Fn(Name) -> bool) -> Column {
    let header = layout.header[column].to_owned();
    let below = layout.units.as_ref().and_then(|units| units.get(column)).filter(|unit| !unit.is_empty());
    let unit = split_unit(&header).1.or(below.map(|unit| unit.trim_matches(['[', ']']))).map(String::from);
    Column { name: Name::new(&identifier(&header)).avoiding(is_taken), header, unit, ty, words: Vec::new() }
}

fn deviations(column: &Column, spans: &[Span]) -> Result<Vec<f64>, Diagnostic> {
    let positive = |(&word, &span)| match real(word) {
        deviation if deviation > 0.0 => Ok(deviation),
        other => Err(Diagnostic::new(
            span,
            format!("the uncertainty `{}` is {other} here, and must be above 0", column.header),
        )),
    };
    column.words.iter().zip(spans).map(positive).collect()
}
