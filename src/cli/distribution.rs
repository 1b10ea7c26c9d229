//! A distribution as a table with bars.

use itertools::Itertools;

use super::figures::{figure, right_aligned};
use crate::jobs::{Estimate, chance_of};
use crate::theory::{Theory, Type, Value};

/// The longest bar, in characters.
const WIDTH: f64 = 40.0;

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

fn bar(share: f64) -> String {
    let eighths = (8.0 * WIDTH * share).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

/// `outcomes` is a list of those of type `ty`.
pub fn table(theory: &Theory, ty: &Type, outcomes: &Estimate<Value>) -> String {
    let pairs = outcomes.value.parts().iter().map(|own| (&own.parts()[0], own.parts()[1].number())).collect_vec();
    let (most, is_sampled) = (pairs.iter().map(|own| own.1).fold(0.0, f64::max), outcomes.is_sampled());
    let row = |&(value, chance): &(&Value, f64)| {
        let error = is_sampled.then(|| {
            outcomes.standard_error(|own| Some(chance_of(value, own))).map_or("?".into(), |own| figure(own, 2))
        });
        [theory.show(value, ty), figure(chance, 4)].into_iter().chain(error).chain([bar(chance / most)]).collect()
    };
    let header = if is_sampled { &["value", "chance", "standard error", ""][..] } else { &["value", "chance", ""] };
    let mut text = right_aligned(header, pairs.iter().map(row), header.len() - 1);
    if ty.is_number() {
        let mean: f64 = pairs.iter().map(|(value, chance)| value.number() * chance).sum();
        let variance: f64 = pairs.iter().map(|(value, chance)| (value.number() - mean).powi(2) * chance).sum();
        text +=
            &format!("\n\nThe mean is {}, and the standard deviation {}.", figure(mean, 6), figure(variance.sqrt(), 4));
    }
    text
}
