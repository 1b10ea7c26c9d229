//! Samples many worlds side by side.
//!
//! The query is laid out as a graph, as for exact inference, and each operation is done on a column with a lane for each
//! world. What the options of a decision change is left *open* in the graph: the instances that a `:=` sets, and the
//! locals that do not decide its shape. So for `expect(total given cut(t) := true, samples: 512)` the graph is made and
//! the draws are taken once, and each `t` redoes only the columns that follow from `cut(t)`.
//!
//! The worlds are those that would be visited one at a time, except that a draw may take a random list in another order.
//! They are so visited if there is no graph, or if a world meets a mistake and it has to be explained.

mod column;
mod kernels;
mod operations;
mod panel;
mod sheet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::panel::Panel;
use super::super::address;
use super::super::exact::Setback;
use super::super::givens::Givens;
use super::{Sums, Worlds};
use crate::eval::facts::Entry;
use crate::eval::{Cause, Key, Machine, Run};
use crate::theory::{Clause, Given, Kind, Node, Query, Slot, Type, Word};

/// Laying a query out does not pay for fewer worlds than this.
const FEWEST_WORLDS: u64 = 4;

/// What is kept of the sampled queries of one decision.
#[derive(Default)]
pub struct Panels<'t> {
    /// A panel is taken out while it is in use, since its query may be met again below it.
    idle: FxHashMap<Key, Box<Panel<'t>>>,
    words: usize,
}

impl Panels<'_> {
    pub fn words(&self) -> u64 {
        self.words as u64
    }
}

/// What has been learnt of each query, by its address, for as long as the machine lasts.
#[derive(Default)]
pub struct Layouts<'t> {
    locals: FxHashMap<usize, std::sync::Arc<Locals<'t>>>,
    /// Those that have no graph with anything left open, and those that have none at all.
    closed: FxHashSet<usize>,
    tangled: FxHashSet<usize>,
}

/// The locals from outside that a query's body and tests use.
struct Locals<'t> {
    shaping: Vec<(Slot, &'t Type)>,
    open: Vec<(Slot, &'t Type)>,
}

impl<'t> Locals<'t> {
    fn of(query: &'t Query, outer: &[(Slot, &'t Type)]) -> Self {
        let shapers = |part: &'t Node| match &part.kind {
            Kind::Instance(_) => part.args.iter().collect(),
            Kind::Let(_) => vec![&part.args[0]],
            Kind::Loop(each) => {
                each.clauses.iter().filter(|clause| matches!(clause, Clause::For(..))).map(Clause::node).collect()
            }
            _ => Vec::new(),
        };
        let tests = query.givens.iter().filter(|given| matches!(given, Given::Holds(_))).map(Given::node);
        let shapers: Vec<_> = query.body.own_parts().flat_map(shapers).chain(tests).collect();
        let uses =
            |node: &Node, slot| node.descendants().any(|part| matches!(part.kind, Kind::Local(own) if own == slot));
        let (shaping, mut open): (Vec<_>, Vec<_>) =
            outer.iter().partition(|local| shapers.iter().any(|node| uses(node, local.0)));
        open.retain(|local: &(Slot, _)| uses(&query.body, local.0));
        Locals { shaping, open }
    }
}

impl<'t> Machine<'t> {
    /// `None` if these worlds have to be visited one at a time.
    pub(super) fn side_by_side(
        &mut self,
        query: &'t Query,
        node: &'t Node,
        givens: &Givens<'t>,
        worlds: Worlds,
    ) -> Run<Option<Sums>> {
        let at = address(node);
        if worlds.count < FEWEST_WORLDS || self.limits.enumerate || self.chance.layouts.tangled.contains(&at) {
            return Ok(None);
        }
        let (clock, pending) = (self.clock(), self.pending.len());
        self.chance.shared.depth += 1;
        let result = self.on_panel(query, node, givens, worlds);
        self.chance.shared.depth -= 1;
        match result {
            Ok(sums) => return Ok(sums),
            Err(Setback::Fault(fault)) if matches!(fault.cause, Cause::Stopped | Cause::OverBudget) => {
                return Err(fault);
            }
            // The graph has branches that no world takes, and those may be too large or never end.
            Err(_) => self.registers.clock = clock,
        }
        self.pending.truncate(pending);
        if !self.chance.layouts.closed.insert(at) {
            self.chance.layouts.tangled.insert(at);
        }
        self.side_by_side(query, node, givens, worlds)
    }

    fn on_panel(
        &mut self,
        query: &'t Query,
        node: &'t Node,
        givens: &Givens<'t>,
        worlds: Worlds,
    ) -> Result<Option<Sums>, Setback> {
        let at = address(node);
        if !self.chance.layouts.locals.contains_key(&at) {
            let locals = Locals::of(query, &self.capture(node).locals);
            self.chance.layouts.locals.insert(at, locals.into());
        }
        let (locals, is_open) = (self.chance.layouts.locals[&at].clone(), !self.chance.layouts.closed.contains(&at));
        let (open, closed) = if is_open { (&locals.open[..], &[][..]) } else { (&[][..], &locals.open[..]) };
        let (set, fixed): (Vec<Entry>, Vec<Entry>) =
            self.entries(givens.facts).into_iter().partition(|entry| entry.set && is_open);

        let mut key = Key::from([at as Word, worlds.count, is_open.into(), fixed.len() as Word]);
        for &(slot, ty) in locals.shaping.iter().chain(closed) {
            self.flatten(ty, self.locals[self.frame + slot], &mut key);
        }
        for &entry in &fixed {
            key.extend([entry.variable.0 as Word, self.number_of(entry), entry.set.into()]);
            key.push(self.allowed(entry).len() as Word);
            let ty = &self.theory.variable(entry.variable).ty;
            self.allowed(entry).iter().for_each(|&value| self.flatten(ty, value, &mut key));
        }
        let mut variables: Vec<_> = set.iter().map(|entry| entry.variable).collect();
        variables.sort_by_key(|id| id.0);
        variables.dedup();
        key.extend(variables.iter().map(|id| id.0 as Word));

        let mut panel = match self.chance.panels.idle.remove(&key) {
            Some(panel) => {
                self.chance.panels.words -= panel.words();
                panel
            }
            None => {
                let facts = if is_open { self.observations(givens.facts)? } else { givens.facts };
                Box::new(Panel::new(
                    self,
                    query,
                    &Givens { facts, filters: givens.filters.clone() },
                    open,
                    variables,
                    worlds.count,
                )?)
            }
        };
        let sums = panel.sums(self, &set, worlds)?;
        if self.has_room() {
            self.chance.panels.words += panel.words();
            let replaced = self.chance.panels.idle.insert(key, panel);
            self.chance.panels.words -= replaced.map_or(0, |other| other.words());
        }
        Ok(sums)
    }
}
