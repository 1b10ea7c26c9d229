//! The search itself: the thesis's counts and propositions, and its arithmetic against the interpreter's.

use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use itertools::Itertools;
use pollyanna::inside::induce::{
    Bank, Context, Counters, Domain, Grammar, Hit, Inverse, Meaning, Numbers, Order, Problem, Reading, Records,
    Sampler, Settings, Space, Table, Term, Tracer, WithSpace, Words, induce,
};
use pollyanna::inside::syntax::Sources;
use pollyanna::inside::theory::{Primitive, Theory, Type, Word, scalar};

fn with_table<T>(csv: &str, ty: Type, work: impl FnOnce(&mut Context, &Table) -> T) -> T {
    let (mut theory, mut sources) = (Theory::default(), Sources::default());
    let (mut context, file) = (Context::new(&mut theory, Vec::new()), sources.add("table", csv));
    let table =
        Table::read(&sources, file, &Reading { target: Some("t"), ty: Some(ty), ..Reading::default() }, &context)
            .unwrap();
    work(&mut context, &table)
}

fn settings(primitives: &str) -> Settings {
    Settings { primitives: Some(primitives.split(',').map(String::from).collect()), ..Settings::default() }
}

fn in_space<W: WithSpace>(csv: &str, primitives: &str, work: W) -> W::Output {
    with_table(csv, Type::Int, |context, table| {
        Problem::new(context, table, &settings(primitives)).unwrap().with_space(context, work).unwrap()
    })
}

/// A bank as the thesis has it: keyed on the first row, with a class stored at every level that reaches it.
fn bank<'s, D: Domain>(space: &'s Space<D>, order: Order, levels: usize) -> Bank<'s, D> {
    let mut bank = Bank::new(space, order, (0..space.leaves.len()).map(Term::Leaf).collect(), vec![0], true);
    (0..levels).for_each(|_| assert!(bank.grow(&AtomicBool::new(false))));
    bank
}

#[test]
fn table_3_1() {
    struct Count;
    impl WithSpace for Count {
        type Output = [usize; 3];
        fn work<D: Domain>(self, space: &Space<D>) -> [usize; 3] {
            let bank = bank(space, Order::Depth, 3);
            [1, 2, 3].map(|level| bank.classes_at(level))
        }
    }
    let counts = ["3,3", "7,17", "2,4"].map(|row| in_space(&format!("x,y,t\n{row},0"), "add,mul", Count));
    assert_eq!(counts, [[2, 8, 55], [6, 52, 2058], [4, 17, 155]]);
}

/// Plain breadth-first search: every term of each level, with commutative operands in one order.
fn every_term(grammar: &Grammar, order: Order, levels: usize) -> Vec<Vec<Term>> {
    let mut found = vec![(0..grammar.leaves.len()).map(Term::Leaf).collect_vec()];
    for level in 1..=levels {
        let mut terms = Vec::new();
        for (index, operator) in grammar.operators.iter().enumerate() {
            for own in operator.operands.iter().map(|_| 0..level).multi_cartesian_product() {
                if 1 + if order == Order::Size { own.iter().sum() } else { *own.iter().max().unwrap() } == level {
                    let of_sort = |(&level, &sort): (&usize, &usize)| {
                        found[level].iter().filter(|term| grammar.sort_of(term) == sort).cloned().collect_vec()
                    };
                    let operands = own.iter().zip(&operator.operands).map(of_sort).multi_cartesian_product();
                    terms.extend(
                        operands
                            .filter(|own| !operator.commutative || own.is_sorted())
                            .map(|own| Term::Apply(index, own.into())),
                    );
                }
            }
        }
        found.push(terms);
    }
    found
}

fn in_one_order(grammar: &Grammar, term: &Term) -> Term {
    let Term::Apply(operator, operands) = term else { return term.clone() };
    let mut operands = operands.iter().map(|operand| in_one_order(grammar, operand)).collect_vec();
    if grammar.operators[*operator].commutative {
        operands.sort();
    }
    Term::Apply(*operator, operands.into())
}

