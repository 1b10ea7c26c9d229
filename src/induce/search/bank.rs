//! The bank: every class of terms up to some level, where terms with the same values on the key rows are one class.
//!
//! This is the equal-value search of chapter 3 of its thesis. Only a class's first term, its *original*, is built on.
//! With `x = 3` and `y = 3` as the one key row, `y` is an *alternate* of `x`, so `x * y` and `y * y` are never made:
//! they are found by tracing from `x * x`, if that turns out to matter.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use itertools::Itertools;
use rayon::prelude::*;

use super::Order;
use super::index::{Hand, Index};
use super::level::{BLOCK, Batch, Level, Opened, Operands, Shape, fixed_value};
use crate::induce::domain::{Domain, absorb_all};
use crate::induce::grammar::{Sort, Term};
use crate::induce::space::Space;

/// How many blocks of candidates a thread takes at a time.
const BLOCKS_A_TASK: usize = 64;

/// How many key rows a view's keys are made from. Each more multiplies the cells that a goal touches.
pub const VIEW_LANES: usize = 5;

/// A class, or one of the candidates in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub sort: Sort,
    pub level: usize,
    pub number: u32,
}

pub enum Origin<'b> {
    Leaf(&'b Term),
    Apply(usize, Operands<Member>),
}

pub struct Bank<'b, D: Domain> {
    pub space: &'b Space<'b, D>,
    pub order: Order,
    pub key_rows: Vec<usize>,
    /// Whether a class is stored again at each level that reaches it, as in the thesis, and not only at the first.
    repeats: bool,
    leaves: Vec<Term>,
    /// By level, then by sort.
    levels: Vec<Vec<Level<D::Value>>>,
    pub candidates: u64,
}

/// Room for the operands and results of one block.
pub struct Scratch<V> {
    operands: Vec<Vec<V>>,
    pub out: Vec<V>,
    pub defined: Vec<bool>,
}

impl<V: Copy + Default> Default for Scratch<V> {
    fn default() -> Self {
        Scratch { operands: Vec::new(), out: vec![V::default(); BLOCK], defined: vec![true; BLOCK] }
    }
}

impl<V: Copy + Default> Scratch<V> {
    /// Applies a shape to one lane of a block of the hole's classes, with the other operands as `fixed` says.
    pub fn apply<D: Domain<Value = V>>(
        &mut self,
        space: &Space<D>,
        shape: &Shape,
        hole: &[V],
        fixed: impl Fn(usize) -> V,
    ) {
        self.operands.resize_with(self.operands.len().max(shape.levels.len()), || vec![V::default(); BLOCK]);
        let count = hole.len();
        shape.fixed().for_each(|operand| self.operands[operand][..count].fill(fixed(operand)));
        let args = (0..shape.levels.len())
            .map(|operand| if operand == shape.hole { hole } else { &self.operands[operand][..count] });
        space.apply(shape.operator, &args.collect::<Operands<_>>(), &mut self.out[..count], &mut self.defined[..count]);
    }
}

impl<'b, D: Domain> Bank<'b, D> {
    pub fn new(space: &'b Space<'b, D>, order: Order, leaves: Vec<Term>, key_rows: Vec<usize>, repeats: bool) -> Self {
        let mut hands = space.grammar.sorts.iter().map(|_| Hand::new(0, 1)).collect_vec();
        for (leaf, number) in leaves.iter().zip(0..) {
            let values = space.evaluate(leaf, &key_rows);
            if values.defined.iter().all(|&defined| defined) {
                hands[space.grammar.sort_of(leaf)].push(space.key(&values), number);
            }
        }
        let levels =
            vec![hands.into_iter().map(|hand| level(space, Vec::new(), Index::build(vec![hand], |_| true))).collect()];
        Bank { space, order, key_rows, repeats, candidates: leaves.len() as u64, leaves, levels }
    }

    /// The terms of up to `top` operators, as far as no level takes more than so many `candidates`.
    pub fn small(
        space: &'b Space<'b, D>,
        key_rows: Vec<usize>,
        top: usize,
        candidates: u64,
        stop: &AtomicBool,
    ) -> Self {
        let mut bank = Bank::new(space, Order::Size, space.leaf_terms(), key_rows, false);
        while bank.top() < top && bank.next_candidates().is_some_and(|next| next <= candidates) && bank.grow(stop) {}
        bank
    }

