//! `new`, and the starter that it writes.

use serde_json::Value as Json;

use crate::support::{Folder, close};

#[test]
fn the_starter_is_tidy_and_learns() {
    let folder = Folder::with(&[]);
    insta::assert_snapshot!(folder.run("new release").ok());
    folder.run("fmt --check release").ok();
    assert_eq!(folder.run("test release --json").json()["passed"], 2);
    folder.run("learn release/release.theory --examples release/examples.jsonl --out out --max-tested 100").ok();
    folder.run("fmt --check out").ok();
    let learned: Json = folder.read("out/frontier.json").parse().unwrap();
    let points = learned["frontier"].as_array().unwrap();
    let is_good = |point: &Json| point["regret"].as_f64().unwrap() < 0.1 && point["assumptions"][0].is_string();
    assert!(points.len() >= 3 && points.iter().any(is_good), "{learned}");
}

#[test]
fn the_examples_are_labelled_by_the_theory() {
    let folder = Folder::with(&[]);
    folder.run("new a").ok();
    let examples = folder.read("a/examples.jsonl");
    let some = examples.lines().step_by(10).collect::<Vec<_>>();
    let answers = folder.feed("run a/a.theory --values", some.join("\n")).ok();
    for (example, answer) in itertools::zip_eq(some, answers.lines()) {
        let [example, answer] = [example, answer].map(|line| line.parse::<Json>().unwrap());
        assert!(example["good"] == answer["best"] && close(&example["values"], &answer["values"]), "{example}");
    }
}

#[test]
fn nothing_is_written_over() {
    let folder = Folder::with(&[("a/examples.jsonl", "mine"), ("b", "mine")]);
    assert!(folder.run("new a").refusal().contains("will not write over a/examples.jsonl"));
    assert!(folder.run("new b").refusal().contains("cannot make b"));
    assert_eq!(folder.read("a/examples.jsonl") + &folder.read("b"), "minemine");
    assert!(!folder.path("a/a.theory").exists());
}
