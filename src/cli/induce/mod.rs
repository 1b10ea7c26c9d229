//! `induce`.

mod args;
mod ask;
mod exact;
mod fitted;
mod out;
mod plot;

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Instant;

use itertools::Itertools;
use serde_json::{Value as Json, json};

pub use self::args::Induce;

use self::out::Out;
use super::args::Options;
use super::searching::Searching;
use super::{Verdict, note, say, standard_input};
use crate::induce::{
    CONSTANTS, Column, Context, Fitting, Found, Order, Quest, Reading, Settings, Table, Unit, find, induce_program,
};
use crate::model::read_text;
use crate::syntax::{Diagnostic, plural};
use crate::theory::Type;
use crate::{Error, Model};

/// The share of the time in which a table of whole numbers is searched for a formula of `Int`s.
const WHOLE_SHARE: f64 = 0.4;

pub fn induce(args: &Induce, options: &Options) -> Verdict {
    let started = Instant::now();
    let mut model = args.theory.as_deref().map_or_else(|| Model::parse("", ""), Model::load)?;
    super::verifying::guard(&model, &Default::default(), options)?;
    let pseudo_variables = args.pseudo.iter().map(|text| model.parse_expression(text)).try_collect()?;
    let quest = match (&args.formula, &args.target) {
        (Some(text), _) => Quest::Constants(model.parse_expression(text)?, args.start.clone()),
        (None, None) => Quest::Invariants,
        (None, _) => {
            if args.clusters {
                Quest::Clusters
            } else {
                Quest::Law
            }
        }
    };
    let out = args.out.as_deref().map(|path| Out::new(path, &args.data, &model)).transpose()?;
    let searching = Searching::new(options)?;
    let file = match args.data == Path::new("-") {
        true => model.sources.add("<stdin>", standard_input()?),
        false => model.sources.add(args.data.display().to_string(), read_text(&args.data)?),
    };
    let (inputs, Model { theory, sources, .. }) = (options.settings(&model.theory)?, &mut model);
    let mut context = Context::new(theory, inputs);
    let drawn = |mistake| Error::new(sources, [mistake]);

    let must_fit = !matches!(quest, Quest::Law) || args.uncertainty.is_some() || !args.units.is_empty();
    let columns = if args.inputs.is_empty() { Vec::new() } else { [&args.inputs[..], &args.steps].concat() };
    let key_rows = args.key_rows.iter().map(|row| row.get() - 1).collect();
    let settings = Settings {
        pseudo_variables,
        order: args.order.into(),
        tolerance: args.tolerance,
        key_rows,
        ..searching.settings(&args.search)
    };
    let lists_constants = settings.primitives.as_ref().map(|words| words.iter().any(|word| word == CONSTANTS));
    let must_fit = must_fit || lists_constants == Some(true);
    let ty = args.search.ty.map(Type::from).or(must_fit.then_some(Type::Real));
    let reading =
        Reading { target: args.target.as_deref(), inputs: &columns, uncertainty: args.uncertainty.as_deref(), ty };
    let mut table = Table::read(sources, file, &reading, &context).map_err(drawn)?;
    describe(&table);
    let is_plain = args.steps.is_empty() && !args.ask && args.key_rows.is_empty() && settings.order == Order::Size;
    let is_measured = table.target.ty == Type::Real || table.target.ty == Type::Int && reading.ty.is_none();
    if must_fit && !(is_plain && is_measured) {
        return Err(Diagnostic::unplaced("constants are fitted only to a target of `Real`s, and not with `--steps`, `--ask`, `--order` or `--key-rows`").into());
    }
    let found = if must_fit || is_plain && is_measured && lists_constants.is_none() && context.own().is_empty() {
        let whole_work = (searching.time_limit.as_nanos() as f64 * WHOLE_SHARE) as u64;
        let fitting = Fitting { quest, units: units(&args.units, &table)?, whole_work, max_rounds: None };
        searching
            .run_since(started, |counters| find(&mut context, &table, &settings, &fitting, counters))
            .map_err(drawn)?
    } else {
        let steps: Vec<_> = args
            .steps
            .iter()
            .map(|step| column_called(table.inputs.iter(), step, "a step").map(|own| own.name))
            .try_collect()?;
        if let Some(beyond) = args.key_rows.iter().find(|row| row.get() > table.rows()) {
            return Err(Diagnostic::unplaced(format!(
                "there is no row {beyond} to key on: the table has {}",
                table.rows()
            ))
            .into());
        }
        let search = |context: &mut Context, table: &Table| {
            searching.run(|counters| induce_program(context, table, &steps, &settings, counters)).map_err(drawn)
        };
        Found::Exact(if args.ask {
            ask::converse(&mut context, &mut table, options.seed, search)?
        } else {
            search(&mut context, &table)?
        })
    };

    let (mut report, text, all_well) = match &found {
        Found::Exact(induced) if induced.frontier.is_empty() => {
            let message =
                format!("these primitives make no formula of type `{}` that has a value on every row", table.target.ty);
            return Err(Diagnostic::unplaced(message).into());
        }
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

fn column_called<'t>(
    columns: impl Iterator<Item = &'t Column> + Clone,
    name: &str,
    purpose: &str,
) -> Result<&'t Column, Diagnostic> {
    let headers = || columns.clone().map(|column| column.header.as_str());
    let found = columns
        .clone()
        .find(|column| column.header == name)
        .or_else(|| columns.clone().find(|column| column.is_called(name)));
    found.ok_or_else(|| {
        Diagnostic::unplaced(format!("there is no column `{name}` for {purpose}; there is {}", headers().join(", ")))
            .suggest(name, headers())
    })
}

/// The unit of each column: as `--units` gives it, or else as the table does.
fn units(given: &[args::NamedUnit], table: &Table) -> Result<Option<Vec<Unit>>, Diagnostic> {
    let named = given
        .iter()
        .flatten()
        .map(|(name, unit)| column_called(table.columns(), name, "a unit").map(|own| (own.name, unit)));
    let named: Vec<_> = named.try_collect()?;
    let unit = |column: &Column| match named
        .iter()
        .rfind(|own| own.0 == column.name)
        .map(|own| own.1)
        .or(column.unit.as_ref())
    {
        Some(text) => Unit::parse(text)
            .map_err(|own| Diagnostic { message: format!("column `{}`: {}", column.header, own.message), ..own }),
        None => {
            note(format!("note: the column `{}` has no unit, and is taken to be a pure number\n", column.header));
            Ok(Unit::default())
        }
    };
    (!given.is_empty()).then(|| table.columns().map(unit).collect()).transpose()
}

/// Says what was left out of the table, or renamed.
fn describe(table: &Table) {
    table
        .ignored
        .iter()
        .for_each(|header| note(format!("note: the column `{header}` holds no numbers, and is left out\n")));
    if table.skipped > 0 {
        note(format!("note: {} with a missing cell left out\n", plural(table.skipped, "row")));
    }
    if table.summaries > 0 {
        note(format!("note: {} of totals at the end left out\n", plural(table.summaries, "row")));
    }
    for column in table.inputs.iter().filter(|column| column.name.as_str() != column.header) {
        note(format!("note: formulas call the column `{}` `{}`\n", column.header, column.name));
    }
}
