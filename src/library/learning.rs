//! [`Model::learn`], and what it takes and gives.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::{Model, Options};
use crate::Error;
use crate::eval::with_stack;
use crate::jobs::{self, Derivation, Learned, Learning, Least, Recipe, Size, Text};
use crate::syntax::Diagnostic;
use crate::theory::Inputs;

/// Situations to learn from. Each may have a label: a field `good`, `choice` or `values`. The theory labels the others.
#[derive(Clone)]
pub struct Examples(Text);

impl Examples {
    /// Reads a file of JSON lines.
    pub fn read(path: impl AsRef<Path>) -> Result<Examples, Error> {
        Text::read(path.as_ref(), Size::DATA).map(Examples)
    }

    /// Takes structs or maps. An error names an example as a line, counting from 1.
    pub fn of(examples: impl IntoIterator<Item = impl Serialize>) -> Result<Examples, Error> {
        let lines = examples.into_iter().zip(1..).map(|(example, number)| match serde_json::to_string(&example) {
            Ok(line) => Ok(line + "\n"),
            Err(cause) => Err(Diagnostic::unplaced(format!("example {number} cannot be read: {cause}"))),
        });
        Ok(Examples(Text { name: "<examples>".into(), text: lines.collect::<Result<_, _>>()? }))
    }
}

/// What the best theory must keep to, and when the search ends. Each is as the option of `learn` with that name.
#[derive(Clone, Default)]
#[must_use]
pub struct Goal(Learning);

impl Goal {
    /// The most accurate theory, with no bounds.
    pub fn new() -> Self {
        Goal::default()
    }

    /// The most error, or regret where every example has `values`.
    pub fn max_error(self, error: f64) -> Self {
        Goal(Learning { max_error: Some(error), ..self.0 })
    }

    /// The most ticks that a decision may take on average.
    pub fn max_cost(self, ticks: u64) -> Self {
        Goal(Learning { max_cost: Some(ticks as f64), ..self.0 })
    }

    /// The most time that a decision may take on average.
    pub fn max_time(self, time: Duration) -> Self {
        Goal(Learning { max_time: Some(time), ..self.0 })
    }

    /// The best is the cheapest within the bounds, and not the most accurate.
    pub fn minimize_cost(self) -> Self {
        Goal(Learning { minimize: Least::Cost, ..self.0 })
    }

    /// Ends the search after so many candidates. Unlike a time limit, this repeats exactly.
    pub fn max_tested(self, count: usize) -> Self {
        Goal(Learning { max_tested: Some(count), ..self.0 })
    }
}

/// The theories that no other beat on both cost and accuracy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frontier {
    /// Cheapest first, each more accurate than the last.
    pub points: Vec<Point>,
    /// `None` if no point is within the goal's bounds.
    pub best: Option<Point>,
    /// How many candidates were tested.
    pub tested: usize,
}

/// A learned theory. Its figures are means over examples that the search did not see.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point {
    /// The text of a `.theory` file that stands alone, and takes the same situations as the original.
    pub theory: String,
    /// What it assumes, in words.
    pub assumptions: Vec<String>,
    /// Ticks a decision.
    pub cost: f64,
    /// The time of a decision.
    pub seconds: f64,
    /// The share of its choices that are wrong.
    pub error: f64,
    /// How much worse its choice is than the best, where a random one has 1. It needs examples with `values`.
    pub regret: Option<f64>,
    inputs: Inputs,
}

impl Point {
    /// Its theory, with the inputs that the original was given.
    pub fn model(&self) -> Result<Model, Error> {
        Ok(Model(jobs::Model { inputs: self.inputs.clone(), ..jobs::Model::parse("<learned>", &self.theory)? }))
    }
}

impl Model {
    /// Derives cheaper versions of the decision, and tests them on the examples.
    pub fn learn(&self, examples: Examples, goal: &Goal, options: &Options) -> Result<Frontier, Error> {
        if goal.0.max_error.is_some_and(|bound| bound.is_nan() || bound < 0.0) {
            return Err(Diagnostic::unplaced("`max_error` takes a number that is not negative").into());
        }
        with_stack(|| {
            let mut derivation = Derivation::new(self.0.again()?, Recipe::load(None, None, &options.0)?, &options.0)?;
            let Learned { frontier, goal, .. } = jobs::learn(&mut derivation, Some(examples.0), &goal.0, &options.0)?;
            let points = frontier.points.iter().enumerate().map(|(index, point)| Point {
                theory: frontier.text(index),
                assumptions: point.theory.assumptions_in_words(),
                cost: point.score.cost(),
                seconds: point.score.seconds,
                error: point.score.error,
                regret: point.score.regret,
                inputs: self.0.inputs.clone(),
            });
            let points: Vec<_> = points.collect();
            Ok(Frontier {
                best: frontier.best(&goal).map(|at| points[at].clone()),
                points,
                tested: frontier.counts.tested,
            })
        })
    }
}
