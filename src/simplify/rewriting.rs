//! What the rules make of an expression that has variables.

use itertools::Itertools;

use super::Rewrite;
use crate::rewrite::{Fresh, Goal, Proof, Resolver, Rewriter, Rules, cost, is_query, present};
use crate::syntax::{Binding, Expr, Name, Op, Scoped};
use crate::theory::{Theory, Type};

/// How often the identities and the rules about queries take turns.
const MAX_TURNS: usize = 8;

pub struct Rewriting<'r> {
    pub rules: &'r Rules,
    pub variables: Vec<(Name, Type)>,
}

impl Rewriting<'_> {
    /// The cheapest form that the rules lead to, and how. A graph that keeps its reasons is larger, and so may
    /// reach its limit before it has the proof.
    pub fn cheapest(&self, theory: &mut Theory, expr: &Expr) -> (Expr, Option<Vec<Rewrite>>) {
        let ([mut term], scope) = self.terms(theory, [expr]);
        Rewriter::including(expr, theory, self.rules, |rewriter| {
            let mut answering = Answering { rewriter, scope, proof: Proof::new() };
            let mut is_proved = true;
            for _ in 0..MAX_TURNS {
                let simplest = rewriter.simplify(&term, &answering.scope);
                if simplest != term {
                    let more = rewriter.proof_of(&term, &simplest, &answering.scope);
                    is_proved &= more.is_some();
                    answering.proof.extend(more.into_iter().flatten());
                }
                term = answering.visit(&simplest);
                if term == simplest {
                    break;
                }
            }
            let variables = answering.scope.iter().map(|variable| variable.0).collect_vec();
            (
                present(&variables, &term, &|name| rewriter.theory.symbol(name).is_some()).1,
                is_proved.then(|| written(rewriter, answering.proof)),
            )
        })
    }

    pub fn prove(&self, theory: &mut Theory, from: &Expr, to: &Expr) -> Option<Vec<Rewrite>> {
        let ([start, end], scope) = self.terms(theory, [from, to]);
        Rewriter::including(from, theory, self.rules, |rewriter| {
            Some(written(rewriter, rewriter.prove(&start, &end, &scope)?))
        })
    }

    /// The expressions as terms, in which the variables are locals; and the types of those.
    fn terms<const N: usize>(&self, theory: &Theory, exprs: [&Expr; N]) -> ([Expr; N], Vec<(Op, Type)>) {
        let mut fresh = Fresh::beyond([]);
        let bound = self.variables.iter().map(|(name, _)| (Op::Name(*name), fresh.local(*name))).collect_vec();
        let scope = bound.iter().zip(&self.variables).map(|((_, local), (_, ty))| (local.op(), ty.clone())).collect();
        let mut resolver = Resolver { theory: Some(theory), fresh: &mut fresh, bound };
        (exprs.map(|expr| resolver.visit(expr)), scope)
    }
}

fn written(rewriter: &Rewriter, proof: Proof) -> Vec<Rewrite> {
    let show = |term: &Expr| present(&[], term, &|name| rewriter.theory.symbol(name).is_some()).1.to_string();
    proof.into_iter().map(|(rule, from, to)| Rewrite { rule, from: show(&from), to: show(&to) }).collect()
}

/// Puts in the place of each query what a `rule` makes of it, if that is cheaper.
struct Answering<'a> {
    rewriter: &'a Rewriter<'a>,
    scope: Vec<(Op, Type)>,
    proof: Proof,
}

impl Scoped for Answering<'_> {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        self.rewriter.bind(&mut self.scope, variable, binding)
    }

    fn unbind(&mut self, count: usize) {
        self.scope.truncate(self.scope.len() - count);
    }

    fn visit(&mut self, term: &Expr) -> Expr {
        let term = self.descend(term);
        let steps = if is_query(&term) { self.rewriter.exact_steps(Goal::new(&term, &self.scope)) } else { Vec::new() };
        let cheapest = steps.into_iter().min_by_key(|step| cost(&step.result));
        let Some(step) = cheapest.filter(|step| cost(&step.result) < cost(&term)) else { return term };
        self.proof.push((step.rule.to_string(), term, step.result.clone()));
        step.result
    }
}
