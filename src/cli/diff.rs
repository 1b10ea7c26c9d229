//! Shows how a file would change.

use std::path::Path;

/// A unified diff, which is empty if the texts are the same. `label` says what `after` is.
pub fn diff(path: &Path, label: &str, before: &str, after: &str) -> String {
    let name = path.display().to_string();
    similar::TextDiff::from_lines(before, after).unified_diff().header(&name, &format!("{name}\t({label})")).to_string()
}
