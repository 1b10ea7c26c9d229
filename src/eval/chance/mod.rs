//! Chance: queries, instances, draws and ranges. The interpreter reaches this folder at those four points only.
//!
//! A query is answered by `exact`, or by `sample` if it or the run asks for that. Both `sample` and `enumerate` visit
//! one world at a time, which the exact engine leaves to them only what it cannot lay out as a graph.

mod conflict;
mod draw;
mod enumerate;
mod exact;
mod givens;
mod query;
mod range;
mod sample;
mod world;

use rustc_hash::FxHashMap;

pub use sample::{Board, Sampling};

use crate::theory::{Node, Slot, Type, VariableId, Word};

/// A variable, and the number of one of its instances.
type Instance = (VariableId, u64);

/// What a piece of a theory takes from around it.
pub struct Capture<'t> {
    /// How long a frame it needs.
    pub slots: usize,
    locals: Vec<(Slot, &'t Type)>,
    /// Whether it reads an instance or draws, other than inside a query of its own.
    is_random: bool,
}

#[derive(Default)]
pub struct State<'t> {
    /// The worlds of the queries in progress, innermost last.
    worlds: Vec<world::World>,
    /// The list for each range worked out so far, and `None` while it is being worked out.
    ranges: FxHashMap<Instance, Option<Word>>,
    /// By the address of a node.
    captures: FxHashMap<usize, std::sync::Arc<Capture<'t>>>,
    sorts: FxHashMap<usize, std::sync::Arc<exact::Sorts>>,
    /// What the queries of one decision share.
    pub shared: exact::Shared,
}

impl State<'_> {
    pub fn forget_ranges(&mut self) {
        self.ranges.clear();
    }
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}
