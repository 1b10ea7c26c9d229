//! From a theory and examples to a frontier.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};

use super::options::{bound, duration};
use super::{Derivation, Examples, Options, PROGRESS_STEPS, Text, Timer, objective};
use crate::Error;
use crate::derive::Strategy;
use crate::eval::Limits;
use crate::learn::{self, Failure, Frontier, Goal, Measure, Minimize, Progress, Settings};

/// The part of the time limit that the search gets. The rest is for measuring what it found.
const SEARCH_SHARE: f64 = 0.95;

/// Candidates run side by side, so each gets one part in so many of the memory.
const MEMORY_SHARES: u64 = 8;

/// What to search for.
#[derive(Args, Clone, Default)]
pub struct Learning {
    /// Judge by this outcome of using the decision, lower being better, in place of labels
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, conflicts_with = "measure")]
    pub objective: Option<String>,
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

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Least {
    #[default]
    Error,
    Cost,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MeasureName {
    Error,
    Regret,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum StrategyName {
    /// Every variable with and without an if-known test
    Full,
    /// An if-known test only where the givens can mention the variable
    #[default]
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

pub struct Learned {
    pub frontier: Frontier,
    pub goal: Goal,
    /// What the frontier's worst cases are among.
    pub cases: Option<Examples>,
}

impl Learning {
    fn goal(&self) -> Goal {
        let minimize = if let Least::Cost = self.minimize { Minimize::Cost } else { Minimize::Error };
        Goal {
            max_error: self.max_error,
            max_cost: self.max_cost,
            max_time: self.max_time,
            minimize,
            first: self.first,
        }
    }
}

pub fn learn(
    derivation: &mut Derivation,
    file: Option<Text>,
    args: &Learning,
    options: &Options,
) -> Result<Learned, Error> {
    let (pool, decision) = (options.pool()?, derivation.decision);
    let (examples, episodes) = pool.install(|| match file {
        Some(file) if args.objective.is_some() => {
            Examples::with_inputs(file, &derivation.model, decision, options).map(|own| (own.0, Some(own.1)))
        }
        Some(file) => Examples::labelled(file, &derivation.model, decision, options).map(|own| (Some(own), None)),
        None => Ok((None, None)),
    })?;
    let objective = args.objective.as_ref();
    let objective =
        objective.map(|text| objective::read(text, episodes.as_ref(), &mut derivation.model, options)).transpose()?;
    let model = &derivation.model;
    let in_use = args.cost_on.as_ref().map(|path| Examples::unlabelled(path, model, decision, options)).transpose()?;

    // The time is for the search, however long labelling took.
    let limits = Limits { memory: options.memory_limit.as_u64() / MEMORY_SHARES, ..options.limits() };
    let (started, timer) = (Instant::now(), Timer::new(options.time_limit().mul_f64(SEARCH_SHARE), &limits.stop));
    let time_limit = (options.time_limit.is_some() || args.max_tested.is_none()).then(|| options.time_limit());
    if time_limit.is_some() {
        timer.start();
    }
    options.front.may_stop(&limits.stop)?;

    let mut versions = derivation.table(args.strategy.into());
    let space = match (&args.script, args.depth) {
        (Some(_), _) => {
            Some(versions.replay_all(&derivation.recipe.script).map_err(|own| derivation.recipe.error(own))?)
        }
        (None, depth) => depth.map(|depth| versions.list(depth)).transpose()?,
    };
    let settings = Settings {
        goal: args.goal(),
        measure: args.measure.map(|name| if let MeasureName::Regret = name { Measure::Regret } else { Measure::Error }),
        objective,
        time_limit,
        max_tested: args.max_tested,
        seed: options.seed,
        space,
        in_use: in_use.as_ref().map(|file| file.examples.clone()).unwrap_or_default(),
        limits,
    };
    let bar = options.front.progress_bar();
    bar.enable_steady_tick(Duration::from_millis(200));
    let progress = |Progress { tested, points, loss }| {
        let by_time = started.elapsed().div_duration_f64(options.time_limit());
        let done = args.max_tested.map_or(by_time, |most| tested as f64 / most as f64);
        bar.set_position((PROGRESS_STEPS as f64 * done) as u64);
        bar.set_message(format!("{tested} tested, {points} on the frontier, the best at {loss:.3}"));
    };
    let labelled = examples.as_ref().map_or(&[][..], |file| &file.examples);
    let learned = pool.install(|| learn::learn(&mut versions, labelled, &settings, &progress));
    bar.finish_and_clear();
    let frontier = learned.map_err(|failure| {
        let (source, index, fault) = match failure {
            Failure::Example(index, fault) => (&examples, index, fault),
            Failure::InUse(index, fault) => (&in_use, index, fault),
            Failure::Episode(index, fault) => (&episodes, index, fault),
            Failure::Other(mistake) => return model.error(mistake),
        };
        match source {
            Some(file) => file.line(index).error(model, fault.diagnostic),
            None => model.error(fault.diagnostic),
        }
    })?;
    Ok(Learned { frontier, goal: settings.goal, cases: episodes.or(examples) })
}
