//! Formats a file: the printer, given the author's layout, and then a check that nothing was lost.

use std::path::Path;

use itertools::Itertools;

use super::print::Printer;
use super::script::format_script;
use super::{Diagnostic, FileId, Sources, parse_rules, parse_theory, scan};

/// The kinds of file that users write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Theory,
    Rules,
    Script,
}

impl Language {
    /// By the file's extension.
    pub fn of(path: &Path) -> Option<Language> {
        Language::named(path.extension()?.to_ascii_lowercase().to_str()?)
    }

    pub fn named(name: &str) -> Option<Language> {
        match name {
            "theory" => Some(Language::Theory),
            "rules" => Some(Language::Rules),
            "script" => Some(Language::Script),
            _ => None,
        }
    }
}

/// The file's text, formatted, with its lines ending as the first one does. It fails only on mistakes of syntax.
pub fn format(sources: &Sources, file: FileId, language: Language) -> Result<String, Vec<Diagnostic>> {
    let formatted = match language {
        Language::Theory => reprint(sources, file, parse_theory, |printer, items| printer.theory(items)),
        Language::Rules => reprint(sources, file, parse_rules, |printer, rules| printer.rules(rules)),
        Language::Script => format_script(sources, file),
    }?;
    let has_crlf = sources.text(file).split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(tidy(&formatted, if has_crlf { "\r\n" } else { "\n" }, language))
}

fn reprint<T: PartialEq>(
    sources: &Sources,
    file: FileId,
    parse: fn(&Sources, FileId, &mut Vec<Diagnostic>) -> Vec<T>,
    print: fn(&Printer, &[T]) -> String,
) -> Result<String, Vec<Diagnostic>> {
    let (text, mut mistakes) = (sources.text(file), Vec::new());
    let items = parse(sources, file, &mut mistakes);
    if !mistakes.is_empty() {
        return Err(mistakes);
    }
    let (printed, mut again) = (print(&Printer::keeping(text), &items), Sources::default());
    let reread = again.add("", &*printed);
    let is_same = parse(&again, reread, &mut mistakes) == items && comments(&printed).eq(comments(text));
    if is_same && mistakes.is_empty() {
        return Ok(printed);
    }
    let mistake = Diagnostic::unplaced(format!("{} would not read the same if formatted", sources.file_name(file)));
    Err(vec![mistakes.into_iter().fold(mistake, |mistake, cause| mistake.hint(format!("after it, {}", cause.message)))])
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    scan::lexemes(text).map(|lexeme| lexeme.1.trim_end()).filter(|lexeme| scan::is_comment(lexeme))
}

/// Trims the lines, and puts the comments that follow code on neighbouring lines in one column.
fn tidy(text: &str, line_end: &str, language: Language) -> String {
    let lines = text.trim().lines().map(str::trim_end).map(|line| {
        let comment = match language {
            Language::Script => super::script::comment_start(line),
            _ => scan::lexemes(line).find(|lexeme| scan::is_comment(lexeme.1)).map(|lexeme| lexeme.0),
        };
        let split = comment.map(|at| (line[..at].trim_end(), &line[at..]));
        split.filter(|(code, _)| !code.is_empty()).unwrap_or((line, ""))
    });
    let mut tidied = String::new();
    for run in lines.collect_vec().chunk_by(|above, below| !above.1.is_empty() && !below.1.is_empty()) {
        let widest = run.iter().map(|line| line.0.chars().count()).max().unwrap_or(0);
        for (code, comment) in run {
            let padding = if comment.is_empty() { 0 } else { widest + 2 - code.chars().count() };
            tidied.extend([code, &*" ".repeat(padding), comment, line_end]);
        }
    }
    tidied
}
