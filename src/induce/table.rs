//! Tables of examples, read from text as people save it.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Context;
use crate::syntax::{Diagnostic, FileId, Name, Sources, Span, is_reserved};
use crate::theory::{Symbol, Type, Word, from_real, real};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many lines a title may take.
const MAX_TITLE_ROWS: usize = 50;

const MISSING: [&str; 7] = ["", "na", "n/a", "nan", "null", "-", "?"];

/// A target with this many digits is taken to be rounded, and one with fewer to be exact.
const ROUNDED_DIGITS: usize = 5;

/// What floating-point arithmetic alone can do to a value, as a share of it.
const ROUNDING: f64 = 1e-11;

#[derive(Clone, Debug)]
pub struct Column {
    /// What formulas call it.
    pub name: Name,
    pub header: String,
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
    /// The columns of text that were left out, and the number of rows that were for a missing cell.
    pub ignored: Vec<String>,
    pub skipped: usize,
}

/// What to read of a table.
#[derive(Default)]
pub struct Reading<'r> {
    pub target: &'r str,
    /// All the other columns, if this is empty.
    pub inputs: &'r [String],
    pub ty: Option<Type>,
}

struct Cells {
    header: csv::StringRecord,
    header_span: Span,
    rows: Vec<(csv::StringRecord, Span)>,
    separator: u8,
}

fn records(text: &str, file: FileId, separator: u8) -> impl Iterator<Item = (csv::StringRecord, Span)> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let placed = reader.into_records().flatten().map(move |record| {
        let rest =
            &text[record.position().map_or(0, |position| position.byte() as usize)..].trim_start_matches(['\r', '\n']);
        let start = text.len() - rest.len();
        (record, Span::new(file, start..start + rest.find(['\r', '\n']).unwrap_or(rest.len())))
    });
    placed.filter(|(record, _)| record.iter().any(|cell| !cell.is_empty()))
}

/// A name for a column that the language accepts.
fn identifier(header: &str) -> String {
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

fn is_called(header: &str, name: &str) -> bool {
    header.to_lowercase() == name.to_lowercase() || !header.is_empty() && identifier(header) == name
}

impl Cells {
    /// The header is the first row to name the target, and the separator the one that makes it do so.
    fn read(text: &str, file: FileId, target: &str) -> Result<Cells, Diagnostic> {
        let top = |separator| {
            records(text, file, separator).take(MAX_TITLE_ROWS).enumerate().map(move |row| (separator, row))
        };
        let tops = SEPARATORS.into_iter().flat_map(top).collect_vec();
        let width = |record: &csv::StringRecord| record.iter().filter(|cell| !cell.is_empty()).count();
        let naming = tops.iter().filter(|(_, (_, (record, _)))| record.iter().any(|cell| is_called(cell, target)));
        let widest = |&&(_, (place, (ref record, _))): &&(u8, (usize, (csv::StringRecord, Span)))| {
            (std::cmp::Reverse(width(record)), place)
        };
        let Some((separator, (place, (header, header_span)))) = naming.min_by_key(widest).cloned() else {
            let wordy = |record: &csv::StringRecord| record.iter().any(|cell| cell.starts_with(char::is_alphabetic));
            let (_, (_, (header, span))) =
                tops.iter().filter(|top| wordy(&top.1.1.0)).min_by_key(widest).ok_or_else(|| {
                    Diagnostic::new(Span::new(file, 0..0), "this table has no header")
                        .hint("its first row should name the columns")
                })?;
            return Err(no_column(target, header, *span));
        };
        Ok(Cells { header, header_span, rows: records(text, file, separator).skip(place + 1).collect(), separator })
    }

    fn position(&self, name: &str) -> Result<usize, Diagnostic> {
        let exact = self.header.iter().positions(|header| header == name).collect_vec();
        match exact[..] {
            [_, _, ..] => Err(Diagnostic::new(self.header_span, format!("two columns are called `{name}`"))),
            [only] => Ok(only),
            [] => self
                .header
                .iter()
                .position(|header| is_called(header, name))
                .ok_or_else(|| no_column(name, &self.header, self.header_span)),
        }
    }

    fn present(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |(row, _)| row.get(column)).filter(|cell| !is_missing(cell))
    }

    /// Whether most of a column's cells pass.
    fn mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        let (passed, failed): (Vec<_>, Vec<_>) = self.present(column).take(1000).partition(|cell| test(cell));
        self.rows.is_empty() || !passed.is_empty() && passed.len() >= failed.len()
    }

    /// Fails if the commas in these columns could as well separate thousands as mark decimals.
    fn check_commas(&self, columns: &[usize]) -> Result<(), Diagnostic> {
        let groups = |cell: &str| {
            let digits = cell.trim_start_matches(['-', '+']);
            digits
                .split_once(',')
                .is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && !whole.starts_with('0'))
        };
        let mut commas = self
            .rows
            .iter()
            .flat_map(|(row, span)| columns.iter().filter_map(move |&column| Some((row.get(column)?, *span))));
        let commas = commas.by_ref().filter(|(cell, _)| cell.contains(',')).collect_vec();
        match commas.first().filter(|_| self.separator != b';' && commas.iter().all(|(cell, _)| groups(cell))) {
            Some((cell, span)) => {
                Err(Diagnostic::new(*span, format!("the comma in `{cell}` could mark decimals or thousands"))
                    .hint("write decimals with a point, and thousands with nothing"))
            }
            None => Ok(()),
        }
    }
}

