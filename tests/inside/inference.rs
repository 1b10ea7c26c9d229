//! The exact engine gives what enumerating the worlds does.

use fastrand::Rng;
use itertools::Itertools;
use pollyanna::inside::eval::{Limits, Machine};
use pollyanna::inside::jobs::Model;
use serde_json::{Value as Json, json};

use crate::support::{close, evaluate, model, project};

/// For each type, the forms of its expressions, as in `generate`. Capitals stand for variables defined so far.
#[rustfmt::skip]
const FORMS: [(char, &[&str]); 6] = [
    ('I', &[
        "0", "1", "2", "k", "N(1)", "N(2)", "N(k)", "N(3 - k)", "deck(k)", "deck(3)", "N($I)", "N(1 + int($B))", "($I + $I)", "($I - $I)",
        "($I * $I)", "($I mod 3)", "(6 div $I)", "max($I, $I)", "(if $B then $I else $I)", "(let j = $I; j * j - $I)", "len($L)",
        "sum($I for k in 1..2)", "sum(N(j) for j in 1..min($I, 2))", "count(j for j in $L if j > $I)", "max($L, default: 0)", "$L[$I]",
        "sum(N(j) for j in $L if j in 1..2)", "steps($I)", "total($L)", "first($L)", "$P.a", "int($B)", "round(3 * $R)",
        "argmax(N(j) for j in 1..2)", "product(j for j in $L)",
    ]),
    ('B', &[
        "true", "F(1)", "F(2)", "F(k)", "F(1 + int($B))", "($I < $I)", "($I == $I)", "($B and $B)", "($B or $B)", "(not $B)", "($I in $L)",
        "any($B for k in 1..2)", "all(j > $I for j in $L)", "($L == $L)", "($P == $P)", "(if $B then $B else $B)", "N(1) == 1",
    ]),
    ('L', &[
        "[N(1), N(2)]", "[2, 1]", "[$I, $I]", "[$I for k in 1..2 if $B]", "($L ++ $L)", "sorted($L)", "reverse($L)", "(1..min($I, 3))",
        "(if $B then $L else $L)", "(let xs = $L; xs ++ [len(xs)])",
    ]),
    ('P', &["{a: N(1), b: F(2)}", "{a: $I, b: $B}", "(if $B then $P else $P)"]),
    ('R', &["0.5", "0.25", "(if $B then $R else $R)", "(1 / (1 + abs($I)))", "(let j = $I; prob(N(1) > j))", "(mean($L ++ [0]) / 9)"]),
    ('D', &[
        "uniform(0..2)", "uniform($L)", "binomial(2, $R)", "weighted(j + int($B) for j in 0..2)", "uniform(j for j in 0..2 if j != $I)",
        "(if $B then $D else $D)", "(if $B then $I else $D)", "(let j = $I; uniform([j, 1, 1]))", "uniform([$I, 2])",
    ]),
];

const PRELUDE: &str = "type Pair = {a: Int, b: Bool}
random deck(k: 1..3) ~ shuffle([0, 1, 1, 2])
random n0(k: 1..2): 0..2 ~ uniform
random f0(k: 1..2) ~ chance(0.3)
fn steps(n: Int): Int = if n <= 0 then 0 else 1 + steps(n - 2)
fn total(xs: List<Int>): Int = sum(xs)
fn first(xs: List<Int>): Int = if len(xs) == 0 then 0 else xs[0] + 0 * first([])
";

fn of_type(rng: &mut Rng, ty: char, depth: usize, defined: usize) -> String {
    let forms = FORMS.iter().find(|row| row.0 == ty).unwrap().1;
    let (mut text, form) = (
        String::new(),
        *rng.choice(forms.iter().filter(|form| depth > 0 || !form.contains('$')).collect_vec()).unwrap(),
    );
    let mut chars = form.chars();
    while let Some(next) = chars.next() {
        match next {
            '$' => text += &of_type(rng, chars.next().unwrap(), depth - 1, defined),
            'N' | 'F' => text += &format!("{}{}", next.to_ascii_lowercase(), rng.usize(..defined)),
            other => text.push(other),
        }
    }
    if ty == 'B' { format!("({text})") } else { text }
}

