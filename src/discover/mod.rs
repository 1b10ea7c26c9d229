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
mod derivation;
mod evaluate;
mod language;
mod rows;
mod term;
mod write;

use std::sync::atomic::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use write::{Evidence, Found};

use self::classes::{Listing, Stop};
use self::derivation::Selection;
use self::evaluate::Evaluator;
use self::language::Language;
use self::rows::{CHECKS, LAST_CHECKS, Rows};
use self::term::Equation;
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
    let (mut rows, checks) = Rows::new(&language, context, CHECKS, settings.seed);
    let is_stopped = || limits.stop.load(Ordering::Relaxed);
    let (mut seen, mut selection) = (FxHashSet::<Equation>::default(), Selection::new(&evaluator, &limits.stop));
    let (mut complete_to, mut cut_short, mut terms, mut equalities, mut left_out) = (0, None, 0, 0, 0);
    'sizes: for size in 1..=settings.max_level.unwrap_or(DEFAULT_SIZE) {
        counters.level.store(size, Ordering::Relaxed);
        let mut laws = Vec::new();
        loop {
            let candidates = match Listing::up_to(size, &evaluator, &rows, limits) {
                Ok(listing) => {
                    terms = listing.count;
                    listing.candidates()
                }
                Err(stop) => {
                    cut_short = Some(stop);
                    break 'sizes;
                }
            };
            counters.candidates.store(terms as u64, Ordering::Relaxed);
            let fresh = candidates.into_iter().filter(|candidate| seen.insert(candidate.clone())).collect_vec();
            let checked = fresh.into_par_iter().filter(|_| !is_stopped());
            let checked: Vec<_> = checked.map(|candidate| evaluator.validate(candidate, &checks)).collect();
            let (held, refuting): (Vec<_>, Vec<_>) = checked.into_iter().partition_result();
            laws.extend(held);
            if refuting.is_empty() {
                break;
            }
            let commonest =
                refuting.into_iter().counts().into_iter().sorted_by_key(|&(row, count)| (usize::MAX - count, row));
            commonest.take(NEW_ROWS).for_each(|(row, _)| rows.copy_from(&checks, row));
        }
        equalities += laws.len();
        left_out += selection.extend(laws);
        if is_stopped() {
            cut_short = Some(Stop::Stopped);
            break;
        }
        complete_to = size;
    }
    let laws = selection.minimised();
    let (_, checks) = Rows::new(&language, context, LAST_CHECKS, !settings.seed);
    let rules = write::rules(&laws, &evaluator, &checks, settings.seed);
    left_out += laws.len() - rules.iter().filter(|rule| !rule.is_narrowed).count();
    let cut_short = cut_short.map(|stop| match stop {
        Stop::Stopped => "the search was stopped; `--time-limit` sets how long it has".into(),
        Stop::TooMany(count) => {
            format!("the next size has {count} terms, which is too many; `--memory-limit` bears on that")
        }
    });
    let (primitives, ty) = (language.words.clone(), language.ty.clone());
    Ok(Discovery { rules, primitives, ty, complete_to, cut_short, terms, equalities, left_out })
}
