//! The tests that need more than the library's interface. They are compiled into the crate.

#[path = "../suite/common.rs"]
mod common;

mod backends;
mod editors;
mod equal_values;
mod equalities;
mod formatting;
mod generate;
mod hardiness;
mod inference;
mod language;
mod preservation;
mod printing;
mod rules;
mod support;
mod unfolding;
