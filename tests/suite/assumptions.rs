//! What each family of assumptions makes of a small theory whose answers can be worked out on paper.

use serde_json::{Value as Json, json};

use crate::support::{Folder, close};

/// The options' values under the theory that `script` derives, which must have no exact query left.
#[track_caller]
fn values(theory: &str, script: &str, situation: Json) -> Json {
    let folder = Folder::with(&[("t.theory", theory), ("t.script", script)]);
    let derived = folder.run("derive t.theory --script t.script").ok();
    let body = derived.lines().filter(|line| !line.starts_with('#')).collect::<String>();
    assert!(
        body.contains("samples:") || !["prob(", "expect(", " outcomes("].iter().any(|own| body.contains(own)),
        "{derived}"
    );
    folder.write("derived.theory", derived);
    folder.feed("run derived.theory --values", situation.to_string()).json()["values"].clone()
}

#[track_caller]
fn assert_values(theory: &str, script: &str, situation: Json, wanted: Json) {
    let got = values(theory, script, situation);
    assert!(close(&got, &wanted), "{script} gives {got}, not {wanted}");
}

#[test]
fn bayes_rule_hears_evidence_that_independence_does_not() {
    let theory = "random ill(p: 1..2) ~ chance(0.1)
        observed random positive(p: 1..2) ~ chance(if ill(p) then 0.9 else 0.1)
        decide treat(seen: Facts) = argmax(prob(ill(p) given seen) for p in 1..2)";
    let seen = json!({"seen": {"positive": [[2, true]]}});
    assert_values(theory, "", seen.clone(), json!([0.1, 0.1]));
    assert_values(theory, "prob(ill(p)) => bayes_probability", seen, json!([0.1, 0.5]));
}

#[test]
fn a_shared_parent_keeps_its_children_together() {
    let theory = "random storm ~ chance(0.5)
        random late(k: 1..2) ~ chance(if storm then 0.8 else 0.2)
        decide pick = argmax(w * prob(late(1) and late(2)) for w in 1..2)";
    assert_values(theory, "", json!({}), json!([0.25, 0.5]));
    assert_values(theory, "prob(late(1) and late(2)) @1 => probability_given_parent", json!({}), json!([0.34, 0.68]));
}

#[test]
fn a_variable_becomes_its_mean_or_a_few_bins() {
    let theory = "random x: 0..3 ~ uniform  random y: Real = x + 1.0
        decide pick = argmax(expect(y ** k) for k in 1..2)";
    assert_values(theory, "", json!({}), json!([2.5, 7.5]));
    assert_values(theory, "expect(y ** k) => at_its_mean", json!({}), json!([2.5, 6.25]));
    assert_values(theory, "expect(y ** k) => binned_expectation = 2", json!({}), json!([2.5, 7.25]));
}

#[test]
fn a_comparison_needs_only_the_ends_of_a_range() {
    let theory = |test| {
        format!("observed random x: 0..99  decide pick = argmax(prob({test} given x in 10..19) for k in [0, 15, 40])")
    };
    for (test, rule, wanted) in [
        ("x + 1 <= k", "at_most", [0.0, 0.5, 1.0]),
        ("x < k", "less", [0.0, 0.5, 1.0]),
        ("x >= k", "at_least", [1.0, 0.5, 0.0]),
        ("30 - x > k", "greater", [1.0, 0.5, 0.0]),
    ] {
        assert_values(&theory(test), &format!("prob({test}) => even_gap_{rule}"), json!({}), json!(wanted));
    }
}

#[test]
fn stratified_worlds_are_exact_for_one_even_draw() {
    let theory = "random x: 1..8 ~ uniform  decide pick = argmax(expect(min(x, k)) for k in [1, 4, 8])";
    assert_values(theory, "expect(min(x, k)) => sample_worlds = 16", json!({}), json!([1.0, 3.25, 4.5]));
}

#[test]
fn an_iteration_stops_early() {
    let theory = "fn halved(n: Int): Real = if n == 0 then 1 else halved(n - 1) / 2
        decide pick = argmax(halved(n) for n in [1, 3, 30])";
    assert_values(theory, "halved(n) => settled_iteration = 3", json!({}), json!([0.5, 0.125, 0.125]));
}

const PICKING: &str = "
fn best(open: List<Int>): Real = if len(open) == 0 then 0 else max(taking(j, open) for j in open)
fn taking(j: Int, open: List<Int>): Real = j + best([k for k in open if k != j]) / 2
decide pick(open: List<Int>) = argmax(taking(j, open) for j in open)";

#[test]
fn a_leaf_has_a_value_for_each_step_left() {
    let script = "every if len(open) == 0 then ... => raised_leaf = 3.0";
    assert_values(PICKING, script, json!({"open": [4, 8, 16]}), json!([7.0, 11.0, 19.0]));
}

#[test]
fn a_shortlist_leaves_the_other_options_far_behind() {
    let values = values(PICKING, "options => shortlist_options = 2", json!({"open": [4, 8, 16, 32]}));
    assert!(close(&values, &json!([-1e300, -1e300, 34.5, 42.5])), "{values}");
}

#[test]
fn weights_scale_terms() {
    let theory = "random x: 1..3 ~ uniform  random y ~ chance(0.5)
        decide pick = argmax(expect(x + k * int(y)) for k in 0..1)";
    assert_values(theory, "expect(x + ...) => weighted_term = 3.0", json!({}), json!([2.0, 3.5]));
}
