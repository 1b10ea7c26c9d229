//! The frontier as a small plot in text.

use itertools::Itertools;

use crate::cli::figures::figure;

const ROWS: usize = 8;
const COLUMNS: usize = 56;

/// Fewer points than this show no shape.
const FEWEST_POINTS: usize = 3;

/// `places` are costs and losses, cheapest first, each more accurate than the last.
pub fn sketch(places: &[(f64, f64)], best: Option<usize>) -> String {
    let [first, .., last] = places else { return String::new() };
    if places.len() < FEWEST_POINTS {
        return String::new();
    }
    let cell = |value: f64, from: f64, to: f64, cells: usize| {
        ((value - from) / (to - from) * (cells - 1) as f64).round() as usize
    };
    let mut grid = [[' '; COLUMNS]; ROWS];
    // The best comes last, so that no other hides it.
    for (at, &(cost, loss)) in places.iter().enumerate().sorted_by_key(|own| best == Some(own.0)) {
        let column = cell(cost.ln_1p(), first.0.ln_1p(), last.0.ln_1p(), COLUMNS);
        grid[cell(loss, first.1, last.1, ROWS)][column] = if best == Some(at) { '*' } else { 'o' };
    }
    let rows = grid.iter().enumerate().map(|(at, row)| {
        let loss = [(0, first.1), (ROWS - 1, last.1)].into_iter().find(|end| end.0 == at);
        format!(
            "{:>8} |{}\n",
            loss.map(|end| format!("{:.3}", end.1)).unwrap_or_default(),
            String::from_iter(row).trim_end()
        )
    });
    let [least, most] = [first.0, last.0].map(|cost| figure(cost.round(), 3));
    let middle = COLUMNS - least.len() - most.len();
    format!(
        "{}{:9}+{}\n{:10}{least}{:^middle$}{most}\n\n",
        rows.format(""),
        "",
        "-".repeat(COLUMNS),
        "",
        "ticks, on a log scale"
    )
}
