//! A checked theory together with the text that it came from.

use std::io;
use std::path::{Path, PathBuf};

use super::{Size, Text, read_bytes};
use crate::Error;
use crate::eval::with_stack;
use crate::rewrite::Rules;
use crate::syntax::{Diagnostic, Expr, Loader, Name, Op, Script, Sources, decode, load_items, parse_expr};
use crate::theory::{FunctionId, Inputs, Theory};

/// A file that was read: its path as it was asked for, its identity, and its text.
pub type File = (PathBuf, PathBuf, String);

pub struct Model {
    pub theory: Theory,
    pub sources: Sources,
    /// The theory's own file, and then those that it uses.
    pub files: Vec<File>,
    /// What a program has set them to.
    pub inputs: Inputs,
}

/// Reads from `files`, and from the disk what is not there if `disk` is set.
struct Files {
    files: Vec<File>,
    disk: bool,
}

impl Loader for Files {
    fn read(&mut self, path: &Path) -> io::Result<(PathBuf, String)> {
        if let Some((_, identity, text)) = self.files.iter().find(|file| file.0 == path) {
            return Ok((identity.clone(), text.clone()));
        }
        if !self.disk {
            return Err(io::ErrorKind::NotFound.into());
        }
        // A pipe can be read, but has no canonical path.
        let (text, identity) =
            (decode(read_bytes(path, Size::SOURCE)?), path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        self.files.push((path.to_owned(), identity.clone(), text.clone()));
        Ok((identity, text))
    }
}

impl Model {
    pub fn load(path: &Path) -> Result<Model, Error> {
        Model::read(path, Files { files: Vec::new(), disk: true })
    }

    /// With no path, it is empty.
    pub fn load_if_any(path: Option<&Path>) -> Result<Model, Error> {
        path.map_or_else(|| Model::parse("", ""), Model::load)
    }

    /// A theory that uses no other file. `name` is what diagnostics call it.
    pub fn parse(name: &str, text: &str) -> Result<Model, Error> {
        Model::from_files(vec![(name.into(), name.into(), text.into())])
    }

    /// The same model again, from the `files` of one that was loaded.
    pub fn from_files(files: Vec<File>) -> Result<Model, Error> {
        let path = files.first().map(|file| file.0.clone()).unwrap_or_default();
        Model::read(&path, Files { files, disk: false })
    }

    /// A copy, without the expressions that have been added.
    pub fn again(&self) -> Result<Model, Error> {
        Ok(Model { inputs: self.inputs.clone(), ..Model::from_files(self.files.clone())? })
    }

    fn read(path: &Path, mut loader: Files) -> Result<Model, Error> {
        let (mut sources, mut mistakes) = (Sources::default(), Vec::new());
        let checked = with_stack(|| {
            let items = load_items(path, &mut loader, &mut sources, &mut mistakes);
            Theory::check(items).map_err(|more| mistakes.extend(more))
        });
        mistakes.sort_by_key(|mistake| (mistake.span.file, mistake.span.start));
        match checked {
            Ok(theory) if mistakes.is_empty() => Ok(Model { theory, sources, files: loader.files, inputs: Vec::new() }),
            _ => Err(Error::new(&sources, mistakes)),
        }
    }

    pub fn error(&self, mistake: Diagnostic) -> Error {
        Error::new(&self.sources, [mistake])
    }

    pub fn parse_expression(&mut self, text: &str) -> Result<Expr, Error> {
        let file = self.sources.add("<expression>", text);
        with_stack(|| parse_expr(&self.sources, file)).map_err(|mistake| self.error(mistake))
    }

    /// Adds an expression to the theory, as a function of no parameters.
    pub fn add_expression(&mut self, text: &str) -> Result<FunctionId, Error> {
        let expr = self.parse_expression(text)?;
        with_stack(|| self.theory.add_expression(&expr, Vec::new(), None))
            .map_err(|mistakes| Error::new(&self.sources, mistakes))
    }

    /// Does `work` with an expression added, and then takes it away.
    pub fn with_expression<T>(
        &mut self,
        text: &str,
        work: impl FnOnce(&Model, FunctionId) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (sources, functions) = (self.sources.clone(), self.theory.functions.len());
        let result = self.add_expression(text).and_then(|function| work(self, function));
        self.theory.functions.truncate(functions);
        self.sources = sources;
        result
    }

    /// A random expression, with any givens, as the body of `outcomes`.
    fn parse_random(&mut self, text: &str) -> Result<Expr, Error> {
        let call = self.parse_expression(&format!("outcomes({text})"))?;
        if call.op() != Op::Name(Name::new("outcomes")) {
            return Err(self.error(Diagnostic::new(call.span(), "the parentheses of this expression do not match")));
        }
        Ok(Expr::at(call.span(), Op::Builtin(Name::new("outcomes")), call.args().to_vec()))
    }

    /// Adds the distribution of a random expression.
    pub fn add_outcomes(&mut self, text: &str) -> Result<FunctionId, Error> {
        let call = self.parse_random(text)?;
        with_stack(|| self.theory.add_expression(&call, Vec::new(), None))
            .map_err(|mistakes| Error::new(&self.sources, mistakes))
    }

    /// Adds a random expression, to be sampled.
    pub fn add_draws(&mut self, text: &str) -> Result<FunctionId, Error> {
        let call = self.parse_random(text)?;
        with_stack(|| self.theory.add_draws(&call)).map_err(|mistakes| Error::new(&self.sources, mistakes))
    }

    /// The built-in rules and those of these files, which may use the theory's names.
    pub fn rules(&mut self, paths: &[PathBuf]) -> Result<Rules, Error> {
        let built_in = Rules::built_in(&mut self.sources);
        let (rules, mistakes) = read_rules(built_in, &mut self.sources, Some(&self.theory), paths)?;
        if mistakes.is_empty() { Ok(rules) } else { Err(Error::new(&self.sources, mistakes)) }
    }
}

/// A script, and the text that its mistakes point into.
pub fn load_script(path: &Path) -> Result<(Script, Sources), Error> {
    let mut sources = Sources::default();
    match with_stack(|| Script::load(path, &mut Files { files: Vec::new(), disk: true }, &mut sources)) {
        Ok(script) => Ok((script, sources)),
        Err(mistakes) => Err(Error::new(&sources, mistakes)),
    }
}

/// `rules` with those of these files added, but for the faulty ones; and the mistakes in those.
pub fn read_rules(
    mut rules: Rules,
    sources: &mut Sources,
    theory: Option<&Theory>,
    paths: &[PathBuf],
) -> Result<(Rules, Vec<Diagnostic>), Error> {
    let mut mistakes = Vec::new();
    for path in paths {
        let Text { name, text } = Text::read(path, Size::SOURCE)?;
        let file = sources.add(name, text);
        with_stack(|| rules.add(sources, file, theory, &mut mistakes));
    }
    mistakes.sort_by_key(|mistake| (mistake.span.file, mistake.span.start));
    Ok((rules, mistakes))
}
