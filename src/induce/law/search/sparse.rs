//! Sparse sums: features are added one at a time, and dropped again when later ones make them needless.

use itertools::Itertools;

use super::features::{Feature, Features, Role, SCANT};
use super::hole::{Hole, Proposal};
use super::scan::least_left;
use crate::induce::law::fit::lanes::{mapped, rms, times};
use crate::induce::law::fit::{Basis, Data, covariance};
use crate::induce::law::form::{Number, Product};

const MAX_TERMS: usize = 9;

/// How many of the cheapest features are chosen among.
pub const CHOICE: usize = 2500;

/// A feature, and the number of the weights that it is multiplied by.
type Pick<'f> = (&'f Feature, usize);

/// The best sum that is found of each number of terms, with its error.
fn sums<'f>(
    features: &'f Features,
    role: Role,
    weights: &[Vec<f64>],
    free: &Basis,
    target: &[f64],
    data: &Data,
) -> Vec<(Vec<Pick<'f>>, f64)> {
    let (mut picks, mut columns, mut best) = (Vec::<Pick>::new(), Vec::new(), Vec::<(Vec<Pick>, f64)>::new());
    let (mut basis, most) = (free.clone(), MAX_TERMS.min(data.rows() / 3));
    let mut record = |picks: &[Pick<'f>], error: f64| match best.get_mut(picks.len() - 1) {
        Some(own) if error < 0.999 * own.1 => {
            *own = (picks.to_vec(), error);
            true
        }
        Some(_) => false,
        None => {
            best.push((picks.to_vec(), error));
            true
        }
    };
    for _ in 0..2 * most {
        let rest = basis.remainder(target);
        let left = |(side, weights): (usize, &Vec<f64>)| {
            let (gains, handicaps) =
                (features.blocks.gains(CHOICE, weights, &basis, &rest), &features.handicaps[role as usize][SCANT]);
            least_left(&gains, handicaps, 1).pop().map(|at| ((1.0 - gains[at]) * handicaps[at], at, side))
        };
        let Some((_, at, side)) = weights.iter().enumerate().filter_map(left).min_by(|a, b| a.0.total_cmp(&b.0)) else {
            break;
        };
        let column = times(&features.features[at].values(data), &weights[side]);
        if !basis.push(column.clone()) {
            break;
        }
        picks.push((&features.features[at], side));
        columns.push(free.remainder(&column));
        let mut error = rms(&basis.remainder(target));
        record(&picks, error);
        while picks.len() > 1 {
            let Some((weakest, growth)) = weakest(&columns, target) else { break };
            let (mut fewer, worse) = (picks.clone(), (error * error + growth / data.rows() as f64).sqrt());
            fewer.remove(weakest);
            if !record(&fewer, worse) {
                break;
            }
            columns.remove(weakest);
            (picks, error, basis) = (fewer, worse, free.with(columns.iter().cloned()));
        }
        if picks.len() >= most || error < 1e-9 {
            break;
        }
    }
    best
}

/// The column that would be missed least, and what the sum of squares would grow by without it.
fn weakest(columns: &[Vec<f64>], target: &[f64]) -> Option<(usize, f64)> {
    let (multiples, covariance) = (Basis::of(columns.iter().cloned()).solve(target), covariance(columns)?);
    (0..columns.len()).map(|at| (at, multiples[at].powi(2) / covariance[(at, at)])).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Those of more than one term that are much better than the sum before, and no worse off than the one after.
fn knees<T>(sums: Vec<(T, f64)>) -> impl Iterator<Item = T> {
    let falls = sums.iter().tuple_windows().map(|(before, own)| before.1 / own.1).collect_vec();
    sums.into_iter().skip(1).zip(falls).k_largest_by(3, |a, b| a.1.total_cmp(&b.1)).map(|own| own.0.0)
}

impl Hole<'_> {
    pub fn sparse_sums(&self, features: &Features) -> Vec<Proposal> {
        let sums =
            sums(features, self.role(), std::slice::from_ref(&self.weights), &self.basis, &self.target, self.data);
        knees(sums).filter_map(|picks| self.filled(&picks.iter().map(|pick| pick.0).collect_vec())).collect()
    }
}

/// Quotients of sums, as multiples of `unit`. `y = unit * P / (1 + Q)` is `y = unit * P - y * Q`, which is linear.
pub fn quotients(features: &Features, unit: &Product, data: &Data) -> Vec<Proposal> {
    let (above, target) = (times(&data.values(unit), &data.weights), times(&data.target, &data.weights));
    let (free, weights) = (Basis::of([above.clone()]), [above, mapped(&target, |y| -y)]);
    let quotient = |picks: Vec<Pick>| {
        let basis = free.with(picks.iter().map(|(feature, side)| times(&feature.values(data), &weights[*side])));
        let multiples = basis.solve(&target);
        let mut sums = [vec![Product::from(Number::free(multiples[0]))], vec![Product::one()]];
        for ((feature, side), &multiple) in picks.iter().zip(&multiples[1..]) {
            sums[*side].push(feature.term(data).scaled(Number::free(multiple)));
        }
        let [above, below] = sums.map(Product::sum);
        let form = unit.clone().times(above).times(below.reciprocal());
        let forecast = rms(&data.residuals(&data.values(&form)));
        Proposal { form, forecast, bits: picks.iter().map(|pick| pick.0.bits_as(Role::Term)).sum() }
    };
    knees(sums(features, Role::Term, &weights, &free, &target, data)).map(quotient).collect()
}
