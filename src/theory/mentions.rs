//! What each name in a theory or a rule means: its type, and where it is declared. Editors ask this of text that has
//! mistakes in it, so whatever is not understood is left out.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{BUILTINS, Record, Symbol, Theory, Type};
use crate::syntax::{
    Binding, Definition, Expr, Item, ItemKind, Name, Op, Parameter, ProvisoKind, Role, RuleItem, Scoped, Span,
    TypeBody, TypeExpr,
};

/// One name, where it is used or declared.
#[derive(Clone)]
pub struct Mention {
    pub span: Span,
    /// `None` for what is built in.
    pub declared: Option<Span>,
    /// Its declaration, with the types that were inferred and no body.
    pub signature: String,
}

pub struct Mentions<'t> {
    theory: &'t Theory,
    /// The first declaration of each item and enumeration value.
    pub globals: FxHashMap<Name, Mention>,
    /// Each record type that is written: its name if it has one, and its fields.
    records: Vec<(Option<Name>, &'t [Parameter])>,
    /// The parameters' types of the definition whose name is at each span.
    parameters: FxHashMap<Span, &'t [(Name, Type)]>,
    scope: Vec<(Op, Type)>,
    /// The declaration of each variable in `scope`.
    locals: Vec<Mention>,
    found: Vec<Mention>,
}

impl<'t> Mentions<'t> {
    pub fn of(theory: &'t Theory) -> Self {
        let functions = theory.functions.iter().map(|function| (function.span, &function.parameters[..]));
        let variables = theory.variables.iter().map(|variable| (variable.span, &variable.parameters[..]));
        let parameters = functions.chain(variables).collect();
        let (globals, records, scope, locals, found) = Default::default();
        let mut mentions = Mentions { theory, globals, records, parameters, scope, locals, found };
        theory.items.iter().for_each(|item| mentions.declare(item));
        mentions
    }

    pub fn in_item(&mut self, item: &Item) -> Vec<Mention> {
        match &item.kind {
            ItemKind::Type(name, body) => {
                self.global(*name, item.span);
                match body {
                    TypeBody::Enumeration(values) => values.iter().for_each(|&(name, span)| self.global(name, span)),
                    TypeBody::Other(ty) => self.ty(ty),
                }
            }
            ItemKind::Definition(definition) => self.definition(definition, item.span),
            ItemKind::Require(_, condition) | ItemKind::Test(_, condition) => drop(self.visit(condition)),
            ItemKind::Use(_) | ItemKind::Broken(_) => {}
        }
        self.take()
    }

    /// A hole is declared where it first stands.
    pub fn in_rule(&mut self, rule: &RuleItem) -> Vec<Mention> {
        let written_type = |hole: &Expr| {
            rule.provisos.iter().find_map(|proviso| match &proviso.kind {
                ProvisoKind::HasType(own, ty) if own.op() == hole.op() && !proviso.negated => Some(ty.to_string()),
                _ => None,
            })
        };
        let holes = rule.left.subterms().filter(|part| matches!(part.op(), Op::Hole(_)));
        for hole in holes.unique_by(|hole| hole.op()) {
            let name = hole.name_only();
            let signature = written_type(hole).map_or(name.clone(), |ty| format!("{name}: {ty}"));
            self.scope.push((hole.op(), Type::Unknown));
            self.locals.push(declaration(head_of(hole), signature));
        }
        self.visit(&rule.left);
        self.visit(&rule.right);
        for proviso in &rule.provisos {
            match &proviso.kind {
                ProvisoKind::Test(test) => drop(self.descend(test)),
                ProvisoKind::HasType(hole, ty) => {
                    self.visit(hole);
                    self.ty(ty);
                }
            }
        }
        self.take()
    }

    fn take(&mut self) -> Vec<Mention> {
        self.unbind(self.scope.len());
        std::mem::take(&mut self.found)
    }

    fn declare(&mut self, item: &'t Item) {
        let mut add = |name, span, signature| {
            self.globals.entry(name).or_insert(declaration(span, signature));
        };
        match &item.kind {
            ItemKind::Type(name, TypeBody::Enumeration(values)) => {
                add(*name, item.span, format!("type {name} = {}", values.iter().map(|value| value.0).join(" | ")));
                values.iter().for_each(|&(value, span)| add(value, span, format!("{value}: {name}")));
            }
            ItemKind::Type(name, TypeBody::Other(ty)) => {
                add(*name, item.span, format!("type {name} = {ty}"));
                if let TypeExpr::Named(only) = ty
                    && let Op::Name(value) = only.op()
                    && let Some(Symbol::EnumValue(..)) = self.theory.symbol(value)
                {
                    add(value, only.span(), format!("{value}: {name}"));
                }
                self.declare_records(Some(*name), ty);
            }
            ItemKind::Definition(definition) => {
                if !matches!(definition.role, Role::Also | Role::Approx) {
                    add(definition.name, item.span, signature(self.theory, definition));
                }
                let types = definition.parameters.iter().map(|parameter| &parameter.ty).chain(&definition.result);
                types.for_each(|ty| self.declare_records(None, ty));
            }
            _ => {}
        }
    }

    fn declare_records(&mut self, name: Option<Name>, ty: &'t TypeExpr) {
        match ty {
            TypeExpr::Record(fields) => {
                self.records.push((name, fields));
                fields.iter().for_each(|field| self.declare_records(None, &field.ty));
            }
            TypeExpr::List(element) => self.declare_records(None, element),
            TypeExpr::Named(_) | TypeExpr::Range(..) => {}
        }
    }

