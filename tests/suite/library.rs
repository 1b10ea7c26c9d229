//! The library's interface, beyond the examples of `docs/library.md`.

use std::collections::BTreeMap;
use std::time::Duration;

use pollyanna::{Decider, Examples, Goal, Model, Options, Table, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::support::{Folder, model, project, read};

const CARDS: &str = "type Suit = clubs | hearts
type Card = {suit: Suit, rank: 1..n}
input n: Int = 5
input scale: Real = 1
observed random dealt(i: 1..3): Card ~ uniform
decide play(hand: List<Card>, seen: Facts) =
  argmax(scale * prob(c > dealt(1) given seen) for c in hand)
fn depth(k: Int): Int = if k == 0 then 0 else 1 + depth(k - 1)
fn spin(k: Int): Int = sum(j mod 7 for j in 1..k)
fn listed(k: Int): Int = len(sorted(1..k))";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Suit {
    Clubs,
    Hearts,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Card {
    rank: u8,
    suit: Suit,
}

#[derive(Serialize)]
struct Turn<'t> {
    hand: &'t [Card],
    seen: BTreeMap<&'t str, Vec<(u8, Card)>>,
    scale: f64,
    remark: Option<u8>,
}

const HAND: [Card; 2] = [Card { rank: 4, suit: Suit::Clubs }, Card { rank: 2, suit: Suit::Hearts }];

fn turn(scale: f64) -> Turn<'static> {
    Turn { hand: &HAND, seen: [("dealt", vec![(2, HAND[0])])].into(), scale, remark: None }
}

fn function(name: &str, options: Options) -> Decider {
    model(CARDS).compile(&options.decide(name)).unwrap()
}

#[test]
fn structs_go_in_and_come_out() {
    let mut decider = model(CARDS).compile(&Options::new()).unwrap();
    assert_eq!(decider.decide::<Card>(&turn(1.0)).unwrap(), HAND[1]);
    let answer = decider.rank::<Card, f64>(&turn(-10.0)).unwrap();
    assert_eq!((answer.options, answer.best), (HAND.into(), vec![0]));
    assert!((answer.values[0] + 3.0).abs() < 1e-9 && (answer.values[1] + 6.0).abs() < 1e-9);
}

#[test]
fn it_answers_as_the_program_does() {
    let (path, examples) = (project("domains/hearts/teacher.theory"), read("domains/hearts/examples.jsonl"));
    let lines: Vec<_> = examples.lines().take(120).collect();
    let printed = Folder::with(&[]).feed(&format!("run {}", path.display()), lines.join("\n")).ok();
    let mut decider = Model::load(path).unwrap().compile(&Options::new()).unwrap();
    assert_eq!(printed.lines().count(), lines.len());
    for (line, answer) in lines.iter().zip(printed.lines()) {
        assert_eq!(
            decider.decide::<Json>(&line.parse::<Json>().unwrap()).unwrap(),
            answer.parse::<Json>().unwrap()["choice"]
        );
    }
}

#[test]
fn an_input_that_is_set_lasts_until_it_is_set_again() {
    let mut cards = model(CARDS);
    for n in [7, 9] {
        cards.set("n", &n).unwrap();
        assert_eq!(cards.run::<usize>("len(Card)", &Options::new()).unwrap(), 2 * n);
    }
    let high = json!({"hand": [{"suit": "clubs", "rank": 9}], "seen": {}});
    assert_eq!(cards.compile(&Options::new()).unwrap().decide::<Card>(&high).unwrap().rank, 9);
}

#[test]
fn clones_run_on_threads_with_small_stacks() {
    let decider = function("depth", Options::new());
    let start = |mut own: Decider| {
        let work = move || [40_000, -1, 3].map(|k| own.decide::<i64>(&json!({"k": k})).ok());
        std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap()
    };
    for thread in [start(decider.clone()), start(decider)] {
        assert_eq!(thread.join().unwrap(), [Some(40_000), None, Some(3)]);
    }
}

