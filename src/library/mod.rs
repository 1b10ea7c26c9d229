//! The library's interface: all that is public. `docs/library.md` is its guide.

mod decider;
mod inducing;
mod learning;
mod model;
mod options;

pub use decider::{Answer, Decider};
pub use inducing::{Formula, Formulas, Table, Target};
pub use learning::{Examples, Frontier, Goal, Point};
pub use model::Model;
pub use options::Options;

use serde::de::DeserializeOwned;

use crate::Error;
use crate::syntax::Diagnostic;
use crate::theory::{Theory, Type, Value};

/// A value as the type that the caller asks for.
fn convert<T: DeserializeOwned>(theory: &Theory, value: &Value, ty: &Type) -> Result<T, Error> {
    T::deserialize(theory.typed(value, ty)).map_err(|cause| {
        Diagnostic::unplaced(format!("this `{ty}` is not a `{}`: {cause}", std::any::type_name::<T>())).into()
    })
}
