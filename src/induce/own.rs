//! A theory's own functions, as operators of a search.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::compile::Code;
use crate::eval::{Limits, Machine, Native};
use crate::syntax::Name;
use crate::theory::{FunctionId, Theory, Type, Value, Word};

/// A call that takes more ticks than this has no value, as far as a search cares.
const MAX_TICKS: u64 = 100_000;

/// The values of the finite records that a search holds by position.
#[derive(Default)]
pub struct Records(pub FxHashMap<Type, IndexSet<Value>>);

impl Records {
    pub fn value(&self, ty: &Type, word: Word) -> Option<Value> {
        if ty.is_scalar() {
            Some(Value::of_scalar(ty, word))
        } else {
            self.0.get(ty)?.get_index(word as usize).cloned()
        }
    }

    pub fn word(&self, ty: &Type, value: &Value) -> Option<Word> {
        value.scalar().or_else(|| self.0.get(ty)?.get_index_of(value).map(|position| position as Word))
    }
}

#[derive(Clone, Copy)]
pub struct OwnFunction {
    pub id: FunctionId,
    /// It is applied only where this holds of the same arguments.
    pub precondition: Option<FunctionId>,
}

pub struct OwnFunctions<'o> {
    pub theory: &'o Theory,
    pub functions: &'o [OwnFunction],
    pub records: &'o Records,
    pub inputs: &'o [(Name, Value)],
    pub code: Option<&'o Code<'o>>,
    /// Machines that no thread is using.
    pub idle: Mutex<Vec<Machine<'o>>>,
}

/// A function's value on some arguments. An error in it, like a false precondition, gives none.
pub type Call<'c> = &'c mut dyn FnMut(&[Word]) -> Option<Word>;

pub trait Functions: Sync {
    /// Does `work` with a way to call one of the functions.
    fn with_caller(&self, index: usize, work: &mut dyn FnMut(Call));
}

impl Functions for OwnFunctions<'_> {
    fn with_caller(&self, index: usize, work: &mut dyn FnMut(Call)) {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let limits = Limits { ticks: MAX_TICKS, memory: 1 << 24, ..Limits::default() };
        let spare = idle().pop();
        let mut machine =
            spare.unwrap_or_else(|| Machine::new(self.theory, self.code.map(|code| code as &dyn Native), limits));
        let (OwnFunction { id, precondition }, mut args) = (self.functions[index], Vec::new());
        let function = self.theory.function(id);
        work(&mut |words| {
            args.clear();
            for (&word, (_, ty)) in words.iter().zip(&function.parameters) {
                args.push(self.records.value(ty, word)?);
            }
            if precondition
                .is_some_and(|test| machine.apply_function(test, self.inputs, &args).ok() != Some(Value::Word(1)))
            {
                return None;
            }
            self.records.word(&function.result, &machine.apply_function(id, self.inputs, &args).ok()?)
        });
        idle().push(machine);
    }
}
