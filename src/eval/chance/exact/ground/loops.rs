//! Loops are unrolled. Where a filter or a length is random, each turn carries the condition under which it is taken.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::super::graph::{Arg, At, Op, mistake_in};
use super::super::{Attempt, Setback};
use super::{Grounder, Item, Term};
use crate::eval::inputs::size;
use crate::theory::{Category, Clause, Loop, Node, Reducer, Type, Word};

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

impl<'g, 't> Grounder<'g, 't> {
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
            let element = |this: &mut Self, node| this.arg_where(present, node);
            match each.reducer {
                Reducer::Collect => each
                    .yields
                    .iter()
                    .try_for_each(|own| element(this, own).map(|value| items.push(Item { present, value })))?,
                Reducer::Sum | Reducer::Product => {
                    let value = element(this, &each.yields[0])?;
                    let value = this.choose(present, value, identity)?;
                    result =
                        if result == identity { value } else { this.emit(Op::Fold(At(node)), [result, value].into())? };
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

    /// A node that is reached only where `present` holds.
    fn arg_where(&mut self, present: Arg, node: &'t Node) -> Attempt<Arg> {
        if present == Arg::TRUE { self.arg(node) } else { self.under(present, true, |this| this.arg(node)) }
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
            let passes = self.arg_where(present, clause.node())?;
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
                if let Some(items) = self.items(&term) {
                    return Ok(Source::Items(items));
                }
                let list = self.whole(&term)?;
                (Some(list), Arg::Known(1), self.emit(Op::Length, [list].into())?)
            }
        };
        let is_sound = |bound: Arg| bound.known().filter(|&word| mistake_in(word).is_none());
        if let Some((low, high)) = is_sound(low).zip(is_sound(high)) {
            return Ok(Source::Range(low, size(low as i64, high as i64)));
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
                [self.emit(Op::AtMost, [low, position].into())?, self.emit(Op::AtMost, [position, high].into())?];
            let value =
                list.map_or(Ok(position), |list| self.emit(Op::Element(At(node.ty.element())), [list, index].into()))?;
            Ok(Item { present: self.choose(begun, unfinished, Arg::FALSE)?, value })
        };
        (first..=last).map(item).collect::<Attempt<_>>().map(Source::Items)
    }
}
