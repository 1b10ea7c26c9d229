//! Chooses the answer. The terms that fit go into an e-graph where classes with the same values on the table are
//! merged, so that the cheapest parts of different terms can make up one.

use egg::{Analysis, CostFunction, DidMerge, EGraph, Extractor, Id, Language, RecExpr};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::domain::Domain;
use super::grammar::{Sort, Term};
use super::space::{Space, Values};

/// How many rows decide that two terms are equal-valued. What is extracted is then tried on all.
const ROWS: usize = 512;

/// A leaf if it has no children, and else an operator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Symbol {
    index: usize,
    children: Vec<Id>,
}

impl Language for Symbol {
    type Discriminant = usize;

    fn discriminant(&self) -> usize {
        self.index
    }

    fn matches(&self, other: &Self) -> bool {
        self.index == other.index && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

struct EqualValued<'e, D: Domain> {
    space: &'e Space<'e, D>,
    rows: Vec<usize>,
    classes: FxHashMap<(Sort, u64), Id>,
}

impl<D: Domain> Analysis<Symbol> for EqualValued<'_, D> {
    type Data = (Sort, Values<D::Value>);

    fn make(graph: &mut EGraph<Symbol, Self>, symbol: &Symbol, _: Id) -> Self::Data {
        let (space, index) = (graph.analysis.space, symbol.index);
        match symbol.children.iter().map(|&child| &graph[child].data.1).collect_vec().as_slice() {
            [] => (space.grammar.leaves[index].sort, space.evaluate(&Term::Leaf(index), &graph.analysis.rows)),
            operands => (space.grammar.operators[index].result, space.combine(index, operands)),
        }
    }

    fn merge(&mut self, _: &mut Self::Data, _: Self::Data) -> DidMerge {
        DidMerge(false, false)
    }

    fn modify(graph: &mut EGraph<Symbol, Self>, id: Id) {
        let key = (graph[id].data.0, graph.analysis.space.key(&graph[id].data.1));
        let first = *graph.analysis.classes.entry(key).or_insert(id);
        graph.union_trusted(first, id, "equal-valued");
    }
}

/// Operators, with repeats, and then how far down the lists of preference the operators and the leaves are.
struct Preference;

impl CostFunction<Symbol> for Preference {
    type Cost = [usize; 3];

    fn cost<C: FnMut(Id) -> [usize; 3]>(&mut self, symbol: &Symbol, mut costs: C) -> [usize; 3] {
        let own = if symbol.is_leaf() { [0, 0, symbol.index] } else { [1, symbol.index, 0] };
        symbol.fold(own, |total, child| {
            let child = costs(child);
            std::array::from_fn(|at| total[at] + child[at])
        })
    }
}

fn flatten(term: &Term, into: &mut RecExpr<Symbol>) -> Id {
    let (Term::Leaf(index) | Term::Apply(index, _)) = *term;
    let children = term.operands().iter().map(|operand| flatten(operand, into)).collect();
    into.add(Symbol { index, children })
}

fn flat(term: &Term) -> RecExpr<Symbol> {
    let mut flat = RecExpr::default();
    flatten(term, &mut flat);
    flat
}

fn nested(flat: &RecExpr<Symbol>, id: Id) -> Term {
    match &flat[id] {
        leaf if leaf.is_leaf() => Term::Leaf(leaf.index),
        Symbol { index, children } => Term::Apply(*index, children.iter().map(|&child| nested(flat, child)).collect()),
    }
}

/// The terms that fit and the one extracted from them, best first. `spares` are small terms that may replace parts.
pub fn ranked<D: Domain>(
    space: &Space<D>,
    fits: Vec<Term>,
    spares: &[Term],
    rank: impl Fn(&Term) -> usize,
) -> Vec<Term> {
    let mut graph = EGraph::new(EqualValued { space, rows: space.sample(ROWS), classes: FxHashMap::default() });
    let roots = fits.iter().chain(spares).map(|term| graph.add_expr(&flat(term))).collect_vec();
    graph.rebuild();
    let extracted = roots.first().map(|&root| Extractor::new(&graph, Preference).find_best(root).1);
    let extracted =
        extracted.map(|flat| nested(&flat, flat.root())).filter(|term| space.counterexample(term).is_none());
    fits.into_iter()
        .chain(extracted)
        .unique()
        .sorted_by_cached_key(|term| (rank(term), term.size(), Preference.cost_rec(&flat(term))))
        .collect()
}
