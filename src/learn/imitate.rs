//! Under an objective, imitates the labelled examples first, to find theories for play to start from.

use std::time::{Duration, Instant};

use itertools::Itertools;

use super::search::{Budget, Search};
use super::track::Track;
use super::{Goal, Minimize};
use crate::derive::ChoiceId;

/// The shares of the candidates and of the time that go on it.
const CANDIDATE_SHARE: f64 = 0.4;
const TIME_SHARE: f64 = 0.3;

impl Search<'_, '_> {
    /// The best theories that climbing on `labels` finds, and then the seeds that it did not reach.
    pub fn imitate(
        &mut self,
        labels: Track,
        seeds: Vec<ChoiceId>,
        started: Instant,
        time_limit: Option<Duration>,
    ) -> Vec<ChoiceId> {
        // The user's bound on error is one on the objective.
        let goal = Goal { max_error: None, minimize: Minimize::Error, first: false, ..labels.goal };
        let track = Track { goal, ..labels };
        let budget = Budget {
            tested: (CANDIDATE_SHARE * self.budget.tested as f64) as usize,
            until: time_limit.map(|limit| started + limit.mul_f64(TIME_SHARE)),
        };
        let mut imitation = Search::new(self.table, &track, budget, self.progress);
        imitation.climb(seeds.clone());
        self.counts = imitation.counts;
        let untried = seeds.into_iter().filter(|seed| !imitation.tried.contains(seed));
        imitation.spread().into_iter().chain(untried).collect()
    }

    /// The most accurate theories of the frontier, and then the best at each halving of the cost.
    fn spread(&self) -> Vec<ChoiceId> {
        let fitting = || self.frontier.iter().rev().filter(|point| point.excess == 0.0);
        let halvings = fitting().dedup_by(|kept, next| next.cost > kept.cost / 2.0);
        let nearest = self.frontier.iter().filter(|point| point.excess > 0.0).take(1);
        fitting().take(3).chain(halvings).chain(nearest).map(|point| point.choice).unique().collect()
    }
}
