//! What `learn` fits: weights, formulas, counts of samples, and theories that play well.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Folder, Output, PROGRAM, execute, read};

fn lines(count: usize, mut line: impl FnMut(&mut fastrand::Rng) -> Json) -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..count).map(|_| format!("{}\n", line(&mut rng))).join("")
}

/// The best point, having checked that its script derives it and that its interval holds its figure.
fn best(folder: &Folder, summary: &Json) -> Json {
    let point = summary["frontier"].as_array().unwrap().iter().find(|own| own["theory"] == summary["best"]).unwrap();
    assert_eq!(folder.run("explain out/best.theory --json").json()["assumptions"], point["assumptions"]);
    let figures = [&point["interval"][0], &point[summary["measure"].as_str().unwrap()], &point["interval"][1]];
    assert!(figures.map(|own| own.as_f64().unwrap()).is_sorted(), "{point}");
    point.clone()
}

fn assumes(point: &Json, family: &str) -> bool {
    point["assumptions"].as_array().unwrap().iter().any(|own| own.as_str().unwrap().starts_with(family))
}

#[test]
fn a_weight_is_fitted_to_a_teacher_who_counts_one_term_more() {
    let theory = "input price: List<Real>  input risk: List<Real>
        random fails(k: Int) ~ chance(risk[k])  random paid(k: Int) ~ binomial(1, price[k])
        decide buy = argmin(expect(paid(k) + int(fails(k))) for k in 0..3)";
    let examples = lines(200, |rng| {
        let [price, risk] = [(); 2].map(|_| [(); 4].map(|_| rng.f64()));
        json!({"price": price, "risk": risk, "values": (0..4).map(|k| price[k] + 4.0 * risk[k]).collect_vec()})
    });
    let folder = Folder::with(&[("t.theory", theory), ("e.jsonl", &examples)]);
    let exact = folder.run("score t.theory --examples e.jsonl --json").json();
    let point =
        best(&folder, &folder.run("learn t.theory --examples e.jsonl --out out --max-tested 150 --json").json());
    assert!(exact["regret"].as_f64() > Some(0.05) && point["regret"].as_f64() < Some(0.01), "{exact} {point}");
    assert!(assumes(&point, "FW"), "{point}");
}

#[test]
fn a_costly_function_becomes_a_formula() {
    let theory = "fn steps(n: Int): Real = if n <= 0 then 0 else n + steps(n - 1)
        decide pick(worth: Int) = argmax(worth * n - steps(n) for n in 1..40)";
    let examples = lines(80, |rng| json!({"worth": rng.u8(1..40)}));
    let folder = Folder::with(&[("t.theory", theory), ("e.jsonl", &examples)]);
    let learn = "learn t.theory --examples e.jsonl --out out --max-tested 200 --max-error 0.001 --minimize cost --json";
    let point = best(&folder, &folder.run(learn).json());
    assert!(assumes(&point, "EF") && point["error"] == 0.0, "{point}");
}

#[test]
fn sampling_is_found_where_independence_misleads() {
    let theory = "input links: List<Real>
        random up(k: Int) ~ chance(links[k])
        random reached(k: Int, steps: Int): Bool =
          k == 0 or steps > 0 and (up(k) and reached((k + 1) mod 7, steps - 1) or up((k + 6) mod 7) and reached((k + 6) mod 7, steps - 1))
        decide mend = argmax(expect(count(n for n in 0..6 if reached(n, 6)) given up(k) := true) for k in 0..6)";
    let examples = lines(60, |rng| json!({"links": (0..7).map(|_| 0.2 + 0.6 * rng.f64()).collect_vec()}));
    let folder = Folder::with(&[("t.theory", theory), ("e.jsonl", &examples)]);
    let summary = folder.run("learn t.theory --examples e.jsonl --out out --max-tested 40 --json").json();
    assert!(best(&folder, &summary)["regret"].as_f64() < Some(0.03), "{summary:#}");
    assert!(summary["frontier"].as_array().unwrap().iter().any(|point| assumes(point, "MC")), "{summary:#}");
}

