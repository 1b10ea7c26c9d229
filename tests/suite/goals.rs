//! The goals of Figure 4-1 in Ellman's thesis, on spaces that are small enough to test in full.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::learning::routes;
use crate::scripts::in_domain;
use crate::support::Folder;

const OPEN: &str = "
expect(delay(r)) => constant_value = 0 || unfold_variable as whole
  prob(blocked(r) and ...) => equiprobable_truth || drop_right_conjunct || nested_conjuncts || independent_conjuncts as both
  every outcomes(storm) => equiprobable_outcomes || outcomes_if_known + equiprobable_outcomes as storm
";

/// Each point's cost and error.
fn points(summary: &Json, wanted: impl Fn(&Json) -> bool) -> Vec<(f64, f64)> {
    let chosen = summary["frontier"].as_array().unwrap().iter().filter(|point| wanted(point));
    chosen.map(|point| (point["cost"].as_f64().unwrap(), point["error"].as_f64().unwrap())).collect()
}

/// Learns from each space of one theory, which is to test that theory.
fn every_theory(folder: &Folder) -> Vec<(f64, f64)> {
    let alone = itertools::iproduct!(0..2, 0..4, 0..2).map(|(whole, both, storm)| {
        folder.write(
            "one.script",
            format!("use \"open.script\"\nchoose whole = {whole}\nchoose both = {both}\nchoose storm = {storm}"),
        );
        let summary =
            folder.run("learn routes.theory --examples good.jsonl --out one --json --script one.script").json();
        points(&summary, |_| true)[0]
    });
    alone.collect()
}

#[test]
fn each_goal_gets_what_testing_every_theory_would() {
    let folder = routes();
    folder.write("open.script", OPEN);
    folder.write("good.jsonl", folder.read("good.jsonl").repeat(10));
    let all = every_theory(&folder);
    let is_beaten = |own: &(f64, f64)| all.iter().any(|other| other != own && other.0 <= own.0 && other.1 <= own.1);
    let mut pareto =
        all.iter().copied().filter(|own| !is_beaten(own)).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    pareto.dedup();
    assert!(pareto.len() >= 3, "{all:?}");

    let (error, cost) = (pareto[1].1 + 1e-9, pareto[pareto.len() - 2].0 + 1e-9);
    for (max_error, max_cost) in itertools::iproduct!([None, Some(error)], [None, Some(cost)]) {
        let is_within =
            |own: &(f64, f64)| max_cost.is_none_or(|most| own.0 <= most) && max_error.is_none_or(|most| own.1 <= most);
        let wanted = pareto.iter().copied().filter(is_within).collect_vec();
        let bounds = [("error", max_error), ("cost", max_cost)]
            .map(|(name, bound)| bound.map(|most| format!(" --max-{name} {most}")));
        let learn = |how: &str| {
            let bounds = bounds.iter().flatten().join("");
            let line = format!(
                "learn routes.theory --examples good.jsonl --out out --json --script open.script {how}{bounds}"
            );
            let summary = folder.run(&line).json();
            (points(&summary, |point| point["theory"] == summary["best"])[0], summary)
        };
        // Goals D and E, and H to K.
        let (most_accurate, summary) = learn("--minimize error");
        assert_eq!(most_accurate, wanted[wanted.len() - 1]);
        assert_eq!(points(&summary, |point| point["within_bounds"] == true), wanted);
        // Goals F and G, and then A to C.
        assert_eq!(learn("--minimize cost").0, wanted[0]);
        let (first, _) = learn("--first");
        assert!(all.contains(&first) && is_within(&first));
    }
}

#[test]
fn a_space_has_as_many_theories_as_were_counted() {
    let folder = routes();
    for (strategy, depth) in [("full", 1), ("a", 0), ("a", 1), ("b", 2)] {
        let space = format!("--strategy {strategy} --depth {depth} --json");
        let counted = folder.run(&format!("derive routes.theory {space}")).json()["log10_theories"].as_f64().unwrap();
        let summary = folder.run(&format!("learn routes.theory --examples good.jsonl --out out {space}")).json();
        assert_eq!(
            (summary["tested"].as_f64().unwrap(), &summary["finished"]),
            (10f64.powf(counted).round(), &json!(true))
        );
    }
}

#[test]
fn the_lattice_has_sixteen_theories_and_a_learning_curve() {
    let out = Folder::with(&[]);
    let line = format!(
        "learn hearts.theory --script lattice.script --examples examples.jsonl --json --out {}",
        out.path("").display()
    );
    let summary = in_domain("hearts", &line).json();
    assert_eq!(summary["tested"], 16);
    let curve = summary["curve"]["by_examples"].as_array().unwrap();
    assert!(curve[0]["loss"].as_f64() > curve[curve.len() - 1]["loss"].as_f64());
}

#[test]
fn weights_and_other_situations_change_the_cost() {
    let folder = routes();
    folder.write("open.script", OPEN);
    folder.write("large.jsonl", json!({"risk": vec![0.5; 50], "seen": {}}).to_string());
    let learn = |more: &str| {
        folder.run(&format!("learn routes.theory --examples good.jsonl --out out --json --script open.script{more}"))
    };
    let last = |more: &str| *points(&learn(more).json(), |point| point["within_bounds"] == true).last().unwrap();
    let (cost, error) = last("");
    assert_eq!(
        last(" --weights calls=2,lists=2,arithmetic=2,comparisons=2,knowns=2,evaluations=2,lookups=2"),
        (2.0 * cost, error)
    );
    let (in_use, same) = last(" --cost-on large.jsonl");
    assert!(in_use > 5.0 * cost && same == error);
    assert!(last(&format!(" --cost-on large.jsonl --max-cost {}", 0.9 * in_use)).1 > error);

    folder.write("large.jsonl", "{\"risk\": [0.5]}");
    assert!(learn(" --cost-on large.jsonl").refusal().contains("large.jsonl:1"));
}

#[test]
fn a_refinement_that_costs_less_than_its_parent_is_not_lost() {
    let theory = "observed random far ~ chance(0.5)
                  random late ~ chance(sum(1 / (k * k) for k in 2..200 + int(far)))
                  observed random missed: Bool = late
                  decide wait(seen: Facts) = argmin(k * prob(missed given seen) + (1 - k) / 2 for k in 0..1)";
    let examples = r#"{"seen": {"missed": [[true]]}, "good": [0]}
                      {"seen": {"missed": [[false]]}, "good": [1]}
"#;
    let script = "every prob(missed) => unfold_regardless || probability_if_known + unfold_variable";
    let folder = Folder::with(&[("t.theory", theory), ("e.jsonl", &examples.repeat(20)), ("s.script", script)]);
    let summary = folder.run("learn t.theory --examples e.jsonl --out out --script s.script --json").json();
    let [(cost, 0.0)] = points(&summary, |_| true)[..] else { panic!("{summary}") };
    assert_eq!(summary["cheaper_refinements"], 1);
    folder.run(&format!("learn t.theory --examples e.jsonl --out out --script s.script --max-cost {cost}")).ok();
}
