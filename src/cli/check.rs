//! `check`.

use std::path::{Path, PathBuf};

use indicatif::HumanCount;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{Verdict, note, say};
use crate::Error;
use crate::jobs::{Model, Options, read_rules, verify};
use crate::syntax::{Diagnostic, MAX_MISTAKES, Sources, plural};
use crate::verify::{self, Kind, Report};

/// What was found in one file.
struct Checked {
    sources: Sources,
    /// Those that were found by reading it.
    mistakes: Vec<Diagnostic>,
    reports: Vec<Report>,
}

pub fn check(files: &[PathBuf], theory: Option<&Path>, options: &Options) -> Verdict {
    let is_rules = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"));
    let theories: Vec<_> = files.iter().filter(|path| !is_rules(path)).collect();
    // Rules that are checked along with one theory are taken to speak of it.
    let subject = match (theory, theories.as_slice()) {
        (Some(path), _) => Some(Model::load(path)?),
        (None, [only]) => Model::load(only).ok(),
        _ => None,
    };
    let mut verdicts = Vec::new();
    for (path, rules) in
        files.iter().map(|path| (path, is_rules(path))).chain(options.rules.iter().map(|path| (path, true)))
    {
        let checked = if rules { check_rules(path, subject.as_ref(), options) } else { check_theory(path, options) };
        let checked = checked.map_err(|error| note(error.report())).ok();
        let ok = checked.as_ref().is_some_and(|checked| checked.print(options));
        say(if ok && !options.json { format!("{}: ok\n", path.display()) } else { String::new() })?;
        let mut verdict = json!({"file": path.display().to_string(), "ok": ok});
        if let Some(checked) = checked.filter(|checked| !checked.reports.is_empty()) {
            verdict["rules"] = checked.reports.iter().map(as_json).collect();
        }
        verdicts.push(verdict);
    }
    say(if options.json { format!("{}\n", json!({"files": verdicts})) } else { String::new() })?;
    Ok(verdicts.iter().all(|verdict| verdict["ok"] == true))
}

fn check_theory(path: &Path, options: &Options) -> Result<Checked, Error> {
    let Model { theory, sources, .. } = Model::load(path)?;
    Ok(Checked { sources, mistakes: Vec::new(), reports: verify(Some(&theory), &[], true, options)? })
}

/// A mistake in one rule does not keep the others from being tested.
fn check_rules(path: &PathBuf, subject: Option<&Model>, options: &Options) -> Result<Checked, Error> {
    let (mut sources, theory) =
        (subject.map(|model| model.sources.clone()).unwrap_or_default(), subject.map(|model| &model.theory));
    let (rules, mistakes) = read_rules(Default::default(), &mut sources, theory, std::slice::from_ref(path))?;
    let stated = rules.added().filter(|stated| !options.without.contains(&stated.item.name.to_string())).collect_vec();
    Ok(Checked { reports: verify(theory, &stated, false, options)?, sources, mistakes })
}

impl Checked {
    /// Returns whether all is well.
    fn print(&self, options: &Options) -> bool {
        let found = self.reports.iter().filter_map(|report| report.mistake.as_ref());
        let mistakes = self.mistakes.iter().chain(found).map(|mistake| (mistake, "error")).collect_vec();
        let warnings = self.reports.iter().flat_map(|report| &report.warnings).map(|warning| (warning, "warning"));
        for (finding, severity) in mistakes
            .iter()
            .copied()
            .chain(warnings)
            .sorted_by_key(|(own, _)| (own.span.file, own.span.start))
            .take(MAX_MISTAKES)
        {
            note(finding.render(&self.sources).replacen("error", severity, 1));
        }
        let passed = self
            .reports
            .iter()
            .filter(|own| own.kind != Kind::Assume && own.verdict == verify::Verdict::Passed)
            .collect_vec();
        if let Some(first) = passed.first().filter(|_| !options.json) {
            let noun = if first.kind == Kind::Also { "`also` definition" } else { "rule" };
            let tests = HumanCount(passed.iter().map(|report| report.tests as u64).sum());
            note(format!("{} held on {tests} tests; that is not a proof\n", plural(passed.len(), noun)));
        }
        mistakes.is_empty()
    }
}

fn as_json(report: &Report) -> Json {
    json!({
        "name": report.name.as_str(),
        "kind": report.kind,
        "verdict": report.verdict,
        "tests": report.tests,
        "counterexample": report.counterexample,
        "warnings": report.warnings.iter().map(|warning| &warning.message).collect_vec(),
    })
}
