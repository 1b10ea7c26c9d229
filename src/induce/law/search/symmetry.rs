//! Finds columns that matter only together, as in `x - y`, `m * g / T` or `u ** 2 + v ** 2`.
//!
//! If the target depends on two columns only through a sum of them, its slopes by the two are in the same ratio on every
//! row. A law that is merely close shows that well enough, and the sum becomes an argument that costs little.

use itertools::Itertools;

use super::arguments::Argument;
use crate::induce::law::fit::lanes::{dot, finite_or_zero, mapped, rms, times, typical, zipped};
use crate::induce::law::fit::{Basis, Data};
use crate::induce::law::form::{Base, Number, Product};

/// The least cosine between two columns' slopes for them to count as in one ratio.
const PARALLEL: f64 = 0.985;

/// A ratio this near to a whole number or a half is taken to be it.
const NEARLY: f64 = 0.12;

/// A slope that is less than this, beside the spread of the target, is only the error of the difference.
const FAINT: f64 = 1e-4;

const STEP: f64 = 1e-6;

/// The sums are of the columns to these powers. 0 stands for their logarithms, whose sum is a product.
const POWERS: [f64; 3] = [0.0, 1.0, 2.0];

/// What the argument costs for each column in it.
const COLUMN_BITS: f64 = 1.5;

pub fn arguments(form: &Product, columns: &[usize], data: &Data) -> Vec<Argument> {
    let (values, mut moved) = (data.values(form), data.clone());
    let slope = |&column: &usize| {
        let step = STEP * typical(&data.columns[column]);
        moved.set_column(column, mapped(&data.columns[column], |x| x + step));
        let slopes = zipped(&moved.values(form), &values, |moved, value| (moved - value) / step);
        moved.set_column(column, data.columns[column].clone());
        times(&slopes, &data.weights)
    };
    let (slopes, mut found) = (columns.iter().map(slope).collect_vec(), Vec::new());
    // A monomial factor adds only a multiple of the target to each slope by a logarithm.
    let (plain, unfactored) = (Basis::default(), Basis::of([times(&values, &data.weights)]));
    for (power, free) in POWERS.map(|power| (power, &plain)).into_iter().chain([(0.0, &unfactored)]) {
        let own = |(slopes, &column): (&Vec<f64>, &usize)| {
            (
                column,
                free.remainder(&zipped(slopes, &data.columns[column], |slope, x| {
                    finite_or_zero(slope * x.powf(1.0 - power))
                })),
            )
        };
        let mut rest = slopes
            .iter()
            .zip(columns)
            .map(own)
            .filter(|own| power > 0.0 || data.positive[own.0] && rms(&own.1) > FAINT)
            .collect_vec();
        while let Some((first, lead)) = rest.pop() {
            let is_parallel = |other: &mut (usize, Vec<f64>)| {
                dot(&lead, &other.1).powi(2) > PARALLEL.powi(2) * dot(&lead, &lead) * dot(&other.1, &other.1)
            };
            let ratio = |(column, slopes): (usize, Vec<f64>)| (column, likely(dot(&lead, &slopes) / dot(&lead, &lead)));
            let group = rest.extract_if(.., is_parallel).map(ratio).chain([(first, Number::ONE)]).collect_vec();
            let forms = match power {
                _ if group.len() < 2 => continue,
                0.0 => {
                    let factors = group.iter().map(|&(column, ratio)| Base::Column(column).raised_to(ratio));
                    let monomial = factors.fold(Product::one(), Product::times);
                    [1.0, -1.0, 2.0, -2.0].map(|power| monomial.clone().raised_to(Number::exact(power))).to_vec()
                }
                _ => {
                    let sum =
                        Product::sum(group.iter().map(|&(column, ratio)| {
                            Base::Column(column).raised_to(Number::exact(power)).scaled(ratio)
                        }));
                    vec![sum.clone().raised_to(Number::exact(if power == 1.0 { 2.0 } else { 0.5 })), sum]
                }
            };
            found.extend(
                forms.into_iter().map(|form| Argument { form: form.normal(), bits: COLUMN_BITS * group.len() as f64 }),
            );
        }
    }
    found
}

fn likely(ratio: f64) -> Number {
    let half = (2.0 * ratio).round() / 2.0;
    if (ratio - half).abs() < NEARLY * half.abs() { Number::exact(half) } else { Number::free(ratio) }
}
