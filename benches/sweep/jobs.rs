//! Each command, the executable and the library, at a usual size and at ten times that, beside a peer or a baseline.

use std::fs::{File, read_to_string};
use std::hint::black_box;
use std::process::{Command, Stdio};

use itertools::Itertools;
use pollyanna::{Examples, Goal, Model, Options, Table, Target};
use serde_json::json;

use crate::support::{PROGRAM, Scratch, header, own_program, pollyanna, row, seconds, show_time};
use crate::{generated, handwritten};

const HEARTS: &str = "domains/hearts/hearts.theory";
const REPAIR: &str = "domains/repair/repair.theory";

const ALONE: [&str; 2] = ["--threads", "1"];
const REFERENCE: [&str; 3] = ["--threads", "1", "--interpret"];

/// The seconds that a job and its baseline take at a size.
type Times = (f64, f64);

fn compare(job: &str, (usual, unit): (usize, &str), baseline: &str, mut measure: impl FnMut(usize) -> Times) {
    let [small, large] = [usual, 10 * usual].map(&mut measure);
    let times = [small.0, large.0, small.1, large.1].map(show_time);
    let (growth, gain) =
        (format!("{:.1}", large.0 / small.0), format!("{:.2}, {:.2}", small.1 / small.0, large.1 / large.0));
    row(&[job, &format!("{usual} {unit}"), &times[..2].join(", "), &growth, baseline, &times[2..].join(", "), &gain]);
}

/// A whole process, which must succeed.
fn process(program: &str, args: &[&str], input: Option<&str>) -> f64 {
    seconds(|| {
        let input = input.map_or(Stdio::null(), |path| File::open(path).unwrap().into());
        let output = Command::new(program).args(args).stdin(input).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    })
}

fn command(args: &[&str]) -> f64 {
    process(PROGRAM, args, None)
}

/// As it is, and with further options.
fn twice(args: &[&str], further: &[&str]) -> Times {
    (command(args), command(&[args, further].concat()))
}

/// So many lines of a file, which starts again at its end.
fn lines(path: &str, count: usize) -> String {
    read_to_string(path).unwrap().lines().cycle().take(count).join("\n")
}

pub fn run() {
    header(&["job", "usual size", "time there, and at ten times", "growth", "baseline", "its times", "times as fast"]);
    let scratch = Scratch::new();
    writing(&scratch);
    running(&scratch);
    deciding(&scratch);
    learning(&scratch);
    searching(&scratch);
}

fn writing(scratch: &Scratch) {
    let (size, out) = ((100, "functions"), scratch.path("made"));
    let files = |count| {
        let [theory, rust] = generated::functions(count);
        (scratch.write("many.theory", &theory), scratch.write("many.rs", &rust))
    };
    let rustc = |file: &str, option| process("rustc", &[file, option, "-o", &scratch.path("by-rustc")], None);
    compare("`check`", size, "`rustc`, checking the same", |count| {
        let (theory, rust) = files(count);
        (command(&["check", &theory]), rustc(&rust, "--emit=metadata"))
    });
    compare("`fmt`", size, "`rustfmt`", |count| {
        let (theory, rust) = files(count);
        (process(PROGRAM, &["fmt"], Some(&theory)), process("rustfmt", &[], Some(&rust)))
    });
    compare("`lsp`: start, diagnose, hover", size, "`check`", |count| {
        let (theory, document) = (files(count).0, json!({"uri": "file:///many.theory"}));
        let opened =
            json!({"uri": document["uri"], "languageId": "", "version": 1, "text": read_to_string(&theory).unwrap()});
        let messages = [
            json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}),
            json!({"method": "initialized", "params": {}}),
            json!({"method": "textDocument/didOpen", "params": {"textDocument": opened}}),
            json!({"id": 2, "method": "textDocument/hover", "params": {"textDocument": document, "position": {"line": 2, "character": 3}}}),
            json!({"id": 3, "method": "shutdown"}),
            json!({"method": "exit"}),
        ];
        let talk = messages.map(|own| own.to_string()).map(|own| format!("Content-Length: {}\r\n\r\n{own}", own.len()));
        (process(PROGRAM, &["lsp"], Some(&scratch.write("talk", &talk.concat()))), command(&["check", &theory]))
    });
    compare("`test`", size, "`--interpret`", |count| twice(&["test", &files(count).0], &["--interpret"]));
    compare("`build`", size, "`rustc -O`", |count| {
        let (theory, rust) = files(count);
        (command(&["build", &theory, "-o", &out]), rustc(&rust, "-O"))
    });
    compare("executable: first answer", size, "`run`", |count| {
        let (theory, one) = (files(count).0, scratch.write("one.jsonl", "{\"n\": 2}"));
        pollyanna(&["build", &theory, "-o", &out]);
        (process(&out, &[], Some(&one)), process(PROGRAM, &["run", &theory], Some(&one)))
    });
    let (start, mut folders) = (command(&["--version"]), (0..).map(|number| scratch.path(&format!("new-{number}"))));
    let new = seconds(|| drop(pollyanna(&["new", &folders.next().unwrap()])));
    for (job, time) in [("`new`", new), ("`completions`", command(&["completions", "bash"]))] {
        row(&[job, "", &show_time(time), "", "`--version`", &show_time(start), &format!("{:.2}", start / time)]);
    }
}

