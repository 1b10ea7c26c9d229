//! All the tests, in one program so that they link once.

mod assumptions;
mod backends;
mod cases;
mod checking;
mod commands;
mod derivations;
mod diagnostics;
mod discovering;
mod editors;
mod equal_values;
mod equalities;
mod executables;
mod fitting;
mod formatting;
mod generate;
mod goals;
mod inducing;
mod inference;
mod language;
mod language_server;
mod laws;
mod learning;
#[cfg(unix)]
mod manual;
mod packaging;
mod preservation;
mod printing;
mod rules;
mod sampling;
mod scripts;
mod simplifying;
mod snapshotting;
mod starting;
mod support;
mod tables;
