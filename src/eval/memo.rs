//! The results of `memo fn`s, in a table that compiled code can look into without a call.

use crate::theory::Word;

/// An open-addressed table. An entry is a result and then its key, whose first word names the function.
#[repr(C)]
pub struct Memo {
    /// The addresses of `slots` and `entries`, and how far to shift a hash to make it a slot's index.
    pub slots_at: usize,
    pub entries_at: usize,
    pub shift: u64,
    /// Where an entry starts, or 0. The entry at 0 matches no key.
    slots: Vec<u32>,
    entries: Vec<Word>,
    /// Where each entry starts.
    starts: Vec<u32>,
}

const FEWEST_SLOTS: usize = 64;

/// Slots for each entry. With this many, a key is nearly always in the first slot tried.
const SPARSENESS: usize = 4;

impl Default for Memo {
    fn default() -> Self {
        let mut memo = Memo {
            slots_at: 0,
            entries_at: 0,
            shift: 0,
            slots: Vec::new(),
            entries: vec![Word::MAX; 2],
            starts: Vec::new(),
        };
        memo.resize(FEWEST_SLOTS);
        memo
    }
}

impl Memo {
    /// A hash takes in each word of the key as `(hash.rotate_left(ROTATION) ^ word) * MULTIPLIER`.
    pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    pub const ROTATION: u32 = 23;

    /// The slots that a key may be in, in order.
    fn probes(&self, key: &[Word]) -> impl Iterator<Item = usize> + use<> {
        let hash = key
            .iter()
            .fold(0u64, |hash, word| (hash.rotate_left(Memo::ROTATION) ^ word).wrapping_mul(Memo::MULTIPLIER));
        let mask = self.slots.len() - 1;
        ((hash >> self.shift) as usize..).map(move |slot| slot & mask)
    }

    pub(super) fn get(&self, key: &[Word]) -> Option<Word> {
        let mut starts = self.probes(key).map(|slot| self.slots[slot] as usize).take_while(|&start| start != 0);
        starts
            .find(|&start| key.iter().zip(&self.entries[start + 1..]).all(|(a, b)| a == b))
            .map(|start| self.entries[start])
    }

    pub(super) fn insert(&mut self, key: &[Word], result: Word) {
        self.starts.push(self.entries.len() as u32);
        self.entries.push(result);
        self.entries.extend_from_slice(key);
        self.entries_at = self.entries.as_ptr().expose_provenance();
        if self.starts.len() * SPARSENESS > self.slots.len() {
            self.resize(2 * self.slots.len());
        } else {
            self.place(self.starts.len() - 1);
        }
    }

    fn place(&mut self, index: usize) {
        let end = self.starts.get(index + 1).map_or(self.entries.len(), |&next| next as usize);
        let mut probes = self.probes(&self.entries[self.starts[index] as usize + 1..end]);
        let free = probes.find(|&slot| self.slots[slot] == 0).expect("the table is never full");
        self.slots[free] = self.starts[index];
    }

    fn resize(&mut self, slots: usize) {
        self.slots.clear();
        self.slots.resize(slots, 0);
        self.shift = u64::from(u64::BITS - slots.ilog2());
        (self.slots_at, self.entries_at) =
            (self.slots.as_ptr().expose_provenance(), self.entries.as_ptr().expose_provenance());
        (0..self.starts.len()).for_each(|index| self.place(index));
    }

    /// Forgets everything, and keeps room for about as much again.
    pub(super) fn clear(&mut self) {
        let slots = (self.starts.len() * SPARSENESS).next_power_of_two().max(FEWEST_SLOTS);
        self.starts.clear();
        self.entries.truncate(2);
        self.resize(slots);
    }

    /// The memory in use. Past what a slot can point to, it is more than any limit.
    pub(super) fn words(&self) -> u64 {
        match self.entries.len() < u32::MAX as usize / 2 {
            true => (self.entries.len() + (self.slots.len() + self.starts.len()) / 2) as u64,
            false => u64::MAX / 2,
        }
    }
}
