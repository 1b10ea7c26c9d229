//! The frontier as users get it: measured on examples that the search did not see, and written as theories.

use itertools::Itertools;

use super::score::Player;
use super::{Example, Goal, Measure, Minimize, Score, checked, score};
use crate::compile::{Code, Meter};
use crate::derive::Derived;
use crate::eval::Limits;
use crate::syntax::print_items;

/// A point is shown if its loss is this much below that of the last point shown, or if it is the most accurate.
const VISIBLE_GAIN: f64 = 0.004;

const COMMENT_WIDTH: usize = 108;

pub struct Frontier {
    /// Cheapest first, each more accurate than the last.
    pub points: Vec<Point>,
    pub measure: Measure,
    pub tested: usize,
    /// How many of those tested were equal-valued with a cheaper one.
    pub merged: usize,
    pub held_out: usize,
    /// Whether the search ran out of neighbours to try.
    pub finished: bool,
}

pub struct Point {
    pub theory: Derived,
    pub score: Score,
}

/// Scores the theories, and keeps those that are still on the frontier. One that fails on any example goes.
pub fn measure(
    theories: impl Iterator<Item = Derived>,
    held_out: &[&Example],
    untried: &[&Example],
    measure: Measure,
    limits: &Limits,
) -> Vec<Point> {
    let scored = theories.filter_map(|derived| {
        let (theory, decision) = checked(&derived).ok()?;
        let code = Code::compile(&theory, &[decision.table], Meter::Total).ok()?;
        Player { theory: &theory, decision, native: Some(&code), limits }.play(untried, |_, _, _| Ok(())).ok()?;
        Some(Point { score: score(&theory, decision, held_out, limits, false, &|| ()).ok()?, theory: derived })
    });
    let loss = |point: &Point| point.score.loss(measure);
    let by_cost = scored.sorted_by(|a, b| a.score.cost().total_cmp(&b.score.cost())).collect_vec();
    let least = by_cost.iter().map(loss).fold(f64::MAX, f64::min);
    let mut points: Vec<Point> = Vec::new();
    for point in by_cost {
        let gain = points.last().map_or(f64::MAX, |last| loss(last) - loss(&point));
        if gain >= VISIBLE_GAIN || gain > 0.0 && loss(&point) == least {
            points.push(point);
        }
    }
    points
}

impl Frontier {
    /// The position of the best point within the goal's bounds.
    pub fn best(&self, goal: &Goal) -> Option<usize> {
        let within = |point: &Point| {
            goal.max_error.is_none_or(|bound| point.score.loss(self.measure) <= bound)
                && goal.max_cost.is_none_or(|bound| point.score.cost() <= bound)
                && goal.max_time.is_none_or(|bound| point.score.seconds <= bound.as_secs_f64())
        };
        match goal.minimize {
            Minimize::Error => self.points.iter().rposition(within),
            Minimize::Cost => self.points.iter().position(within),
        }
    }
}

impl Point {
    /// Each assumption in words, with its family and the functions that rest on it.
    pub fn assumptions(&self) -> Vec<String> {
        let mut places = indexmap::IndexMap::<_, Vec<_>>::new();
        self.theory
            .assumptions
            .iter()
            .for_each(|assumed| places.entry(&assumed.assumption).or_default().push(assumed.place));
        places
            .iter()
            .map(|(assumption, places)| {
                format!("{}: {} (in {})", assumption.family, assumption.sentence, places.iter().join(", "))
            })
            .collect()
    }

    /// The theory's text, with its figures and its assumptions in a comment at the top.
    pub fn text(&self) -> String {
        let regret = self.score.regret.map(|regret| format!(", regret {regret:.3}")).unwrap_or_default();
        let Score { examples, error, .. } = self.score;
        let mut text = format!(
            "# On {examples} held-out examples: error {error:.3}{regret}, {:.0} ticks a decision.\n#\n",
            self.score.cost()
        );
        let assumptions = self.assumptions();
        text += if assumptions.is_empty() {
            "# It assumes nothing: every step from the original is proved equal.\n"
        } else {
            "# It assumes:\n"
        };
        for assumption in assumptions {
            let options = textwrap::Options::new(COMMENT_WIDTH)
                .initial_indent("# - ")
                .subsequent_indent("#   ")
                .break_words(false);
            text += &textwrap::fill(&assumption, options);
            text.push('\n');
        }
        text + "\n" + &print_items(&self.theory.items)
    }
}
