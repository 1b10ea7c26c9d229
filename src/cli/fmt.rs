//! `fmt`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::diff::diff;
use super::folder::files_in;
use super::output::Draft;
use super::{Verdict, note, say, terminal};
use crate::Error;
use crate::jobs::{Options, Size, read_bytes};
use crate::syntax::{Diagnostic, Language, Sources, decode, encode_like, format};

#[derive(Args)]
pub struct Fmt {
    /// Files, or folders of them; with none, or `-`, standard input is formatted to standard output
    paths: Vec<PathBuf>,
    /// Write nothing: show what would change, and exit with 1 if anything would
    #[arg(long)]
    check: bool,
    /// What to call standard input; its extension gives the kind of file
    #[arg(long, value_name = "FILE", default_value = "<stdin>.theory", hide_default_value = true)]
    stdin_name: PathBuf,
}

pub fn fmt(args: &Fmt, options: &Options) -> Verdict {
    if args.paths.iter().all(|path| path == Path::new("-")) {
        let (name, before) = (&args.stdin_name, terminal::standard_input(Size::SOURCE)?);
        let after = formatted(name, &before)?;
        return match args.check {
            true => say(changes(name, &before, &after)).map(|()| before == after),
            false => say(after).map(|()| true),
        };
    }
    let mut files = Vec::new();
    for path in &args.paths {
        match path.is_dir() {
            true => files.extend(files_in(path)?.into_iter().map(|file| file.0)),
            false => files.push(path.clone()),
        }
    }
    let (mut text, mut rows, mut is_well) = (String::new(), Vec::new(), true);
    for path in files {
        let report = format_file(&path, args.check).map_err(|error| note(error.report()));
        let is_changed = matches!(report, Ok(Some(_)));
        is_well &= report.is_ok() && !(args.check && is_changed);
        rows.push(json!({"file": path.display().to_string(), "ok": report.is_ok(), "changed": is_changed}));
        text.extend(report.ok().flatten());
    }
    say(if options.json { format!("{}\n", json!({"files": rows})) } else { text }).map(|()| is_well)
}

/// What to say of the file, unless it is formatted already.
fn format_file(path: &Path, only_check: bool) -> Result<Option<String>, Error> {
    let before = read_bytes(path, Size::SOURCE).map_err(Error::file("read", path))?;
    match formatted(path, &before)? {
        after if after == before => Ok(None),
        after if only_check => Ok(Some(changes(path, &before, &after))),
        after => Draft::rewrite(path, &after).map(|()| Some(format!("{}: formatted\n", path.display()))),
    }
}

fn formatted(path: &Path, bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let refusal = |reason, hint| Diagnostic::unplaced(format!("cannot format {}: {reason}", path.display())).hint(hint);
    let language = Language::of(path)
        .ok_or_else(|| refusal("its kind is unknown", "its name must end in .theory, .rules or .script"))?;
    let (text, mut sources) = (decode(bytes.to_vec()), Sources::default());
    // Other commands pass over a stray byte in a comment, but writing the file back would lose it.
    if encode_like(bytes, &text) != bytes {
        return Err(refusal("it is not Unicode text", "save the file as UTF-8").into());
    }
    let file = sources.add(path.display().to_string(), text);
    let text = format(&sources, file, language).map_err(|mistakes| Error::new(&sources, mistakes))?;
    Ok(encode_like(bytes, &text))
}

fn changes(path: &Path, before: &[u8], after: &[u8]) -> String {
    diff(path, "formatted", &decode(before.to_vec()), &decode(after.to_vec()))
}
