//! Carries a plan out. A table that took much work is kept for the decision, so that other options and other rounds
//! which come to the same one take it as it is.

use super::blank::blank_unused;
use super::graph::{Graph, Id};
use super::mixture::mix;
use super::plan::{Plan, Step};
use super::table::Table;
use crate::eval::{Fault, Machine};

/// A table is kept if it took this many steps of a row, and this many for each of its words.
const WORTH_KEEPING: usize = 300;
const WORK_A_WORD: usize = 2;

/// The share of the memory that kept tables may take.
const KEPT_SHARE: u64 = 16;

pub enum Halt {
    Fault(Box<Fault>),
    /// A table of these columns would have had too many rows.
    Full(Vec<Id>),
}

impl From<Box<Fault>> for Halt {
    fn from(fault: Box<Fault>) -> Halt {
        Halt::Fault(fault)
    }
}

pub struct Runner<'r, 't> {
    pub machine: &'r mut Machine<'t>,
    pub graph: &'r Graph<'t>,
    pub plan: &'r Plan,
    pub most_words: usize,
}

struct Making {
    table: Table,
    /// The work since it was last kept. `None` if what is in it depends on steps to come, so that it cannot be.
    work: Option<usize>,
}

impl Runner<'_, '_> {
    /// The joint distribution of the roots that have values.
    pub fn run(&mut self) -> Result<Table, Halt> {
        let mut all = Table::certain();
        for &end in &self.plan.ends {
            all.join(self.table(end)?.table);
        }
        Ok(all)
    }

    fn most_rows(&self, columns: usize) -> usize {
        (self.most_words / Table::words(1, columns + 1)).min(u32::MAX as usize / 2)
    }

    /// The table that a step leaves, with its equal rows merged.
    fn table(&mut self, last: usize) -> Result<Making, Halt> {
        let (mut chain, mut at, plan) = (Vec::new(), Some(last), self.plan);
        let mut making = Making { table: Table::certain(), work: Some(0) };
        while let Some(number) = at.take() {
            match self.machine.chance.shared.tables.get(&plan.steps[number].key) {
                Some(kept) => making.table = kept.clone(),
                None => {
                    at = plan.steps[number].inputs.first().copied();
                    chain.push(number);
                }
            }
        }
        chain.iter().rev().try_for_each(|&number| self.step(&mut making, &plan.steps[number]))?;
        self.settle(&mut making, last);
        Ok(making)
    }

    fn step(&mut self, making: &mut Making, step: &Step) -> Result<(), Halt> {
        let (graph, plan, op) = (self.graph, self.plan, self.graph.nodes[step.node].op);
        let full = || {
            Halt::Full(step.inputs.iter().flat_map(|&input| plan.columns(graph, input)).chain([step.node]).collect())
        };
        let grows = step.inputs.len() > 1 || op.spreads();
        if let Some(&before) = step.inputs.first().filter(|_| grows || making.table.columns.len() == 1) {
            self.settle(making, before);
            if grows && blank_unused(&mut making.table, graph, plan, before) {
                making.work = None;
            }
        }
        let mut is_done = false;
        for &input in step.inputs.iter().skip(1) {
            let other = self.table(input)?;
            let most = self.most_rows(making.table.columns.len() + other.table.columns.len());
            is_done = mix(&mut making.table, &other.table, op, step, most);
            if !is_done {
                if making.table.rows().saturating_mul(other.table.rows()) > most {
                    return Err(full());
                }
                making.table.join(other.table);
            }
            making.work = making.work.zip(other.work).map(|(own, theirs)| own + theirs + making.table.rows());
        }
        let most = self.most_rows(making.table.columns.len());
        if making.table.rows() > most
            || !is_done && !self.machine.apply_to(&mut making.table, op, &step.operands, most)?
        {
            return Err(full());
        }
        step.dropped.iter().for_each(|&column| _ = making.table.columns.swap_remove(column as usize));
        making.table.may_repeat |= !step.dropped.is_empty();
        making.work = making.work.map(|work| work + making.table.rows());
        Ok(if making.table.rows() > WORTH_KEEPING { self.machine.check_limits() } else { self.machine.poll() }?)
    }

    fn settle(&mut self, making: &mut Making, step: usize) {
        making.table.merge();
        let (words, room) = (
            Table::words(making.table.rows(), making.table.columns.len()),
            self.machine.limits.memory / 8 / KEPT_SHARE,
        );
        let shared = &mut self.machine.chance.shared;
        if making.work.is_some_and(|work| work >= WORTH_KEEPING.max(WORK_A_WORD * words))
            && shared.table_words + words as u64 <= room
        {
            shared.tables.insert(self.plan.steps[step].key, making.table.clone());
            (shared.table_words, making.work) = (shared.table_words + words as u64, Some(0));
        }
    }
}
