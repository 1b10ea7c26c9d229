//! What users see when a file is at fault.

use crate::support::Folder;

fn checked(name: &str, text: &str, options: &str) -> String {
    let folder =
        Folder::with(&[(name, text), ("dice.theory", "random die(i: 1..2): 1..6 ~ uniform\nfn half(x: Real) = x / 2")]);
    format!("{text}\n----\n{}", folder.run(&format!("check {name}{options}")).refusal())
}

#[test]
fn every_type_mistake_in_one_run() {
    insta::assert_snapshot!(checked(
        "faulty.theory",
        "type Suit = clubs | hearts
type Card = {suit: Suit, rank: 1..13}
type Loop = {next: Loop}
random drawn: Crad ~ uniform
random red = drawn.suit == harts
random card: Card ~ uniform
fn rank(c: Card): Int = c.rnak
fn mean_rank: Int = card.rank / 2
fn countdown(n: Int) = if n == 0 then 0 else countdown(n - 1)
const reds = count(c.suit == hearts for c in Card)
const odds = prob(card.rank given card)
also rank(c: Suit) = 1
decide pick(good: Int) = argmin(c.rank ^ 2 for c in Card)
decide other = 3",
        ""
    ));
}

#[test]
fn syntax_mistakes_do_not_hide_each_other_or_the_rest() {
    insta::assert_snapshot!(checked(
        "faulty.theory",
        "const a = if true 1 else 2
const b = [1, 2
fn test(x: Int) = x
const c = 1 < 2 < 3
const d = a + b + missing
random e: 1..6 ~ uniform
const f = prob(e = 6)
const g = 7 % 2",
        ""
    ));
}

#[test]
fn faulty_rules() {
    insta::assert_snapshot!(checked(
        "faulty.rules",
        "rule unbound: ?a + 0 => ?b
rule misnamed: halve(?x) => ?x / 2
rule arity: half(?x, ?y) => ?x
rule condition: ?a * 1 => ?a where fixd(?a)
assume blank (FI) \"{y} is small\": die(?i) => 1
assume no_family \"anything\": ?a => 0
assume both (FI) \"so\": half(?x) <=> ?x
rule arrow: ?a - 0 = ?a",
        " --theory dice.theory"
    ));
}

#[test]
fn nesting_past_the_limits_is_refused() {
    let chain = |link: &str, count| format!("const answer = {}1", link.repeat(count));
    for (text, limit) in [
        (chain("if false then 0 else ", 100_000), "2000"),
        (chain("let a = 1; ", 100_000), "2000"),
        (chain("-", 100_000), "2000"),
        (chain("if ", 100_000), "200"),
        (chain("[", 100_000), "200"),
        (format!("input x: {}Int", "List<".repeat(100_000)), "200"),
    ] {
        let refusal = Folder::with(&[("deep.theory", &text)]).run("check deep.theory").refusal();
        assert!(refusal.contains("deep.theory:1:") && refusal.contains(limit) && refusal.len() < 400, "{refusal}");
    }
    let folder = Folder::with(&[("long.theory", &chain("if false then 0 else ", 1500))]);
    assert_eq!(folder.run("run long.theory answer").ok(), "1\n");
}
