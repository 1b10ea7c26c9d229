//! `induce`.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Instant;

use comfy_table::{CellAlignment, presets};
use itertools::Itertools;
use serde_json::{Map, json};

use super::args::{Induce, Options};
use super::searching::Searching;
use super::{Verdict, ask, note, say};
use crate::induce::{Context, Counters, Doubt, Induced, Order, Reading, Settings, Table, induce_program};
use crate::model::read_text;
use crate::syntax::{Diagnostic, Name, decode, plural};
use crate::theory::{Type, Word};
use crate::{Error, Model};

pub fn induce(args: &Induce, options: &Options) -> Verdict {
    let started = Instant::now();
    let mut model = args.theory.as_deref().map_or_else(|| Model::parse("", ""), Model::load)?;
    let pseudo_variables = args.pseudo.iter().map(|text| model.parse_expression(text)).try_collect()?;
    let file = match args.data == Path::new("-") {
        true => model.sources.add("<stdin>", standard_input()?),
        false => model.sources.add(args.data.display().to_string(), read_text(&args.data)?),
    };
    let (inputs, Model { theory, sources, .. }) = (options.settings(&model.theory)?, &mut model);
    let mut context = Context::new(theory, inputs);
    let drawn = |mistake| Error::new(sources, [mistake]);

    let columns = if args.inputs.is_empty() { Vec::new() } else { [&args.inputs[..], &args.steps].concat() };
    let reading = Reading { target: &args.target, inputs: &columns, ty: args.search.ty.map(Type::from) };
    let mut table = Table::read(sources, file, &reading, &context).map_err(drawn)?;
    describe(&table);
    let steps: Vec<_> = args.steps.iter().map(|step| column_called(&table, step)).try_collect()?;
    if let Some(beyond) = args.key_rows.iter().find(|row| row.get() > table.rows()) {
        return Err(Diagnostic::unplaced(format!(
            "there is no row {beyond} to key on: the table has {}",
            table.rows()
        ))
        .into());
    }
    let searching = Searching::new(options)?;
    let key_rows = args.key_rows.iter().map(|row| row.get() - 1).collect();
    let settings = Settings {
        pseudo_variables,
        order: args.order.into(),
        tolerance: args.tolerance,
        key_rows,
        ..searching.settings(&args.search)
    };
    let search = |context: &mut Context, table: &Table| {
        searching.run(|counters| induce_program(context, table, &steps, &settings, counters)).map_err(drawn)
    };
    let induced = if args.ask {
        ask::converse(&mut context, &mut table, options.seed, search)?
    } else {
        search(&mut context, &table)?
    };
    if induced.frontier.is_empty() {
        return Err(Diagnostic::unplaced(format!(
            "these primitives make no formula of type `{}` that has a value on every row",
            table.target.ty
        ))
        .into());
    }
    let report = Report {
        context: &context,
        table: &table,
        induced: &induced,
        counters: &searching.counters,
        order: settings.order,
    };
    say(if options.json { format!("{}\n", report.json(started.elapsed().as_secs_f64())) } else { report.text() })?;
    Ok(induced.fit().is_some())
}

fn standard_input() -> Result<String, Error> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(Error::file("read", "standard input"))?;
    Ok(decode(&bytes))
}

fn column_called(table: &Table, name: &str) -> Result<Name, Diagnostic> {
    let found = table
        .inputs
        .iter()
        .find(|column| column.header == name || column.name.as_str() == name)
        .map(|column| column.name);
    let headers = || table.inputs.iter().map(|column| column.header.as_str());
    found.ok_or_else(|| {
        Diagnostic::unplaced(format!("there is no column `{name}` for a step; there is {}", headers().join(", ")))
            .suggest(name, headers())
    })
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
    for column in table.inputs.iter().filter(|column| column.name.as_str() != column.header) {
        note(format!("note: formulas call the column `{}` `{}`\n", column.header, column.name));
    }
}

pub fn show_row(context: &Context, row: &[(String, Type, Word)]) -> String {
    row.iter().map(|(header, ty, word)| format!("{header} = {}", context.show(ty, *word))).join(", ")
}

struct Report<'r> {
    context: &'r Context<'r>,
    table: &'r Table,
    induced: &'r Induced,
    counters: &'r Counters,
    order: Order,
}

impl Report<'_> {
    fn json(&self, seconds: f64) -> serde_json::Value {
        let (induced, counters) = (self.induced, self.counters);
        let value =
            |ty: &Type, word| self.context.records.value(ty, word).map(|value| self.context.theory.to_json(&value, ty));
        let doubt = induced.doubt.as_ref().map(|doubt| {
            let row: Map<_, _> = doubt.row.iter().map(|(header, ty, word)| (header.clone(), json!(value(ty, *word)))).collect();
            let [best_gives, rival_gives] = [doubt.best_gives, doubt.rival_gives].map(|word| value(&doubt.target.1, word));
            json!({"target": doubt.target.0, "rival": doubt.rival, "row": row, "best_gives": best_gives, "rival_gives": rival_gives})
        });
        json!({
            "best": induced.frontier.last(), "frontier": induced.frontier, "least": induced.least, "ruled_out_below": induced.ruled_out,
            "doubt": doubt, "rows": self.table.rows(), "key_rows": induced.key_rows.min(self.table.rows()),
            "candidates": counters.candidates.load(Ordering::Relaxed), "classes": counters.classes.load(Ordering::Relaxed),
            "bytes": counters.bytes.load(Ordering::Relaxed), "seconds": seconds,
        })
    }

    fn text(&self) -> String {
        let (induced, rows) = (self.induced, plural(self.table.rows(), "row"));
        let measure = if self.order == Order::Size { "operators" } else { "levels" };
        let mut lines = match induced.fit() {
            Some(best) => vec![
                format!("{} = {}\n", self.table.target.name, best.formula),
                format!(
                    "It fits the {rows} {}.",
                    if best.exact { "exactly" } else { "within the tolerance, not exactly" }
                ),
            ],
            None => {
                vec![format!("Nothing was found that fits the {rows}. The nearest misses:\n\n{}\n", self.frontier())]
            }
        };
        match (induced.least, induced.ruled_out) {
            (true, _) => lines.push(format!("Nothing with fewer {measure} does, written out in full.")),
            (_, 0) => {}
            (_, below) => lines.push(format!("Nothing with fewer than {below} {measure} fits, written out in full.")),
        }
        if induced.fit().is_none() && self.table.target.ty == Type::Real {
            lines.push("For measured or rounded values, try `--tolerance 0.01`.".into());
        }
        lines.extend(induced.doubt.as_ref().map(|doubt| self.doubt(doubt)));
        lines.join("\n") + "\n"
    }

    fn frontier(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(["size", "error", "formula"]);
        table.add_rows(
            self.induced
                .frontier
                .iter()
                .map(|near| [near.size.to_string(), format!("{:.3e}", near.error), near.formula.clone()]),
        );
        table.column_iter_mut().take(2).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table.trim_fmt()
    }

    fn doubt(&self, doubt: &Doubt) -> String {
        let [best, rival] = [doubt.best_gives, doubt.rival_gives].map(|word| self.context.show(&doubt.target.1, word));
        format!(
            "\nThe examples do not pin it down: {} = {} fits them too.\nA row with {} would tell: the first gives {best} there, and the second {rival}.",
            doubt.target.0,
            doubt.rival.formula,
            show_row(self.context, &doubt.row),
        )
    }
}
