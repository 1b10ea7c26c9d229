//! What a graph has only if its query is sampled: open values, and draws that the facts steer.

use rustc_hash::FxHashMap;

use super::super::Attempt;
use super::super::graph::{Arg, Args, BLANK, Draw, Graph, Id, Op};
use super::{Grounder, Term};
use crate::eval::chance::Instance;
use crate::eval::facts::Entry;
use crate::theory::{Slot, VariableId};

/// A larger graph is mostly of what any one world never reads.
pub const MAX_OPERATIONS: usize = 1 << 18;

/// For fewer worlds than this, a function's machine code is quicker than its operations on columns.
const FEWEST_UNFOLDED: u64 = 32;

pub struct Sampled {
    pub unfolds_calls: bool,
    /// The variables whose instances are left open, and the operation for each. One that the givens speak of has none.
    variables: Vec<VariableId>,
    instances: FxHashMap<Instance, Option<Id>>,
    /// The entry about the instance in hand.
    pub steering: Option<Entry>,
}

impl<'t> Grounder<'_, 't> {
    pub fn sample_with_open(&mut self, variables: Vec<VariableId>, worlds: u64) {
        self.sampled = Some(Sampled {
            unfolds_calls: worlds >= FEWEST_UNFOLDED,
            variables,
            instances: FxHashMap::default(),
            steering: None,
        });
    }

    pub fn open_local(&mut self, slot: Slot) -> Attempt<Id> {
        let id = self.add(Op::Open, [Arg::Known(BLANK)].into())?;
        self.locals[slot] = Term::One(Arg::Node(id));
        Ok(id)
    }

    pub fn into_sampled(self) -> (Graph<'t>, FxHashMap<Instance, Option<Id>>) {
        (self.graph, self.sampled.map(|sampled| sampled.instances).unwrap_or_default())
    }

    pub(super) fn left_open(&mut self, instance: Instance, is_given: bool, term: Term<'t>) -> Attempt<Term<'t>> {
        if self.sampled.as_ref().is_none_or(|sampled| !sampled.variables.contains(&instance.0)) {
            return Ok(term);
        }
        let unset = self.whole(&term)?;
        let id = (!is_given).then(|| self.add(Op::Open, [unset].into())).transpose()?;
        self.sampled.iter_mut().for_each(|sampled| _ = sampled.instances.insert(instance, id));
        Ok(id.map_or(term, |id| Term::One(Arg::Node(id))))
    }

    /// Returns the entry that it replaces.
    pub(super) fn steer_by(&mut self, entry: Option<Entry>) -> Option<Entry> {
        self.sampled.as_mut().and_then(|sampled| std::mem::replace(&mut sampled.steering, entry))
    }

    pub(super) fn steered(&mut self, draw: Draw<'t>, mut args: Args, entry: Entry) -> Attempt<Arg> {
        args.push(Arg::Known(self.machine.list_allowed(entry)?));
        self.machine.hold();
        let reached = self.guard()?;
        let likelihood = self.add(Op::Likelihood(draw), args.iter().copied().chain([reached]).collect())?;
        self.graph.evidence.push(likelihood);
        self.add(Op::Steered(draw), args).map(Arg::Node)
    }
}
