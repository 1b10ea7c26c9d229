//! What `induce`, `simplify` and `discover` share: threads, limits, Ctrl-C and the progress bar.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use indicatif::HumanCount;

use super::{Front, Options, PROGRESS_STEPS, SearchOptions, Timer};
use crate::Error;
use crate::eval::Limits;
use crate::induce::{Counters, Settings};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// The part of the time and of the memory that a search gets. The rest is for the table, and for scoring.
const SEARCH_SHARE: f64 = 0.9;

const REDRAW: Duration = Duration::from_millis(200);

pub struct Searching {
    pub counters: Counters,
    pool: rayon::ThreadPool,
    limits: Limits,
    pub time_limit: Duration,
    timer: Timer,
    seed: u64,
    front: &'static dyn Front,
}

impl Searching {
    pub fn new(options: &Options) -> Result<Self, Error> {
        Searching::within(options.time_limit.unwrap_or(DEFAULT_TIME_LIMIT), options)
    }

    pub fn within(time_limit: Duration, options: &Options) -> Result<Self, Error> {
        let limits =
            Limits { memory: (options.memory_limit.as_u64() as f64 * SEARCH_SHARE) as u64, ..options.limits() };
        let time_limit = time_limit.mul_f64(SEARCH_SHARE);
        options.front.may_stop(&limits.stop)?;
        let timer = Timer::new(time_limit, &limits.stop);
        Ok(Searching {
            counters: Counters::default(),
            pool: options.pool()?,
            limits,
            time_limit,
            timer,
            seed: options.seed,
            front: options.front,
        })
    }

    pub fn settings(&self, search: &SearchOptions) -> Settings {
        let primitives = search
            .primitives
            .as_ref()
            .map(|list| list.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect());
        Settings {
            primitives,
            max_level: search.max_size,
            seed: self.seed,
            limits: self.limits.clone(),
            ..Settings::default()
        }
    }

    /// Runs one search, with the whole of the time limit.
    pub fn run<T: Send>(&self, search: impl FnOnce(&Counters) -> T + Send) -> T {
        self.run_since(Instant::now(), search)
    }

    /// Runs one search, with what is left of a time limit that `started` earlier. However long it took to read the
    /// table, it gets half.
    pub fn run_since<T: Send>(&self, started: Instant, search: impl FnOnce(&Counters) -> T + Send) -> T {
        let (started, (done, finished), counters) =
            (Instant::now() - started.elapsed().min(self.time_limit / 2), channel(), &self.counters);
        self.timer.start_at(started);
        self.pool
            .in_place_scope(|scope| {
                scope.spawn(move |_| drop(done.send(search(counters))));
                let mut bar = None;
                loop {
                    match finished.recv_timeout(REDRAW) {
                        Ok(result) => return Some(result),
                        Err(RecvTimeoutError::Disconnected) => return None,
                        Err(RecvTimeoutError::Timeout) => {}
                    }
                    let (bar, candidates) = (
                        bar.get_or_insert_with(|| self.front.progress_bar()),
                        HumanCount(counters.candidates.load(Ordering::Relaxed)),
                    );
                    bar.set_position(
                        (PROGRESS_STEPS as f64 * started.elapsed().div_duration_f64(self.time_limit)) as u64,
                    );
                    bar.set_message(format!(
                        "level {}, {candidates} candidates",
                        counters.level.load(Ordering::Relaxed)
                    ));
                }
            })
            .expect("a search that panics takes the scope with it")
    }
}
