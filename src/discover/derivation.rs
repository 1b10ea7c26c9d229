//! Keeps the laws that the others do not derive.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};

use egg::{Analysis, Applier, DidMerge, EGraph, ENodeOrVar, Id, Pattern, PatternAst, Searcher, Symbol, Var};
use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::evaluate::operate;
use super::language::{Action, Language};
use super::term::{Equation, Head, Law, Term};
use crate::theory::{Type, Word, from_real, real};

/// How far an e-graph goes to join the sides of a law. More would leave fewer rules, and harder to derive with.
const MAX_ROUNDS: usize = 3;
const MAX_NODES: usize = 600;

/// How many laws are tried side by side. It is fixed, so that the result does not depend on the threads.
const BATCH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Node {
    head: Head,
    operands: SmallVec<Id, 2>,
}

impl egg::Language for Node {
    type Discriminant = Head;

    fn discriminant(&self) -> Head {
        self.head
    }

    fn matches(&self, other: &Self) -> bool {
        self.head == other.head
    }

    fn children(&self) -> &[Id] {
        &self.operands
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands
    }
}

/// Works out operations on literals, as the rewriter does, and knows what is not random.
struct Folding<'f>(&'f Language);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Known {
    value: Option<Word>,
    is_fixed: bool,
}

impl Analysis<Node> for Folding<'_> {
    type Data = Known;

    fn make(graph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Known {
        let (language, operands) = (graph.analysis.0, || node.operands.iter().map(|&operand| graph[operand].data));
        let folded = |index: usize| {
            let operator = &language.operators[index];
            let Action::Plain(meaning) = operator.action else { return None };
            let (a, b) = (operands().next()?.value?, operands().next_back()?.value?);
            let word = operate(meaning, &language.sorts[operator.operands[0]], a, b)?;
            Some(if language.sorts[operator.result] == Type::Real { from_real(real(word) + 0.0) } else { word })
        };
        match node.head {
            Head::Variable(variable) => Known { value: None, is_fixed: language.variables[variable].is_fixed },
            Head::Literal(_, word) => Known { value: Some(word), is_fixed: true },
            Head::Apply(index) => Known {
                value: folded(index),
                is_fixed: language.is_query(node.head) || operands().all(|own| own.is_fixed),
            },
        }
    }

    fn merge(&mut self, kept: &mut Known, other: Known) -> DidMerge {
        let both = Known { value: kept.value.or(other.value), is_fixed: kept.is_fixed || other.is_fixed };
        let changed = DidMerge(both != *kept, both != other);
        *kept = both;
        changed
    }

    fn modify(graph: &mut EGraph<Node, Self>, id: Id) {
        if let Some(word) = graph[id].data.value {
            let head = Head::Literal(graph.analysis.0.sort_of(graph[id].nodes[0].head), word);
            let literal = graph.add(Node { head, operands: SmallVec::new() });
            graph.union(id, literal);
        }
    }
}

/// One direction of a law.
struct Rewrite {
    left: Pattern<Node>,
    right: Pattern<Node>,
    /// The variable that matches only what is not random.
    fixed: Option<Var>,
}

fn pattern(term: &Term) -> Pattern<Node> {
    fn add(term: &Term, ast: &mut PatternAst<Node>) -> Id {
        let operands = term.operands.iter().map(|operand| add(operand, ast)).collect();
        ast.add(match term.head {
            Head::Variable(variable) => ENodeOrVar::Var(Var::from_u32(variable as u32)),
            head => ENodeOrVar::ENode(Node { head, operands }),
        })
    }
    let mut ast = PatternAst::default();
    add(term, &mut ast);
    Pattern::new(ast)
}

fn add(term: &Term, graph: &mut EGraph<Node, Folding>) -> Id {
    let operands = term.operands.iter().map(|operand| add(operand, graph)).collect();
    graph.add(Node { head: term.head, operands })
}

pub struct Selection<'s> {
    language: &'s Language,
    stop: &'s AtomicBool,
    kept: Vec<(Law, Vec<Rewrite>)>,
}

