//! Local search over trees of choices.
//!
//! Several climbers share one archive. Each puts its own price on cost, stands on the theory that is best at that
//! price, and tries that theory's neighbours. Candidates are raced in batches of a fixed size and taken in afterwards
//! in order, so the result does not depend on the number of threads.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Progress;
use super::moves::{self, Move};
use super::race::{Outcome, Record, Rivals, Track, Trial};
use crate::derive::{Choice, ChoiceId, Pick, Policy, Recursion, Table};

const BATCH: usize = 12;
const SEED_BATCH: usize = 4;

/// How many terms may be dropped from a seed to make it fit, and how many are tried for each.
const MAX_TRIMS: usize = 6;
const TRIM_WAYS: usize = 3;

/// For each climber: the loss that it would accept to divide the cost by e, and its share of the work.
const CLIMBERS: [(f64, f64); 4] = [(0.002, 0.5), (0.008, 0.2), (0.02, 0.2), (0.05, 0.1)];

/// A neighbour may cost this many times its parent, or else this many ticks.
const MAX_GROWTH: f64 = 10.0;
const ALWAYS_AFFORDABLE: f64 = 300_000.0;

/// A theory is worth knowing if it beats by this margin all that cost up to this many times as much.
const MARGIN: f64 = 0.003;
const NEAR_COST: f64 = 1.3;

pub struct Found {
    /// Cheapest first.
    pub frontier: Vec<ChoiceId>,
    pub tested: usize,
    pub merged: usize,
    /// Whether every neighbour of the frontier was tried.
    pub finished: bool,
}

/// A theory that has been run on all the examples.
struct Finisher {
    choice: ChoiceId,
    loss: f64,
    cost: f64,
    record: Record,
}

fn objective(loss: f64, cost: f64, price: f64) -> f64 {
    loss + price * cost.max(1.0).ln()
}

struct Search<'s, 't> {
    table: &'s mut Table<'t>,
    track: &'s Track<'s>,
    /// The finishers that no other beats in both loss and cost, cheapest first.
    frontier: Vec<Finisher>,
    tried: FxHashSet<ChoiceId>,
    too_costly: FxHashSet<ChoiceId>,
    /// The theories whose neighbours have all been tried.
    exhausted: FxHashSet<ChoiceId>,
    classes: FxHashMap<u64, f64>,
    /// What each move last did to the loss, and to the logarithm of the cost.
    effects: FxHashMap<Move, (f64, f64)>,
    tested: usize,
    merged: usize,
    max_tested: usize,
    /// The work done so far, in ticks. Turns are taken by this, since time would not repeat.
    work: f64,
}

pub fn search(table: &mut Table, track: &Track, max_tested: usize, progress: &dyn Fn(Progress)) -> Found {
    let (frontier, tried, too_costly, exhausted, classes, effects) = Default::default();
    let mut search = Search {
        table,
        track,
        frontier,
        tried,
        too_costly,
        exhausted,
        classes,
        effects,
        tested: 0,
        merged: 0,
        max_tested,
        work: 0.0,
    };
    search.sow();
    let (mut finished, mut work) = (false, [0.0; CLIMBERS.len()]);
    while !finished && !search.is_over() {
        let loss = search.frontier.last().map_or(1.0, |best| best.loss);
        progress(Progress { tested: search.tested, points: search.frontier.len(), loss });
        let turn = work.iter().position_min_by(|a: &&f64, b| a.total_cmp(b)).expect("there are climbers");
        let ((price, share), before) = (CLIMBERS[turn], search.work);
        finished = !search.climb(price);
        work[turn] += (search.work - before) / share;
    }
    Found {
        frontier: search.frontier.iter().map(|point| point.choice).collect(),
        tested: search.tested,
        merged: search.merged,
        finished,
    }
}

impl Search<'_, '_> {
    fn is_over(&self) -> bool {
        self.tested >= self.max_tested || self.track.limits.stop.load(Ordering::Relaxed)
    }

    /// Theories unfolded to each depth, with each way of treating recursion, and last the original.
    fn seeds(&mut self) -> Vec<ChoiceId> {
        let policies =
            itertools::iproduct!([0, 1, 2, 3, 4, 6, u8::MAX], [Recursion::Cut, Recursion::Direct, Recursion::Always]);
        let mut seeds = policies
            .map(|(depth, recursion)| self.table.default_choice(Table::ROOT, &[], Policy { depth, recursion }))
            .collect_vec();
        let pick = Pick::Version(0);
        let called = self.table.sites_called(Table::ROOT, pick);
        // Each version at the top that asks nothing more is a start for the cheap end.
        for index in called.iter().take(1).flat_map(|&site| (0..self.table.versions(site).len()).rev()).collect_vec() {
            let leaf = |table: &mut Table, site| {
                let leaf = Choice { site, pick: Pick::Version(index), children: Vec::new() };
                table
                    .versions(site)
                    .get(index)
                    .is_some_and(|version| version.children.is_empty())
                    .then(|| table.intern(leaf))
            };
            if let Some(children) = called.iter().map(|&site| leaf(self.table, site)).collect() {
                seeds.push(self.table.intern(Choice { site: Table::ROOT, pick, children }));
            }
        }
        seeds.into_iter().unique().collect()
    }

