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
    pub const ENTRY_BYTES: usize = 16;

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

#[derive(Default)]
struct Bucket {
    /// A Bloom filter, which turns away nearly every absent key with one read.
    filter: Box<[u64]>,
    /// The least number of each key, in order of keys.
    firsts: Box<[Entry]>,
    /// For each other number, the place of its key in `firsts`, and the number.
    others: Box<[(u32, u32)]>,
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

    #[inline(always)]
    fn find(&self, key: u64) -> Option<(&Bucket, usize)> {
        let (at, within) = part(key, self.0.len());
        let bucket = &self.0[at];
        if bucket.filter[part(within, bucket.filter.len()).0] & marks(key) != marks(key) {
            return None;
        }
        bucket.firsts.binary_search_by_key(&key, |entry| entry.key).ok().map(|place| (bucket, place))
    }

    #[inline(always)]
    pub fn first(&self, key: u64) -> Option<u32> {
        self.find(key).map(|(bucket, place)| bucket.firsts[place].number)
    }

    /// All the numbers with this key, in order.
    pub fn all(&self, key: u64) -> impl Iterator<Item = u32> {
        self.find(key).into_iter().flat_map(|(bucket, place)| {
            let others = &bucket.others[bucket.others.partition_point(|other| (other.0 as usize) < place)..];
            let others = others.iter().take_while(move |other| other.0 as usize == place).map(|other| other.1);
            std::iter::once(bucket.firsts[place].number).chain(others)
        })
    }

    /// The least number of each key.
    pub fn firsts(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|bucket| &bucket.firsts).map(|entry| entry.number)
    }

    pub fn keys(&self) -> usize {
        self.0.iter().map(|bucket| bucket.firsts.len()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|bucket| size_of_val(&*bucket.filter) + size_of_val(&*bucket.firsts) + size_of_val(&*bucket.others))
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
        let (mut firsts, mut others) = (Vec::with_capacity(entries.len()), Vec::with_capacity(entries.len()));
        for same in entries.chunk_by(|a, b| { a.key } == { b.key }).filter(|same| wanted(same[0].key)) {
            others.extend(same[1..].iter().map(|other| (firsts.len() as u32, other.number)));
            firsts.push(same[0]);
        }
        let mut filter = vec![0; firsts.len() / KEYS_A_WORD + 1];
        let words = filter.len();
        firsts.iter().for_each(|entry| filter[part(part(entry.key, buckets).1, words).0] |= marks(entry.key));
        Bucket { filter: filter.into(), firsts: firsts.as_slice().into(), others: others.as_slice().into() }
    }
}
