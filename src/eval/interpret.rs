//! The tree-walking interpreter: the reference for what a theory means and what it costs.

use std::ops::ControlFlow;

use super::stack::stack_address;
use super::{Cause, Fault, Key, MAX_DEPTH, Machine, Run};
use crate::theory::{
    Category, Clause, Function, FunctionId, Kind, Loop, Node, Primitive, Reducer, Slot, Type, Word, scalar,
};

/// What a loop does for each binding of its variables.
pub type Visit<'v, 't> = &'v mut dyn FnMut(&mut Machine<'t>) -> Run<ControlFlow<()>>;

impl<'t> Machine<'t> {
    /// Calls a function: its machine code if it has any, and else its tree.
    pub(super) fn call(&mut self, id: FunctionId, args: &[Word]) -> Run<Word> {
        let Some(native) = self.native else { return self.interpret(id, args) };
        let (depth, pending) = (self.registers.depth, self.pending.len());
        match native.call(self, id, args) {
            None => self.interpret(id, args),
            Some(word) if self.registers.failed == 0 => Ok(word),
            Some(_) => {
                (self.registers.failed, self.registers.depth) = (0, depth);
                self.pending.truncate(pending);
                self.fault.take().map_or_else(|| self.check_limits(), Err)?;
                // Machine code knows only that something went wrong. The interpreter goes the same way, and says what.
                self.native = None;
                let result = self.interpret(id, args);
                self.native = Some(native);
                result
            }
        }
    }

    /// `None` if that fails, or takes the clock past so many ticks.
    pub fn interpret_within(&mut self, ticks: u64, id: FunctionId, args: &[Word]) -> Option<Word> {
        let (budget, pending) = (self.registers.budget, self.pending.len());
        self.registers.budget = budget.min(ticks);
        let word = self.check_limits().and_then(|()| self.interpret(id, args)).ok();
        self.registers.budget = budget;
        self.pending.truncate(pending);
        word
    }

    fn interpret(&mut self, id: FunctionId, args: &[Word]) -> Run<Word> {
        let function = self.theory.function(id);
        if function.memo
            && let Some(word) = self.recall(id, args)
        {
            return Ok(word);
        }
        let mark = self.registers.top;
        let word = self.in_frame(function, args, |machine| machine.eval(&function.body))?;
        self.note_call(id, args, word);
        if function.result.is_scalar() {
            self.release(mark);
        }
        if function.memo {
            self.remember(id, args, word)?;
        }
        Ok(word)
    }

    /// Does `work` with a new frame for `function`, whose first locals are `args`.
    pub fn in_frame<T>(
        &mut self,
        function: &Function,
        args: &[Word],
        work: impl FnOnce(&mut Self) -> Run<T>,
    ) -> Run<T> {
        self.poll()?;
        let depth = self.registers.depth;
        if depth >= MAX_DEPTH && function.recursive || stack_address() < self.registers.stack_limit {
            let message =
                format!("`{}` recurses too deep, after {depth} calls; is a base case missing?", function.name);
            return Err(Fault::limit(Cause::TooDeep, message).placed(function.span));
        }
        self.registers.depth += u64::from(function.recursive);
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        self.locals.extend_from_slice(args);
        self.locals.resize(self.frame + function.slots, 0);
        let result = work(self);
        self.locals.truncate(self.frame);
        (self.frame, self.registers.depth) = (outer, depth);
        result
    }

    /// Does `work` on a node in a frame of its own, which has just these locals.
    pub(super) fn with_locals<T>(
        &mut self,
        slots: usize,
        locals: impl Iterator<Item = (Slot, Word)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        self.locals.resize(self.frame + slots, 0);
        locals.for_each(|(slot, word)| self.locals[self.frame + slot] = word);
        let result = work(self);
        self.locals.truncate(std::mem::replace(&mut self.frame, outer));
        result
    }

    #[inline(always)]
    fn memo_key(&self, id: FunctionId, args: &[Word]) -> Key {
        let mut key = Key::new();
        key.push(id.0 as Word);
        for ((_, ty), &word) in self.theory.function(id).parameters.iter().zip(args) {
            if ty.is_scalar() || *ty == Type::Facts { key.push(word) } else { self.flatten(ty, word, &mut key) }
        }
        key
    }

    pub fn recall(&mut self, id: FunctionId, args: &[Word]) -> Option<Word> {
        self.tick(Category::Lookups, 1);
        self.memo.get(&self.memo_key(id, args))
    }

    pub fn remember(&mut self, id: FunctionId, args: &[Word], result: Word) -> Run<()> {
        let function = self.theory.function(id);
        if !function.result.is_scalar() || !function.parameters.iter().all(|(_, ty)| ty.is_ordered()) {
            self.hold();
        }
        self.memo.insert(&self.memo_key(id, args), result);
        self.check_memory(0)
    }

