//! Reads every row into columns whose types are settled.

use super::Column;
use super::cell::{is_missing, is_summary, number};
use super::layout::Layout;
use super::marks::Marks;
use crate::induce::Context;
use crate::syntax::{Diagnostic, Span};

/// More last rows than this that are all labelled as totals are data.
const MAX_SUMMARIES: usize = 2;

pub struct Filled {
    /// Where each row that was kept is written.
    pub spans: Vec<Span>,
    /// How many rows lacked a cell, and how many last ones were totals.
    pub skipped: usize,
    pub summaries: usize,
}

/// Why a table's rows could not be read.
pub enum Refusal {
    /// A later row has a number that is not of the type that the first rows suggested.
    TooNarrow(Diagnostic),
    Faulty(Diagnostic),
}

/// Reads the rows that have all their cells. Each column comes with its place in the header.
pub fn fill(columns: &mut [(usize, Column)], layout: &Layout, context: &Context) -> Result<Filled, Refusal> {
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
    Ok(Filled { spans, skipped, summaries })
}
