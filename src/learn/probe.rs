//! Runs a theory once for each of its weights, to see what that does to the options' values.

use itertools::Itertools;
use rayon::prelude::*;

use super::dial::{Dial, dials};
use super::moves::{self, Change};
use super::search::Search;
use super::track::Track;
use crate::derive::{ChoiceId, Table};
use crate::eval::Answer;
use crate::theory::Primitive;

/// How far a weight is moved to see what it does.
const PROBE: f64 = 0.25;

/// Every option of every example, in one row.
pub struct Options {
    /// Where each example's options start, and the end.
    starts: Vec<usize>,
    /// The loss of choosing each.
    losses: Vec<f32>,
}

impl Options {
    /// For values of which the least is best.
    pub fn losses_at(&self, value: impl Fn(usize) -> f64) -> Vec<f32> {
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
    pub jump: Vec<f64>,
    pub slope: Vec<f64>,
    /// How far it has been turned, once it is in use.
    pub turned: Option<f64>,
}

impl Search<'_, '_> {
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

/// `root` with each dial that is in use turned as far as its effect says.
pub fn turned(table: &mut Table, root: ChoiceId, effects: &[Effect]) -> ChoiceId {
    let used = effects.iter().filter_map(|effect| Some((effect.dial, effect.turned?)));
    used.fold(root, |theory, (dial, by)| dial.set_in(table, theory, dial.start + by))
}
