//! Between paths and byte offsets, and the protocol's addresses and UTF-16 positions.

use std::path::{Path, PathBuf};

use gen_lsp_types::{Location, Position, Range};
use line_index::{LineIndex, WideEncoding, WideLineCol};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::syntax::{FileId, Span};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The address of a buffer that is not a file, such as `untitled:1`, stands as its path.
pub fn path_of(uri: &str) -> PathBuf {
    let path = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy();
    // On Windows the drive follows a slash.
    path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

pub fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

/// The address and the lines of each file that has been read.
#[derive(Default)]
pub struct Places(Vec<(FileId, String, LineIndex)>);

impl Places {
    pub fn add(&mut self, file: FileId, uri: String, text: &str) {
        // The protocol ends a line at a lone carriage return as well.
        self.0.push((file, uri, LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n"))));
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        let (_, uri, lines) = self.0.iter().find(|own| own.0 == span.file)?;
        let position = |offset: u32| {
            let wide = lines.to_wide(WideEncoding::Utf16, lines.try_line_col(offset.into())?)?;
            Some(Position::new(wide.line, wide.col))
        };
        Some(Location::new(uri.as_str().into(), Range::new(position(span.start)?, position(span.end)?)))
    }

    /// A position past the end of its line, or of the file, is at that end.
    pub fn offset(&self, file: FileId, Position { line, character }: Position) -> u32 {
        let Some((.., lines)) = self.0.iter().find(|own| own.0 == file) else { return 0 };
        let Some(whole) = lines.line(line) else { return lines.len().into() };
        let length = u32::from(whole.len()) - u32::from(lines.line(line + 1).is_some());
        let narrow = lines.to_utf8(WideEncoding::Utf16, WideLineCol { line, col: character });
        u32::from(whole.start()) + narrow.map_or(length, |narrow| narrow.col.min(length))
    }
}
