//! A frontier as a table, and as JSON.

use std::path::Path;

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::sketch::sketch;
use crate::cli::score::show_time;
use crate::learn::{Frontier, Goal, Lesson, Measure, Point};
use crate::syntax::plural;

/// The version of the layout of `frontier.json`.
const FORMAT: u32 = 1;

/// How many of the points that miss a goal are named.
const MISSES: usize = 2;

pub fn point_name(index: usize) -> String {
    format!("point-{:02}.theory", index + 1)
}

pub fn measure_name(frontier: &Frontier) -> &'static str {
    match frontier.measure {
        Measure::Error => "error",
        Measure::Regret => "regret",
        Measure::Objective => "objective",
    }
}

pub fn summary(frontier: &Frontier, goal: &Goal) -> Json {
    let points = frontier.points.iter().enumerate().map(|(index, point)| {
        let score = &point.score;
        json!({
            "theory": point_name(index), "cost": score.cost(), "seconds": score.seconds, "error": score.error,
            "within_bounds": goal.admits(score, frontier.measure), "error_unforced": score.error_unforced,
             "regret": score.regret, "interval": score.interval(frontier.measure),
            "objective": (frontier.measure == Measure::Objective).then_some(score.error), "assumptions": point.theory.assumptions_in_words(),
        })
    });
    let counts = frontier.counts;
    json!({
        "format": FORMAT, "tested": counts.tested, "merged": counts.merged, "merged_by_syntax": counts.merged_by_syntax,
        "merged_by_rank": counts.merged_by_rank, "cheaper_refinements": counts.cheaper_refinements,
        "finished": frontier.finished, "measure": measure_name(frontier), "held_out": frontier.held_out,
        "best": frontier.best(goal).map(point_name), "frontier": points.collect_vec(),
        "curve": {"by_candidates": frontier.by_candidates, "by_examples": frontier.by_examples},
    })
}

pub fn nearest_misses(frontier: &Frontier, goal: &Goal) -> String {
    let misses = frontier.nearest(goal).take(MISSES).map(|index| {
        let score = &frontier.points[index].score;
        let (loss, time) = (score.loss(frontier.measure), show_time(score.seconds));
        format!("\n  {}: {} {loss:.3}, {:.0} ticks, {time}", point_name(index), measure_name(frontier), score.cost())
    });
    format!("the nearest misses:{}", misses.format(""))
}

pub fn header(frontier: &Frontier) -> Vec<String> {
    let has_regret = frontier.points.iter().all(|point| point.score.regret.is_some());
    let (is_played, interval) = (frontier.measure == Measure::Objective, format!("{} at 95%", measure_name(frontier)));
    let figures = ["theory", "ticks", "time", if is_played { "objective" } else { "error" }];
    figures.into_iter().chain(has_regret.then_some("regret")).chain([&interval, "assumptions", ""]).map_into().collect()
}

pub fn row(frontier: &Frontier, index: usize, best: Option<usize>) -> Vec<String> {
    let Point { score, theory, .. } = &frontier.points[index];
    let mut row = vec![
        point_name(index),
        format!("{:.0}", score.cost()),
        show_time(score.seconds),
        format!("{:.3}", score.error),
    ];
    row.extend(score.regret.map(|regret| format!("{regret:.3}")));
    row.extend([
        score.interval(frontier.measure).map(|[low, high]| format!("{low:.3} to {high:.3}")).unwrap_or_default(),
        theory.assumptions_in_words().len().to_string(),
        if best == Some(index) { "best" } else { "" }.into(),
    ]);
    row
}

/// What the figures were measured on.
pub fn basis(frontier: &Frontier) -> String {
    let unit = if frontier.measure == Measure::Objective { "episode" } else { "example" };
    match frontier.held_out {
        0 => "The objective has only one episode, so none was held out.".into(),
        count => format!("The figures are means over {} that the search did not see.", plural(count, unit)),
    }
}

pub fn table(frontier: &Frontier, best: Option<usize>, folder: &Path) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header(frontier));
    table.add_rows((0..frontier.points.len()).map(|index| row(frontier, index, best)));
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let (counts, places) =
        (frontier.counts, frontier.points.iter().map(|own| (own.score.cost(), own.score.loss(frontier.measure))));
    let mut lines = vec![
        format!("{}\n\n{}{}", table.trim_fmt(), sketch(&places.collect_vec(), best), basis(frontier)),
        format!(
            "Tested {}. Merged with one that costs no more: {} by text, {} by value, {} by rank order.",
            plural(counts.tested, "candidate"),
            counts.merged_by_syntax,
            counts.merged,
            counts.merged_by_rank,
        ),
    ];
    if counts.cheaper_refinements > 0 {
        let cheaper = plural(counts.cheaper_refinements, "refinement");
        lines.push(format!(
            "Cost is not monotonic here: {cheaper} cost less than a coarser theory, and took part like any other."
        ));
    }
    if !frontier.by_examples.is_empty() {
        let mut curve =
            frontier.by_examples.iter().step_by(2).map(|Lesson { after, loss }| format!("{after}: {loss:.3}"));
        lines.push(format!("The {} of the pick after so many examples: {}.", measure_name(frontier), curve.join(", ")));
    }
    format!("{}\nThe theories, their scripts and report.html are in {}.\n", lines.join("\n"), folder.display())
}
