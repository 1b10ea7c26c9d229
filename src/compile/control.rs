//! Emits expressions: bindings, branches, calls and loops.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Variable;

use super::emit::{Emitter, representation};
use super::links::Helper;
use crate::theory::{Clause, ConstId, Distribution, FunctionId, Kind, Loop, Node, Primitive, Reducer, Type, real};

/// The largest body, in nodes, that is copied into its callers, and how deep that goes.
const INLINE_SIZE: usize = 48;
const INLINE_DEPTH: usize = 3;

/// The most calls that are copied into one function. The time to compile one grows faster than its size.
const MAX_INLINED: usize = 200;

/// A loop over a range written with literals, and no longer than this, need not look at the stop flag.
const SHORT_LOOP: u64 = 1 << 16;

/// Whether a `Real` must be checked to be finite at once. A sum or product of one that is not finite is not finite
/// either, so only the end of a run of arithmetic needs the check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Now,
    Later,
}

/// The state of a loop being emitted.
struct Reduction<'t> {
    each: &'t Loop,
    ty: &'t Type,
    result: Variable,
    done: Block,
}

/// A query; or a draw that does not work out its list, since that is a range or is dealt from.
pub fn is_interpreted(node: &Node) -> bool {
    match node.kind {
        Kind::Draw(Distribution::Uniform) => node.args[0].as_range().is_some(),
        _ => matches!(node.kind, Kind::Query(_) | Kind::Draw(Distribution::Shuffle)),
    }
}

