//! A judge of `simplify`: random expressions are run before and after it, on rows of the judge's own.

use pollyanna::inside::eval::{Limits, Machine, with_stack};
use pollyanna::inside::induce::{Context, Counters, Settings, Simplification};
use pollyanna::inside::jobs::Model;
use pollyanna::inside::simplify;
use pollyanna::inside::syntax::Name;
use pollyanna::inside::theory::{Type, Value};
use pollyanna::inside::verify::close;
use rayon::prelude::*;

use crate::generate;

#[derive(Default)]
struct Tally {
    /// How many were made cheaper with a proof, and how many without.
    proved: usize,
    sampled: usize,
    changed: Vec<String>,
    costlier: Vec<String>,
}

/// The type of an expression, and its value and ticks for each `n`.
fn measured(model: &mut Model, text: &str) -> (Type, Vec<Option<(Value, u64)>>) {
    let (expr, parameters) = (model.parse_expression(text).unwrap(), vec![(Name::new("n"), Type::Int)]);
    let id = model.theory.add_expression(&expr, parameters, None).unwrap_or_else(|_| panic!("{text} is ill typed"));
    let mut machine = Machine::new(&model.theory, None, Limits { ticks: 1_000_000, ..Limits::default() });
    let run = |n| Some((machine.apply_function(id, &[], &[Value::Int(n)]).ok()?, machine.clock().iter().sum()));
    (model.theory.function(id).result.clone(), (-40..=40).chain([-333, 97, 256]).map(run).collect())
}

fn of_simplify(seed: u64, count: usize) -> Tally {
    let model = || Model::parse("random.theory", generate::THEORY).unwrap();
    let (rules, settings) =
        (model().rules(&[]).unwrap(), Settings { max_work: Some(1_000_000), ..Settings::default() });
    let judged = |text: String| {
        let mut model = model();
        let expr = model.parse_expression(&text).unwrap();
        let mut context = Context::new(&mut model.theory, Vec::new());
        // It refuses one that seldom has a value.
        let simplification = Simplification::new(&mut context, &expr, None, 0).ok()?;
        let found = simplify::simplify(&mut context, &rules, (&expr, &simplification), &settings, &Counters::default());
        let found = found.unwrap_or_else(|mistake| panic!("{text}: {}", mistake.message));
        let ((ty, before), (other, after)) = (measured(&mut model, &text), measured(&mut model, &found.best.formula));
        let (mut is_same, mut saved) = (other.conversion_to(&ty).is_some(), 0);
        for (before, after) in before.into_iter().zip(after).filter_map(|(before, after)| Some((before?, after))) {
            is_same &= after.as_ref().is_some_and(|after| close(&after.0, &before.0, &ty));
            saved += before.1 as i64 - after.map_or(0, |after| after.1 as i64);
        }
        Some((format!("{text} became {}", found.best.formula), found, is_same, saved))
    };
    let texts: Vec<_> = generate::expressions(seed, count).collect();
    let all: Vec<_> = texts.into_par_iter().filter_map(|text| with_stack(|| judged(text))).collect();
    let mut tally = Tally::default();
    for (change, found, is_same, saved) in all {
        let is_cheaper = found.cost < found.original_cost;
        tally.proved += usize::from(is_cheaper && found.proof.is_some());
        tally.sampled += usize::from(is_cheaper && found.proof.is_none());
        tally.changed.extend((!is_same).then(|| change.clone()));
        tally.costlier.extend((saved < 0 || found.cost > found.original_cost).then_some(change));
    }
    tally
}

#[test]
fn random_expressions_keep_their_values_and_cost_no_more() {
    let tally = of_simplify(9, 24);
    assert_eq!((tally.changed, tally.costlier), (vec![], vec![]));
    assert!(tally.proved > 5 && tally.sampled > 0, "{} and {}", tally.proved, tally.sampled);
}

#[test]
#[ignore = "slow: it gives figures of the performance page"]
fn five_hundred_of_them() {
    let tally = of_simplify(1, 500);
    println!("cheaper with a proof: {}; on samples: {}", tally.proved, tally.sampled);
    assert_eq!((tally.changed, tally.costlier), (vec![], vec![]));
}
