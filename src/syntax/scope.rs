//! Traversal that knows where variables are bound.

use indexmap::IndexSet;

use super::{Expr, Op};

/// What a variable is bound to. The expression is the one after the traversal changed it.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Let(&'a Expr),
    Element(&'a Expr),
}

/// A top-down change to a tree that needs to know which variables are in scope.
pub trait Scoped: Sized {
    /// Brings `variable` into scope, and returns what to write in its place.
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr;

    /// Ends the scope of the last `count` variables.
    fn unbind(&mut self, count: usize);

    /// The new form of `expr`. Call [`Scoped::descend`] to go on into its arguments.
    fn visit(&mut self, expr: &Expr) -> Expr;

    fn descend(&mut self, expr: &Expr) -> Expr {
        match (expr.op(), expr.args()) {
            (Op::Let, [variable, value, body]) => {
                let value = self.visit(value);
                let variable = self.bind(variable, Binding::Let(&value));
                let body = self.visit(body);
                self.unbind(1);
                expr.with_args([variable, value, body])
            }
            (Op::Generator | Op::Comprehension, [element, clauses]) => {
                let mut bound = 0;
                let clauses = clauses.map_args(|clause| match (clause.op(), clause.args()) {
                    (Op::For, [variable, list]) => {
                        let list = self.visit(list);
                        bound += 1;
                        clause.with_args([self.bind(variable, Binding::Element(&list)), list])
                    }
                    _ => self.visit(clause),
                });
                let element = self.visit(element);
                self.unbind(bound);
                expr.with_args([element, clauses])
            }
            _ => expr.map_args(|arg| self.visit(arg)),
        }
    }
}

struct Substitution<'s> {
    variable: Op,
    value: &'s Expr,
    bound: Vec<Op>,
}

impl Scoped for Substitution<'_> {
    fn bind(&mut self, variable: &Expr, _: Binding) -> Expr {
        self.bound.push(variable.op());
        variable.clone()
    }

    fn unbind(&mut self, count: usize) {
        self.bound.truncate(self.bound.len() - count);
    }

    fn visit(&mut self, expr: &Expr) -> Expr {
        let is_use = expr.op() == self.variable && expr.args().is_empty() && !self.bound.contains(&self.variable);
        if is_use { self.value.clone() } else { self.descend(expr) }
    }
}

impl Expr {
    /// The names and locals that `self` uses and does not bind, in order of first use.
    pub fn free(&self) -> IndexSet<Op> {
        let mut free = IndexSet::new();
        self.collect_free(&mut Vec::new(), &mut free);
        free
    }

    /// With a `value` that has no free names in place of each free use of `variable`.
    pub fn substitute(&self, variable: Op, value: &Expr) -> Expr {
        Substitution { variable, value, bound: Vec::new() }.visit(self)
    }

    fn collect_free(&self, bound: &mut Vec<Op>, free: &mut IndexSet<Op>) {
        let outer = bound.len();
        match (self.op(), self.args()) {
            (Op::Let, [variable, value, body]) => {
                value.collect_free(bound, free);
                bound.push(variable.op());
                body.collect_free(bound, free);
            }
            (Op::Generator | Op::Comprehension, [element, clauses]) => {
                for clause in clauses.args() {
                    clause.args().last().unwrap_or(clause).collect_free(bound, free);
                    bound.extend((clause.op() == Op::For).then(|| clause.args()[0].op()));
                }
                element.collect_free(bound, free);
            }
            (op, args) => {
                if matches!(op, Op::Name(_) | Op::Local(..)) && !bound.contains(&op) {
                    free.insert(op);
                }
                args.iter().for_each(|arg| arg.collect_free(bound, free));
            }
        }
        bound.truncate(outer);
    }
}
