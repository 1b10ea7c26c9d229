//! `U32`s and `U64`s, and `Bool`s packed a row to a bit. A goal fixes some bits of the value plus an offset.

use std::marker::PhantomData;

use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingMul, WrappingNeg, WrappingSub};

use super::{Domain, Inverse, Meaning, choose, each, one_by_one};
use crate::theory::{Primitive, Type, Word};

pub trait Bits:
    PrimInt
    + WrappingAdd
    + WrappingSub
    + WrappingMul
    + WrappingNeg
    + AsPrimitive<u64>
    + Default
    + Send
    + Sync
    + std::fmt::Debug
{
    const WIDTH: usize;
    const ZERO: Self;
}

impl Bits for u32 {
    const WIDTH: usize = 32;
    const ZERO: u32 = 0;
}

impl Bits for u64 {
    const WIDTH: usize = 64;
    const ZERO: u64 = 0;
}

#[derive(Default)]
pub struct Words<W>(PhantomData<W>);

/// The values for which `(value + offset) & mask == wanted`. The offset is 0 where the mask is a run of low bits, as
/// it can then be taken from what is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern<W> {
    offset: W,
    mask: W,
    wanted: W,
}

impl<W: Bits> Pattern<W> {
    #[inline(always)]
    fn new(offset: W, mask: W, wanted: W) -> Self {
        match mask & mask.wrapping_add(&W::one()) == W::ZERO {
            true => Pattern { offset: W::ZERO, mask, wanted: wanted.wrapping_sub(&offset) & mask },
            false => Pattern { offset, mask, wanted: wanted & mask },
        }
    }

    /// The pattern for `v` where this one is for `other - v`, which is `~(v - other - 1)`.
    #[inline(always)]
    fn subtracted_from(self, other: W) -> Self {
        Pattern::new(!other.wrapping_add(&self.offset), self.mask, !self.wanted)
    }
}

#[inline(always)]
fn shifted<W: Bits>(value: W, by: W, left: bool) -> W {
    let near = by.as_() as usize & (W::WIDTH - 1);
    let moved = if left { value << near } else { value >> near };
    if by.as_() < W::WIDTH as u64 { moved } else { W::ZERO }
}

impl<W: Bits> Domain for Words<W> {
    type Value = W;
    type Goal = Pattern<W>;

    const ANYTHING: Pattern<W> = Pattern { offset: W::ZERO, mask: W::ZERO, wanted: W::ZERO };

    fn encode(&self, _: &Type, word: Word) -> Option<W> {
        W::from(word)
    }

    fn decode(&self, _: &Type, value: W) -> Word {
        value.as_()
    }

    fn apply(&self, meaning: Meaning, ty: &Type, args: &[&[W]], out: &mut [W], defined: &mut [bool]) {
        use Primitive::*;
        let truth = |holds| if holds { W::one() } else { W::ZERO };
        match meaning {
            Meaning::If => choose(args, out),
            Meaning::Square | Meaning::Primitive(Multiply) => each(args, out, |a, b| a.wrapping_mul(&b)),
            Meaning::Primitive(Add) => each(args, out, |a, b| a.wrapping_add(&b)),
            Meaning::Primitive(Subtract) => each(args, out, |a, b| a.wrapping_sub(&b)),
            Meaning::Primitive(Negate) => each(args, out, |a, _| a.wrapping_neg()),
            Meaning::Primitive(BitAnd) => each(args, out, |a, b| a & b),
            Meaning::Primitive(BitOr) => each(args, out, |a, b| a | b),
            Meaning::Primitive(BitXor) => each(args, out, |a, b| a ^ b),
            Meaning::Primitive(Complement) => each(args, out, |a, _| !a),
            Meaning::Primitive(ShiftLeft) => each(args, out, |a, b| shifted(a, b, true)),
            Meaning::Primitive(ShiftRight) => each(args, out, |a, b| shifted(a, b, false)),
            Meaning::Primitive(Min) => each(args, out, W::min),
            Meaning::Primitive(Max) => each(args, out, W::max),
            Meaning::Primitive(Equal) => each(args, out, |a, b| truth(a == b)),
            Meaning::Primitive(Less) => each(args, out, |a, b| truth(a < b)),
            _ => one_by_one(self, meaning, ty, args, out, defined),
        }
    }

    fn around(value: W, _: f64) -> Pattern<W> {
        Pattern::new(W::ZERO, !W::ZERO, value)
    }

    #[inline(always)]
    fn holds(goal: Pattern<W>, value: W) -> bool {
        value.wrapping_add(&goal.offset) & goal.mask == goal.wanted
    }

