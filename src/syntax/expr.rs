//! The expression tree. Every node is an operator with arguments, so that one type serves the parser, the
//! patterns of rules and the terms of the e-graph.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::{Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Int(i128),
    /// The bits of an `f64`.
    Real(u64),
    Bool(bool),
    /// A name as written, with the arguments of its call if it has any.
    Name(Name),
    /// `builtin.name`.
    Builtin(Name),
    /// A bound variable that rewriting has told apart from its namesakes.
    Local(Name, u32),
    Hole(Name),
    Unary(Unary),
    Binary(Binary),
    /// `[condition, then, else]`.
    If,
    /// `[variable, value, body]`.
    Let,
    Field(Name),
    Index,
    List,
    /// Its arguments are labels.
    Record,
    /// `name: argument`.
    Label(Name),
    /// `[element, clauses]`, as the argument of a call.
    Generator,
    /// `[element, clauses]`, between square brackets.
    Comprehension,
    Clauses,
    /// `[variable, list]`.
    For,
    Filter,
    Givens,
    /// `instance := value`.
    Set,
    /// `?e[?x]`.
    Context,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unary {
    Not,
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binary {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Nearly,
    In,
    NotIn,
    Range,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Concatenate,
    Multiply,
    Divide,
    Div,
    Mod,
    Power,
}

/// Precedence levels. `if` and `let` are at 0, and atoms at [`ATOM`].
const COMPARISON: u8 = 4;
pub const ATOM: u8 = 14;

const BINARIES: [(Binary, &str, u8); 25] = [
    (Binary::Or, "or", 1),
    (Binary::And, "and", 2),
    (Binary::Equal, "==", COMPARISON),
    (Binary::Unequal, "!=", COMPARISON),
    (Binary::Less, "<", COMPARISON),
    (Binary::AtMost, "<=", COMPARISON),
    (Binary::Greater, ">", COMPARISON),
    (Binary::AtLeast, ">=", COMPARISON),
    (Binary::Nearly, "~=", COMPARISON),
    (Binary::In, "in", COMPARISON),
    (Binary::NotIn, "not in", COMPARISON),
    (Binary::Range, "..", 5),
    (Binary::BitOr, "|", 6),
    (Binary::BitXor, "^", 7),
    (Binary::BitAnd, "&", 8),
    (Binary::ShiftLeft, "<<", 9),
    (Binary::ShiftRight, ">>", 9),
    (Binary::Add, "+", 10),
    (Binary::Subtract, "-", 10),
    (Binary::Concatenate, "++", 10),
    (Binary::Multiply, "*", 11),
    (Binary::Divide, "/", 11),
    (Binary::Div, "div", 11),
    (Binary::Mod, "mod", 11),
    (Binary::Power, "**", 13),
];

impl Binary {
    pub fn from_symbol(symbol: &str) -> Option<Binary> {
        BINARIES.iter().find(|row| row.1 == symbol).map(|row| row.0)
    }

    pub fn symbol(self) -> &'static str {
        BINARIES[self as usize].1
    }

    pub fn level(self) -> u8 {
        BINARIES[self as usize].2
    }

    pub fn is_comparison(self) -> bool {
        self.level() == COMPARISON
    }
}

impl Unary {
    pub fn symbol(self) -> &'static str {
        match self {
            Unary::Not => "not ",
            Unary::Negate => "-",
            Unary::Complement => "~",
        }
    }

    pub fn level(self) -> u8 {
        if self == Unary::Not { 3 } else { 12 }
    }
}

/// A shared, immutable tree. Equality ignores spans and parentheses.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

#[derive(Clone)]
struct Node {
    op: Op,
    args: Vec<Expr>,
    span: Span,
    depth: u32,
    parenthesised: bool,
    hash: u64,
}

impl Expr {
    pub fn at(span: Span, op: Op, args: Vec<Expr>) -> Self {
        let mut hasher = FxHasher::default();
        (op, &args).hash(&mut hasher);
        let depth = 1 + args.iter().map(Expr::depth).max().unwrap_or(0);
        Expr(Arc::new(Node { op, args, span, depth, parenthesised: false, hash: hasher.finish() }))
    }

    /// Notes that the author wrote it in parentheses.
    pub(super) fn parenthesised(mut self) -> Self {
        Arc::make_mut(&mut self.0).parenthesised = true;
        self
    }

    pub(super) fn is_parenthesised(&self) -> bool {
        self.0.parenthesised
    }

    pub fn new(op: Op, args: impl IntoIterator<Item = Expr>) -> Self {
        Expr::at(Span::NOWHERE, op, args.into_iter().collect())
    }

    pub fn leaf(op: Op) -> Self {
        Expr::new(op, [])
    }

    pub fn real(number: f64) -> Self {
        Expr::leaf(Op::Real(number.to_bits()))
    }

    pub fn binary(operator: Binary, left: Expr, right: Expr) -> Self {
        Expr::new(Op::Binary(operator), [left, right])
    }

    pub fn builtin(name: &str, args: impl IntoIterator<Item = Expr>) -> Self {
        Expr::new(Op::Builtin(Name::new(name)), args)
    }

    pub fn op(&self) -> Op {
        self.0.op
    }

    pub fn args(&self) -> &[Expr] {
        &self.0.args
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    pub fn is_builtin(&self, name: &str) -> bool {
        matches!(self.op(), Op::Builtin(own) if own.as_str() == name)
    }

    pub fn is_generator(&self) -> bool {
        matches!(self.op(), Op::Generator | Op::Comprehension)
    }

    pub fn with_args(&self, args: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::at(self.span(), self.op(), args.into_iter().collect())
    }

    pub fn map_args(&self, change: impl FnMut(&Expr) -> Expr) -> Expr {
        if self.args().is_empty() { self.clone() } else { self.with_args(self.args().iter().map(change)) }
    }

    /// This expression and all below it, parents first, left to right.
    pub fn subterms(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.args().iter().rev());
            Some(next)
        })
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.hash == other.0.hash && self.op() == other.op() && self.args() == other.args()
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash.hash(state);
    }
}

impl std::fmt::Debug for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self}")
    }
}
