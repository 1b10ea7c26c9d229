//! `check` on rules and `also` definitions, and the same test as a guard.

use itertools::Itertools;
use serde_json::Value as Json;

use crate::support::{Folder, PROGRAM, evaluate, execute, model, project, read};

const DICE: &str = "
type Face = 1..6
input dice: Int = 3
observed random die(i: 1..dice): Face ~ uniform
random total = sum(die(i) for i in 1..dice)
fn prize(face: Face): Int = if face == 6 then 10 else face
decide stake(seen: Facts) = argmax(expect(prize(die(i)) * total given seen) for i in 1..dice)
";

/// The reports on these of the project's files.
fn reports(args: &[&str]) -> Vec<Json> {
    let output = execute(PROGRAM, &project(""), &[&["check", "--json"], args].concat(), b"");
    let checked: Json = output.out.parse().unwrap();
    checked["files"].as_array().unwrap().iter().flat_map(|file| file["rules"].as_array().unwrap().clone()).collect()
}

fn transcript(name: &str, text: &str, options: &str) -> String {
    let output = Folder::with(&[(name, text), ("dice.theory", DICE)]).run(&format!("check {name}{options}"));
    format!("{text}\n----\n{}{}exit {}", output.err, output.out, output.code)
}

#[test]
fn every_built_in_rule_passes() {
    let files = std::fs::read_dir(project("rules")).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let files = files.collect_vec();
    let mut rules = reports(&files.iter().map(String::as_str).collect_vec());
    rules.retain(|rule| rule["kind"] == "rule");
    rules.iter().for_each(|rule| assert_eq!(rule["verdict"], "passed", "{rule:#}"));
    assert!(rules.len() > 80);
}

#[test]
fn each_false_rule_is_refuted_by_a_theory_that_runs() {
    let rules = reports(&["tests/rules/false.rules"]);
    assert_eq!(rules.len(), read("tests/rules/false.rules").matches("\nrule ").count());
    for rule in rules {
        assert_eq!(rule["verdict"], "false", "{rule:#}");
        let theory = rule["counterexample"]["theory"].as_str().unwrap();
        let (definitions, test) = theory.rsplit_once("\": ").unwrap();
        let mut model = model(&format!("{definitions}\": true"));
        let left = evaluate(&mut model, "outcomes(left)");
        assert!(left.is_ok() && evaluate(&mut model, test) != Ok(true.into()), "{theory}");
        assert!(rule["counterexample"]["left"].as_str().unwrap().len() < 120, "{theory}");
    }
}

#[test]
fn no_true_rule_is_refused() {
    let rules = reports(&["tests/rules/true.rules", "--seed", "5"]);
    assert_eq!(rules.len(), read("tests/rules/true.rules").matches("\nrule ").count());
    for rule in rules {
        assert!(rule["verdict"] == "passed" && rule["tests"].as_u64() > Some(100), "{rule:#}");
    }
}

#[test]
fn the_domains_own_rules_apply() {
    for domain in ["hearts", "scheduling"] {
        let [rules, theory] = ["rules", "theory"].map(|kind| format!("domains/{domain}/{domain}.{kind}"));
        reports(&[&rules, "--theory", &theory])
            .iter()
            .for_each(|rule| assert_eq!(rule["verdict"], "passed", "{rule:#}"));
    }
}

#[test]
fn false_rules() {
    insta::assert_snapshot!(transcript(
        "false.rules",
        "rule independent: prob(?a and ?b given ?g) => prob(?a given ?g) * prob(?b given ?g)
rule logs: log(?a) + log(?b) <=> log(?a * ?b)
rule random_factor: expect(?a * ?b) => ?a * expect(?b)
rule add_zero: ?a + 0 => ?a",
        ""
    ));
}

#[test]
fn rules_that_cannot_work() {
    insta::assert_snapshot!(transcript(
        "idle.rules",
        "rule left: sqrt(?a and ?b) => 1
rule right: ?a + ?b => ?a and ?b
rule ratio: prob(?a given ?b) => prob(?a and ?b) / prob(?b)
rule capture: sum(?a for ?i in ?s) => len(?s) * ?a
rule never: ?a + ?b => ?b + ?a where ?a: Bool
rule vacuous: ?a / 0 => 1
rule unbound: ?a + 0 => ?b
rule fitted: ?a + ?b => ?a + tuned(1.0) * ?b
assume halves (EP) \"even odds\": prob(?a given ?g) => true",
        ""
    ));
}

