//! Answers situations, or labels them, on all threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use indicatif::ProgressBar;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::estimate::{Estimate, Estimator, standard_errors};
use super::{Line, Model, Options, Timer, labelling};
use crate::Error;
use crate::compile::Code;
use crate::eval::{Answer, Cause, Limits, Machine, Native, Run};
use crate::syntax::Diagnostic;
use crate::theory::{Decision, Entry, Inputs, Situation, Theory, Typed, Value};

pub struct Server<'s> {
    pub model: &'s Model,
    pub style: Style,
    entry: Entry,
    native: Option<&'s dyn Native>,
    settings: Inputs,
    options: &'s Options,
    /// Whether worlds are sampled and counted, so that the threads share out each line's worlds and not the lines.
    is_sampled: bool,
}

pub enum Style {
    Answer {
        with_values: bool,
    },
    /// The situation itself with a label, and a step of this bar.
    Label(ProgressBar),
}

/// The machines and threads that have been needed so far.
#[derive(Default)]
pub struct Crew<'s> {
    workers: Vec<Worker<'s>>,
    pool: Option<ThreadPool>,
}

impl Crew<'_> {
    /// The system is asked only until there is a pool.
    fn threads(&self, options: &Options) -> usize {
        self.pool.as_ref().map_or_else(|| options.threads(), ThreadPool::current_num_threads)
    }
}

struct Worker<'s> {
    machine: Machine<'s>,
    limits: Limits,
    timer: Timer,
}

pub enum Reply {
    /// As JSON.
    Answer(String),
    /// The line is at fault.
    Refusal(Diagnostic),
    /// The time or the memory ran out.
    OverLimit(Diagnostic),
}

#[derive(Serialize)]
struct Choice<'c> {
    choice: Typed<'c>,
    best: Vec<Typed<'c>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    options: Option<Vec<Typed<'c>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Vec<Typed<'c>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standard_errors: Option<Json>,
}

impl<'s> Server<'s> {
    pub fn new(
        model: &'s Model,
        entry: Entry,
        code: Option<&'s Code>,
        style: Style,
        options: &'s Options,
    ) -> Result<Self, Error> {
        let (native, settings) = (code.map(|code| code as _), options.settings(model)?);
        let server = Server { model, style, entry, native, settings, options, is_sampled: false };
        Ok(Server {
            is_sampled: options.samples.is_some() || server.wants_errors() && model.theory.samples(),
            ..server
        })
    }

    fn wants_errors(&self) -> bool {
        !matches!((&self.style, self.entry), (Style::Answer { with_values: false }, Entry::Decision(_)))
    }

    /// The replies in order. They end soon after one that is over a limit, since more may be and each takes long.
    pub fn replies(&self, crew: &mut Crew<'s>, batch: &[Line]) -> Result<Vec<Reply>, Error> {
        let count = if self.is_sampled || batch.len() <= 1 { 1 } else { crew.threads(self.options) };
        crew.workers.resize_with(crew.workers.len().max(count), || self.worker());
        if crew.pool.is_none() && (self.is_sampled || count > 1) {
            crew.pool = Some(self.options.pool()?);
        }
        Ok(match &crew.pool {
            Some(pool) if count > 1 => pool.install(|| self.share_out(&mut crew.workers, batch, None)),
            pool => self.share_out(&mut crew.workers[..1], batch, pool.as_ref().filter(|_| self.is_sampled)),
        })
    }

