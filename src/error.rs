//! The error type of the library's interface.

use std::io;
use std::path::PathBuf;

use miette::{GraphicalReportHandler, GraphicalTheme};

use crate::syntax::{Diagnostic, Sources, Span};

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum Error {
    /// Mistakes that have places in source or data files, drawn with the lines that they point at.
    #[error("{0}")]
    Mistakes(String),

    #[error("{message}")]
    Unplaced {
        message: String,
        #[help]
        help: Option<String>,
    },

    #[error("cannot {action} {}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
}

impl Error {
    pub fn new(sources: &Sources, mistakes: impl IntoIterator<Item = Diagnostic>) -> Self {
        let mut mistakes: Vec<_> = mistakes.into_iter().collect();
        match mistakes.as_slice() {
            [only] if only.span == Span::NOWHERE && only.related.is_empty() => mistakes.remove(0).into(),
            _ => Error::Mistakes(mistakes.iter().map(|mistake| mistake.render(sources)).collect()),
        }
    }

    pub(crate) fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::File { action, path: path.into(), source }
    }

    /// The text for a terminal.
    pub fn report(&self) -> String {
        if let Error::Mistakes(drawn) = self {
            return drawn.clone();
        }
        let mut theme = GraphicalTheme::unicode_nocolor();
        theme.characters.error = "error:".into();
        let mut text = String::new();
        match GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut text, self) {
            Ok(()) => text.trim_start().to_owned(),
            Err(_) => format!("error: {self}\n"),
        }
    }
}

impl From<Diagnostic> for Error {
    /// For a diagnostic that points at no file.
    fn from(diagnostic: Diagnostic) -> Self {
        Error::Unplaced {
            message: diagnostic.message,
            help: (!diagnostic.hints.is_empty()).then(|| diagnostic.hints.join("\n")),
        }
    }
}
