//! Local search over trees of choices, for spaces that are too large to list.
//!
//! Several climbers share one archive. Each puts its own price on cost, stands on the theory that is best at that
//! price, and tries that theory's neighbours.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dial::dials;
use super::interval::mean;
use super::moves::{self, Move};
use super::race::{Dropout, Equivalence, Rivals};
use super::search::{Finisher, Search};
use super::track::Track;
use crate::derive::ChoiceId;

const BATCH: usize = 12;
const SEED_BATCH: usize = 4;

/// How many terms may be dropped from a seed to make it fit, and how many are tried for each.
const MAX_TRIMS: usize = 6;
const TRIM_WAYS: usize = 3;

/// For each climber: the loss that it would accept to divide the cost by e, and its share of the work.
const CLIMBERS: [(f64, f64); 4] = [(0.002, 0.5), (0.008, 0.2), (0.02, 0.2), (0.05, 0.1)];

/// The work of fitting weights and inducing formulas, for each unit of climbing. Under an objective it is more, since
/// noisy episodes say more about many weights at once than about one change.
const FITTING_SHARE: f64 = 0.25;
const TUNING_SHARE: f64 = 0.6;

/// Fitting takes about as long as this many runs over the examples.
const FITTING_RUNS: f64 = 20.0;

/// How many seeds have weights fitted to them, on the frontier or not.
const FITTED_SEEDS: usize = 3;

/// A neighbour may cost this many times its parent, or else this many ticks.
const MAX_GROWTH: f64 = 10.0;
const ALWAYS_AFFORDABLE: f64 = 300_000.0;

/// A theory is worth knowing if it beats by this margin all that cost up to this many times as much.
const MARGIN: f64 = 0.003;
const NEAR_COST: f64 = 1.3;

/// How many theories off the frontier are climbed from, one after another, before the search gives up.
const PATIENCE: usize = 40;

/// How many times over the user's bounds a seed may be, and a neighbour beyond its parent.
const SEED_SLACK: f64 = 100.0;
const NEIGHBOUR_SLACK: f64 = 3.0;

/// The loss that a climber accepts to come a factor of e nearer to the bounds, and to come within them.
const EXCESS_PRICE: f64 = 0.02;
const FITTING_PRICE: f64 = 0.02;

impl Track<'_> {
    /// What a climber adds to a theory's loss.
    fn charge(&self, cost: f64, excess: f64, price: f64) -> f64 {
        self.unit
            * (price * cost.max(1.0).ln() + if excess > 0.0 { FITTING_PRICE + EXCESS_PRICE * excess } else { 0.0 })
    }

    /// What a climber makes of a theory. Less is better.
    fn merit(&self, point: &Finisher, price: f64) -> f64 {
        point.loss.max(self.good_enough()) + self.charge(point.cost, point.excess, price)
    }
}

/// A stepping stone: a theory that could be run, on the frontier or not.
#[derive(Clone, Copy)]
struct Stone {
    choice: ChoiceId,
    loss: f64,
    cost: f64,
}

struct Climbers<'c, 's, 't> {
    search: &'c mut Search<'s, 't>,
    /// The theories whose neighbours have all been tried.
    exhausted: FxHashSet<ChoiceId>,
    /// Those that weights have been fitted to.
    fitted: FxHashSet<ChoiceId>,
    /// The best seeds that have had no weights fitted. A seed keeps the most terms to weigh, and may be
    /// off the frontier until they are.
    unfitted: Vec<Stone>,
    /// They take turns with the frontier.
    took_seed: bool,
    /// To go on from when the frontier has no neighbours left.
    stones: Vec<Stone>,
    /// How many of those have been used since the frontier last had any.
    stones_used: usize,
    /// What each move last did to the loss, and to the logarithm of the cost.
    effects: FxHashMap<Move, (f64, f64)>,
}

impl Search<'_, '_> {
    /// The point of the frontier that a climber likes best, and its position, of those that are of use and not `done`.
    fn best_besides(&self, done: &FxHashSet<ChoiceId>, price: f64) -> Option<(usize, &Finisher)> {
        let enough = self.cost_to_beat();
        let useful = self.frontier.iter().take_while(|point| enough.is_none_or(|cost| point.cost <= cost));
        let open = useful.enumerate().filter(|(_, point)| !done.contains(&point.choice));
        open.min_by_key(|(_, point)| OrderedFloat(self.track.merit(point, price)))
    }

