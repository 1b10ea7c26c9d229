//! Searches a space that is small enough to list: `TSS-C`, `E`, `G` and `K` (section 4.5.1 of Ellman's thesis).
//!
//! They start from the theories that refine no other, and go on to the successors of the most promising. They would
//! prune the successors of a theory that costs too much, but a refinement can be cheaper than what it refines. So
//! here those come last, and one that is too costly as well is gone after a few examples.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rustc_hash::FxHashMap;

use super::race::Rivals;
use super::search::Search;
use crate::derive::ChoiceId;

/// Small, so that the order matters, and fixed, so that the number of threads does not.
const BATCH: usize = 4;

/// Room for the first few examples to cost more than the rest.
const SLACK: f64 = 2.0;

impl Search<'_, '_> {
    /// Returns whether every theory was tested.
    pub fn sweep(&mut self, space: &[ChoiceId]) -> bool {
        let coarser = |&finer: &ChoiceId| {
            (finer, space.iter().copied().filter(|&other| self.table.is_refinement(other, finer)).collect_vec())
        };
        let (mut waiting, mut figures) = (space.iter().map(coarser).collect_vec(), FxHashMap::default());
        let (all, goal) = (waiting.clone(), self.track.goal);
        while !waiting.is_empty() && !self.is_over() {
            let promise = |(loss, cost): (f64, f64)| if goal.first { loss } else { cost };
            let priority = |parents: &[ChoiceId]| match parents {
                [] => f64::MIN,
                _ => parents
                    .iter()
                    .filter_map(|parent| figures.get(parent).copied())
                    .map(promise)
                    .fold(f64::MAX, f64::min),
            };
            waiting.sort_by_cached_key(|(_, parents)| OrderedFloat(priority(parents)));
            let batch = waiting.drain(..BATCH.min(waiting.len()).min(self.allowance())).map(|own| own.0).collect_vec();
            let max_cost = self.cost_to_beat().map_or(f64::MAX, |own| SLACK * own);
            // Nothing is raced or merged on a sample, so the result is that of testing every theory in full.
            let rivals = Rivals {
                baseline: None,
                bar: &|_, _| f64::MAX,
                classes: &FxHashMap::default(),
                max_cost,
                slack: SLACK,
            };
            for (choice, trial) in batch.iter().zip(self.race(&batch, &rivals)) {
                figures.extend(self.take_in(*choice, trial).map(|found| (*choice, found)));
            }
        }
        let cost = |choice: &ChoiceId| figures.get(choice).map(|own| own.1);
        let is_cheaper = |(finer, parents): &&(ChoiceId, Vec<ChoiceId>)| {
            parents.iter().any(|parent| cost(finer).zip(cost(parent)).is_some_and(|(own, other)| own < other))
        };
        self.counts.cheaper_refinements = all.iter().filter(is_cheaper).count();
        self.counts.tested == space.len()
    }
}