    /// The highest level that is stored.
    pub fn top(&self) -> usize {
        self.levels.len() - 1
    }

    #[inline(always)]
    pub fn level(&self, sort: Sort, level: usize) -> &Level<D::Value> {
        &self.levels[level][sort]
    }

    pub fn classes_at(&self, level: usize) -> usize {
        self.levels[level].iter().map(|own| own.classes).sum()
    }

    pub fn classes(&self) -> usize {
        (0..=self.top()).map(|level| self.classes_at(level)).sum()
    }

    pub fn bytes(&self) -> usize {
        self.levels.iter().flatten().map(Level::bytes).sum()
    }

    /// What a class takes once its level is opened, besides its place in the index.
    pub fn opened_bytes(&self) -> usize {
        size_of::<u32>() + self.key_rows.len() * size_of::<D::Value>()
    }

    /// A shape with the number of classes for each operand, or with 0 for one whose level is not stored.
    pub fn batch(&self, shape: Shape, first: u64) -> Batch {
        let sorts = &self.space.grammar.operators[shape.operator].operands;
        let count = |(&sort, &level): (&Sort, &usize)| self.levels.get(level).map_or(0, |own| own[sort].classes);
        Batch { counts: sorts.iter().zip(&shape.levels).map(count).collect(), shape, first }
    }

    fn next_batches(&self, sort: Sort) -> Vec<Batch> {
        let mut batches: Vec<Batch> = Vec::new();
        for shape in Shape::all(self.space.grammar, self.order, sort, self.top() + 1) {
            let batch = self.batch(shape, batches.last().map_or(0, Batch::end));
            batches.extend((batch.end() > batch.first).then_some(batch));
        }
        batches
    }

    /// How many candidates the next level numbers, if it can number them.
    pub fn next_candidates(&self) -> Option<u64> {
        let ends = (0..self.space.grammar.sorts.len()).map(|sort| self.next_batches(sort).last().map_or(0, Batch::end));
        ends.map(|end| (end <= u32::MAX.into()).then_some(end)).sum()
    }

    /// The opened level of each operand of a shape, or `None` for the hole.
    pub fn fixed_operands(&self, shape: &Shape) -> Operands<Option<&Opened<D::Value>>> {
        let sorts = &self.space.grammar.operators[shape.operator].operands;
        (0..sorts.len())
            .map(|operand| (operand != shape.hole).then(|| self.open(sorts[operand], shape.levels[operand])))
            .collect()
    }

    /// Stores the next level, unless `stop` is set first. Returns whether it did.
    pub fn grow(&mut self, stop: &AtomicBool) -> bool {
        let sorts = 0..self.space.grammar.sorts.len();
        sorts.clone().for_each(|sort| self.open_in_parallel(sort, self.top()));
        let mut grown = Vec::new();
        for sort in sorts {
            let batches = self.next_batches(sort);
            let (hands, candidates) = self.generate(&batches, stop);
            self.candidates += candidates;
            if stop.load(Ordering::Relaxed) {
                return false;
            }
            let is_new =
                |key| self.repeats || self.levels.iter().all(|earlier| earlier[sort].index.first(key).is_none());
            grown.push(level(self.space, batches, Index::build(hands, is_new)));
        }
        self.levels.push(grown);
        true
    }

