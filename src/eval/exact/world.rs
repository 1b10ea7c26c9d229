//! One world at a time: the trail of draws, and the instances evaluated so far.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::Instance;
use crate::eval::{Fault, Machine, Run};
use crate::syntax::Diagnostic;
use crate::theory::{VariableId, Word};

#[derive(Default)]
pub struct World {
    pub mode: Mode,
    /// All the facts among the givens.
    pub facts: Word,
    /// The chance of the draws so far.
    pub weight: f64,
    /// `None` while an instance is being evaluated.
    pub values: FxHashMap<Instance, Option<Word>>,
    /// The undefined instances that the givens read, as they are shown, with the values supposed for them.
    pub supposed: Vec<(VariableId, String, Word)>,
    /// For each draw, the outcome taken and how many there are.
    trail: Vec<(u64, u64)>,
    draws: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Testing the givens, which may settle an undefined variable.
    Filtering,
    #[default]
    Evaluating,
    /// Working out a range: every instance takes any value of its own range.
    Free,
}

impl World {
    pub fn new(mode: Mode, facts: Word) -> Self {
        World { mode, facts, ..World::default() }
    }

    /// Which of `count` outcomes this world takes.
    pub fn choose(&mut self, count: u64) -> u64 {
        if self.draws == self.trail.len() {
            self.trail.push((0, count));
        }
        self.draws += 1;
        self.trail[self.draws - 1].0
    }

    /// Moves on to the next world, if there is one.
    fn advance(&mut self) -> bool {
        while let Some((taken, count)) = self.trail.pop() {
            if taken + 1 < count {
                self.trail.push((taken + 1, count));
                return true;
            }
        }
        false
    }
}

impl Machine<'_> {
    pub(super) fn world(&mut self) -> &mut World {
        self.exact.worlds.last_mut().expect("the checker allows chance only inside a query")
    }

    /// Calls `visit` in each world that its own draws lead to. It breaks if `visit` does.
    pub(super) fn each_world(
        &mut self,
        first: World,
        mut visit: impl FnMut(&mut Self) -> Run<ControlFlow<()>>,
    ) -> Run<ControlFlow<()>> {
        let (mark, floor) = (self.registers.top, self.registers.floor);
        self.exact.worlds.push(first);
        let result = loop {
            let world = self.world();
            (world.weight, world.draws) = (1.0, 0);
            world.values.clear();
            world.supposed.clear();
            let result = self.poll().and_then(|()| visit(self));
            self.registers.floor = floor.max(self.remembered);
            self.release(mark);
            if !matches!(result, Ok(ControlFlow::Continue(()))) || !self.world().advance() {
                break result;
            }
        };
        self.exact.worlds.pop();
        result
    }

    pub(in crate::eval) fn instance(&mut self, id: VariableId, arguments: &[Word]) -> Run<Word> {
        let number = self.number(id, arguments)?;
        match self.world().values.get(&(id, number)) {
            Some(&Some(value)) => return Ok(value),
            Some(None) => {
                return Err(Fault::mistake(format!("`{}` depends on itself", self.show_instance(id, arguments))));
            }
            None => drop(self.world().values.insert((id, number), None)),
        }
        let value = self.first_value(id, number, arguments)?;
        self.world().values.insert((id, number), Some(value));
        if !self.theory.variable(id).ty.is_scalar() {
            self.registers.floor = self.registers.top;
        }
        Ok(value)
    }

    fn first_value(&mut self, id: VariableId, number: u64, arguments: &[Word]) -> Run<Word> {
        let (variable, mode, facts) = (self.theory.variable(id), self.world().mode, self.world().facts);
        let entry = self.entry(facts, id, number);
        if let Some(value) =
            entry.filter(|entry| entry.set || variable.definition.is_none()).and_then(|entry| entry.known)
        {
            return Ok(value);
        }
        let choices = match (mode, variable.definition, entry) {
            (Mode::Free, ..) => self.range(id, number, arguments)?,
            (_, Some(definition), _) => {
                let value = self.call(definition, arguments)?;
                let what = |this: &Self| format!("the value of `{}`", this.show_instance(id, arguments));
                return self.check_within(&variable.ty, value, variable.span, what).map(|()| value);
            }
            (Mode::Filtering, None, Some(entry)) => self.list(self.allowed(entry).to_vec().into_iter())?,
            (Mode::Filtering, None, None) if variable.ty.is_finite() => self.range(id, number, arguments)?,
            _ => return Err(self.undefined(id, &self.show_instance(id, arguments))),
        };
        let count = self.load(choices, 0);
        if count == 0 {
            return Err(Fault::mistake(format!("`{}` has no value to take", self.show_instance(id, arguments))));
        }
        let chosen = self.world().choose(count);
        let value = self.items(choices)[chosen as usize];
        if mode == Mode::Filtering {
            let shown = self.show_instance(id, arguments);
            self.world().supposed.push((id, shown, value));
        }
        Ok(value)
    }

    pub(super) fn undefined(&self, id: VariableId, shown: &str) -> Box<Fault> {
        Diagnostic::unplaced(format!("`{shown}` has no definition, and the givens do not leave it one value"))
            .also_at(self.theory.variable(id).span, "declared here")
            .hint("give its value, or let `pollyanna learn` assume it away")
            .into()
    }
}
