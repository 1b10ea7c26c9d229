//! `build`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::support::{Folder, Output, execute};

const SHARED: &str = "type Size = small | large\nfn weight(s: Size): Int = 1 + int(s)";
const STOCK: &str = r#"
use "lib/shared.theory"
input shelves: Int = 2
input size: Size = small
observed random demand(s: 1..shelves): 1..3 ~ uniform
decide restock(seen: Facts) = argmax(expect(demand(s) given seen) * weight(size) / s for s in 1..shelves)
decide biggest(counts: List<Int>) = argmax(c div counts[0] for c in counts)
"#;

fn built(options: &str) -> Folder {
    let folder = Folder::with(&[("stock.theory", STOCK), ("lib/shared.theory", SHARED)]);
    folder.run(&format!("build stock.theory -o bin/stock {options}")).ok();
    folder
}

/// Runs the executable somewhere else, with no sources in reach.
fn ask(folder: &Folder, args: &[&str], input: &str) -> Output {
    execute(folder.path("bin/stock"), &folder.path("bin"), args, input.as_bytes())
}

#[test]
fn an_executable_answers_as_run_does() {
    let folder = built("--decide restock --set size=large");
    let input = r#"{"seen": {}}
{"seen": {"demand": [[1, 1]]}, "shelves": 300}
{"seen": {"demand": [[3, 1]]}}
not json
{"seen": {"demand": [[1, 1], [2, 3]]}, "size": "small"}
"#;
    let answers = ask(&folder, &["--values"], input);
    assert_eq!(answers, folder.feed("run stock.theory --decide restock --set size=large --values --interpret", input));
    assert_eq!((answers.code, answers.out.lines().count(), answers.out.matches("\"error\"").count()), (1, 5, 2));
    assert!(
        answers.out.starts_with(r#"{"choice":1,"best":[1],"options":[1,2],"values":[4.0,2.0]}"#),
        "{}",
        answers.out
    );
    assert!(answers.err.contains("<stdin>:3:") && answers.err.contains("<stdin>:4:"), "{}", answers.err);
}

#[test]
fn an_error_in_compiled_code_points_into_the_theory() {
    let folder = built("--decide biggest");
    let refusal = ask(&folder, &[], r#"{"counts": [0, 4]}"#).refusal();
    assert!(refusal.contains("stock.theory:7:") && refusal.contains("divided by zero"), "{refusal}");
}

#[test]
fn each_answer_comes_before_the_next_situation() {
    let folder = built("--decide biggest");
    let mut child =
        Command::new(folder.path("bin/stock")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for most in 2..5 {
        writeln!(input, r#"{{"counts": [1, {most}]}}"#).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), format!(r#"{{"choice":{most},"best":[{most}]}}"#));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn only_an_earlier_executable_is_replaced() {
    let folder = built("--decide biggest");
    folder.run("build stock.theory -o bin/stock --decide restock").ok();
    std::fs::copy(crate::support::PROGRAM, folder.path("pollyanna")).unwrap();
    for target in ["stock.theory", "lib", "pollyanna"] {
        assert!(
            folder
                .run(&format!("build stock.theory -o {target} --decide restock"))
                .refusal()
                .contains("will not write over")
        );
    }
    assert_eq!(folder.read("stock.theory"), STOCK);
}
