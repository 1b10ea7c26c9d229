//! The manual's examples work. Those of `library.md` are the crate's doc tests.
//!
//! A block marked `KIND FILE` is added to that file. One marked `sh` is run. In one marked `console`, the lines that
//! start with `$` are run, and print the rest.

use itertools::Itertools;
use serde_json::Value as Json;

use crate::support::{Folder, files_under, project, read};

/// Cuts short a search that the page lets run for a while.
const BRIEF: &str = r#"pollyanna() {
  case " $* " in *" --max-tested "*) ;; " learn "*) set -- "$@" --max-tested 6 ;; esac
  command pollyanna "$@"
}"#;

/// Stands in for the commands that build the project, which the tests have done.
const CARGO: &str = r#"cargo() { if [ "$1" = run ]; then pollyanna "${@:4}"; fi; }"#;

fn blocks(page: &str) -> Vec<(String, String)> {
    let text = read(page);
    let blocks = text.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(kind, text)| (kind.into(), format!("{text}\n"))).collect()
}

/// The folder that following a page leaves, and what its last commands printed. It starts with a copy of some of the
/// project's folders, of which one that ends in `/.` is unpacked.
fn follow(page: &str, copied: &[&str], prelude: &str) -> (Folder, String) {
    let (folder, mut printed) = (Folder::with(&[]), String::new());
    copied.iter().for_each(|path| drop(folder.shell(&format!("cp -r '{}' .", project(path).display())).ok()));
    let shell = |text: &str| folder.shell(&format!("{prelude}\n{text}"));
    for (kind, text) in blocks(page) {
        match kind.split(' ').collect_vec()[..] {
            ["sh"] => printed = shell(&format!("set -e -o pipefail\n{text}")).ok(),
            ["console"] => {
                let (commands, shown): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("$ "));
                printed = shell(&format!("exec 2>&1\n{}", commands.iter().map(|line| &line[2..]).join("\n"))).out;
                assert_eq!(printed.trim_end().lines().map(str::trim_end).join("\n"), shown.join("\n"), "{page}");
            }
            [kind, file] => {
                folder.write(file, std::fs::read_to_string(folder.path(file)).unwrap_or_default() + &text);
                (kind == "theory").then(|| folder.run(&format!("check {file}")).ok());
            }
            ["json" | "lua" | "toml" | "rust"] => {}
            _ => panic!("{page} has a block that cannot be tested:\n{text}"),
        }
    }
    (folder, printed)
}

#[test]
fn the_readme() {
    let (folder, _) = follow("README.md", &["domains"], &format!("{BRIEF}\n{CARGO}"));
    assert!(folder.path("out/report.html").exists() && folder.path("mine/mine.theory").exists());
}

#[test]
fn the_tutorial_ends_in_a_good_executable() {
    let (folder, printed) = follow("docs/tutorial.md", &[], "");
    assert_eq!(printed.matches("\"choice\"").count(), 3, "{printed}");
    let score = folder.run("score out/best.theory --examples larger.jsonl --json").json();
    assert!(score["regret"].as_f64().unwrap() < 0.1, "{score}");
}

#[test]
fn the_guide_has_two_ways_to_say_the_same() {
    let (folder, _) = follow("docs/writing.md", &[], "");
    assert_eq!(folder.run("run plain.theory prob(works==works_too)").ok(), "1.0\n");
}

#[test]
fn the_other_pages() {
    for page in files_under(&project("docs")).iter().map(|path| path.file_name().unwrap().to_str().unwrap()) {
        if !["tutorial.md", "writing.md"].contains(&page) {
            follow(&format!("docs/{page}"), &["domains/hearts/.", "domains"], BRIEF);
        }
    }
}

#[test]
fn the_pages_of_the_domains() {
    for domain in ["hearts", "repair", "scheduling"] {
        follow(&format!("domains/{domain}/README.md"), &[&format!("domains/{domain}/.")], BRIEF);
    }
}

#[test]
fn the_summary_has_the_fields_that_are_shown() {
    let shown: Json = blocks("docs/commands.md").iter().find(|block| block.0 == "json").unwrap().1.parse().unwrap();
    let folder = Folder::with(&[]);
    folder.run("new mine").ok();
    let real =
        folder.run("learn mine/mine.theory --examples mine/examples.jsonl --out out --max-tested 3 --json").json();
    for part in ["", "/frontier/0", "/curve", "/curve/by_candidates/0"] {
        let fields =
            |whole: &Json| whole.pointer(part).unwrap().as_object().unwrap().keys().cloned().sorted().collect_vec();
        assert_eq!(fields(&real), fields(&shown));
    }
}

#[test]
fn every_link_leads_somewhere() {
    let pages = [files_under(&project("docs")), files_under(&project("domains")), vec![project("README.md")]].concat();
    for page in pages.iter().filter(|path| path.extension().unwrap() == "md") {
        let text = std::fs::read_to_string(page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let anchor = |heading: &str| heading.trim().to_lowercase().replace(' ', "-").replace(['`', ','], "");
            let has_section = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line.trim_matches('#')) == section)
            };
            assert!(
                if section.is_empty() {
                    target.exists()
                } else {
                    std::fs::read_to_string(target).is_ok_and(has_section)
                },
                "{page:?}: {link}"
            );
        }
    }
}
