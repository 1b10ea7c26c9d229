//! Runs the grammars, and turns their failures into diagnostics.

use std::ops::Range;

use itertools::Itertools;
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;

use super::build::Builder;
use super::{Diagnostic, Expr, FileId, Item, ItemKind, Language, MAX_MISTAKES, Name, RuleItem, Sources, Span, scan};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/expression.pest"]
#[grammar = "../grammar/theory.pest"]
#[grammar = "../grammar/rules.pest"]
struct Grammar;

/// The largest `.theory` or `.rules` file, in bytes.
pub const MAX_FILE: usize = 16 << 20;

pub const ITEM_WORDS: [&str; 12] =
    ["use", "type", "input", "const", "fn", "random", "observed", "decide", "also", "approx", "require", "test"];
const OTHER_RESERVED: [&str; 14] =
    ["if", "then", "else", "let", "for", "in", "given", "and", "or", "not", "div", "mod", "true", "false"];
pub const RULE_WORDS: [&str; 2] = ["rule", "assume"];

/// The items of a `.theory` file. One that does not parse adds a diagnostic, and the rest are still read.
pub fn parse_theory(sources: &Sources, file: FileId, mistakes: &mut Vec<Diagnostic>) -> Vec<Item> {
    let text = sources.text(file);
    let mut items = Vec::new();
    for piece in pieces(text, &ITEM_WORDS) {
        if mistakes.len() > MAX_MISTAKES {
            break;
        }
        match parse(text, file, piece.clone(), Rule::theory, Builder::item) {
            Ok(parsed) => items.extend(parsed),
            Err(mistake) => {
                mistakes.push(mistake);
                items.extend(broken_items(&text[piece]));
            }
        }
    }
    items
}

/// The items of a `.rules` file, recovering as [`parse_theory`] does.
pub fn parse_rules(sources: &Sources, file: FileId, mistakes: &mut Vec<Diagnostic>) -> Vec<RuleItem> {
    let text = sources.text(file);
    let mut items = Vec::new();
    for piece in pieces(text, &RULE_WORDS) {
        match parse(text, file, piece, Rule::rules, Builder::rule) {
            Ok(parsed) => items.extend(parsed),
            Err(_) if mistakes.len() > MAX_MISTAKES => break,
            Err(mistake) => mistakes.push(mistake),
        }
    }
    items
}

/// A text that is too large is one empty piece, and so one mistake.
fn pieces(text: &str, keywords: &[&str]) -> Vec<Range<usize>> {
    scan::pieces(if text.len() > MAX_FILE { "" } else { text }, keywords)
}

pub fn parse_expr(sources: &Sources, file: FileId) -> Result<Expr, Diagnostic> {
    let text = sources.text(file);
    Ok(parse(text, file, 0..text.len(), Rule::lone_expr, Builder::expr)?.remove(0))
}

/// The words that have a part in the grammar, reserved or not.
pub fn keywords(language: Language) -> impl Iterator<Item = &'static str> {
    let own: &[&[&str]] = match language {
        Language::Rules => &[&RULE_WORDS, &["where"]],
        _ => &[&ITEM_WORDS, &["memo"]],
    };
    own.concat().into_iter().chain(OTHER_RESERVED)
}

pub fn is_reserved(word: &str) -> bool {
    ITEM_WORDS.contains(&word) || OTHER_RESERVED.contains(&word)
}

/// Stand-ins for whatever names a piece that did not parse may have declared.
fn broken_items(piece: &str) -> impl Iterator<Item = Item> {
    let words = scan::tokens(piece).map(|(_, word)| word).filter(|word| word.starts_with(char::is_alphabetic));
    words.unique().map(|word| Item { kind: ItemKind::Broken(Name::new(word)), span: Span::NOWHERE })
}

fn parse<T>(
    text: &str,
    file: FileId,
    piece: Range<usize>,
    goal: Rule,
    build: impl Fn(&Builder, Pair<Rule>) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Diagnostic> {
    if text.len() > MAX_FILE {
        return Err(Diagnostic::new(Span::new(file, 0..0), format!("this file is over {} MiB", MAX_FILE >> 20)));
    }
    let builder = Builder::new(file, piece.start);
    let text = &text[piece];
    if let Some(at) = scan::too_deep(text) {
        let message = format!("this is nested more than {} deep", scan::MAX_NESTING);
        return Err(Diagnostic::new(builder.span_of(at..at + 1), message).hint("give the inner parts names"));
    }
    match Grammar::parse(goal, text) {
        Ok(pairs) => pairs.filter(|pair| pair.as_rule() != Rule::EOI).map(|pair| build(&builder, pair)).collect(),
        Err(error) => Err(explain(&builder, text, goal, &error)),
    }
}

fn explain(builder: &Builder, text: &str, goal: Rule, error: &pest::error::Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let rules = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
        ErrorVariant::CustomError { .. } => &[],
    };
    let expected = rules.iter().filter_map(|&rule| describe(rule, goal)).unique().sorted().join(" or ");
    let rest = &text[at..];
    let Some(found) = scan::tokens(rest).next().map(|(_, token)| if rest.starts_with('"') { "\"" } else { token })
    else {
        let end = scan::tokens(text).last().map_or(0, |(at, token)| at + token.len());
        return Diagnostic::new(builder.span_of(end..end), format!("expected {expected}, but it ends here"));
    };
    let span = builder.span_of(at..text.ceil_char_boundary(at + found.len()));
    let mistake = Diagnostic::new(span, format!("expected {expected}, found `{found}`"));
    match found {
        "=" if !rest.starts_with("==") => mistake.hint("write `==` to compare, or `:=` to set a variable in a given"),
        "!" => mistake.hint("write `not`"),
        "&" | "|" => mistake.hint("write `and` or `or`"),
        "%" => mistake.hint("write `mod`"),
        "/" => mistake.hint("a comment starts with `#`"),
        "." if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => mistake.hint("write a 0 before the point"),
        "\u{fffd}" => mistake.hint("save the file as UTF-8"),
        word if is_reserved(word) => {
            if rules.contains(&Rule::name) {
                mistake.hint(format!("`{word}` is a reserved word"))
            } else {
                mistake
            }
        }
        word if goal == Rule::rules => mistake.suggest(word, RULE_WORDS.into_iter().chain(["where"])),
        word => mistake.suggest(word, ITEM_WORDS.into_iter().chain(["then", "else", "given"])),
    }
}

fn describe(rule: Rule, goal: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::EOI if goal == Rule::lone_expr => "the end",
        Rule::EOI | Rule::item | Rule::keyword if goal == Rule::theory => "an item's keyword",
        Rule::EOI | Rule::rule_item => "`rule` or `assume`",
        Rule::name | Rule::typed_name | Rule::labelled => "a name",
        Rule::string => "quoted text",
        Rule::expr | Rule::bound | Rule::setting | Rule::argument | Rule::call => "an expression",
        Rule::type_expr => "a type",
        Rule::arithmetic => "an operator",
        Rule::proviso => "a condition",
        Rule::family => "a family such as `(FI)`",
        Rule::then_word => "`then`",
        Rule::else_word => "`else`",
        Rule::in_word => "`in`",
        Rule::arrow => "`=>`",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::semicolon => "`;`",
        Rule::equals => "`=`",
        Rule::tilde => "`~`",
        Rule::dots => "`..`",
        Rule::close_paren => "`)`",
        Rule::close_bracket => "`]`",
        Rule::close_brace => "`}`",
        Rule::close_angle => "`>`",
        _ => return None,
    })
}
