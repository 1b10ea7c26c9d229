//! JSON lines: situations and examples.

use serde_json_borrow::{Map, Value as Json};

use super::{MAX_LINE, Model};
use crate::Error;
use crate::syntax::{Diagnostic, Span};

const SHAPE: &str = "each line holds one whole JSON object";

#[derive(Clone, Copy)]
pub struct Line<'l> {
    pub file: &'l str,
    pub number: usize,
    pub text: &'l str,
}

/// The lines of `text` that are not blank, where the first line is number `first`.
pub fn lines<'l>(file: &'l str, first: usize, text: &'l str) -> impl Iterator<Item = Line<'l>> {
    // Files that were joined end to end each bring their byte order mark.
    let numbered = text.lines().zip(first..).map(move |(text, number)| Line {
        file,
        number,
        text: text.trim_start_matches('\u{feff}'),
    });
    numbered.filter(|line| !line.text.trim().is_empty())
}

impl<'l> Line<'l> {
    pub fn is_too_long(self) -> bool {
        self.text.len() as u64 > MAX_LINE.0
    }

    pub fn fields(self) -> Result<Map<'l>, Diagnostic> {
        if self.is_too_long() {
            return Err(Diagnostic::unplaced(format!("this line is over the limit of {MAX_LINE}")).hint(SHAPE));
        }
        match serde_json::from_str(self.text) {
            Ok(Json::Object(fields)) => Ok(fields),
            Ok(_) => Err(self.not_an_object("this is not a JSON object".into())),
            Err(error) => {
                let cause = error.to_string().replace(" at line 1 column", " at column");
                Err(self.not_an_object(format!("this is not JSON: {cause}")))
            }
        }
    }

    fn not_an_object(self, message: String) -> Diagnostic {
        let cause = match self.text.trim() {
            text if text.starts_with('[') => Some("`jq -c '.[]'` turns an array into lines"),
            text if text.contains("}\r{") => {
                Some("these lines end in a carriage return alone; save them with LF or CRLF")
            }
            text if text.contains("NaN") || text.contains("Infinity") => {
                Some("NaN and Infinity are not numbers in JSON")
            }
            _ => None,
        };
        cause.into_iter().fold(Diagnostic::unplaced(message).hint(SHAPE), Diagnostic::hint)
    }

    pub fn error(&self, model: &Model, mistake: Diagnostic) -> Error {
        Error::Mistakes(self.report(model, mistake))
    }

    /// A mistake about this line, drawn at the line itself unless it points into the theory.
    pub fn report(&self, model: &Model, mistake: Diagnostic) -> String {
        let mut sources = model.sources.clone();
        let placed = match mistake.span {
            Span::NOWHERE => Diagnostic {
                span: Span::new(sources.add_line(self.file, self.number, self.text), 0..self.text.len()),
                ..mistake
            },
            _ => mistake.hint(format!("for the situation at {}:{}:1", self.file, self.number)),
        };
        placed.render(&sources)
    }
}
