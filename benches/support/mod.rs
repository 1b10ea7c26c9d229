//! Runs the program, and prints figures beside their targets.

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value as Json;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pollyanna");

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
    let mut samples: Vec<_> = std::iter::repeat_with(measure).take(count).collect();
    samples.sort_by(f64::total_cmp);
    samples[count / 2]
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

pub fn report(name: &str, figure: f64, target: Target) {
    let verdict = |met| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtMost(bound) => format!("at most {bound}: {}", verdict(figure <= bound)),
        Target::AtLeast(bound) => format!("at least {bound}: {}", verdict(figure >= bound)),
        Target::None => String::new(),
    };
    println!("{name:<52}{figure:>12.*}   {target}", if figure.fract() == 0.0 || figure >= 100.0 { 0 } else { 3 });
}
