//! Runs expressions on both back ends.

use serde_json::Value as Json;

pub use crate::common::{close, files_under, project, read};
use pollyanna::inside::compile::{Code, Meter};
use pollyanna::inside::eval::{Clock, Limits, Machine, Native};
use pollyanna::inside::jobs::Model;
use pollyanna::inside::theory::{FunctionId, Value};

pub fn model(text: &str) -> Model {
    Model::parse("test.theory", text).unwrap()
}

/// An expression's value or its error, and its ticks, on one back end.
fn evaluate_on(model: &Model, function: FunctionId, native: Option<&dyn Native>) -> Result<(Value, Clock), String> {
    let mut machine = Machine::new(&model.theory, native, Limits::default());
    let value = machine.evaluate(function, &[]).map_err(|fault| model.error(fault.diagnostic).report())?;
    Ok((value, machine.clock()))
}

/// An expression's value as JSON, or its error. Compiled code must give just what the interpreter does, ticks and all.
#[track_caller]
pub fn evaluate(model: &mut Model, expr: &str) -> Result<Json, String> {
    let function = model.add_expression(expr).map_err(|error| error.report())?;
    let interpreted = evaluate_on(model, function, None);
    let code = Code::compile(&model.theory, &[function], Meter::ByCategory).unwrap();
    assert_eq!(evaluate_on(model, function, Some(&code)), interpreted, "the back ends differ on {expr}");
    interpreted.map(|(value, _)| model.theory.to_json(&value, &model.theory.function(function).result))
}