fn theory(rng: &mut Rng) -> String {
    let variables = (1..3).map(|at| {
        let number = if rng.bool() {
            format!("~ {}", of_type(rng, 'D', 2, at))
        } else {
            format!("= {}", of_type(rng, 'I', 2, at))
        };
        let flag = if rng.bool() {
            format!("~ chance({})", of_type(rng, 'R', 2, at))
        } else {
            format!("= {}", of_type(rng, 'B', 2, at))
        };
        format!("random n{at}(k: 1..2): Int {number}\nrandom f{at}(k: 1..2): Bool {flag}\n")
    });
    PRELUDE.to_owned() + &variables.collect::<String>()
}

fn query(rng: &mut Rng) -> String {
    let given = |rng: &mut Rng| match (rng.usize(..6), rng.usize(..3), rng.usize(1..=2)) {
        (0, at, k) => format!("n{at}({k}) := 1"),
        (1, at, k) => format!("facts(n{at}({k}) in [0, 1])"),
        (2, at, k) => format!("not f{at}({k})"),
        (3, _, k) => format!("deck({k}) == 1"),
        _ => of_type(rng, 'B', 1, 3),
    };
    let givens = (0..rng.usize(..3)).map(|_| given(rng)).join(", ");
    let (name, ty) =
        [("prob", 'B'), ("expect", 'I'), ("expect", 'R'), ("outcomes", 'I'), ("outcomes", 'L'), ("outcomes", 'P')]
            [rng.usize(..6)];
    format!("let k = 2; {name}({}{}{givens})", of_type(rng, ty, 2, 3), if givens.is_empty() { "" } else { " given " })
}

fn enumerated(model: &mut Model, expr: &str) -> Result<Json, String> {
    let function = model.add_expression(expr).unwrap_or_else(|error| panic!("{}", error.report()));
    let value =
        Machine::new(&model.theory, None, Limits { enumerate: true, ..Limits::default() }).evaluate(function, &[]);
    value
        .map(|value| model.theory.to_json(&value, &model.theory.function(function).result))
        .map_err(|fault| fault.diagnostic.message)
}

#[test]
fn on_random_theories() {
    let (mut rng, mut values, mut errors, mut forgiven) = (Rng::with_seed(6), 0, 0, 0);
    for _ in 0..250 {
        let text = theory(&mut rng);
        for expr in (0..6).map(|_| query(&mut rng)) {
            let mut model = model(&text);
            match (enumerated(&mut model, &expr), evaluate(&mut model, &expr)) {
                (Ok(wanted), Ok(got)) if close(&got, &wanted) => values += 1,
                (Err(_), Err(_)) => errors += 1,
                // The engine does not look at an element that goes unused, nor at a world that a later given excludes.
                (Err(_), Ok(_)) => forgiven += 1,
                (wanted, got) => panic!("{text}\n{expr}\nis {got:?}, not {wanted:?}"),
            }
        }
    }
    assert!(
        values > 900 && errors > 150 && 10 * forgiven < errors,
        "{values} values, {errors} errors, {forgiven} forgiven"
    );
}

#[test]
fn worlds_side_by_side_are_those_of_one_at_a_time() {
    let (mut rng, mut values) = (Rng::with_seed(7), 0);
    // A random list may be drawn from in another order.
    let is_orderly = |text: &String| text.split("uniform(").skip(1).all(|rest| rest.starts_with(['0', 'j']));
    for _ in 0..300 {
        let Some(text) = Some(theory(&mut rng)).filter(is_orderly) else { continue };
        for expr in (0..6).map(|_| query(&mut rng)) {
            let (mut model, expr) = (model(&text), format!("{}, samples: 70)", &expr[..expr.len() - 1]));
            if let Ok(wanted) = enumerated(&mut model, &expr) {
                let got = evaluate(&mut model, &expr);
                assert!(got.as_ref().is_ok_and(|got| close(got, &wanted)), "{text}\n{expr}\nis {got:?}, not {wanted}");
                values += 1;
            }
        }
    }
    assert!(values > 400, "{values}");
}

#[test]
fn on_small_cases_of_models_from_other_fields() {
    let sizes = [
        ("bridge", 2),
        ("changepoint", 5),
        ("claims", 3),
        ("coupons", 4),
        ("election", 7),
        ("epidemic", 5),
        ("grid", 3),
        ("pedigree", 3),
        ("queue", 3),
        ("tennis", 10),
    ];
    for (name, n) in sizes {
        let text = crate::support::read(&format!("benches/sweep/fields/{name}.theory")).replace("1..12", "1..3");
        let small = text
            .lines()
            .map(|line| if line.starts_with("input n") { format!("input n: Int = {n}") } else { line.into() })
            .join("\n");
        let (wanted, got) =
            (enumerated(&mut model(&small), "answer").unwrap(), evaluate(&mut model(&small), "answer").unwrap());
        assert!(close(&got, &wanted) && wanted != json!(0.0), "{name} is {got}, not {wanted}");
    }
}

