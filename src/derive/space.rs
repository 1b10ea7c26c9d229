//! Theory spaces (section 4.4 of Ellman's thesis): those that `GENERATE` makes, their sizes, and their order.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::replay::MAX_LISTED;
use super::{Choice, ChoiceId, MAX_PATH, Pick, Policy, SiteId, Subject, Table, Version};
use crate::rewrite::is_query;
use crate::syntax::Diagnostic;

/// Which versions to generate: Figures 2-23 and 2-24 of Ellman's thesis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Every variable with and without an if-known test.
    Full,
    /// An if-known test only where the givens can mention the variable.
    #[default]
    A,
    /// Only versions that differ in what they take from the givens.
    B,
}

/// The logarithm, to base 10, of a sum of numbers given by theirs. Spaces outgrow any float.
fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let most = logs.clone().fold(f64::MIN, f64::max);
    most + logs.map(|log| 10f64.powf(log - most)).sum::<f64>().log10()
}

impl Table<'_> {
    /// The versions that the strategy gives a site, where `depth` more levels may be unfolded.
    pub(super) fn generated(&mut self, site: SiteId, depth: usize) -> Vec<Pick> {
        self.versions(site);
        let first = |tested: bool, test: fn(&Version) -> bool| {
            let suits = |version: &Version| {
                version.step.is_some()
                    && version.optional_family().is_none()
                    && version.test.is_some() == tested
                    && test(version)
            };
            self.known_versions(site).iter().position(suits).map(Pick::Version)
        };
        let deep = |tested| {
            let detour = || first(tested, |version| !version.children.is_empty() && !version.ignores());
            first(tested, Version::unfolds).or_else(detour).filter(|_| depth > 0)
        };
        let [uniform, known] = [false, true].map(|tested| first(tested, |version| version.children.is_empty()));
        let picks = match (self.subject(site), self.strategy) {
            (Subject::Variable(_), Strategy::B) if known.is_some() => vec![uniform, deep(true).or(known)],
            (Subject::Variable(_), Strategy::B) => vec![deep(false).or(uniform)],
            (Subject::Variable(_), _) => vec![uniform, known, deep(false), deep(true)],
            (Subject::Function(_), _) => vec![deep(false).or(uniform)],
            // Where a recursion can stop, it may, and at the depth bound it must.
            (Subject::Anonymous, _) if !is_query(&self.site(site).0.term) => {
                vec![Some(self.default_pick(site, &[], Policy::PLAIN)), (depth > 0).then_some(Pick::Version(0))]
            }
            _ => vec![Some(self.default_pick(site, &[], Policy::RICH))],
        };
        Some(picks.into_iter().flatten().unique().collect_vec())
            .filter(|picks| !picks.is_empty())
            .unwrap_or(vec![Pick::Version(0)])
    }

    /// Each generated version of a site, with its children and the depth that is left for them.
    fn branches(&mut self, site: SiteId, depth: usize, path: usize) -> Vec<(Pick, Vec<SiteId>, usize)> {
        let picks = if path < MAX_PATH { self.generated(site, depth) } else { vec![Pick::Version(0)] };
        picks
            .into_iter()
            .map(|pick| (pick, self.sites_called(site, pick), depth.saturating_sub(self.opens(site, pick).into())))
            .collect()
    }

    /// The logarithm, to base 10, of how many theories the strategy gives. None of them is made.
    pub fn log_size(&mut self, depth: usize) -> f64 {
        self.log_count(Table::ROOT, depth, 0, &mut FxHashMap::default())
    }

    fn log_count(
        &mut self,
        site: SiteId,
        depth: usize,
        path: usize,
        known: &mut FxHashMap<(SiteId, usize), f64>,
    ) -> f64 {
        if let Some(&log) = known.get(&(site, depth)) {
            return log;
        }
        let branches = self.branches(site, depth, path).into_iter();
        let each = branches.map(|(_, children, depth)| {
            children.into_iter().map(|child| self.log_count(child, depth, path + 1, known)).sum()
        });
        let log = log_sum(each.collect_vec().into_iter());
        known.insert((site, depth), log);
        log
    }

    /// Every theory that the strategy gives.
    pub fn list(&mut self, depth: usize) -> Result<Vec<ChoiceId>, Diagnostic> {
        match self.log_size(depth) {
            log if log <= (MAX_LISTED as f64).log10() => {
                Ok(self.list_at(Table::ROOT, depth, 0, &mut FxHashMap::default()))
            }
            log => Err(Diagnostic::unplaced(format!(
                "this space has about 10^{log:.0} theories, and at most {MAX_LISTED} can be listed"
            ))
            .hint("lower `--depth`, or leave it out to search the whole space without listing it")),
        }
    }

    fn list_at(
        &mut self,
        site: SiteId,
        depth: usize,
        path: usize,
        known: &mut FxHashMap<(SiteId, usize), Vec<ChoiceId>>,
    ) -> Vec<ChoiceId> {
        if let Some(all) = known.get(&(site, depth)) {
            return all.clone();
        }
        let mut all = Vec::new();
        for (pick, children, depth) in self.branches(site, depth, path) {
            let below = children.into_iter().map(|child| self.list_at(child, depth, path + 1, known)).collect_vec();
            all.extend(
                below
                    .into_iter()
                    .multi_cartesian_product()
                    .map(|children| self.intern(Choice { site, pick, children })),
            );
        }
        known.insert((site, depth), all.clone());
        all
    }

    /// The efficiency impact rules (section 4.4.6): a constant should cost less than a test before a constant, that
    /// less than asking further questions, and those less than the question as written.
    pub fn rank(&self, choice: &Choice) -> usize {
        match self.version(choice) {
            Some(version) if version.step.is_none() => 4,
            Some(version) => 2 * usize::from(!version.children.is_empty()) + usize::from(version.test.is_some()),
            None => 3,
        }
    }

    /// Whether `finer` is `coarser` with one version replaced by a primitive refinement of it.
    pub fn is_refinement(&self, coarser: ChoiceId, finer: ChoiceId) -> bool {
        let (own, other) = (self.choice(coarser), self.choice(finer));
        if own.pick != other.pick {
            return self.rank(own) < self.rank(other);
        }
        let differing = own.children.iter().zip(&other.children).filter(|(own, other)| own != other);
        differing.exactly_one().is_ok_and(|(&own, &other)| self.is_refinement(own, other))
    }
}
