//! Whatever serde can serialise, as a datum.

use serde::ser::{self, Impossible, Serialize};

use super::shape::{Datum, Fit, Form, Key, Misfit, Scalar, Shape};
use crate::syntax::Diagnostic;

impl<T: Serialize + ?Sized> Datum for &T {
    #[inline]
    fn fit<S: Shape>(&mut self, shape: S) -> Fit<S::Read> {
        self.serialize(Fitting { shape, next: Some(0) })
    }

    fn brief(&self) -> String {
        let text = serde_json::to_string(self).unwrap_or_else(|_| "something else".into());
        if text.len() > 60 { format!("{}...", &text[..text.floor_char_boundary(57)]) } else { text }
    }
}

impl ser::Error for Misfit {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Diagnostic::unplaced(message.to_string()).into()
    }
}

struct Fitting<S> {
    shape: S,
    /// The number of the part to come.
    next: Option<usize>,
}

impl<S: Shape> Fitting<S> {
    #[inline]
    fn open(mut self, form: Form, length: Option<usize>) -> Fit<Self> {
        length.into_iter().for_each(|length| self.shape.expect(length));
        if S::FORM == form { Ok(self) } else { Err(Misfit::OtherShape) }
    }

    #[inline]
    fn part<T: Serialize + ?Sized>(&mut self, datum: &T) -> Fit<()> {
        let Some(number) = self.next else { return Ok(()) };
        self.next = Some(number + 1);
        self.shape.part(number, &mut { datum })
    }
}

macro_rules! scalars {
    ($($method:ident($($value:ident: $ty:ty),*) => $scalar:expr;)*) => {$(
        #[inline]
        fn $method(self, $($value: $ty),*) -> Fit<S::Read> {
            self.shape.scalar($scalar)
        }
    )*};
}

impl<S: Shape> ser::Serializer for Fitting<S> {
    type Ok = S::Read;
    type Error = Misfit;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<S::Read, Misfit>;
    type SerializeStructVariant = Impossible<S::Read, Misfit>;

    scalars! {
        serialize_bool(truth: bool) => Scalar::Bool(truth);
        serialize_i8(int: i8) => Scalar::Int(int.into());
        serialize_i16(int: i16) => Scalar::Int(int.into());
        serialize_i32(int: i32) => Scalar::Int(int.into());
        serialize_i64(int: i64) => Scalar::Int(int);
        serialize_u8(int: u8) => Scalar::Int(int.into());
        serialize_u16(int: u16) => Scalar::Int(int.into());
        serialize_u32(int: u32) => Scalar::Int(int.into());
        serialize_u64(natural: u64) => Scalar::Natural(natural);
        serialize_f32(number: f32) => Scalar::Real(number.into());
        serialize_f64(number: f64) => Scalar::Real(number);
        serialize_char(letter: char) => Scalar::Text(letter.encode_utf8(&mut [0; 4]));
        serialize_str(text: &str) => Scalar::Text(text);
        serialize_none() => Scalar::Nothing;
        serialize_unit() => Scalar::Nothing;
        serialize_unit_struct(_name: &'static str) => Scalar::Nothing;
        serialize_unit_variant(_name: &'static str, _index: u32, variant: &'static str) => Scalar::Text(variant);
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Fit<S::Read> {
        self.collect_seq(bytes)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, inner: &T) -> Fit<S::Read> {
        inner.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, inner: &T) -> Fit<S::Read> {
        inner.serialize(self)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Fit<Self> {
        self.open(Form::List, length)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Fit<Self> {
        self.open(Form::List, Some(length))
    }

    fn serialize_tuple_struct(self, _: &str, length: usize) -> Fit<Self> {
        self.open(Form::List, Some(length))
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Fit<Self> {
        self.open(Form::Map, length)
    }

    #[inline]
    fn serialize_struct(self, _: &str, length: usize) -> Fit<Self> {
        self.open(Form::Map, Some(length))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Fit<S::Read> {
        Err(Misfit::OtherShape)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, _: &str, _: usize) -> Fit<Self::SerializeTupleVariant> {
        Err(Misfit::OtherShape)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, _: &str, _: usize) -> Fit<Self::SerializeStructVariant> {
        Err(Misfit::OtherShape)
    }
}

macro_rules! compounds {
    ($($kind:ident { $($methods:tt)* })*) => {$(
        impl<S: Shape> ser::$kind for Fitting<S> {
            type Ok = S::Read;
            type Error = Misfit;

            $($methods)*

            #[inline]
            fn end(self) -> Fit<S::Read> {
                self.shape.end()
            }
        }
    )*};
}

macro_rules! next_part {
    ($method:ident) => {
        #[inline]
        fn $method<T: Serialize + ?Sized>(&mut self, datum: &T) -> Fit<()> {
            self.part(datum)
        }
    };
}

compounds! {
    SerializeSeq { next_part!(serialize_element); }
    SerializeTuple { next_part!(serialize_element); }
    SerializeTupleStruct { next_part!(serialize_field); }
    SerializeMap {
        #[inline]
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Fit<()> {
            self.next = Datum::fit(&mut { key }, Key(&|name| self.shape.number_of(name)))?;
            Ok(())
        }

        next_part!(serialize_value);
    }
    SerializeStruct {
        #[inline]
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, datum: &T) -> Fit<()> {
            self.next = self.shape.number_of(name)?;
            self.part(datum)
        }
    }
}
