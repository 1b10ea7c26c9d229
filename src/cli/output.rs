//! Writes files whole or not at all, and only over files that pollyanna wrote.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::{AtomicWriteFile, OpenOptions};

use crate::Error;
use crate::jobs::{Size, read_bytes};
use crate::syntax::Diagnostic;

/// No file that pollyanna writes is larger, be it an executable made by a debug build.
const LARGEST: Size = Size(512 << 20);

fn stamp(command: &str, text: &str) -> String {
    format!(
        "Written by `pollyanna {command}`, and replaced by it unless edited. Checksum {:08x}.",
        crc32fast::hash(text.as_bytes())
    )
}

/// A theory's text under a line that shows whether it has been changed since `command` wrote it.
pub fn stamped(command: &str, text: &str) -> String {
    format!("# {}\n{text}", stamp(command, text))
}

pub fn stamped_markup(command: &str, text: &str) -> String {
    format!("<!-- {} -->\n{text}", stamp(command, text))
}

pub fn is_stamped(command: &str, bytes: &[u8]) -> bool {
    let text = crate::syntax::decode(bytes.to_vec()).replace("\r\n", "\n");
    text.split_once('\n')
        .is_some_and(|(_, rest)| [stamped(command, rest), stamped_markup(command, rest)].contains(&text))
}

/// Fails unless `path` is free, or holds a file that `is_ours` and that is none of the `inputs`.
pub fn check_replaceable(path: &Path, is_ours: fn(&[u8]) -> bool, inputs: &[PathBuf]) -> Result<(), Error> {
    let refuse = |reason| {
        Err(Diagnostic::unplaced(format!("will not write over {}: {reason}", path.display()))
            .hint("move it, or write somewhere else")
            .into())
    };
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::file("write", path)(error)),
        Ok(found) if !found.is_file() => refuse("it is not a file"),
        Ok(_) if inputs.iter().any(|input| input.canonicalize().ok() == path.canonicalize().ok()) => {
            refuse("it is an input of this command")
        }
        Ok(found)
            if found.len() <= LARGEST.0 && is_ours(&read_bytes(path, LARGEST).map_err(Error::file("read", path))?) =>
        {
            Ok(())
        }
        Ok(_) => refuse("pollyanna did not write it, or it has been edited"),
    }
}

/// A file that is written in full, and waits to take its place. Where the system allows, it has no name until then, so
/// that nothing is left of it if the process is killed.
pub struct Draft {
    file: AtomicWriteFile,
    path: PathBuf,
}

impl Draft {
    /// Its folder is made if need be. It will have the permissions of any file that it replaces.
    pub fn new(path: &Path, bytes: impl AsRef<[u8]>) -> Result<Draft, Error> {
        Draft::with(&OpenOptions::new(), path, bytes.as_ref())
    }

    pub fn executable(path: &Path, bytes: &[u8]) -> Result<Draft, Error> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        {
            use atomic_write_file::unix::OpenOptionsExt as _;
            std::os::unix::fs::OpenOptionsExt::mode(options.preserve_mode(false), 0o777);
        }
        Draft::with(&options, path, bytes)
    }

    fn with(options: &OpenOptions, path: &Path, bytes: &[u8]) -> Result<Draft, Error> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(Error::file("make", folder))?;
        // A full disk may show only once the bytes are on their way to it.
        let written = options
            .open(path)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data()).map(|()| file));
        Ok(Draft { file: written.map_err(Error::file("write", path))?, path: path.into() })
    }

    /// Replaces the file at `path`, keeping any symbolic link to it.
    pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let target = path.canonicalize().map_err(Error::file("write", path))?;
        if fs::metadata(&target).map_err(Error::file("write", path))?.permissions().readonly() {
            return Err(Diagnostic::unplaced(format!("will not write over {}: it is read-only", path.display())).into());
        }
        Draft::new(&target, bytes)?.publish()
    }

    pub fn publish(self) -> Result<(), Error> {
        self.file.commit().map_err(Error::file("write", self.path))
    }
}
