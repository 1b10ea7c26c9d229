//! Reads a table from text as people save it.

use itertools::Itertools;

use super::cell::{has_unit, is_missing, is_summary, number, rounding, whole};
use super::layout::{Layout, identifier, split_unit};
use super::marks::Marks;
use super::{Column, Table};
use crate::induce::Context;
use crate::syntax::{Diagnostic, FileId, Name, Sources, Span};
use crate::theory::{Type, real};

/// More last rows than this that are all labelled as totals are data.
const MAX_SUMMARIES: usize = 2;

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

/// Why a table's rows could not be read.
enum Refusal {
    /// A later row has a number that is not of the type that the first rows suggested.
    TooNarrow(Diagnostic),
    Faulty(Diagnostic),
}

impl Table {
    pub fn read(sources: &Sources, file: FileId, reading: &Reading, context: &Context) -> Result<Table, Diagnostic> {
        let layout = Layout::find(sources.text(file), file, reading.target)?;
        let [target, uncertainty] =
            [reading.target, reading.uncertainty].map(|name| name.map(|name| layout.position(name)).transpose());
        let (target, uncertainty) = (target?, uncertainty?);
        let mut chosen: Vec<_> = reading.inputs.iter().map(|name| layout.position(name)).try_collect()?;
        if chosen.is_empty() {
            // A column with no header is an index, or what a last separator left.
            let is_blank = |column| {
                !layout.first_rows.is_empty()
                    && layout.present(column).next().is_none()
                    && layout.first_cell(column).is_none()
            };
            chosen.extend(
                layout.header.iter().positions(|header| !header.is_empty()).filter(|&column| !is_blank(column)),
            );
        }
        let is_numeric = |column: &usize| layout.mostly(*column, |cell| number(cell).is_some());
        let target = target.or_else(|| chosen.iter().copied().rfind(is_numeric));
        let target =
            target.ok_or_else(|| Diagnostic::new(layout.header_span, "this table has no column of numbers"))?;
        if uncertainty == Some(target) {
            return Err(Diagnostic::new(layout.header_span, "the target cannot be its own uncertainty"));
        }
        let inputs = chosen.into_iter().filter(|&column| column != target && Some(column) != uncertainty);
        let chosen = inputs.unique().chain([target]).collect_vec();
        let numeric = chosen.iter().copied().filter(is_numeric).collect_vec();
        if let Some(&column) = chosen.iter().find(|column| {
            !numeric.contains(column) && !layout.first_rows.is_empty() && layout.mostly(**column, has_unit)
        }) {
            let (header, cell) = (&layout.header[column], layout.first_cell(column).unwrap_or_default());
            return Err(Diagnostic::new(
                layout.header_span,
                format!("the column `{header}` has units in its cells, as in `{cell}`"),
            )
            .hint("move the unit to the header, or leave the column out with `--inputs`"));
        }
        let stated = reading.ty.clone().or_else(|| context.number_type());
        let mut ty = stated.clone().unwrap_or_else(|| narrowest_type(&layout, &numeric));
        loop {
            let (finite, mut ignored, mut columns) =
                (context.finite_types(), Vec::new(), Vec::<(usize, Column)>::new());
            for &column in &chosen {
                let suits = |own: &&Type| layout.mostly(column, |cell| context.read_cell(cell, own).is_some());
                let other = || [Type::Bool].iter().chain(&finite).find(suits).cloned();
                match numeric.contains(&column).then(|| ty.clone()).or_else(other) {
                    None if column != target && reading.inputs.is_empty() => {
                        ignored.push(layout.header[column].to_owned())
                    }
                    own => {
                        let taken = |name| {
                            columns.iter().any(|other| other.1.name == name) || context.theory.symbol(name).is_some()
                        };
                        columns.push((column, empty_column(&layout, column, own.unwrap_or(ty.clone()), taken)));
                    }
                }
            }
            columns.extend(uncertainty.map(|column| (column, empty_column(&layout, column, Type::Real, |_| false))));
            match fill(&mut columns, &layout, context) {
                Err(Refusal::TooNarrow(_)) if stated.is_none() && ty != Type::Real => {
                    ty = if ty == Type::Bool { Type::Int } else { Type::Real }
                }
                Err(Refusal::TooNarrow(mistake) | Refusal::Faulty(mistake)) => return Err(mistake),
                Ok((spans, skipped, summaries)) => {
                    let mut inputs = columns.into_iter().map(|column| column.1).collect_vec();
                    let uncertainties =
                        uncertainty.and_then(|_| inputs.pop()).map(|column| deviations(&column, &spans)).transpose()?;
                    let (rounding, target) =
                        (rounding(layout.present(target)), inputs.pop().expect("the target is the last column"));
                    return Ok(Table {
                        target,
                        inputs,
                        ty,
                        spans,
                        rounding,
                        uncertainties,
                        ignored,
                        skipped,
                        summaries,
                    });
                }
            }
        }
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

fn narrowest_type(layout: &Layout, numeric: &[usize]) -> Type {
    let numbers = || numeric.iter().flat_map(|&column| layout.present(column)).filter(|cell| number(cell).is_some());
    let has_rows = !layout.first_rows.is_empty();
    match () {
        () if numeric.is_empty() || has_rows && numbers().all(|cell| matches!(whole(cell), Some(0 | 1))) => Type::Bool,
        () if has_rows && numbers().all(|cell| whole(cell).is_some()) => Type::Int,
        () => Type::Real,
    }
}

/// Reads the rows that have all their cells. Returns where they are, how many others there were, and how many last
/// ones were totals.
fn fill(
    columns: &mut [(usize, Column)],
    layout: &Layout,
    context: &Context,
) -> Result<(Vec<Span>, usize, usize), Refusal> {
    let (mut rows, mut spans, mut count) = (layout.rows(), Vec::new(), 0);
    let (mut marks, mut any_commas, mut summaries) = (Marks::new(layout.separator), false, 0);
    while let Some(span) = rows.advance() {
        let row = &rows.record;
        count += 1;
        if row.iter().skip(layout.header.len()).any(|cell| !cell.trim().is_empty()) {
            let message = format!("row {count} has {} cells, but the header has {}", row.len(), layout.header.len());
            return Err(Refusal::Faulty(
                Diagnostic::new(span, message).hint("a decimal comma needs another separator, or quotes around it"),
            ));
        }
        if columns.iter().any(|(at, _)| row.get(*at).is_none_or(|cell| is_missing(cell.trim()))) {
            continue;
        }
        let has_commas = memchr::memchr(b',', row.as_slice().as_bytes()).is_some();
        for (at, column) in columns.iter_mut() {
            let cell = row[*at].trim();
            let word = context.read_cell(cell, &column.ty).ok_or_else(|| {
                let message =
                    format!("row {count}, column `{}`: `{cell}` is not a value of type `{}`", column.header, column.ty);
                (if number(cell).is_some() { Refusal::TooNarrow } else { Refusal::Faulty })(Diagnostic::new(
                    span, message,
                ))
            })?;
            column.words.push(word);
            if (has_commas || marks.is_curious()) && column.ty.is_number() {
                marks.see(cell, span);
                any_commas |= cell.contains(',');
            }
        }
        summaries = if row.len() > columns.len() && row.iter().any(is_summary) { summaries + 1 } else { 0 };
        spans.push(span);
    }
    marks.check(any_commas).map_err(Refusal::Faulty)?;
    let (skipped, summaries) =
        (count - spans.len(), if summaries <= MAX_SUMMARIES && summaries < spans.len() { summaries } else { 0 });
    spans.truncate(spans.len() - summaries);
    columns.iter_mut().for_each(|column| column.1.words.truncate(spans.len()));
    Ok((spans, skipped, summaries))
}
