//! The joint distribution of some random values: a column for each, and a row for each way that they can fall.

use super::graph::Arg;
use super::weight::Weight;
use crate::theory::Word;

/// With no more rows than this, equal ones are found by comparing each with each.
const FEW_ROWS: usize = 12;

const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone)]
pub struct Table {
    pub columns: Vec<Vec<Word>>,
    pub weights: Vec<Weight>,
    /// Whether a column has gone since equal rows were last merged.
    pub may_repeat: bool,
}

impl Table {
    pub fn certain() -> Table {
        Table { columns: Vec::new(), weights: vec![Weight::ONE], may_repeat: false }
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    pub fn value(&self, operand: Arg, row: usize) -> Word {
        match operand {
            Arg::Known(word) => word,
            Arg::Node(column) => self.columns[column][row],
        }
    }

    /// The words that it takes with this many rows and columns.
    pub fn words(rows: usize, columns: usize) -> usize {
        rows.saturating_mul(columns + size_of::<Weight>() / size_of::<Word>())
    }

    /// Keeps these rows, repeats and all, with these weights.
    pub fn pick(&mut self, rows: &[u32], weights: Vec<Weight>) {
        if !rows.iter().copied().eq(0..self.rows() as u32) {
            self.columns.iter_mut().for_each(|column| *column = rows.iter().map(|&row| column[row as usize]).collect());
        }
        self.weights = weights;
    }

    /// Takes in an independent table.
    pub fn join(&mut self, other: Table) {
        let (own, theirs) = (self.rows(), other.rows());
        if theirs != 1 {
            self.columns.iter_mut().for_each(|column| *column = column.repeat(theirs));
        }
        let spread = |column: Vec<Word>| {
            let mut words = Vec::with_capacity(own * theirs);
            column.into_iter().for_each(|word| words.resize(words.len() + own, word));
            words
        };
        self.columns.extend(other.columns.into_iter().map(spread));
        let mut weights = Vec::with_capacity(own * theirs);
        other.weights.iter().for_each(|&theirs| weights.extend(self.weights.iter().map(|&own| own * theirs)));
        self.weights = weights;
    }

    /// Makes one of the rows that are equal. This is where a value that nothing more will use is summed out.
    pub fn merge(&mut self) {
        if !std::mem::take(&mut self.may_repeat) || self.rows() < 2 {
            return;
        }
        let rows = self.rows();
        if rows <= FEW_ROWS {
            return self.compact(|table, row, kept| (0..kept).find(|&other| table.are_equal(row, other)));
        }
        let (mut keys, dense) = self.packed().map_or_else(|| (self.hashes(), None), |(keys, span)| (keys, Some(span)));
        if let Some(span) = dense.filter(|&span| span <= 8 * rows as u64) {
            let mut places = vec![u32::MAX; span as usize];
            return self.compact(|_, row, kept| {
                let place = &mut places[keys[row] as usize];
                *place = (*place).min(kept as u32);
                Some(*place as usize).filter(|&place| place < kept)
            });
        }
        let mut places = vec![u32::MAX; (2 * rows).next_power_of_two()];
        let (mask, shift) = (places.len() - 1, u64::BITS - places.len().ilog2());
        self.compact(|table, row, kept| {
            let (key, mut slot) = (keys[row], (keys[row].wrapping_mul(MIXER) >> shift) as usize);
            while let Some(other) = Some(places[slot] as usize).filter(|&other| other < kept) {
                if keys[other] == key && (dense.is_some() || table.are_equal(row, other)) {
                    return Some(other);
                }
                slot = (slot + 1) & mask;
            }
            (places[slot], keys[kept]) = (kept as u32, key);
            None
        });
    }

    fn are_equal(&self, first: usize, second: usize) -> bool {
        self.columns.iter().all(|column| column[first] == column[second])
    }

    /// `earlier` is given a row and how many are kept so far, and says which of those is equal to it.
    #[inline(always)]
    fn compact(&mut self, mut earlier: impl FnMut(&Table, usize, usize) -> Option<usize>) {
        let mut kept = 0;
        for row in 0..self.rows() {
            let weight = self.weights[row];
            match earlier(self, row, kept) {
                Some(same) => self.weights[same] += weight,
                None => {
                    self.columns.iter_mut().for_each(|column| column[kept] = column[row]);
                    (self.weights[kept], kept) = (weight, kept + 1);
                }
            }
        }
        self.columns.iter_mut().for_each(|column| column.truncate(kept));
        self.weights.truncate(kept);
    }

    /// Each row as one number, and how many such there could be, if the columns are narrow enough for that.
    fn packed(&self) -> Option<(Vec<u64>, u64)> {
        let (mut keys, mut span) = (vec![0; self.rows()], 1u64);
        for column in &self.columns {
            let (low, high) = column
                .iter()
                .fold((i64::MAX, i64::MIN), |(low, high), &word| (low.min(word as i64), high.max(word as i64)));
            let wider = span.checked_mul(high.abs_diff(low).checked_add(1)?)?;
            keys.iter_mut().zip(column).for_each(|(key, word)| *key += span * word.wrapping_sub(low as Word));
            span = wider;
        }
        Some((keys, span))
    }

    fn hashes(&self) -> Vec<u64> {
        let mut hashes = vec![0u64; self.rows()];
        for column in &self.columns {
            hashes
                .iter_mut()
                .zip(column)
                .for_each(|(hash, word)| *hash = (*hash ^ word).wrapping_mul(MIXER).rotate_left(29));
        }
        hashes
    }
}
