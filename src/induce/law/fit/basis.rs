//! The directions that are free in a fit. What they leave of a column is its coarse key: two columns that leave the same,
//! up to scale, would explain the same.

use super::lanes::{add_scaled, dot, map};

/// A column with less than this share of its length left adds no direction.
const DEPENDENT: f64 = 1e-8;

#[derive(Clone, Default)]
pub struct Basis {
    /// Of length 1, and at right angles.
    pub axes: Vec<Vec<f64>>,
    /// For each axis, the number of the column that made it, and that column along the axes up to it.
    origins: Vec<(usize, Vec<f64>)>,
    columns: usize,
}

impl Basis {
    pub fn of(columns: impl IntoIterator<Item = Vec<f64>>) -> Basis {
        Basis::default().with(columns)
    }

    /// Takes out of `column` what lies along each axis, and returns those lengths.
    fn reduce(&self, column: &mut [f64]) -> Vec<f64> {
        let along = |axis: &Vec<f64>| {
            let length = dot(axis, column);
            add_scaled(column, -length, axis);
            length
        };
        self.axes.iter().map(along).collect()
    }

    /// Returns whether the column added a direction.
    pub fn push(&mut self, mut column: Vec<f64>) -> bool {
        let whole = dot(&column, &column).sqrt();
        let mut lengths = self.reduce(&mut column);
        // After much has cancelled, rounding leaves the rest askew.
        if dot(&column, &column).sqrt() < 1e-2 * whole {
            lengths.iter_mut().zip(self.reduce(&mut column)).for_each(|(length, more)| *length += more);
        }
        let (rest, number) = (dot(&column, &column).sqrt(), self.columns);
        self.columns += 1;
        let is_new = rest > DEPENDENT * whole;
        if is_new {
            map(&mut column, |value| value / rest);
            lengths.push(rest);
            self.axes.push(column);
            self.origins.push((number, lengths));
        }
        is_new
    }

    pub fn with(&self, columns: impl IntoIterator<Item = Vec<f64>>) -> Basis {
        let mut basis = self.clone();
        columns.into_iter().for_each(|column| _ = basis.push(column));
        basis
    }

    pub fn remainder(&self, column: &[f64]) -> Vec<f64> {
        let mut rest = column.to_vec();
        self.reduce(&mut rest);
        rest
    }

    /// The multiples of the columns whose sum is nearest to `target`. One that added no direction gets 0.
    pub fn solve(&self, target: &[f64]) -> Vec<f64> {
        let (mut wanted, mut multiples) = (self.reduce(&mut target.to_vec()), vec![0.0; self.columns]);
        for (axis, (column, lengths)) in self.origins.iter().enumerate().rev() {
            multiples[*column] = wanted[axis] / lengths[axis];
            wanted.iter_mut().zip(lengths).for_each(|(wanted, length)| *wanted -= multiples[*column] * length);
        }
        multiples
    }
}