fn running(scratch: &Scratch) {
    let theory = scratch.write("dice.theory", "random die(i: 1..5): 1..6 ~ uniform");
    compare("`run`: a sum", (10_000_000, "terms"), "the same in Rust", |count| {
        let by_hand = seconds(|| {
            _ = black_box((1..=black_box(count as i64)).map(|k| (k as f64).sqrt() / (k % 7 + 1) as f64).sum::<f64>())
        });
        (command(&["run", &theory, &format!("sum(sqrt(k) / (k mod 7 + 1) for k in 1..{count})")]), by_hand)
    });
    compare("`sample`: five dice", (100_000, "draws"), "the same in Rust", |count| {
        let (mut rng, mut out) = (fastrand::Rng::with_seed(0), Vec::new());
        let by_hand = seconds(|| {
            out.clear();
            (0..count).for_each(|_| serde_json::to_writer(&mut out, &[(); 5].map(|()| rng.u8(1..=6))).unwrap());
        });
        (command(&["sample", &theory, "[die(i) for i in 1..5]", "--count", &count.to_string()]), by_hand)
    });
    compare("library: `load`, `run`", (1000, "steps of a chain"), "`run`", |count| {
        let (theory, query) = ("tests/cases/hmm.theory", "prob(state(n) == 0 given seen)");
        let own = seconds(|| {
            let mut model = Model::load(theory).unwrap();
            model.set("n", &count).and_then(|()| model.run::<f64>(query, &Options::new())).unwrap();
        });
        (own, command(&["run", theory, query, "--set", &format!("n={count}")]))
    });
}

