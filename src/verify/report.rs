//! What testing a rule came to, in words.

use serde::Serialize;

use super::Counterexample;
use crate::syntax::{Diagnostic, Name, RuleItem, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Rule,
    Assume,
    Also,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No counterexample was found. Of an `assume`: it applies somewhere.
    Passed,
    False,
    /// A bound variable is left free.
    Escapes,
    IllTyped,
    NeverMatches,
    /// No case had a value within the limits.
    Untested,
}

pub struct Report {
    pub name: Name,
    pub kind: Kind,
    pub verdict: Verdict,
    /// How often both sides were run and agreed.
    pub tests: usize,
    pub counterexample: Option<Counterexample>,
    pub mistake: Option<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    span: Span,
}

/// Why a counterexample is only worth a warning.
#[derive(Clone, Copy, PartialEq)]
pub enum Excuse {
    /// It rests on words wrapping round, which is their overflow.
    Wraps,
    /// It sets this variable of the user's with `:=`, which their theory never does.
    Sets(Name),
    /// A hole has no value, and the rule makes a version, which is dropped if it raises an error.
    HoleFails,
    /// A hole is outside the range that a condition gives as its type.
    OutOfRange,
    /// The version that it makes has no value on inputs that had to be made up.
    GuessedInputs,
}

impl Report {
    pub(super) fn new(item: &RuleItem, kind: Kind) -> Self {
        let (name, span, verdict, warnings) = (item.name, item.span, Verdict::Passed, Vec::new());
        Report { name, kind, verdict, tests: 0, counterexample: None, mistake: None, warnings, span }
    }

    fn about(&self, predicate: &str) -> Diagnostic {
        let subject = match self.kind {
            Kind::Rule => "the rule",
            Kind::Assume => "the assumption",
            Kind::Also => "this `also` for",
        };
        Diagnostic::new(self.span, format!("{subject} `{}` {predicate}", self.name))
    }

    fn with_example(&self, predicate: &str, example: &Counterexample) -> Diagnostic {
        let theory = textwrap::indent(example.theory.trim_end(), "  ");
        self.about(predicate).hint(format!("save this as a theory, and `pollyanna test` fails on it:\n{theory}"))
    }

    pub(super) fn refuted(self, example: Counterexample, is_backwards: bool) -> Self {
        let direction = if is_backwards { " from right to left" } else { "" };
        let mut mistake = match example.error {
            None => self.with_example(&format!("is false{direction}"), &example),
            Some(_) => self.with_example(&format!("is false{direction}: it loses a value"), &example).hint(
                "the right side must have a value wherever the left has one: guard it with `if`, or add a condition",
            ),
        };
        if example.sets_inputs {
            mistake = mistake.hint("if the inputs are never like that, say so with `require`");
        }
        let mistake = mistake.hint(match self.kind {
            Kind::Also => "if it is meant as an approximation, write `approx` in place of `also`".into(),
            _ => format!(
                "if it is meant as an approximation, write `assume {} (FAMILY) \"what it assumes\": ...`",
                self.name
            ),
        });
        Report {
            verdict: Verdict::False,
            mistake: Some(mistake),
            counterexample: Some(example),
            warnings: Vec::new(),
            ..self
        }
    }

    pub(super) fn escapes(self, variable: Name, example: Counterexample) -> Self {
        let mistake = self
            .with_example(&format!("takes the variable `{variable}` out of its scope"), &example)
            .hint("bind it on both sides with one hole, as in `for ?i in ?s`, or add `where not mentions(?a, ?i)`")
            .hint("if it is meant as an approximation, write `assume`: that is dropped where a variable would escape");
        Report { verdict: Verdict::Escapes, mistake: Some(mistake), counterexample: Some(example), ..self }
    }

    pub(super) fn excuse(&mut self, excuse: Excuse, example: &Counterexample) {
        let (predicate, hint) = match excuse {
            Excuse::Wraps => {
                ("fails on words, which wrap round".into(), "`where ?a: Real` keeps a hole to `Int`s and `Real`s")
            }
            Excuse::Sets(name) => {
                (format!("fails if `{name}` is set with `:=`"), "nothing in the theory sets it, so it is safe there")
            }
            Excuse::OutOfRange => (
                "fails outside a range that its conditions name".into(),
                "a condition on a type lets through any `Int`, so make sure that no other can stand there",
            ),
            Excuse::GuessedInputs => (
                "has no value on some made-up inputs".into(),
                "if the inputs are never like that, say so with `require`",
            ),
            Excuse::HoleFails => (
                "can evaluate what its left side skips".into(),
                "`learn` drops a version that raises an error, so no wrong value comes of it",
            ),
        };
        let warning = self.with_example(&predicate, example).hint(hint);
        if self.warnings.iter().all(|other| other.message != warning.message) {
            self.warnings.push(warning);
        }
    }

    pub(super) fn ill_typed(self, side: &str, span: Span, hints: impl IntoIterator<Item = String>) -> Self {
        let mistake = Diagnostic { span, ..self.about(&format!("has an ill-typed {side} side")) };
        Report { verdict: Verdict::IllTyped, mistake: Some(hints.into_iter().fold(mistake, Diagnostic::hint)), ..self }
    }

    /// An assumption cannot make a theory wrong by failing to apply, and a script may be what it waits for.
    pub(super) fn never_matches(mut self, tried: usize) -> Self {
        let finding = self.about("never matches").hint(format!(
            "it made nothing of {tried} terms that fit its left side: do its conditions contradict each other?"
        ));
        match self.kind {
            Kind::Rule => self.mistake = Some(finding),
            _ => self.warnings.push(finding),
        }
        Report { verdict: Verdict::NeverMatches, ..self }
    }

    pub(super) fn barely_tested(mut self) -> Self {
        let hint = format!("most cases are too costly to run exactly, and it held on the {} that were run", self.tests);
        self.warnings.push(self.about("was tested only where that is cheap").hint(hint));
        self
    }

    pub(super) fn untested(mut self, reason: &str) -> Self {
        self.warnings.push(self.about("could not be tested").hint(reason));
        Report { verdict: Verdict::Untested, ..self }
    }
}
