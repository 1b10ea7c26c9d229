//! Turns a correct but too-slow model into a fast heuristic, and a table of examples into a formula.
//!
//! Each module is a stage that uses only those before it: `syntax`, `theory`, `eval`, `compile`, `rewrite`, `induce`,
//! `verify`, `simplify`, `discover`, `derive`, `learn`, `cli`. `docs/architecture.md` is the map. The command line is the
//! stable interface; these modules are public for the tests and benchmarks, and change freely.

pub mod cli;
pub mod compile;
pub mod derive;
pub mod discover;
mod error;
pub mod eval;
pub mod induce;
pub mod learn;
mod model;
pub mod rewrite;
pub mod simplify;
pub mod syntax;
pub mod theory;
pub mod verify;

pub use error::Error;
pub use model::Model;
