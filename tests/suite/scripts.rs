//! Derivation scripts, and `explain`.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::learning::routes;
use crate::support::{Folder, PROGRAM, execute, project, read};

/// Runs a command in the folder of a domain.
pub fn in_domain(domain: &str, line: &str) -> crate::support::Output {
    execute(PROGRAM, &project(&format!("domains/{domain}")), &line.split(' ').collect_vec(), b"")
}

/// The best cards, by a theory, for each example of hearts.
fn best_cards(theory: &str) -> Vec<(Json, Vec<Json>)> {
    let examples = read("domains/hearts/examples.jsonl");
    let answers = Folder::with(&[("t.theory", theory)]).feed("run t.theory", &examples).ok();
    let best = |answer: &str| answer.parse::<Json>().unwrap()["best"].as_array().unwrap().clone();
    examples.lines().zip_eq(answers.lines()).map(|(example, answer)| (example.parse().unwrap(), best(answer))).collect()
}

#[test]
fn scripts_derive_the_theories_of_the_thesis() {
    for number in 0..=8 {
        let theory = in_domain("hearts", &format!("derive hearts.theory --script t{number}.script")).ok();
        insta::assert_snapshot!(format!("t{number}"), theory);
    }
    for name in ["theory-1", "theory-2", "lookahead-0", "lookahead-1", "lookahead-2"] {
        let theory = in_domain("scheduling", &format!("derive scheduling.theory --script {name}.script")).ok();
        insta::assert_snapshot!(name, theory);
    }
}

#[test]
fn the_teacher_chooses_as_the_examples_say() {
    for (example, best) in best_cards(&read("domains/hearts/teacher.theory")) {
        assert_eq!(example["good"], json!(best));
    }
}

#[test]
fn a_script_is_replayed_on_an_edited_theory() {
    let folder = Folder::with(&[]);
    let replay = |from: &str, to: &str| {
        folder.write("edited.theory", read("domains/hearts/hearts.theory").replace(from, to));
        in_domain("hearts", &format!("derive {} --script t5.script", folder.path("edited.theory").display()))
    };
    for (comparison, dumps_low) in [("a.rank > b.rank", false), ("a.rank < b.rank", true)] {
        let mut discards = 0;
        for (example, best) in best_cards(&replay("a.rank > b.rank", comparison).ok()) {
            let mut on_table =
                example["seen"]["card"].as_array().unwrap().iter().filter(|row| row[1] == example["trick"]);
            let legal = example["legal"].as_array().unwrap();
            if on_table.next().is_some_and(|lead| lead[2]["suit"] != legal[0]["suit"]) {
                let (low, high) =
                    legal.iter().map(|card| card["rank"].as_i64().unwrap()).minmax().into_option().unwrap();
                assert!(best.iter().all(|card| card["rank"] == if dumps_low { low } else { high }), "{example}");
                discards += 1;
            }
        }
        assert!(discards > 100);
    }
    let refusal = replay("led(t)) for q", "hearts) for q").refusal();
    assert!(refusal.contains("this step does not apply") && refusal.contains("lattice.script:"), "{refusal}");
}

#[test]
fn every_listed_application_is_a_script_that_replays() {
    let folder = routes();
    for rule in ["equiprobable_truth", "nested_conjuncts", "drop_left_conjunct", "constant_value", "even_gap_less"] {
        let scripts = folder.run(&format!("derive routes.theory --where {rule} --json")).json()["scripts"].clone();
        assert_eq!(scripts.as_array().unwrap().is_empty(), rule == "even_gap_less", "{rule}");
        for script in scripts.as_array().unwrap() {
            folder.write("s.script", format!("\u{feff}{}", script.as_str().unwrap().replace('\n', "\r\n")));
            folder.write("derived.theory", folder.run("derive routes.theory --script s.script").ok());
            folder.run("check derived.theory").ok();
        }
    }
}

#[test]
fn faulty_scripts() {
    let folder = routes();
    let scripts = [
        "expect(delay(r)) =>",
        "expect(delay(q)) => average_value",
        "expect(delay(r)) => independent_all",
        "expect(delay(r)) => constant_value = blocked",
        "expect(delay(r)) => constant_value = true",
        "choose which = 1",
        "use \"s.script\"",
    ];
    let refusals = scripts.map(|script| {
        folder.write("s.script", script);
        folder.run("derive routes.theory --script s.script").refusal()
    });
    insta::assert_snapshot!(refusals.join(""));
}

#[test]
fn explain_gives_assumptions_steps_and_blame() {
    let folder = routes();
    folder.write(
        "s.script",
        "theory \"routes.theory\"\nexpect(delay(r))\n  prob(blocked(r) and ...) => drop_right_conjunct\n",
    );
    insta::assert_snapshot!(folder.run("explain s.script --examples good.jsonl").ok());

    folder.write("s.theory", folder.run("derive routes.theory --script s.script").ok());
    folder.run("explain s.theory").ok();
    folder.write("s.theory", folder.read("s.theory").replace("20", "21"));
    assert!(folder.run("explain s.theory").refusal().contains("not what its script derives"));
    assert!(folder.run("explain routes.theory").refusal().contains("has no derivation"));
}
