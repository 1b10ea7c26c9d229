//! What a term depends on through the definitions of its variables, and questions that suppose a value for one of those.

use std::collections::VecDeque;

use indexmap::IndexMap;
use itertools::Itertools;

use super::parts::is_sealed;
use super::{Fresh, Rewriter, free_locals, is_query};
use crate::syntax::{Binary, Expr, Name, Op};
use crate::theory::{Scope, Variable};

/// How many definitions are looked into, and how many shared parents are offered.
const MAX_UNFOLDED: usize = 48;
const MAX_SHARED: usize = 3;

/// How many values may be supposed at once. Each multiplies the cost.
const MAX_SUPPOSED: usize = 2;

/// The name of facts that suppose values lists their variables, as in `g_with_rain_and_wind`. So the questions that are
/// given them are sites of their own, which can test whether those are known.
const SUPPOSING: &str = "g_with_";
const AND: &str = "_and_";

/// The name of such facts among these locals.
pub fn supposing_facts(locals: impl IntoIterator<Item = Op>) -> Option<Name> {
    let names = locals.into_iter().filter_map(|op| if let Op::Local(name, _) = op { Some(name) } else { None });
    names.filter(|name| name.as_str().starts_with(SUPPOSING)).max_by_key(|name| name.as_str().len())
}

fn supposed_in(scope: &Scope) -> &'static str {
    supposing_facts(scope.iter().map(|local| local.0)).map_or("", |name| &name.as_str()[SUPPOSING.len()..])
}

/// It may say so of a variable whose name is part of another's, which costs only a test.
pub fn is_supposed(variable: Name, scope: &Scope) -> bool {
    supposed_in(scope).contains(variable.as_str())
}

pub fn is_supposable(variable: &Variable, scope: &Scope) -> bool {
    !is_supposed(variable.name, scope) && supposed_in(scope).split_terminator(AND).count() < MAX_SUPPOSED
}

/// `term`, with its queries given `instance := value` as well.
pub fn supposing(instance: &Expr, value: Expr, term: &Expr, fresh: &mut Fresh) -> Option<Expr> {
    fn given(term: &Expr, facts: &Expr) -> Expr {
        match is_query(term) {
            true => term.with_args([term.args()[0].clone(), Expr::new(Op::Givens, [facts.clone()])]),
            false => term.map_args(|arg| given(arg, facts)),
        }
    }
    let (Op::Name(variable), givens) = (instance.op(), term.subterms().find(|part| is_query(part))?.args().get(1)?)
    else {
        return None;
    };
    let before =
        supposing_facts(givens.subterms().map(Expr::op)).map_or(SUPPOSING.into(), |name| format!("{name}{AND}"));
    let facts = fresh.local(Name::new(&format!("{before}{variable}")));
    let entries = givens.args().iter().cloned().chain([Expr::new(Op::Set, [instance.clone(), value])]);
    Some(Expr::new(Op::Let, [facts.clone(), Expr::builtin("facts", entries), given(term, &facts)]))
}

