//! The exhaustive search: level after level, until a term fits.
//!
//! If a term of the least level fits, then so does, on the key rows, the term made of its parts' originals. Either that
//! one is of the same level and tracing leads from it to a fit, or it is of a lower level and was a false hit there.
//! After a false hit, rows that refute it join the key and the search starts again. So no fit is passed over.

mod bank;
mod descend;
mod index;
mod key;
mod level;
mod sweep;
mod trace;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use itertools::Itertools;

pub use self::bank::Bank;
pub use self::trace::{Hit, Tracer};

use self::descend::{Aim, Plan};
use self::index::Hand;
use self::level::Shape;
use self::sweep::Sweep;
use super::domain::{Domain, Inverse};
use super::grammar::{Meaning, Operator, Term};
use super::space::Space;
use crate::eval::Limits;

/// The highest level that is ever searched.
const MAX_LEVEL: usize = 40;

/// The work of storing one candidate, besides that for each key row.
const STORE_WORK: u64 = 24;

/// A level that costs no more than this is always stored.
const SMALL_WORK: u64 = 200_000;

const MAX_GROWTH: u64 = 50;

/// Storing one more level leaves about this many times fewer look-ups.
const SAVING: u64 = 10;

/// Goals narrower than this share of their value are looked up by the classes' own keys.
const FINE_TOLERANCE: f64 = 1e-9;

/// The work that may go into looking for other terms that fit, at each of two levels.
const RIVAL_WORK: u64 = 6_000_000;

/// With less evidence for a fit than this, its level is searched to the end if that takes no more than this work.
const AMPLE_EVIDENCE: f64 = 3.0;
const THOROUGH_WORK: u64 = 2_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// A term's level is its number of operators.
    #[default]
    Size,
    Depth,
}

/// Running totals over all the searches for one answer.
#[derive(Default)]
pub struct Counters {
    pub candidates: AtomicU64,
    /// The most that any bank has held, and the bytes that it held them in.
    pub classes: AtomicUsize,
    pub bytes: AtomicUsize,
    pub level: AtomicUsize,
}

pub enum Step {
    Fits(Vec<Term>),
    /// Nothing at the level just searched.
    Nothing,
    /// No higher level has a term with new values.
    Exhausted,
    /// The budget or the time ran out.
    Stopped,
}

pub struct Search<'s, D: Domain> {
    pub bank: Bank<'s, D>,
    leaves: Vec<Term>,
    limits: Limits,
    counters: &'s Counters,
    /// The next level to search.
    pub level: usize,
    /// The lowest level of which some terms could not be reached.
    pub incomplete: Option<usize>,
    pub work: u64,
    /// That of the last level, and the part of it that storing another level would not have saved.
    last_work: u64,
    last_scanning: u64,
}

impl<'s, D: Domain> Search<'s, D> {
    /// `promoted` terms are leaves too. Without `key_rows`, the search chooses its own.
    pub fn new(
        space: &'s Space<'s, D>,
        order: Order,
        promoted: &[Term],
        key_rows: &[usize],
        limits: Limits,
        counters: &'s Counters,
    ) -> Self {
        let leaves = [&space.leaf_terms(), promoted].concat();
        let key_rows = if key_rows.is_empty() { key::first_rows(space) } else { key_rows.to_vec() };
        let bank = Bank::new(space, order, leaves.clone(), key_rows, false);
        Search { bank, leaves, limits, counters, level: 0, incomplete: None, work: 0, last_work: 0, last_scanning: 0 }
    }

    /// What the next level is expected to cost, with one more level stored if that makes it cheaper.
    pub fn next_work(&self) -> u64 {
        let (all, saved) = (self.grown(self.last_work), self.grown(self.last_work - self.last_scanning));
        self.storing_work().map_or(all, |storing| all.min(storing + all - saved + saved / SAVING))
    }

    /// What some work comes to at the next level. Each level is about as many times the last as the bank's are.
    fn grown(&self, work: u64) -> u64 {
        let growth = self
            .bank
            .next_candidates()
            .map_or(MAX_GROWTH, |next| next / 2 / self.bank.classes_at(self.bank.top()).max(1) as u64);
        work.saturating_mul(growth.clamp(2, MAX_GROWTH))
    }

