//! The frontier as users get it: measured on examples that the search did not see, and written as theories.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::interval::{is_worse, mean};
use super::objective::Arena;
use super::record::Record;
use super::score::Player;
use super::search::{Counts, Lesson};
use super::{Case, Example, Goal, Measure, Minimize, Score, checked, score};
use crate::compile::{Code, Meter};
use crate::derive::{Branch, ChoiceId, Derived, Table, Treatment};
use crate::eval::Limits;
use crate::syntax::{ScriptStep, plural};

/// A point is shown if its loss is this share of a large one below that of the last point shown, if it is the most
/// accurate, or if it is the best for the goal.
const VISIBLE_GAIN: f64 = 0.004;

/// The data tell two theories apart if their losses differ by more than this many standard errors.
const DISTINCT: f64 = 1.0;

/// The share of the bounds that more samples may fill, the most that they are multiplied by, and how often that is tried.
const FILLED_SHARE: f64 = 0.8;
const MAX_FILLING: f64 = 64.0;
const FILLINGS: usize = 2;

pub struct Frontier {
    /// Cheapest first, each more accurate than the last.
    pub points: Vec<Point>,
    pub tree: Vec<Branch>,
    pub measure: Measure,
    pub counts: Counts,
    /// Examples, or episodes. None are held out where there is only one.
    pub held_out: usize,
    /// Whether the search ran out of theories to try.
    pub finished: bool,
    /// The learning curves, on the examples that the search saw and that offer a choice.
    pub by_candidates: Vec<Lesson>,
    pub by_examples: Vec<Lesson>,
}

pub struct Point {
    pub theory: Derived,
    /// What derives it from the original.
    pub steps: Vec<ScriptStep>,
    pub score: Score,
    /// One for each branch of the tree.
    pub treatments: Vec<Treatment>,
    pub worst: Vec<Case>,
}

/// A theory that has been measured, and its record on the examples that the search saw, if it ran on those.
pub struct Measured {
    pub choice: ChoiceId,
    pub score: Score,
    pub seen: Record,
}

/// What the theories that the search found are measured on, and chosen by.
pub struct Final<'f> {
    pub held_out: Vec<&'f Example>,
    /// The examples that the search had no need of. A theory must not fail on them.
    pub untried: Vec<&'f Example>,
    pub in_use: &'f [&'f Example],
    pub arena: Option<&'f Arena<'f>>,
    pub limits: &'f Limits,
    pub goal: Goal,
    pub measure: Measure,
    /// About what a large loss is.
    pub unit: f64,
}

