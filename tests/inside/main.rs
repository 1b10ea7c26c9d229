//! The tests that need more than the library's interface.

#[path = "../suite/common.rs"]
mod common;
#[path = "../fuzz/targets.rs"]
mod targets;

mod backends;
mod editors;
mod equal_values;
mod equalities;
mod formatting;
mod functions;
mod generate;
mod hardiness;
mod inference;
mod language;
mod preservation;
mod printing;
mod rules;
mod support;
mod unfolding;
