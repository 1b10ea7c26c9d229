//! `derive`.

use std::path::Path;

use super::args::Options;
use super::{Verdict, say};
use crate::Model;
use crate::derive::{Strategy, Table};

pub fn derive(path: &Path, strategy: Strategy, depth: Option<usize>, options: &Options) -> Verdict {
    let mut model = Model::load(path)?;
    let (rules, decision) = (options.rules(&mut model)?, options.decision(&model.theory)?);
    let listing = Table::new(&model.theory, &rules, decision, strategy).listing(strategy, depth.unwrap_or(usize::MAX));
    say(if options.json { format!("{}\n", serde_json::json!(listing)) } else { listing.to_string() })?;
    Ok(true)
}