impl Final<'_> {
    pub fn score(&self, derived: &Derived) -> Option<Score> {
        let (theory, decision) = checked(derived).ok()?;
        let code = Code::compile(&theory, &[decision.table], Meter::Total).ok()?;
        let player = Player { theory: &theory, decision, native: Some(&code), limits: self.limits };
        player.play(&self.untried, |_, _, _| Ok(())).ok()?;
        let score_on = |examples| score(&theory, decision, examples, self.limits, false, &|| ()).ok();
        let mut held_out = score_on(&self.held_out)?;
        if let Some(arena) = self.arena {
            let simulation = arena.simulation(derived).ok()?;
            let episodes =
                simulation.play(&simulation.compile().ok()?, arena.measured(), &arena.limits(self.limits)).ok()?;
            let errors = episodes.into_iter().map(|episode| episode.0).collect_vec();
            held_out = Score { examples: errors.len(), error: mean(&errors), error_unforced: None, errors, ..held_out };
        }
        if self.in_use.is_empty() {
            return Some(held_out);
        }
        score_on(self.in_use).map(|Score { ticks, seconds, .. }| Score { ticks, seconds, ..held_out })
    }

    fn loss(&self, own: &Measured) -> f64 {
        own.score.loss(self.measure)
    }

    fn admits(&self, own: &Measured) -> bool {
        self.goal.admits(&own.score, self.measure)
    }

    /// Keeps, of the theories within the bounds, the simplest that all the examples together cannot tell from the most
    /// accurate: that with the least doubt, and then the cheapest. Those that would hide it go: the dearer ones within
    /// the bounds, and any cheaper ones that did as well on the held-out examples alone.
    pub fn settle(&self, table: &mut Table, found: &mut Vec<Measured>) {
        let all = |own: &Measured| [&own.seen.losses[..], own.score.losses(self.measure)].concat();
        let within = || found.iter().enumerate().filter(|own| self.admits(own.1) && !own.1.seen.losses.is_empty());
        let least = within().min_by_key(|own| OrderedFloat(mean(&all(own.1)) + own.1.seen.doubt)).map(|own| all(own.1));
        let Some(least) = least.filter(|_| self.goal.minimize == Minimize::Error) else { return };
        let alike = within().filter(|own| !is_worse(&all(own.1), &least, DISTINCT));
        let Some((at, _)) = alike.min_by_key(|own| [own.1.seen.doubt, own.1.score.cost()].map(OrderedFloat)) else {
            return;
        };
        let best = (0..FILLINGS).fold(found.swap_remove(at), |best, _| self.filled(table, &best).unwrap_or(best));
        found.retain(|own| match own.score.cost() < best.score.cost() {
            true => self.loss(own) > self.loss(&best),
            false => !self.admits(own),
        });
        found.push(best);
    }

    /// With as many samples as the bounds allow. The examples cannot show what larger situations gain by those.
    fn filled(&self, table: &mut Table, own: &Measured) -> Option<Measured> {
        let time = self.goal.max_time.map(|bound| bound.as_secs_f64() / own.score.seconds);
        let room = time.into_iter().chain(self.goal.max_cost.map(|bound| bound / own.score.cost())).reduce(f64::min)?;
        let halves = (2.0 * (FILLED_SHARE * room).min(MAX_FILLING).log2()).floor() as i32;
        let mut factors = [halves, halves - 1, halves / 2]
            .into_iter()
            .unique()
            .filter(|&halves| halves > 0 && !self.in_use.is_empty());
        factors.find_map(|halves| {
            let choice = table.with_more_samples(own.choice, 2f64.powf(f64::from(halves) / 2.0));
            let score = (choice != own.choice).then(|| self.score(&table.derive(choice)))??;
            let is_harmed = is_worse(score.losses(self.measure), own.score.losses(self.measure), 2.0 * DISTINCT);
            let has_room = Goal { max_time: self.goal.max_time.map(|time| time.mul_f64(0.9)), ..self.goal };
            (has_room.admits(&score, self.measure) && !is_harmed).then(|| Measured {
                choice,
                score,
                seen: Record::default(),
            })
        })
    }

    /// Those that are still on the frontier, and far enough from each other to be worth showing.
    pub fn thinned(&self, mut found: Vec<Measured>) -> Vec<Measured> {
        // Fewer ticks can take more time, and must not hide a theory that is in time.
        let is_late = |own: &Measured| self.goal.max_time.is_some_and(|bound| own.score.seconds > bound.as_secs_f64());
        let in_time = found.iter().filter(|own| !is_late(own)).map(|own| own.score.cost()).fold(0.0, f64::max);
        found.retain(|own| !is_late(own) || own.score.cost() > in_time);
        found.sort_by(|a, b| a.score.cost().total_cmp(&b.score.cost()).then(self.loss(a).total_cmp(&self.loss(b))));
        found.dedup_by(|next, kept| self.loss(next) >= self.loss(kept));
        let needed = [best(found.iter().map(|own| &own.score), &self.goal, self.measure), found.len().checked_sub(1)];
        let mut shown = Vec::new();
        for (index, own) in found.into_iter().enumerate() {
            let gains = |last: &Measured| self.loss(last) - self.loss(&own) >= VISIBLE_GAIN * self.unit;
            if needed.contains(&Some(index)) || shown.last().is_none_or(gains) {
                shown.push(own);
            }
        }
        shown
    }
}

fn best<'s>(scores: impl Iterator<Item = &'s Score>, goal: &Goal, measure: Measure) -> Option<usize> {
    let mut within = scores.positions(|score| goal.admits(score, measure));
    if goal.minimize == Minimize::Cost { within.next() } else { within.last() }
}

impl Frontier {
    /// The position of the best point within the goal's bounds.
    pub fn best(&self, goal: &Goal) -> Option<usize> {
        best(self.points.iter().map(|point| &point.score), goal, self.measure)
    }

    /// The positions of the points, from the one that is nearest to the bounds.
    pub fn nearest(&self, goal: &Goal) -> impl Iterator<Item = usize> {
        let excess = |index: &usize| goal.excess(&self.points[*index].score, self.measure);
        (0..self.points.len()).rev().sorted_by(|a, b| excess(a).total_cmp(&excess(b)))
    }

    /// A point's theory, with its figures and its assumptions in a comment at the top.
    pub fn text(&self, index: usize) -> String {
        let Point { score, theory, .. } = &self.points[index];
        let figures = match (self.measure, self.held_out) {
            (Measure::Objective, 0) => format!("Objective {:.4}", score.error),
            (Measure::Objective, count) => {
                format!("In {}: objective {:.4}", plural(count, "held-out episode"), score.error)
            }
            _ => {
                let regret = score.regret.map(|regret| format!(", regret {regret:.3}")).unwrap_or_default();
                format!("On {} held-out examples: error {:.3}{regret}", score.examples, score.error)
            }
        };
        format!("# {figures}, {:.0} ticks a decision.\n#\n{}", score.cost(), theory.text())
    }
}
