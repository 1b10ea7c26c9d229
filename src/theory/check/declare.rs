//! The first pass over the items: names, types and signatures.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::{
    Definition, Diagnostic, Expr, Item, ItemKind, MAX_MISTAKES, Name, Op, Parameter, Role, Span, TypeBody, TypeExpr,
};
use crate::theory::{
    Const, ConstId, Enumeration, FunctionId, Kind, Node, Primitive, RangeType, Record, Symbol, Theory, Type, Variable,
    VariableId,
};

/// How deep one type may be declared in terms of others.
const MAX_TYPE_DEPTH: usize = 200;

pub struct Declarer<'a> {
    pub theory: Theory,
    pub mistakes: Vec<Diagnostic>,
    /// The type declarations that are not resolved yet.
    waiting: FxHashMap<Name, &'a TypeExpr>,
    /// Those being resolved, outermost first.
    resolving: Vec<Name>,
}

impl<'a> Declarer<'a> {
    pub fn declare(items: &'a [Item]) -> Self {
        let (waiting, resolving) = Default::default();
        let mut declarer = Declarer { theory: Theory::default(), mistakes: Vec::new(), waiting, resolving };
        let firsts = declarer.first_declarations(items);
        let types =
            items.iter().filter_map(|item| if let ItemKind::Type(name, _) = item.kind { Some(name) } else { None });
        let types: FxHashSet<_> = types.collect();
        let is_type = |name| Type::built_in(name).is_some() || types.contains(&name);
        let mut places: FxHashMap<Name, Span> = firsts.iter().map(|&(name, index)| (name, items[index].span)).collect();
        for &(name, index) in &firsts {
            match &items[index].kind {
                ItemKind::Type(_, TypeBody::Enumeration(values)) => declarer.enumeration(name, values, &mut places),
                ItemKind::Type(_, TypeBody::Other(written)) => match written {
                    // `type Mode = only` has one value, unless it is capitalised as a misspelt type would be.
                    TypeExpr::Named(only)
                        if let Op::Name(value) = only.op()
                            && !is_type(value)
                            && !value.as_str().starts_with(char::is_uppercase) =>
                    {
                        declarer.enumeration(name, &[(value, only.span())], &mut places)
                    }
                    _ => drop(declarer.waiting.insert(name, written)),
                },
                _ => {}
            }
        }
        for &(name, index) in &firsts {
            declarer.settle(name);
            if let Some(definition) = items[index].definition() {
                declarer.signature(definition, items[index].span);
                declarer.theory.definitions.insert(name, index);
            }
        }
        declarer
    }

    /// Each name that the items declare, with the first item to declare it.
    fn first_declarations(&mut self, items: &[Item]) -> Vec<(Name, usize)> {
        let mut firsts = indexmap::IndexMap::<Name, usize>::new();
        for (index, item) in items.iter().enumerate() {
            let name = match &item.kind {
                ItemKind::Type(name, _) => *name,
                ItemKind::Definition(definition) if !matches!(definition.role, Role::Also | Role::Approx) => {
                    definition.name
                }
                ItemKind::Broken(name)
                    if !super::BUILTINS.contains(&name.as_str()) && Type::built_in(*name).is_none() =>
                {
                    self.theory.symbols.insert(*name, Symbol::Broken);
                    continue;
                }
                _ => continue,
            };
            let first = *firsts.entry(name).or_insert(index);
            if first != index {
                self.duplicate(name, item.span, items[first].span);
            }
        }
        firsts.into_iter().collect()
    }

    fn duplicate(&mut self, name: Name, again: Span, first: Span) {
        self.mistakes.push(Diagnostic::new(again, format!("`{name}` is declared twice")).also_at(first, "also here"));
    }

    fn enumeration(&mut self, name: Name, values: &[(Name, Span)], places: &mut FxHashMap<Name, Span>) {
        let ty = Type::Enum(Arc::new(Enumeration { name, values: values.iter().map(|value| value.0).collect() }));
        for (position, &(value, span)) in values.iter().enumerate() {
            match places.insert(value, span) {
                Some(first) => self.duplicate(value, span, first),
                None => drop(self.theory.symbols.insert(value, Symbol::EnumValue(ty.clone(), position))),
            }
        }
        self.name_type(name, ty);
    }

    fn name_type(&mut self, name: Name, ty: Type) {
        let values = (ty.is_finite() && !ty.is_int()).then(|| {
            let list = Type::list(ty.clone());
            let (id, function) = self.constant(name, Span::NOWHERE, list.clone());
            self.theory.functions[function.0].body = Node::new(Span::NOWHERE, Kind::Apply(Primitive::Values), list, []);
            id
        });
        self.theory.symbols.insert(name, Symbol::Type(ty, values));
    }

    fn constant(&mut self, name: Name, span: Span, ty: Type) -> (ConstId, FunctionId) {
        let function = self.theory.reserve(name, span, Vec::new(), ty.clone());
        self.theory.consts.push(Const { name, span, ty, input: false, definition: Some(function) });
        (ConstId(self.theory.consts.len() - 1), function)
    }

