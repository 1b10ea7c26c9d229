//! `check` and `discover`.

use serde_json::Value as Json;

use crate::support::{Target, figures, median, pollyanna, report};

pub fn run() {
    figures();
    check();
    discover("32-bit words", "u32", "neg,not,add,sub,mul,and,or,shl,shr", 46.0);
    discover("rationals", "real", "neg,abs,add,sub,mul,div,0,1,-1", 50.0);
    let chance = ["discover", "--primitives", "prob,expect,add,sub,mul,and,or,not,0,1"];
    report("discover, prob and expect: seconds", median(3, || pollyanna(&chance).1), Target::None);
}

fn check() {
    let built_in = std::fs::read_dir("rules").unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let files: Vec<_> = ["tests/rules/false.rules".into()].into_iter().chain(built_in).collect();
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

fn discover(name: &str, ty: &str, primitives: &str, most: f64) {
    let args = ["discover", "--type", ty, "--primitives", primitives];
    let rules = pollyanna(&args).0["rules"].as_array().unwrap().len();
    report(&format!("discover, {name}: rules"), rules as f64, Target::AtMost(most));
    report(&format!("discover, {name}: seconds"), median(5, || pollyanna(&args).1), Target::AtMost(1.0));
}
