//! Past each limit of `docs/limits.md` comes a refusal that names it, within 1 GB. What would take time out of all
//! proportion to its size either has a limit or is quick.

use itertools::Itertools;

use crate::support::{Folder, Output};

fn capped(file: &str, text: &str, command: &str) -> Output {
    Folder::with(&[(file, text), ("empty.theory", "")])
        .shell(&format!("ulimit -v 1000000; pollyanna {command} --threads 2"))
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).join("")
}

fn nested(depth: usize, [open, core, close]: [&str; 3]) -> String {
    format!("const a = {}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn theories_that_are_refused() {
    let doubled = |first: &str, next: fn(usize) -> String| first.to_owned() + &numbered(80, next);
    for (text, cause) in [
        ("#".repeat(17 << 20), "over the limit of 16 MiB"),
        (nested(201, ["(", "1", ")"]), "nested more than 200 deep"),
        (nested(2001, ["1 + ", "1", ""]), "more than 2000 operators"),
        (nested(199, [&("-".repeat(1990) + "("), "1", ")"]), "more than 2000 operators"),
        (format!("const a = [1{}]", " for i in 1..2".repeat(101)), "may have 100 clauses"),
        (doubled("type T0 = Bool\n", |n| format!("type T{n} = {{a: T{0}, b: T{0}}}\n", n - 1)), "more than 2000 parts"),
        (doubled("const c0 = 1\n", |n| format!("const c{n} = {{a: c{0}, b: c{0}}}\n", n - 1)), "more than 2000 parts"),
        (numbered(3000, |n| format!("const c{} = [c{n}]\n", n - 1)) + "const c3000 = 1", "more than 2000 parts"),
        (format!("fn f({}) = 1", numbered(2001, |n| format!("p{n}: Int, "))), "2000 parameters"),
        (numbered(20_000, |n| format!("const c{n} = unknown{n}\n")), "only 100 mistakes"),
        (numbered(20_000, |n| format!("const c{n} = )\n")), "only 100 mistakes"),
        (nested(90, ["prob(x given y, (", "+", "))"]), "expected an expression"),
        (nested(90, ["(", "1", " in 1..2)"]), "expected"),
        ("const a = len(sorted(1..1000000000000))".into(), "of memory"),
        ("const a = len([2 * i for i in 1..1000000000000])".into(), "of memory"),
        (
            "random x ~ uniform(0..9223372036854775807) const a = prob(x > 0 given x == 5, samples: 2)".into(),
            "of memory",
        ),
    ] {
        let refusal = capped("t.theory", &text, "run t.theory a").refusal();
        assert!(refusal.contains(cause), "{cause}: {}", &refusal[..refusal.floor_char_boundary(600)]);
    }
}

#[test]
fn theories_that_are_large_but_fine() {
    for (text, value) in [
        (format!("const z = 0 const a = max({}z)", "z, 7, ".repeat(50_000)), "7"),
        (numbered(20_000, |n| format!("type T{n} = v{n}\n")) + "const a = v9", "v9"),
        (format!("const w = [{{u: u32(1), b: true}}]\n{}", nested(2, ["{u: 1, b: ", "true", "} in w"])), "true"),
        ("const a = len(1..9223372036854775807)".into(), "9223372036854775807"),
    ] {
        assert_eq!(capped("t.theory", &text, "run t.theory a").ok().trim(), value);
    }
}

#[test]
fn other_files_that_are_refused() {
    let table = |columns: usize, rows| {
        (0..columns).map(|at| format!("c{at}")).join(",")
            + "\n"
            + &(["1"].repeat(columns).join(",") + "\n").repeat(rows)
    };
    for (file, text, command, cause) in [
        ("t.csv", table(1001, 1), "induce t.csv", "the most is 1000"),
        ("t.csv", table(1, 10_000_001), "induce t.csv", "more than 10000000 rows"),
        ("t.theory", "use \"/dev/zero\"".into(), "check t.theory", "over the limit of 16 MiB"),
        ("t.rules", "#".repeat(17 << 20), "check t.rules", "over the limit of 16 MiB"),
        ("t.script", "use \"t.script\"\n".repeat(50), "derive empty.theory --script t.script", "use each other"),
        (
            "t.script",
            "use \"empty.theory\"\n".repeat(1001),
            "derive empty.theory --script t.script",
            "may read 1000 files",
        ),
    ] {
        let refusal = capped(file, &text, command).refusal();
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
    let folder = Folder::with(&[("t.theory", "decide d = argmin(k for k in 1..2)")]);
    std::fs::File::create(folder.path("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    for command in ["induce huge", "score t.theory --examples huge", "label t.theory huge"] {
        assert!(folder.run(command).refusal().contains("over the limit of 1 GiB"));
    }
}

#[test]
fn an_executable_goes_on_after_any_bad_situation() {
    let folder = Folder::with(&[(
        "t.theory",
        "decide d(n: Int) = argmin(len(sorted(k..n)) + sum(j mod 2 for j in 1..-n) for k in 1..2)",
    )]);
    let deep = format!("{{\"n\": {}{}}}", "[".repeat(200), "]".repeat(200));
    let long = format!("{{\"n\": 5, \"other\": \"{}\"}}", "x".repeat(17 << 20));
    let bad = ["{\"n\": true}", "{\"n\": 1000000000000}", "{\"n\": -1000000000000000}", "{\"n\":", &deep, &long];
    folder.write("in", bad.map(|line| format!("{line}\n{{\"n\": 5}}\n")).concat());
    let output = folder.shell("pollyanna build t.theory -o d && ./d --time-limit 1 <in");
    assert_eq!(output.out.lines().count(), 2 * bad.len());
    for (index, (error, answer)) in output.out.lines().tuples().enumerate() {
        assert!(
            error.starts_with("{\"error\":") && output.err.contains(&format!("<stdin>:{}:", 2 * index + 1)),
            "{error}"
        );
        assert_eq!(answer, "{\"choice\":2,\"best\":[2]}");
    }
    assert_eq!(output.code, 1);
}
