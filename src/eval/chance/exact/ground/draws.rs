//! Draws.

use smallvec::smallvec;

use super::super::super::address;
use super::super::graph::{Arg, Args, At, Draw, Op};
use super::super::{Attempt, Setback};
use super::{Grounder, Term};
use crate::eval::{Cause, Fault};
use crate::theory::{Distribution, Node, from_real};

/// A longer list is drawn from as it is, and not element by element.
const MAX_LISTED: usize = 128;

impl<'t> Grounder<'_, 't> {
    pub(super) fn draw(&mut self, distribution: Distribution, node: &'t Node) -> Attempt<Arg> {
        let too_big = |setback| match setback {
            Setback::Fault(fault) if fault.cause == Cause::OutOfMemory => Setback::TooBig(fault),
            other => other,
        };
        let (mut args, listed) = match distribution {
            Distribution::Uniform | Distribution::Weighted => {
                let list = self.term(&node.args[0]).map_err(too_big)?;
                self.choices(distribution, &list)?
            }
            Distribution::Shuffle => (smallvec![self.pack(node)?], false),
            _ => (self.args(&node.args)?, false),
        };
        let (symmetry, first) = (self.symmetries.get(&address(node)).copied(), args.first().copied());
        args.extend(symmetry.map(|_| self.used));
        let value = Arg::Node(self.add(Op::Draw(Draw { node: At(node), listed, only: None, symmetry }), args)?);
        if let Some(symmetry) = symmetry {
            self.used = self.emit(Op::Used(symmetry), smallvec![self.used, value])?;
        }
        if let (Distribution::Shuffle, Some(pack), Some(owner)) = (distribution, first, self.owner) {
            let rest = self.emit(Op::Remove(At(&node.args[0].ty)), smallvec![pack, value])?;
            self.packs.insert(self.graph.instances[owner].0, rest);
        }
        Ok(value)
    }

    /// The operands of a draw from a list, and whether they are its values and weights.
    fn choices(&mut self, distribution: Distribution, list: &Term<'t>) -> Attempt<(Args, bool)> {
        let is_long = matches!(list, Term::One(Arg::Known(word)) if super::mistake_in(*word).is_none() && self.machine.items(*word).len() > MAX_LISTED);
        let Some(items) = (!is_long).then(|| self.items(list)).flatten() else {
            return Ok((smallvec![self.whole(list)?], false));
        };
        if distribution == Distribution::Uniform {
            return Ok((items.iter().flat_map(|item| [item.value, item.present]).collect(), true));
        }
        let mut args = Args::with_capacity(items.len());
        for pair in items.chunks_exact(2) {
            let zero = Arg::Known(from_real(0.0));
            let value = if pair[0].value.known().is_some() {
                pair[0].value
            } else {
                self.choose(pair[0].present, pair[0].value, zero)?
            };
            args.extend([value, self.choose(pair[1].present, pair[1].value, zero)?]);
        }
        Ok((args, true))
    }

    /// What the instances so far have left of a shuffled list.
    fn pack(&mut self, node: &'t Node) -> Attempt<Arg> {
        let id = self.graph.instances[self.owner.expect("only a variable is shuffled")].0;
        match self.packs.get(&id) {
            Some(&rest) => Ok(rest),
            None => {
                let list = self.machine.pack(id, node).or_else(|fault: Box<Fault>| self.machine.spoil(fault))?;
                Ok(Arg::Known(list))
            }
        }
    }
}