impl Rewriter<'_> {
    /// The instances that `term` depends on, each with whether it does so in several ways; and whether those are all.
    fn ancestors(&self, term: &Expr, fresh: &mut Fresh) -> (IndexMap<Expr, bool>, bool) {
        let (mut found, mut pending) = (IndexMap::<Expr, bool>::new(), VecDeque::from([(term.clone(), false)]));
        let mut unfolded = 0;
        while let Some((part, repeats)) = pending.pop_front() {
            if is_sealed(&part) {
                continue;
            }
            pending.extend(part.args().iter().map(|arg| (arg.clone(), repeats || part.is_generator())));
            if self.variable(&part).is_none() {
                continue;
            }
            let is_new = !found.contains_key(&part);
            found.entry(part.clone()).and_modify(|several| *several = true).or_insert(repeats);
            unfolded += usize::from(is_new);
            if let Some(definition) = self.definitions(&part).first().filter(|_| is_new && unfolded <= MAX_UNFOLDED) {
                pending.extend(self.unfold(&part, definition, fresh).map(|body| (body, repeats)));
            }
        }
        (found, unfolded <= MAX_UNFOLDED)
    }

    /// The draws of finite types that `term` depends on in several ways, and that can be named outside it.
    pub(super) fn shared_parents(&self, term: &Expr, fresh: &mut Fresh) -> Vec<Expr> {
        let free = term.free();
        let can_be_named = |instance: &Expr| free_locals(instance).all(|local| free.contains(&local));
        let suits = |instance: &Expr| self.definite(instance).is_some_and(|own| own.drawn && own.ty.is_finite());
        let shared = self.ancestors(term, fresh).0.into_iter().filter(|own| own.1).map(|own| own.0);
        shared.filter(|own| own != term && suits(own) && can_be_named(own)).take(MAX_SHARED).collect()
    }

    /// The product of the chances of those observations in `facts` that may follow from `cause`, each from its definition.
    pub(super) fn likelihood(&self, cause: &Expr, facts: &Expr, fresh: &mut Fresh) -> Option<Expr> {
        let name = self.variable(cause)?.name;
        let effects = self.theory.variables.iter().filter(|own| self.knowledge.follows(self.theory, own.name, name));
        let factors = effects.filter_map(|effect| self.likelihood_of(effect, cause, facts, fresh));
        factors.reduce(|product, factor| Expr::binary(Binary::Multiply, product, factor))
    }

    fn likelihood_of(&self, effect: &Variable, cause: &Expr, facts: &Expr, fresh: &mut Fresh) -> Option<Expr> {
        let mut args = effect.parameters.iter().map(|parameter| fresh.local(parameter.0)).collect_vec();
        let (ancestors, is_complete) = self.ancestors(&Expr::new(Op::Name(effect.name), args.clone()), fresh);
        let causes = ancestors.keys().filter(|own| own.op() == cause.op()).collect_vec();
        let mut clauses = Vec::new();
        for (arg, (_, ty)) in args.iter_mut().zip(&effect.parameters) {
            // If `y(i)` depends on `x(i)` alone, only one `y` can say anything about this `x`.
            let is_passed = |at: &usize| is_complete && causes.iter().all(|own| own.args()[*at] == *arg);
            let same_type = |at: &usize| self.variable(cause).is_some_and(|own| own.parameters[*at].1 == *ty);
            match (0..cause.args().len()).filter(same_type).find(is_passed) {
                Some(at) => *arg = cause.args()[at].clone(),
                None => clauses.push(Expr::new(Op::For, [arg.clone(), self.values(ty, fresh)?])),
            }
        }
        let instance = Expr::new(Op::Name(effect.name), args);
        let observed = Expr::new(Op::Givens, [Expr::builtin("observations", [facts.clone()])]);
        let [known, value] =
            ["known", "value"].map(|question| Expr::builtin(question, [instance.clone(), observed.clone()]));
        let draw = self.unfold(&instance, self.definitions(&instance).first()?, fresh)?;
        let outcomes = Expr::builtin("outcomes", [draw, Expr::new(Op::Givens, facts.args().iter().cloned())]);
        let outcome = fresh.local(Name::new("o"));
        let field = |name| Expr::new(Op::Field(Name::new(name)), [outcome.clone()]);
        let fold = |name, element, clauses: Vec<Expr>| {
            Expr::builtin(name, [Expr::new(Op::Generator, [element, Expr::new(Op::Clauses, clauses)])])
        };
        let agrees = Expr::new(Op::Filter, [Expr::binary(Binary::Equal, field("value"), value)]);
        let chance = fold("sum", field("chance"), vec![Expr::new(Op::For, [outcome.clone(), outcomes]), agrees]);
        Some(match clauses.is_empty() {
            true => Expr::new(Op::If, [known, chance, Expr::leaf(Op::Int(1))]),
            false => fold("product", chance, [clauses, vec![Expr::new(Op::Filter, [known])]].concat()),
        })
    }

    /// Whether the variable or function that `goal` is about has itself in its definition, with one less for `parameter`.
    pub(super) fn iterates(&self, goal: &Expr, parameter: &Expr, fresh: &mut Fresh) -> bool {
        let Some(call) = goal.subterms().find(|part| matches!(part.op(), Op::Name(_))) else { return false };
        let body = self.definitions(call).first().and_then(|definition| self.unfold(call, definition, fresh));
        let before = Expr::binary(Binary::Subtract, parameter.clone(), Expr::leaf(Op::Int(1)));
        let steps_back = |part: &Expr| {
            part.op() == call.op()
                && part.args().iter().zip(call.args()).any(|(new, old)| old == parameter && *new == before)
        };
        body.is_some_and(|body| body.subterms().any(steps_back))
    }
}
