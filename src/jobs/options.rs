//! What every job can be told. The comments on the fields are the command line's help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;

use super::front::Silent;
use super::{Front, Model};
use crate::Error;
use crate::eval::{Limits, STACK_SIZE};
use crate::syntax::Diagnostic;
use crate::theory::{Category, Inputs, Theory};

#[derive(Args, Clone)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// Give an input a value
    #[arg(long, global = true, value_name = "NAME=JSON", value_parser = setting)]
    pub set: Vec<String>,
    /// The decision to use, where there are several; for `run` and `build`, a plain `fn` will do
    #[arg(long, global = true, value_name = "NAME")]
    pub decide: Option<String>,
    /// Add these rules to the built-in ones
    #[arg(long, global = true, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Leave out the rule with this name
    #[arg(long, global = true, value_name = "RULE")]
    pub without: Vec<String>,
    /// Say which rules fired and how often, on standard error
    #[arg(long, global = true)]
    pub trace: bool,
    /// What a tick of each category counts for in a cost, such as calls=5,lookups=2 [default: 1]
    #[arg(long, global = true, value_name = "LIST", value_delimiter = ',', value_parser = weight)]
    pub weights: Vec<(usize, f64)>,
    /// Estimate each query from this many worlds; for `learn`, only in labelling
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 53))]
    pub samples: Option<u64>,
    /// Decides which worlds are sampled, which examples are held out, and which rows are made up
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// For a search, or for one answer [default: 60, or 10 for induce and simplify]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = duration)]
    pub time_limit: Option<Duration>,
    /// For a search, or for the values that one answer needs, such as 500MB
    #[arg(long, global = true, value_name = "SIZE", default_value_t = ByteSize(Limits::default().memory))]
    pub memory_limit: ByteSize,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Use the interpreter, and make no machine code
    #[arg(long, global = true)]
    pub interpret: bool,
    #[arg(skip = &Silent as &dyn Front)]
    pub front: &'static dyn Front,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            set: Vec::new(),
            decide: None,
            rules: Vec::new(),
            without: Vec::new(),
            trace: false,
            weights: Vec::new(),
            samples: None,
            seed: 0,
            threads: None,
            time_limit: None,
            memory_limit: ByteSize(Limits::default().memory),
            json: false,
            interpret: false,
            front: &Silent,
        }
    }
}

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

fn setting(text: &str) -> Result<String, String> {
    if text.contains('=') { Ok(text.into()) } else { Err("write NAME=JSON, as in `--set n=5`".into()) }
}

pub fn bound(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|bound| *bound >= 0.0).ok_or_else(|| "expected a number that is not negative".into())
}

fn weight(text: &str) -> Result<(usize, f64), String> {
    let (name, weight) = text.split_once('=').ok_or("write CATEGORY=WEIGHT, as in `calls=5`")?;
    let category = Category::NAMES.iter().position(|own| *own == name.trim());
    let category = category.ok_or_else(|| format!("the categories are {}", Category::NAMES.join(", ")))?;
    Some((category, bound(weight)?)).filter(|own| own.1.is_finite()).ok_or_else(|| "a weight is finite".into())
}

/// Seconds, or a time with its unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}

impl Options {
    pub fn time_limit(&self) -> Duration {
        self.time_limit.unwrap_or(DEFAULT_TIME_LIMIT)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits { memory: self.memory_limit.as_u64(), ..Limits::default() };
        self.weights.iter().for_each(|&(category, weight)| limits.weights[category] = weight);
        limits.sampling.seed = self.seed;
        limits
    }

    /// With `--samples` in force.
    pub fn limits_for_answers(&self) -> Limits {
        let mut limits = self.limits();
        limits.sampling.count = self.samples;
        limits
    }

    pub fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub fn pool(&self) -> Result<rayon::ThreadPool, Error> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads()).stack_size(STACK_SIZE).build();
        pool.map_err(|error| {
            Diagnostic::unplaced(format!("cannot start threads: {error}")).hint("try `--threads 1`").into()
        })
    }

    /// The inputs that the model has been given, and then those of `--set`.
    pub fn settings(&self, model: &Model) -> Result<Inputs, Error> {
        let pairs = self.set.iter().filter_map(|setting| setting.split_once('='));
        let set = pairs.map(|(name, text)| model.theory.read_input(name.trim(), &Theory::loose(text)));
        Ok(model.inputs.iter().cloned().map(Ok).chain(set).collect::<Result<_, _>>()?)
    }
}
