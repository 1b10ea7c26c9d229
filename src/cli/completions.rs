//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Cli;
use super::{Verdict, say};

pub fn completions(shell: Shell) -> Verdict {
    // clap_complete panics if it cannot write, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    say(script).map(|()| true)
}