    /// Resolves the type called `name`, if that is still to be done.
    fn settle(&mut self, name: Name) {
        if let Some(written) = self.waiting.remove(&name) {
            self.resolving.push(name);
            let ty = self.resolve(written, Some(name));
            self.resolving.pop();
            self.name_type(name, ty);
        }
    }

    fn resolve(&mut self, written: &TypeExpr, name: Option<Name>) -> Type {
        let ty = self.resolve_parts(written, name);
        if !ty.is_small() {
            self.mistakes.push(super::too_large(written.exprs()[0].span()));
            return Type::Unknown;
        }
        self.theory.records.extend(matches!(written, TypeExpr::Record(_)).then(|| ty.clone()));
        ty
    }

    fn resolve_parts(&mut self, written: &TypeExpr, name: Option<Name>) -> Type {
        match written {
            TypeExpr::Named(named) => self.resolve_name(named),
            TypeExpr::List(element) => Type::list(self.resolve(element, None)),
            TypeExpr::Range(low, high) => {
                let label = name.unwrap_or_else(|| Name::new(&written.to_string()));
                let bounds = [low, high].map(|bound| self.constant(label, bound.span(), Type::Int).0);
                let written = [low.clone(), high.clone()];
                let range = Arc::new(RangeType { index: self.theory.ranges.len(), name, written, bounds });
                self.theory.ranges.push(range.clone());
                Type::Range(range)
            }
            TypeExpr::Record(fields) => Type::Record(Arc::new(Record { name, fields: self.parameters(fields) })),
        }
    }

    fn resolve_name(&mut self, named: &Expr) -> Type {
        let Op::Name(name) = named.op() else { return Type::Unknown };
        let fail = |message: String| Diagnostic::new(named.span(), message);
        let mistake = if self.resolving.contains(&name) {
            fail(format!("the type `{name}` contains itself"))
        } else if self.resolving.len() > MAX_TYPE_DEPTH {
            fail(format!("types are nested more than {MAX_TYPE_DEPTH} deep here"))
        } else {
            self.settle(name);
            match (self.theory.symbol(name), Type::built_in(name)) {
                (Some(Symbol::Type(ty, _)), _) => return ty.clone(),
                (_, Some(ty)) => return ty,
                (Some(Symbol::Broken), _) => return Type::Unknown,
                _ if self.mistakes.len() > MAX_MISTAKES => return Type::Unknown,
                _ if name.as_str() == "List" => fail("a list needs its element's type, as in `List<Int>`".into()),
                _ => {
                    let is_type = |name: &Name| matches!(self.theory.symbols[name], Symbol::Type(..));
                    let own = self.theory.symbols.keys().copied().filter(is_type).chain(self.waiting.keys().copied());
                    let types = own.map(Name::as_str).chain(Type::BUILT_IN.map(|row| row.0));
                    fail(format!("unknown type `{name}`")).suggest(name.as_str(), types)
                }
            }
        };
        self.mistakes.push(mistake);
        Type::Unknown
    }

    pub fn parameters(&mut self, parameters: &[Parameter]) -> Vec<(Name, Type)> {
        if let Some(extra) = parameters.get(Type::MAX_PARTS) {
            let message = format!("there may be {} parameters or fields, and this is one more", Type::MAX_PARTS);
            self.mistakes.push(Diagnostic::new(extra.variable.span(), message));
            return Vec::new();
        }
        for again in parameters.iter().duplicates_by(|parameter| parameter.variable.op()) {
            self.mistakes.push(Diagnostic::new(again.variable.span(), format!("`{}` is declared twice", again.name())));
        }
        parameters.iter().map(|parameter| (parameter.name(), self.resolve(&parameter.ty, None))).collect()
    }

    /// A result type that is left out is `Unknown` until the body is checked.
    fn signature(&mut self, definition: &Definition, span: Span) {
        let name = definition.name;
        let parameters = self.parameters(&definition.parameters);
        let ty = definition.result.as_ref().map_or(Type::Unknown, |written| self.resolve(written, None));
        let function =
            definition.body.as_ref().map(|_| self.theory.reserve(name, span, parameters.clone(), ty.clone()));
        let symbol = match definition.role {
            Role::Input | Role::Const => {
                self.theory.consts.push(Const {
                    name,
                    span,
                    ty,
                    input: definition.role == Role::Input,
                    definition: function,
                });
                Symbol::Const(ConstId(self.theory.consts.len() - 1))
            }
            Role::Random { observed, drawn } => {
                self.theory.variables.push(Variable {
                    name,
                    key: crc32fast::hash(name.as_str().as_bytes()).into(),
                    span,
                    parameters,
                    ty,
                    observed,
                    drawn,
                    definition: function,
                });
                Symbol::Variable(VariableId(self.theory.variables.len() - 1))
            }
            _ => function.map_or(Symbol::Broken, Symbol::Function),
        };
        self.theory.symbols.insert(name, symbol);
    }
}
