//! What the printer writes parses back.

use pollyanna::inside::eval::with_stack;
use pollyanna::inside::syntax::{Binary, Expr, Item, Name, Op, Sources, Unary, parse_expr, parse_theory, print_items};

use crate::generate::expressions;
use crate::support::project;

fn parse(text: &str) -> Expr {
    let mut sources = Sources::default();
    let file = sources.add("printed", text);
    parse_expr(&sources, file).unwrap_or_else(|mistake| panic!("{}", mistake.render(&sources)))
}

fn items(text: &str) -> Vec<Item> {
    let (mut sources, mut mistakes) = (Sources::default(), Vec::new());
    let file = sources.add("printed", text);
    let items = parse_theory(&sources, file, &mut mistakes);
    assert!(mistakes.is_empty(), "{}", mistakes[0].render(&sources));
    items
}

#[track_caller]
fn assert_parses_back(expr: &Expr) {
    assert_eq!(parse(&expr.to_string()), *expr);
    assert_eq!(parse(&format!("{expr:30}")), *expr);
}

#[test]
fn random_expressions() {
    expressions(2, 1000).for_each(|text| assert_parses_back(&parse(&text)));
}

/// Operators nested in every way, whatever their types.
fn operators(rng: &mut fastrand::Rng, depth: usize) -> Expr {
    const SYMBOLS: &str = "or,and,==,!=,<,<=,>,>=,~=,in,not in,..,|,^,&,<<,>>,+,-,++,*,/,div,mod,**";
    let (op, count) = match if depth == 0 { rng.usize(..3) } else { rng.usize(..14) } {
        0 => (Op::Name(Name::new("a")), 0),
        1 => (Op::Int(rng.i128(-2..3)), 0),
        2 => (Op::Real([-0.5f64, 1e-7, 2e22][rng.usize(..3)].to_bits()), 0),
        3 => (Op::If, 3),
        4 => (Op::Let, 2),
        5 => (Op::Index, 2),
        6 => (Op::Field(Name::new("f")), 1),
        7 => (Op::Unary([Unary::Not, Unary::Negate, Unary::Complement][rng.usize(..3)]), 1),
        _ => (Op::Binary(Binary::from_symbol(rng.choice(SYMBOLS.split(',').collect::<Vec<_>>()).unwrap()).unwrap()), 2),
    };
    let mut args: Vec<_> = (0..count).map(|_| operators(rng, depth - 1)).collect();
    match (op, args.first().map(Expr::op)) {
        // The parser reads a negated literal as a negative one.
        (Op::Unary(Unary::Negate), Some(Op::Int(_) | Op::Real(_))) => return args.remove(0),
        (Op::Let, _) => args.insert(0, Expr::leaf(Op::Name(Name::new("a")))),
        _ => {}
    }
    Expr::new(op, args)
}

#[test]
fn every_nesting_of_operators() {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..3000).for_each(|_| assert_parses_back(&operators(&mut rng, 4)));
}

#[test]
fn every_theory_of_the_project() {
    let folders =
        ["tests/cases", "tests/cases/lib", "domains/hearts"].map(|folder| std::fs::read_dir(project(folder)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let theories: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "theory")).collect();
    assert!(theories.len() > 20);
    for path in theories {
        let first = with_stack(|| items(&std::fs::read_to_string(&path).unwrap()));
        let second = items(&print_items(&first));
        let shape = |items: &[Item]| {
            items.iter().map(|item| format!("{:?} {:?}", item.definition(), item.uses())).collect::<Vec<_>>()
        };
        assert_eq!(shape(&second), shape(&first), "{}", path.display());
        assert_eq!(print_items(&second), print_items(&first));
    }
}

#[test]
fn quoted_text_stays_text() {
    let text = "test \"a \\\"quoted\\\" \\\\ # name\": true\n";
    assert_eq!(print_items(&items(text)), text);
}
