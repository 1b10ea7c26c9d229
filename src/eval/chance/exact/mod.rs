//! Exact inference, by summing each value out as soon as nothing more will use it.
//!
//! `prob(die(1) + die(2) + die(3) >= 13)` is first laid out as a graph: three draws, two additions and a comparison
//! (`ground`). Those are put in order (`plan`), and done on tables of joint values (`run`). The first two dice make a
//! table of 36 rows; once they are added they are dropped, equal rows merge, and 11 are left to meet the third.
//!
//! An expectation is taken through sums, so that no table holds a running total. If the tables grow large, another order
//! is tried, then what the query cannot tell apart (`sorts`), and then each term of the sum on its own.

mod apply;
mod blank;
pub(super) mod graph;
pub(super) mod ground;
mod lump;
mod mixture;
mod plan;
pub(super) mod rows;
mod run;
mod sorts;
mod spread;
pub(super) mod table;
mod weight;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub use sorts::Sorts;
pub use weight::Weight;

use self::graph::{Arg, At, Graph, Id, Op, Operation};
use self::ground::Grounder;
use self::plan::{Order, Plan};
use self::run::{Halt, Runner};
use self::table::Table;
use super::givens::Givens;
use super::query::Verdict;
use crate::eval::{Cause, Fault, Key, Machine};
use crate::syntax::plural;
use crate::theory::{Kind, Primitive, Query, QueryKind, Type, Value, Word, from_real, real};

/// Every way is tried with tables of this many words, and then of so many times more, up to this share of the memory.
const FIRST_WORDS: usize = 1 << 17;
const TABLE_SHARE: u64 = 4;
const GROWTH: usize = 16;

/// How many instances of a variable a message names.
const NAMED: usize = 3;

pub enum Setback {
    Fault(Box<Fault>),
    /// The query cannot be laid out as a graph.
    Tangled,
    TooBig(Box<Fault>),
}

type Attempt<T> = Result<T, Setback>;

impl From<Box<Fault>> for Setback {
    fn from(fault: Box<Fault>) -> Setback {
        Setback::Fault(fault)
    }
}

/// What the exact queries of one decision share.
#[derive(Default)]
pub struct Shared {
    /// How many are in progress.
    pub depth: usize,
    /// Whether one has recursed too deep, so that worlds are enumerated from here on.
    pub is_wary: bool,
    /// Each list and record that has been in a table, by its type's number and its scalars.
    values: FxHashMap<Key, Word>,
    types: Vec<Type>,
    /// Those that spoilt values stand for, by their place and message.
    mistakes: IndexMap<(u32, String), Fault>,
    /// The outcomes of draws; and where those of a draw are, by its operands and then its address.
    outcomes: Vec<(Word, f64)>,
    draws: FxHashMap<Key, std::ops::Range<usize>>,
    tables: FxHashMap<u128, Table>,
    table_words: u64,
}

impl Shared {
    fn type_number(&mut self, ty: &Type) -> Word {
        self.types.iter().position(|own| own == ty).unwrap_or_else(|| {
            self.types.push(ty.clone());
            self.types.len() - 1
        }) as Word
    }

    pub fn words(&self) -> u64 {
        self.table_words
            + (16 * (self.values.len() + self.draws.len()) + 2 * self.outcomes.len()) as u64
            + 32 * self.mistakes.len() as u64
    }
}

/// A graph, and the operations in it that give the answer.
struct Layout<'t> {
    graph: Graph<'t>,
    results: Vec<Id>,
}