    /// Returns whether it ran out of neighbours to try.
    pub fn climb(&mut self, seeds: Vec<ChoiceId>) -> bool {
        let mut climbers = Climbers {
            search: self,
            exhausted: FxHashSet::default(),
            fitted: FxHashSet::default(),
            unfitted: Vec::new(),
            took_seed: true,
            stones: Vec::new(),
            stones_used: 0,
            effects: FxHashMap::default(),
        };
        climbers.sow(seeds);
        let has_dials = |seed: &Stone| !dials(climbers.search.table, seed.choice).is_empty();
        let best = climbers.stones.iter().copied().sorted_by_key(|stone| OrderedFloat(stone.loss));
        climbers.unfitted = best.filter(has_dials).take(FITTED_SEEDS).collect();
        let fitting_share = if climbers.search.track.arena.is_some() { TUNING_SHARE } else { FITTING_SHARE };
        let (mut finished, mut work, mut fitting) = (false, [0.0; CLIMBERS.len()], 0.0);
        while !finished && !climbers.search.is_over() {
            let turn = work.iter().position_min_by(|a: &&f64, b| a.total_cmp(b)).expect("there are climbers");
            let ((price, share), before) = (CLIMBERS[turn], climbers.search.work);
            // Fitting waits for its share of what has been spent, as the first theories are soon left behind.
            if climbers.fit(CLIMBERS[0].0, fitting_share * work[turn] - fitting) {
                fitting += climbers.search.work - before;
                continue;
            }
            finished = !climbers.climb(price) && !climbers.fit(price, f64::MAX);
            work[turn] += (climbers.search.work - before) / share;
        }
        finished
    }
}

