//! The e-graph of one goal.

use egg::{Analysis, DidMerge, EGraph, FlatTerm, Id, Language, Searcher, Subst};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::cost::cost_of_node;
use super::instantiate::{Match, Step, filled};
use super::rule::Rule;
use super::trace::Firings;
use super::{Fresh, Goal, Proof, Rewriter, is_query};
use crate::syntax::{Binary, Expr, Op, Unary};
use crate::theory::{Theory, Type, real};

/// Saturation stops at these, never at a time, so that it gives the same result everywhere.
const MAX_ROUNDS: usize = 12;
pub const MAX_NEW_NODES: usize = 2000;

/// The most matches of one rule that are taken in one round.
const MAX_MATCHES: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ENode {
    op: Op,
    children: SmallVec<[Id; 3]>,
}

impl Language for ENode {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        self.op == other.op && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

fn is_chain(op: Op) -> bool {
    matches!(op, Op::Givens | Op::Clauses)
}

/// Adds a node. Givens and clauses become a chain of (the earlier ones, the last), so that one hole can stand for any
/// number of earlier ones. With `open`, the first child is such a hole.
pub fn encode(op: Op, children: &[Id], open: bool, mut add: impl FnMut(ENode) -> Id) -> Id {
    if !is_chain(op) {
        return add(ENode { op, children: children.into() });
    }
    let start = if open { children[0] } else { add(ENode { op, children: SmallVec::new() }) };
    children[usize::from(open)..]
        .iter()
        .fold(start, |earlier, &last| add(ENode { op, children: [earlier, last][..].into() }))
}

/// The node with these arguments, where a chain is made flat again.
fn decode(op: Op, args: impl Iterator<Item = Expr>) -> Expr {
    let args: Vec<_> = args.collect();
    match &args[..] {
        [earlier, last] if is_chain(op) => Expr::new(op, earlier.args().iter().chain([last]).cloned()),
        _ => Expr::new(op, args),
    }
}

/// A left side with its holes filled.
pub fn instance(pattern: &Expr, holes: &Match) -> Expr {
    if pattern.op() == Op::Context {
        return instance(&pattern.args()[0], holes);
    }
    let spliced =
        |arg: Expr| if arg.op() == pattern.op() && is_chain(arg.op()) { arg.args().to_vec() } else { vec![arg] };
    filled(holes, pattern.op())
        .cloned()
        .unwrap_or_else(|| pattern.with_args(pattern.args().iter().flat_map(|arg| spliced(instance(arg, holes)))))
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

/// Keeps the cheapest term of each class, and evaluates operations on literals.
struct Cheapest<'t>(&'t Theory);

#[derive(Debug)]
struct Best {
    cost: u64,
    term: Expr,
}

impl Analysis<ENode> for Cheapest<'_> {
    type Data = Best;

    fn make(graph: &mut EGraph<ENode, Self>, node: &ENode, _: Id) -> Best {
        let term = decode(node.op, node.children.iter().map(|&child| graph[child].data.term.clone()));
        Best { cost: cost_of_node(&term, node.children.iter().map(|&child| graph[child].data.cost)), term }
    }

    fn merge(&mut self, kept: &mut Best, other: Best) -> DidMerge {
        let (better, differs) = (other.cost < kept.cost, other.term != kept.term);
        if better {
            *kept = other;
        }
        DidMerge(better, !better && differs)
    }

    fn modify(graph: &mut EGraph<ENode, Self>, id: Id) {
        if let Some(literal) = evaluated(graph.analysis.0, &graph[id].data.term) {
            let operation = graph[id].data.term.clone();
            let mut add = |op, children| graph.add_uncanonical(ENode { op, children });
            let operands = operation.args().iter().map(|operand| add(operand.op(), SmallVec::new())).collect();
            let (operation, literal) = (add(operation.op(), operands), add(literal, SmallVec::new()));
            graph.union_trusted(operation, literal, "evaluate");
        }
    }
}

/// The literal that `term` comes to, if the checker can tell.
fn evaluated(theory: &Theory, term: &Expr) -> Option<Op> {
    let is_operation = matches!(term.op(), Op::Unary(_) | Op::Binary(_) | Op::Builtin(_)) && !term.args().is_empty();
    let is_literal = |arg: &Expr| {
        matches!(arg.op(), Op::Int(_) | Op::Real(_) | Op::Bool(_)) || term.is_builtin("len") && arg.args().is_empty()
    };
    if !is_operation || !term.args().iter().all(is_literal) {
        return None;
    }
    let Some(node) = theory.check_term(term, &[]) else { return on_bits(term) };
    match (node.literal()?, node.ty) {
        (word, Type::Bool) => Some(Op::Bool(word == 1)),
        (word, Type::Int) => Some(Op::Int((word as i64).into())),
        // The identities of 0, 1 and -1 are written once, for both kinds of number.
        (word, Type::Real) if [0.0, 1.0, -1.0].contains(&real(word)) => Some(Op::Int(real(word) as i128)),
        (word, Type::Real) => Some(Op::Real(word)),
        _ => None,
    }
}

/// Nothing says which kind of word the literals of `~0` are, but for small ones the result is the same in both.
fn on_bits(term: &Expr) -> Option<Op> {
    let small = |arg: &Expr| if let Op::Int(int) = arg.op() { i32::try_from(int).ok() } else { None };
    let (a, b) = (small(term.args().first()?)?, small(term.args().last()?)?);
    Some(Op::Int(i128::from(match term.op() {
        Op::Unary(Unary::Complement) => !a,
        Op::Binary(Binary::BitAnd) => a & b,
        Op::Binary(Binary::BitOr) => a | b,
        Op::Binary(Binary::BitXor) => a ^ b,
        _ => return None,
    })))
}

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
        let fresh = Fresh::beyond([goal.term]).avoiding(goal.scope.iter().map(|local| local.0));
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
        let children: SmallVec<[Id; 4]> = term.args().iter().map(|arg| self.add(arg)).collect();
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
        let mut scope = self.goal.scope.to_vec();
        for (variable, value) in
            term.free().into_iter().filter_map(|variable| Some((variable, self.binders.get(&variable)?)))
        {
            scope.push((variable, self.type_of(value)?));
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
