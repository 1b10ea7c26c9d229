//! The error type of the library's interface.

use std::io;
use std::path::PathBuf;

use miette::{GraphicalReportHandler, GraphicalTheme};

use crate::syntax::{Diagnostic, MAX_MISTAKES, Sources, Span};

/// Why a job could not be done.
#[derive(thiserror::Error, miette::Diagnostic)]
#[non_exhaustive]
pub enum Error {
    /// Mistakes that have places in source or data files, drawn with the lines that they point at.
    #[error("{0}")]
    Mistakes(String),

    /// A mistake that has no such place.
    #[error("{message}")]
    Unplaced {
        /// What is wrong.
        message: String,
        /// What might mend it.
        #[help]
        help: Option<String>,
    },

    /// A file could not be read or written.
    #[error("cannot {action} {}", path.display())]
    File {
        /// Such as "read".
        action: &'static str,
        /// As it was given.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

/// As [`Error::report`], since this is what `unwrap` and a failing `main` print.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.report())
    }
}

impl Error {
    pub(crate) fn new(sources: &Sources, mistakes: impl IntoIterator<Item = Diagnostic>) -> Self {
        let mut mistakes: Vec<_> = mistakes.into_iter().collect();
        if matches!(mistakes.as_slice(), [only] if only.span == Span::NOWHERE && only.related.is_empty()) {
            return mistakes.remove(0).into();
        }
        let more =
            (mistakes.len() > MAX_MISTAKES).then(|| format!("and more: only {MAX_MISTAKES} mistakes are shown\n"));
        Error::Mistakes(mistakes.iter().take(MAX_MISTAKES).map(|mistake| mistake.render(sources)).chain(more).collect())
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

#[doc(hidden)]
impl From<Diagnostic> for Error {
    /// For a diagnostic that points at no file.
    fn from(diagnostic: Diagnostic) -> Self {
        Error::Unplaced {
            message: diagnostic.message,
            help: (!diagnostic.hints.is_empty()).then(|| diagnostic.hints.join("\n")),
        }
    }
}
