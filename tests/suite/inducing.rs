//! `induce`, from a table to what it prints.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Folder, PROGRAM, close, evaluate, model};

const WORDS: &str = "and,or,xor,not,neg,add,sub,shl,shr,0,1,31";

/// Rows of made-up values for the one-letter `variables`.
fn rows(ty: &str, variables: &str, count: usize, seed: u64) -> Vec<Vec<String>> {
    let mut rng = Rng::with_seed(seed);
    let mut draw = || match (ty, rng.usize(..4)) {
        ("Real", _) => format!("{:?}", 1.0 + 4.0 * rng.f64()),
        ("Int", _) => rng.i64(-50..=50).to_string(),
        ("Bool", _) => rng.bool().to_string(),
        ("U64", _) => rng.u64(..).to_string(),
        (_, 0) => [0, 1, u32::MAX, 1 << 31][rng.usize(..4)].to_string(),
        _ => rng.u32(..).to_string(),
    };
    (0..count).map(|_| variables.chars().map(|_| draw()).collect()).collect()
}

/// A formula's value on each row, as `run` gives it.
fn values(ty: &str, variables: &str, formula: &str, rows: &[Vec<String>]) -> Json {
    let parameters = variables.chars().map(|name| format!("{name}: {ty}")).join(", ");
    let calls = rows.iter().map(|row| format!("formula({})", row.join(", "))).join(", ");
    evaluate(&mut model(&format!("fn formula({parameters}) = {formula}")), &format!("[{calls}]")).unwrap()
}

fn table(ty: &str, variables: &str, formula: &str, count: usize) -> Folder {
    let rows = rows(ty, variables, count, 9);
    let targets = values(ty, variables, formula, &rows);
    let lines =
        rows.iter().zip(targets.as_array().unwrap()).map(|(row, target)| format!("{},{target}\n", row.join(",")));
    Folder::with(&[("t.csv", &format!("{},y\n{}", variables.chars().join(","), lines.format("")))])
}

/// What `induce` prints for a table made by `formula`. Its best must agree with that on fresh rows.
#[track_caller]
fn recovered(ty: &str, variables: &str, formula: &str, options: &str) -> Json {
    let command = format!("induce t.csv --target y --type {} --json --time-limit 120 {options}", ty.to_lowercase());
    let result = table(ty, variables, formula, 300).run(command.trim()).json();
    let (found, fresh) = (result["best"]["formula"].as_str().unwrap(), rows(ty, variables, 200, 10));
    assert!(
        close(&values(ty, variables, found, &fresh), &values(ty, variables, formula, &fresh)),
        "{found} is not {formula}"
    );
    result
}

#[test]
fn each_type_of_value() {
    for (ty, variables, formula, options, size) in [
        ("Real", "vmft", "v * v * m / (2 * f)", "--primitives +,-,*,/", 4),
        ("Real", "vwpq", "(v * v - w * w) / (p * p - q * q)", "--primitives add,sub,mul,div --order depth", 7),
        ("Real", "at", "a * exp(-t) * sin(a * t)", "--primitives mul,div,neg,exp,log,sin,cos", 5),
        ("Int", "abc", "if a < b then a * c else b mod 2", "", 4),
        ("Int", "abc", "max(a, b, c) - min(a, b, c)", "--primitives add,sub,min,max", 5),
        ("U32", "ab", "(a & b) + ((a ^ b) >> 1)", &format!("--primitives {WORDS}"), 4),
        ("U32", "ab", "(((a + b) ^ a) & ((a + b) ^ b)) >> 31", &format!("--primitives {WORDS}"), 6),
        ("U64", "ab", "(a << 1) ^ (a * b) ^ (b >> 63)", "", 5),
        ("Bool", "abcde", "(a & b) | ((a | b) & ((c & d) | ((c | d) & e)))", "", 8),
    ] {
        let best = &recovered(ty, variables, formula, options)["best"];
        assert!(best["exact"] == true && best["size"].as_u64().unwrap() <= size, "{best}");
    }
}

