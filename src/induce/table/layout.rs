//! Finds a table's separator and header among whatever else the file has.

use std::cell::OnceCell;
use std::cmp::Reverse;

use csv::StringRecord;
use itertools::Itertools;
use pest::unicode::{XID_CONTINUE, XID_START};

use super::cell::{is_missing, number};
use super::limits::check_width;
use crate::syntax::{Diagnostic, FileId, Span, is_reserved};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many lines a title may take.
const MAX_TITLE_ROWS: usize = 50;

/// How many rows are looked at to see what the columns hold.
const FIRST_ROWS: usize = 2000;

/// The rows that have something in them, one at a time.
pub struct Rows<'t> {
    reader: csv::Reader<&'t [u8]>,
    text: &'t str,
    file: FileId,
    pub record: StringRecord,
}

impl<'t> Rows<'t> {
    fn new(text: &'t str, file: FileId, separator: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Rows { reader, text, file, record: StringRecord::new() }
    }

    /// Reads the next into `record`, untrimmed, and says where it is.
    pub fn advance(&mut self) -> Option<Span> {
        while self.reader.read_record(&mut self.record).ok()? {
            if self.record.iter().any(|cell| !cell.trim().is_empty()) {
                let rest = self.text[self.record.position()?.byte() as usize..].trim_start_matches(['\r', '\n']);
                let (start, length) = (self.text.len() - rest.len(), memchr::memchr2(b'\r', b'\n', rest.as_bytes()));
                return Some(Span::new(self.file, start..start + length.unwrap_or(rest.len())));
            }
        }
        None
    }

    /// The first `width` cells of the row that was read last.
    fn trimmed(&self, width: usize) -> StringRecord {
        self.record.iter().take(width).map(str::trim).collect()
    }
}

/// One of the first rows under one separator, which may be the header.
struct Heading {
    separator: u8,
    place: usize,
    cells: StringRecord,
    span: Span,
}

impl Heading {
    /// The header is the widest row to name the target, and the separator the one that makes it so.
    fn find(text: &str, file: FileId, target: Option<&str>) -> Option<Heading> {
        let mut headings = Vec::new();
        for separator in SEPARATORS {
            let mut rows = Rows::new(text, file, separator);
            headings.extend((0..MAX_TITLE_ROWS).map_while(|place| {
                let span = rows.advance()?;
                Some(Heading { separator, place, cells: rows.trimmed(usize::MAX), span })
            }));
        }
        let widest_first = |counts: fn(&str) -> bool| {
            let width = |heading: &Heading| heading.cells.iter().filter(|cell| counts(cell)).count();
            (0..headings.len()).sorted_by_cached_key(|&at| (Reverse(width(&headings[at])), headings[at].place))
        };
        let naming = target.and_then(|target| {
            widest_first(|cell| !cell.is_empty())
                .find(|&at| headings[at].cells.iter().any(|cell| is_called(cell, target)))
        });
        let wordy = || widest_first(is_word).next().filter(|&at| headings[at].cells.iter().any(is_word));
        naming.or_else(wordy).map(|at| headings.swap_remove(at))
    }
}

fn is_word(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic) && !is_missing(cell)
}

/// Whether a row has words, and no numbers, above the numbers of the `next`.
fn gives_units(row: &StringRecord, next: &StringRecord) -> bool {
    let over_numbers =
        row.iter().zip(next).filter(|cells| number(cells.1).is_some()).map(|cells| cells.0).collect_vec();
    over_numbers.iter().all(|cell| number(cell).is_none()) && over_numbers.iter().any(|cell| !is_missing(cell))
}

pub struct Layout<'t> {
    text: &'t str,
    pub separator: u8,
    pub header: StringRecord,
    pub header_span: Span,
    /// A row under the header that gives the columns' units.
    pub units: Option<StringRecord>,
    /// How many rows come before the data.
    above: usize,
    first_rows: Vec<StringRecord>,
    /// Each column's first cell that is not missing. Finding them can take a pass over the whole table.
    first_cells: OnceCell<Vec<Option<String>>>,
}

/// A name for a column that the language accepts.
pub fn identifier(header: &str) -> String {
    let name = header
        .split(|c: char| !(c.is_ascii_digit() || c == '_' || c.is_alphabetic() && XID_CONTINUE(c)))
        .filter(|part| !part.is_empty())
        .join("_");
    match name.chars().next() {
        None => "column".into(),
        Some(first) if first != '_' && !XID_START(first) => format!("column_{name}"),
        _ if is_reserved(&name) => name + "_",
        _ => name,
    }
}

