//! The whole strategy: the exhaustive search, and shortcuts to larger terms once that grows slow.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use rayon::prelude::*;

use super::domain::Domain;
use super::grammar::{Meaning, Operator, Term};
use super::near::near_misses;
use super::search::{Counters, Order, Search, Step};
use super::space::Space;
use super::{Settings, WithSpace, extract, split};
use crate::eval::Limits;
use crate::theory::Primitive;

/// Shortcuts are tried before any level that is expected to take this much work.
const SLOW_WORK: u64 = 400_000_000;

/// They get one part in this many of that work, provided that it is this many times what they have had.
const SHORTCUT_SHARE: u64 = 4;

/// With a fit from a shortcut in hand, a level is still searched for a smaller one if it takes no more than this.
const PATIENCE: u64 = 600_000_000;

/// The least work for which a search with promoted leaves is worth starting.
const LEAST_WORK: u64 = 400_000;

/// How often the parts of the nearest miss are promoted, and how many at a time.
const ROUNDS: u64 = 3;
const MAX_PROMOTED: usize = 5;

/// The largest levels that near misses are taken from, beside a fit and without one.
const FEW_CLASSES: usize = 5_000;
const MANY_CLASSES: usize = 1_000_000;

/// How many times its own length in bits a term from a shortcut must explain.
const EVIDENCE: f64 = 1.5;

pub struct Solve<'s> {
    pub settings: &'s Settings,
    pub counters: &'s Counters,
}

pub struct Solved {
    /// Best first. No two have the same values on the probes.
    pub fits: Vec<Term>,
    pub near: Vec<Term>,
    pub least: bool,
    pub ruled_out: usize,
    pub key_rows: usize,
}

impl WithSpace for Solve<'_> {
    type Output = Solved;

    fn work<D: Domain>(self, space: &Space<D>) -> Solved {
        let Solve { settings, counters } = self;
        let key_rows = settings.key_rows.iter().map(|row| row / space.packing).unique().collect_vec();
        let mut search = Search::new(space, settings.order, &[], &key_rows, settings.limits.clone(), counters);
        let level_of = |term: &Term| if settings.order == Order::Size { term.size() } else { term.depth() };
        let (mut fits, mut shortcut, mut shortcut_work) = (Vec::new(), None::<Term>, 0);
        while settings.max_level.is_none_or(|most| search.level <= most) {
            let left = settings.max_work.map_or(u64::MAX, |most| most.saturating_sub(search.work + shortcut_work));
            let budget = (search.next_work() / SHORTCUT_SHARE).min(left);
            if search.next_work() >= SLOW_WORK && budget >= SHORTCUT_SHARE * shortcut_work && shortcut.is_none() {
                shortcut = self
                    .shortcut(&search, budget)
                    .filter(|term| settings.max_level.is_none_or(|most| level_of(term) <= most));
                shortcut_work += budget;
            }
            let left = if shortcut.is_some() { left.min(PATIENCE) } else { left };
            if search.next_work() > left || shortcut.as_ref().is_some_and(|term| level_of(term) < search.level) {
                break;
            }
            counters.level.store(search.level, Ordering::Relaxed);
            match search.step(left.saturating_mul(4)) {
                Step::Fits(found) => {
                    fits = [&found[..], &search.rivals(&found[0])].concat();
                    break;
                }
                Step::Nothing => {}
                Step::Exhausted | Step::Stopped => break,
            }
        }
        let ruled_out = search.incomplete.unwrap_or(search.level);
        let spares = if shortcut.is_some() { search.bank.originals(2).take(1000).collect() } else { Vec::new() };
        fits.extend(shortcut);
        let probes = space.probes().collect_vec();
        let fits = extract::ranked(space, fits, &spares, level_of)
            .into_iter()
            .unique_by(|term| space.key(&space.evaluate(term, &probes)))
            .collect_vec();
        let near = near_misses(&search.bank, if fits.is_empty() { MANY_CLASSES } else { FEW_CLASSES });
        let least = fits.first().is_some_and(|best| level_of(best) <= ruled_out);
        Solved { fits, near, least, ruled_out, key_rows: search.bank.key_rows.len().min(space.rows()) * space.packing }
    }
}

