#![doc = include_str!("../docs/library.md")]
#![cfg_attr(not(feature = "inside"), warn(missing_docs))]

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

/// The stages, for the project's own tests and fuzzer. They are no part of the interface, and change freely.
#[cfg(feature = "inside")]
#[doc(hidden)]
pub mod inside {
    macro_rules! stages {
        ($($stage:ident)*) => { $(pub mod $stage { pub use crate::$stage::*; })* };
    }
    stages!(syntax theory eval compile rewrite induce verify simplify discover derive learn jobs);
}

#[doc(hidden)]
pub use cli::main;
pub use error::Error;
pub use library::{Answer, Decider, Examples, Formula, Formulas, Frontier, Goal, Model, Options, Point, Table, Target};
