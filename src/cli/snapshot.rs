//! Compares what a script derives with the snapshot beside it.

use std::path::{Path, PathBuf};

use super::diff::diff;
use super::output::{Draft, check_replaceable};
use super::tracing::Traced;
use crate::Error;
use crate::derive::Strategy;
use crate::jobs::{Options, Size, Text};
use crate::syntax::{Diagnostic, decode};

/// Tells a snapshot from any other file of its name.
const HEAD: &str = "# A snapshot for `pollyanna test`: what the script beside it derives.";

pub fn snapshot_of(script: &Path) -> PathBuf {
    script.with_extension("snapshot")
}

/// Fails if they differ, unless `update` is set. Returns whether the snapshot was written.
pub fn compare(script: &Path, update: bool, options: &Options) -> Result<bool, Error> {
    let derivation = Traced::load(None, Some(script), options)?;
    let mut table = derivation.table(Strategy::A);
    let root = derivation.replay(&mut table)?;
    let (derived, path) = (format!("{HEAD}\n{}", table.derive(root).text()), snapshot_of(script));
    let saved =
        path.exists().then(|| Text::read(&path, Size::SOURCE)).transpose()?.map(|file| file.text.replace("\r\n", "\n"));
    match saved {
        Some(saved) if saved == derived => Ok(false),
        _ if update => {
            check_replaceable(&path, |bytes| decode(bytes.to_vec()).starts_with(HEAD), &[script.into()])?;
            Draft::new(&path, derived)?.publish().map(|()| true)
        }
        Some(saved) => {
            let message = format!("{} no longer derives its snapshot", script.display());
            let error = Error::from(Diagnostic::unplaced(message).hint("if the change is right, add `--update`"));
            Err(Error::Mistakes(error.report() + &diff(&path, "derived now", &saved, &derived)))
        }
        None => {
            let mistake = Diagnostic::unplaced(format!("{} has no snapshot", script.display()));
            Err(mistake.hint(format!("add `--update` to write {}", path.display())).into())
        }
    }
}
