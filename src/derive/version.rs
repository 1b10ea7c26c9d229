//! Makes the versions of a site: `GENERATE`, of Figure 2-23 in Ellman's thesis, with the rules as its operators.

use itertools::Itertools;

use super::fold::place;
use super::replay::{AS_WRITTEN, RECUR};
use super::{Pick, Question, SiteId, Subject, Table};
use crate::rewrite::{Fresh, Goal, Resolver, Step, is_query, replaced};
use crate::syntax::{Assumption, Expr, Op, Operator, Scoped, Sources, is_written_as, parse_expr};

/// One way to answer a site, with the record of how it was derived from the site as written.
#[derive(Clone)]
pub struct Version {
    /// The if-known test that it starts with, if any, and the step that answers what is left.
    pub test: Option<Step>,
    pub step: Option<Step>,
    /// Its body, with a placeholder for each of `children`.
    pub template: Expr,
    pub children: Vec<SiteId>,
    /// What scripts call each of them.
    pub places: Vec<String>,
    /// How many others the same rules make of the same part, before this one.
    pub variant: usize,
    /// Whether it is there only because a script or the search has asked for it.
    pub is_added: bool,
}

/// The families whose versions are taken only when asked for, so that what a script leaves unsaid keeps its meaning.
const OPTIONAL: [&str; 11] = ["MC", "BR", "SP", "MV", "CB", "EG", "FP", "DL", "SL", "FW", "EF"];

impl Version {
    pub(super) fn as_written(template: Expr) -> Self {
        Version {
            test: None,
            step: None,
            template,
            children: Vec::new(),
            places: Vec::new(),
            variant: 0,
            is_added: false,
        }
    }

    fn is_same(&self, other: &Version) -> bool {
        self.template == other.template && self.children == other.children
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.test.iter().chain(&self.step)
    }

    pub fn assumptions(&self) -> impl Iterator<Item = &Assumption> {
        self.steps().filter_map(|step| step.assumption.as_ref())
    }

    pub fn unfolds(&self) -> bool {
        self.steps().any(|step| step.unfolded.is_some())
    }

    /// Whether it leaves part of its question out, and does not just estimate it.
    pub fn ignores(&self) -> bool {
        self.assumes("FI") || self.assumes("AA")
    }

    /// Whether it only puts its question in another way.
    pub fn restates(&self) -> bool {
        self.assumptions().next().is_none() && super::placeholder_number(&self.template).is_some()
    }

    /// Its family, if that is one of those that no default takes.
    pub fn optional_family(&self) -> Option<&'static str> {
        OPTIONAL.into_iter().find(|family| self.assumes(family))
    }

    pub fn assumes(&self, family: &str) -> bool {
        self.assumptions().any(|assumption| assumption.family.as_str() == family)
    }
}

/// The name of a version, but for its ordinal.
fn operator_of(version: &Version) -> Operator {
    let Some(step) = &version.step else { return Operator { rule: AS_WRITTEN.into(), ..Operator::default() } };
    let (test, rule) = (version.test.as_ref().map(|test| test.rule.to_string()), step.rule.to_string());
    Operator {
        test,
        rule,
        part: step.part.as_ref().map(place),
        constant: step.constant.as_ref().map(place),
        ordinal: None,
    }
}

