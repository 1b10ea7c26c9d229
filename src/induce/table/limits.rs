//! How large a table may be. One that is larger is refused before its cells are read.

use super::layout::Layout;
use crate::syntax::{Diagnostic, Span};

const MAX_ROWS: usize = 10_000_000;
const MAX_COLUMNS: usize = 1000;

/// Only the columns that are read count towards this.
const MAX_CELLS: usize = 50_000_000;

pub fn check_width(columns: usize, header: Span) -> Result<(), Diagnostic> {
    if columns <= MAX_COLUMNS {
        return Ok(());
    }
    Err(Diagnostic::new(header, format!("this table has {columns} columns, and the most is {MAX_COLUMNS}")))
}

/// Fails if the table is too long for this many of its `columns` to be read.
pub fn check_length(layout: &Layout, columns: usize) -> Result<(), Diagnostic> {
    let most = MAX_ROWS.min(MAX_CELLS / columns.max(1));
    if !layout.has_more_rows_than(most) {
        return Ok(());
    }
    let refusal = |message| Diagnostic::new(layout.header_span, message);
    Err(if most == MAX_ROWS {
        refusal(format!("this table has more than {MAX_ROWS} rows, which is the most"))
            .hint("take a sample of its rows")
    } else {
        refusal(format!(
            "this table has more than {MAX_CELLS} cells in the {columns} columns to read, which is the most"
        ))
        .hint(format!("take a sample of at most {most} rows, or choose fewer columns with `--inputs`"))
    })
}
