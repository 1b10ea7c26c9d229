//! Interned names.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use lasso::ThreadedRodeo;

static NAMES: LazyLock<ThreadedRodeo> = LazyLock::new(ThreadedRodeo::new);

/// A name, compared by address. It is ordered by spelling, because the order of interning differs between runs.
#[derive(Clone, Copy, Eq)]
pub struct Name(&'static str);

impl Name {
    pub fn new(text: &str) -> Self {
        Name(NAMES.resolve(&NAMES.get_or_intern(text)))
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// This name, or else the first of `name2`, `name3`... that is not taken.
    pub fn avoiding(self, taken: impl Fn(Name) -> bool) -> Name {
        let joint = if self.0.ends_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        let numbered = (2..).map(|number| Name::new(&format!("{self}{joint}{number}")));
        std::iter::once(self).chain(numbered).find(|&name| !taken(name)).expect("the numbers never run out")
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(other.0)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.0)
    }
}
