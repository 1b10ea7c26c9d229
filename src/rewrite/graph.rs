//! The e-graph of one goal.

use egg::{EGraph, FlatTerm, Id, Searcher, Subst};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::cheapest::Cheapest;
use super::instantiate::{Match, Step, instance};
use super::language::{ENode, decode, encode};
use super::rule::Rule;
use super::trace::Firings;
use super::{Fresh, Goal, Proof, Rewriter, is_query};
use crate::syntax::{Expr, Op};
use crate::theory::Type;

/// Saturation stops at these, never at a time, so that it gives the same result everywhere.
const MAX_ROUNDS: usize = 12;
pub const MAX_NEW_NODES: usize = 2000;

/// The most matches of one rule that are taken in one round.
const MAX_MATCHES: usize = 500;

pub struct Graph<'a> {
    pub rewriter: &'a Rewriter<'a>,
    pub goal: Goal<'a>,
    pub fresh: Fresh,
    graph: EGraph<ENode, Cheapest<'a>>,
    root: Id,
    /// For each bound variable, a term for its value, from which to tell its type.
    binders: FxHashMap<Op, Expr>,
}

impl<'a> Graph<'a> {
    pub fn new(rewriter: &'a Rewriter<'a>, goal: Goal<'a>) -> Self {
        Graph::of(EGraph::new(Cheapest(rewriter.theory)), rewriter, goal)
    }

    /// A graph that keeps the reason for each merge, at several times the cost.
    pub fn explained(rewriter: &'a Rewriter<'a>, goal: Goal<'a>) -> Self {
        Graph::of(EGraph::new(Cheapest(rewriter.theory)).with_explanations_enabled(), rewriter, goal)
    }

    fn of(graph: EGraph<ENode, Cheapest<'a>>, rewriter: &'a Rewriter<'a>, goal: Goal<'a>) -> Self {
        let fresh = Fresh::beyond([goal.term]).outside(goal.scope);
        let mut graph = Graph { rewriter, goal, fresh, graph, root: Id::from(0), binders: FxHashMap::default() };
        graph.root = graph.add(goal.term);
        graph.graph.rebuild();
        graph
    }

    fn add(&mut self, term: &Expr) -> Id {
        match (term.op(), term.args()) {
            (Op::Let, [variable, value, _]) => drop(self.binders.insert(variable.op(), value.clone())),
            (Op::For, [variable, list]) => {
                drop(self.binders.insert(variable.op(), Expr::new(Op::Index, [list.clone(), Expr::leaf(Op::Int(0))])))
            }
            _ => {}
        }
        let children: SmallVec<Id, 4> = term.args().iter().map(|arg| self.add(arg)).collect();
        encode(term.op(), &children, false, |node| self.graph.add_uncanonical(node))
    }

    pub fn simplest(&self) -> Expr {
        self.graph[self.root].data.term.clone()
    }

    /// The steps from the goal to `end`, if they are in one class.
    pub fn proof(&mut self, end: &Expr) -> Option<Proof> {
        let end = self.add(end);
        self.graph.rebuild();
        if self.graph.find(self.root) != self.graph.find(end) {
            return None;
        }
        let mut explanation = self.graph.explain_id_equivalence(self.root, end);
        Some(explanation.make_flat_explanation().windows(2).filter_map(|pair| rewritten(&pair[0], &pair[1])).collect())
    }

    /// The type of a term from anywhere in the graph.
    pub fn type_of(&self, term: &Expr) -> Option<Type> {
        self.type_given(term, &mut FxHashMap::default())
    }

    /// Each bound variable's type is kept in `known`, as the ways through a chain of `let`s multiply.
    fn type_given(&self, term: &Expr, known: &mut FxHashMap<Op, Type>) -> Option<Type> {
        let mut scope = self.goal.scope.to_vec();
        for variable in term.free() {
            let Some(value) = self.binders.get(&variable) else { continue };
            if !known.contains_key(&variable) {
                let ty = self.type_given(value, known)?;
                known.insert(variable, ty);
            }
            scope.push((variable, known[&variable].clone()));
        }
        self.rewriter.type_of(term, &scope)
    }

