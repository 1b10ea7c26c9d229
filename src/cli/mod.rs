//! The command line: arguments, files, the terminal and exit codes.

mod args;
mod build;
mod charts;
mod check;
mod completions;
mod derivation;
mod derive;
mod diff;
mod discover;
mod distribution;
mod estimate;
mod explain;
mod figures;
mod fmt;
mod folder;
mod induce;
mod label;
mod learn;
mod lines;
mod lsp;
mod new;
mod output;
mod run;
mod sample;
mod score;
mod searching;
mod serve;
mod simplify;
mod snapshot;
mod test;
mod tracing;
mod verifying;
mod watch;

use std::io::{self, Read, Write};
use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};
use crate::Error;
use crate::compile::Payload;
use crate::eval::with_stack;

/// Whether a command that ran to its end found all well.
type Verdict = Result<bool, Error>;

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

/// Writes a result to standard output.
fn say(text: impl AsRef<str>) -> Result<(), Error> {
    say_bytes(text.as_ref().as_bytes())
}

fn say_bytes(bytes: &[u8]) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(Error::file("write to", "standard output"))
}

/// Writes to standard error. There is nowhere to report a failure to.
fn note(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(text.as_ref().as_bytes());
}

fn standard_input() -> Result<String, Error> {
    standard_input_bytes().map(crate::syntax::decode)
}

fn standard_input_bytes() -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(Error::file("read", "standard input"))?;
    Ok(bytes)
}
