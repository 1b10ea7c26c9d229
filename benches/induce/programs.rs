//! Small programs hidden in tables of 64 rows, and judged on 2000 others.

use itertools::Itertools;
use pollyanna::induce::{Context, Records, Sampler};
use pollyanna::syntax::{Name, Sources, parse_expr};
use pollyanna::theory::{Theory, Type, Word};

use crate::support::{Target, median, pollyanna, report};

const WORDS: &str = "and,or,xor,not,neg,add,sub,shl,shr,0,1,31";
const INTS: &str = "add,sub,mul,min,max,if,lt,eq,0,1";
const BOOLS: &str = "and,or,xor,not";

const PROGRAMS: [(Type, &str, &str); 20] = [
    (Type::U32, WORDS, "(x | y) - ((x ^ y) >> 1)"),
    (Type::U32, WORDS, "-(x >> 31) | (-x >> 31)"),
    (Type::U32, WORDS, "(~x & (x - 1)) >> 31"),
    (Type::U32, WORDS, "((~x & y) | ((~x | y) & (x - y))) >> 31"),
    (Type::U32, WORDS, "(((x + y) ^ x) & ((x + y) ^ y)) >> 31"),
    (Type::U32, WORDS, "x ^ ((x ^ y) & (z - 1))"),
    (Type::U32, "and,or,xor,not,neg,add,sub,shl,shr,0,1,2,31", "(x | (x >> 1)) | ((x | (x >> 1)) >> 2)"),
    (Type::U32, WORDS, "((x << 1) | (x >> 31)) ^ (y + (x & y))"),
    (Type::U32, WORDS, "(x ^ y ^ z) + (((x & y) | (z & (x ^ y))) << 1)"),
    (Type::U32, "and,or,xor,not,neg,add,sub,mul,shl,shr,0,1,31", "((x ^ (x >> 1)) * 31 + y) ^ (y << 1)"),
    (Type::Int, INTS, "max(min(x, y), min(max(x, y), z))"),
    (Type::Int, INTS, "max(x - y, y - x) + max(a - b, b - a)"),
    (Type::Int, INTS, "max(0, min(b, y) - max(a, x))"),
    (Type::Int, INTS, "a * y - b * x + a * b * x - 1"),
    (Type::Int, INTS, "if x < 0 then y * z else if y < z then x + y else x - z"),
    (Type::Int, INTS, "(x + y - z) * (x + y - z) * x + y"),
    (Type::Int, INTS, "(if x < y then z * z else x) + y * z - 1"),
    (Type::Bool, BOOLS, "((a ^ (x & (a ^ b))) & y) | (c & ~y)"),
    (Type::Bool, BOOLS, "(a ^ b ^ x ^ y) & ~((a & b) | (x & y))"),
    (Type::Bool, BOOLS, "(a & ~b) | (~(a ^ b) & (c ^ (x & y & z)))"),
];

fn rows(ty: &Type, variables: usize, count: usize, seed: u64) -> Vec<Vec<Word>> {
    let records = Records::default();
    let mut sampler = Sampler { rng: fastrand::Rng::with_seed(seed), records: &records };
    match ty {
        Type::Bool => (0..variables).map(|_| 0..2).multi_cartesian_product().collect(),
        _ => (0..count).map(|_| (0..variables).map(|_| sampler.any(ty)).collect()).collect(),
    }
}

pub fn run(file: &str) {
    println!("\n{:<60}{:>8}{:>14}", "program", "verdict", "milliseconds");
    let (mut right, mut times) = (0, Vec::new());
    for (ty, primitives, program) in PROGRAMS {
        let names =
            "abcxyz".chars().filter(|&name| program.replace("max", "").contains(name)).map(String::from).collect_vec();
        let run = |text: &str, rows: &[Vec<Word>]| {
            let (mut theory, mut sources) = (Theory::default(), Sources::default());
            let (file, parameters) =
                (sources.add("", text), names.iter().map(|name| (Name::new(name), ty.clone())).collect());
            let expr = parse_expr(&sources, file).unwrap();
            let values = Context::new(&mut theory, Vec::new())
                .evaluate(&expr, parameters, Some(&ty), rows.iter().cloned())
                .unwrap()
                .1;
            values.into_iter().map(|value| value?.scalar()).collect_vec()
        };
        let (shown, fresh) = (rows(&ty, names.len(), 64, 1), rows(&ty, names.len(), 2000, 2));
        let lines = shown
            .iter()
            .zip(run(program, &shown))
            .map(|(row, target)| row.iter().chain(&target).map(|&word| word as i64).join(","));
        std::fs::write(file, format!("{},t\n{}\n", names.join(","), lines.format("\n"))).unwrap();
        let (result, seconds) = pollyanna(&[
            "induce",
            file,
            "--target",
            "t",
            "--type",
            &ty.to_string().to_lowercase(),
            "--primitives",
            primitives,
        ]);
        let verdict = match run(result["best"]["formula"].as_str().unwrap(), &fresh) == run(program, &fresh) {
            true => "right",
            false if result["best"]["exact"] == false => "none",
            false if result["doubt"].is_null() => "wrong",
            false => "doubted",
        };
        println!("{program:<60}{verdict:>8}{:>14.1}", 1e3 * seconds);
        right += usize::from(verdict == "right");
        times.push(seconds);
    }
    report("right, of 20", right as f64, Target::None);
    report("median, seconds", median(times.len(), || times.pop().unwrap()), Target::AtMost(0.1));
}
