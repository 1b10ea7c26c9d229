//! How values are held during a search, computed many at a time, and worked backwards from.

mod numbers;
mod words;

use multiversion::multiversion;

pub use numbers::Numbers;
pub use words::Words;

use super::grammar::Meaning;
use crate::theory::{Type, Word};

/// What an operand must be for its operation to meet a goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inverse<G> {
    Exact(G),
    /// It must meet this, and may have to do more.
    Loose(G),
    Impossible,
}

pub trait Domain: Sync {
    type Value: Copy + Default + PartialEq + Send + Sync + std::fmt::Debug;
    /// A set of values: those that would do, on one row.
    type Goal: Copy + PartialEq + Send + Sync + std::fmt::Debug;

    const ANYTHING: Self::Goal;

    /// From a scalar, or the position of a value in its finite type. `None` if it cannot be held.
    fn encode(&self, ty: &Type, word: Word) -> Option<Self::Value>;
    fn decode(&self, ty: &Type, value: Self::Value) -> Word;

    /// Applies an operator, whose last operand has type `ty`, to each row. It clears `defined` where there is no result.
    fn apply(
        &self,
        meaning: Meaning,
        ty: &Type,
        args: &[&[Self::Value]],
        out: &mut [Self::Value],
        defined: &mut [bool],
    );

    /// The goal of being within `slack` of `value`.
    fn around(value: Self::Value, slack: f64) -> Self::Goal;
    fn holds(goal: Self::Goal, value: Self::Value) -> bool;

    /// What operand number `hole` must be, given the `other` one if there are two.
    fn invert(
        &self,
        meaning: Meaning,
        ty: &Type,
        hole: usize,
        other: Self::Value,
        goal: Self::Goal,
    ) -> Inverse<Self::Goal>;

    /// The coarseness at which values that differ only by rounding error share a cell.
    fn grain(&self) -> u32;
    /// What a key takes from a value. Neighbouring cells have neighbouring numbers.
    fn cell(value: Self::Value, coarseness: u32) -> u64;
    /// The first cell that a goal touches, and how many more it does.
    fn cells(goal: Self::Goal, coarseness: u32) -> (u64, u64);

    /// How far a value is from the one wanted, to rank near misses by.
    fn distance(&self, value: Self::Value, wanted: Self::Value) -> f64;
}

/// Takes one more cell into a key. A coarser notion of equality needs only other cells.
#[inline(always)]
pub fn absorb(key: u64, cell: u64) -> u64 {
    let mixed = (key ^ cell).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
}

/// Runs a loop with the widest vector instructions that the processor has.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn vectorised<T, F: FnOnce() -> T>(work: F) -> T {
    work()
}

pub fn absorb_all<D: Domain>(keys: &mut [u64], values: &[D::Value], coarseness: u32) {
    vectorised(
        #[inline(always)]
        || keys.iter_mut().zip(values).for_each(|(key, &value)| *key = absorb(*key, D::cell(value, coarseness))),
    );
}

/// Clears `alive` where a value misses the goal, and returns whether any is left.
pub fn sift<D: Domain>(goal: D::Goal, values: &[D::Value], alive: &mut [bool]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            alive.iter_mut().zip(values).fold(false, |any, (alive, &value)| {
                *alive &= D::holds(goal, value);
                any | *alive
            })
        },
    )
}

/// Applies `operation` to the first and the last of `args`, which are the same if there is one.
fn each<V: Copy>(args: &[&[V]], out: &mut [V], operation: impl Fn(V, V) -> V) {
    let (first, last) = (args[0], args[args.len() - 1]);
    vectorised(
        #[inline(always)]
        || out.iter_mut().zip(first).zip(last).for_each(|((out, &a), &b)| *out = operation(a, b)),
    );
}

fn choose<V: Copy + Default + PartialEq>(args: &[&[V]], out: &mut [V]) {
    let rows = itertools::izip!(out, args[0], args[1], args[2]);
    vectorised(
        #[inline(always)]
        || rows.for_each(|(out, &condition, &a, &b)| *out = if condition == V::default() { b } else { a }),
    );
}

/// Applies a primitive that has no loop of its own by the interpreter's definition.
fn one_by_one<D: Domain>(
    domain: &D,
    meaning: Meaning,
    ty: &Type,
    args: &[&[D::Value]],
    out: &mut [D::Value],
    defined: &mut [bool],
) {
    let Meaning::Primitive(primitive) = meaning else { unreachable!("the other operators have loops of their own") };
    for (row, (out, defined)) in out.iter_mut().zip(defined).enumerate().filter(|(_, (_, defined))| **defined) {
        let operands = [args[0][row], args[args.len() - 1][row]].map(|value| domain.decode(ty, value));
        let result = crate::theory::scalar(primitive, ty, &operands).ok().and_then(|word| domain.encode(ty, word));
        (*out, *defined) = (result.unwrap_or_default(), result.is_some());
    }
}
