//! Standard input and output, progress and Ctrl-C.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Error;
use crate::jobs::{Front, PROGRESS_STEPS, Size, Text};
use crate::syntax::Diagnostic;

/// What diagnostics call standard input.
pub const INPUT: &str = "<stdin>";

/// The exit code of a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub struct Terminal;

impl Front for Terminal {
    fn note(&self, text: &str) {
        note(format!("note: {text}\n"));
    }

    /// It is drawn only on a terminal.
    fn progress_bar(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("{bar:30} {elapsed:>3} {msg}").expect("the template is well formed");
        ProgressBar::new(PROGRESS_STEPS).with_style(style).with_finish(ProgressFinish::AndClear)
    }

    /// The first Ctrl-C sets `stop`, and the second ends the process.
    fn may_stop(&self, stop: &Arc<AtomicBool>) -> Result<(), Diagnostic> {
        let (stop, mut pressed) = (stop.clone(), false);
        let on_interrupt = move || match std::mem::replace(&mut pressed, true) {
            false => stop.store(true, Ordering::Relaxed),
            true => std::process::exit(INTERRUPTED),
        };
        ctrlc::set_handler(on_interrupt).map_err(|error| Diagnostic::unplaced(format!("cannot catch Ctrl-C: {error}")))
    }
}

/// Writes a result to standard output.
pub fn say(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_ref()).and_then(|()| out.flush()).map_err(Error::file("write to", "standard output"))
}

/// Writes to standard error. There is nowhere to report a failure to.
pub fn note(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(text.as_ref().as_bytes());
}

/// A file of data, or standard input if the path is `-`.
pub fn data(path: &std::path::Path) -> Result<Text, Error> {
    if path == "-" {
        standard_input(Size::DATA).map(|bytes| Text::decode(INPUT, bytes))
    } else {
        Text::read(path, Size::DATA)
    }
}

pub fn standard_input(most: Size) -> Result<Vec<u8>, Error> {
    most.read(io::stdin(), 0).map_err(Error::file("read", "standard input"))
}
