//! `new`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::output::Draft;
use super::{Verdict, say};
use crate::jobs::Options;
use crate::syntax::{Diagnostic, Language};

const THEORY: &str = include_str!("../../domains/starter/starter.theory");
const EXAMPLES: &str = include_str!("../../domains/starter/examples.jsonl");

pub fn new(name: &Path, options: &Options) -> Verdict {
    let folder = if Language::of(name) == Some(Language::Theory) { name.with_extension("") } else { name.to_owned() };
    // `.` has a name only once it is resolved.
    let stem = folder.file_name().map(PathBuf::from).or_else(|| Some(folder.canonicalize().ok()?.file_name()?.into()));
    let nameless = || Diagnostic::unplaced(format!("cannot name a theory after {}", name.display()));
    let theory = stem.ok_or_else(nameless)?.with_added_extension("theory");
    let files = [(folder.join(&theory), THEORY), (folder.join("examples.jsonl"), EXAMPLES)];
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let mistake = Diagnostic::unplaced(format!("will not write over {}", taken.display()));
        return Err(mistake.hint("choose another name").into());
    }
    let drafts: Vec<_> = files.iter().map(|(path, text)| Draft::new(path, text)).try_collect()?;
    drafts.into_iter().try_for_each(Draft::publish)?;
    let [theory_path, examples_path] = files.map(|(path, _)| path.display().to_string());
    let (folder, theory) = (argument(&folder), argument(&theory));
    say(match options.json {
        true => format!("{}\n", json!({"theory": theory_path, "examples": examples_path})),
        false => format!(
            "Wrote {theory_path} and {examples_path}. Next:\n\n  cd {folder}\n  pollyanna test {theory}\n  \
             pollyanna learn {theory} --examples examples.jsonl --out out --time-limit 10\n  \
             pollyanna explain out/best.theory\n  pollyanna build out/best.theory -o out/decide\n  \
             head -1 examples.jsonl | out/decide\n"
        ),
    })?;
    Ok(true)
}

/// The path as a shell must be given it.
fn argument(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    shlex::try_quote(&text).map_or_else(|_| text.clone(), String::from)
}
