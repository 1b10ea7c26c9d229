//! From the text of a table to its formulas: which search suits it, and what that is given.

use std::time::Instant;

use itertools::Itertools;

use super::search_options::NamedUnit;
use super::{Inducing, Model, Options, Searching, Text, guard};
use crate::Error;
use crate::induce::{
    CONSTANTS, Column, Context, Fitting, Formula, Found, Induced, Order, Quest, Reading, Settings, Table, Unit, find,
    induce_program,
};
use crate::syntax::{Diagnostic, Name, Op, Sources, plural};
use crate::theory::{BUILTINS, Type};

/// The share of the time in which a table of whole numbers is searched for a formula of `Int`s.
const WHOLE_SHARE: f64 = 0.4;

/// The exact search of a table.
pub type Search<'s> = &'s dyn Fn(&mut Context, &Table) -> Result<Induced, Error>;

/// A table that has been read, and is ready to be searched.
pub struct Induction<'i> {
    pub context: Context<'i>,
    pub table: Table,
    pub searching: Searching,
    pub settings: Settings,
    args: &'i Inducing,
    sources: &'i Sources,
    /// What to fit, unless the search is exact.
    fitting: Option<Fitting>,
    started: Instant,
}

impl<'i> Induction<'i> {
    /// The time limit counts from when the job `started`.
    pub fn new(
        model: &'i mut Model,
        data: Text,
        args: &'i Inducing,
        options: &Options,
        started: Instant,
    ) -> Result<Self, Error> {
        guard(model, &Default::default(), options)?;
        let pseudo_variables = args.pseudo.iter().map(|text| model.parse_expression(text)).try_collect()?;
        let quest = match (&args.formula, &args.target) {
            (Some(text), _) => Quest::Constants(model.parse_expression(text)?, args.start.clone()),
            (None, None) => Quest::Invariants,
            (None, _) if args.clusters => Quest::Clusters,
            (None, _) => Quest::Law,
        };
        let (searching, file, inputs) =
            (Searching::new(options)?, model.sources.add(data.name, data.text), options.settings(model)?);
        let (context, sources) = (Context::new(&mut model.theory, inputs), &model.sources);
        let key_rows = args.key_rows.iter().map(|row| row.get() - 1).collect();
        let (order, tolerance) = (args.order.into(), args.tolerance);
        let settings = Settings { pseudo_variables, order, tolerance, key_rows, ..searching.settings(&args.search) };

        let lists_constants = settings.primitives.as_ref().map(|words| words.iter().any(|word| word == CONSTANTS));
        let must_fit = !matches!(quest, Quest::Law)
            || args.uncertainty.is_some()
            || !args.units.is_empty()
            || lists_constants == Some(true);
        let columns = if args.inputs.is_empty() { Vec::new() } else { [&args.inputs[..], &args.steps].concat() };
        let ty = args.search.ty.map(Type::from).or(must_fit.then_some(Type::Real));
        let reading =
            Reading { target: args.target.as_deref(), inputs: &columns, uncertainty: args.uncertainty.as_deref(), ty };
        let table = Table::read(sources, file, &reading, &context).map_err(|mistake| Error::new(sources, [mistake]))?;
        remarks(&table).for_each(|remark| options.front.note(&remark));

        let is_plain = args.steps.is_empty() && !args.ask && args.key_rows.is_empty() && order == Order::Size;
        let is_measured = table.target.ty == Type::Real || table.target.ty == Type::Int && reading.ty.is_none();
        if must_fit && !(is_plain && is_measured) {
            let message = "constants are fitted only to a target of `Real`s, and not with `--steps`, `--ask`, `--order` or `--key-rows`";
            return Err(Diagnostic::unplaced(message).into());
        }
        let mut fitting = None;
        if must_fit || is_plain && is_measured && lists_constants.is_none() && context.own().is_empty() {
            let whole_work = (searching.time_limit.as_nanos() as f64 * WHOLE_SHARE) as u64;
            fitting =
                Some(Fitting { quest, units: units(&args.units, &table, options)?, whole_work, max_rounds: None });
        }
        Ok(Induction { context, table, searching, settings, args, sources, fitting, started })
    }

    /// If the search is exact, `conduct` runs it, and may add rows and run it again.
    pub fn find(
        &mut self,
        conduct: impl FnOnce(&mut Context, &mut Table, Search) -> Result<Induced, Error>,
    ) -> Result<Found, Error> {
        let Induction { context, table, searching, settings, args, sources, .. } = self;
        let drawn = |mistake| Error::new(sources, [mistake]);
        let found = if let Some(fitting) = &self.fitting {
            searching
                .run_since(self.started, |counters| find(context, table, settings, fitting, counters))
                .map_err(drawn)?
        } else {
            let steps =
                args.steps.iter().map(|step| column_called(table.inputs.iter(), step, "a step").map(|own| own.name));
            let steps: Vec<_> = steps.try_collect()?;
            if let Some(beyond) = args.key_rows.iter().find(|row| row.get() > table.rows()) {
                let message = format!("there is no row {beyond} to key on: the table has {}", table.rows());
                return Err(Diagnostic::unplaced(message).into());
            }
            Found::Exact(conduct(context, table, &|context, table| {
                searching.run(|counters| induce_program(context, table, &steps, settings, counters)).map_err(drawn)
            })?)
        };
        if matches!(&found, Found::Exact(induced) if induced.frontier.is_empty()) {
            let message =
                format!("these primitives make no formula of type `{}` that has a value on every row", table.target.ty);
            return Err(Diagnostic::unplaced(message).into());
        }
        Ok(found)
    }
}

/// A formula as a `fn` of the columns that it uses, with a name like `wanted` that is none of those `taken`.
pub fn function_text(
    context: &Context,
    table: &Table,
    formula: &Formula,
    wanted: Name,
    taken: &[Name],
) -> (Name, String) {
    let used = formula.expr.free();
    let name = wanted.avoiding(|name| {
        taken.contains(&name)
            || context.theory.symbol(name).is_some()
            || BUILTINS.contains(&name.as_str())
            || used.contains(&Op::Name(name))
    });
    let parameters =
        table.used_by(&formula.expr).iter().map(|column| format!("{}: {}", column.name, column.ty)).join(", ");
    let parameters = if parameters.is_empty() { parameters } else { format!("({parameters})") };
    (name, format!("fn {name}{parameters}: {} = {}\n", table.target.ty, formula.formula))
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
fn units(given: &[NamedUnit], table: &Table, options: &Options) -> Result<Option<Vec<Unit>>, Diagnostic> {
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
            options
                .front
                .note(&format!("the column `{}` has no unit, and is taken to be a pure number", column.header));
            Ok(Unit::default())
        }
    };
    (!given.is_empty()).then(|| table.columns().map(unit).collect()).transpose()
}

/// What was left out of the table, or renamed.
fn remarks(table: &Table) -> impl Iterator<Item = String> {
    let ignored = table.ignored.iter().map(|header| format!("the column `{header}` holds no numbers, and is left out"));
    let rows = [(table.skipped, "with a missing cell"), (table.summaries, "of totals at the end")];
    let rows =
        rows.into_iter().filter(|own| own.0 > 0).map(|(count, why)| format!("{} {why} left out", plural(count, "row")));
    let renamed = table.inputs.iter().filter(|column| column.name.as_str() != column.header);
    ignored
        .chain(rows)
        .chain(renamed.map(|column| format!("formulas call the column `{}` `{}`", column.header, column.name)))
}
