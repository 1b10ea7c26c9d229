//! Loops, and lists that are kept in parts for as long as possible, so that each element can be summed out early.

use std::ops::ControlFlow;
use std::rc::Rc;

use smallvec::smallvec;

use super::super::graph::{Arg, Args, At, Op, mistake_in};
use super::super::{Attempt, Setback};
use super::{Grounder, Item, Term};
use crate::theory::{Category, Clause, Loop, Node, Primitive, Reducer, Type, Word, from_real};

/// The most turns of a loop whose length is random.
const MAX_TURNS: u64 = 100_000;

type Visit<'v, 'g, 't> = &'v mut dyn FnMut(&mut Grounder<'g, 't>, Arg) -> Attempt<ControlFlow<()>>;

/// The elements that a loop may meet.
enum Source {
    Range(Word, u64),
    Items(Rc<[Item]>),
    /// A random list as a whole.
    Opaque,
}

impl Item {
    pub fn sure(value: Arg) -> Item {
        Item { present: Arg::TRUE, value }
    }
}

impl<'g, 't> Grounder<'g, 't> {
    /// A term as one value.
    #[inline(never)]
    pub(super) fn whole(&mut self, term: &Term<'t>) -> Attempt<Arg> {
        let (items, node) = match term {
            Term::One(arg) => return Ok(*arg),
            Term::List(items, node) => (items, *node),
        };
        if items.len() > 1
            && matches!(node.ty, Type::List(_))
            && node.ty.is_ordered()
            && self.sorts().is_unordered(node)
        {
            let empty = self.emit(Op::List(At(&node.ty)), Args::new())?;
            return items.iter().try_fold(empty, |bag, item| {
                self.emit(Op::Insert(At(&node.ty)), smallvec![bag, item.present, item.value])
            });
        }
        self.emit(Op::List(At(&node.ty)), items.iter().flat_map(|item| [item.present, item.value]).collect())
    }

