//! One round of the search: cases are made, and their two sides are run.

use itertools::Itertools;

use super::{Form, ROUND, Search, TICKS};
use crate::eval::Machine;
use crate::rewrite::is_query;
use crate::syntax::{Expr, Op};
use crate::theory::{Type, Value};
use crate::verify::counterexample::shown;
use crate::verify::holes::Filled;
use crate::verify::report::Kind;
use crate::verify::shrink::Failure;
use crate::verify::terms::Terms;
use crate::verify::trial::{self, Case, Claim, MAX_TICKS, Outcome, Sides, add_sides, claims};
use crate::verify::values::Setting;

/// How many arguments each case is run with. Queries take longer.
const ARGUMENTS: usize = 12;
const ARGUMENTS_FOR_QUERIES: usize = 3;

/// How many cases are kept to be varied.
const KEPT: usize = 48;

struct Trial {
    filled: Filled,
    case: Case,
    claim: Claim,
    sides: Sides,
}

impl Search<'_> {
    pub(super) fn round(&mut self, form: &mut Form, number: usize, place: usize) -> Option<(Failure, Filled)> {
        let (setting, count) = (self.settings[place].clone(), self.trials.theory(number).functions.len());
        let mut trials = Vec::new();
        let escape = (0..ROUND).find_map(|_| self.attempt(form, number, &setting, &mut trials));
        let suspects = if escape.is_none() { self.run(form, number, place, &trials) } else { Vec::new() };
        self.trials.theory(number).functions.truncate(count);
        escape.or_else(|| {
            suspects.into_iter().find_map(|(Trial { filled, case, claim, .. }, arguments)| {
                let difference = Some(self.trials.refutation(number, &setting, (case, claim), &arguments)?);
                let (case, claim, setting) = (case.clone(), claim.clone(), setting.clone());
                Some((Failure { case, arguments, theory: number, setting, claim, difference }, filled.clone()))
            })
        })
    }

    /// Makes a case, and adds a trial for each claim about it. A variable that escapes is a failure at once.
    fn attempt(
        &mut self,
        form: &mut Form,
        number: usize,
        setting: &Setting,
        trials: &mut Vec<Trial>,
    ) -> Option<(Failure, Filled)> {
        form.attempts += 1;
        let theory = self.trials.theory(number);
        let mut terms = Terms::new(theory, setting, &mut self.stock);
        let filled = match terms.stock.rng.choice(&form.kept) {
            Some(kept) if !terms.one_in(4) => form.template.vary(kept, &mut terms),
            _ => form.template.fill(&mut terms),
        };
        let left = filled.term();
        let is_instance = |part: &Expr| matches!(part.op(), Op::Name(name) if theory.variable_id(name).is_some());
        let is_in_world = !is_query(&left) && left.subterms().chain(form.rule.right.subterms()).any(is_instance);
        let givens = if is_in_world { terms.givens(false) } else { Expr::leaf(Op::Givens) };
        let parameters = self.stock.used_by(&Expr::new(Op::List, [left.clone(), givens.clone()]));
        let case = Case { left, givens, parameters, named: self.stock.rng.bool(), scripted: self.stock.rng.bool() };
        let claims = claims(theory, form.rule, &case)?;
        self.progress.well_typed += 1;
        self.progress.matched += usize::from(!claims.is_empty());
        if form.passed == 0 && !claims.is_empty() {
            form.keep(filled.clone(), &mut self.stock.rng);
        }
        for claim in claims {
            if self.report.kind != Kind::Assume && claim.escaped().is_some() {
                let mut values = self.stock.values(theory, setting);
                let arguments = case.parameters.iter().map(|parameter| values.of(&parameter.1)).collect();
                return Some((
                    Failure { case, arguments, theory: number, setting: setting.clone(), claim, difference: None },
                    filled,
                ));
            }
            let sides = add_sides(theory, &case, &claim);
            let misfit = match &sides {
                Ok(sides) => sides.misfit.as_ref().map(|(wanted, got)| format!("expected `{wanted}`, found `{got}`")),
                Err(message) => Some(message.clone()),
            };
            match misfit {
                None => self.progress.fitting += 1,
                Some(_) if self.progress.fitting > 0 => {}
                Some(message) => {
                    let (_, [left, right]) = shown(theory, &case.parameters, [&claim.left, &claim.right]);
                    let example = format!("`{left}` would become `{right}`: {message}");
                    self.progress.misfit =
                        self.progress.misfit.take().into_iter().chain([example]).min_by_key(String::len);
                }
            }
            trials.extend(sides.ok().map(|sides| Trial { filled: filled.clone(), case: case.clone(), claim, sides }));
        }
        None
    }

    /// Returns the trials whose sides differed, each with its arguments.
    fn run<'t>(
        &mut self,
        form: &mut Form,
        number: usize,
        place: usize,
        trials: &'t [Trial],
    ) -> Vec<(&'t Trial, Vec<Value>)> {
        if self.report.kind == Kind::Assume {
            return Vec::new();
        }
        let (limits, most) = (self.trials.limits.clone(), self.trials.limits.ticks);
        let (theory, setting) = (&*self.trials.theory(number), &self.settings[place]);
        let mut machine = Machine::new(theory, None, limits);
        let (mut suspects, mut costly, tests) = (Vec::new(), 0, self.report.tests);
        for trial in trials {
            let asks = trial.claim.is_random || trial.claim.left.subterms().any(is_query);
            let count = if asks { ARGUMENTS_FOR_QUERIES } else { ARGUMENTS };
            let (before, parameters) = (self.report.tests, &trial.case.parameters);
            for _ in 0..if parameters.is_empty() { 1 } else { count } {
                let mut values = self.stock.values(theory, setting);
                let arguments = parameters.iter().map(|parameter| values.of(&parameter.1)).collect_vec();
                let (outcome, ticks) = trial::run(&mut machine, &trial.sides, setting, &arguments);
                form.ticks += ticks.min(most) / (most / MAX_TICKS).isqrt();
                match outcome {
                    Outcome::Agree => self.report.tests += 1,
                    Outcome::NoValue => {}
                    Outcome::Differ(ref difference) if difference.right.is_err() && form.loss.is_some() => continue,
                    Outcome::Differ(_) => suspects.push((trial, arguments)),
                    Outcome::TooCostly => costly += 1,
                }
                if matches!(outcome, Outcome::Differ(_) | Outcome::TooCostly) {
                    break;
                }
            }
            if self.report.tests > before {
                if form.passed == 0 {
                    form.kept.clear();
                }
                form.passed += 1;
                form.numeric.extend(trial.filled.holes_where(|ty| ty.is_int() || *ty == Type::Real));
                form.keep(trial.filled.clone(), &mut self.stock.rng);
            }
            if form.ticks >= TICKS || costly > self.report.tests - tests + 1 {
                break;
            }
        }
        self.progress.too_costly += costly;
        if costly > self.report.tests - tests && self.settings.len() > 1 {
            self.settings.remove(place);
            form.ticks = form.ticks.saturating_sub(costly as u64 * MAX_TICKS);
        }
        suspects
    }
}

impl Form<'_> {
    fn keep(&mut self, filled: Filled, rng: &mut fastrand::Rng) {
        if self.kept.len() == KEPT {
            self.kept.swap_remove(rng.usize(..KEPT));
        }
        self.kept.push(filled);
    }
}
