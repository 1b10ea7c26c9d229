//! The neighbours of a theory: the same tree of choices with one site, or one group of sites, changed.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::derive::{Choice, ChoiceId, Pick, Policy, SiteId, Table};

/// How many of a tree's call sites, from the top, can be changed on their own. Sharing hides how many there are.
const MAX_PLACES: usize = 250;

/// How far below a new version the old choices are looked for. Sites are not shared on the way, so paths multiply.
const MAX_COMPLETED: usize = 12;

/// Where a move applies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Every use of the site.
    Everywhere,
    /// Every use that has this version.
    Uses(Pick),
    /// The one use that these children lead to.
    Path(Vec<u16>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// Take this version. Its children keep the choices that they had, and the policy makes any others.
    Take(Pick, Policy),
    /// Choose as another use of the site does.
    Copy(ChoiceId),
    /// At the root: double each count of sampled worlds, half this many times.
    Resample(i8),
    /// At the root: decide among one option in so many, which this cheaper theory puts first.
    Shortlist(ChoiceId, usize),
}

/// A move is described without the tree, so that what it did to one theory says what it may do to the next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub site: SiteId,
    pub target: Target,
    pub change: Change,
}

impl Move {
    /// Every use of the version `old` takes `new`.
    pub fn replacing(site: SiteId, old: Pick, new: Pick) -> Self {
        Move { site, target: Target::Uses(old), change: Change::Take(new, Policy::PLAIN) }
    }
}

struct Place {
    path: Vec<u16>,
    choice: ChoiceId,
    /// The unfolded sites that can be recurred to.
    above: Vec<SiteId>,
}

fn places(table: &Table, root: ChoiceId) -> Vec<Place> {
    let (mut found, mut pending) =
        (Vec::new(), VecDeque::from([Place { path: Vec::new(), choice: root, above: Vec::new() }]));
    let mut met = IndexSet::new();
    while let Some(place) = pending.pop_front() {
        // Past the limit only new choices are followed, so that every site is still found once.
        if !met.insert(place.choice) && found.len() >= MAX_PLACES {
            continue;
        }
        let choice = table.choice(place.choice);
        let above = table.above_children(choice.site, choice.pick, &place.above);
        let child =
            |(&choice, index)| Place { path: [place.path.as_slice(), &[index]].concat(), choice, above: above.clone() };
        pending.extend(choice.children.iter().zip(0..).map(child));
        found.push(place);
    }
    found
}

/// The moves from `root`, each kind shallowest first: those of whole sites, those of single uses, and detours.
pub fn moves(table: &mut Table, root: ChoiceId) -> Vec<Move> {
    let places = places(table, root);
    let mut uses = IndexMap::<SiteId, Vec<&Place>>::new();
    places.iter().skip(1).for_each(|place| uses.entry(table.choice(place.choice).site).or_default().push(place));
    let families: IndexSet<_> =
        places.iter().filter_map(|place| table.version(table.choice(place.choice))?.optional_family()).collect();
    let (mut moves, mut detours) = (Vec::new(), Vec::new());
    for (&site, own) in &uses {
        for change in changes(table, site, own, own) {
            let kind = if is_detour(table, own[0].choice, change, &families) { &mut detours } else { &mut moves };
            kind.push(Move { site, target: Target::Everywhere, change });
        }
    }
    for place in places.iter().skip(1).take(MAX_PLACES) {
        let site = table.choice(place.choice).site;
        if uses[&site].len() > 1 {
            let direct = changes(table, site, &[place], &uses[&site])
                .into_iter()
                .filter(|&change| !is_detour(table, place.choice, change, &families));
            moves.extend(direct.map(|change| Move { site, target: Target::Path(place.path.clone()), change }));
        }
    }
    moves.extend(detours);
    moves
}

/// Whether a change asks as many questions as before, in another way. Most such change little and are slow to test.
/// So is one to a family that has been tried as a whole, unless the theory has others of it.
fn is_detour(table: &Table, old: ChoiceId, change: Change, families: &IndexSet<&str>) -> bool {
    let (Change::Take(pick, _), old) = (change, table.choice(old)) else { return false };
    table.picked(old.site, pick).is_some_and(|new| match new.optional_family() {
        Some(family) => !matches!(family, "DL" | "SL" | "EF") && !families.contains(family),
        None if table.is_named(old.site) => new.assumes("AA"),
        None => (1..=new.children.len()).contains(&old.children.len()) && new.step.is_some(),
    })
}

/// The first `count` theories that are `root` with one term or factor left out.
pub fn trimmed(table: &mut Table, root: ChoiceId, count: usize) -> Vec<ChoiceId> {
    let mut found = IndexSet::new();
    for place in places(table, root) {
        let Choice { site, pick, .. } = *table.choice(place.choice);
        let called = table.sites_called(site, pick);
        for pick in (0..table.versions(site).len()).map(Pick::Version).filter(|_| site != Table::ROOT) {
            let kept = table.sites_called(site, pick);
            if (1..called.len()).contains(&kept.len()) && kept.iter().all(|site| called.contains(site)) {
                found.extend(apply(
                    table,
                    root,
                    &Move { site, target: Target::Everywhere, change: Change::Take(pick, Policy::PLAIN) },
                ));
            }
        }
        if found.len() >= count {
            break;
        }
    }
    found.into_iter().take(count).collect()
}

