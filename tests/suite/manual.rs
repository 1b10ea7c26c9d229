//! The manual's examples work. A block marked `theory FILE` is added to that file, and one marked `sh` is run.

use std::path::Path;
use std::process::Command;

use crate::support::{Folder, PROGRAM, read};

/// The folder that following a page leaves, and what its last commands printed.
fn follow(page: &str) -> (Folder, String) {
    let (folder, mut printed) = (Folder::with(&[]), String::new());
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    for block in read(page).split("```").skip(1).step_by(2) {
        let (kind, text) = block.split_once('\n').unwrap();
        if let Some(file) = kind.strip_prefix("theory ") {
            folder.write(file, std::fs::read_to_string(folder.path(file)).unwrap_or_default() + text);
            folder.run(&format!("check {file}")).ok();
        } else {
            assert_eq!(kind, "sh");
            let mut shell = Command::new("bash");
            shell.args(["-e", "-o", "pipefail", "-c", text]).env("PATH", &path).current_dir(folder.path(""));
            let output = shell.output().unwrap();
            assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
            printed = String::from_utf8(output.stdout).unwrap();
        }
    }
    (folder, printed)
}

#[test]
fn the_tutorial_ends_in_a_good_executable() {
    let (folder, printed) = follow("docs/tutorial.md");
    assert_eq!(printed.matches("\"choice\"").count(), 3, "{printed}");
    let score = folder.run("score out/best.theory --examples larger.jsonl --json").json();
    assert!(score["regret"].as_f64().unwrap() < 0.1, "{score}");
}

#[test]
fn the_guide_has_two_ways_to_say_the_same() {
    let (folder, _) = follow("docs/writing.md");
    assert_eq!(folder.run("run plain.theory prob(works==works_too)").ok(), "1.0\n");
}
