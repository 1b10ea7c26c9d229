//! Compiled code equals the interpreter: in values, in errors and in ticks.

use pollyanna::inside::compile::{Code, Meter};
use pollyanna::inside::derive::{Policy, Recursion, Strategy, Table};
use pollyanna::inside::eval::{Limits, Machine, with_stack};
use pollyanna::inside::jobs::Model;
use pollyanna::inside::learn::Example;
use pollyanna::inside::syntax::print_items;

use crate::generate::{THEORY, expressions};
use crate::support::{evaluate, model, project, read};

#[test]
fn on_random_expressions() {
    let (mut values, mut errors) = (0, 0);
    for expr in expressions(1, 1500) {
        let mut model = model(THEORY);
        assert!(model.add_expression(&expr).is_ok(), "{expr} is not well typed");
        *if evaluate(&mut model, &expr).is_ok() { &mut values } else { &mut errors } += 1;
    }
    assert!(values > 700 && errors > 100, "{values} values and {errors} errors");
}

#[test]
fn on_derived_theories_of_hearts() {
    let mut hearts = Model::load(&project("domains/hearts/hearts.theory")).unwrap();
    let (rules, decision) = (hearts.rules(&[]).unwrap(), hearts.theory.decision(None).unwrap());
    let lines = read("domains/hearts/examples.jsonl");
    let example = |line| {
        Example::read(
            &hearts.theory,
            decision,
            serde_json::from_str::<serde_json_borrow::Value>(line).unwrap().as_object().unwrap(),
            &Vec::new(),
        )
        .unwrap()
    };
    // Late in a game, so that few tricks are left to sum over.
    let examples: Vec<_> = lines.lines().skip(41).take(6).map(example).collect();
    let mut table = Table::new(&hearts.theory, &rules, decision, Strategy::A);
    for policy in [Policy::PLAIN, Policy { depth: 2, recursion: Recursion::Cut, ..Policy::PLAIN }, Policy::RICH] {
        let text = with_stack(|| {
            let root = table.default_choice(Table::ROOT, &[], policy);
            print_items(&table.derive(root).items)
        });
        let theory = model(&text).theory;
        let decision = theory.decision(None).unwrap();
        let code = |meter| Code::compile(&theory, &[decision.table], meter).unwrap();
        let (plain, total, by_category) = (code(Meter::Off), code(Meter::Total), code(Meter::ByCategory));
        let mut machines = [None, Some(&plain), Some(&total), Some(&by_category)]
            .map(|code| Machine::new(&theory, code.map(|code| code as _), Limits::default()));
        for example in &examples {
            let answers = machines.each_mut().map(|machine| machine.decide(decision, &example.situation).unwrap());
            assert!(answers.iter().all(|answer| *answer == answers[0]), "{text}");
            assert_eq!(machines[3].clock(), machines[0].clock());
            assert_eq!(machines[2].clock().iter().sum::<u64>(), machines[0].clock().iter().sum::<u64>());
        }
    }
}

#[test]
fn the_clock_counts_by_category() {
    let mut model = model("observed random x: 1..2 ~ uniform  const g = facts(x == 2)  memo fn f(k: Int): Int = k * k");
    let function =
        model.add_expression("if known(x given g) then sum(f(value(x given g)) for i in 1..3) else 0").unwrap();
    let mut machine = Machine::new(&model.theory, None, Limits::default());
    machine.evaluate(function, &[]).unwrap();
    // Three calls and three steps of the loop; three additions and one product; one `if`, one `known`, three `value`s
    // and three look-ups.
    assert_eq!(machine.clock(), [3, 3, 4, 1, 1, 3, 3]);
}

#[test]
fn a_long_loop_reuses_its_memory() {
    let mut model = model("fn width(k: Int): Int = len([k + j for j in 1..100])");
    let function = model.add_expression("sum(width(k) + len([k, k]) for k in 1..20000)").unwrap();
    let code = Code::compile(&model.theory, &[function], Meter::Off).unwrap();
    for native in [None, Some(&code as _)] {
        let mut machine = Machine::new(&model.theory, native, Limits { memory: 64 << 10, ..Limits::default() });
        assert_eq!(machine.evaluate(function, &[]).unwrap().number(), 2_040_000.0);
    }
}

#[test]
fn on_functions_too_large_to_compile_as_others_are() {
    for count in [40, 300, 4000] {
        let calls: Vec<_> = (0..count).map(|k| format!("half(n + {k})")).collect();
        let mut model = model(&format!("fn half(k: Int) = k div 2  fn all(n: Int) = [{}]", calls.join(", ")));
        assert_eq!(evaluate(&mut model, "sum(all(1))"), Ok((count * count / 4).into()));
    }
}
