//! Finds what a query cannot tell apart: the order of some lists, and the values of some types.
//!
//! Values that flow together are one *sort*. If those of a sort only ever come from a whole range, and are only ever
//! tested for equality, then the query gives the same whichever is called what. Of the days on which no one has been born
//! so far, a draw then need try only one. Likewise a list whose order nothing looks at is kept sorted, so that eight dice
//! have 1,287 ways to fall and not 1,679,616.

mod infer;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::address;
use crate::eval::Machine;
use crate::eval::inputs::size;
use crate::theory::{Node, Type, Word};

/// How many sorts are counted in one word, and the bits of each count.
const MAX_SORTS: usize = 3;
const COUNT_BITS: usize = 20;

type Sort = usize;

/// The interchangeable parts of a drawn value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symmetry([Option<Part>; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Part {
    field: Option<u8>,
    /// Which count it shares.
    count: u8,
    low: i32,
    size: u32,
}

#[derive(Default)]
struct Class {
    parent: Option<Sort>,
    /// A record's fields, or a list's order and then its element.
    parts: Vec<Sort>,
    is_told_apart: bool,
    /// The least and greatest values of the ranges that it comes from, or must lie in.
    bounds: Vec<(i64, i64)>,
}

#[derive(Default)]
pub struct Sorts {
    classes: Vec<Class>,
    /// The sort of each draw and list, by its address.
    of: FxHashMap<usize, Sort>,
}

impl Sorts {
    fn root(&self, sort: Sort) -> Sort {
        std::iter::successors(Some(sort), |&sort| self.classes[sort].parent).last().unwrap_or(sort)
    }

    fn class(&self, sort: Sort) -> &Class {
        &self.classes[self.root(sort)]
    }

    fn fresh(&mut self, ty: &Type) -> Sort {
        let parts = match ty {
            Type::Record(record) => record.types().map(|ty| self.fresh(ty)).collect(),
            Type::List(element) => vec![self.fresh(&Type::Int), self.fresh(element)],
            Type::Pairs(pair) => vec![self.fresh(&Type::Int), self.fresh(&pair.0), self.fresh(&pair.1)],
            _ => Vec::new(),
        };
        self.classes.push(Class { parts, is_told_apart: matches!(ty, Type::Bool | Type::Real), ..Class::default() });
        self.classes.len() - 1
    }

    fn part(&mut self, sort: Sort, at: usize) -> Sort {
        self.class(sort).parts.get(at).copied().unwrap_or_else(|| self.fresh(&Type::Bool))
    }

    fn unify(&mut self, first: Sort, second: Sort) {
        let [kept, gone] = [self.root(first), self.root(second)];
        if kept != gone {
            let old = std::mem::replace(&mut self.classes[gone], Class { parent: Some(kept), ..Class::default() });
            let (class, own) = (&mut self.classes[kept], old.parts.len());
            class.is_told_apart |= old.is_told_apart;
            class.bounds.extend(old.bounds);
            class.parts.extend(old.parts.iter().skip(class.parts.len()).copied().collect_vec());
            (0..own).for_each(|at| self.unify(self.class(kept).parts[at], old.parts[at]));
        }
    }

    fn tell_apart(&mut self, sort: Sort) {
        let root = self.root(sort);
        self.classes[root].is_told_apart = true;
        self.classes[root].parts.clone().into_iter().for_each(|part| self.tell_apart(part));
    }

    /// As a test for equality does.
    fn look_at_orders(&mut self, sort: Sort, ty: &Type) {
        match ty {
            Type::Record(record) => record.types().enumerate().for_each(|(at, ty)| {
                let part = self.part(sort, at);
                self.look_at_orders(part, ty);
            }),
            Type::List(element) => {
                let [order, inner] = [0, 1].map(|at| self.part(sort, at));
                self.tell_apart(order);
                self.look_at_orders(inner, element);
            }
            _ => {}
        }
    }

    /// Whether nothing looks at the order of the list that `node` makes.
    pub fn is_unordered(&self, node: &Node) -> bool {
        self.of
            .get(&address(node))
            .and_then(|&sort| self.class(sort).parts.first())
            .is_some_and(|&order| !self.class(order).is_told_apart)
    }

    /// For each draw that has interchangeable values. A sort has a count only if all its draws can keep it.
    pub fn symmetries(&self, draws: &[&Node]) -> FxHashMap<usize, Symmetry> {
        let parts = |draw: &Node| {
            let sort = self.of.get(&address(draw)).copied();
            match (&draw.ty, sort) {
                (Type::Record(_), Some(sort)) => {
                    (0..).map(Some).zip(self.class(sort).parts.iter().map(|&part| self.root(part))).collect_vec()
                }
                _ => sort.map(|sort| (None, self.root(sort))).into_iter().collect(),
            }
        };
        let range = |sort: Sort| {
            let class = self.class(sort);
            let &(low, high) = class
                .bounds
                .iter()
                .all_equal_value()
                .ok()
                .filter(|_| !class.is_told_apart && class.parts.is_empty())?;
            Some((
                i32::try_from(low).ok()?,
                u32::try_from(size(low, high)).ok().filter(|size| (3..1 << COUNT_BITS).contains(size))?,
            ))
        };
        let all = draws
            .iter()
            .map(|draw| parts(draw).into_iter().filter(|part| range(part.1).is_some()).collect_vec())
            .collect_vec();
        let mut hidden = all.iter().flat_map(|own| own.iter().skip(2)).map(|part| part.1).collect_vec();
        let mut nested =
            draws.iter().flat_map(|draw| parts(draw)).flat_map(|part| self.class(part.1).parts.clone()).collect_vec();
        while let Some(sort) = nested.pop() {
            hidden.push(self.root(sort));
            nested.extend(&self.class(sort).parts);
        }
        let counted = all
            .iter()
            .flatten()
            .map(|part| part.1)
            .filter(|sort| !hidden.contains(sort))
            .unique()
            .take(MAX_SORTS)
            .collect_vec();
        let symmetry = |own: &Vec<(Option<u8>, Sort)>| {
            let mut parts = own.iter().filter_map(|&(field, sort)| {
                let (count, (low, size)) = (counted.iter().position(|&other| other == sort)? as u8, range(sort)?);
                Some(Part { field, count, low, size })
            });
            Some(Symmetry([parts.next(), parts.next()])).filter(|own| own.0[0].is_some())
        };
        draws.iter().zip(&all).filter_map(|(draw, own)| Some((address(draw), symmetry(own)?))).collect()
    }
}

impl Machine<'_> {
    /// The counts of used values after one more draw, and how many values that one stands for: itself if it has been
    /// used, all the unused ones if it is the first of those, and otherwise none.
    pub(super) fn note_used(&self, symmetry: Symmetry, mut counts: Word, value: Word) -> (Word, f64) {
        let mut stands_for = 1.0;
        for Part { field, count, low, size } in symmetry.0.into_iter().flatten() {
            let position = field.map_or(value, |field| self.load(value, field.into())).wrapping_sub(low as Word);
            let shift = COUNT_BITS * usize::from(count);
            match position.cmp(&(counts >> shift & ((1 << COUNT_BITS) - 1))) {
                std::cmp::Ordering::Less => {}
                std::cmp::Ordering::Equal => {
                    (counts, stands_for) = (counts + (1 << shift), stands_for * (f64::from(size) - position as f64))
                }
                std::cmp::Ordering::Greater => stands_for = 0.0,
            }
        }
        (counts, stands_for)
    }
}
