//! The rewrite engine: `.rules` files applied to terms in an e-graph.
//!
//! Rules are of two kinds, by what their left side is.
//!
//! - A `rule` about ordinary expressions is an *identity*. Identities saturate an e-graph, which serves both to
//!   [simplify](Rewriter::simplify) a term and to let the other rules match any of its forms.
//! - Every other rule is a [*step*](Rewriter::steps): it is matched at the top of a goal, and its result is a new
//!   version of that goal. Results are never merged with the goal. An assumption's is not equal to it, and a random
//!   variable must not share a class with its definition, or a `:=` would vanish.
//!
//! For the goal `prob(b != c and a given g)`, the identities add `not b == c`, and the steps include
//! `prob(b != c given g) * prob(a given g)` by independence and `0.5` by equiprobability.

mod ancestry;
mod built_in;
mod cheapest;
mod cost;
mod graph;
mod instantiate;
mod knowledge;
mod language;
mod parts;
mod present;
mod proviso;
mod rule;
mod sentence;
mod term;
mod trace;
mod unfold;

pub use ancestry::supposing_facts;
pub use cost::cost;
pub use graph::MAX_NEW_NODES;
pub use instantiate::{Knob, Step, instance};
pub use parts::{is_draw, is_keep};
pub use present::{present, shown};
pub use rule::{Rule, Rules, Stated};
pub use term::{Fresh, QUERIES, Resolver, free_locals, generator, is_query, replaced, substitute};
pub use trace::Trace;

use self::graph::Graph;
use self::knowledge::Knowledge;
use self::trace::Firings;
use crate::syntax::{Binding, Definition, Expr, Item, Name, Op, Role};
use crate::theory::{Scope, Theory, Type};

/// Each step's rule, and the part of the term before and after it.
pub type Proof = Vec<(String, Expr, Expr)>;

pub struct Rewriter<'t> {
    pub theory: &'t Theory,
    rules: &'t Rules,
    knowledge: Knowledge,
}

/// A term to be rewritten, and what the conditions of rules may ask about it.
#[derive(Clone, Copy)]
pub struct Goal<'g> {
    pub term: &'g Expr,
    /// The types of its free locals, and the result types of the holes that it calls.
    pub scope: &'g Scope,
    /// Whether an if-known test has failed on the way here.
    pub tested: bool,
    /// Whether it is a variable's or a function's own goal, so that `scope` holds its parameters.
    pub named: bool,
    /// Whether a script asks, and the term that it gives for `some`.
    pub scripted: bool,
    pub constant: Option<&'g Expr>,
}

impl<'g> Goal<'g> {
    pub fn new(term: &'g Expr, scope: &'g Scope) -> Self {
        Goal { term, scope, tested: false, named: false, scripted: false, constant: None }
    }
}

impl<'t> Rewriter<'t> {
    /// With `test_all`, if-known tests are offered even for variables that no given can mention.
    pub fn new(theory: &'t Theory, rules: &'t Rules, test_all: bool) -> Self {
        Rewriter { theory, rules, knowledge: Knowledge::of(theory, test_all) }
    }

    /// Does `work` as if `term` were part of the theory. Conditions judge by the givens that a theory's text has.
    pub fn including<T>(term: &Expr, theory: &mut Theory, rules: &Rules, work: impl FnOnce(&Rewriter) -> T) -> T {
        let (name, body) = (Name::new(""), Some(term.clone()));
        theory.items.push(Item::generated(Definition {
            role: Role::Const,
            name,
            parameters: Vec::new(),
            result: None,
            body,
        }));
        let result = work(&Rewriter::new(theory, rules, false));
        theory.items.pop();
        result
    }

    /// The cheapest form of `term` that the identities lead to.
    pub fn simplify(&self, term: &Expr, scope: &Scope) -> Expr {
        let mut graph = Graph::new(self, Goal::new(term, scope));
        self.rules.trace.record(graph.saturate());
        let simplest = graph.simplest();
        // A form can be equal in value and yet use a variable that is out of scope here, or an Int for a word.
        let fits = |ty: Type| self.type_of(term, scope).is_some_and(|wanted| ty.conversion_to(&wanted).is_some());
        if simplest == *term || self.type_of(&simplest, scope).is_some_and(fits) { simplest } else { term.clone() }
    }

