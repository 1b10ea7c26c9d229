//! Files of examples.

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json_borrow::Map;

use super::labelling::labels;
use super::{Line, Model, Options, Size, Text, lines};
use crate::Error;

use crate::learn::{Example, Failure, Label};
use crate::syntax::Diagnostic;
use crate::theory::{Decision, FunctionId, Inputs};

/// How many faulty lines of one file are reported.
const MAX_REPORTED: usize = 10;

/// How many lines are read between looks at how many are faulty.
const LINES_AT_ONCE: usize = 4096;

pub struct Examples {
    file: Text,
    /// The number of each example's line.
    numbers: Vec<usize>,
    pub examples: Vec<Example>,
}

/// What a line is read as, or `None` if it is not yet an example.
type Read = Result<Option<Example>, Diagnostic>;

impl Examples {
    pub fn read(path: &Path, model: &Model, decision: Decision, options: &Options) -> Result<Self, Error> {
        let (file, settings) = (Text::read(path, Size::DATA)?, options.settings(model)?);
        let read =
            read_lines(&file, model, |fields| Example::read(&model.theory, decision, fields, &settings).map(Some))?;
        Examples::of(file, read)
    }

    /// Situations, whose labels do not matter.
    pub fn unlabelled(path: &Path, model: &Model, decision: Decision, options: &Options) -> Result<Self, Error> {
        let (file, settings) = (Text::read(path, Size::DATA)?, options.settings(model)?);
        let read = read_lines(&file, model, |fields| bare(model, Some(decision.table), fields, &settings))?;
        Examples::of(file, read)
    }

    /// Examples, and situations that the theory labels (section 1.5.1.3 of Ellman's thesis).
    pub fn labelled(file: Text, model: &Model, decision: Decision, options: &Options) -> Result<Self, Error> {
        let settings = options.settings(model)?;
        let mut read = read_lines(&file, model, |fields| if_labelled(model, decision, fields, &settings))?;
        let bare = read.iter_mut().zip(file.lines()).filter(|(read, _)| read.1.is_none());
        let (places, bare): (Vec<_>, Vec<_>) = bare.unzip();
        for ((place, line), text) in places.into_iter().zip(&bare).zip(labels(&bare, model, decision, options)?) {
            let example = Line { text: &text, ..*line }
                .fields()
                .and_then(|fields| Example::read(&model.theory, decision, &fields, &settings));
            place.1 = Some(example.map_err(|mistake| line.error(model, mistake))?);
        }
        Examples::of(file, read)
    }

    /// The labelled lines as examples, and the inputs of the others. If there are no others, the inputs of every line.
    pub fn with_inputs(
        file: Text,
        model: &Model,
        decision: Decision,
        options: &Options,
    ) -> Result<(Option<Self>, Self), Error> {
        let settings = options.settings(model)?;
        let labelled = read_lines(&file, model, |fields| if_labelled(model, decision, fields, &settings))?;
        let has_others = labelled.iter().any(|read| read.1.is_none());
        let inputs = read_lines(&file, model, |fields| match has_others && Label::is_among(fields) {
            true => Ok(None),
            false => bare(model, None, fields, &settings),
        })?;
        Ok((Examples::of(file.clone(), labelled).ok(), Examples::of(file, inputs)?))
    }

    fn of(file: Text, read: Vec<(usize, Option<Example>)>) -> Result<Self, Error> {
        let (numbers, examples): (_, Vec<_>) =
            read.into_iter().filter_map(|(number, own)| Some((number, own?))).unzip();
        match examples.is_empty() {
            true => Err(Diagnostic::unplaced(format!("there are no examples in {}", file.name)).into()),
            false => Ok(Examples { file, numbers, examples }),
        }
    }

    pub fn failure(&self, model: &Model, failure: Failure) -> Error {
        match failure {
            Failure::Example(index, fault) | Failure::InUse(index, fault) | Failure::Episode(index, fault) => {
                self.line(index).error(model, fault.diagnostic)
            }
            Failure::Other(mistake) => model.error(mistake),
        }
    }

    pub fn line(&self, index: usize) -> Line<'_> {
        self.file.lines().find(|line| line.number == self.numbers[index]).expect("each example has a line")
    }
}

impl Text {
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        lines(&self.name, 1, &self.text)
    }
}

fn bare(model: &Model, function: Option<FunctionId>, fields: &Map, settings: &Inputs) -> Read {
    model.theory.read_situation(function, fields, settings).map(|situation| Some(Example::unlabelled(situation)))
}

fn if_labelled(model: &Model, decision: Decision, fields: &Map, settings: &Inputs) -> Read {
    Label::is_among(fields).then(|| Example::read(&model.theory, decision, fields, settings)).transpose()
}

/// Each line's number and what it is read as; or the first mistakes.
fn read_lines(
    file: &Text,
    model: &Model,
    read: impl Fn(&Map) -> Read + Sync,
) -> Result<Vec<(usize, Option<Example>)>, Error> {
    let (mut all, mut reports) = (Vec::new(), Vec::new());
    for part in &file.lines().chunks(LINES_AT_ONCE) {
        let part: Vec<_> =
            part.collect_vec().into_par_iter().map(|line| (line, line.fields().and_then(|own| read(&own)))).collect();
        for (line, read) in part {
            match read {
                Ok(example) => all.push((line.number, example)),
                Err(mistake) if reports.len() < MAX_REPORTED => reports.push(line.report(model, mistake)),
                Err(_) => return Err(Error::Mistakes(reports.concat() + "and more faulty lines\n")),
            }
        }
    }
    if reports.is_empty() { Ok(all) } else { Err(Error::Mistakes(reports.concat())) }
}
