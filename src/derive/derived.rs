//! A derived theory as users get it: its assumptions in words, and its text.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Derived;
use crate::syntax::print_items;

const COMMENT_WIDTH: usize = 108;

impl Derived {
    /// Each assumption with its family and the functions that rest on it.
    pub fn assumptions_in_words(&self) -> Vec<String> {
        let mut places = IndexMap::<_, Vec<_>>::new();
        self.assumptions.iter().for_each(|assumed| places.entry(&assumed.assumption).or_default().push(assumed.place));
        let in_words = places.iter().map(|(assumption, places)| {
            format!("{}: {} (in {})", assumption.family, assumption.sentence, places.iter().join(", "))
        });
        in_words.collect()
    }

    /// The theory, under a comment that lists its assumptions.
    pub fn text(&self) -> String {
        let options =
            textwrap::Options::new(COMMENT_WIDTH).initial_indent("# - ").subsequent_indent("#   ").break_words(false);
        let listed = self.assumptions_in_words().iter().map(|words| textwrap::fill(words, &options) + "\n").join("");
        let head = match listed.is_empty() {
            true => "It assumes nothing: every step from the original is proved equal.",
            false => "It assumes:",
        };
        format!("# {head}\n{listed}\n{}", print_items(&self.items))
    }
}
