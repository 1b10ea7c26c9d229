//! All the tests, in one program so that they link once.

mod assumptions;
mod backends;
mod cases;
mod commands;
mod derivations;
mod diagnostics;
mod equal_values;
mod executables;
mod fitting;
mod generate;
mod goals;
mod inducing;
mod inference;
mod language;
mod laws;
mod learning;
mod printing;
mod rules;
mod sampling;
mod scripts;
mod simplifying;
mod support;
mod tables;
