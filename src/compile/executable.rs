//! Executables: a copy of this program with a theory and its machine code added as a section.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Code, Object};
use crate::syntax::Diagnostic;
use crate::theory::Theory;

const SECTION: &str = "pollyanna";

/// What `build` adds. Only the program that it is added to ever reads it, so its format is free to change.
#[derive(Serialize, Deserialize)]
pub struct Payload {
    /// Each file that was read for the theory, in order: its path as it was asked for, its identity, and its text.
    pub files: Vec<(PathBuf, PathBuf, String)>,
    pub decision: String,
    /// The `--set` options of the build.
    pub settings: Vec<String>,
    pub object: Object,
}

fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot make an executable: {error}"))
}

impl Payload {
    /// The payload of the running program, if `build` made it.
    pub fn own() -> Option<Payload> {
        postcard::from_bytes(libsui::find_section(SECTION).ok()??).ok()
    }

    /// Whether `program` is an executable that `build` wrote.
    pub fn is_in(program: &[u8]) -> bool {
        memchr::memmem::find(program, &signature()).is_some()
    }

    /// The bytes of an executable, given those of this program.
    pub fn add_to(&self, program: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        let section = [postcard::to_vec(self).map_err(failure)?, signature()].concat();
        let mut executable = Vec::new();
        let written = if libsui::utils::is_macho(&program) {
            libsui::Macho::from(program)
                .and_then(|file| file.write_section(SECTION, section)?.build_and_sign(&mut executable))
        } else if libsui::utils::is_pe(&program) {
            libsui::PortableExecutable::from(&program)
                .and_then(|file| file.write_resource(SECTION, section)?.build(&mut executable))
        } else {
            libsui::Elf::new(&program).append(SECTION, &section, &mut executable)
        };
        written.map(|()| executable).map_err(failure)
    }

    /// Loads the machine code. `theory` must have been checked from `files`.
    pub fn code<'t>(&self, theory: &'t Theory) -> Result<Code<'t>, Diagnostic> {
        Code::load(theory, &self.object)
    }
}

/// Ends every payload. It is put together at run time so that the plain program does not contain it.
fn signature() -> Vec<u8> {
    std::hint::black_box(b"annayllop yb tliub").iter().rev().copied().collect()
}
