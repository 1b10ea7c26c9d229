//! What `induce` says of fitted laws, clusters and invariants.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::cli::figures::{figure, right_aligned};
use crate::induce::{Cluster, Fitted, Formula, Invariant, Noise, Table};
use crate::syntax::plural;

/// How many of a cluster's rows are named.
const NAMED_ROWS: usize = 8;

/// With the fields that a search without constants has too.
fn common(best: Option<&Json>, frontier: Json) -> Json {
    json!({"best": best, "frontier": frontier, "least": false, "ruled_out_below": 0, "doubt": null, "key_rows": 0})
}

pub fn law_json(law: &Fitted) -> Json {
    let mut report = common(Some(&json!(law.frontier[law.best])), json!(law.frontier));
    report["noise"] = json!(match law.noise {
        Noise::Even => "even",
        Noise::Relative(_) => "relative",
        Noise::Given => "given",
    });
    (report["held_out"], report["pattern"]) = (json!(law.held_out), json!(law.pattern));
    (report["chi_square"], report["constants"]) = (json!(law.chi_square), json!(law.constants));
    report
}

pub fn how_it_fits(formula: &Formula, rows: usize) -> String {
    let rows = plural(rows, "row");
    match (formula.exact, formula.fits, formula.rms) {
        (true, ..) => format!("It fits the {rows} exactly."),
        (_, true, _) => format!("It fits the {rows} within the tolerance, not exactly."),
        (.., Some(rms)) => {
            format!("It is approximate: its root mean square error on the {rows} is {}.", figure(rms, 3))
        }
        _ => format!("It is wrong on {}% of the {rows}.", figure(100.0 * formula.error, 3)),
    }
}

/// Its error on unseen rows, in the target's units.
fn held_out(formula: &Formula) -> String {
    let error = formula.held_out_error.zip(formula.rms).filter(|_| formula.error > 0.0);
    figure(error.map_or(0.0, |(own, rms)| own * rms / formula.error), 3)
}

pub fn law(law: &Fitted, table: &Table, tolerance: Option<f64>) -> String {
    let best = &law.frontier[law.best];
    let mut lines = vec![format!("{} = {}\n", table.target.name, best.formula), how_it_fits(best, table.rows())];
    if !best.fits {
        lines.push(match law.held_out {
            0 => format!("With each row left out of the fit of the constants in turn, it is about {}.", held_out(best)),
            count => format!(
                "On the {} that neither the search nor the fit used, it is {}.",
                plural(count, "row"),
                held_out(best)
            ),
        });
        lines.extend(tolerance.map(|_| "Nothing was found that keeps within the tolerance on every row.".into()));
        lines.extend(
            matches!(law.noise, Noise::Relative(_))
                .then(|| "The errors grow with the target, and were weighted for that.".into()),
        );
        lines.extend(
            law.chi_square
                .map(|own| format!("Against the uncertainties, the reduced chi-square is {}.", figure(own, 3))),
        );
        lines.extend(
            law.pattern.then(|| {
                "The residuals show a pattern, so there is more to the data than this formula and noise.".into()
            }),
        );
    }
    if !law.constants.is_empty() {
        let error = |error: Option<f64>| error.map_or("not fixed by the rows".into(), |error| figure(error, 2));
        let rows =
            law.constants.iter().map(|own| vec![own.name.clone(), figure(own.value, 10), error(own.standard_error)]);
        lines.push(format!("\n{}", right_aligned(&["constant", "value", "standard error"], rows, 3)));
    }
    if law.frontier.len() > 1 && !best.exact {
        let row = |(at, own): (usize, &Formula)| {
            let mark = if at == law.best { "best" } else { "" };
            vec![
                mark.into(),
                own.size.to_string(),
                figure(own.rms.unwrap_or_default(), 3),
                held_out(own),
                own.formula.clone(),
            ]
        };
        lines.push(format!(
            "\n{}",
            right_aligned(&["", "size", "error", "unseen", "formula"], law.frontier.iter().enumerate().map(row), 4)
        ));
    }
    lines.join("\n") + "\n"
}

fn strays(clusters: &[Cluster], table: &Table) -> Vec<usize> {
    (0..table.rows()).filter(|row| clusters.iter().all(|own| own.rows.binary_search(row).is_err())).collect()
}

/// Rows are counted from 1.
fn numbered(rows: &[usize]) -> Vec<usize> {
    rows.iter().map(|row| row + 1).collect()
}

pub fn clusters_json(clusters: &[Cluster], table: &Table) -> Json {
    let formulas = clusters.iter().map(|own| json!(own.formula)).collect_vec();
    let mut report = common(formulas.first(), json!(formulas.first().into_iter().collect_vec()));
    let with_rows = |(mut formula, own): (Json, &Cluster)| {
        formula["rows"] = json!(numbered(&own.rows));
        formula
    };
    report["clusters"] = formulas.into_iter().zip(clusters).map(with_rows).collect();
    report["strays"] = json!(numbered(&strays(clusters, table)));
    report
}

pub fn clusters(clusters: &[Cluster], table: &Table) -> String {
    let named = |rows: &[usize]| {
        format!(
            "{}{}",
            numbered(rows).iter().take(NAMED_ROWS).join(", "),
            if rows.len() > NAMED_ROWS { ", ..." } else { "" }
        )
    };
    let cluster = |own: &Cluster| {
        format!(
            "{} = {}\n  Rows {}\n  {}\n",
            table.target.name,
            own.formula.formula,
            named(&own.rows),
            how_it_fits(&own.formula, own.rows.len())
        )
    };
    let strays = strays(clusters, table);
    let rest = (!strays.is_empty())
        .then(|| format!("No formula was found for {}: {}\n", plural(strays.len(), "row"), named(&strays)));
    clusters.iter().map(cluster).chain(rest).join("\n")
}

pub fn invariants_json(invariants: &[Invariant]) -> Json {
    let with_value = |own: &Invariant| {
        let mut formula = json!(own.formula);
        formula["value"] = json!(own.value);
        formula
    };
    let all = invariants.iter().map(with_value).collect_vec();
    let mut report = common(all.first(), json!(all.first().into_iter().collect_vec()));
    report["invariants"] = json!(all);
    report
}

pub fn invariants(invariants: &[Invariant], table: &Table) -> String {
    let rows = plural(table.rows(), "row");
    let invariant = |Invariant { formula, value }: &Invariant| match (formula.exact, formula.rms.unwrap_or_default()) {
        (true, _) => format!("{} = {}\n  It is the same on the {rows}.\n", formula.formula, figure(*value, 10)),
        (_, rms) => format!(
            "{} = {}\n  It is approximate: its standard deviation on the {rows} is {}, which is {}% of that with the columns shuffled.\n",
            formula.formula,
            figure(*value, ((value.abs() / rms).log10() as i32 + 2).clamp(2, 10)),
            figure(rms, 2),
            figure(100.0 * formula.error, 2),
        ),
    };
    match invariants {
        [] => format!(
            "Nothing was found that stays the same over the {rows}. For a formula for one column, name it with `--target`.\n"
        ),
        _ => invariants.iter().map(invariant).join("\n"),
    }
}
