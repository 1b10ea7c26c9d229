//! Theories, programs and tables of any size.

use itertools::Itertools;

/// So many small functions that call each other, with a test for each and a decision; and the same in Rust.
pub fn functions(count: usize) -> [String; 2] {
    let each = |write: fn(usize, usize) -> String| (1..=count).map(|at| write(at, at / 2)).join("");
    let theory = each(|at, below| {
        format!(
            "# Step {at}.\nfn f{at}(x: Int, n: Int): Int =\n  if x > {at} then f{below}(x - 1, n) + 1 else sum(k * x + {at} for k in 1..n if k != x)\n\
             test \"step {at}\": f{at}(0, 1) == {at}\n"
        )
    });
    let rust = each(|at, below| {
        format!(
            "// Step {at}.\n#[inline(never)]\nfn f{at}(x: i64, n: i64) -> i64 {{\n    if x > {at} {{ f{below}(x - 1, n) + 1 }} else {{ (1..=n).filter(|&k| k != x).map(|k| k * x + {at}).sum() }}\n}}\n"
        )
    });
    let calls = (1..=count).map(|at| format!("f{at}(x, n)")).join(",\n  ");
    [
        format!("fn f0(x: Int, n: Int): Int = x\n{theory}decide pick(n: Int) = argmin(sum([{calls}]) for x in 1..n)\n"),
        format!(
            "fn f0(x: i64, _: i64) -> i64 {{ x }}\n{rust}fn main() {{\n    let n = std::env::args().count() as i64;\n    \
             println!(\"{{:?}}\", (1..=n).min_by_key(|&x| [{calls}].iter().sum::<i64>()));\n}}\n"
        ),
    ]
}

/// A decision that depends on a tree of so many random variables.
pub fn network(count: usize) -> String {
    let variable = |at: usize| match (2 * at..=2 * at + 1)
        .filter(|&below| below <= count)
        .map(|below| format!("v{below}(o)"))
        .join(" or ")
    {
        leaf if leaf.is_empty() => format!("random v{at}(o: 1..3) ~ chance(o / {})\n", at + 3),
        causes => format!("random v{at}(o: 1..3) ~ chance(if {causes} then 0.7 else 0.1)\n"),
    };
    format!("{}decide pick = argmin(prob(v1(o)) for o in 1..3)\n", (1..=count).map(variable).join(""))
}

/// A straight-line program of so many steps, each of which has a cheaper form.
pub fn program(steps: usize) -> String {
    let step = |at: usize| format!("let p{at} = ((p{0} | y) - (p{0} & y)) * p{0} + {at}; ", at - 1);
    format!("let p0 = x + 1; {}p{steps}", (1..=steps).map(step).join(""))
}

/// So many rows of the period of an orbit.
pub fn table(rows: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    let row = |_| {
        let [a, m, n] = [(); 3].map(|()| 1.0 + 9.0 * rng.f64());
        format!("{a},{m},{n},{}\n", 2.43 * (a.powi(3) / (m + n)).sqrt())
    };
    format!("a,m,n,y\n{}", (0..rows).map(row).join(""))
}
