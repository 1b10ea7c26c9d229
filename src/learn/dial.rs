//! The weights of a theory that can be set.

use super::moves::{self, Move};
use crate::derive::{ChoiceId, Pick, SiteId, Table, Version};
use crate::rewrite::Knob;

/// The most weights that are tried at once, shallowest first.
const MAX_DIALS: usize = 24;

/// A weight that the uses of one version have, or would have with the version `pick` in its place.
#[derive(Clone, Copy)]
pub struct Dial {
    pub site: SiteId,
    pub used: Pick,
    pub pick: Pick,
    pub start: f64,
    /// Whether `pick` gives the same values as `used`, at the start.
    pub is_neutral: bool,
}

impl Dial {
    pub fn set(&self, table: &mut Table, value: f64) -> Option<Move> {
        Some(Move::replacing(self.site, self.used, table.retuned(self.site, self.pick, value)?))
    }

    /// `root` with this weight at `value`, if it can be.
    pub fn set_in(&self, table: &mut Table, root: ChoiceId, value: f64) -> ChoiceId {
        self.set(table, value).and_then(|step| moves::apply(table, root, &step)).unwrap_or(root)
    }
}

pub fn dials(table: &mut Table, root: ChoiceId) -> Vec<Dial> {
    let weight = |version: &Version| version.knob().filter(|knob| knob.0 == Knob::Weight).map(|knob| knob.1);
    let mut dials = Vec::new();
    for (site, used) in table.picks_below(root) {
        let Some(own) = table.picked(site, used).filter(|own| own.step.is_some()).cloned() else { continue };
        if let Some(start) = weight(&own) {
            dials.push(Dial { site, used, pick: used, start, is_neutral: true });
        } else if own.optional_family().is_none() {
            let is_alike =
                |other: &Version| other.children == own.children && other.test.is_some() == own.test.is_some();
            let others =
                table.versions(site).iter().enumerate().filter(|(_, other)| !other.is_added && is_alike(other));
            let weighted = others.filter(|(_, other)| other.assumes("FW") || own.children.is_empty());
            let dial = |(index, other): (usize, &Version)| {
                let is_neutral = other.assumes("FW") && !own.assumes("CC");
                Some(Dial { site, used, pick: Pick::Version(index), start: weight(other)?, is_neutral })
            };
            // A constant is offered at several values, and one is enough.
            dials.extend(weighted.filter_map(dial).take(if own.children.is_empty() { 1 } else { usize::MAX }));
        }
    }
    dials.truncate(MAX_DIALS);
    dials
}
