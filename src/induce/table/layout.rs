//! Finds a table's separator and header among whatever else the file has.

use csv::StringRecord;
use itertools::Itertools;

use super::cell::{is_missing, number};
use crate::syntax::{Diagnostic, FileId, Span, is_reserved};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many lines a title may take.
const MAX_TITLE_ROWS: usize = 50;

/// How many rows are looked at to see what the columns hold.
const FIRST_ROWS: usize = 2000;

const MAX_COLUMNS: usize = 1000;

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
}

impl Iterator for Rows<'_> {
    type Item = (StringRecord, Span);

    fn next(&mut self) -> Option<Self::Item> {
        let span = self.advance()?;
        Some((self.record.iter().map(str::trim).collect(), span))
    }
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
    pub first_rows: Vec<StringRecord>,
}

/// A name for a column that the language accepts.
pub fn identifier(header: &str) -> String {
    let name = header
        .split(|c: char| !c.is_ascii_alphanumeric() && !c.is_alphabetic() && c != '_')
        .filter(|part| !part.is_empty())
        .join("_");
    match name.chars().next() {
        None => "column".into(),
        Some(first) if first.is_ascii_digit() => format!("column_{name}"),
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
    /// The header is the widest row to name the target, and the separator the one that makes it so.
    pub fn find(text: &'t str, file: FileId, target: Option<&str>) -> Result<Layout<'t>, Diagnostic> {
        let top = |separator| {
            Rows::new(text, file, separator)
                .take(MAX_TITLE_ROWS)
                .enumerate()
                .map(move |(place, row)| (separator, place, row.0, row.1))
        };
        let tops = SEPARATORS.into_iter().flat_map(top).collect_vec();
        let is_word = |cell: &&str| cell.starts_with(char::is_alphabetic) && !is_missing(cell);
        let widest = |suits: &dyn Fn(&StringRecord) -> bool, counts: &dyn Fn(&&str) -> bool| {
            tops.iter()
                .filter(|top| suits(&top.2))
                .min_by_key(|top| (std::cmp::Reverse(top.2.iter().filter(counts).count()), top.1))
        };
        let naming = target
            .and_then(|target| widest(&|row| row.iter().any(|cell| is_called(cell, target)), &|cell| !cell.is_empty()));
        let wordy = || widest(&|row| row.iter().any(|cell| is_word(&cell)), &is_word);
        let (separator, place, header, header_span) = naming.or_else(wordy).cloned().ok_or_else(|| {
            Diagnostic::new(Span::new(file, 0..0), "this table has no header")
                .hint("its first row should name the columns")
        })?;
        if header.len() > MAX_COLUMNS {
            return Err(Diagnostic::new(
                header_span,
                format!("this table has {} columns, and the most is {MAX_COLUMNS}", header.len()),
            ));
        }
        let mut first_rows =
            Rows::new(text, file, separator).skip(place + 1).take(FIRST_ROWS).map(|row| row.0).collect_vec();
        let has_units = match &first_rows[..] {
            [first, second, ..] => {
                let over_numbers = first
                    .iter()
                    .zip(second)
                    .filter(|cells| number(cells.1).is_some())
                    .map(|cells| cells.0)
                    .collect_vec();
                over_numbers.iter().all(|cell| number(cell).is_none())
                    && over_numbers.iter().any(|cell| !is_missing(cell))
            }
            _ => false,
        };
        let units = has_units.then(|| first_rows.remove(0));
        Ok(Layout {
            text,
            separator,
            header,
            header_span,
            above: place + 1 + usize::from(has_units),
            units,
            first_rows,
        })
    }

    pub fn rows(&self) -> Rows<'t> {
        let mut rows = Rows::new(self.text, self.header_span.file, self.separator);
        rows.nth(self.above - 1);
        rows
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

    /// Whether most of a column's first cells pass.
    pub fn mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        let (mut passed, mut count) = (0, 0);
        let mut take = |cell: &str| (passed, count) = (passed + usize::from(test(cell)), count + 1);
        match self.present(column).next() {
            Some(_) => self.present(column).for_each(take),
            None => self.first_cell(column).into_iter().for_each(|cell| take(&cell)),
        }
        self.first_rows.is_empty() || passed > 0 && 2 * passed >= count
    }

    /// The first that is not missing, however far down.
    pub fn first_cell(&self, column: usize) -> Option<String> {
        let mut rows = self.rows();
        while rows.advance().is_some() {
            if let Some(cell) = rows.record.get(column).map(str::trim).filter(|cell| !is_missing(cell)) {
                return Some(cell.to_owned());
            }
        }
        None
    }
}