    fn is_stopped(&self) -> bool {
        self.limits.stop.load(Ordering::Relaxed)
    }

    /// Searches one more level. It may go back to lower ones first.
    pub fn step(&mut self, budget: u64) -> Step {
        let highest = self.level;
        while self.level <= highest {
            if self.level > MAX_LEVEL || self.is_closed() {
                return Step::Exhausted;
            }
            while self.should_grow(budget) {
                // The look-ups that can be made already cost little beside another level.
                let quick = self.sweep(self.level, Aim::Quick, budget).fits;
                if !quick.is_empty() {
                    return Step::Fits(quick);
                }
                if !self.grow() {
                    break;
                }
                self.level = self.incomplete.take().unwrap_or(self.level);
            }
            let sweep = self.sweep(self.level, Aim::FirstFit, budget);
            self.work += sweep.tally.work;
            if !sweep.fits.is_empty() {
                return Step::Fits(sweep.fits);
            }
            if sweep.over_budget || self.is_stopped() {
                return Step::Stopped;
            }
            if sweep.false_hits.is_empty() {
                self.incomplete = self.incomplete.or(sweep.tally.incomplete.then_some(self.level));
                (self.last_work, self.last_scanning, self.level) =
                    (sweep.tally.work, sweep.tally.scanning, self.level + 1);
            } else {
                self.refine(&sweep.false_hits);
            }
        }
        Step::Nothing
    }

    /// Other terms that fit, at the level just found and the next, as far as a little work shows. Where the rows say
    /// so little that a term could fit them by luck, all of this level is searched, for the one that is preferred.
    pub fn rivals(&mut self, fit: &Term) -> Vec<Term> {
        let thorough =
            self.bank.space.evidence_for(fit) < AMPLE_EVIDENCE && self.grown(self.last_work) <= THOROUGH_WORK;
        let Sweep { mut fits, over_budget, .. } =
            self.sweep(self.level, Aim::EveryFit, if thorough { u64::MAX } else { RIVAL_WORK });
        if !over_budget {
            while self.bank.top() < self.level
                && self.storing_work().is_some_and(|work| work <= SMALL_WORK)
                && self.grow()
            {}
            fits.extend(self.sweep(self.level + 1, Aim::EveryFit, RIVAL_WORK).fits);
        }
        fits
    }

    fn refine(&mut self, false_hits: &[Term]) {
        let (space, order) = (self.bank.space, self.bank.order);
        let key_rows = [self.bank.key_rows.clone(), key::refuting_rows(space, false_hits)].concat();
        self.bank = Bank::new(space, order, self.leaves.clone(), key_rows, false);
        (self.level, self.incomplete, self.last_work, self.last_scanning) = (0, None, 0, 0);
    }

    /// Whether the levels that would be operands of any higher term are all empty.
    fn is_closed(&self) -> bool {
        let arity = self.bank.space.grammar.operators.iter().map(|operator| operator.operands.len()).max().unwrap_or(0);
        let last = (0..=self.bank.top()).rev().find(|&level| self.bank.classes_at(level) > 0).unwrap_or(0);
        let reach = if self.bank.order == Order::Size { arity * last + 1 } else { last + 1 };
        self.bank.top() >= reach && self.level > reach && self.incomplete.is_none()
    }

    /// The work of storing the next level, if there is room for it.
    fn storing_work(&self) -> Option<u64> {
        let (bank, candidates) = (&self.bank, self.bank.next_candidates()?);
        let views = self.views().len();
        let viewing = if views > 0 { views * Hand::ENTRY_BYTES + bank.opened_bytes() } else { 0 };
        let bytes =
            (bank.bytes() + self.bytes_to_open_top()) as u64 + candidates * Hand::ENTRY_BYTES.max(viewing) as u64;
        (bytes <= self.limits.memory)
            .then_some(candidates * (1 + views as u64 / 2) * (STORE_WORK + 2 * bank.key_rows.len() as u64))
    }

    fn bytes_to_open_top(&self) -> usize {
        let levels = (0..self.bank.space.grammar.sorts.len()).map(|sort| self.bank.level(sort, self.bank.top()));
        levels.filter(|level| level.opened.get().is_none()).map(|level| level.classes * self.bank.opened_bytes()).sum()
    }

