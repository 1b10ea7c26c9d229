//! Exact inference, by lazy enumeration of worlds.
//!
//! The interpreter reaches this folder at four points only: a query ([`Machine::answer`]), an instance, a draw, and
//! the range of an instance.
//!
//! A query's body is evaluated once for each world. Nothing is drawn until it is read, and each draw is noted on a
//! trail. The next world replays the trail with its last unexhausted draw moved on, so `prob(a or b)` for two coins
//! visits three worlds: `a`; `not a, b`; and `not a, not b`.

mod draw;
mod query;
mod range;
mod world;

use rustc_hash::FxHashMap;

use crate::theory::{VariableId, Word};

/// A variable, and the number of one of its instances.
type Instance = (VariableId, u64);

#[derive(Default)]
pub struct State {
    /// The worlds of the queries in progress, innermost last.
    worlds: Vec<world::World>,
    /// The list for each range worked out so far, and `None` while it is being worked out.
    ranges: FxHashMap<Instance, Option<Word>>,
}

impl State {
    pub fn forget_ranges(&mut self) {
        self.ranges.clear();
    }
}
