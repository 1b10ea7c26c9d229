//! What `derive`, `learn` and `explain` start from: a theory, its rules, its decision, and perhaps a script.

use std::path::{Path, PathBuf};

use super::args::Options;
use super::tracing::Tracing;
use super::verifying::trusted_rules;
use crate::derive::{Strategy, Table};
use crate::model::load_script;
use crate::rewrite::Rules;
use crate::syntax::{Diagnostic, Script, Sources};
use crate::theory::Decision;
use crate::{Error, Model};

pub struct Derivation {
    pub model: Model,
    pub rules: Rules,
    pub decision: Decision,
    /// Its head has what the options add. Without a script it has no steps.
    pub script: Script,
    script_sources: Sources,
    tracing: Tracing,
}

/// However a command ends, what its rules did is told last.
impl Drop for Derivation {
    fn drop(&mut self) {
        self.tracing.print(&self.rules);
    }
}

impl Derivation {
    /// The theory and the options come before what the script says.
    pub fn load(theory: Option<&Path>, script: Option<&Path>, options: &Options) -> Result<Self, Error> {
        let (mut script, script_sources) = script.map(load_script).transpose()?.unwrap_or_default();
        script.theory = theory.map(PathBuf::from).or(script.theory);
        script.decision = options.decide.clone().or(script.decision);
        script.rules.extend(options.rules.iter().cloned());
        script.without.extend(options.without.iter().cloned());
        let nameless = || Diagnostic::unplaced("the script names no theory").hint("start it with `theory \"FILE\"`");
        let mut model = Model::load(script.theory.as_deref().ok_or_else(nameless)?)?;
        let rules = trusted_rules(&mut model, &script.rules, &script.without, options)?;
        let decision = model.theory.decision(script.decision.as_deref())?;
        Ok(Derivation { model, rules, decision, script, script_sources, tracing: Tracing::new(options) })
    }

    pub fn table(&self, strategy: Strategy) -> Table<'_> {
        Table::new(&self.model.theory, &self.rules, self.decision, strategy)
    }

    pub fn script_error(&self, mistake: Diagnostic) -> Error {
        Error::new(&self.script_sources, [mistake])
    }
}
