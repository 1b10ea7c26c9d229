//! The type checker. It reports every mistake in one run: whatever is wrong gets the type [`Type::Unknown`], which
//! fits everywhere and so causes no further complaint.

mod builtins;
mod chance;
mod declare;
mod expr;
mod items;
mod operators;

pub use builtins::BUILTINS;
pub use items::LABELS;

use super::{Function, FunctionId, Kind, Node, Primitive, Slot, Theory, Type, Word, scalar};
use crate::syntax::{Diagnostic, Expr, Name, Op, Span};

/// The types of the variables around an expression, innermost last.
pub type Scope = [(Op, Type)];

/// Checks the expressions of one body.
struct Checker<'a> {
    theory: &'a Theory,
    /// A local's slot is its position here.
    locals: Vec<(Op, Type)>,
    slots: usize,
    /// Whether there is a world here for random variables to have values in.
    in_world: bool,
    /// How many instances have been read in this world so far.
    instances_read: usize,
    /// How many of the expressions around this one are being checked a second time.
    rechecks: usize,
    mistakes: Vec<Diagnostic>,
}

impl Theory {
    /// Adds `expr` as a function of these parameters. The `hint` settles the type of its literals.
    pub fn add_expression(
        &mut self,
        expr: &Expr,
        parameters: Vec<(Name, Type)>,
        hint: Option<&Type>,
    ) -> Result<FunctionId, Vec<Diagnostic>> {
        self.add_checked(expr, parameters, |checker| checker.expr(expr, hint))
    }

    /// Adds the query `call` as one whose body is to be drawn from, and so may have any type.
    pub fn add_draws(&mut self, call: &Expr) -> Result<FunctionId, Vec<Diagnostic>> {
        self.add_checked(call, Vec::new(), |checker| checker.query(call, Name::new("sample")))
    }

    fn add_checked(
        &mut self,
        expr: &Expr,
        parameters: Vec<(Name, Type)>,
        check: impl FnOnce(&mut Checker) -> Node,
    ) -> Result<FunctionId, Vec<Diagnostic>> {
        let scope: Vec<_> = parameters.iter().map(|(name, ty)| (Op::Name(*name), ty.clone())).collect();
        let mut checker = Checker::new(self, &scope, false);
        let body = check(&mut checker);
        let (slots, mistakes) = (checker.slots, checker.mistakes);
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        let id = self.reserve(Name::new("the expression"), expr.span(), parameters, body.ty.clone());
        self.functions[id.0].body = body;
        self.functions[id.0].slots = slots;
        Ok(id)
    }

    /// `expr` checked among the locals of `scope`, where it may mention random variables and be a distribution.
    pub fn check_term(&self, expr: &Expr, scope: &Scope) -> Option<Node> {
        let mut checker = Checker::new(self, scope, true);
        let node = checker.drawn(expr, None);
        checker.mistakes.is_empty().then_some(node)
    }

    /// The type that [`Theory::check_term`] would give, as far as mistakes let it be known.
    pub(super) fn type_in_part(&self, expr: &Expr, scope: &Scope) -> Type {
        Checker::new(self, scope, true).drawn(expr, None).ty
    }

    /// Adds a function whose body is still to be checked.
    fn reserve(&mut self, name: Name, span: Span, parameters: Vec<(Name, Type)>, result: Type) -> FunctionId {
        let body = Node::unknown(span);
        self.functions.push(Function { name, span, parameters, result, body, slots: 0, memo: false, recursive: false });
        FunctionId(self.functions.len() - 1)
    }
}

fn too_large(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("written out in full, this type has more than {} parts", Type::MAX_PARTS))
        .hint("a list can take the place of many fields")
}

impl Node {
    fn new(span: Span, kind: Kind, ty: Type, args: impl Into<Vec<Node>>) -> Node {
        Node { kind, ty, span, args: args.into() }
    }

    fn constant(span: Span, word: Word, ty: Type) -> Node {
        Node::new(span, Kind::Literal(word), ty, [])
    }

    fn unknown(span: Span) -> Node {
        Node::constant(span, 0, Type::Unknown)
    }

