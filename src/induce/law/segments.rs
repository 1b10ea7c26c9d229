//! Where a piecewise law might change: the cuts of an ordering of the rows that let simple curves fit best.

use itertools::Itertools;

use super::fit::lanes::{mapped, times};
use super::fit::{Basis, Data, LEAST_ERROR, log_sizes};

const MAX_SEGMENTS: usize = 10;

/// What a cut costs, and a coefficient besides its digits.
const CUT_BITS: f64 = 12.0;
const COEFFICIENT_BITS: f64 = 3.0;

/// A linear least-squares problem. Each row has its weighted regressors, and then its target.
pub struct Design(Vec<Vec<f64>>);

/// A fit that takes one row at a time, by Givens rotations.
struct Running {
    triangle: Vec<Vec<f64>>,
    squares: f64,
    rows: usize,
}

impl Running {
    fn new(width: usize) -> Running {
        Running { triangle: vec![vec![0.0; width]; width - 1], squares: 0.0, rows: 0 }
    }

    /// Takes in a row, and returns the bits of all so far.
    fn push(&mut self, row: &[f64]) -> f64 {
        let mut row = smallvec::SmallVec::<f64, 32>::from(row);
        for (at, own) in self.triangle.iter_mut().enumerate() {
            let length = (own[at] * own[at] + row[at] * row[at]).sqrt();
            if length > 0.0 {
                let (cos, sin) = (own[at] / length, row[at] / length);
                own[at..]
                    .iter_mut()
                    .zip(&mut row[at..])
                    .for_each(|(a, b)| (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a));
            }
        }
        (self.squares, self.rows) = (self.squares + row[self.triangle.len()].powi(2), self.rows + 1);
        let Some(spare) = self.rows.checked_sub(self.triangle.len()).filter(|spare| *spare >= 2) else {
            return f64::INFINITY;
        };
        let deviation = (self.squares / spare as f64).sqrt().max(LEAST_ERROR);
        CUT_BITS + COEFFICIENT_BITS * self.triangle.len() as f64 + spare as f64 * deviation.log2()
    }
}

impl Design {
    /// Planes, parabolas in the `key`, and power laws, with the rows in `order`.
    pub fn all(data: &Data, columns: &[usize], key: &[f64], order: &[usize]) -> Vec<Design> {
        let design = |regressors: Vec<Vec<f64>>, target: &[f64], weights: &[f64]| {
            let row = |&row: &usize| {
                let values = std::iter::once(1.0).chain(regressors.iter().map(|own| own[row])).chain([target[row]]);
                values.map(|value| value * weights[row]).collect()
            };
            Design(order.iter().map(row).collect())
        };
        let mut plain = columns.iter().map(|&column| data.columns[column].clone()).collect_vec();
        plain.extend(Basis::of(plain.iter().cloned()).push(key.to_vec()).then(|| key.to_vec()));
        let curved = plain.iter().cloned().chain(plain.iter().map(|column| times(column, key))).collect();
        let logs = columns.iter().map(|&column| data.logs[column].clone()).collect();
        let mut designs = vec![design(plain, &data.target, &data.weights), design(curved, &data.target, &data.weights)];
        if data.target.iter().all(|&y| y > 0.0) {
            designs.push(design(
                logs,
                &log_sizes(&data.target),
                &mapped(&times(&data.weights, &data.target), f64::abs),
            ));
        }
        designs
    }

    fn running<'r>(&self, rows: impl Iterator<Item = &'r Vec<f64>>) -> Vec<f64> {
        let mut fit = Running::new(self.0[0].len());
        rows.map(|row| fit.push(row)).collect()
    }

    /// The bits that one cut saves at best. `keys` are in order, and equal ones cannot be parted.
    pub fn gain_of_one_cut(&self, keys: &[f64]) -> f64 {
        let (before, after, count) = (self.running(self.0.iter()), self.running(self.0.iter().rev()), keys.len());
        let cuts = (1..count).filter(|&cut| keys[cut - 1] < keys[cut]);
        cuts.map(|cut| before[count - 1] - before[cut - 1] - after[count - cut - 1]).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Where the segments of the best segmentation end, and its bits.
    pub fn segments(&self, keys: &[f64]) -> (Vec<usize>, f64) {
        let count = keys.len();
        // By the number of segments and then by where they end: the least bits, and where the last one starts.
        let mut best = vec![vec![(f64::INFINITY, 0); count + 1]; MAX_SEGMENTS + 1];
        best[0][0].0 = 0.0;
        for start in (0..count).filter(|&start| start == 0 || keys[start - 1] < keys[start]) {
            for (end, bits) in (start + 1..).zip(self.running(self.0[start..].iter())) {
                for before in 0..MAX_SEGMENTS {
                    let total = best[before][start].0 + bits;
                    best[before + 1][end] =
                        if total < best[before + 1][end].0 { (total, start) } else { best[before + 1][end] };
                }
            }
        }
        let number = (1..=MAX_SEGMENTS).min_by(|&a, &b| best[a][count].0.total_cmp(&best[b][count].0)).unwrap_or(1);
        let mut ends = vec![count];
        (2..=number).rev().for_each(|segments| ends.insert(0, best[segments][ends[0]].1));
        (ends, best[number][count].0)
    }
}
