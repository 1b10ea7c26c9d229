//! All the tests, in one program so that they link once.

mod backends;
mod cases;
mod commands;
mod derivations;
mod diagnostics;
mod executables;
mod generate;
mod language;
mod learning;
mod printing;
mod rules;
mod support;
