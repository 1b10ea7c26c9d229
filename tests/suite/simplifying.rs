//! `simplify`.

use crate::support::{Folder, Output, PROGRAM, execute};

const THEORY: &str = "input n: Int = 3\nfn triangle(k: Int): Int = sum(1..k)";

fn simplify(expr: &str, options: &str) -> Output {
    let folder = Folder::with(&[("t.theory", THEORY)]);
    let args: Vec<_> =
        ["simplify", "t.theory", expr, "--time-limit", "120"].into_iter().chain(options.split_whitespace()).collect();
    execute(PROGRAM, &folder.path(""), &args, b"")
}

#[test]
fn the_smallest_form() {
    for (expr, options, wanted) in [
        ("(x + y) * (x - y) + y * y", "", "x * x"),
        ("sqrt(x * x) * 1", "", "abs(x)"),
        ("(x ^ y) + 2 * (x & y)", "", "x + y"),
        ("(a & b) | (a & ~b) | c", "--type bool", "a | c"),
        ("if n > 0 then triangle(n) - triangle(n - 1) else 0", "", "max(n, 0)"),
        ("x * y", "", "x * y"),
    ] {
        let output = simplify(expr, options);
        assert!(output.err.contains("samples; that is not a proof"), "{output:?}");
        assert_eq!(output.ok(), format!("{wanted}\n"));
    }
}

#[test]
fn a_long_program_is_simplified_a_step_at_a_time() {
    let program = "let p = (x | y) - (x & y); let unused = p + 1; let q = (p >> 1) + (p >> 1) + (p & 1) + 77 * x; (q * q * y) ^ (q >> 1)";
    let result = simplify(program, "--type u32 --max-size 3").ok();
    assert_eq!(result, "let p = x ^ y; let q = p + x * 77; (q * q * y) ^ (q >> 1)\n");
}

#[test]
fn every_form_up_to_a_size() {
    let output = simplify("x * (y + z)", "--all --max-size 3");
    insta::assert_snapshot!(output.out + &output.err);
}

#[test]
fn a_mistake_in_the_expression_is_pointed_at() {
    assert!(simplify("trangle(x) + 1", "").refusal().contains("did you mean `triangle`?"));
}
