//! The order in which a graph's operations are done, and which table each is done in.
//!
//! Values that have not met are in different tables. An operation joins the tables of its operands, adds a column, and
//! drops those that nothing more will use. What can be done within one table is done at once, since that never adds a row.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::graph::{Arg, Args, Graph, Id};

/// What uses a value with more uses than this is not done ahead of time, or its table would have as many columns.
const MOST_USES: usize = 256;

/// A value with more uses than this to come is left until last, in [`Order::Oldest`].
const HUB: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// As the query is written: each given in turn, and then the body.
    Written,
    /// Finishes with the oldest value first, so that chains which run side by side keep in step.
    Oldest,
}

pub struct Step {
    pub node: Id,
    /// The steps whose tables it joins, the longest in the making first.
    pub inputs: SmallVec<usize, 2>,
    /// With columns in place of nodes.
    pub operands: Args,
    /// Each is swapped for the last in turn, after the step's own has been added.
    pub dropped: SmallVec<u32, 4>,
    /// The same for steps that leave the same table.
    pub key: u128,
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// The last step of each table.
    pub ends: Vec<usize>,
    /// The nodes whose columns are kept to the end.
    pub outputs: Vec<Id>,
}

/// A table in the making: its nodes, its last step, and how many steps have gone into it.
#[derive(Default)]
struct Outline {
    columns: SmallVec<Id, 6>,
    last: usize,
    length: usize,
}

struct Planner<'p, 't> {
    graph: &'p Graph<'t>,
    /// The operations that use node `n` are `users[starts[n]..starts[n + 1]]`.
    users: Vec<u32>,
    starts: Vec<usize>,
    /// For each node: its uses to come, its operands to come, and its table once it is done.
    uses: Vec<u32>,
    waiting: Vec<u32>,
    table: Vec<Option<usize>>,
    tables: Vec<Option<Outline>>,
    /// Values that have a few uses to come, by the step that made them.
    live: Option<BTreeSet<(usize, Id)>>,
    steps: Vec<Step>,
}

/// Two multiplicative hashes side by side. Tables are shared on its word alone, so it has 128 bits.
struct Wide(u128);