fn random_rows(rng: &mut Rng, count: usize) -> Vec<[i64; 2]> {
    (0..count).map(|_| [rng.i64(-4..5), rng.i64(-4..5)]).unique().collect()
}

const GRAMMARS: [&str; 4] = ["add,mul,1", "sub,min,neg", "add,max,abs,0", "sub,if,lt"];

/// Propositions 2 and 3: tracing reaches every term, and none twice.
#[test]
fn tracing_is_complete_and_not_redundant() {
    struct Compare(Order, usize);
    impl WithSpace for Compare {
        type Output = ();
        fn work<D: Domain>(self, space: &Space<D>) {
            let (bank, grammar) = (bank(space, self.0, self.1), space.grammar);
            for (level, wanted) in every_term(grammar, self.0, self.1).into_iter().enumerate() {
                let mut tracer = Tracer::new(&bank, &[0], true, usize::MAX);
                let classes = (0..grammar.sorts.len())
                    .flat_map(|sort| (0..bank.level(sort, level).classes).map(move |place| (sort, place)));
                let forms = classes
                    .flat_map(|(sort, place)| tracer.trace(&Hit::Class(bank.member(sort, level, place))).to_vec());
                let traced = forms.map(|form| in_one_order(grammar, &form.0)).sorted().collect_vec();
                assert_eq!(traced, wanted.into_iter().sorted().collect_vec());
                assert!(level < 2 || bank.classes_at(level) < traced.len());
            }
        }
    }
    let mut rng = Rng::with_seed(6);
    for (primitives, (order, levels)) in itertools::iproduct!(GRAMMARS, [(Order::Size, 3), (Order::Depth, 2)]) {
        for [x, y] in random_rows(&mut rng, 3) {
            in_space(&format!("x,y,t\n{x},{y},0"), primitives, Compare(order, levels));
        }
    }
}

/// Proposition 1: whichever row it starts from, the search finds a term that fits all rows, of the least level.
#[test]
fn the_first_fit_is_the_least_that_breadth_first_search_finds() {
    /// Some targets, each with the least level at which a term has those values.
    struct Targets(Order, usize, Rng);
    impl WithSpace for Targets {
        type Output = Vec<(Vec<Word>, usize)>;
        fn work<D: Domain>(mut self, space: &Space<D>) -> Self::Output {
            let (rows, terms) = ((0..space.rows()).collect_vec(), every_term(space.grammar, self.0, self.1));
            let values = |term| {
                space
                    .evaluate(term, &rows)
                    .values
                    .into_iter()
                    .map(|value| space.domain.decode(&Type::Int, value))
                    .collect_vec()
            };
            let levelled =
                terms.iter().enumerate().flat_map(|(level, terms)| terms.iter().map(move |term| (term, level)));
            let all = levelled
                .filter(|(term, _)| space.grammar.sort_of(term) == space.sort)
                .map(|(term, level)| (values(term), level));
            self.2.choose_multiple(all.unique_by(|target| target.0.clone()), 25)
        }
    }
    let mut rng = Rng::with_seed(7);
    for (primitives, (order, levels)) in itertools::iproduct!(GRAMMARS, [(Order::Size, 4), (Order::Depth, 2)]) {
        let rows = random_rows(&mut rng, 14);
        let csv = |targets: &[Word]| {
            format!(
                "x,y,t\n{}",
                rows.iter().zip(targets).map(|([x, y], t)| format!("{x},{y},{}", *t as i64)).join("\n")
            )
        };
        for (target, least) in in_space(&csv(&vec![0; rows.len()]), primitives, Targets(order, levels, rng.fork())) {
            let settings = Settings { order, key_rows: vec![rng.usize(..rows.len())], ..settings(primitives) };
            let induced = with_table(&csv(&target), Type::Int, |context, table| {
                induce(context, table, &settings, &Counters::default()).unwrap()
            });
            let best = induced.fit().unwrap_or_else(|| panic!("nothing fits\n{}", csv(&target)));
            let level = if order == Order::Size {
                best.expr.subterms().filter(|part| !part.args().is_empty()).count()
            } else {
                best.expr.depth() as usize - 1
            };
            assert!(
                best.exact && level >= least && induced.ruled_out <= least,
                "{} for\n{}",
                best.formula,
                csv(&target)
            );
            // A term with a shared part may be longer written out and yet have fewer operators.
            assert!(
                level == least || order == Order::Size && best.size <= least,
                "{} is not of level {least}",
                best.formula
            );
        }
    }
}

