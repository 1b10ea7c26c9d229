//! The problems of chapter 4 of the equal-value thesis, beside breadth-first search.

use std::time::Instant;

use itertools::Itertools;

use crate::breadth_first::{self, Operator};
use crate::support::{Scratch, Target, figures, header, median, peak_megabytes, pollyanna, report, row, show};

type Law = fn(&[f64]) -> f64;

const FOUR: &str = "add,sub,mul,div";

const F: Law = |x| x[0] * x[2] + x[1] * (x[0] - x[1]);
const G: Law = |x| x[2] / x[1] - x[0] * x[1] / x[2];
const STOPPING: Law = |x| x[0] * x[0] * x[1] / (2.0 * x[2]);

/// Nothing fits this, so every term to the greatest depth has to be ruled out.
const NO_LAW: Law = |x| x[0].sin() + x[1];

/// The experiment, how many variables, the primitives, the law, and further options.
const PROBLEMS: [(&str, usize, &str, Law, &str); 17] = [
    ("1a, every function of two", 2, FOUR, NO_LAW, ""),
    ("1b, every function of three", 3, FOUR, NO_LAW, ""),
    ("2a, f", 3, FOUR, F, ""),
    ("2a, g", 3, FOUR, G, ""),
    ("2b, f", 4, FOUR, F, ""),
    ("2b, g", 4, FOUR, G, ""),
    ("3, stopping distance", 4, FOUR, STOPPING, ""),
    ("3, keyed on one row", 4, FOUR, STOPPING, "--key-rows 1"),
    ("4, with negate and reciprocal", 4, "add,mul,neg,recip", STOPPING, ""),
    ("4, without minus", 4, "add,mul,div", STOPPING, ""),
    ("4, five operators", 4, "add,sub,mul,div,neg", STOPPING, ""),
    ("5, times preferred", 4, "mul,add,sub,div", STOPPING, ""),
    ("6, pseudo-variables", 4, FOUR, STOPPING, "--pseudo x0*x0 --pseudo x0*x1 --pseudo x1*x1"),
    ("7, ideal gas", 3, "add,sub,mul,div,8.32", |x| 8.32 * x[0] * x[1] / x[2], ""),
    ("7, falling bodies", 4, FOUR, |x| 2.0 * x[0] / x[1], ""),
    ("7, kinetic energy", 4, FOUR, |x| (x[0] * x[0] - x[1] * x[1]) / (x[2] * x[2] - x[3] * x[3]), ""),
    (
        "7, kinetic energy, fewest primitives",
        4,
        "sub,mul,div",
        |x| (x[0] * x[0] - x[1] * x[1]) / (x[2] * x[2] - x[3] * x[3]),
        "",
    ),
];

/// Writes `count` random rows of a law, and returns them with the target last.
fn write_table(file: &str, variables: usize, law: Law, count: usize) -> Vec<Vec<f64>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let inputs = (0..count).map(|_| (0..variables).map(|_| 1.0 + 19.0 * rng.f64()).collect_vec());
    let rows = inputs.map(|inputs| [&inputs[..], &[law(&inputs)]].concat()).collect_vec();
    let lines = rows.iter().map(|row| row.iter().map(|cell| format!("{cell:?}")).join(","));
    std::fs::write(
        file,
        format!("{},y\n{}\n", (0..variables).map(|at| format!("x{at}")).join(","), lines.format("\n")),
    )
    .unwrap();
    rows
}

pub fn run() {
    header(&["experiment", "ms by size", "ms by depth", "of that, searching", "breadth-first search", "times as fast"]);
    let scratch = Scratch::new();
    let file = &scratch.path("table.csv");
    let mut slowest = 0f64;
    for (name, variables, primitives, law, options) in PROBLEMS {
        let (mut rows, solvable) = (write_table(file, variables, law, 4), !name.starts_with('1'));
        let induce = |order: &str, timing: fn((serde_json::Value, f64)) -> f64| {
            // Depth 3 allows up to 7 operators.
            let limit = if order == "depth" { "3" } else { "7" };
            let args =
                ["induce", file, "--target", "y", "--primitives", primitives, "--order", order, "--max-size", limit];
            let args = args.into_iter().chain(options.split_whitespace()).collect_vec();
            median(5, || {
                let run = pollyanna(&args);
                assert_eq!(run.0["best"]["exact"], solvable, "{name}: {}", run.0);
                timing(run)
            })
        };
        let (by_size, by_depth) = (induce("size", |run| run.1), induce("depth", |run| run.1));
        let inside = induce("depth", |run| run.0["seconds"].as_f64().unwrap());

        let constants = primitives.split(',').filter_map(|word| word.parse::<f64>().ok()).collect_vec();
        rows.iter_mut().for_each(|row| drop(row.splice(0..0, constants.iter().copied())));
        let operators = primitives.split(',').filter_map(Operator::named).collect_vec();
        let baseline = median(3, || {
            let start = Instant::now();
            assert_eq!(breadth_first::search(&rows, &operators, 3), solvable, "{name}");
            start.elapsed().as_secs_f64()
        });
        let times = [by_size, by_depth, inside, baseline].map(|seconds| show(1e3 * seconds));
        row(&[name, &times.join(" | "), &show(baseline / inside)]);
        slowest = slowest.max(by_size).max(by_depth);
    }
    println!();
    figures();
    report("the slowest as a whole process, seconds", slowest, Target::AtMost(0.25));
    write_table(file, 3, NO_LAW, 20);
    let result = pollyanna(&["induce", file, "--target", "y", "--primitives", FOUR, "--time-limit", "5"]).0;
    let figure = |name: &str| result[name].as_f64().unwrap();
    report(
        "`+ - * /` over three variables: million candidates a second",
        figure("candidates") / figure("seconds") / 1e6,
        Target::AtLeast(50.0),
    );
    report("bytes for a stored class", figure("bytes") / figure("classes"), Target::AtMost(32.0));
    report("the process's peak, in bytes a class", 1e6 * peak_megabytes() / figure("classes"), Target::None);
}
