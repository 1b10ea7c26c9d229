//! A theory as machine code, by Cranelift.
//!
//! Compiled code runs on the interpreter's [`Machine`]: it has the same heap, and calls the same Rust functions for
//! anything beyond arithmetic, loops and looking up facts. It never says what went wrong; it stops, and the machine
//! asks the interpreter. It holds no addresses, so it can be stored in an executable as it is.

mod control;
mod emit;
mod executable;
mod lazy;
mod links;
mod operations;
mod recall;

use std::sync::{LazyLock, Mutex};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use control::is_interpreted;
pub use executable::Payload;
pub use lazy::Lazy;

use crate::eval::{Machine, Native};
use crate::syntax::Diagnostic;
use crate::theory::{Function, FunctionId, Kind, Node, Theory, Word};

/// Each function starts on a boundary that suits any constant in it.
const ALIGNMENT: usize = 64;

/// The host's instruction set without optional extensions, so that an executable runs on any machine of its kind.
static TARGET: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let chosen = [("opt_level", "speed"), ("enable_verifier", verify), ("unwind_info", "false")];
    for (name, value) in chosen.into_iter().chain([("enable_probestack", "true"), ("probestack_strategy", "inline")]) {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder_with_options(false)?
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
});

/// What compiled code does about the abstract clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meter {
    Off,
    /// Keeps the sum over all categories right.
    Total,
    ByCategory,
}

/// Machine code that is not loaded.
#[derive(Default, Serialize, Deserialize)]
pub struct Object {
    bytes: Vec<u8>,
    /// Each compiled function, and where its code starts.
    starts: Vec<(usize, usize)>,
}

/// Machine code that is ready to run on machines of the same theory.
pub struct Code<'t> {
    theory: &'t Theory,
    links: Vec<usize>,
    module: Mutex<Option<JITModule>>,
}

fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot make machine code: {error}")).hint("`--interpret` runs without it")
}

impl Object {
    /// Compiles `roots` and all that they need.
    pub fn compile(theory: &Theory, roots: &[FunctionId], meter: Meter) -> Result<Object, Diagnostic> {
        let target = &**TARGET.as_ref().map_err(failure)?;
        let sites = links::site_numbers(theory);
        let (mut context, mut scratch, mut object) = (Context::new(), FunctionBuilderContext::new(), Object::default());
        let mut wanted: IndexSet<_> = roots.iter().copied().collect();
        let mut interpreted = FxHashSet::default();
        for done in 0.. {
            let Some(&id) = wanted.get_index(done) else { break };
            context.clear();
            context.func.signature = signature(target.default_call_conv());
            let job = emit::Job { theory, sites: &sites, meter, target: target.frontend_config() };
            let needs = job.emit(id, &mut context.func, &mut scratch);
            wanted.extend(needs.calls);
            wanted
                .extend(needs.interpreted.into_iter().flat_map(|node| worth_compiling(theory, node, &mut interpreted)));
            let code = context.compile(target, &mut ControlPlane::default()).map_err(|error| failure(error.inner))?;
            if !code.buffer.relocs().is_empty() {
                return Err(failure("this processor needs a library call"));
            }
            object.bytes.resize(object.bytes.len().next_multiple_of(ALIGNMENT), 0);
            object.starts.push((id.0, object.bytes.len()));
            object.bytes.extend_from_slice(code.code_buffer());
        }
        Ok(object)
    }
}

/// Whether it has recursion, or a loop outside its queries.
fn is_worth_compiling(function: &Function) -> bool {
    function.recursive || function.body.own_parts().any(|part| matches!(part.kind, Kind::Loop(_)))
}

/// The functions with loops or recursion that the interpreter may call while it evaluates `node`.
fn worth_compiling(theory: &Theory, node: &Node, seen: &mut FxHashSet<FunctionId>) -> Vec<FunctionId> {
    let (mut pending, mut found) = (vec![node], Vec::new());
    while let Some(node) = pending.pop() {
        for part in node.descendants() {
            if matches!(&part.kind, Kind::Query(query) if query.samples.is_some()) {
                found.extend(theory.definitions_of_variables());
            }
            let (id, is_random) = match part.kind {
                Kind::Call(id) => (Some(id), false),
                Kind::Const(id) => (theory.consts[id.0].definition, false),
                Kind::Instance(id) => (theory.variable(id).definition, true),
                _ => (None, false),
            };
            let Some(id) = id.filter(|&id| seen.insert(id)) else { continue };
            let function = theory.function(id);
            found.extend((!is_random && is_worth_compiling(function)).then_some(id));
            // A query may unfold it, and then calls those that its own code has in line.
            pending.push(&function.body);
        }
    }
    found
}

/// Every compiled function and every helper is a [`links::Entry`].
fn signature(convention: cranelift_codegen::isa::CallConv) -> ir::Signature {
    let word = ir::AbiParam::new(ir::types::I64);
    ir::Signature { params: vec![word; 3], returns: vec![word], call_conv: convention }
}

impl<'t> Code<'t> {
    pub fn compile(theory: &'t Theory, roots: &[FunctionId], meter: Meter) -> Result<Self, Diagnostic> {
        Code::load(theory, &Object::compile(theory, roots, meter)?)
    }

    /// `object` must have been compiled from the same theory, by this version of the compiler.
    fn load(theory: &'t Theory, object: &Object) -> Result<Self, Diagnostic> {
        let target = TARGET.as_ref().map_err(failure)?.clone();
        let convention = target.default_call_conv();
        let mut module = JITModule::new(JITBuilder::with_isa(target, cranelift_module::default_libcall_names()));
        let whole = module.declare_anonymous_function(&signature(convention)).map_err(failure)?;
        module.define_function_bytes(whole, ALIGNMENT as u64, &object.bytes, &[]).map_err(failure)?;
        module.finalize_definitions().map_err(failure)?;
        let base = module.get_finalized_function(whole).expose_provenance();
        let links = links::table(theory, object.starts.iter().map(|&(id, start)| (FunctionId(id), base + start)));
        Ok(Code { theory, links, module: Mutex::new(Some(module)) })
    }
}

impl Native for Code<'_> {
    fn call(&self, machine: &mut Machine, function: FunctionId, args: &[Word]) -> Option<Word> {
        let address = Some(self.links[links::function(function)]).filter(|&address| address != 0)?;
        assert!(
            std::ptr::eq(machine.theory(), self.theory)
                && args.len() == self.theory.function(function).parameters.len()
        );
        machine.registers.links = self.links.as_ptr().expose_provenance();
        // SAFETY: the address is that of live code with this signature. The code was made for this machine's theory, so
        // it reads as many arguments as there are, and only parts of the heap that their types say exist.
        let entry =
            unsafe { std::mem::transmute::<*const u8, links::Entry>(std::ptr::with_exposed_provenance(address)) };
        Some(entry(machine, args.as_ptr().expose_provenance() as Word, 0))
    }
}

impl Drop for Code<'_> {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: code runs only through `&self`, so none is running.
            unsafe { module.free_memory() }
        }
    }
}
