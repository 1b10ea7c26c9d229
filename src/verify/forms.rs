//! The shapes that made-up terms have. A hole is a part of the type that its letter stands for, and a capital is the body
//! of a query.

use std::sync::LazyLock;

use crate::rewrite::{Fresh, Resolver};
use crate::syntax::{Binary, Expr, Op, Scoped, Sources, parse_expr};
use crate::theory::Type;

/// All of these have a value.
#[rustfmt::skip]
pub static TOTAL: LazyLock<Forms> = LazyLock::new(|| Forms::parse(&[
    ("i", &[
        "?i + ?i", "?i - ?i", "?i * ?i", "?i * ?i", "-?i", "abs(?i)", "min(?i, ?i)", "?i mod 2", "int(?b)", "len(?l)",
        "if ?b then ?i else ?i", "sum(?i for j in ?l)", "let j = ?i; ?i",
    ]),
    ("r", &[
        "?r + ?r", "?r - ?i", "?r * ?r", "?i / 2", "?i / 4", "-?r", "max(?r, ?i)", "if ?b then ?r else ?r",
        "if ?b then 0.75 else 0.25", "prob(?B)", "expect(?I)",
    ]),
    ("b", &["?i < ?i", "?i == ?i", "?i > 0", "?i >= ?i", "?i != ?i", "?r <= ?r", "not ?b", "?b and ?b", "?b or ?b", "?i in ?l"]),
    ("l", &["1..?i", "?i..?i", "?i..3", "0..2", "[?i, ?i]", "[?i]", "?l ++ ?l", "[?i for j in ?l]"]),
    ("o", &["outcomes(?I)", "certain(?i)", "evenly([?i, ?i])"]),
    ("w", &["?w + ?w", "?w & ?w", "~?w", "?w >> 3"]),
]));

/// These may have none, which shows a rule that evaluates what its left side did not.
pub static FALLIBLE: LazyLock<Forms> = LazyLock::new(|| {
    Forms::parse(&[("i", &["1 div ?i"]), ("r", &["1 / ?i"]), ("b", &["1 div ?i > 0"]), ("l", &["[1 div ?i]"])])
});

#[rustfmt::skip]
pub static DRAWS: LazyLock<Forms> = LazyLock::new(|| Forms::parse(&[
    ("i", &[
        "uniform([?i, ?i])", "uniform(0..2)", "binomial(2, 0.25)", "weighted(j + 1 for j in 0..2)",
        "binomial(abs(?i), 0.5)",
    ]),
    ("r", &["uniform([?r, ?r])"]),
    ("b", &["chance(0.25)", "chance(if ?b then 0.5 else 0.125)", "uniform([?b, false])"]),
]));

/// For each letter, the forms of its terms.
pub struct Forms(Vec<(&'static str, Vec<Expr>)>);

impl Forms {
    fn parse(table: &[(&'static str, &[&str])]) -> Self {
        let parse = |text: &&str| {
            let mut sources = Sources::default();
            let file = sources.add("<form>", *text);
            let form = parse_expr(&sources, file).expect("the forms are well formed");
            Resolver { theory: None, fresh: &mut Fresh::beyond([]), bound: Vec::new() }.visit(&form)
        };
        Forms(table.iter().map(|(letter, forms)| (*letter, forms.iter().map(parse).collect())).collect())
    }

    pub fn of(&self, ty: &Type) -> Option<&[Expr]> {
        self.0.iter().find(|row| row.0 == letter(ty)).map(|row| &row.1[..])
    }
}

fn letter(ty: &Type) -> &'static str {
    match ty {
        Type::Int => "i",
        Type::Real => "r",
        Type::Bool => "b",
        Type::U32 | Type::U64 => "w",
        _ if *ty.element() == Type::Int => "l",
        _ if ty.outcome() == Some(&Type::Int) => "o",
        _ => "",
    }
}

/// How many divisions in `term` could be by zero.
pub fn count_fallible(term: &Expr) -> usize {
    let divisions = term.subterms().filter(|part| matches!(part.op(), Op::Binary(Binary::Div | Binary::Divide)));
    divisions.filter(|division| !matches!(division.args()[1].op(), Op::Int(1..))).count()
}