#[test]
fn every_printed_formula_gives_the_values_that_were_scored() {
    for (ty, formula, options) in [
        ("Real", "a ** b / 7 + 0.3", "--max-size 4 --primitives mul,div,add,sub,sqrt,exp,log,1,2"),
        ("U32", "(a * 77) >> 5", "--max-size 3"),
        ("Int", "a * a div 7 + b", "--max-size 3"),
    ] {
        let output = table(ty, "ab", formula, 40)
            .run(&format!("induce t.csv --target y --type {} --json {options}", ty.to_lowercase()));
        assert_eq!(output.code, 1, "nothing this small fits");
        let (frontier, rows) = (output.out.parse::<Json>().unwrap()["frontier"].take(), rows(ty, "ab", 40, 9));
        let numbers = |formula| {
            values(ty, "ab", formula, &rows)
                .as_array()
                .unwrap()
                .iter()
                .map(|value| value.as_f64().unwrap())
                .collect_vec()
        };
        let wanted = numbers(formula);
        let mean = wanted.iter().sum::<f64>() / 40.0;
        for near in frontier.as_array().unwrap() {
            let pairs = numbers(near["formula"].as_str().unwrap()).into_iter().zip(&wanted);
            let error = match ty {
                "Real" => (pairs.map(|(a, b)| (a - b).powi(2)).sum::<f64>()
                    / wanted.iter().map(|b| (b - mean).powi(2)).sum::<f64>())
                .sqrt(),
                _ => pairs.filter(|(a, b)| a != *b).count() as f64 / 40.0,
            };
            assert!(close(&near["error"], &json!(error)) && near["exact"] == false, "{near} has error {error}");
        }
    }
}

#[test]
fn what_users_read() {
    let folder = Folder::with(&[
        ("few.csv", "a,b,y\n2,2,4\n"),
        ("near.csv", "x,y\n1,2.1\n2,3.9\n3,6.05\n4,8.1\n5,9.9\n"),
        ("fall.csv", "h,t,m,v\n20,2,7,20\n45,3,2,30\n5,1,9,10\n1.25,0.5,4,5\n10,4,1,5\n"),
    ]);
    let calls = [
        "fall.csv --target v --primitives +,-,*,/",
        "few.csv --target y --primitives mul,add",
        "near.csv --target y --primitives add,mul,1 --max-size 3",
        "near.csv --target y --primitives add,mul,1 --tolerance 0.05",
    ];
    insta::assert_snapshot!(
        calls.map(|call| format!("$ induce {call}\n{}", folder.run(&format!("induce {call}")).out)).join("\n")
    );
}

#[test]
fn other_notations() {
    let best =
        recovered("Real", "abx", "sqrt(a ** 2 + b) / (x - 1)", "--primitives div,sub,add,sqrt,square,1")["best"].take();
    assert_eq!([&best["sympy"], &best["latex"]], ["sqrt(b + a**2)/(x - 1)", r"\frac{\sqrt{b + {a}^{2}}}{x - 1}"]);
}

#[test]
fn the_order_of_primitives_breaks_ties() {
    let formula =
        |primitives| recovered("Int", "a", "2 * a", &format!("--primitives {primitives}"))["best"]["formula"].take();
    assert_eq!([formula("add,mul,2"), formula("mul,add,2")], ["a + a", "a * 2"]);
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let best = |threads| {
        recovered("Int", "abc", "min(a * b, c) + max(a, b) - c", &format!("--threads {threads} --key-rows 1"))
    };
    let [one, three] =
        [1, 3].map(best).map(|result| (result["best"].clone(), result["doubt"].clone(), result["key_rows"].clone()));
    assert_eq!(one, three);
}

#[test]
fn a_pseudo_variable_counts_as_a_leaf() {
    let best = &recovered(
        "Real",
        "abc",
        "sin(a * b + c) ** 3 / c",
        "--primitives mul,div --pseudo sin(a*b+c) --max-size 3",
    )["best"];
    assert_eq!(best["size"], 6);
}

#[test]
fn a_shared_subterm_counts_once() {
    let formula = "let t = a + b * c; t * t * t * t * t - t * t / a";
    let result = recovered("Real", "abc", formula, "--primitives +,-,*,/");
    assert!(result["best"]["size"].as_u64().unwrap() < result["ruled_out_below"].as_u64().unwrap(), "{result}");
}

#[test]
fn cases_are_split_only_where_the_rows_bear_it_out() {
    let formula =
        "if a < b then (if c < d then a * b + c else b - d * d) else (if a < 0 then c * d - a else a + b + d)";
    recovered("Int", "abcd", formula, "--primitives add,sub,mul,if,lt,0");

    let mut rng = Rng::with_seed(11);
    let lines = rows("Int", "ab", 60, 12)
        .into_iter()
        .unique()
        .map(|row| format!("{},{}\n", row.join(","), row[rng.usize(..2)]))
        .join("");
    let coin =
        Folder::with(&[("t.csv", &format!("a,b,y\n{lines}"))]).run("induce t.csv --target y --type int --time-limit 2");
    assert!(coin.code == 1 && coin.out.starts_with("Nothing was found"), "{}", coin.out);
}

