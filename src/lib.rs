#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

// Each module is a stage that uses only those before it: `syntax`, `theory`, `eval`, `compile`, `rewrite`, `induce`,
// `verify`, `simplify`, `discover`, `derive`, `learn`, `jobs`, and then `library` and `cli`. `docs/architecture.md` is
// the map.
mod cli;
mod compile;
mod derive;
mod discover;
mod error;
mod eval;
mod induce;
mod jobs;
mod learn;
mod library;
mod rewrite;
mod simplify;
mod syntax;
mod theory;
mod verify;

#[cfg(test)]
#[path = "../tests/inside/mod.rs"]
mod tests;

#[cfg(any(test, fuzzing))]
#[doc(hidden)]
#[path = "../tests/fuzz/targets.rs"]
pub mod fuzz;

#[doc(hidden)]
pub use cli::main;
pub use error::Error;
pub use library::{Answer, Decider, Examples, Formula, Formulas, Frontier, Goal, Model, Options, Point, Table, Target};
