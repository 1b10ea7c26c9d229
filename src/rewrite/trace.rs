//! Which rules fired, how often, and which of them filled an e-graph.

use std::cmp::Reverse;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::syntax::Name;

#[derive(Clone, Copy, Default)]
pub struct Firing {
    /// How often it merged two classes or made a version.
    pub count: usize,
    pub nodes: usize,
    /// How many e-graphs reached their limit with more nodes from this rule than from any other.
    pub limits: usize,
}

/// What the rules did in one e-graph.
#[derive(Default)]
pub struct Firings(FxHashMap<Name, Firing>);

impl Firings {
    pub fn add(&mut self, rule: Name, nodes: usize) {
        let firing = self.0.entry(rule).or_default();
        firing.count += 1;
        firing.nodes += nodes;
    }

    /// The last rule to fire is as likely as not a bystander, so the blame goes to the one that added most.
    pub fn blame_for_limit(&mut self) {
        if let Some((_, firing)) = self.0.iter_mut().max_by_key(|(name, firing)| (firing.nodes, Reverse(**name))) {
            firing.limits = 1;
        }
    }
}

/// What they did in all the e-graphs of a run.
#[derive(Default)]
pub struct Trace(Mutex<Firings>);

impl Trace {
    pub(super) fn record(&self, firings: Firings) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, Firing { count, nodes, limits }) in firings.0 {
            let total = all.0.entry(name).or_default();
            *total = Firing { count: total.count + count, nodes: total.nodes + nodes, limits: total.limits + limits };
        }
    }

    /// The busiest first.
    pub fn firings(&self) -> Vec<(Name, Firing)> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let firings = all.0.iter().map(|(&name, &firing)| (name, firing));
        firings.sorted_by_key(|(name, firing)| (Reverse(firing.count), *name)).collect()
    }
}
