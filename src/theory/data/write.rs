//! Gives values out as data.

use indexmap::IndexMap;
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserializer, Serialize, Serializer, forward_to_deserialize_any};
use serde_json::{Value as Json, json};

use crate::theory::{Constraint, Fact, Theory, Type, Value};

/// A value with what names its parts. It can be written as JSON, or made into any type of its shape.
#[derive(Clone, Copy)]
pub struct Typed<'t> {
    theory: &'t Theory,
    value: &'t Value,
    ty: &'t Type,
}

impl Theory {
    pub fn typed<'t>(&'t self, value: &'t Value, ty: &'t Type) -> Typed<'t> {
        Typed { theory: self, value, ty }
    }

    pub fn to_json(&self, value: &Value, ty: &Type) -> Json {
        json!(self.typed(value, ty))
    }

    fn rows(&self, facts: &[Fact]) -> Json {
        let mut rows = IndexMap::<_, Vec<_>>::new();
        for fact in facts {
            rows.entry(fact.variable.as_str()).or_default().push(self.row(fact));
        }
        rows.into_iter().collect()
    }

    fn row(&self, fact: &Fact) -> Json {
        let variable = self.variable_of(fact);
        let write = |value| self.to_json(value, &variable.ty);
        let last = match &fact.constraint {
            Constraint::Equals(value) => write(value),
            Constraint::Among(values) => json!({"in": values.iter().map(write).collect::<Json>()}),
            Constraint::Set(value) => json!({":=": write(value)}),
        };
        let arguments = fact.arguments.iter().zip(&variable.parameters).map(|(value, (_, ty))| self.to_json(value, ty));
        arguments.chain([last]).collect()
    }
}

impl Typed<'_> {
    /// That of an enumeration's value.
    fn name(self) -> Option<&'static str> {
        let (Value::Word(position), Type::Enum(enumeration)) = (self.value, self.ty) else { return None };
        Some(enumeration.values[*position as usize].as_str())
    }
}

impl<'de> Deserializer<'de> for Typed<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let theory = self.theory;
        match (self.value, self.ty) {
            _ if let Some(name) = self.name() => visitor.visit_borrowed_str(name),
            (Value::Int(int), _) => visitor.visit_i64(*int),
            (Value::Real(number), _) => visitor.visit_f64(number.0),
            (Value::Word(word), Type::Bool) => visitor.visit_bool(*word == 1),
            (Value::Word(word), _) => visitor.visit_u64(*word),
            (Value::Parts(parts), Type::Record(record)) => {
                let fields =
                    record.fields.iter().zip(parts).map(|((name, ty), part)| (name.as_str(), theory.typed(part, ty)));
                MapDeserializer::new(fields).deserialize_any(visitor)
            }
            (Value::Parts(parts), ty) => {
                SeqDeserializer::new(parts.iter().map(|part| theory.typed(part, ty.element()))).deserialize_any(visitor)
            }
            (Value::Facts(facts), _) => theory.rows(facts).deserialize_any(visitor).map_err(Error::custom),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self.name() {
            Some(name) => visitor.visit_enum(name.into_deserializer()),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Typed<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_transcode::transcode(*self, serializer)
    }
}
