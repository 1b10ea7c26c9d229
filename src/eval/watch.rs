//! Notes the calls of one function, for those who learn from what a theory does.

use super::Machine;
use crate::theory::{FunctionId, Value, Word};

pub struct Call {
    pub arguments: Vec<Value>,
    pub result: Value,
}

impl Machine<'_> {
    /// Does `work` in the interpreter, and returns the first calls of `function` that it finished.
    pub fn watching<T>(
        &mut self,
        function: FunctionId,
        most: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<Call>) {
        let native = self.native.take();
        self.watch = Some((function, most, Vec::new()));
        let result = work(self);
        self.native = native;
        (result, self.watch.take().map(|watch| watch.2).unwrap_or_default())
    }

    pub(super) fn note_call(&mut self, id: FunctionId, args: &[Word], result: Word) {
        if self.watch.as_ref().is_some_and(|(watched, most, calls)| *watched == id && calls.len() < *most) {
            let function = self.theory.function(id);
            let arguments = args.iter().zip(&function.parameters).map(|(&word, (_, ty))| self.take(word, ty)).collect();
            let call = Call { arguments, result: self.take(result, &function.result) };
            self.watch.as_mut().expect("it is watching").2.push(call);
        }
    }
}