fn no_column(name: &str, header: &csv::StringRecord, span: Span) -> Diagnostic {
    let columns = header.iter().filter(|cell| !cell.is_empty());
    Diagnostic::new(span, format!("there is no column `{name}`; there is {}", columns.clone().join(", ")))
        .suggest(name, columns)
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn truth(cell: &str) -> Option<bool> {
    let among = |words: [&str; 2]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    among(["true", "yes"]).then_some(true).or(among(["false", "no"]).then_some(false))
}

fn number(cell: &str) -> Option<f64> {
    let plain = cell.parse().ok().or_else(|| cell.replace(',', ".").replace('\u{2212}', "-").parse().ok());
    plain
        .or_else(|| whole(cell.strip_prefix("0x").and(Some(cell))?).map(|whole| whole as f64))
        .filter(|number: &f64| number.is_finite())
}

fn whole(cell: &str) -> Option<i128> {
    match cell.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => cell.parse().ok().or_else(|| {
            number(cell)
                .filter(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(53))
                .map(|number| number as i128)
        }),
    }
}

impl Context<'_> {
    /// The value of type `ty` that a cell holds.
    pub fn read_cell(&self, cell: &str, ty: &Type) -> Option<Word> {
        let within = |range: std::ops::RangeInclusive<i128>| whole(cell).filter(|whole| range.contains(whole));
        match ty {
            Type::Real => number(cell).map(from_real),
            Type::Int => within(i64::MIN.into()..=i64::MAX.into()).map(|int| int as Word),
            Type::U32 => within(i32::MIN.into()..=u32::MAX.into()).map(|word| (word as u32).into()),
            Type::U64 => within(i64::MIN.into()..=u64::MAX.into()).map(|word| word as Word),
            Type::Bool => truth(cell).map(Word::from).or_else(|| within(0..=1).map(|bit| bit as Word)),
            _ => self.records.word(ty, &self.theory.read_loose("", cell, ty).ok()?),
        }
    }

    pub fn show(&self, ty: &Type, word: Word) -> String {
        self.records.value(ty, word).map(|value| self.theory.show(&value, ty)).unwrap_or_default()
    }

    fn finite_types(&self) -> Vec<Type> {
        let symbols = self.theory.names().sorted().filter_map(|name| self.theory.symbol(Name::new(name)));
        symbols
            .filter_map(|symbol| if let Symbol::Type(ty, Some(_)) = symbol { Some(ty.clone()) } else { None })
            .collect()
    }
}

impl Table {
    pub fn read(sources: &Sources, file: FileId, reading: &Reading, context: &Context) -> Result<Table, Diagnostic> {
        let cells = Cells::read(sources.text(file), file, reading.target)?;
        let target = cells.position(reading.target)?;
        let mut chosen: Vec<_> = reading.inputs.iter().map(|name| cells.position(name)).try_collect()?;
        if chosen.is_empty() {
            // A column with no header is an index, or what a last separator left.
            chosen.extend(cells.header.iter().positions(|header| !header.is_empty()));
        }
        let is_blank =
            |column| reading.inputs.is_empty() && !cells.rows.is_empty() && cells.present(column).next().is_none();
        let chosen = chosen
            .into_iter()
            .filter(|&column| column != target && !is_blank(column))
            .unique()
            .chain([target])
            .collect_vec();
        let numeric =
            chosen.iter().copied().filter(|&column| cells.mostly(column, |cell| number(cell).is_some())).collect_vec();
        cells.check_commas(&numeric)?;
        let ty =
            reading.ty.clone().or_else(|| context.number_type()).unwrap_or_else(|| inferred_type(&cells, &numeric));

        let (finite, mut ignored, mut columns) = (context.finite_types(), Vec::new(), Vec::<(usize, Column)>::new());
        for &column in &chosen {
            let header = cells.header[column].to_owned();
            let suits = |own: &&Type| cells.mostly(column, |cell| context.read_cell(cell, own).is_some());
            let other = || [Type::Bool].iter().chain(&finite).find(suits).cloned();
            match numeric.contains(&column).then(|| ty.clone()).or_else(other) {
                None if column != target && reading.inputs.is_empty() => ignored.push(header),
                own => {
                    let taken = |name| {
                        columns.iter().any(|other| other.1.name == name) || context.theory.symbol(name).is_some()
                    };
                    let name = Name::new(&identifier(&header)).avoiding(taken);
                    columns.push((column, Column { name, header, ty: own.unwrap_or(ty.clone()), words: Vec::new() }));
                }
            }
        }
        let spans = fill(&mut columns, &cells, context)?;
        let (rounding, skipped) = (rounding(cells.present(target)), cells.rows.len() - spans.len());
        let mut inputs = columns.into_iter().map(|column| column.1).collect_vec();
        Ok(Table {
            target: inputs.pop().expect("the target is the last column"),
            inputs,
            ty,
            spans,
            rounding,
            ignored,
            skipped,
        })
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
        let typical = sizes
            .clone()
            .filter(|&size| size > 0.0)
            .step_by(self.rows() / 1000 + 1)
            .sorted_by(f64::total_cmp)
            .collect_vec();
        let typical = typical.get(typical.len() / 2).copied().unwrap_or(1.0);
        let (share, amount) = tolerance.map_or(self.rounding, |share| (share, 0.0));
        // Zero has no size of its own to take a share of.
        sizes.map(|size| amount + share.max(ROUNDING) * if size > 0.0 { size } else { typical }).collect()
    }

