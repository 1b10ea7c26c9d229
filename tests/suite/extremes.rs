//! Odd but honest inputs, at the ends of ranges and of sizes, get the right answer.

use itertools::Itertools;

use crate::support::{Folder, PROGRAM, evaluate, execute, model, read};

#[test]
fn cells_that_only_look_like_numbers() {
    for (rows, cause) in [
        ("-5 €,1\n-7 €,2", "has units in its cells"),
        ("\"−1,234\",1\n\"−2,500\",2", "could mark decimals or thousands"),
        ("1,1\n2,2\n3,3\n0x-5,4", "`0x-5` is not a value"),
    ] {
        let refusal = Folder::with(&[("t.csv", &format!("x,y\n{rows}"))]).run("induce t.csv --target y").refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn thousands_marks_are_not_digits_of_precision() {
    let folder =
        Folder::with(&[("t.csv", "x,y\n10,3.33\n20,6.67\n4000,\"1,333.33\"\n5000,\"1,666.67\"\n31000,\"10,333.33\"")]);
    assert_eq!(folder.run("induce t.csv --target y --primitives div,3 --json").json()["best"]["formula"], "x / 3");
    assert!(folder.run("induce t.csv --units x=m,y=m").refusal().contains("units apply to a formula for one column"));
}

#[test]
fn a_long_chain_that_looks_forward() {
    let mut chain = model(
        "const n = 8000  random go(t: 0..n): 0..1 ~ uniform
         random v(t: 0..n, s: 0..1): Int = if t == n then s else v(t + 1, go(t))",
    );
    assert_eq!(evaluate(&mut chain, "prob(v(0, 0) == 1) ~= 0.5"), Ok(true.into()));
}

#[test]
fn a_range_at_the_end_of_the_integers() {
    let folder = Folder::with(&[("t.theory", "fn f(a: 9223372036854775807..9223372036854775807): Int = a - 1")]);
    assert_eq!(folder.run("discover t.theory --primitives f --json").json()["rules"].as_array().unwrap().len(), 1);
}

#[test]
fn an_objective_with_one_episode_of_many_decisions() {
    let theory = "random wet(i: 0..3): Bool ~ chance(0.2 * i)
                  decide pick(n: Int) = argmin(prob(wet(i)) + (n + i) mod 3 for i in 0..3)
                  const total = sum(pick(n) for n in 1..20)";
    let summary = Folder::with(&[("t.theory", theory)])
        .run("learn t.theory --objective total --max-tested 5 -o out --json")
        .json();
    assert_eq!((&summary["held_out"], &summary["frontier"][0]["objective"]), (&0.into(), &21.0.into()));
}

#[test]
fn a_rule_with_a_query_of_nothing() {
    let rules = "assume odd (ZZ) \"odd\": prob(?x given ?g) => supposing(?x, true, prob(?x given ?g) + prob)";
    let refusal = Folder::with(&[("t.rules", rules)]).run("check t.rules").refusal();
    assert!(refusal.contains("`prob` takes one expression"), "{refusal}");
}

#[test]
fn a_function_of_a_huge_record_is_not_tabulated() {
    let theory = "type Point = {x: 0..9999, y: 0..9999}  random w: Bool ~ chance(0.5)
                  decide d(p: Point) = argmin(i * prob(w) + i * sum(p.x * k + p.y * k * k for k in 1..3) for i in 0..2)";
    let derived = Folder::with(&[("t.theory", theory), ("t.script", "")]).run("derive t.theory --script t.script").ok();
    assert!(!derived.contains(" in Point"), "{derived}");
}

#[test]
fn shared_steps_are_not_written_out_again_and_again() {
    let steps = (1..=40).map(|at| format!("let a{at} = sin(a{0}) + a{0}; ", at - 1)).join("");
    let args = ["simplify", "t.theory", &format!("{steps}a40"), "--max-size", "1", "--json"];
    let simplified = execute(PROGRAM, &Folder::with(&[("t.theory", "")]).path(""), &args, b"");
    assert_eq!(simplified.json()["best"]["size"], 80);
}

#[test]
fn nearly_equal_is_not_equal() {
    let folder = Folder::with(&[("t.rules", "rule near: ?a ~= ?b => ?a == ?b")]);
    assert!(folder.run("check t.rules").refusal().contains("is false"));
}

#[test]
fn an_indented_step_belongs_to_the_one_above_it_and_not_to_a_used_script() {
    let (theory, outer) =
        (read("domains/hearts/hearts.theory"), "expect(score(me, trick))\n  prob(wins(p, t)) => unfold_variable\n");
    let (other, inner) =
        ("expect(... + sum(...)) => drop_right_term\n", "    outcomes(card(q, t)) => equiprobable_outcomes\n");
    let (split, whole) = (format!("{outer}use \"other.script\"\n{inner}"), format!("{outer}{inner}{other}"));
    let folder = Folder::with(&[("t.theory", &theory), ("other.script", other), ("split", &split), ("whole", &whole)]);
    assert_eq!(folder.run("derive t.theory --script split").ok(), folder.run("derive t.theory --script whole").ok());
}

#[test]
fn a_header_of_letters_that_no_name_may_have() {
    let folder = Folder::with(&[("t.csv", "Ⓐ x,\u{612}z,y\n1,5,6\n2,1,3\n7,2,9\n4,4,8\n")]);
    assert_eq!(
        folder.run("induce t.csv --target y --primitives add --json").json()["best"]["formula"],
        "x + column_\u{612}z"
    );
}

#[test]
fn exports_gone_wrong_are_told_by_their_cause() {
    let folder = Folder::with(&[("t.theory", "decide d(n: Real) = argmin(k * n for k in 1..2)")]);
    for (text, cause) in [
        ("[\n{\"n\": 1}\n]", "turns an array"),
        ("{\"n\": 1}\r{\"n\": 2}", "carriage return"),
        ("{\"n\": NaN}", "not numbers"),
    ] {
        assert!(folder.feed("run t.theory", text).refusal().contains(cause), "{text}");
    }
    assert!(folder.feed("induce - --target y", "x,y\n1,\n2,\n").refusal().contains("the column `y` is empty"));
}