impl<'s> Selection<'s> {
    pub fn new(language: &'s Language, stop: &'s AtomicBool) -> Self {
        Selection { language, stop, kept: Vec::new() }
    }

    /// Takes in the laws of one size. `None` is one that no rule can state, and it returns how many there were.
    pub fn extend(&mut self, laws: Vec<Option<Law>>) -> usize {
        let unstated = laws.iter().filter(|law| law.is_none()).count();
        let laws = laws.into_iter().flatten().sorted_by_cached_key(|law| self.rank(&law.equation)).collect_vec();
        for batch in laws.chunks(BATCH) {
            let before = self.kept.len();
            let open: Vec<_> = batch.par_iter().filter(|law| !self.derives(&law.equation, None)).collect();
            for law in open {
                if self.kept.len() == before || !self.derives(&law.equation, None) {
                    self.keep(law.clone());
                }
            }
            if self.stop.load(Ordering::Relaxed) {
                break;
            }
        }
        unstated
    }

    /// Short and general laws come first, and those about queries after those that their bodies obey.
    fn rank(&self, equation: &Equation) -> impl Ord + use<> {
        let Equation { left, right } = equation;
        let query = [left, right].into_iter().find(|side| self.language.is_query(side.head));
        let answer = right.parts().into_iter().filter(|part| self.language.is_query(part.head)).map(Term::nodes).max();
        (query.map(Term::nodes), answer, left.nodes() + right.nodes(), Reverse(equation.variables().len()))
    }

    fn keep(&mut self, law: Law) {
        let fixed = law.equation.variables().into_iter().find(|&variable| self.language.variables[variable].is_fixed);
        let reversed = law.equation.reversed();
        // Commutativity is its own reverse.
        let both_ways = law.both_ways && reversed.standard(self.language) != law.equation;
        let rewrites =
            [&law.equation].into_iter().chain(both_ways.then_some(&reversed)).map(|Equation { left, right }| Rewrite {
                left: pattern(left),
                right: pattern(right),
                fixed: fixed.map(|variable| Var::from_u32(variable as u32)),
            });
        let rewrites = rewrites.collect();
        self.kept.push((Law { both_ways, ..law }, rewrites));
    }

    /// The laws that are left when each that the others derive is taken out, the latest first.
    pub fn minimised(mut self) -> Vec<Law> {
        let is_spare = |this: &Self, at: usize| {
            !this.stop.load(Ordering::Relaxed) && this.derives(&this.kept[at].0.equation, Some(at))
        };
        let spare: Vec<_> = (0..self.kept.len()).into_par_iter().filter(|&at| is_spare(&self, at)).collect();
        for at in spare.into_iter().rev() {
            if is_spare(&self, at) {
                self.kept.remove(at);
            }
        }
        self.kept.into_iter().map(|kept| kept.0).collect()
    }

    fn derives(&self, equation: &Equation, without: Option<usize>) -> bool {
        let (mut graph, name) = (EGraph::new(Folding(self.language)), Symbol::from("law"));
        let (left, right) = (add(&equation.left, &mut graph), add(&equation.right, &mut graph));
        let rewrites =
            self.kept.iter().enumerate().filter(|(at, _)| Some(*at) != without).flat_map(|(_, kept)| &kept.1);
        for _ in 0..MAX_ROUNDS {
            graph.rebuild();
            if graph.find(left) == graph.find(right) || graph.total_size() > MAX_NODES {
                break;
            }
            let matches = rewrites
                .clone()
                .map(|rewrite| (rewrite, rewrite.left.search_with_limit(&graph, MAX_NODES)))
                .collect_vec();
            for (rewrite, found) in
                matches.iter().flat_map(|(rewrite, all)| all.iter().map(move |found| (rewrite, found)))
            {
                for subst in &found.substs {
                    if rewrite.fixed.is_none_or(|variable| graph[subst[variable]].data.is_fixed) {
                        rewrite.right.apply_one(&mut graph, found.eclass, subst, None, name);
                    }
                }
                if graph.find(left) == graph.find(right) {
                    return true;
                }
            }
        }
        graph.rebuild();
        graph.find(left) == graph.find(right)
    }
}