    fn definition(&mut self, definition: &Definition, span: Span) {
        self.global(definition.name, span);
        let written = definition.parameters.iter().map(|parameter| &parameter.ty);
        written.chain(&definition.result).for_each(|ty| self.ty(ty));
        let checked = self.parameters.get(&span).copied().unwrap_or_default();
        for (index, parameter) in definition.parameters.iter().enumerate() {
            self.add_local(&parameter.variable, checked.get(index).map_or(Type::Unknown, |own| own.1.clone()));
        }
        definition.body.iter().for_each(|body| drop(self.visit(body)));
    }

    fn ty(&mut self, ty: &TypeExpr) {
        match ty {
            TypeExpr::Record(fields) => {
                for field in fields {
                    self.found.push(declaration(field.variable.span(), field.to_string()));
                    self.ty(&field.ty);
                }
            }
            TypeExpr::List(element) => self.ty(element),
            TypeExpr::Named(_) | TypeExpr::Range(..) => ty.exprs().into_iter().for_each(|part| drop(self.visit(part))),
        }
    }

    fn global(&mut self, name: Name, span: Span) {
        self.found.extend(self.globals.get(&name).map(|global| Mention { span, ..global.clone() }));
    }

    fn add_local(&mut self, variable: &Expr, ty: Type) {
        // In a rule, `for ?i in ...` means the hole of the left side.
        let hole = self.local(variable.op()).filter(|_| matches!(variable.op(), Op::Hole(_))).cloned();
        let local = hole.unwrap_or_else(|| declaration(variable.span(), format!("{}: {ty}", variable.name_only())));
        self.found.push(Mention { span: variable.span(), ..local.clone() });
        self.scope.push((variable.op(), ty));
        self.locals.push(local);
    }

    fn local(&self, variable: Op) -> Option<&Mention> {
        self.scope.iter().rposition(|own| own.0 == variable).map(|index| &self.locals[index])
    }

    fn type_of(&self, expr: &Expr) -> Type {
        self.theory.type_in_part(expr, &self.scope)
    }

    fn built_in(&mut self, call: &Expr, name: Name) {
        let signature = match Type::built_in(name) {
            Some(ty) => format!("type {ty}"),
            None if !BUILTINS.contains(&name.as_str()) => return,
            None => {
                format!("builtin.{name}{}: {}", if call.args().is_empty() { "" } else { "(...)" }, self.type_of(call))
            }
        };
        self.found.push(Mention { span: head_of(call), declared: None, signature });
    }

    fn field(&mut self, owner: &Type, name: Name, span: Span) {
        let Type::Record(record) = owner else { return };
        let Some(index) = record.fields.iter().position(|field| field.0 == name) else { return };
        let declared = self.written_fields(record).map(|fields| fields[index].variable.span());
        self.found.push(Mention { span, declared, signature: format!("{name}: {}", record.fields[index].1) });
    }

    /// A record with no name is known only by its fields.
    fn written_fields(&self, record: &Record) -> Option<&'t [Parameter]> {
        let names = || record.fields.iter().map(|field| field.0);
        let alike = self.records.iter().filter(|own| own.1.iter().map(Parameter::name).eq(names()));
        alike.min_by_key(|own| own.0 != record.name).map(|own| own.1)
    }
}

impl Scoped for Mentions<'_> {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        let ty = match binding {
            Binding::Let(value) => self.type_of(value),
            Binding::Element(list) => self.type_of(list).element().clone(),
        };
        self.add_local(variable, ty);
        variable.clone()
    }

    fn unbind(&mut self, count: usize) {
        self.scope.truncate(self.scope.len() - count);
        self.locals.truncate(self.scope.len());
    }

    fn visit(&mut self, expr: &Expr) -> Expr {
        match expr.op() {
            op if let Some(local) = self.local(op) => self.found.push(Mention { span: head_of(expr), ..local.clone() }),
            Op::Name(name) if self.globals.contains_key(&name) => self.global(name, head_of(expr)),
            Op::Name(name) | Op::Builtin(name) => self.built_in(expr, name),
            Op::Field(name) => {
                let span = Span { start: expr.span().end - name.as_str().len() as u32, ..expr.span() };
                self.field(&self.type_of(&expr.args()[0]), name, span);
            }
            Op::Record => {
                let owner = self.type_of(expr);
                for field in expr.args() {
                    if let Op::Label(name) = field.op() {
                        self.field(&owner, name, head_of(field));
                    }
                    self.descend(field);
                }
                return expr.clone();
            }
            // As in `weighted(low: 1, high: 4)`.
            Op::Label(name) if matches!(self.theory.symbol(name), Some(Symbol::EnumValue(..))) => {
                self.global(name, head_of(expr))
            }
            _ => {}
        }
        self.descend(expr)
    }
}

fn declaration(span: Span, signature: String) -> Mention {
    Mention { span, declared: Some(span), signature }
}

/// The name that starts a call or a labelled argument.
fn head_of(expr: &Expr) -> Span {
    let length = match expr.op() {
        Op::Label(name) => name.as_str().len(),
        _ => expr.name_only().len(),
    };
    Span { end: expr.span().start + length as u32, ..expr.span() }
}

fn signature(theory: &Theory, definition: &Definition) -> String {
    let result = match theory.symbol(definition.name) {
        Some(Symbol::Const(id)) => &theory.consts[id.0].ty,
        Some(Symbol::Function(id)) => &theory.function(*id).result,
        Some(Symbol::Variable(id)) => &theory.variable(*id).ty,
        _ => &Type::Unknown,
    };
    let parameters = definition.parameters.iter().join(", ");
    let parameters = if parameters.is_empty() { parameters } else { format!("({parameters})") };
    format!("{} {}{parameters}: {result}", definition.role.keyword(), definition.name)
}