/// Each of these has too many ways to fall for the first tables that are tried, so what the engine takes to be
/// interchangeable decides the answer. The later ones tell the values apart in one way or another.
#[test]
fn values_are_interchanged_only_where_nothing_tells_them_apart() {
    let theory = "type Day = 1..16  const days = [d for d in Day]  input lucky: Day = 3
                  observed random born(i: 1..4): Day ~ uniform
                  random sunny(d: Day) ~ chance(d / 20)
                  random party(d: Day) = count(i for i in 1..4 if born(i) == d)
                  random pairs = sum(int(born(i) == born(j)) for j in 1..4 for i in 1..4)
                  random all = [born(i) for i in reverse(1..4)]
                  fn is_first(d: Day) = d == days[0]";
    let extras = [
        "true",
        "builtin.any(party(d) == 2 for d in Day)",
        "born(1) == lucky",
        "born(2) < born(3)",
        "is_first(born(4))",
        "party(5) > 0",
        "sunny(born(1))",
        "[party(d) for d in Day][2] == 1",
        "born(1) in 1..3",
        "(let d = born(2); prob(born(1) < d) > 0.3)",
    ];
    let queries =
        extras.iter().map(|extra| format!("prob([all[0], all[1]] != [all[2], all[3]] and pairs == 6 and {extra})"));
    for expr in queries.chain(["prob(pairs == 6 and all[1] != all[0] given facts(born(1) in [7, 9]))".into()]) {
        let (wanted, got) =
            (enumerated(&mut model(theory), &expr).unwrap(), evaluate(&mut model(theory), &expr).unwrap());
        assert!(close(&got, &wanted), "{expr} is {got}, not {wanted}");
    }
}

#[test]
fn very_unlikely_evidence_gets_the_right_answer() {
    let mut coins =
        model("random bent ~ chance(0.5)  random heads(i: 1..1200) ~ chance(if bent and i == 1 then 0.3 else 0.1)");
    for given in [
        "all(heads(i) for i in 1..1200)",
        "facts(heads(i) for i in 1..1200)",
        "count(i for i in 1..1200 if heads(i)) == 1200",
    ] {
        assert!(close(&evaluate(&mut coins, &format!("prob(bent given {given})")).unwrap(), &json!(0.75)), "{given}");
    }
}

#[test]
fn a_call_is_made_only_where_its_branch_is_taken() {
    let mut game = model(
        "random die: 1..6 ~ uniform  random back = die - 3
         fn turns(n: Int): Real = if n == 0 then 0 else 1 + expect(if die <= n then turns(n - die) else 0)
         fn fall(n: Int): Int = if n == 0 then 0 else fall(n - 1)
         random fallen = fall(back)",
    );
    assert!(close(&evaluate(&mut game, "turns(2)").unwrap(), &json!(7.0 / 6.0)));
    assert!(close(&evaluate(&mut game, "expect(if back >= 0 then fallen + 3 else 0)").unwrap(), &json!(2.0)));
}

#[test]
fn chains_that_run_side_by_side_keep_in_step() {
    let mut chain = model(
        "random high(t: 0..60): Bool ~ if t == 0 then false else chance(if high(t - 1) then 0.5 else 0.5)
         random paid(t: 1..60) ~ chance(if high(t) then 0.5 else 0.5)",
    );
    let got = evaluate(
        &mut chain,
        "prob(count(t for t in 1..60 if paid(t)) == 0 given count(t for t in 1..60 if high(t)) > 20)",
    );
    assert!(close(&got.unwrap(), &json!(0.5f64.powi(60))));
}

#[test]
fn work_that_the_options_share_is_done_once() {
    let mut stock = Model::load(&project("tests/cases/newsvendor.theory")).unwrap();
    let streets = [stock.theory.read_input("streets", &30).unwrap()];
    let [one, all] = ["expect(profit(7))", "order(facts())"].map(|expr| {
        let function = stock.add_expression(expr).unwrap();
        let mut machine = Machine::new(&stock.theory, None, Limits::default());
        machine.evaluate(function, &streets).map(|_| machine.clock().iter().sum::<u64>()).unwrap()
    });
    assert!(all < 30 * one, "301 options take {all} ticks, and one {one}");
}
