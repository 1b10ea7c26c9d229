//! The small theories that rules are tested in. They declare the same names, and differ in what depends on what.

use fastrand::Rng;
use indexmap::IndexSet;
use itertools::Itertools;

use crate::syntax::{Expr, Item, ItemKind, Name, Op, Role, Sources, TypeBody, parse_theory};
use crate::theory::{BUILTINS, Theory};

pub const COUNT: usize = 4;

/// A name after `$` gives way to the user's own.
const DEFINED: &str = "
    type $Colour = $red | $green | $blue
    random $total = $die + $spin(1)
    observed random $wet = $rain or $die == 2
    random $gain = if $coin then $die / 2 else 0.25
    random $walk(t: 0..2): Int = if t == 0 then $die else $walk(t - 1) + $spin(t)
    const $size = 2
    fn $gap(a: Int, b: Int): Int = $abs(a - b)
    fn $half(a: Real): Real = a / 2
    fn $odd(a: Int): Bool = a mod 2 == 1
    fn $bits(a: Int): Int = if a <= 0 then 0 else 1 + $bits(a div 2)
    fn $odds(a: Int): Real = $prob($die > a)";

/// What `rounding` calls. Terms are not made of these.
const HELPERS: &str = "
    fn $tied(a: Real, b: Real, within: Real): Real = if $abs(a - b) <= within * $max(1, $abs(b)) then b else a
    fn $snapped(a: Real): Real = if $abs(a) > 1e9 then a else $tied(a, $round(a * 1024) / 1024, 1e-9)
    fn $inside(a: Int, low: Int, high: Int): Int = if a in low..high then a else a div 0";

pub struct Generated {
    drawn: Vec<Vec<Item>>,
    defined: Vec<Item>,
    pub helpers: Vec<Item>,
}

impl Generated {
    pub fn new(subject: Option<&Theory>, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let drawn = (0..COUNT).map(|number| parsed(&drawn_variables(&mut rng, number), subject)).collect();
        Generated { drawn, defined: parsed(DEFINED, subject), helpers: parsed(HELPERS, subject) }
    }

    /// The items that terms may be made of, simplest first.
    pub fn items(&self, number: usize) -> impl Iterator<Item = &Item> {
        self.drawn[number].iter().chain(&self.defined)
    }

    pub fn theory(&self, number: usize, own: &[Item]) -> Option<Theory> {
        Theory::check(own.iter().chain(self.items(number)).chain(&self.helpers).cloned().collect()).ok()
    }
}

/// In the first theory the first two are independent, and in the last some outcomes are impossible.
fn drawn_variables(rng: &mut Rng, number: usize) -> String {
    let edges = number == COUNT - 1;
    let mut chances = vec!["0.1", "0.25", "0.4", "0.7", "0.8", "0.9"];
    rng.shuffle(&mut chances);
    let mut chance = |parents: &[&str], least: Option<&str>| {
        let (first, second) = (chances.pop().expect("there are enough"), chances.pop().expect("there are enough"));
        rng.choice(parents)
            .map_or(first.into(), |parent| format!("if {parent} then {first} else {}", least.unwrap_or(second)))
    };
    let coin = chance(if number == 0 { &[] } else { &["$die > 0", "$die == 1", "$die < 2"] }, None);
    let rain = chance(&["$coin", "not $coin"], edges.then_some("0"));
    let (base, slope) = (rng.u8(1..4), if edges { 0 } else { rng.u8(1..4) });
    let (spun, tinted) = (["$rain", "$coin"][rng.usize(..2)], ["$rain", "$coin", "$die > 0"][rng.usize(..3)]);
    format!(
        "observed random $die: 0..2 ~ $weighted(v * v + {base} for v in 0..2)
         random $coin: Bool ~ $chance({coin})
         observed random $rain: Bool ~ $chance({rain})
         random $spin(t: 1..2): -1..3 ~ $weighted(if {spun} == (v > 0) then t + 3 else {slope} for v in [-1, 3])
         random $tint: $Colour ~ $weighted($red: 1, $green: if {tinted} then 5 else {slope}, $blue: 2)"
    )
}

fn parsed(template: &str, subject: Option<&Theory>) -> Vec<Item> {
    let is_taken = |name| subject.is_some_and(|theory| theory.symbol(name).is_some());
    let mut pieces = template.split('$');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (word, rest) = piece.split_at(piece.find(|c: char| !c.is_alphabetic()).unwrap_or(piece.len()));
        text += &match Name::new(word) {
            name if BUILTINS.contains(&word) && is_taken(name) => format!("builtin.{name}{rest}"),
            name => format!("{}{rest}", name.avoiding(is_taken)),
        };
    }
    let (mut sources, mut mistakes) = (Sources::default(), Vec::new());
    let file = sources.add("<generated>", text);
    let items = parse_theory(&sources, file, &mut mistakes);
    assert_eq!(mistakes, []);
    items
}

/// The user's theory as rules see it: with one definition for each name, and with estimates made exact.
pub fn own_items(subject: &Theory) -> Vec<Item> {
    fn exact(expr: &Expr) -> Expr {
        let is_count = |arg: &&Expr| expr.op() != Op::Record && arg.op() == Op::Label(Name::new("samples"));
        expr.with_args(expr.args().iter().filter(|arg| !is_count(arg)).map(exact))
    }
    let own = subject.items.iter().cloned().filter_map(|mut item| {
        match &mut item.kind {
            ItemKind::Test(..) => return None,
            ItemKind::Definition(definition) if matches!(definition.role, Role::Also | Role::Approx) => return None,
            ItemKind::Definition(definition) => definition.body = definition.body.as_ref().map(exact),
            _ => {}
        }
        Some(item)
    });
    own.collect()
}

pub fn names_in(expr: &Expr) -> impl Iterator<Item = Name> + use<> {
    expr.free().into_iter().filter_map(|op| if let Op::Name(name) = op { Some(name) } else { None })
}

/// The items that declare these names, and all that those use, in their own order.
pub fn needed(items: &[Item], names: impl IntoIterator<Item = Name>) -> Vec<&Item> {
    let declares = |item: &Item, name| match &item.kind {
        ItemKind::Type(own, TypeBody::Enumeration(values)) => *own == name || values.iter().any(|own| own.0 == name),
        ItemKind::Type(own, _) => *own == name,
        _ => item.definition().is_some_and(|definition| definition.name == name),
    };
    let (mut pending, mut found) = (names.into_iter().collect_vec(), IndexSet::new());
    while let Some(name) = pending.pop() {
        if let Some(place) = items.iter().position(|item| declares(item, name)).filter(|&place| found.insert(place)) {
            pending.extend(items[place].uses());
        }
    }
    found.into_iter().sorted().map(|place| &items[place]).collect()
}
