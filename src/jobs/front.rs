//! Whoever a job is done for.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indicatif::ProgressBar;

use crate::syntax::Diagnostic;

/// The length of a progress bar, unless a job sets another.
pub const PROGRESS_STEPS: u64 = 1000;

/// The defaults tell no one.
pub trait Front: Sync {
    /// Something that was done to the input, which its author may not expect.
    fn note(&self, _: &str) {}

    fn progress_bar(&self) -> ProgressBar {
        ProgressBar::hidden()
    }

    /// A search begins. Setting the flag ends it, and it returns the best that it has.
    fn may_stop(&self, _: &Arc<AtomicBool>) -> Result<(), Diagnostic> {
        Ok(())
    }
}

pub struct Silent;

impl Front for Silent {}
