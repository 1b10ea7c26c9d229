//! `induce`.

mod ask;
mod exact;
mod fitted;
mod out;
mod plot;

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

use clap::Args;
use serde_json::{Value as Json, json};

use self::out::Out;
use super::{Verdict, say, terminal};
use crate::induce::Found;
use crate::jobs::{Inducing, Induction, Model, Options};

#[derive(Args)]
pub struct Induce {
    /// A table with a header, or - for standard input
    data: PathBuf,
    /// A folder for best.theory and its plot best.svg; or a .theory file, with the plot beside it
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// A theory whose functions and constants are primitives
    #[arg(long, value_name = "FILE")]
    theory: Option<PathBuf>,
    #[command(flatten)]
    inducing: Inducing,
}

pub fn induce(Induce { data, out, theory, inducing: args }: &Induce, options: &Options) -> Verdict {
    let (started, mut model) = (Instant::now(), Model::load_if_any(theory.as_deref())?);
    let out = out.as_deref().map(|path| Out::new(path, data, &model)).transpose()?;
    let mut induction = Induction::new(&mut model, terminal::data(data)?, args, options, started)?;
    let found = induction.find(|context, table, search| match args.ask {
        true => ask::converse(context, table, options.seed, search),
        false => search(context, table),
    })?;
    let Induction { mut context, table, searching, settings, .. } = induction;
    let (mut report, text, all_well) = match &found {
        Found::Exact(induced) => {
            let report = exact::Report { context: &context, table: &table, induced, order: settings.order };
            (report.json(), report.text(), induced.fit().is_some())
        }
        Found::Fitted(law) => (
            fitted::law_json(law),
            fitted::law(law, &table, args.tolerance),
            args.tolerance.is_none() || law.frontier[law.best].fits,
        ),
        Found::Clusters(clusters) => {
            (fitted::clusters_json(clusters, &table), fitted::clusters(clusters, &table), !clusters.is_empty())
        }
        Found::Invariants(invariants) => {
            (fitted::invariants_json(invariants), fitted::invariants(invariants, &table), !invariants.is_empty())
        }
    };
    let (counters, written) = (&searching.counters, out.map(|out| out.write(&mut context, &table, &found)).transpose());
    let common = json!({
        "rows": table.rows(), "skipped": table.skipped, "candidates": counters.candidates.load(Ordering::Relaxed),
        "classes": counters.classes.load(Ordering::Relaxed), "bytes": counters.bytes.load(Ordering::Relaxed),
        "seconds": started.elapsed().as_secs_f64(),
    });
    if let (Json::Object(report), Json::Object(common)) = (&mut report, common) {
        report.extend(common);
    }
    say(if options.json { format!("{report}\n") } else { text })?;
    written.map(|_| all_well)
}
