//! The table through which compiled code reaches helpers, other functions, and the nodes that it leaves to Rust.

use rustc_hash::FxHashMap;

use crate::eval::{Cause, Machine, Run};
use crate::theory::{ConstId, FunctionId, Kind, Node, Theory, VariableId, Word};

/// Takes the machine and two words. For a theory's function, the first is the address of its arguments.
pub type Entry = extern "C" fn(&mut Machine, Word, Word) -> Word;

#[derive(Clone, Copy)]
pub enum Helper {
    Perform,
    Query,
    Constant,
    Number,
    Recall,
    Remember,
    Pending,
    Push,
    Collect,
}

const HELPERS: [Entry; 9] = [perform, query, constant, number, recall, remember, pending, push, collect];

/// A function's place in the table.
pub fn function(id: FunctionId) -> usize {
    HELPERS.len() + id.0
}

fn sites(theory: &Theory) -> impl Iterator<Item = &Node> {
    let bodies = || theory.functions.iter().map(|function| &function.body);
    let steps = bodies().flat_map(Node::descendants).filter(|node| {
        matches!(node.kind, Kind::Apply(_) | Kind::Ask(..) | Kind::Query(_) | Kind::Instance(_) | Kind::Draw(_))
    });
    steps.chain(bodies())
}

/// For the address of each node that compiled code may hand over, its place in the table.
pub fn site_numbers(theory: &Theory) -> FxHashMap<*const Node, usize> {
    sites(theory).map(std::ptr::from_ref).zip(function(FunctionId(theory.functions.len()))..).collect()
}

pub fn table(theory: &Theory, compiled: impl Iterator<Item = (FunctionId, usize)>) -> Vec<usize> {
    let mut table: Vec<usize> = HELPERS.iter().map(|&helper| (helper as *const u8).expose_provenance()).collect();
    table.resize(function(FunctionId(theory.functions.len())), 0);
    compiled.for_each(|(id, address)| table[function(id)] = address);
    table.extend(sites(theory).map(|node| std::ptr::from_ref(node).expose_provenance()));
    table
}

fn report(machine: &mut Machine, result: Run<Word>) -> Word {
    result.unwrap_or_else(|fault| {
        (machine.fault, machine.registers.failed) = (Some(fault), 1);
        0
    })
}

/// # Safety
/// `address` must come from the table of a theory that outlives `'t`.
unsafe fn node<'t>(address: Word) -> &'t Node {
    // SAFETY: the table holds only addresses of the theory's nodes.
    unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
}

/// # Safety
/// `address` must be that of `count` words which stay as they are during `'a`.
unsafe fn words<'a>(address: Word, count: usize) -> &'a [Word] {
    // SAFETY: as above.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address as usize), count) }
}

extern "C" fn perform(machine: &mut Machine, site: Word, args: Word) -> Word {
    // SAFETY: compiled code passes a site from the table, and a buffer in its frame with that node's arguments.
    let (node, args) = unsafe { (node(site), words(args, node(site).args.len())) };
    let result = machine.perform(node, args);
    report(machine, result)
}

/// The buffer holds the function that the query is in, the number of locals in scope, and those locals.
extern "C" fn query(machine: &mut Machine, site: Word, buffer: Word) -> Word {
    // SAFETY: compiled code passes a site from the table, and a buffer in its frame that is laid out as said.
    let (node, buffer) = unsafe { (node(site), words(buffer, 2 + words(buffer, 2)[1] as usize)) };
    let function = machine.theory().function(FunctionId(buffer[0] as usize));
    let result = machine.in_frame(function, &buffer[2..], |machine| machine.eval(node));
    report(machine, result)
}

extern "C" fn constant(machine: &mut Machine, id: Word, _: Word) -> Word {
    let result = machine.constant(ConstId(id as usize));
    report(machine, result)
}

/// Leaves the interpreter to explain a failure, since only it knows the place.
fn unexplained(machine: &mut Machine, result: Run<Word>) -> Word {
    let word = report(machine, result);
    machine.fault.take_if(|fault| fault.cause == Cause::Mistake);
    word
}

extern "C" fn number(machine: &mut Machine, id: Word, args: Word) -> Word {
    let id = VariableId(id as usize);
    // SAFETY: compiled code passes a buffer in its frame with the instance's arguments.
    let result = machine.number(id, unsafe { words(args, machine.theory().variable(id).parameters.len()) });
    unexplained(machine, result)
}

extern "C" fn recall(machine: &mut Machine, id: Word, args: Word) -> Word {
    let id = FunctionId(id as usize);
    // SAFETY: compiled code passes on the arguments that it was called with.
    let found = machine.recall(id, unsafe { words(args, machine.theory().function(id).parameters.len()) });
    machine.registers.memoised = found.unwrap_or(0);
    found.is_some().into()
}

extern "C" fn remember(machine: &mut Machine, id: Word, args: Word) -> Word {
    let (id, value) = (FunctionId(id as usize), machine.registers.memoised);
    // SAFETY: as in `recall`.
    let result = machine.remember(id, unsafe { words(args, machine.theory().function(id).parameters.len()) }, value);
    report(machine, result.map(|()| 0))
}

extern "C" fn pending(machine: &mut Machine, _: Word, _: Word) -> Word {
    machine.pending.len() as Word
}

extern "C" fn push(machine: &mut Machine, item: Word, _: Word) -> Word {
    let result = machine.push(item);
    report(machine, result.map(|()| 0))
}

extern "C" fn collect(machine: &mut Machine, start: Word, _: Word) -> Word {
    let result = machine.collect(start as usize);
    report(machine, result)
}