impl<'t> Emitter<'t, '_> {
    pub fn value(&mut self, node: &'t Node) -> Value {
        self.emit(node, Check::Now)
    }

    pub fn values(&mut self, nodes: &'t [Node]) -> Vec<Value> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    pub fn emit(&mut self, node: &'t Node, check: Check) -> Value {
        let ty = representation(&node.ty);
        // The machine ticks for what it interprets.
        self.tick(node.tick().filter(|_| !is_interpreted(node)));
        let value = match &node.kind {
            Kind::Literal(word) if ty == F64 => self.builder.ins().f64const(real(*word)),
            Kind::Literal(word) => self.int(*word as i64),
            Kind::Local(slot) => self.locals[*slot],
            Kind::Const(id) => self.constant(*id, node),
            Kind::Let(_) => {
                let value = self.value(&node.args[0]);
                self.locals.push(value);
                let body = self.emit(&node.args[1], check);
                self.locals.pop();
                body
            }
            Kind::If => {
                let (branches, (join, result)) = ([self.block(), self.block()], self.joining(ty));
                self.test(&node.args[0], branches[0], branches[1]);
                for (block, branch) in branches.into_iter().zip(&node.args[1..]) {
                    self.enter(block);
                    let value = self.emit(branch, check);
                    let value = self.cast(value, ty);
                    self.jump(join, &[value]);
                }
                self.enter(join);
                result
            }
            Kind::Field(index) => {
                let record = self.value(&node.args[0]);
                self.load(ty, record, *index)
            }
            Kind::Call(id) => self.invoke(*id, node, check),
            Kind::Apply(primitive) => self.apply(*primitive, node, check),
            Kind::Ask(question, id) => self.ask(*question, *id, node),
            Kind::Loop(each) => self.reduce(each, &node.ty, check),
            Kind::Query(_) | Kind::Draw(_) if is_interpreted(node) => self.interpret(node),
            Kind::Query(_) | Kind::Instance(_) | Kind::Draw(_) => {
                let args = self.values(&node.args);
                self.hand_over(Helper::Perform, node, &args)
            }
        };
        self.cast(value, ty)
    }

    pub fn interpret(&mut self, node: &'t Node) -> Value {
        self.needs.interpreted.push(node);
        let head = vec![self.int(self.function.0 as i64), self.int(self.locals.len() as i64)];
        self.hand_over(Helper::Query, node, &[head, self.locals.clone()].concat())
    }

    /// Goes to one of two blocks according to a `Bool`, which need never be made.
    fn test(&mut self, node: &'t Node, then: Block, otherwise: Block) {
        match node.kind {
            Kind::Literal(word) => self.jump(if word == 0 { otherwise } else { then }, &[]),
            Kind::Apply(Primitive::Not) => {
                self.tick(node.tick());
                self.test(&node.args[0], otherwise, then);
            }
            Kind::If => {
                self.tick(node.tick());
                let branches = [self.block(), self.block()];
                self.test(&node.args[0], branches[0], branches[1]);
                for (block, branch) in branches.into_iter().zip(&node.args[1..]) {
                    self.enter(block);
                    self.test(branch, then, otherwise);
                }
            }
            Kind::Call(id) if self.inlines(id) => {
                self.tick(node.tick());
                self.inline(id, node, |this, body| this.test(body, then, otherwise));
            }
            _ => {
                let truth = self.value(node);
                self.branch(truth, then, otherwise);
            }
        }
    }

    fn constant(&mut self, id: ConstId, node: &'t Node) -> Value {
        self.needs.interpreted.push(node);
        let (address, missing, ready) = (self.globals.constant(id), self.block(), self.block());
        let state = self.global(I64, address);
        let computed = self.builder.ins().icmp_imm_u(IntCC::Equal, state, 1);
        self.branch(computed, ready, missing);
        self.builder.set_cold_block(missing);
        self.enter(missing);
        let id = self.int(id.0 as i64);
        self.helper(Helper::Constant, id, id);
        self.jump(ready, &[]);
        self.enter(ready);
        self.global(representation(&node.ty), address + 1)
    }

    fn inlines(&self, id: FunctionId) -> bool {
        let function = self.theory.function(id);
        self.inlining < INLINE_DEPTH
            && self.inlined < MAX_INLINED
            && !function.memo
            && !function.recursive
            && function.body.descendants().nth(INLINE_SIZE).is_none()
    }

    fn arguments(&mut self, id: FunctionId, call: &'t Node) -> Vec<Value> {
        let typed = self.values(&call.args).into_iter().zip(&self.theory.function(id).parameters);
        typed.map(|(value, (_, ty))| self.cast(value, representation(ty))).collect()
    }

    fn inline<T>(&mut self, id: FunctionId, call: &'t Node, emit: impl FnOnce(&mut Self, &'t Node) -> T) -> T {
        let args = self.arguments(id, call);
        let outer = (std::mem::replace(&mut self.function, id), std::mem::replace(&mut self.locals, args));
        (self.inlining, self.inlined) = (self.inlining + 1, self.inlined + 1);
        let result = emit(self, &self.theory.function(id).body);
        self.inlining -= 1;
        (self.function, self.locals) = outer;
        result
    }

    fn invoke(&mut self, id: FunctionId, call: &'t Node, check: Check) -> Value {
        if self.inlines(id) {
            return self.inline(id, call, |this, body| this.emit(body, check));
        }
        let args = self.arguments(id, call);
        self.call(id, &args)
    }

    fn reduce(&mut self, each: &'t Loop, ty: &'t Type, check: Check) -> Value {
        let reduction =
            Reduction { each, ty, result: self.builder.declare_var(representation(ty)), done: self.block() };
        let identity = self.int(each.reducer.identity(ty) as i64);
        let first = match each.reducer {
            Reducer::Collect => self.helper(Helper::Pending, identity, identity),
            _ => self.cast(identity, representation(ty)),
        };
        self.builder.def_var(reduction.result, first);
        self.clauses(&reduction, &each.clauses, reduction.done);
        self.enter(reduction.done);
        let result = self.builder.use_var(reduction.result);
        if each.reducer != Reducer::Collect {
            return self.checked(result, check);
        }
        self.collect(result)
    }

    /// Adds an element to the list being built.
    pub fn push(&mut self, element: &'t Node) {
        let item = self.value(element);
        let item = self.cast(item, I64);
        self.helper(Helper::Push, item, item);
    }

    /// The list of the elements pushed since there were `start` of them.
    pub fn collect(&mut self, start: Value) -> Value {
        self.effects.allocations += 1;
        self.helper(Helper::Collect, start, start)
    }

    /// Emits the clauses and then the element, and goes on to `next`.
    fn clauses(&mut self, reduction: &Reduction<'t>, clauses: &'t [Clause], next: Block) {
        match clauses.split_first() {
            None => self.take_in(reduction, next),
            Some((clause @ Clause::Filter(condition), inner)) => {
                let passed = self.block();
                self.tick(Some(clause.tick()));
                self.test(condition, passed, next);
                self.enter(passed);
                self.clauses(reduction, inner, next);
            }
            Some((clause, inner)) => self.iterate(reduction, clause, inner, next),
        }
    }

    fn iterate(&mut self, reduction: &Reduction<'t>, clause: &'t Clause, inner: &'t [Clause], next: Block) {
        let source = clause.node();
        // The cursor runs over the integers of a range, or over the addresses of a list's elements.
        let (first, last) = match source.as_range() {
            Some((low, high)) => (self.value(low), self.value(high)),
            None => {
                let list = self.value(source);
                let length = self.load(I64, list, 0);
                (self.builder.ins().iadd_imm_u(list, 1), self.builder.ins().iadd(list, length))
            }
        };
        let (mark, before) = (self.mark(), self.effects);
        let (start, (body, cursor), latch, again) = (self.block(), self.joining(I64), self.block(), self.block());
        let any = self.builder.ins().icmp(IntCC::SignedLessThanOrEqual, first, last);
        self.branch(any, start, next);
        self.enter(start);
        self.jump(body, &[first]);

        self.enter(body);
        self.tick(Some(clause.tick()));
        let element = if source.as_range().is_some() {
            cursor
        } else {
            self.load(representation(source.ty.element()), cursor, 0)
        };
        self.locals.push(element);
        self.clauses(reduction, inner, latch);
        self.locals.pop();

        self.enter(latch);
        if reduction.each.is_transient() && self.effects.allocations > before.allocations {
            self.release(mark);
        }
        let length = |(low, high): (&Node, &Node)| Some(high.literal()?.wrapping_sub(low.literal()?));
        let may_be_long =
            source.as_range().is_some_and(|bounds| length(bounds).is_none_or(|length| length > SHORT_LOOP));
        if may_be_long || self.effects.delays > before.delays {
            self.poll();
        }
        self.effects.delays += 1;
        let more = self.builder.ins().icmp(IntCC::SignedLessThan, cursor, last);
        self.branch(more, again, next);
        self.enter(again);
        let following = self.builder.ins().iadd_imm_u(cursor, 1);
        self.jump(body, &[following]);
    }

    fn take_in(&mut self, reduction: &Reduction<'t>, next: Block) {
        let reducer = reduction.each.reducer;
        for element in &reduction.each.yields {
            self.tick(Some(reducer.tick()));
            if let Some(operation) = reducer.operation() {
                let (term, so_far) = (self.emit(element, Check::Later), self.builder.use_var(reduction.result));
                let total = self.arithmetic(operation, reduction.ty, so_far, term);
                self.builder.def_var(reduction.result, total);
            } else if reducer == Reducer::Collect {
                self.push(element);
            } else {
                let settled = self.block();
                let (then, otherwise) = if reducer == Reducer::Any { (settled, next) } else { (next, settled) };
                self.test(element, then, otherwise);
                self.enter(settled);
                let result = self.int((reducer == Reducer::Any).into());
                self.builder.def_var(reduction.result, result);
                return self.jump(reduction.done, &[]);
            }
        }
        self.jump(next, &[]);
    }
}
