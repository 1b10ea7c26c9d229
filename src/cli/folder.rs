//! Finds the files that users write.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::Error;
use crate::syntax::Language;

/// The theories, rules and scripts in `folder` itself, in order, less hidden ones. An empty path is the working folder.
pub fn files_in(folder: &Path) -> Result<Vec<(PathBuf, Language)>, Error> {
    let entries = Path::new(".").join(folder).read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let names = entries.map_err(Error::file("read", folder))?.into_iter().map(|entry| entry.file_name());
    let paths = names.filter(|name| !name.as_encoded_bytes().starts_with(b".")).sorted().map(|name| folder.join(name));
    Ok(paths.filter(|path| path.is_file()).filter_map(|path| Language::of(&path).map(|kind| (path, kind))).collect())
}

/// Those in the folder that `path` is in.
pub fn files_beside(path: &Path, language: Language) -> Result<Vec<PathBuf>, Error> {
    let files = files_in(path.parent().unwrap_or(path))?;
    Ok(files.into_iter().filter(|file| file.1 == language).map(|file| file.0).collect())
}
