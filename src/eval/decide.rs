//! The ways into a machine: evaluating an expression, and making a decision.

use std::ops::Range;

use super::{Clock, Key, Machine, Run};
use crate::syntax::{Name, Span};
use crate::theory::{Decision, FunctionId, Situation, Value, Word};

/// A decision's options, in order, with their values.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub options: Vec<Value>,
    pub values: Vec<Value>,
    /// The positions of those that tie for best. There is at least one, and the first is the choice.
    pub best: Vec<usize>,
}

impl Machine<'_> {
    /// The value of a function of no parameters.
    pub fn evaluate(&mut self, function: FunctionId, inputs: &[(Name, Value)]) -> Run<Value> {
        self.apply_function(function, inputs, &[])
    }

    pub fn apply_function(&mut self, function: FunctionId, inputs: &[(Name, Value)], args: &[Value]) -> Run<Value> {
        self.afresh(inputs, |machine| {
            let typed = args.iter().zip(&machine.theory.function(function).parameters);
            let args = typed.map(|(value, (_, ty))| machine.put(value, ty)).collect::<Run<Key>>()?;
            let word = machine.call(function, &args)?;
            Ok(machine.take(word, &machine.theory.function(function).result))
        })
    }

    /// A function's value in a situation.
    pub fn value_in(&mut self, function: FunctionId, situation: &Situation) -> Run<Value> {
        self.afresh(&situation.inputs, |machine| {
            let word = machine.call_in(function, situation)?;
            Ok(machine.take(word, &machine.theory.function(function).result))
        })
    }

    fn call_in(&mut self, function: FunctionId, situation: &Situation) -> Run<Word> {
        let (mut args, clock) = (Key::new(), self.clock());
        for ((name, ty), value) in self.theory.function(function).parameters.iter().zip(&situation.arguments) {
            let word = self.put(value, ty)?;
            self.check_within(ty, word, Span::NOWHERE, |_| format!("`{name}`"))?;
            args.push(word);
        }
        // Reading the situation is the same work for every theory.
        self.registers.clock = clock;
        self.call(function, &args)
    }

    /// Gives `take` the draws of a random expression that have these numbers.
    pub fn draws(
        &mut self,
        function: FunctionId,
        inputs: &[(Name, Value)],
        numbers: Range<u64>,
        mut take: impl FnMut(Value),
    ) -> Run<()> {
        self.afresh(inputs, |machine| machine.draw_body(function, numbers, &mut take))
    }

    pub fn sample(&mut self, function: FunctionId, inputs: &[(Name, Value)], number: u64) -> Run<Value> {
        let mut drawn = None;
        self.draws(function, inputs, number..number + 1, |value| drawn = Some(value))?;
        Ok(drawn.expect("a draw that fails is an error"))
    }

    pub fn decide(&mut self, decision: Decision, situation: &Situation) -> Run<Answer> {
        self.with_table(decision, situation, |machine, table, best| {
            let (option, value) = machine.theory.table_types(decision);
            let rows = table.as_chunks::<2>().0.iter();
            let (options, values) = rows.map(|row| (machine.take(row[0], option), machine.take(row[1], value))).unzip();
            Answer { options, values, best }
        })
    }

    /// Just the options that tie for best. There is at least one.
    pub fn choose(&mut self, decision: Decision, situation: &Situation) -> Run<Vec<Value>> {
        self.with_table(decision, situation, |machine, table, best| {
            best.iter().map(|&at| machine.take(table[2 * at], machine.theory.table_types(decision).0)).collect()
        })
    }

    /// `read` is given each option followed by its value, and the positions of the best.
    fn with_table<T>(
        &mut self,
        decision: Decision,
        situation: &Situation,
        read: impl FnOnce(&Self, &[Word], Vec<usize>) -> T,
    ) -> Run<T> {
        self.afresh(&situation.inputs, |machine| {
            let function = machine.theory.function(decision.table);
            let table = machine.call_in(decision.table, situation)?;
            let best = machine
                .best(table, function.result.paired().1, decision.maximises)
                .map_err(|fault| fault.placed(function.span))?;
            machine.check_budget()?;
            Ok(read(machine, machine.items(table), best))
        })
    }

    pub(super) fn forget_results(&mut self) {
        (self.chance.shared, self.chance.panels) = Default::default();
        self.memo.clear();
    }

    /// Does `work` with these inputs, and nothing left of the last run but constants.
    fn afresh<T>(&mut self, inputs: &[(Name, Value)], work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        self.with_room(|machine| {
            machine.pending.clear();
            machine.registers.clock = Clock::default();
            machine.forget_results();
            if machine.set_inputs(inputs)? {
                machine.forget_results();
            }
            let lasting = machine.lasting;
            (machine.registers.top, machine.registers.floor, machine.remembered) = (lasting, lasting, lasting);
            work(machine)
        })
    }
}
