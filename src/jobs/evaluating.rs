//! The values of expressions, in machine code where that pays.

use super::estimate::{Estimate, Estimator};
use super::{Model, Options, Timer};
use crate::Error;
use crate::compile::{Code, Lazy, Meter, is_interpreted};
use crate::eval::{Machine, Native};
use crate::syntax::Diagnostic;
use crate::theory::{FunctionId, Theory, Value};

/// What to compile in order to run `functions`.
pub fn roots(theory: &Theory, functions: &[FunctionId], may_sample: bool) -> Vec<FunctionId> {
    let gains = |id: &FunctionId| may_sample && !is_interpreted(&theory.function(*id).body);
    functions.iter().copied().chain(theory.definitions_of_variables().filter(gains)).collect()
}

/// `None` under `--interpret`.
pub fn compiled<'t>(
    theory: &'t Theory,
    functions: &[FunctionId],
    options: &Options,
) -> Result<Option<Code<'t>>, Error> {
    let roots = roots(theory, functions, options.samples.is_some());
    Ok((!options.interpret).then(|| Code::compile(theory, &roots, Meter::Off)).transpose()?)
}

/// The value of each function, which has no parameters.
pub fn evaluate(
    model: &Model,
    functions: &[FunctionId],
    with_errors: bool,
    options: &Options,
) -> Result<Vec<Result<Estimate<Value>, Diagnostic>>, Error> {
    let theory = &model.theory;
    let (settings, limits, is_sampled) =
        (options.settings(model)?, options.limits_for_answers(), options.samples.is_some() || theory.samples());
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
