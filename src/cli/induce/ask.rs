//! `induce --ask`: the search chooses its own examples (section 4.5 of the equal-value thesis), and the user labels them.

use std::io;

use itertools::Itertools;

use super::exact::show_row;
use crate::Error;
use crate::cli::note;
use crate::induce::{Column, Context, Induced, Sampler, Table};
use crate::jobs::Search;
use crate::theory::Word;

/// A formula with no rival is accepted once it has foretold this many answers in a row.
const CONFIRMATIONS: usize = 2;

/// Asks for examples until one formula is left, or the user has had enough.
pub fn converse(context: &mut Context, table: &mut Table, seed: u64, search: Search) -> Result<Induced, Error> {
    let (mut rng, mut foretold, given) = (fastrand::Rng::with_seed(seed), 0, table.rows());
    let mut induced = (given > 0).then(|| search(context, table)).transpose()?;
    while induced
        .as_ref()
        .is_none_or(|induced| induced.fit().is_some() && (induced.doubt.is_some() || foretold < CONFIRMATIONS))
    {
        let telling = induced
            .as_ref()
            .and_then(|induced| induced.doubt.as_ref())
            .map(|doubt| doubt.row.iter().map(|cell| cell.2).collect());
        let Some(row) = telling.or_else(|| new_row(context, table, rng.fork())) else { break };
        let Some(answer) = ask(context, table, &row)? else { break };
        table.push(&row, answer);
        let next = search(context, table)?;
        let formula = |induced: &Induced| induced.fit().map(|best| best.formula.clone());
        foretold = if induced.as_ref().and_then(formula) == formula(&next) { foretold + 1 } else { 0 };
        formula(&next).into_iter().for_each(|formula| note(format!("  so far: {formula}\n")));
        induced = Some(next);
    }
    if table.rows() > given {
        let columns = || table.inputs.iter().chain([&table.target]);
        let rows = (given..table.rows())
            .map(|row| columns().map(|column| context.show(&column.ty, column.words[row])).join(","));
        note(format!("The new rows:\n{}\n{}\n\n", columns().map(|column| &column.header).join(","), rows.format("\n")));
    }
    induced.map_or_else(|| search(context, table), Ok)
}

/// A row that the table lacks. The first has all its inputs equal, which leaves the fewest classes to search.
fn new_row(context: &Context, table: &Table, rng: fastrand::Rng) -> Option<Vec<Word>> {
    let mut sampler = Sampler { rng, records: &context.records };
    let mut rows = (0..1000).map(|_| sampler.row(&table.inputs));
    let row = rows.find(|row| !table.input_rows().contains(row))?;
    let first_alike = |column: &Column| table.inputs.iter().position(|other| other.ty == column.ty).map(|at| row[at]);
    if table.rows() == 0 { table.inputs.iter().map(first_alike).collect() } else { Some(row) }
}

/// `None` for an empty line or the end of the input.
fn ask(context: &Context, table: &Table, row: &[Word]) -> Result<Option<Word>, Error> {
    let cells = table
        .inputs
        .iter()
        .zip(row)
        .map(|(column, &word)| (column.header.clone(), column.ty.clone(), word))
        .collect_vec();
    loop {
        note(format!("What is {} where {}?\n", table.target.header, show_row(context, &cells)));
        let mut line = String::new();
        io::stdin().read_line(&mut line).map_err(Error::file("read", "standard input"))?;
        match context.read_cell(line.trim(), &table.target.ty) {
            None if !line.trim().is_empty() => {
                note(format!("That is not a value of type `{}`. An empty line stops.\n", table.target.ty))
            }
            answer => return Ok(answer),
        }
    }
}
