//! Arithmetic on whole columns, in vector registers.

use crate::induce::domain::vectorised;
use crate::induce::numeric::median;

#[inline(always)]
pub fn map(out: &mut [f64], change: impl Fn(f64) -> f64) {
    vectorised(
        #[inline(always)]
        || {
            for out in out {
                *out = change(*out);
            }
        },
    );
}

#[inline(always)]
pub fn zip(out: &mut [f64], other: &[f64], change: impl Fn(f64, f64) -> f64) {
    vectorised(
        #[inline(always)]
        || {
            for (out, &other) in out.iter_mut().zip(other) {
                *out = change(*out, other);
            }
        },
    );
}

pub fn mapped(values: &[f64], change: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut out = values.to_vec();
    map(&mut out, change);
    out
}

pub fn zipped(first: &[f64], second: &[f64], change: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut out = first.to_vec();
    zip(&mut out, second, change);
    out
}

pub fn times(first: &[f64], second: &[f64]) -> Vec<f64> {
    zipped(first, second, |a, b| a * b)
}

pub fn add_scaled(out: &mut [f64], scale: f64, other: &[f64]) {
    zip(out, other, |out, other| other.mul_add(scale, out));
}

#[inline(always)]
pub fn finite_or_zero(value: f64) -> f64 {
    if value.abs() < f64::INFINITY { value } else { 0.0 }
}

pub fn dot(first: &[f64], second: &[f64]) -> f64 {
    let ((blocks, rest), (other_blocks, other_rest)) = (first.as_chunks::<16>(), second.as_chunks::<16>());
    vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; 16];
            for (a, b) in blocks.iter().zip(other_blocks) {
                for lane in 0..16 {
                    sums[lane] = a[lane].mul_add(b[lane], sums[lane]);
                }
            }
            let quarters: [f64; 4] =
                std::array::from_fn(|at| (sums[at] + sums[at + 8]) + (sums[at + 4] + sums[at + 12]));
            quarters.iter().sum::<f64>() + rest.iter().zip(other_rest).map(|(a, b)| a * b).sum::<f64>()
        },
    )
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Less their mean.
pub fn centred(values: &[f64]) -> Vec<f64> {
    let mean = mean(values);
    mapped(values, |value| value - mean)
}

pub fn rms(values: &[f64]) -> f64 {
    (dot(values, values) / values.len() as f64).sqrt()
}

/// The median of the sizes that are not zero, or 1.
pub fn typical(values: &[f64]) -> f64 {
    median(values.iter().map(|value| value.abs()).filter(|size| size.is_normal())).unwrap_or(1.0)
}

/// The least and the greatest.
pub fn extent(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)))
}
