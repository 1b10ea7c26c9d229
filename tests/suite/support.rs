//! Ways to run the product.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pollyanna::{Model, Options};
use serde_json::Value as Json;

pub use crate::common::{close, files_under, project, read};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pollyanna");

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

    /// Runs a script in which `pollyanna` is the program.
    pub fn shell(&self, script: &str) -> Output {
        let folder = Path::new(PROGRAM).parent().unwrap().to_str().unwrap();
        execute("bash", self.0.path(), &["-c", &format!("PATH=$0:$PATH\n{script}"), folder], b"")
    }

    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Output {
        execute(PROGRAM, self.0.path(), &line.split(' ').collect::<Vec<_>>(), input.as_ref())
    }
}

pub fn model(text: &str) -> Model {
    Model::parse("test.theory", text).unwrap()
}

/// An expression's value, or its error.
pub fn evaluate(model: &mut Model, expr: &str) -> Result<Json, String> {
    model.run(expr, &Options::new()).map_err(|error| error.report())
}
