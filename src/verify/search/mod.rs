//! The search for a counterexample to one rule.
//!
//! Cases are made in rounds, each in one theory with one set of inputs. Those that the rule applied to are kept and
//! varied, so a rare condition has to be met by luck only once. All limits are counts, so a seed repeats exactly.

mod conclusion;
mod excuse;
mod round;

use std::sync::atomic::Ordering;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Verifier;
use super::counterexample::Counterexample;
use super::holes::{Filled, Template};
use super::report::{Excuse, Kind, Report};
use super::shrink::{Failure, Shrinker};
use super::stock::Stock;
use super::theories::COUNT;
use super::trial::{MAX_TICKS, Trials};
use super::values::Setting;
use crate::rewrite::{Rule, Stated};
use crate::syntax::{Op, Proviso};
use crate::theory::Type;

/// How many cases a rule must pass, and how many are made in a round.
const CASES: usize = 250;
const ROUND: usize = 20;

/// How many cases are made at most; and how many before a rule is said never to apply.
const ATTEMPTS: usize = 1500;
const ALL_ATTEMPTS: usize = 12_000;

/// The work for one form of a rule.
const TICKS: u64 = 40 * MAX_TICKS;

/// Where no case is cheap enough, a few get this many times the ticks.
const PATIENCE: u64 = 20;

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

pub fn test(verifier: &Verifier, stated: &Stated, kind: Kind) -> Report {
    let report = Report::new(stated.item, kind);
    let Some(mut trials) = Trials::new(verifier, stated) else {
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
}

impl Search<'_> {
    fn is_stopped(&self) -> bool {
        self.verifier.stop.load(Ordering::Relaxed)
    }

    /// The first failure that has no excuse, shrunk.
    fn refute(&mut self, form: &mut Form, attempts: usize) -> Option<Failure> {
        let types = self.stock.types.clone();
        // Few terms bring two bound variables together, and only those tell their order.
        let effort = form.template.binders().clamp(1, 2).pow(2);
        let attempts = attempts.max(effort * ATTEMPTS);
        while form.passed < effort * CASES && form.attempts < attempts && form.ticks < TICKS && !self.is_stopped() {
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
        match form.loss.take() {
            Some(loss) if self.rests_on_guessed_inputs(form.rule, &loss) => self.warn(Excuse::GuessedInputs, &loss),
            Some(loss) => return Some(loss),
            None => {}
        }
        let (failure, words) = form.on_words.take()?;
        if !words.iter().all(|hole| form.numeric.contains(hole)) {
            return Some(failure);
        }
        self.warn(Excuse::Wraps, &failure);
        None
    }

    fn shrunk(&mut self, rule: &Rule, failure: Failure) -> Failure {
        let variables = self.stock.variables.iter().copied().unique().collect_vec();
        Shrinker { trials: &mut self.trials, rule, variables: &variables }.shrink(failure, &self.settings)
    }

    fn example(&mut self, failure: &Failure) -> Counterexample {
        Counterexample::new(self.report.name, failure, self.trials.theory(failure.theory))
    }
}
