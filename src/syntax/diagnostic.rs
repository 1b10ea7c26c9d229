//! Mistakes as data, and their rendering.

use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::term::{self, Config};

use super::{Sources, Span};

/// The longest source line that is worth drawing.
const WIDEST_SNIPPET: usize = 400;

/// Past this many mistakes in one file, no more are looked for or shown.
pub const MAX_MISTAKES: usize = 100;

/// The longest word that another is suggested for.
const LONGEST_SUGGESTION: usize = 100;

/// One mistake: what is wrong, where, and what might mend it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    pub related: Vec<(Span, String)>,
    pub hints: Vec<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), span, related: Vec::new(), hints: Vec::new() }
    }

    pub fn unplaced(message: impl Into<String>) -> Self {
        Diagnostic::new(Span::NOWHERE, message)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn also_at(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Adds "did you mean" if one of the `known` words is close to `written`.
    pub fn suggest<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let written = written.to_lowercase();
        let alike = known.into_iter().filter(|word| word.len().max(written.len()) <= LONGEST_SUGGESTION);
        let distances = alike.map(|word| (strsim::osa_distance(&written, &word.to_lowercase()), word));
        match distances.min().filter(|&(distance, _)| 3 * distance <= written.chars().count()) {
            Some((_, word)) => self.hint(format!("did you mean `{word}`?")),
            None => self,
        }
    }

    /// The message with the lines that it points at.
    pub fn render(&self, sources: &Sources) -> String {
        let primary = Label::primary(self.span.file, self.span.bytes());
        let related = self.related.iter().map(|(at, label)| Label::secondary(at.file, at.bytes()).with_message(label));
        let labels: Vec<_> =
            std::iter::once(primary).chain(related).filter(|label| label.file_id != Span::NOWHERE.file).collect();
        let mut config = Config::default();
        if labels.iter().any(|label| line_width(sources.text(label.file_id), label.range.start) > WIDEST_SNIPPET) {
            config.display_style = term::DisplayStyle::Medium;
        }
        let report = diagnostic::Diagnostic::error()
            .with_message(&self.message)
            .with_labels(labels)
            .with_notes(self.hints.clone());
        term::emit_into_string(&config, sources, &report).unwrap_or_else(|_| format!("error: {}\n", self.message))
    }
}

fn line_width(text: &str, byte: usize) -> usize {
    let (before, after) = text.as_bytes().split_at(byte.min(text.len()));
    let in_line = |byte: &&u8| **byte != b'\n';
    before.iter().rev().take_while(in_line).count() + after.iter().take_while(in_line).count()
}

/// "1 argument", "2 arguments".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
