//! Follows `use` items.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Diagnostic, Item, ItemKind, Sources, Span, parse_theory};

/// How deep `use` may nest.
const MAX_USE_DEPTH: usize = 100;

/// Where files come from.
pub trait Loader {
    /// A path that is the same for every spelling of this file, and the file's text.
    fn read(&mut self, path: &Path) -> io::Result<(PathBuf, String)>;
}

/// The items of the theory at `path`, with those of each file it uses in place of the `use`.
pub fn load_items(
    path: &Path,
    loader: &mut dyn Loader,
    sources: &mut Sources,
    mistakes: &mut Vec<Diagnostic>,
) -> Vec<Item> {
    let mut load = Load { loader, sources, mistakes, open: Vec::new(), done: FxHashSet::default(), items: Vec::new() };
    load.file(path, Span::NOWHERE);
    load.items
}

struct Load<'a> {
    loader: &'a mut dyn Loader,
    sources: &'a mut Sources,
    mistakes: &'a mut Vec<Diagnostic>,
    /// The files being read, outermost first: each one's identity, and its path as written.
    open: Vec<(PathBuf, PathBuf)>,
    done: FxHashSet<PathBuf>,
    items: Vec<Item>,
}

impl Load<'_> {
    fn file(&mut self, path: &Path, used_at: Span) {
        let mut fail = |message: String| self.mistakes.push(Diagnostic::new(used_at, message));
        let (identity, text) = match self.loader.read(path) {
            Ok(file) => file,
            Err(error) => return fail(format!("cannot read {}: {error}", path.display())),
        };
        if let Some(start) = self.open.iter().position(|(open, _)| *open == identity) {
            let cycle = self.open[start..].iter().map(|(_, written)| written.display()).join(" uses ");
            return fail(format!("these files use each other: {cycle} uses {}", path.display()));
        }
        if self.open.len() > MAX_USE_DEPTH {
            return fail(format!("`use` is nested more than {MAX_USE_DEPTH} deep"));
        }
        if self.done.contains(&identity) {
            return;
        }
        self.open.push((identity.clone(), path.to_owned()));
        let file = self.sources.add(path.display().to_string(), text);
        for item in parse_theory(self.sources, file, self.mistakes) {
            match &item.kind {
                ItemKind::Use(used) => self.file(&path.parent().unwrap_or(path).join(used), item.span),
                _ => self.items.push(item),
            }
        }
        self.open.pop();
        self.done.insert(identity);
    }
}