/// Each operator gives what the interpreter does, and its inverse admits an operand just when the result meets the goal.
fn check_operators<D: Domain>(domain: D, ty: Type) {
    let mut grammar = Grammar::default();
    Grammar::words()
        .filter(|word| !matches!(*word, "if" | "square" | "recip"))
        .for_each(|word| _ = grammar.add_operator(word, std::slice::from_ref(&ty)));
    let records = Records::default();
    let mut sampler = Sampler { rng: Rng::with_seed(8), records: &records };
    for (operator, _) in grammar.operators.iter().cartesian_product(0..3000) {
        let (Meaning::Primitive(primitive), ty, result) =
            (operator.meaning, &grammar.sorts[operator.operands[0]], &grammar.sorts[operator.result])
        else {
            panic!()
        };
        let apply = |words: &[Word]| {
            let (args, mut out, mut defined) = (
                words.iter().map(|&word| [domain.encode(ty, word).unwrap()]).collect_vec(),
                [D::Value::default()],
                [true],
            );
            domain.apply(operator.meaning, ty, &args.iter().map(|arg| &arg[..]).collect_vec(), &mut out, &mut defined);
            defined[0].then_some(out[0])
        };
        let words = operator.operands.iter().map(|_| sampler.any(ty)).collect_vec();
        assert_eq!(
            apply(&words),
            scalar(primitive, ty, &words).ok().and_then(|word| domain.encode(result, word)),
            "{primitive:?} of {words:?}"
        );

        let Some(value) = apply(&words) else { continue };
        let size = if *result == Type::Real { f64::from_bits(domain.decode(result, value)).abs() } else { 0.0 };
        let mut goal = D::around(value, 1e-11 * size);
        // Goals that fix only some bits are what working back leads to.
        for outer in
            [Primitive::BitAnd, Primitive::Add].into_iter().filter(|_| result.is_word()).take(sampler.rng.usize(..3))
        {
            let other = domain.encode(result, sampler.any(result) | domain.decode(result, value)).unwrap();
            if let Inverse::Exact(wider) = domain.invert(Meaning::Primitive(outer), result, 0, other, goal) {
                goal = wider;
            }
        }
        for hole in 0..words.len() {
            let inverse = domain.invert(
                operator.meaning,
                ty,
                hole,
                domain.encode(ty, words[words.len() - 1 - hole]).unwrap(),
                goal,
            );
            for operand in [words[hole], sampler.any(ty)] {
                let mut tried = words.clone();
                tried[hole] = operand;
                let Some(meets) = apply(&tried).map(|value| D::holds(goal, value)) else { continue };
                let agrees = match inverse {
                    Inverse::Exact(below) => D::holds(below, domain.encode(ty, operand).unwrap()) == meets,
                    Inverse::Loose(below) => D::holds(below, domain.encode(ty, operand).unwrap()) || !meets,
                    Inverse::Impossible => !meets,
                };
                assert!(agrees, "{primitive:?} of {tried:?} for {goal:?}: {inverse:?} at {hole}");
            }
        }
    }
}

#[test]
fn operators_on_reals() {
    check_operators(Numbers { real: true }, Type::Real);
}

#[test]
fn operators_on_ints() {
    check_operators(Numbers { real: false }, Type::Int);
}

#[test]
fn operators_on_words() {
    check_operators(Words::<u32>::default(), Type::U32);
    check_operators(Words::<u64>::default(), Type::U64);
}
