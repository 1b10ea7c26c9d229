//! A judge of `discover` that shares no search with it: every term is listed and run by the interpreter, and the
//! rewriter is asked to prove each equal to the first with its values.

use itertools::Itertools;
use pollyanna::inside::discover::discover;
use pollyanna::inside::eval::{Limits, Machine, with_stack};
use pollyanna::inside::induce::{Context, Counters, Settings};
use pollyanna::inside::jobs::Model;
use pollyanna::inside::rewrite::{Fresh, Resolver, Rewriter, Rules};
use pollyanna::inside::syntax::{Expr, Name, Op, Scoped};
use pollyanna::inside::theory::{Type, Value};
use rayon::prelude::*;

struct Domain {
    ty: Type,
    primitives: &'static str,
    variables: &'static [&'static str],
    constants: &'static [&'static str],
    /// With `$` for each operand.
    operators: &'static [&'static str],
}

impl Domain {
    /// The operators that Ruler's authors give for 32-bit words.
    fn words(variables: usize) -> Self {
        let operators = &["-($)", "~$", "$ + $", "$ - $", "$ * $", "$ & $", "$ | $", "$ << $", "$ >> $"];
        let (primitives, variables) = ("neg,not,add,sub,mul,and,or,shl,shr", &["a", "b", "c"][..variables]);
        Domain { ty: Type::U32, primitives, variables, constants: &[], operators }
    }

    /// And those for rationals.
    fn rationals(variables: usize) -> Self {
        let operators = &["-($)", "abs($)", "$ + $", "$ - $", "$ * $", "$ / $"];
        let (primitives, variables) = ("neg,abs,add,sub,mul,div,0,1,-1", &["a", "b", "c"][..variables]);
        Domain { ty: Type::Real, primitives, variables, constants: &["0", "1", "(-1)"], operators }
    }

    fn discovered(&self) -> Vec<String> {
        let settings =
            Settings { primitives: Some(self.primitives.split(',').map_into().collect()), ..Settings::default() };
        let (mut model, counters) = (Model::parse("", "").unwrap(), Counters::default());
        let mut context = Context::new(&mut model.theory, Vec::new());
        let found =
            with_stack(|| discover(&mut context, Some(self.ty.clone()), self.variables.len(), &settings, &counters));
        found.unwrap().rules.iter().map(ToString::to_string).collect()
    }

    fn terms(&self, size: usize) -> Vec<String> {
        if size == 0 {
            return self.variables.iter().chain(self.constants).map(|leaf| leaf.to_string()).collect();
        }
        let mut terms = Vec::new();
        for operator in self.operators {
            let splits = operator.matches('$').map(|_| 0..size).multi_cartesian_product();
            for sizes in splits.filter(|sizes| sizes.iter().sum::<usize>() == size - 1) {
                let operands = sizes.into_iter().map(|size| self.terms(size)).multi_cartesian_product();
                terms.extend(
                    operands
                        .map(|all| all.iter().fold(format!("({operator})"), |term, own| term.replacen('$', own, 1))),
                );
            }
        }
        terms
    }

    fn rows(&self) -> Vec<Vec<Value>> {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut value = || match (&self.ty, rng.u8(..4)) {
            (Type::Real, _) => Value::Real((8.0 * rng.f64() - 4.0).into()),
            (_, 0) => Value::Word(rng.u64(..4)),
            (_, 1) => Value::Word(rng.u32(..34).wrapping_sub(rng.u32(..2) * 33).into()),
            (_, 2) => Value::Word((1u32 << rng.u32(28..32)).wrapping_add_signed(rng.i32(-1..2)).into()),
            _ => Value::Word(rng.u32(..).into()),
        };
        let count = if self.ty == Type::Real { 60 } else { 400 * self.variables.len().pow(2) };
        (0..count).map(|_| self.variables.iter().map(|_| value()).collect()).collect()
    }

    /// How many equalities there are between terms of up to two operators, and those that `rules` do not prove.
    fn underived(&self, rules: &str) -> (usize, Vec<String>) {
        let (mut model, rows) = (Model::parse("", "").unwrap(), self.rows());
        let parameters = self.variables.iter().map(|name| (Name::new(name), self.ty.clone())).collect_vec();
        let mut valued = |text: String| {
            let expr = model.parse_expression(&text).unwrap();
            let id = model.theory.add_expression(&expr, parameters.clone(), Some(&self.ty)).unwrap();
            let mut machine = Machine::new(&model.theory, None, Limits::default());
            let key = |row: &Vec<Value>| {
                Some((machine.apply_function(id, &[], row).ok()?.number() * 1e6 + 0.123).round() as i64)
            };
            Some((rows.iter().map(key).collect::<Option<Vec<_>>>()?, expr))
        };
        let classes = with_stack(|| (0..=2).flat_map(|size| self.terms(size)).filter_map(&mut valued).into_group_map());
        let has_variables =
            |expr: &&Expr| expr.free().iter().any(|op| parameters.iter().any(|own| Op::Name(own.0) == *op));
        let pairs = classes.values().flat_map(|class| {
            // The simplest has no variable that the others lack.
            let first = class.iter().min_by_key(|expr| (expr.subterms().count(), expr.free().len())).unwrap();
            class.iter().filter(has_variables).filter(move |other| *other != first).map(move |other| (other, first))
        });
        let pairs = pairs.collect_vec();

        let (mut own, mut mistakes, file) = (Rules::default(), Vec::new(), model.sources.add("found.rules", rules));
        own.add(&model.sources, file, None, &mut mistakes);
        assert_eq!(mistakes, []);
        let (rewriter, scope) = (
            Rewriter::new(&model.theory, &own, false),
            parameters.iter().map(|own| (Op::Local(own.0, 0), own.1.clone())).collect_vec(),
        );
        let term = |expr: &Expr| {
            let bound = parameters.iter().map(|own| (Op::Name(own.0), Expr::leaf(Op::Local(own.0, 0)))).collect();
            Resolver { theory: None, fresh: &mut Fresh::beyond([]), bound }.visit(expr)
        };
        let underived = pairs.par_iter().filter(|(from, to)| rewriter.prove(&term(from), &term(to), &scope).is_none());
        (pairs.len(), underived.map(|(from, to)| format!("{from} = {to}")).collect())
    }
}

fn assert_all_derived(variables: usize) {
    for domain in [Domain::words(variables), Domain::rationals(variables)] {
        let rules = domain.discovered();
        let (count, underived) = domain.underived(&rules.join("\n"));
        println!("{}: {} rules for {count} equalities", domain.ty, rules.len());
        assert!(count > 500 && rules.len() < 50 && underived.is_empty(), "{underived:#?}");
    }
}

#[test]
fn the_rules_derive_every_equality_of_their_size() {
    assert_all_derived(2);
}

#[test]
#[ignore = "slow: it gives figures of the performance page"]
fn with_three_variables() {
    assert_all_derived(3);
}

#[test]
fn the_judge_misses_a_rule_that_is_taken_away() {
    let (_, underived) = Domain::words(1).underived("rule twice: ~~?a => ?a");
    assert!(underived.contains(&"a & a = a".into()) && !underived.contains(&"~~a = a".into()));
}