impl<'t> Machine<'t> {
    pub(super) fn eliminate(&mut self, query: Option<&'t Query>, givens: &Givens<'t>) -> Attempt<Verdict> {
        let mut layouts = vec![self.lay_out(query, givens, FxHashMap::default())?];
        let limit = (self.limits.memory / size_of::<Word>() as u64 / TABLE_SHARE) as usize;
        let (mut most, mut crowded) = (FIRST_WORDS, Vec::new());
        loop {
            for at in (0..layouts.len()).rev().chain([1].into_iter().filter(|_| most == FIRST_WORDS)) {
                if at == layouts.len() {
                    let draws = layouts[0]
                        .graph
                        .nodes
                        .iter()
                        .filter_map(|node| if let Op::Draw(draw) = node.op { Some(draw.node.0) } else { None });
                    let symmetries = self
                        .sorts(query, givens, true)
                        .symmetries(&draws.unique_by(|own| super::address(own)).collect_vec());
                    if symmetries.is_empty() {
                        continue;
                    }
                    layouts.push(self.lay_out(query, givens, symmetries)?);
                }
                match self.solve(&layouts[at], most.min(limit)) {
                    Ok(table) => return self.verdict(query, &table),
                    Err(Halt::Fault(fault)) => return Err(fault.into()),
                    Err(Halt::Full(columns)) if at == 0 => crowded = columns,
                    Err(Halt::Full(_)) => {}
                }
            }
            if most >= limit {
                return Err(Setback::TooBig(self.too_big(&layouts[0].graph, &crowded)));
            }
            most *= GROWTH;
        }
    }

    fn lay_out(
        &mut self,
        query: Option<&'t Query>,
        givens: &Givens<'t>,
        symmetries: FxHashMap<usize, sorts::Symmetry>,
    ) -> Attempt<Layout<'t>> {
        let mut grounder = Grounder::new(self, query, givens, symmetries)?;
        let body = grounder.ground()?;
        let results = match query.map(|query| query.kind) {
            Some(QueryKind::Outcomes) => vec![grounder.add(Op::After, smallvec![Arg::Known(0), body])?],
            kind => {
                let terms = terms(&grounder.graph, body, kind == Some(QueryKind::Expect));
                terms
                    .into_iter()
                    .map(|(term, is_real, times)| grounder.add(Op::Gain(is_real, from_real(times)), smallvec![term]))
                    .try_collect()?
            }
        };
        let mut graph = grounder.graph;
        self.lump(&mut graph, &results)?;
        Ok(Layout { graph, results })
    }

    /// In one pass if that can be done with tables of the `most` words, and else term by term.
    fn solve(&mut self, layout: &Layout<'t>, most: usize) -> Result<Table, Halt> {
        let mut solve = |results: &[Id]| {
            let roots = [&layout.graph.evidence, results].concat();
            let mut run = |order| {
                Runner {
                    machine: self,
                    graph: &layout.graph,
                    plan: &Plan::new(&layout.graph, &roots, order),
                    most_words: most,
                }
                .run()
            };
            run(Order::Written).or_else(|halt| match halt {
                Halt::Full(_) => {
                    run(Order::Oldest).map_err(|other| if let Halt::Full(_) = other { halt } else { other })
                }
                fault => Err(fault),
            })
        };
        match solve(&layout.results) {
            Err(Halt::Full(_)) if layout.results.len() > 1 => {
                let mut sum = Weight::ONE;
                for term in layout.results.chunks(1) {
                    let table = solve(term)?;
                    let Some(own) = table.weights.first() else { return Ok(table) };
                    sum = sum.gaining(own.mean());
                    sum.mistake = sum.mistake.max(own.mistake);
                }
                Ok(Table { weights: vec![sum], ..Table::certain() })
            }
            whole => whole,
        }
    }

    fn verdict(&mut self, query: Option<&'t Query>, table: &Table) -> Attempt<Verdict> {
        let mut total = Weight::ZERO;
        (0..table.rows())
            .for_each(|row| total += table.weights[row].meeting(table.columns.first().map_or(0, |column| column[row])));
        if let Some(number) = total.mistake.checked_sub(1) {
            return Err(self
                .chance
                .shared
                .mistakes
                .get_index(number as usize)
                .map_or(Setback::Tangled, |own| Box::new(own.1.clone()).into()));
        }
        let Some(query) = query.filter(|query| query.kind == QueryKind::Outcomes && !total.is_zero()) else {
            return Ok(if total.is_zero() { Verdict::Impossible } else { Verdict::Mean(total.mean()) });
        };
        let mut outcomes = BTreeMap::<Value, Weight>::new();
        for (&word, &weight) in table.columns[0].iter().zip(&table.weights) {
            *outcomes.entry(self.take(word, &query.body.ty)).or_insert(Weight::ZERO) += weight;
        }
        Ok(Verdict::Outcomes(outcomes.into_iter().map(|(value, own)| (value, own.share_of(total))).collect()))
    }

    /// Names the instances that had to be in one table.
    fn too_big(&self, graph: &Graph<'t>, columns: &[Id]) -> Box<Fault> {
        let owners = columns
            .iter()
            .filter_map(|&id| graph.nodes[id].owner)
            .sorted()
            .dedup()
            .map(|owner| &graph.instances[owner]);
        let groups = owners
            .into_group_map_by(|own| own.0.0)
            .into_iter()
            .sorted_by_key(|group| (std::cmp::Reverse(group.1.len()), group.0))
            .collect_vec();
        let named = groups.iter().map(|(_, own)| match own.len() {
            ..=NAMED => {
                own.iter().map(|(id, arguments)| format!("`{}`", self.show_instance(*id, arguments))).join(", ")
            }
            count => format!("{} of `{}`", plural(count, "instance"), self.theory.variable(own[0].0).name),
        });
        let (limit, named) = (bytesize::ByteSize(self.limits.memory), named.format(", ").to_string());
        let named = if named.is_empty() { "its draws".into() } else { named };
        let mut fault = Fault::limit(
            Cause::OutOfMemory,
            format!("this query is too big: the joint values of {named} would not fit in {limit}"),
        );
        fault
            .diagnostic
            .related
            .extend(groups.iter().take(NAMED).map(|group| (self.theory.variable(group.1[0].0).span, String::new())));
        fault.diagnostic.hints.push("`--samples N` estimates it".into());
        fault
    }
}

