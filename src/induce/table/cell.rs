//! What one cell holds.

use crate::induce::Context;
use crate::theory::{Type, Word, from_real};

const MISSING: [&str; 8] = ["", "na", "n/a", "#n/a", "nan", "null", "-", "?"];

/// What a last row is labelled if it only sums the others up.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

const GROUPING: [char; 6] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\''];

const MINUS: char = '\u{2212}';
const SIGNS: [char; 3] = ['-', '+', MINUS];

/// A target with this many digits is taken to be rounded, and one with fewer to be exact.
const ROUNDED_DIGITS: usize = 5;

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn truth(cell: &str) -> Option<bool> {
    let among = |words: [&str; 2]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    among(["true", "yes"]).then_some(true).or(among(["false", "no"]).then_some(false))
}

pub fn number(cell: &str) -> Option<f64> {
    let decimal = cell.parse().ok().or_else(|| plain(cell)?.parse().ok());
    decimal.or_else(|| hexadecimal(cell).map(|whole| whole as f64)).filter(|number: &f64| number.is_finite())
}

fn hexadecimal(cell: &str) -> Option<i128> {
    i128::from_str_radix(cell.strip_prefix("0x").filter(|digits| !digits.starts_with(SIGNS))?, 16).ok()
}

/// A number as Rust would write it.
fn plain(cell: &str) -> Option<String> {
    Some(ungrouped(cell)?.replace(',', ".").replace(MINUS, "-"))
}

/// Without the marks between thousands, as in `1,234.5`, `1.234,5`, `1 234` and `1,234,567`. A lone point or comma is
/// left, since it may mark decimals.
fn ungrouped(cell: &str) -> Option<String> {
    let mut marks = cell.chars().filter(|mark| GROUPING.contains(mark));
    let Some(mark) = marks.next().filter(|&mark| marks.next().is_some() || !".,".contains(mark)) else {
        return Some(cell.into());
    };
    let unsigned = cell.trim_start_matches(SIGNS);
    let (whole, fraction) = unsigned.split_once(|own| own != mark && ".,".contains(own)).unwrap_or((unsigned, ""));
    let mut lengths = whole.split(mark).map(str::len);
    let is_grouped = (1..=3).contains(&lengths.next()?) && lengths.all(|length| length == 3);
    (is_grouped && !fraction.contains(mark)).then(|| cell.replace(mark, ""))
}

/// Whether it is a number with a unit or a currency, as `5 kg`, `12%` and `$3` are.
pub fn has_unit(cell: &str) -> bool {
    let before_word =
        cell.rsplit_once(' ').filter(|parts| parts.1.starts_with(char::is_alphabetic)).map(|parts| parts.0);
    number(before_word.unwrap_or(cell).trim_matches(['%', '$', '€', '£', '¥', '°', ' '])).is_some()
}

pub fn is_summary(cell: &str) -> bool {
    SUMMARIES.iter().any(|word| cell.trim().trim_end_matches(':').eq_ignore_ascii_case(word))
}

pub fn whole(cell: &str) -> Option<i128> {
    if cell.starts_with("0x") {
        return hexadecimal(cell);
    }
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(53);
    cell.parse().ok().or_else(|| number(cell).filter(is_whole).map(|number| number as i128))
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
}

/// Whether the one `mark` in a number could as well separate thousands as mark decimals.
pub fn may_group_thousands(cell: &str, mark: char) -> bool {
    let parts = cell.trim_start_matches(SIGNS).split_once(mark);
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    parts.is_some_and(|(whole, rest)| {
        rest.len() == 3 && whole.len() <= 3 && !whole.starts_with('0') && is_digits(whole) && is_digits(rest)
    })
}

/// Numbers may have been printed to so many digits, or to so many decimals, and the inputs rounded likewise.
pub fn rounding<'c>(cells: impl Iterator<Item = &'c str>) -> (f64, f64) {
    let (mut digits, mut decimals) = (0, Vec::new());
    for cell in cells.filter_map(plain) {
        let (mantissa, exponent) = cell.split_once(['e', 'E']).unwrap_or((&cell, ""));
        let fraction = mantissa.split_once('.').map_or("", |parts| parts.1);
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
