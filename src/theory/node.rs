//! Typed expressions, with names resolved and generators made loops.

use super::{Category, ConstId, FunctionId, Primitive, Type, VariableId, Word};
use crate::syntax::Span;

/// A local's place in its function's frame.
pub type Slot = usize;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub span: Span,
    pub args: Vec<Node>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Word),
    Local(Slot),
    Const(ConstId),
    /// `[value, body]`.
    Let(Slot),
    /// `[condition, then, else]`; `and` and `or` too.
    If,
    Field(usize),
    Call(FunctionId),
    Apply(Primitive),
    Loop(Box<Loop>),
    /// The value of a random variable's instance in the current world.
    Instance(VariableId),
    /// The instance's arguments, and then the question's own operand if it has one.
    Ask(Question, VariableId),
    Query(Box<Query>),
    Draw(Distribution),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub reducer: Reducer,
    pub clauses: Vec<Clause>,
    /// One element, or two for a list of [`Type::Pairs`].
    pub yields: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Sum,
    Product,
    All,
    Any,
    Collect,
}

#[derive(Clone, Debug)]
pub enum Clause {
    For(Slot, Node),
    Filter(Node),
}

/// What can be done with an instance without knowing the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Known,
    Value,
    Possible,
    Range,
    /// The entry `x == v`.
    Equals,
    /// The entry `x in vs`.
    Among,
    /// The entry `x := v`.
    Set,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub kind: QueryKind,
    pub body: Node,
    pub givens: Vec<Given>,
    /// How many worlds it is estimated from.
    pub samples: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    Prob,
    Expect,
    Outcomes,
}

#[derive(Clone, Debug)]
pub enum Given {
    Facts(Node),
    Holds(Node),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// `[list]`.
    Uniform,
    /// `[list]`, which the instances of one variable are dealt from.
    Shuffle,
    /// `[p]`.
    Chance,
    /// `[pairs of value and weight]`.
    Weighted,
    /// `[n, p]`.
    Binomial,
    /// `[mean, the counts that it is cut to]`.
    Poisson,
}

impl Loop {
    /// Whether nothing that an iteration allocates is needed after it.
    pub fn is_transient(&self) -> bool {
        let single = self.clauses.iter().filter(|clause| matches!(clause, Clause::For(..))).count() == 1;
        self.yields.iter().all(|node| node.ty.is_scalar() || single && matches!(node.kind, Kind::Local(_)))
    }
}

impl Reducer {
    /// The operation that takes in one more element, if that is arithmetic.
    pub fn operation(self) -> Option<Primitive> {
        match self {
            Reducer::Sum => Some(Primitive::Add),
            Reducer::Product => Some(Primitive::Multiply),
            _ => None,
        }
    }

    /// The result on no elements, which is of type `ty`.
    pub fn identity(self, ty: &Type) -> Word {
        match self {
            Reducer::Product if *ty == Type::Real => 1f64.to_bits(),
            Reducer::Product | Reducer::All => 1,
            _ => 0,
        }
    }

    /// The tick for taking in one element.
    pub fn tick(self) -> Category {
        match self {
            Reducer::Sum | Reducer::Product => Category::Arithmetic,
            Reducer::All | Reducer::Any => Category::Comparisons,
            Reducer::Collect => Category::Lists,
        }
    }
}

impl Clause {
    pub fn node(&self) -> &Node {
        let (Clause::For(_, node) | Clause::Filter(node)) = self;
        node
    }

    /// The tick for each element that the clause takes or tests.
    pub fn tick(&self) -> Category {
        if let Clause::For(..) = self { Category::Lists } else { Category::Comparisons }
    }
}

impl Given {
    pub fn node(&self) -> &Node {
        let (Given::Facts(node) | Given::Holds(node)) = self;
        node
    }
}

impl Node {
    pub fn literal(&self) -> Option<Word> {
        if let Kind::Literal(word) = self.kind { Some(word) } else { None }
    }

    /// The bounds, if this is `low..high`: a loop over it needs no list.
    pub fn as_range(&self) -> Option<(&Node, &Node)> {
        matches!(self.kind, Kind::Apply(Primitive::Range)).then(|| (&self.args[0], &self.args[1]))
    }

    /// The tick of the abstract clock for this node's own step. Work that grows with the operands is added as it is done.
    pub fn tick(&self) -> Option<Category> {
        match self.kind {
            Kind::If => Some(Category::Comparisons),
            Kind::Field(_) => Some(Category::Lists),
            Kind::Call(_) | Kind::Query(_) => Some(Category::Calls),
            Kind::Apply(primitive) => primitive.tick(),
            Kind::Instance(_) | Kind::Draw(_) | Kind::Ask(Question::Value, _) => Some(Category::Evaluations),
            Kind::Ask(Question::Known, _) => Some(Category::Knowns),
            Kind::Ask(..) => Some(Category::Lookups),
            Kind::Literal(_) | Kind::Local(_) | Kind::Const(_) | Kind::Let(_) | Kind::Loop(_) => None,
        }
    }

    /// This node and all below it, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        self.parts_while(|_| true)
    }

    /// The same, but for what is inside a query.
    pub fn own_parts(&self) -> impl Iterator<Item = &Node> {
        self.parts_while(|part| !matches!(part.kind, Kind::Query(_)))
    }

    /// The same, but for what is below the nodes that fail `enters`.
    pub fn parts_while(&self, enters: fn(&Node) -> bool) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            if !enters(next) {
                return Some(next);
            }
            pending.extend(&next.args);
            match &next.kind {
                Kind::Loop(inner) => pending.extend(inner.clauses.iter().map(Clause::node).chain(&inner.yields)),
                Kind::Query(query) => {
                    pending.extend(query.givens.iter().map(Given::node).chain([&query.body]).chain(&query.samples))
                }
                _ => {}
            }
            Some(next)
        })
    }
}
