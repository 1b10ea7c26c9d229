//! Forgets, row by row, the values that nothing will use. Once `any(...)` is true in a row, the rest of its terms are
//! not needed there, and rows that differ only in what those would have read become one.

use itertools::Itertools;

use super::graph::{Arg, BLANK, Graph, Id, Op};
use super::plan::Plan;
use super::table::Table;
use crate::theory::Word;

/// A smaller table is left alone.
const FEWEST_ROWS: usize = 200;

/// How many of the columns that choose between branches are looked at.
const MOST_CONDITIONS: usize = 3;

/// Returns whether it changed the table, which is the one that step number `after` leaves.
pub fn blank_unused(table: &mut Table, graph: &Graph, plan: &Plan, after: usize) -> bool {
    // Looking ahead takes a few passes over the whole plan, and must cost less than the table does.
    if table.rows() < FEWEST_ROWS || Table::words(table.rows(), table.columns.len()) < 4 * plan.steps.len() {
        return false;
    }
    let (columns, ahead) =
        (plan.columns(graph, after), plan.steps[after + 1..].iter().map(|step| step.node).collect_vec());
    let chooses = |&&id: &&Id| graph.nodes[id].op == Op::Select && graph.nodes[id].args.len() == 3;
    let conditions = ahead
        .iter()
        .filter(chooses)
        .filter_map(|&id| columns.iter().position(|&column| graph.nodes[id].args[0] == Arg::Node(column)));
    let mut changed = false;
    for (condition, value) in conditions.unique().take(MOST_CONDITIONS).cartesian_product([0, 1]) {
        let needed = needed_if(graph, plan, &ahead, columns[condition], value);
        for column in (0..columns.len()).filter(|&column| column != condition && !needed[columns[column]]) {
            let [tested, words] = table.columns.get_disjoint_mut([condition, column]).expect("they differ");
            words.iter_mut().zip(&*tested).filter(|row| *row.1 == value).for_each(|(word, _)| *word = BLANK);
            changed = true;
        }
    }
    table.may_repeat |= changed;
    table.merge();
    changed
}

/// Which nodes the operations `ahead` need, where `condition` has this value.
fn needed_if(graph: &Graph, plan: &Plan, ahead: &[Id], condition: Id, value: Word) -> Vec<bool> {
    let (mut known, mut needed) = (vec![None; graph.nodes.len()], vec![false; graph.nodes.len()]);
    known[condition] = Some(value);
    let of = |known: &[Option<Word>], arg: Arg| arg.node().map_or(arg.known(), |id| known[id]);
    let taken = |known: &[Option<Word>], id: Id| {
        let node = Some(&graph.nodes[id]).filter(|node| node.op == Op::Select)?;
        node.args.get((of(known, node.args[0])? as usize).checked_add(1)?).copied()
    };
    ahead.iter().for_each(|&id| known[id] = taken(&known, id).and_then(|branch| of(&known, branch)));
    plan.outputs.iter().for_each(|&id| needed[id] = true);
    for &id in ahead.iter().rev() {
        let node = &graph.nodes[id];
        if needed[id] || !node.op.has_value() {
            match taken(&known, id) {
                Some(branch) => {
                    [node.args[0], branch].into_iter().filter_map(Arg::node).for_each(|operand| needed[operand] = true)
                }
                None => node.operands().for_each(|operand| needed[operand] = true),
            }
        }
    }
    needed
}
