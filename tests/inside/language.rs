//! The parts of the language that the conformance cases leave out. Each expression runs on both back ends.

use serde_json::{Value as Json, json};

use crate::support::{close, evaluate, model};

#[track_caller]
fn assert_values(theory: &str, table: &[(&str, Json)]) {
    let mut model = model(theory);
    for (expr, wanted) in table {
        let got = evaluate(&mut model, expr).unwrap_or_else(|error| panic!("{error}"));
        assert!(close(&got, wanted), "{expr} is {got}, not {wanted}");
    }
}

#[track_caller]
fn assert_errors(theory: &str, table: &[(&str, &str)]) {
    let mut model = model(theory);
    for (expr, wanted) in table {
        let error = evaluate(&mut model, expr).expect_err(expr);
        assert!(error.contains(wanted), "{expr} gave {error}");
    }
}

#[test]
fn words() {
    assert_values(
        "const w: U32 = 0xffff_ffff  const v: U64 = 18446744073709551615  fn rotl(x: U32, k: Int): U32 = x << k | x >> 32 - k",
        &[
            (
                "[w + 2, 1 + w, w * w, ~w, 0 - w, w >> 31, w << 32, (1 << 31) & w]",
                json!([1, 0, 1, 0, 1, 1, 0, 2147483648u32]),
            ),
            ("[v + 1, v >> 63, v >> 64, v div 2, v mod 10]", json!([0, 1, 0, i64::MAX, 5])),
            ("[v > 1, rotl(0x80000001, 1) == 3, true ^ true, ~false & true]", json!([true, true, false, true])),
            ("[int(w), int(u32(-1)), int(u32(v))]", json!([u32::MAX, u32::MAX, u32::MAX])),
        ],
    );
}

#[test]
fn conversions_defaults_and_positions() {
    assert_values(
        "type Size = small | large  type Box = {size: Size, side: 2..4}  type Only = only
         type Point = {x: Real, y: Real}  fn norm(xs: List<List<Real>>) = sum(sum(row) for row in xs) / 2",
        &[
            ("norm([[1, 2], [], [4]])", json!(3.5)),
            ("{y: 1, x: 2}", json!({"x": 2.0, "y": 1.0})),
            ("[max(i for i in 1..0, default: -1), min([], default: 4), max(1, 2, 3)]", json!([-1, 4, 3])),
            ("[int(large), int({side: 3, size: large}), len(Box), len(Only)]", json!([1, 4, 6, 1])),
            ("[round(2.5), round(-2.5), 0 ** 0, (-1) ** 1001]", json!([3, -3, 1, -1])),
            ("[2 not in [1], 2.0 in 1..3, 5 in 1..1000000000000]", json!([true, true, true])),
            ("[sum([]), count([]), builtin.len([1])]", json!([0, 0, 1])),
        ],
    );
}

#[test]
fn distributions() {
    assert_values(
        "type Level = low | high
         random level ~ weighted(high: 3, low: 1)
         random heads ~ binomial(4, if level == high then 0.5 else 0)
         random calls: 0..2 ~ poisson(2)
         random either: Real ~ if level == low then 0.5 else uniform([1, 2])",
        &[
            ("[prob(level == high), prob(heads == 2), expect(heads)]", json!([0.75, 0.75 * 0.375, 1.5])),
            ("[prob(calls == k) for k in 0..2]", json!([0.2, 0.4, 0.4])),
            (
                "outcomes(either given either < 2)",
                json!([{"value": 0.5, "chance": 0.4}, {"value": 1.0, "chance": 0.6}]),
            ),
            ("expect(binomial(2000, 0.25))", json!(500.0)),
        ],
    );
}

#[test]
fn ranges() {
    assert_values(
        "random die(i: 1..300): 1..6 ~ uniform
         random sign ~ uniform([-1, 1])
         random nothing = die(1) - die(1)
         random doubled = sum(2 * die(i) for i in 1..2)
         random many = sum(2 * die(i) for i in 1..300)
         random sixes(k: Int) = count(i for i in 1..k if die(i) == 6)
         random peak = max([0] ++ [sign * die(i) for i in 1..2])
         random maybe = if sign > 0 then 10 div (die(1) - 1) else 0",
        &[
            (
                "[range(sign), range(nothing), range(sixes(3)), range(peak)]",
                json!([[-1, 1], [0], [0, 1, 2, 3], [0, 1, 2, 3, 4, 5, 6]]),
            ),
            ("range(doubled)", json!([4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24])),
            ("[len(range(many)), min(range(many)), max(range(many))]", json!([3001, 600, 3600])),
            ("range(maybe)", json!([0, 2, 3, 5, 10])),
            ("possible(die(1) given facts(die(1) in 4..9))", json!([4, 5, 6])),
            ("possible(doubled given facts(doubled in 3..7))", json!([4, 6])),
        ],
    );
    assert_errors("random free: Int  random next = free + 1", &[("range(next)", "no range")]);
}

