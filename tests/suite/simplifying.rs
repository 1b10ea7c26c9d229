//! `simplify`.

use crate::support::{Folder, Output, PROGRAM, evaluate, execute, model};

const THEORY: &str = "input n: Int = 3\nfn triangle(k: Int): Int = sum(1..k)\nrandom die: 1..6 ~ uniform";

fn simplify(expr: &str, options: &str) -> Output {
    let folder = Folder::with(&[
        ("t.theory", THEORY),
        ("own.rules", "rule cancel: ?a + ?b - ?a => ?b"),
        ("growing.rules", "rule swap: ?a + ?b => ?b + ?a\nrule regroup: ?a + ?b + ?c <=> ?a + (?b + ?c)"),
    ]);
    let args: Vec<_> =
        ["simplify", "t.theory", expr, "--time-limit", "120"].into_iter().chain(options.split_whitespace()).collect();
    execute(PROGRAM, &folder.path(""), &args, b"")
}

#[test]
fn a_form_that_only_search_finds_is_not_called_proved() {
    for (expr, options, wanted) in [
        ("(x + y) * (x - y) + y * y", "", "x * x"),
        ("sqrt(x * x) * 1", "", "abs(x)"),
        ("(x ^ y) + 2 * (x & y)", "", "x + y"),
        ("(a & b) | (a & ~b) | c", "--type bool", "a | c"),
        ("if n > 0 then triangle(n) - triangle(n - 1) else 0", "", "max(n, 0)"),
    ] {
        let output = simplify(expr, options);
        assert!(output.err.contains("samples; that is not a proof"), "{output:?}");
        assert_eq!(output.ok(), format!("{wanted}\n"));
    }
}

#[test]
fn a_form_that_the_rules_reach_comes_with_its_proof() {
    let transcript = [
        ("x * y", ""),
        ("[j * 1 + 0 for j in 1..n]", ""),
        ("expect(x * 1 given die > 2) / y", "--trace"),
        ("x + y - x", "--rules own.rules"),
        ("x * 1", "--without times_one --json"),
    ];
    let shown = transcript.map(|(expr, options)| {
        let output = simplify(expr, options);
        format!("$ simplify '{expr}' {options}\n{}{}", output.out, output.err)
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn the_rule_that_fills_the_graph_is_named() {
    let err = simplify("a + b + c + d + e + f + g + h", "--rules growing.rules --max-size 1").err;
    assert!(err.contains("limit of 2000 new nodes") && err.contains("`regroup` added the most"), "{err}");
}

#[test]
fn a_difference_at_rare_values_is_kept() {
    for expr in ["if x > 5000 then 1 else 0 * x", "if x / 10 > 9 then x else 0", "if x == 37 then 0 else x"] {
        let mut model =
            model(&format!("fn before(x: Real) = {expr} fn after(x: Real) = {}", simplify(expr, "--max-size 3").ok()));
        let same =
            evaluate(&mut model, "all(before(x) == after(x) for x in [0, 36, 37, 89, 91, 5000, 5001, 7000, 1e6])");
        assert_eq!(same, Ok(true.into()), "{expr}");
    }
}

#[test]
fn types_that_the_search_cannot_mix_are_left_to_the_rules() {
    assert_eq!(
        simplify("if x * 1 > 0.5 then u32(7) * u32(n) else u32(1)", "").ok(),
        "if x > 0.5 then u32(7) * u32(n) else u32(1)\n"
    );
}

#[test]
fn a_constant_word_keeps_its_type() {
    assert_eq!(simplify("x | ~x", "--type u64").ok(), "u64(18446744073709551615)\n");
}

#[test]
fn a_long_program_is_simplified_a_step_at_a_time() {
    let program = "let p = (x | y) - (x & y); let unused = p + 1; let q = (p >> 1) + (p >> 1) + (p & 1) + 77 * x; (q * q * y) ^ (q >> 1)";
    let result = simplify(program, "--type u32 --max-size 3").ok();
    assert_eq!(result, "let p = x ^ y; let q = p + x * 77; (q * q * y) ^ (q >> 1)\n");
}

#[test]
fn every_form_up_to_a_size() {
    let output = simplify("x * (y + z)", "--all --max-size 3");
    insta::assert_snapshot!(output.out + &output.err);
}

#[test]
fn a_mistake_in_the_expression_is_pointed_at() {
    assert!(simplify("trangle(x) + 1", "").refusal().contains("did you mean `triangle`?"));
}
