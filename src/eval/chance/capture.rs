//! What a piece of a theory takes from around it.

use std::sync::Arc;

use itertools::Itertools;

use super::address;
use crate::eval::Machine;
use crate::theory::{Clause, Kind, Node, Slot, Type};

/// A draw with more parents than this is worked out part by part, so that they need not all be in one table.
const MAX_PARENTS: usize = 3;

pub struct Capture<'t> {
    /// How long a frame it needs.
    pub slots: usize,
    pub locals: Vec<(Slot, &'t Type)>,
    /// Whether it reads an instance or draws, other than inside a query of its own.
    pub is_random: bool,
    /// For a draw that always reads the same few instances: those, and the locals that it needs besides.
    pub parents: Option<(Vec<&'t Node>, Vec<Slot>)>,
}

fn locals<'n>(parts: impl Iterator<Item = &'n Node>) -> impl Iterator<Item = (Slot, &'n Type)> {
    parts
        .filter_map(|part| if let Kind::Local(slot) = part.kind { Some((slot, &part.ty)) } else { None })
        .unique_by(|local| local.0)
}

fn is_instance(node: &Node) -> bool {
    matches!(node.kind, Kind::Instance(_))
}

impl<'t> Capture<'t> {
    fn of(node: &'t Node) -> Self {
        let binds = |part: &Node| match &part.kind {
            Kind::Let(slot) => vec![*slot],
            Kind::Loop(each) => each
                .clauses
                .iter()
                .filter_map(|clause| if let Clause::For(slot, _) = clause { Some(*slot) } else { None })
                .collect(),
            _ => Vec::new(),
        };
        let bound = node.descendants().flat_map(binds).collect_vec();
        let outer = locals(node.descendants()).filter(|local| !bound.contains(&local.0)).collect_vec();
        let slots = outer.iter().map(|local| local.0).chain(bound.iter().copied()).max().map_or(0, |last| last + 1);
        let is_random = node.own_parts().any(|part| is_instance(part) || matches!(part.kind, Kind::Draw(_)));
        Capture {
            slots,
            locals: outer,
            is_random,
            parents: matches!(node.kind, Kind::Draw(_)).then(|| parents(node, &bound)).flatten(),
        }
    }
}

fn parents<'t>(draw: &'t Node, bound: &[Slot]) -> Option<(Vec<&'t Node>, Vec<Slot>)> {
    let read = draw
        .parts_while(|part| !matches!(part.kind, Kind::Query(_) | Kind::Instance(_)))
        .filter(|part| is_instance(part))
        .collect_vec();
    // One that a condition guards may not exist where that fails.
    let guarded = |part: &'t Node| match &part.kind {
        Kind::If => part.args[1..].iter().collect(),
        Kind::Loop(each) if each.clauses.len() > 1 => {
            each.yields.iter().chain(each.clauses[1..].iter().map(Clause::node)).collect()
        }
        _ => Vec::new(),
    };
    let is_plain = read.len() <= MAX_PARENTS
        && !draw.own_parts().flat_map(guarded).flat_map(Node::own_parts).any(is_instance)
        && read.iter().all(|instance| locals(instance.descendants()).all(|local| !bound.contains(&local.0)));
    let inner = draw
        .parts_while(|part| !is_instance(part))
        .chain(draw.own_parts().filter(|part| matches!(part.kind, Kind::Query(_))).flat_map(Node::descendants));
    is_plain.then(|| (read, locals(inner).map(|local| local.0).filter(|slot| !bound.contains(slot)).collect()))
}

impl<'t> Machine<'t> {
    pub(in crate::eval) fn capture(&mut self, node: &'t Node) -> Arc<Capture<'t>> {
        self.chance.captures.entry(address(node)).or_insert_with(|| Arc::new(Capture::of(node))).clone()
    }
}
