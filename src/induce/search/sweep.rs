//! One level searched on all threads, with each hit traced and tried on the whole table.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use itertools::Itertools;
use rayon::prelude::*;

use super::bank::Bank;
use super::descend::{Aim, Descent, Listener, Plan, Tally};
use super::level::Batch;
use super::trace::{Hit, Tracer};
use crate::induce::domain::Domain;
use crate::induce::grammar::Term;

/// How many of the table's rows a traced form is tried on before it is tried on all.
const CHECK_ROWS: usize = 64;

/// The most forms that are traced from one class or hit.
const MAX_FORMS: usize = 256;

/// A task ends at this many hits that no tracing mends, or at this many terms that fit.
const MAX_FALSE_HITS: usize = 24;
const MAX_FITS: usize = 12;

/// How many tasks a batch is cut into.
const TASKS_A_BATCH: usize = 16;

#[derive(Default)]
pub struct Sweep {
    /// The terms that fit every row.
    pub fits: Vec<Term>,
    /// The terms that fit the key rows and could not be traced to one that fits the rest.
    pub false_hits: Vec<Term>,
    pub tally: Tally,
    pub over_budget: bool,
}

struct Task<'k, D: Domain> {
    bank: &'k Bank<'k, D>,
    tracer: Tracer<'k, D>,
    check_rows: &'k [usize],
    aim: Aim,
    /// Its equal share of the work.
    budget: u64,
    number: usize,
    /// The first task that found what ends the sweep. Later ones are abandoned, so no race decides the result.
    cutoff: &'k AtomicUsize,
    stop: &'k AtomicBool,
    found: Sweep,
}

impl<D: Domain> Listener for Task<'_, D> {
    fn hit(&mut self, hit: Hit) -> ControlFlow<()> {
        let (space, key_rows, original) = (self.bank.space, &self.bank.key_rows, hit.original(self.bank));
        if !space.meets_all(&space.evaluate(&original, key_rows), key_rows) {
            return ControlFlow::Continue(());
        }
        let (forms, before) = (self.tracer.trace(&hit), self.found.fits.len());
        let likely = forms.iter().filter(|form| space.meets_all(&form.1, self.check_rows));
        self.found.fits.extend(
            likely.map(|form| form.0.clone()).filter(|term| space.counterexample(term).is_none()).take(MAX_FITS),
        );
        self.found.false_hits.extend((self.found.fits.len() == before).then_some(original));
        let enough = if self.aim == Aim::EveryFit { MAX_FITS } else { 1 };
        if self.found.fits.len() < enough && self.found.false_hits.len() < MAX_FALSE_HITS {
            return ControlFlow::Continue(());
        }
        if self.aim != Aim::EveryFit {
            self.cutoff.fetch_min(self.number, Ordering::Relaxed);
        }
        ControlFlow::Break(())
    }

    fn glance(&mut self, work: u64) -> ControlFlow<()> {
        self.found.over_budget |= work + self.tracing_work() > self.budget;
        let ended = self.found.over_budget
            || self.cutoff.load(Ordering::Relaxed) < self.number
            || self.stop.load(Ordering::Relaxed);
        if ended { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl<D: Domain> Task<'_, D> {
    fn tracing_work(&self) -> u64 {
        self.tracer.work * 8 * CHECK_ROWS as u64
    }
}

/// Searches the terms of one level. `counted` is given the candidates of every task, abandoned or not.
pub fn sweep<D: Domain>(bank: &Bank<D>, plan: &Plan, stop: &AtomicBool, counted: &AtomicU64) -> Sweep {
    let (space, &Plan { level, aim, .. }) = (bank.space, plan);
    let goal = bank.key_rows.iter().map(|&row| space.goal[row]).collect_vec();
    let check_rows = space.sample(CHECK_ROWS);
    let traced_rows = check_rows.iter().copied().chain(space.probes()).collect_vec();
    // Batches that end in a look-up are far cheaper than those that go on down.
    let unstored = |batch: &&Batch| batch.shape.levels[batch.shape.hole].saturating_sub(bank.top());
    let batches = plan.batches[level][space.sort]
        .iter()
        .filter(|batch| aim != Aim::Quick || unstored(batch) == 0)
        .sorted_by_key(unstored);
    let mut tasks: Vec<Option<(&Batch, Range<usize>)>> = Vec::from_iter((level == 0).then_some(None));
    for batch in batches {
        let (rows, step) = (batch.rows(), batch.rows().div_ceil(TASKS_A_BATCH).max(1));
        tasks.extend((0..rows.max(1)).step_by(step).map(|start| Some((batch, start..rows.min(start + step)))));
    }
    let (cutoff, next) = (AtomicUsize::new(usize::MAX), AtomicUsize::new(0));
    let budget = plan.budget / tasks.len().max(1) as u64;
    let run = |number: usize| {
        let tracer = Tracer::new(bank, &traced_rows, false, MAX_FORMS);
        let mut task = Task {
            bank,
            tracer,
            check_rows: &check_rows,
            aim,
            budget,
            number,
            cutoff: &cutoff,
            stop,
            found: Sweep::default(),
        };
        let mut descent = Descent::new(bank, plan, &mut task);
        let _ = match tasks[number].clone() {
            Some((batch, rows)) => descent.expand(&goal, batch, rows),
            None => descent.solve(&goal, space.sort, 0),
        };
        let tally = descent.tally;
        counted.fetch_add(tally.candidates, Ordering::Relaxed);
        (number, Sweep { tally: Tally { work: tally.work + task.tracing_work(), ..tally }, ..task.found })
    };
    let in_order = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
    let worker = |_| {
        in_order()
            .take_while(|&number| number < tasks.len() && number <= cutoff.load(Ordering::Relaxed))
            .map(run)
            .collect_vec()
    };
    let done: Vec<_> = (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(worker).collect();

    let mut whole = Sweep::default();
    for (_, part) in
        done.into_iter().filter(|task| task.0 <= cutoff.load(Ordering::Relaxed)).sorted_by_key(|task| task.0)
    {
        whole.fits.extend(part.fits);
        whole.false_hits.extend(part.false_hits);
        whole.tally += part.tally;
        whole.over_budget |= part.over_budget;
    }
    whole
}