#[test]
fn lists_of_outcomes() {
    let pairs = |expr: &str| format!("[[o.value, o.chance] for o in {expr}]");
    assert_values(
        "const coin = evenly([1, 0])",
        &[
            (&pairs("evenly([3, 1, 3, 3])"), json!([[1.0, 0.25], [3.0, 0.75]])),
            (&pairs("shares(k - 1 for k in 0..3)"), json!([[2.0, 1.0 / 3.0], [3.0, 2.0 / 3.0]])),
            (&pairs("shares(0 for k in 1..2)"), json!([[1.0, 0.5], [2.0, 0.5]])),
            (&pairs("sum_of([coin, coin, certain(5)])"), json!([[5.0, 0.25], [6.0, 0.5], [7.0, 0.25]])),
            (
                &pairs("sum_of([coin, evenly([0, 1000])])"),
                json!([[0.0, 0.25], [1.0, 0.25], [1000.0, 0.25], [1001.0, 0.25]]),
            ),
            (&pairs("max_of([coin, coin])"), json!([[0.0, 0.25], [1.0, 0.75]])),
            (&pairs("min_of([coin, coin])"), json!([[0.0, 0.75], [1.0, 0.25]])),
            (
                &pairs("blend(if o.value == 1 then coin else certain(0) for o in coin)"),
                json!([[0.0, 0.75], [1.0, 0.25]]),
            ),
        ],
    );
}

#[test]
fn shortlists_and_bins() {
    assert_values(
        "const xs = [5, 1, 4, 1, 3]",
        &[
            ("argmin(xs[i] for i in 0..4, keep: 3)", json!([1, 3, 4])),
            ("argmax(x for x in xs, keep: 9)", json!([5, 1, 4, 1, 3])),
            (
                "binned(evenly([1.0, 2.0, 7.0, 9.0]), 2)",
                json!([{"value": 1.5, "chance": 0.5}, {"value": 8, "chance": 0.5}]),
            ),
            ("binned(evenly(1..2), 4) == evenly(1..2)", json!(true)),
        ],
    );
}

#[test]
fn undefined_variables_are_set_by_what_leaves_them_one_value() {
    let theory = "random mood: 1..3  random size: Int  random coin ~ chance(0.5)";
    assert_values(
        theory,
        &[
            ("expect(mood given mood > 2)", json!(3.0)),
            ("expect(mood given mood in 1..2, mood != 1)", json!(2.0)),
            ("expect(size + mood given size == 40, mood in [2, 9])", json!(42.0)),
        ],
    );
    assert_errors(
        theory,
        &[("expect(mood given mood > 1)", "`mood`"), ("prob(coin given coin or mood == 1)", "`mood`")],
    );
}

#[test]
fn errors_at_run_time() {
    assert_errors("random wide: 1..6 ~ uniform(0..9)", &[("expect(wide)", "`wide`")]);
    assert_errors(
        "random die: 1..6 ~ uniform  const loop: Int = loop + 1  fn down(n: Int): Int = down(n - 1)",
        &[
            ("facts(die == 1, die := 2)", "`die == 1` and `die := 2` conflict"),
            ("prob(true given die := 7)", "7 is outside 1..6"),
            ("1e308 * 10", "not a finite number"),
            ("min(sum(1e308 for i in 1..2), 0)", "not a finite number"),
            ("sqrt(-1)", "not a finite number"),
            ("2 ** -1", "negative exponent"),
            ("max(i for i in 1..0)", "default:"),
            ("loop", "depends on itself"),
            ("down(0)", "recurses too deep"),
        ],
    );
}

#[test]
fn a_memo_fn_is_evaluated_once_for_each_argument() {
    assert_values(
        "memo fn fib(n: Int): Int = if n < 2 then n else fib(n - 1) + fib(n - 2)
         memo fn paths(at: List<Int>): Int = if min(at) == 0 then 1 else paths([at[0] - 1, at[1]]) + paths([at[0], at[1] - 1])",
        &[("[fib(90), paths([30, 30])]", json!([2880067194370816120u64, 118264581564861424u64]))],
    );
}
