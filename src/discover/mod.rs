//! Finds rewrite rules by equal-value search (section 5.2.1 of the equal-value thesis).
//!
//! 1. Terms are listed by size and sorted into classes by their values on a hundred rows. Only the first of a class is
//!    built on, and each later one is a candidate: `b + a = a + b`.
//! 2. Candidates are run on thousands of rows. A row that refutes one joins the hundred, and the listing starts again.
//! 3. Smallest first, a candidate becomes a rule unless an e-graph derives it from the rules so far: `a + 0 = a` does,
//!    and then `0 + a = a` does not. At the end each rule is tried against all the others.
//! 4. What is left is run on fresh rows, written out, and put to the test that `check` makes.
//!
//! Steps 1 and 3 follow Nandi and others, *Rewrite Rule Inference Using Equality Saturation* (OOPSLA 2021).

mod classes;
mod confirm;
mod derivation;
mod evaluate;
mod language;
mod rows;
mod term;
mod write;

use std::cmp::Reverse;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use write::Found;

use self::classes::{Listing, Stop};
use self::derivation::Selection;
use self::evaluate::Evaluator;
use self::language::Language;
use self::rows::{CHECKS, LAST_CHECKS, Rows};
use self::term::{Equation, Law};
use crate::eval::Limits;
use crate::induce::{Context, Counters, Settings};
use crate::syntax::Diagnostic;
use crate::theory::Type;

const DEFAULT_SIZE: usize = 2;

/// The most refuting rows that join the listing's at once. One often refutes many candidates.
const NEW_ROWS: usize = 48;

pub struct Discovery {
    pub rules: Vec<Found>,
    pub primitives: Vec<String>,
    pub ty: Type,
    /// The candidates up to this size have all been dealt with.
    pub complete_to: usize,
    /// Why that is less than was asked for.
    pub cut_short: Option<String>,
    pub terms: usize,
    /// The candidates that held, but for the names of variables.
    pub equalities: usize,
    /// How many of those no rule can state as they are, or failed the last test.
    pub left_out: usize,
}

pub fn discover(
    context: &mut Context,
    ty: Option<Type>,
    variables: usize,
    settings: &Settings,
    counters: &Counters,
) -> Result<Discovery, Diagnostic> {
    let language = Language::new(context, ty, variables, settings.primitives.as_deref())?;
    let (context, limits) = (&*context, &settings.limits);
    let evaluator = Evaluator::new(&language, context);
    let (rows, checks) = Rows::new(&language, context, CHECKS, settings.seed);
    let mut search =
        Search { evaluator: &evaluator, limits, counters, rows, checks, seen: FxHashSet::default(), terms: 0 };
    let mut selection = Selection::new(&language, &limits.stop);
    let (mut complete_to, mut cut_short, mut equalities, mut left_out) = (0, None, 0, 0);
    for size in 1..=settings.max_level.unwrap_or(DEFAULT_SIZE) {
        counters.level.store(size, Ordering::Relaxed);
        let laws = match search.laws(size) {
            Ok(laws) => laws,
            Err(stop) => {
                cut_short = Some(stop);
                break;
            }
        };
        equalities += laws.len();
        left_out += selection.extend(laws);
        if limits.stop.load(Ordering::Relaxed) {
            cut_short = Some(Stop::Stopped);
            break;
        }
        complete_to = size;
    }
    let laws = selection.minimised();
    let (_, checks) = Rows::new(&language, context, LAST_CHECKS, !settings.seed);
    let rules = confirm::rules(&laws, &evaluator, &checks, settings.seed);
    left_out += laws.len() - rules.iter().filter(|rule| !rule.is_narrowed).count();
    let cut_short = cut_short.map(|stop| match stop {
        Stop::Stopped => "the search was stopped; `--time-limit` sets how long it has".into(),
        Stop::TooMany(count) => {
            format!("the next size has {count} terms, which is too many; `--memory-limit` bears on that")
        }
    });
    let (primitives, ty) = (language.words.clone(), language.ty.clone());
    Ok(Discovery { rules, primitives, ty, complete_to, cut_short, terms: search.terms, equalities, left_out })
}

/// Steps 1 and 2.
struct Search<'s, 'e> {
    evaluator: &'s Evaluator<'e>,
    limits: &'s Limits,
    counters: &'s Counters,
    /// Those that terms are listed on, and those that candidates are run on.
    rows: Rows,
    checks: Rows,
    seen: FxHashSet<Equation>,
    /// How many the last listing had.
    terms: usize,
}

impl Search<'_, '_> {
    /// The new candidates up to this size that hold. `None` is one that no rule can state.
    fn laws(&mut self, size: usize) -> Result<Vec<Option<Law>>, Stop> {
        let mut laws = Vec::new();
        loop {
            let fresh =
                self.fresh_candidates(size)?.into_par_iter().filter(|_| !self.limits.stop.load(Ordering::Relaxed));
            let checked: Vec<_> = fresh.map(|candidate| self.evaluator.validate(candidate, &self.checks)).collect();
            let (held, refuting): (Vec<_>, Vec<_>) = checked.into_iter().partition_result();
            laws.extend(held);
            if refuting.is_empty() {
                return Ok(laws);
            }
            let commonest =
                refuting.into_iter().counts().into_iter().sorted_by_key(|&(row, count)| (Reverse(count), row));
            commonest.take(NEW_ROWS).for_each(|(row, _)| self.rows.copy_from(&self.checks, row));
        }
    }

    fn fresh_candidates(&mut self, size: usize) -> Result<Vec<Equation>, Stop> {
        let listing = Listing::up_to(size, self.evaluator, &self.rows, self.limits)?;
        self.terms = listing.count;
        self.counters.candidates.store(self.terms as u64, Ordering::Relaxed);
        Ok(listing.candidates().into_iter().filter(|candidate| self.seen.insert(candidate.clone())).collect())
    }
}
