//! Trees of choices, and the policies that complete them.

use std::sync::OnceLock;

use indexmap::IndexSet;
use itertools::Itertools;

use super::body::Body;
use super::{MAX_PATH, SiteId, Subject, Table, Version};
use crate::rewrite::{is_query, supposing_facts};

/// How many variables of one cycle may be unfolded below each other. The ways through a cycle multiply.
const MAX_CYCLE_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChoiceId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pick {
    Version(usize),
    /// Call the function that the nearest unfolding of this same site, further up the tree, became.
    Recur,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Choice {
    pub site: SiteId,
    pub pick: Pick,
    /// A choice for each site that the version calls.
    pub children: Vec<ChoiceId>,
}

/// What follows from a choice.
pub struct Facts {
    /// The sites that it recurs to, and that must be unfolded above it.
    pub open: Vec<SiteId>,
    pub body: OnceLock<Body>,
}

/// How to choose at the sites that nobody has chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Policy {
    /// How many variables to unfold below each other. The next is "known, else uniform".
    pub depth: u8,
    pub recursion: Recursion,
    pub favourite: Favourite,
}

/// The families whose versions a policy takes wherever it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Favourite {
    pub families: &'static [&'static str],
    /// For a version that has a count, unless this is 0.
    pub count: u16,
}

impl Favourite {
    pub const NONE: Favourite = Favourite::of(&[]);

    /// A count is this many times less inside another, where its errors have less effect and its cost is multiplied.
    const TAPER: u16 = 6;

    pub const fn of(families: &'static [&'static str]) -> Self {
        Favourite { families, count: 0 }
    }

    fn tapered(self) -> Self {
        Favourite { count: (self.count / Favourite::TAPER).max(Favourite::TAPER).min(self.count), ..self }
    }
}

/// What becomes of a variable or function that is met again below itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Recursion {
    /// A variable becomes "known, else uniform", and a function returns its base case.
    Cut,
    /// Functions recur, and so do variables that mention themselves. Mixing over a random argument can close a longer
    /// cycle that exact evaluation never goes round.
    Direct,
    Always,
    /// Variables are as in `Direct`, and a function returns its base case after this many levels.
    Levels(u8),
}

impl Policy {
    pub const RICH: Policy = Policy { depth: u8::MAX, recursion: Recursion::Direct, favourite: Favourite::NONE };
    pub const PLAIN: Policy = Policy { depth: 0, recursion: Recursion::Cut, favourite: Favourite::NONE };

    /// For a question that has been restated, which may have brought it to a closed form.
    pub const CLOSING: Policy = Policy { favourite: Favourite::of(&["EG"]), ..Policy::RICH };

    /// For what only ranks the cases of a shortlist.
    pub const SCOUTING: Policy = Policy { recursion: Recursion::Levels(0), ..Policy::RICH };
}

