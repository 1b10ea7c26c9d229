//! Values that stand on their own, outside any run: what is read from files and shown to users.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{Theory, Type, Word, from_real, real};
use crate::syntax::Name;

/// Two values of one type are ordered as the language orders them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Int(i64),
    Real(OrderedFloat<f64>),
    /// A `Bool`, a word, or the position of an enumeration's value.
    Word(Word),
    /// A list's elements or a record's fields.
    Parts(Vec<Value>),
    Facts(Vec<Fact>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fact {
    pub variable: Name,
    pub arguments: Vec<Value>,
    pub constraint: Constraint,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constraint {
    Equals(Value),
    Among(Vec<Value>),
    Set(Value),
}

impl Value {
    pub fn of_scalar(ty: &Type, word: Word) -> Value {
        match ty {
            Type::Real => Value::Real(real(word).into()),
            _ if ty.is_int() => Value::Int(word as i64),
            _ => Value::Word(word),
        }
    }

    pub fn scalar(&self) -> Option<Word> {
        match *self {
            Value::Int(int) => Some(int as Word),
            Value::Real(number) => Some(from_real(number.0)),
            Value::Word(word) => Some(word),
            Value::Parts(_) | Value::Facts(_) => None,
        }
    }

    pub fn parts(&self) -> &[Value] {
        if let Value::Parts(parts) = self { parts } else { &[] }
    }

    /// A number as a float; anything else is 0.
    pub fn number(&self) -> f64 {
        match *self {
            Value::Int(int) => int as f64,
            Value::Real(number) => number.0,
            Value::Word(word) => word as f64,
            Value::Parts(_) | Value::Facts(_) => 0.0,
        }
    }
}

impl Theory {
    /// A value as it is written in a theory.
    pub fn show(&self, value: &Value, ty: &Type) -> String {
        match (value, ty) {
            (Value::Int(int), _) => int.to_string(),
            (Value::Real(number), _) => format!("{:?}", number.0),
            (Value::Word(word), Type::Bool) => (*word == 1).to_string(),
            (Value::Word(word), Type::Enum(enumeration)) => enumeration.values[*word as usize].to_string(),
            (Value::Word(word), _) => word.to_string(),
            (Value::Parts(parts), Type::Record(record)) => {
                let fields = record.fields.iter().zip(parts);
                format!(
                    "{{{}}}",
                    fields.map(|((name, ty), part)| format!("{name}: {}", self.show(part, ty))).join(", ")
                )
            }
            (Value::Parts(parts), _) => self.show_list(parts, ty.element()),
            (Value::Facts(facts), _) => format!("facts({})", facts.iter().map(|fact| self.show_fact(fact)).join(", ")),
        }
    }

    fn show_list(&self, values: &[Value], element: &Type) -> String {
        format!("[{}]", values.iter().map(|value| self.show(value, element)).join(", "))
    }

    pub(super) fn variable_of(&self, fact: &Fact) -> &super::Variable {
        self.variable(self.variable_id(fact.variable).expect("a fact is about one of the theory's variables"))
    }

    pub fn show_instance(&self, variable: &super::Variable, arguments: &[Value]) -> String {
        let shown = arguments.iter().zip(&variable.parameters).map(|(value, (_, ty))| self.show(value, ty)).join(", ");
        if shown.is_empty() { variable.name.to_string() } else { format!("{}({shown})", variable.name) }
    }

    pub fn show_fact(&self, fact: &Fact) -> String {
        let variable = self.variable_of(fact);
        let instance = self.show_instance(variable, &fact.arguments);
        match &fact.constraint {
            Constraint::Equals(value) => format!("{instance} == {}", self.show(value, &variable.ty)),
            Constraint::Among(values) => format!("{instance} in {}", self.show_list(values, &variable.ty)),
            Constraint::Set(value) => format!("{instance} := {}", self.show(value, &variable.ty)),
        }
    }
}
