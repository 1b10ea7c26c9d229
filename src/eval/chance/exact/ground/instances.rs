//! Instances: each is laid out once, and one with random arguments is a choice among those that it may be.

use smallvec::smallvec;

use super::super::graph::{Arg, Args, At, Op, mistake_in};
use super::super::{Attempt, Setback};
use super::{Grounder, Item, Term};
use crate::eval::facts::Entry;
use crate::eval::{Key, MAX_DEPTH};
use crate::theory::{Node, Type, VariableId, Word};

/// The most instances that one with random arguments may be.
const MAX_CHOICES: usize = 1 << 16;

/// Up to this many instances that share draws are all worked out before the choice between them is joined in.
const MAX_TOGETHER: usize = 12;

impl<'t> Grounder<'_, 't> {
    pub(super) fn instance_at(&mut self, id: VariableId, node: &'t Node, mut args: Args) -> Attempt<Term<'t>> {
        let Some(at) = args.iter().position(|arg| arg.known().is_none()) else {
            let words: Key = args.iter().filter_map(|arg| arg.known()).collect();
            return match words.iter().find(|&&word| mistake_in(word).is_some()) {
                Some(&spoilt) => Ok(Term::One(Arg::Known(spoilt))),
                None => self.instance(id, &words).or_else(|setback| match setback {
                    Setback::Fault(fault) => Ok(Term::One(Arg::Known(self.machine.spoil(fault.placed(node.span))?))),
                    other => Err(other),
                }),
            };
        };
        let (argument, ty) = (args[at], &self.machine.theory.variable(id).parameters[at].1);
        let values = self.values(argument, ty)?.filter(|values| values.len() <= MAX_CHOICES).ok_or(Setback::Tangled)?;
        let (start, mut branches, mut shares) = (self.graph.nodes.len(), Args::new(), false);
        for &value in values.iter() {
            let before = self.graph.nodes.len();
            args[at] = Arg::Known(value);
            let branch = self.instance_at(id, node, args.clone())?;
            branches.push(self.whole(&branch)?);
            shares |= self.graph.nodes[before..]
                .iter()
                .flat_map(|own| own.operands())
                .any(|operand| (start..before).contains(&operand));
        }
        // A value that is none of them is outside the parameter's type.
        let stray = self.emit(Op::Stray(id, at, At(node)), smallvec![argument])?;
        let known = values.iter().map(|&value| Arg::Known(value));
        if shares && branches.len() <= MAX_TOGETHER {
            let position = self.emit(Op::Find(At(ty)), std::iter::once(argument).chain(known).collect())?;
            let chosen = self.add(Op::Pick, branches.into_iter().chain([stray, position]).collect())?;
            return Ok(Term::One(Arg::Node(chosen)));
        }
        let chain = known.zip(branches).try_fold(stray, |before, (value, branch)| {
            let differs = self.emit(Op::Find(At(ty)), smallvec![argument, value])?;
            self.emit(Op::Pick, smallvec![branch, before, differs])
        });
        chain.map(Term::One)
    }

    pub(super) fn instance(&mut self, id: VariableId, arguments: &[Word]) -> Attempt<Term<'t>> {
        let number = self.machine.number(id, arguments)?;
        match self.instances.entry((id, number)) {
            std::collections::hash_map::Entry::Occupied(known) => return known.get().clone().ok_or(Setback::Tangled),
            std::collections::hash_map::Entry::Vacant(place) => place.insert(None),
        };
        let (variable, entry) = (self.machine.theory.variable(id), self.machine.entry(self.facts, id, number));
        let term = match (
            variable.definition,
            entry.and_then(|entry| entry.known.filter(|_| entry.set || variable.definition.is_none())),
        ) {
            (_, Some(value)) => Term::One(Arg::Known(value)),
            (None, _) if self.is_filtering => return Err(Setback::Tangled),
            (None, _) => {
                let fault = self.machine.undefined(id, &self.machine.show_instance(id, arguments));
                self.instances.remove(&(id, number));
                return Err(fault.into());
            }
            (Some(definition), _) => {
                if self.machine.registers.depth >= MAX_DEPTH {
                    return Err(Setback::Tangled);
                }
                self.graph.instances.push((id, arguments.into()));
                let (owner, path) =
                    (self.owner.replace(self.graph.instances.len() - 1), std::mem::take(&mut self.path));
                let (first, function) = (self.graph.nodes.len(), self.machine.theory.function(definition));
                self.machine.registers.depth += u64::from(function.recursive);
                let term = self.in_frame(function, arguments.iter().map(|&word| Term::One(Arg::Known(word))));
                self.machine.registers.depth -= u64::from(function.recursive);
                let term = self.checked(id, arguments, term?)?;
                let term = entry.map_or(Ok(term.clone()), |entry| self.observed(entry, &term, first))?;
                (self.owner, self.path) = (owner, path);
                term
            }
        };
        self.instances.insert((id, number), Some(term.clone()));
        Ok(term)
    }

    /// An instance's value, or a mistake where that is outside its variable's type.
    fn checked(&mut self, id: VariableId, arguments: &[Word], term: Term<'t>) -> Attempt<Term<'t>> {
        let ty = &self.machine.theory.variable(id).ty;
        if !ty.has(|part| matches!(part, Type::Range(_))) || self.is_within(&term, ty)? {
            return Ok(term);
        }
        let args = std::iter::once(self.whole(&term)?).chain(arguments.iter().map(|&word| Arg::Known(word))).collect();
        self.emit(Op::Within(id), args).map(Term::One)
    }

    /// Whether that is plain without working anything out.
    fn is_within(&mut self, term: &Term<'t>, ty: &Type) -> Attempt<bool> {
        let id = match term {
            Term::List(items, _) => {
                return Ok(items
                    .iter()
                    .all(|Item { value, .. }| self.is_within(&Term::One(*value), ty.element()).is_ok_and(|own| own)));
            }
            Term::One(Arg::Known(word)) => {
                return Ok(
                    mistake_in(*word).is_none() && self.machine.outside(ty, *word).is_ok_and(|own| own.is_none())
                );
            }
            Term::One(Arg::Node(id)) => *id,
        };
        let node = &self.graph.nodes[id];
        let (Op::Draw(draw), args) = (node.op, node.args.clone()) else { return Ok(false) };
        let mut values = args[..args.len() - usize::from(draw.symmetry.is_some())].iter().step_by(2);
        Ok(draw.listed
            && values
                .all(|value| value.known().is_some() && self.is_within(&Term::One(*value), ty).is_ok_and(|own| own)))
    }

    /// Keeps the worlds that an entry allows. If it leaves one value, what follows depends on that and not on the draws.
    fn observed(&mut self, entry: Entry, term: &Term<'t>, first: usize) -> Attempt<Term<'t>> {
        let value = self.whole(term)?;
        let is_own =
            |id: &usize| *id >= first && id + 1 == self.graph.nodes.len() && self.graph.nodes[*id].owner == self.owner;
        match (value.node().filter(is_own).map(|id| (id, &mut self.graph.nodes[id].op)), entry.known) {
            (Some((id, Op::Draw(draw))), Some(only)) => {
                draw.only = Some(only);
                self.graph.evidence.push(id);
            }
            _ => {
                let allowed = self.machine.list(self.machine.allowed(entry).to_vec().into_iter())?;
                let holds = match entry.known {
                    Some(only) => self
                        .emit(
                            Op::Find(At(&self.machine.theory.variable(entry.variable).ty)),
                            smallvec![value, Arg::Known(only)],
                        )
                        .and_then(|differs| self.choose(differs, Arg::FALSE, Arg::TRUE))?,
                    None => self.emit(Op::Allowed(entry.variable), smallvec![value, Arg::Known(allowed)])?,
                };
                self.require(holds)?;
            }
        }
        Ok(Term::One(entry.known.map_or(value, Arg::Known)))
    }
}
