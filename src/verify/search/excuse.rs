//! Failures that are worth a warning, and do not make a rule false.

use super::Search;
use crate::rewrite::Rule;
use crate::syntax::{Expr, Op};
use crate::theory::Type;
use crate::verify::forms::count_fallible;
use crate::verify::report::{Excuse, Kind};
use crate::verify::shrink::Failure;

impl Search<'_> {
    pub(super) fn excuse(&self, rule: &Rule, failure: &Failure) -> Option<Excuse> {
        let (difference, case) = (failure.difference.as_ref()?, &failure.case);
        let set = |part: &Expr| match part.args().first().filter(|_| part.op() == Op::Set)?.op() {
            Op::Name(name) => Some(name),
            _ => None,
        };
        let bodies = || self.trials.own.iter().filter_map(|item| item.definition()?.body.as_ref());
        let is_never_set = |&name: &_| {
            self.trials.own.iter().any(|item| item.definition().is_some_and(|own| own.name == name))
                && bodies().flat_map(Expr::subterms).all(|part| set(part) != Some(name))
                && rule.left.subterms().all(|part| part.op() != Op::Set)
        };
        let is_word = |part: &Expr| part.is_builtin("u32") || part.is_builtin("u64");
        let has_words = case.left.subterms().any(is_word) || case.parameters.iter().any(|own| own.1.has(Type::is_word));
        let hole_fails =
            difference.right.is_err() && !rule.is_identity() && count_fallible(&case.left) > count_fallible(&rule.left);
        let sets = case.left.subterms().chain(case.givens.subterms()).filter_map(set).find(is_never_set);
        sets.map(Excuse::Sets).or(hole_fails.then_some(Excuse::HoleFails)).or(has_words.then_some(Excuse::Wraps))
    }

    /// With no defaults to go by, made-up lists need not fit each other. A version that then has no value does no harm.
    pub(super) fn rests_on_guessed_inputs(&mut self, rule: &Rule, loss: &Failure) -> bool {
        let makes_version = self.report.kind == Kind::Also || !rule.is_identity();
        let lacks_defaults = self.trials.theory(0).inputs().any(|input| input.definition.is_none());
        makes_version && lacks_defaults && self.example(loss).sets_inputs
    }

    pub(super) fn warn(&mut self, excuse: Excuse, failure: &Failure) {
        let example = self.example(failure);
        self.report.excuse(excuse, &example);
    }
}
