//! The primitives on lists and records.

use std::cmp::Ordering;

use super::{Fault, Machine, Run};
use crate::syntax::{Diagnostic, Span, plural};
use crate::theory::{Category, Node, Primitive, Type, Word, from_real, real, scalar};

impl Machine<'_> {
    pub(super) fn apply(&mut self, primitive: Primitive, node: &Node, args: &[Word]) -> Run<Word> {
        let ty = node.args.first().map_or(&Type::Unknown, |first| &first.ty);
        if primitive.is_scalar() && ty.is_scalar() {
            return scalar(primitive, ty, args).map_err(Fault::mistake);
        }
        match primitive {
            Primitive::Convert => self.convert(args[0], ty, &node.ty),
            Primitive::Position => {
                self.check_within(ty, args[0], Span::NOWHERE, |_| "the operand of `int`".into())?;
                let position = self.position(0, ty, args[0]).filter(|&position| position as i64 >= 0);
                position.ok_or_else(|| Fault::mistake("overflow: this position does not fit an Int".into()))
            }
            Primitive::In => {
                let found = self.items(args[1]).iter().position(|&item| self.compare(ty, item, args[0]).is_eq());
                self.tick(Category::Comparisons, found.unwrap_or(self.items(args[1]).len()));
                Ok(found.is_some().into())
            }
            Primitive::List => self.list(args.iter().copied()),
            Primitive::Record => self.record(args),
            Primitive::Index => self.items(args[0]).get(args[1] as usize).copied().ok_or_else(|| {
                let length = plural(self.items(args[0]).len(), "element");
                Fault::mistake(format!("there is no index {} in a list of {length}", args[1] as i64))
            }),
            Primitive::Len => Ok(self.load(args[0], 0)),
            Primitive::Range => self.integers(args[0] as i64, args[1] as i64),
            Primitive::Values => self.values(node.ty.element()),
            Primitive::Concatenate | Primitive::Sorted | Primitive::Reverse => {
                self.rearrange(primitive, ty.element(), args)
            }
            Primitive::Least | Primitive::Greatest => {
                self.tick(Category::Comparisons, self.items(args[0]).len());
                let best =
                    self.extreme(self.items(args[0]).iter().copied(), &node.ty, primitive == Primitive::Greatest);
                best.or(args.get(1).copied()).ok_or_else(|| {
                    let mistake = Diagnostic::unplaced(format!("there is no `{}` of nothing", primitive.name()));
                    mistake.hint("say what it should be with `default:`").into()
                })
            }
            Primitive::Mean => {
                let count = self.items(args[0]).len();
                self.tick(Category::Arithmetic, count);
                let mean = self.items(args[0]).iter().map(|&item| real(item)).sum::<f64>() / count as f64;
                match count {
                    0 => Err(Fault::mistake("there is no `mean` of nothing".into())),
                    _ if mean.is_finite() => Ok(from_real(mean)),
                    _ => Err(Fault::mistake("the sum for this `mean` is not a finite number".into())),
                }
            }
            Primitive::Argmin | Primitive::Argmax => {
                let best = self.best(args[0], ty.paired().1, primitive == Primitive::Argmax)?;
                Ok(self.items(args[0])[2 * best[0]])
            }
            Primitive::Lowest | Primitive::Highest => {
                let mut ranked: Vec<_> =
                    self.items(args[0]).as_chunks::<2>().0.iter().map(|row| (row[0], row[1])).enumerate().collect();
                // The sort is stable, and of options that tie the first are kept.
                let is_reversed = primitive == Primitive::Highest;
                if is_reversed {
                    ranked.reverse();
                }
                self.sort(&mut ranked, ty.paired().1, |row| row.1.1);
                if is_reversed {
                    ranked.reverse();
                }
                ranked.truncate((args[1] as i64).max(0) as usize);
                ranked.sort_by_key(|row| row.0);
                self.list(ranked.into_iter().map(|row| row.1.0))
            }
            Primitive::Binned => self.binned(args[0], ty.outcome().unwrap_or(&Type::Unknown), args[1] as i64),
            Primitive::Observations => self.observations(args[0]),
            Primitive::Facts => self.facts(node.args.iter().map(|part| &part.ty).zip(args.iter().copied())),
            _ if primitive.is_scalar() => {
                Ok(primitive.decide(self.compare(ty, args[0], args[1]), args[0], args[1]).expect("a comparison"))
            }
            Primitive::Certain => self.write_outcomes(&[(args[0], 1.0)]),
            _ => self.make_outcomes(primitive, node.ty.outcome().unwrap_or(&Type::Unknown), args[0]),
        }
    }

    fn rearrange(&mut self, primitive: Primitive, element: &Type, lists: &[Word]) -> Run<Word> {
        let count = lists.iter().map(|&list| self.items(list).len()).sum::<usize>();
        self.tick(Category::Lists, count);
        let start = self.allocate(1 + count)?;
        self.heap[start] = count as Word;
        lists.iter().fold(start + 1, |to, &list| {
            let (from, count) = (list as usize + 1, self.items(list).len());
            self.heap.copy_within(from..from + count, to);
            to + count
        });
        let place = start + 1..start + 1 + count;
        match primitive {
            Primitive::Sorted => {
                let mut items = smallvec::SmallVec::<Word, 32>::from(&self.heap[place.clone()]);
                self.sort(&mut items, element, |&item| item);
                self.heap[place].copy_from_slice(&items);
            }
            Primitive::Reverse => self.heap[place].reverse(),
            _ => {}
        }
        Ok(start as Word)
    }

    /// A stable sort by values of type `ty`.
    pub(super) fn sort<T>(&mut self, items: &mut [T], ty: &Type, value: impl Fn(&T) -> Word) {
        let mut comparisons = items.len();
        if !items.is_sorted_by(|a, b| self.compare(ty, value(a), value(b)).is_le()) {
            comparisons *= items.len().ilog2() as usize + 1;
            items.sort_by(|a, b| self.compare(ty, value(a), value(b)));
        }
        self.tick(Category::Comparisons, comparisons);
    }

    fn extreme(&self, values: impl Iterator<Item = Word>, ty: &Type, greatest: bool) -> Option<Word> {
        let better = if greatest { Ordering::Greater } else { Ordering::Less };
        values.reduce(|best, next| if self.compare(ty, next, best) == better { next } else { best })
    }

    /// The positions of the options that tie for best, in a table of options and their values of type `ty`.
    pub(super) fn best(&mut self, table: Word, ty: &Type, greatest: bool) -> Run<Vec<usize>> {
        self.tick(Category::Comparisons, self.items(table).len() / 2);
        let values = || self.items(table).iter().skip(1).step_by(2).copied();
        let best = self
            .extreme(values(), ty, greatest)
            .ok_or_else(|| Fault::mistake("there is no option to choose".into()))?;
        let ties = |value| match ty {
            Type::Real => Primitive::ties(real(value), real(best)),
            _ => self.compare(ty, value, best).is_eq(),
        };
        Ok(values().enumerate().filter(|&(_, value)| ties(value)).map(|(position, _)| position).collect())
    }
}
