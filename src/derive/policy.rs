//! The policies that complete a tree of choices.

use itertools::Itertools;

use super::{Choice, ChoiceId, MAX_PATH, Pick, SiteId, Subject, Table, Version};
use crate::rewrite::{is_query, supposing_facts};

/// How many variables of one cycle may be unfolded below each other. The ways through a cycle multiply.
const MAX_CYCLE_DEPTH: usize = 8;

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
    /// The choice that `policy` makes at `site` and below.
    pub fn default_choice(&mut self, site: SiteId, above: &[SiteId], policy: Policy) -> ChoiceId {
        self.choose(site, above, policy, 0)
    }

    /// The theory that lists the same options as the original, and takes each site in their values for a constant.
    pub fn indifferent(&mut self) -> ChoiceId {
        let pick = Pick::Version(0);
        let called = self.sites_called(Table::ROOT, pick);
        let constant = |site| {
            let is_constant = |version: &Version| {
                version.test.is_none()
                    && version.optional_family().is_none()
                    && version.children.is_empty()
                    && version.steps().any(|step| step.constant.is_some())
            };
            match self.versions(site).iter().position(is_constant) {
                Some(index) => self.intern(Choice { site, pick: Pick::Version(index), children: Vec::new() }),
                None => self.default_choice(site, &[], Policy::PLAIN),
            }
        };
        let children = called.into_iter().map(constant).collect();
        self.intern(Choice { site: Table::ROOT, pick, children })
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
            Policy { depth: policy.depth.saturating_sub(spent.into()), favourite, ..policy },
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
