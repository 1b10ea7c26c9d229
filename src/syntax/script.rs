//! Derivation scripts: which operator to apply at which place.

use std::fmt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pest::Parser;
use pest::iterators::Pair;

use super::{Diagnostic, FileId, Loader, MAX_MISTAKES, Sources, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/script.pest"]
struct Grammar;

/// How many files a script may read, where one that is used twice counts twice.
const MAX_FILES: usize = 1000;

/// How deep steps, and `use`, may nest.
const MAX_NESTING: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// What it was written for. Paths are from the working folder.
    pub theory: Option<PathBuf>,
    pub decision: Option<String>,
    pub rules: Vec<PathBuf>,
    pub without: Vec<String>,
    /// For a labelled step, the alternative to take.
    pub chosen: Vec<(String, usize, Span)>,
    pub steps: Vec<ScriptStep>,
}

#[derive(Clone, Debug)]
pub struct ScriptStep {
    /// Whether it applies in the functions below as well.
    pub every: bool,
    /// The question as the version above asks it, without its givens. `...` stands for any text.
    pub place: String,
    /// Which of the places that are written alike, from 1.
    pub ordinal: Option<usize>,
    /// None where the step only leads to those inside it, and several where it leaves a choice.
    pub operators: Vec<Operator>,
    pub label: Option<String>,
    pub inside: Vec<ScriptStep>,
    pub span: Span,
}

/// Names one version of a question.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operator {
    pub test: Option<String>,
    pub rule: String,
    /// What `?x` of `?e[?x]` stands for, and what `some` does.
    pub part: Option<String>,
    pub constant: Option<String>,
    pub ordinal: Option<usize>,
}

impl Script {
    pub fn load(path: &Path, loader: &mut dyn Loader, sources: &mut Sources) -> Result<Script, Vec<Diagnostic>> {
        let (mut script, mut mistakes) = (Script::default(), Vec::new());
        script.read(path, Span::NOWHERE, 0, &mut (loader, sources, &mut mistakes));
        if mistakes.is_empty() { Ok(script) } else { Err(mistakes) }
    }

    fn read(
        &mut self,
        path: &Path,
        used_at: Span,
        depth: usize,
        io: &mut (&mut dyn Loader, &mut Sources, &mut Vec<Diagnostic>),
    ) {
        let text = match io.0.read(path) {
            Ok(_) if depth > MAX_NESTING || !io.2.is_empty() && depth > 1 => {
                return io.2.push(Diagnostic::new(used_at, "these scripts use each other"));
            }
            Ok(_) if io.1.files().count() >= MAX_FILES => {
                return io.2.push(Diagnostic::new(used_at, format!("a script may read {MAX_FILES} files")));
            }
            Ok((_, text)) => text,
            Err(error) => {
                return io.2.push(Diagnostic::new(used_at, format!("cannot read {}: {error}", path.display())));
            }
        };
        let (file, mut indents) = (io.1.add(path.display().to_string(), &*text), Vec::new());
        for line in lines(&text, file) {
            if io.2.len() > MAX_MISTAKES {
                return;
            }
            let Line { indent, span, .. } = line;
            let Some(pair) = line.parse(io.2) else { continue };
            let words = pair.clone().into_inner().map(|word| word.as_str().trim_matches('"').to_owned()).collect_vec();
            let beside = || path.parent().unwrap_or(path).join(&words[0]);
            match pair.as_rule() {
                Rule::theory => self.theory = Some(beside()),
                Rule::rules => self.rules.push(beside()),
                Rule::include => self.read(&beside(), span, depth + 1, io),
                Rule::decide => self.decision = Some(words[0].clone()),
                Rule::without => self.without.push(words[0].clone()),
                Rule::choose => self.chosen.push((words[0].clone(), words[1].parse().unwrap_or(0), span)),
                _ if indents.len() > MAX_NESTING => {
                    return io.2.push(Diagnostic::new(span, format!("steps are nested more than {MAX_NESTING} deep")));
                }
                _ => {
                    indents.retain(|&(outer, _)| outer < indent);
                    let siblings =
                        indents.iter().fold(&mut self.steps, |steps, &(_, at): &(_, usize)| &mut steps[at].inside);
                    indents.push((indent, siblings.len()));
                    siblings.push(step(pair, span));
                }
            }
        }
    }
}

struct Line<'t> {
    indent: usize,
    code: &'t str,
    span: Span,
    comment: &'t str,
}

fn lines(text: &str, file: FileId) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    text.split_inclusive('\n').map(move |whole| {
        let (code, comment) = whole.split_at(comment_start(whole).unwrap_or(whole.len()));
        let (indent, code) = (code.len() - code.trim_start().len(), code.trim());
        let span = Span::new(file, start + indent..start + indent + code.len());
        start += whole.len();
        Line { indent, code, span, comment: comment.trim_end() }
    })
}

pub(super) fn comment_start(line: &str) -> Option<usize> {
    let mut is_quoted = false;
    line.find(|letter| {
        is_quoted ^= letter == '"';
        letter == '#' && !is_quoted
    })
}

