//! `sample`.

use std::path::Path;

use rayon::prelude::*;

use super::{Verdict, say};
use crate::compile::{Code, Meter};
use crate::eval::{Machine, Native};
use crate::jobs::{Model, Options, Timer};

/// How many draws a thread makes at a time, and how many such runs there are between writes.
const RUN: u64 = 256;
const RUNS: u64 = 64;

pub fn sample(path: &Path, text: &str, count: u64, options: &Options) -> Verdict {
    let mut model = Model::load(path)?;
    let function = model.add_draws(text)?;
    let (theory, settings, limits) = (&model.theory, options.settings(&model)?, options.limits_for_answers());
    let roots: Vec<_> = theory.definitions_of_variables().collect();
    let code = (!options.interpret).then(|| Code::compile(theory, &roots, Meter::Off)).transpose()?;
    let ty = theory.function(function).result.outcome().expect("it is a list of outcomes");
    let (pool, timer) = (options.pool()?, Timer::new(options.time_limit(), &limits.stop));
    for first in (0..count).step_by((RUN * RUNS) as usize) {
        let run = |run: u64| {
            let mut machine = Machine::new(theory, code.as_ref().map(|code| code as &dyn Native), limits.clone());
            let draw = |number| {
                timer.start();
                Ok(format!("{}\n", theory.to_json(&machine.sample(function, &settings, number)?, ty)))
            };
            (first + run * RUN..count.min(first + (run + 1) * RUN)).map(draw).collect::<crate::eval::Run<String>>()
        };
        let runs: Vec<_> = pool.install(|| (0..RUNS).into_par_iter().map(run).collect());
        timer.pause();
        runs.into_iter().try_for_each(|lines| say(lines.map_err(|fault| model.error(timer.explain(*fault)))?))?;
    }
    Ok(true)
}