    fn worker(&self) -> Worker<'s> {
        let limits = self.options.limits_for_answers();
        Worker {
            timer: Timer::new(self.options.time_limit(), &limits.stop),
            machine: Machine::new(&self.model.theory, self.native, limits.clone()),
            limits,
        }
    }

    fn share_out(&self, workers: &mut [Worker], batch: &[Line], samplers: Option<&ThreadPool>) -> Vec<Reply> {
        let (next, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = |worker: &mut Worker| {
            let mut replies = Vec::new();
            while !is_over.load(Ordering::Relaxed) {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(line) = batch.get(index) else { break };
                let reply = self.reply(worker, line, samplers);
                if let Style::Label(bar) = &self.style {
                    bar.inc(1);
                }
                is_over.fetch_or(matches!(reply, Reply::OverLimit(_)), Ordering::Relaxed);
                replies.push((index, reply));
            }
            replies
        };
        let mut replies =
            if let [only] = workers { work(only) } else { workers.par_iter_mut().flat_map_iter(work).collect() };
        replies.sort_by_key(|reply| reply.0);
        replies.into_iter().map(|reply| reply.1).collect()
    }

    fn reply(&self, worker: &mut Worker, line: &Line, samplers: Option<&ThreadPool>) -> Reply {
        let (theory, function) = (&self.model.theory, self.entry.function());
        let slowly = || line.fields().and_then(|fields| theory.read_situation(Some(function), &fields, &self.settings));
        let quickly = (!line.is_too_long()).then(|| theory.parse_situation(function, line.text, &self.settings));
        let situation = match quickly.flatten().map_or_else(slowly, Ok) {
            Ok(situation) => situation,
            Err(mistake) => return Reply::Refusal(mistake),
        };
        worker.timer.start();
        let answer = self.answer(worker, line, &situation, samplers);
        match answer {
            Ok(answer) => Reply::Answer(answer),
            Err(fault) if matches!(fault.cause, Cause::Stopped | Cause::OutOfMemory) => {
                Reply::OverLimit(worker.timer.explain(*fault))
            }
            Err(fault) => Reply::Refusal(fault.diagnostic),
        }
    }

    fn estimate<T: Send>(
        &self,
        worker: &mut Worker,
        samplers: Option<&ThreadPool>,
        work: impl Fn(&mut Machine) -> Run<T> + Sync,
    ) -> Run<Estimate<T>> {
        match samplers {
            Some(pool) => Estimator { theory: &self.model.theory, native: self.native, limits: &worker.limits, pool }
                .run(self.wants_errors(), work),
            None => work(&mut worker.machine).map(Estimate::exact),
        }
    }

    fn answer(
        &self,
        worker: &mut Worker,
        line: &Line,
        situation: &Situation,
        samplers: Option<&ThreadPool>,
    ) -> Run<String> {
        let (theory, is_label) = (&self.model.theory, matches!(self.style, Style::Label(_)));
        let answer = match self.entry {
            Entry::Decision(decision) if !self.wants_errors() && samplers.is_none() => {
                return Ok(Choice::among(theory, decision, &worker.machine.choose(decision, situation)?).json());
            }
            Entry::Decision(decision) => {
                let estimate = self.estimate(worker, samplers, |machine| machine.decide(decision, situation))?;
                if !is_label {
                    return Ok(self.in_full(decision, &estimate).json());
                }
                labelling::of_decision(theory, decision, &estimate)
            }
            Entry::Function(id) => {
                let estimate = self.estimate(worker, samplers, |machine| machine.value_in(id, situation))?;
                let ty = &theory.function(id).result;
                let mut answer = json!({"value": theory.typed(&estimate.value, ty)});
                if estimate.is_sampled() {
                    answer["standard_error"] = standard_errors(theory, ty, &estimate);
                }
                answer
            }
        };
        Ok(if is_label { labelling::example(line, answer) } else { answer }.to_string())
    }

    fn in_full<'c>(&'c self, decision: Decision, estimate: &'c Estimate<Answer>) -> Choice<'c> {
        let (theory, answer) = (&self.model.theory, &estimate.value);
        let (option, value) = theory.table_types(decision);
        let all =
            |values: &'c [_], ty| self.wants_errors().then(|| values.iter().map(|own| theory.typed(own, ty)).collect());
        Choice {
            options: all(&answer.options, option),
            values: all(&answer.values, value),
            standard_errors: estimate.is_sampled().then(|| labelling::standard_errors(estimate)),
            ..Choice::among(theory, decision, answer.best.iter().map(|&at| &answer.options[at]))
        }
    }
}

impl<'c> Choice<'c> {
    fn among(theory: &'c Theory, decision: Decision, best: impl IntoIterator<Item = &'c Value>) -> Self {
        let best: Vec<_> = best.into_iter().map(|own| theory.typed(own, theory.table_types(decision).0)).collect();
        Choice { choice: best[0], best, options: None, values: None, standard_errors: None }
    }

    fn json(&self) -> String {
        serde_json::to_string(self).expect("every value has a form in JSON")
    }
}
