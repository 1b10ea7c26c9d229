//! The built-in `rule`s keep values, and each `assume` does what the thesis says.

use std::collections::BTreeSet;

use pollyanna::inside::eval::with_stack;
use pollyanna::inside::jobs::Model;
use pollyanna::inside::rewrite::{Fresh, Goal, Resolver, Rewriter, Rules, Step, present};
use pollyanna::inside::syntax::{Expr, Scoped, Sources, parse_expr};

use crate::generate::{THEORY, expressions};
use crate::support::{close, evaluate, model};

/// Its variables depend on each other, so that an assumption passed off as a rule changes some value.
const WEATHER: &str = "
type Sky = clear | cloudy | stormy
observed random sky: Sky ~ weighted(clear: 5, cloudy: 3, stormy: 1)
observed random rain(d: 1..2) ~ chance(if sky == clear then 0.1 else 0.4 * d)
observed random depth: 0..2 = count(d for d in 1..2 if rain(d))
random gusts: 0..3 ~ binomial(3, if sky == stormy then 0.9 else 0.2)
random damage = depth * gusts
fn worse(a: Int, b: Int): Int = if a > b then a else b
const k = 2
const yes = k > 1
const xs = [1, 2]
const seen = facts(rain(2), sky in [cloudy, stormy], gusts := 2)
const told = facts(rain(1), depth == 1)
";

const QUERIES: &str = "
prob(yes) ; expect(k) ; outcomes(k) ; expect(if yes then depth else gusts) ; expect(let j = k + 1; j * depth)
prob(chance(depth / 2)) ; outcomes(uniform(xs)) ; outcomes(weighted(j for j in xs)) ; outcomes(chance(depth / 2))
expect(binomial(depth, 0.3)) ; outcomes(binomial(k, 0.5)) ; expect(binomial(k, 0.5)) ; prob(uniform([rain(1), false]))
prob(not rain(1)) ; prob(yes and rain(1)) ; prob(not yes or rain(1)) ; prob(rain(1) and yes) ; prob(rain(1) or not yes)
prob(rain(1) and rain(2)) ; prob(rain(1) or sky == stormy) ; expect(int(rain(1))) ; outcomes(depth > 0)
expect(depth + damage) ; expect(depth - damage) ; expect(-damage) ; expect(k * damage) ; expect(damage / k) ; expect(depth * damage)
expect(sum(j * depth for j in xs)) ; expect(mean(j + depth for j in xs)) ; expect(worse(depth, damage))
prob(depth > 0) ; expect(depth * depth) ; outcomes(depth mod 2) ; prob(rain(1)) ; prob(depth == 1) ; expect(depth)
outcomes(depth) ; outcomes(sky) ; expect(damage) ; outcomes(gusts) ; prob(1 == depth) ; prob(depth != 1)
expect(count(d for d in 1..2 if rain(d))) ; expect(sum(d for d in 1..2 if rain(d)))
prob(rain(1) == true) ; prob(depth in 1..2) ; expect(sum(d * depth for d in 1..k)) ; expect(damage + 1 + depth * gusts)
prob(any(d > 1 for d in 1..2 if rain(d))) ; prob(all(d > 1 for d in 1..2 if rain(d)))
";

const EXPRESSIONS: &str = "
k + 0 ; 0 + k ; k - 0 ; k * 1 ; k * 0 ; k * len(xs) ; k / 1 ; 1 - (1 - k) ; not not yes ; worse(k, 3)
if true then k else 0 ; if false then k else 0 ; if yes then k else k ; if not yes then k else 0 ; if yes then 1 else 0
true and yes ; false and yes ; true or yes ; false or yes ; if len(xs) == 0 then 0 else len(xs) * k
let j = k; 3 ; let j = k + 1; j * j ; sum(0 for j in xs) ; product(1 for j in xs) ; sum(k for j in xs) ; sum(k * j for j in xs)
sum((k + 1) * j for j in xs) ; sum(j * int(j > 1) for j in xs) ; sum(j * j for j in 1..3 if j == k) ; sum(j for j in 3..4 if j == k)
sum(o.chance for o in evenly(1..3) if o.value == k) ; sum(o.chance * o.value for o in certain(k)) ; certain(k)[0].value
shares(1 for j in xs) ; int(yes) * (k / 3) ; sum(sum(i * j for j in xs) for i in xs) ; sum(j * (k * (j + 1)) for j in xs)
sum(j * (if j > 1 then k else 0) for j in xs) ; sum(o.chance for o in certain(k) if o.value > 1)
blend(certain(o.value + 1) for o in certain(k)) ; let j = k + 1; certain(j * j) ; let j = k + 1; j * j + k ; let j = k + 1; j * j * k
";

fn each(list: &str) -> impl Iterator<Item = &str> {
    list.lines().flat_map(|line| line.split(" ; ")).filter(|item| !item.is_empty())
}

fn term(model: &Model, text: &str) -> Expr {
    let mut sources = Sources::default();
    let file = sources.add("term", text);
    Resolver { theory: Some(&model.theory), fresh: &mut Fresh::beyond([]), bound: Vec::new() }
        .visit(&parse_expr(&sources, file).unwrap())
}

fn shown(model: &Model, term: &Expr) -> String {
    present(&[], term, &|name| model.theory.symbol(name).is_some()).1.to_string()
}

