//! Answers the situations on standard input, for `run`, `label` and executables.

use std::io::{self, BufRead, BufReader};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::args::Options;
use super::estimate::{Estimate, Estimator};
use super::lines::{Line, lines};
use super::watch::Timer;
use super::{Verdict, label, note, run, say};
use crate::eval::{Answer, Cause, Limits, Machine, Native, Run};
use crate::syntax::{Diagnostic, Name};
use crate::theory::{Decision, Entry, Situation, Value};
use crate::{Error, Model};

const INPUT: &str = "<stdin>";
const BUFFER: usize = 1 << 20;

pub struct Server<'s> {
    pub model: &'s Model,
    pub entry: Entry,
    pub native: Option<&'s dyn Native>,
    pub settings: Vec<(Name, Value)>,
    pub style: Style,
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

struct Worker<'s> {
    machine: Machine<'s>,
    limits: Limits,
    timer: Timer,
}

pub enum Reply {
    Answer(Json),
    /// The line is at fault, and those after it can still be answered.
    Refusal(Diagnostic),
    /// A limit was reached, as it would be again.
    Abandon(Diagnostic),
}

impl<'s> Server<'s> {
    /// Takes whatever whole lines have arrived, answers them on all threads, and flushes before it waits for more.
    pub fn serve(&self, options: &Options) -> Verdict {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin().lock());
        let (mut input, mut crew) = (BufReader::with_capacity(BUFFER, decoded), Crew::default());
        let (mut next_line, mut all_well) = (1, true);
        while let Some(text) = arrived(&mut input).map_err(Error::file("read", "standard input"))? {
            let batch: Vec<_> = lines(INPUT, next_line, &text).collect();
            next_line += text.lines().count();
            all_well &= self.write(&batch, self.replies(&mut crew, &batch, options)?)?;
        }
        Ok(all_well)
    }

    fn wants_errors(&self) -> bool {
        !matches!((&self.style, self.entry), (Style::Answer { with_values: false }, Entry::Decision(_)))
    }

    /// The threads share out the lines; or where worlds are sampled and counted, each line's worlds.
    pub fn replies(&self, crew: &mut Crew<'s>, batch: &[Line], options: &Options) -> Result<Vec<Reply>, Error> {
        let is_sampled = options.samples.is_some() || self.wants_errors() && self.model.theory.samples();
        let count = if is_sampled || batch.len() <= 1 { 1 } else { options.threads() };
        crew.workers.resize_with(crew.workers.len().max(count), || self.worker(options));
        if crew.pool.is_none() && (is_sampled || count > 1) {
            crew.pool = Some(options.pool()?);
        }
        Ok(match &crew.pool {
            Some(pool) if count > 1 => pool.install(|| self.share_out(&mut crew.workers, batch, None)),
            pool => self.share_out(&mut crew.workers[..1], batch, pool.as_ref().filter(|_| is_sampled)),
        })
    }

    /// Returns whether every line was answered. One that is refused has no example, but has an answer that says why.
    pub fn write(&self, batch: &[Line], replies: Vec<Reply>) -> Verdict {
        let (mut out, mut all_well) = (String::new(), true);
        for (line, reply) in batch.iter().zip(replies) {
            match reply {
                Reply::Answer(answer) => out += &format!("{answer}\n"),
                Reply::Refusal(mistake) => {
                    all_well = false;
                    out.extend(
                        matches!(self.style, Style::Answer { .. })
                            .then(|| format!("{}\n", json!({"error": mistake.message}))),
                    );
                    note(line.report(self.model, mistake));
                }
                Reply::Abandon(mistake) => return say(out).and(Err(Error::Mistakes(line.report(self.model, mistake)))),
            }
        }
        match &self.style {
            Style::Label(bar) => bar.suspend(|| say(out)),
            Style::Answer { .. } => say(out),
        }
        .map(|()| all_well)
    }

    fn worker(&self, options: &Options) -> Worker<'s> {
        let limits = options.limits_for_answers();
        Worker {
            timer: Timer::new(options.time_limit(), &limits.stop),
            machine: Machine::new(&self.model.theory, self.native, limits.clone()),
            limits,
        }
    }

    /// The replies in order, up to at least the first that abandons the run.
    fn share_out(&self, workers: &mut [Worker], batch: &[Line], samplers: Option<&ThreadPool>) -> Vec<Reply> {
        let (next, abandoned) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = |worker: &mut Worker| {
            let mut replies = Vec::new();
            while !abandoned.load(Ordering::Relaxed) {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(line) = batch.get(index) else { break };
                let reply = self.reply(worker, line, samplers);
                if let Style::Label(bar) = &self.style {
                    bar.inc(1);
                }
                abandoned.fetch_or(matches!(reply, Reply::Abandon(_)), Ordering::Relaxed);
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
        let theory = &self.model.theory;
        let situation = match line
            .fields()
            .and_then(|fields| theory.read_situation(self.entry.function(), &fields, &self.settings))
        {
            Ok(situation) => situation,
            Err(mistake) => return Reply::Refusal(mistake),
        };
        worker.timer.start();
        let answer = self.answer(worker, line, &situation, samplers);
        match answer {
            Ok(answer) => Reply::Answer(answer),
            Err(fault) if matches!(fault.cause, Cause::Stopped | Cause::OutOfMemory) => {
                Reply::Abandon(worker.timer.explain(*fault))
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
    ) -> Run<Json> {
        let (theory, is_label) = (&self.model.theory, matches!(self.style, Style::Label(_)));
        let answer = match self.entry {
            Entry::Decision(decision) => {
                let estimate = self.estimate(worker, samplers, |machine| machine.decide(decision, situation))?;
                if is_label {
                    label::of_decision(theory, decision, &estimate)
                } else {
                    self.choice(decision, &estimate)
                }
            }
            Entry::Function(id) => {
                let (estimate, ty) = (
                    self.estimate(worker, samplers, |machine| machine.value_in(id, situation))?,
                    &theory.function(id).result,
                );
                let mut answer = json!({"value": theory.to_json(&estimate.value, ty)});
                if estimate.is_sampled() {
                    answer["standard_error"] = run::standard_errors(theory, ty, &estimate);
                }
                answer
            }
        };
        Ok(if is_label { label::example(line, answer) } else { answer })
    }

    fn choice(&self, decision: Decision, estimate: &Estimate<Answer>) -> Json {
        let (theory, answer) = (&self.model.theory, &estimate.value);
        let (option, value) = theory.table_types(decision);
        let best: Vec<_> = answer.best.iter().map(|&at| theory.to_json(&answer.options[at], option)).collect();
        let mut reply = json!({"choice": best[0], "best": best});
        if self.wants_errors() {
            reply["options"] = answer.options.iter().map(|each| theory.to_json(each, option)).collect();
            reply["values"] = answer.values.iter().map(|each| theory.to_json(each, value)).collect();
        }
        if estimate.is_sampled() {
            reply["standard_errors"] = label::standard_errors(estimate);
        }
        reply
    }
}

/// Waits for a line, and returns it with all the whole lines that came along with it.
fn arrived(input: &mut BufReader<impl io::Read>) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    input.read_until(b'\n', &mut bytes)?;
    let whole = memchr::memrchr(b'\n', input.buffer()).map_or(0, |end| end + 1);
    bytes.extend_from_slice(&input.buffer()[..whole]);
    input.consume(whole);
    // Checking is many times faster than the lossy conversion.
    let text =
        String::from_utf8(bytes).unwrap_or_else(|faulty| String::from_utf8_lossy(faulty.as_bytes()).into_owned());
    Ok(Some(text).filter(|text| !text.is_empty()))
}
