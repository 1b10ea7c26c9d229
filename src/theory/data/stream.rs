//! Reads JSON text straight into a shape, with no tree between. It does not say what is wrong with text that is faulty.

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::shape::{Datum, Fit, Form, Key, Misfit, Scalar, Shape};

pub fn fit_json<S: Shape>(text: &str, shape: S) -> Option<S::Read> {
    let mut json = serde_json::Deserializer::from_str(text);
    Whole(shape).deserialize(&mut json).ok().filter(|_| json.end().is_ok())
}

fn unexplained<E: Error>(_: Misfit) -> E {
    E::custom("")
}

/// The next datum of the text, until it is read.
struct Next<D>(Option<D>);

impl<'de, D: Deserializer<'de>> Datum for Next<D> {
    #[inline]
    fn fit<S: Shape>(&mut self, shape: S) -> Fit<S::Read> {
        self.0.take().and_then(|text| Whole(shape).deserialize(text).ok()).ok_or(Misfit::OtherShape)
    }

    fn brief(&self) -> String {
        String::new()
    }
}

/// The part of a shape with this number.
struct Part<'p, S>(&'p mut S, usize);

impl<'de, S: Shape> DeserializeSeed<'de> for Part<'_, S> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, text: D) -> Result<(), D::Error> {
        self.0.part(self.1, &mut Next(Some(text))).map_err(unexplained)
    }
}

struct Whole<S>(S);

impl<'de, S: Shape> DeserializeSeed<'de> for Whole<S> {
    type Value = S::Read;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, text: D) -> Result<S::Read, D::Error> {
        match S::FORM {
            Form::Scalar => text.deserialize_any(self),
            Form::List => text.deserialize_seq(self),
            Form::Map => text.deserialize_map(self),
        }
    }
}

macro_rules! scalars {
    ($($method:ident($ty:ty) => $scalar:path;)*) => {$(
        #[inline]
        fn $method<E: Error>(self, value: $ty) -> Result<S::Read, E> {
            self.0.scalar($scalar(value)).map_err(unexplained)
        }
    )*};
}

impl<'de, S: Shape> Visitor<'de> for Whole<S> {
    type Value = S::Read;

    fn expecting(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        Ok(())
    }

    scalars! {
        visit_bool(bool) => Scalar::Bool;
        visit_i64(i64) => Scalar::Int;
        visit_u64(u64) => Scalar::Natural;
        visit_f64(f64) => Scalar::Real;
        visit_str(&str) => Scalar::Text;
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<S::Read, A::Error> {
        let mut number = 0;
        while elements.next_element_seed(Part(&mut self.0, number))?.is_some() {
            number += 1;
        }
        self.0.end().map_err(unexplained)
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<S::Read, A::Error> {
        while let Some(number) = fields.next_key_seed(Whole(Key(&|name| self.0.number_of(name))))? {
            match number {
                Some(number) => fields.next_value_seed(Part(&mut self.0, number))?,
                None => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        self.0.end().map_err(unexplained)
    }
}
