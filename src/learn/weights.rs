//! Fits weights and assumed constants to the examples (section 3.6.1.7 of Ellman's thesis).
//!
//! An option's value is about linear in each weight. So the theory is run once for each, with that one moved, and from
//! then on any mix of weights is scored by adding up columns. The best mixes are raced like other candidates, which
//! catches those that were not linear after all.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::interval::{is_worse, mean};
use super::probe::{Effect, Options, turned};
use super::search::Search;
use crate::derive::ChoiceId;

/// The most steps that are taken with the weights.
const MAX_STEPS: usize = 24;

/// A new weight must gain this many standard errors, since the best of many is chosen.
const SIGNIFICANCE: f64 = 1.5;

/// The steps that are tried, as powers of √2 times one that is just enough to change a typical decision.
const STRIDES: std::ops::RangeInclusive<i32> = -14..=8;

impl Effect {
    fn at(&self, option: usize, step: f64) -> f64 {
        step * self.slope[option] + if self.turned.is_none() { self.jump[option] } else { 0.0 }
    }

    /// The best step from these values, and its losses. Neighbouring steps count too, so that it is not on an edge.
    fn best_step(&self, options: &Options, values: &[f64]) -> Option<(f64, Vec<f32>)> {
        let stride = options.stride(values, &self.slope)?;
        let sizes = STRIDES.map(|power| stride * 2f64.powf(f64::from(power) / 2.0)).collect_vec();
        let steps = sizes.iter().rev().map(|size| -size).chain([0.0]).chain(sizes.iter().copied()).collect_vec();
        let losses = |step: f64| options.losses_at(|at| values[at] + self.at(at, step));
        let means = steps.iter().map(|&step| mean(&losses(step))).collect_vec();
        let smoothed = |at: usize| OrderedFloat(means[at - 1] + 2.0 * means[at] + means[at + 1]);
        let best = (1..steps.len() - 1).min_by_key(|&at| (smoothed(at), OrderedFloat(steps[at].abs())))?;
        Some((steps[best], losses(steps[best])))
    }
}

impl Search<'_, '_> {
    /// `root` with fitted weights: the best one of them, the best two, four... and all.
    pub fn fit_weights(&mut self, root: ChoiceId) -> Vec<ChoiceId> {
        let Some((options, mut values, mut effects)) = self.probe(root) else { return Vec::new() };
        let (mut losses, mut fitted) = (options.losses_at(|at| values[at]), Vec::new());
        for _ in (0..MAX_STEPS).take_while(|_| !self.track.is_stopped()) {
            let taken = effects
                .iter()
                .filter(|own| own.turned.is_some())
                .map(|own| (own.dial.site, own.dial.used))
                .collect_vec();
            let step = |(at, effect): (usize, &Effect)| {
                let is_free = effect.turned.is_some() || !taken.contains(&(effect.dial.site, effect.dial.used));
                let (step, after) = is_free.then(|| effect.best_step(&options, &values))??;
                let is_new = effect.turned.is_none() && effect.dial.pick != effect.dial.used;
                is_worse(&losses, &after, if is_new { SIGNIFICANCE } else { SIGNIFICANCE / 3.0 })
                    .then_some((at, step, after))
            };
            let steps: Vec<_> = effects.par_iter().enumerate().filter_map(step).collect();
            let Some((at, step, after)) = steps.into_iter().min_by_key(|own| OrderedFloat(mean(&own.2))) else { break };
            if effects[at].turned.is_none() && taken.len().is_power_of_two() {
                fitted.push(turned(self.table, root, &effects));
            }
            values.iter_mut().enumerate().for_each(|(option, value)| *value += effects[at].at(option, step));
            *effects[at].turned.get_or_insert(0.0) += step;
            losses = after;
        }
        fitted.push(turned(self.table, root, &effects));
        fitted
    }
}
