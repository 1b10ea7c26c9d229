//! `induce --out`: the formulas as a theory, and a plot of them.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::fitted::how_it_fits;
use super::plot::{Plot, Series};
use crate::Error;
use crate::cli::figures::figure;
use crate::cli::output::{Draft, check_replaceable, is_stamped, stamped, stamped_markup};
use crate::induce::{Column, Context, Formula, Found, Table};
use crate::jobs::{Model, function_text};
use crate::syntax::{Name, print_items};

const COMMAND: &str = "induce";

/// The most rows that are plotted.
const MAX_POINTS: usize = 2000;

pub struct Out {
    theory: PathBuf,
    plot: PathBuf,
    inputs: Vec<PathBuf>,
}

/// A formula, what it is called, the rows that it is for, and what it should be there if not the target.
struct Part<'p> {
    formula: &'p Formula,
    name: String,
    rows: Option<&'p [usize]>,
    value: Option<f64>,
}

impl Out {
    /// Fails now, and not after the search, if the files could not be written.
    pub fn new(path: &Path, data: &Path, model: &Model) -> Result<Out, Error> {
        let theory = if path.extension().is_some_and(|own| own == "theory") {
            path.to_owned()
        } else {
            path.join("best.theory")
        };
        let inputs = model.files.iter().map(|file| file.0.clone()).chain([data.to_owned()]).collect();
        let out = Out { plot: theory.with_extension("svg"), theory, inputs };
        out.check().map(|()| out)
    }

    fn check(&self) -> Result<(), Error> {
        [&self.theory, &self.plot]
            .into_iter()
            .try_for_each(|path| check_replaceable(path, |bytes| is_stamped(COMMAND, bytes), &self.inputs))
    }

    pub fn write(&self, context: &mut Context, table: &Table, found: &Found) -> Result<(), Error> {
        let whole = |formula| Part { formula, name: table.target.name.to_string(), rows: None, value: None };
        let (table, parts) = match found {
            Found::Exact(induced) => {
                (std::borrow::Cow::Borrowed(table), induced.frontier.last().map(whole).into_iter().collect_vec())
            }
            Found::Fitted(law) => (table.as_reals(), vec![whole(&law.frontier[law.best])]),
            Found::Clusters(clusters) => (
                table.as_reals(),
                clusters.iter().map(|own| Part { rows: Some(&own.rows), ..whole(&own.formula) }).collect(),
            ),
            Found::Invariants(invariants) => {
                let parts = invariants.iter().map(|own| Part {
                    name: "invariant".into(),
                    value: Some(own.value),
                    ..whole(&own.formula)
                });
                (std::borrow::Cow::Owned(table.with_target_as_input()), parts.collect())
            }
        };
        if parts.is_empty() {
            return Ok(());
        }
        let (theory, plot) = (
            stamped(COMMAND, &theory(context, &table, &parts)),
            stamped_markup(COMMAND, &plot(context, &table, &parts).svg()?),
        );
        self.check()?;
        [Draft::new(&self.theory, theory)?, Draft::new(&self.plot, plot)?].into_iter().try_for_each(Draft::publish)
    }
}

fn theory(context: &Context, table: &Table, parts: &[Part]) -> String {
    let mut names = Vec::new();
    let function = |part: &Part| {
        let (name, text) = function_text(context, table, part.formula, Name::new(&part.name), &names);
        names.push(name);
        let comment = match part.value {
            Some(value) => {
                format!("It is {}{} on every row.", if part.formula.exact { "" } else { "about " }, figure(value, 10))
            }
            None => how_it_fits(part.formula, part.rows.map_or(table.rows(), <[_]>::len)),
        };
        format!("\n# {comment}\n{text}")
    };
    print_items(&context.theory.items) + &parts.iter().map(function).join("")
}

/// Against the one column that the formulas use, or else against their own values.
fn plot(context: &mut Context, table: &Table, parts: &[Part]) -> Plot {
    let used =
        parts.iter().flat_map(|part| table.used_by(&part.formula.expr)).unique_by(|column| column.name).collect_vec();
    let across = match used[..] {
        [only] => Some(only),
        [first, ..] if parts[0].value.is_some() => Some(first),
        _ => table.inputs.first().filter(|_| used.is_empty()),
    };
    let series = |part: &Part| {
        let all = part.rows.map_or_else(|| (0..table.rows()).collect(), <[_]>::to_vec);
        let rows = all.iter().copied().step_by((all.len() * parts.len()).div_ceil(MAX_POINTS).max(1)).collect_vec();
        let words = context.predict_all(&table.subset(&rows), &part.formula.expr).unwrap_or_default();
        let values = Column {
            words: words.into_iter().flatten().collect(),
            ..Column::new(table.target.name, table.target.ty.clone())
        };
        let point = |(at, &row): (usize, &usize)| {
            let (seen, fitted) =
                part.value.map_or((table.target.number(row), values.number(at)), |value| (values.number(at), value));
            [across.map_or(fitted, |column| column.number(row)), seen, fitted]
        };
        Series(rows.iter().take(values.words.len()).enumerate().map(point).collect())
    };
    let up = if parts[0].value.is_some() { "invariant".to_owned() } else { table.target.header.clone() };
    Plot {
        title: parts.iter().map(|part| format!("{} = {}", part.name, part.formula.formula)).join(";  "),
        across: across.map_or_else(|| format!("fitted {up}"), |column| column.header.clone()),
        up,
        series: parts.iter().map(series).collect(),
    }
}
