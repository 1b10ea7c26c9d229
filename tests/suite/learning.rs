//! `learn`, from examples to files.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Folder, close, read};

/// Small enough to label exactly, and its parts share causes, so that no assumption is free.
const ROUTES: &str = "
input risk: List<Real>
type Road = 0..len(risk) - 1
observed random storm ~ chance(0.3)
random blocked(r: Road) ~ chance(if storm then sqrt(risk[r]) else risk[r])
random delay(r: Road): Int = if blocked(r) and blocked((r + 1) mod len(risk)) then 20 else r
decide route(seen: Facts) = argmin(expect(delay(r) given seen) for r in Road)
";

/// A folder with the theory, and examples that have each kind of label.
pub fn routes() -> Folder {
    let folder = Folder::with(&[("routes.theory", ROUTES)]);
    let mut rng = fastrand::Rng::with_seed(5);
    let mut situation = || {
        let seen = [json!({}), json!({"storm": [[true]]}), json!({"storm": [[false]]})][rng.usize(..3)].clone();
        json!({"risk": (0..5).map(|_| f64::from(rng.u8(1..100)) / 100.0).collect_vec(), "seen": seen})
    };
    let situations = (0..80).map(|_| situation()).collect_vec();
    let answers = folder.feed("run routes.theory --values", situations.iter().join("\n")).ok();
    for (label, field) in [("values", "values"), ("good", "best"), ("choice", "choice")] {
        let examples = situations.iter().zip(answers.lines()).map(|(situation, answer)| {
            let mut example = situation.clone();
            example[label] = answer.parse::<Json>().unwrap()[field].clone();
            example
        });
        folder.write(&format!("{label}.jsonl"), examples.map(|example| format!("{example}\n")).join(""));
    }
    folder
}

fn learn(folder: &Folder, labels: &str, options: &str) -> crate::support::Output {
    folder.run(&format!("learn routes.theory --examples {labels}.jsonl --out out --json --max-tested 80{options}"))
}

fn column(summary: &Json, field: &str) -> Vec<f64> {
    summary["frontier"].as_array().unwrap().iter().map(|point| point[field].as_f64().unwrap()).collect()
}

#[test]
fn every_kind_of_label_gives_a_frontier_of_theories_that_stand_alone() {
    let folder = routes();
    for (labels, measure) in [("values", "regret"), ("good", "error"), ("choice", "error")] {
        let summary = learn(&folder, labels, "").json();
        assert_eq!(summary, folder.read("out/frontier.json").parse::<Json>().unwrap());
        let (costs, losses) = (column(&summary, "cost"), column(&summary, measure));
        assert!(costs.is_sorted() && losses.iter().rev().is_sorted() && costs.len() >= 2, "{summary:#}");
        assert!(losses[0] > 0.3 && losses[losses.len() - 1] < 0.06, "{summary:#}");
        assert_eq!(folder.read("out/best.theory"), folder.read(&format!("out/{}", summary["best"].as_str().unwrap())));
        for point in summary["frontier"].as_array().unwrap() {
            let file = format!("out/{}", point["theory"].as_str().unwrap());
            let score = folder.run(&format!("score {file} --examples {labels}.jsonl --json")).json();
            assert!((score["cost"].as_f64().unwrap() / point["cost"].as_f64().unwrap() - 1.0).abs() < 0.25);
            let explained = folder.run(&format!("explain {file} --json")).json();
            assert_eq!(explained["assumptions"], point["assumptions"], "its script derives something else");
            assert_eq!(folder.read(&file).matches("\n# - ").count(), point["assumptions"].as_array().unwrap().len());
        }
        assert_eq!(
            std::fs::read_dir(folder.path("out")).unwrap().count(),
            2 * costs.len() + 4,
            "points of an earlier run are left"
        );
    }
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let folder = routes();
    let results = [1, 3].map(|threads| {
        let summary = learn(&folder, "values", &format!(" --threads {threads}")).json();
        (
            column(&summary, "cost"),
            column(&summary, "regret"),
            summary["merged"].clone(),
            folder.read("out/best.theory"),
        )
    });
    assert_eq!(results[0], results[1]);
    assert!(results[0].2.as_u64().unwrap() > 0, "no equal-valued candidates were merged");
}

#[test]
fn bounds_choose_the_best_theory() {
    let folder = routes();
    assert_eq!(learn(&folder, "good", " --minimize cost").json()["best"], "point-01.theory");
    let cheap = column(&learn(&folder, "good", "").json(), "cost")[0];
    assert_eq!(learn(&folder, "good", &format!(" --max-cost {cheap}")).json()["best"], "point-01.theory");
    let refusal = learn(&folder, "good", &format!(" --max-cost {cheap} --max-error 0.1")).refusal();
    assert!(
        refusal.contains("within the bounds")
            && refusal.contains("nearest misses")
            && !folder.path("out/best.theory").exists()
            && folder.path("out/frontier.json").exists()
    );
}

