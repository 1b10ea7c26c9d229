//! A derived theory as users get it: its items, its assumptions, and its text.

use indexmap::IndexMap;
use itertools::Itertools;

use super::ChoiceId;
use crate::syntax::{Assumption, Item, Name, print_items};

const COMMENT_WIDTH: usize = 108;

/// A theory that stands alone, and what it assumes.
#[derive(Clone)]
pub struct Derived {
    pub items: Vec<Item>,
    pub assumptions: Vec<Assumed>,
    /// Whether a query is left in it, to be answered exactly.
    pub infers: bool,
    /// The choice that each derived function came from.
    pub functions: Vec<(Name, ChoiceId)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Assumed {
    /// The function of the derived theory that rests on it.
    pub place: Name,
    pub assumption: Assumption,
}

impl Derived {
    /// How many of its assumptions leave something out or were fitted. Those are the ones that can suit some examples by luck.
    pub fn liberties(&self) -> usize {
        let is_liberty =
            |own: &&Assumption| matches!(own.family.as_str(), "FI" | "AA" | "FP" | "DL" | "SL" | "FW" | "EF");
        self.assumptions.iter().map(|own| &own.assumption).filter(is_liberty).unique().count()
    }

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
