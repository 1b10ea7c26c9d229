//! The commands and their arguments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::fmt::Fmt;
use super::induce::Induce;
use super::learn::Learn;
use super::terminal::Terminal;
use super::test::Test;
use crate::jobs::{Options, SearchOptions, StrategyName};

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

impl Options {
    pub(super) fn at_terminal(self) -> Self {
        Options { front: &Terminal, ..self }
    }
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

fn expression(text: &str) -> Result<String, String> {
    let is_flag = text.strip_prefix("--").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    if is_flag { Err("there is no such option".into()) } else { Ok(text.into()) }
}
