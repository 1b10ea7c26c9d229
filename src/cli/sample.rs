//! `sample`.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rayon::prelude::*;

use super::{Verdict, say};
use crate::eval::Machine;
use crate::jobs::{Model, Options, Timer, compiled, roots};

/// How many draws a thread makes at a time, and how many such runs there are between writes.
const RUN: u64 = 256;
const RUNS: usize = 256;

pub fn sample(path: &Path, text: &str, count: u64, options: &Options) -> Verdict {
    let mut model = Model::load(path)?;
    let function = model.add_draws(text)?;
    let (theory, settings) = (&model.theory, options.settings(&model)?);
    let code = compiled(theory, &roots(theory, &[], true), options)?;
    let ty = theory.function(function).result.outcome().expect("it is a list of outcomes");
    let worker = || {
        let limits = options.limits_for_answers();
        (
            Timer::new(options.time_limit(), &limits.stop),
            Machine::new(theory, code.as_ref().map(|code| code as _), limits),
        )
    };
    let (pool, workers) = (options.pool()?, (0..options.threads()).map(|_| Mutex::new(worker())).collect_vec());
    let run = |first: u64| {
        let mut worker =
            workers[rayon::current_thread_index().unwrap_or(0)].lock().unwrap_or_else(PoisonError::into_inner);
        let ((timer, machine), mut lines) = (&mut *worker, Vec::new());
        timer.start();
        let drawn = machine.draws(function, &settings, first..count.min(first.saturating_add(RUN)), |value| {
            timer.start();
            serde_json::to_writer(&mut lines, &theory.typed(&value, ty)).expect("every value has a form in JSON");
            lines.push(b'\n');
        });
        drawn.map(|()| lines).map_err(|fault| model.error(timer.explain(*fault)))
    };
    for firsts in &(0..count).step_by(RUN as usize).chunks(RUNS) {
        let firsts = firsts.collect_vec();
        let runs: Vec<_> = pool.install(|| firsts.into_par_iter().map(run).collect());
        runs.into_iter().try_for_each(|lines| say(lines?))?;
    }
    Ok(true)
}
