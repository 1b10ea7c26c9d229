//! The search for a counterexample to one rule.
//!
//! Cases are made in rounds, each in one theory with one set of inputs. Those that the rule applied to are kept and
//! varied, so a rare condition has to be met by luck only once. All limits are counts, so a seed repeats exactly.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Verifier;
use super::counterexample::{Counterexample, shown};
use super::holes::{Filled, Template};
use super::report::{Excuse, Kind, Report};
use super::shrink::{Failure, Shrinker};
use super::stock::Stock;
use super::terms::{Terms, count_fallible};
use super::theories::COUNT;
use super::trial::{self, Case, Claim, MAX_TICKS, Outcome, Sides, Trials, add_sides, briefly, claims};
use super::values::Setting;
use crate::eval::Machine;
use crate::rewrite::{Rule, Stated, is_query};
use crate::syntax::{Expr, Op, Proviso};
use crate::theory::{Type, Value};

/// How many cases a rule must pass, and how many are made in a round.
const CASES: usize = 250;
const ROUND: usize = 20;

/// How many arguments each case is run with. Queries take longer.
const ARGUMENTS: usize = 12;
const ARGUMENTS_FOR_QUERIES: usize = 3;

/// How many cases are made at most; and how many before a rule is said never to apply.
const ATTEMPTS: usize = 1500;
const ALL_ATTEMPTS: usize = 12_000;

/// The work for one form of a rule.
const TICKS: u64 = 40 * MAX_TICKS;

/// Where no case is cheap enough, a few get this many times the ticks.
const PATIENCE: u64 = 20;

/// Fewer tests than this are worth a warning, if their cost is the reason.
const FEW_TESTS: usize = 50;

/// How many cases are kept to be varied.
const KEPT: usize = 48;

/// How far the cases for a rule got.
#[derive(Default)]
struct Progress {
    well_typed: usize,
    matched: usize,
    fitting: usize,
    too_costly: usize,
    /// The smallest case whose right side was ill typed, and what was wrong.
    misfit: Option<String>,
}

struct Search<'s> {
    verifier: &'s Verifier<'s>,
    trials: Trials<'s>,
    stock: Stock,
    /// One that is too costly is dropped.
    settings: Vec<Setting>,
    progress: Progress,
    provisos: &'s [Proviso],
    report: Report,
}

/// The search for one direction of a rule, and one kind of query.
struct Form<'f> {
    rule: &'f Rule,
    template: Template,
    /// Cases that had a value, and until there are any, those that matched.
    kept: Vec<Filled>,
    passed: usize,
    attempts: usize,
    ticks: u64,
    /// The holes that have passed as `Int`s or `Real`s.
    numeric: FxHashSet<Op>,
    /// A failure on words, and the holes that were words. It waits to see whether they can be other numbers.
    on_words: Option<(Failure, Vec<Op>)>,
    /// A failure in which the right side has no value. It waits for one with a wrong value, which says more.
    loss: Option<Failure>,
}

struct Trial {
    filled: Filled,
    case: Case,
    claim: Claim,
    sides: Sides,
}

pub fn test(verifier: &Verifier, stated: &Stated, kind: Kind) -> Report {
    let (report, own) = (Report::new(stated.item, kind), Stock::own_items(verifier.subject, stated));
    let needs_engine = Stock::needs_own_variables(&own, stated);
    let Some(mut trials) = Trials::new(verifier, own, !needs_engine) else {
        return report.untested("the theory hides a name that the generated theories need");
    };
    let (limits, own) = (trials.limits.clone(), trials.own.clone());
    let theory = &*trials.theory(0);
    let mut stock = Stock::new(verifier, theory, &own, stated);
    stock.unset.extend((kind == Kind::Also).then_some(stated.item.name));
    let settings = Setting::several(theory, &stock.notable, &mut stock.rng, &limits);
    if settings.is_empty() {
        return report.untested("no made-up inputs met the theory's requirements: give the inputs defaults");
    }
    let forms = stated.forms.iter().map(|rule| Form::new(rule, Template::new(&rule.left, theory, kind == Kind::Also)));
    let mut forms = forms.collect_vec();
    let mut search = Search {
        verifier,
        trials,
        stock,
        settings,
        progress: Progress::default(),
        provisos: &stated.item.provisos,
        report,
    };
    for attempts in [ATTEMPTS, ALL_ATTEMPTS / forms.len()] {
        for form in &mut forms {
            if let Some(failure) = search.refute(form, attempts) {
                let is_backwards = form.rule.left.span() != stated.forms[0].left.span();
                return search.refuted(&failure, is_backwards);
            }
        }
        if search.report.tests == 0 && search.progress.too_costly > 0 {
            search.trials.limits.ticks = PATIENCE * MAX_TICKS;
            forms.iter_mut().for_each(|form| form.ticks = 0);
        } else if search.progress.fitting > 0 {
            break;
        }
    }
    search.conclude(stated, &forms[0])
}

