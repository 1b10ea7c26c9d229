//! Runs the program, and prints figures as the rows of Markdown tables.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Instant;

use itertools::Itertools;
use pollyanna::{Model, Options};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pollyanna");

/// A job is run again until it has taken this many seconds in all, or has run this often.
const ENOUGH: (f64, usize) = (1.0, 21);

pub fn own_program() -> String {
    std::env::current_exe().unwrap().display().to_string()
}

/// A temporary folder.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Returns the file's path.
    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }
}

/// The median time of a job.
pub fn seconds(mut job: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    while times.iter().sum::<f64>() < ENOUGH.0 && times.len() < ENOUGH.1 {
        let start = Instant::now();
        job();
        times.push(start.elapsed().as_secs_f64());
    }
    middle(times)
}

/// The JSON that a command prints, and how many seconds the whole process took.
pub fn timed(command: &mut Command) -> (Json, f64) {
    let start = Instant::now();
    let output = command.stderr(Stdio::piped()).output().expect("the program starts");
    let seconds = start.elapsed().as_secs_f64();
    let first = output.stdout.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let json = serde_json::from_slice(first)
        .unwrap_or_else(|_| panic!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)));
    (json, seconds)
}

pub fn pollyanna(args: &[&str]) -> (Json, f64) {
    timed(Command::new(PROGRAM).args(args).arg("--json"))
}

pub fn median(count: usize, measure: impl FnMut() -> f64) -> f64 {
    middle(std::iter::repeat_with(measure).take(count))
}

pub fn middle(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The largest resident size of any finished child process, in megabytes.
#[cfg(target_os = "linux")]
pub fn peak_megabytes() -> f64 {
    use nix::sys::resource::{UsageWho, getrusage};
    getrusage(UsageWho::RUSAGE_CHILDREN).map_or(f64::NAN, |usage| usage.max_rss() as f64 * 1024.0 / 1e6)
}

#[cfg(not(target_os = "linux"))]
pub fn peak_megabytes() -> f64 {
    f64::NAN
}

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Target {
    pub fn verdict(self, figure: f64) -> String {
        let (target, is_met) = match self {
            Target::AtMost(bound) => (format!("at most {bound}"), figure <= bound),
            Target::AtLeast(bound) => (format!("at least {bound}"), figure >= bound),
            Target::None => (String::new(), true),
        };
        if is_met { target } else { format!("{target}: **missed**") }
    }
}

pub fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

pub fn header(cells: &[&str]) {
    row(cells);
    println!("{}|", "|---".repeat(cells.len()));
}

/// To three figures or so.
pub fn show(figure: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&size| figure < size && figure.fract() != 0.0).count();
    format!("{figure:.decimals$}")
}

pub fn show_time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", show(1e3 * seconds)) } else { format!("{} s", show(seconds)) }
}

/// Starts a table for [`report`].
pub fn figures() {
    header(&["figure", "measured", "target"]);
}

pub fn report(name: &str, figure: f64, target: Target) {
    row(&[name, &show(figure), &target.verdict(figure)]);
}

/// A formula's value on each row, if it has one there. It and the variables with these names are all of one type.
pub fn values<T: Serialize + DeserializeOwned>(
    formula: &str,
    ty: &str,
    names: &[String],
    rows: &[Vec<T>],
) -> Vec<Option<T>> {
    let parameters = names.iter().map(|name| format!("{name}: {ty}")).join(", ");
    let model = Model::parse("", &format!("fn formula({parameters}): {ty} = {formula}")).unwrap();
    let mut function = model.compile(&Options::new()).unwrap();
    rows.iter().map(|row| function.decide(&names.iter().zip(row).collect::<BTreeMap<_, _>>()).ok()).collect()
}
