//! Why a run gave no value.

use crate::syntax::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The theory or its inputs are at fault.
    Mistake,
    /// A range was asked of a variable that has none.
    NoRange,
    TooDeep,
    Stopped,
    OverBudget,
    OutOfMemory,
}

impl Fault {
    #[cold]
    pub fn at(span: Span, message: impl Into<String>) -> Box<Fault> {
        Diagnostic::new(span, message).into()
    }

    /// A mistake that the caller will place.
    #[cold]
    pub fn mistake(message: String) -> Box<Fault> {
        Fault::at(Span::NOWHERE, message)
    }

    #[cold]
    pub fn limit(cause: Cause, message: impl Into<String>) -> Box<Fault> {
        Box::new(Fault { cause, diagnostic: Diagnostic::unplaced(message) })
    }

    /// Points the fault at `span`, unless it has a place already.
    pub fn placed(mut self: Box<Self>, span: Span) -> Box<Fault> {
        if self.diagnostic.span == Span::NOWHERE {
            self.diagnostic.span = span;
        }
        self
    }
}

impl From<Diagnostic> for Box<Fault> {
    fn from(diagnostic: Diagnostic) -> Self {
        Box::new(Fault { cause: Cause::Mistake, diagnostic })
    }
}