/// What could be done differently at `here`, which are some of `all` the uses of the site.
fn changes(table: &mut Table, site: SiteId, here: &[&Place], all: &[&Place]) -> IndexSet<Change> {
    let mut changes = IndexSet::new();
    for index in 0..table.versions(site).len() {
        let (pick, version) = (Pick::Version(index), &table.versions(site)[index]);
        let (asks, restates) = (!version.children.is_empty(), version.restates());
        // Other numbers are for those who tune them, and a weight at its first value changes nothing.
        let is_offered = !version.is_added && !version.assumes("FW") || version.assumes("EF");
        if is_offered && here.iter().any(|place| table.choice(place.choice).pick != pick) {
            let policies = if !asks {
                &[Policy::PLAIN][..]
            } else if restates {
                &[Policy::PLAIN, Policy::RICH, Policy::CLOSING][..]
            } else {
                &[Policy::PLAIN, Policy::RICH]
            };
            changes.extend(policies.iter().map(|&policy| Change::Take(pick, policy)));
        }
    }
    changes.extend(
        here.iter().any(|place| place.above.contains(&site)).then_some(Change::Take(Pick::Recur, Policy::PLAIN)),
    );
    let copies = all.iter().map(|other| other.choice).filter(|&other| !table.choice(other).children.is_empty());
    changes.extend(copies.filter(|&other| here.iter().any(|place| place.choice != other)).map(Change::Copy));
    changes
}

/// The theory that a move leads to from `root`, if it changes anything.
pub fn apply(table: &mut Table, root: ChoiceId, step: &Move) -> Option<ChoiceId> {
    let mut application = Application { table, step, done: FxHashMap::default() };
    let changed = match &step.target {
        Target::Path(path) => application.along(root, &[], path),
        Target::Everywhere | Target::Uses(_) => application.everywhere(root, &[]),
    };
    (changed != root && table.is_complete(changed, &[])).then_some(changed)
}

struct Application<'a, 't> {
    table: &'a mut Table<'t>,
    step: &'a Move,
    done: FxHashMap<(ChoiceId, Vec<SiteId>), ChoiceId>,
}

impl Application<'_, '_> {
    fn along(&mut self, id: ChoiceId, above: &[SiteId], path: &[u16]) -> ChoiceId {
        let Some((&index, rest)) = path.split_first() else { return self.change(id, above) };
        let mut choice = self.table.choice(id).clone();
        let above = self.table.above_children(choice.site, choice.pick, above);
        choice.children[usize::from(index)] = self.along(choice.children[usize::from(index)], &above, rest);
        self.table.intern(choice)
    }

    fn everywhere(&mut self, id: ChoiceId, above: &[SiteId]) -> ChoiceId {
        let key = (id, above.to_vec());
        if let Some(&done) = self.done.get(&key) {
            return done;
        }
        let mut choice = self.table.choice(id).clone();
        let below = self.table.above_children(choice.site, choice.pick, above);
        choice.children.iter_mut().for_each(|child| *child = self.everywhere(*child, &below));
        let is_other = matches!(self.step.target, Target::Uses(pick) if pick != choice.pick);
        let is_target = choice.site == self.step.site && !is_other;
        let rebuilt = self.table.intern(choice);
        let changed = if is_target { self.change(rebuilt, above) } else { rebuilt };
        self.done.insert(key, changed);
        changed
    }

    fn change(&mut self, id: ChoiceId, above: &[SiteId]) -> ChoiceId {
        let site = self.step.site;
        let changed = match self.step.change {
            Change::Copy(other) => other,
            Change::Take(pick, _) if pick == self.table.choice(id).pick => id,
            Change::Take(pick, policy) => {
                let (called, old) = (self.table.sites_called(site, pick), self.table.choice(id).clone());
                let below = self.table.above_children(site, pick, above);
                let is_alike = called == self.table.sites_called(site, old.pick);
                let child = |(number, child)| match self.table.picked(site, pick) {
                    _ if is_alike => old.children[number],
                    Some(own) if own.scouts_with(number) => self.table.default_choice(child, &below, Policy::SCOUTING),
                    _ => self.completed(child, id, &below, policy, 0),
                };
                let children = called.into_iter().enumerate().map(child).collect();
                self.table.intern(Choice { site, pick, children })
            }
            Change::Resample(halves) => self.table.with_more_samples(id, 2f64.powf(f64::from(halves) / 2.0)),
            Change::Shortlist(cheap, keep) => self.table.shortlisted(id, cheap, keep).unwrap_or(id),
        };
        if self.table.is_complete(changed, above) { changed } else { id }
    }

    /// A choice for `site` that keeps what the `old` subtree chose, for it or for the variables that it asks about.
    fn completed(&mut self, site: SiteId, old: ChoiceId, above: &[SiteId], policy: Policy, depth: usize) -> ChoiceId {
        if let Some(kept) = self.table.find_below(old, site).filter(|&kept| self.table.is_complete(kept, above)) {
            return kept;
        }
        let default = self.table.default_choice(site, above, policy);
        // The rich policy starts a function afresh, so that what was cut short in it can come back.
        let is_fresh = self.table.is_variable(site) || self.table.is_named(site) && policy == Policy::RICH;
        if is_fresh || depth > MAX_COMPLETED {
            return default;
        }
        let mut choice = self.table.choice(default).clone();
        let (called, below) =
            (self.table.sites_called(site, choice.pick), self.table.above_children(site, choice.pick, above));
        choice.children =
            called.into_iter().map(|child| self.completed(child, old, &below, policy, depth + 1)).collect();
        self.table.intern(choice)
    }
}
