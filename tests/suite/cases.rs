//! The conformance cases of `tests/cases/cases.jsonl`, through the command line, on both back ends.

use serde_json::{Value as Json, json};

use crate::support::{Folder, Output, PROGRAM, close, execute, project, read};

const DEEP: usize = 100_000;
const WIDE: u64 = 1_000_000_000_000;

/// The theory of a case that is too odd or too large to keep as a file.
fn generate(kind: &str, text: &str) -> Vec<u8> {
    let text = match kind {
        "bom" => format!("\u{feff}{text}"),
        "crlf" => text.replace('\n', "\r\n"),
        "tabs" => text.replace(' ', "\t"),
        "bom_crlf_tabs" => format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t")),
        "latin1" => return [b"# caf\xe9\n", text.as_bytes()].concat(),
        "empty" => String::new(),
        "deep_parentheses" => format!("const answer = {}1{}", "(".repeat(DEEP), ")".repeat(DEEP)),
        "long_sum" => format!("const answer = 1{}", " + 1".repeat(DEEP - 1)),
        "wide_draw" => format!("random x: 1..{WIDE} ~ uniform\nconst answer = expect(x)"),
        "wide_list" => format!("const answer = len(reverse([2 * i for i in 1..{WIDE}]))"),
        _ => panic!("no generator is called {kind}"),
    };
    text.into_bytes()
}

fn run(case: &Json, back_end: &[&str]) -> Output {
    let scratch = Folder::with(&[]);
    let mut file = case["file"].as_str().unwrap_or_default().to_owned();
    if let Some(kind) = case["generate"].as_str() {
        let text = if file.is_empty() { String::new() } else { read(&format!("tests/cases/{file}")) };
        scratch.write("generated.theory", generate(kind, &text));
        file = scratch.path("generated.theory").display().to_string();
    }
    let settings = case["set"].as_object().into_iter().flatten().map(|(name, value)| format!("--set={name}={value}"));
    let settings: Vec<_> = settings.collect();
    let mut args = vec!["run", &file, "--json"];
    args.extend(case["expr"].as_str());
    args.extend(settings.iter().map(String::as_str));
    args.extend(case["args"].as_array().into_iter().flatten().filter_map(Json::as_str));
    args.extend(back_end);
    execute(PROGRAM, &project("tests/cases"), &args, format!("{}\n", case["situation"]).as_bytes())
}

fn passes(case: &Json, output: &Output) -> bool {
    if let (1, Some(words)) = (output.code, case["error"].as_array()) {
        let line = case["line"].as_u64().map(|line| format!(":{line}:"));
        let mut wanted = words.iter().filter_map(Json::as_str).chain(line.as_deref()).chain(["error"]);
        return wanted.all(|word| output.err.contains(word));
    }
    let wanted = case.get("answer").cloned().or_else(|| case.get("value").map(|value| json!({"value": value})));
    output.code == 0 && wanted.is_some_and(|wanted| output.out.parse().is_ok_and(|got| close(&got, &wanted)))
}

fn check(size: &str, back_end: &[&str]) {
    let all = read("tests/cases/cases.jsonl");
    let cases: Vec<Json> =
        all.lines().map(|line| line.parse().unwrap()).filter(|case: &Json| case["size"] == size).collect();
    assert!(cases.len() > 15);
    let outputs = cases.iter().map(|case| (case, run(case, back_end)));
    let failures: Vec<_> =
        outputs.filter(|(case, output)| !passes(case, output)).map(|(case, output)| (&case["name"], output)).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn small_compiled() {
    check("small", &[]);
}

#[test]
fn small_interpreted() {
    check("small", &["--interpret"]);
}

#[test]
fn large() {
    check("large", &[]);
}

#[test]
fn bad_compiled() {
    check("bad", &[]);
}

#[test]
fn bad_interpreted() {
    check("bad", &["--interpret"]);
}
