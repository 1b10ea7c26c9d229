//! `build`, and the main function of what it builds.

use std::path::Path;

use clap::Parser;
use serde_json::json;

use super::args::Executable;
use super::output::{Draft, check_replaceable};
use super::serve::serve;
use super::{Verdict, say};
use crate::Error;
use crate::compile::{Meter, Object, Payload};
use crate::jobs::{Model, Options, Server, Style, roots};

pub fn build(path: &Path, out: &Path, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let function = model.theory.entry(options.decide.as_deref())?.function();
    options.settings(&model)?;
    check_replaceable(out, Payload::is_in, &[])?;
    // It may be run with `--samples`.
    let object = Object::compile(&model.theory, &roots(&model.theory, &[function], true), Meter::Off)?;
    // Only the sameness of identities matters, and the builder's folders are no one else's business.
    let identity = |own: &Path| model.files.iter().position(|file| file.1 == own).unwrap_or(0).to_string().into();
    let files = model.files.iter().map(|(path, own, text)| (path.clone(), identity(own), text.clone())).collect();
    let payload = Payload {
        files,
        decision: model.theory.function(function).name.to_string(),
        settings: options.set.clone(),
        object,
    };
    let program = std::env::current_exe().and_then(std::fs::read).map_err(Error::file("read", "this program"))?;
    Draft::executable(out, &payload.add_to(program)?)?.publish()?;
    if options.json {
        say(format!("{}\n", json!({"executable": out.display().to_string()})))?;
    }
    Ok(true)
}

pub fn run_executable(payload: Payload) -> Verdict {
    let Executable { values, mut options } = Executable::parse();
    options.set.splice(0..0, payload.settings.iter().cloned());
    let model = Model::from_files(payload.files.clone())?;
    let entry = model.theory.entry(options.decide.as_deref().or(Some(&payload.decision)))?;
    let code = (!options.interpret).then(|| payload.code(&model.theory)).transpose()?;
    serve(&Server::new(&model, entry, code.as_ref(), Style::Answer { with_values: values }, &options)?)
}
