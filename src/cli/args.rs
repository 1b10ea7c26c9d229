//! The commands and their options.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::fmt::Fmt;
use super::induce::Induce;
use super::learn::Learn;
use super::test::Test;
use crate::Error;
use crate::derive::Strategy;
use crate::eval::{Limits, STACK_SIZE};
use crate::syntax::{Diagnostic, Name};
use crate::theory::{Category, Decision, Theory, Type, Value};

/// Turns a correct but too-slow model into a fast heuristic, and a table of examples into a formula.
#[derive(Parser)]
#[command(name = "pollyanna", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

/// Answers situations, one JSON object a line, from standard input. Made by `pollyanna build`.
#[derive(Parser)]
#[command(version)]
pub struct Executable {
    /// Add each option's value to the answer
    #[arg(long)]
    pub values: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report every mistake in .theory and .rules files, and test each `rule` and `also` for a counterexample
    Check {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// The theory that the .rules files speak of
        #[arg(long, value_name = "FILE")]
        theory: Option<PathBuf>,
    },
    /// Print an expression's value, or answer the situations on standard input
    Run {
        theory: PathBuf,
        #[arg(allow_hyphen_values = true, value_parser = expression)]
        expr: Option<String>,
        /// Add each option's value to the answers
        #[arg(long, conflicts_with = "expr")]
        values: bool,
        /// Print the distribution of a random expression, which may end in `given ...`
        #[arg(short, long, requires = "expr")]
        distribution: bool,
    },
    /// Print draws of a random expression, as JSON lines
    Sample {
        theory: PathBuf,
        /// It may end in `given ...`
        #[arg(allow_hyphen_values = true, value_parser = expression)]
        expr: String,
        #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
        count: u64,
    },
    /// Turn situations into examples, exactly or with --samples
    Label {
        theory: PathBuf,
        /// One JSON object a line [default: standard input]
        situations: Option<PathBuf>,
    },
    /// Run theories' `test` items, and compare what scripts derive with their snapshots
    Test(Test),
    /// Measure a theory's error, regret, ticks and time on examples
    Score {
        theory: PathBuf,
        #[arg(long, value_name = "FILE")]
        examples: PathBuf,
    },
    /// Print each function's versions, or the theory that a script derives
    Derive(Derive),
    /// Derive approximations of a theory, test them on examples, and write the accuracy/cost frontier
    Learn(Box<Learn>),
    /// Say what a learned theory assumes, and how it follows from the original
    Explain(Explain),
    /// Make an executable that answers situations as `run` does
    Build {
        theory: PathBuf,
        #[arg(short, long, value_name = "EXE")]
        out: PathBuf,
    },
    /// Find a formula for a column of a table, or with no target what its rows have in common
    Induce(Box<Induce>),
    /// Find the cheapest form of an expression, or all its forms
    Simplify(Simplify),
    /// Find the identities among some primitives or a theory's functions, and write them as rules
    Discover(Discover),
    /// Make a folder with a starter theory and examples
    New {
        /// The folder, which the theory is named after
        name: PathBuf,
    },
    /// Format .theory, .rules and .script files in place, keeping their comments
    Fmt(Fmt),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp {
        /// Changes nothing: some editors always pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a shell's completions for pollyanna
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Discover {
    /// Its functions are the primitives, unless --primitives lists others
    pub theory: Option<PathBuf>,
    /// The .rules file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// How many holes of each type a rule may have
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=6))]
    pub variables: u8,
    #[command(flatten)]
    pub search: SearchOptions,
}

#[derive(Args)]
pub struct Derive {
    pub theory: PathBuf,
    /// Which versions to generate
    #[arg(long, value_enum, default_value_t = StrategyName::A)]
    pub strategy: StrategyName,
    /// How many levels of variables to unfold [default: all]
    #[arg(long, value_name = "D")]
    pub depth: Option<usize>,
    /// Replay this script, and print the theory that it derives
    #[arg(long, value_name = "FILE", conflicts_with = "depth")]
    pub script: Option<PathBuf>,
    /// List the places where this rule applies, as steps for a script
    #[arg(long = "where", value_name = "RULE", conflicts_with_all = ["script", "depth"])]
    pub rule: Option<String>,
}

#[derive(Args)]
pub struct Simplify {
    pub theory: PathBuf,
    /// Its free names, and the theory's inputs in it, are its variables
    #[arg(allow_hyphen_values = true, value_parser = expression)]
    pub expr: String,
    /// List every form up to --max-size
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub search: SearchOptions,
}

#[derive(Args)]
pub struct SearchOptions {
    /// The type of the numbers [default: the narrowest that suits]
    #[arg(long = "type", value_name = "TYPE", value_enum)]
    pub ty: Option<TypeName>,
    /// Operators and constants in order of preference, such as and,or,shl,0,1,31
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub primitives: Option<String>,
    /// The most operators, or with --order depth the most levels
    #[arg(long, value_name = "N", alias = "max-depth")]
    pub max_size: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TypeName {
    Real,
    Int,
    Bool,
    U32,
    U64,
}

impl From<TypeName> for Type {
    fn from(name: TypeName) -> Self {
        match name {
            TypeName::Real => Type::Real,
            TypeName::Int => Type::Int,
            TypeName::Bool => Type::Bool,
            TypeName::U32 => Type::U32,
            TypeName::U64 => Type::U64,
        }
    }
}

#[derive(Args)]
pub struct Explain {
    /// A theory that `learn` wrote, or a script
    #[arg(value_name = "THEORY")]
    pub learned: PathBuf,
    /// The original [default: the one that the script names]
    #[arg(long, value_name = "FILE")]
    pub theory: Option<PathBuf>,
    /// For those that it gets wrong, find the assumption to blame
    #[arg(long, value_name = "FILE")]
    pub examples: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StrategyName {
    /// Every variable with and without an if-known test
    Full,
    /// An if-known test only where the givens can mention the variable
    A,
    /// Only versions that differ in what they take from the givens
    B,
}

impl From<StrategyName> for Strategy {
    fn from(name: StrategyName) -> Self {
        match name {
            StrategyName::Full => Strategy::Full,
            StrategyName::A => Strategy::A,
            StrategyName::B => Strategy::B,
        }
    }
}

#[derive(Args)]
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
    #[arg(long, global = true, value_name = "SIZE", default_value = "1GiB")]
    pub memory_limit: ByteSize,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Use the interpreter, and make no machine code
    #[arg(long, global = true)]
    pub interpret: bool,
}

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

fn expression(text: &str) -> Result<String, String> {
    let is_flag = text.strip_prefix("--").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    if is_flag { Err("there is no such option".into()) } else { Ok(text.into()) }
}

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

    pub fn decision(&self, theory: &Theory) -> Result<Decision, Error> {
        Ok(theory.decision(self.decide.as_deref())?)
    }

    /// The inputs given by `--set`.
    pub fn settings(&self, theory: &Theory) -> Result<Vec<(Name, Value)>, Error> {
        let pairs = self.set.iter().filter_map(|setting| setting.split_once('='));
        let read = |(name, text): (&str, &str)| theory.read_input(name.trim(), text);
        Ok(pairs.map(read).collect::<Result<_, _>>()?)
    }
}