/// The theory's own decision counts a breakdown as 1, and in play it costs 4.
const SHOPPING: &str = "
input budget: Real = 1
random offer(k: 0..3): 0..9 ~ uniform
random hazard(k: 0..3): 0..9 ~ uniform
random paid(p: Int) ~ binomial(1, p / 10)
random fails(r: Int) ~ chance(r / 10)
decide buy(prices: List<Int>, risks: List<Int>) = argmin(expect(paid(prices[k]) + int(fails(risks[k]))) for k in 0..3)
random spent: Real = let k = buy([offer(k) for k in 0..3], [hazard(k) for k in 0..3]); budget * (offer(k) + 4 * hazard(k))
fn spent_on_one: Real = let prices = [0, 3, 9, 5]; budget * prices[buy(prices, [1, 1, 1, 1])]
";

fn by_objective(folder: &Folder, objective: &str, options: &str) -> Output {
    let words = ["learn", "t.theory", "--out", "out", "--json", "--objective", objective];
    execute(PROGRAM, &folder.path(""), &words.into_iter().chain(options.split_whitespace()).collect_vec(), b"")
}

#[test]
fn play_leads_past_the_exact_theory_and_its_header_repeats_it() {
    let folder = Folder::with(&[("t.theory", SHOPPING)]);
    let point = best(&folder, &by_objective(&folder, "spent", "--max-tested 400 --samples 3000").json());
    let mean = |theory| {
        folder.run(&format!("run {theory} expect(spent) --samples 4000 --json")).json()["value"].as_f64().unwrap()
    };
    let (learned, simulation) =
        (folder.read("out/best.theory"), SHOPPING.lines().filter(|line| !line.starts_with("decide")));
    let kept = simulation.filter(|line| {
        line.contains("offer") || line.contains("hazard") || !learned.contains("budget") && line.contains("budget")
    });
    folder.write("played.theory", format!("{learned}\n{}", kept.format("\n")));
    assert!(mean("played.theory") < mean("t.theory") - 0.4, "{point}");

    let command = learned.lines().find_map(|line| line.strip_prefix("# pollyanna ")).unwrap();
    folder.run(&format!("{command} --threads 1")).ok();
    assert_eq!(folder.read("out/best.theory"), learned);
}

#[test]
fn each_line_of_inputs_is_an_episode() {
    let folder = Folder::with(&[("t.theory", SHOPPING), ("e.jsonl", &lines(12, |_| json!({"budget": 2})))]);
    let summary = by_objective(&folder, "spent_on_one + 1", "--max-tested 30 --examples e.jsonl").json();
    assert!(summary["held_out"] == 3 && best(&folder, &summary)["objective"] == 1.0, "{summary:#}");
}

#[test]
fn huge_numbers_are_refused_or_drawn() {
    let example =
        |_: &mut _| json!({"prices": [1, 2, 3, 4], "risks": [0, 0, 0, 0], "values": [1e308, -1e308, 1e308, 0]});
    let folder = Folder::with(&[("t.theory", SHOPPING), ("e.jsonl", &lines(8, example))]);
    assert!(by_objective(&folder, "spent * 1e300", "--max-tested 5").refusal().contains("must be within 1e18"));
    let summary = folder.run("learn t.theory --examples e.jsonl --out out --max-tested 5 --json").json();
    assert!(summary["frontier"][0]["regret"].is_f64() && folder.read("out/report.html").contains("<svg"), "{summary}");
}

#[test]
fn faulty_objectives() {
    let folder = Folder::with(&[("t.theory", SHOPPING)]);
    let objectives =
        ["spent > 3", "spend", "expect(offer(1))", "expect(spent, samples: 0)", "spent + 1 div (offer(0) - 3)"];
    insta::assert_snapshot!(objectives.map(|own| by_objective(&folder, own, "--max-tested 5").refusal()).join(""));
}

#[test]
fn the_strong_theories_are_unedited_and_answer_their_examples() {
    for (domain, most) in [("hearts", 0.2), ("scheduling", 0.15)] {
        let examples = read(&format!("domains/{domain}/examples.jsonl")).lines().take(104).join("\n");
        let strong = read(&format!("domains/{domain}/strong.theory"));
        let (stamp, rest) = strong.split_once('\n').unwrap();
        assert!(stamp.ends_with(&format!("{:08x}.", crc32fast::hash(rest.as_bytes()))), "{domain}");
        let folder = Folder::with(&[("t.theory", &strong), ("e.jsonl", &examples)]);
        let score = folder.run("score t.theory --examples e.jsonl --json").json();
        assert!(score["error"].as_f64().unwrap() < most, "{domain}: {score}");
    }
}
