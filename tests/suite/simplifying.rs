//! `simplify`.

use pollyanna::eval::{Limits, Machine, with_stack};
use pollyanna::induce::{Context, Counters, Settings, Simplification};
use pollyanna::syntax::Name;
use pollyanna::theory::{Type, Value};
use pollyanna::{Model, simplify};
use rayon::prelude::*;
use serde_json::Value as Json;

use crate::generate;
use crate::support::{Folder, Output, PROGRAM, close, evaluate, execute, model};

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

/// The values and ticks of an expression, measured apart from `simplify`.
fn measured(model: &mut Model, text: &str, rows: &[Vec<Value>]) -> Vec<Option<(Json, u64)>> {
    let (expr, parameters) = (model.parse_expression(text).unwrap(), vec![(Name::new("n"), Type::Int)]);
    let id = model.theory.add_expression(&expr, parameters, None);
    let (id, theory) = (id.unwrap_or_else(|_| panic!("{text} is ill typed")), &model.theory);
    let mut machine = Machine::new(theory, None, Limits { ticks: 1_000_000, ..Limits::default() });
    let mut run = |row: &Vec<Value>| {
        let value = machine.apply_function(id, &[], row).ok()?;
        Some((theory.to_json(&value, &theory.function(id).result), machine.clock().iter().sum()))
    };
    rows.iter().map(&mut run).collect()
}

#[test]
fn random_expressions_keep_their_values_and_cost_no_more() {
    let rules = model(generate::THEORY).rules(&[]).unwrap();
    let rows: Vec<_> = (-40..=40).map(|n| vec![Value::Int(n)]).collect();
    let settings = Settings { max_work: Some(1_000_000), ..Settings::default() };
    let changes = generate::expressions(9, 100).collect::<Vec<_>>().into_par_iter().filter_map(|text| {
        let mut model = model(generate::THEORY);
        let expr = model.parse_expression(&text).unwrap();
        let found = with_stack(|| {
            let mut context = Context::new(&mut model.theory, Vec::new());
            // It refuses one that seldom has a value.
            let simplification = Simplification::new(&mut context, &expr, None, 0).ok()?;
            Some(
                simplify::simplify(&mut context, &rules, (&expr, &simplification), &settings, &Counters::default())
                    .unwrap(),
            )
        })?;
        let (form, mut saved) = (&found.best.formula, 0);
        for (before, after) in measured(&mut model, &text, &rows).into_iter().zip(measured(&mut model, form, &rows)) {
            let Some(before) = before else { continue };
            let after = after.unwrap_or_else(|| panic!("{text} lost a value as {form}"));
            assert!(close(&after.0, &before.0), "{text} = {} became {form} = {}", before.0, after.0);
            saved += before.1 as i64 - after.1 as i64;
        }
        assert!(saved >= 0 && found.cost <= found.original_cost, "{text} costs more as {form}");
        (found.cost < found.original_cost).then_some(found.proof.is_some())
    });
    let (proved, sampled): (Vec<bool>, Vec<bool>) = changes.partition(|is_proved| *is_proved);
    assert!(proved.len() > 10 && sampled.len() > 10, "{} and {}", proved.len(), sampled.len());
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
