//! [`Options`].

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;

use crate::jobs;

/// What any job can be told. Each has the meaning and the default of the command line's option of that name.
#[derive(Clone, Default)]
#[must_use]
pub struct Options(pub(super) jobs::Options);

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Options::default()
    }

    /// The decision to use, where there are several; for [`Model::compile`](crate::Model::compile), a plain `fn` will do.
    pub fn decide(mut self, name: impl Into<String>) -> Self {
        self.0.decide = Some(name.into());
        self
    }

    /// Adds the rules of a file to the built-in ones.
    pub fn rules(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.rules.push(path.into());
        self
    }

    /// Estimates each query from so many worlds, or with 0 answers exactly. In learning, this is only for labelling.
    pub fn samples(mut self, count: u32) -> Self {
        self.0.samples = NonZeroU64::new(count.into()).map(NonZeroU64::get);
        self
    }

    /// Decides which worlds are sampled, and which examples and rows are held out.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.seed = seed;
        self
    }

    /// How many threads a job uses, or with 0 one for each core. A [`Decider`](crate::Decider) uses just the caller's.
    pub fn threads(mut self, count: usize) -> Self {
        self.0.threads = NonZeroUsize::new(count);
        self
    }

    /// For a search, or for one answer. A [`Decider`](crate::Decider) has none unless this sets one.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.0.time_limit = Some(limit.min(Duration::from_secs(u32::MAX.into())));
        self
    }

    /// In bytes: for a search, or for the values that one answer needs.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.0.memory_limit = ByteSize(bytes);
        self
    }
}
