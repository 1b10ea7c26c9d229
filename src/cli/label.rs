//! `label`.

use std::path::Path;

use itertools::Itertools;

use super::{Verdict, note, say, terminal};
use crate::jobs::{Line, Model, Options, Reply, Server, Style, with_labeller};

/// How many lines each thread gets between writes.
const LINES_A_THREAD: usize = 64;

pub fn label(path: &Path, situations: Option<&Path>, options: &Options) -> Verdict {
    let (model, file) = (Model::load(path)?, terminal::data(situations.unwrap_or(Path::new("-")))?);
    let (all, entry) = (file.lines().collect_vec(), model.theory.entry(options.decide.as_deref())?);
    with_labeller(&model, entry, all.len(), options, |server, crew| {
        let mut parts = all.chunks(LINES_A_THREAD * options.threads());
        parts.try_fold(true, |all_well, part| Ok(write(server, part, server.replies(crew, part)?)? && all_well))
    })
}

/// A line that is refused has no example. One that is over a limit ends the run, as the rest are likely to be too.
fn write(server: &Server, lines: &[Line], replies: Vec<Reply>) -> Verdict {
    let (mut out, mut verdict) = (String::new(), Ok(true));
    for (line, reply) in lines.iter().zip(replies) {
        match reply {
            Reply::Answer(example) => out.extend([&example, "\n"]),
            Reply::Refusal(mistake) => {
                verdict = Ok(false);
                note(line.report(server.model, mistake));
            }
            Reply::OverLimit(mistake) => {
                verdict = Err(line.error(server.model, mistake));
                break;
            }
        }
    }
    match &server.style {
        Style::Label(bar) => bar.suspend(|| say(out)),
        Style::Answer { .. } => say(out),
    }
    .and(verdict)
}
