//! `run`.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::figures::figure;
use super::serve::serve;
use super::{Verdict, distribution, say};
use crate::jobs::{Model, Options, Server, Style, compiled, evaluate, standard_errors};

pub fn expression(path: &Path, text: &str, is_random: bool, options: &Options) -> Verdict {
    let mut model = Model::load(path)?;
    let function = if is_random { model.add_outcomes(text) } else { model.add_expression(text) }?;
    let (theory, ty) = (&model.theory, &model.theory.function(function).result);
    let estimate = evaluate(&model, &[function], true, options)?.remove(0).map_err(|mistake| model.error(mistake))?;
    let errors = estimate.is_sampled().then(|| standard_errors(theory, ty, &estimate));
    say(match (ty.outcome().filter(|_| is_random), errors) {
        (_, Some(errors)) if options.json => {
            json!({"value": theory.to_json(&estimate.value, ty), "standard_error": errors}).to_string()
        }
        _ if options.json => json!({"value": theory.to_json(&estimate.value, ty)}).to_string(),
        (Some(ty), _) => distribution::table(theory, ty, &estimate),
        (None, None) => theory.show(&estimate.value, ty),
        (None, Some(Json::Null)) => format!("{} (from samples)", theory.show(&estimate.value, ty)),
        (None, Some(errors)) => {
            let errors = errors.as_f64().map_or(errors.to_string(), |error| figure(error, 2));
            format!("{} (from samples; standard error {errors})", theory.show(&estimate.value, ty))
        }
    } + "\n")?;
    Ok(true)
}

pub fn situations(path: &Path, with_values: bool, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let entry = model.theory.entry(options.decide.as_deref())?;
    let code = compiled(&model.theory, &[entry.function()], options)?;
    serve(&Server::new(&model, entry, code.as_ref(), Style::Answer { with_values }, options)?)
}
