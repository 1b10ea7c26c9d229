//! The frame of a compiled function: its entry and exits, its clock, and its calls to the outside.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{self, Block, BlockArg, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::FxHashMap;

use super::Meter;
use super::links::{self, Helper};
use crate::eval::{Clock, Globals, MAX_DEPTH};
use crate::theory::{Category, FunctionId, Node, Theory, Type};

/// The offset of one of the machine's registers.
macro_rules! register {
    ($field:ident) => {
        std::mem::offset_of!($crate::eval::Machine, registers.$field) as i32
    };
}
pub(super) use register;

const MAX_NODES: usize = 8000;

pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

#[derive(Clone, Copy)]
pub struct Job<'t, 'j> {
    pub theory: &'t Theory,
    pub sites: &'j FxHashMap<*const Node, usize>,
    pub meter: Meter,
    pub target: TargetFrontendConfig,
}

/// What a compiled function relies on.
#[derive(Default)]
pub struct Needs<'t> {
    pub calls: Vec<FunctionId>,
    /// The queries and constants that it hands to the machine.
    pub interpreted: Vec<&'t Node>,
}

/// How much code that does these things has been emitted. Comparing two readings tells what a stretch of it may do.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub allocations: usize,
    /// Loops and calls.
    pub delays: usize,
}

pub struct Emitter<'t, 'j> {
    pub builder: FunctionBuilder<'j>,
    pub theory: &'t Theory,
    pub globals: Globals,
    /// The function whose body is being emitted, its locals in scope, and how deep it is inlined.
    pub function: FunctionId,
    pub locals: Vec<Value>,
    pub inlining: usize,
    /// How many calls have been.
    pub inlined: usize,
    pub effects: Effects,
    pub needs: Needs<'t>,
    job: Job<'t, 'j>,
    machine: Value,
    heap: Variable,
    /// The ticks of this call so far, and those of the current block that are not added to them yet.
    counters: Vec<Variable>,
    owed: Clock,
    signature: ir::SigRef,
    buffer: ir::StackSlot,
    failed: Block,
    stopped: Block,
}

impl<'t> Job<'t, '_> {
    pub fn emit(self, id: FunctionId, code: &mut ir::Function, scratch: &mut FunctionBuilderContext) -> Needs<'t> {
        let mut builder = FunctionBuilder::new(code, scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let (machine, args) = (builder.block_params(entry)[0], builder.block_params(entry)[1]);
        let counters = match self.meter {
            Meter::Off => 0,
            Meter::Total => 1,
            Meter::ByCategory => Category::COUNT,
        };
        let mut emitter = Emitter {
            theory: self.theory,
            globals: Globals::of(self.theory),
            function: id,
            locals: Vec::new(),
            inlining: 0,
            inlined: 0,
            effects: Effects::default(),
            needs: Needs::default(),
            job: self,
            machine,
            heap: builder.declare_var(I64),
            counters: (0..counters).map(|_| builder.declare_var(I64)).collect(),
            owed: Clock::default(),
            signature: builder.import_signature(builder.func.signature.clone()),
            buffer: builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3)),
            failed: builder.create_block(),
            stopped: builder.create_block(),
            builder,
        };
        emitter.whole_function(args);
        emitter.failure_exits();
        emitter.builder.seal_all_blocks();
        emitter.builder.finalize(self.target);
        emitter.needs
    }
}

/// Whether a function's body is left to the interpreter, as it would take seconds to compile.
fn is_huge(body: &Node) -> bool {
    body.own_parts().nth(MAX_NODES).is_some()
}

/// How a value of this type is held in a register.
pub fn representation(ty: &Type) -> ir::Type {
    if *ty == Type::Real { F64 } else { I64 }
}

