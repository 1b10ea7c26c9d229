//! Checks calls of the built-in functions, other than those that speak of chance.

use super::Checker;
use super::operators::widened;
use crate::syntax::{Diagnostic, Expr, Name, Op, Span};
use crate::theory::primitive::Signature;
use crate::theory::{Clause, Kind, Loop, Node, Primitive, Reducer, Type, from_real};

/// More values than this go to `min` or `max` as a list, since taken two at a time they would nest.
const LONGEST_CHAIN: usize = 200;

#[rustfmt::skip]
pub const BUILTINS: [&str; 55] = [
    "sum", "product", "mean", "all", "any", "count", "min", "max", "argmin", "argmax",
    "len", "int", "abs", "floor", "ceil", "round", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "asin", "acos",
    "atan", "sorted", "reverse", "pi", "u32", "u64", "Bool",
    "prob", "expect", "outcomes", "facts", "observations", "known", "value", "possible", "range",
    "uniform", "chance", "weighted", "binomial", "poisson", "shuffle",
    "certain", "evenly", "shares", "blend", "sum_of", "min_of", "max_of", "binned",
];

impl Checker<'_> {
    pub(super) fn builtin(&mut self, call: &Expr, name: Name, hint: Option<&Type>) -> Node {
        let span = call.span();
        match name.as_str() {
            "prob" | "expect" | "outcomes" => self.query(call, name),
            "facts" => self.facts(call),
            "known" | "value" | "possible" | "range" => self.question(call, name),
            "uniform" | "chance" | "weighted" | "binomial" | "poisson" | "shuffle" => {
                let mistake = Diagnostic::new(span, format!("`{name}` is a distribution, not a value"));
                self.report(mistake.hint("draw from it with `~`, as in `random x ~ chance(0.5)`"))
            }
            "min" | "max" => self.extreme(call, name, hint),
            other if !BUILTINS.contains(&other) => match Type::built_in(name) {
                Some(ty) => self.values(span, &ty),
                None => self.unknown_name(call, name),
            },
            "pi" | "Bool" if !self.arity(call, name, 0) => Node::unknown(span),
            "pi" => Node::constant(span, from_real(std::f64::consts::PI), Type::Real),
            "Bool" => self.values(span, &Type::Bool),
            "argmin" | "argmax"
                if let [options, keep] = call.args()
                    && keep.op() == Op::Label(Name::new("keep")) =>
            {
                let is_least = name.as_str() == "argmin";
                let mut one =
                    self.primitive(span, if is_least { Primitive::Argmin } else { Primitive::Argmax }, options, None);
                one.args.push(self.expect(&keep.args()[0], &Type::Int));
                Node::apply(
                    span,
                    if is_least { Primitive::Lowest } else { Primitive::Highest },
                    Type::list(one.ty),
                    one.args,
                )
            }
            "binned" if !self.arity(call, name, 2) => Node::unknown(span),
            "binned" => {
                let outcomes = self.expr(&call.args()[0], None);
                let outcomes =
                    self.require(outcomes, |ty| ty.outcome().is_some_and(Type::is_ordered), "a list of outcomes");
                Node::apply(
                    span,
                    Primitive::Binned,
                    outcomes.ty.clone(),
                    [outcomes, self.expect(&call.args()[1], &Type::Int)],
                )
            }
            _ if !self.arity(call, name, 1) => Node::unknown(span),
            "sum" => self.reduce(call, Reducer::Sum, hint),
            "product" => self.reduce(call, Reducer::Product, hint),
            "all" => self.reduce(call, Reducer::All, None),
            "any" => self.reduce(call, Reducer::Any, None),
            "count" => self.count(call),
            other => {
                let primitive = Primitive::named(other).expect("the other built-in functions are primitives");
                self.primitive(span, primitive, &call.args()[0], hint)
            }
        }
    }

    fn primitive(&mut self, span: Span, primitive: Primitive, arg: &Expr, hint: Option<&Type>) -> Node {
        let (ty, operand) = match (primitive, primitive.signature()) {
            (_, Signature::RealToReal) => (Type::Real, self.expect(arg, &Type::Real)),
            (_, Signature::RealToInt) => match self.expr(arg, None) {
                whole if whole.ty.is_int() => return whole,
                number => (Type::Int, self.convert(number, &Type::Real)),
            },
            (Primitive::Abs, _) => {
                let number = self.expr(arg, hint);
                (widened(&number.ty), self.number(number))
            }
            (Primitive::Position, _) => {
                let countable = |ty: &Type| ty.is_finite() || ty.is_int() || ty.is_word();
                let value = self.expr(arg, None);
                (Type::Int, self.require(value, countable, "a `Bool`, a word, or a value of a finite type"))
            }
            (Primitive::ToU32 | Primitive::ToU64, _) => {
                let ty = if primitive == Primitive::ToU32 { Type::U32 } else { Type::U64 };
                let whole = self.expr(arg, matches!(arg.op(), Op::Int(0..)).then_some(&Type::U64));
                (ty, self.require(whole, |ty| ty.is_int() || ty.is_word(), "an `Int` or a word"))
            }
            (Primitive::Len, _) => return length(span, self.list(arg, None)),
            (Primitive::Observations, _) => (Type::Facts, self.expect(arg, &Type::Facts)),
            (Primitive::Mean, _) => (Type::Real, self.expect(arg, &Type::list(Type::Real))),
            (Primitive::Reverse, _) => {
                let list = self.list(arg, hint.map(Type::element));
                (list.ty.clone(), list)
            }
            (Primitive::Sorted | Primitive::Evenly, _) => {
                let list = self.list(arg, hint.map(Type::element));
                let ty = if primitive == Primitive::Sorted {
                    list.ty.clone()
                } else {
                    Type::outcomes(list.ty.element().clone())
                };
                (ty, self.ordered(list))
            }
            (Primitive::Argmin | Primitive::Argmax, _) => {
                let table = self.table(arg, primitive.name(), |this, element| {
                    let value = this.expr(element, None);
                    this.ordered(value)
                });
                (table.ty.paired().0.clone(), table)
            }
            _ => self.on_outcomes(primitive, arg),
        };
        Node::apply(span, primitive, ty, [operand])
    }

    /// The pairs of `x` and `e` that `e for x in xs` makes.
    pub(super) fn table(&mut self, arg: &Expr, name: &str, value: impl FnOnce(&mut Self, &Expr) -> Node) -> Node {
        let fors = || arg.args()[1].args().iter().filter(|clause| clause.op() == Op::For).count();
        if !arg.is_generator() || fors() != 1 {
            return self.fail(
                arg.span(),
                format!("`{name}` takes a generator with one `for`, as in `{name}(f(x) for x in xs)`"),
            );
        }
        self.generator(arg, Reducer::Collect, |this, element, variables| {
            vec![variables[0].clone(), value(this, element)]
        })
    }

    fn reduce(&mut self, call: &Expr, reducer: Reducer, hint: Option<&Type>) -> Node {
        let (span, arg, hint) = (call.span(), &call.args()[0], hint.filter(|ty| ty.is_word()));
        let admit = |this: &mut Self, element: Node| match reducer.operation() {
            Some(_) => this.number(element),
            None => this.convert(element, &Type::Bool),
        };
        if arg.op() == Op::Generator {
            let node = self.generator(arg, reducer, |this, element, _| {
                let element = this.expr(element, hint);
                vec![admit(this, element)]
            });
            return Node { span, ..node };
        }
        let list = self.list(arg, hint);
        let slot = self.bind_hidden(list.ty.element().clone());
        let element = admit(self, Node::new(arg.span(), Kind::Local(slot), list.ty.element().clone(), []));
        self.locals.truncate(slot);
        let ty = match (&element.ty, reducer.operation()) {
            (_, None) => Type::Bool,
            (Type::Unknown, _) => Type::Int,
            (ty, _) => widened(ty),
        };
        let each = Loop { reducer, clauses: vec![Clause::For(slot, list)], yields: vec![element] };
        Node::new(span, Kind::Loop(Box::new(each)), ty, [])
    }

    fn count(&mut self, call: &Expr) -> Node {
        let (span, mut list) = (call.span(), self.list(&call.args()[0], None));
        let counts_variable = matches!(&list.kind, Kind::Loop(each) if matches!(each.yields[0].kind, Kind::Local(_)));
        let filters = matches!(&list.kind, Kind::Loop(each) if each.clauses.iter().any(|clause| matches!(clause, Clause::Filter(_))));
        if *list.ty.element() == Type::Bool && !(counts_variable && filters) {
            let mistake = Diagnostic::new(span, "`count` counts elements, true and false alike");
            return self.report(mistake.hint("to count where a condition holds, write `count(x for x in xs if c)`"));
        }
        match &mut list.kind {
            Kind::Loop(each) if counts_variable => {
                (each.reducer, each.yields) = (Reducer::Sum, vec![Node::constant(span, 1, Type::Int)]);
                Node { ty: Type::Int, ..list }
            }
            _ => length(span, list),
        }
    }

    fn extreme(&mut self, call: &Expr, name: Name, hint: Option<&Type>) -> Node {
        let span = call.span();
        let (of_list, of_two) = match name.as_str() {
            "min" => (Primitive::Least, Primitive::Min),
            _ => (Primitive::Greatest, Primitive::Max),
        };
        let (list, default) = match call.args() {
            [] => return self.fail(span, format!("`{name}` takes a list, a generator, or several values")),
            [list] => (list, None),
            [list, default] if default.op() == Op::Label(Name::new("default")) => (list, Some(&default.args()[0])),
            values => {
                let (ty, values) = self.alike(values, hint, Self::expr);
                if values.len() > LONGEST_CHAIN {
                    let list = Node::apply(span, Primitive::List, Type::list(ty.clone()), values);
                    return self.ordered(Node::apply(span, of_list, ty, [list]));
                }
                let best = values.into_iter().reduce(|best, next| Node::apply(span, of_two, ty.clone(), [best, next]));
                return self.ordered(best.expect("there are several values"));
            }
        };
        let list = self.list(list, hint);
        let list = self.ordered(list);
        let default = default.map(|default| self.expr(default, Some(list.ty.element())));
        let element = list.ty.element();
        let ty = default.as_ref().and_then(|default| element.join(&default.ty)).unwrap_or_else(|| element.clone());
        let mut operands = vec![self.convert(list, &Type::list(ty.clone()))];
        operands.extend(default.map(|default| self.convert(default, &ty)));
        Node::apply(span, of_list, ty, operands)
    }
}

/// The length of a list. That of a range is worked out, as the range may be too long to list.
fn length(span: Span, list: Node) -> Node {
    if list.as_range().is_none() {
        return Node::apply(span, Primitive::Len, Type::Int, [list]);
    }
    let apply = |primitive, operands: Vec<Node>| Node::apply(span, primitive, Type::Int, operands);
    let int = |int| Node::constant(span, int, Type::Int);
    let gap = apply(Primitive::Subtract, list.args.into_iter().rev().collect());
    apply(Primitive::Max, vec![apply(Primitive::Add, vec![gap, int(1)]), int(0)])
}