/// Whether a script's operator could mean this one. What it leaves out may be anything.
fn could_mean(written: &Operator, own: &Operator) -> bool {
    let agrees = |written: &Option<String>, own: &Option<String>| {
        written.as_ref().is_none_or(|written| own.as_ref().is_some_and(|own| is_written_as(written, own)))
    };
    written.test == own.test
        && written.rule == own.rule
        && agrees(&written.part, &own.part)
        && agrees(&written.constant, &own.constant)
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

    pub fn picked(&self, site: SiteId, pick: Pick) -> Option<&Version> {
        if let Pick::Version(index) = pick { Some(&self.known_versions(site)[index]) } else { None }
    }

    pub(super) fn places(&self, site: SiteId, pick: Pick) -> &[String] {
        self.picked(site, pick).map_or(&[], |version| &version.places)
    }

    /// What a script writes for this pick.
    pub fn operator(&self, site: SiteId, pick: Pick) -> Operator {
        let Pick::Version(index) = pick else { return Operator { rule: RECUR.into(), ..Operator::default() } };
        let (versions, own) = (self.known_versions(site), operator_of(&self.known_versions(site)[index]));
        let earlier = versions[..index].iter().filter(|other| could_mean(&own, &operator_of(other))).count();
        Operator { ordinal: (earlier > 0).then_some(earlier + 1), ..own }
    }

    /// The version that a script means. One that only a script can ask for is added to the site.
    pub(super) fn version_by(&mut self, site: SiteId, operator: &Operator) -> Option<usize> {
        let nth = operator.ordinal.unwrap_or(1).checked_sub(1)?;
        if let Some(known) =
            self.versions(site).iter().positions(|version| could_mean(operator, &operator_of(version))).nth(nth)
        {
            return Some(known);
        }
        let constant = match &operator.constant {
            Some(text) => Some(self.term_at(site, text)?),
            None => None,
        };
        let unnamed = Operator { constant: None, ..operator.clone() };
        let is_meant = |version: &Version| {
            could_mean(&unnamed, &operator_of(version))
                && version.steps().any(|step| step.constant.is_some()) == constant.is_some()
        };
        // All are added, so that each has the same ordinal whichever was asked for first.
        let meant = self.derivations(site, true, constant.as_ref()).into_iter().filter(is_meant).collect_vec();
        let versions = self.sites[site.0].versions.as_mut()?;
        let add = |version: Version| {
            let same = |other: &Version| other.is_same(&version) && operator_of(other) == operator_of(&version);
            versions.iter().position(same).unwrap_or_else(|| {
                versions.push(Version { is_added: true, ..version });
                versions.len() - 1
            })
        };
        meant.into_iter().map(add).collect_vec().get(nth).copied()
    }

    /// The term for some text that may use a site's parameters.
    fn term_at(&self, site: SiteId, text: &str) -> Option<Expr> {
        let (question, mut sources) = (self.site(site).0, Sources::default());
        let (file, locals) = (sources.add("", text), question.parameters.iter().map(|parameter| parameter.0));
        let bound = locals
            .clone()
            .filter_map(|op| if let Op::Local(name, _) = op { Some((Op::Name(name), Expr::leaf(op))) } else { None })
            .collect();
        let fresh = &mut Fresh::beyond([&question.term]).avoiding(locals);
        Some(Resolver { theory: Some(self.rewriter.theory), fresh, bound }.visit(&parse_expr(&sources, file).ok()?))
    }

    fn derivations(&mut self, id: SiteId, scripted: bool, constant: Option<&Expr>) -> Vec<Version> {
        if id == Table::ROOT {
            return constant.and_then(|keep| self.shortlist(keep)).into_iter().collect();
        }
        let Question { term, parameters } = &self.site(id).0.clone();
        let goal = Goal { named: self.is_named(id), scripted, constant, ..Goal::new(term, parameters) };
        let asks_again = |step: &Step| step.result.subterms().contains(term);
        let (tests, plain): (Vec<_>, Vec<_>) = self.rewriter.steps(goal).into_iter().partition(asks_again);
        let after_test = if tests.is_empty() { Vec::new() } else { self.rewriter.steps(Goal { tested: true, ..goal }) };
        let tested = tests.iter().cartesian_product(after_test.iter().filter(|step| !asks_again(step)));
        let tested =
            tested.map(|(test, step)| (Some(test.clone()), step.clone(), replaced(&test.result, term, &step.result)));
        let all = plain.into_iter().map(|step| (None, step.clone(), step.result)).chain(tested);
        let mut versions = Vec::<Version>::new();
        for (test, step, result) in all {
            let version = Version { test, step: Some(step), ..self.fold(&result, parameters, false) };
            let kind = |own: &Version| {
                own.steps().map(|step| (step.rule, step.part.clone(), step.constant.clone())).collect_vec()
            };
            let alike = versions.iter().filter(|other| kind(other) == kind(&version)).collect_vec();
            if !alike.iter().any(|other| other.is_same(&version)) {
                versions.push(Version { variant: alike.len(), ..version });
            }
        }
        versions
    }

    fn generate(&mut self, id: SiteId) -> Vec<Version> {
        let Question { term, parameters } = &self.site(id).0.clone();
        let is_plain = self.subject(id) == Subject::Anonymous && !is_query(term);
        let mut versions =
            vec![if is_plain { self.fold(term, parameters, true) } else { Version::as_written(term.clone()) }];
        for version in self.derivations(id, false, None) {
            // Nothing can improve on an answer that is exact and asks nothing more.
            if is_query(term) && version.children.is_empty() && version.assumptions().next().is_none() {
                versions.truncate(1);
                versions.push(version);
                break;
            }
            if !versions.iter().any(|other| other.is_same(&version)) {
                versions.push(version);
            }
        }
        versions
    }
}
