//! Makes the versions of a site: `GENERATE`, of Figure 2-23 in Ellman's thesis, with the rules as its operators.

use itertools::Itertools;

use super::{SiteId, Subject, Table};
use crate::rewrite::{Goal, Step, is_query};
use crate::syntax::{Assumption, Expr};

/// One way to answer a site, with the record of how it was derived from the site as written.
#[derive(Clone)]
pub struct Version {
    /// The if-known test that it starts with, if any, and the step that answers what is left.
    pub test: Option<Step>,
    pub step: Option<Step>,
    /// Its body, with a placeholder for each of `children`.
    pub template: Expr,
    pub children: Vec<SiteId>,
}

impl Version {
    pub(super) fn as_written(template: Expr, children: Vec<SiteId>) -> Self {
        Version { test: None, step: None, template, children }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.test.iter().chain(&self.step)
    }

    pub fn assumptions(&self) -> impl Iterator<Item = &Assumption> {
        self.steps().filter_map(|step| step.assumption.as_ref())
    }

    pub fn unfolds(&self) -> bool {
        self.steps().any(|step| step.unfolds)
    }

    pub fn assumes(&self, family: &str) -> bool {
        self.assumptions().any(|assumption| assumption.family.as_str() == family)
    }
}

fn replaced(term: &Expr, old: &Expr, new: &Expr) -> Expr {
    if term == old { new.clone() } else { term.map_args(|arg| replaced(arg, old, new)) }
}

impl Table<'_> {
    /// The versions of a site, which are derived when first asked for. The first is the site as written.
    pub fn versions(&mut self, id: SiteId) -> &[Version] {
        if self.sites[id.0].versions.is_none() {
            self.sites[id.0].versions = Some(self.generate(id));
        }
        self.known_versions(id)
    }

    pub(super) fn known_versions(&self, id: SiteId) -> &[Version] {
        self.site(id).1.versions.as_deref().unwrap_or_default()
    }

    fn generate(&mut self, id: SiteId) -> Vec<Version> {
        let (question, subject) = (self.site(id).0.clone(), self.subject(id));
        let (term, parameters) = (&question.term, &question.parameters);
        let goal = Goal { named: subject.name().is_some(), ..Goal::new(term, parameters) };
        let asks_again = |step: &Step| step.result.subterms().contains(term);
        let (tests, plain): (Vec<_>, Vec<_>) = self.rewriter.steps(goal).into_iter().partition(asks_again);
        let after_test = if tests.is_empty() { Vec::new() } else { self.rewriter.steps(Goal { tested: true, ..goal }) };
        let tested = tests.iter().cartesian_product(after_test.iter().filter(|step| !asks_again(step)));
        let tested =
            tested.map(|(test, step)| (Some(test.clone()), step.clone(), replaced(&test.result, term, &step.result)));
        let derivations = plain.into_iter().map(|step| (None, step.clone(), step.result)).chain(tested);

        let (template, children) = match subject {
            Subject::Anonymous if !is_query(term) => self.fold(term, parameters, true),
            _ => (term.clone(), Vec::new()),
        };
        let mut versions = vec![Version::as_written(template, children)];
        for (test, step, result) in derivations {
            let (template, children) = self.fold(&result, parameters, false);
            let version = Version { test, step: Some(step), template, children };
            // Nothing can improve on an answer that is exact and asks nothing more.
            if is_query(term) && version.children.is_empty() && version.assumptions().next().is_none() {
                versions.truncate(1);
                versions.push(version);
                break;
            }
            if !versions.iter().any(|other| other.template == version.template && other.children == version.children) {
                versions.push(version);
            }
        }
        versions
    }
}
