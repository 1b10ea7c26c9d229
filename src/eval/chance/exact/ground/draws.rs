//! Draws.

use super::super::graph::{Arg, Args, At, Draw, Op, Operands};
use super::super::{Attempt, Setback};
use super::{Grounder, Term};
use crate::eval::chance::address;
use crate::theory::{Distribution, Kind, Node, from_real};

/// A longer list is drawn from as it is, and not element by element.
const MAX_LISTED: usize = 128;

/// With more random locals than this, a draw is worked out part by part.
const MAX_LOCALS: usize = 2;

impl<'t> Grounder<'_, 't> {
    #[inline(never)]
    pub(super) fn draw(&mut self, distribution: Distribution, node: &'t Node) -> Attempt<Arg> {
        let (mut args, operands) = match distribution {
            // One world at a time, the cards that have been seen are dealt first.
            Distribution::Shuffle if self.sampled.is_some() => return Err(Setback::Tangled),
            Distribution::Shuffle => ([self.pack(node)?].into(), Operands::Own),
            _ if let Some(args) = self.parents(node)? => (args, Operands::Parents),
            Distribution::Uniform | Distribution::Weighted => {
                let list = self.term(&node.args[0])?;
                self.choices(distribution, &list)?
            }
            _ => (self.args(&node.args)?, Operands::Own),
        };
        let (symmetry, first) = (self.symmetries.get(&address(node)).copied(), args.first().copied());
        args.extend(symmetry.map(|_| self.used));
        let draw = Draw { node: At(node), operands, only: None, symmetry };
        if let Some(entry) = self.sampled.as_ref().and_then(|sampled| sampled.steering) {
            return self.steered(draw, args, entry);
        }
        let value = Arg::Node(self.add(Op::Draw(draw), args)?);
        if let Some(symmetry) = symmetry {
            self.used = self.emit(Op::Used(symmetry), [self.used, value].into())?;
        }
        if let (Distribution::Shuffle, Some(pack), Some(owner)) = (distribution, first, self.owner) {
            let rest = self.emit(Op::Remove(At(&node.args[0].ty)), [pack, value].into())?;
            self.packs.insert(self.graph.instances[owner].0, rest);
        }
        Ok(value)
    }

    /// The operands of a draw that is a function of a few instances and locals, if this is one.
    fn parents(&mut self, node: &'t Node) -> Attempt<Option<Args>> {
        let capture = self.machine.capture(node);
        let Some((instances, slots)) = &capture.parents else { return Ok(None) };
        let local = |&slot: &usize| if let Term::One(arg) = self.locals[self.frame + slot] { Some(arg) } else { None };
        let Some(locals) = slots.iter().map(local).collect::<Option<Args>>() else { return Ok(None) };
        // Under a condition, a call in it might never end for some of the rows.
        let may_not_end = || node.own_parts().any(|part| matches!(part.kind, Kind::Call(_) | Kind::Query(_)));
        if locals.iter().filter(|arg| arg.known().is_none()).count() > MAX_LOCALS
            || !self.path.is_empty() && may_not_end()
        {
            return Ok(None);
        }
        let mut args = Args::new();
        for instance in instances {
            args.push(self.arg(instance)?);
        }
        args.extend(locals);
        Ok(Some(args))
    }

    /// The operands of a draw from a list, in parts if that is short.
    fn choices(&mut self, distribution: Distribution, list: &Term<'t>) -> Attempt<(Args, Operands)> {
        let is_long = matches!(list, Term::One(Arg::Known(word)) if super::mistake_in(*word).is_none() && self.machine.items(*word).len() > MAX_LISTED);
        let Some(items) = (!is_long).then(|| self.items(list)).flatten() else {
            return Ok(([self.whole(list)?].into(), Operands::Own));
        };
        if distribution == Distribution::Uniform {
            return Ok((items.iter().flat_map(|item| [item.value, item.present]).collect(), Operands::Listed));
        }
        let mut args = Args::with_capacity(items.len());
        for pair in items.as_chunks::<2>().0 {
            let zero = Arg::Known(from_real(0.0));
            let value = if pair[0].value.known().is_some() {
                pair[0].value
            } else {
                self.choose(pair[0].present, pair[0].value, zero)?
            };
            args.extend([value, self.choose(pair[1].present, pair[1].value, zero)?]);
        }
        Ok((args, Operands::Listed))
    }

    /// What the instances so far have left of a shuffled list.
    fn pack(&mut self, node: &'t Node) -> Attempt<Arg> {
        let id = self.graph.instances[self.owner.expect("only a variable is shuffled")].0;
        match self.packs.get(&id) {
            Some(&rest) => Ok(rest),
            None => {
                let list = self.machine.pack(id, node).or_else(|fault| self.machine.spoil(fault))?;
                Ok(Arg::Known(list))
            }
        }
    }
}
