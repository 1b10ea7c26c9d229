//! Checks the examples, holds some out, and lays out the track that candidates run on.

use std::sync::Arc;

use itertools::Itertools;

use super::interval::{deviation, mean};
use super::objective::{Arena, Simulation};
use super::player::Checked;
use super::track::Track;
use super::{Episodes, Example, Failure, MAX_TICKS, Measure, Objective, Settings};
use crate::derive::Derived;
use crate::eval::{Fault, Limits, Machine};
use crate::syntax::Diagnostic;
use crate::theory::Theory;

/// One example in this many is kept from the search, to measure the frontier on.
const HELD_OUT_SHARE: usize = 4;

/// How many episodes are played before the search, to see what they are like.
const FIRST_EPISODES: usize = 192;

pub struct Setup<'e> {
    /// A theory that lists the options and prefers none, so that it is quick where the original is not.
    indifferent: Derived,
    examples: &'e [Example],
    settings: &'e Settings,
    limits: Limits,
    /// For the work before and after the search, which the stop flag must not end.
    pub unstoppable: Limits,
}

/// Whether each decision has inputs of its own, and so should pay for its constants.
pub fn inputs_vary(examples: &[Example]) -> bool {
    !examples.iter().map(|example| &example.situation.inputs).all_equal()
}

impl<'e> Setup<'e> {
    pub fn new(indifferent: Derived, examples: &'e [Example], settings: &'e Settings) -> Result<Self, Failure> {
        let episodes_vary = settings.objective.as_ref().is_some_and(|own| !own.inputs.iter().all_equal());
        let charge_setup = inputs_vary(examples) || episodes_vary || inputs_vary(&settings.in_use);
        let limits = Limits { charge_setup, ..settings.limits.clone() };
        let unstoppable = Limits { stop: Arc::default(), ticks: MAX_TICKS, ..limits.clone() };
        let setup = Setup { indifferent, examples, settings, limits, unstoppable };
        setup.count_options(&settings.in_use, Failure::InUse)?;
        Ok(setup)
    }

    pub fn track_of_labels(&self) -> Result<Track<'e>, Failure> {
        let measure = self.measure()?;
        let options = self.count_options(self.examples, Failure::Example)?;
        let (held_out, seen) = split(self.examples.len(), self.settings.seed);
        // An example with one option cannot tell two theories apart.
        let (telling, forced): (Vec<usize>, Vec<usize>) = seen.iter().partition(|&&index| options[index] > 1);
        if telling.is_empty() {
            let mistake = "too few examples: some must be held out, and some of the rest must offer a choice";
            return Err(Diagnostic::unplaced(mistake).into());
        }
        let pick = |indices: &[usize]| indices.iter().map(|&index| &self.examples[index]).collect_vec();
        Ok(Track {
            measured: pick(&held_out),
            forced: pick(&forced),
            share: telling.len() as f64 / seen.len() as f64,
            held_out: held_out.len(),
            ..self.track(pick(&telling), measure)
        })
    }

    pub fn track_of_play(&self, arena: &'e Arena) -> Track<'e> {
        Track {
            measured: arena.situations.iter().collect(),
            held_out: arena.held_out.len(),
            arena: Some(arena),
            unit: arena.unit,
            ..self.track(arena.situations.iter().collect(), Measure::Objective)
        }
    }

    /// Plays some episodes with the indifferent theory, to see what they are like.
    pub fn arena(&self, original: &'e Theory, objective: &'e Objective) -> Result<Arena<'e>, Failure> {
        let (held_out, seen) =
            if objective.count() > 1 { split(objective.count(), self.settings.seed) } else { (Vec::new(), vec![0]) };
        let simulation = Simulation::new(original, objective, &self.indifferent)?;
        let first = &seen[..seen.len().min(FIRST_EPISODES)];
        let (outcomes, ticks): (Vec<_>, Vec<_>) =
            simulation.play(&simulation.compile()?, first, &self.unstoppable)?.into_iter().unzip();
        let (situations, decisions) = simulation.situations(first, &self.unstoppable)?;
        let (unit, ticks) = (large_loss(&outcomes, objective.episodes), ticks.into_iter().max().unwrap_or(0));
        Ok(Arena { original, objective, seen, held_out, situations, unit, decisions, ticks })
    }

    /// One that holds nothing out.
    fn track(&self, examples: Vec<&'e Example>, measure: Measure) -> Track<'e> {
        Track {
            examples,
            measured: Vec::new(),
            forced: Vec::new(),
            in_use: self.settings.in_use.iter().collect(),
            measure,
            limits: self.limits.clone(),
            goal: self.settings.goal,
            share: 1.0,
            held_out: 0,
            arena: None,
            unit: 1.0,
            is_open_ended: self.settings.space.is_none(),
        }
    }

    fn measure(&self) -> Result<Measure, Failure> {
        match (self.settings.measure, self.examples.iter().position(|example| example.label.values.is_none())) {
            (Some(Measure::Regret), Some(index)) => {
                Err(Failure::Example(index, Fault::mistake("regret needs `values`, which this example lacks".into())))
            }
            (Some(measure), _) => Ok(measure),
            (None, None) => Ok(Measure::Regret),
            (None, Some(_)) => Ok(Measure::Error),
        }
    }

    /// Checks every example against the options that it really has, and counts those.
    fn count_options(
        &self,
        examples: &[Example],
        failure: fn(usize, Box<Fault>) -> Failure,
    ) -> Result<Vec<usize>, Failure> {
        let Checked { theory, decision } = Checked::new(&self.indifferent)?;
        let mut machine = Machine::new(&theory, None, self.unstoppable.clone());
        let mut count = |example: &Example| {
            let answer = machine.decide(decision, &example.situation)?;
            example.label.check(&theory, decision, &answer).map(|()| answer.options.len())
        };
        examples
            .iter()
            .enumerate()
            .map(|(index, example)| count(example).map_err(|fault| failure(index, fault)))
            .collect()
    }
}

/// The numbers up to `count` in a random order: those to hold out, and the rest.
fn split(count: usize, seed: u64) -> (Vec<usize>, Vec<usize>) {
    let mut order = (0..count).collect_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    let seen = order.split_off(count.div_ceil(HELD_OUT_SHARE));
    (order, seen)
}

/// The spread of single worlds is what a theory can change. That of other episodes may be slight beside their mean.
fn large_loss(outcomes: &[f32], episodes: Episodes) -> f64 {
    let (spread, size) = (2.0 * deviation(outcomes), mean(outcomes).abs());
    let loss = if matches!(episodes, Episodes::Worlds(_)) && spread > 0.0 { spread } else { spread.max(size) };
    if loss > 0.0 { loss } else { 1.0 }
}
