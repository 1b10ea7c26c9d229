//! The jobs that the command line and the library both offer, from files or text to results.
//!
//! A job reads its inputs, shares out threads and keeps to its limits. It writes nothing: what it has to tell on the way
//! goes to a [`Front`].

mod answering;
mod derivation;
mod estimate;
mod evaluating;
mod examples;
mod front;
mod inducing;
mod labelling;
mod learning;
mod lines;
mod model;
mod objective;
mod options;
mod search_options;
mod searching;
mod text;
mod timer;
mod verifying;

pub use answering::{Crew, Reply, Server, Style};
pub use derivation::{Derivation, Recipe};
pub use estimate::{Estimate, chance_of, standard_errors};
pub use evaluating::{compiled, evaluate, roots};
pub use examples::Examples;
pub use front::{Front, PROGRESS_STEPS};
pub use inducing::{Induction, Search, function_text};
pub use labelling::with_labeller;
pub use learning::{Learned, Learning, Least, StrategyName, learn};
pub use lines::{Line, lines};
pub use model::{Model, load_script, read_rules};
pub use options::Options;
pub use search_options::{Inducing, SearchOptions, TypeName};
pub use searching::Searching;
pub use text::{MAX_LINE, Size, Text, read_bytes};
pub use timer::Timer;
pub use verifying::{guard, trusted_rules, verify};
