//! The random parts of a term.

use indexmap::IndexMap;

use super::{Rewriter, is_query};
use crate::syntax::{Binary, Expr, Op};
use crate::theory::{Symbol, Variable};

/// Whether `term` starts a world of its own or names instances without reading them.
pub fn is_sealed(term: &Expr) -> bool {
    is_query(term)
        || matches!(term.op(), Op::Builtin(name) if matches!(name.as_str(), "facts" | "known" | "value" | "possible" | "range"))
}

/// Whether `term` is the argument that makes an `argmin` or `argmax` a shortlist.
pub fn is_keep(term: &Expr) -> bool {
    matches!(term.op(), Op::Label(name) if name.as_str() == "keep")
}

/// Whether `term` is a distribution, or has one at the end of its `if`s and `let`s.
pub fn is_draw(term: &Expr) -> bool {
    match term.op() {
        Op::If => term.args()[1..].iter().any(is_draw),
        Op::Let => is_draw(&term.args()[2]),
        Op::Builtin(name) => matches!(name.as_str(), "uniform" | "chance" | "weighted" | "binomial" | "poisson"),
        _ => false,
    }
}

/// `term` with `new` wherever it reads `old` in its own world.
pub fn replaced_where_read(term: &Expr, old: &Expr, new: &Expr) -> Expr {
    match term {
        _ if term == old => new.clone(),
        _ if is_sealed(term) => term.clone(),
        _ => term.map_args(|arg| replaced_where_read(arg, old, new)),
    }
}

/// Whether `variable` is used where a random expression could not stand for it.
pub fn is_used_sealed(term: &Expr, variable: &Expr) -> bool {
    term.subterms().filter(|part| is_sealed(part)).flat_map(Expr::subterms).any(|part| part == variable)
}

impl Rewriter<'_> {
    /// The variable, if `term` is an instance of one.
    pub fn variable(&self, term: &Expr) -> Option<&Variable> {
        let Op::Name(name) = term.op() else { return None };
        self.theory.variable_id(name).map(|id| self.theory.variable(id))
    }

    /// The variable, if `term` is an instance whose arguments are not random.
    pub fn definite(&self, term: &Expr) -> Option<&Variable> {
        self.variable(term).filter(|_| term.args().iter().all(|arg| self.is_fixed(arg)))
    }

    pub fn is_call(&self, term: &Expr) -> bool {
        matches!(term.op(), Op::Name(name) if matches!(self.theory.symbol(name), Some(Symbol::Function(_))))
    }

    pub fn is_fixed(&self, term: &Expr) -> bool {
        is_sealed(term) || self.variable(term).is_none() && term.args().iter().all(|arg| self.is_fixed(arg))
    }

    pub fn calls_recursive(&self, term: &Expr) -> bool {
        term.subterms().any(|part| {
            self.is_call(part) && matches!(part.op(), Op::Name(name) if self.theory.share_cycle(name, name))
        })
    }

    /// The instances in `term` that could be read before it: their arguments are fixed and in scope outside it, and no
    /// fixed guard protects them. With each, whether `term` is sure to read it.
    pub(super) fn instances(&self, term: &Expr) -> IndexMap<Expr, bool> {
        let (free, mut found) = (term.free(), IndexMap::new());
        self.find_instances(term, true, &mut found);
        found.retain(|instance: &Expr, _| instance.free().is_subset(&free));
        found
    }

    fn find_instances(&self, term: &Expr, sure: bool, found: &mut IndexMap<Expr, bool>) {
        let args = term.args();
        match term.op() {
            _ if is_sealed(term) => {}
            _ if self.definite(term).is_some() => *found.entry(term.clone()).or_default() |= sure,
            Op::If | Op::Binary(Binary::And | Binary::Or) if self.is_fixed(&args[0]) => {}
            Op::If | Op::Binary(Binary::And | Binary::Or) => {
                args.iter().enumerate().for_each(|(index, arg)| self.find_instances(arg, sure && index == 0, found));
            }
            Op::Generator => args.iter().rev().for_each(|arg| self.find_instances(arg, false, found)),
            _ => args.iter().for_each(|arg| self.find_instances(arg, sure, found)),
        }
    }

    /// The operands of `term` that are random and are more than an instance.
    pub(super) fn operands<'a>(&self, term: &'a Expr) -> impl Iterator<Item = &'a Expr> {
        let lazy = matches!(term.op(), Op::If | Op::Let | Op::Generator | Op::Binary(Binary::And | Binary::Or));
        let folds = matches!(term.op(), Op::Builtin(_)) && term.args().first().is_some_and(Expr::is_generator);
        let operands = if lazy || folds || is_sealed(term) || is_draw(term) { &[] } else { term.args() };
        let unlabelled = operands.iter().map(|arg| if let Op::Label(_) = arg.op() { &arg.args()[0] } else { arg });
        unlabelled.filter(|operand| !self.is_fixed(operand) && self.definite(operand).is_none())
    }
}
