//! Makes the cards of a shuffled list alike wherever the query treats them alike.
//!
//! A table must remember what is left of the list. If all that is asked of a card is its points, then only the number left
//! with each count of points matters, and not which cards those are.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::{Arg, Draw, Graph, Id, Op, mistake_in};
use crate::eval::{Key, Machine, Run};
use crate::theory::{Distribution, Kind, Word};

/// The most operations that are tried on cards.
const MAX_TRIED: usize = 2_000_000;

impl<'t> Machine<'t> {
    /// `results` are the operations whose values are kept.
    pub(super) fn lump(&mut self, graph: &mut Graph<'t>, results: &[Id]) -> Run<()> {
        let dealing = |id: Id| match graph.nodes[id].op {
            Op::Draw(draw @ Draw { symmetry: None, .. })
                if matches!(draw.node.0.kind, Kind::Draw(Distribution::Shuffle)) =>
            {
                Some((super::super::address(draw.node.0), id))
            }
            _ => None,
        };
        let deals = (0..graph.nodes.len()).filter_map(dealing).into_group_map().into_values().sorted();
        for draws in deals {
            let (Some(pack), Op::Draw(first)) = (graph.nodes[draws[0]].args[0].known(), graph.nodes[draws[0]].op)
            else {
                continue;
            };
            let (own, seen) = own_cones(graph, &draws, results);
            if mistake_in(pack).is_some() || self.items(pack).len().saturating_mul(own.len()) > MAX_TRIED {
                continue;
            }
            let (mut alike, mut cards) = (FxHashMap::default(), self.items(pack).to_vec());
            for card in &mut cards {
                *card = *alike.entry(self.looks(graph, &own, &seen, *card)?).or_insert(*card);
            }
            self.sort(&mut cards, &first.node.0.ty, |&card| card);
            let lumped = Arg::Known(self.list(cards.into_iter())?);
            self.hold();
            // The first draw, and what it leaves.
            graph.nodes[draws[0]..]
                .iter_mut()
                .take(2)
                .filter(|node| node.args[0] == Arg::Known(pack))
                .for_each(|node| node.args[0] = lumped);
        }
        Ok(())
    }

    /// All that the query would see of a card, whichever instance it were dealt to.
    fn looks(&mut self, graph: &Graph<'t>, own: &[Id], seen: &[Id], card: Word) -> Run<Vec<Word>> {
        let mut values = FxHashMap::default();
        for &id in own {
            let value = match graph.nodes[id].op {
                Op::Draw(draw) => {
                    draw.only.map_or(card, |only| self.compare(&draw.node.0.ty, card, only).is_eq().into())
                }
                op => self.operate(
                    op,
                    &graph.nodes[id]
                        .args
                        .iter()
                        .filter_map(|arg| arg.known().or_else(|| values.get(&arg.node()?).copied()))
                        .collect::<Key>(),
                )?,
            };
            values.insert(id, value);
        }
        Ok(seen.iter().map(|id| values[id]).collect())
    }
}

/// The draws and the operations that depend on one of them alone; and those of these that anything else uses.
fn own_cones(graph: &Graph, draws: &[Id], results: &[Id]) -> (Vec<Id>, Vec<Id>) {
    let (mut source, mut seen) = (vec![None; graph.nodes.len()], results.to_vec());
    draws.iter().for_each(|&draw| source[draw] = Some(draw));
    for (id, node) in graph.nodes.iter().enumerate() {
        let only = node.operands().map(|operand| source[operand]).all_equal_value().ok().flatten();
        match node.op {
            Op::Draw(Draw { only: Some(_), .. }) if source[id].is_some() => seen.push(id),
            Op::Remove(_) => {}
            Op::Draw(_) | Op::Require | Op::Gain(..) => seen.extend(node.operands()),
            _ if only.is_some() => source[id] = only,
            _ => seen.extend(node.operands()),
        }
    }
    (
        (0..source.len()).filter(|&id| source[id].is_some()).collect(),
        seen.into_iter().filter(|&id| source[id].is_some()).unique().collect(),
    )
}
