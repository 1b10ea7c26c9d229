//! Memoisation (Figure 2-21 of Ellman's thesis): which derived functions should remember their results.

use rustc_hash::FxHashSet;

use super::link::Linked;
use crate::rewrite::cost;
use crate::syntax::{Binding, Expr, Name, Op, Scoped};

/// A body that costs less than this is as quick to evaluate as to look up.
const LOOKUP_COST: u64 = 130;

/// The functions that take some work and may be called twice with the same arguments. The first of `functions` is the
/// decision, whose own arguments do not change while results are remembered.
pub fn worth_memoising(functions: &[Linked]) -> FxHashSet<Name> {
    let takes_work = |function: &Linked| cost(&function.body) >= LOOKUP_COST;
    let mut calls = Calls::default();
    for (index, function) in functions.iter().enumerate() {
        let varying = function.parameters.iter().filter(|_| index > 0);
        calls.scope = varying.map(|parameter| (parameter.0, Source::Varies)).collect();
        calls.caller_repeats = index > 0 && !takes_work(function);
        calls.visit(&function.body);
    }
    functions
        .iter()
        .filter(|function| takes_work(function) && calls.repeated.contains(&function.name))
        .map(|function| function.name)
        .collect()
}

enum Source {
    /// A parameter or a loop's variable.
    Varies,
    /// Bound by `let`, to a term that depends on these varying locals.
    Carries(Vec<Op>),
}

#[derive(Default)]
struct Calls {
    scope: Vec<(Op, Source)>,
    /// Whether the function being visited may itself run twice for the same arguments.
    caller_repeats: bool,
    called: FxHashSet<Name>,
    repeated: FxHashSet<Name>,
}

impl Calls {
    fn varying_in(&self, term: &Expr) -> Vec<Op> {
        let free = term.free();
        let sources = self.scope.iter().filter(|local| free.contains(&local.0));
        sources
            .flat_map(|(op, source)| if let Source::Carries(carried) = source { carried.clone() } else { vec![*op] })
            .collect()
    }
}

impl Scoped for Calls {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        let source =
            if let Binding::Let(value) = binding { Source::Carries(self.varying_in(value)) } else { Source::Varies };
        self.scope.push((variable.op(), source));
        variable.clone()
    }

    fn unbind(&mut self, count: usize) {
        self.scope.truncate(self.scope.len() - count);
    }

    fn visit(&mut self, term: &Expr) -> Expr {
        if let Op::Name(name) = term.op() {
            // An argument that is worked out, as in `f(t div 2)`, can be the same for different values of a local.
            let plain = term
                .args()
                .iter()
                .filter(|arg| !matches!(arg.op(), Op::Binary(_) | Op::Name(_) | Op::Index | Op::Field(_)));
            let passed: Vec<_> = plain.flat_map(|arg| self.varying_in(arg)).collect();
            let all_passed =
                self.scope.iter().all(|(op, source)| matches!(source, Source::Carries(_)) || passed.contains(op));
            if !self.called.insert(name) || !all_passed || self.caller_repeats {
                self.repeated.insert(name);
            }
        }
        self.descend(term)
    }
}
