//! The version table, as `derive` prints it, and the theories that are made from it.

use pollyanna::derive::{Policy, Strategy, Table};
use pollyanna::eval::with_stack;
use pollyanna::syntax::print_items;

use crate::support::{Folder, close, evaluate, model, read};

const PICNIC: &str = "\
observed random cloudy ~ chance(0.5)
random rain(day: 1..2) ~ chance(if cloudy then 0.4 * day else 0.1)
random wet(day: 1..2) = rain(day) and cloudy
decide picnic(seen: Facts) = argmin(prob(wet(day) given seen) for day in 1..2)
";

const WALK: &str = "\
random step(t: 1..9): -1..1 ~ uniform
random place(t: 0..9): -9..9 = if t == 0 then 0 else place(t - 1) + step(t)
decide stop = argmax(expect(max(place(t), 0)) - t / 4 for t in 0..9)
";

const SEARCH: &str = "\
fn ways(n: Int): Real = if n <= 1 then 1 else ways(n - 1) + ways(n - 2)
approx ways(n: Int) = 1.618 ** n
decide climb(options: List<Int>) = argmax(ways(n) / n for n in options)
";

fn derived(theory: &str, options: &str) -> String {
    Folder::with(&[("t.theory", theory)]).run(&format!("derive t.theory{options}")).ok()
}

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

#[test]
fn versions_of_a_small_network() {
    insta::assert_snapshot!(format!("{PICNIC}----\n{}", derived(PICNIC, "")));
}

#[test]
fn versions_of_a_recursive_function() {
    insta::assert_snapshot!(format!("{SEARCH}----\n{}", derived(SEARCH, "")));
}

#[test]
fn versions_of_hearts() {
    insta::assert_snapshot!(derived(&read("domains/hearts/hearts.theory"), " --strategy b"));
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
    let folder = Folder::with(&[("derived.theory", &text)]);
    assert_eq!(folder.feed("run derived.theory --values", "{}").json()["values"], serde_json::json!([0.0, 10.0]));
    assert_eq!(assumptions, 0);
}

#[test]
fn derived_names_avoid_the_users_own() {
    let theory = "fn sum(x: Int) = -x  const o = 3  const chance_hit = 2  fn g = 1
                  observed random die: 1..6 ~ uniform  random hit = die > o or die == 1
                  decide pick(certain: Int, seen: Facts) =
                    argmax(prob(hit given seen) * chance_hit + expect(sum(die) * k * g given seen) for k in 1..certain)";
    let (text, _) = richest(theory);
    let folder = Folder::with(&[("derived.theory", &text), ("exact.theory", theory)]);
    let values = |file| folder.feed(&format!("run {file} --values"), r#"{"certain": 2, "seen": {}}"#).json();
    assert!(close(&values("derived.theory"), &values("exact.theory")), "{text}");
}

#[test]
fn strategies_and_depth_restrict_the_table() {
    let versions = |options| derived(PICNIC, options).matches(" from #").count();
    assert!(versions(" --strategy full") > versions("") && versions("") > versions(" --strategy b"));
    assert!(derived(PICNIC, "").contains("chance_rain") && !derived(PICNIC, " --depth 0").contains("chance_rain"));
}

#[test]
fn taking_a_rule_out_changes_what_can_be_derived() {
    let product = "chance_rain(day, g) * chance_cloudy(g)";
    assert!(derived(PICNIC, "").contains(product));
    assert!(!derived(PICNIC, " --without independent_conjuncts").contains(product));
    assert!(!derived(PICNIC, " --without unfold_variable").contains("chance_rain"));
}

#[test]
fn a_users_rules_add_versions() {
    let rules = r#"assume dry (WEATHER) "it never rains on day {d}": rain(?d) => false
                   assume bound (IN) "{a} and {b} overlap as little as they can": prob(?a and ?b given ?g) => max(0, prob(?a given ?g) + prob(?b given ?g) - 1)"#;
    let listing =
        Folder::with(&[("t.theory", PICNIC), ("own.rules", rules)]).run("derive t.theory --rules own.rules").ok();
    assert!(listing.contains("assumes (WEATHER) it never rains on day `day`"), "{listing}");
    assert!(listing.contains(", bound"), "{listing}");
}
