//! Numbers by their keys: built once, on all threads, and then only read.
//!
//! Entries are dealt into buckets by the top bits of their keys, so that each bucket can be sorted within the cache.

use rayon::prelude::*;

/// About how many entries a bucket is given, and the most buckets.
const BUCKET_SIZE: usize = 2048;
const MAX_BUCKETS: usize = 1024;

/// How many keys share one word of a filter.
const KEYS_A_WORD: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Entry {
    key: u64,
    number: u32,
}

/// The entries that one thread has made.
pub struct Hand(Vec<Vec<Entry>>);

/// Which of `count` equal parts of all keys this one lies in, and where in that part.
#[inline(always)]
fn part(key: u64, count: usize) -> (usize, u64) {
    let scaled = u128::from(key) * count as u128;
    ((scaled >> 64) as usize, scaled as u64)
}

#[inline(always)]
fn marks(key: u64) -> u64 {
    1 << (key & 63) | 1 << (key >> 6 & 63) | 1 << (key >> 12 & 63)
}

impl Hand {
    /// The most bytes that an entry takes while an index is built.
    pub const ENTRY_BYTES: usize = 26;

    /// One of `hands` that share about `entries` between them.
    pub fn new(entries: usize, hands: usize) -> Self {
        let buckets = (entries / BUCKET_SIZE).clamp(1, MAX_BUCKETS);
        Hand((0..buckets).map(|_| Vec::with_capacity(entries / buckets / hands + 16)).collect())
    }

    #[inline(always)]
    pub fn push(&mut self, key: u64, number: u32) {
        let count = self.0.len();
        let bucket = &mut self.0[part(key, count).0];
        if bucket.len() == bucket.capacity() {
            bucket.reserve_exact(bucket.len() / 4 + 16);
        }
        bucket.push(Entry { key, number });
    }
}

struct Bucket {
    /// A Bloom filter, which turns away nearly every absent key with one read.
    filter: Box<[u64]>,
    /// For each key in order, as much of it as fits above `place_bits`, and where its numbers start. The bucket itself
    /// stands for the key's top bits.
    heads: Box<[u64]>,
    place_bits: u32,
    numbers: Box<[u32]>,
}

pub struct Index(Vec<Bucket>);

impl Index {
    /// Keeps the entries whose keys are `wanted`. The result does not depend on which hand made which entry.
    pub fn build(mut hands: Vec<Hand>, wanted: impl Fn(u64) -> bool + Sync) -> Self {
        let count = hands[0].0.len();
        let dealt: Vec<Vec<_>> =
            (0..count).map(|at| hands.iter_mut().map(|hand| std::mem::take(&mut hand.0[at])).collect()).collect();
        Index(dealt.into_par_iter().map(|parts| Bucket::build(sorted(parts, count), count, &wanted)).collect())
    }

    /// The numbers with this key, in order.
    #[inline(always)]
    pub fn all(&self, key: u64) -> &[u32] {
        let (at, within) = part(key, self.0.len());
        let bucket = &self.0[at];
        if bucket.filter[part(within, bucket.filter.len()).0] & marks(key) != marks(key) {
            return &[];
        }
        let found = bucket.heads.binary_search_by_key(&(within >> bucket.place_bits), |head| head >> bucket.place_bits);
        found.map_or(&[], |index| &bucket.numbers[bucket.start(index)..bucket.start(index + 1)])
    }

    #[inline(always)]
    pub fn first(&self, key: u64) -> Option<u32> {
        self.all(key).first().copied()
    }

    /// The least number of each key.
    pub fn firsts(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|bucket| (0..bucket.heads.len()).map(|index| bucket.numbers[bucket.start(index)]))
    }

    pub fn keys(&self) -> usize {
        self.0.iter().map(|bucket| bucket.heads.len()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|bucket| size_of_val(&*bucket.filter) + size_of_val(&*bucket.heads) + size_of_val(&*bucket.numbers))
            .sum()
    }
}

/// Keys are spread evenly, so a counting sort leaves only short runs to finish.
fn sorted(parts: Vec<Vec<Entry>>, buckets: usize) -> Vec<Entry> {
    let count: usize = parts.iter().map(Vec::len).sum();
    let run = |entry: &Entry| part(part(entry.key, buckets).1, count).0;
    let mut ends = vec![0u32; count + 1];
    parts.iter().flatten().for_each(|entry| ends[run(entry) + 1] += 1);
    (0..count).for_each(|at| ends[at + 1] += ends[at]);
    let mut entries = vec![Entry::default(); count];
    for entry in parts.iter().flatten() {
        let end = &mut ends[run(entry)];
        entries[*end as usize] = *entry;
        *end += 1;
    }
    let mut start = 0;
    for end in ends.into_iter().take(count).map(|end| end as usize) {
        if end - start > 1 {
            entries[start..end].sort_unstable();
        }
        start = end;
    }
    entries
}

impl Bucket {
    fn build(entries: Vec<Entry>, buckets: usize, wanted: impl Fn(u64) -> bool) -> Bucket {
        let place_bits = usize::BITS - entries.len().leading_zeros();
        let groups: Vec<_> =
            entries.chunk_by(|a, b| { a.key } == { b.key }).filter(|same| wanted(same[0].key)).collect();
        let (mut filter, mut heads) = (vec![0; groups.len() / KEYS_A_WORD + 1], Vec::with_capacity(groups.len()));
        let (words, mut numbers) = (filter.len(), Vec::with_capacity(groups.iter().map(|same| same.len()).sum()));
        for same in groups {
            let within = part(same[0].key, buckets).1;
            filter[part(within, words).0] |= marks(same[0].key);
            heads.push(within >> place_bits << place_bits | numbers.len() as u64);
            numbers.extend(same.iter().map(|entry| entry.number));
        }
        Bucket { filter: filter.into(), heads: heads.into(), place_bits, numbers: numbers.into() }
    }

    fn start(&self, index: usize) -> usize {
        self.heads.get(index).map_or(self.numbers.len(), |head| (head & ((1 << self.place_bits) - 1)) as usize)
    }
}
