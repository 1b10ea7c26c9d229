//! Source files, and places in them.

use std::ops::Range;
use std::sync::Arc;

use codespan_reporting::files::{Error, Files, line_starts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A run of bytes in a source file. Generated terms have [`Span::NOWHERE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NOWHERE: Span = Span { file: FileId(u32::MAX), start: 0, end: 0 };

    pub fn new(file: FileId, bytes: Range<usize>) -> Self {
        Span { file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
struct Source {
    name: String,
    text: String,
    /// How many lines of the file come before `text`: one line of a stream can stand alone.
    lines_before: usize,
}

/// Every text that a diagnostic may point into.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Arc<Source>>);

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        self.add_line(name, 1, text)
    }

    /// Adds the part of a file that starts on line `number`.
    pub fn add_line(&mut self, name: impl Into<String>, number: usize, text: impl Into<String>) -> FileId {
        self.0.push(Arc::new(Source { name: name.into(), text: text.into(), lines_before: number - 1 }));
        FileId(self.0.len() as u32 - 1)
    }

    /// In the order that they were added.
    pub fn files(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.0.len() as u32).map(FileId)
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.0[file.0 as usize].text
    }

    pub fn file_name(&self, file: FileId) -> &str {
        &self.0[file.0 as usize].name
    }

    fn get(&self, file: FileId) -> Result<&Source, Error> {
        self.0.get(file.0 as usize).map(|source| &**source).ok_or(Error::FileMissing)
    }
}

impl<'a> Files<'a> for Sources {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(&self.get(file)?.name)
    }

    fn source(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(&self.get(file)?.text)
    }

    fn line_index(&'a self, file: FileId, byte: usize) -> Result<usize, Error> {
        Ok(line_starts(&self.get(file)?.text).take_while(|&start| start <= byte).count() - 1)
    }

    fn line_number(&'a self, file: FileId, index: usize) -> Result<usize, Error> {
        Ok(self.get(file)?.lines_before + index + 1)
    }

    fn line_range(&'a self, file: FileId, index: usize) -> Result<Range<usize>, Error> {
        let text = &self.get(file)?.text;
        let mut starts = line_starts(text).skip(index);
        Ok(starts.next().unwrap_or(text.len())..starts.next().unwrap_or(text.len()))
    }
}

/// `text` in the encoding of the file that held `original`, with its byte order mark if it had one.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let Some((encoding, length)) = encoding_rs::Encoding::for_bom(original) else { return text.into() };
    let mark = original[..length].iter().copied();
    match encoding.name() {
        "UTF-16LE" => mark.chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect(),
        "UTF-16BE" => mark.chain(text.encode_utf16().flat_map(u16::to_be_bytes)).collect(),
        _ => mark.chain(text.bytes()).collect(),
    }
}

/// The text of a file: UTF-8, or what its byte order mark says. A byte that is neither becomes U+FFFD, which the
/// grammars refuse wherever it would matter.
pub fn decode(bytes: Vec<u8>) -> String {
    // A large table is not copied.
    match String::from_utf8(bytes) {
        Ok(mut text) => {
            text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
            text
        }
        Err(other) => encoding_rs::UTF_8.decode(other.as_bytes()).0.into_owned(),
    }
}
