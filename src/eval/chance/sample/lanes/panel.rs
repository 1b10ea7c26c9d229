//! The graph of a sampled query, and the sheets of worlds that it has been run on.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::super::{Sums, Worlds};
use super::sheet::Sheet;
use crate::eval::Machine;
use crate::eval::chance::Instance;
use crate::eval::chance::exact::graph::{Arg, Graph, Id};
use crate::eval::chance::exact::ground::Grounder;
use crate::eval::chance::exact::{Setback, Summand, summands};
use crate::eval::chance::givens::Givens;
use crate::eval::facts::Entry;
use crate::theory::{Query, QueryKind, Slot, Type, VariableId, Word};

/// The most worlds on one sheet, and the most lanes in all its columns.
const MAX_WORLDS: usize = 4096;
const MAX_LANES: usize = 1 << 23;

/// About what an operation takes, with its column's head.
const OPERATION_WORDS: usize = 24;

pub struct Layout<'t> {
    pub query: &'t Query,
    pub graph: Graph<'t>,
    /// The parts of the answer.
    pub terms: Vec<Summand>,
    /// The operations that the answer needs, and for each those that use it.
    pub needed: FixedBitSet,
    pub users: Vec<SmallVec<u32, 4>>,
    /// The column of each operand. After the operations' own come columns for the `known` values.
    pub operands: Vec<SmallVec<u32, 4>>,
    pub known: IndexSet<Word, FxBuildHasher>,
}

pub struct Panel<'t> {
    layout: Layout<'t>,
    locals: Vec<(Slot, &'t Type, Id)>,
    instances: FxHashMap<Instance, Option<Id>>,
    /// By their first world.
    sheets: FxHashMap<u64, Sheet>,
    lanes: usize,
}

impl<'t> Panel<'t> {
    pub fn new(
        machine: &mut Machine<'t>,
        query: &'t Query,
        givens: &Givens<'t>,
        open: &[(Slot, &'t Type)],
        variables: Vec<VariableId>,
        worlds: u64,
    ) -> Result<Self, Setback> {
        let mut grounder = Grounder::new(machine, Some(query), givens, FxHashMap::default())?;
        grounder.sample_with_open(variables, worlds);
        let locals = open.iter().map(|&(slot, ty)| Ok((slot, ty, grounder.open_local(slot)?)));
        let locals = locals.collect::<Result<_, Setback>>()?;
        let body = grounder.ground()?;
        let (graph, instances) = grounder.into_sampled();
        let terms = match query.kind {
            QueryKind::Outcomes => vec![Summand { value: body, is_real: false, times: 1.0 }],
            kind => summands(&graph, body, kind == QueryKind::Expect),
        };
        let (mut needed, mut users) =
            (FixedBitSet::with_capacity(graph.nodes.len()), vec![SmallVec::new(); graph.nodes.len()]);
        needed.extend(terms.iter().filter_map(|term| term.value.node()).chain(graph.evidence.iter().copied()));
        for id in (0..graph.nodes.len()).rev() {
            for operand in needed.contains(id).then(|| graph.nodes[id].operands()).into_iter().flatten() {
                needed.insert(operand);
                users[operand].push(id as u32);
            }
        }
        let mut known = IndexSet::default();
        let mut column = |arg: &Arg| match *arg {
            Arg::Node(id) => id as u32,
            Arg::Known(word) => (graph.nodes.len() + known.insert_full(word).0) as u32,
        };
        let operands = graph.nodes.iter().map(|node| node.args.iter().map(&mut column).collect()).collect();
        let layout = Layout { query, graph, terms, needed, users, operands, known };
        Ok(Panel { layout, locals, instances, sheets: FxHashMap::default(), lanes: 0 })
    }

    pub fn words(&self) -> usize {
        self.lanes + OPERATION_WORDS * self.layout.graph.nodes.len()
    }

    /// With the current locals, and these `:=` entries. `None` if a world meets a mistake, or a test is of what is set.
    pub fn sums(&mut self, machine: &mut Machine<'t>, set: &[Entry], worlds: Worlds) -> Result<Option<Sums>, Setback> {
        let locals = self.locals.iter().map(|&(slot, ty, id)| Some((id, machine.locals[machine.frame + slot], ty)));
        let instance = |entry: &Entry| {
            let id = self.instances.get(&(entry.variable, machine.number_of(*entry)))?;
            Some(id.zip(entry.known).map(|(id, word)| (id, word, &machine.theory.variable(entry.variable).ty)))
        };
        let Some(typed) = locals.chain(set.iter().filter_map(instance)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        // Columns are compared by the addresses in them.
        if typed.iter().any(|setting| !setting.2.is_scalar()) {
            machine.hold();
        }
        let settings: Vec<(Id, Word)> = typed.into_iter().map(|(id, word, _)| (id, word)).collect();
        let most = (MAX_LANES / self.layout.graph.nodes.len().max(1)).clamp(1, MAX_WORLDS);
        let mut all = Sums::default();
        for part in worlds.in_parts(most) {
            let kept = self.sheets.remove(&part.first);
            self.lanes -= kept.as_ref().map_or(0, Sheet::words);
            let mut sheet = kept.unwrap_or_else(|| Sheet::new(&self.layout, part, machine.limits.sampling.seed));
            let Some(sums) = sheet.sums(machine, &self.layout, &settings)? else { return Ok(None) };
            all.add(&sums);
            if machine.check_memory(4 * (self.words() + sheet.words())).is_ok() {
                self.lanes += sheet.words();
                self.sheets.insert(part.first, sheet);
            }
        }
        Ok(Some(all))
    }
}