    /// Storing a level pays while it costs less than the look-ups that it saves.
    fn should_grow(&self, budget: u64) -> bool {
        let operators = &self.bank.space.grammar.operators;
        let blind = operators.iter().any(|operator| matches!(operator.meaning, Meaning::Own(..)));
        let needed = if blind || self.bank.order == Order::Depth { self.level } else { self.level.div_ceil(2) };
        let affordable = |work| {
            work <= self.grown(self.last_work - self.last_scanning).max(SMALL_WORK)
                || self.bank.top() + 1 < needed && work <= budget
        };
        self.bank.top() + 1 < self.level && self.storing_work().is_some_and(affordable)
    }

    fn grow(&mut self) -> bool {
        let before = self.bank.candidates;
        self.work += self.storing_work().unwrap_or(0);
        let grown = self.bank.grow(&self.limits.stop);
        self.counters.candidates.fetch_add(self.bank.candidates - before, Ordering::Relaxed);
        self.last_work = self.last_scanning + (self.last_work - self.last_scanning) / SAVING;
        grown
    }

    /// How many low bits a cell must leave out to be several times as wide as a goal.
    fn coarseness(&self) -> u32 {
        match self.bank.space.tolerance {
            ..=FINE_TOLERANCE => self.bank.space.domain.grain(),
            tolerance => (f64::from(f64::MANTISSA_DIGITS) + 3.0 + tolerance.log2()).min(52.0) as u32,
        }
    }

    /// The views that the top level should have: a coarse one, and one for each unary operator that has no inverse.
    fn views(&self) -> Vec<Option<usize>> {
        let space = self.bank.space;
        let is_blind = |operator: &Operator| match operator.operands[..] {
            [sort] => {
                let zero = D::Value::default();
                matches!(
                    space.domain.invert(operator.meaning, &space.grammar.sorts[sort], 0, zero, D::around(zero, 0.0)),
                    Inverse::Loose(_)
                ) && !matches!(operator.meaning, Meaning::Reciprocal)
            }
            _ => false,
        };
        let coarse = (self.coarseness() != space.domain.grain()).then_some(None);
        coarse.into_iter().chain(space.grammar.operators.iter().positions(is_blind).map(Some)).collect()
    }

    /// Opens and indexes what a sweep is sure to need, while all threads can help. Returns whether there is room.
    fn prepare(&self) -> bool {
        let (bank, grammar) = (&self.bank, self.bank.space.grammar);
        if bank.top() > 0 && (bank.bytes() + self.bytes_to_open_top()) as u64 > self.limits.memory {
            return false;
        }
        // Only sums and products of floats need nothing but look-ups.
        let scans =
            bank.space.domain.grain() == 0 || grammar.operators.iter().any(|operator| operator.family.is_none());
        for sort in 0..grammar.sorts.len() {
            if scans {
                bank.open_in_parallel(sort, bank.top());
            }
            for view in self.views() {
                match view {
                    None => (0..=bank.top()).for_each(|level| bank.add_view(sort, level, None, self.coarseness())),
                    Some(operator) if grammar.operators[operator].operands == [sort] => {
                        bank.add_view(sort, bank.top(), view, self.coarseness())
                    }
                    Some(_) => {}
                }
            }
        }
        true
    }

    fn sweep(&mut self, level: usize, aim: Aim, budget: u64) -> Sweep {
        let (bank, coarseness, may_open_top) = (&self.bank, self.coarseness(), self.prepare());
        let (grammar, sorts) = (bank.space.grammar, 0..bank.space.grammar.sorts.len());
        let batches = |level, sort| {
            Shape::all(grammar, bank.order, sort, level).into_iter().map(|shape| bank.batch(shape, 0)).collect()
        };
        let batches = (0..=level).map(|level| sorts.clone().map(|sort| batches(level, sort)).collect()).collect();
        let sweep = sweep::sweep(
            bank,
            &Plan { batches, coarseness, may_open_top, level, aim, budget },
            &self.limits.stop,
            &self.counters.candidates,
        );
        if self.counters.classes.fetch_max(bank.classes(), Ordering::Relaxed) <= bank.classes() {
            self.counters.bytes.store(bank.bytes(), Ordering::Relaxed);
        }
        sweep
    }
}
