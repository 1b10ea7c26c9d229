//! `run`, `test` and `check`: what they print, and how they end.

use crate::support::{Folder, PROGRAM, execute, read};

const DICE: &str = r#"
input sides: Int = 6
require "a die has at least two sides": sides >= 2
type Parity = even | odd
random die: 1..sides ~ uniform
test "the mean": expect(die) ~= 3.5
test "a broken one": 1 div (sides - 6) == 0
"#;

#[test]
fn values_are_printed_as_they_are_written() {
    let folder = Folder::with(&[("dice.theory", DICE)]);
    let run = |expr| execute(PROGRAM, &folder.path(""), &["run", "dice.theory", expr], b"").ok();
    assert_eq!(run("{mean: expect(die), kinds: Parity}"), "{mean: 3.5, kinds: [even, odd]}\n");
    assert_eq!(run("facts(die in 2..3)"), "facts(die in [2, 3])\n");
    assert_eq!(run("-sides"), "-6\n");
}

#[test]
fn tests_report_each_failure() {
    let output = Folder::with(&[("dice.theory", DICE)]).run("test dice.theory");
    assert_eq!(output.code, 1);
    insta::assert_snapshot!(output.err + &output.out);
    let other = Folder::with(&[("dice.theory", DICE)]).run("test dice.theory --set sides=8 --json");
    assert!(other.out.starts_with(r#"{"passed":1,"failed":1"#) && other.err.contains("\"the mean\" is false"));
}

#[test]
fn a_requirement_is_checked_when_inputs_are_set() {
    let refusal = Folder::with(&[("dice.theory", DICE)]).run("run dice.theory 1 --set sides=1").refusal();
    assert!(refusal.contains("a die has at least two sides") && refusal.contains("dice.theory:3:"), "{refusal}");
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::with(&[("dice.theory", DICE)]);
    for call in [
        "run",
        "run dice.theory --jsno",
        "run dice.theory 1 --set sides",
        "run dice.theory 1 --threads 0",
        "lern dice.theory",
    ] {
        assert_eq!(folder.run(call).code, 2, "{call}");
    }
    assert!(folder.run("run missing.theory 1").refusal().contains("missing.theory"));
}

#[test]
fn an_intractable_run_stops_and_points_to_learn() {
    let folder = Folder::with(&[("hearts.theory", &read("domains/hearts/hearts.theory"))]);
    let examples = read("domains/hearts/examples.jsonl");
    let late = folder.feed("run hearts.theory --time-limit 0.2", examples.lines().next().unwrap()).refusal();
    assert!(late.contains("time limit") && late.contains("pollyanna learn") && late.contains("<stdin>:1:"), "{late}");
    let large = folder.run("run hearts.theory len(sorted(1..100000000)) --memory-limit 10MB").refusal();
    assert!(large.contains("memory") && large.contains("pollyanna learn"), "{large}");
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let folder = Folder::with(&[]);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = folder.run(&format!("completions {shell}")).ok();
        assert!(script.contains("learn") && script.contains("max-error"), "{shell}");
    }
    assert_eq!(folder.run("completions cmd").code, 2);
}