impl Table<'_> {
    pub fn choice(&self, id: ChoiceId) -> &Choice {
        self.choices.get_index(id.0).expect("choices are never removed").0
    }

    pub fn version(&self, choice: &Choice) -> Option<&Version> {
        self.picked(choice.site, choice.pick)
    }

    /// Whether a choice becomes a function that those below it can recur to.
    pub(super) fn opens(&self, site: SiteId, pick: Pick) -> bool {
        self.is_named(site) && matches!(pick, Pick::Version(index) if self.known_versions(site)[index].unfolds())
    }

    /// Whether every recursion in the choice has somewhere to go, given the sites unfolded `above` it.
    pub fn is_complete(&self, id: ChoiceId, above: &[SiteId]) -> bool {
        self.choices[id.0].open.iter().all(|site| above.contains(site))
    }

    /// `top` and the choices below it, shallowest first.
    pub fn all_below(&self, top: ChoiceId) -> IndexSet<ChoiceId> {
        let (mut met, mut next) = (IndexSet::from([top]), 0);
        while let Some(&id) = met.get_index(next) {
            met.extend(&self.choice(id).children);
            next += 1;
        }
        met
    }

    /// The shallowest choice for `site` below `top`.
    pub fn find_below(&self, top: ChoiceId, site: SiteId) -> Option<ChoiceId> {
        self.all_below(top).into_iter().skip(1).find(|&id| self.choice(id).site == site)
    }

    /// Whether the site is a variable's or a function's own.
    pub fn is_named(&self, site: SiteId) -> bool {
        self.subject(site).name().is_some()
    }

    pub fn is_variable(&self, site: SiteId) -> bool {
        matches!(self.subject(site), Subject::Variable(_))
    }

    pub fn intern(&mut self, choice: Choice) -> ChoiceId {
        ChoiceId(self.choices.get_index_of(&choice).unwrap_or_else(|| {
            let closed = self.opens(choice.site, choice.pick).then_some(choice.site);
            let below = choice.children.iter().flat_map(|child| &self.choices[child.0].open).copied();
            let open =
                below.filter(|&site| Some(site) != closed).chain((choice.pick == Pick::Recur).then_some(choice.site));
            let facts = Facts { open: open.sorted().dedup().collect(), body: OnceLock::new() };
            self.choices.insert_full(choice, facts).0
        }))
    }

    /// The unfolded sites that matter to the children of a choice, given those that matter to the choice. Only a
    /// definition in the same cycle can be met again.
    pub fn above_children(&self, site: SiteId, pick: Pick, above: &[SiteId]) -> Vec<SiteId> {
        let Some(name) = self.subject(site).name().filter(|_| self.opens(site, pick)) else { return above.to_vec() };
        let in_cycle = |other: &SiteId| {
            self.subject(*other).name().is_some_and(|other| self.rewriter.theory.share_cycle(name, other))
        };
        above.iter().copied().chain([site]).filter(in_cycle).collect()
    }

    /// The choice that `policy` makes at `site` and below.
    pub fn default_choice(&mut self, site: SiteId, above: &[SiteId], policy: Policy) -> ChoiceId {
        self.choose(site, above, policy, 0)
    }

    fn choose(&mut self, site: SiteId, above: &[SiteId], policy: Policy, path: usize) -> ChoiceId {
        let key = (site, above.to_vec(), policy);
        if let Some(&chosen) = self.defaults.get(&key) {
            return chosen;
        }
        self.versions(site);
        let usual = if path < MAX_PATH { self.pick(site, above, policy) } else { self.cut(site) };
        let favoured = self.favoured(site, usual, policy.favourite).filter(|_| path < MAX_PATH);
        let (pick, outer) = (favoured.unwrap_or(usual), self.favoured.len());
        self.favoured.extend(favoured.map(|_| site));
        let spent = self.opens(site, pick) && self.is_variable(site) && policy.depth != u8::MAX;
        let favourite = if favoured.is_some() { policy.favourite.tapered() } else { policy.favourite };
        let (above, below) = (
            self.above_children(site, pick, above),
            Policy { depth: policy.depth - u8::from(spent), favourite, ..policy },
        );
        let called = self.sites_called(site, pick).into_iter().enumerate();
        let child = |(number, child)| {
            let scouts = self.picked(site, pick).is_some_and(|version| version.scouts_with(number));
            self.choose(
                child,
                &above,
                if scouts { Policy { depth: below.depth, ..Policy::SCOUTING } } else { below },
                path + 1,
            )
        };
        let children = called.map(child).collect();
        self.favoured.truncate(outer);
        let chosen = self.intern(Choice { site, pick, children });
        self.defaults.insert(key, chosen);
        chosen
    }

    /// The favourite in place of the `usual` pick, unless it would undo the end of a recursion, or a value is being supposed.
    fn favoured(&mut self, site: SiteId, usual: Pick, favourite: Favourite) -> Option<Pick> {
        let parameters = self.site(site).0.parameters.iter().map(|parameter| parameter.0);
        let is_cut = self.picked(site, usual).is_none_or(|own| self.is_named(site) && !own.unfolds());
        // Two rules may undo each other. Sampling cannot, and is wanted at each level of a recursion.
        let is_again = favourite.count == 0 && self.favoured.contains(&site);
        if is_again || supposing_facts(parameters).is_some() {
            return None;
        }
        let may_ask = !is_cut || favourite.count > 0;
        let is_favourite = |version: &Version| {
            !version.is_added
                && favourite.families.iter().any(|own| version.assumes(own))
                && (may_ask || version.children.is_empty())
        };
        let Some(pick) = self.first_of_any(site, is_favourite) else { return self.way_to(site, is_favourite) };
        Some((favourite.count > 0).then(|| self.retuned(site, pick, favourite.count.into())).flatten().unwrap_or(pick))
    }

    /// The first version that only puts the site's question in another way, where one that passes `test` applies.
    fn way_to(&mut self, site: SiteId, test: impl Fn(&Version) -> bool + Copy) -> Option<Pick> {
        let ways = self.known_versions(site).iter().enumerate().skip(1).filter(|way| way.1.restates());
        let mut ways = ways.map(|(index, version)| (index, version.children[0])).collect_vec().into_iter();
        let way = ways
            .find(|&(_, child)| !self.is_named(site) && !self.is_named(child) && self.versions(child).iter().any(test));
        way.map(|way| Pick::Version(way.0))
    }

    /// What `policy` takes at a site.
    pub fn default_pick(&mut self, site: SiteId, above: &[SiteId], policy: Policy) -> Pick {
        self.versions(site);
        self.pick(site, above, policy)
    }

    pub fn sites_called(&mut self, site: SiteId, pick: Pick) -> Vec<SiteId> {
        if let Pick::Version(index) = pick { self.versions(site)[index].children.clone() } else { Vec::new() }
    }

    fn pick(&self, site: SiteId, above: &[SiteId], policy: Policy) -> Pick {
        let (subject, term) = (self.subject(site), &self.site(site).0.term);
        let last_met = above.iter().rposition(|&other| self.subject(other) == subject);
        let recurs = match (subject, policy.recursion) {
            (_, Recursion::Cut) => false,
            (Subject::Variable(_), Recursion::Direct | Recursion::Levels(_)) => {
                last_met.is_some_and(|at| at + 1 == above.len())
            }
            (_, Recursion::Levels(_)) => false,
            _ => true,
        };
        let levels = if let Recursion::Levels(levels) = policy.recursion { levels.into() } else { 0 };
        let goes_deeper = levels > 0 && above.iter().filter(|&other| Some(other) == above.last()).count() <= levels;
        let exhausted = above.len() >= MAX_CYCLE_DEPTH * (1 + if self.is_variable(site) { 0 } else { levels });
        match subject {
            _ if recurs && above.contains(&site) => Pick::Recur,
            Subject::Variable(_) if exhausted || policy.depth == 0 || last_met.is_some() && !recurs => self.cut(site),
            Subject::Function(_) if exhausted => self.cut(site),
            Subject::Variable(_) | Subject::Function(_) => self.deepest(site).unwrap_or_else(|| self.cut(site)),
            Subject::Anonymous if is_query(term) => self
                .deepest(site)
                .unwrap_or_else(|| if policy.depth == u8::MAX { Pick::Version(0) } else { self.cut(site) }),
            _ if !recurs && !goes_deeper && subject == Subject::Anonymous && self.rewriter.calls_recursive(term) => {
                let stops =
                    |version: &Version| version.step.as_ref().is_some_and(|step| term.args().contains(&step.result));
                Pick::Version(self.known_versions(site).iter().position(stops).unwrap_or(0))
            }
            _ => Pick::Version(0),
        }
    }

    /// The first of the versions that pass `test`, where one with an if-known test comes before any without.
    fn first(&self, site: SiteId, test: impl Fn(&Version) -> bool) -> Option<Pick> {
        self.first_of_any(site, |version| version.optional_family().is_none() && test(version))
    }

    fn first_of_any(&self, site: SiteId, test: impl Fn(&Version) -> bool) -> Option<Pick> {
        let derived = self.known_versions(site).iter().enumerate().skip(1).filter(|(_, version)| test(version));
        derived.min_by_key(|(_, version)| version.test.is_none()).map(|(index, _)| Pick::Version(index))
    }

    /// The version that keeps the most of the site's structure.
    fn deepest(&self, site: SiteId) -> Option<Pick> {
        let unfolded = self.first(site, Version::unfolds).filter(|_| self.is_named(site));
        let exact = |version: &Version| version.assumptions().next().is_none();
        unfolded.or_else(|| {
            self.first(site, |version| exact(version) || !version.children.is_empty() && !version.ignores())
        })
    }

    /// The version that asks nothing more: "known, else uniform" for a variable.
    fn cut(&self, site: SiteId) -> Pick {
        self.first(site, |version| version.children.is_empty()).unwrap_or(Pick::Version(0))
    }
}
