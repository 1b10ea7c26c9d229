//! `--samples`, `samples:`, `sample` and `label`.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Folder, Output, PROGRAM, close, execute, read};

const THEORY: &str = "
type Card = {suit: 1..4, rank: 2..14}
type Puzzle = {goal: Int, seen: Facts}
observed random die(i: 1..3): 1..6 ~ uniform
random total = sum(die(i) for i in 1..3)
random ill ~ chance(0.01)
random positive(i: 1..6) ~ chance(if ill then 0.05 else 0.02)
random dose: Real ~ binomial(3, if ill then 0.7 else 0.3)
observed random card(i: 1..52): Card ~ shuffle(Card)
const mine = facts(card(i) == {suit: 1 + i mod 4, rank: 2 + i div 8} for i in 1..52 if i mod 8 in [0, 1, 2, 3])
const close = expect(total, samples: 4000)
decide keep(goal: Int, seen: Facts) = argmax(prob(total >= goal given seen, die(3) := k) - k / 20 for k in 1..6)
";

fn run(args: &[&str], input: &str) -> Output {
    let folder = Folder::with(&[("t.theory", THEORY)]);
    execute(PROGRAM, &folder.path(""), &[&args[..1], &["t.theory"], &args[1..]].concat(), input.as_bytes())
}

