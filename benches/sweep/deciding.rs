//! Heuristics for large situations from small examples.
//!
//! The variable `DOMAINS` may list other folders. Each holds a theory of its own name, and the examples `train.jsonl`,
//! `test.jsonl` and `large.jsonl`.

use std::path::Path;

use itertools::Itertools;

use crate::support::{Target, figures, pollyanna, report};

pub fn run() {
    figures();
    for folder in std::env::var("DOMAINS").unwrap_or("domains/repair".into()).split_whitespace() {
        let name = Path::new(folder).file_name().unwrap().to_string_lossy();
        let out = tempfile::tempdir().unwrap();
        let [best, in_use, written] =
            ["best.theory", "in-use.jsonl", ""].map(|own| out.path().join(own).display().to_string());
        let large = std::fs::read_to_string(format!("{folder}/large.jsonl")).unwrap();
        std::fs::write(&in_use, large.lines().take(5).join("\n")).unwrap();
        let (theory, train) = (format!("{folder}/{name}.theory"), format!("{folder}/train.jsonl"));
        let files = ["learn", &theory, "--examples", &train, "--cost-on", &in_use, "--out", &written];
        pollyanna(&[&files[..], &["--max-time", "20ms", "--time-limit", "120"]].concat());
        for (file, most) in [("test", 0.07), ("large", 0.1)] {
            let score = pollyanna(&["score", &best, "--examples", &format!("{folder}/{file}.jsonl")]).0;
            report(&format!("{name}: regret, {file}"), score["regret"].as_f64().unwrap(), Target::AtMost(most));
            report(
                &format!("{name}: ms a decision, {file}"),
                1e3 * score["seconds"].as_f64().unwrap(),
                Target::AtMost(20.0),
            );
        }
    }
}
