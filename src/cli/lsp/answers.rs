//! What an editor is told about a file that has been checked.

use gen_lsp_types as lsp;
use itertools::Itertools;

use super::analysis::Analysis;
use crate::syntax::{Diagnostic, Language, Span, format, keywords};
use crate::theory::{BUILTINS, Mention, Mentions, Type};

impl Analysis {
    pub fn diagnostics(&self) -> Vec<lsp::Diagnostic> {
        let uses = self.uses();
        let mistakes = self.mistakes.iter().sorted_by_key(|mistake| (mistake.span.file, mistake.span.start));
        let (own, foreign): (Vec<_>, Vec<_>) = mistakes.partition(|mistake| mistake.span.file == self.file);
        // The first mistake of another file is shown at the `use` that led there. Files are numbered as they are read.
        let foreign = foreign.into_iter().dedup_by(|a, b| a.span.file == b.span.file).map(|mistake| {
            let file = mistake.span.file;
            let leading = uses.iter().filter(|used| used.1 <= file && file != Span::NOWHERE.file);
            let at = leading.max_by_key(|used| used.1).map_or(Span::new(self.file, 0..0), |used| used.0);
            let message = match file == Span::NOWHERE.file {
                true => mistake.message.clone(),
                false => format!("in a file that this uses: {}", mistake.message),
            };
            Diagnostic::new(at, message).also_at(mistake.span, "here")
        });
        own.into_iter().cloned().chain(foreign).map(|mistake| self.diagnostic(mistake)).collect()
    }

    fn diagnostic(&self, mistake: Diagnostic) -> lsp::Diagnostic {
        let related = mistake.related.into_iter().filter_map(|(span, message)| {
            Some(lsp::DiagnosticRelatedInformation { location: self.places.location(span)?, message })
        });
        lsp::Diagnostic {
            range: self.places.location(mistake.span).map(|location| location.range).unwrap_or_default(),
            severity: Some(lsp::DiagnosticSeverity::Error),
            code: None,
            code_description: None,
            source: Some(env!("CARGO_PKG_NAME").into()),
            message: std::iter::once(mistake.message).chain(mistake.hints).join("\n").into(),
            tags: None,
            related_information: Some(related.collect_vec()).filter(|related| !related.is_empty()),
            data: None,
        }
    }

    /// The name at `offset`, or just before it.
    fn mention_at(&self, offset: u32) -> Option<Mention> {
        self.mentions(false).into_iter().find(|mention| touches(mention.span, offset))
    }

    pub fn hover(&self, offset: u32) -> Option<lsp::Hover> {
        let mention = self.mention_at(offset)?;
        let comment = mention.declared.map(|declared| self.comment_on(declared)).unwrap_or_default();
        let value = format!("```pollyanna\n{}\n```\n{comment}", mention.signature);
        let contents = lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value }.into();
        Some(lsp::Hover { contents, range: self.places.location(mention.span).map(|location| location.range) })
    }

    /// The comments just above the line that declares a name, and at its end, if the name is the line's subject.
    fn comment_on(&self, declared: Span) -> String {
        let (before, after) = self.sources.text(declared.file).split_at(declared.start as usize);
        let mut above = before.rsplit('\n');
        let is_keyword = |word| word == "|" || keywords(Language::Theory).any(|keyword| keyword == word);
        if !above.next().unwrap_or_default().split_whitespace().all(is_keyword) {
            return String::new();
        }
        let above = above.map_while(|line| line.trim().strip_prefix('#')).collect_vec();
        let beside = after.lines().next().and_then(|line| line.split_once('#')).map(|parts| parts.1);
        above.into_iter().rev().chain(beside).map(str::trim).join("\n")
    }

    pub fn definition(&self, offset: u32) -> Option<lsp::Location> {
        let used = self.uses().into_iter().find(|used| touches(used.0, offset)).map(|used| Span::new(used.1, 0..0));
        self.places.location(used.or_else(|| self.mention_at(offset)?.declared)?)
    }

    pub fn references(&self, offset: u32, with_declaration: bool) -> Option<Vec<lsp::Location>> {
        let declared = self.mention_at(offset)?.declared?;
        let spans = self.mentions(true).into_iter().filter(|own| own.declared == Some(declared)).map(|own| own.span);
        let spans = spans.filter(|&span| with_declaration || span != declared);
        Some(
            spans.sorted_by_key(|span| (span.file, span.start)).filter_map(|span| self.places.location(span)).collect(),
        )
    }

    pub fn completions(&self) -> Vec<lsp::CompletionItem> {
        if self.language == Language::Script {
            return Vec::new();
        }
        let item = |label: &str, kind, detail| lsp::CompletionItem {
            label: label.into(),
            kind: Some(kind),
            detail,
            ..Default::default()
        };
        let globals = Mentions::of(&self.theory).globals.into_iter().sorted_by_key(|global| global.0);
        let items = globals.map(|(name, own)| item(name.as_str(), lsp::CompletionItemKind::Value, Some(own.signature)));
        let types = Type::BUILT_IN.map(|row| item(row.0, lsp::CompletionItemKind::Class, None));
        let functions = BUILTINS.map(|name| item(name, lsp::CompletionItemKind::Function, None));
        let keywords = keywords(self.language).map(|word| item(word, lsp::CompletionItemKind::Keyword, None));
        items.chain(types).chain(functions).chain(keywords).unique_by(|item| item.label.clone()).collect()
    }

    /// `None` while the file has a mistake of syntax.
    pub fn formatting(&self) -> Option<Vec<lsp::TextEdit>> {
        let (text, new_text) = (self.sources.text(self.file), format(&self.sources, self.file, self.language).ok()?);
        let bytes = usize::from(self.has_mark)..text.len();
        let range = self.places.location(Span::new(self.file, bytes.clone()))?.range;
        Some(if text[bytes] == new_text { Vec::new() } else { vec![lsp::TextEdit { range, new_text }] })
    }
}

fn touches(span: Span, offset: u32) -> bool {
    (span.start..=span.end).contains(&offset)
}
