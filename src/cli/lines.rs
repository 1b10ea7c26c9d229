//! Files of JSON lines: situations and examples.

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json_borrow::{Map, Value as Json};

use super::args::Options;
use crate::learn::{Example, Failure, Label};
use crate::model::read_text;
use crate::syntax::{Diagnostic, Name, Span};
use crate::theory::{Decision, Theory, Value};
use crate::{Error, Model};

/// How many faulty lines of one file are reported.
const MAX_REPORTED: usize = 10;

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

impl Line<'_> {
    pub fn fields(&self) -> Result<Map<'_>, Diagnostic> {
        const SHAPE: &str = "each line holds one whole JSON object";
        match serde_json::from_str(self.text) {
            Ok(Json::Object(fields)) => Ok(fields),
            Ok(_) => Err(Diagnostic::unplaced("this is not a JSON object").hint(SHAPE)),
            Err(error) => {
                let cause = error.to_string().replace(" at line 1 column", " at column");
                Err(Diagnostic::unplaced(format!("this is not JSON: {cause}")).hint(SHAPE))
            }
        }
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

type Reader = fn(&Theory, Decision, &Map, &[(Name, Value)]) -> Result<Example, Diagnostic>;

/// A file of examples.
pub struct Examples {
    file: String,
    text: String,
    pub examples: Vec<Example>,
}

impl Examples {
    pub fn read(path: &Path, model: &Model, decision: Decision, options: &Options) -> Result<Self, Error> {
        Examples::read_by(Example::read, path, read_text(path)?, model, decision, options)
    }

    /// Examples, and situations that the theory labels.
    pub fn labelled(path: &Path, model: &Model, decision: Decision, options: &Options) -> Result<Self, Error> {
        let text = super::label::with_labels(&path.display().to_string(), read_text(path)?, model, decision, options)?;
        Examples::read_by(Example::read, path, text, model, decision, options)
    }

    /// Situations, whose labels do not matter.
    pub fn unlabelled(path: &Path, model: &Model, decision: Decision, options: &Options) -> Result<Self, Error> {
        Examples::read_by(Example::unlabelled, path, read_text(path)?, model, decision, options)
    }

    /// The labelled lines as examples, and the inputs of the others. If there are no others, the inputs of every line.
    pub fn with_inputs(
        path: &Path,
        model: &Model,
        decision: Decision,
        options: &Options,
    ) -> Result<(Option<Self>, Self), Error> {
        let text = read_text(path)?;
        let is_labelled =
            |text: &str| lines("", 1, text).any(|line| line.fields().is_ok_and(|fields| Label::is_among(&fields)));
        let sorted = text.lines().map(|line| (line, is_labelled(line))).collect_vec();
        // The lines left out stay as blanks, so that the others keep their numbers.
        let part =
            |wanted| sorted.iter().map(|&(line, has_label)| if has_label == wanted { line } else { "" }).join("\n");
        let [labelled, others] =
            [true, false].map(|wanted| Some(part(wanted)).filter(|part| lines("", 1, part).next().is_some()));
        let examples =
            labelled.map(|text| Examples::read_by(Example::read, path, text, model, decision, options)).transpose()?;
        Ok((examples, Examples::read_by(Example::inputs, path, others.unwrap_or(text), model, decision, options)?))
    }

    fn read_by(
        reader: Reader,
        path: &Path,
        text: String,
        model: &Model,
        decision: Decision,
        options: &Options,
    ) -> Result<Self, Error> {
        let (file, settings) = (path.display().to_string(), options.settings(&model.theory)?);
        let all: Vec<_> = lines(&file, 1, &text).collect();
        let read: Vec<_> =
            all.par_iter().map(|line| reader(&model.theory, decision, &line.fields()?, &settings)).collect();
        let faulty: Vec<_> =
            all.iter().zip(&read).filter_map(|(line, read)| Some((line, read.as_ref().err()?))).collect();
        if !faulty.is_empty() {
            let mut report: String = faulty
                .iter()
                .take(MAX_REPORTED)
                .map(|(line, mistake)| line.report(model, (*mistake).clone()))
                .collect();
            report.extend(
                (faulty.len() > MAX_REPORTED)
                    .then(|| format!("and {} more faulty lines\n", faulty.len() - MAX_REPORTED)),
            );
            return Err(Error::Mistakes(report));
        }
        if read.is_empty() {
            return Err(Diagnostic::unplaced(format!("there are no examples in {file}")).into());
        }
        Ok(Examples { file, text, examples: read.into_iter().flatten().collect() })
    }

    pub fn failure(&self, model: &Model, failure: Failure) -> Error {
        match failure {
            Failure::Example(index, fault) | Failure::InUse(index, fault) | Failure::Episode(index, fault) => {
                self.blame(model, index, fault.diagnostic)
            }
            Failure::Other(mistake) => model.error(mistake),
        }
    }

    /// The error for a mistake about the example with this index.
    pub fn blame(&self, model: &Model, index: usize, mistake: Diagnostic) -> Error {
        Error::Mistakes(self.line(index).report(model, mistake))
    }

    pub fn line(&self, index: usize) -> Line<'_> {
        lines(&self.file, 1, &self.text).nth(index).expect("each example has a line")
    }
}
