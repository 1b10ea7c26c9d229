//! Reads files, up to a size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytesize::ByteSize;

use crate::Error;
use crate::syntax::{MAX_FILE, decode};

/// The longest situation or example. Parsed, a line takes up to twenty times its length.
pub const MAX_LINE: Size = Size(16 << 20);

/// The most bytes that a kind of file may have.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl Size {
    /// Theories, rules and scripts.
    pub const SOURCE: Size = Size(MAX_FILE as u64);
    /// Examples and tables.
    pub const DATA: Size = Size(1 << 30);

    /// All that `source` gives. It is `expected` to be so long, and is not read if that is too much.
    pub fn read(self, source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
        let (mut bytes, too_large) = (Vec::new(), || Err(io::Error::other(format!("it is over the limit of {self}"))));
        if expected > self.0 {
            return too_large();
        }
        bytes.try_reserve_exact(expected as usize)?;
        if source.take(self.0 + 1).read_to_end(&mut bytes)? as u64 > self.0 { too_large() } else { Ok(bytes) }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.0}", ByteSize(self.0))
    }
}

pub fn read_bytes(path: &Path, most: Size) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    most.read(&file, file.metadata()?.len())
}

/// A text, and what diagnostics call it.
#[derive(Clone)]
pub struct Text {
    pub name: String,
    pub text: String,
}

impl Text {
    pub fn read(path: &Path, most: Size) -> Result<Text, Error> {
        let bytes = read_bytes(path, most).map_err(Error::file("read", path))?;
        Ok(Text::decode(&path.display().to_string(), bytes))
    }

    /// In whichever Unicode encoding it was saved.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Text {
        Text { name: name.into(), text: decode(bytes) }
    }
}
