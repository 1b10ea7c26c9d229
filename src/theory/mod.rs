//! The checked, typed theory that every later stage reads; values; the table of primitives.

mod check;
mod data;
mod mentions;
mod node;
mod primitive;
mod scalar;
mod types;
mod value;

use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use check::{BUILTINS, LABELS, Scope};
pub use data::{Inputs, Situation, Typed};
pub use mentions::{Mention, Mentions};
pub use node::{Clause, Distribution, Given, Kind, Loop, Node, Query, QueryKind, Question, Reducer, Slot};
pub use primitive::{Category, Law, Primitive, Signature};
pub use scalar::{Word, compare_scalars, from_real, real, scalar};
pub use types::{Enumeration, RangeType, Record, Type};
pub use value::{Constraint, Fact, Value};

use crate::syntax::{Definition, Diagnostic, Item, Name, Role, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableId(pub usize);

/// A theory that has passed the checker. Every body in it, whatever its item, is one of `functions`.
#[derive(Default)]
pub struct Theory {
    pub items: Vec<Item>,
    pub functions: Vec<Function>,
    pub consts: Vec<Const>,
    pub variables: Vec<Variable>,
    pub ranges: Vec<std::sync::Arc<RangeType>>,
    pub decisions: Vec<Decision>,
    pub requirements: Vec<Claim>,
    pub tests: Vec<Claim>,
    symbols: FxHashMap<Name, Symbol>,
    /// The record types written anywhere, which a record literal may take.
    records: Vec<Type>,
    /// For each definition, its place in `items`.
    definitions: FxHashMap<Name, usize>,
    /// For each recursive definition, a number that it shares with those it is recursive through.
    cycles: FxHashMap<Name, usize>,
}

/// What a name means.
#[derive(Clone, Debug)]
pub enum Symbol {
    /// A type, and the constant that lists its values if it is finite and not a range.
    Type(Type, Option<ConstId>),
    EnumValue(Type, usize),
    Const(ConstId),
    Function(FunctionId),
    Variable(VariableId),
    /// Declared by an item that has a mistake of its own.
    Broken,
}

pub struct Function {
    pub name: Name,
    pub span: Span,
    pub parameters: Vec<(Name, Type)>,
    pub result: Type,
    pub body: Node,
    /// How many locals a call needs. The parameters come first.
    pub slots: usize,
    pub memo: bool,
    pub recursive: bool,
}

/// An input, a constant, a bound of a range, or the list of a type's values.
pub struct Const {
    pub name: Name,
    pub span: Span,
    pub ty: Type,
    pub input: bool,
    pub definition: Option<FunctionId>,
}

pub struct Variable {
    pub name: Name,
    pub span: Span,
    pub parameters: Vec<(Name, Type)>,
    pub ty: Type,
    /// A hash of its name, which its sampled draws are keyed by.
    pub key: u64,
    pub observed: bool,
    pub drawn: bool,
    pub definition: Option<FunctionId>,
}

#[derive(Clone, Copy)]
pub struct Decision {
    pub name: Name,
    /// Has the decision's parameters, and returns each option followed by its value.
    pub table: FunctionId,
    pub maximises: bool,
}

/// What answers situations.
#[derive(Clone, Copy)]
pub enum Entry {
    Decision(Decision),
    Function(FunctionId),
}

impl Entry {
    /// The function that a situation has the parameters of.
    pub fn function(self) -> FunctionId {
        match self {
            Entry::Decision(decision) => decision.table,
            Entry::Function(function) => function,
        }
    }
}

/// A `require` or a `test`.
pub struct Claim {
    pub text: String,
    pub span: Span,
    pub condition: FunctionId,
}

impl Theory {
    pub fn symbol(&self, name: Name) -> Option<&Symbol> {
        self.symbols.get(&name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.symbols.keys().map(|name| name.as_str())
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0]
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }

    pub fn variable_id(&self, name: Name) -> Option<VariableId> {
        if let Symbol::Variable(id) = self.symbol(name)? { Some(*id) } else { None }
    }

    /// The functions that a sampled world spends its time in.
    pub fn definitions_of_variables(&self) -> impl Iterator<Item = FunctionId> {
        self.variables.iter().filter_map(|variable| variable.definition)
    }

    /// Whether any of its queries gives a number of samples.
    pub fn samples(&self) -> bool {
        let mut nodes = self.functions.iter().flat_map(|function| function.body.descendants());
        nodes.any(|node| matches!(&node.kind, Kind::Query(query) if query.samples.is_some()))
    }

    /// The same, of just the queries that `function` can lead to.
    pub fn samples_in(&self, function: FunctionId) -> bool {
        let (mut reached, mut next) = (indexmap::IndexSet::from([function]), 0);
        while let Some(&id) = reached.get_index(next) {
            for node in self.function(id).body.descendants() {
                reached.extend(match &node.kind {
                    Kind::Query(query) if query.samples.is_some() => return true,
                    Kind::Call(id) => Some(*id),
                    Kind::Const(id) => self.consts[id.0].definition,
                    Kind::Instance(id) => self.variable(*id).definition,
                    _ => None,
                });
            }
            next += 1;
        }
        false
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Const> {
        self.consts.iter().filter(|constant| constant.input)
    }

    /// The definition of `name`, as written.
    pub fn definition(&self, name: Name) -> Option<&Definition> {
        self.items[*self.definitions.get(&name)?].definition()
    }

    /// The `also` and `approx` definitions of `name`.
    pub fn alternatives(&self, name: Name) -> impl Iterator<Item = &Definition> {
        let definitions = self.items.iter().filter_map(Item::definition);
        definitions.filter(move |other| other.name == name && matches!(other.role, Role::Also | Role::Approx))
    }

    /// Whether each of the two definitions can reach the other. With one name twice: whether it is recursive.
    pub fn share_cycle(&self, first: Name, second: Name) -> bool {
        self.cycles.get(&first).is_some_and(|cycle| self.cycles.get(&second) == Some(cycle))
    }

    /// The decision called `name`, or the only one.
    pub fn decision(&self, name: Option<&str>) -> Result<Decision, Diagnostic> {
        let names = || self.decisions.iter().map(|decision| decision.name.as_str());
        let listed = names().collect::<Vec<_>>().join(", ");
        match (name, self.decisions.as_slice()) {
            (None, [only]) => Ok(*only),
            (_, []) => Err(Diagnostic::unplaced("this theory has no `decide` item")),
            (None, _) => Err(Diagnostic::unplaced(format!("this theory has several decisions: {listed}"))
                .hint("pick one with `--decide NAME`")),
            (Some(name), all) => all.iter().copied().find(|decision| decision.name.as_str() == name).ok_or_else(|| {
                Diagnostic::unplaced(format!("no decision is called `{name}`; there is {listed}"))
                    .suggest(name, names())
            }),
        }
    }

    /// The decision or the `fn` called `name`. With no name: the only decision, or else the only `fn`.
    pub fn entry(&self, name: Option<&str>) -> Result<Entry, Diagnostic> {
        let definitions = self.items.iter().filter_map(Item::definition);
        let mut functions = definitions.filter(|own| matches!(own.role, Role::Function { .. })).map(|own| own.name);
        let function = match name {
            Some(name) => functions.find(|own| own.as_str() == name),
            None => functions.exactly_one().ok().filter(|_| self.decisions.is_empty()),
        };
        match function.and_then(|name| self.symbol(name)) {
            Some(&Symbol::Function(id)) => Ok(Entry::Function(id)),
            _ => self.decision(name).map(Entry::Decision),
        }
    }

    /// The types of a decision's options, and of their values.
    pub fn table_types(&self, decision: Decision) -> (&Type, &Type) {
        self.function(decision.table).result.paired()
    }
}
