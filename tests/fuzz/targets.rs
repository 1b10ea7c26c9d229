//! What must hold for any bytes at all. `tests/fuzz/run` searches for some that break it, and a test feeds in the
//! project's own files, changed at random.

use std::path::{Path, PathBuf};

use pollyanna::inside::compile::{Code, Meter};
use pollyanna::inside::eval::{Cause, Limits, Machine, Native, with_stack};
use pollyanna::inside::induce::{Context, Reading, Table, Unit};
use pollyanna::inside::jobs::{Model, Text};
use pollyanna::inside::learn::Example;
use pollyanna::inside::rewrite::Rules;
use pollyanna::inside::syntax::{
    Diagnostic, Language, Loader, Script, Sources, decode, format, parse_theory, print_items,
};
use pollyanna::inside::theory::{FunctionId, Mentions, Theory, Type};

/// It panics if something is wrong.
pub type Target = fn(&str);

/// Each with its name.
pub const TARGETS: [(&str, Target); 6] = [
    ("theory", theory),
    ("rules", rules),
    ("script", script),
    ("checker", checker),
    ("examples", examples),
    ("table", table),
];

/// Has every kind of type.
const THEORY: &str = "type Suit = clubs | hearts
type Card = {suit: Suit, rank: 1..n}
input n: Int = 5
input scale: Real = 1
observed random dealt(i: 1..3): Card ~ uniform
observed random lucky ~ chance(0.5)
decide play(hand: List<Card>, seen: Facts, mask: U32, wide: U64, keen: Bool) =
  argmin(scale * c.rank + int(keen and known(lucky given seen)) + int(mask) for c in hand)";

/// Runs a target as the program would.
pub fn on_large_stack(target: Target, bytes: &[u8]) {
    with_stack(|| target(&decode(bytes.to_vec())));
}

fn limits() -> Limits {
    Limits { ticks: 20_000, memory: 4 << 20, charge_setup: true, ..Limits::default() }
}

fn draw(mistakes: &[Diagnostic], sources: &Sources) {
    mistakes.iter().take(5).for_each(|mistake| assert!(mistake.render(sources).contains("error")));
}

/// Text that parses can be formatted, and a second time changes nothing.
fn formats(text: &str, language: Language) {
    let mut sources = Sources::default();
    let file = sources.add("input", text);
    match format(&sources, file, language) {
        Ok(once) => {
            let file = sources.add("once", &*once);
            assert_eq!(format(&sources, file, language), Ok(once));
        }
        Err(mistakes) => {
            assert!(!mistakes[0].message.contains("if formatted"), "{mistakes:?}");
            draw(&mistakes, &sources);
        }
    }
}

fn theory(text: &str) {
    formats(text, Language::Theory);
    let (mut sources, mut mistakes) = (Sources::default(), Vec::new());
    let file = sources.add("input", text);
    let items = parse_theory(&sources, file, &mut mistakes);
    if mistakes.is_empty() {
        let file = sources.add("printed", print_items(&items));
        assert!(parse_theory(&sources, file, &mut mistakes) == items, "{} {mistakes:?}", sources.text(file));
    }
}

fn rules(text: &str) {
    formats(text, Language::Rules);
    let mut model = Model::parse("", THEORY).unwrap();
    let (file, mut mistakes) = (model.sources.add("input", text), Vec::new());
    Rules::default().add(&model.sources, file, Some(&model.theory), &mut mistakes);
    draw(&mistakes, &model.sources);
}

fn script(text: &str) {
    /// Every file has this text.
    struct Same<'s>(&'s str);
    impl Loader for Same<'_> {
        fn read(&mut self, path: &Path) -> std::io::Result<(PathBuf, String)> {
            Ok((path.into(), self.0.into()))
        }
    }
    formats(text, Language::Script);
    let mut sources = Sources::default();
    let mistakes = Script::load(Path::new("input"), &mut Same(text), &mut sources).err().unwrap_or_default();
    draw(&mistakes, &sources);
}