/// The terms of a sum, each with whether it is a `Real` and what it is multiplied by.
pub(super) fn terms(graph: &Graph, body: Arg, is_real: bool) -> Vec<(Arg, bool, f64)> {
    // Latest first, so that a part that is used twice is taken apart once.
    let (mut open, mut terms) = (BTreeMap::<Id, (bool, f64)>::new(), Vec::new());
    let mut parts: smallvec::SmallVec<[_; 2]> = smallvec![(body, is_real, 1.0)];
    loop {
        for (part, is_real, times) in parts.drain(..) {
            match part {
                Arg::Node(id) => open.entry(id).or_insert((is_real, 0.0)).1 += times,
                known => terms.push((known, is_real, times)),
            }
        }
        let Some((id, (is_real, times))) = open.pop_last() else { break };
        let Operation { op, args, .. } = &graph.nodes[id];
        let number = |arg: Arg| {
            arg.known()
                .filter(|&word| graph::mistake_in(word).is_none())
                .map(|word| if is_real { real(word) } else { word as i64 as f64 })
        };
        let primitive = match (op.as_scalar(), op) {
            (Some((primitive, ty)), _) if ty.is_int() || *ty == Type::Real => Some(primitive),
            (_, Op::Perform(At(node)))
                if matches!(node.kind, Kind::Apply(Primitive::Convert)) && node.args[0].ty.is_int() =>
            {
                Some(Primitive::Convert)
            }
            _ => None,
        };
        parts = match (primitive, &args[..]) {
            (Some(Primitive::Convert), &[int]) => smallvec![(int, false, times)],
            (Some(Primitive::Negate), &[only]) => smallvec![(only, is_real, -times)],
            (Some(Primitive::Add), &[a, b]) => smallvec![(a, is_real, times), (b, is_real, times)],
            (Some(Primitive::Subtract), &[a, b]) => smallvec![(a, is_real, times), (b, is_real, -times)],
            (Some(Primitive::Multiply), &[a, b]) if let Some(factor) = number(a) => {
                smallvec![(b, is_real, times * factor)]
            }
            (Some(Primitive::Multiply), &[a, b]) if let Some(factor) = number(b) => {
                smallvec![(a, is_real, times * factor)]
            }
            (Some(Primitive::Divide), &[a, b]) if let Some(divisor) = number(b).filter(|own| *own != 0.0) => {
                smallvec![(a, is_real, times / divisor)]
            }
            (_, &[check, value]) if *op == Op::After => smallvec![(check, false, 0.0), (value, is_real, times)],
            _ => {
                terms.push((Arg::Node(id), is_real, times));
                continue;
            }
        };
    }
    terms.reverse();
    terms
}
