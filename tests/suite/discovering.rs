//! `discover`.

use crate::support::Folder;

const GAME: &str = "
type Move = rock | paper | scissors
fn wins(a: Move, b: Move): Bool = (int(a) - int(b)) mod 3 == 1
fn best(a: Move, b: Move): Move = if wins(b, a) then b else a
fn gap(a: Int, b: Int): Int = abs(a - b)
";

#[test]
fn a_theorys_own_functions() {
    let folder = Folder::with(&[("game.theory", GAME)]);
    let output = folder.run("discover game.theory --primitives wins,best,gap,0 --variables 2");
    assert_eq!(output, folder.run("discover game.theory --primitives wins,best,gap,0 --variables 2 --threads 1"));
    insta::assert_snapshot!(output.out + &output.err);
}

#[test]
fn the_laws_of_probability() {
    let folder = Folder::with(&[]);
    folder.run("discover --primitives prob,expect,add,sub,mul,and,or,not,1 --out laws.rules").ok();
    let rules = folder.read("laws.rules");
    for law in [
        "expect(?a + ?b given ?g) <=> expect(?a given ?g) + expect(?b given ?g)\n",
        "expect(?a * ?b given ?g) <=> ?b * expect(?a given ?g)\n  where ?b: Real, fixed(?b)\n",
        "prob(not ?a given ?g) <=> 1 - prob(?a given ?g)\n",
        "prob(?a given ?g) + (prob(?b given ?g) - prob(?a and ?b given ?g)) => prob(?a or ?b given ?g)\n",
    ] {
        assert!(rules.contains(law), "{law} is not in\n{rules}");
    }
    let checked = folder.run("check laws.rules");
    assert!(checked.code == 0 && !checked.err.contains("warning"), "{}", checked.err);
}

#[test]
fn only_its_own_file_is_replaced() {
    let folder = Folder::with(&[("mine.rules", "rule mine: ?a + 0 => ?a")]);
    let discover = |out: &str| folder.run(&format!("discover --primitives and,not --max-size 1 --out {out}"));
    assert!(discover("mine.rules").refusal().contains("pollyanna did not write it"));
    discover("new/found.rules").ok();
    discover("new/found.rules").ok();
    assert!(
        folder
            .read("new/found.rules")
            .contains("# Checked exhaustively, on all 4 cases.\nrule and_2: ?a & ?b => ?b & ?a")
    );
}

#[test]
fn a_search_that_is_too_large_keeps_what_it_has() {
    let found = Folder::with(&[]).run("discover --primitives add,mul --max-size 9 --memory-limit 1MB --json").json();
    assert_eq!((&found["finished"], &found["complete_to"]), (&false.into(), &2.into()));
    assert_eq!(found["rules"][0]["checked"], "on_samples");
}

#[test]
fn primitives_that_will_not_do() {
    let folder = Folder::with(&[("t.theory", "random die: 1..6 ~ uniform\nfn first(xs: List<Int>) = xs[0]")]);
    let refusals = ["ad", "shl", "0,1", "die", "first", "prob --type u32"];
    insta::assert_snapshot!(
        refusals.map(|words| folder.run(&format!("discover t.theory --primitives {words}")).refusal()).join("")
    );
}