/// T4 of hearts, which both programs must answer alike.
fn deciding(scratch: &Scratch) {
    let derived = pollyanna(&["derive", HEARTS, "--script", "domains/hearts/t4.script"]).0;
    let (theory, executable) = (scratch.write("t4.theory", derived["theory"].as_str().unwrap()), scratch.path("t4"));
    pollyanna(&["build", &theory, "-o", &executable]);
    let (size, own) = ((10_000, "situations"), own_program());
    let file = |count| scratch.write("turns.jsonl", &lines("domains/hearts/examples.jsonl", count));
    let answers = |program: &str, args: &[&str]| {
        Command::new(program).args(args).stdin(File::open(file(2000)).unwrap()).output().unwrap().stdout
    };
    assert!(answers(&own, &["--handwritten"]) == answers(&executable, &[]), "the two choose differently");
    let ways = [
        ("`run`: situations", PROGRAM, &["run", &theory][..]),
        ("executable", &executable, &[]),
        ("executable, one thread", &executable, &ALONE),
    ];
    for (job, program, args) in ways {
        compare(job, size, "handwritten Rust", |count| {
            let input = Some(file(count));
            (process(program, args, input.as_deref()), process(&own, &["--handwritten"], input.as_deref()))
        });
    }
    let mut decider = Model::load(&theory).and_then(|model| model.compile(&Options::new())).unwrap();
    compare("library: `decide`", size, "handwritten Rust", |count| {
        let situations =
            read_to_string(file(2000)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect_vec();
        assert!(
            situations
                .iter()
                .all(|own| decider.decide::<handwritten::Card>(own).unwrap() == handwritten::decide(own).choice)
        );
        let each = |decide: &mut dyn FnMut(&handwritten::Situation) -> handwritten::Card| {
            seconds(|| situations.iter().cycle().take(count).for_each(|own| _ = black_box(decide(black_box(own)))))
        };
        (each(&mut |own| decider.decide(own).unwrap()), each(&mut |own| handwritten::decide(own).choice))
    });
    compare("`score`", size, "the interpreter, one thread", |count| {
        twice(&["score", &theory, "--examples", &file(count)], &REFERENCE)
    });
}

fn learning(scratch: &Scratch) {
    let (size, out) = ((150, "examples"), scratch.path("out"));
    let file = |count| scratch.write("repairs.jsonl", &lines("domains/repair/train.jsonl", count));
    compare("`label`", size, "the interpreter, one thread", |count| {
        twice(&["label", REPAIR, &file(count)], &REFERENCE)
    });
    let learn = |count, tested: usize, further: &[&str]| {
        command(
            &[
                &["learn", REPAIR, "--examples", &file(count), "--out", &out, "--max-tested", &tested.to_string()],
                further,
            ]
            .concat(),
        )
    };
    compare("`learn`: 50 candidates", size, "one thread", |count| (learn(count, 50, &[]), learn(count, 50, &ALONE)));
    compare("`learn`: 150 examples", (50, "candidates"), "one thread", |tested| {
        (learn(150, tested, &[]), learn(150, tested, &ALONE))
    });
    compare("library: `learn`", size, "`learn`", |count| {
        let (model, examples) = (Model::load(REPAIR).unwrap(), Examples::read(file(count)).unwrap());
        (
            seconds(|| drop(model.learn(examples.clone(), &Goal::new().max_tested(50), &Options::new()).unwrap())),
            learn(count, 50, &[]),
        )
    });
    let best = scratch.path("out/best.theory");
    compare("`explain`, with blame", size, "one thread", |count| {
        twice(&["explain", &best, "--examples", &file(count)], &ALONE)
    });
    compare("`derive`", (15, "variables"), "`check`", |count| {
        let theory = scratch.write("network.theory", &generated::network(count));
        (command(&["derive", &theory]), command(&["check", &theory]))
    });
}

fn searching(scratch: &Scratch) {
    let (size, file) = ((1000, "rows"), |rows| scratch.write("orbits.csv", &generated::table(rows)));
    compare("`induce`", size, "one thread", |rows| twice(&["induce", &file(rows), "--target", "y"], &ALONE));
    compare("library: `induce`", size, "`induce`", |rows| {
        let table = Table::read(file(rows)).unwrap();
        let own = seconds(|| assert!(table.clone().induce(&Target::column("y"), &Options::new()).unwrap().best.exact));
        (own, command(&["induce", &file(rows), "--target", "y"]))
    });
    let empty = scratch.write("empty.theory", "");
    compare("`simplify`", (3, "steps"), "one thread", |steps| {
        twice(&["simplify", &empty, &generated::program(steps), "--type", "u32", "--max-size", "3"], &ALONE)
    });
    compare("`check`: rules", (10, "rules"), "one thread", |count| {
        let rules =
            (1..=count).map(|at| format!("rule spread_{at}: {at} * (?a + ?b) => {at} * ?a + {at} * ?b\n")).join("");
        twice(&["check", &scratch.write("many.rules", &rules)], &ALONE)
    });
    // These primitives make 177 and 1,580 terms.
    compare("`discover`", (160, "terms"), "one thread", |terms| {
        let primitives = if terms == 160 { "add,and,not" } else { "add,and,not,neg,sub,mul,or,shl" };
        twice(&["discover", "--type", "u32", "--primitives", primitives], &ALONE)
    });
}
