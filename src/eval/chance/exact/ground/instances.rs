//! Instances: each is laid out once, and one with random arguments is a choice among those that it may be.

use std::collections::hash_map;

use itertools::Itertools;

use super::super::graph::{Arg, Args, At, BLANK, Op, Operands, mistake_in};
use super::super::{Attempt, Setback};
use super::{Grounder, Item, Term};
use crate::eval::facts::Entry;
use crate::eval::{Key, MAX_DEPTH};
use crate::syntax::Span;
use crate::theory::{Clause, Kind, Node, Primitive, Type, VariableId, Word};

/// The most instances that one with random arguments may be.
const MAX_CHOICES: usize = 1 << 16;

/// Up to this many instances that share draws are all worked out before the choice between them is joined in.
const MAX_TOGETHER: usize = 12;

impl<'t> Grounder<'_, 't> {
    #[inline(never)]
    pub(super) fn instance(&mut self, id: VariableId, node: &'t Node) -> Attempt<Term<'t>> {
        let (args, mut words) = (self.args(&node.args)?, Key::new());
        args.iter().for_each(|arg| words.extend(arg.known()));
        if words.len() == args.len() {
            self.instance_or_mistake(id, node, &words)
        } else {
            self.any_of(id, node, &args)
        }
    }

    #[inline(never)]
    fn any_of(&mut self, id: VariableId, node: &'t Node, args: &[Arg]) -> Attempt<Term<'t>> {
        // The choices are numbered with the last argument varying fastest.
        let (mut options, mut position, mut count) = (Vec::new(), Arg::Known(0), 1usize);
        for (at, &argument) in args.iter().enumerate().rev() {
            let ty = &self.machine.theory.variable(id).parameters[at].1;
            let values = argument.known().map_or_else(|| self.values(argument, ty), |word| Ok(Some([word].into())))?;
            let values =
                values.filter(|values| values.len().saturating_mul(count) <= MAX_CHOICES).ok_or(Setback::Tangled)?;
            if argument.known().is_none() {
                let found = self.emit(
                    Op::Find(At(ty)),
                    std::iter::once(argument).chain(values.iter().map(|&value| Arg::Known(value))).collect(),
                )?;
                // A value that is none of them is outside the parameter's type.
                let stray = self.emit(Op::Stray(id, at, At(node)), [argument].into())?;
                let offsets = (0..values.len()).map(|own| Arg::Known((own * count) as Word));
                let offset = self.emit(Op::Pick, offsets.chain([stray, found]).collect())?;
                position = if position == Arg::Known(0) {
                    offset
                } else {
                    self.emit(Op::Add(false), [position, offset].into())?
                };
            }
            count *= values.len();
            options.insert(0, values);
        }
        let (start, mut branches, mut shares) = (self.graph.nodes.len(), Args::new(), false);
        for words in options.iter().map(|values| values.iter().copied()).multi_cartesian_product() {
            let (before, branch) = (self.graph.nodes.len(), self.instance_or_mistake(id, node, &words)?);
            branches.push(self.whole(&branch)?);
            // The first may hold the whole of a chain, and has nothing before it to share with.
            let mut operands = self.graph.nodes[before..].iter().flat_map(|own| own.operands());
            shares = shares || start < before && operands.any(|operand| (start..before).contains(&operand));
        }
        if shares && count <= MAX_TOGETHER {
            // The last tend to draw the most, and leave least for the others to add.
            let backwards =
                self.emit(Op::Pick, (0..count).rev().map(|own| Arg::Known(own as Word)).chain([position]).collect())?;
            return self.emit(Op::Pick, branches.into_iter().rev().chain([backwards]).collect()).map(Term::One);
        }
        let chain = (0..).zip(branches).try_fold(position, |before, (number, branch)| {
            let differs = self.emit(Op::Find(At(&Type::Int)), [position, Arg::Known(number)].into())?;
            if number == 0 {
                self.emit(Op::Pick, [branch, Arg::Known(BLANK), differs].into())
            } else {
                self.emit(Op::Pick, [branch, before, differs].into())
            }
        });
        chain.map(Term::One)
    }

    fn instance_or_mistake(&mut self, id: VariableId, node: &'t Node, arguments: &[Word]) -> Attempt<Term<'t>> {
        if let Some(&spoilt) = arguments.iter().find(|&&word| mistake_in(word).is_some()) {
            return Ok(Term::One(Arg::Known(spoilt)));
        }
        match self.machine.number(id, arguments) {
            Ok(number) => self.numbered(id, number, arguments, node.span),
            Err(fault) => Ok(Term::One(Arg::Known(self.machine.spoil(fault.placed(node.span))?))),
        }
    }

    /// `span` is where it is read.
    pub(super) fn numbered(
        &mut self,
        id: VariableId,
        number: u64,
        arguments: &[Word],
        span: Span,
    ) -> Attempt<Term<'t>> {
        match self.instances.entry((id, number)) {
            hash_map::Entry::Occupied(known) => return known.get().clone().ok_or(Setback::Tangled),
            hash_map::Entry::Vacant(place) => place.insert(None),
        };
        let (variable, entry) = (self.machine.theory.variable(id), self.machine.entry(self.facts, id, number));
        let stipulated = entry.filter(|&entry| self.machine.is_stipulated(entry)).and_then(|entry| entry.known);
        let term = match (variable.definition, stipulated) {
            (_, Some(value)) => Term::One(Arg::Known(value)),
            (None, _) if self.is_filtering => return Err(Setback::Tangled),
            (None, _) => {
                let fault = self.machine.undefined(id, &self.machine.show_instance(id, arguments));
                Term::One(Arg::Known(self.machine.spoil(fault.placed(span))?))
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
                let steering = self.steer_by(entry.filter(|_| self.machine.can_steer(id)));
                let term = self.in_frame(function, arguments.iter().map(|&word| Term::One(Arg::Known(word))));
                self.steer_by(steering);
                self.machine.registers.depth -= u64::from(function.recursive);
                // A value that the facts give has been checked already.
                let term = if entry.is_some_and(|entry| entry.known.is_some()) {
                    term?
                } else {
                    self.checked(id, arguments, term?)?
                };
                let term = entry.map_or(Ok(term.clone()), |entry| self.observed(entry, &term, first))?;
                (self.owner, self.path) = (owner, path);
                term
            }
        };
        let term = self.left_open((id, number), entry.is_some(), term)?;
        self.instances.insert((id, number), Some(term.clone()));
        Ok(term)
    }

    /// An instance's value, or a mistake where that is outside its variable's type.
    #[inline(never)]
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
        let over = |list: &'t Node| match &list.kind {
            Kind::Loop(each)
                if let (Clause::For(slot, source), Kind::Local(value)) = (&each.clauses[0], &each.yields[0].kind)
                    && slot == value =>
            {
                source
            }
            _ => list,
        };
        if draw.node.0.args.last().map(over).is_some_and(|list| {
            matches!(list.kind, Kind::Apply(Primitive::Values | Primitive::Range)) && list.ty.element() == ty
        }) {
            return Ok(true);
        }
        let mut values = args[..args.len() - usize::from(draw.symmetry.is_some())].iter().step_by(2);
        Ok(draw.operands == Operands::Listed
            && values
                .all(|value| value.known().is_some() && self.is_within(&Term::One(*value), ty).is_ok_and(|own| own)))
    }

    /// Keeps the worlds that an entry allows. If it leaves one value, what follows depends on that and not on the draws.
    #[inline(never)]
    fn observed(&mut self, entry: Entry, term: &Term<'t>, first: usize) -> Attempt<Term<'t>> {
        let value = self.whole(term)?;
        let is_own =
            |id: &usize| *id >= first && id + 1 == self.graph.nodes.len() && self.graph.nodes[*id].owner == self.owner;
        match (value.node().filter(is_own).map(|id| (id, &mut self.graph.nodes[id].op)), entry.known) {
            (Some((id, Op::Draw(draw))), Some(only)) if self.sampled.is_none() => {
                draw.only = Some(only);
                self.graph.evidence.push(id);
            }
            _ => {
                let holds = match entry.known {
                    Some(only) => self
                        .emit(
                            Op::Find(At(&self.machine.theory.variable(entry.variable).ty)),
                            [value, Arg::Known(only)].into(),
                        )
                        .and_then(|differs| self.choose(differs, Arg::FALSE, Arg::TRUE))?,
                    None => {
                        let allowed = Arg::Known(self.machine.list_allowed(entry)?);
                        self.emit(Op::Allowed(entry.variable), [value, allowed].into())?
                    }
                };
                self.require(holds)?;
            }
        }
        Ok(Term::One(entry.known.map_or(value, Arg::Known)))
    }
}
