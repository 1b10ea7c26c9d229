//! The laws found so far, and which of them to build on next.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rustc_hash::FxHashMap;

use crate::induce::law::fit::{LEAST_ERROR, Law};
use crate::induce::numeric::improving;

/// Laws within this many bits of each other take turns.
const BAND_BITS: f64 = 6.0;

/// Laws whose errors differ by less than this share have the same values.
const SAME: f64 = 1e-5;

/// A law waits for its band to have twice the turns for each so many bits that it has, and has beyond a rival's; and so
/// many times that for twice the error of a shorter law.
const SHORT_BITS: f64 = 60.0;
const RIVAL_BITS: f64 = 40.0;
const BEHIND_WAIT: f64 = 1.5;

struct Entry {
    law: Law,
    expanded: bool,
}

#[derive(Default)]
pub struct Archive {
    entries: Vec<Entry>,
    by_shape: FxHashMap<u64, usize>,
    by_error: FxHashMap<i64, usize>,
    /// How many laws of each band have been built on.
    turns: FxHashMap<i64, usize>,
}

fn band(law: &Law) -> i64 {
    (law.bits / BAND_BITS) as i64
}

impl Archive {
    pub fn laws(&self) -> impl Iterator<Item = &Law> {
        self.entries.iter().map(|entry| &entry.law)
    }

    /// Of the laws with one shape the closest is kept, and of those with the same values the shortest.
    pub fn add(&mut self, law: Law) {
        let (shape, cell) = (law.form.shape(), (law.error.max(LEAST_ERROR).ln() / SAME).round() as i64);
        let known = self.by_shape.get(&shape).map(|&at| (at, law.error < self.entries[at].law.error * 0.999));
        let at = match known.or_else(|| self.by_error.get(&cell).map(|&at| (at, law.bits < self.entries[at].law.bits)))
        {
            Some((_, false)) => return,
            Some((at, true)) => {
                let expanded = self.entries[at].expanded && law.error > 0.9 * self.entries[at].law.error;
                self.entries[at] = Entry { law, expanded };
                at
            }
            None => {
                self.entries.push(Entry { law, expanded: false });
                self.entries.len() - 1
            }
        };
        self.by_shape.insert(shape, at);
        self.by_error.insert(cell, at);
    }

    pub fn best(&self, rows: usize) -> Option<&Law> {
        self.laws().min_by_key(|law| OrderedFloat(law.length(rows)))
    }

    /// Lets every law be built on again.
    pub fn reopen(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.expanded = false);
        self.turns.clear();
    }

    /// The laws that none is both shorter and closer than, shortest first.
    pub fn front(&self) -> Vec<&Law> {
        let in_order = self.laws().sorted_by(|a, b| a.bits.total_cmp(&b.bits).then(a.error.total_cmp(&b.error)));
        improving(in_order, |law, last| law.error < last.error)
    }

    /// The laws that are nearest to the front, by how many times the error of a shorter law theirs is.
    pub fn leaders(&self, count: usize) -> Vec<Law> {
        let behind = self.behind();
        self.laws().k_smallest_by_key(count, |law| OrderedFloat(behind(law))).cloned().collect()
    }

    fn behind(&self) -> impl Fn(&Law) -> f64 + use<> {
        let front = self.front().iter().map(|law| (law.bits, law.error.max(LEAST_ERROR))).collect_vec();
        move |law| {
            let shorter = front.partition_point(|own| own.0 <= law.bits).max(1) - 1;
            (law.error.max(LEAST_ERROR) / front[shorter].1).log2() + (law.bits - front[shorter].0) / RIVAL_BITS
        }
    }

    /// The next laws to build on: short ones near the front, from bands that have had few turns.
    pub fn next(&mut self, count: usize, rows: usize) -> Vec<Law> {
        let (behind, best) = (self.behind(), self.best(rows).map_or(0.0, |best| best.bits));
        let pick = |_| {
            let wait = |law: &Law| {
                let turns = self.turns.get(&band(law)).copied().unwrap_or(0);
                (1.0 + turns as f64).log2()
                    + BEHIND_WAIT * behind(law)
                    + law.bits / SHORT_BITS
                    + (law.bits - best).max(0.0) / RIVAL_BITS
            };
            let entry = self
                .entries
                .iter_mut()
                .filter(|entry| !entry.expanded)
                .min_by_key(|entry| OrderedFloat(wait(&entry.law)))?;
            entry.expanded = true;
            *self.turns.entry(band(&entry.law)).or_default() += 1;
            Some(entry.law.clone())
        };
        (0..count).map_while(pick).collect()
    }
}