impl<'t> Emitter<'t, '_> {
    fn whole_function(&mut self, args: Value) {
        let function = self.theory.function(self.function);
        let (zero, id) = (self.int(0), self.int(self.function.0 as i64));
        self.counters.clone().into_iter().for_each(|counter| self.builder.def_var(counter, zero));
        self.find_heap();
        for (index, (_, ty)) in function.parameters.iter().enumerate() {
            let value = self.builder.ins().load(representation(ty), TRUSTED, args, 8 * index as i32);
            self.locals.push(value);
        }
        if function.memo {
            self.return_if_remembered(args);
        }
        let depth = function.recursive.then(|| self.go_deeper());
        let mark = self.mark();
        let result = if is_huge(&function.body) { self.interpret(&function.body) } else { self.value(&function.body) };
        let result = self.cast(result, I64);
        if function.result.is_scalar() && self.effects.allocations > 0 {
            self.release(mark);
        }
        if function.memo {
            self.set_register(register!(memoised), result);
            self.helper(Helper::Remember, id, args);
        }
        if let Some(depth) = depth {
            self.set_register(register!(depth), depth);
        }
        if !self.needs.calls.is_empty() {
            self.poll();
        }
        self.leave(result);
    }

    pub fn leave(&mut self, result: Value) {
        self.hand_in_ticks();
        self.builder.ins().return_(&[result]);
    }

    /// Counts one more level of recursion, and returns the count before it.
    fn go_deeper(&mut self) -> Value {
        let (depth, limit) = (self.register(register!(depth)), self.register(register!(stack_limit)));
        let too_many = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, depth, MAX_DEPTH as i64);
        self.fail_if(too_many);
        let stack = self.builder.ins().get_stack_pointer(I64);
        let too_low = self.builder.ins().icmp(IntCC::UnsignedLessThan, stack, limit);
        self.fail_if(too_low);
        let deeper = self.builder.ins().iadd_imm_s(depth, 1);
        self.set_register(register!(depth), deeper);
        depth
    }

    fn failure_exits(&mut self) {
        self.builder.set_cold_block(self.stopped);
        self.builder.set_cold_block(self.failed);
        self.enter(self.stopped);
        self.hand_in_ticks();
        self.jump(self.failed, &[]);
        self.enter(self.failed);
        let one = self.int(1);
        self.set_register(register!(failed), one);
        self.builder.ins().return_(&[one]);
    }

    pub fn int(&mut self, int: i64) -> Value {
        self.builder.ins().iconst(I64, int)
    }

    /// The same bits as a value of type `ty`. A comparison's one byte is widened.
    pub fn cast(&mut self, value: Value, ty: ir::Type) -> Value {
        match self.builder.func.dfg.value_type(value) {
            own if own == ty => value,
            I8 => self.builder.ins().uextend(ty, value),
            _ => self.builder.ins().bitcast(ty, MemFlagsData::new(), value),
        }
    }

    pub fn register(&mut self, offset: i32) -> Value {
        self.builder.ins().load(I64, TRUSTED, self.machine, offset)
    }

    pub fn set_register(&mut self, offset: i32, value: Value) {
        self.builder.ins().store(TRUSTED, value, self.machine, offset);
    }

    fn find_heap(&mut self) {
        let heap = self.register(register!(heap));
        self.builder.def_var(self.heap, heap);
    }

    /// `base + (index << scale)`.
    pub fn indexed(&mut self, base: Value, index: Value, scale: i64) -> Value {
        let bytes = self.builder.ins().ishl_imm_u(index, scale);
        self.builder.ins().iadd(base, bytes)
    }

    /// The heap's word at `address + offset`.
    pub fn load(&mut self, ty: ir::Type, address: Value, offset: usize) -> Value {
        let heap = self.builder.use_var(self.heap);
        let place = self.indexed(heap, address, 3);
        self.builder.ins().load(ty, TRUSTED, place, 8 * offset as i32)
    }

    pub fn global(&mut self, ty: ir::Type, address: usize) -> Value {
        let heap = self.builder.use_var(self.heap);
        self.builder.ins().load(ty, TRUSTED, heap, 8 * address as i32)
    }

    pub fn mark(&mut self) -> Value {
        self.register(register!(top))
    }

    pub fn release(&mut self, mark: Value) {
        let floor = self.register(register!(floor));
        let top = self.builder.ins().umax(mark, floor);
        self.set_register(register!(top), top);
    }

    pub fn tick(&mut self, category: Option<Category>) {
        if let Some(category) = category {
            self.owed[if self.job.meter == Meter::Total { 0 } else { category as usize }] += 1;
        }
    }

    fn count_ticks(&mut self) {
        for (counter, owed) in self.counters.iter().zip(std::mem::take(&mut self.owed)).filter(|(_, owed)| *owed > 0) {
            let before = self.builder.use_var(*counter);
            let after = self.builder.ins().iadd_imm_u(before, owed as i64);
            self.builder.def_var(*counter, after);
        }
    }

    /// The machine's clock in this category, with this call's ticks added.
    fn clock(&mut self, index: usize) -> Value {
        let (before, own) =
            (self.register(register!(clock) + 8 * index as i32), self.builder.use_var(self.counters[index]));
        self.builder.ins().iadd(before, own)
    }

    fn hand_in_ticks(&mut self) {
        self.count_ticks();
        for index in 0..self.counters.len() {
            let total = self.clock(index);
            self.set_register(register!(clock) + 8 * index as i32, total);
        }
    }

    /// Stops if the stop flag is set or the budget is spent.
    pub fn poll(&mut self) {
        let flag = self.register(register!(stop));
        let stop = self.builder.ins().atomic_load(I8, TRUSTED, flag);
        self.exit_if(stop, self.stopped);
        if self.job.meter != Meter::Off {
            let spent = (1..self.counters.len()).fold(self.clock(0), |spent, index| {
                let more = self.clock(index);
                self.builder.ins().iadd(spent, more)
            });
            let budget = self.register(register!(budget));
            let over = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, spent, budget);
            self.exit_if(over, self.stopped);
        }
    }

    pub fn block(&mut self) -> Block {
        self.builder.create_block()
    }

    /// A block that takes one value, and that value.
    pub fn joining(&mut self, ty: ir::Type) -> (Block, Value) {
        let block = self.block();
        (block, self.builder.append_block_param(block, ty))
    }

    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
    }

    pub fn jump(&mut self, block: Block, args: &[Value]) {
        self.count_ticks();
        self.builder.ins().jump(block, &args.iter().copied().map(BlockArg::Value).collect::<Vec<_>>());
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.count_ticks();
        self.builder.ins().brif(condition, then, &[], otherwise, &[]);
    }

    fn exit_if(&mut self, condition: Value, exit: Block) {
        let next = self.block();
        self.builder.ins().brif(condition, exit, &[], next, &[]);
        self.builder.seal_block(next);
        self.enter(next);
    }

    pub fn fail_if(&mut self, condition: Value) {
        self.exit_if(condition, self.failed);
    }

    /// Stores `words` in the frame, and returns their address. They last until the next call has returned.
    pub fn spill(&mut self, words: &[Value]) -> Value {
        let size = &mut self.builder.func.sized_stack_slots[self.buffer].size;
        *size = (*size).max(8 * words.len() as u32);
        for (index, &word) in words.iter().enumerate() {
            self.builder.ins().stack_store(I64, word, self.buffer, 8 * index as i32);
        }
        self.builder.ins().stack_addr(I64, self.buffer, 0)
    }

    fn link(&mut self, place: usize) -> Value {
        let table = self.register(register!(links));
        self.builder.ins().load(I64, TRUSTED, table, 8 * place as i32)
    }

    pub fn call_unchecked(&mut self, place: usize, first: Value, second: Value) -> Value {
        let callee = self.link(place);
        let call = self.builder.ins().call_indirect(self.signature, callee, &[self.machine, first, second]);
        self.builder.inst_results(call)[0]
    }

    fn call_checked(&mut self, place: usize, first: Value, second: Value) -> Value {
        let result = self.call_unchecked(place, first, second);
        let failed = self.register(register!(failed));
        self.fail_if(failed);
        self.find_heap();
        result
    }

    pub fn helper(&mut self, helper: Helper, first: Value, second: Value) -> Value {
        self.call_checked(helper as usize, first, second)
    }

    /// Has the machine do the step of `node`.
    pub fn hand_over(&mut self, helper: Helper, node: &Node, words: &[Value]) -> Value {
        self.effects.allocations += 1;
        self.effects.delays += 1;
        let (site, words) = (self.link(self.job.sites[&std::ptr::from_ref(node)]), self.spill(words));
        self.helper(helper, site, words)
    }

    pub fn call(&mut self, id: FunctionId, args: &[Value]) -> Value {
        self.needs.calls.push(id);
        self.effects.allocations += usize::from(!self.theory.function(id).result.is_scalar());
        self.effects.delays += 1;
        let args = self.spill(args);
        self.call_checked(links::function(id), args, args)
    }
}
