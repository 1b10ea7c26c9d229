//! The options of `learn`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::cli::args::{StrategyName, bound, duration};

#[derive(Args)]
pub struct Learn {
    pub theory: PathBuf,
    /// One JSON object a line; under --objective, examples to start from and the inputs of episodes
    #[arg(long, value_name = "FILE", required_unless_present = "objective")]
    pub examples: Option<PathBuf>,
    /// Judge by this outcome of using the decision, lower being better, in place of labels
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, conflicts_with = "measure")]
    pub objective: Option<String>,
    /// The folder for the frontier's theories
    #[arg(short, long, value_name = "DIR")]
    pub out: PathBuf,
    /// The most error, regret or objective that the best theory may have
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub max_error: Option<f64>,
    /// The most ticks that a decision may take on average
    #[arg(long, value_name = "TICKS", value_parser = bound)]
    pub max_cost: Option<f64>,
    /// The most time that a decision may take on average, such as 20ms
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_time: Option<Duration>,
    /// What the best theory has least of, within the bounds
    #[arg(long, value_enum, default_value_t = Least::Error)]
    pub minimize: Least,
    /// What "error" means [default: regret if the examples have `values`]
    #[arg(long, value_enum)]
    pub measure: Option<MeasureName>,
    /// Stop after this many candidates; unlike a time limit, this repeats exactly
    #[arg(long, value_name = "N")]
    pub max_tested: Option<usize>,
    /// Stop at the first theory that is within the bounds
    #[arg(long)]
    pub first: bool,
    /// Situations of the size met in use: cost and time are measured on these
    #[arg(long, value_name = "FILE")]
    pub cost_on: Option<PathBuf>,
    /// Test just the theories that this script leaves open
    #[arg(long, value_name = "FILE", conflicts_with = "depth")]
    pub script: Option<PathBuf>,
    /// Test just the theories that the strategy generates, unfolding this many levels
    #[arg(long, value_name = "D")]
    pub depth: Option<usize>,
    /// Which theories --depth generates
    #[arg(long, value_enum, default_value_t = StrategyName::A, requires = "depth")]
    pub strategy: StrategyName,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Least {
    Error,
    Cost,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MeasureName {
    Error,
    Regret,
}
