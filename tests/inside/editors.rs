//! The highlighting grammars keep step with the language.

use std::collections::BTreeSet;

use pollyanna::inside::syntax::{Language, keywords};
use pollyanna::inside::theory::{BUILTINS, Type};
use serde_json::Value as Json;

use crate::support::read;

fn json(path: &str) -> Json {
    read(&format!("grammar/vscode/{path}")).parse().unwrap()
}

/// The words that a pest grammar spells out.
fn spelt(grammar: &str) -> BTreeSet<String> {
    let text = read(&format!("grammar/{grammar}.pest")).replace("\\\\", "").replace("\\\"", "");
    let literals =
        text.lines().filter(|line| !line.starts_with("//")).flat_map(|line| line.split('"').skip(1).step_by(2));
    literals.filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic)).map(String::from).collect()
}

/// The words of each pattern `\b(one|two)\b` in a TextMate grammar.
fn highlighted(grammar: &str) -> BTreeSet<String> {
    let grammar = json(&format!("syntaxes/{grammar}.tmLanguage.json"));
    let patterns = grammar["repository"].as_object().unwrap().values().filter_map(|rule| rule["match"].as_str());
    let lists = patterns.filter_map(|pattern| Some(pattern.split_once("\\b(")?.1.split_once(")\\b")?.0));
    lists.flat_map(|list| list.split('|')).map(String::from).collect()
}

#[test]
fn just_the_words_of_the_language_are_highlighted() {
    let built_in = BUILTINS.into_iter().chain(Type::BUILT_IN.map(|row| row.0)).map(String::from);
    let theory: BTreeSet<_> = spelt("expression").into_iter().chain(spelt("theory")).chain(built_in).collect();
    assert_eq!(highlighted("theory"), theory);
    assert_eq!(highlighted("rules"), spelt("rules"));
    assert_eq!(highlighted("script"), spelt("script"));
}

#[test]
fn the_keywords_that_editors_complete_are_those_of_the_grammar() {
    let offered = keywords(Language::Theory).chain(keywords(Language::Rules)).chain(["builtin", "List"]);
    let spelt: BTreeSet<_> = ["expression", "theory", "rules"].into_iter().flat_map(spelt).collect();
    assert_eq!(offered.map(String::from).collect::<BTreeSet<_>>(), spelt);
}

#[test]
fn the_manifest_names_each_grammar() {
    let manifest = json("package.json");
    let [languages, grammars] = ["languages", "grammars"].map(|key| manifest["contributes"][key].as_array().unwrap());
    assert_eq!((languages.len(), grammars.len()), (3, 3));
    for (language, grammar) in languages.iter().zip(grammars) {
        assert_eq!(grammar["language"], language["id"]);
        assert_eq!(json(grammar["path"].as_str().unwrap())["scopeName"], grammar["scopeName"]);
        assert_eq!(json(language["configuration"].as_str().unwrap())["comments"]["lineComment"], "#");
    }
}