    /// Tests the seeds. From each that is too costly, terms are dropped, shallowest first, until some version fits.
    fn sow(&mut self) {
        let mut seeds = self.seeds().into_iter().map(|seed| vec![seed]).collect_vec();
        for _ in 0..=MAX_TRIMS {
            let new = seeds
                .iter()
                .flatten()
                .filter(|seed| !self.tried.contains(seed))
                .unique()
                .map(|&seed| (seed, None))
                .collect_vec();
            new.chunks(SEED_BATCH).for_each(|batch| self.test(None, 0.0, batch.to_vec()));
            seeds.retain(|family| !family.is_empty() && family.iter().all(|seed| self.too_costly.contains(seed)));
            seeds.iter_mut().for_each(|family| *family = moves::trimmed(self.table, family[0], TRIM_WAYS));
        }
    }

    /// Tests a batch of neighbours of the best theory that has any left. Returns false if none has.
    fn climb(&mut self, price: f64) -> bool {
        loop {
            let open = self.frontier.iter().enumerate().filter(|(_, point)| !self.exhausted.contains(&point.choice));
            let Some((parent, _)) =
                open.min_by_key(|(_, point)| OrderedFloat(objective(point.loss, point.cost, price)))
            else {
                return false;
            };
            let root = self.frontier[parent].choice;
            let mut moves = moves::moves(self.table, root);
            // What helped elsewhere comes first, then what is new, then what did the least harm.
            moves.sort_by_cached_key(|step| {
                OrderedFloat(
                    self.effects
                        .get(step)
                        .map_or(0.0, |(loss, cost)| loss + price * cost - 1e-9 * f64::from(*loss < 0.0) + 1e-10),
                )
            });
            let mut batch = Vec::new();
            for step in moves {
                if let Some(neighbour) =
                    moves::apply(self.table, root, &step).filter(|&neighbour| self.tried.insert(neighbour))
                {
                    batch.push((neighbour, Some(step)));
                }
                if batch.len() == BATCH {
                    break;
                }
            }
            if batch.len() < BATCH {
                self.exhausted.insert(root);
            }
            if !batch.is_empty() {
                self.test(Some(parent), price, batch);
                return true;
            }
        }
    }

    fn test(&mut self, parent: Option<usize>, price: f64, mut batch: Vec<(ChoiceId, Option<Move>)>) {
        batch.truncate(if self.is_over() { 0 } else { self.max_tested - self.tested });
        let parent = parent.map(|index| &self.frontier[index]);
        let bar = |cost: f64| {
            let near = self.frontier.iter().take_while(|point| point.cost <= NEAR_COST * cost).last();
            let for_climber = parent.map_or(f64::MIN, |parent| parent.loss + price * (parent.cost / cost).ln());
            near.map_or(f64::MAX, |near| near.loss - MARGIN).max(for_climber)
        };
        let max_cost = parent.map_or(f64::MAX, |parent| (MAX_GROWTH * parent.cost).max(ALWAYS_AFFORDABLE));
        let rivals = Rivals {
            baseline: parent.or(self.frontier.last()).map(|baseline| &baseline.record),
            bar: &bar,
            classes: &self.classes,
            max_cost,
        };
        let (table, track) = (&*self.table, self.track);
        let trials: Vec<Trial> =
            batch.par_iter().with_max_len(1).map(|(choice, _)| track.race(&table.derive(*choice), &rivals)).collect();
        let before = parent.map(|parent| (parent.loss, parent.cost));
        for ((choice, step), trial) in batch.into_iter().zip(trials) {
            let after = self.take_in(choice, trial);
            if let Some((step, (loss, cost))) = step.zip(before) {
                self.effects.insert(step, after.map_or((1.0, 0.0), |after| (after.0 - loss, (after.1 / cost).ln())));
            }
        }
    }

    /// Notes a trial, and returns the candidate's loss and cost if it has any.
    fn take_in(&mut self, choice: ChoiceId, trial: Trial) -> Option<(f64, f64)> {
        self.tried.insert(choice);
        self.work += trial.work;
        self.tested += usize::from(!matches!(trial.outcome, Outcome::Stopped));
        if let Some((class, cost)) = trial.class {
            self.classes.entry(class).and_modify(|cheapest| *cheapest = cheapest.min(cost)).or_insert(cost);
        }
        match trial.outcome {
            Outcome::Finished(record) => {
                let (loss, cost) = (record.loss(), record.cost());
                if !self.frontier.iter().any(|point| point.loss <= loss && point.cost <= cost) {
                    self.frontier.retain(|point| point.loss < loss || point.cost < cost);
                    let place = self.frontier.partition_point(|point| point.cost < cost);
                    self.frontier.insert(place, Finisher { choice, loss, cost, record });
                }
                Some((loss, cost))
            }
            Outcome::Outrun(loss, cost) => Some((loss, cost)),
            Outcome::Merged => {
                self.merged += 1;
                None
            }
            Outcome::TooCostly => {
                self.too_costly.insert(choice);
                None
            }
            Outcome::Faulty | Outcome::Stopped => None,
        }
    }
}
