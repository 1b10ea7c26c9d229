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
mod refusal;
pub(super) mod rows;
mod run;
mod sorts;
mod spread;
mod summands;
pub(super) mod table;
mod weight;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use sorts::Sorts;
pub use summands::{Summand, amount, summands};
pub use weight::Weight;

use self::graph::{Arg, At, Graph, Id, Op};
use self::ground::Grounder;
use self::plan::{Order, Plan};
use self::run::{Halt, Runner};
use self::sorts::Symmetry;
use self::table::Table;
use super::givens::Givens;
use super::query::Verdict;
use crate::eval::{Fault, Key, Machine};
use crate::theory::{Query, QueryKind, Type, Value, Word, from_real};

/// Every way is tried with tables of this many words, and then of so many times more, up to this share of the memory.
const FIRST_WORDS: usize = 1 << 17;
const TABLE_SHARE: u64 = 4;
const GROWTH: usize = 16;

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
            // A layout that uses symmetries is made once the plain one has failed, and is tried first from then on.
            for at in (0..layouts.len()).rev().chain([1].into_iter().filter(|_| most == FIRST_WORDS)) {
                if at == layouts.len() {
                    let symmetries = self.symmetries(query, givens, &layouts[0].graph);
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

    /// By the address of each draw in the graph that has any.
    fn symmetries(
        &mut self,
        query: Option<&'t Query>,
        givens: &Givens<'t>,
        graph: &Graph<'t>,
    ) -> FxHashMap<usize, Symmetry> {
        let draws =
            graph.nodes.iter().filter_map(|node| if let Op::Draw(draw) = node.op { Some(draw.node) } else { None });
        self.sorts(query, givens, true).symmetries(&draws.unique().map(|At(node)| node).collect_vec())
    }

    fn lay_out(
        &mut self,
        query: Option<&'t Query>,
        givens: &Givens<'t>,
        symmetries: FxHashMap<usize, Symmetry>,
    ) -> Attempt<Layout<'t>> {
        let mut grounder = Grounder::new(self, query, givens, symmetries)?;
        let body = grounder.ground()?;
        let results = match query.map(|query| query.kind) {
            Some(QueryKind::Outcomes) => vec![grounder.add(Op::After, [Arg::Known(0), body].into())?],
            kind => {
                let summands = summands(&grounder.graph, body, kind == Some(QueryKind::Expect));
                let gain = |Summand { value, is_real, times }| {
                    grounder.add(Op::Gain(is_real, from_real(times)), [value].into())
                };
                summands.into_iter().map(gain).try_collect()?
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
            *outcomes.entry(self.take(word, &query.body.ty)).or_default() += weight;
        }
        Ok(Verdict::shares(outcomes, total))
    }
}
