//! Fits weights and assumed constants to the examples (section 3.6.1.7 of Ellman's thesis).
//!
//! An option's value is about linear in each weight. So the theory is run once for each, with that one moved, and from
//! then on any mix of weights is scored by adding up columns. The best mixes are raced like other candidates, which
//! catches those that were not linear after all.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::interval::{is_worse, mean};
use super::moves::{self, Change, Move, Target};
use super::race::Track;
use super::search::Search;
use crate::derive::{Choice, ChoiceId, Pick, Policy, SiteId, Table, Version};
use crate::eval::Answer;
use crate::rewrite::Knob;
use crate::theory::Primitive;

/// The most weights that are tried at once, shallowest first, and the most steps that are taken with them.
const MAX_DIALS: usize = 24;
const MAX_STEPS: usize = 24;

/// How far a weight is moved to see what it does.
const PROBE: f64 = 0.25;

/// A new weight must gain this many standard errors, since the best of many is chosen.
const SIGNIFICANCE: f64 = 1.5;

/// The steps that are tried, as powers of √2 times one that is just enough to change a typical decision.
const STRIDES: std::ops::RangeInclusive<i32> = -14..=8;

/// A weight that the uses of one version have, or would have with the version `pick` in its place.
#[derive(Clone, Copy)]
pub struct Dial {
    pub site: SiteId,
    pub used: Pick,
    pub pick: Pick,
    pub start: f64,
    /// Whether `pick` gives the same values as `used`, at the start.
    pub is_neutral: bool,
}

impl Dial {
    pub fn set(&self, table: &mut Table, value: f64) -> Option<Move> {
        let change = Change::Take(table.retuned(self.site, self.pick, value)?, Policy::PLAIN);
        Some(Move { site: self.site, target: Target::Uses(self.used), change })
    }
}

pub fn dials(table: &mut Table, root: ChoiceId) -> Vec<Dial> {
    let weight = |version: &Version| version.knob().filter(|knob| knob.0 == Knob::Weight).map(|knob| knob.1);
    let used =
        table.all_below(root).into_iter().map(|id| table.choice(id)).map(|&Choice { site, pick, .. }| (site, pick));
    let mut dials = Vec::new();
    for (site, used) in used.unique().collect_vec() {
        let Some(own) = table.picked(site, used).filter(|own| own.step.is_some()).cloned() else { continue };
        if let Some(start) = weight(&own) {
            dials.push(Dial { site, used, pick: used, start, is_neutral: true });
        } else if own.optional_family().is_none() {
            let is_alike =
                |other: &Version| other.children == own.children && other.test.is_some() == own.test.is_some();
            let others =
                table.versions(site).iter().enumerate().filter(|(_, other)| !other.is_added && is_alike(other));
            let weighted = others.filter(|(_, other)| other.assumes("FW") || own.children.is_empty());
            let dial = |(index, other): (usize, &Version)| {
                let is_neutral = other.assumes("FW") && !own.assumes("CC");
                Some(Dial { site, used, pick: Pick::Version(index), start: weight(other)?, is_neutral })
            };
            // A constant is offered at several values, and one is enough.
            dials.extend(weighted.filter_map(dial).take(if own.children.is_empty() { 1 } else { usize::MAX }));
        }
    }
    dials.truncate(MAX_DIALS);
    dials
}

/// Every option of every example, in one row.
pub struct Options {
    /// Where each example's options start, and the end.
    starts: Vec<usize>,
    /// The loss of choosing each.
    losses: Vec<f32>,
}

impl Options {
    /// For values of which the least is best.
    fn losses_at(&self, value: impl Fn(usize) -> f64) -> Vec<f32> {
        let loss = |(&start, &end): (&usize, &usize)| {
            let least = (start..end).map(&value).fold(f64::INFINITY, f64::min);
            let tied = (start..end).filter(|&at| Primitive::ties(value(at), least));
            let (count, total) = tied.fold((0.0, 0.0), |(count, total), at| (count + 1.0, total + self.losses[at]));
            if count > 0.0 { total / count } else { 1.0 }
        };
        self.starts.iter().tuple_windows().map(loss).collect()
    }

