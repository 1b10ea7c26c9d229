//! Seeded random expressions that are well typed in [`THEORY`].

use fastrand::Rng;

pub const THEORY: &str = "
input n: Int = 4
type Colour = red | green | blue
type Cell = {colour: Colour, level: 0..n}
const word: U32 = 0xdeadbeef
const long: U64 = 0x8000000000000001
const seen = facts(die(1) == 2, die(2) in [1, 3], mark({colour: red, level: 1}) := true, wide(7) == 1)
observed random die(i: 1..3): 1..3 ~ uniform
random mark(c: Cell) ~ chance(0.25)
random wide(i: Int): 0..1 ~ uniform
fn gcd(a: Int, b: Int): Int = if b == 0 then a else gcd(b, a mod b)
fn half(x: Real): Real = x / 2
memo fn weigh(c: Cell, x: Real): Real = c.level * x
memo fn total(xs: List<Int>, g: Facts): Int = sum(xs) + int(known(die(1) given g))
memo fn twice(k: Int): List<Int> = [k, k]
";

/// For each type, the forms of its expressions. `$T` is a part of type `T`, and the forms with none are its leaves.
#[rustfmt::skip]
const FORMS: [(char, &[&str]); 10] = [
    ('I', &[
        "0", "1", "2", "-3", "n", "i", "7", "9223372036854775807", "($I + $I)", "($I - $I)", "($I * $I)", "($I div $I)", "($I mod $I)",
        "(-$I)", "abs($I)", "($I ** 2)", "min($I, $I)", "max($I, $I, $I)", "len($L)", "$L[$I]", "int($B)", "int($C)", "$C.level",
        "(if $B then $I else $I)", "(let i = $I; $I)", "sum($I for i in $L)", "product($I for i in $L if $B)", "floor($R)", "round($R)",
        "count(i for i in $L if $B)", "max($I for i in $L, default: $I)", "argmin($R for i in $L)", "gcd($I, $I)", "int($W)",
        "total($L, $F)", "value(die($I) given $F)", "sum(i * j for i in $L for j in 1..2)", "len($I..$I)", "($I * 1 + 0)",
    ]),
    ('R', &[
        "0.0", "0.5", "-1.25", "1e300", "x", "($R + $R)", "($R - $I)", "($R * $R)", "($R / $R)", "($I / $I)", "(-$R)", "abs($R)",
        "sqrt($R)", "exp($R)", "min($R, $I)", "half($I)", "(if $B then $R else $I)", "(let x = $R; $R)", "sum($R for i in $L)",
        "sum($R * $R for i in $L)", "mean($L)", "weigh($C, $R)", "prob(die(1) > $I given $F)", "expect(die(2) * $R)", "(1 - (1 - $R))",
        "sum(o.chance * o.value for o in sum_of([evenly($L), shares($R for i in $L)]))", "($R * 0)", "($R * int($B))",
    ]),
    ('B', &[
        "true", "false", "($I < $I)", "($I == $I)", "($R >= $R)", "($R != $I)", "($R ~= $R)", "($B and $B)", "($B or $B)", "(not $B)",
        "($B ^ $B)", "($C < $C)", "($C == $C)", "($C >= $C)", "($C != $C)", "($L <= $L)", "($I in $L)", "($I not in $I..$I)",
        "any($B for i in $L)", "all($B for i in $L if $B)", "($W < $W)", "($V > $V)", "known(die($I) given $F)",
        "known(mark($C) given $F)", "known(wide($I) given $F)", "(if $B then $B else $B)",
    ]),
    ('L', &[
        "[3, 1, 2]", "(1..n)", "(1..0)", "[$I, $I]", "($L ++ $L)", "sorted($L)", "reverse($L)", "[$I for i in $L if $B]",
        "(if $B then $L else $L)", "twice($I)", "possible(die(2) given $F)", "(0..min($I, 5))",
    ]),
    ('C', &["Cell[1]", "Cell[7]", "{level: $I, colour: $K}", "max($C, $C)", "(if $B then $C else $C)"]),
    ('K', &["red", "blue", "$C.colour"]),
    ('W', &["word", "($W + $W)", "($W * 77)", "($W - $W)", "($W << (i + $I))", "($W >> 33)", "($W & ~$W)", "($W | 5)", "($W div $W)", "u32($V)"]),
    ('V', &["long", "($V * $V)", "($V - 2)", "($V >> (i * $I))", "($V << 64)", "($V ^ ~$V)", "u64($I)", "(-$V)"]),
    ('F', &["seen", "facts()", "facts($F, die($I) == $I)", "facts(mark($C), $F)", "facts(wide(i) := 0 for i in $L)"]),
    ('A', &["$I", "$R", "$B", "$L", "$C", "$W", "$V", "[$R, $I]"]),
];

fn of_type(rng: &mut Rng, ty: char, depth: usize) -> String {
    let forms = FORMS.iter().find(|row| row.0 == ty).unwrap().1;
    let fitting: Vec<_> = forms.iter().filter(|form| depth > 0 || !form.contains('$')).collect();
    let mut pieces = rng.choice(fitting).unwrap().split('$');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        text += &of_type(rng, piece.chars().next().unwrap(), depth - 1);
        text += &piece[1..];
    }
    text
}

/// Many of them raise an error, as they are meant to.
pub fn expressions(seed: u64, count: usize) -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(move |index| format!("let i = n - 2; let x = n / 3; {}", of_type(&mut rng, 'A', 2 + index % 4)))
}
