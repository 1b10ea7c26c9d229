//! Checks one open file, with the editor's text in place of what is on disk.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Documents;
use super::places::{Places, path_of, uri_of};
use crate::cli::folder::files_beside;
use crate::jobs::{Size, read_bytes};
use crate::rewrite::Rules;
use crate::syntax::{
    Diagnostic, FileId, ItemKind, Language, Loader, Script, Sources, Span, decode, load_items, parse_rules,
    parse_theory,
};
use crate::theory::{Mention, Mentions, Theory};

pub struct Analysis {
    pub file: FileId,
    pub language: Language,
    pub sources: Sources,
    pub places: Places,
    /// For a `.rules` file, the one that it speaks of. It may have mistakes.
    pub theory: Theory,
    pub mistakes: Vec<Diagnostic>,
    /// Whether the editor's text starts with a byte order mark, for which `sources` has a space.
    pub has_mark: bool,
}

/// Reads the open files from the editor, and the others from disk.
struct Overlay<'d>(Vec<(PathBuf, &'d str, &'d str)>);

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Overlay<'_> {
    /// The address and the text of a file that is open.
    fn open(&self, path: &Path) -> Option<(&str, &str)> {
        let identity = identity(path);
        self.0.iter().find(|open| open.0 == identity).map(|open| (open.1, open.2))
    }
}

impl Loader for Overlay<'_> {
    fn read(&mut self, path: &Path) -> io::Result<(PathBuf, String)> {
        let text = match self.open(path) {
            // A space keeps the columns as the editor counts them.
            Some((_, text)) => text.strip_prefix('\u{feff}').map_or_else(|| text.into(), |rest| format!(" {rest}")),
            // Reading a pipe or a device might never end.
            None if !path.metadata()?.is_file() => return Err(io::Error::other("it is not a file")),
            None => decode(read_bytes(path, Size::SOURCE)?),
        };
        Ok((identity(path), text))
    }
}

impl Analysis {
    /// `None` if the file is not open.
    pub fn of(uri: &str, documents: &Documents) -> Option<Analysis> {
        let (document, path) = (documents.get(uri)?, path_of(uri));
        // Of two addresses for one file, the one asked about comes first.
        let open = documents.iter().sorted_by_key(|open| open.0 != uri);
        let mut overlay = Overlay(open.map(|(uri, own)| (identity(&path_of(uri)), &**uri, &*own.text)).collect());
        let by_editor = || Language::named(document.language.rsplit('-').next()?);
        let language = Language::of(&path).or_else(by_editor).unwrap_or(Language::Theory);
        let (mut sources, mut mistakes, mut theory) = (Sources::default(), Vec::new(), Theory::default());
        match language {
            Language::Theory => theory = check_theory(&path, &mut overlay, &mut sources, &mut mistakes),
            Language::Script => mistakes = Script::load(&path, &mut overlay, &mut sources).err().unwrap_or_default(),
            Language::Rules => {
                let file = sources.add(path.display().to_string(), overlay.read(&path).ok()?.1);
                let subject = subject(&path).map(|own| check_theory(&own, &mut overlay, &mut sources, &mut Vec::new()));
                Rules::default().add(&sources, file, subject.as_ref(), &mut mistakes);
                theory = subject.unwrap_or_default();
            }
        }
        let mut places = Places::default();
        for file in sources.files() {
            let path = Path::new(sources.file_name(file));
            let uri = overlay.open(path).map_or_else(|| uri_of(&identity(path)), |open| open.0.into());
            places.add(file, uri, sources.text(file));
        }
        let (file, has_mark) = (sources.files().next()?, document.text.starts_with('\u{feff}'));
        Some(Analysis { file, language, sources, places, theory, mistakes, has_mark })
    }

    /// Those in the file, and with `everywhere` those in the files that it uses too.
    pub fn mentions(&self, everywhere: bool) -> Vec<Mention> {
        let mut mentions = Mentions::of(&self.theory);
        let items = self.theory.items.iter().filter(|item| everywhere || item.span.file == self.file);
        let mut found = items.flat_map(|item| mentions.in_item(item)).collect_vec();
        if self.language == Language::Rules {
            let rules = parse_rules(&self.sources, self.file, &mut Vec::new());
            found.extend(rules.iter().flat_map(|rule| mentions.in_rule(rule)));
        }
        found
    }

    /// The quoted path of each `use` in a theory, and the file that it brings in.
    pub fn uses(&self) -> Vec<(Span, FileId)> {
        let path = |file| Path::new(self.sources.file_name(file));
        let is_theory = self.language == Language::Theory;
        let items = if is_theory { parse_theory(&self.sources, self.file, &mut Vec::new()) } else { Vec::new() };
        let uses = items.iter().filter_map(|item| {
            let ItemKind::Use(used) = &item.kind else { return None };
            let used = identity(&path(self.file).parent()?.join(used));
            Some((item.span, self.sources.files().find(|&file| identity(path(file)) == used)?))
        });
        uses.collect()
    }
}

fn check_theory(path: &Path, overlay: &mut Overlay, sources: &mut Sources, mistakes: &mut Vec<Diagnostic>) -> Theory {
    let (theory, more) = Theory::check_in_part(load_items(path, overlay, sources, mistakes));
    mistakes.extend(more);
    theory
}

/// The theory that rules speak of: the one of the same name, or else the only one in their folder.
fn subject(rules: &Path) -> Option<PathBuf> {
    let theories = files_beside(rules, Language::Theory).ok()?;
    let namesake = theories.iter().find(|theory| theory.file_stem() == rules.file_stem());
    namesake.or(theories.iter().exactly_one().ok()).cloned()
}
