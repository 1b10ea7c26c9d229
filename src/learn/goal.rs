//! The goals of Figure 4-1 in Ellman's thesis: bounds, and what to have least of within them.

use std::time::Duration;

use super::{Measure, Score};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Minimize {
    #[default]
    Error,
    Cost,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    pub max_error: Option<f64>,
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
    pub minimize: Minimize,
    /// Whether any theory within the bounds will do, so that the search can stop at the first.
    pub first: bool,
}

impl Goal {
    /// The most that a score is over any bound, as a multiple of that bound. Up to 1, it is within them all.
    pub fn excess(&self, score: &Score, measure: Measure) -> f64 {
        let bounded = [
            (score.loss(measure), self.max_error),
            (score.cost(), self.max_cost),
            (score.seconds, self.max_time.map(|time| time.as_secs_f64())),
        ];
        let over =
            bounded.into_iter().filter_map(|(figure, bound)| Some((figure, bound.filter(|&most| figure > most)?)));
        over.map(|(figure, bound)| (1.0 + (figure - bound) / bound.abs()).max(1f64.next_up())).fold(1.0, f64::max)
    }

    pub fn admits(&self, score: &Score, measure: Measure) -> bool {
        self.excess(score, measure) <= 1.0
    }
}