    /// Fails if two rows have the same inputs and targets that no one value could meet.
    pub fn check_consistent(&self, context: &Context, tolerance: Option<f64>) -> Result<(), Diagnostic> {
        if self.rows() == 0 {
            return Err(Diagnostic::unplaced("the table has no complete row"));
        }
        let (slack, targets, mut firsts) = (self.slack(tolerance), &self.target.words, FxHashMap::default());
        let is_real = self.target.ty == Type::Real;
        for row in 0..self.rows() {
            let first = *firsts
                .entry(self.inputs.iter().map(|column| column.words[row]).collect::<smallvec::SmallVec<[_; 4]>>())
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
                    mistake.hint("if the values are measured, allow for that with `--tolerance`")
                } else {
                    mistake
                });
            }
        }
        Ok(())
    }
}

fn inferred_type(cells: &Cells, numeric: &[usize]) -> Type {
    let numbers = || numeric.iter().flat_map(|&column| cells.present(column)).filter(|cell| number(cell).is_some());
    match () {
        () if numeric.is_empty()
            || !cells.rows.is_empty() && numbers().all(|cell| matches!(whole(cell), Some(0 | 1))) =>
        {
            Type::Bool
        }
        () if !cells.rows.is_empty() && numbers().all(|cell| whole(cell).is_some()) => Type::Int,
        () => Type::Real,
    }
}

/// Reads the rows that have all their cells, and returns where they are.
fn fill(columns: &mut [(usize, Column)], cells: &Cells, context: &Context) -> Result<Vec<Span>, Diagnostic> {
    let mut spans = Vec::new();
    for ((row, span), number) in cells.rows.iter().zip(1..) {
        if row.iter().skip(cells.header.len()).any(|cell| !cell.is_empty()) {
            let message = format!("row {number} has {} cells, but the header has {}", row.len(), cells.header.len());
            return Err(
                Diagnostic::new(*span, message).hint("a decimal comma needs another separator, or quotes around it")
            );
        }
        if columns.iter().any(|(at, _)| row.get(*at).is_none_or(is_missing)) {
            continue;
        }
        for (at, column) in columns.iter_mut() {
            let cell = &row[*at];
            let message =
                || format!("row {number}, column `{}`: `{cell}` is not a value of type `{}`", column.header, column.ty);
            let word = context.read_cell(cell, &column.ty).ok_or_else(|| Diagnostic::new(*span, message()))?;
            column.words.push(word);
        }
        spans.push(*span);
    }
    Ok(spans)
}

/// Numbers may have been printed to so many digits, or to so many decimals, and the inputs rounded likewise.
fn rounding<'c>(cells: impl Iterator<Item = &'c str>) -> (f64, f64) {
    let (mut digits, mut decimals) = (0, Vec::new());
    for cell in cells.take(10_000) {
        let (mantissa, exponent) = cell.split_once(['e', 'E']).unwrap_or((cell, ""));
        let fraction = mantissa.split_once(['.', ',']).map_or("", |parts| parts.1);
        let significant = mantissa.chars().filter(char::is_ascii_digit).skip_while(|&digit| digit == '0').count();
        if !fraction.trim_end_matches('0').is_empty() {
            digits = digits.max(significant);
            decimals.push(if exponent.is_empty() { fraction.len() } else { usize::MAX });
        }
    }
    let most = decimals.iter().copied().max().unwrap_or(0);
    let fixed = most < 16 && 2 * decimals.iter().filter(|&&own| own == most).count() > decimals.len();
    match digits >= ROUNDED_DIGITS {
        true => (10f64.powi(2 - digits as i32) / 2.0, if fixed { 10f64.powi(-(most as i32)) } else { 0.0 }),
        false => (0.0, 0.0),
    }
}