    fn generate(&self, batches: &[Batch], stop: &AtomicBool) -> (Vec<Hand>, u64) {
        let blocks = |batch: &Batch| batch.rows() * batch.width().div_ceil(BLOCK);
        let tasks = batches
            .iter()
            .flat_map(|batch| (0..blocks(batch)).step_by(BLOCKS_A_TASK).map(move |start| (batch, start)))
            .collect_vec();
        let (next, threads) = (AtomicUsize::new(0), rayon::current_num_threads().min(tasks.len() / 8 + 1));
        let expected: u64 =
            batches.iter().map(|batch| (batch.end() - batch.first) / if self.is_triangle(batch) { 2 } else { 1 }).sum();
        let work = |_| {
            let (mut hand, mut scratch, mut candidates) =
                (Hand::new(expected as usize, threads), Scratch::default(), 0);
            while let Some(&(batch, start)) =
                tasks.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !stop.load(Ordering::Relaxed))
            {
                for block in start..blocks(batch).min(start + BLOCKS_A_TASK) {
                    candidates += self.generate_block(batch, block, &mut scratch, &mut hand);
                }
            }
            (hand, candidates)
        };
        let (hands, counts): (Vec<_>, Vec<u64>) = (0..threads).into_par_iter().map(work).unzip();
        (hands, counts.iter().sum())
    }

    /// Whether only one of `a op b` and `b op a` is made, though both are numbered.
    fn is_triangle(&self, batch: &Batch) -> bool {
        self.space.grammar.operators[batch.shape.operator].commutative && batch.shape.levels.iter().all_equal()
    }

    fn generate_block(&self, batch: &Batch, block: usize, scratch: &mut Scratch<D::Value>, hand: &mut Hand) -> u64 {
        let (shape, blocks) = (&batch.shape, batch.width().div_ceil(BLOCK));
        let (row, block) = (block / blocks, block % blocks);
        let (places, fixed) = (batch.places(row), self.fixed_operands(shape));
        let hole =
            self.open(self.space.grammar.operators[shape.operator].operands[shape.hole], shape.levels[shape.hole]);
        let count = hole.lane(block, 0).len();
        let skipped = if self.is_triangle(batch) { row.saturating_sub(block * BLOCK) } else { 0 };
        if skipped >= count {
            return 0;
        }
        let mut keys = [0; BLOCK];
        scratch.defined.fill(true);
        for lane in 0..self.key_rows.len() {
            let value = |operand: usize| fixed_value(&fixed, &places, operand, lane);
            scratch.apply(self.space, shape, hole.lane(block, lane), value);
            absorb_all::<D>(&mut keys[..count], &scratch.out[..count], self.space.domain.grain());
        }
        let first = batch.first + (row * batch.width() + block * BLOCK) as u64;
        for index in (skipped..count).filter(|&index| scratch.defined[index]) {
            hand.push(keys[index], (first + index as u64) as u32);
        }
        (count - skipped) as u64
    }

    /// A level's classes with their values. Threads that need the same level wait for the one that opens it.
    #[inline(always)]
    pub fn open(&self, sort: Sort, level: usize) -> &Opened<D::Value> {
        self.level(sort, level).opened.get_or_init(|| self.make_opened(sort, level, false))
    }

    /// Not for use inside parallel work, where a thread that waits for its helpers could be handed its own caller's work.
    pub fn open_in_parallel(&self, sort: Sort, level: usize) {
        self.level(sort, level).opened.get_or_init(|| self.make_opened(sort, level, true));
    }

    #[cold]
    fn make_opened(&self, sort: Sort, level: usize, parallel: bool) -> Opened<D::Value> {
        let (own, lanes) = (self.level(sort, level), self.key_rows.len());
        let end = own.batches.last().map_or(self.leaves.len(), |batch| batch.end() as usize);
        let mut originals = fixedbitset::FixedBitSet::with_capacity(end);
        own.index.firsts().for_each(|number| originals.insert(number as usize));
        let mut numbers = Vec::with_capacity(own.classes);
        numbers.extend(originals.ones().map(|number| number as u32));
        let mut values = vec![D::Value::default(); numbers.len().div_ceil(BLOCK) * BLOCK * lanes];
        let fill = |(numbers, values): (&[u32], &mut [D::Value])| self.fill_block(own, numbers, values);
        match parallel {
            true => numbers.par_chunks(BLOCK).zip(values.par_chunks_mut(BLOCK * lanes)).for_each(fill),
            false => numbers.chunks(BLOCK).zip(values.chunks_mut(BLOCK * lanes)).for_each(fill),
        }
        Opened { numbers, values, lanes }
    }

    fn fill_block(&self, own: &Level<D::Value>, numbers: &[u32], values: &mut [D::Value]) {
        if own.batches.is_empty() {
            for (place, &number) in numbers.iter().enumerate() {
                let leaf = self.space.evaluate(&self.leaves[number as usize], &self.key_rows).values;
                leaf.into_iter().enumerate().for_each(|(lane, value)| values[lane * BLOCK + place] = value);
            }
            return;
        }
        let mut start = 0;
        while let Some(&number) = numbers.get(start) {
            let batch = own.batch_of(number);
            let run = numbers[start..].iter().take_while(|&&number| u64::from(number) < batch.end());
            let places = run.map(|&number| batch.places_of(number)).collect_vec();
            let sorts = &self.space.grammar.operators[batch.shape.operator].operands;
            let mut args = vec![vec![D::Value::default(); places.len()]; sorts.len()];
            for lane in 0..self.key_rows.len() {
                for (operand, arg) in args.iter_mut().enumerate() {
                    let opened = self.open(sorts[operand], batch.shape.levels[operand]);
                    arg.iter_mut()
                        .zip(&places)
                        .for_each(|(value, places)| *value = opened.value(places[operand], lane));
                }
                let (args, out) =
                    (args.iter().map(Vec::as_slice).collect::<Operands<_>>(), &mut values[lane * BLOCK + start..]);
                self.space.apply(
                    batch.shape.operator,
                    &args,
                    &mut out[..places.len()],
                    &mut [true; BLOCK][..places.len()],
                );
            }
            start += places.len();
        }
    }

    /// Indexes a level by the cells of this coarseness, of its values or of their results `through` a unary operator.
    pub fn add_view(&self, sort: Sort, level: usize, through: Option<usize>, coarseness: u32) {
        self.open_in_parallel(sort, level);
        let (opened, threads) = (self.open(sort, level), rayon::current_num_threads());
        let deal = |thread: usize| {
            let (mut hand, mut scratch) = (Hand::new(opened.numbers.len(), threads), Scratch::default());
            for block in (thread..opened.blocks()).step_by(threads) {
                let mut keys = vec![0; opened.lane(block, 0).len()];
                let (out, defined) = (&mut scratch.out[..keys.len()], &mut scratch.defined[..keys.len()]);
                defined.fill(true);
                for values in (0..opened.lanes.min(VIEW_LANES)).map(|lane| opened.lane(block, lane)) {
                    through.into_iter().for_each(|operator| self.space.apply(operator, &[values], out, defined));
                    absorb_all::<D>(&mut keys, if through.is_some() { out } else { values }, coarseness);
                }
                let entries = itertools::izip!(keys, (block * BLOCK) as u32.., &*defined);
                entries.filter(|entry| *entry.2).for_each(|(key, place, _)| hand.push(key, place));
            }
            hand
        };
        self.level(sort, level)
            .view(through)
            .get_or_init(|| Index::build((0..threads).into_par_iter().map(deal).collect(), |_| true));
    }

    pub fn origin(&self, member: Member) -> Origin<'_> {
        if member.level == 0 {
            return Origin::Leaf(&self.leaves[member.number as usize]);
        }
        let batch = self.level(member.sort, member.level).batch_of(member.number);
        let sorts = &self.space.grammar.operators[batch.shape.operator].operands;
        let operands = itertools::izip!(sorts, &batch.shape.levels, batch.places_of(member.number));
        Origin::Apply(
            batch.shape.operator,
            operands.map(|(&sort, &level, place)| self.member(sort, level, place)).collect(),
        )
    }

    pub fn member(&self, sort: Sort, level: usize, place: usize) -> Member {
        Member { sort, level, number: self.open(sort, level).numbers[place] }
    }

    pub fn term(&self, member: Member) -> Term {
        match self.origin(member) {
            Origin::Leaf(leaf) => leaf.clone(),
            Origin::Apply(operator, operands) => {
                Term::Apply(operator, operands.into_iter().map(|operand| self.term(operand)).collect())
            }
        }
    }

    /// The originals of the levels from 1 to `top`.
    pub fn originals(&self, top: usize) -> impl Iterator<Item = Term> {
        let levels = itertools::iproduct!(1..=top.min(self.top()), 0..self.space.grammar.sorts.len());
        levels.flat_map(move |(level, sort)| {
            (0..self.level(sort, level).classes).map(move |place| self.term(self.member(sort, level, place)))
        })
    }

    /// The original of a class, and then its alternates.
    pub fn members(&self, class: Member) -> impl Iterator<Item = Member> {
        let key = self.space.key(&self.space.evaluate(&self.term(class), &self.key_rows));
        self.level(class.sort, class.level).index.all(key).iter().map(move |&number| Member { number, ..class })
    }
}

fn level<D: Domain>(space: &Space<D>, batches: Vec<Batch>, index: Index) -> Level<D::Value> {
    let views = (0..=space.grammar.operators.len()).map(|_| OnceLock::new()).collect();
    Level { batches, classes: index.keys(), index, opened: OnceLock::new(), views }
}