impl Hasher for Wide {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        let mixed = (self.0 ^ u128::from(word)).wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645);
        self.0 = (mixed ^ mixed >> 64).rotate_left(59).wrapping_add(1);
    }

    fn write_isize(&mut self, word: isize) {
        self.write_u64(word as u64);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

impl Plan {
    /// Does the `roots` and what they need. One that has a value keeps its column to the end.
    pub fn new(graph: &Graph, roots: &[Id], order: Order) -> Plan {
        let count = graph.nodes.len();
        let (mut uses, mut waiting, mut needed) = (vec![0u32; count], vec![0; count], vec![false; count]);
        roots.iter().for_each(|&root| needed[root] = true);
        for id in (0..count).rev() {
            if needed[id] {
                for operand in graph.nodes[id].operands() {
                    (needed[operand], uses[operand], waiting[id]) = (true, uses[operand] + 1, waiting[id] + 1);
                }
            }
        }
        let ends = uses.iter().scan(0, |total, &own| Some(*total + own as usize).inspect(|end| *total = *end));
        let mut starts: Vec<usize> = ends.collect();
        starts.push(starts.last().copied().unwrap_or(0));
        let mut users = vec![0; starts[count]];
        for id in (0..count).rev().filter(|&id| needed[id]) {
            for operand in graph.nodes[id].operands() {
                starts[operand] -= 1;
                users[starts[operand]] = id as u32;
            }
        }
        let outputs: Vec<_> = roots.iter().copied().filter(|&root| graph.nodes[root].op.has_value()).collect();
        outputs.iter().for_each(|&root| uses[root] += 1);
        let (live, steps) = ((order == Order::Oldest).then(BTreeSet::new), Vec::with_capacity(count));
        let mut planner =
            Planner { graph, users, starts, uses, waiting, table: vec![None; count], tables: Vec::new(), live, steps };
        let (mut path, mut ready) = (Vec::new(), Vec::new());
        roots.iter().for_each(|&root| planner.reach(root, &mut path, &mut ready));
        Plan { ends: planner.tables.iter().flatten().map(|table| table.last).collect(), steps: planner.steps, outputs }
    }

    /// The nodes whose columns a step's table has.
    pub fn columns(&self, graph: &Graph, step: usize) -> Vec<Id> {
        let mut chain: Vec<_> =
            std::iter::successors(Some(step), |&step| self.steps[step].inputs.first().copied()).collect();
        let mut columns = Vec::new();
        while let Some(step) = chain.pop().map(|step| &self.steps[step]) {
            columns.extend(step.inputs.iter().skip(1).flat_map(|&input| self.columns(graph, input)));
            columns.extend(graph.nodes[step.node].op.has_value().then_some(step.node));
            step.dropped.iter().for_each(|&column| _ = columns.swap_remove(column as usize));
        }
        columns
    }
}

impl Planner<'_, '_> {
    fn users(&self, id: Id) -> &[u32] {
        &self.users[self.starts[id]..self.starts[id + 1]]
    }

    /// `path` and `ready` are empty before and after.
    fn reach(&mut self, root: Id, path: &mut Vec<(Id, usize)>, ready: &mut Vec<Id>) {
        path.push((root, 0));
        // The part of the path that was taken up to finish with an old value.
        let mut detour = None;
        while let Some((id, next)) = path.last_mut() {
            let (id, args) = (*id, &self.graph.nodes[*id].args);
            match args.get(*next).filter(|_| self.table[id].is_none()) {
                Some(arg) => {
                    *next += 1;
                    path.extend(
                        arg.node().filter(|&operand| self.table[operand].is_none()).map(|operand| (operand, 0)),
                    );
                }
                None => {
                    path.pop();
                    ready.extend(self.table[id].is_none().then_some(id));
                    while let Some(id) = ready.pop() {
                        self.step(id, ready);
                    }
                    detour = detour.filter(|&depth| path.len() > depth);
                    if detour.is_none()
                        && let Some(user) = self.user_of_oldest()
                    {
                        detour = Some(path.len());
                        path.push((user, 0));
                    }
                }
            }
        }
    }

    fn user_of_oldest(&mut self) -> Option<Id> {
        loop {
            let &(_, oldest) = self.live.as_ref()?.first()?;
            match self.users(oldest).iter().find(|&&user| self.table[user as usize].is_none()) {
                Some(&user) => return Some(user as Id),
                None => self.live.as_mut()?.pop_first(),
            };
        }
    }

    fn step(&mut self, id: Id, ready: &mut Vec<Id>) {
        let (node, number) = (&self.graph.nodes[id], self.steps.len());
        let mut joined = SmallVec::<usize, 2>::new();
        for table in node.operands().filter_map(|operand| self.table[operand]) {
            joined.extend((!joined.contains(&table)).then_some(table));
        }
        joined.sort_by_key(|&table| std::cmp::Reverse(self.tables[table].as_ref().map_or(0, |own| own.length)));
        let home = joined.first().copied().unwrap_or(self.tables.len());
        self.tables.resize_with(self.tables.len().max(home + 1), || None);
        let (mut table, mut inputs, mut key) = (Outline::default(), SmallVec::new(), Wide(0));
        for other in joined.iter().filter_map(|&other| self.tables[other].take()) {
            inputs.push(other.last);
            let known = self.steps[other.last].key;
            [known as u64, (known >> 64) as u64].into_iter().for_each(|half| key.write_u64(half));
            if inputs.len() == 1 {
                table = other;
            } else {
                other.columns.iter().for_each(|&column| self.table[column] = Some(home));
                table.columns.extend(other.columns);
                table.length += other.length;
            }
        }
        let place =
            |columns: &[Id], operand| columns.iter().rposition(|&column| column == operand).expect("it is live");
        let operands: Args =
            node.args.iter().map(|&arg| arg.node().map_or(arg, |own| Arg::Node(place(&table.columns, own)))).collect();
        table.columns.extend(node.op.has_value().then_some(id));
        let mut dropped = SmallVec::<u32, 4>::new();
        for operand in node.operands() {
            self.uses[operand] -= 1;
            if self.uses[operand] == 0 {
                let column = place(&table.columns, operand);
                table.columns.swap_remove(column);
                dropped.push(column as u32);
            }
        }
        (&node.op, &operands).hash(&mut key);
        dropped.iter().for_each(|&column| key.write_u64(column.into()));
        if let Some(live) = self.live.as_mut().filter(|_| self.uses[id] <= HUB) {
            live.insert((number, id));
        }
        (self.table[id], self.tables[home]) =
            (Some(home), Some(Outline { last: number, length: table.length + 1, ..table }));
        self.steps.push(Step { node: id, inputs, operands, dropped, key: key.0 });
        for at in (self.starts[id]..self.starts[id + 1]).rev() {
            let user = self.users[at] as Id;
            self.waiting[user] -= 1;
            let is_at_hand = |operand: Id| self.table[operand] == Some(home) && self.users(operand).len() <= MOST_USES;
            if self.waiting[user] == 0
                && !self.graph.nodes[user].op.spreads()
                && self.graph.nodes[user].operands().all(is_at_hand)
            {
                ready.push(user);
            }
        }
    }
}
