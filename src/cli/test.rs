//! `test`.

use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::folder::{files_beside, files_in};
use super::snapshot::{compare, snapshot_of};
use super::{Verdict, note, say};
use crate::Error;
use crate::jobs::{Model, Options, evaluate, load_script};
use crate::syntax::{Diagnostic, Language, plural};
use crate::theory::Value;

#[derive(Args)]
pub struct Test {
    /// Theories, scripts, or folders of them [default: the working folder]
    paths: Vec<PathBuf>,
    /// Write each script's snapshot, in place of comparing with it
    #[arg(long)]
    update: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Updated,
    Failed,
}

pub fn test(args: &Test, options: &Options) -> Verdict {
    let files = files(args)?;
    let is_alone = files.iter().filter(|file| !is_script(file)).count() == 1;
    let mut rows = Vec::new();
    for file in &files {
        let name = file.display().to_string();
        let results = match is_script(file) {
            true => compare(file, args.update, options)
                .map(|is_written| vec![(name.clone(), if is_written { Outcome::Updated } else { Outcome::Passed })]),
            false => test_items(file, &if is_alone { String::new() } else { format!("{name}: ") }, options),
        };
        match results {
            Ok(results) => rows.extend(results),
            Err(error) if files.len() == 1 && !is_script(file) => return Err(error),
            Err(error) => {
                note(error.report());
                rows.push((name, Outcome::Failed));
            }
        }
    }
    say(report(&rows, options.json))?;
    Ok(rows.iter().all(|row| row.1 != Outcome::Failed))
}

fn is_script(path: &Path) -> bool {
    Language::of(path) == Some(Language::Script)
}

/// The theories and scripts that the paths stand for, each once.
fn files(args: &Test) -> Result<Vec<PathBuf>, Error> {
    let (mut files, here) = (Vec::new(), [PathBuf::new()]);
    for path in if args.paths.is_empty() { &here } else { &args.paths[..] } {
        if Path::new(".").join(path).is_dir() {
            // A script that names no theory is a part of others.
            let is_whole = |script: &Path| load_script(script).ok().is_none_or(|loaded| loaded.0.theory.is_some());
            let found = files_in(path)?.into_iter().filter(|(file, language)| match language {
                Language::Script => is_whole(file) || snapshot_of(file).exists(),
                other => *other == Language::Theory,
            });
            let found = found.map(|file| file.0).sorted_by_key(|file| is_script(file)).collect_vec();
            if found.is_empty() {
                let folder = if args.paths.is_empty() { "this folder".into() } else { path.display().to_string() };
                return Err(Diagnostic::unplaced(format!("there is no theory or script in {folder}")).into());
            }
            files.extend(found);
            continue;
        }
        files.push(path.clone());
        if let (false, Ok(theory)) = (is_script(path), path.canonicalize()) {
            let is_tested = |script: &PathBuf| match load_script(script) {
                Ok((script, _)) => script.theory.and_then(|own| own.canonicalize().ok()).as_ref() == Some(&theory),
                // It may have named this theory until it was broken.
                Err(_) => snapshot_of(script).exists(),
            };
            let scripts = files_beside(path, Language::Script).unwrap_or_default().into_iter();
            files.extend(scripts.filter(|script| args.update || snapshot_of(script).exists()).filter(is_tested));
        }
    }
    Ok(files.into_iter().unique_by(|file| file.canonicalize().unwrap_or_else(|_| file.clone())).collect())
}

fn test_items(path: &Path, prefix: &str, options: &Options) -> Result<Vec<(String, Outcome)>, Error> {
    let model = Model::load(path)?;
    let tests = &model.theory.tests;
    let results = evaluate(&model, &tests.iter().map(|test| test.condition).collect_vec(), false, options)?;
    let rows = tests.iter().zip(results).map(|(test, result)| {
        let name = format!("{prefix}{}", test.text);
        let mistake = match result.map(|own| own.value) {
            Ok(Value::Word(1)) => return (name, Outcome::Passed),
            Ok(_) => {
                Diagnostic::new(model.theory.function(test.condition).body.span, format!("\"{}\" is false", test.text))
            }
            Err(mistake) => mistake.also_at(test.span, "in this test"),
        };
        note(mistake.render(&model.sources));
        (name, Outcome::Failed)
    });
    Ok(rows.collect())
}

fn report(rows: &[(String, Outcome)], as_json: bool) -> String {
    let failed = rows.iter().filter(|row| row.1 == Outcome::Failed).count();
    let passed = rows.len() - failed;
    if as_json {
        let tests = rows.iter().map(|(name, outcome)| match outcome {
            Outcome::Updated => json!({"name": name, "passed": true, "updated": true}),
            _ => json!({"name": name, "passed": *outcome == Outcome::Passed}),
        });
        return format!("{}\n", json!({"passed": passed, "failed": failed, "tests": tests.collect_vec()}));
    }
    let lines = rows.iter().map(|(name, outcome)| match outcome {
        Outcome::Passed => format!("ok     {name}\n"),
        Outcome::Updated => format!("wrote  {}\n", snapshot_of(Path::new(name)).display()),
        Outcome::Failed => format!("FAILED {name}\n"),
    });
    format!("{}{}: {passed} passed, {failed} failed\n", lines.format(""), plural(rows.len(), "test"))
}
