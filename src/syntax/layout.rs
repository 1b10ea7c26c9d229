//! What a file holds besides its tree: comments, blank lines, line breaks and the spelling of numbers.
//!
//! The printer asks for each place where a line may break, in order, and gives the offset of what follows. The comments
//! before that offset come out there. So a comment stays where it is if a line may break there, and otherwise moves to
//! the next such place, from which a second formatting does not move it.

use std::cell::Cell;

use pretty::RcDoc;

use super::{Span, scan};

pub type Doc = RcDoc<'static>;

/// The default is that of a generated tree, which has no text.
#[derive(Default)]
pub struct Layout<'t> {
    text: &'t str,
    lexemes: Vec<(usize, &'t str)>,
    /// The comments among this many lexemes are printed.
    passed: Cell<usize>,
}

impl<'t> Layout<'t> {
    pub fn of(text: &'t str) -> Self {
        Layout { text, lexemes: scan::lexemes(text).collect(), passed: Cell::new(0) }
    }

    /// The same text, with no comments and no line breaks to keep.
    pub fn spellings_only(&self) -> Self {
        Layout { text: self.text, ..Layout::default() }
    }

    /// The text at `span`, if there is a file.
    pub fn spelling(&self, span: Span) -> Option<&'t str> {
        self.text.get(span.bytes()).filter(|text| !text.is_empty())
    }

    /// `otherwise`, unless comments before `next` need the line to end.
    pub fn gap(&self, next: u32, otherwise: Doc) -> Doc {
        self.comments(next).map_or(otherwise, |comments| comments.append(Doc::hardline()))
    }

    /// The same, but the author's line break or blank line stays as well.
    pub fn kept_gap(&self, next: u32, otherwise: Doc) -> Doc {
        let before = &self.lexemes[..self.index(next)];
        let first = before.iter().rposition(|lexeme| lexeme.1 != "(").map_or(0, |last| last + 1);
        match (self.comments(next), self.newlines_before(first)) {
            (None, 0) => otherwise,
            (comments, newlines) => comments.unwrap_or_else(Doc::nil).append(line_ends(newlines)),
        }
    }

    /// The comments before `next` that are not yet printed. The caller ends the line of the last.
    pub fn comments(&self, next: u32) -> Option<Doc> {
        let (start, end) = (self.passed.get(), self.index(next));
        self.passed.set(start.max(end));
        let comments = (start..end).filter(|&index| scan::is_comment(self.lexemes[index].1));
        comments.fold(None, |earlier, index| {
            // It has no width, so that the code before it is not broken to make room.
            let text = Doc::new(pretty::Doc::OwnedText(self.lexemes[index].1.trim_end().into()));
            let comment = Doc::new(pretty::Doc::RenderLen(0, text));
            Some(match (earlier, self.newlines_before(index)) {
                (None, 0) => comment,
                (earlier, newlines) => earlier.unwrap_or_else(Doc::nil).append(line_ends(newlines)).append(comment),
            })
        })
    }

    /// Where the last of these `words` before `offset` starts.
    pub fn last_before(&self, offset: u32, words: &[&str]) -> u32 {
        let mut before = self.lexemes[..self.index(offset)].iter();
        before.rfind(|lexeme| words.contains(&lexeme.1)).map_or(offset, |lexeme| lexeme.0 as u32)
    }

    /// Where the bracket `open` that comes before `first` is closed, if the author ended the line after it.
    pub fn block_end(&self, open: &str, first: u32) -> Option<u32> {
        let inside = self.index(self.last_before(first, &[open])) + 1;
        if self.newlines_before(inside) == 0 && !scan::is_comment(self.lexemes.get(inside)?.1) {
            return None;
        }
        let mut depth = 1;
        let close = self.lexemes[inside..].iter().find(|lexeme| {
            depth += i32::from(matches!(lexeme.1, "(" | "[" | "{")) - i32::from(matches!(lexeme.1, ")" | "]" | "}"));
            depth == 0
        });
        close.map(|lexeme| lexeme.0 as u32)
    }

    pub fn starts_line(&self, offset: u32) -> bool {
        self.newlines_before(self.index(offset)) > 0
    }

    pub fn is_at(&self, offset: u32, word: &str) -> bool {
        self.lexemes.get(self.index(offset)).is_some_and(|lexeme| lexeme.1 == word)
    }

    fn index(&self, offset: u32) -> usize {
        self.lexemes.partition_point(|lexeme| lexeme.0 < offset as usize)
    }

    fn newlines_before(&self, index: usize) -> usize {
        let Some([(at, previous), (next, _)]) = self.lexemes.get(index.wrapping_sub(1)..index + 1) else { return 0 };
        let between = &self.text[at + previous.len()..*next];
        between.matches('\n').count().max(between.matches('\r').count())
    }
}

/// A new line, after a blank one if there was any.
fn line_ends(newlines: usize) -> Doc {
    if newlines > 1 { Doc::hardline().append(Doc::hardline()) } else { Doc::hardline() }
}
