//! Small programs hidden in tables of 64 rows, and judged on 2000 others.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Scratch, Target, figures, middle, pollyanna, report, values};

const WORDS: &str = "and,or,xor,not,neg,add,sub,shl,shr,0,1,31";
const INTS: &str = "add,sub,mul,min,max,if,lt,eq,0,1";
const BOOLS: &str = "and,or,xor,not";

const PROGRAMS: [(&str, &str, &str); 20] = [
    ("U32", WORDS, "(x | y) - ((x ^ y) >> 1)"),
    ("U32", WORDS, "-(x >> 31) | (-x >> 31)"),
    ("U32", WORDS, "(~x & (x - 1)) >> 31"),
    ("U32", WORDS, "((~x & y) | ((~x | y) & (x - y))) >> 31"),
    ("U32", WORDS, "(((x + y) ^ x) & ((x + y) ^ y)) >> 31"),
    ("U32", WORDS, "x ^ ((x ^ y) & (z - 1))"),
    ("U32", "and,or,xor,not,neg,add,sub,shl,shr,0,1,2,31", "(x | (x >> 1)) | ((x | (x >> 1)) >> 2)"),
    ("U32", WORDS, "((x << 1) | (x >> 31)) ^ (y + (x & y))"),
    ("U32", WORDS, "(x ^ y ^ z) + (((x & y) | (z & (x ^ y))) << 1)"),
    ("U32", "and,or,xor,not,neg,add,sub,mul,shl,shr,0,1,31", "((x ^ (x >> 1)) * 31 + y) ^ (y << 1)"),
    ("Int", INTS, "max(min(x, y), min(max(x, y), z))"),
    ("Int", INTS, "max(x - y, y - x) + max(a - b, b - a)"),
    ("Int", INTS, "max(0, min(b, y) - max(a, x))"),
    ("Int", INTS, "a * y - b * x + a * b * x - 1"),
    ("Int", INTS, "if x < 0 then y * z else if y < z then x + y else x - z"),
    ("Int", INTS, "(x + y - z) * (x + y - z) * x + y"),
    ("Int", INTS, "(if x < y then z * z else x) + y * z - 1"),
    ("Bool", BOOLS, "((a ^ (x & (a ^ b))) & y) | (c & ~y)"),
    ("Bool", BOOLS, "(a ^ b ^ x ^ y) & ~((a & b) | (x & y))"),
    ("Bool", BOOLS, "(a & ~b) | (~(a ^ b) & (c ^ (x & y & z)))"),
];

/// Small numbers are common among them, so that equalities and edges are met.
fn rows(ty: &str, variables: usize, count: usize, seed: u64) -> Vec<Vec<Json>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut cell = || match (ty, rng.u8(..4)) {
        ("Int", 0) => json!(rng.i64(-3..=3)),
        ("Int", _) => json!(rng.i64(-50..=50)),
        (_, 0) => json!(rng.u32(..4).wrapping_sub(rng.u32(..2)).wrapping_add(rng.u32(..2) << 31)),
        _ => json!(rng.u32(..)),
    };
    match ty {
        "Bool" => (0..variables).map(|_| [json!(false), json!(true)]).multi_cartesian_product().collect(),
        _ => (0..count).map(|_| (0..variables).map(|_| cell()).collect()).collect(),
    }
}

pub fn run() {
    figures();
    let (scratch, mut verdicts, mut times) = (Scratch::new(), Vec::new(), Vec::new());
    for (ty, primitives, program) in PROGRAMS {
        let names =
            "abcxyz".chars().filter(|&name| program.replace("max", "").contains(name)).map(String::from).collect_vec();
        let run = |text: &str, rows: &[Vec<Json>]| values(text, ty, &names, rows);
        let (shown, fresh) = (rows(ty, names.len(), 64, 1), rows(ty, names.len(), 2000, 2));
        let lines = shown.iter().zip(run(program, &shown)).map(|(row, target)| row.iter().chain(&target).join(","));
        let file = scratch.write("table.csv", &format!("{},t\n{}\n", names.join(","), lines.format("\n")));
        let (result, seconds) =
            pollyanna(&["induce", &file, "--target", "t", "--type", &ty.to_lowercase(), "--primitives", primitives]);
        verdicts.push(match run(result["best"]["formula"].as_str().unwrap(), &fresh) == run(program, &fresh) {
            true => "right on fresh rows",
            false if result["best"]["exact"] == false => "not found",
            false if result["doubt"].is_null() => "another formula that fits the table",
            false => "another that fits, with a warning that the rows do not pin it down",
        });
        times.push(seconds);
    }
    for (count, verdict) in verdicts.into_iter().sorted().rev().dedup_with_count() {
        report(&format!("of twenty: {verdict}"), count as f64, Target::None);
    }
    report("median seconds", middle(times), Target::AtMost(0.1));
}
