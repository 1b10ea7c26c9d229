//! A column for each operation of a graph, in some worlds. Only those that follow from a change are worked out again.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::super::super::exact::Weight;
use super::super::super::exact::graph::{Arg, At, BLANK, Draw, Id, Op, mistake_in};
use super::super::super::exact::rows::{Reader, Recent};
use super::super::super::exact::table::Table;
use super::super::draws::{Sample, pick, uniform};
use super::super::{Sums, Worlds};
use super::column::{Column, Purity};
use super::kernels;
use super::panel::Layout;
use crate::eval::{Machine, Run};
use crate::theory::{Category, Kind, Primitive, QueryKind, Type, Word, from_real, real};

/// The ticks of an operation besides those of its lanes, and how many words of a column take one.
const OPERATION_TICKS: usize = 16;
const WORDS_PER_TICK: usize = 2;

/// The ticks of a lane that is drawn, and of one that is worked out on its own.
const DRAW_TICKS: usize = 8;
const LANE_TICKS: usize = 6;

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
            for (lane, &word) in self.column(layout.terms[0].0).words(lanes).iter().enumerate() {
                *shares.entry(word).or_default() += weights.map_or(1.0, |weights| weights[lane]);
            }
            machine.tick(Category::Lookups, LANE_TICKS * lanes);
            for (word, share) in shares.into_iter().filter(|own| own.1 > 0.0) {
                let value = mistake_in(word).is_none().then(|| machine.take(word, &layout.query.body.ty))?;
                *sums.outcomes.entry(value).or_insert(Weight::ZERO) += unit.times(share);
            }
            return Some(sums);
        }
        for (at, &(term, is_real, _)) in layout.terms.iter().enumerate().filter(|(_, term)| is_changed(term.0)) {
            let column = self.column(term);
            machine.tick(Category::Arithmetic, if weights.is_some() { lanes } else { column.size() / WORDS_PER_TICK });
            self.totals[at] = column.total(is_real, weights, lanes)?;
        }
        machine.tick(Category::Arithmetic, layout.terms.len());
        let total: f64 = layout.terms.iter().zip(&self.totals).map(|(term, total)| term.2 * total).sum();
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
        let operands: SmallVec<[&Column; 4]> = (0..operation.args.len()).map(operand).collect();
        match operation.op {
            Op::Open => Ok(self.settings.get(&id).map_or_else(|| operands[0].clone(), |&word| Column::Same(word))),
            Op::Require => Ok(operands[0].clone()),
            Op::Draw(draw) | Op::Steered(draw) | Op::Likelihood(draw) => {
                let key = operation.owner.map_or(0, |owner| {
                    let (variable, arguments) = &layout.graph.instances[owner];
                    machine.instance_key(*variable, arguments)
                });
                self.draw(machine, operation.op, draw, key, &operands)
            }
            op if let Some(words) = operands.iter().map(|own| own.same()).collect::<Option<SmallVec<[_; 4]>>>() => {
                machine.operate(op, &words).map(Column::Same)
            }
            op if let Some(column) = at_once(machine, op, &operands, lanes) => Ok(column),
            op => {
                machine.tick(Category::Evaluations, (LANE_TICKS - 1) * lanes);
                let (mut table, operands) = table_of(&operands, lanes);
                machine.apply_to(&mut table, op, &operands, lanes)?;
                Ok(Column::of(table.columns.pop().expect("it has added its results")))
            }
        }
    }

    /// What a draw gives in each world, or the chance that the facts would have allowed it.
    fn draw<'t>(
        &self,
        machine: &mut Machine<'t>,
        op: Op<'t>,
        draw: Draw<'t>,
        key: u64,
        all: &[&Column],
    ) -> Run<Column> {
        let lanes = self.samples.len();
        machine.tick(Category::Evaluations, DRAW_TICKS * lanes);
        machine.forget_old_outcomes();
        let (own, steering) = all.split_at(all.len() - op.steering_operands());
        let (table, operands) = table_of(own, lanes);
        let (mut row_of, mut known) = (Reader::new(&table, &operands), Recent::new(&table, &operands));
        let (allowed, reached) =
            (steering.first().and_then(|own| own.same()), steering.get(1).map(|own| own.words(lanes)));
        let (mut words, mut last, mut outcomes, mut total) = (Vec::with_capacity(lanes), 0..0, Vec::new(), 1.0);
        let (mut first, ty) = (BLANK, &draw.node.0.ty);
        for (lane, sample) in self.samples.iter().enumerate() {
            if lane == 0 || !table.columns.is_empty() {
                let range = known.get_or(lane, || machine.outcomes_of(draw, row_of.read(lane)))?;
                if range != last {
                    outcomes.clear();
                    outcomes.extend_from_slice(machine.kept_outcomes(range.clone()));
                    (last, first) = (range, outcomes[0].0);
                    if let Some(allowed) = allowed.filter(|_| mistake_in(first).is_none()) {
                        let left = machine.items(allowed);
                        outcomes
                            .retain(|own| left.binary_search_by(|&value| machine.compare(ty, value, own.0)).is_ok());
                        total = outcomes.iter().map(|own| own.1).sum::<f64>().max(0.0);
                    }
                }
            }
            words.push(match reached.as_ref().map(|reached| reached[lane]) {
                None => pick(&outcomes, uniform(sample.fraction(key)) * total).unwrap_or(first),
                Some(1) if mistake_in(first).is_none() => {
                    if total > 0.0 {
                        from_real(total)
                    } else {
                        0
                    }
                }
                Some(_) => from_real(1.0),
            });
        }
        Ok(Column::of(words))
    }
}

