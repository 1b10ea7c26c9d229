//! What the terms for one rule are made of.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;

use super::Verifier;
use super::theories::{names_in, needed, own_items};
use super::values::{Setting, Values};
use crate::induce::numbers_in;
use crate::rewrite::{Fresh, Stated};
use crate::syntax::{Binary, Expr, Item, ItemKind, Name, Op, ProvisoKind, Role};
use crate::theory::{Record, Symbol, Theory, Type};

/// The numbers of made-up locals start past those of any pattern. Parameters come first.
const FIRST_PARAMETER: u32 = 1 << 16;
const FIRST_LOCAL: u32 = 1 << 17;

pub struct Stock {
    pub rng: Rng,
    /// The types that holes may have. Here and among the variables, a likelier one is repeated.
    pub types: Vec<Type>,
    pub variables: Vec<Name>,
    /// Functions and constants.
    pub functions: Vec<Name>,
    pub notable: Vec<f64>,
    nudges: bool,
    /// The variables that no given sets with `:=`.
    pub unset: Vec<Name>,
    /// Whether a term may have no value.
    pub fallible: bool,
    /// The free locals of the terms so far.
    pub parameters: Vec<(Op, Type)>,
    pub fresh: Fresh,
}

/// The names that a rule is written with.
fn names(stated: &Stated) -> Vec<Name> {
    let types = stated.item.provisos.iter().flat_map(|proviso| match &proviso.kind {
        ProvisoKind::HasType(_, ty) => ty.exprs(),
        _ => Vec::new(),
    });
    types.chain([&stated.item.left, &stated.item.right]).flat_map(names_in).collect()
}

/// The sides of a rule, and the bodies of the items that it needs.
fn texts<'e>(needed: &[&'e Item], stated: &'e Stated) -> impl Iterator<Item = &'e Expr> {
    let bodies = needed.iter().filter_map(|item| item.definition()?.body.as_ref());
    [&stated.item.left, &stated.item.right].into_iter().chain(bodies)
}

fn is_variable(item: &Item) -> bool {
    item.definition().is_some_and(|definition| matches!(definition.role, Role::Random { .. }))
}

impl Stock {
    /// The user's items, unless the rule names none of them. One that does not has to hold in any theory.
    pub fn own_items(subject: Option<&Theory>, stated: &Stated) -> Vec<Item> {
        let is_named = |theory: &&Theory| names(stated).into_iter().any(|name| theory.symbol(name).is_some());
        subject.filter(is_named).map(own_items).unwrap_or_default()
    }

    pub fn needs_own_variables(own: &[Item], stated: &Stated) -> bool {
        needed(own, names(stated)).into_iter().any(is_variable)
    }

    /// Whether the rule, or anything of the user's that it needs, has a `~=`.
    pub fn needs_nudges(own: &[Item], stated: &Stated) -> bool {
        texts(&needed(own, names(stated)), stated)
            .flat_map(Expr::subterms)
            .any(|part| part.op() == Op::Binary(Binary::Nearly))
    }

    pub fn new(verifier: &Verifier, theory: &Theory, own: &[Item], stated: &Stated) -> Self {
        let (named, generated) = (names(stated), || verifier.generated.items(0));
        let needed = needed(own, named.iter().copied());
        let name = |item: &Item| item.definition().map(|definition| definition.name);
        let mut variables = Vec::new();
        if Stock::needs_own_variables(own, stated) {
            variables.extend(
                needed
                    .iter()
                    .copied()
                    .cycle()
                    .take(2 * needed.len())
                    .chain(own)
                    .filter(|item| is_variable(item))
                    .filter_map(name),
            );
        }
        let most = if variables.is_empty() { usize::MAX } else { 2 };
        variables.extend(generated().filter(|item| is_variable(item)).filter_map(name).take(most));

        let is_at_hand = |item: &&Item| {
            item.definition()
                .is_some_and(|own| matches!(own.role, Role::Const | Role::Input) || named.contains(&own.name))
        };
        let functions = generated().chain(needed.iter().copied().filter(is_at_hand)).filter(|item| !is_variable(item));
        let sides = [&stated.item.left, &stated.item.right];
        let declared = generated().chain(own).filter_map(|item| match item.kind {
            ItemKind::Type(name, _) if let Some(Symbol::Type(ty, _)) = theory.symbol(name) => Some(ty.clone()),
            _ => None,
        });
        Stock {
            rng: Rng::with_seed(verifier.seed),
            types: types(declared.collect(), sides),
            variables,
            functions: functions.filter_map(name).collect(),
            notable: numbers_in(texts(&needed, stated)),
            nudges: Stock::needs_nudges(own, stated),
            unset: Vec::new(),
            fallible: true,
            parameters: Vec::new(),
            fresh: Fresh::beyond([]).avoiding([Op::Local(Name::new("j"), FIRST_LOCAL)]),
        }
    }

