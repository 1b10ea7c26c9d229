//! Data as scalars, lists and maps, whatever they come from.

use crate::syntax::{Diagnostic, Name};

/// Why a datum does not have a shape. Whoever holds the datum words the message.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub enum Misfit {
    OtherShape,
    Lacks(Name),
    /// A mistake in one of its parts.
    Inside(Box<Diagnostic>),
}

pub type Fit<T> = Result<T, Misfit>;

impl From<Diagnostic> for Misfit {
    fn from(mistake: Diagnostic) -> Self {
        Misfit::Inside(Box::new(mistake))
    }
}

#[derive(Clone, Copy)]
pub enum Scalar<'s> {
    Bool(bool),
    Int(i64),
    Natural(u64),
    Real(f64),
    Text(&'s str),
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Scalar,
    List,
    Map,
}

/// What a datum is expected to be, and what has been read of it so far.
pub trait Shape: Sized {
    type Read;

    const FORM: Form;

    fn scalar(self, _: Scalar) -> Fit<Self::Read> {
        Err(Misfit::OtherShape)
    }

    /// May hear how many parts there will be.
    fn expect(&mut self, _: usize) {}

    /// The number of a map's field, or `None` to pass over it.
    fn number_of(&self, _: &str) -> Fit<Option<usize>> {
        Ok(None)
    }

    /// Takes the element or the field with this number.
    fn part(&mut self, _: usize, _: &mut impl Datum) -> Fit<()> {
        Err(Misfit::OtherShape)
    }

    fn end(self) -> Fit<Self::Read> {
        Err(Misfit::OtherShape)
    }
}

/// Something to read.
pub trait Datum {
    fn fit<S: Shape>(&mut self, shape: S) -> Fit<S::Read>;

    /// Its start as JSON, short enough for a message.
    fn brief(&self) -> String;
}

/// The key of a map, as the number that its shape gives it.
pub struct Key<'k>(pub &'k dyn Fn(&str) -> Fit<Option<usize>>);

impl Shape for Key<'_> {
    type Read = Option<usize>;

    const FORM: Form = Form::Scalar;

    #[inline]
    fn scalar(self, key: Scalar) -> Fit<Self::Read> {
        if let Scalar::Text(name) = key { self.0(name) } else { Ok(None) }
    }
}
