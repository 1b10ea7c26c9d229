//! Least squares by Levenberg-Marquardt.
//!
//! A step depends on the rows only through the products of the residuals and slopes with each other. So the library is
//! given a problem with the same products and one row for each parameter, which it solves many times faster.

use std::cell::Cell;

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{Cholesky, DMatrix, DVector, Dyn, Owned};

use super::lanes::{dot, rms};

/// Added to the diagonal of a matrix of correlations, so that it has an inverse even if two parameters do the same.
const RIDGE: f64 = 1e-13;

/// An error that nothing could improve on.
const ROUNDING: f64 = 4e-16;

/// Stands for the error where the curve has no value, so that the step is refused.
const HOPELESS: f64 = 1e100;

pub trait Curve {
    fn parameters(&self) -> &[f64];
    fn set(&mut self, parameters: &[f64]);
    /// Weighted, and of the curve less the target.
    fn residuals(&self) -> Vec<f64>;
    /// Of the residuals, by each parameter.
    fn slopes(&self) -> Vec<Vec<f64>>;
}

/// How long a fit goes on.
#[derive(Clone, Copy)]
pub struct Effort {
    steps: usize,
    /// It ends when a step takes less than this share off the sum of squares.
    gain: f64,
}

impl Effort {
    pub const QUICK: Effort = Effort { steps: 10, gain: 1e-2 };
    pub const USUAL: Effort = Effort { steps: 30, gain: 1e-3 };
    pub const FULL: Effort = Effort { steps: 200, gain: 1e-9 };
}

struct Compressed<'c, C> {
    curve: &'c mut C,
    residuals: Vec<f64>,
    steps_left: Cell<usize>,
}

/// Moves the curve's parameters to a least error, and returns that error: the root of the mean square.
pub fn minimise(curve: &mut impl Curve, effort: Effort) -> f64 {
    let residuals = curve.residuals();
    if !rms(&residuals).is_finite() {
        return f64::INFINITY;
    }
    let problem = Compressed { curve, residuals, steps_left: Cell::new(effort.steps) };
    let solver = LevenbergMarquardt::new().with_ftol(effort.gain).with_xtol(1e-15).with_patience(effort.steps);
    Some(rms(&solver.minimize(problem).0.residuals)).filter(|error| error.is_finite()).unwrap_or(f64::INFINITY)
}

/// The Cholesky factor of the correlations of these columns, and the length of each.
fn factored(columns: &[&[f64]]) -> Option<(Cholesky<f64, Dyn>, Vec<f64>)> {
    let lengths: Vec<f64> = columns.iter().map(|column| dot(column, column).sqrt().max(1e-150)).collect();
    let correlation = |row: usize, column: usize| match row.cmp(&column) {
        std::cmp::Ordering::Less => 0.0,
        std::cmp::Ordering::Equal => 1.0 + RIDGE,
        std::cmp::Ordering::Greater => dot(columns[row], columns[column]) / (lengths[row] * lengths[column]),
    };
    let finite = lengths.iter().all(|length| length.is_finite());
    Some((finite.then(|| DMatrix::from_fn(columns.len(), columns.len(), correlation))?.cholesky()?, lengths))
}

/// How much the residuals change with each parameter, when those before it make up for that as far as they can.
pub fn sensitivities(slopes: &[Vec<f64>]) -> Option<Vec<f64>> {
    let (factor, lengths) = factored(&slopes.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    Some(factor.l_dirty().diagonal().iter().zip(lengths).map(|(share, length)| share * length).collect())
}

/// The covariance of the parameters, if each residual had a variance of 1.
pub fn covariance(slopes: &[Vec<f64>]) -> Option<DMatrix<f64>> {
    let (factor, lengths) = factored(&slopes.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    Some(factor.inverse().map_with_location(|row, column, value| value / (lengths[row] * lengths[column])))
}

impl<C: Curve> LeastSquaresProblem<f64, Dyn, Dyn> for Compressed<'_, C> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, parameters: &DVector<f64>) {
        self.curve.set(parameters.as_slice());
        self.residuals = self.curve.residuals();
    }

    fn params(&self) -> DVector<f64> {
        DVector::from_column_slice(self.curve.parameters())
    }

    /// The first axis is that of the residuals themselves.
    fn residuals(&self) -> Option<DVector<f64>> {
        let length = dot(&self.residuals, &self.residuals).sqrt().min(HOPELESS);
        Some(DVector::from_fn(self.curve.parameters().len() + 1, |row, _| if row == 0 { length } else { 0.0 }))
    }

    /// `None` ends the fit where it stands.
    fn jacobian(&self) -> Option<DMatrix<f64>> {
        self.steps_left.set(self.steps_left.get().checked_sub(1).filter(|_| rms(&self.residuals) > ROUNDING)?);
        let slopes = self.curve.slopes();
        let columns: Vec<&[f64]> = std::iter::once(&self.residuals).chain(&slopes).map(Vec::as_slice).collect();
        let (factor, lengths) = factored(&columns)?;
        let lower = factor.unpack();
        Some(DMatrix::from_fn(columns.len(), slopes.len(), |row, column| {
            lower[(column + 1, row)] * lengths[column + 1]
        }))
    }
}
