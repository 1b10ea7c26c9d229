//! The theories that climbing starts from.

use itertools::{Itertools, iproduct};

use super::dial::dials;
use super::track::Track;
use crate::derive::{Choice, ChoiceId, Favourite, Pick, Policy, Recursion, Table};

const DEPTHS: [u8; 7] = [0, 1, 2, 3, 4, 6, u8::MAX];

/// The families that are each tried wherever they apply, since a change at one site alone may show nothing of them.
const FAVOURITES: [&[&str]; 7] = [&["BR"], &["SP"], &["BR", "SP"], &["MV"], &["MV", "CC"], &["CB"], &["ER"]];

/// The counts that sampling starts from, and how many levels of a recursion it goes on for.
const COUNTS: [u16; 3] = [16, 64, 256];
const MAX_LEVELS: u8 = 4;

/// A seed with weights of its own is tried with these multiples of them, as it may be poor at the first.
const SCALES: [f64; 3] = [1.0, 0.3, 3.0];

/// The cheap and the likely first, since a short search may get no further.
pub fn seeds(table: &mut Table, track: &Track) -> Vec<ChoiceId> {
    let policy = |depth, recursion, favourite| Policy { depth, recursion, favourite };
    let plain = iproduct!(DEPTHS, [Recursion::Cut, Recursion::Direct, Recursion::Always]);
    let plain = plain.map(|(depth, recursion)| policy(depth, recursion, Favourite::NONE));
    let recursions = (1..=MAX_LEVELS).map(Recursion::Levels).chain([Recursion::Direct]);
    let sampled = iproduct!(recursions, COUNTS);
    let sampled = sampled.map(|(recursion, count)| policy(u8::MAX, recursion, Favourite { families: &["MC"], count }));
    let favoured = iproduct!(FAVOURITES, [Recursion::Levels(0), Recursion::Direct]);
    let favoured = favoured.map(|(families, recursion)| policy(u8::MAX, recursion, Favourite::of(families)));
    let deeper = iproduct!([0, 1, 2], [3, u8::MAX])
        .map(|(levels, depth)| policy(depth, Recursion::Levels(levels), Favourite::NONE));
    let rollout = policy(u8::MAX, Recursion::Direct, Favourite::of(&["SL"]));
    let policies =
        plain.chain(sampled).chain(favoured).chain(deeper).chain([rollout]).take_while(|_| !track.is_stopped());
    let mut seeds = policies.map(|policy| table.default_choice(Table::ROOT, &[], policy)).collect_vec();
    if track.is_stopped() {
        return Vec::new();
    }
    let closed =
        table.default_choice(Table::ROOT, &[], policy(u8::MAX, Recursion::Levels(0), Favourite::of(&["EG", "ER"])));
    seeds.extend(SCALES.map(|scale| rescaled(table, closed, scale)));
    seeds.extend(at_the_top(table));
    seeds.into_iter().unique().collect()
}

/// `seed` with each weight that it has multiplied by `scale`.
fn rescaled(table: &mut Table, seed: ChoiceId, scale: f64) -> ChoiceId {
    let own = dials(table, seed).into_iter().filter(|dial| dial.pick == dial.used && dial.start != 0.0);
    own.fold(seed, |theory, dial| dial.set_in(table, theory, scale * dial.start))
}

/// Each version at the top that asks nothing more is a start for the cheap end.
fn at_the_top(table: &mut Table) -> Vec<ChoiceId> {
    let pick = Pick::Version(0);
    let (called, mut seeds) = (table.sites_called(Table::ROOT, pick), Vec::new());
    for index in called.iter().take(1).flat_map(|&site| (0..table.versions(site).len()).rev()).collect_vec() {
        let mut leaf = |site| {
            let is_leaf = table.versions(site).get(index).is_some_and(|own| own.children.is_empty() && !own.is_added);
            is_leaf.then(|| table.intern(Choice { site, pick: Pick::Version(index), children: Vec::new() }))
        };
        if let Some(children) = called.iter().map(|&site| leaf(site)).collect() {
            seeds.push(table.intern(Choice { site: Table::ROOT, pick, children }));
        }
    }
    seeds
}