#[test]
fn rules_about_a_theory() {
    insta::assert_snapshot!(transcript(
        "own.rules",
        "rule positive: prize(?f) > 0 => true
rule face_value: prize(?f) => ?f
rule three_dice: expect(total) => 10.5
rule mean_total: expect(total given ?g) => sum(expect(die(i) given ?g) for i in 1..dice)
rule fair: prob(die(?i) == ?v) => 1 / 6 where fixed(?v), ?v: Face",
        " --theory dice.theory"
    ));
}

#[test]
fn alternatives() {
    insta::assert_snapshot!(transcript(
        "also.theory",
        "use \"dice.theory\"
also total = sum(die(dice + 1 - i) for i in 1..dice)
also total = 7 * dice - sum(die(i) for i in 1..dice)
random heads ~ binomial(1, 0.5)
also heads = int(die(1) > 3)
fn fee(amount: Real) = if amount > 250 then 10 else 5
also fee(amount: Real) = 5",
        ""
    ));
}

#[test]
fn made_up_lists_that_do_not_fit_each_other_only_earn_a_warning() {
    let theory = "input price: List<Int> input rebate: List<Int>
        fn due(k: 0..len(price) - 1, early: Bool): Int = price[k] - (if early then rebate[k] else 0)
        also due(k: 0..len(price) - 1, early: Bool) = price[k] - int(early) * rebate[k]";
    let check = |text: &str| Folder::with(&[("t.theory", text)]).run("check t.theory");
    let (bare, required) = (check(theory), check(&format!("{theory} require \"fit\": len(price) == len(rebate)")));
    assert!(bare.code == 0 && bare.err.contains("has no value on some made-up inputs"), "{bare:?}");
    assert!(required.code == 0 && !required.err.contains("warning"), "{required:?}");
    assert!(check(&theory.replace("- int", "+ int")).refusal().contains("is false\n"));
}

#[test]
fn what_is_false_is_refused_wherever_it_is_used() {
    let folder = Folder::with(&[
        ("dice.theory", DICE),
        ("also.theory", &format!("{DICE} also prize(face: Face) = face")),
        ("false.rules", "rule wishful: expect(?a * ?b given ?g) => expect(?a given ?g) * expect(?b given ?g)"),
        ("rows.csv", "x,y\n1,2\n"),
    ]);
    for command in ["derive dice.theory", "simplify dice.theory 1+x", "learn dice.theory --examples none --out out"] {
        let refusal = folder.run(&format!("{command} --rules false.rules")).refusal();
        assert!(refusal.contains("`wishful` is false") && refusal.contains("assume wishful"), "{refusal}");
    }
    for command in ["derive also.theory", "discover also.theory", "induce rows.csv --target y --theory also.theory"] {
        assert!(folder.run(command).refusal().contains("this `also` for `prize` is false"));
    }
    folder.run("derive dice.theory --rules false.rules --without wishful --depth 1").ok();
}

#[test]
fn a_trace_counts_firings_and_shows_the_idle() {
    let folder = Folder::with(&[("dice.theory", DICE), ("own.rules", "rule idle: sqrt(?a * ?a) => abs(?a)")]);
    let trace: Json = folder.run("derive dice.theory --rules own.rules --trace --json").err.parse().unwrap();
    let fired = |name: &str| {
        trace["trace"].as_array().unwrap().iter().find(|row| row["rule"] == name).map(|row| row["fired"].as_u64())
    };
    assert!(fired("expectation_of_series") > Some(Some(0)), "{trace}");
    assert_eq!(fired("idle"), Some(Some(0)));
}

#[test]
fn threads_change_nothing() {
    let folder = Folder::with(&[("some.rules", &read("tests/rules/false.rules").lines().take(14).join("\n"))]);
    assert_eq!(folder.run("check some.rules --threads 1"), folder.run("check some.rules --threads 3"));
}
