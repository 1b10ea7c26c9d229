//! What a derived theory rests on, and the steps that led to it.

use indexmap::IndexSet;
use itertools::Itertools;
use serde::Serialize;

use super::fold::place;
use super::knobs::OPTIONS;
use super::{Choice, ChoiceId, Pick, Table};
use crate::rewrite::shown;
use crate::syntax::{Expr, Item, Name};

#[derive(Serialize)]
pub struct Explanation {
    /// The definitions of the original that were unfolded, those that are used as they are, and the rest.
    pub unfolded: Vec<String>,
    pub borrowed: Vec<String>,
    pub unused: Vec<String>,
    pub functions: Vec<ExplainedFunction>,
}

#[derive(Serialize)]
pub struct ExplainedFunction {
    pub name: String,
    pub steps: Vec<ExplainedStep>,
    /// What the steps add up to, and then each rewrite of that, from the e-graph's proof.
    pub body: String,
    pub simplifications: Vec<Simplification>,
}

#[derive(Serialize)]
pub struct ExplainedStep {
    pub place: String,
    pub operator: String,
    /// Empty where the step is proved equal.
    pub assumptions: Vec<String>,
}

#[derive(Serialize)]
pub struct Simplification {
    pub rule: String,
    pub from: String,
    pub to: String,
}

impl Table<'_> {
    pub fn explain(&self, root: ChoiceId) -> Explanation {
        let (theory, derived) = (self.rewriter.theory, self.derive(root));
        let below = self.all_below(root);
        let unfolded_by = |&id: &ChoiceId| self.version(self.choice(id))?.steps().find_map(|step| step.unfolded);
        let unfolded: IndexSet<Name> =
            std::iter::once(self.decision.name).chain(below.iter().filter_map(unfolded_by)).collect();
        let defined = |items: &[Item]| {
            items
                .iter()
                .filter_map(Item::definition)
                .filter(|own| own.body.is_some())
                .map(|own| own.name)
                .unique()
                .collect_vec()
        };
        let kept = defined(&derived.items);
        let others = defined(&theory.items).into_iter().filter(|name| !unfolded.contains(name));
        let (borrowed, unused): (Vec<_>, Vec<_>) = others.partition(|name| kept.contains(name));
        let names = |names: Vec<Name>| names.iter().map(Name::to_string).collect();
        let functions =
            derived.functions.iter().map(|&(name, id)| self.explain_function(name, id, &derived.functions)).collect();
        Explanation {
            unfolded: names(unfolded.into_iter().collect()),
            borrowed: names(borrowed),
            unused: names(unused),
            functions,
        }
    }

    fn explain_function(&self, name: Name, id: ChoiceId, functions: &[(Name, ChoiceId)]) -> ExplainedFunction {
        let own = self.choice(id);
        let own_place = match own.site {
            Table::ROOT => (own.pick != Pick::Version(0)).then(|| OPTIONS.into()),
            site => Some(place(&self.site(site).0.term)),
        };
        let mut steps = Vec::from_iter(own_place.map(|place| self.explain_step(&place, own)));
        self.steps_in(id, functions, &mut steps);
        let show = |term: &Expr| {
            let named = self.with_names(term, &|number| {
                let callee = self.choice(ChoiceId(number));
                functions
                    .iter()
                    .find(|function| function.1.0 == number)
                    .map_or_else(|| self.base_name(callee.site), |function| function.0)
            });
            shown(&named, &|name| self.original().symbol(name).is_some())
        };
        let (term, scope, _) = self.expanded(id);
        let proof = self.rewriter.proof(&term, &scope).into_iter();
        let simplifications =
            proof.map(|(rule, from, to)| Simplification { rule, from: show(&from), to: show(&to) }).collect();
        ExplainedFunction { name: name.to_string(), steps, body: show(&term), simplifications }
    }

    /// The steps in a function's body, with those of the functions that were written out in it.
    fn steps_in(&self, id: ChoiceId, functions: &[(Name, ChoiceId)], steps: &mut Vec<ExplainedStep>) {
        let choice = self.choice(id);
        for (&child, place) in choice.children.iter().zip(self.places(choice.site, choice.pick)) {
            if functions.iter().all(|function| function.1 != child) && self.is_written_out(child) {
                let is_kept = self.choice(child).pick == Pick::Version(0) && !self.choice(child).children.is_empty();
                steps.extend((!is_kept).then(|| self.explain_step(place, self.choice(child))));
                self.steps_in(child, functions, steps);
            }
        }
    }

    fn explain_step(&self, place: &str, choice: &Choice) -> ExplainedStep {
        let assumptions = self.version(choice).into_iter().flat_map(|version| version.assumptions());
        let assumptions =
            assumptions.map(|assumption| format!("{}: {}", assumption.family, assumption.sentence)).collect();
        ExplainedStep {
            place: place.into(),
            operator: self.operator(choice.site, choice.pick).to_string(),
            assumptions,
        }
    }
}
