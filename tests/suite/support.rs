//! Ways to run the product.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use pollyanna::Model;
use pollyanna::compile::{Code, Meter};
use pollyanna::eval::{Clock, Limits, Machine, Native};
use pollyanna::theory::Value;
use serde_json::Value as Json;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pollyanna");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).sorted();
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[derive(Debug, PartialEq)]
pub struct Output {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Json {
        self.ok().parse().unwrap()
    }

    /// What a command that must find its input faulty says.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert_eq!(self.code, 1, "{}{}", self.out, self.err);
        self.err
    }
}

pub fn execute(program: impl AsRef<Path>, folder: &Path, args: &[&str], input: &[u8]) -> Output {
    let mut command = Command::new(program.as_ref());
    command.args(args).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command that fails early closes the pipe.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        code: output.status.code().expect("killed by a signal"),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// A temporary folder to work in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a command whose arguments have no spaces in them.
    pub fn run(&self, line: &str) -> Output {
        self.feed(line, "")
    }

    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Output {
        execute(PROGRAM, self.0.path(), &line.split(' ').collect::<Vec<_>>(), input.as_ref())
    }
}

pub fn model(text: &str) -> Model {
    Model::parse("test.theory", text).unwrap_or_else(|error| panic!("{}", error.report()))
}

/// An expression's value or its error, and its ticks, on one back end.
fn evaluate_on(
    model: &Model,
    function: pollyanna::theory::FunctionId,
    native: Option<&dyn Native>,
) -> Result<(Value, Clock), String> {
    let mut machine = Machine::new(&model.theory, native, Limits::default());
    let value = machine.evaluate(function, &[]).map_err(|fault| model.error(fault.diagnostic).report())?;
    Ok((value, machine.clock()))
}

/// An expression's value as JSON, or its error. Compiled code must give just what the interpreter does, ticks and all.
#[track_caller]
pub fn evaluate(model: &mut Model, expr: &str) -> Result<Json, String> {
    let function = model.add_expression(expr).map_err(|error| error.report())?;
    let interpreted = evaluate_on(model, function, None);
    let code = Code::compile(&model.theory, &[function], Meter::ByCategory).unwrap();
    assert_eq!(evaluate_on(model, function, Some(&code)), interpreted, "the back ends differ on {expr}");
    interpreted.map(|(value, _)| model.theory.to_json(&value, &model.theory.function(function).result))
}

/// Whether two values are the same, but for rounding error and the kind of number.
pub fn close(got: &Json, wanted: &Json) -> bool {
    match (got, wanted) {
        (Json::Object(got), Json::Object(wanted)) => {
            got.len() == wanted.len()
                && wanted.iter().all(|(key, wanted)| got.get(key).is_some_and(|got| close(got, wanted)))
        }
        (Json::Array(got), Json::Array(wanted)) => {
            got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| close(a, b))
        }
        (Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= if a == 0.0 || b == 0.0 { 1e-12 } else { 1e-9 * b.abs() }
        }
        _ => got == wanted,
    }
}