/// What an editor asks can be answered, and what passes the checker runs alike on both back ends.
fn checker(text: &str) {
    let (mut sources, mut mistakes) = (Sources::default(), Vec::new());
    let file = sources.add("input", text);
    let (theory, more) = Theory::check_in_part(parse_theory(&sources, file, &mut mistakes));
    mistakes.extend(more);
    draw(&mistakes, &sources);
    let mut mentions = Mentions::of(&theory);
    theory.items.iter().for_each(|item| drop(mentions.in_item(item)));
    if !mistakes.is_empty() {
        return;
    }
    let is_closed = |id: &FunctionId| {
        theory.function(*id).parameters.is_empty() && theory.definitions_of_variables().all(|own| own != *id)
    };
    let closed: Vec<_> = (0..theory.functions.len()).map(FunctionId).filter(is_closed).collect();
    let is_table = |id: &FunctionId| theory.decisions.iter().any(|decision| decision.table == *id);
    let is_alternative = |id: &FunctionId| theory.variable_id(theory.function(*id).name).is_some();
    let closed: Vec<_> = closed.into_iter().filter(|id| !is_table(id) && !is_alternative(id)).collect();
    let code = Code::compile(&theory, &closed, Meter::Total).unwrap();
    let mut machines = [None, Some(&code as &dyn Native)].map(|native| Machine::new(&theory, native, limits()));
    for id in closed {
        let results = machines.each_mut().map(|machine| machine.evaluate(id, &[]));
        if results
            .iter()
            .all(|own| own.as_ref().err().is_none_or(|fault| matches!(fault.cause, Cause::Mistake | Cause::NoRange)))
        {
            let [interpreted, compiled] = results.map(|own| own.map_err(|fault| fault.diagnostic));
            assert_eq!(interpreted, compiled);
            compiled.iter().for_each(|value| drop(theory.show(value, &theory.function(id).result)));
        }
    }
}

/// An example that is accepted can be scored, and its values can be written and read again.
fn examples(text: &str) {
    thread_local!(static MODEL: Model = Model::parse("", THEORY).unwrap());
    MODEL.with(|model| {
        let (theory, decision) = (&model.theory, model.theory.decisions[0]);
        let mut machine = Machine::new(theory, None, limits());
        for line in (Text { name: "input".into(), text: text.into() }).lines() {
            if let Ok(fields) = line.fields() {
                let slowly = theory.read_situation(Some(decision.table), &fields, &Vec::new()).ok();
                assert_eq!(theory.parse_situation(decision.table, line.text, &Vec::new()), slowly);
            }
            let scored = line.fields().and_then(|fields| {
                let Example { situation, label } = Example::read(theory, decision, &fields, &Vec::new())?;
                for (value, (_, ty)) in situation.arguments.iter().zip(&theory.function(decision.table).parameters) {
                    let json = theory.to_json(value, ty);
                    assert_eq!(theory.to_json(&theory.read_named("", &json, ty).unwrap(), ty), json);
                }
                let answer = machine.decide(decision, &situation).map_err(|fault| fault.diagnostic)?;
                label.check(theory, decision, &answer).map_err(|fault| fault.diagnostic)?;
                Ok((label.error(decision, &answer), label.regret(decision, &answer).unwrap_or(0.0)))
            });
            match scored {
                Ok((error, regret)) => assert!((0.0..=1.0).contains(&error) && regret >= 0.0 && regret.is_finite()),
                Err(mistake) => assert!(line.report(model, mistake).contains("error")),
            }
        }
    });
}

/// A table that is accepted has whole rows of finite numbers.
fn table(text: &str) {
    let (mut sources, mut theory) = (Sources::default(), Theory::default());
    let (file, context) = (sources.add("input", text), Context::new(&mut theory, Vec::new()));
    for (target, ty) in [(None, None), (Some("y"), None), (Some("y"), Some(Type::U32))] {
        match Table::read(&sources, file, &Reading { target, ty, ..Reading::default() }, &context) {
            Ok(table) => {
                for column in table.columns() {
                    assert!(
                        column.words.len() == table.spans.len()
                            && (0..table.rows()).all(|row| column.number(row).is_finite())
                    );
                    let name = sources.add("name", column.name.as_str());
                    assert!(
                        pollyanna::inside::syntax::parse_expr(&sources, name).is_ok(),
                        "a column is called `{}`",
                        column.name
                    );
                    column.unit.iter().for_each(|unit| drop(Unit::parse(unit)));
                }
                draw(table.check_consistent(&context, None).err().as_slice(), &sources);
            }
            Err(mistake) => draw(&[mistake], &sources),
        }
    }
}
