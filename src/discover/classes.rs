//! Lists terms by size, and sorts them into classes by their values.
//!
//! A query adds nothing to a term's size, and is compared with terms that have one operator more than the rest. No
//! query stands inside another, or beside a random variable.

use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::evaluate::{Evaluator, Values, first_loss, is_same};
use super::language::Action;
use super::rows::{KEY_ROWS, Rows};
use super::term::{Equation, Head, Term};
use crate::eval::Limits;
use crate::induce::{Meaning, Sort};
use crate::theory::{Type, Word, from_real, real};

/// How many terms are worked out side by side.
const BATCH: usize = 4096;

/// The most terms that are only looked up, and so take no memory.
const MAX_LOOKED_UP: usize = 50_000_000;

/// A term with a value on fewer than one row in so many is left out.
const SPARSEST: usize = 8;

pub enum Stop {
    Stopped,
    TooMany(usize),
}

struct Class {
    /// The first of its terms.
    term: Term,
    values: Values,
    size: usize,
    is_random: bool,
    has_query: bool,
    /// Whether another class has its values wherever it has any, as `1` has those of `a / a`.
    is_covered: bool,
}

/// An operator, and the classes that may be each of its operands.
type Shape = (usize, Vec<Vec<usize>>);

pub struct Listing<'l, 'e> {
    evaluator: &'l Evaluator<'e>,
    rows: &'l Rows,
    limits: &'l Limits,
    classes: Vec<Class>,
    /// The classes by a hash of all their values, and of those on the key rows.
    by_values: FxHashMap<u64, SmallVec<usize, 2>>,
    buckets: FxHashMap<u64, SmallVec<usize, 2>>,
    equations: Vec<Equation>,
    pub count: usize,
}

impl<'l, 'e> Listing<'l, 'e> {
    pub fn up_to(most: usize, evaluator: &'l Evaluator<'e>, rows: &'l Rows, limits: &'l Limits) -> Result<Self, Stop> {
        let (language, (classes, by_values, buckets, equations)) = (evaluator.language, Default::default());
        let mut listing = Listing { evaluator, rows, limits, classes, by_values, buckets, equations, count: 0 };
        let variables = (0..language.variables.len()).map(|variable| Term::leaf(Head::Variable(variable)));
        for leaf in variables.chain(language.constants.iter().cloned()) {
            listing.insert(evaluator.values(&leaf, rows), leaf, 0);
        }
        for size in 0..=most {
            for queries in [false, true] {
                listing.add(listing.shapes(size, queries, |class| !queries || !class.has_query), size, false)?;
                listing.cover();
            }
        }
        if language.has_queries {
            listing.add(listing.shapes(most + 1, false, |class| !class.is_random), most + 1, true)?;
        }
        Ok(listing)
    }

    /// The ways to make a term of this size with a query at its top, or with another operator.
    fn shapes(&self, size: usize, queries: bool, admits: impl Fn(&Class) -> bool) -> Vec<Shape> {
        let language = self.evaluator.language;
        let usable = self.classes.iter().enumerate().filter(|(_, class)| !class.is_covered && admits(class));
        let kinds = usable.map(|(id, class)| ((language.sort_of(class.term.head), class.size), id)).into_group_map();
        let mut shapes = Vec::new();
        for (index, operator) in language.operators.iter().enumerate() {
            let arity = operator.operands.len();
            let own = usize::from(arity > usize::from(queries));
            if language.is_query(Head::Apply(index)) != queries || size < own {
                continue;
            }
            let splits = (0..arity).map(|_| 0..=size - own).multi_cartesian_product();
            for sizes in splits.filter(|sizes| sizes.iter().sum::<usize>() == size - own) {
                let operands =
                    operator.operands.iter().zip(sizes).map(|(&sort, size)| kinds.get(&(sort, size)).cloned());
                shapes.extend(operands.collect::<Option<_>>().map(|operands| (index, operands)));
            }
        }
        shapes
    }

    /// With `look_up`, a term is kept only if it has the key of a query.
    fn add(&mut self, shapes: Vec<Shape>, size: usize, look_up: bool) -> Result<(), Stop> {
        let count = shapes
            .iter()
            .map(|shape| shape.1.iter().map(Vec::len).fold(1, usize::saturating_mul))
            .fold(0, usize::saturating_add);
        let room =
            self.limits.memory as usize / (size_of::<Class>() + 256 + self.rows.len() * size_of::<Option<Word>>());
        if count > if look_up { MAX_LOOKED_UP } else { room.saturating_sub(self.classes.len()) } {
            return Err(Stop::TooMany(count));
        }
        let tuples = shapes.into_iter().flat_map(|(operator, operands)| {
            operands.into_iter().multi_cartesian_product().map(move |operands| (operator, operands))
        });
        for batch in &tuples.chunks(BATCH) {
            let batch = batch.collect_vec();
            let made = batch.par_iter().filter_map(|(operator, operands)| self.make(*operator, operands, look_up));
            for (term, values) in made.collect::<Vec<_>>() {
                self.insert(values, term, size);
            }
            self.count += batch.len();
            if self.limits.stop.load(Ordering::Relaxed) {
                return Err(Stop::Stopped);
            }
        }
        Ok(())
    }

