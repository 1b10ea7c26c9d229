//! Tabulation: a loop that depends only on one or two values of small types becomes a look-up in a table. The table
//! depends on nothing, so linking makes it a constant.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::eval::{Limits, Machine};
use crate::rewrite::{Fresh, Rewriter, generator, replaced};
use crate::syntax::{Binary, Binding, Expr, Name, Op, Scoped};
use crate::theory::{ConstId, Symbol, Type};

const MAX_DIMENSIONS: usize = 2;
const MAX_ENTRIES: f64 = 65_536.0;

/// The most that is spent on working out a bound of a range.
const BOUND_TICKS: u64 = 1_000_000;

/// How deep calls are followed to see that they cannot fail.
const MAX_CALLS: usize = 4;

/// The built-in functions that have a value whatever they are given, or that are given only constants here.
const TOTAL: [&str; 9] = ["sum", "product", "all", "any", "count", "int", "len", "evenly", "Bool"];

struct Tabulator<'t> {
    rewriter: &'t Rewriter<'t>,
    scope: Vec<(Op, Type)>,
    fresh: Fresh,
}

/// Tables are worth their making only if the inputs stay the same, so a theory that must be given some gets none.
pub fn tabulated(rewriter: &Rewriter, term: &Expr, scope: Vec<(Op, Type)>) -> Expr {
    let fresh = Fresh::beyond([term]).outside(&scope);
    match rewriter.theory.inputs().all(|input| input.definition.is_some()) {
        true => Tabulator { rewriter, scope, fresh }.visit(term),
        false => term.clone(),
    }
}

impl Tabulator<'_> {
    /// A table has every entry worked out, even those that would never have been asked for.
    fn is_total(&self, term: &Expr, calls: usize) -> bool {
        let theory = self.rewriter.theory;
        term.subterms().all(|part| match part.op() {
            Op::Hole(_) | Op::Index | Op::Binary(Binary::Div | Binary::Mod | Binary::Power | Binary::Divide) => false,
            Op::Name(name) if let Some(Symbol::Function(_)) = theory.symbol(name) => {
                calls < MAX_CALLS
                    && theory
                        .definition(name)
                        .and_then(|own| own.body.as_ref())
                        .is_some_and(|body| self.is_total(body, calls + 1))
            }
            Op::Name(name) if theory.symbol(name).is_some() || part.args().is_empty() => {
                theory.variable_id(name).is_none()
            }
            Op::Name(name) | Op::Builtin(name) => TOTAL.contains(&name.as_str()),
            _ => true,
        })
    }

    /// The locals from outside that `term` uses, or of an outcome just its value.
    fn keys(term: &Expr, free: &IndexSet<Op>, keys: &mut IndexSet<Expr>) {
        let is_outside = |part: &Expr| matches!(part.op(), Op::Local(..)) && free.contains(&part.op());
        if is_outside(term) || term.op() == Op::Field(Name::new("value")) && is_outside(&term.args()[0]) {
            keys.insert(term.clone());
        } else {
            term.args().iter().for_each(|arg| Tabulator::keys(arg, free, keys));
        }
    }

    /// How many values a finite type has, under the inputs' defaults.
    fn count_values(&self, ty: &Type) -> Option<f64> {
        match ty {
            Type::Bool => Some(2.0),
            Type::Enum(enumeration) => Some(enumeration.values.len() as f64),
            Type::Record(record) => record.types().map(|field| self.count_values(field)).product(),
            Type::Range(range) => {
                let [low, high] = range.bounds.map(|bound| self.value_of(bound));
                Some(high? - low? + 1.0)
            }
            _ => None,
        }
    }

    fn value_of(&self, bound: ConstId) -> Option<f64> {
        let theory = self.rewriter.theory;
        let (function, limits) =
            (theory.consts[bound.0].definition?, Limits { ticks: BOUND_TICKS, ..Limits::default() });
        match theory.function(function).body.literal() {
            Some(word) => Some(word as i64 as f64),
            None => Machine::new(theory, None, limits).evaluate(function, &[]).ok().map(|value| value.number()),
        }
    }

    fn table(&mut self, term: &Expr) -> Option<Expr> {
        let mut keys = IndexSet::new();
        Tabulator::keys(term, &term.free(), &mut keys);
        let types: Vec<Type> = keys.iter().map(|key| self.rewriter.type_of(key, &self.scope)).collect::<Option<_>>()?;
        let type_name = |ty: &Type| match ty {
            Type::Enum(enumeration) => Some(enumeration.name),
            Type::Record(record) => record.name,
            _ => None,
        };
        let names: Vec<Name> = types
            .iter()
            .map(type_name)
            .collect::<Option<_>>()
            .filter(|_| (1..=MAX_DIMENSIONS).contains(&keys.len()))?;
        if types.iter().map(|ty| self.count_values(ty)).product::<Option<f64>>()? > MAX_ENTRIES {
            return None;
        }
        let variables =
            names.iter().map(|name| self.fresh.local(Name::new(&name.as_str().to_lowercase()))).collect_vec();
        let entry =
            keys.iter().zip(&variables).fold(term.clone(), |entry, (key, variable)| replaced(&entry, key, variable));
        let dimensions = variables.into_iter().zip(names).rev();
        let table =
            dimensions.fold(entry, |entry, (variable, name)| generator(entry, variable, Expr::leaf(Op::Name(name))));
        Some(keys.into_iter().fold(table, |table, key| Expr::new(Op::Index, [table, Expr::builtin("int", [key])])))
    }
}

impl Scoped for Tabulator<'_> {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        self.rewriter.bind(&mut self.scope, variable, binding)
    }

    fn unbind(&mut self, count: usize) {
        self.scope.truncate(self.scope.len() - count);
    }

    fn visit(&mut self, term: &Expr) -> Expr {
        if !term.subterms().any(Expr::is_generator) {
            return term.clone();
        }
        let is_fold = matches!(term.op(), Op::Builtin(_)) && term.args().first().is_some_and(Expr::is_generator);
        (is_fold && self.is_total(term, 0)).then(|| self.table(term)).flatten().unwrap_or_else(|| self.descend(term))
    }
}
