//! `fmt` keeps meaning and comments, and has nothing to do a second time.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use itertools::Itertools;
use pollyanna::eval::with_stack;
use pollyanna::syntax::{Language, Script, Sources, format, parse_rules, parse_theory};

use crate::generate::{THEORY, expressions};
use crate::scripts::in_domain;
use crate::support::{Folder, files_under, project};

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
    impl pollyanna::syntax::Loader for Text<'_> {
        fn read(&mut self, path: &Path) -> std::io::Result<(PathBuf, String)> {
            Ok((path.into(), if path == "input" { self.0.into() } else { String::new() }))
        }
    }
    let (mut sources, mistakes) = (Sources::default(), &mut Vec::new());
    let file = sources.add("input", text);
    match language {
        Language::Theory => vec![pollyanna::syntax::print_items(&parse_theory(&sources, file, mistakes))],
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
    let paths = ["domains", "rules", "starter", "tests/cases"].into_iter().flat_map(|name| files_under(&project(name)));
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

#[test]
fn derived_theories_are_formatted_already() {
    let theory = in_domain("hearts", "derive hearts.theory --script t8.script").ok();
    assert_eq!(formatted(&theory, Language::Theory), theory);
}

const UNTIDY_THEORY: &str = r##"

#!heading


use   "a # b.theory"
type Level=low|high   # two
type Mode =
 | slow # careful
 | fastest # not
type Job={
work:Int, # hours
    # when it is due
  deadline : 0..0xff }
const table=[
[1_000,2e3,], # first

[- 3,0.50]
# last
]
memo
fn f( x:Int,facts:Facts ):Int=let y=(x*2)+1;   # odd
  # and then

  let z=if y>0 then y # positive
  else -y;z
fn g(a: Bool) = a and # why
  f(1, facts()) > 0 test "t":prob(x given y,z:=1)~=1
# the end"##;

const UNTIDY_RULES: &str = r#"rule a:?a+0=>?a
rule index:(?xs)[?i]<=>?e[?x] where not  fixed(?i),?i:Int # both ways
assume b(EP)"{x}":
      sum(?a for ?clauses if ?c)=>
0
# only then
where observed(?x)"#;

const UNTIDY_SCRIPT: &str =
    "\n  theory \"#.theory\"\n\n\nf(x)\n# why\n\tg(x) => a # one\n\t\t\th(x) => b    # two\nf(y)";

#[test]
fn what_formatted_files_look_like() {
    let files = [("a.theory", UNTIDY_THEORY), ("a.rules", UNTIDY_RULES), ("a.script", UNTIDY_SCRIPT)];
    let folder = Folder::with(&files);
    let said = folder.run("fmt .").ok();
    insta::assert_snapshot!(said + &files.map(|file| format!("\n---\n{}", folder.read(file.0))).concat());
    assert_eq!(folder.run("fmt --check .").ok(), "");
}

#[test]
fn checking_and_mistakes_write_nothing() {
    let files = [("a.theory", "const a=1\n"), ("b.theory", "const b=(1\n"), ("c.txt", "const c=1\n")];
    let folder = Folder::with(&files);
    folder.write("d.theory", b"const d=1 # caf\xe9\n");
    let (checked, faulty) = (folder.run("fmt --check a.theory"), folder.run("fmt b.theory c.txt d.theory"));
    assert_eq!((checked.code, faulty.code), (1, 1));
    insta::assert_snapshot!(checked.out + &faulty.err);
    files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text));
    assert_eq!(std::fs::read(folder.path("d.theory")).unwrap(), b"const d=1 # caf\xe9\n");

    assert_eq!(folder.run("fmt b.theory a.theory").code, 1);
    assert_eq!(folder.read("a.theory"), "const a = 1\n");
}

#[test]
fn standard_input_goes_to_standard_output() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.feed("fmt", "const a=1").ok(), "const a = 1\n");
    assert_eq!(folder.feed("fmt - --stdin-name x.rules", "rule r:?a=>?a").ok(), "rule r: ?a => ?a\n");
    assert_eq!(folder.feed("fmt", " \n").ok(), "");
    assert_eq!(folder.feed("fmt --check", "const a=1").code, 1);
}

#[test]
fn the_encoding_and_line_ends_stay() {
    let (before, after) = ("\u{feff}const a=1 #é\r\n\r\nconst b=2", "\u{feff}const a = 1  #é\r\n\r\nconst b = 2\r\n");
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let folder = Folder::with(&[]);
    for encode in encodings {
        folder.write("a.theory", encode(before));
        folder.run("fmt a.theory").ok();
        assert_eq!(std::fs::read(folder.path("a.theory")).unwrap(), encode(after));
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(&[("a.theory", "const a=1")]);
    std::fs::set_permissions(folder.path("a.theory"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("a.theory", folder.path("link.theory")).unwrap();
    folder.run("fmt link.theory").ok();
    assert_eq!(folder.read("a.theory"), "const a = 1\n");
    assert_eq!(folder.path("a.theory").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
