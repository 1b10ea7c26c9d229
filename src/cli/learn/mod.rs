//! `learn`.

mod args;
mod frontier;
mod objective;
mod report;
mod sketch;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use itertools::Itertools;
use serde_json::Value as Json;

pub use args::Learn;

use self::args::{Least, MeasureName};
use self::frontier::{nearest_misses, point_name, summary, table};
use self::report::Report;
use super::args::Options;
use super::derivation::Derivation;
use super::lines::Examples;
use super::output::{Draft, check_replaceable, is_stamped, stamped, stamped_markup};
use super::watch::{Timer, progress_bar, stop_on_interrupt};
use super::{Verdict, note, say};
use crate::Error;
use crate::eval::Limits;
use crate::learn::{self, Failure, Frontier, Goal, Measure, Minimize, Progress, Settings};
use crate::syntax::{Diagnostic, Script};

const BEST: &str = "best.theory";
const SUMMARY: &str = "frontier.json";
const REPORT: &str = "report.html";

/// The part of the time limit that the search gets. The rest is for measuring what it found.
const SEARCH_SHARE: f64 = 0.95;

pub fn learn(args: &Learn, options: &Options) -> Verdict {
    if args.max_error.is_some_and(|bound| bound.is_nan() || bound < 0.0 && args.objective.is_none()) {
        let message = "--max-error takes a number, which only an objective can have below zero\n";
        clap::Error::raw(clap::error::ErrorKind::ValueValidation, message).exit();
    }
    // Candidates run side by side, so they share the memory.
    let limits = Limits { memory: options.memory_limit.as_u64() / 8, ..options.limits() };
    let (mut derivation, pool) =
        (Derivation::load(Some(&args.theory), args.script.as_deref(), options)?, options.pool()?);
    let (file, episodes) = pool.install(|| match &args.examples {
        Some(path) if args.objective.is_some() => {
            Examples::with_inputs(path, &derivation.model, derivation.decision, options).map(|own| (own.0, Some(own.1)))
        }
        Some(path) => {
            Examples::labelled(path, &derivation.model, derivation.decision, options).map(|own| (Some(own), None))
        }
        None => Ok((None, None)),
    })?;
    let objective =
        args.objective.as_ref().map(|text| objective::read(text, episodes.as_ref(), &mut derivation.model, options));
    let objective = objective.transpose()?;
    let Derivation { model, decision, script, .. } = &derivation;
    let in_use = args.cost_on.as_ref().map(|path| Examples::unlabelled(path, model, *decision, options)).transpose()?;
    let inputs = model.files.iter().map(|file| &file.0).chain(&script.rules).chain(&args.examples);
    let inputs = inputs.chain(&args.cost_on).chain(&args.script).map(PathBuf::as_path).collect_vec();

    // The time is for the search, however long labelling took.
    let started = Instant::now();
    let timer = Timer::new(options.time_limit().mul_f64(SEARCH_SHARE), &limits.stop);
    let time_limit = (options.time_limit.is_some() || args.max_tested.is_none()).then(|| options.time_limit());
    if time_limit.is_some() {
        timer.start();
    }
    stop_on_interrupt(&limits.stop)?;
    earlier_results(&args.out, &inputs)?;

    let minimize = if let Least::Cost = args.minimize { Minimize::Cost } else { Minimize::Error };
    let goal = Goal {
        max_error: args.max_error,
        max_cost: args.max_cost,
        max_time: args.max_time,
        minimize,
        first: args.first,
    };
    let measure =
        args.measure.map(|name| if let MeasureName::Regret = name { Measure::Regret } else { Measure::Error });
    let mut versions = derivation.table(args.strategy.into());
    let space = match (&args.script, args.depth) {
        (Some(_), _) => Some(versions.replay_all(script).map_err(|mistake| derivation.script_error(mistake))?),
        (None, depth) => depth.map(|depth| versions.list(depth)).transpose()?,
    };
    let situations = in_use.as_ref().map(|file| file.examples.clone()).unwrap_or_default();
    let settings = Settings {
        goal,
        measure,
        objective,
        time_limit,
        max_tested: args.max_tested,
        seed: options.seed,
        space,
        in_use: situations,
        limits,
    };
    let bar = progress_bar();
    bar.enable_steady_tick(std::time::Duration::from_millis(200));
    let progress = |Progress { tested, points, loss }| {
        let by_time = started.elapsed().as_secs_f64() / options.time_limit().as_secs_f64();
        bar.set_position((1000.0 * args.max_tested.map_or(by_time, |most| tested as f64 / most as f64)) as u64);
        bar.set_message(format!("{tested} tested, {points} on the frontier, the best at {loss:.3}"));
    };
    let examples = file.as_ref().map_or(&[][..], |file| &file.examples);
    let learned = pool.install(|| learn::learn(&mut versions, examples, &settings, &progress));
    bar.finish_and_clear();
    let frontier = learned.map_err(|failure| {
        let (source, index, fault) = match failure {
            Failure::Example(index, fault) => (&file, index, fault),
            Failure::InUse(index, fault) => (&in_use, index, fault),
            Failure::Episode(index, fault) => (&episodes, index, fault),
            Failure::Other(mistake) => return model.error(mistake),
        };
        match source {
            Some(file) => file.blame(model, index, fault.diagnostic),
            None => model.error(fault.diagnostic),
        }
    })?;

    let (best, summary) = (frontier.best(&goal), summary(&frontier, &goal));
    let heading = args.objective.as_ref().map(|_| command_line()).unwrap_or_default();
    let scripts = scripts(&args.out, &frontier, script);
    let title = args.theory.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let report =
        Report { title, frontier: &frontier, best, scripts: &scripts, cases: episodes.as_ref().or(file.as_ref()) };
    write(&args.out, &report, &heading, &summary, &inputs)?;
    say(if options.json { format!("{summary}\n") } else { table(&frontier, best, &args.out) })?;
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
fn earlier_results(folder: &Path, inputs: &[&Path]) -> Result<Vec<PathBuf>, Error> {
    fs::create_dir_all(folder).map_err(Error::file("make", folder))?;
    Draft::new(folder, &[], false)?;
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
fn write(folder: &Path, report: &Report, heading: &str, summary: &Json, inputs: &[&Path]) -> Result<(), Error> {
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
    let drafts: Vec<_> = files
        .iter()
        .map(|(name, text)| Ok((folder.join(name), Draft::new(folder, text.as_bytes(), false)?)))
        .try_collect::<_, _, Error>()?;
    let mut stale = earlier_results(folder, inputs)?;
    for (path, draft) in drafts {
        draft.publish(&path)?;
        stale.retain(|old| *old != path);
    }
    stale.iter().try_for_each(|old| fs::remove_file(old).map_err(Error::file("remove", old)))
}
