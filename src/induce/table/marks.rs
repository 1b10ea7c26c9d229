//! Whether a table's `1,234` and `1.234` are about one or about a thousand. The rest of its numbers must show which.

use super::cell::may_group_thousands;
use crate::syntax::{Diagnostic, Span};

#[derive(Default)]
pub struct Marks {
    /// The first comma, and the first point, that could separate thousands.
    doubtful: [Option<(String, Span)>; 2],
    /// Whether some comma, and some point, can only mark decimals.
    decimal: [bool; 2],
}

const MARKS: [(char, &str); 2] = [(',', "comma"), ('.', "point")];

impl Marks {
    /// Semicolons separate cells where commas mark decimals.
    pub fn new(separator: u8) -> Marks {
        Marks { decimal: [separator == b';', false], ..Marks::default() }
    }

    /// Whether a row with no comma in it could tell anything more.
    pub fn is_curious(&self) -> bool {
        !self.decimal[1]
    }

    pub fn see(&mut self, number: &str, span: Span) {
        let Some(at) = number.chars().rev().find_map(|own| MARKS.iter().position(|mark| mark.0 == own)) else { return };
        if may_group_thousands(number, MARKS[at].0) {
            self.doubtful[at].get_or_insert_with(|| (number.into(), span));
        } else if number.matches(MARKS[at].0).count() == 1 {
            self.decimal[at] = true;
        }
    }

    /// `has_commas` says whether any number had one at all.
    pub fn check(self, has_commas: bool) -> Result<(), Diagnostic> {
        let is_settled =
            [self.decimal[0] && !(self.decimal[1] && self.doubtful[0].is_some()), self.decimal[1] || !has_commas];
        match (0..2).filter(|&at| !is_settled[at]).find_map(|at| Some((MARKS[at].1, self.doubtful[at].as_ref()?))) {
            Some((mark, (cell, span))) => {
                Err(Diagnostic::new(*span, format!("the {mark} in `{cell}` could mark decimals or thousands"))
                    .hint("write decimals with a point, and thousands with nothing"))
            }
            None => Ok(()),
        }
    }
}
