//! All the tests, in one program so that they link once.

mod backends;
mod cases;
mod checking;
mod commands;
mod derivations;
mod diagnostics;
mod discovering;
mod equal_values;
mod equalities;
mod executables;
mod generate;
mod goals;
mod inducing;
mod inference;
mod language;
mod laws;
mod learning;
mod preservation;
mod printing;
mod rules;
mod sampling;
mod scripts;
mod simplifying;
mod support;
mod tables;