    /// Holes are filled with the cheapest terms of their classes, so substitution never has to be done in the graph.
    fn matched(&self, rule: &Rule, subst: &Subst) -> Match {
        rule.holes.iter().map(|&(hole, var)| (hole, self.graph[subst[var]].data.term.clone())).collect()
    }

    /// Returns what each rule did.
    pub fn saturate(&mut self) -> Firings {
        self.saturate_towards(None)
    }

    /// Stops early once `end` is known to equal the goal.
    pub fn saturate_towards(&mut self, end: Option<&Expr>) -> Firings {
        let end = end.map(|end| self.add(end));
        self.graph.rebuild();
        let (limit, mut firings) = (self.graph.total_size() + MAX_NEW_NODES, Firings::default());
        // A rule that binds a new variable makes a new node each time, so no match is applied twice.
        let mut applied = FxHashSet::default();
        for _ in 0..MAX_ROUNDS {
            let mut matches = Vec::new();
            for (number, rule) in self.rewriter.rules.identities().enumerate() {
                for found in rule.pattern.search_with_limit(&self.graph, MAX_MATCHES) {
                    let fresh = found.substs.iter().map(|subst| self.matched(rule, subst));
                    matches.extend(
                        fresh
                            .filter(|holes| applied.insert((number, holes.clone())))
                            .map(|holes| (rule, found.eclass, holes)),
                    );
                }
            }
            let mut changed = false;
            for (rule, class, holes) in matches {
                // A proof has to name the very term that the rule applied to.
                let left = self.graph.are_explanations_enabled().then(|| instance(&rule.left, &holes));
                for step in self.apply(rule, holes) {
                    let size = self.graph.total_size();
                    let (from, to) = (left.as_ref().map_or(class, |left| self.add(left)), self.add(&step.result));
                    let nodes = self.graph.total_size().saturating_sub(size);
                    if self.graph.union_trusted(from, to, rule.name.as_str()) {
                        changed = true;
                        firings.add(rule.name, nodes);
                    }
                }
                if self.graph.total_size() > limit {
                    firings.blame_for_limit();
                    changed = false;
                    break;
                }
            }
            self.graph.rebuild();
            if !changed || end.is_some_and(|end| self.graph.find(end) == self.graph.find(self.root)) {
                break;
            }
        }
        firings
    }

    /// The results of these rules at the top of the goal. An assumption about an ordinary expression is also tried
    /// on what a query asks about.
    pub fn steps<'r>(&mut self, rules: impl Iterator<Item = &'r Rule>) -> Vec<Step> {
        let (goal, mut steps) = (self.goal.term, Vec::<Step>::new());
        let body = is_query(goal).then(|| self.add(&goal.args()[0]));
        for rule in rules {
            let shaped = !is_query(&rule.left) && !matches!(rule.left.op(), Op::Hole(_) | Op::Context);
            let (class, inside) = body.filter(|_| shaped).map_or((self.root, false), |body| (body, true));
            let found = rule.pattern.search_eclass(&self.graph, self.graph.find(class));
            for subst in found.map(|found| found.substs).unwrap_or_default() {
                for mut step in self.apply(rule, self.matched(rule, &subst)) {
                    if inside {
                        step.result = goal.with_args([step.result, goal.args()[1].clone()]);
                    }
                    steps.push(step);
                }
            }
        }
        steps
    }
}

/// The one part in which two terms of a proof differ, and the rule that makes them equal.
fn rewritten(before: &FlatTerm<ENode>, after: &FlatTerm<ENode>) -> Option<(String, Expr, Expr)> {
    fn term(flat: &FlatTerm<ENode>) -> Expr {
        decode(flat.node.op, flat.children.iter().map(term))
    }
    let rule = after
        .forward_rule
        .map(|rule| rule.to_string())
        .or_else(|| after.backward_rule.map(|rule| format!("{rule}, backwards")));
    let inside = || before.children.iter().zip(&after.children).find_map(|(before, after)| rewritten(before, after));
    rule.map(|rule| (rule, term(before), term(after))).or_else(inside)
}
