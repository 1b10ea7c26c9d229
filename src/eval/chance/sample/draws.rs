//! Draws in a sampled world.

use super::super::exact::Weight;
use crate::eval::{Key, Machine, Run};
use crate::theory::{Node, VariableId, Word};

/// A key with one more word taken in. Keys that differ at all give unrelated draws.
#[inline(always)]
pub fn mixed(key: u64, word: u64) -> u64 {
    let bits = key.rotate_left(17) ^ word.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// From 0 up to 1.
pub fn uniform(key: u64) -> f64 {
    (key >> 11) as f64 / (1u64 << 53) as f64
}

fn below(key: u64, count: u64) -> u64 {
    ((u128::from(key) * u128::from(count)) >> 64) as u64
}

/// The outcome that lies this far along their chances.
#[inline(always)]
pub fn pick(outcomes: &[(Word, f64)], mut rest: f64) -> Option<Word> {
    let reached = |outcome: &&(Word, f64)| {
        rest -= outcome.1;
        rest < 0.0
    };
    outcomes.iter().find(reached).or(outcomes.last()).map(|outcome| outcome.0)
}

/// Which sampled world one is.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub key: u64,
    /// Among stratified worlds: the run's key, this one's number, and how many there are.
    pub stratum: Option<(u64, u32, u32)>,
}

impl Sample {
    /// Where the draw with this key falls, as a fraction of 2^64. Among `n` stratified worlds, one falls in each `n`th.
    #[inline(always)]
    pub fn fraction(self, draw: u64) -> u64 {
        let own = mixed(self.key, draw);
        let Some((run, number, count)) = self.stratum else { return own };
        let stratum = shuffled(mixed(run, draw), number, count);
        u64::from(stratum) * (u64::MAX / u64::from(count)) + below(own, u64::MAX / u64::from(count))
    }
}

/// Where `number` goes in the order of `0..count` that `key` stands for. For a random key, every place is as likely.
#[inline(always)]
fn shuffled(key: u64, mut number: u32, count: u32) -> u32 {
    let mask = u32::MAX >> (count - 1).max(1).leading_zeros();
    let (half, keys) = (mask.count_ones().div_ceil(2), mixed(key, 0));
    loop {
        // Each step is one to one on the numbers up to the mask, so going on until one is in range is too.
        for round in 0..4 {
            let own = (keys >> (16 * round)) as u32;
            number = (number ^ own).wrapping_mul(own >> 5 | 1) & mask;
            number ^= number >> half;
        }
        if number < count {
            let turned = u64::from(number) + below(key, count.into());
            return turned.checked_sub(count.into()).unwrap_or(turned) as u32;
        }
    }
}

impl<'t> Machine<'t> {
    fn draw_key(&mut self) -> u64 {
        self.world().sample.fraction(self.world().drawing.0)
    }

    /// Which of `count` equally likely things is drawn, unless the facts speak of the draw.
    pub(in crate::eval::chance) fn sample_position(&mut self, count: u64) -> Option<u64> {
        self.world().drawing.1.is_none().then(|| below(self.draw_key(), count))
    }

    /// One of some outcomes whose chances add up to 1, among those that the facts allow.
    pub(in crate::eval::chance) fn sample_among(&mut self, outcomes: &mut Vec<(Word, f64)>) -> Word {
        let (first, mut total) = (outcomes[0].0, 1.0);
        if let Some(entry) = self.world().drawing.1 {
            outcomes.retain(|outcome| self.allows(entry, outcome.0));
            total = outcomes.iter().map(|outcome| outcome.1).sum();
            self.world().weight = if total > 0.0 { self.world().weight.times(total) } else { Weight::ZERO };
        }
        pick(outcomes, uniform(self.draw_key()) * total).unwrap_or(first)
    }

    /// What a shuffle gives each instance of its variable. Those that the facts speak of are dealt first.
    pub(in crate::eval::chance) fn deal(&mut self, id: VariableId, node: &'t Node) -> Run<Vec<Word>> {
        let (pack, ty, facts) = (self.pack(id, node)?, &node.ty, self.world().facts);
        let (mut left, count) = (Key::from(self.items(pack)), self.instance_count(id).unwrap_or(0) as usize);
        let (mut key, mut dealt) = (mixed(self.world().sample.key, !self.theory.variable(id).key), vec![None; count]);
        let entries = (0..count)
            .filter_map(|number| Some((number, self.entry(facts, id, number as u64).filter(|entry| !entry.set)?)));
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|own| own.1.known.is_none());
        for (number, entry) in entries {
            let allowed: Vec<usize> = match entry.known {
                // The chance of these is the same in every world, and so changes nothing.
                Some(only) => left.binary_search_by(|&own| self.compare(ty, own, only)).ok().into_iter().collect(),
                None => (0..left.len()).filter(|&at| self.allows(entry, left[at])).collect(),
            };
            let share =
                if entry.known.is_some() { allowed.len() as f64 } else { allowed.len() as f64 / left.len() as f64 };
            self.world().weight = if share > 0.0 { self.world().weight.times(share) } else { Weight::ZERO };
            key = mixed(key, 0);
            dealt[number] =
                Some(left.remove(allowed.get(below(key, allowed.len() as u64) as usize).copied().unwrap_or(0)));
        }
        let next = |own: Option<Word>| {
            key = mixed(key, 0);
            own.unwrap_or_else(|| left.swap_remove(below(key, left.len() as u64) as usize))
        };
        Ok(dealt.into_iter().map(next).collect())
    }
}
