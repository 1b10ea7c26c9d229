//! `derive`.

use itertools::Itertools;
use serde_json::json;

use super::args::Derive;
use super::tracing::Traced;
use super::{Verdict, say};
use crate::derive::{Strategy, Table};
use crate::jobs::Options;
use crate::syntax::{Diagnostic, plural};

/// The depth that a space is counted to, where none is given.
const COUNTED_DEPTH: usize = 4;

pub fn derive(args: &Derive, options: &Options) -> Verdict {
    let derivation = Traced::load(Some(&args.theory), args.script.as_deref(), options)?;
    let mut table = derivation.table(args.strategy.into());
    if args.script.is_some() {
        let root = derivation.replay(&mut table)?;
        let derived = table.derive(root);
        let as_json = || json!({"theory": derived.text(), "assumptions": derived.assumptions_in_words()});
        say(if options.json { format!("{}\n", as_json()) } else { derived.text() })?;
    } else if let Some(rule) = &args.rule {
        if derivation.rules.names().all(|name| name != rule) {
            let mistake = Diagnostic::unplaced(format!("there is no rule called `{rule}`"));
            return Err(mistake.suggest(rule, derivation.rules.names()).into());
        }
        say(applications(&mut table, rule, options.json))?;
    } else {
        let depth = args.depth.unwrap_or(COUNTED_DEPTH);
        let (listing, log_size) = (table.listing(args.depth.unwrap_or(usize::MAX)), table.log_size(depth));
        say(match options.json {
            true => {
                format!("{}\n", json!({"functions": listing.functions, "depth": depth, "log10_theories": log_size}))
            }
            false => format!("{listing}\n{}", size(args.strategy.into(), depth, log_size)),
        })?;
    }
    Ok(true)
}

fn size(strategy: Strategy, depth: usize, log_size: f64) -> String {
    let count = if log_size < 9.0 { format!("{:.0}", 10f64.powf(log_size)) } else { format!("about 10^{log_size:.0}") };
    format!("Theories that strategy {strategy:?} generates, unfolding up to {}: {count}.\n", plural(depth, "level"))
}

/// Each application, as a script that makes it.
fn applications(table: &mut Table, rule: &str, as_json: bool) -> String {
    let scripts = table.applications(rule).into_iter().map(|(path, operator)| {
        let lines = path.iter().enumerate().map(|(depth, place)| format!("{}{place}", "  ".repeat(depth)));
        format!("{} => {operator}\n", lines.format("\n"))
    });
    match scripts.unique().collect_vec() {
        scripts if as_json => format!("{}\n", json!({"scripts": scripts})),
        scripts if scripts.is_empty() => format!("`{rule}` applies nowhere.\n"),
        scripts => scripts.join("\n"),
    }
}
