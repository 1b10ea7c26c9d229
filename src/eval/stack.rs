//! Room for deep recursion, whichever thread a theory runs on.

use corosensei::stack::DefaultStack;

use super::{Cause, Fault, Machine, Run};

/// The stack that a thread should have to work with theories. Where it has less, a larger one is made.
pub const STACK_SIZE: usize = 192 << 20;

/// What is kept free below the last call, for the deepest expression in one body.
const MARGIN: usize = 8 << 20;

/// Runs `work` on a stack of about [`STACK_SIZE`].
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_SIZE / 2, STACK_SIZE, work)
}

/// Where the stack has got to.
#[inline(always)]
pub fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

impl Machine<'_> {
    /// As [`with_stack`], but a stack that is made is kept: making one takes longer than most decisions.
    pub(super) fn with_room<T>(&mut self, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        let within = |machine: &mut Self, room: usize| {
            machine.registers.stack_limit = stack_address().saturating_sub(room - MARGIN);
            work(machine)
        };
        if let Some(room) = stacker::remaining_stack().filter(|&room| room >= STACK_SIZE / 2) {
            return within(self, room);
        }
        let no_room = |error| Fault::limit(Cause::OutOfMemory, format!("there is no memory for a stack: {error}"));
        let mut stack = self.stack.take().map_or_else(|| DefaultStack::new(STACK_SIZE), Ok).map_err(no_room)?;
        let result = corosensei::on_stack(&mut stack, || within(self, STACK_SIZE));
        self.stack = Some(stack);
        result
    }
}
