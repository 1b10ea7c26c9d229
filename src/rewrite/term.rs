//! Terms: expressions in which every name says what it is.
//!
//! In a term, a bound variable is an [`Op::Local`] with a number of its own, a built-in is an [`Op::Builtin`], every
//! query has a list of givens, and a comprehension is a generator. So terms can be moved about without a name being
//! captured. [`Resolver`] makes terms, and [`present`] turns them back into what a person would write.

use crate::syntax::{Binding, Expr, Name, Op, Scoped};
use crate::theory::Theory;

/// The built-in functions whose one argument may be a generator without brackets.
const FOLDS: [&str; 19] = [
    "sum", "product", "mean", "all", "any", "count", "min", "max", "argmin", "argmax", "uniform", "weighted", "evenly",
    "shares", "blend", "sum_of", "min_of", "max_of", "facts",
];

pub fn is_query(term: &Expr) -> bool {
    matches!(term.op(), Op::Builtin(name) if matches!(name.as_str(), "prob" | "expect" | "outcomes"))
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

fn look_up(bound: &[(Op, Expr)], variable: Op) -> Option<Expr> {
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
    struct Substitution<'a>(Resolver<'a>);

    impl Scoped for Substitution<'_> {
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

    Substitution(Resolver { theory: None, fresh, bound: replacements }).visit(term)
}

/// `term` with `new` wherever it has `old`.
pub fn replaced(term: &Expr, old: &Expr, new: &Expr) -> Expr {
    if term == old { new.clone() } else { term.map_args(|arg| replaced(arg, old, new)) }
}

/// The parameters and the body of a definition as a person would write them: locals keep their own names unless that
/// would hide something, and `builtin.` appears only where a name is hidden.
pub fn present(parameters: &[Op], body: &Expr, is_global: &dyn Fn(Name) -> bool) -> (Vec<Expr>, Expr) {
    let used = body
        .subterms()
        .filter_map(|term| if let Op::Name(name) | Op::Builtin(name) = term.op() { Some(name) } else { None });
    let mut presenter = Presenter { is_global, used: used.collect(), bound: Vec::new() };
    let parameters = parameters.iter().map(|&parameter| presenter.name(parameter)).collect();
    (parameters, presenter.visit(body))
}

struct Presenter<'a> {
    is_global: &'a dyn Fn(Name) -> bool,
    /// The global and built-in names in the body.
    used: Vec<Name>,
    bound: Vec<(Op, Expr)>,
}

impl Presenter<'_> {
    fn is_bound(&self, name: Name) -> bool {
        self.bound.iter().any(|binding| binding.1.op() == Op::Name(name))
    }

    fn name(&mut self, variable: Op) -> Expr {
        let name = match variable {
            Op::Local(name, _) => name.avoiding(|name| self.used.contains(&name) || self.is_bound(name)),
            Op::Name(name) => name,
            _ => return Expr::leaf(variable),
        };
        self.bound.push((variable, Expr::leaf(Op::Name(name))));
        Expr::leaf(Op::Name(name))
    }
}

impl Scoped for Presenter<'_> {
    fn bind(&mut self, variable: &Expr, _: Binding) -> Expr {
        self.name(variable.op())
    }

    fn unbind(&mut self, count: usize) {
        self.bound.truncate(self.bound.len() - count);
    }

    fn visit(&mut self, term: &Expr) -> Expr {
        let mut args = self.descend(term).args().to_vec();
        match term.op() {
            Op::Local(name, _) => look_up(&self.bound, term.op()).unwrap_or_else(|| Expr::leaf(Op::Name(name))),
            Op::Generator => Expr::new(Op::Comprehension, args),
            Op::Builtin(name) => {
                let takes_generator =
                    |index: usize| FOLDS.contains(&name.as_str()) && (index == 0 || name.as_str() == "facts");
                let alone = args.iter().all(|arg| matches!(arg.op(), Op::Comprehension | Op::Label(_)))
                    || name.as_str() == "facts";
                for (_, arg) in args.iter_mut().enumerate().filter(|(index, _)| takes_generator(*index) && alone) {
                    if arg.op() == Op::Comprehension {
                        *arg = Expr::new(Op::Generator, arg.args().to_vec());
                    }
                }
                if args.last().is_some_and(|last| last.op() == Op::Givens && last.args().is_empty()) {
                    args.pop();
                    args.extend(
                        (!is_query(term)).then(|| Expr::new(Op::Givens, [self.visit(&Expr::builtin("facts", []))])),
                    );
                }
                let hidden = (self.is_global)(name) || self.is_bound(name);
                Expr::new(if hidden { Op::Builtin(name) } else { Op::Name(name) }, args)
            }
            op => Expr::new(op, args),
        }
    }
}
