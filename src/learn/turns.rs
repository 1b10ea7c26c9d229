//! The neighbours of a theory that differ from it only in a number, or in having a shortlist or none.

use itertools::Itertools;

use super::dial::dials;
use super::moves::{Change, Move, Target};
use super::search::Search;
use crate::derive::{ChoiceId, Pick, Policy, Table};
use crate::rewrite::Knob;

/// What one count is multiplied by, and what all the counts of sampled worlds are, in halves of a doubling.
const FACTORS: [f64; 2] = [2.0, 0.5];
const RESCALINGS: [i8; 5] = [4, -4, 2, -2, -1];

/// A theory shortlists for one that costs at least this many times as much.
const SCOUT_SAVING: f64 = 4.0;
const SCOUTS: usize = 2;
const SHORTLISTS: [usize; 2] = [2, 4];

/// A weight of 0 has no size to go by.
const FROM_ZERO: [f64; 4] = [0.3, -0.3, 3.0, -3.0];

impl Search<'_, '_> {
    /// Those that change the cost come first, and are in the first list.
    pub fn turns(&mut self, root: ChoiceId, cost: f64) -> (Vec<Move>, Vec<Move>) {
        let at_root = |change| Move { site: Table::ROOT, target: Target::Path(Vec::new()), change };
        let used = self.table.picks_below(root);
        let is_sampled =
            used.iter().any(|&(site, pick)| self.table.picked(site, pick).is_some_and(|own| own.assumes("MC")));
        let mut counts =
            RESCALINGS.iter().filter(|_| is_sampled).map(|&halves| at_root(Change::Resample(halves))).collect_vec();
        for (site, pick) in used {
            let Some((Knob::Count, count)) = self.table.picked(site, pick).and_then(|own| own.knob()) else { continue };
            let picks = FACTORS.into_iter().filter_map(|factor| self.table.retuned(site, pick, count * factor));
            counts.extend(picks.map(|new| Move::replacing(site, pick, new)));
        }
        let cheap = self.frontier.iter().rev().filter(|point| SCOUT_SAVING * point.cost <= cost && point.excess == 0.0);
        let scouts = itertools::iproduct!(cheap.take(SCOUTS).map(|point| point.choice).collect_vec(), SHORTLISTS);
        let shortlists = scouts.map(|(cheap, keep)| at_root(Change::Shortlist(cheap, keep))).collect_vec();
        let is_over = self.frontier.iter().any(|point| point.choice == root && point.excess > 0.0);
        let mut others = Vec::new();
        counts.push(at_root(Change::Take(Pick::Version(0), Policy::PLAIN)));
        if is_over { &mut counts } else { &mut others }.extend(shortlists);

        // New weights are fitted together, and not tried one by one.
        for dial in dials(self.table, root).into_iter().filter(|own| own.pick == own.used) {
            let values = match dial.start {
                0.0 => FROM_ZERO.to_vec(),
                start => vec![2.0 * start, start / 2.0, -start],
            };
            // A leaf's value is far from linear in its weight.
            let is_leaf = self.table.picked(dial.site, dial.used).is_some_and(|own| own.assumes("DL"));
            let moves = values.into_iter().filter_map(|value| dial.set(self.table, value));
            if is_leaf { &mut counts } else { &mut others }.extend(moves);
        }
        (counts, others)
    }
}
