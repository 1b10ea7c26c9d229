//! Makes a constant of each loop that depends on the inputs alone.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Table;
use super::link::Linked;
use crate::rewrite::{Fresh, free_locals, is_query, substitute};
use crate::syntax::{Expr, Name, Op};

/// Takes such loops out of `functions`, of which the first is the decision, and returns the name of each.
pub fn hoist_constants(
    table: &Table,
    functions: &mut [Linked],
    is_taken: &dyn Fn(Name) -> bool,
) -> IndexMap<Expr, Name> {
    let mut hoister = Hoister { table, is_taken, constants: IndexMap::new() };
    for (index, Linked { name, body, .. }) in functions.iter_mut().enumerate() {
        *body = if index == 0 { hoister.decision(body, *name) } else { hoister.term(body, *name, false) };
    }
    hoister.constants
}

struct Hoister<'h, 't> {
    table: &'h Table<'t>,
    is_taken: &'h dyn Fn(Name) -> bool,
    constants: IndexMap<Expr, Name>,
}

impl Hoister<'_, '_> {
    /// The decision must still end in its `argmin`, however little that depends on.
    fn decision(&mut self, body: &Expr, owner: Name) -> Expr {
        match body.args() {
            [variable, value, rest] => {
                body.with_args([variable.clone(), self.term(value, owner, false), self.decision(rest, owner)])
            }
            _ => body.map_args(|generator| self.term(generator, owner, false)),
        }
    }

    /// A generator is a value of its own only where it is `indexed`.
    fn term(&mut self, term: &Expr, owner: Name, indexed: bool) -> Expr {
        let rewriter = &self.table.rewriter;
        let loops = |part: &Expr| part.is_generator() || ["evenly", "mean"].iter().any(|name| part.is_builtin(name));
        let may_be_costly = |name| rewriter.theory.symbol(name).is_none() || self.table.costly.contains(&name);
        let is_cheap = |part: &Expr| !is_query(part) && !matches!(part.op(), Op::Name(name) if may_be_costly(name));
        let is_closed = || free_locals(term).next().is_none() && rewriter.is_fixed(term);
        let is_value = indexed && term.is_generator()
            || matches!(term.op(), Op::Builtin(_) | Op::Binary(_) | Op::Unary(_) | Op::If | Op::Let | Op::Index);
        if is_query(term) || !term.subterms().any(loops) {
            term.clone()
        } else if is_value && is_closed() && term.subterms().all(is_cheap) {
            let name = Name::new(&format!("{owner}_{}", if indexed { "table" } else { "constant" }))
                .avoiding(|name| (self.is_taken)(name) || self.constants.values().contains(&name));
            let term = substitute(term, Vec::new(), &mut Fresh::beyond([]));
            Expr::leaf(Op::Name(*self.constants.entry(term).or_insert(name)))
        } else {
            term.map_args(|arg| self.term(arg, owner, term.op() == Op::Index))
        }
    }
}
