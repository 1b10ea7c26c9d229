//! The command line: arguments, files, the terminal and exit codes.

mod args;
mod build;
mod charts;
mod check;
mod completions;
mod derive;
mod diff;
mod discover;
mod distribution;
mod explain;
mod figures;
mod fmt;
mod folder;
mod induce;
mod label;
mod learn;
mod lsp;
mod new;
mod output;
mod run;
mod sample;
mod score;
mod serve;
mod simplify;
mod snapshot;
mod terminal;
mod test;
mod tracing;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};
use self::terminal::{note, say};
use crate::Error;
use crate::compile::Payload;
use crate::eval::with_stack;

/// Whether a command that ran to its end found all well.
type Verdict = Result<bool, Error>;

/// The `pollyanna` program.
pub fn main() -> ExitCode {
    let verdict = with_stack(|| match Payload::own() {
        Some(payload) => build::run_executable(payload),
        None => dispatch(Cli::parse()),
    });
    match verdict {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        // Whoever was reading has seen enough.
        Err(Error::File { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            note(error.report());
            ExitCode::FAILURE
        }
    }
}

fn dispatch(Cli { command, options }: Cli) -> Verdict {
    let options = options.at_terminal();
    match command {
        Command::Check { files, theory } => check::check(&files, theory.as_deref(), &options),
        Command::Run { theory, expr: Some(expr), distribution, .. } => {
            run::expression(&theory, &expr, distribution, &options)
        }
        Command::Sample { theory, expr, count } => sample::sample(&theory, &expr, count, &options),
        Command::Label { theory, situations } => label::label(&theory, situations.as_deref(), &options),
        Command::Run { theory, expr: None, values, .. } => run::situations(&theory, values, &options),
        Command::Test(test) => test::test(&test, &options),
        Command::Score { theory, examples } => score::score(&theory, &examples, &options),
        Command::Derive(derive) => derive::derive(&derive, &options),
        Command::Induce(induce) => induce::induce(&induce, &options),
        Command::Simplify(simplify) => simplify::simplify(&simplify, &options),
        Command::Discover(discover) => discover::discover(&discover, &options),
        Command::Learn(learn) => learn::learn(&learn, &options),
        Command::Explain(explain) => explain::explain(&explain, &options),
        Command::Build { theory, out } => build::build(&theory, &out, &options),
        Command::New { name } => new::new(&name, &options),
        Command::Fmt(fmt) => fmt::fmt(&fmt, &options),
        Command::Lsp { .. } => lsp::serve(),
        Command::Completions { shell } => completions::completions(shell),
    }
}