    /// Applies a primitive, at once if its operands are literals. One that fails is left to fail if it is reached.
    fn apply(span: Span, primitive: Primitive, ty: Type, args: impl Into<Vec<Node>>) -> Node {
        let args: Vec<Node> = args.into();
        let literals = args.iter().map(Node::literal).collect::<Option<Vec<_>>>();
        let foldable = literals.filter(|_| primitive.is_scalar() && args[0].ty.is_scalar());
        match foldable.and_then(|words| scalar(primitive, &args[0].ty, &words).ok()) {
            Some(word) => Node::constant(span, word, ty),
            None => Node::new(span, Kind::Apply(primitive), ty, args),
        }
    }
}

impl<'a> Checker<'a> {
    fn new(theory: &'a Theory, scope: &Scope, in_world: bool) -> Self {
        Checker {
            theory,
            locals: scope.to_vec(),
            slots: scope.len(),
            in_world,
            instances_read: 0,
            rechecks: 0,
            mistakes: Vec::new(),
        }
    }

    fn report(&mut self, mistake: Diagnostic) -> Node {
        let node = Node::unknown(mistake.span);
        self.mistakes.push(mistake);
        node
    }

    fn fail(&mut self, span: Span, message: impl Into<String>) -> Node {
        self.report(Diagnostic::new(span, message))
    }

    /// Brings a local into scope until `locals` is cut back.
    fn bind(&mut self, variable: Op, ty: Type) -> Slot {
        if let Op::Hole(name) = variable {
            self.fail(Span::NOWHERE, format!("`?{name}` is a hole, and holes belong in `.rules` files"));
        }
        self.locals.push((variable, ty));
        self.slots = self.slots.max(self.locals.len());
        self.locals.len() - 1
    }

    /// A local that no name refers to.
    fn bind_hidden(&mut self, ty: Type) -> Slot {
        self.bind(Op::Let, ty)
    }

    fn local(&self, variable: Op) -> Option<Slot> {
        self.locals.iter().rposition(|local| local.0 == variable)
    }

    fn with_world<T>(&mut self, in_world: bool, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_world, in_world);
        let result = check(self);
        self.in_world = outer;
        result
    }

    /// Checks `expr` where only a `wanted` will do.
    fn expect(&mut self, expr: &Expr, wanted: &Type) -> Node {
        let node = self.expr(expr, Some(wanted));
        self.convert(node, wanted)
    }

    fn convert(&mut self, node: Node, wanted: &Type) -> Node {
        match node.ty.conversion_to(wanted) {
            Some(false) => node,
            Some(true) => Node::apply(node.span, Primitive::Convert, wanted.clone(), [node]),
            None => self.mismatch(&node, format_args!("`{wanted}`"), wanted.is_number()),
        }
    }

    fn mismatch(&mut self, node: &Node, wanted: std::fmt::Arguments, numeric: bool) -> Node {
        let mistake = Diagnostic::new(node.span, format!("expected {wanted}, found `{}`", node.ty));
        self.report(match node.ty {
            Type::Bool if numeric => mistake.hint("`int(b)` is 1 for true and 0 for false"),
            Type::Real if numeric => mistake.hint("`floor`, `ceil` and `round` give an Int, and `div` divides Ints"),
            _ => mistake,
        })
    }

    /// Converts the nodes to the one type that holds them all.
    fn unify(&mut self, nodes: Vec<Node>) -> (Type, Vec<Node>) {
        let ty = nodes.iter().fold(Type::Unknown, |ty, node| ty.join(&node.ty).unwrap_or(ty));
        let nodes = nodes.into_iter().map(|node| self.convert(node, &ty)).collect();
        (ty, nodes)
    }

    fn require(&mut self, node: Node, test: fn(&Type) -> bool, wanted: &str) -> Node {
        if node.ty == Type::Unknown || test(&node.ty) {
            return node;
        }
        self.mismatch(&node, format_args!("{wanted}"), test(&Type::Int))
    }

    fn number(&mut self, node: Node) -> Node {
        self.require(node, Type::is_number, "a number")
    }

    fn ordered(&mut self, node: Node) -> Node {
        self.require(node, Type::is_ordered, "a value that can be compared")
    }

    fn list(&mut self, expr: &Expr, element: Option<&Type>) -> Node {
        let node = self.expr(expr, element.cloned().map(Type::list).as_ref());
        self.require(node, |ty| matches!(ty, Type::List(_)), "a list")
    }
}
