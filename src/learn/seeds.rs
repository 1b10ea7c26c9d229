//! The theories that climbing starts from.

use itertools::{Itertools, iproduct};

use crate::derive::{Choice, ChoiceId, Favourite, Pick, Policy, Recursion, Table};

const DEPTHS: [u8; 7] = [0, 1, 2, 3, 4, 6, u8::MAX];

/// The families that are each tried wherever they apply, since a change at one site alone may show nothing of them.
const FAVOURITES: [&[&str]; 8] =
    [&["BR"], &["SP"], &["BR", "SP"], &["MV"], &["MV", "CC"], &["CB"], &["ER"], &["EG", "ER"]];

/// The counts that sampling starts from, and how many levels of a recursion it goes on for.
const COUNTS: [u16; 3] = [16, 64, 256];
const MAX_LEVELS: u8 = 4;

/// The cheap and the likely first, since a short search may get no further.
pub fn seeds(table: &mut Table) -> Vec<ChoiceId> {
    let policy = |depth, recursion, favourite| Policy { depth, recursion, favourite };
    let plain = iproduct!(DEPTHS, [Recursion::Cut, Recursion::Direct, Recursion::Always]);
    let plain = plain.map(|(depth, recursion)| policy(depth, recursion, Favourite::NONE));
    let recursions = (1..=MAX_LEVELS).map(Recursion::Levels).chain([Recursion::Direct]);
    let sampled = iproduct!(recursions, COUNTS);
    let sampled = sampled.map(|(recursion, count)| policy(u8::MAX, recursion, Favourite { families: &["MC"], count }));
    let favoured = FAVOURITES.map(|families| policy(u8::MAX, Recursion::Direct, Favourite::of(families)));
    let deeper = iproduct!([1, 2], [3, u8::MAX])
        .map(|(levels, depth)| policy(depth, Recursion::Levels(levels), Favourite::NONE));
    let rollout = policy(u8::MAX, Recursion::Direct, Favourite::of(&["SL"]));
    let policies = plain.chain(sampled).chain(favoured).chain(deeper).chain([rollout]);
    let mut seeds = policies.map(|policy| table.default_choice(Table::ROOT, &[], policy)).collect_vec();
    seeds.extend(at_the_top(table));
    seeds.into_iter().unique().collect()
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
