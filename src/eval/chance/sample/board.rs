//! Where the threads of one run share out the worlds of its queries.
//!
//! Each thread runs the whole expression. At a query it takes batches of worlds that no other has, and then waits for the
//! rest, so all go on with the same answer. The sums stay, and the run can be repeated with one batch left out of them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{Sampling, Sums};
use crate::eval::Run;
use crate::theory::Value;

/// The address of a query, and the values that it captures.
pub type Question = (usize, Vec<Value>);

#[derive(Default)]
pub struct Board {
    queries: Mutex<HashMap<Question, Arc<Batches>>>,
    in_use: AtomicUsize,
}

pub struct Batches {
    taken: AtomicUsize,
    sums: Vec<OnceLock<Run<Sums>>>,
}

impl std::fmt::Debug for Board {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Board")
    }
}

impl Board {
    /// Those of a query that has this many worlds.
    pub(super) fn batches(&self, question: Question, worlds: u64) -> Arc<Batches> {
        self.in_use.fetch_max(worlds.min(Sampling::BATCHES as u64) as usize, Ordering::Relaxed);
        self.queries.lock().unwrap_or_else(PoisonError::into_inner).entry(question).or_insert_with(Batches::new).clone()
    }

    /// Says that a query was sampled, though inside another or on one thread alone.
    pub(super) fn note_sampled(&self) {
        self.in_use.fetch_max(1, Ordering::Relaxed);
    }

    /// How many batches have had worlds in them.
    pub fn batches_in_use(&self) -> usize {
        self.in_use.load(Ordering::Relaxed)
    }
}

impl Batches {
    fn new() -> Arc<Batches> {
        Arc::new(Batches {
            taken: AtomicUsize::new(0),
            sums: (0..Sampling::BATCHES).map(|_| OnceLock::new()).collect(),
        })
    }

    /// Does the batches that no other thread has taken, and returns the sums of all.
    pub fn finish(&self, mut work: impl FnMut(usize) -> Run<Sums>) -> Run<Vec<&Sums>> {
        let mut failure = None;
        while let Some(batch) =
            Some(self.taken.fetch_add(1, Ordering::Relaxed)).filter(|&batch| batch < self.sums.len())
        {
            let sums = self.sums[batch].get_or_init(|| failure.clone().map_or_else(|| work(batch), Err));
            failure = sums.as_ref().err().cloned();
        }
        self.sums.iter().map(|own| own.wait().as_ref().map_err(Clone::clone)).collect()
    }
}
