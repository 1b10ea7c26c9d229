//! The frontier as users get it: measured on examples that the search did not see, and written as theories.

use itertools::Itertools;

use super::score::Player;
use super::search::{Counts, Lesson};
use super::{Example, Goal, Measure, Minimize, Score, checked, score};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::Limits;
use crate::syntax::ScriptStep;

/// A point is shown if its loss is this much below that of the last point shown, if it is the most accurate, or if it
/// is the best for the goal.
const VISIBLE_GAIN: f64 = 0.004;

pub struct Frontier {
    /// Cheapest first, each more accurate than the last.
    pub points: Vec<Point>,
    pub measure: Measure,
    pub counts: Counts,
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
}

/// What the theories that the search found are measured on.
pub struct Final<'f> {
    pub held_out: Vec<&'f Example>,
    /// The examples that the search had no need of. A theory must not fail on them.
    pub untried: Vec<&'f Example>,
    pub in_use: &'f [&'f Example],
    pub limits: &'f Limits,
}

impl Final<'_> {
    pub fn score(&self, derived: &Derived) -> Option<Score> {
        let (theory, decision) = checked(derived).ok()?;
        let code = Code::compile(&theory, &[decision.table], Meter::Total).ok()?;
        let player = Player { theory: &theory, decision, native: Some(&code), limits: self.limits };
        player.play(&self.untried, |_, _, _| Ok(())).ok()?;
        let score_on = |examples| score(&theory, decision, examples, self.limits, false, &|| ()).ok();
        let held_out = score_on(&self.held_out)?;
        if self.in_use.is_empty() {
            return Some(held_out);
        }
        score_on(self.in_use).map(|Score { ticks, seconds, .. }| Score { ticks, seconds, ..held_out })
    }
}

fn best(points: &[Point], goal: &Goal, measure: Measure) -> Option<usize> {
    let mut within = points.iter().positions(|point| goal.admits(&point.score, measure));
    if goal.minimize == Minimize::Cost { within.next() } else { within.next_back() }
}

/// Those of `points` that are still on the frontier, and far enough from each other to be worth showing.
pub fn thinned(points: impl Iterator<Item = Point>, goal: &Goal, measure: Measure) -> Vec<Point> {
    let loss = |point: &Point| point.score.loss(measure);
    let mut points = points.collect_vec();
    // Fewer ticks can take more time, and must not hide a theory that is in time.
    let is_late = |point: &Point| goal.max_time.is_some_and(|bound| point.score.seconds > bound.as_secs_f64());
    let in_time = points.iter().filter(|point| !is_late(point)).map(|point| point.score.cost()).fold(0.0, f64::max);
    points.retain(|point| !is_late(point) || point.score.cost() > in_time);
    points.sort_by(|a, b| a.score.cost().total_cmp(&b.score.cost()).then(loss(a).total_cmp(&loss(b))));
    points.dedup_by(|next, kept| loss(next) >= loss(kept));
    let (needed, mut shown) = ([best(&points, goal, measure), points.len().checked_sub(1)], Vec::new());
    for (index, point) in points.into_iter().enumerate() {
        if needed.contains(&Some(index)) || shown.last().is_none_or(|last| loss(last) - loss(&point) >= VISIBLE_GAIN) {
            shown.push(point);
        }
    }
    shown
}

impl Frontier {
    /// The position of the best point within the goal's bounds.
    pub fn best(&self, goal: &Goal) -> Option<usize> {
        best(&self.points, goal, self.measure)
    }

    /// The positions of the points, from the one that is nearest to the bounds.
    pub fn nearest(&self, goal: &Goal) -> impl Iterator<Item = usize> {
        let excess = |index: &usize| goal.excess(&self.points[*index].score, self.measure);
        (0..self.points.len()).rev().sorted_by(|a, b| excess(a).total_cmp(&excess(b)))
    }
}

impl Point {
    /// The theory's text, with its figures and its assumptions in a comment at the top.
    pub fn text(&self) -> String {
        let regret = self.score.regret.map(|regret| format!(", regret {regret:.3}")).unwrap_or_default();
        let (Score { examples, error, .. }, cost) = (&self.score, self.score.cost());
        format!(
            "# On {examples} held-out examples: error {error:.3}{regret}, {cost:.0} ticks a decision.\n#\n{}",
            self.theory.text()
        )
    }
}
