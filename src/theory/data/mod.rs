//! Values and situations as data: JSON, or a program's own structs. Both come and go by serde, in the same shapes.

mod read;
mod serialised;
mod shape;
mod stream;
mod write;

pub use write::Typed;

use super::Value;
use crate::syntax::Name;

/// The values that some inputs are given.
pub type Inputs = Vec<(Name, Value)>;

/// What one decision is asked about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Situation {
    pub inputs: Inputs,
    pub arguments: Vec<Value>,
}
