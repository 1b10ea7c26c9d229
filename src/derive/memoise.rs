//! Memoisation (Figure 2-21 of Ellman's thesis): which derived functions should remember their results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::link::Linked;
use crate::rewrite::is_query;
use crate::syntax::{Binding, Expr, Name, Op, Scoped};

/// A body with no loop and fewer nodes than this, counting those of its callees, is quicker to run than to look up.
const LOOKUP_SIZE: usize = 80;

/// The functions that take some work and may be called twice with the same arguments. The first of `functions` is the
/// decision, whose own arguments do not change while results are remembered.
pub fn worth_memoising(functions: &[Linked]) -> FxHashSet<Name> {
    let mut sizes =
        Sizes { bodies: functions.iter().map(|own| (own.name, &own.body)).collect(), known: FxHashMap::default() };
    let mut calls = Calls::default();
    for (index, function) in functions.iter().enumerate() {
        let varying = function.parameters.iter().filter(|_| index > 0);
        calls.scope = varying.map(|parameter| (parameter.0, Source::Varies)).collect();
        calls.caller_repeats = index > 0 && sizes.of(function.name) < LOOKUP_SIZE;
        calls.visit(&function.body);
    }
    calls.repeated.into_iter().filter(|&name| sizes.of(name) >= LOOKUP_SIZE).collect()
}

struct Sizes<'s> {
    bodies: FxHashMap<Name, &'s Expr>,
    /// `None` while a function is being measured.
    known: FxHashMap<Name, Option<usize>>,
}

impl Sizes<'_> {
    fn of(&mut self, name: Name) -> usize {
        let Some(&body) = self.bodies.get(&name) else { return 0 };
        if let Some(known) = self.known.get(&name) {
            return known.unwrap_or(LOOKUP_SIZE);
        }
        self.known.insert(name, None);
        let size = body.subterms().map(|part| self.of_part(part)).sum();
        self.known.insert(name, Some(size));
        size
    }

    fn of_part(&mut self, part: &Expr) -> usize {
        let loops = ["evenly", "mean", "sum_of", "min_of", "max_of"].iter().any(|name| part.is_builtin(name));
        match part.op() {
            _ if loops || part.is_generator() || is_query(part) => LOOKUP_SIZE,
            // A callee that takes work remembers for itself, unless the call closes a cycle.
            Op::Name(callee) if self.known.get(&callee) == Some(&None) => LOOKUP_SIZE,
            Op::Name(callee) => Some(self.of(callee)).filter(|&size| size < LOOKUP_SIZE).unwrap_or(0) + 1,
            _ => 1,
        }
    }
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
