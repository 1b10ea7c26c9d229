//! The version table, as `derive` prints it.

use crate::support::{Folder, close, read};

const PICNIC: &str = "\
observed random cloudy ~ chance(0.5)
random rain(day: 1..2) ~ chance(if cloudy then 0.4 * day else 0.1)
random wet(day: 1..2) = rain(day) and cloudy
decide picnic(seen: Facts) = argmin(prob(wet(day) given seen) for day in 1..2)
";

const SEARCH: &str = "\
fn ways(n: Int): Real = if n <= 1 then 1 else ways(n - 1) + ways(n - 2)
approx ways(n: Int) = 1.618 ** n
decide climb(options: List<Int>) = argmax(ways(n) / n for n in options)
";

fn derived(theory: &str, options: &str) -> String {
    Folder::with(&[("t.theory", theory)]).run(&format!("derive t.theory{options}")).ok()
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

/// `alarm` and `radio` are observed, `tip` is stated by the decision, and no query names any of them.
const BURGLARY: &str = "
random burglary ~ chance(0.1)
random quake ~ chance(0.2)
random shaking = quake
observed random alarm ~ chance(if burglary or shaking then 0.9 else 0.05)
observed random radio ~ chance(if quake then 0.8 else 0.01)
random tip ~ chance(if burglary then 0.7 else 0.2)
fn risk(g: Facts): Real = prob(burglary given g)
decide call(seen: Facts) = argmax(risk(facts(seen, tip == told)) for told in Bool)
";

#[test]
fn a_query_that_is_kept_keeps_the_evidence_that_bears_on_it() {
    let folder = Folder::with(&[("t.theory", BURGLARY), ("t.script", "every prob(burglary) => as_written")]);
    let text = folder.run("derive t.theory --script t.script").ok();
    assert!(text.contains("assumes nothing"), "{text}");
    folder.write("derived.theory", &text);
    let values = |file| {
        folder.feed(&format!("run {file} --values"), r#"{"seen": {"alarm": [[true]], "radio": [[true]]}}"#).json()
    };
    assert!(close(&values("derived.theory"), &values("t.theory")), "{text}");
}
