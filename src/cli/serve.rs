//! Answers the situations on standard input, for `run` and for executables.

use std::io::{self, BufRead, BufReader};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::args::Options;
use super::lines::{Line, lines};
use super::watch::Timer;
use super::{Verdict, note, say};
use crate::eval::{Answer, Cause, Machine, Native};
use crate::syntax::{Diagnostic, Name};
use crate::theory::{Decision, Entry, Value};
use crate::{Error, Model};

const INPUT: &str = "<stdin>";
const BUFFER: usize = 1 << 20;

pub struct Server<'s> {
    pub model: &'s Model,
    pub entry: Entry,
    pub native: Option<&'s dyn Native>,
    pub settings: Vec<(Name, Value)>,
    pub with_values: bool,
}

struct Worker<'s> {
    machine: Machine<'s>,
    timer: Timer,
}

enum Reply {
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
        let mut input = BufReader::with_capacity(BUFFER, decoded);
        let (mut workers, mut pool) = (vec![self.worker(options)], None);
        let (mut next_line, mut all_well) = (1, true);
        while let Some(text) = arrived(&mut input).map_err(Error::file("read", "standard input"))? {
            let batch: Vec<_> = lines(INPUT, next_line, &text).collect();
            next_line += text.lines().count();
            if batch.len() > 1 && pool.is_none() && options.threads() > 1 {
                workers.resize_with(options.threads(), || self.worker(options));
                pool = Some(options.pool()?);
            }
            let replies = match pool.as_ref().filter(|_| batch.len() > 1) {
                Some(pool) => pool.install(|| self.share_out(&mut workers, &batch)),
                None => self.share_out(&mut workers[..1], &batch),
            };
            let mut out = String::new();
            for (line, reply) in batch.iter().zip(replies) {
                let answer = match reply {
                    Reply::Answer(answer) => answer,
                    Reply::Refusal(mistake) => {
                        all_well = false;
                        let answer = json!({"error": mistake.message});
                        note(line.report(self.model, mistake));
                        answer
                    }
                    Reply::Abandon(mistake) => {
                        return say(out).and(Err(Error::Mistakes(line.report(self.model, mistake))));
                    }
                };
                out += &format!("{answer}\n");
            }
            say(out)?;
        }
        Ok(all_well)
    }

    fn worker(&self, options: &Options) -> Worker<'s> {
        let limits = options.limits();
        Worker {
            timer: Timer::new(options.time_limit(), &limits.stop),
            machine: Machine::new(&self.model.theory, self.native, limits),
        }
    }

    /// The replies in order, up to at least the first that abandons the run.
    fn share_out(&self, workers: &mut [Worker], batch: &[Line]) -> Vec<Reply> {
        let (next, abandoned) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = |worker: &mut Worker| {
            let mut replies = Vec::new();
            while !abandoned.load(Ordering::Relaxed) {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(line) = batch.get(index) else { break };
                let reply = self.reply(worker, line);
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

    fn reply(&self, worker: &mut Worker, line: &Line) -> Reply {
        let theory = &self.model.theory;
        let situation = match line
            .fields()
            .and_then(|fields| theory.read_situation(self.entry.function(), &fields, &self.settings))
        {
            Ok(situation) => situation,
            Err(mistake) => return Reply::Refusal(mistake),
        };
        worker.timer.start();
        let answer = match self.entry {
            Entry::Decision(decision) => {
                worker.machine.decide(decision, &situation).map(|answer| self.choice(decision, &answer))
            }
            Entry::Function(id) => worker
                .machine
                .value_in(id, &situation)
                .map(|value| json!({"value": theory.to_json(&value, &theory.function(id).result)})),
        };
        match answer {
            Ok(answer) => Reply::Answer(answer),
            Err(fault) if matches!(fault.cause, Cause::Stopped | Cause::OutOfMemory) => {
                Reply::Abandon(worker.timer.explain(*fault))
            }
            Err(fault) => Reply::Refusal(fault.diagnostic),
        }
    }

    fn choice(&self, decision: Decision, answer: &Answer) -> Json {
        let theory = &self.model.theory;
        let (option, value) = theory.table_types(decision);
        let best: Vec<_> = answer.best.iter().map(|&at| theory.to_json(&answer.options[at], option)).collect();
        let mut reply = json!({"choice": best[0], "best": best});
        if self.with_values {
            reply["options"] = answer.options.iter().map(|each| theory.to_json(each, option)).collect();
            reply["values"] = answer.values.iter().map(|each| theory.to_json(each, value)).collect();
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