    fn listed(&mut self, items: Vec<Item>, node: &'t Node) -> Attempt<Term<'t>> {
        match items.iter().all(|item| item.present.known().is_some() && item.value.known().is_some()) {
            true => self
                .emit(Op::List(At(&node.ty)), items.iter().flat_map(|item| [item.present, item.value]).collect())
                .map(Term::One),
            false => Ok(Term::List(items.into(), node)),
        }
    }

    pub(super) fn items(&self, term: &Term<'t>) -> Option<Rc<[Item]>> {
        match term {
            Term::List(items, _) => Some(items.clone()),
            Term::One(list) => {
                let list = list.known().filter(|&list| mistake_in(list).is_none())?;
                Some(self.machine.items(list).iter().map(|&word| Item::sure(Arg::Known(word))).collect())
            }
        }
    }

    /// The primitives that are not on scalars.
    #[inline(never)]
    pub(super) fn on_lists(&mut self, primitive: Primitive, node: &'t Node) -> Attempt<Term<'t>> {
        if primitive == Primitive::List {
            let items = self.args(&node.args)?.into_iter().map(Item::sure).collect();
            return self.listed(items, node);
        }
        let terms = node.args.iter().map(|arg| self.term(arg)).collect::<Attempt<smallvec::SmallVec<[_; 3]>>>()?;
        if let (Some(Term::List(items, _)), _) | (_, Some(Term::List(items, _))) = (terms.first(), terms.get(1))
            && let Some(term) = self.by_parts(primitive, node, &terms, items)?
        {
            return Ok(term);
        }
        let args = terms.iter().map(|term| self.whole(term)).collect::<Attempt<_>>()?;
        self.emit(Op::Perform(At(node)), args).map(Term::One)
    }

    /// `items` are those of the first operand that is in parts.
    fn by_parts(
        &mut self,
        primitive: Primitive,
        node: &'t Node,
        terms: &[Term<'t>],
        items: &[Item],
    ) -> Attempt<Option<Term<'t>>> {
        let is_sure = items.iter().all(|item| item.present == Arg::TRUE);
        let one = match (primitive, terms) {
            (Primitive::Concatenate, [first, second]) => {
                return self
                    .items(first)
                    .zip(self.items(second))
                    .map(|(a, b)| self.listed([&a[..], &b[..]].concat(), node))
                    .transpose();
            }
            (Primitive::Reverse, _) => return self.listed(items.iter().rev().copied().collect(), node).map(Some),
            (Primitive::Index, [_, Term::One(Arg::Known(index))]) if is_sure => {
                items.get(*index as usize).map(|item| item.value)
            }
            (Primitive::Len, _) if is_sure => Some(Arg::Known(items.len() as Word)),
            (Primitive::Len, _) => Some(
                items
                    .iter()
                    .try_fold(Arg::Known(0), |count, item| self.emit(Op::Add(false), smallvec![count, item.present]))?,
            ),
            (Primitive::Convert, _) if node.ty.element().is_scalar() && matches!(node.ty, Type::List(_)) => {
                let converted =
                    |item: &Item| Ok(Item { value: self.emit(Op::ToReal, smallvec![item.value])?, ..*item });
                let items = items.iter().map(converted).collect::<Attempt<_>>()?;
                return self.listed(items, node).map(Some);
            }
            (Primitive::Mean, _) if is_sure => {
                let sum = items.iter().try_fold(Arg::Known(from_real(0.0)), |sum, item| {
                    self.emit(Op::Add(true), smallvec![sum, item.value])
                })?;
                Some(self.emit(Op::Divide, smallvec![sum, Arg::Known(from_real(items.len() as f64))])?)
            }
            (Primitive::In, [Term::One(wanted), Term::List(..)]) => {
                Some(items.iter().try_fold(Arg::FALSE, |found, item| {
                    let position = self.emit(Op::Find(At(&node.args[0].ty)), smallvec![*wanted, item.value])?;
                    let same = self.choose(position, Arg::FALSE, Arg::TRUE)?;
                    let hit = self.choose(item.present, same, Arg::FALSE)?;
                    self.choose(found, Arg::TRUE, hit)
                })?)
            }
            (Primitive::Least | Primitive::Greatest, [Term::List(..), default @ ..])
                if node.ty.is_scalar() && (is_sure || !default.is_empty()) =>
            {
                let (mut best, mut any) = (default.first().map_or(Ok(Arg::FALSE), |own| self.whole(own))?, Arg::FALSE);
                for item in items {
                    let better = if any == Arg::FALSE {
                        item.value
                    } else {
                        self.emit(Op::Fold(At(node)), smallvec![best, item.value])?
                    };
                    let taken = self.choose(any, better, item.value)?;
                    (best, any) = (self.choose(item.present, taken, best)?, self.choose(any, Arg::TRUE, item.present)?);
                }
                Some(best)
            }
            _ => None,
        };
        Ok(one.map(Term::One))
    }

    #[inline(never)]
    pub(super) fn reduce(&mut self, each: &'t Loop, node: &'t Node) -> Attempt<Term<'t>> {
        let capture = self.machine.capture(node);
        let is_known = |local: &(usize, &Type)| matches!(self.locals[self.frame + local.0], Term::One(Arg::Known(_)));
        let is_in_parts = |local: &(usize, &Type)| matches!(self.locals[self.frame + local.0], Term::List(..));
        // With no more than two unknowns, nothing could be summed out along the way.
        let unknown = capture.locals.iter().filter(|local| !is_known(local)).count();
        if !capture.is_random && unknown <= 2 && !capture.locals.iter().any(is_in_parts) {
            return self.opaque(node).map(Term::One);
        }
        let identity = Arg::Known(each.reducer.identity(&node.ty));
        let (mut result, mut items) = (identity, Vec::new());
        let flow = self.for_each(&each.clauses, Arg::TRUE, capture.is_random, &mut |this, present| {
            this.machine.tick(each.reducer.tick(), 1);
            let element = |this: &mut Self, node| {
                if present == Arg::TRUE { this.arg(node) } else { this.under(present, true, |this| this.arg(node)) }
            };
            match each.reducer {
                Reducer::Collect => each
                    .yields
                    .iter()
                    .try_for_each(|own| element(this, own).map(|value| items.push(Item { present, value })))?,
                Reducer::Sum | Reducer::Product => {
                    let value = element(this, &each.yields[0])?;
                    let value = this.choose(present, value, identity)?;
                    result = if result == identity {
                        value
                    } else {
                        this.emit(Op::Fold(At(node)), smallvec![result, value])?
                    };
                }
                Reducer::All | Reducer::Any => {
                    let (goes_on, ends) =
                        (each.reducer == Reducer::All, Arg::Known((each.reducer == Reducer::Any).into()));
                    let value = match result == identity {
                        true => element(this, &each.yields[0])?,
                        false => this.under(result, goes_on, |this| element(this, &each.yields[0]))?,
                    };
                    let value = this.choose(present, value, identity)?;
                    result =
                        if goes_on { this.choose(result, value, ends)? } else { this.choose(result, ends, value)? };
                    return Ok(if result.known().is_some() && result != identity {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    });
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        match flow {
            None => self.opaque(node).map(Term::One),
            Some(_) if each.reducer == Reducer::Collect => self.listed(items, node),
            Some(_) => Ok(Term::One(result)),
        }
    }

    /// Visits each binding that the clauses may make, with whether they do. `None` if the loop is better left whole,
    /// which one that `is_random` cannot be.
    fn for_each(
        &mut self,
        clauses: &'t [Clause],
        present: Arg,
        is_random: bool,
        visit: Visit<'_, 'g, 't>,
    ) -> Attempt<Option<ControlFlow<()>>> {
        let Some((clause, inner)) = clauses.split_first().filter(|_| present.known().is_none_or(|word| word <= 1))
        else {
            return visit(self, present).map(Some);
        };
        let Clause::For(slot, source) = clause else {
            let passes = if present == Arg::TRUE {
                self.arg(clause.node())?
            } else {
                self.under(present, true, |this| this.arg(clause.node()))?
            };
            return match self.choose(present, passes, Arg::FALSE)? {
                Arg::FALSE => Ok(Some(ControlFlow::Continue(()))),
                present => self.for_each(inner, present, is_random, visit),
            };
        };
        let source = self.source(source, is_random)?;
        let count = match &source {
            Source::Range(_, count) => *count,
            Source::Items(items) => items.len() as u64,
            Source::Opaque => return Ok(None),
        };
        for index in 0..count {
            self.machine.poll()?;
            self.machine.tick(Category::Lists, 1);
            let item = match &source {
                Source::Items(items) => items[index as usize],
                Source::Range(first, _) => Item::sure(Arg::Known(first.wrapping_add(index))),
                Source::Opaque => return Ok(None),
            };
            self.locals[self.frame + slot] = Term::One(item.value);
            let present = self.choose(present, item.present, Arg::FALSE)?;
            match self.for_each(inner, present, is_random, visit)? {
                Some(ControlFlow::Continue(())) => {}
                other => return Ok(other),
            }
        }
        Ok(Some(ControlFlow::Continue(())))
    }

    fn source(&mut self, node: &'t Node, is_random: bool) -> Attempt<Source> {
        let (list, low, high) = match node.as_range() {
            Some((low, high)) => (None, self.arg(low)?, self.arg(high)?),
            None => {
                let term = self.term(node)?;
                let (None, Term::One(list)) = (self.items(&term), &term) else {
                    return Ok(self.items(&term).map_or(Source::Opaque, Source::Items));
                };
                (Some(*list), Arg::Known(1), self.emit(Op::Length, smallvec![*list])?)
            }
        };
        let is_sound = |bound: Arg| bound.known().filter(|&word| mistake_in(word).is_none());
        if let Some((low, high)) = is_sound(low).zip(is_sound(high)) {
            return Ok(Source::Range(low, crate::eval::inputs::size(low as i64, high as i64)));
        }
        if !is_random {
            return Ok(Source::Opaque);
        }
        let mut ends = |bound: Arg| {
            Ok::<_, Setback>(
                self.support(bound)?.ok_or(Setback::Tangled)?.iter().map(|&word| word as i64).collect::<Vec<_>>(),
            )
        };
        let (first, last) = (ends(low)?.into_iter().min().unwrap_or(0), ends(high)?.into_iter().max().unwrap_or(0));
        // One turn at least is laid out, to carry any mistake in the bounds.
        let last = last.max(first);
        if last.abs_diff(first) > MAX_TURNS {
            return Err(Setback::Tangled);
        }
        let item = |turn: i64| {
            let (position, index) = (Arg::Known(turn as Word), Arg::Known(turn.wrapping_sub(1) as Word));
            let [begun, unfinished] =
                [self.emit(Op::AtMost, smallvec![low, position])?, self.emit(Op::AtMost, smallvec![position, high])?];
            let value = list
                .map_or(Ok(position), |list| self.emit(Op::Element(At(node.ty.element())), smallvec![list, index]))?;
            Ok(Item { present: self.choose(begun, unfinished, Arg::FALSE)?, value })
        };
        (first..=last).map(item).collect::<Attempt<_>>().map(Source::Items)
    }
}
