//! `check`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::Options;
use super::{Verdict, note, say};
use crate::model::load_rules;
use crate::{Error, Model};

pub fn check(files: &[PathBuf], theory: Option<&Path>, options: &Options) -> Verdict {
    let is_rules = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"));
    let theories: Vec<_> = files.iter().filter(|path| !is_rules(path)).collect();
    // Rules that are checked along with one theory are taken to speak of it.
    let subject = match (theory, theories.as_slice()) {
        (Some(path), _) => Some(Model::load(path)?),
        (None, [only]) => Model::load(only).ok(),
        _ => None,
    };
    let check_file = |path: &PathBuf, rules: bool| -> Result<(), Error> {
        let mut sources = subject.as_ref().map(|model| model.sources.clone()).unwrap_or_default();
        match rules {
            true => load_rules(&mut sources, subject.as_ref().map(|model| &model.theory), std::slice::from_ref(path))
                .map(drop),
            false => Model::load(path).map(drop),
        }
    };
    let mut verdicts = Vec::new();
    for (path, rules) in
        files.iter().map(|path| (path, is_rules(path))).chain(options.rules.iter().map(|path| (path, true)))
    {
        verdicts
            .push((path.display().to_string(), check_file(path, rules).map_err(|error| note(error.report())).is_ok()));
    }
    say(match options.json {
        true => format!(
            "{}\n",
            json!({"files": verdicts.iter().map(|(file, ok)| json!({"file": file, "ok": ok})).collect::<Vec<_>>()})
        ),
        false => verdicts.iter().filter(|verdict| verdict.1).map(|(file, _)| format!("{file}: ok\n")).collect(),
    })?;
    Ok(verdicts.iter().all(|verdict| verdict.1))
}