fn lines(output: Output) -> Vec<Json> {
    output.ok().lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn estimates_lie_within_their_standard_errors_of_the_exact_values() {
    let queries = [
        "prob(total >= 12 given die(1) > 2)",
        // One world in ten billion would meet these unaided.
        "prob(ill given positive(1) and positive(2), facts(positive(i) for i in 3..6))",
        "prob(ill given dose == 2.0)",
        "expect(card(4).rank + card(5).rank given mine)",
        "prob(card(4).rank > 12 given facts(card(5) in [c for c in Card if c.rank > 12], card(6) in [c for c in Card if c.rank == 14]))",
        "expect(die(1) * die(2)) - expect(die(1)) ** 2",
    ];
    for query in queries {
        let exact = run(&["run", query, "--json"], "").json()["value"].as_f64().unwrap();
        let off = (0..6).map(|seed| {
            let result = run(&["run", query, "--json", "--samples", "6000", "--seed", &seed.to_string()], "").json();
            ((result["value"].as_f64().unwrap() - exact) / result["standard_error"].as_f64().unwrap()).powi(2)
        });
        let spread = (off.sum::<f64>() / 6.0).sqrt();
        assert!((0.25..2.2).contains(&spread), "{query} is out by {spread} standard errors");
    }
}

#[test]
fn the_same_seed_gives_the_same_worlds_on_any_threads_compiled_or_not() {
    let options: [&[&str]; 4] = [&["--threads", "1"], &["--threads", "3"], &["--interpret"], &["--seed", "1"]];
    let query = "[close, expect(total + card(4).rank given mine, positive(1))]";
    let results = options.map(|own| run(&[&["run", query, "--samples", "500", "--json"], own].concat(), "").json());
    assert!(results[..3].iter().all_equal() && results[3] != results[0], "{results:?}");
}

#[test]
fn every_option_meets_the_same_worlds() {
    let gap = "expect(total given die(3) := 5) - expect(die(2) + die(3) + die(1) given die(3) := 2)";
    let result = run(&["run", gap, "--samples", "100", "--json"], "").json();
    assert!(close(&result["value"], &json!(3.0)) && result["standard_error"].as_f64().unwrap() < 1e-12, "{result}");
}

#[test]
fn a_query_that_samples_is_never_shown_as_exact() {
    assert!(run(&["run", "close"], "").ok().contains("(from samples; standard error 0.0"));
    assert_eq!(run(&["run", "expect(total)"], "").ok(), "10.5\n");
}

#[test]
fn evidence_that_few_samples_meet_is_an_error() {
    for given in ["total == 18", "total == 19"] {
        let refusal = run(&["run", &format!("expect(die(1) given {given})"), "--samples", "1000"], "").refusal();
        assert!(refusal.contains("too unlikely to sample"), "{refusal}");
    }
}

#[test]
fn draws_follow_their_givens() {
    let draws = lines(run(
        &["sample", "[int(ill), card(1).rank, card(4).rank] given positive(1), mine", "--count", "4000"],
        "",
    ));
    let share = draws.iter().filter(|draw| draw[0] == 1).count() as f64 / 4000.0;
    assert!(draws.len() == 4000 && (share - 0.0246).abs() < 0.008, "{share}");
    // Every card below 9 but one is in the hand that is given.
    let low = draws.iter().filter(|draw| draw[2].as_u64() < Some(9)).count() as f64 / 4000.0;
    assert!(draws.iter().all(|draw| draw[1] == 2) && (low - 1.0 / 25.0).abs() < 0.012, "{low}");
}

#[test]
fn a_theory_makes_labels_and_learns_from_its_own_situations() {
    let situations =
        run(&["sample", "let first = die(1); {goal: total, seen: facts(die(1) == first)}", "--count", "30"], "").ok();
    let (exact, answers) = (lines(run(&["label"], &situations)), lines(run(&["run", "--values"], &situations)));
    let sampled = lines(run(&["label", "--samples", "3000"], &situations));
    for (example, answer, rough) in itertools::izip!(&exact, &answers, &sampled) {
        assert!(
            example["good"] == answer["best"] && example["values"] == answer["values"] && example["goal"].is_i64(),
            "{example}"
        );
        assert!(
            rough["good"].as_array().unwrap().contains(&answer["choice"]) && rough["standard_errors"][5].is_f64(),
            "{rough}"
        );
    }
    let folder =
        Folder::with(&[("t.theory", THEORY), ("bare.jsonl", &situations), ("full.jsonl", &exact.iter().join("\n"))]);
    let learned = ["bare", "full"].map(|name| {
        folder.run(&format!("learn t.theory --examples {name}.jsonl --out {name} --max-tested 12")).ok();
        folder.read(&format!("{name}/best.theory")).lines().filter(|line| !line.starts_with('#')).join("\n")
    });
    assert!(exact.len() == 30 && learned[0] == learned[1] && learned[0].contains("decide keep"), "{}", learned[0]);
}

#[test]
fn a_faulty_situation_gets_no_example_and_the_rest_do() {
    let output = run(&["label"], "{\"goal\": 9}\n{\"goal\": 9, \"seen\": {}, \"choice\": 1, \"note\": \"kept\"}\n");
    let example: Json = output.out.parse().unwrap();
    assert!(
        output.code == 1
            && output.err.contains("<stdin>:1")
            && example["note"] == "kept"
            && example["choice"].is_null(),
        "{output:?}"
    );
}

#[test]
fn an_executable_samples_as_run_does() {
    let (folder, line) = (Folder::with(&[("t.theory", &read("tests/cases/newsvendor.theory"))]), b"{\"seen\": {}}\n");
    folder.run("build t.theory -o order").ok();
    let built = execute(folder.path("order"), &folder.path(""), &["--samples", "200", "--values"], line).json();
    assert!(
        built == folder.feed("run t.theory --samples 200 --values", line).json()
            && built["standard_errors"][30].as_f64() > Some(0.0)
    );
}

#[test]
fn what_users_read_of_exact_queries() {
    let theory = "observed random die(i: 1..40): 1..6 ~ uniform
random total = die(1) + die(2) + die(3)
random spin(i: 1..40) ~ uniform([-1, 1])
random energy = sum((i * i * j mod 101) * spin(i) * spin(j) for i in 1..40 for j in 1..i - 1)
random hand(i: 1..3) ~ shuffle([1, 2])
";
    let folder = Folder::with(&[("t.theory", theory)]);
    let calls: [&[&str]; 6] = [
        &["total given die(1) == 6, die(2) > 4", "--distribution"],
        &["prob(die(9) == 1 given die(4) > 2, die(1) < 3, die(5) == die(6), total > 15)"],
        &["prob(die(9) == 1 given facts(die(i) == 1 + i mod 2 for i in 2..30), total == 12)"],
        &["prob(energy > 100)", "--memory-limit", "20MB"],
        &["expect(hand(1))"],
        &["die(1)) + (2", "--distribution"],
    ];
    let shown = |args: &[&str]| {
        let output = execute(PROGRAM, &folder.path(""), &[&["run", "t.theory"], args].concat(), b"");
        format!("$ run t.theory {}\n{}{}", args.join(" "), output.out, output.err)
    };
    insta::assert_snapshot!(calls.map(shown).join("\n"));
}
