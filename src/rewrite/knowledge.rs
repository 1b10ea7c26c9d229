//! What a theory's text says about its givens: which variables they can set, narrow, or be evidence about.

use rustc_hash::FxHashSet;

use crate::syntax::{Binary, Expr, ItemKind, Name, Op, Unary};
use crate::theory::Theory;

#[derive(Default)]
pub struct Knowledge {
    /// The variables that an entry may leave one value.
    pub settable: FxHashSet<Name>,
    /// Those that an `in` entry may speak of.
    pub narrowed: FxHashSet<Name>,
    /// Those that evidence may bear on: they are observed or tested, or something that is depends on them.
    pub evidenced: FxHashSet<Name>,
    /// The same, leaving out evidence that gives a variable's own value.
    pub upstream: FxHashSet<Name>,
    /// Whether any given is a `:=`.
    pub intervenes: bool,
}

impl Knowledge {
    pub fn of(theory: &Theory, test_all: bool) -> Self {
        let mut knowledge = Knowledge::default();
        for variable in &theory.variables {
            knowledge.settable.extend((variable.observed || test_all).then_some(variable.name));
            knowledge.evidenced.extend(variable.observed.then_some(variable.name));
        }
        let bodies = theory
            .items
            .iter()
            .filter(|item| !matches!(item.kind, ItemKind::Test(..)))
            .filter_map(|item| item.definition()?.body.as_ref());
        for given in bodies.flat_map(Expr::subterms).filter(|expr| holds_givens(expr)).flat_map(Expr::args) {
            knowledge.note(theory, given);
        }
        add_ancestors(theory, knowledge.evidenced.iter().copied().collect(), &mut knowledge.upstream);
        knowledge
    }

    /// Whether facts can give the value of `effect`, and its definition leads to `cause`.
    pub fn follows(&self, theory: &Theory, effect: Name, cause: Name) -> bool {
        if !(self.evidenced.contains(&effect) && self.settable.contains(&effect)) {
            return false;
        }
        let mut ancestors = FxHashSet::default();
        add_ancestors(theory, vec![effect], &mut ancestors);
        ancestors.contains(&cause)
    }

    fn note(&mut self, theory: &Theory, given: &Expr) {
        let variable =
            |expr: &Expr| if let Op::Name(name) = expr.op() { theory.variable_id(name).map(|_| name) } else { None };
        let subjects: Vec<_> = match given.op() {
            Op::Generator | Op::Comprehension => return self.note(theory, &given.args()[0]),
            Op::Set => {
                self.intervenes = true;
                return self.settable.extend(variable(&given.args()[0]));
            }
            Op::Binary(Binary::Equal | Binary::In) | Op::Unary(Unary::Not) => {
                given.args().iter().filter_map(variable).collect()
            }
            _ => variable(given).into_iter().collect(),
        };
        self.settable.extend(&subjects);
        self.evidenced.extend(&subjects);
        let mut read = Vec::new();
        read_by(given, &variable, &mut read);
        if given.op() == Op::Binary(Binary::In) {
            self.narrowed.extend(&subjects);
        } else if read == subjects && read.len() == 1 {
            return;
        }
        self.evidenced.extend(&read);
        self.upstream.extend(read);
    }
}

/// Adds the variables that the definitions of those `pending` lead to.
fn add_ancestors(theory: &Theory, mut pending: Vec<Name>, ancestors: &mut FxHashSet<Name>) {
    while let Some(name) = pending.pop() {
        let parents = theory.definition(name).into_iter().flat_map(|definition| definition.body_uses());
        pending.extend(parents.filter(|&parent| theory.variable_id(parent).is_some() && ancestors.insert(parent)));
    }
}

/// The variables whose values `expr` reads.
fn read_by(expr: &Expr, variable: &impl Fn(&Expr) -> Option<Name>, read: &mut Vec<Name>) {
    read.extend(variable(expr));
    // What has givens of its own looks into another world, or into facts.
    if !holds_givens(expr) && expr.args().iter().all(|arg| arg.op() != Op::Givens) {
        expr.args().iter().for_each(|arg| read_by(arg, variable, read));
    }
}

fn holds_givens(expr: &Expr) -> bool {
    match expr.op() {
        Op::Name(name) | Op::Builtin(name) => name.as_str() == "facts",
        op => op == Op::Givens,
    }
}
