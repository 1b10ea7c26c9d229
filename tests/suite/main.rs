//! The tests of the program and of the library's interface, in one program so that they link once.

mod assumptions;
mod cases;
mod checking;
mod commands;
mod common;
mod derivations;
mod diagnostics;
mod discovering;
mod executables;
mod extremes;
mod fitting;
mod formatting;
mod goals;
mod inducing;
mod language_server;
mod laws;
mod learning;
mod library;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod manual;
#[cfg(target_os = "linux")]
mod mishaps;
mod packaging;
mod sampling;
mod scripts;
mod simplifying;
mod snapshotting;
mod stages;
mod starting;
mod support;
mod tables;
