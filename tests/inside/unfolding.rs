//! The theories that unfolding everything makes.

use serde_json::{Value as Json, json};

use crate::support::{close, evaluate, model};
use pollyanna::inside::derive::{Policy, Strategy, Table};
use pollyanna::inside::eval::with_stack;
use pollyanna::inside::syntax::print_items;
use pollyanna::{Model, Options};

const WALK: &str = "\
random step(t: 1..9): -1..1 ~ uniform
random place(t: 0..9): -9..9 = if t == 0 then 0 else place(t - 1) + step(t)
decide stop = argmax(expect(max(place(t), 0)) - t / 4 for t in 0..9)
";

/// The theory with everything unfolded.
fn richest(text: &str) -> (String, usize) {
    let mut model = model(text);
    let (rules, decision) = (model.rules(&[]).unwrap(), model.theory.decision(None).unwrap());
    with_stack(|| {
        let mut table = Table::new(&model.theory, &rules, decision, Strategy::A);
        let root = table.default_choice(Table::ROOT, &[], Policy::RICH);
        let derived = table.derive(root);
        (print_items(&derived.items), derived.assumptions.len())
    })
}

fn option_values(theory: &str, situation: &Json) -> Json {
    let mut decider = Model::parse("", theory).unwrap().compile(&Options::new()).unwrap();
    decider.rank::<Json, Json>(situation).unwrap().values.into()
}

#[test]
fn a_variable_that_calls_itself_keeps_its_version() {
    let (text, _) = richest(WALK);
    insta::assert_snapshot!(format!("{WALK}----\n{text}"));
    // The steps really are independent, so nothing is lost.
    let values = |text| evaluate(&mut model(text), "stop").unwrap();
    assert!(close(&values(&text), &values(WALK)));
}

#[test]
fn a_set_variable_is_not_replaced_by_its_definition() {
    let theory = "random cause ~ chance(0.3)  random effect = cause  random gain = 10 * int(effect)
                  decide act = argmax(expect(gain given effect := choose) for choose in Bool)";
    let (text, assumptions) = richest(theory);
    assert_eq!(option_values(&text, &json!({})), json!([0.0, 10.0]));
    assert_eq!(assumptions, 0);
}

#[test]
fn derived_names_avoid_the_users_own() {
    let theory = "fn sum(x: Int) = -x  const o = 3  const chance_hit = 2  fn g = 1
                  observed random die: 1..6 ~ uniform  random hit = die > o or die == 1
                  decide pick(certain: Int, seen: Facts) =
                    argmax(prob(hit given seen) * chance_hit + expect(sum(die) * k * g given seen) for k in 1..certain)";
    let (text, _) = richest(theory);
    let values = |theory| option_values(theory, &json!({"certain": 2, "seen": {}}));
    assert!(close(&values(&text), &values(theory)), "{text}");
}
