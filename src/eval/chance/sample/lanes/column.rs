//! A value in each of some worlds.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::kernels;
use crate::eval::chance::exact::amount;
use crate::eval::chance::exact::graph::mistake_in;
use crate::theory::Word;

#[derive(Clone, PartialEq)]
pub enum Column {
    Same(Word),
    /// Each is 0 or 1, and there are 64 to a word. The bits past the last lane mean nothing.
    Bits(SmallVec<u64, 4>),
    Words(Arc<Vec<Word>>, Purity),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purity {
    /// As `Int`s they fit 32 bits, so that no sum or product of two can overflow.
    Small,
    Sound,
    /// Some stand for mistakes.
    Spoilt,
}

impl Purity {
    pub fn of(word: Word) -> Purity {
        match mistake_in(word) {
            Some(_) => Purity::Spoilt,
            None if i32::try_from(word as i64).is_ok() => Purity::Small,
            None => Purity::Sound,
        }
    }
}

impl Column {
    /// In the most compact form, which the operations on it are quickest in.
    pub fn of(words: Vec<Word>) -> Column {
        let (differing, any, large) = kernels::survey(&words);
        match () {
            () if !differing => Column::Same(words[0]),
            () if any <= 1 => Column::Bits(kernels::pack(&words).into()),
            () if !large => Column::Words(words.into(), Purity::Small),
            () if kernels::has_mistake(&words) => Column::Words(words.into(), Purity::Spoilt),
            () => Column::Words(words.into(), Purity::Sound),
        }
    }

    pub fn purity(&self) -> Purity {
        match *self {
            Column::Same(word) => Purity::of(word),
            Column::Bits(_) => Purity::Small,
            Column::Words(_, purity) => purity,
        }
    }

    pub fn same(&self) -> Option<Word> {
        if let Column::Same(word) = *self { Some(word) } else { None }
    }

    pub fn words(&self, lanes: usize) -> Cow<'_, [Word]> {
        match self {
            Column::Same(word) => vec![*word; lanes].into(),
            Column::Bits(bits) => kernels::unpack(bits, lanes).into(),
            Column::Words(words, _) => words[..].into(),
        }
    }

    /// Its bits, without end, if it has only 0s and 1s.
    pub fn bits(&self) -> Option<impl Fn(usize) -> u64> {
        let (bits, fill) = match *self {
            Column::Same(word @ (0 | 1)) => (&[][..], word.wrapping_neg()),
            Column::Bits(ref bits) => (&bits[..], 0),
            _ => return None,
        };
        Some(move |at: usize| bits.get(at).copied().unwrap_or(fill))
    }

    /// The words that it takes.
    pub fn size(&self) -> usize {
        match self {
            Column::Same(_) => 0,
            Column::Bits(bits) => bits.len(),
            Column::Words(words, _) => words.len(),
        }
    }

    /// The sum of its numbers, each times its lane's weight. `None` if a lane that has any weight is spoilt.
    pub fn total(&self, is_real: bool, weights: Option<&[f64]>, lanes: usize) -> Option<f64> {
        let number = |word: Word| amount(word, is_real);
        match (self, weights) {
            (_, Some(weights)) => {
                let words = self.words(lanes);
                let mut weighted = words.iter().zip(weights).filter(|lane| *lane.1 > 0.0);
                weighted.try_fold(0.0, |sum, (&word, weight)| {
                    mistake_in(word).is_none().then(|| sum + weight * number(word))
                })
            }
            _ if self.purity() == Purity::Spoilt => None,
            (Column::Same(word), _) => Some(number(*word) * lanes as f64),
            (Column::Bits(bits), _) => Some(number(1) * f64::from(kernels::count_ones(bits, lanes))),
            (Column::Words(words, _), _) => Some(kernels::total(words, is_real)),
        }
    }
}