#[test]
fn rounded_targets_fit_without_being_called_exact() {
    let lines = rows("Real", "ab", 30, 13).into_iter().map(|row| {
        let [a, b] = [0, 1].map(|at| row[at].parse::<f64>().unwrap());
        format!("{a:.5},{b:.5},{:.5}\n", (a * b + a) / (a + b) - b)
    });
    let best = Folder::with(&[("t.csv", &format!("a,b,y\n{}", lines.format("")))])
        .run("induce t.csv --target y --primitives +,-,*,/ --json")
        .json()["best"]
        .take();
    assert!(best["fits"] == true && best["exact"] == false && best["error"].as_f64().unwrap() < 1e-4, "{best}");
}

#[test]
fn a_theorys_own_functions_and_types() {
    let theory = "type Hand = rock | paper | scissors
                  fn beater(h: Hand): Hand = Hand[(int(h) + 1) mod 3]
                  fn winner(a: Hand, b: Hand): Hand = if a == beater(b) then a else b
                  also winner(a: Hand, b: Hand) = winner(b, a)";
    let hands = ["rock", "paper", "scissors"];
    let winner = |a: usize, b: usize| if a == (b + 1) % 3 { a } else { b };
    let lines = itertools::iproduct!(0..3, 0..3)
        .map(|(a, b)| format!("{},{},{}\n", hands[a], hands[b], hands[(winner(a, b) + 1) % 3]));
    let folder = Folder::with(&[("hands.theory", theory), ("t.csv", &format!("a,b,y\n{}", lines.format("")))]);
    assert_eq!(
        folder.run("induce t.csv --target y --theory hands.theory --json").json()["best"]["formula"],
        "beater(winner(a, b))"
    );
}

#[test]
fn a_function_is_applied_only_where_its_precondition_holds() {
    let theory = "fn less(a: Int, b: Int): Int = a - b  fn negated(a: Int): Int = -a";
    let folder = table("Int", "ab", "a - b", 20);
    let formula = |theory: &str| {
        folder.write("own.theory", theory);
        let output = folder.run("induce t.csv --target y --theory own.theory --primitives add --json");
        output.json()["best"]["formula"].take()
    };
    assert_eq!(formula(theory), "less(a, b)");
    assert_eq!(formula(&format!("{theory} fn can_less(a: Int, b: Int) = a >= b")), "a + negated(b)");
}

#[test]
fn intermediate_results_give_a_straight_line_program() {
    let lines = rows("U32", "x", 50, 14).into_iter().map(|row| {
        let x: u32 = row[0].parse().unwrap();
        let p = (x ^ x >> 1).wrapping_mul(x) | 1;
        let q = (p << 1).wrapping_sub(x & p) ^ p >> 31;
        format!("{x},{p},{q},{}\n", q.wrapping_mul(q).wrapping_add(p))
    });
    let folder = Folder::with(&[("t.csv", &format!("x,p,q,y\n{}", lines.format("")))]);
    let best = folder.run("induce t.csv --target y --steps p,q --type u32 --json").json()["best"].take();
    let formula = best["formula"].as_str().unwrap();
    assert!(formula.starts_with("let p = ") && formula.contains("; let q = ") && best["exact"] == true, "{best}");
}

#[test]
fn it_asks_until_one_formula_is_left() {
    let folder = Folder::with(&[("t.csv", "a,b,y\n")]);
    let mut command = Command::new(PROGRAM);
    command
        .args("induce t.csv --target y --type int --primitives add,sub,mul,max --ask".split(' '))
        .current_dir(folder.path(""));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut answers, mut asked) = (child.stdin.take().unwrap(), Vec::new());
    for line in BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("What is y"))
    {
        let (a, b) = line.split([' ', ',', '?']).filter_map(|word| word.parse::<i64>().ok()).collect_tuple().unwrap();
        writeln!(answers, "{}", a * b + a).unwrap();
        asked.push((a, b));
    }
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(output.starts_with("y = a + a * b\n") && !output.contains("pin it down"), "{output}");
    assert!(asked[0].0 == asked[0].1 && asked.len() <= 8, "{asked:?}");
    assert_eq!(folder.read("t.csv"), "a,b,y\n");
}

#[test]
fn the_bank_keeps_to_the_memory_limit() {
    let output = table("Real", "abc", "sin(a * b) + c", 20)
        .run("induce t.csv --target y --primitives +,-,*,/ --max-size 8 --memory-limit 2MB --json");
    let result: Json = output.out.parse().unwrap();
    assert!(
        output.code == 1 && result["bytes"].as_u64().unwrap() < 2_000_000 && result["classes"].as_u64().unwrap() > 1000,
        "{result}"
    );
}

#[test]
fn a_space_that_runs_out_ends_the_search() {
    let output = table("Bool", "ab", "a ^ b", 30).run("induce t.csv --target y --primitives and,or --time-limit 600");
    assert!(output.code == 1 && output.out.starts_with("Nothing was found"), "{}", output.out);
}
