//! `check`, `discover` and `simplify`.

#[path = "../tests/suite/equalities.rs"]
mod equalities;
#[path = "../tests/suite/generate.rs"]
mod generate;
#[path = "../tests/suite/preservation.rs"]
mod preservation;
#[allow(dead_code)]
mod support;

use serde_json::Value as Json;

use self::equalities::Domain;
use self::support::{Target, median, pollyanna, report};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main() {
    check();
    discover("32-bit words", &Domain::words(3), "u32", 46.0);
    discover("rationals", &Domain::rationals(3), "real", 50.0);
    let chance = ["discover", "--primitives", "prob,expect,add,sub,mul,and,or,not,0,1"];
    report("discover, prob and expect: seconds", median(3, || pollyanna(&chance).1), Target::None);
    simplify();
}

fn simplify() {
    let tally = preservation::of_simplify(1, 500);
    report("simplify, of 500: cheaper with a proof", tally.proved as f64, Target::None);
    report("simplify, of 500: cheaper on samples", tally.sampled as f64, Target::None);
    report("simplify, of 500: values changed", tally.changed.len() as f64, Target::AtMost(0.0));
    report("simplify, of 500: costs raised", tally.costlier.len() as f64, Target::AtMost(0.0));
    tally.changed.iter().chain(&tally.costlier).take(10).for_each(|change| println!("    {change}"));
}

fn check() {
    let built_in =
        std::fs::read_dir(format!("{ROOT}/rules")).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let files: Vec<_> = [format!("{ROOT}/tests/rules/false.rules")].into_iter().chain(built_in).collect();
    let args: Vec<_> = ["check"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let (checked, _) = pollyanna(&args);
    let count = |files: &[Json], verdict: &str, is: bool| {
        let rules = files.iter().flat_map(|file| file["rules"].as_array().into_iter().flatten());
        rules.filter(|rule| rule["kind"] == "rule" && (rule["verdict"] == verdict) == is).count() as f64
    };
    let (planted, built_in) = checked["files"].as_array().unwrap().split_at(1);
    report("check: false rules refuted", count(planted, "false", true), Target::AtLeast(30.0));
    report("check: false rules missed", count(planted, "false", false), Target::AtMost(0.0));
    report("check: built-in rules passed", count(built_in, "passed", true), Target::None);
    report("check: built-in rules not passed", count(built_in, "passed", false), Target::AtMost(0.0));
    report("check: seconds for all those", median(3, || pollyanna(&args).1), Target::AtMost(5.0));
}

fn discover(name: &str, domain: &Domain, ty: &str, most: f64) {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("found.rules").display().to_string();
    let args = ["discover", "--type", ty, "--primitives", domain.primitives, "--out", &out];
    let rules = pollyanna(&args).0["rules"].as_array().unwrap().len();
    report(&format!("discover, {name}: rules"), rules as f64, Target::AtMost(most));
    report(&format!("discover, {name}: seconds"), median(5, || pollyanna(&args).1), Target::AtMost(1.0));
    let (count, underived) = domain.underived(&std::fs::read_to_string(&out).unwrap());
    report(&format!("discover, {name}: equalities of that size"), count as f64, Target::None);
    report(&format!("discover, {name}: those not derived"), underived.len() as f64, Target::AtMost(0.0));
    underived.iter().take(10).for_each(|equality| println!("    {equality}"));
}
