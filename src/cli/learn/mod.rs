//! `learn`.

mod frontier;
mod report;
mod sketch;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use serde_json::Value as Json;

use self::frontier::{nearest_misses, point_name, summary, table};
use self::report::Report;
use super::output::{Draft, check_replaceable, is_stamped, stamped, stamped_markup};
use super::tracing::Traced;
use super::{Verdict, note, say, terminal};
use crate::Error;
use crate::jobs::{self, Learned, Learning, Options};
use crate::learn::Frontier;
use crate::syntax::{Diagnostic, Script};

const BEST: &str = "best.theory";
const SUMMARY: &str = "frontier.json";
const REPORT: &str = "report.html";

#[derive(Args)]
pub struct Learn {
    theory: PathBuf,
    /// One JSON object a line; under --objective, examples to start from and the inputs of episodes
    #[arg(long, value_name = "FILE", required_unless_present = "objective")]
    examples: Option<PathBuf>,
    /// The folder for the frontier's theories
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    learning: Learning,
}

pub fn learn(Learn { theory, examples, out, learning: args }: &Learn, options: &Options) -> Verdict {
    if args.max_error.is_some_and(|bound| bound.is_nan() || bound < 0.0 && args.objective.is_none()) {
        let message = "--max-error takes a number, which only an objective can have below zero\n";
        clap::Error::raw(clap::error::ErrorKind::ValueValidation, message).exit();
    }
    let mut derivation = Traced::load(Some(theory), args.script.as_deref(), options)?;
    let inputs = derivation.model.files.iter().map(|file| &file.0).chain(&derivation.recipe.script.rules);
    let inputs = inputs.chain(examples).chain(&args.cost_on).chain(&args.script).cloned().collect_vec();
    let file = examples.as_deref().map(terminal::data).transpose()?;
    earlier_results(out, &inputs)?;
    let Learned { frontier, goal, cases } = jobs::learn(&mut derivation, file, args, options)?;

    let (best, summary) = (frontier.best(&goal), summary(&frontier, &goal));
    let heading = args.objective.as_ref().map(|_| command_line()).unwrap_or_default();
    let scripts = scripts(out, &frontier, &derivation.recipe.script);
    let title = theory.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let report = Report { title, frontier: &frontier, best, scripts: &scripts, cases: cases.as_ref() };
    write(out, &report, &heading, &summary, &inputs)?;
    say(if options.json { format!("{summary}\n") } else { table(&frontier, best, out) })?;
    if best.is_none() {
        let unmet =
            Diagnostic::unplaced(format!("no theory on the frontier is within the bounds, so there is no {BEST}"));
        let unmet = if frontier.points.is_empty() { unmet } else { unmet.hint(nearest_misses(&frontier, &goal)) };
        note(Error::from(unmet).report());
    }
    Ok(best.is_some())
}

/// This command as a comment, since nothing else says what an objective was. What cannot change the result is left out.
fn command_line() -> String {
    let (mut typed, mut words) =
        (std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()), Vec::new());
    while let Some(word) = typed.next() {
        match word.as_str() {
            "--out" | "-o" | "--threads" => _ = typed.next(),
            _ if ["--out=", "--threads=", "--json"].iter().any(|flag| word.starts_with(flag)) => {}
            _ => words.push(word.replace(['\n', '\r'], " ")),
        }
    }
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    format!("# pollyanna {line} --out out\n#\n")
}

/// The files of an earlier run in `folder`, having checked that they may all be replaced.
fn earlier_results(folder: &Path, inputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    // A draft makes the folder, and shows that it can be written in.
    Draft::new(&folder.join(SUMMARY), "")?;
    let mut results = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::file("read", folder))? {
        let path = entry.map_err(Error::file("read", folder))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().replace(".script", ".theory");
        let number = name.strip_prefix("point-").and_then(|rest| rest.strip_suffix(".theory"));
        let is_summary = |bytes: &[u8]| {
            serde_json::from_slice(bytes).is_ok_and(|json: Json| json["tested"].is_u64() && json["frontier"].is_array())
        };
        match &*name {
            SUMMARY => check_replaceable(&path, is_summary, inputs)?,
            _ if name == BEST || name == REPORT || number.is_some_and(|number| number.parse::<usize>().is_ok()) => {
                check_replaceable(&path, |bytes| is_stamped("learn", bytes), inputs)?
            }
            _ => continue,
        }
        results.push(path);
    }
    Ok(results)
}

/// Each point's script, for a file in `folder`.
fn scripts(folder: &Path, frontier: &Frontier, head: &Script) -> Vec<String> {
    let from_folder = |path: &Path| {
        let [path, folder] = [path, folder].map(|own| own.canonicalize().unwrap_or_else(|_| own.into()));
        pathdiff::diff_paths(&path, folder).unwrap_or(path)
    };
    frontier
        .points
        .iter()
        .map(|point| Script { steps: point.steps.clone(), ..head.clone() }.text(from_folder))
        .collect()
}

/// Every file is written in full before any takes the place of an earlier one.
fn write(folder: &Path, report: &Report, heading: &str, summary: &Json, inputs: &[PathBuf]) -> Result<(), Error> {
    let Report { frontier, best, scripts, .. } = *report;
    let named =
        (0..frontier.points.len()).map(|index| (point_name(index), index)).chain(best.map(|best| (BEST.into(), best)));
    let mut files = vec![(REPORT.to_owned(), stamped_markup("learn", &report.html()?))];
    for (name, index) in named {
        files.extend([
            (name.replace(".theory", ".script"), stamped("learn", &scripts[index])),
            (name, stamped("learn", &(heading.to_owned() + &frontier.text(index)))),
        ]);
    }
    files.push((SUMMARY.into(), format!("{summary:#}\n")));
    let drafts: Vec<_> = files.iter().map(|(name, text)| Draft::new(&folder.join(name), text)).try_collect()?;
    let is_stale = |old: &&PathBuf| old.ends_with(SUMMARY) || files.iter().all(|file| !old.ends_with(&file.0));
    let earlier = earlier_results(folder, inputs)?;
    // The summary goes first and comes last, so that it never describes files of another run.
    let mut stale = earlier.iter().filter(is_stale).sorted_by_key(|old| !old.ends_with(SUMMARY));
    stale.try_for_each(|old| fs::remove_file(old).map_err(Error::file("remove", old)))?;
    drafts.into_iter().try_for_each(Draft::publish)
}
