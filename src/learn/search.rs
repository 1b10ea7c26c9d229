//! What a search knows so far, whichever way it picks its candidates.
//!
//! Candidates are raced in batches of a fixed size and taken in afterwards in order, so the result does not depend on
//! the number of threads.

use std::time::Instant;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::curve::Curves;
use super::race::{Class, Dropout, Equivalence, Rivals, Trial, race};
use super::record::Record;
use super::track::Track;
use super::{Minimize, Progress};
use crate::derive::{ChoiceId, SiteId, Table};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub tested: usize,
    /// How many of those went no further, being the same as one that costs no more: in values, in text, or in how
    /// they rank the options.
    pub merged: usize,
    pub merged_by_syntax: usize,
    pub merged_by_rank: usize,
    /// How many cost less than a theory that they refine.
    pub cheaper_refinements: usize,
}

/// How far a search may go, if it is not stopped before.
#[derive(Clone, Copy)]
pub struct Budget {
    pub tested: usize,
    pub until: Option<Instant>,
}

/// A theory that has been run on all the examples.
pub struct Finisher {
    pub choice: ChoiceId,
    /// With its doubt.
    pub loss: f64,
    pub cost: f64,
    /// See [`Track::excess`].
    pub excess: f64,
    pub record: Record,
}

pub struct Search<'s, 't> {
    pub table: &'s mut Table<'t>,
    pub track: &'s Track<'s>,
    pub progress: &'s dyn Fn(Progress),
    pub budget: Budget,
    /// The finishers that no other beats in both loss and cost, cheapest first.
    pub frontier: Vec<Finisher>,
    pub tried: FxHashSet<ChoiceId>,
    pub too_costly: FxHashSet<ChoiceId>,
    /// The sites that a formula has been looked for at.
    pub induced: FxHashSet<SiteId>,
    pub classes: FxHashMap<Class, f64>,
    pub counts: Counts,
    pub curves: Curves,
    /// The work done so far, in ticks. Turns are taken by this, since time would not repeat.
    pub work: f64,
}

impl<'s, 't> Search<'s, 't> {
    pub fn new(table: &'s mut Table<'t>, track: &'s Track<'s>, budget: Budget, progress: &'s dyn Fn(Progress)) -> Self {
        let (frontier, tried, too_costly, induced, classes, counts, curves, work) = Default::default();
        Search { table, track, progress, budget, frontier, tried, too_costly, induced, classes, counts, curves, work }
    }

    /// How many more candidates may be tested.
    pub fn allowance(&self) -> usize {
        let is_content = self.track.goal.first && self.cheapest_sure().is_some();
        let is_late = self.budget.until.is_some_and(|until| Instant::now() > until);
        let is_stopped = is_content || is_late || self.track.is_stopped();
        if is_stopped { 0 } else { self.budget.tested.saturating_sub(self.counts.tested) }
    }

    pub fn is_over(&self) -> bool {
        self.allowance() == 0
    }

    /// The least cost of a theory that is within the bounds by enough to stay so on the held-out examples.
    fn cheapest_sure(&self) -> Option<f64> {
        let goal = self.track.goal;
        let is_sure = |point: &&Finisher| {
            goal.max_error.is_none_or(|bound| self.track.at_worst(&point.record) <= bound)
                && goal.max_cost.is_none_or(|bound| point.cost <= bound)
                && point.excess == 0.0
        };
        self.frontier.iter().find(is_sure).map(|point| point.cost)
    }

    /// That cost, where the goal is the least cost: a dearer theory is then of no use.
    pub fn cost_to_beat(&self) -> Option<f64> {
        self.cheapest_sure().filter(|_| self.track.goal.minimize == Minimize::Cost)
    }

    pub fn race(&self, batch: &[ChoiceId], rivals: &Rivals) -> Vec<Trial> {
        let loss = self.frontier.last().map_or(1.0, |best| best.record.loss());
        (self.progress)(Progress { tested: self.counts.tested, points: self.frontier.len(), loss });
        let (table, track) = (&*self.table, self.track);
        batch.par_iter().with_max_len(1).map(|choice| race(track, &table.derive(*choice), rivals)).collect()
    }

    /// Notes a trial, and returns the candidate's loss and cost if it has any.
    pub fn take_in(&mut self, choice: ChoiceId, trial: Trial) -> Option<(f64, f64)> {
        self.tried.insert(choice);
        self.work += trial.work;
        self.counts.tested += usize::from(!matches!(trial.outcome, Err(Dropout::Stopped)));
        for (class, cost) in trial.classes {
            self.classes.entry(class).and_modify(|cheapest| *cheapest = cheapest.min(cost)).or_insert(cost);
        }
        match trial.outcome {
            Ok(record) => return Some(self.archive(choice, record)),
            Err(Dropout::Outrun(loss, cost)) => return Some((loss, cost)),
            Err(Dropout::Merged(Equivalence::Value)) => self.counts.merged += 1,
            Err(Dropout::Merged(Equivalence::Syntax)) => self.counts.merged_by_syntax += 1,
            Err(Dropout::Merged(Equivalence::Rank)) => self.counts.merged_by_rank += 1,
            Err(Dropout::TooCostly) => _ = self.too_costly.insert(choice),
            Err(Dropout::Faulty | Dropout::Stopped) => {}
        }
        None
    }

    fn archive(&mut self, choice: ChoiceId, record: Record) -> (f64, f64) {
        let (loss, cost) = (record.doubted_loss(), record.cost());
        self.curves.note(&record, self.counts.tested);
        let new = Finisher { choice, loss, cost, excess: self.track.excess(cost, record.lateness), record };
        let beats =
            |a: &Finisher, b: &Finisher| a.loss <= b.loss && a.cost <= b.cost && (a.excess == 0.0 || b.excess > 0.0);
        if !self.frontier.iter().any(|point| beats(point, &new)) {
            self.frontier.retain(|point| !beats(&new, point));
            self.frontier.insert(self.frontier.partition_point(|point| point.cost < cost), new);
        }
        (loss, cost)
    }
}
