//! The sentence in which an `assume` says what it assumes.

use super::shown;
use crate::syntax::Expr;

/// The longest term that a sentence quotes in full.
const LONGEST_QUOTE: usize = 70;

/// The names between braces in a sentence.
pub fn blanks(sentence: &str) -> impl Iterator<Item = &str> {
    let inside = sentence.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    inside.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// `sentence` with the `term` for each of its blanks.
pub fn filled_in<'a>(sentence: &str, term: impl Fn(&str) -> Option<&'a Expr>) -> String {
    blanks(sentence).fold(sentence.to_owned(), |text, name| {
        text.replace(&format!("{{{name}}}"), &term(name).map(quote).unwrap_or_default())
    })
}

fn quote(term: &Expr) -> String {
    let (lead, term) = match term {
        _ if term.is_builtin("prob") => ("the chance of ", &term.args()[0]),
        _ if term.is_builtin("expect") => ("the mean of ", &term.args()[0]),
        _ if term.is_builtin("outcomes") => ("", &term.args()[0]),
        _ => ("", term),
    };
    let text = shown(term, &|_| false);
    let cut =
        if text.len() > LONGEST_QUOTE { text[..text.floor_char_boundary(LONGEST_QUOTE)].rfind(' ') } else { None };
    cut.map_or_else(|| format!("{lead}`{text}`"), |cut| format!("{lead}`{} ...`", &text[..cut]))
}
