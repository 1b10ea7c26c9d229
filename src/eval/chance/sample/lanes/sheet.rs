//! A column for each operation of a graph, in some worlds. Only those that follow from a change are worked out again.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::super::draws::Sample;
use super::super::{Sums, Worlds};
use super::column::Column;
use super::operations::{LANE_TICKS, at_once, draws, lane_by_lane, select_bits};
use super::panel::Layout;
use crate::eval::chance::exact::Weight;
use crate::eval::chance::exact::graph::{Arg, BLANK, Id, Op, mistake_in};
use crate::eval::{Machine, Run};
use crate::theory::{Category, QueryKind, Word, real};

/// The ticks of an operation besides those of its lanes, and how many words of a column take one.
const OPERATION_TICKS: usize = 16;
const WORDS_PER_TICK: usize = 2;

pub struct Sheet {
    samples: Vec<Sample>,
    columns: Vec<Column>,
    stale: FixedBitSet,
    /// The open operations that were given a value last time.
    settings: FxHashMap<Id, Word>,
    /// Each world's weight as a share of the greatest, and that one. `None` where there is no evidence.
    weights: Option<(Vec<f64>, Weight)>,
    /// The weighted sum of each term.
    totals: Vec<f64>,
    size: usize,
    is_new: bool,
}

impl Sheet {
    pub fn new(layout: &Layout, worlds: Worlds, seed: u64) -> Sheet {
        Sheet {
            samples: worlds.samples(seed).collect(),
            columns: layout
                .graph
                .nodes
                .iter()
                .map(|_| BLANK)
                .chain(layout.known.iter().copied())
                .map(Column::Same)
                .collect(),
            stale: layout.needed.clone(),
            settings: FxHashMap::default(),
            weights: None,
            totals: vec![0.0; layout.terms.len()],
            size: 0,
            is_new: true,
        }
    }

    pub fn words(&self) -> usize {
        self.size + 4 * (self.samples.len() + self.columns.len())
    }

    fn column(&self, arg: Arg) -> Column {
        match arg {
            Arg::Known(word) => Column::Same(word),
            Arg::Node(id) => self.columns[id].clone(),
        }
    }