    #[inline(always)]
    fn invert(&self, meaning: Meaning, _: &Type, hole: usize, other: W, goal: Pattern<W>) -> Inverse<Pattern<W>> {
        use Inverse::{Exact, Impossible, Loose};
        use Primitive::*;
        let Pattern { offset, mask, wanted } = goal;
        let Meaning::Primitive(primitive) = meaning else { return Loose(Self::ANYTHING) };
        let bits = |mask, wanted| Exact(Pattern::new(W::ZERO, mask, wanted));
        let (whole, low_run) = (mask == !W::ZERO, mask & mask.wrapping_add(&W::one()) == W::ZERO);
        match (primitive, hole) {
            (Add, _) => Exact(Pattern::new(offset.wrapping_add(&other), mask, wanted)),
            (Subtract, 0) => Exact(Pattern::new(offset.wrapping_sub(&other), mask, wanted)),
            (Subtract, _) => Exact(goal.subtracted_from(other)),
            (Negate, _) => Exact(goal.subtracted_from(W::ZERO)),
            (Complement, _) => Exact(goal.subtracted_from(!W::ZERO)),
            (ShiftLeft | ShiftRight, 1) => shift_amount(other, goal, primitive == ShiftLeft),
            _ if offset != W::ZERO => Loose(Self::ANYTHING),
            (BitXor, _) => bits(mask, wanted ^ other),
            (BitAnd, _) if wanted & !other != W::ZERO => Impossible,
            (BitAnd, _) => bits(mask & other, wanted),
            (BitOr, _) if other & mask & !wanted != W::ZERO => Impossible,
            (BitOr, _) => bits(mask & !other, wanted),
            (ShiftLeft | ShiftRight, _) => {
                let back = |word| shifted(word, other, primitive == ShiftRight);
                let lost = shifted(back(wanted), other, primitive == ShiftLeft) != wanted;
                if lost { Impossible } else { bits(back(mask), back(wanted)) }
            }
            (Multiply, _) if low_run => factor(other, mask, wanted),
            (Min, _) if whole && other != wanted => {
                if other < wanted {
                    Impossible
                } else {
                    Exact(goal)
                }
            }
            (Max, _) if whole && other != wanted => {
                if other > wanted {
                    Impossible
                } else {
                    Exact(goal)
                }
            }
            (Equal, _) if whole && wanted == W::one() => Exact(Self::around(other, 0.0)),
            (Div, 1) | (Mod, _) if whole && wanted > other => Impossible,
            _ => Loose(Self::ANYTHING),
        }
    }

    fn grain(&self) -> u32 {
        0
    }

    #[inline(always)]
    fn cell(value: W, _: u32) -> u64 {
        value.as_()
    }

    #[inline(always)]
    fn cells(goal: Pattern<W>, _: u32) -> (u64, u64) {
        (goal.wanted.as_(), if goal.mask == !W::ZERO { 0 } else { u64::MAX })
    }

    fn distance(&self, value: W, wanted: W) -> f64 {
        (f64::from(u8::from(value != wanted)) + f64::from((value ^ wanted).count_ones()) / W::WIDTH as f64) / 2.0
    }
}

/// How far `value` must be shifted. Only a goal that is one word, and not zero, can say.
fn shift_amount<W: Bits>(value: W, goal: Pattern<W>, left: bool) -> Inverse<Pattern<W>> {
    if goal.mask != !W::ZERO || goal.wanted == W::ZERO {
        return Inverse::Loose(Words::<W>::ANYTHING);
    }
    let zeros = if left { W::trailing_zeros } else { W::leading_zeros };
    let by = zeros(goal.wanted).checked_sub(zeros(value)).and_then(W::from);
    by.filter(|&by| shifted(value, by, left) == goal.wanted)
        .map_or(Inverse::Impossible, |by| Inverse::Exact(Words::<W>::around(by, 0.0)))
}

/// The `v` for which the low bits `mask` of `other * v` are `wanted`.
fn factor<W: Bits>(other: W, mask: W, wanted: W) -> Inverse<Pattern<W>> {
    let twos = other.trailing_zeros();
    if wanted.trailing_zeros() < twos {
        return Inverse::Impossible;
    }
    if other == W::ZERO {
        return Inverse::Exact(Words::<W>::ANYTHING);
    }
    // An odd word is its own inverse to three bits, and each step of Newton's method doubles that.
    let (odd, two) = (other >> twos as usize, W::one() + W::one());
    let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(&two.wrapping_sub(&odd.wrapping_mul(&inverse))));
    Inverse::Exact(Pattern::new(W::ZERO, mask >> twos as usize, (wanted >> twos as usize).wrapping_mul(&inverse)))
}
