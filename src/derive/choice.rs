//! Trees of choices.

use std::sync::OnceLock;

use indexmap::IndexSet;
use itertools::Itertools;

use super::body::Body;
use super::{SiteId, Subject, Table, Version};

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

pub struct Consequences {
    /// The sites that it recurs to, and that must be unfolded above it.
    pub open: Vec<SiteId>,
    pub body: OnceLock<Body>,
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

    /// Each version that is used at `top` or below, shallowest first.
    pub fn picks_below(&self, top: ChoiceId) -> IndexSet<(SiteId, Pick)> {
        self.all_below(top).into_iter().map(|id| self.choice(id)).map(|choice| (choice.site, choice.pick)).collect()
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
            let consequences = Consequences { open: open.sorted().dedup().collect(), body: OnceLock::new() };
            self.choices.insert_full(choice, consequences).0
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

    pub fn sites_called(&mut self, site: SiteId, pick: Pick) -> Vec<SiteId> {
        if let Pick::Version(index) = pick { self.versions(site)[index].children.clone() } else { Vec::new() }
    }
}