impl Climbers<'_, '_, '_> {
    /// Tests the seeds. From each that is too costly, terms are dropped, shallowest first, until some version fits.
    fn sow(&mut self, seeds: Vec<ChoiceId>) {
        let mut seeds = seeds.into_iter().map(|seed| vec![seed]).collect_vec();
        for _ in 0..=MAX_TRIMS {
            let new = seeds
                .iter()
                .flatten()
                .filter(|seed| !self.search.tried.contains(seed))
                .unique()
                .map(|&seed| (seed, None))
                .collect_vec();
            new.chunks(SEED_BATCH).for_each(|batch| self.test(None, 0.0, batch.to_vec()));
            seeds
                .retain(|family| !family.is_empty() && family.iter().all(|seed| self.search.too_costly.contains(seed)));
            seeds.iter_mut().for_each(|family| *family = moves::trimmed(self.search.table, family[0], TRIM_WAYS));
        }
    }

    /// Fits weights and formulas to the best theory that has had none. Returns false if there is none, or if it would
    /// take more work than is `due`.
    fn fit(&mut self, price: f64, due: f64) -> bool {
        let (track, enough) = (self.search.track, self.search.cost_to_beat());
        let best = self.search.best_besides(&self.fitted, price);
        self.unfitted.retain(|seed| !self.fitted.contains(&seed.choice) && enough.is_none());
        let affords = |ticks: f64| FITTING_RUNS * ticks * (track.examples.len() as f64) < due;
        let best = best.filter(|(_, point)| affords(mean(&point.record.ticks)));
        // A cost in use says little of that on the examples.
        let seed = self.unfitted.iter().find(|seed| affords(if track.in_use.is_empty() { seed.cost } else { 0.0 }));
        let (parent, root, may_gain) = match (best, seed) {
            (Some((index, point)), seed) if seed.is_none() || self.took_seed => {
                (Some(index), point.choice, point.record.loss() > 0.0)
            }
            (_, Some(seed)) => (None, seed.choice, true),
            _ => return false,
        };
        self.took_seed = parent.is_none();
        self.fitted.insert(root);
        let mut proposals = match track.arena {
            Some(_) => self.search.tune_weights(root),
            None if may_gain => self.search.fit_weights(root),
            None => Vec::new(),
        };
        self.fitted.extend(proposals.iter().rev().skip(1).filter(|_| track.arena.is_none()));
        proposals.extend(self.search.propose_formulas(root));
        proposals.retain(|&proposal| self.search.tried.insert(proposal));
        self.test(parent, price, proposals.into_iter().map(|proposal| (proposal, None)).collect());
        true
    }

    /// Tests a batch of neighbours of the best theory that has any left. Returns false if none has.
    fn climb(&mut self, price: f64) -> bool {
        while let Some((parent, root)) = self.footing(price) {
            let batch = self.neighbours(parent, root, price);
            if batch.len() < BATCH {
                self.exhausted.insert(root);
                self.stones_used += usize::from(parent.is_none());
            }
            if !batch.is_empty() {
                self.test(parent, price, batch);
                return true;
            }
        }
        false
    }

    /// The theory to climb from, and its position if it is on the frontier.
    fn footing(&mut self, price: f64) -> Option<(Option<usize>, ChoiceId)> {
        if let Some((index, point)) = self.search.best_besides(&self.exhausted, price) {
            self.stones_used = 0;
            return Some((Some(index), point.choice));
        }
        let open = self.stones.iter().filter(|stone| !self.exhausted.contains(&stone.choice));
        let stone = open.min_by_key(|stone| OrderedFloat(stone.loss))?;
        (self.search.cost_to_beat().is_none() && self.stones_used < PATIENCE).then_some((None, stone.choice))
    }

    /// The next batch of those that have not been tried, each with the move that leads to it.
    fn neighbours(&mut self, parent: Option<usize>, root: ChoiceId, price: f64) -> Vec<(ChoiceId, Option<Move>)> {
        let search = &mut *self.search;
        let (first, last) = search.turns(root, parent.map_or(0.0, |index| search.frontier[index].cost));
        let mut moves = [first, moves::moves(search.table, root), last].concat();
        // What helped elsewhere comes first, then what is new, then what did the least harm.
        let harm =
            |&(loss, cost): &(f64, f64)| loss / search.track.unit + price * cost - 1e-9 * f64::from(loss < 0.0) + 1e-10;
        moves.sort_by_cached_key(|step| OrderedFloat(self.effects.get(step).map_or(0.0, harm)));
        let untried = |step: Move| {
            let neighbour = moves::apply(search.table, root, &step)?;
            search.tried.insert(neighbour).then_some((neighbour, Some(step)))
        };
        moves.into_iter().filter_map(untried).take(BATCH).collect()
    }

    fn test(&mut self, parent: Option<usize>, price: f64, mut batch: Vec<(ChoiceId, Option<Move>)>) {
        let search = &*self.search;
        batch.truncate(search.allowance());
        let (frontier, parent) = (&search.frontier, parent.map(|index| &search.frontier[index]));
        let track = search.track;
        let bar = |cost: f64, lateness: f64| {
            let excess = track.excess(cost, lateness);
            let near =
                frontier.iter().filter(|point| point.cost <= NEAR_COST * cost && (point.excess == 0.0 || excess > 0.0));
            let to_beat = parent.map_or(f64::MIN, |parent| track.merit(parent, price));
            let least = near.map(|near| near.loss - MARGIN * track.unit).fold(f64::MAX, f64::min);
            least.max(to_beat - track.charge(cost, excess, price))
        };
        let slack = parent.map_or(SEED_SLACK, |parent| NEIGHBOUR_SLACK * parent.excess.exp());
        // Where the user has set a bound, the slack limits growth.
        let is_bounded = track.goal.max_cost.is_some() || track.goal.max_time.is_some();
        let max_cost =
            parent.filter(|_| !is_bounded).map_or(f64::MAX, |parent| (MAX_GROWTH * parent.cost).max(ALWAYS_AFFORDABLE));
        let baseline = parent.or(search.frontier.last()).map(|baseline| &baseline.record);
        let rivals = Rivals { baseline, bar: &bar, classes: &search.classes, max_cost, slack };
        let trials = search.race(&batch.iter().map(|own| own.0).collect_vec(), &rivals);
        let before = parent.map(|parent| (parent.choice, parent.loss, parent.cost));
        for ((choice, step), trial) in batch.into_iter().zip(trials) {
            let is_twin = matches!(trial.outcome, Err(Dropout::Merged(Equivalence::Value | Equivalence::Rank)));
            let after = self.search.take_in(choice, trial);
            let figures = after.or(before.filter(|_| is_twin).map(|(_, loss, cost)| (loss, cost)));
            self.stones.extend(figures.map(|(loss, cost)| Stone { choice, loss, cost }));
            if let Some((step, (parent, loss, cost))) = step.zip(before) {
                let is_cheaper = after.is_some_and(|after| after.1 < cost);
                self.search.counts.cheaper_refinements +=
                    usize::from(is_cheaper && self.search.table.is_refinement(parent, choice));
                self.effects.insert(
                    step,
                    after.map_or((self.search.track.unit, 0.0), |after| (after.0 - loss, (after.1 / cost).ln())),
                );
            }
        }
    }
}
