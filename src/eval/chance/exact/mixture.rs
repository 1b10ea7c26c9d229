//! A choice among values of another table, of which nothing else is used. Each row needs only the one that it chooses,
//! so the tables are not joined.

use itertools::Itertools;

use super::graph::{Arg, Op};
use super::plan::Step;
use super::table::Table;

/// Does the step if it is such a choice, and leaves `table` with the columns that a join would have, though empty.
pub fn mix(table: &mut Table, other: &Table, op: Op, step: &Step, most: usize) -> bool {
    let (own, all) = (table.columns.len(), table.columns.len() + other.columns.len());
    let Some((&chooser, choices)) =
        op.choice(&step.operands).filter(|_| step.inputs.len() == 2 && other.columns.len() > 1)
    else {
        return false;
    };
    let mut left = (0..=all).collect_vec();
    step.dropped.iter().for_each(|&column| _ = left.swap_remove(column as usize));
    let theirs = |operand: Arg| operand.node().and_then(|column| column.checked_sub(own));
    if theirs(chooser).is_some() || left.iter().any(|column| (own..all).contains(column)) {
        return false;
    }
    let marginal = |column: Option<usize>| {
        let columns = column.map(|column| other.columns[column].clone()).into_iter().collect();
        let mut part = Table { columns, weights: other.weights.clone(), may_repeat: true };
        part.merge();
        part
    };
    let (marginals, whole) = (choices.iter().map(|&choice| marginal(theirs(choice))).collect_vec(), marginal(None));
    let (mut rows, mut weights, mut column) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..table.rows() {
        let position = table.value(chooser, row);
        let (part, choice) = (marginals.get(position as usize).unwrap_or(&whole), choices.get(position as usize));
        for (at, &weight) in part.weights.iter().enumerate() {
            rows.push(row as u32);
            weights.push(table.weights[row] * weight);
            column.push(
                part.columns
                    .first()
                    .map_or_else(|| choice.map_or(position, |&own| table.value(own, row)), |values| values[at]),
            );
        }
        if rows.len() > most {
            return false;
        }
    }
    table.pick(&rows, weights);
    table.columns.resize(all, Vec::new());
    table.columns.push(column);
    true
}
