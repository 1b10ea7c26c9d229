//! `learn`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::args::{Learn, Least, MeasureName, Options};
use super::lines::Examples;
use super::output::{Draft, check_replaceable, is_stamped, stamped};
use super::score::show_time;
use super::watch::{Timer, progress_bar, stop_on_interrupt};
use super::{Verdict, note, say};
use crate::eval::Limits;
use crate::learn::{self, Failure, Frontier, Goal, Measure, Minimize, Progress, Settings};
use crate::syntax::{Diagnostic, plural};
use crate::{Error, Model};

const BEST: &str = "best.theory";
const SUMMARY: &str = "frontier.json";

/// The version of the layout of `frontier.json`.
const FORMAT: u32 = 1;

/// The part of the time limit that the search gets. The rest is for measuring what it found.
const SEARCH_SHARE: f64 = 0.95;

fn point_name(index: usize) -> String {
    format!("point-{:02}.theory", index + 1)
}

pub fn learn(args: &Learn, options: &Options) -> Verdict {
    let started = Instant::now();
    // Candidates run side by side, so they share the memory.
    let limits = Limits { memory: options.memory_limit.as_u64() / 8, ..options.limits() };
    let timer = Timer::new(options.time_limit().mul_f64(SEARCH_SHARE), &limits.stop);
    if options.time_limit.is_some() || args.max_tested.is_none() {
        timer.start();
    }
    stop_on_interrupt(&limits.stop)?;

    let mut model = Model::load(&args.theory)?;
    let (rules, decision, pool) = (options.rules(&mut model)?, options.decision(&model.theory)?, options.pool()?);
    let file = pool.install(|| Examples::read(&args.examples, &model, decision, options))?;
    let inputs = model
        .files
        .iter()
        .map(|file| &file.0)
        .chain(&options.rules)
        .chain([&args.examples])
        .map(PathBuf::as_path)
        .collect_vec();
    earlier_results(&args.out, &inputs)?;

    let minimize = if let Least::Cost = args.minimize { Minimize::Cost } else { Minimize::Error };
    let goal = Goal { max_error: args.max_error, max_cost: args.max_cost, max_time: args.max_time, minimize };
    let measure =
        args.measure.map(|name| if let MeasureName::Regret = name { Measure::Regret } else { Measure::Error });
    let settings = Settings { goal, measure, max_tested: args.max_tested, seed: options.seed, limits };
    let bar = progress_bar();
    bar.enable_steady_tick(std::time::Duration::from_millis(200));
    let progress = |Progress { tested, points, loss }| {
        let by_time = started.elapsed().as_secs_f64() / options.time_limit().as_secs_f64();
        bar.set_position((1000.0 * args.max_tested.map_or(by_time, |most| tested as f64 / most as f64)) as u64);
        bar.set_message(format!("{tested} tested, {points} on the frontier, the best at {loss:.3}"));
    };
    let learned = pool.install(|| learn::learn(&model.theory, &rules, decision, &file.examples, &settings, &progress));
    bar.finish_and_clear();
    let frontier = learned.map_err(|failure| match failure {
        Failure::Example(index, fault) => file.blame(&model, index, fault.diagnostic),
        Failure::Other(mistake) => model.error(mistake),
    })?;

    let (best, summary) = (frontier.best(&goal), summary(&frontier, &goal));
    write(&args.out, &frontier, best, &summary, &inputs)?;
    say(if options.json { format!("{summary}\n") } else { table(&frontier, best, &args.out) })?;
    if best.is_none() {
        note(
            Error::from(Diagnostic::unplaced(format!(
                "no theory on the frontier is within the bounds, so there is no {BEST}"
            )))
            .report(),
        );
    }
    Ok(best.is_some())
}

/// The files of an earlier run in `folder`, having checked that they may all be replaced.
fn earlier_results(folder: &Path, inputs: &[&Path]) -> Result<Vec<PathBuf>, Error> {
    fs::create_dir_all(folder).map_err(Error::file("make", folder))?;
    Draft::new(folder, &[], false)?;
    let mut results = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::file("read", folder))? {
        let path = entry.map_err(Error::file("read", folder))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let number = name.strip_prefix("point-").and_then(|rest| rest.strip_suffix(".theory"));
        let is_summary = |bytes: &[u8]| {
            serde_json::from_slice(bytes).is_ok_and(|json: Json| json["tested"].is_u64() && json["frontier"].is_array())
        };
        match &*name {
            SUMMARY => check_replaceable(&path, is_summary, inputs)?,
            _ if name == BEST || number.is_some_and(|number| number.parse::<usize>().is_ok()) => {
                check_replaceable(&path, is_stamped, inputs)?
            }
            _ => continue,
        }
        results.push(path);
    }
    Ok(results)
}

/// Every file is written in full before any takes the place of an earlier one.
fn write(
    folder: &Path,
    frontier: &Frontier,
    best: Option<usize>,
    summary: &Json,
    inputs: &[&Path],
) -> Result<(), Error> {
    let mut files = frontier
        .points
        .iter()
        .enumerate()
        .map(|(index, point)| (point_name(index), stamped(&point.text())))
        .collect_vec();
    files.extend(best.map(|best| (BEST.into(), files[best].1.clone())));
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

fn measure_name(frontier: &Frontier) -> &'static str {
    if frontier.measure == Measure::Regret { "regret" } else { "error" }
}

fn summary(frontier: &Frontier, goal: &Goal) -> Json {
    let points = frontier.points.iter().enumerate().map(|(index, point)| {
        let score = &point.score;
        json!({
            "theory": point_name(index), "cost": score.cost(), "seconds": score.seconds, "error": score.error,
            "error_unforced": score.error_unforced, "regret": score.regret, "assumptions": point.assumptions(),
        })
    });
    json!({
        "format": FORMAT, "tested": frontier.tested, "merged": frontier.merged, "finished": frontier.finished,
        "measure": measure_name(frontier), "held_out": frontier.held_out, "best": frontier.best(goal).map(point_name),
        "frontier": points.collect_vec(),
    })
}

fn table(frontier: &Frontier, best: Option<usize>, folder: &Path) -> String {
    let has_regret = frontier.points.iter().all(|point| point.score.regret.is_some());
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(
        ["theory", "ticks", "time", "error"]
            .into_iter()
            .chain(has_regret.then_some("regret"))
            .chain(["assumptions", ""]),
    );
    for (index, point) in frontier.points.iter().enumerate() {
        let score = &point.score;
        let mut row = vec![
            point_name(index),
            format!("{:.0}", score.cost()),
            show_time(score.seconds),
            format!("{:.3}", score.error),
        ];
        row.extend(score.regret.map(|regret| format!("{regret:.3}")));
        row.extend([point.assumptions().len().to_string(), if best == Some(index) { "best" } else { "" }.into()]);
        table.add_row(row);
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let (tested, held_out) = (plural(frontier.tested, "candidate"), plural(frontier.held_out, "example"));
    format!(
        "{}\n\nTested {tested}, of which {} were equal-valued with cheaper ones. The figures are means over {held_out} that the search did not see.\nThe theories are in {}.\n",
        table.trim_fmt(),
        frontier.merged,
        folder.display(),
    )
}