/// A table of the operands that differ from lane to lane, and where in it each operand is.
fn table_of(operands: &[&Column], lanes: usize) -> (Table, SmallVec<[Arg; 4]>) {
    let mut columns = Vec::new();
    let mut place = |operand: &Column| {
        operand.same().map_or_else(
            || {
                columns.push(operand.words(lanes).into_owned());
                Arg::Node(columns.len() - 1)
            },
            Arg::Known,
        )
    };
    let places = operands.iter().copied().map(&mut place).collect();
    let weights = vec![Weight::ONE; if columns.is_empty() { 1 } else { lanes }];
    (Table { columns, weights, may_repeat: false }, places)
}

fn select_bits(condition: &Column, otherwise: &Column, then: &Column) -> Option<Column> {
    let Column::Bits(holds) = condition else { return None };
    let (otherwise, then) = (otherwise.bits()?, then.bits()?);
    Some(Column::Bits(holds.iter().enumerate().map(|(at, holds)| holds & then(at) | !holds & otherwise(at)).collect()))
}

/// An operation on whole columns, if it is a common one and no lane needs care.
fn at_once<'t>(machine: &mut Machine<'t>, op: Op<'t>, operands: &[&Column], lanes: usize) -> Option<Column> {
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    if let Some((chooser, choices)) = op.choice(operands)
        && let Some(position) = chooser.same()
    {
        return Some((*choices.get(position as usize).unwrap_or(chooser)).clone());
    }
    let purity = operands.iter().map(|own| own.purity()).max()?;
    match (op, operands) {
        (Op::Select, [Column::Bits(_), otherwise, then]) => {
            Some(Column::of(kernels::select(&first.words(lanes), &otherwise.words(lanes), &then.words(lanes))))
        }
        (Op::After, _) if first.purity() < Purity::Spoilt => Some(last.clone()),
        _ if purity == Purity::Spoilt => None,
        (Op::Check, _) => Some(Column::Same(0)),
        (Op::Within(id), _) if let Type::Range(range) = &machine.theory.variable(id).ty => {
            let (low, high) = machine.bounds(range).ok()?;
            kernels::all_within(&first.words(lanes), low, high).then(|| first.clone())
        }
        (Op::Find(At(ty)), [_, _]) if ty.is_scalar() && *ty != Type::Real => {
            kernels::on_ints(Primitive::Unequal, &first.words(lanes), &last.words(lanes)).map(Column::of)
        }
        (Op::Perform(At(node)), [Column::Same(list), index])
            if matches!(node.kind, Kind::Apply(Primitive::Index)) && node.ty.is_scalar() =>
        {
            let (items, indices) = (machine.items(*list), index.words(lanes));
            let is_sound = kernels::all_within(&indices, 0, items.len() as i64 - 1);
            is_sound.then(|| Column::of(indices.iter().map(|&at| items[at as usize]).collect()))
        }
        (_, [_] | [_, _]) => match op.as_scalar()? {
            (Primitive::Not, _) => select_bits(first, &Column::Same(1), &Column::Same(0)),
            (Primitive::Position, ty) if !ty.is_word() => Some(first.clone()),
            (primitive, Type::Real) => {
                kernels::on_reals(primitive, &first.words(lanes), &last.words(lanes)).map(Column::of)
            }
            (primitive, ty) if purity == Purity::Small && !ty.is_word() => {
                kernels::on_ints(primitive, &first.words(lanes), &last.words(lanes)).map(Column::of)
            }
            _ => None,
        },
        _ => None,
    }
}
