//! Exact inference and sampling.
//!
//! The variable `PEERS` may name a file whose lines are runs of other systems: `{"peer": NAME, "case": NAME, "wall_ms": TIME}`.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use itertools::Itertools;
use pollyanna::{Model, Options};
use serde_json::{Value as Json, json};

use crate::support::{
    Target, figures, header, median, middle, own_program, peak_megabytes, pollyanna, report, row, show, timed,
};

/// A case's name, its theory, its `n`, its query, and the exact answer.
#[rustfmt::skip]
const CASES: [(&str, &str, &str, &str, f64); 26] = [
    ("burglary", "burglary", "", "prob(burglary given john_calls, mary_calls)", 0.28417183536439294),
    ("asia", "asia", "", "prob(cancer given asia, xray, breathless)", 0.44427050775543164),
    ("monty", "monty", "", "prob(car == 2 given pick == 1, opened == 3)", 0.6666666666666666),
    ("dice_3", "dice", "3", "prob(total >= 13 given die(1) == 5)", 0.4166666666666667),
    ("dice_10", "dice", "10", "prob(total >= 40 given die(1) == 5)", 0.28192158207590307),
    ("dice_100", "dice", "100", "prob(total >= 370 given die(1) == 5)", 0.14494366614195986),
    ("best3", "dice", "4", "expect(best_but_one)", 12.244598765432098),
    ("birthdaypool", "birthday", "", "prob(shared)", 0.5072972343239854),
    ("fullhousedeck", "poker", "", "prob(full_house)", 0.0014405762304921968),
    ("split", "split", "", "prob(west in 2..3)", 0.6782608695652174),
    ("riskround", "risk", "", "prob(kills(1, 3, 2) == 2)", 0.37165637860082307),
    ("riskbattle", "risk", "", "prob(conquered)", 0.5675928721351304),
    ("ladder_5", "ladder", "5", "prob(reached(bottom, n))", 0.9258888430324224),
    ("ladder_100", "ladder", "100", "prob(reached(bottom, n))", 0.3007122222007802),
    ("diamond_5", "diamond", "5", "prob(connected)", 0.8320700716608579),
    ("diamond_100", "diamond", "100", "prob(connected)", 0.025304515542807254),
    ("noisyor_50", "noisyor", "50", "prob(cause(n) given effect)", 0.08386585487548537),
    ("hmm_10", "hmm", "10", "prob(state(n) == 0 given seen)", 0.276141189749293),
    ("hmm_500", "hmm", "500", "prob(state(n) == 0 given seen)", 0.6786259865814765),
    ("hmm_1000", "hmm", "1000", "prob(state(n) == 0 given seen)", 0.1186642909390067),
    ("maxdice_20", "dice", "20", "expect(max(die(i) for i in 1..n))", 5.973614264074476),
    ("ruin_100", "ruin", "100", "prob(purse(n) == 0)", 0.4536009360395394),
    ("newsvendor", "newsvendor", "", "expect(profit(order(facts())))", 143.81325),
    ("schelling_2", "schelling", "", "prob(alice(2) == popular)", 0.6905480615036317),
    ("rsa", "rsa", "", "heard(some, 3, 2)", 0.3593783792133964),
    ("knockout", "knockout", "", "prob(winner(1) == 1)", 0.20961944825689516),
];

fn path(theory: &str) -> String {
    let paths = ["benches/sweep/peers", "benches/sweep/fields", "tests/cases"]
        .map(|folder| format!("{folder}/{theory}.theory"));
    paths.into_iter().find(|path| Path::new(path).exists()).unwrap()
}

/// From the text of a theory to the value of a query, as `run` goes.
pub fn once(theory: &str, n: &str, query: &str) {
    let text = std::fs::read_to_string(path(theory)).unwrap();
    let start = Instant::now();
    let mut model = Model::parse(theory, &text).unwrap();
    n.parse::<i64>().iter().for_each(|n| model.set("n", n).unwrap());
    let value: f64 = model.run(query, &Options::new()).unwrap();
    println!("{}", json!([value, start.elapsed().as_secs_f64() * 1e3]));
}

/// The value, and the median milliseconds, each time in a new process as the peers are.
fn cold(theory: &str, n: &str, query: &str) -> (f64, f64) {
    let run = || timed(Command::new(own_program()).args(["--query", theory, n, query])).0;
    (run()[0].as_f64().unwrap(), median(5, || run()[1].as_f64().unwrap()))
}

pub fn run() {
    header(&["case", "ms", "best peer", "its ms", "times as fast", "target"]);
    let peers = std::env::var("PEERS").map(|path| std::fs::read_to_string(path).unwrap()).unwrap_or_default();
    let peers: Vec<Json> = peers.lines().map(|line| line.parse().unwrap()).collect();
    for (name, theory, n, query, answer) in CASES {
        let (value, time) = cold(theory, n, query);
        assert!((value / answer - 1.0).abs() < 1e-9, "{name} is {value}");
        let runs = peers
            .iter()
            .filter(|run| run["case"] == name)
            .filter_map(|run| Some((run["peer"].as_str()?, run["wall_ms"].as_f64()?)));
        let medians = runs.into_group_map().into_iter().map(|(peer, times)| (peer, middle(times)));
        match medians.min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((peer, theirs)) => {
                let target = Target::AtLeast(if theirs > 2.0 { 2.0 } else { 1.0 }).verdict(theirs / time);
                row(&[name, &show(time), peer, &show(theirs), &show(theirs / time), &target]);
            }
            None => row(&[name, &show(time), "", "", "", ""]),
        }
    }
    println!();
    figures();
    for (theory, query) in [
        ("hmm", "prob(state(n) == 0 given seen)"),
        ("ladder", "prob(reached(bottom, n))"),
        ("ruin", "prob(purse(n) == 0)"),
    ] {
        let [short, long] = ["1000", "10000"].map(|n| cold(theory, n, query).1);
        report(&format!("{theory}: 10,000 steps ({long:.0} ms) over 1,000"), long / short, Target::AtMost(12.0));
    }
    let fields = std::fs::read_dir("benches/sweep/fields").unwrap().map(|file| file.unwrap().path());
    let times = fields.map(|file| cold(file.file_stem().unwrap().to_str().unwrap(), "", "answer").1).collect_vec();
    report("ten models from other fields: the median, ms", middle(times.clone()), Target::None);
    report("the slowest of them, ms", times.into_iter().fold(0.0, f64::max), Target::None);
    for options in [&["--threads", "1", "--interpret"][..], &["--threads", "1"], &[]] {
        let seconds = pollyanna(&[&["run", &path("grid"), "answer", "--samples", "200000"], options].concat()).1;
        report(&format!("grid: sampled worlds a second {}", options.join(" ")), 200_000.0 / seconds, Target::None);
    }
    report("peak megabytes", peak_megabytes(), Target::None);
}
