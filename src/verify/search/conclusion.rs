//! The verdict that a search ends in.

use super::{Form, Progress, Search};
use crate::rewrite::Stated;
use crate::syntax::{Expr, Op};
use crate::theory::Type;
use crate::verify::report::{Kind, Report};
use crate::verify::shrink::Failure;
use crate::verify::terms::Terms;
use crate::verify::trial::briefly;

/// Fewer tests than this are worth a warning, if their cost is the reason.
const FEW_TESTS: usize = 50;

impl Search<'_> {
    pub(super) fn refuted(mut self, failure: &Failure, is_backwards: bool) -> Report {
        let example = self.example(failure);
        match failure.claim.escaped() {
            Some(Op::Local(variable, _)) => self.report.escapes(variable, example),
            _ => self.report.refuted(example, is_backwards),
        }
    }

    /// The report on a rule that was not refuted.
    pub(super) fn conclude(mut self, stated: &Stated, form: &Form) -> Report {
        let Progress { well_typed, matched, fitting, too_costly, .. } = self.progress;
        if self.is_stopped() {
            return self.report.untested("the time limit came first: `--time-limit` sets it");
        }
        if well_typed == 0 {
            let theory = self.trials.theory(0);
            let (left, scope) = form.template.untyped(&mut Terms::new(theory, &self.settings[0], &mut self.stock));
            let bind = |body, (local, _): &(Op, Type)| {
                let unknown = Expr::new(Op::Index, [Expr::leaf(Op::List), Expr::leaf(Op::Int(0))]);
                Expr::new(Op::Let, [Expr::leaf(*local), unknown, body])
            };
            let left = scope.iter().chain(&self.stock.parameters).fold(Expr::builtin("outcomes", [left]), bind);
            let mistakes = briefly(theory, |theory| theory.add_expression(&left, Vec::new(), None)).err();
            let (span, mut mistakes) = (stated.item.left.span(), mistakes.into_iter().flatten());
            return match mistakes.find(|mistake| mistake.span.file == span.file) {
                Some(mistake) => self.report.ill_typed("left", mistake.span, [mistake.message]),
                None => self.report.ill_typed("left", span, ["no types for its holes suit all their uses".into()]),
            };
        }
        if matched == 0 {
            return self.report.never_matches(well_typed);
        }
        // A script can give `some` a term of any type.
        let is_open =
            self.report.kind == Kind::Assume && form.rule.right.subterms().any(|part| part.is_builtin("some"));
        if fitting == 0 && !is_open {
            let is_operand = |hole: &Op| {
                let mut parents =
                    form.rule.right.subterms().filter(|part| part.op() != Op::Givens && !part.is_builtin("facts"));
                parents.any(|parent| parent.args().iter().any(|arg| arg.op() == *hole))
            };
            let misused = form.template.lists_of_givens().find(is_operand).map(Expr::leaf);
            let hint = misused
                .map(|hole| format!("`{hole}` stands for all the givens: `facts({hole})` joins them, and `given {hole}, ?last` takes one off"));
            return self.report.ill_typed("right", stated.item.right.span(), hint.or(self.progress.misfit));
        }
        match self.report.tests {
            0 if self.report.kind == Kind::Assume => self.report,
            0 if too_costly > 0 => self.report.untested("each case that was tried is too costly to run exactly"),
            0 => self.report.untested("its left side had no value in any case that was tried"),
            tests if tests < FEW_TESTS && too_costly > 0 => self.report.barely_tested(),
            _ => self.report,
        }
    }
}
