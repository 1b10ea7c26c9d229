//! Measures what the search found on examples that it did not see, and chooses which theories to show.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::frontier::best;
use super::interval::{is_worse, mean};
use super::player::Checked;
use super::record::Record;
use super::search::Finisher;
use super::track::Track;
use super::{Example, Goal, Minimize, Point, Score, score};
use crate::derive::{Branch, ChoiceId, Derived, Table};
use crate::eval::Limits;

/// A theory that is further over the bounds than this, as a logarithm, is not worth the time to measure it.
const MAX_SHOWN_EXCESS: f64 = 2.5;

/// A point is shown if its loss is this share of a large one below that of the last point shown, if it is the most
/// accurate, or if it is the best for the goal.
const VISIBLE_GAIN: f64 = 0.004;

/// The data tell two theories apart if their losses differ by more than this many standard errors.
const DISTINCT: f64 = 1.0;

/// The share of the bounds that more samples may fill, the most that they are multiplied by, and how often that is tried.
const FILLED_SHARE: f64 = 0.8;
const MAX_FILLING: f64 = 64.0;
const FILLINGS: usize = 2;

/// A theory that has been measured, and its record on the examples that the search saw, if it ran on those.
struct Measured {
    choice: ChoiceId,
    score: Score,
    seen: Record,
}

pub struct Finals<'f> {
    pub track: &'f Track<'f>,
    pub limits: &'f Limits,
    /// All the examples, in the user's order.
    pub examples: &'f [Example],
}

impl Finals<'_> {
    /// Cheapest first. An open-ended search shows the `indifferent` theory as well, for the cheap end.
    pub fn points(
        &self,
        table: &mut Table,
        tree: &[Branch],
        indifferent: ChoiceId,
        found: Vec<Finisher>,
    ) -> Vec<Point> {
        let found = found.into_iter().filter(|own| own.excess < MAX_SHOWN_EXCESS).map(|own| (own.choice, own.record));
        let found = self.track.is_open_ended.then_some((indifferent, Record::default())).into_iter().chain(found);
        let measured = |(choice, seen)| Some(Measured { choice, score: self.score(&table.derive(choice))?, seen });
        let mut found = found.filter_map(measured).collect_vec();
        if self.track.is_open_ended {
            self.settle(table, &mut found);
        }
        let point = |Measured { choice, score, .. }| {
            let theory = table.derive(choice);
            let (treatments, worst) = (table.treatments(tree, choice, &theory), self.worst(&theory, &score));
            Point { theory, steps: table.script_of(choice), score, treatments, worst }
        };
        self.thinned(found).into_iter().map(point).collect()
    }

    fn score(&self, derived: &Derived) -> Option<Score> {
        let checked = Checked::new(derived).ok()?;
        checked.play(&self.track.forced, self.limits, |_, _, _| Ok(())).ok()?;
        let score_on = |examples| score(&checked.theory, checked.decision, examples, self.limits, false, &|| ()).ok();
        let mut held_out = score_on(&self.track.measured)?;
        if let Some(arena) = self.track.arena {
            let episodes = arena.play(derived, arena.measured(), self.limits).ok()?;
            let errors = episodes.into_iter().map(|episode| episode.0).collect_vec();
            held_out = Score { examples: errors.len(), error: mean(&errors), error_unforced: None, errors, ..held_out };
        }
        if self.track.in_use.is_empty() {
            return Some(held_out);
        }
        score_on(&self.track.in_use).map(|Score { ticks, seconds, .. }| Score { ticks, seconds, ..held_out })
    }

    fn loss(&self, own: &Measured) -> f64 {
        own.score.loss(self.track.measure)
    }

    fn admits(&self, own: &Measured) -> bool {
        self.track.goal.admits(&own.score, self.track.measure)
    }

    /// Keeps, of the theories within the bounds, the simplest that all the examples together cannot tell from the most
    /// accurate: that with the least doubt, and then the cheapest. Those that would hide it go: the dearer ones within
    /// the bounds, and any cheaper ones that did as well on the held-out examples alone.
    fn settle(&self, table: &mut Table, found: &mut Vec<Measured>) {
        let all = |own: &Measured| [&own.seen.losses[..], own.score.losses(self.track.measure)].concat();
        let within = || found.iter().enumerate().filter(|own| self.admits(own.1) && !own.1.seen.losses.is_empty());
        let least = within().min_by_key(|own| OrderedFloat(mean(&all(own.1)) + own.1.seen.doubt)).map(|own| all(own.1));
        let Some(least) = least.filter(|_| self.track.goal.minimize == Minimize::Error) else { return };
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
        let time = self.track.goal.max_time.map(|bound| bound.as_secs_f64() / own.score.seconds);
        let room =
            time.into_iter().chain(self.track.goal.max_cost.map(|bound| bound / own.score.cost())).reduce(f64::min)?;
        let halves = (2.0 * (FILLED_SHARE * room).min(MAX_FILLING).log2()).floor() as i32;
        let mut factors = [halves, halves - 1, halves / 2]
            .into_iter()
            .unique()
            .filter(|&halves| halves > 0 && !self.track.in_use.is_empty());
        factors.find_map(|halves| {
            let choice = table.with_more_samples(own.choice, 2f64.powf(f64::from(halves) / 2.0));
            let score = (choice != own.choice).then(|| self.score(&table.derive(choice)))??;
            let is_harmed =
                is_worse(score.losses(self.track.measure), own.score.losses(self.track.measure), 2.0 * DISTINCT);
            let has_room = Goal { max_time: self.track.goal.max_time.map(|time| time.mul_f64(0.9)), ..self.track.goal };
            (has_room.admits(&score, self.track.measure) && !is_harmed).then(|| Measured {
                choice,
                score,
                seen: Record::default(),
            })
        })
    }

    /// Those that are still on the frontier, and far enough from each other to be worth showing.
    fn thinned(&self, mut found: Vec<Measured>) -> Vec<Measured> {
        // Fewer ticks can take more time, and must not hide a theory that is in time.
        let is_late =
            |own: &Measured| self.track.goal.max_time.is_some_and(|bound| own.score.seconds > bound.as_secs_f64());
        let in_time = found.iter().filter(|own| !is_late(own)).map(|own| own.score.cost()).fold(0.0, f64::max);
        found.retain(|own| !is_late(own) || own.score.cost() > in_time);
        found.sort_by(|a, b| a.score.cost().total_cmp(&b.score.cost()).then(self.loss(a).total_cmp(&self.loss(b))));
        found.dedup_by(|next, kept| self.loss(next) >= self.loss(kept));
        let needed = [
            best(found.iter().map(|own| &own.score), &self.track.goal, self.track.measure),
            found.len().checked_sub(1),
        ];
        let mut shown = Vec::new();
        for (index, own) in found.into_iter().enumerate() {
            let gains = |last: &Measured| self.loss(last) - self.loss(&own) >= VISIBLE_GAIN * self.track.unit;
            if needed.contains(&Some(index)) || shown.last().is_none_or(gains) {
                shown.push(own);
            }
        }
        shown
    }
}