    pub fn values<'v>(&'v mut self, theory: &'v Theory, setting: &'v Setting) -> Values<'v> {
        let Stock { rng, notable, variables, nudges, .. } = self;
        Values { theory, setting, notable, variables, is_input: false, nudges: *nudges, rng }
    }

    /// The parameter that comes `wanted`th among those of its type.
    pub fn parameter(&mut self, ty: &Type, wanted: usize, theory: &Theory) -> Op {
        loop {
            if let Some(found) = self.parameters.iter().filter(|parameter| parameter.1 == *ty).nth(wanted) {
                return found.0;
            }
            let name = Name::new(match ty {
                Type::Real => "x",
                Type::Bool => "p",
                Type::List(_) => "xs",
                _ if ty.is_int() => "n",
                _ => "u",
            });
            let is_taken = |name| {
                theory.symbol(name).is_some()
                    || self.parameters.iter().any(|other| matches!(other.0, Op::Local(own, _) if own == name))
            };
            let local = Op::Local(name.avoiding(is_taken), FIRST_PARAMETER + self.parameters.len() as u32);
            self.parameters.push((local, ty.clone()));
        }
    }

    /// The parameters that `term` uses.
    pub fn used_by(&self, term: &Expr) -> Vec<(Op, Type)> {
        let index = |part: &Expr| match part.op() {
            Op::Local(_, number @ FIRST_PARAMETER..FIRST_LOCAL) => Some((number - FIRST_PARAMETER) as usize),
            _ => None,
        };
        term.subterms().filter_map(index).sorted().dedup().map(|index| self.parameters[index].clone()).collect()
    }
}

/// The usual types, those `declared`, and where none of those has the fields that the `sides` read, one that does.
fn types(mut declared: Vec<Type>, sides: [&Expr; 2]) -> Vec<Type> {
    let outcomes = Type::outcomes(Type::Int);
    declared.push(outcomes.element().clone());
    let has = |ty: &Type, name| matches!(ty, Type::Record(record) if record.fields.iter().any(|field| field.0 == name));
    let field = |part: &Expr| if let Op::Field(name) = part.op() { Some(name) } else { None };
    let fields = sides.into_iter().flat_map(Expr::subterms).filter_map(field).unique().collect_vec();
    if !fields.iter().all(|&name| declared.iter().any(|ty| has(ty, name))) {
        let fields = fields.into_iter().map(|name| (name, Type::Int)).collect();
        declared.push(Type::Record(Arc::new(Record { name: None, fields })));
    }
    let ints = Type::list(Type::Int);
    let rare =
        [Type::U32, Type::U64, Type::Facts, Type::list(Type::Bool), Type::list(ints.clone()), Type::list(outcomes)];
    let usual = [(Type::Int, 9), (Type::Real, 7), (Type::Bool, 6), (ints, 7), (Type::list(Type::Real), 2)];
    let usual = usual.into_iter().flat_map(|(ty, count)| std::iter::repeat_n(ty, count));
    usual.chain(rare).chain(declared.iter().cloned().map(Type::list)).chain(declared.iter().cloned()).collect()
}
