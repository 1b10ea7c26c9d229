//! Turns terms back into what a person would write.

use super::term::look_up;
use super::{free_locals, is_query};
use crate::syntax::{Binding, Expr, Name, Op, Scoped};

/// The built-in functions whose one argument may be a generator without brackets.
const FOLDS: [&str; 19] = [
    "sum", "product", "mean", "all", "any", "count", "min", "max", "argmin", "argmax", "uniform", "weighted", "evenly",
    "shares", "blend", "sum_of", "min_of", "max_of", "facts",
];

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

/// The text of a term, in which its free locals are told apart as parameters would be.
pub fn shown(term: &Expr, is_global: &dyn Fn(Name) -> bool) -> String {
    present(&Vec::from_iter(free_locals(term)), term, is_global).1.to_string()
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
