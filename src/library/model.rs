//! [`Model`].

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Decider, Options, convert};
use crate::eval::with_stack;
use crate::{Error, jobs};

/// A theory that has been read and checked.
pub struct Model(pub(super) jobs::Model);

impl Model {
    /// Reads a `.theory` file, and those that it uses. The error has every mistake in them.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
        jobs::Model::load(path.as_ref()).map(Model)
    }

    /// Reads a theory that uses no other file. `name` is what errors call it.
    pub fn parse(name: &str, text: &str) -> Result<Model, Error> {
        jobs::Model::parse(name, text.trim_start_matches('\u{feff}')).map(Model)
    }

    /// Gives an input a value, for all that follows. A situation's own field comes first.
    pub fn set(&mut self, input: &str, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        let (name, value) = self.0.theory.read_input(input, value)?;
        self.0.inputs.retain(|earlier| earlier.0 != name);
        self.0.inputs.push((name, value));
        Ok(())
    }

    /// The value of an expression. It is an estimate if the expression or the options ask for samples.
    ///
    /// ```
    /// # use pollyanna::{Model, Options};
    /// let mut dice = Model::parse("dice.theory", "random die(i: 1..2): 1..6 ~ uniform")?;
    /// let likely: Vec<i64> = dice.run("[s for s in 2..12 if prob(die(1) + die(2) == s) > 0.12]", &Options::new())?;
    /// assert_eq!(likely, [6, 7, 8]);
    /// # Ok::<(), pollyanna::Error>(())
    /// ```
    pub fn run<T: DeserializeOwned>(&mut self, expr: &str, options: &Options) -> Result<T, Error> {
        with_stack(|| {
            self.0.with_expression(expr, |model, function| {
                let estimate = jobs::evaluate(model, &[function], false, &options.0)?.remove(0);
                let value = estimate.map_err(|mistake| model.error(mistake))?.value;
                convert(&model.theory, &value, &model.theory.function(function).result)
            })
        })
    }

    /// Makes machine code of the decision, or of the only `fn` if there is no decision.
    pub fn compile(&self, options: &Options) -> Result<Decider, Error> {
        with_stack(|| Decider::new(self.0.again()?, &options.0))
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Model").field(&self.0.files[0].0).finish()
    }
}
