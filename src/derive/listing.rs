//! The version table as people read it: each function, its versions, and their derivation records.

use std::collections::VecDeque;
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;

use super::{Pick, Policy, SiteId, Strategy, Subject, Table, Version, placeholder, placeholder_number};
use crate::rewrite::{Fresh, Step, is_query, present, substitute};
use crate::syntax::{Expr, Name, Op, Operator};

const WIDTH: usize = 100;

/// How many sites of one body are written out. A user's rule can lead on for ever.
const MAX_PLACES: usize = 400;

#[derive(Serialize)]
pub struct Listing {
    pub functions: Vec<ListedFunction>,
}

#[derive(Serialize)]
pub struct ListedFunction {
    pub name: String,
    pub parameters: Vec<String>,
    pub versions: Vec<ListedVersion>,
    /// The questions inside its versions, each with the other rules that could answer it.
    pub places: Vec<Place>,
}

#[derive(Serialize)]
pub struct ListedVersion {
    /// The version that the steps start from.
    pub parent: Option<usize>,
    pub steps: Vec<ListedStep>,
    pub body: String,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct ListedStep {
    pub rule: String,
    /// `None` where the step is proved equal.
    pub family: Option<String>,
    pub assumption: Option<String>,
}

#[derive(Serialize)]
pub struct Place {
    pub question: String,
    pub rules: Vec<String>,
}

impl From<&Step> for ListedStep {
    fn from(step: &Step) -> Self {
        let family = step.assumption.as_ref().map(|assumption| assumption.family.to_string());
        ListedStep {
            rule: step.rule.to_string(),
            family,
            assumption: step.assumption.as_ref().map(|own| own.sentence.clone()),
        }
    }
}

/// Writes out a version, taking the first choice at each anonymous site in it.
struct Writer<'w, 't> {
    table: &'w mut Table<'t>,
    fresh: Fresh,
    steps: Vec<ListedStep>,
    /// The anonymous sites met, with the version taken at each.
    places: Vec<(SiteId, usize)>,
}

impl Table<'_> {
    /// Lists the decision and the functions below it. Variables are unfolded only in the first `depth` levels.
    pub fn listing(&mut self, depth: usize) -> Listing {
        let mut levels = IndexMap::from([(Table::ROOT, 0)]);
        let mut functions = Vec::new();
        while let Some((&site, &level)) = levels.get_index(functions.len()) {
            let mut callees = Vec::new();
            functions.push(self.list_function(site, level <= depth, &mut callees));
            for callee in callees {
                levels.entry(callee).or_insert(level + 1);
            }
        }
        Listing { functions }
    }

    fn list_function(&mut self, site: SiteId, unfold: bool, callees: &mut Vec<SiteId>) -> ListedFunction {
        let (all, parameters) = (self.versions(site).to_vec(), self.site(site).0.parameters.clone());
        let locals = parameters.iter().map(|parameter| parameter.0).collect_vec();
        let is_restricted = self.strategy == Strategy::B && matches!(self.subject(site), Subject::Variable(_));
        let generated = self.generated(site, unfold.into());
        let is_listed = |(index, version): &(usize, &Version)| match is_restricted {
            _ if version.step.is_none() => true,
            true => generated.contains(&Pick::Version(*index)),
            false => unfold || version.children.is_empty(),
        };
        let (mut versions, mut places) = (Vec::new(), Vec::new());
        if site == Table::ROOT {
            versions.push(ListedVersion {
                parent: None,
                steps: Vec::new(),
                body: self.show(&locals, &self.site(site).0.term),
            });
        }
        for (_, version) in all.iter().enumerate().filter(is_listed) {
            let mut writer = Writer {
                table: self,
                fresh: Fresh::beyond([]).avoiding(locals.clone()),
                steps: Vec::new(),
                places: Vec::new(),
            };
            let term = writer.version(version, Vec::new());
            let Writer { steps, places: met, .. } = writer;
            let called =
                term.subterms().filter_map(|call| Some((call.op(), SiteId(placeholder_number(call)?)))).collect_vec();
            let scope =
                called.iter().map(|&(op, callee)| (op, self.site(callee).1.result.clone())).chain(parameters.clone());
            let term = if steps.is_empty() { term } else { self.rewriter.simplify(&term, &scope.collect_vec()) };
            callees.extend(term.subterms().filter_map(placeholder_number).map(SiteId));
            places.extend(met);
            let parent = (!versions.is_empty()).then_some(0);
            versions.push(ListedVersion {
                parent,
                steps: steps.into_iter().unique().collect(),
                body: self.show(&locals, &term),
            });
        }
        let names = present(&locals, &self.site(site).0.term, &|_| false).0;
        let parameters = names.iter().zip(&parameters).map(|(name, (_, ty))| format!("{name}: {ty}")).collect();
        let places = places.into_iter().unique().filter_map(|(place, taken)| self.list_place(place, taken)).collect();
        ListedFunction { name: self.listed_name(site), parameters, versions, places }
    }

