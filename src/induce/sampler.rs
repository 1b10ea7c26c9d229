//! Made-up inputs: to tell formulas apart, and to ask about.

use fastrand::Rng;
use itertools::Itertools;

use super::numeric::rounded;
use super::{Column, Records};
use crate::syntax::{Expr, Op};
use crate::theory::{Type, Word, from_real, real};

/// The numbers that some expressions are written with.
pub fn numbers_in<'e>(exprs: impl Iterator<Item = &'e Expr>) -> Vec<f64> {
    let number = |part: &Expr| match part.op() {
        Op::Int(int) => Some(int as f64),
        Op::Real(bits) => Some(f64::from_bits(bits)),
        _ => None,
    };
    exprs.flat_map(Expr::subterms).filter_map(number).unique_by(|number| number.to_bits()).collect()
}

pub struct Sampler<'s> {
    pub rng: Rng,
    pub records: &'s Records,
}

impl Sampler<'_> {
    /// A row like the table's own. Conditions differ where values meet, so some are made equal or next to each other.
    pub fn row(&mut self, columns: &[Column]) -> Vec<Word> {
        let mut row: Vec<_> = columns.iter().map(|column| self.like(column)).collect();
        let [from, to] = [(); 2].map(|()| self.rng.usize(..columns.len().max(1)));
        if from != to && columns[from].ty == columns[to].ty && columns[to].ty != Type::Real && self.rng.bool() {
            row[to] = row[from] ^ Word::from(columns[to].ty.is_number() && self.rng.u8(..3) == 0);
        }
        row
    }

    /// A row of any values. Conditions change where values meet each other or a `notable` number, so some do.
    pub fn any_row(&mut self, columns: &[Column], notable: &[f64]) -> Vec<Word> {
        let mut row = Vec::with_capacity(columns.len());
        for Column { ty, .. } in columns {
            let earlier = self.rng.choice(0..row.len()).filter(|&earlier| columns[earlier].ty == *ty);
            let offset = [0.0, 0.0, -1.0, 1.0, f64::from(self.rng.i8(..)) / 8.0][self.rng.usize(..5)];
            let near = self.rng.choice(notable).map(|number| number + offset);
            let word = match (self.rng.u8(..10), earlier, near) {
                (0, Some(earlier), _) => row[earlier],
                (1, _, Some(near)) if *ty == Type::Real => from_real(near),
                (1, _, Some(near)) if *ty == Type::U32 => (near as i64 as u32).into(),
                (1, _, Some(near)) if ty.is_number() => near as i128 as Word,
                (2, ..) if ty.is_word() => self.near_a_power(ty),
                _ => self.any(ty),
            };
            row.push(word);
        }
        row
    }

    /// A row whose numbers are far larger or far smaller than usual. They have few bits, so that rounding spares them.
    pub fn far_row(&mut self, columns: &[Column]) -> Vec<Word> {
        let direction = if self.rng.u8(..3) == 0 { -1 } else { 1 };
        let mut word = |ty: &Type| {
            let (digits, exponent) = (self.rng.i64(4..8) * if self.rng.bool() { 1 } else { -1 }, self.rng.i32(0..15));
            match ty {
                Type::Real => from_real(digits as f64 / 4.0 * 2f64.powi(direction * exponent)),
                Type::Int => ((digits << exponent) / 4 + self.rng.i64(-1..=1)) as Word,
                Type::U32 | Type::U64 => self.near_a_power(ty),
                _ => self.any(ty),
            }
        };
        columns.iter().map(|column| word(&column.ty)).collect()
    }

    /// A word close to 0 or to a power of two, or the negation of one. Carries and shifts go wrong there.
    pub fn near_a_power(&mut self, ty: &Type) -> Word {
        let (rng, width) = (&mut self.rng, if *ty == Type::U32 { 32 } else { 64 });
        let power: Word = [0, 1 << (width - 1), 1 << (width / 2), 1 << rng.u32(..width)][rng.usize(..4)];
        let most = [1, 3, i64::from(width)][rng.usize(..3)];
        let word = power.wrapping_add_signed(rng.i64(-most..=most));
        (if rng.u8(..4) == 0 { word.wrapping_neg() } else { word }) & Word::MAX >> (64 - width)
    }

    /// A value like the column's own. Numbers keep to its range, or a little beyond, and never to a sign it lacks.
    fn like(&mut self, column: &Column) -> Word {
        let seen = column.words.iter().step_by(column.words.len() / 256 + 1).copied();
        let numbers = seen.map(|word| if column.ty == Type::Real { real(word) } else { word as i64 as f64 });
        let (low, high) = numbers.fold((f64::MAX, f64::MIN), |(low, high), number| (low.min(number), high.max(number)));
        let (low, high) = if low > high { (1.0, 20.0) } else { (low, high) };
        let greatest_seen = high;
        let margin =
            if column.words.len() < 8 || low == high { high.abs().max(low.abs()).max(4.0) } else { (high - low) / 8.0 };
        let (low, high) = (if low >= 0.0 { (low - margin).max(low / 2.0) } else { low - margin }, high + margin);
        let number = low + (high - low) * self.rng.f64();
        match column.ty {
            // Three digits are easier to work a value out for. Near the largest floats, the range itself overflows.
            Type::Real => from_real(Some(rounded(number, 3)).filter(|own| own.is_finite()).unwrap_or(greatest_seen)),
            Type::Int => number.round() as i64 as Word,
            _ => self.any(&column.ty),
        }
    }

    /// Any value of a type, with those at which formulas tend to differ made likely.
    pub fn any(&mut self, ty: &Type) -> Word {
        let (rng, edge) = (&mut self.rng, self.records.0.get(ty).map_or(0, |values| values.len()));
        let width = if *ty == Type::U32 { 32 } else { 64 };
        let all = Word::MAX >> (64 - width);
        match (ty, rng.usize(..8)) {
            (Type::Bool, _) => rng.bool().into(),
            (Type::Enum(enumeration), _) => rng.u64(..enumeration.values.len() as u64),
            (Type::Record(_), _) => rng.u64(..edge.max(1) as u64),
            (Type::Real, 0) => from_real(rng.i8(-2..=2).into()),
            (Type::Real, shape) => from_real((6.0 * rng.f64() - 3.0).exp() * if shape < 4 { -1.0 } else { 1.0 }),
            (Type::U32 | Type::U64, 0) => [0, 1, all >> 1, !(all >> 1) & all, all][rng.usize(..5)],
            (Type::U32 | Type::U64, 1) => rng.u64(..=width),
            (Type::U32 | Type::U64, 2) => rng.u64(..=all) >> rng.u64(..width),
            (Type::U32 | Type::U64, 3) => rng.u64(..) << rng.u64(..width) & all,
            (Type::U32 | Type::U64, _) => rng.u64(..=all),
            (_, 0..3) => rng.i64(-3..=3) as Word,
            (_, 3..6) => rng.i64(-30..=30) as Word,
            _ => rng.i64(-1000..=1000) as Word,
        }
    }
}