    /// A setting is an open operation and its value. `None` if a world meets a mistake.
    pub fn sums<'t>(
        &mut self,
        machine: &mut Machine<'t>,
        layout: &Layout<'t>,
        settings: &[(Id, Word)],
    ) -> Run<Option<Sums>> {
        self.stale.extend(self.settings.drain().map(|setting| setting.0));
        self.settings.extend(settings.iter().copied());
        self.stale.extend(settings.iter().map(|setting| setting.0));
        self.stale.intersect_with(&layout.needed);
        let mut next = 0;
        let mut changed = FixedBitSet::with_capacity(self.columns.len());
        while let Some(id) = self.next_stale(next) {
            next = id + 1;
            machine.poll()?;
            let column = self.work_out(machine, layout, id)?;
            machine.tick(Category::Arithmetic, OPERATION_TICKS + column.size() / WORDS_PER_TICK);
            if column != self.columns[id] {
                self.size = self.size + column.size() - self.columns[id].size();
                self.columns[id] = column;
                changed.insert(id);
                layout.users[id].iter().for_each(|&user| self.stale.insert(user as usize));
            }
        }
        self.stale.clear();
        let is_new = std::mem::take(&mut self.is_new);
        let is_reweighed = layout.graph.evidence.iter().any(|&id| is_new || changed.contains(id));
        if is_reweighed && self.weigh(machine, layout).is_none() {
            return Ok(None);
        }
        Ok(self
            .add_up(machine, layout, |arg| is_new || is_reweighed || arg.node().is_some_and(|id| changed.contains(id))))
    }

    fn next_stale(&self, from: Id) -> Option<Id> {
        let (width, blocks) = (usize::BITS as usize, self.stale.as_slice());
        let masked =
            |at: usize| if at == from / width { blocks[at] & usize::MAX << (from % width) } else { blocks[at] };
        (from / width..blocks.len())
            .find(|&at| masked(at) != 0)
            .map(|at| at * width + masked(at).trailing_zeros() as usize)
    }

    fn weigh(&mut self, machine: &mut Machine, layout: &Layout) -> Option<()> {
        let mut weights = vec![Weight::ONE; self.samples.len()];
        for &id in &layout.graph.evidence {
            machine.tick(Category::Arithmetic, weights.len());
            let (words, is_test) = (self.columns[id].words(weights.len()), layout.graph.nodes[id].op == Op::Require);
            for (weight, &word) in weights.iter_mut().zip(words.iter()).filter(|lane| !lane.0.is_zero()) {
                *weight = match word {
                    _ if mistake_in(word).is_some() => return None,
                    0 => Weight::ZERO,
                    _ if is_test => *weight,
                    _ => weight.times(real(word)),
                };
            }
        }
        let possible = || weights.iter().copied().filter(|weight| !weight.is_zero());
        let most =
            possible().reduce(|most, own| if own.share_of(most) > 1.0 { own } else { most }).unwrap_or(Weight::ONE);
        self.weights =
            Some((weights.iter().map(|own| if own.is_zero() { 0.0 } else { own.share_of(most) }).collect(), most));
        Some(())
    }

    fn add_up(&mut self, machine: &mut Machine, layout: &Layout, is_changed: impl Fn(Arg) -> bool) -> Option<Sums> {
        let (lanes, weights) = (self.samples.len(), self.weights.as_ref().map(|own| &own.0[..]));
        let unit = self.weights.as_ref().map_or(Weight::ONE, |own| own.1);
        let [mass, squares] =
            [1, 2].map(|power| weights.map_or(lanes as f64, |weights| weights.iter().map(|own| own.powi(power)).sum()));
        let mut sums = Sums::default();
        if mass == 0.0 {
            return Some(sums);
        }
        (sums.total, sums.squares) = (unit.times(mass), (unit * unit).times(squares));
        if layout.query.kind == QueryKind::Outcomes {
            let mut shares = indexmap::IndexMap::<Word, f64, rustc_hash::FxBuildHasher>::default();
            for (lane, &word) in self.column(layout.terms[0].value).words(lanes).iter().enumerate() {
                *shares.entry(word).or_default() += weights.map_or(1.0, |weights| weights[lane]);
            }
            machine.tick(Category::Lookups, LANE_TICKS * lanes);
            for (word, share) in shares.into_iter().filter(|own| own.1 > 0.0) {
                let value = mistake_in(word).is_none().then(|| machine.take(word, &layout.query.body.ty))?;
                *sums.outcomes.entry(value).or_default() += unit.times(share);
            }
            return Some(sums);
        }
        for (at, term) in layout.terms.iter().enumerate().filter(|(_, term)| is_changed(term.value)) {
            let column = self.column(term.value);
            machine.tick(Category::Arithmetic, if weights.is_some() { lanes } else { column.size() / WORDS_PER_TICK });
            self.totals[at] = column.total(term.is_real, weights, lanes)?;
        }
        machine.tick(Category::Arithmetic, layout.terms.len());
        let total: f64 = layout.terms.iter().zip(&self.totals).map(|(term, total)| term.times * total).sum();
        sums.total = sums.total.gaining(total / mass);
        Some(sums)
    }

    fn work_out<'t>(&self, machine: &mut Machine<'t>, layout: &Layout<'t>, id: Id) -> Run<Column> {
        let (operation, lanes) = (&layout.graph.nodes[id], self.samples.len());
        let operand = |at: usize| &self.columns[layout.operands[id][at] as usize];
        // This is most of the work where the worlds are of `Bool`s.
        if operation.op == Op::Select
            && let Some(column) = select_bits(operand(0), operand(1), operand(2))
        {
            return Ok(column);
        }
        let operands: SmallVec<&Column, 4> = (0..operation.args.len()).map(operand).collect();
        match operation.op {
            Op::Open => Ok(self.settings.get(&id).map_or_else(|| operands[0].clone(), |&word| Column::Same(word))),
            Op::Require => Ok(operands[0].clone()),
            Op::Draw(draw) | Op::Steered(draw) | Op::Likelihood(draw) => {
                let key = operation.owner.map_or(0, |owner| {
                    let (variable, arguments) = &layout.graph.instances[owner];
                    machine.instance_key(*variable, arguments)
                });
                draws(machine, operation.op, draw, key, &self.samples, &operands)
            }
            op if let Some(words) = operands.iter().map(|own| own.same()).collect::<Option<SmallVec<_, 4>>>() => {
                machine.operate(op, &words).map(Column::Same)
            }
            op if let Some(column) = at_once(machine, op, &operands, lanes) => Ok(column),
            op => lane_by_lane(machine, op, &operands, lanes),
        }
    }
}