    /// Each step that applies `rule` somewhere in the richest theory, with the places that lead to it.
    pub fn applications(&mut self, rule: &str) -> Vec<(Vec<String>, Operator)> {
        let root = self.default_choice(Table::ROOT, &[], Policy::RICH);
        let (mut functions, mut met, mut found) = (VecDeque::from([(root, Vec::new())]), IndexSet::new(), Vec::new());
        while let Some((function, path)) = functions.pop_front() {
            let mut places = Vec::new();
            self.places_in(function, &[], &mut places);
            for (place, id, _) in places {
                let (site, path) = (self.choice(id).site, [&path[..], &[place]].concat());
                let operators =
                    (0..self.known_versions(site).len()).map(|index| self.operator(site, Pick::Version(index)));
                found.extend(
                    operators
                        .filter(|own| own.rule == rule || own.test.as_deref() == Some(rule))
                        .map(|operator| (path.clone(), operator)),
                );
                functions.extend((self.is_named(site) && met.insert(site)).then_some((id, path)));
            }
        }
        found
    }

    fn list_place(&self, place: SiteId, taken: usize) -> Option<Place> {
        let others = self.known_versions(place).iter().enumerate().filter(|(index, _)| *index != taken);
        let rules =
            others.filter_map(|(_, version)| Some(version.step.as_ref()?.rule.to_string())).unique().collect_vec();
        let question = self.site(place).0;
        let locals = question.parameters.iter().map(|parameter| parameter.0).collect_vec();
        (!rules.is_empty())
            .then(|| Place { question: present(&locals, &question.term, &|_| false).1.to_string(), rules })
    }

    /// Sites that differ only in whether anything is given would have the same name.
    fn listed_name(&self, site: SiteId) -> String {
        let term = &self.site(site).0.term;
        let ungiven = is_query(term) && term.args()[1].args().is_empty();
        format!("{}{}", if ungiven { "prior_" } else { "" }, self.base_name(site))
    }

    fn show(&self, locals: &[Op], term: &Expr) -> String {
        let named = self.with_names(term, &|number| Name::new(&self.listed_name(SiteId(number))));
        format!("{:WIDTH$}", present(locals, &named, &|name| self.rewriter.theory.symbol(name).is_some()).1)
    }
}

impl Writer<'_, '_> {
    fn version(&mut self, version: &Version, replacements: Vec<(Op, Expr)>) -> Expr {
        self.steps.extend(version.steps().map(ListedStep::from));
        let template = substitute(&version.template, replacements, &mut self.fresh);
        self.children(&template, &version.children)
    }

    fn children(&mut self, template: &Expr, children: &[SiteId]) -> Expr {
        let term = template.map_args(|arg| self.children(arg, children));
        let Some(site) = placeholder_number(&term).map(|number| children[number]) else { return term };
        if self.table.subject(site).name().is_some() {
            return placeholder(site.0, term.args().to_vec());
        }
        let taken = if self.places.len() < MAX_PLACES {
            self.table.default_pick(site, &[], Policy::RICH)
        } else {
            Pick::Version(0)
        };
        let taken = if let Pick::Version(index) = taken { index } else { 0 };
        self.places.push((site, taken));
        let version = self.table.versions(site)[taken].clone();
        let parameters =
            self.table.site(site).0.parameters.iter().map(|parameter| Expr::leaf(parameter.0)).collect_vec();
        let locals = parameters.iter().map(|parameter| self.fresh.like(parameter)).collect_vec();
        let body = self.version(&version, parameters.iter().map(Expr::op).zip(locals.clone()).collect());
        locals.into_iter().zip(term.args()).rev().fold(body, |body, (local, arg)| match arg.op() {
            Op::Local(..) => substitute(&body, vec![(local.op(), arg.clone())], &mut self.fresh),
            _ => Expr::new(Op::Let, [local, arg.clone(), body]),
        })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, function) in self.functions.iter().enumerate() {
            writeln!(f, "{}{}({})", if index == 0 { "" } else { "\n" }, function.name, function.parameters.join(", "))?;
            for (number, version) in function.versions.iter().enumerate() {
                match version.parent {
                    None => writeln!(f, "  #{number} as written")?,
                    Some(parent) if version.steps.is_empty() => writeln!(f, "  #{number} from #{parent} by folding")?,
                    Some(parent) => writeln!(
                        f,
                        "  #{number} from #{parent} by {}",
                        version.steps.iter().map(|step| &step.rule).unique().join(", ")
                    )?,
                }
                for (family, sentence) in
                    version.steps.iter().filter_map(|step| step.family.as_ref().zip(step.assumption.as_ref()))
                {
                    writeln!(f, "     assumes ({family}) {sentence}")?;
                }
                writeln!(f, "     = {}", version.body.replace('\n', "\n       "))?;
            }
            for place in &function.places {
                writeln!(f, "  at {}\n     also {}", place.question, place.rules.join(", "))?;
            }
        }
        Ok(())
    }
}
