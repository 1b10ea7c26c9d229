//! Machine code that is made only once the interpreter has shown that there is work for it.

use std::sync::OnceLock;

use super::{Code, Meter, is_worth_compiling};
use crate::eval::{Machine, Native};
use crate::theory::{FunctionId, Theory, Word};

/// About what the interpreter does in the time that compiling takes.
const PATIENCE: u64 = 50_000;

pub struct Lazy<'t> {
    theory: &'t Theory,
    roots: Vec<FunctionId>,
    is_worth_it: Vec<OnceLock<bool>>,
    /// If it cannot be made, the interpreter goes on.
    code: OnceLock<Option<Code<'t>>>,
}

impl<'t> Lazy<'t> {
    pub fn new(theory: &'t Theory, roots: &[FunctionId]) -> Self {
        Lazy {
            theory,
            roots: roots.to_vec(),
            is_worth_it: vec![OnceLock::new(); theory.functions.len()],
            code: OnceLock::new(),
        }
    }
}

impl Native for Lazy<'_> {
    fn call(&self, machine: &mut Machine, function: FunctionId, args: &[Word]) -> Option<Word> {
        if self.code.get().is_none() {
            let is_random = || self.theory.definitions_of_variables().any(|own| own == function);
            if !*self.is_worth_it[function.0]
                .get_or_init(|| is_worth_compiling(self.theory.function(function)) && !is_random())
            {
                return None;
            }
            if let Some(word) = machine.interpret_within(PATIENCE, function, args) {
                return Some(word);
            }
        }
        self.code
            .get_or_init(|| Code::compile(self.theory, &self.roots, Meter::Off).ok())
            .as_ref()?
            .call(machine, function, args)
    }
}
