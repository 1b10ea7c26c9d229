//! Adds to derived definitions what they need of the original theory.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Derived;
use crate::rewrite::QUERIES;
use crate::syntax::{Definition, Expr, Item, ItemKind, Name, Op, Role};
use crate::theory::{Symbol, Theory, Type};

/// The items of a theory that has the `derived` definitions and takes the same situations as the `original`, and
/// whether it still asks an exact query. A random variable keeps its definition only if something may evaluate that.
pub fn with_support(original: &Theory, derived: Vec<Definition>) -> (Vec<Item>, bool) {
    let own: FxHashSet<_> = derived.iter().map(|definition| definition.name).collect();
    let derived: Vec<_> = derived.into_iter().map(Item::generated).collect();
    let declarations = original.items.iter().filter_map(|item| Some((declared_by(item)?, item))).collect();
    let mut support = Support { original, declarations, own, kept: FxHashMap::default(), infers: false };
    let is_interface = |item: &&Item| match &item.kind {
        ItemKind::Definition(definition) => {
            matches!(definition.role, Role::Input | Role::Random { observed: true, .. })
        }
        other => matches!(other, ItemKind::Require(..)),
    };
    derived.iter().for_each(|item| support.follow(item, false));
    for item in original.items.iter().filter(is_interface) {
        match item.definition() {
            Some(definition) => support.keep(definition.name, false),
            None => support.follow(item, false),
        }
    }
    support.keep_evidence();
    let kept = original.items.iter().filter_map(|item| match &item.kind {
        ItemKind::Require(..) => Some(item.clone()),
        _ => Some(support.reduced(item, *support.kept.get(&declared_by(item)?)?)),
    });
    (kept.chain(derived).collect(), support.infers)
}

fn declared_by(item: &Item) -> Option<Name> {
    match &item.kind {
        ItemKind::Type(name, _) => Some(*name),
        ItemKind::Definition(own) if !matches!(own.role, Role::Also | Role::Approx) => Some(own.name),
        _ => None,
    }
}

impl Derived {
    /// The items of the theory in which `outcome` is worked out with this decision in place of the original's.
    pub fn with_outcome(&self, original: &Theory, outcome: &Definition) -> Vec<Item> {
        let definitions = self.items.iter().filter_map(Item::definition);
        let own = definitions
            .filter(|own| own.role == Role::Decide && self.is_own(own.name) || original.symbol(own.name).is_none());
        with_support(original, own.chain([outcome]).cloned().collect()).0
    }

    fn is_own(&self, name: Name) -> bool {
        self.functions.iter().any(|function| function.0 == name)
    }
}

struct Support<'s> {
    original: &'s Theory,
    declarations: FxHashMap<Name, &'s Item>,
    own: FxHashSet<Name>,
    /// For each name that is needed, whether a query may read it.
    kept: FxHashMap<Name, bool>,
    infers: bool,
}

impl Support<'_> {
    fn keep(&mut self, name: Name, read: bool) {
        let name = match self.original.symbol(name) {
            Some(Symbol::EnumValue(Type::Enum(enumeration), _)) => enumeration.name,
            Some(_) if !self.own.contains(&name) => name,
            _ => return,
        };
        let read = read && self.original.variable_id(name).is_some();
        if self.kept.get(&name).is_some_and(|&already| already || !read) {
            return;
        }
        self.kept.insert(name, read);
        if let Some(item) = self.declarations.get(&name) {
            self.follow(&self.reduced(item, read), read);
        }
    }

    /// A query also reads the variables that its facts speak of, which it does not name. Those that follow from a variable
    /// that it reads are evidence about that, and so need their definitions.
    fn keep_evidence(&mut self) {
        let read = |kept: &FxHashMap<Name, bool>| kept.iter().filter(|own| *own.1).map(|own| *own.0).collect_vec();
        let mut pending = read(&self.kept);
        if pending.is_empty() {
            return;
        }
        let uses =
            self.declarations.iter().flat_map(|(&user, item)| item.uses().into_iter().map(move |used| (used, user)));
        let mut users = uses.into_group_map();
        while !pending.is_empty() {
            while let Some(name) = pending.pop() {
                for user in users.remove(&name).unwrap_or_default() {
                    if self.original.variable_id(user).is_some() {
                        pending.push(user);
                        if self.kept.contains_key(&user) {
                            self.keep(user, true);
                        }
                    }
                }
            }
            // What the evidence reads may have evidence of its own.
            pending = read(&self.kept).into_iter().filter(|name| users.contains_key(name)).collect();
        }
    }

    fn follow(&mut self, item: &Item, read: bool) {
        let body = match &item.kind {
            ItemKind::Require(_, condition) => Some(condition),
            _ => item.definition().and_then(|definition| definition.body.as_ref()),
        };
        let is_query =
            |part: &Expr| matches!(part.op(), Op::Name(name) | Op::Builtin(name) if QUERIES.contains(&name.as_str()));
        let asks = body.is_some_and(|body| body.subterms().any(is_query));
        let is_exact = |part: &Expr| is_query(part) && part.args().iter().all(|arg| !matches!(arg.op(), Op::Label(_)));
        self.infers |= body.is_some_and(|body| body.subterms().any(is_exact));
        item.uses().into_iter().for_each(|name| self.keep(name, read || asks));
    }

    /// The item, without its definition if it is a variable that is never read and whose type is its range.
    fn reduced(&self, item: &Item, read: bool) -> Item {
        let variable =
            item.definition().and_then(|definition| Some((definition, self.original.variable_id(definition.name)?)));
        match variable.map(|(definition, id)| (definition, self.original.variable(id))) {
            Some((definition, variable)) if !read && variable.ty.is_finite() => {
                let role = Role::Random { observed: variable.observed, drawn: false };
                Item::generated(Definition {
                    role,
                    body: None,
                    result: Some(variable.ty.written()),
                    ..definition.clone()
                })
            }
            _ => item.clone(),
        }
    }
}
