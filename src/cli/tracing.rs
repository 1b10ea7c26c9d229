//! `--trace`: what the rules did in a run.

use std::ops::{Deref, DerefMut};
use std::path::Path;

use serde_json::json;

use super::figures::right_aligned;
use super::note;
use crate::Error;
use crate::jobs::{Derivation, Options};
use crate::rewrite::{MAX_NEW_NODES, Rules};
use crate::syntax::plural;

/// However a command ends, what this derivation's rules did is told last.
pub struct Traced(Derivation, Tracing);

impl Traced {
    pub fn load(theory: Option<&Path>, script: Option<&Path>, options: &Options) -> Result<Self, Error> {
        Ok(Traced(Derivation::load(theory, script, options)?, Tracing::new(options)))
    }
}

impl Deref for Traced {
    type Target = Derivation;

    fn deref(&self) -> &Derivation {
        &self.0
    }
}

impl DerefMut for Traced {
    fn deref_mut(&mut self) -> &mut Derivation {
        &mut self.0
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        self.1.print(&self.0.rules);
    }
}

#[derive(Clone, Copy)]
pub struct Tracing {
    is_asked_for: bool,
    as_json: bool,
}

impl Tracing {
    pub fn new(options: &Options) -> Self {
        Tracing { is_asked_for: options.trace, as_json: options.json }
    }

    /// Unasked, it names only a rule of the user's that filled an e-graph.
    pub fn print(self, rules: &Rules) {
        let firings = rules.trace.firings();
        let is_idle = |name: &_| firings.iter().all(|own| own.0 != *name);
        let own: Vec<_> = rules.added().map(|stated| stated.item.name).collect();
        let rows =
            firings.iter().copied().chain(own.iter().copied().filter(is_idle).map(|name| (name, Default::default())));
        if self.is_asked_for && self.as_json {
            let rows = rows.map(|(name, own)| json!({"rule": name.as_str(), "fired": own.count, "nodes": own.nodes, "limits": own.limits}));
            return note(format!("{}\n", json!({"trace": rows.collect::<Vec<_>>()})));
        }
        if self.is_asked_for {
            let rows = rows.map(|(name, own)| vec![own.count.to_string(), own.nodes.to_string(), name.to_string()]);
            note(right_aligned(&["fired", "nodes added", "rule"], rows, 2) + "\n");
        }
        for (name, firing) in
            firings.iter().filter(|(name, firing)| firing.limits > 0 && (self.is_asked_for || own.contains(name)))
        {
            note(format!(
                "warning: rewriting stopped at its limit of {MAX_NEW_NODES} new nodes {}; the rule `{name}` added the most\n",
                plural(firing.limits, "time")
            ));
        }
    }
}
