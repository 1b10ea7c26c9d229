//! `run` and `test`.

use std::path::Path;

use serde_json::json;

use super::args::Options;
use super::serve::Server;
use super::watch::Timer;
use super::{Verdict, note, say};
use crate::compile::{Code, Meter};
use crate::eval::{Machine, Native};
use crate::syntax::{Diagnostic, plural};
use crate::theory::{FunctionId, Theory, Value};
use crate::{Error, Model};

fn compiled<'t>(theory: &'t Theory, roots: &[FunctionId], options: &Options) -> Result<Option<Code<'t>>, Error> {
    Ok((!options.interpret).then(|| Code::compile(theory, roots, Meter::Off)).transpose()?)
}

/// The value of each function, which has no parameters.
fn evaluate(
    theory: &Theory,
    functions: &[FunctionId],
    options: &Options,
) -> Result<Vec<Result<Value, Diagnostic>>, Error> {
    let (code, settings, limits) = (compiled(theory, functions, options)?, options.settings(theory)?, options.limits());
    let timer = Timer::new(options.time_limit(), &limits.stop);
    let mut machine = Machine::new(theory, code.as_ref().map(|code| code as &dyn Native), limits);
    let value = |&function: &FunctionId| {
        timer.start();
        machine.evaluate(function, &settings).map_err(|fault| timer.explain(*fault))
    };
    Ok(functions.iter().map(value).collect())
}

pub fn expression(path: &Path, text: &str, options: &Options) -> Verdict {
    let mut model = Model::load(path)?;
    let function = model.add_expression(text)?;
    let (theory, ty) = (&model.theory, &model.theory.function(function).result);
    let value = evaluate(theory, &[function], options)?.remove(0).map_err(|mistake| model.error(mistake))?;
    say(if options.json { json!({"value": theory.to_json(&value, ty)}).to_string() } else { theory.show(&value, ty) }
        + "\n")?;
    Ok(true)
}

pub fn situations(path: &Path, with_values: bool, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let (entry, settings) = (model.theory.entry(options.decide.as_deref())?, options.settings(&model.theory)?);
    let code = compiled(&model.theory, &[entry.function()], options)?;
    Server { model: &model, entry, native: code.as_ref().map(|code| code as &dyn Native), settings, with_values }
        .serve(options)
}

pub fn tests(path: &Path, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let tests = &model.theory.tests;
    let results = evaluate(&model.theory, &tests.iter().map(|test| test.condition).collect::<Vec<_>>(), options)?;
    let (mut text, mut rows, mut failed) = (String::new(), Vec::new(), 0);
    for (test, result) in tests.iter().zip(results) {
        let mistake = match result {
            Ok(Value::Word(1)) => None,
            Ok(_) => Some(Diagnostic::new(
                model.theory.function(test.condition).body.span,
                format!("\"{}\" is false", test.text),
            )),
            Err(mistake) => Some(mistake.also_at(test.span, "in this test")),
        };
        text += &format!("{} {}\n", if mistake.is_none() { "ok    " } else { "FAILED" }, test.text);
        rows.push(json!({"name": test.text, "passed": mistake.is_none()}));
        failed += usize::from(mistake.is_some());
        mistake.into_iter().for_each(|mistake| note(mistake.render(&model.sources)));
    }
    let passed = tests.len() - failed;
    say(match options.json {
        true => format!("{}\n", json!({"passed": passed, "failed": failed, "tests": rows})),
        false => format!("{text}{}: {passed} passed, {failed} failed\n", plural(tests.len(), "test")),
    })?;
    Ok(failed == 0)
}
