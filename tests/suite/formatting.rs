//! `fmt`.

use crate::scripts::in_domain;
use crate::support::Folder;

#[test]
fn derived_theories_are_formatted_already() {
    let theory = in_domain("hearts", "derive hearts.theory --script t8.script").ok();
    assert_eq!(Folder::with(&[]).feed("fmt", &theory).ok(), theory);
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
