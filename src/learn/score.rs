//! Measures a theory on examples.

use std::time::Instant;

use super::interval::interval;
use super::player::Player;
use super::{Example, Failure, Measure};
use crate::compile::{Code, Meter};
use crate::eval::{Limits, Machine, Native};
use crate::theory::{Category, Decision, Theory};

/// Means over the examples.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub examples: usize,
    pub error: f64,
    /// The error where there is more than one option.
    pub error_unforced: Option<f64>,
    pub regret: Option<f64>,
    pub ticks: [f64; Category::COUNT],
    pub seconds: f64,
    /// Those of each example. Under an objective, the errors are the outcomes of episodes.
    pub errors: Vec<f32>,
    pub regrets: Vec<f32>,
}

impl Score {
    pub fn cost(&self) -> f64 {
        self.ticks.iter().sum()
    }

    pub fn loss(&self, measure: Measure) -> f64 {
        self.regret.filter(|_| measure == Measure::Regret).unwrap_or(self.error)
    }

    pub fn losses(&self, measure: Measure) -> &[f32] {
        if measure == Measure::Regret { &self.regrets } else { &self.errors }
    }

    /// The 95% interval of the loss by this measure.
    pub fn interval(&self, measure: Measure) -> Option<[f64; 2]> {
        interval(self.losses(measure), measure)
    }
}

/// Time is taken in a second pass, on one thread and with code that keeps no clock, as an executable runs.
/// `answered` is called after each answer.
pub fn score(
    theory: &Theory,
    decision: Decision,
    examples: &[&Example],
    limits: &Limits,
    interpret: bool,
    answered: &(dyn Fn() + Sync),
) -> Result<Score, Failure> {
    let compile = |meter| (!interpret).then(|| Code::compile(theory, &[decision.table], meter)).transpose();
    let (metered, plain) = (compile(Meter::ByCategory)?, compile(Meter::Off)?);
    let player = Player { theory, decision, native: metered.as_ref().map(|code| code as &dyn Native), limits };
    let rows = player.play(examples, |example, answer, clock| {
        answered();
        example.label.check(theory, decision, &answer)?;
        Ok((
            example.label.error(decision, &answer),
            example.label.regret(decision, &answer),
            answer.options.len() > 1,
            clock,
        ))
    })?;

    let mut machine = Machine::new(theory, plain.as_ref().map(|code| code as &dyn Native), limits.clone());
    let start = Instant::now();
    for (index, example) in examples.iter().enumerate() {
        machine.decide(decision, &example.situation).map_err(|fault| Failure::Example(index, fault))?;
        answered();
    }
    let seconds = start.elapsed().as_secs_f64();

    let count = examples.len() as f64;
    let (errors, unforced) = (rows.iter().map(|row| row.0).sum::<f64>(), rows.iter().filter(|row| row.2).count());
    Ok(Score {
        examples: examples.len(),
        error: errors / count,
        error_unforced: (unforced > 0).then(|| errors / unforced as f64),
        regret: rows.iter().map(|row| row.1).sum::<Option<f64>>().map(|total| total / count),
        ticks: std::array::from_fn(|category| {
            limits.weights[category] * rows.iter().map(|row| row.3[category]).sum::<u64>() as f64 / count
        }),
        seconds: seconds / count,
        errors: rows.iter().map(|row| row.0 as f32).collect(),
        regrets: rows.iter().map(|row| Some(row.1? as f32)).collect::<Option<_>>().unwrap_or_default(),
    })
}
