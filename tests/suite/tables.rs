//! Tables as people save them, and tables with mistakes.

use crate::support::Folder;

const CLEAN: &str = "mass,speed,energy\n2,1.5,2.25\n4,3,18\n1,0.5,0.125\n6,2.5,18.75\n3,4,24\n";
const CALL: &str = "induce t.csv --target energy --primitives mul,div,2";

#[test]
fn ordinary_variants_give_the_same_formula() {
    let with_commas = CLEAN.replace(',', ";").replace('.', ",");
    let quoted = with_commas.lines().map(|line| format!("\"{}\"\n", line.replace(';', "\",\""))).collect();
    let numbered = CLEAN
        .lines()
        .enumerate()
        .map(|(row, line)| format!("{},{line},\n", if row == 0 { String::new() } else { row.to_string() }))
        .collect();
    let variants: [String; 11] = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\n\n,,\n"),
        format!("Trial 3, of energy\nenergy\n\n{CLEAN}"),
        CLEAN.lines().map(|line| format!("name,{line}\n")).collect::<String>() + "last,7,NA,1\n",
        CLEAN.lines().map(|line| format!("name,{line}\n")).collect::<String>() + "Total,16,11.5,63.125\n",
        CLEAN.replacen('\n', "\nkg,m/s,J\n", 1),
        with_commas,
        quoted,
        numbered,
    ];
    let clean = Folder::with(&[("t.csv", CLEAN)]).run(CALL).ok();
    assert!(clean.starts_with("energy = ") && clean.contains("5 rows exactly"), "{clean}");
    for variant in variants {
        assert_eq!(Folder::with(&[("t.csv", &variant)]).run(CALL).ok(), clean, "{variant}");
    }
    assert_eq!(Folder::with(&[]).feed(&CALL.replace("t.csv", "-"), CLEAN).ok(), clean);
}

#[test]
fn marks_between_thousands() {
    let rows = [
        ["1,200.5", "2,401.0"],
        ["1.200,5", "2.401,0"],
        ["1 200,5", "2 401"],
        ["-1'200.5", "-2'401"],
        ["1,000,001", "2000002"],
    ];
    for [x, y] in rows {
        let output = Folder::with(&[("t.csv", &format!("x\ty\n{x}\t{y}\n3\t6\n"))])
            .run("induce t.csv --target y --primitives add");
        assert!(output.out.starts_with("y = x + x\n\nIt fits the 2 rows exactly."), "{x}: {output:?}");
    }
}

#[test]
fn headers_that_are_not_names() {
    let output = Folder::with(&[("t.csv", "time (s),in,sqrt,y\n1,2,4,4\n3,5,9,18\n2,7,16,18\n5,1,1,6\n")])
        .run("induce t.csv --target y --type real");
    assert!(
        output.out.starts_with("y = time_s * in_ + builtin.sqrt(sqrt)\n") && output.err.contains("`time (s)` `time_s`"),
        "{output:?}"
    );
}

#[test]
fn mistakes() {
    let cases = [
        ("a,b,total\n1,2,3\n", "--target totl"),
        ("a,b,y\n1,2,3\n4,five,9\n2,2,4\n", "--target y"),
        ("a,y\n1,2\n2,4\n1,3\n", "--target y --type int"),
        ("a,y\n1,2\n2.5,4\n", "--target y --type int"),
        ("a,y\n1,2\n2,5,4\n", "--target y"),
        ("a\ty\n1,200\t2\n", "--target y"),
        ("a;y\n1.200;2,5\n", "--target y"),
        ("a,y\n1.5 kg,2\n", "--target y"),
        ("a,y\n", "--target y"),
        ("1,2\n3,4\n", "--target y"),
        ("a,y\n1,2\n", "--target y --primitives add,mull"),
        ("a,y\n1,2\n", "--target y --primitives shl"),
        ("a,y\n1,2\n", "--target y --pseudo a+b"),
        ("a,y\n9007199254740993,2\n", "--target y --type int"),
    ];
    let refusal = |(table, options)| {
        format!(
            "{table}$ induce t.csv {options}\n{}",
            Folder::with(&[("t.csv", table)]).run(&format!("induce t.csv {options}")).refusal()
        )
    };
    insta::assert_snapshot!(cases.map(refusal).join("\n"));
}
