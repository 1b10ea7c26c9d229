//! From situations to examples.

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use super::{Crew, Estimate, Line, Model, Options, Reply, Server, Style, compiled};
use crate::Error;
use crate::eval::Answer;
use crate::syntax::plural;
use crate::theory::{Decision, Entry, LABELS, Theory};

/// A sampled option is good if it is within this many standard errors of the best.
const GOOD_WITHIN: f64 = 3.0;

/// Does `work` with a server that is to label `count` lines.
pub fn with_labeller<T>(
    model: &Model,
    entry: Entry,
    count: usize,
    options: &Options,
    work: impl for<'s> FnOnce(&Server<'s>, &mut Crew<'s>) -> Result<T, Error>,
) -> Result<T, Error> {
    let code = compiled(&model.theory, &[entry.function()], options)?;
    let bar = options.front.progress_bar().with_message("labelling");
    bar.set_length(count as u64);
    work(&Server::new(model, entry, code.as_ref(), Style::Label(bar), options)?, &mut Crew::default())
}

/// Each situation as an example, in JSON.
pub fn labels(bare: &[Line], model: &Model, decision: Decision, options: &Options) -> Result<Vec<String>, Error> {
    if bare.is_empty() {
        return Ok(Vec::new());
    }
    let how = options
        .samples
        .map_or("by the theory as it is written".into(), |count| format!("from {}", plural(count as usize, "sample")));
    options.front.note(&format!("labelling {} {how}", plural(bare.len(), "situation")));
    let replies = with_labeller(model, Entry::Decision(decision), bare.len(), options, |server, crew| {
        server.replies(crew, bare)
    })?;
    let example = |(line, reply): (&Line, _)| match reply {
        Reply::Answer(example) => Ok(example),
        Reply::Refusal(mistake) | Reply::OverLimit(mistake) => Err(line.error(model, mistake)),
    };
    bare.iter().zip(replies).map(example).collect()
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
