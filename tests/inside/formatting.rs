//! `fmt` keeps meaning and comments, and has nothing to do a second time.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use itertools::Itertools;
use pollyanna::inside::eval::with_stack;
use pollyanna::inside::syntax::{Language, Script, Sources, format, parse_rules, parse_theory};

use crate::generate::{THEORY, expressions};
use crate::support::{files_under, project};

#[track_caller]
fn formatted(text: &str, language: Language) -> String {
    let mut sources = Sources::default();
    let file = sources.add("input", text);
    let result = with_stack(|| format(&sources, file, language));
    result.unwrap_or_else(|mistakes| panic!("{}{text}", mistakes[0].render(&sources)))
}

/// The trees, which print without their layout.
fn meaning(text: &str, language: Language) -> Vec<String> {
    struct Text<'t>(&'t str);
    impl pollyanna::inside::syntax::Loader for Text<'_> {
        fn read(&mut self, path: &Path) -> std::io::Result<(PathBuf, String)> {
            Ok((path.into(), if path == "input" { self.0.into() } else { String::new() }))
        }
    }
    let (mut sources, mistakes) = (Sources::default(), &mut Vec::new());
    let file = sources.add("input", text);
    match language {
        Language::Theory => vec![pollyanna::inside::syntax::print_items(&parse_theory(&sources, file, mistakes))],
        Language::Rules => {
            let rules = parse_rules(&sources, file, mistakes).into_iter();
            rules
                .map(|rule| format!("{:?}", (rule.name, rule.assumption, rule.left, rule.right, rule.provisos)))
                .collect()
        }
        Language::Script => {
            vec![Script::load(Path::new("input"), &mut Text(text), &mut sources).unwrap().text(Path::to_owned)]
        }
    }
}

#[track_caller]
fn assert_formats_soundly(text: &str, language: Language) {
    let comments = |text: &str| text.lines().filter_map(|line| Some(line.split_once('#')?.1.trim_end())).join("\n");
    let once = formatted(text, language);
    assert_eq!(meaning(&once, language), meaning(text, language));
    assert_eq!(comments(&once), comments(text));
    let twice = formatted(&once, language);
    assert!(twice == once, "{}", similar::TextDiff::from_lines(&once, &twice).unified_diff());
}

/// With comments and line breaks at random, about once in `rarity` places between tokens.
fn littered(text: &str, rng: &mut Rng, rarity: usize) -> String {
    const LITTER: [&str; 7] = [" # é N\n", "\n# N\n", "\n\n  # N \n\n", "#N\n#N\n", "\n", "\n\n\n", "  \t"];
    let mut littered = String::new();
    for line in text.lines() {
        let (code, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        let mut is_quoted = false;
        for (previous, next) in format!(" {code} ").chars().tuple_windows() {
            is_quoted ^= previous == '"';
            let is_between = [previous, next].iter().any(|&side| " ()[]{},;".contains(side));
            if is_between && !is_quoted && rng.usize(..rarity) == 0 {
                littered += &rng.choice(LITTER).unwrap().replace('N', &littered.len().to_string());
            }
            littered.push(next);
        }
        littered.extend([comment, "\n"]);
    }
    littered
}

#[test]
fn random_theories_with_comments_anywhere() {
    let mut rng = Rng::with_seed(4);
    for (index, bodies) in expressions(5, 900).collect_vec().chunks(3).enumerate() {
        let items = bodies.iter().map(|body| format!("const c = {body}\n")).join("");
        assert_formats_soundly(&littered(&(items + THEORY), &mut rng, [3, 12, 80][index % 3]), Language::Theory);
    }
}

#[test]
fn every_file_of_the_project() {
    let paths = ["domains", "rules", "tests/cases"].into_iter().flat_map(|name| files_under(&project(name)));
    let files = paths.filter(|path| !path.parent().unwrap().ends_with("bad"));
    let files = files.filter_map(|path| Some((Language::of(&path)?, std::fs::read_to_string(path).unwrap())));
    let (mut rng, files) = (Rng::with_seed(6), files.collect_vec());
    assert!(files.len() > 50);
    for (language, text) in files {
        assert_formats_soundly(&text, language);
        for rarity in [2, 8, 40].into_iter().filter(|_| language != Language::Script) {
            assert_formats_soundly(&littered(&text, &mut rng, rarity), language);
        }
    }
}
