//! Types.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::ConstId;
use crate::syntax::{Expr, Name, Op, Parameter, TypeExpr};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int,
    Real,
    U32,
    U64,
    Facts,
    Range(Arc<RangeType>),
    Enum(Arc<Enumeration>),
    Record(Arc<Record>),
    List(Arc<Type>),
    /// A flat list in which values of two types alternate, such as options and their scores. Users never hold one.
    Pairs(Arc<(Type, Type)>),
    /// The element of an empty list, or the type of a mistake. It fits everywhere.
    Unknown,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RangeType {
    /// Its place in the theory's ranges.
    pub index: usize,
    pub name: Option<Name>,
    pub written: [Expr; 2],
    pub bounds: [ConstId; 2],
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enumeration {
    pub name: Name,
    pub values: Vec<Name>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: Option<Name>,
    pub fields: Vec<(Name, Type)>,
}

impl Record {
    pub fn types(&self) -> impl DoubleEndedIterator<Item = &Type> + ExactSizeIterator + Clone {
        self.fields.iter().map(|field| &field.1)
    }

    fn zip<'a>(&'a self, other: &'a Record) -> Option<impl Iterator<Item = (&'a Type, &'a Type)>> {
        let alike = self.fields.iter().map(|field| field.0).eq(other.fields.iter().map(|field| field.0));
        alike.then(|| self.types().zip(other.types()))
    }
}

impl Type {
    pub const MAX_PARTS: usize = 2000;

    pub const BUILT_IN: [(&str, Type); 6] = [
        ("Bool", Type::Bool),
        ("Int", Type::Int),
        ("Real", Type::Real),
        ("U32", Type::U32),
        ("U64", Type::U64),
        ("Facts", Type::Facts),
    ];

    pub fn built_in(name: Name) -> Option<Type> {
        Type::BUILT_IN.into_iter().find(|row| row.0 == name.as_str()).map(|row| row.1)
    }

    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    /// What `outcomes` returns: values, each with its chance.
    pub fn outcomes(value: Type) -> Type {
        let fields = vec![(Name::new("value"), value), (Name::new("chance"), Type::Real)];
        Type::list(Type::Record(Arc::new(Record { name: None, fields })))
    }

    /// The type of the values, if this is a list of outcomes.
    pub fn outcome(&self) -> Option<&Type> {
        let Type::Record(record) = self.element() else { return None };
        match record.fields.as_slice() {
            [(value, ty), (chance, Type::Real)] if (value.as_str(), chance.as_str()) == ("value", "chance") => Some(ty),
            _ => None,
        }
    }

    pub fn element(&self) -> &Type {
        if let Type::List(element) = self { element } else { &Type::Unknown }
    }

    pub fn paired(&self) -> (&Type, &Type) {
        if let Type::Pairs(pair) = self { (&pair.0, &pair.1) } else { (&Type::Unknown, &Type::Unknown) }
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Type::Int | Type::Range(_))
    }

    pub fn is_word(&self) -> bool {
        matches!(self, Type::U32 | Type::U64)
    }

    pub fn is_number(&self) -> bool {
        self.is_int() || self.is_word() || matches!(self, Type::Real | Type::Unknown)
    }

    /// Whether a value is whole in one machine word, with no part on the heap.
    pub fn is_scalar(&self) -> bool {
        !matches!(self, Type::Facts | Type::Record(_) | Type::List(_) | Type::Pairs(_))
    }

    pub fn is_finite(&self) -> bool {
        match self {
            Type::Bool | Type::Enum(_) | Type::Range(_) => true,
            Type::Record(record) => record.types().all(Type::is_finite),
            _ => false,
        }
    }

    /// Whether this type, or any part of it, passes `test`.
    pub fn has(&self, test: fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Type::Record(record) => record.types().any(|field| field.has(test)),
                Type::List(element) => element.has(test),
                _ => false,
            }
    }

    /// Whether, written out in full, it has at most [`Type::MAX_PARTS`] parts. Walks over a type rely on that.
    pub fn is_small(&self) -> bool {
        fn spend(ty: &Type, parts: usize) -> Option<usize> {
            let parts = parts.checked_sub(1)?;
            match ty {
                Type::Record(record) => record.types().try_fold(parts, |parts, field| spend(field, parts)),
                Type::List(element) => spend(element, parts),
                _ => Some(parts),
            }
        }
        spend(self, Type::MAX_PARTS).is_some()
    }

    pub fn is_ordered(&self) -> bool {
        !self.has(|part| *part == Type::Facts)
    }

    /// `Some(true)` if a value must be converted to stand for a `wanted`, and `None` if it cannot.
    pub fn conversion_to(&self, wanted: &Type) -> Option<bool> {
        match (self, wanted) {
            (Type::Unknown, _) | (_, Type::Unknown) => Some(false),
            _ if self.is_int() && wanted.is_int() => Some(false),
            _ if self.is_int() && *wanted == Type::Real => Some(true),
            (Type::List(own), Type::List(wanted)) => own.conversion_to(wanted),
            (Type::Record(own), Type::Record(wanted)) => {
                own.zip(wanted)?.try_fold(false, |any, (own, wanted)| Some(own.conversion_to(wanted)? || any))
            }
            _ => (self == wanted).then_some(false),
        }
    }

    /// The narrowest type that holds the values of both.
    pub fn join(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Type::Unknown, known) | (known, Type::Unknown) => Some(known.clone()),
            _ if self.is_int() && other.is_int() => Some(Type::Int),
            (Type::Real, int) | (int, Type::Real) if int.is_int() => Some(Type::Real),
            (Type::List(own), Type::List(other)) => own.join(other).map(Type::list),
            (Type::Record(own), Type::Record(theirs)) => {
                let types: Vec<_> = own.zip(theirs)?.map(|(own, theirs)| own.join(theirs)).collect::<Option<_>>()?;
                let fields = own.fields.iter().map(|field| field.0).zip(types).collect();
                Some(Type::Record(Arc::new(Record { name: None, fields })))
            }
            _ => None,
        }
    }

    /// How the type is written in a theory.
    pub fn written(&self) -> TypeExpr {
        match self {
            Type::Range(range) => range
                .name
                .map_or_else(|| TypeExpr::Range(range.written[0].clone(), range.written[1].clone()), TypeExpr::named),
            Type::Enum(enumeration) => TypeExpr::named(enumeration.name),
            Type::Record(record) => record.name.map(TypeExpr::named).unwrap_or_else(|| {
                let field =
                    |(name, ty): &(Name, Type)| Parameter { variable: Expr::leaf(Op::Name(*name)), ty: ty.written() };
                TypeExpr::Record(record.fields.iter().map(field).collect())
            }),
            Type::List(element) => TypeExpr::List(Box::new(element.written())),
            _ => {
                TypeExpr::named(Name::new(Type::BUILT_IN.iter().find(|row| row.1 == *self).map_or("Int", |row| row.0)))
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Unknown => f.write_str("_"),
            Type::List(element) => write!(f, "List<{element}>"),
            Type::Record(record) if record.name.is_none() => {
                write!(f, "{{{}}}", record.fields.iter().map(|(name, ty)| format!("{name}: {ty}")).join(", "))
            }
            _ => self.written().fmt(f),
        }
    }
}
