//! The main job: a minute on hearts.

use std::fs::File;
use std::process::Command;

use crate::support::{Scratch, Target, figures, median, peak_megabytes, pollyanna, report, timed};

pub fn run() {
    figures();
    let (examples, scratch) = ("domains/hearts/examples.jsonl", Scratch::new());
    let path = |name| scratch.path(name);
    let (best, executable) = (path("best.theory"), path("hearts"));

    let (summary, seconds) = pollyanna(&[
        "learn",
        "domains/hearts/hearts.theory",
        "--examples",
        examples,
        "--out",
        &path(""),
        "--time-limit",
        "60",
    ]);
    let points = summary["frontier"].as_array().unwrap();
    report("learn, seconds", seconds, Target::None);
    report("learn, peak megabytes", peak_megabytes(), Target::AtMost(2000.0));
    report("candidates tested", summary["tested"].as_f64().unwrap(), Target::None);
    report("points on the frontier", points.len() as f64, Target::AtLeast(5.0));
    report(
        "unforced error of the best, held out",
        points[points.len() - 1]["error_unforced"].as_f64().unwrap(),
        Target::AtMost(0.1),
    );

    let micros = |back_end: &[&str]| {
        1e6 * pollyanna(&[&["score", &best, "--examples", examples], back_end].concat()).0["seconds"].as_f64().unwrap()
    };
    let (compiled, interpreted) = (median(3, || micros(&[])), micros(&["--interpret"]));
    report("a decision, compiled, microseconds", compiled, Target::None);
    report("a decision, interpreted, microseconds", interpreted, Target::None);
    report("interpreted / compiled", interpreted / compiled, Target::AtLeast(10.0));
    report("build, seconds", median(5, || pollyanna(&["build", &best, "-o", &executable]).1), Target::AtMost(1.0));

    let lines = std::fs::read_to_string(examples).unwrap();
    std::fs::write(path("one.jsonl"), lines.lines().next().unwrap()).unwrap();
    let answer = |file: &str| timed(Command::new(&executable).stdin(File::open(file).unwrap())).1;
    report(
        "executable, start to first answer, milliseconds",
        1e3 * median(51, || answer(&path("one.jsonl"))),
        Target::AtMost(10.0),
    );
    report(
        "executable, microseconds a line of a file",
        1e6 * median(5, || answer(examples)) / lines.lines().count() as f64,
        Target::None,
    );
}