    fn make(&self, operator: usize, operands: &[usize], look_up: bool) -> Option<(Term, Values)> {
        let (language, classes) = (self.evaluator.language, || operands.iter().map(|&id| &self.classes[id]));
        if classes().any(|class| class.is_random) && classes().any(|class| class.has_query)
            || self.limits.stop.load(Ordering::Relaxed)
        {
            return None;
        }
        let values: SmallVec<_, 4> = classes().map(|class| &class.values[..]).collect();
        if look_up {
            let key = self.key(
                language.operators[operator].result,
                &self.evaluator.apply(operator, &values, self.rows, KEY_ROWS),
            );
            self.buckets.get(&key)?.iter().find(|&&id| language.is_query(self.classes[id].term.head))?;
        }
        let term = Term { head: Head::Apply(operator), operands: classes().map(|class| class.term.clone()).collect() };
        Some((term, self.evaluator.apply(operator, &values, self.rows, self.rows.len())))
    }

    fn key(&self, sort: Sort, values: &[Option<Word>]) -> u64 {
        let (mut hasher, is_real) = (FxHasher::default(), self.evaluator.language.sorts[sort] == Type::Real);
        // The odd factor keeps exact values off the points at which rounding goes either way.
        let coarse = |word| ((real(word) * std::f64::consts::E + std::f64::consts::FRAC_1_PI) as f32).to_bits().into();
        sort.hash(&mut hasher);
        values.iter().for_each(|value| value.map(|word| if is_real { coarse(word) } else { word }).hash(&mut hasher));
        hasher.finish()
    }

    fn insert(&mut self, values: Values, term: Term, size: usize) {
        let (language, ty) = (self.evaluator.language, self.evaluator.type_of(&term));
        let sort = language.sort_of(term.head);
        if values.iter().flatten().count() * SPARSEST < values.len() {
            return;
        }
        // A number stands for all the terms that come to it, so `a - a` gives `0` even where that is no primitive.
        if let Some(word) = constant(ty, &values).filter(|_| matches!(term.head, Head::Apply(_))) {
            self.insert(vec![Some(word); values.len()], Term::leaf(Head::Literal(sort, word)), size);
        }
        let (key, hash) = (self.key(sort, &values[..KEY_ROWS]), self.key(sort, &values));
        let bucket = self.by_values.entry(hash).or_default();
        let is_equal = |own: &Values| first_loss(ty, own, &values).or_else(|| first_loss(ty, &values, own)).is_none();
        if let Some(class) = bucket.iter().map(|&id| &self.classes[id]).find(|class| is_equal(&class.values)) {
            self.equations.extend((term != class.term).then(|| Equation { left: term, right: class.term.clone() }));
            return;
        }
        bucket.push(self.classes.len());
        self.buckets.entry(key).or_default().push(self.classes.len());
        let has_query = language.has_queries && term.parts().iter().any(|part| language.is_query(part.head));
        let is_random =
            language.has_queries && !has_query && term.variables().iter().any(|&own| !language.variables[own].is_fixed);
        self.classes.push(Class { term, values, size, is_random, has_query, is_covered: false });
    }

    fn cover(&mut self) {
        for id in 0..self.classes.len() {
            let class = &self.classes[id];
            if class.is_covered || !class.values.contains(&None) {
                continue;
            }
            let (ty, sort) = (self.evaluator.type_of(&class.term), self.evaluator.language.sort_of(class.term.head));
            let others = self.buckets[&self.key(sort, &class.values[..KEY_ROWS])].iter().filter(|&&other| other != id);
            let covers = others
                .map(|&other| &self.classes[other])
                .filter(|other| first_loss(ty, &class.values, &other.values).is_none());
            if let Some(cover) = covers.min_by_key(|other| other.values.iter().filter(|value| value.is_none()).count())
            {
                self.equations.push(Equation { left: class.term.clone(), right: cover.term.clone() });
                self.classes[id].is_covered = cover.size <= class.size;
            }
        }
    }

    /// The equations that could be rules. One about queries must say what a single query comes to.
    pub fn candidates(&self) -> Vec<Equation> {
        let language = self.evaluator.language;
        // A given counts as an operator does.
        let weight = |query: &Term| query.nodes() + query.operands.len();
        let bodies =
            |term: &Term| term.parts().into_iter().filter(|part| language.is_query(part.head)).map(weight).max();
        let is_arithmetic = |term: &Term| {
            term.parts().iter().all(|part| {
                !matches!(part.head, Head::Variable(_))
                    && language
                        .action(part.head)
                        .is_none_or(|action| matches!(action, Action::Plain(own) if !matches!(own, Meaning::Own(..))))
            })
        };
        let (mut plain, mut answers) = (Vec::new(), IndexMap::<Term, Equation>::new());
        for equation in self.equations.iter().filter(|equation| !is_arithmetic(&equation.left)) {
            if bodies(&equation.left).or(bodies(&equation.right)).is_none() {
                plain.extend(
                    equation.variables().iter().all(|&own| !language.variables[own].is_fixed).then(|| equation.clone()),
                );
                continue;
            }
            let answer = if language.is_query(equation.left.head) { equation.clone() } else { equation.reversed() };
            let (query, length) = (&answer.left, |own: &Equation| (bodies(&own.right), own.right.nodes()));
            if language.is_query(query.head)
                && bodies(&answer.right) <= Some(weight(query))
                && !answer.right.parts().contains(&query)
                && answers.get(query).is_none_or(|other| length(&answer) < length(other))
            {
                answers.insert(query.clone(), answer);
            }
        }
        plain.into_iter().chain(answers.into_values()).map(|equation| equation.standard(language)).collect()
    }
}

/// The one value that a term has, if that can be written exactly.
fn constant(ty: &Type, values: &Values) -> Option<Word> {
    let first = *values.iter().flatten().next()?;
    let word = if *ty == Type::Real { from_real((real(first) * 16.0).round() / 16.0 + 0.0) } else { first };
    values.iter().flatten().all(|&value| is_same(ty, value, word)).then_some(word)
}