    /// The rewrites that lead from `term` to its simplest form.
    pub fn proof(&self, term: &Expr, scope: &Scope) -> Proof {
        self.proof_of(term, &self.simplify(term, scope), scope).unwrap_or_default()
    }

    /// The same, where that form is at hand.
    pub fn proof_of(&self, term: &Expr, simplest: &Expr, scope: &Scope) -> Option<Proof> {
        let mut graph = Graph::explained(self, Goal::new(term, scope));
        graph.saturate();
        graph.proof(simplest)
    }

    /// The rewrites that join two terms, if the identities lead from both to one form.
    pub fn prove(&self, from: &Expr, to: &Expr, scope: &Scope) -> Option<Proof> {
        let mut graph = Graph::explained(self, Goal::new(from, scope));
        graph.saturate_towards(Some(to));
        graph.proof(to)
    }

    /// What one rule makes of the top of `goal` as it is written, whether or not that is well typed.
    pub fn results(&self, rule: &Rule, goal: Goal) -> Vec<Step> {
        Graph::new(self, goal).steps(std::iter::once(rule))
    }

    /// The same for each `rule` that is not an identity.
    pub fn exact_steps(&self, goal: Goal) -> Vec<Step> {
        let mut steps = Graph::new(self, goal).steps(self.rules.steps().filter(|rule| rule.assumption.is_none()));
        steps.retain(|step| step.assumption.is_none());
        self.keep_fitting(steps, goal, Firings::default())
    }

    /// Every well-typed result of applying one step to the top of `goal`, in the order of the rules.
    pub fn steps(&self, goal: Goal) -> Vec<Step> {
        let mut graph = Graph::new(self, goal);
        let firings = graph.saturate();
        self.keep_fitting(graph.steps(self.rules.steps()), goal, firings)
    }

    fn keep_fitting(&self, mut steps: Vec<Step>, goal: Goal, mut firings: Firings) -> Vec<Step> {
        let wanted = self.type_of(goal.term, goal.scope).unwrap_or(Type::Unknown);
        steps.retain(|step| {
            step.result != *goal.term
                && self.type_of(&step.result, goal.scope).is_some_and(|ty| ty.conversion_to(&wanted).is_some())
        });
        steps.iter().for_each(|step| firings.add(step.rule, 0));
        self.rules.trace.record(firings);
        steps
    }

    /// Whether an assumption is written for terms of just this shape, so that `term` is worth being a goal.
    pub fn invites_assumption(&self, term: &Expr, scope: &Scope) -> bool {
        let shaped = || self.rules.steps().filter(|rule| rule.assumption.is_some() && rule.left.op() == term.op());
        shaped().next().is_some()
            && self.is_fixed(term)
            && !Graph::new(self, Goal::new(term, scope)).steps(shaped()).is_empty()
    }

    /// The result of each identity that applies at the top of `term`, or of what it asks about if it is a query.
    #[cfg(feature = "inside")]
    pub fn identities(&self, term: &Expr, scope: &Scope) -> Vec<Step> {
        Graph::new(self, Goal::new(term, scope)).steps(self.rules.identities())
    }

    /// Brings `variable` into `scope` with the type of what it is bound to, for a traversal that keeps its name.
    pub fn bind(&self, scope: &mut Vec<(Op, Type)>, variable: &Expr, binding: Binding) -> Expr {
        scope.push((variable.op(), self.type_of_bound(binding, scope)));
        variable.clone()
    }

    pub fn type_of_bound(&self, binding: Binding, scope: &Scope) -> Type {
        let ty = match binding {
            Binding::Let(value) => self.type_of(value, scope),
            Binding::Element(list) => self.type_of(list, scope).map(|list| list.element().clone()),
        };
        ty.unwrap_or(Type::Unknown)
    }

    pub fn type_of(&self, term: &Expr, scope: &Scope) -> Option<Type> {
        // To the checker, a call of a hole is a local of the hole's result type.
        fn as_local(op: Op) -> Op {
            if let Op::Hole(name) = op { Op::Local(name, u32::MAX) } else { op }
        }
        fn without_holes(term: &Expr) -> Expr {
            if let Op::Hole(_) = term.op() { Expr::leaf(as_local(term.op())) } else { term.map_args(without_holes) }
        }
        let scope: Vec<_> = scope.iter().map(|(op, ty)| (as_local(*op), ty.clone())).collect();
        self.theory.check_term(&without_holes(term), &scope).map(|node| node.ty)
    }
}