    /// How far along `slope` it takes to move an example's values as far apart as they are already, typically.
    pub fn stride(&self, values: &[f64], slope: &[f64]) -> Option<f64> {
        let spread = |own: &[f64]| own.iter().copied().minmax().into_option().map_or(0.0, |(least, most)| most - least);
        let (mut apart, mut moved) = (0.0, 0.0);
        for (&start, &end) in self.starts.iter().tuple_windows() {
            // Those off a shortlist are at no real distance.
            let near = (start..end).filter(|&at| values[at].abs() < 1e100 && slope[at].abs() < 1e100).collect_vec();
            apart += spread(&near.iter().map(|&at| values[at]).collect_vec());
            moved += spread(&near.iter().map(|&at| slope[at]).collect_vec());
        }
        (moved > 1e-9 * apart).then(|| if apart > 0.0 { apart / moved } else { 1.0 })
    }
}

/// What a dial does to the values: at its start, and for each unit from there.
pub struct Effect {
    pub dial: Dial,
    jump: Vec<f64>,
    pub slope: Vec<f64>,
    /// How far it has been turned, once it is in use.
    pub turned: Option<f64>,
}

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
        for _ in 0..MAX_STEPS {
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

    /// The options, their values under `root`, and what each dial does to those.
    pub fn probe(&mut self, root: ChoiceId) -> Option<(Options, Vec<f64>, Vec<Effect>)> {
        let mut dials = dials(self.table, root);
        dials.truncate(self.allowance() / 3);
        dials.retain(|dial| dial.is_neutral || self.track.arena.is_none());
        let mut theory = |dial: &Dial, by: f64| {
            let step = dial.set(self.table, dial.start + by)?;
            let Change::Take(pick, _) = step.change else { return None };
            let moved = self.table.picked(dial.site, pick)?.knob()?.1 - dial.start;
            Some((moves::apply(self.table, root, &step).unwrap_or(root), moved))
        };
        let mut probed = |dial: Dial| {
            let start = if dial.is_neutral { root } else { theory(&dial, 0.0)?.0 };
            Some((dial, start, theory(&dial, PROBE * dial.start.abs().max(1.0))?))
        };
        let probes = dials.into_iter().filter_map(&mut probed).collect_vec();
        let theories = probes.iter().flat_map(|own| [root, own.1, own.2.0]).unique().collect_vec();
        let (table, track) = (&*self.table, self.track);
        let answers: Vec<_> =
            theories.par_iter().with_max_len(1).map(|&own| track.answers(&table.derive(own))).collect();
        self.counts.tested += answers.iter().skip(1).flatten().count();
        self.work += answers.iter().flatten().map(|own| own.1).sum::<f64>();

        let sign = if table.decision().maximises { -1.0 } else { 1.0 };
        let answers_of = |id| Some(&answers[theories.iter().position(|&own| own == id)?].as_ref()?.0);
        let values =
            |id| Some(answers_of(id)?.iter().flat_map(|own| &own.values).map(|own| sign * own.number()).collect_vec());
        let own = values(root)?;
        let effect = |&(dial, start, (moved, by)): &(Dial, ChoiceId, (ChoiceId, f64))| {
            let (start, moved) = (values(start)?, values(moved)?);
            let jump = start.iter().zip(&own).map(|(after, before)| after - before).collect();
            let slope = moved.iter().zip(&start).map(|(after, before)| (after - before) / by).collect();
            Some(Effect { dial, jump, slope, turned: None })
        };
        let effects = probes.iter().filter_map(effect).collect();
        Some((options(track, table, answers_of(root)?), own, effects))
    }
}

fn options(track: &Track, table: &Table, answers: &[Answer]) -> Options {
    let mut options = Options { starts: vec![0], losses: Vec::new() };
    for (example, answer) in track.examples.iter().zip(answers) {
        let mut answer = answer.clone();
        for at in 0..answer.options.len() {
            answer.best = vec![at];
            options.losses.push(track.loss(example, table.decision(), &answer));
        }
        options.starts.push(options.losses.len());
    }
    options
}

pub fn turned(table: &mut Table, root: ChoiceId, effects: &[Effect]) -> ChoiceId {
    effects.iter().fold(root, |theory, effect| {
        let step = effect.turned.and_then(|by| effect.dial.set(table, effect.dial.start + by));
        step.and_then(|step| moves::apply(table, theory, &step)).unwrap_or(theory)
    })
}
