//! The items of `.theory` and `.rules` files. Their equality ignores spans.

use rustc_hash::FxHashSet;

use super::{Expr, Name, Op, Span};

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// The item's name, or its quoted text.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ItemKind {
    Use(String),
    Type(Name, TypeBody),
    Definition(Definition),
    Require(String, Expr),
    Test(String, Expr),
    /// An item that did not parse. Its name is kept, so that its uses are not reported as well.
    Broken(Name),
}

#[derive(Clone, Debug)]
pub enum TypeBody {
    Enumeration(Vec<(Name, Span)>),
    Other(TypeExpr),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeExpr {
    /// A bare name, held as an expression for its span.
    Named(Expr),
    Range(Expr, Expr),
    Record(Vec<Parameter>),
    List(Box<TypeExpr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub variable: Expr,
    pub ty: TypeExpr,
}

/// Anything of the form `keyword name(parameters): result = body`.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub role: Role,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub result: Option<TypeExpr>,
    pub body: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Const,
    Function { memo: bool },
    Random { observed: bool, drawn: bool },
    Decide,
    Also,
    Approx,
}

impl Role {
    pub fn keyword(self) -> &'static str {
        match self {
            Role::Input => "input",
            Role::Const => "const",
            Role::Function { memo: false } => "fn",
            Role::Function { memo: true } => "memo fn",
            Role::Random { observed: false, .. } => "random",
            Role::Random { observed: true, .. } => "observed random",
            Role::Decide => "decide",
            Role::Also => "also",
            Role::Approx => "approx",
        }
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl PartialEq for TypeBody {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (TypeBody::Enumeration(own), TypeBody::Enumeration(other)) => {
                own.iter().map(|value| value.0).eq(other.iter().map(|value| value.0))
            }
            (TypeBody::Other(own), TypeBody::Other(other)) => own == other,
            _ => false,
        }
    }
}

impl Item {
    pub fn generated(definition: Definition) -> Self {
        Item { kind: ItemKind::Definition(definition), span: Span::NOWHERE }
    }

    pub fn definition(&self) -> Option<&Definition> {
        match &self.kind {
            ItemKind::Definition(definition) => Some(definition),
            _ => None,
        }
    }

    /// The names from outside that the item is written with, in its types as well.
    pub fn uses(&self) -> Vec<Name> {
        match &self.kind {
            ItemKind::Type(_, TypeBody::Other(ty)) => ty.exprs().into_iter().flat_map(free_names).collect(),
            ItemKind::Definition(definition) => {
                let types = definition.parameters.iter().map(|parameter| &parameter.ty).chain(&definition.result);
                types.flat_map(TypeExpr::exprs).flat_map(free_names).chain(definition.body_uses()).collect()
            }
            ItemKind::Require(_, expr) | ItemKind::Test(_, expr) => free_names(expr).collect(),
            ItemKind::Use(_) | ItemKind::Type(..) | ItemKind::Broken(_) => Vec::new(),
        }
    }
}

fn free_names(expr: &Expr) -> impl Iterator<Item = Name> + use<> {
    expr.free().into_iter().filter_map(|op| if let Op::Name(name) = op { Some(name) } else { None })
}

impl Definition {
    /// The names from outside that the body uses.
    pub fn body_uses(&self) -> impl Iterator<Item = Name> {
        let parameters: FxHashSet<_> = self.parameters.iter().map(Parameter::name).collect();
        self.body.iter().flat_map(free_names).filter(move |name| !parameters.contains(name))
    }
}

impl Parameter {
    pub fn name(&self) -> Name {
        match self.variable.op() {
            Op::Name(name) | Op::Local(name, _) | Op::Hole(name) => name,
            _ => unreachable!("a parameter is a name"),
        }
    }
}

impl TypeExpr {
    pub fn named(name: Name) -> Self {
        TypeExpr::Named(Expr::leaf(Op::Name(name)))
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            TypeExpr::Named(name) => vec![name],
            TypeExpr::Range(low, high) => vec![low, high],
            TypeExpr::Record(fields) => fields.iter().flat_map(|field| field.ty.exprs()).collect(),
            TypeExpr::List(element) => element.exprs(),
        }
    }
}

/// A `rule`, or an `assume` if it has an [`Assumption`].
#[derive(Clone, Debug)]
pub struct RuleItem {
    pub name: Name,
    pub span: Span,
    pub assumption: Option<Assumption>,
    pub left: Expr,
    pub right: Expr,
    pub both_ways: bool,
    pub provisos: Vec<Proviso>,
}

impl PartialEq for RuleItem {
    fn eq(&self, other: &Self) -> bool {
        (self.name, &self.assumption, &self.provisos) == (other.name, &other.assumption, &other.provisos)
            && (&self.left, self.both_ways, &self.right) == (&other.left, other.both_ways, &other.right)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assumption {
    pub family: Name,
    pub sentence: String,
}

/// One condition after `where`.
#[derive(Clone, Debug, PartialEq)]
pub struct Proviso {
    pub negated: bool,
    pub kind: ProvisoKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProvisoKind {
    Test(Expr),
    HasType(Expr, TypeExpr),
}