#[test]
fn only_its_own_unedited_files_are_replaced() {
    let folder = routes();
    learn(&folder, "good", "").ok();
    let again = folder.run("learn out/best.theory --examples good.jsonl --out out --max-tested 5").refusal();
    assert!(again.contains("an input of this command"), "{again}");
    for (name, text) in
        [("best.theory", folder.read("out/best.theory") + "# mine\n"), ("frontier.json", "{\"mine\": 1}".into())]
    {
        std::fs::remove_dir_all(folder.path("out")).unwrap();
        folder.write(&format!("out/{name}"), &text);
        assert!(learn(&folder, "good", "").refusal().contains(name));
        assert_eq!(folder.read(&format!("out/{name}")), text);
    }
}

#[test]
fn faulty_examples_are_reported_with_their_lines() {
    let folder = routes();
    let fine = r#"{"risk": [0.1, 0.2], "seen": {}, "good": [0]}"#;
    let unreadable =
        [r#"{"risk": [0.1, "x"], "seen": {}, "good": [0]}"#, r#"{"risk": [0.1], "seen": {}}"#, r#"{"risk": [0.1"#];
    let wrong =
        [r#"{"risk": [0.1, 0.2], "seen": {}, "good": [2]}"#, r#"{"risk": [0.1, 0.2], "seen": {}, "values": [1]}"#];
    let files = [unreadable.join("\n"), wrong[0].into(), wrong[1].into()];
    let refusals = files.map(|lines| {
        folder.write("faulty.jsonl", format!("{fine}\n\n{lines}\n"));
        learn(&folder, "faulty", "").refusal()
    });
    insta::assert_snapshot!(refusals.join(""));
}

#[test]
fn both_accuracy_measures_and_regret() {
    let folder =
        Folder::with(&[("t.theory", "decide pick(costs: List<Int>) = argmin(costs[k] for k in 0..len(costs) - 1)")]);
    for (label, error, regret) in [
        (r#""good": [1, 3]"#, json!(2.0 / 3.0), json!(null)),
        (r#""choice": 2"#, json!(2.0 / 3.0), json!(null)),
        (r#""choice": 3"#, json!(1.0), json!(null)),
        (r#""values": [3, 1, 1, 7]"#, json!(1.0 / 3.0), json!(1.0)),
        (r#""values": [2, 1, 1, 5], "good": [0, 1, 2]"#, json!(0.0), json!(0.8)),
    ] {
        folder.write("e.jsonl", format!(r#"{{"costs": [0, 0, 0, 9], {label}}}"#));
        let score = folder.run("score t.theory --examples e.jsonl --json").json();
        assert!(close(&score["error"], &error) && close(&score["regret"], &regret), "{label}: {score}");
    }
}

#[test]
fn examples_as_people_save_them_score_the_same() {
    let folder = routes();
    let clean = folder.read("values.jsonl");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let variants =
        [clean.clone().into_bytes(), format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n \r\n")).into_bytes(), utf16];
    let results = variants.map(|bytes| {
        folder.write("saved.jsonl", &bytes);
        let score = folder.run("score routes.theory --examples saved.jsonl --json").json();
        (score["examples"].clone(), score["cost"].clone(), folder.feed("run routes.theory", &bytes).ok())
    });
    assert!(results.iter().all_equal() && results[0].0 == 80);
}

#[test]
fn hearts_is_learned_from_its_exact_theory() {
    let examples = read("domains/hearts/examples.jsonl").lines().take(312).join("\n");
    let folder =
        Folder::with(&[("hearts.theory", &read("domains/hearts/hearts.theory")), ("examples.jsonl", &examples)]);
    folder.run("learn hearts.theory --examples examples.jsonl --out out --max-tested 120").ok();
    folder.write("unseen.jsonl", read("domains/hearts/examples.jsonl").lines().skip(312).join("\n"));
    let score = folder.run("score out/best.theory --examples unseen.jsonl --json").json();
    // The best theory that the thesis derived by hand has 0.160.
    assert!(score["error_unforced"].as_f64().unwrap() < 0.16, "{score}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_keeps_the_frontier_so_far() {
    use std::process::{Command, Stdio};

    let folder = Folder::with(&[
        ("hearts.theory", &read("domains/hearts/hearts.theory")),
        ("e.jsonl", &read("domains/hearts/examples.jsonl")),
    ]);
    let mut command = Command::new(crate::support::PROGRAM);
    command
        .args("learn hearts.theory --examples e.jsonl --out out --time-limit 600".split(' '))
        .current_dir(folder.path(""));
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let is_caught =
        |line: &str| line.strip_prefix("SigCgt:\t").is_some_and(|mask| u64::from_str_radix(mask, 16).unwrap() & 2 != 0);
    while !std::fs::read_to_string(&status).unwrap().lines().any(is_caught) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.read("out/frontier.json").parse::<Json>().unwrap()["finished"], false);
    folder.run("check out/best.theory").ok();
}