    pub fn eval(&mut self, node: &'t Node) -> Run<Word> {
        if let Some(category) = node.tick() {
            self.tick(category, 1);
        }
        match &node.kind {
            Kind::Literal(word) => Ok(*word),
            Kind::Local(slot) => Ok(self.locals[self.frame + slot]),
            Kind::Const(id) => self.constant(*id),
            Kind::Let(slot) => {
                let value = self.eval(&node.args[0])?;
                self.locals[self.frame + slot] = value;
                self.eval(&node.args[1])
            }
            Kind::If => {
                let holds = self.eval(&node.args[0])? != 0;
                self.eval(&node.args[if holds { 1 } else { 2 }])
            }
            Kind::Field(index) => self.eval(&node.args[0]).map(|record| self.load(record, *index)),
            Kind::Loop(each) => self.reduce(each, &each.clauses, node),
            Kind::Query(query) => self.answer(query, node),
            Kind::Draw(distribution) => self.draw(*distribution, node),
            Kind::Instance(_) if let Some(word) = self.chance.supplied_for(node) => Ok(word),
            Kind::Call(_) | Kind::Apply(_) | Kind::Ask(..) | Kind::Instance(_) => {
                let args = self.eval_args(node)?;
                self.perform(node, &args)
            }
        }
    }

    pub(super) fn eval_args(&mut self, node: &'t Node) -> Run<Key> {
        let mut args = Key::new();
        for arg in &node.args {
            args.push(self.eval(arg)?);
        }
        Ok(args)
    }

    /// The step of a node whose arguments have been evaluated.
    pub fn perform(&mut self, node: &Node, args: &[Word]) -> Run<Word> {
        let result = match node.kind {
            Kind::Call(id) => self.call(id, args),
            Kind::Apply(primitive) => self.apply(primitive, node, args),
            Kind::Ask(question, id) => self.ask(question, id, args),
            Kind::Instance(id) => self.instance(id, args),
            Kind::Draw(distribution) => self.draw_with(distribution, args),
            _ => unreachable!("the other nodes choose what to evaluate"),
        };
        result.map_err(|fault| fault.placed(node.span))
    }

    /// The loop's result over `clauses`, which are its own or the last of them.
    pub(super) fn reduce(&mut self, each: &'t Loop, clauses: &'t [Clause], node: &Node) -> Run<Word> {
        let (reducer, start) = (each.reducer, self.pending.len());
        let mut result = reducer.identity(&node.ty);
        let _ = self.for_each(clauses, each.is_transient(), &mut |machine| {
            for element in &each.yields {
                let word = machine.eval(element)?;
                machine.tick(reducer.tick(), 1);
                match reducer.operation() {
                    Some(operation) => {
                        result =
                            arithmetic(operation, &node.ty, result, word).map_err(|fault| fault.placed(node.span))?
                    }
                    None if reducer == Reducer::Collect => {
                        machine.push(word).map_err(|fault| fault.placed(node.span))?
                    }
                    None if word == result => {}
                    None => {
                        result = word;
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if reducer == Reducer::Collect { self.collect(start) } else { Ok(result) }
    }

    /// Visits each binding of the clauses' variables. What a `transient` iteration allocates is freed after it.
    pub(super) fn for_each(
        &mut self,
        clauses: &'t [Clause],
        transient: bool,
        visit: Visit<'_, 't>,
    ) -> Run<ControlFlow<()>> {
        let Some((clause, inner)) = clauses.split_first() else { return visit(self) };
        let Clause::For(slot, source) = clause else {
            self.tick(clause.tick(), 1);
            let passes = self.eval(clause.node())? != 0;
            return if passes { self.for_each(inner, transient, visit) } else { Ok(ControlFlow::Continue(())) };
        };
        let elements = self.elements(source)?;
        let mark = self.registers.top;
        for index in 0..elements.count {
            self.poll().map_err(|fault| fault.placed(source.span))?;
            self.tick(clause.tick(), 1);
            self.locals[self.frame + slot] = self.element(elements, index);
            if self.for_each(inner, transient, visit)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            if transient {
                self.release(mark);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    pub(super) fn elements(&mut self, source: &'t Node) -> Run<Elements> {
        if let Some((low, high)) = source.as_range() {
            let (low, high) = (self.eval(low)?, self.eval(high)?);
            return Ok(Elements { first: low, count: super::inputs::size(low as i64, high as i64), listed: false });
        }
        let list = self.eval(source)?;
        Ok(Elements { first: list + 1, count: self.load(list, 0), listed: true })
    }

    pub(super) fn element(&self, elements: Elements, index: u64) -> Word {
        if elements.listed { self.load(elements.first, index as usize) } else { elements.first.wrapping_add(index) }
    }
}

/// A list in the heap, or a range that has not been written out.
#[derive(Clone, Copy)]
pub struct Elements {
    first: Word,
    pub count: u64,
    listed: bool,
}

pub fn arithmetic(operation: Primitive, ty: &Type, a: Word, b: Word) -> Run<Word> {
    scalar(operation, ty, &[a, b]).map_err(Fault::mistake)
}