impl<'t> Line<'t> {
    /// `None` for a line with no code, and for a mistake.
    fn parse(&self, mistakes: &mut Vec<Diagnostic>) -> Option<Pair<'t, Rule>> {
        let pair = Grammar::parse(Rule::line, self.code).ok().and_then(|mut pairs| pairs.next());
        if pair.is_none() && !self.code.is_empty() {
            let hint = "a step is `PLACE => RULE`; `pollyanna derive --where RULE` lists places";
            mistakes.push(Diagnostic::new(self.span, "this is not a step").hint(hint));
        }
        pair
    }
}

/// Indents each level of steps by two spaces, and a comment as the line after it. The lines' own text is kept.
pub(super) fn format_script(sources: &Sources, file: FileId) -> Result<String, Vec<Diagnostic>> {
    let (mut text, mut mistakes, mut indents, mut waiting) = (String::new(), Vec::new(), Vec::new(), Vec::new());
    let is_blank = |line: &Line| line.code.is_empty() && line.comment.is_empty();
    for line in lines(sources.text(file), file).dedup_by(|above, below| is_blank(above) && is_blank(below)) {
        waiting.push(format!("{}{}\n", line.code, line.comment));
        let Some(pair) = line.parse(&mut mistakes) else { continue };
        let mut depth = 0;
        if pair.as_rule() == Rule::step {
            indents.retain(|&outer| outer < line.indent);
            depth = indents.len();
            indents.extend((depth <= MAX_NESTING).then_some(line.indent));
        }
        text.extend(waiting.drain(..).map(|line| "  ".repeat(depth) + &line));
    }
    if mistakes.is_empty() { Ok(text + &waiting.concat()) } else { Err(mistakes) }
}

fn step(pair: Pair<Rule>, span: Span) -> ScriptStep {
    let mut step = ScriptStep {
        every: false,
        place: String::new(),
        ordinal: None,
        operators: Vec::new(),
        label: None,
        inside: Vec::new(),
        span,
    };
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::every => step.every = true,
            Rule::place => step.place = part.as_str().trim().into(),
            Rule::number => step.ordinal = part.as_str().parse().ok(),
            Rule::label => step.label = Some(part.into_inner().as_str().into()),
            _ => step.operators.push(operator(part)),
        }
    }
    step
}

fn operator(pair: Pair<Rule>) -> Operator {
    let mut operator = Operator::default();
    for (kind, text) in pair.into_inner().map(|part| (part.as_rule(), part.as_str().trim().to_owned())) {
        match kind {
            Rule::word => {
                operator.test = Some(std::mem::replace(&mut operator.rule, text)).filter(|first| !first.is_empty())
            }
            Rule::part => operator.part = Some(text),
            Rule::constant => operator.constant = Some(text),
            _ => operator.ordinal = text.parse().ok(),
        }
    }
    operator
}

/// Whether `text` is what `pattern` says, where spaces do not count and `...` stands for any text.
pub fn is_written_as(pattern: &str, text: &str) -> bool {
    let [pattern, text] = [pattern, text].map(|words| words.replace(char::is_whitespace, ""));
    let Some((first, rest)) = pattern.split_once("...") else { return pattern == text };
    let (middle, last) = rest.rsplit_once("...").unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inside
        .and_then(|inside| middle.split("...").try_fold(inside, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.test.iter().chain([&self.rule]).join(" + "))?;
        self.part.iter().try_for_each(|part| write!(f, " on {part}"))?;
        self.constant.iter().try_for_each(|constant| write!(f, " = {constant}"))?;
        self.ordinal.iter().try_for_each(|ordinal| write!(f, " @{ordinal}"))
    }
}

impl fmt::Display for ScriptStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.every { "every " } else { "" }, self.place)?;
        self.ordinal.iter().try_for_each(|ordinal| write!(f, " @{ordinal}"))?;
        if !self.operators.is_empty() {
            write!(f, " => {}", self.operators.iter().join(" || "))?;
        }
        self.label.iter().try_for_each(|label| write!(f, " as {label}"))?;
        writeln!(f)?;
        self.inside
            .iter()
            .flat_map(|inner| inner.to_string().lines().map(String::from).collect_vec())
            .try_for_each(|line| writeln!(f, "  {line}"))
    }
}

impl Script {
    /// The text of the script, with its paths as they are from `folder`.
    pub fn text(&self, from_folder: impl Fn(&Path) -> PathBuf) -> String {
        let paths =
            self.theory.iter().map(|path| ("theory", path)).chain(self.rules.iter().map(|path| ("rules", path)));
        let head = paths.map(|(word, path)| format!("{word} \"{}\"\n", from_folder(path).display()));
        let names = self
            .decision
            .iter()
            .map(|name| format!("decide {name}\n"))
            .chain(self.without.iter().map(|name| format!("without {name}\n")));
        let gap = if self.steps.is_empty() { "" } else { "\n" };
        format!("{}{gap}{}", head.chain(names).join(""), self.steps.iter().join(""))
    }
}
