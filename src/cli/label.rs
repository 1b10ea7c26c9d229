//! `label`: from situations to examples.

use std::path::Path;

use indicatif::ProgressBar;
use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use super::args::Options;
use super::estimate::Estimate;
use super::lines::{Line, lines};
use super::run::compiled;
use super::serve::{Crew, Reply, Server, Style};
use super::watch::progress_bar;
use super::{Verdict, note, standard_input};
use crate::eval::{Answer, Native};
use crate::learn::Label;
use crate::model::read_text;
use crate::syntax::plural;
use crate::theory::LABELS;
use crate::theory::{Decision, Entry, Theory};
use crate::{Error, Model};

/// A sampled option is good if it is within this many standard errors of the best.
const GOOD_WITHIN: f64 = 3.0;

/// How many lines each thread gets between writes.
const LINES_A_THREAD: usize = 16;

pub fn label(path: &Path, situations: Option<&Path>, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let (file, text) = match situations.filter(|path| *path != Path::new("-")) {
        Some(path) => (path.display().to_string(), read_text(path)?),
        None => ("<stdin>".into(), standard_input()?),
    };
    let (all, entry) = (lines(&file, 1, &text).collect_vec(), model.theory.entry(options.decide.as_deref())?);
    with_server(&model, entry, all.len(), options, |server, crew| {
        let mut parts = all.chunks(LINES_A_THREAD * options.threads());
        parts.try_fold(true, |all_well, part| Ok(server.write(part, server.replies(crew, part, options)?)? && all_well))
    })
}

fn with_server<T>(
    model: &Model,
    entry: Entry,
    count: usize,
    options: &Options,
    work: impl for<'s> FnOnce(&Server<'s>, &mut Crew<'s>) -> Result<T, Error>,
) -> Result<T, Error> {
    let (code, bar) =
        (compiled(&model.theory, &[entry.function()], options)?, progress_bar().with_message("labelling"));
    bar.set_length(count as u64);
    let (native, settings) = (code.as_ref().map(|code| code as &dyn Native), options.settings(&model.theory)?);
    work(
        &Server { model, entry, native, settings, style: Style::Label(ProgressBar::clone(&bar)) },
        &mut Crew::default(),
    )
}

/// The text of a file of examples, with each situation that has no label given one by the theory itself (section
/// 1.5.1.3 of Ellman's thesis).
pub fn with_labels(
    file: &str,
    text: String,
    model: &Model,
    decision: Decision,
    options: &Options,
) -> Result<String, Error> {
    let lacks = |line: &Line| line.fields().is_ok_and(|fields| !Label::is_among(&fields));
    let bare = lines(file, 1, &text).filter(lacks).collect_vec();
    if bare.is_empty() {
        return Ok(text);
    }
    let how = options
        .samples
        .map_or("by the theory as it is written".into(), |count| format!("from {}", plural(count as usize, "sample")));
    note(format!("note: labelling {} {how}\n", plural(bare.len(), "situation")));
    let replies = with_server(model, Entry::Decision(decision), bare.len(), options, |server, crew| {
        server.replies(crew, &bare, options)
    })?;
    let mut all = text.lines().map(String::from).collect_vec();
    for (line, reply) in bare.iter().zip(replies) {
        match reply {
            Reply::Answer(example) => all[line.number - 1] = example.to_string(),
            Reply::Refusal(mistake) | Reply::Abandon(mistake) => {
                return Err(Error::Mistakes(line.report(model, mistake)));
            }
        }
    }
    Ok(all.join("\n"))
}

/// A line's own fields, but for any old label, and then those of `label`.
pub fn example(line: &Line, label: Json) -> Json {
    let mut fields: Map<String, Json> = serde_json::from_str(line.text).unwrap_or_default();
    LABELS.into_iter().chain(["standard_errors"]).for_each(|name| _ = fields.shift_remove(name));
    fields.extend(label.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())));
    fields.into()
}

pub fn of_decision(theory: &Theory, decision: Decision, estimate: &Estimate<Answer>) -> Json {
    let (answer, (option, value)) = (&estimate.value, theory.table_types(decision));
    let behind =
        |own: &Answer, at: usize| Some(own.values.get(at)?.number() - own.values.get(answer.best[0])?.number());
    let is_close = |at| {
        estimate
            .standard_error(|own| behind(own, at))
            .zip(behind(answer, at))
            .is_some_and(|(error, gap)| gap.abs() <= GOOD_WITHIN * error)
    };
    let good = (0..answer.options.len()).filter(|at| answer.best.contains(at) || value.is_number() && is_close(*at));
    let mut label = json!({
        "sense": if decision.maximises { "max" } else { "min" },
        "options": answer.options.iter().map(|own| theory.to_json(own, option)).collect_vec(),
    });
    // An example's values are numbers, though options may be ranked by anything that has an order.
    if value.is_number() {
        label["values"] = answer.values.iter().map(|own| theory.to_json(own, value)).collect();
    }
    label["good"] = good.map(|at| theory.to_json(&answer.options[at], option)).collect();
    if estimate.is_sampled() {
        label["standard_errors"] = standard_errors(estimate);
    }
    label
}

/// Of each option's value.
pub fn standard_errors(estimate: &Estimate<Answer>) -> Json {
    (0..estimate.value.values.len())
        .map(|at| json!(estimate.standard_error(|own| Some(own.values.get(at)?.number()))))
        .collect()
}
