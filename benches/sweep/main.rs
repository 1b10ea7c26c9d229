//! Every benchmark: `cargo bench [-- SECTION...]`. It prints the tables of `docs/performance.md`.

mod breadth_first;
mod deciding;
mod generated;
mod handwritten;
mod hearts;
mod inference;
mod jobs;
mod laws;
mod programs;
mod rules;
mod support;
mod thesis;

use std::process::Command;

use itertools::Itertools;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each one's name and heading.
const SECTIONS: [(&str, &str, fn()); 8] = [
    ("jobs", "Every job, at two sizes", jobs::run),
    ("hearts", "Learning hearts", hearts::run),
    ("deciding", "Small examples, large situations", deciding::run),
    ("inference", "Exact inference and sampling", inference::run),
    ("laws", "Laws from measured tables", laws::run),
    ("thesis", "Equal-value search", thesis::run),
    ("programs", "Programs hidden in tables", programs::run),
    ("rules", "Rules", rules::run),
];

fn main() {
    let args = std::env::args().skip(1).filter(|arg| arg != "--bench").collect_vec();
    let named = |name: &str| {
        let section = SECTIONS.iter().find(|section| section.0 == name);
        section.unwrap_or_else(|| panic!("the sections are {}", SECTIONS.iter().map(|section| section.0).join(", ")))
    };
    match &args.iter().map(String::as_str).collect_vec()[..] {
        ["--alone", name] => named(name).2(),
        ["--query", theory, n, query] => inference::once(theory, n, query),
        ["--handwritten"] => handwritten::serve(),
        names => {
            for (name, heading, _) in if names.is_empty() {
                SECTIONS.iter().collect_vec()
            } else {
                names.iter().map(|name| named(name)).collect()
            } {
                println!("### {heading}\n");
                // Each has a process to itself, so that peak memory is its own.
                assert!(Command::new(support::own_program()).args(["--alone", name]).status().unwrap().success());
                println!();
            }
        }
    }
}
