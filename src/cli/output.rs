//! Writes files whole or not at all, and only over files that pollyanna wrote.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::Error;
use crate::syntax::Diagnostic;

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

/// The folder that `path` is in, which is made if need be.
pub fn folder_for(path: &Path) -> Result<&Path, Error> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map(|()| folder).map_err(Error::file("make", folder))
}

/// Fails unless `path` is free, or holds a file that `is_ours` and that is none of the `inputs`.
pub fn check_replaceable(path: &Path, is_ours: fn(&[u8]) -> bool, inputs: &[&Path]) -> Result<(), Error> {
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
        Ok(_) if is_ours(&fs::read(path).map_err(Error::file("read", path))?) => Ok(()),
        Ok(_) => refuse("pollyanna did not write it, or it has been edited"),
    }
}

/// A file that is written, and waits for its name.
pub struct Draft(tempfile::NamedTempFile);

impl Draft {
    pub fn new(folder: &Path, bytes: &[u8], executable: bool) -> Result<Draft, Error> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable { 0o777 } else { 0o666 }));
        let written =
            builder.prefix(".pollyanna").tempfile_in(folder).and_then(|mut file| file.write_all(bytes).map(|()| file));
        written.map(Draft).map_err(Error::file("write in", folder))
    }

    /// Replaces the file at `path`, keeping its permissions and any symbolic link to it.
    pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let target = path.canonicalize().map_err(Error::file("write", path))?;
        let permissions = fs::metadata(&target).map_err(Error::file("write", path))?.permissions();
        if permissions.readonly() {
            return Err(Diagnostic::unplaced(format!("will not write over {}: it is read-only", path.display())).into());
        }
        let draft = Draft::new(folder_for(&target)?, bytes, false)?;
        draft.0.as_file().set_permissions(permissions).map_err(Error::file("write", path))?;
        draft.publish(&target)
    }

    pub fn publish_new(self, path: &Path) -> Result<(), Error> {
        self.0.persist_noclobber(path).map(drop).map_err(|failed| Error::file("write", path)(failed.error))
    }

    pub fn publish(self, path: &Path) -> Result<(), Error> {
        self.0.persist(path).map(drop).map_err(|failed| Error::file("write", path)(failed.error))
    }
}