fn steps(model: &Model, rules: &Rules, text: &str) -> Vec<Step> {
    let (rewriter, term) = (Rewriter::new(&model.theory, rules, false), term(model, text));
    [rewriter.steps(Goal::new(&term, &[])), rewriter.identities(&term, &[])].concat()
}

/// This shares nothing with `check`, whose test of every rule is in `checking.rs`.
#[test]
fn rules_keep_the_values_of_worked_examples() {
    let givens = ["", " given seen", " given told", " given seen, damage < 4"];
    let queries = each(QUERIES).flat_map(|query| givens.map(|given| format!("{}{given})", &query[..query.len() - 1])));
    // The givens that a theory's own text has are the ones that its rules allow for.
    let mut model = model(&format!("{WEATHER} const tested = prob(true given damage < 4)"));
    let rules = model.rules(&[]).unwrap();
    let (mut applied, mut changed_by_assuming) = (BTreeSet::new(), 0);
    for text in queries.chain(each(EXPRESSIONS).map(String::from)) {
        let wanted = evaluate(&mut model, &text).unwrap();
        for step in steps(&model, &rules, &text) {
            let result = shown(&model, &step.result);
            let got = evaluate(&mut model, &result);
            let kept = got.as_ref().is_ok_and(|got| close(got, &wanted));
            assert!(kept || step.assumption.is_some(), "{} makes {text} = {wanted} into {result} = {got:?}", step.rule);
            changed_by_assuming += usize::from(!kept);
            applied.extend(step.assumption.is_none().then_some(step.rule));
        }
    }
    assert!(applied.len() > 80 && changed_by_assuming > 100);
}

#[test]
fn simplifying_keeps_values() {
    let mut simplified = 0;
    let rules = model(THEORY).rules(&[]).unwrap();
    for text in expressions(4, 600) {
        let mut model = model(THEORY);
        let Ok(wanted) = evaluate(&mut model, &text) else { continue };
        let before = term(&model, &text);
        let after = with_stack(|| Rewriter::new(&model.theory, &rules, false).simplify(&before, &[]));
        let result = shown(&model, &after);
        match evaluate(&mut model, &result) {
            Ok(got) => {
                assert!(close(&got, &wanted) || text.contains("1e300"), "{text} = {wanted} became {result} = {got}")
            }
            // An Int may stand for a Real of the same value, and has less room.
            Err(error) => assert!(error.contains("overflow"), "{text} became {result}: {error}"),
        }
        simplified += usize::from(after != before);
    }
    assert!(simplified > 200);
}

/// Figures 2-13 and 2-20 of Ellman's thesis.
#[test]
fn each_generic_assumption_has_its_form() {
    let mut model = model(WEATHER);
    let rules = model.rules(&[]).unwrap();
    for (family, from, to) in [
        ("FI", "worse(k, 3)", "0"),
        ("FI", "expect(depth + gusts)", "expect(depth)"),
        ("FI", "expect(depth * gusts)", "expect(depth)"),
        ("EP", "prob(rain(1) or rain(2))", "0.5"),
        ("EP", "prob(sky == clear)", "1 / len(Sky)"),
        ("EP", "expect(damage)", "mean(range(damage))"),
        ("IN", "prob(rain(1) and rain(2))", "prob(rain(1)) * prob(rain(2))"),
        ("IN", "expect(depth * gusts)", "expect(depth) * expect(gusts)"),
        ("CC", "prob(rain(1) and rain(2))", "min(prob(rain(1)), prob(rain(2)))"),
        ("CC", "prob(rain(1) or rain(2))", "min(1, prob(rain(1)) + prob(rain(2)))"),
        ("", "prob(depth > 0)", "sum(o.chance for o in outcomes(depth) if o.value > 0)"),
        ("", "expect(worse(depth, 1))", "sum(o.chance * worse(o.value, 1) for o in outcomes(depth))"),
    ] {
        let family_of = |step: &Step| step.assumption.as_ref().map_or("", |assumption| assumption.family.as_str());
        let found: Vec<_> =
            steps(&model, &rules, from).iter().map(|step| (family_of(step), shown(&model, &step.result))).collect();
        assert!(found.contains(&(family, to.to_owned())), "{from} gives {found:#?}");
    }
}

#[test]
fn a_right_side_can_use_weights_and_substitute() {
    let mut model = model(WEATHER);
    let mut rules = Rules::default();
    let file = model.sources.add(
        "own.rules",
        "rule drawn: prob(?x == ?v) => expect(weight(?x, ?v)) / expect(sum(weight(?x, u) for u in range(?x))) where variable(?x), fixed(?v)
         rule cases: expect(?e[?x] given ?g) => sum(prob(?x == v given ?g) * expect(?e[?x := v] given ?g, ?x == v) for v in range(?x))
           where observed(?x), ?x: Int",
    );
    let mut mistakes = Vec::new();
    rules.add(&model.sources, file, Some(&model.theory), &mut mistakes);
    assert_eq!(mistakes, []);
    for text in ["prob(sky == cloudy)", "prob(rain(2) == false)", "prob(gusts == 1)", "expect(depth * gusts)"] {
        let [step] = &steps(&model, &rules, text)[..] else { panic!("{text} should have one step") };
        let result = shown(&model, &step.result);
        assert!(close(&evaluate(&mut model, &result).unwrap(), &evaluate(&mut model, text).unwrap()), "{result}");
    }
}
