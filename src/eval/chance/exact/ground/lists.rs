//! Lists, which are kept in parts for as long as possible, so that each element can be summed out early.

use std::rc::Rc;

use super::super::Attempt;
use super::super::graph::{Arg, Args, At, Op, mistake_in};
use super::{Grounder, Item, Term};
use crate::theory::{Node, Primitive, Type, Word, from_real};

impl Item {
    pub fn sure(value: Arg) -> Item {
        Item { present: Arg::TRUE, value }
    }
}

impl<'t> Grounder<'_, 't> {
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
                self.emit(Op::Insert(At(&node.ty)), [bag, item.present, item.value].into())
            });
        }
        self.in_order(items, node)
    }

    fn in_order(&mut self, items: &[Item], node: &'t Node) -> Attempt<Arg> {
        self.emit(Op::List(At(&node.ty)), items.iter().flat_map(|item| [item.present, item.value]).collect())
    }

    pub(super) fn listed(&mut self, items: Vec<Item>, node: &'t Node) -> Attempt<Term<'t>> {
        match items.iter().all(|item| item.present.known().is_some() && item.value.known().is_some()) {
            true => self.in_order(&items, node).map(Term::One),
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
        let terms = node.args.iter().map(|arg| self.term(arg)).collect::<Attempt<smallvec::SmallVec<_, 3>>>()?;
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
                    .try_fold(Arg::Known(0), |count, item| self.emit(Op::Add(false), [count, item.present].into()))?,
            ),
            (Primitive::Convert, _) if node.ty.element().is_scalar() && matches!(node.ty, Type::List(_)) => {
                let converted = |item: &Item| Ok(Item { value: self.emit(Op::ToReal, [item.value].into())?, ..*item });
                let items = items.iter().map(converted).collect::<Attempt<_>>()?;
                return self.listed(items, node).map(Some);
            }
            (Primitive::Mean, _) if is_sure => {
                let sum = items.iter().try_fold(Arg::Known(from_real(0.0)), |sum, item| {
                    self.emit(Op::Add(true), [sum, item.value].into())
                })?;
                Some(self.emit(Op::Divide, [sum, Arg::Known(from_real(items.len() as f64))].into())?)
            }
            (Primitive::In, [Term::One(wanted), Term::List(..)]) => {
                Some(items.iter().try_fold(Arg::FALSE, |found, item| {
                    let position = self.emit(Op::Find(At(&node.args[0].ty)), [*wanted, item.value].into())?;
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
                        self.emit(Op::Fold(At(node)), [best, item.value].into())?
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
}
