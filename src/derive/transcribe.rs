//! Writes a tree of choices as a script, which says only where it differs from the richest theory.

use super::knobs::OPTIONS;
use super::{Choice, ChoiceId, Pick, Policy, SiteId, Table};
use crate::syntax::{Operator, ScriptStep, Span};

impl Table<'_> {
    /// The steps that replay to this theory.
    pub fn script_of(&mut self, root: ChoiceId) -> Vec<ScriptStep> {
        let pick = Some(self.choice(root).pick).filter(|&pick| pick != Pick::Version(0));
        let shortlist = pick.map(|pick| step(OPTIONS, None, vec![self.operator(Table::ROOT, pick)], Vec::new()));
        shortlist.into_iter().chain(self.steps_inside(root, &[])).collect()
    }

    fn steps_inside(&mut self, function: ChoiceId, above: &[SiteId]) -> Vec<ScriptStep> {
        let mut places = Vec::new();
        self.places_in(function, above, &mut places);
        let mut steps = Vec::new();
        for (index, (place, id, above)) in places.iter().enumerate() {
            let Choice { site, pick, .. } = *self.choice(*id);
            if *id == self.default_choice(site, above, Policy::RICH) {
                continue;
            }
            let alike = |places: &[(String, ChoiceId, _)]| places.iter().filter(|other| other.0 == *place).count();
            let operators = Vec::from_iter(
                (pick != self.default_pick(site, above, Policy::RICH)).then(|| self.operator(site, pick)),
            );
            let inside = if self.is_named(site) { self.steps_inside(*id, above) } else { Vec::new() };
            let ordinal = (alike(&places) > 1).then(|| alike(&places[..=index]));
            let step = step(place, ordinal, operators, inside);
            steps.extend((!step.operators.is_empty() || !step.inside.is_empty()).then_some(step));
        }
        steps
    }

    /// The places of one function in the order that a replay meets them, each with its choice and what is above it.
    pub(super) fn places_in(&self, id: ChoiceId, above: &[SiteId], places: &mut Vec<(String, ChoiceId, Vec<SiteId>)>) {
        let choice = self.choice(id);
        let below = self.above_children(choice.site, choice.pick, above);
        for (&child, place) in choice.children.iter().zip(self.places(choice.site, choice.pick)) {
            places.push((place.clone(), child, below.clone()));
            if !self.is_named(self.choice(child).site) {
                self.places_in(child, &below, places);
            }
        }
    }
}

fn step(place: &str, ordinal: Option<usize>, operators: Vec<Operator>, inside: Vec<ScriptStep>) -> ScriptStep {
    ScriptStep { every: false, place: place.into(), ordinal, operators, label: None, inside, span: Span::NOWHERE }
}
