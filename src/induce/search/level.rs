//! The classes of one sort that are first met at one size or depth.

use std::sync::OnceLock;

use itertools::Itertools;
use smallvec::SmallVec;

use super::Order;
use super::index::Index;
use crate::induce::grammar::{Grammar, Sort};

/// Values are laid out, and worked on, this many classes at a time.
pub const BLOCK: usize = 256;

pub type Operands<T> = SmallVec<T, 3>;

/// One operator on classes of certain levels.
#[derive(Clone, Debug)]
pub struct Shape {
    pub operator: usize,
    pub levels: Operands<usize>,
    /// The operand of the highest level. The others are fixed while this one runs through its classes, or is solved for.
    pub hole: usize,
}

impl Shape {
    /// The shapes of this sort at a level above 0, in order of preference.
    pub fn all(grammar: &Grammar, order: Order, sort: Sort, level: usize) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for (index, operator) in grammar.operators.iter().enumerate().filter(|(_, operator)| operator.result == sort) {
            for levels in operator.operands.iter().map(|_| 0..level).multi_cartesian_product() {
                let hole = levels.iter().position_max().expect("an operator has an operand");
                let own = if order == Order::Size { levels.iter().sum() } else { levels[hole] };
                if own + 1 == level && (!operator.commutative || levels.is_sorted()) {
                    shapes.push(Shape { operator: index, levels: levels.into(), hole });
                }
            }
        }
        shapes
    }

    /// The operands other than the hole.
    pub fn fixed(&self) -> impl Iterator<Item = usize> + use<> {
        let hole = self.hole;
        (0..self.levels.len()).filter(move |&operand| operand != hole)
    }
}

/// The candidates of one shape. They are numbered in a row, the hole's class varying fastest, so that a number is all
/// that has to be stored of one.
#[derive(Clone)]
pub struct Batch {
    pub shape: Shape,
    /// How many classes each operand has.
    pub counts: Operands<usize>,
    pub first: u64,
}

impl Batch {
    /// How many ways there are to fix the operands other than the hole.
    pub fn rows(&self) -> usize {
        self.shape.fixed().fold(1, |rows, operand| rows.saturating_mul(self.counts[operand]))
    }

    pub fn width(&self) -> usize {
        self.counts[self.shape.hole]
    }

    pub fn end(&self) -> u64 {
        self.first.saturating_add((self.rows() as u64).saturating_mul(self.width() as u64))
    }

    /// Each operand's place among its classes, with 0 for the hole.
    #[inline]
    pub fn places(&self, mut row: usize) -> Operands<usize> {
        let mut places: Operands<usize> = smallvec::from_elem(0, self.counts.len());
        if let [_, _] = self.counts[..] {
            places[1 - self.shape.hole] = row;
            return places;
        }
        for operand in self.shape.fixed() {
            (places[operand], row) = (row % self.counts[operand], row / self.counts[operand]);
        }
        places
    }

    pub fn places_of(&self, number: u32) -> Operands<usize> {
        let (within, width) = ((u64::from(number) - self.first) as u32, self.width() as u32);
        let mut places = self.places((within / width) as usize);
        places[self.shape.hole] = (within % width) as usize;
        places
    }
}

pub struct Level<V> {
    pub batches: Vec<Batch>,
    /// From a key to its class's original candidate and its alternates.
    pub index: Index,
    pub classes: usize,
    /// Made when the classes are first used as operands or scanned, which the highest level may never be.
    pub opened: OnceLock<Opened<V>>,
    /// Further indexes, to places in `opened`. The first is by coarser cells, for goals that are wider than a cell. Then
    /// for each operator, one by its results on these classes, for where it cannot be worked back through.
    pub views: Vec<OnceLock<Index>>,
}

impl<V> Level<V> {
    pub fn batch_of(&self, number: u32) -> &Batch {
        &self.batches[self.batches.partition_point(|batch| batch.first <= number.into()) - 1]
    }

    pub fn view(&self, through: Option<usize>) -> &OnceLock<Index> {
        &self.views[through.map_or(0, |operator| operator + 1)]
    }

    pub fn bytes(&self) -> usize {
        let opened = self.opened.get().map_or(0, |opened| size_of_val(&*opened.numbers) + size_of_val(&*opened.values));
        self.index.bytes() + opened + self.views.iter().filter_map(OnceLock::get).map(Index::bytes).sum::<usize>()
    }
}

/// The classes in the order in which they were met, with their values on the key rows.
pub struct Opened<V> {
    pub numbers: Vec<u32>,
    /// By block, then by key row, then by class.
    pub values: Vec<V>,
    pub lanes: usize,
}

impl<V: Copy> Opened<V> {
    pub fn blocks(&self) -> usize {
        self.numbers.len().div_ceil(BLOCK)
    }

    #[inline(always)]
    pub fn lane(&self, block: usize, lane: usize) -> &[V] {
        &self.values[(block * self.lanes + lane) * BLOCK..][..BLOCK.min(self.numbers.len() - block * BLOCK)]
    }

    #[inline(always)]
    pub fn value(&self, place: usize, lane: usize) -> V {
        self.values[(place / BLOCK * self.lanes + lane) * BLOCK + place % BLOCK]
    }
}

/// The opened level of each operand of a batch, with `None` for the hole.
pub type Fixed<'f, V> = [Option<&'f Opened<V>>];

/// The value on one key row of an operand other than the hole, with the operands at these `places`.
#[inline(always)]
pub fn fixed_value<V: Copy + Default>(fixed: &Fixed<V>, places: &[usize], operand: usize, lane: usize) -> V {
    fixed[operand].map_or_else(V::default, |opened| opened.value(places[operand], lane))
}
