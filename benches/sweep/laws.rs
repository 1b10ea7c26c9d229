//! Laws from tables. Those of `laws.tsv` were written after the search was tuned.

use std::fs::File;
use std::io::{BufWriter, Write};

use fastrand::Rng;
use itertools::Itertools;

use crate::support::{Scratch, Target, figures, middle, peak_megabytes, pollyanna, report, values};

const ROWS: usize = 200;
const LIMIT: f64 = 5.0;

struct Law {
    name: String,
    formula: String,
    /// Each with its least and greatest value.
    variables: Vec<(String, f64, f64)>,
}

impl Law {
    fn read(line: &str) -> Law {
        let [name, formula, variables] = line.split('\t').next_array().unwrap();
        let variable = |text: &str| {
            let [name, low, high] = text.split(':').next_array().unwrap();
            (name.into(), low.parse().unwrap(), high.parse().unwrap())
        };
        Law { name: name.into(), formula: formula.into(), variables: variables.split(' ').map(variable).collect() }
    }

    fn with_irrelevant(&self, count: usize) -> Law {
        let more = (0..count).map(|number| (format!("junk{number}"), 1.0, 5.0));
        Law {
            name: self.name.clone(),
            formula: self.formula.clone(),
            variables: self.variables.iter().cloned().chain(more).collect(),
        }
    }

    fn rows(&self, count: usize, seed: u64) -> Vec<Vec<f64>> {
        let mut rng = Rng::with_seed(seed);
        (0..count)
            .map(|_| self.variables.iter().map(|(_, low, high)| low + (high - low) * rng.f64()).collect())
            .collect()
    }

    fn values(&self, formula: &str, rows: &[Vec<f64>]) -> Vec<f64> {
        let names = self.variables.iter().map(|own| own.0.clone()).collect_vec();
        values(formula, "Real", &names, rows).into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()
    }

    /// `noise` is a share of each target. It is written a part at a time, as a child's peak memory starts at its parent's.
    fn write(&self, file: &str, count: usize, noise: f64) {
        let (mut out, mut rng) = (BufWriter::new(File::create(file).unwrap()), Rng::with_seed(0));
        writeln!(out, "{},y", self.variables.iter().map(|own| &own.0).join(",")).unwrap();
        for start in (0..count).step_by(10_000) {
            let rows = self.rows((count - start).min(10_000), 1 + start as u64);
            for (row, y) in rows.iter().zip(self.values(&self.formula, &rows)) {
                writeln!(out, "{},{}", row.iter().format(","), y * (1.0 + noise * 12f64.sqrt() * (rng.f64() - 0.5)))
                    .unwrap();
            }
        }
    }

    /// Whether the best formula is within a millionth on fresh rows, and the seconds that it took.
    fn recovered(&self, file: &str) -> (bool, f64) {
        self.write(file, ROWS, 0.0);
        let (result, seconds) = induce(file, "1");
        let rows = self.rows(500, 0);
        let [found, truth] =
            [result["best"]["formula"].as_str().unwrap(), &self.formula].map(|formula| self.values(formula, &rows));
        (found.iter().zip(truth).all(|(found, truth)| (found - truth).abs() <= 1e-6 * truth.abs()), seconds)
    }
}

fn induce(file: &str, threads: &str) -> (serde_json::Value, f64) {
    pollyanna(&["induce", file, "--target", "y", "--time-limit", &LIMIT.to_string(), "--threads", threads])
}

pub fn run() {
    figures();
    let scratch = Scratch::new();
    let file = scratch.path("table.csv");
    let laws = include_str!("laws.tsv").lines().skip(1).map(Law::read).collect_vec();
    let [plain, padded] =
        [0, 5].map(|count| laws.iter().map(|law| law.with_irrelevant(count).recovered(&file)).collect_vec());
    let count = |results: &[(bool, f64)]| results.iter().filter(|own| own.0).count() as f64;
    report("laws recovered, of 40", count(&plain), Target::AtLeast(33.0));
    report("median seconds", middle(plain.iter().map(|own| own.1)), Target::AtMost(0.5));
    report("recovered with five irrelevant columns", count(&padded), Target::None);
    let ratios = plain.iter().zip(&padded).map(|(plain, padded)| padded.1 / plain.1).collect_vec();
    report("times as long with those: median", middle(ratios.iter().copied()), Target::AtMost(3.0));
    report(
        "laws that take over 3 times as long",
        ratios.iter().filter(|&&ratio| ratio > 3.0).count() as f64,
        Target::None,
    );

    let hard = Law::read(
        "hard\tsin(a * exp(b)) / (1 + cos(c * d) ** 2) + tanh(a - d) * atan(b * c) ** 3\ta:1:3 b:0:2 c:1:3 d:1:3",
    );
    for rows in [ROWS, 20_000] {
        hard.write(&file, rows, 0.0);
        report(
            &format!("share of the time limit, {rows} rows, no fit"),
            induce(&file, "1").1 / LIMIT,
            Target::AtMost(1.1),
        );
    }
    hard.with_irrelevant(15).write(&file, 1_000_000, 0.01);
    report("seconds past the limit, a million rows of 20", induce(&file, "1").1 - LIMIT, Target::AtMost(3.0));
    report("peak megabytes", peak_megabytes(), Target::AtMost(1000.0));
}
