//! What `derive`, `learn` and `explain` start from: a theory, its rules, its decision, and perhaps a script.

use std::path::{Path, PathBuf};

use super::{Model, Options, load_script, trusted_rules};
use crate::Error;
use crate::derive::{ChoiceId, Strategy, Table};
use crate::rewrite::Rules;
use crate::syntax::{Diagnostic, Script, Sources};
use crate::theory::Decision;

/// A script whose head has what the options add. Without a file it has no steps.
pub struct Recipe {
    pub script: Script,
    sources: Sources,
}

impl Recipe {
    /// The theory and the options come before what the script says.
    pub fn load(theory: Option<&Path>, script: Option<&Path>, options: &Options) -> Result<Self, Error> {
        let (mut script, sources) = script.map(load_script).transpose()?.unwrap_or_default();
        script.theory = theory.map(PathBuf::from).or(script.theory);
        script.decision = options.decide.clone().or(script.decision);
        script.rules.extend(options.rules.iter().cloned());
        script.without.extend(options.without.iter().cloned());
        Ok(Recipe { script, sources })
    }

    pub fn error(&self, mistake: Diagnostic) -> Error {
        Error::new(&self.sources, [mistake])
    }
}

pub struct Derivation {
    pub model: Model,
    pub rules: Rules,
    pub decision: Decision,
    pub recipe: Recipe,
}

impl Derivation {
    pub fn load(theory: Option<&Path>, script: Option<&Path>, options: &Options) -> Result<Self, Error> {
        let recipe = Recipe::load(theory, script, options)?;
        let nameless = || Diagnostic::unplaced("the script names no theory").hint("start it with `theory \"FILE\"`");
        Derivation::new(Model::load(recipe.script.theory.as_deref().ok_or_else(nameless)?)?, recipe, options)
    }

    pub fn new(mut model: Model, recipe: Recipe, options: &Options) -> Result<Self, Error> {
        let rules = trusted_rules(&mut model, &recipe.script.rules, &recipe.script.without, options)?;
        let decision = model.theory.decision(recipe.script.decision.as_deref())?;
        Ok(Derivation { model, rules, decision, recipe })
    }

    pub fn table(&self, strategy: Strategy) -> Table<'_> {
        Table::new(&self.model.theory, &self.rules, self.decision, strategy)
    }

    /// The theory in `table` that the script derives.
    pub fn replay(&self, table: &mut Table) -> Result<ChoiceId, Error> {
        table.replay(&self.recipe.script).map_err(|mistake| self.recipe.error(mistake))
    }
}