#[test]
fn a_limit_fails_one_call_only() {
    let options = Options::new().time_limit(Duration::from_millis(500)).memory_limit(1 << 20);
    for (name, cause, value) in [("spin", "time limit", 6), ("listed", "memory", 3)] {
        let mut decider = function(name, options.clone());
        assert!(decider.decide::<i64>(&json!({"k": 1i64 << 50})).unwrap_err().report().contains(cause));
        assert_eq!(decider.decide::<i64>(&json!({"k": 3})).unwrap(), value);
    }
}

#[test]
fn learning_repeats_what_the_program_finds() {
    let (theory, examples) = (project("domains/starter/starter.theory"), project("domains/starter/examples.jsonl"));
    let folder = Folder::with(&[]);
    folder
        .run(&format!("learn {} --examples {} --max-tested 12 --seed 3 -o out", theory.display(), examples.display()))
        .ok();
    let (model, examples) = (Model::load(theory).unwrap(), Examples::read(examples).unwrap());
    let frontier = model.learn(examples.clone(), &Goal::new().max_tested(12), &Options::new().seed(3)).unwrap();
    assert_eq!(folder.read("out/best.theory").split_once('\n').unwrap().1, frontier.best.unwrap().theory);
    let unmet = model.learn(examples, &Goal::new().max_tested(2).max_cost(0), &Options::new()).unwrap();
    assert!(unmet.best.is_none() && !unmet.points.is_empty());
}

#[test]
fn tables_of_text_and_of_columns() {
    let rows = (0..40u32).map(|k| k.wrapping_mul(0x9e37_79b9)).map(|x| format!("{x};{}\r\n", x & x.wrapping_sub(1)));
    let table = Table::parse(format!("\u{feff}x;y\r\n{}", rows.collect::<String>()));
    let best = table.induce(&Target::column("y").words().primitives("and,sub,1"), &Options::new()).unwrap().best;
    assert_eq!((&*best.formula, best.exact), ("x & (x - 1)", true));

    let (x, y) = ([1.0, 2.0, f64::NAN, 4.0, 5.0, 7.0], [1.0, 4.0, 9.0, 16.0, 25.0, 49.0]);
    let found = Table::of([("side, \"x\"", &x[..]), ("y", &y[..])])
        .unwrap()
        .induce(&Target::column("y"), &Options::new())
        .unwrap();
    assert_eq!((&*found.best.theory, found.rows), ("fn y(side_x: Int): Int = side_x * side_x\n", 5));
}

#[test]
fn errors() {
    let (mut cards, options) = (model(CARDS), Options::new());
    let mut decider = cards.compile(&options).unwrap();
    let errors = [
        Model::parse("mine.theory", "const a = b").unwrap_err(),
        Model::load("missing.theory").unwrap_err(),
        cards.set("scal", &1).unwrap_err(),
        cards.set("n", "five").unwrap_err(),
        cards.run::<f64>("1 +", &options).unwrap_err(),
        cards.run::<u8>("300", &options).unwrap_err(),
        decider.decide::<Card>(&turn(f64::NAN)).unwrap_err(),
        decider.decide::<Card>(&()).unwrap_err(),
        decider.decide::<Card>(&[1, 2]).unwrap_err(),
        decider.decide::<Card>(&Turn { seen: [("dealt", vec![(4, HAND[0])])].into(), ..turn(1.0) }).unwrap_err(),
        decider.decide::<bool>(&turn(1.0)).unwrap_err(),
        function("depth", Options::new()).rank::<i64, i64>(&()).unwrap_err(),
        cards.learn(Examples::of([json!({"hand": 3, "seen": {}})]).unwrap(), &Goal::new(), &options).unwrap_err(),
        Table::of([("x", &[1.0][..]), ("y", &[][..])]).err().unwrap(),
        Table::parse("x,y\n1,2").induce(&Target::column("z"), &options).unwrap_err(),
    ];
    insta::assert_snapshot!(errors.map(|error| error.report()).join("\n"));
}
