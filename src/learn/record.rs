//! What a candidate has done on the examples so far.

use super::interval::mean;

#[derive(Clone, Default)]
pub struct Record {
    /// One for each example, or under an objective for each episode.
    pub losses: Vec<f32>,
    pub ticks: Vec<f32>,
    pub digests: Vec<u64>,
    pub rankings: Vec<u64>,
    pub choices: Vec<u32>,
    pub cost_in_use: Option<f64>,
    /// The logarithm of how many times too slow it is, or 0.
    pub lateness: f64,
    /// What is added to its loss, for the assumptions that may suit these examples by luck.
    pub doubt: f64,
}

impl Record {
    pub fn loss(&self) -> f64 {
        mean(&self.losses)
    }

    pub fn doubted_loss(&self) -> f64 {
        self.loss() + self.doubt
    }

    pub fn cost(&self) -> f64 {
        self.cost_in_use.unwrap_or_else(|| mean(&self.ticks))
    }

    /// The record of an equal-valued twin, at this one's cost.
    pub fn completed_from(mut self, twin: &Record) -> Record {
        let ratio = (self.projected_cost(twin) / twin.cost()) as f32;
        self.ticks.extend(twin.ticks[self.ticks.len()..].iter().map(|ticks| ticks * ratio));
        Record {
            losses: twin.losses.clone(),
            digests: twin.digests.clone(),
            rankings: twin.rankings.clone(),
            choices: twin.choices.clone(),
            ..self
        }
    }

    /// The cost on all examples that this record suggests, judging by how it differs from a whole one.
    pub fn projected_cost(&self, whole: &Record) -> f64 {
        self.cost_in_use.unwrap_or_else(|| whole.cost() * self.cost() / mean(&whole.ticks[..self.ticks.len()]))
    }

    /// The same for its doubted loss, with the standard error of that. A large loss is about `unit`.
    pub fn projected_loss(&self, whole: &Record, unit: f64) -> (f64, f64) {
        let count = self.losses.len() as f64;
        let differences = || self.losses.iter().zip(&whole.losses).map(|(own, other)| f64::from(own - other));
        let shift = differences().sum::<f64>() / count;
        // Half an imagined disagreement keeps a sample with none from looking certain.
        let squares = differences().map(|difference| (difference - shift).powi(2)).sum::<f64>() + 0.5 * unit * unit;
        let unseen = 1.0 - count / whole.losses.len() as f64;
        (whole.loss() + shift + self.doubt, squares.sqrt() / count * unseen.sqrt())
    }
}
