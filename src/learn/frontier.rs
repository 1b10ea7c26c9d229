//! The frontier as users get it.

use itertools::Itertools;

use super::{Case, Counts, Goal, Lesson, Measure, Minimize, Score};
use crate::derive::{Branch, Derived, Treatment};
use crate::syntax::{ScriptStep, plural};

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

/// The position of the best of these scores within the bounds. They are cheapest first, each more accurate than the last.
pub fn best<'s>(scores: impl Iterator<Item = &'s Score>, goal: &Goal, measure: Measure) -> Option<usize> {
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
                format!("On {}: error {:.3}{regret}", plural(score.examples, "held-out example"), score.error)
            }
        };
        let ticks = plural(score.cost().round_ties_even() as usize, "tick");
        format!("# {figures}, {ticks} a decision.\n#\n{}", theory.text())
    }
}
