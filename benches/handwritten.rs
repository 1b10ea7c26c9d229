//! A derived theory beside the same formula written in Rust: `cargo bench --bench handwritten [-- EXAMPLES]`.

#[expect(dead_code, reason = "each benchmark uses part of it")]
mod support;

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use support::{PROGRAM, Target, median, pollyanna, report, timed};

/// The file of examples is answered this many times over, so that starting a program does not count.
const REPEATS: usize = 20;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Suit {
    Clubs,
    Diamonds,
    Hearts,
    Spades,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
struct Card {
    suit: Suit,
    rank: i32,
}

#[derive(Deserialize)]
struct Seen {
    /// In the order of play.
    card: Vec<(u8, u8, Card)>,
}

#[derive(Deserialize)]
struct Situation {
    trick: u8,
    legal: Vec<Card>,
    seen: Seen,
}

#[derive(Serialize)]
struct Answer {
    choice: Card,
    best: Vec<Card>,
}

/// T4: the cards that are least likely to win this trick, if each card still to come is any of the 52.
fn decide(situation: &Situation) -> Answer {
    let table: Vec<_> = situation.seen.card.iter().filter(|row| row.1 == situation.trick).map(|row| row.2).collect();
    let chance = |card: &Card| {
        let led = table.first().unwrap_or(card).suit;
        let is_beaten = card.suit != led || table.iter().any(|other| other.suit == led && other.rank > card.rank);
        if is_beaten { 0.0 } else { (f64::from(37 + card.rank) / 52.0).powi(3 - table.len() as i32) }
    };
    let least = situation.legal.iter().map(chance).fold(1.0, f64::min);
    let best: Vec<_> = situation.legal.iter().copied().filter(|card| chance(card) == least).collect();
    Answer { choice: best[0], best }
}

fn serve() {
    let mut out = BufWriter::new(std::io::stdout().lock());
    for line in std::io::stdin().lock().lines() {
        serde_json::to_writer(&mut out, &decide(&serde_json::from_str(&line.unwrap()).unwrap())).unwrap();
        out.write_all(b"\n").unwrap();
    }
}

fn main() {
    let examples = match std::env::args().skip(1).find(|arg| !arg.starts_with('-')) {
        Some(word) if word == "serve" => return serve(),
        given => given.unwrap_or("domains/hearts/examples.jsonl".into()),
    };
    let folder = tempfile::tempdir().unwrap();
    let [theory, executable, long] =
        ["t4.theory", "t4", "long.jsonl"].map(|name| folder.path().join(name).display().to_string());
    let derived = pollyanna(&["derive", "domains/hearts/hearts.theory", "--script", "domains/hearts/t4.script"]).0;
    std::fs::write(&theory, derived["theory"].as_str().unwrap()).unwrap();
    pollyanna(&["build", &theory, "-o", &executable]);
    let lines = std::fs::read_to_string(&examples).unwrap();
    std::fs::write(&long, lines.repeat(REPEATS)).unwrap();

    let own = std::env::current_exe().unwrap().display().to_string();
    let command = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(File::open(&long).unwrap());
        command
    };
    let answers = |words: &[&str]| command(words).output().unwrap().stdout;
    assert!(answers(&[&own, "serve"]) == answers(&[PROGRAM, "run", &theory]), "the two choose differently");
    let count = lines.lines().count() as f64;
    let micros = |words: &[&str]| 1e6 * median(7, || timed(&mut command(words)).1) / count / REPEATS as f64;
    let (by_hand, built, alone) =
        (micros(&[&own, "serve"]), micros(&[&executable]), micros(&[&executable, "--threads", "1"]));
    report("a line, written in Rust, microseconds", by_hand, Target::None);
    report("a line, derived, microseconds", built, Target::None);
    report("derived / written", built / by_hand, Target::AtMost(3.0));
    report("derived on one thread / written", alone / by_hand, Target::AtMost(3.0));

    let situations: Vec<Situation> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let by_hand = median(21, || {
        let start = Instant::now();
        situations.iter().for_each(|situation| drop(black_box(decide(black_box(situation)))));
        1e6 * start.elapsed().as_secs_f64() / count
    });
    let derived =
        median(7, || 1e6 * pollyanna(&["score", &theory, "--examples", &examples]).0["seconds"].as_f64().unwrap());
    report("parsing aside, written in Rust, microseconds", by_hand, Target::None);
    report("parsing aside, derived, microseconds", derived, Target::None);
    report("parsing aside, derived / written", derived / by_hand, Target::AtMost(3.0));
}
