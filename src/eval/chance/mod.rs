//! Chance: queries, instances, draws and ranges. The interpreter reaches this folder at those four points only.
//!
//! A query is answered by `exact`, or by `sample` if it or the run asks for that. Both lay it out as a graph. Where
//! there is no graph, its worlds are visited one at a time (`world`): all of them by `enumerate`, or some by `sample`.

mod capture;
mod conflict;
mod draw;
mod enumerate;
mod exact;
mod givens;
mod query;
mod range;
mod sample;
mod world;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use sample::Sampling;

use crate::theory::{Node, VariableId, Word};

/// A variable, and the number of one of its instances.
type Instance = (VariableId, u64);

#[derive(Default)]
pub struct State<'t> {
    /// The worlds of the queries in progress, innermost last.
    worlds: Vec<world::World>,
    /// The list for each range worked out so far, and `None` while it is being worked out.
    ranges: FxHashMap<Instance, Option<Word>>,
    /// By the address of a node.
    captures: FxHashMap<usize, Arc<capture::Capture<'t>>>,
    sorts: FxHashMap<usize, Arc<exact::Sorts>>,
    /// The values of the instances in a draw that the exact engine is working out, by the addresses of their nodes.
    supplied: Vec<(usize, Word)>,
    /// What the queries of one decision share.
    pub shared: exact::Shared,
    pub panels: sample::Panels<'t>,
    layouts: sample::Layouts<'t>,
}

impl State<'_> {
    #[inline]
    pub fn supplied_for(&self, instance: &Node) -> Option<Word> {
        self.supplied.iter().find(|own| own.0 == address(instance)).map(|own| own.1)
    }

    pub fn forget_ranges(&mut self) {
        self.ranges.clear();
    }
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}