/// A header's name and its unit, as in `time (s)` or `time [s]`.
pub fn split_unit(header: &str) -> (&str, Option<&str>) {
    let bracketed = |(open, close)| header.strip_suffix(close)?.split_once(open).filter(|parts| !parts.0.is_empty());
    [('[', ']'), ('(', ')')]
        .into_iter()
        .find_map(bracketed)
        .map_or((header, None), |(name, unit)| (name.trim(), Some(unit.trim())))
}

pub fn is_called(header: &str, name: &str) -> bool {
    let matches =
        |header: &str| header.to_lowercase() == name.to_lowercase() || !header.is_empty() && identifier(header) == name;
    matches(header) || matches(split_unit(header).0)
}

impl<'t> Layout<'t> {
    pub fn find(text: &'t str, file: FileId, target: Option<&str>) -> Result<Layout<'t>, Diagnostic> {
        let Heading { separator, place, cells: header, span } = Heading::find(text, file, target).ok_or_else(|| {
            Diagnostic::new(Span::new(file, 0..0), "this table has no header")
                .hint("its first row should name the columns")
        })?;
        check_width(header.len(), span)?;
        let mut layout = Layout {
            text,
            separator,
            header,
            header_span: span,
            units: None,
            above: place + 1,
            first_rows: Vec::new(),
            first_cells: OnceCell::new(),
        };
        let (mut rows, width) = (layout.rows(), layout.header.len());
        layout.first_rows.extend((0..FIRST_ROWS).map_while(|_| rows.advance().map(|_| rows.trimmed(width))));
        if matches!(&layout.first_rows[..], [first, second, ..] if gives_units(first, second)) {
            layout.units = Some(layout.first_rows.remove(0));
            layout.above += 1;
        }
        Ok(layout)
    }

    /// The rows of data.
    pub fn rows(&self) -> Rows<'t> {
        let mut rows = Rows::new(self.text, self.header_span.file, self.separator);
        (0..self.above).for_each(|_| _ = rows.advance());
        rows
    }

    pub fn has_rows(&self) -> bool {
        !self.first_rows.is_empty()
    }

    pub fn has_more_rows_than(&self, count: usize) -> bool {
        // Line ends are far quicker to count than rows, and settle it for all but the largest tables.
        let line_ends = b"\n\r".iter().map(|&end| memchr::memchr_iter(end, self.text.as_bytes()).count());
        let mut rows = self.rows();
        line_ends.sum::<usize>() > count && (0..=count).all(|_| rows.advance().is_some())
    }

    pub fn position(&self, name: &str) -> Result<usize, Diagnostic> {
        let exact = self.header.iter().positions(|header| header == name).collect_vec();
        let like = if exact.is_empty() {
            self.header.iter().positions(|header| is_called(header, name)).collect()
        } else {
            exact
        };
        let columns = self.header.iter().filter(|cell| !cell.is_empty());
        match like[..] {
            [only] => Ok(only),
            [] => Err(Diagnostic::new(
                self.header_span,
                format!("there is no column `{name}`; there is {}", columns.clone().join(", ")),
            )
            .suggest(name, columns)),
            _ => Err(Diagnostic::new(self.header_span, format!("two columns are called `{name}`"))),
        }
    }

    /// A column's cells in the first rows, but for those that are missing.
    pub fn present(&self, column: usize) -> impl Iterator<Item = &str> {
        self.first_rows.iter().filter_map(move |row| row.get(column)).filter(|cell| !is_missing(cell))
    }

    /// Whether the table has rows, and this column has nothing in any.
    pub fn is_blank(&self, column: usize) -> bool {
        self.has_rows() && self.first_cell(column).is_none()
    }

    /// Whether most of a column's first cells pass. In a table with no rows, they do.
    pub fn mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        let tally = |(passed, count), cell| (passed + usize::from(test(cell)), count + 1);
        match self.present(column).fold((0, 0), tally) {
            (_, 0) => !self.has_rows() || self.first_cell(column).is_some_and(&test),
            (passed, count) => 2 * passed >= count,
        }
    }

    /// The first that is not missing, however far down.
    pub fn first_cell(&self, column: usize) -> Option<&str> {
        self.present(column)
            .next()
            .or_else(|| self.first_cells.get_or_init(|| self.find_first_cells())[column].as_deref())
    }

    fn find_first_cells(&self) -> Vec<Option<String>> {
        let (mut rows, mut cells, mut lacking) = (self.rows(), vec![None; self.header.len()], self.header.len());
        while lacking > 0 && rows.advance().is_some() {
            for (first, cell) in cells.iter_mut().zip(&rows.record) {
                if first.is_none() && !is_missing(cell.trim()) {
                    *first = Some(cell.trim().to_owned());
                    lacking -= 1;
                }
            }
        }
        cells
    }
}