impl Solve<'_> {
    fn shortcut<D: Domain>(&self, search: &Search<D>, budget: u64) -> Option<Term> {
        let space = search.bank.space;
        let is_earned = |term: &Term| space.evidence_for(term) >= EVIDENCE;
        let limits = Limits {
            memory: self.settings.limits.memory.saturating_sub(search.bank.bytes() as u64),
            ..self.settings.limits.clone()
        };
        let candidates = (budget / 2000).min(limits.memory / 2000);
        let cases = split::split(space, candidates, &limits.stop);
        cases
            .or_else(|| self.promote_near_misses(search, budget / 3, &limits).filter(is_earned))
            .or_else(|| self.promote_each(search, 2 * budget / 3, &limits).filter(is_earned))
    }

    /// Searches with some terms as extra leaves, so that each counts once however often it is used.
    fn promoted<'s, D: Domain>(
        &'s self,
        search: &Search<'s, D>,
        leaves: &[Term],
        budget: u64,
        limits: &Limits,
    ) -> Result<Term, Box<Search<'s, D>>> {
        let mut promoted =
            Search::new(search.bank.space, Order::Size, leaves, &search.bank.key_rows, limits.clone(), self.counters);
        while promoted.work + promoted.next_work() <= budget {
            match promoted.step(2 * budget) {
                Step::Fits(mut fits) => return Ok(fits.remove(0)),
                Step::Nothing => {}
                Step::Exhausted | Step::Stopped => break,
            }
        }
        Err(Box::new(promoted))
    }

    /// The parts of the nearest misses look useful. So, at first, do products of the inputs that the target rises or
    /// falls with (section 4.6.3 of the equal-value thesis).
    fn promote_near_misses<D: Domain>(&self, search: &Search<D>, budget: u64, limits: &Limits) -> Option<Term> {
        let parts =
            |near: Vec<Term>| near.iter().flat_map(Term::operations).unique().take(MAX_PROMOTED).cloned().collect_vec();
        let mut leaves =
            [parts(near_misses(&search.bank, MANY_CLASSES / 10)), monotonic_products(search.bank.space)].concat();
        for _ in 0..ROUNDS {
            match self.promoted(search, &leaves, budget / ROUNDS, limits) {
                Ok(fit) => return Some(fit),
                Err(promoted) => leaves = parts(near_misses(&promoted.bank, MANY_CLASSES / 10)),
            }
        }
        None
    }

    /// Where near misses say nothing, as with bits, each small term is tried as the one that is shared.
    fn promote_each<D: Domain>(&self, search: &Search<D>, budget: u64, limits: &Limits) -> Option<Term> {
        let tries = |top| {
            Some(search.bank.originals(top).collect_vec()).filter(|terms| terms.len() as u64 * LEAST_WORK <= budget)
        };
        let terms = tries(2).or_else(|| tries(1))?;
        let limits = Limits { memory: limits.memory / 8, ..limits.clone() };
        terms.par_iter().find_map_first(|term| {
            self.promoted(search, std::slice::from_ref(term), budget / terms.len() as u64, &limits).ok()
        })
    }
}

fn monotonic_products<D: Domain>(space: &Space<D>) -> Vec<Term> {
    let is_product = |operator: &Operator| {
        operator.meaning == Meaning::Primitive(Primitive::Multiply) && operator.result == space.sort
    };
    let Some(product) = space.grammar.operators.iter().position(is_product).filter(|_| space.domain.grain() > 0) else {
        return Vec::new();
    };
    let (rows, rank) = (space.sample(64), |value| D::cell(value, 0) as i64);
    let agreement = |leaf: usize| {
        let step = |values: &[D::Value], (a, b): (&usize, &usize)| rank(values[*a]).cmp(&rank(values[*b])) as i64;
        itertools::iproduct!(&rows, &rows)
            .map(|pair| step(&space.leaves[leaf], pair) * step(&space.target, pair))
            .sum::<i64>()
            .abs()
    };
    let leaves = (0..space.leaves.len()).filter(|&leaf| space.grammar.leaves[leaf].sort == space.sort);
    let steady =
        leaves.map(|leaf| (agreement(leaf), leaf)).filter(|leaf| 4 * leaf.0 as usize > rows.len().pow(2)).k_largest(2);
    steady
        .map(|leaf| Term::Leaf(leaf.1))
        .combinations_with_replacement(2)
        .map(|pair| Term::Apply(product, pair.into()))
        .collect()
}
