//! `run`.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::args::Options;
use super::estimate::{Estimate, Estimator};
use super::figures::figure;
use super::serve::{Server, Style};
use super::watch::Timer;
use super::{Verdict, distribution, say};
use crate::compile::{Code, Lazy, Meter};
use crate::eval::{Machine, Native};
use crate::syntax::Diagnostic;
use crate::theory::{FunctionId, Theory, Type, Value};
use crate::{Error, Model};

pub fn compiled<'t>(theory: &'t Theory, roots: &[FunctionId], options: &Options) -> Result<Option<Code<'t>>, Error> {
    let sampled = theory.definitions_of_variables().filter(|_| options.samples.is_some());
    let roots: Vec<_> = roots.iter().copied().chain(sampled).collect();
    Ok((!options.interpret).then(|| Code::compile(theory, &roots, Meter::Off)).transpose()?)
}

/// The value of each function, which has no parameters.
pub fn evaluate(
    theory: &Theory,
    functions: &[FunctionId],
    with_errors: bool,
    options: &Options,
) -> Result<Vec<Result<Estimate<Value>, Diagnostic>>, Error> {
    let (settings, limits, is_sampled) =
        (options.settings(theory)?, options.limits_for_answers(), options.samples.is_some() || theory.samples());
    let code = is_sampled.then(|| compiled(theory, functions, options)).transpose()?.flatten();
    let lazy = (!is_sampled && !options.interpret).then(|| Lazy::new(theory, functions));
    let (timer, native) = (
        Timer::new(options.time_limit(), &limits.stop),
        code.as_ref().map(|code| code as &dyn Native).or(lazy.as_ref().map(|lazy| lazy as _)),
    );
    let pool = is_sampled.then(|| options.pool()).transpose()?;
    let mut machine = Machine::new(theory, native, limits.clone());
    let value = |&function: &FunctionId| {
        timer.start();
        let work = |machine: &mut Machine| machine.evaluate(function, &settings);
        let estimate = match &pool {
            Some(pool) => Estimator { theory, native, limits: &limits, pool }.run(with_errors, work),
            None => work(&mut machine).map(Estimate::exact),
        };
        estimate.map_err(|fault| timer.explain(*fault))
    };
    Ok(functions.iter().map(value).collect())
}

pub fn expression(path: &Path, text: &str, is_random: bool, options: &Options) -> Verdict {
    let mut model = Model::load(path)?;
    let function = if is_random { model.add_outcomes(text) } else { model.add_expression(text) }?;
    let (theory, ty) = (&model.theory, &model.theory.function(function).result);
    let estimate = evaluate(theory, &[function], true, options)?.remove(0).map_err(|mistake| model.error(mistake))?;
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

/// In the shape of the value. Those of outcomes are found by their values, since a batch may have had one to itself.
pub fn standard_errors(theory: &Theory, ty: &Type, estimate: &Estimate<Value>) -> Json {
    let is_distribution = ty.outcome().is_some() && estimate.value.parts().is_sorted();
    if is_distribution {
        let error = |own: &Value| estimate.standard_error(|all| Some(distribution::chance_of(&own.parts()[0], all)));
        return estimate.value.parts().iter().map(|own| json!({"value": null, "chance": error(own)})).collect();
    }
    let partial = estimate.partial.iter().map(|own| Some(theory.to_json(own.as_ref()?, ty))).collect();
    Estimate { value: theory.to_json(&estimate.value, ty), partial }.standard_errors()
}

pub fn situations(path: &Path, with_values: bool, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let (entry, settings) = (model.theory.entry(options.decide.as_deref())?, options.settings(&model.theory)?);
    let code = compiled(&model.theory, &[entry.function()], options)?;
    Server {
        model: &model,
        entry,
        native: code.as_ref().map(|code| code as &dyn Native),
        settings,
        style: Style::Answer { with_values },
    }
    .serve(options)
}
