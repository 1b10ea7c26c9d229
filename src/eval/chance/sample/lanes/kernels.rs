//! The loops over lanes that are worth doing in vector instructions.

use multiversion::multiversion;

use crate::eval::chance::exact::amount;
use crate::eval::chance::exact::graph::mistake_in;
use crate::theory::{Primitive, Word, from_real, real};

macro_rules! vectorised {
    ($($function:item)*) => {
        $(#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+popcnt", "x86_64+avx2+popcnt"))] $function)*
    };
}

#[inline(always)]
fn zipped(a: &[Word], b: &[Word], operation: impl Fn(Word, Word) -> Word) -> Vec<Word> {
    let mut results = Vec::with_capacity(a.len());
    // A loop of its own is compiled with the caller's instructions, which `collect` need not be.
    for (place, (&a, &b)) in results.spare_capacity_mut().iter_mut().zip(a.iter().zip(b)) {
        place.write(operation(a, b));
    }
    // SAFETY: that many have just been written.
    unsafe { results.set_len(a.len().min(b.len())) };
    results
}

#[inline(always)]
fn ordered<T: PartialOrd>(primitive: Primitive, a: &[Word], b: &[Word], read: impl Fn(Word) -> T) -> Option<Vec<Word>> {
    Some(match primitive {
        Primitive::Min => zipped(a, b, |a, b| if read(a) > read(b) { b } else { a }),
        Primitive::Max => zipped(a, b, |a, b| if read(a) < read(b) { b } else { a }),
        Primitive::Equal => zipped(a, b, |a, b| (read(a) == read(b)).into()),
        Primitive::Unequal => zipped(a, b, |a, b| (read(a) != read(b)).into()),
        Primitive::Less => zipped(a, b, |a, b| (read(a) < read(b)).into()),
        Primitive::AtMost => zipped(a, b, |a, b| (read(a) <= read(b)).into()),
        Primitive::Greater => zipped(a, b, |a, b| (read(a) > read(b)).into()),
        Primitive::AtLeast => zipped(a, b, |a, b| (read(a) >= read(b)).into()),
        _ => return None,
    })
}

vectorised! {
    /// Whether any differs from the first, their union, and whether any is too large for 32 bits.
    pub fn survey(words: &[Word]) -> (bool, Word, bool) {
        let (mut differing, mut any, mut large) = (0, 0, 0);
        for &word in words {
            (differing, any, large) = (differing | word ^ words[0], any | word, large | word.wrapping_add(1 << 31));
        }
        (differing != 0, any, large >> 32 != 0)
    }

    pub fn has_mistake(words: &[Word]) -> bool {
        words.iter().fold(false, |found, &word| found | mistake_in(word).is_some())
    }

    pub fn pack(words: &[Word]) -> Vec<u64> {
        let mut bits = vec![0; words.len().div_ceil(64)];
        for (own, chunk) in bits.iter_mut().zip(words.chunks(64)) {
            *own = chunk.iter().zip(0..64u64).fold(0, |bits, (word, at)| bits | word << at);
        }
        bits
    }

    pub fn unpack(bits: &[u64], lanes: usize) -> Vec<Word> {
        let mut words = vec![0; lanes];
        for (chunk, own) in words.chunks_mut(64).zip(bits) {
            chunk.iter_mut().zip(0..64u64).for_each(|(word, at)| *word = own >> at & 1);
        }
        words
    }

    pub fn count_ones(bits: &[u64], lanes: usize) -> u32 {
        let rest = bits.get(lanes / 64).map_or(0, |last| last & !(u64::MAX << (lanes % 64)));
        bits[..lanes / 64].iter().map(|own| own.count_ones()).sum::<u32>() + rest.count_ones()
    }

    pub fn total(words: &[Word], is_real: bool) -> f64 {
        let mut sums = [0.0; 16];
        for chunk in words.chunks(sums.len()) {
            for (sum, &word) in sums.iter_mut().zip(chunk) {
                *sum += amount(word, is_real);
            }
        }
        sums.iter().sum()
    }

    pub fn select(conditions: &[Word], otherwise: &[Word], then: &[Word]) -> Vec<Word> {
        let mut chosen = otherwise.to_vec();
        for (own, (&condition, &then)) in chosen.iter_mut().zip(conditions.iter().zip(then)) {
            *own = if condition == 0 { *own } else { then };
        }
        chosen
    }

    pub fn all_within(words: &[Word], low: i64, high: i64) -> bool {
        words.iter().fold(true, |all, &word| all & (low <= word as i64) & (word as i64 <= high))
    }

    /// On small `Int`s. An operation of one operand is given it twice.
    pub fn on_ints(primitive: Primitive, a: &[Word], b: &[Word]) -> Option<Vec<Word>> {
        Some(match primitive {
            Primitive::Add => zipped(a, b, Word::wrapping_add),
            Primitive::Subtract => zipped(a, b, Word::wrapping_sub),
            Primitive::Multiply => zipped(a, b, |a, b| (i64::from(a as i32) * i64::from(b as i32)) as Word),
            Primitive::Negate => zipped(a, b, |a, _| a.wrapping_neg()),
            Primitive::Abs => zipped(a, b, |a, _| (a as i64).unsigned_abs()),
            Primitive::Convert => zipped(a, b, |a, _| from_real(f64::from(a as i32))),
            _ => return ordered(primitive, a, b, |word| word as i64),
        })
    }

    /// `None` too if a result is not finite.
    pub fn on_reals(primitive: Primitive, a: &[Word], b: &[Word]) -> Option<Vec<Word>> {
        let results = match primitive {
            Primitive::Add => zipped(a, b, |a, b| from_real(real(a) + real(b))),
            Primitive::Subtract => zipped(a, b, |a, b| from_real(real(a) - real(b))),
            Primitive::Multiply => zipped(a, b, |a, b| from_real(real(a) * real(b))),
            Primitive::Divide => zipped(a, b, |a, b| from_real(real(a) / real(b))),
            Primitive::Negate => zipped(a, b, |a, _| from_real(-real(a))),
            Primitive::Abs => zipped(a, b, |a, _| from_real(real(a).abs())),
            Primitive::Sqrt => zipped(a, b, |a, _| from_real(real(a).sqrt())),
            _ => return ordered(primitive, a, b, real),
        };
        results.iter().fold(true, |all, &word| all & real(word).is_finite()).then_some(results)
    }
}