impl<'f> Form<'f> {
    fn new(rule: &'f Rule, template: Template) -> Self {
        let (kept, numeric) = Default::default();
        Form { rule, template, kept, passed: 0, attempts: 0, ticks: 0, numeric, on_words: None, loss: None }
    }

    fn keep(&mut self, filled: Filled, rng: &mut fastrand::Rng) {
        if self.kept.len() == KEPT {
            self.kept.swap_remove(rng.usize(..KEPT));
        }
        self.kept.push(filled);
    }
}

impl Search<'_> {
    fn is_stopped(&self) -> bool {
        self.verifier.stop.load(Ordering::Relaxed)
    }

    /// The first failure that has no excuse, shrunk.
    fn refute(&mut self, form: &mut Form, attempts: usize) -> Option<Failure> {
        let types = self.stock.types.clone();
        while form.passed < CASES && form.attempts < attempts && form.ticks < TICKS && !self.is_stopped() {
            if self.report.kind == Kind::Assume && self.progress.fitting > 0 {
                break;
            }
            let round = form.attempts / ROUND;
            let Some((failure, filled)) = self.round(form, round % COUNT, round % self.settings.len()) else {
                continue;
            };
            let (failure, words) = (self.shrunk(form.rule, failure), filled.holes_where(Type::is_word).collect_vec());
            match self.excuse(form.rule, &failure) {
                Some(Excuse::Sets(name)) if !self.stock.unset.contains(&name) => {
                    self.stock.unset.push(name);
                    self.warn(Excuse::Sets(name), &failure);
                }
                Some(Excuse::HoleFails) if self.stock.fallible => {
                    self.stock.fallible = false;
                    self.warn(Excuse::HoleFails, &failure);
                }
                Some(Excuse::Wraps) if form.on_words.is_none() && !words.is_empty() => {
                    self.stock.types.retain(|ty| !ty.has(Type::is_word));
                    form.on_words = Some((failure, words));
                }
                _ if failure.difference.is_some() && form.template.confine(self.provisos, self.trials.theory(0)) => {
                    self.warn(Excuse::OutOfRange, &failure);
                }
                _ if failure.difference.as_ref().is_some_and(|own| own.right.is_err()) => {
                    form.loss = Some(failure);
                    continue;
                }
                _ => return Some(failure),
            }
            form.kept.clear();
        }
        self.stock.types = types;
        if form.loss.is_some() {
            return form.loss.take();
        }
        let (failure, words) = form.on_words.take()?;
        if !words.iter().all(|hole| form.numeric.contains(hole)) {
            return Some(failure);
        }
        self.warn(Excuse::Wraps, &failure);
        None
    }

    fn round(&mut self, form: &mut Form, number: usize, place: usize) -> Option<(Failure, Filled)> {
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

    fn shrunk(&mut self, rule: &Rule, failure: Failure) -> Failure {
        let variables = self.stock.variables.iter().copied().unique().collect_vec();
        Shrinker { trials: &mut self.trials, rule, variables: &variables }.shrink(failure, &self.settings)
    }

    fn excuse(&self, rule: &Rule, failure: &Failure) -> Option<Excuse> {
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

    fn example(&mut self, failure: &Failure) -> Counterexample {
        Counterexample::new(self.report.name, failure, self.trials.theory(failure.theory))
    }

    fn warn(&mut self, excuse: Excuse, failure: &Failure) {
        let example = self.example(failure);
        self.report.excuse(excuse, &example);
    }

    fn refuted(mut self, failure: &Failure, is_backwards: bool) -> Report {
        let example = self.example(failure);
        match failure.claim.escaped() {
            Some(Op::Local(variable, _)) => self.report.escapes(variable, example),
            _ => self.report.refuted(example, is_backwards),
        }
    }

    /// The report on a rule that was not refuted.
    fn conclude(mut self, stated: &Stated, form: &Form) -> Report {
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
