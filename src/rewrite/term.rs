//! Terms: expressions in which every name says what it is.
//!
//! In a term, a bound variable is an [`Op::Local`] with a number of its own, a built-in is an [`Op::Builtin`], every
//! query has a list of givens, and a comprehension is a generator. So terms can be moved about without a name being
//! captured. [`Resolver`] makes terms, and [`present`](super::present()) turns them back into what a person would write.

use crate::syntax::{Binding, Expr, Name, Op, Scoped};
use crate::theory::{Scope, Theory};

pub const QUERIES: [&str; 3] = ["prob", "expect", "outcomes"];

pub fn is_query(term: &Expr) -> bool {
    matches!(term.op(), Op::Builtin(name) if QUERIES.contains(&name.as_str()))
}

/// In order of first use.
pub fn free_locals(term: &Expr) -> impl Iterator<Item = Op> + use<> {
    term.free().into_iter().filter(|op| matches!(op, Op::Local(..)))
}

/// `element for variable in list`.
pub fn generator(element: Expr, variable: Expr, list: Expr) -> Expr {
    Expr::new(Op::Generator, [element, Expr::new(Op::Clauses, [Expr::new(Op::For, [variable, list])])])
}

/// A supply of numbers for new locals.
pub struct Fresh(u32);

impl Fresh {
    /// Numbers that none of `terms` uses.
    pub fn beyond<'a>(terms: impl IntoIterator<Item = &'a Expr>) -> Self {
        let numbers = terms
            .into_iter()
            .flat_map(Expr::subterms)
            .map(|term| if let Op::Local(_, n) = term.op() { n + 1 } else { 0 });
        Fresh(numbers.max().unwrap_or(0))
    }

    /// Makes sure that these locals' numbers are not given out either.
    pub fn avoiding(self, locals: impl IntoIterator<Item = Op>) -> Self {
        Fresh(locals.into_iter().fold(self.0, |next, op| if let Op::Local(_, n) = op { next.max(n + 1) } else { next }))
    }

    /// The same for the locals in `scope`.
    pub fn outside(self, scope: &Scope) -> Self {
        self.avoiding(scope.iter().map(|local| local.0))
    }

    pub fn local(&mut self, name: Name) -> Expr {
        self.0 += 1;
        Expr::leaf(Op::Local(name, self.0 - 1))
    }

    /// A new local with the name of `variable`. A hole stays as it is.
    pub fn like(&mut self, variable: &Expr) -> Expr {
        match variable.op() {
            Op::Name(name) | Op::Local(name, _) => self.local(name),
            _ => variable.clone(),
        }
    }
}

/// Makes a term of an expression as written.
pub struct Resolver<'a> {
    /// Without a theory, every free name is a built-in.
    pub theory: Option<&'a Theory>,
    pub fresh: &'a mut Fresh,
    /// What each variable in scope becomes.
    pub bound: Vec<(Op, Expr)>,
}

pub fn look_up(bound: &[(Op, Expr)], variable: Op) -> Option<Expr> {
    bound.iter().rfind(|binding| binding.0 == variable).map(|binding| binding.1.clone())
}

impl Scoped for Resolver<'_> {
    fn bind(&mut self, variable: &Expr, _: Binding) -> Expr {
        let local = self.fresh.like(variable);
        self.bound.push((variable.op(), local.clone()));
        local
    }

    fn unbind(&mut self, count: usize) {
        self.bound.truncate(self.bound.len() - count);
    }

    fn visit(&mut self, expr: &Expr) -> Expr {
        if let Some(bound) = look_up(&self.bound, expr.op()).filter(|_| expr.args().is_empty()) {
            return bound;
        }
        let op = match expr.op() {
            Op::Name(name) if self.theory.is_none_or(|theory| theory.symbol(name).is_none()) => Op::Builtin(name),
            Op::Comprehension => Op::Generator,
            op => op,
        };
        let term = Expr::at(expr.span(), op, self.descend(expr).args().to_vec());
        // What is derived from an estimate is derived from the question that it estimates.
        let is_count = |arg: &&Expr| matches!(arg.op(), Op::Label(_));
        let term = if is_query(&term) {
            term.with_args(term.args().iter().filter(|arg| !is_count(arg)).cloned())
        } else {
            term
        };
        if is_query(&term) && term.args().len() == 1 {
            term.with_args([term.args()[0].clone(), Expr::leaf(Op::Givens)])
        } else {
            term
        }
    }
}

/// `term` with some of its free locals replaced, and its own bound ones numbered anew.
pub fn substitute(term: &Expr, replacements: Vec<(Op, Expr)>, fresh: &mut Fresh) -> Expr {
    struct Renumbering<'a>(Resolver<'a>);

    impl Scoped for Renumbering<'_> {
        fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
            self.0.bind(variable, binding)
        }

        fn unbind(&mut self, count: usize) {
            self.0.unbind(count);
        }

        fn visit(&mut self, term: &Expr) -> Expr {
            look_up(&self.0.bound, term.op()).unwrap_or_else(|| self.descend(term))
        }
    }

    Renumbering(Resolver { theory: None, fresh, bound: replacements }).visit(term)
}

/// `term` with `new` wherever it has `old`.
pub fn replaced(term: &Expr, old: &Expr, new: &Expr) -> Expr {
    if term == old { new.clone() } else { term.map_args(|arg| replaced(arg, old, new)) }
}
