//! `test` on scripts and their snapshots.

use crate::support::Folder;

const THEORY: &str = "random wet(road: 1..2) ~ chance(0.25 * road)
decide pick = argmin(prob(wet(road)) for road in 1..2)
test \"the first is drier\": pick == 1
";

const SCRIPT: &str = "theory \"roads.theory\"\nuse \"part.script\"\n";

fn roads() -> Folder {
    Folder::with(&[("roads.theory", THEORY), ("exact.script", SCRIPT), ("part.script", "prob(...) => as_written\n")])
}

#[test]
fn a_change_fails_until_it_is_accepted() {
    let (folder, mut told) = (roads(), String::new());
    let mut run = |line: &str| {
        let output = folder.run(line);
        told += &format!("$ {line}\n{}{}exit {}\n\n", output.err, output.out, output.code);
    };
    ["test roads.theory", "test", "test --update", "test roads.theory"].into_iter().for_each(&mut run);
    folder.write("roads.theory", THEORY.replace("0.25", "0.125"));
    ["test exact.script", "test exact.script --update --json", "test . exact.script"].into_iter().for_each(&mut run);
    insta::assert_snapshot!(told);
}

#[test]
fn a_snapshot_is_the_derived_theory_with_any_line_ends() {
    let folder = roads();
    folder.run("test --update").ok();
    let snapshot = folder.read("exact.snapshot");
    assert_eq!(snapshot.split_once('\n').unwrap().1, folder.run("derive roads.theory --script exact.script").ok());
    folder.write("exact.snapshot", format!("\u{feff}{}", snapshot.replace('\n', "\r\n")));
    folder.run("test exact.script").ok();
}

#[test]
fn only_a_snapshot_is_replaced_and_only_by_a_script_that_replays() {
    let folder = roads();
    folder.write("exact.snapshot", "my notes");
    assert!(folder.run("test --update").refusal().contains("will not write over exact.snapshot"));
    folder.write("part.script", "expect(...) => as_written\n");
    assert!(folder.run("test --update").refusal().contains("part.script:1:"));
    assert_eq!(folder.read("exact.snapshot"), "my notes");
    assert!(Folder::with(&[]).run("test").refusal().contains("no theory or script"));
}
