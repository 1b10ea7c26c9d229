//! All the tests, in one program so that they link once.

mod backends;
mod cases;
mod commands;
mod derivations;
mod diagnostics;
mod editors;
mod equal_values;
mod executables;
mod formatting;
mod generate;
mod goals;
mod inducing;
mod inference;
mod language;
mod language_server;
mod laws;
mod learning;
mod printing;
mod rules;
mod sampling;
mod scripts;
mod simplifying;
mod snapshotting;
mod starting;
mod support;
mod tables;
