//! Checks literals, names, records, lists and generators.

use std::sync::Arc;

use itertools::Itertools;

use super::{BUILTINS, Checker, too_large};
use crate::syntax::{Diagnostic, Expr, MAX_MISTAKES, Name, Op, Span, plural};
use crate::theory::{Clause, Kind, Loop, Node, Primitive, Record, Reducer, Symbol, Type, Word};

/// Whether `expr` takes its type from its surroundings, so that it is best checked after its neighbour.
pub fn is_adaptable(expr: &Expr) -> bool {
    match expr.op() {
        Op::Int(_) | Op::Record => true,
        Op::List | Op::Unary(_) | Op::Binary(_) => expr.args().iter().rev().all(is_adaptable),
        Op::If => expr.args()[1..].iter().all(is_adaptable),
        _ => false,
    }
}

impl Checker<'_> {
    /// Checks `expr`. The `hint` settles the type of literals, and is not enforced.
    pub(super) fn expr(&mut self, expr: &Expr, hint: Option<&Type>) -> Node {
        if self.mistakes.len() > MAX_MISTAKES {
            return Node::unknown(expr.span());
        }
        let node = self.by_operator(expr, hint);
        if expr.args().is_empty() || node.ty.is_small() { node } else { self.report(too_large(node.span)) }
    }

    fn by_operator(&mut self, expr: &Expr, hint: Option<&Type>) -> Node {
        let (span, args) = (expr.span(), expr.args());
        match expr.op() {
            Op::Int(int) => self.integer(span, int, hint),
            Op::Real(bits) => Node::constant(span, bits, Type::Real),
            Op::Bool(truth) => Node::constant(span, truth.into(), Type::Bool),
            Op::Name(name) | Op::Local(name, _) => self.name(expr, name, hint),
            Op::Builtin(name) => self.builtin(expr, name, hint),
            Op::Unary(operator) => self.unary(expr, operator, hint),
            Op::Binary(operator) => self.binary(expr, operator, hint),
            Op::If => self.conditional(expr, hint, Self::expr),
            Op::Let => self.binding(expr, hint, Self::expr),
            Op::Field(name) => self.field(expr, name),
            Op::Index => {
                let (list, index) = (self.list(&args[0], hint), self.expect(&args[1], &Type::Int));
                Node::apply(span, Primitive::Index, list.ty.element().clone(), [list, index])
            }
            Op::List => {
                let (ty, items) = self.alike(args, hint.map(Type::element), Self::expr);
                Node::apply(span, Primitive::List, Type::list(ty), items)
            }
            Op::Record => self.record(expr, hint),
            Op::Generator | Op::Comprehension => self.generator(expr, Reducer::Collect, |this, element, _| {
                vec![this.expr(element, hint.map(Type::element))]
            }),
            Op::Hole(_) | Op::Context => self.fail(span, "holes belong in `.rules` files"),
            Op::Label(name) => self.fail(span, format!("there is no argument called `{name}` here")),
            Op::Givens => {
                self.fail(span, "`given` belongs in `prob`, `expect`, `outcomes`, `known`, `value` and `possible`")
            }
            Op::Set => self.fail(span, "`:=` belongs after `given`, or in `facts`"),
            Op::Clauses | Op::For | Op::Filter => self.fail(span, "this clause is not in a generator"),
        }
    }

    fn integer(&mut self, span: Span, int: i128, hint: Option<&Type>) -> Node {
        let (ty, fits) = match hint {
            Some(Type::U32) => (Type::U32, (i128::from(i32::MIN)..=u32::MAX.into()).contains(&int)),
            Some(Type::U64) => (Type::U64, int >= i64::MIN.into()),
            _ => (Type::Int, i64::try_from(int).is_ok()),
        };
        if !fits {
            return self.fail(span, format!("{int} does not fit the type `{ty}`"));
        }
        Node::constant(span, if ty == Type::U32 { (int as u32).into() } else { int as Word }, ty)
    }

    /// Checks expressions that must have one type, and converts them to it.
    pub(super) fn alike(
        &mut self,
        exprs: &[Expr],
        hint: Option<&Type>,
        check: fn(&mut Self, &Expr, Option<&Type>) -> Node,
    ) -> (Type, Vec<Node>) {
        let nodes = self.together(exprs, hint, check);
        self.unify(nodes)
    }

    /// Checks expressions so that literals among them take the type of the others.
    pub(super) fn together(
        &mut self,
        exprs: &[Expr],
        hint: Option<&Type>,
        check: fn(&mut Self, &Expr, Option<&Type>) -> Node,
    ) -> Vec<Node> {
        let leader = exprs.iter().position(|expr| !is_adaptable(expr)).unwrap_or(0);
        let Some(first) = exprs.get(leader).map(|expr| check(self, expr, hint)) else { return Vec::new() };
        let hint = hint.filter(|ty| **ty != Type::Unknown && !(ty.is_word() && first.ty.is_int())).unwrap_or(&first.ty);
        let others = exprs.iter().enumerate().filter(|(index, _)| *index != leader);
        let mut nodes = others.map(|(_, expr)| check(self, expr, Some(hint))).collect_vec();
        nodes.insert(leader, first);
        nodes
    }

    pub(super) fn conditional(
        &mut self,
        expr: &Expr,
        hint: Option<&Type>,
        check: fn(&mut Self, &Expr, Option<&Type>) -> Node,
    ) -> Node {
        let condition = self.expect(&expr.args()[0], &Type::Bool);
        let (ty, mut parts) = self.alike(&expr.args()[1..], hint, check);
        parts.insert(0, condition);
        Node::new(expr.span(), Kind::If, ty, parts)
    }

    pub(super) fn binding(
        &mut self,
        expr: &Expr,
        hint: Option<&Type>,
        check: fn(&mut Self, &Expr, Option<&Type>) -> Node,
    ) -> Node {
        let value = self.expr(&expr.args()[1], None);
        let slot = self.bind(expr.args()[0].op(), value.ty.clone());
        let body = check(self, &expr.args()[2], hint);
        self.locals.truncate(slot);
        Node::new(expr.span(), Kind::Let(slot), body.ty.clone(), [value, body])
    }

    fn name(&mut self, expr: &Expr, name: Name, hint: Option<&Type>) -> Node {
        let (span, theory) = (expr.span(), self.theory);
        let value = match (self.local(expr.op()), theory.symbol(name).filter(|_| expr.op() == Op::Name(name))) {
            (Some(slot), _) => Node::new(span, Kind::Local(slot), self.locals[slot].1.clone(), []),
            (_, Some(Symbol::Const(id))) => self.constant(span, *id),
            (_, Some(Symbol::EnumValue(ty, position))) => Node::constant(span, *position as Word, ty.clone()),
            (_, Some(Symbol::Type(_, Some(values)))) => self.constant(span, *values),
            (_, Some(Symbol::Type(ty, None))) => self.values(span, ty),
            (_, Some(Symbol::Broken)) => return Node::unknown(span),
            (_, Some(Symbol::Function(id))) => {
                let function = theory.function(*id);
                let args = self.arguments(expr, name, &function.parameters);
                return Node::new(span, Kind::Call(*id), function.result.clone(), args);
            }
            (_, Some(Symbol::Variable(id))) => return self.instance(expr, *id),
            (_, None) if expr.op() == Op::Name(name) => return self.builtin(expr, name, hint),
            (_, None) => return self.unknown_name(expr, name),
        };
        if expr.args().is_empty() {
            return value;
        }
        let mistake = Diagnostic::new(span, format!("`{name}` is not a function"));
        self.report(match value.ty {
            _ if BUILTINS.contains(&name.as_str()) => mistake.hint(format!("it hides `builtin.{name}`")),
            Type::List(_) => mistake.hint(format!("an element of a list is `{name}[i]`")),
            _ => mistake,
        })
    }

    pub(super) fn unknown_name(&mut self, expr: &Expr, name: Name) -> Node {
        let locals = self
            .locals
            .iter()
            .filter_map(|local| if let Op::Name(name) = local.0 { Some(name.as_str()) } else { None });
        let known = locals.chain(self.theory.names()).chain(BUILTINS).chain(["true", "false"]).collect_vec();
        for arg in expr.args().iter().filter(|arg| !matches!(arg.op(), Op::Givens | Op::Label(_) | Op::Set)) {
            self.with_world(true, |this| this.expr(arg, None));
        }
        let span = Span { end: expr.span().end.min(expr.span().start + name.as_str().len() as u32), ..expr.span() };
        self.report(Diagnostic::new(span, format!("unknown name `{name}`")).suggest(name.as_str(), known))
    }

    fn constant(&self, span: Span, id: crate::theory::ConstId) -> Node {
        Node::new(span, Kind::Const(id), self.theory.consts[id.0].ty.clone(), [])
    }

    /// The list of a finite type's values.
    pub(super) fn values(&mut self, span: Span, ty: &Type) -> Node {
        let list = Type::list(ty.clone());
        match ty {
            Type::Range(range) => {
                let bound = |end: usize| match range.written[end].op() {
                    Op::Int(int) => Node::constant(span, int as Word, Type::Int),
                    _ => self.constant(span, range.bounds[end]),
                };
                Node::apply(span, Primitive::Range, list, [bound(0), bound(1)])
            }
            Type::Unknown => Node::unknown(span),
            _ if ty.is_finite() => Node::new(span, Kind::Apply(Primitive::Values), list, []),
            _ => self.fail(span, format!("`{ty}` is not a finite type, so its values cannot be listed")),
        }
    }

    /// The arguments of `call`, one for each parameter even where there is a mistake.
    pub(super) fn arguments(&mut self, call: &Expr, name: Name, parameters: &[(Name, Type)]) -> Vec<Node> {
        if !self.arity(call, name, parameters.len()) {
            return parameters.iter().map(|_| Node::unknown(call.span())).collect();
        }
        call.args().iter().zip(parameters).map(|(arg, (_, ty))| self.expect(arg, ty)).collect()
    }

    pub(super) fn arity(&mut self, call: &Expr, name: Name, count: usize) -> bool {
        let given = call.args().len();
        if given != count {
            self.fail(call.span(), format!("`{name}` takes {}, but is given {given}", plural(count, "argument")));
        }
        given == count
    }

    fn field(&mut self, expr: &Expr, name: Name) -> Node {
        let owner = self.expr(&expr.args()[0], None);
        let fields = match &owner.ty {
            Type::Unknown => return owner,
            Type::Record(record) => record.fields.as_slice(),
            _ => &[],
        };
        match fields.iter().position(|field| field.0 == name) {
            Some(index) => Node::new(expr.span(), Kind::Field(index), fields[index].1.clone(), [owner]),
            None => {
                let mistake = Diagnostic::new(expr.span(), format!("`{}` has no field `{name}`", owner.ty));
                self.report(mistake.suggest(name.as_str(), fields.iter().map(|field| field.0.as_str())))
            }
        }
    }

    fn record(&mut self, expr: &Expr, hint: Option<&Type>) -> Node {
        let label =
            |field: &Expr| if let Op::Label(name) = field.op() { name } else { unreachable!("a record holds labels") };
        let names = expr.args().iter().map(label).collect_vec();
        if let Some(again) = names.iter().duplicates().next() {
            return self.fail(expr.span(), format!("the field `{again}` is given twice"));
        }
        if names.len() >= Type::MAX_PARTS {
            return self.report(too_large(expr.span()));
        }
        let position = |name: Name| names.iter().position(|own| *own == name);
        let has_these_fields = |record: &&Arc<Record>| {
            record.fields.len() == names.len() && record.fields.iter().all(|field| position(field.0).is_some())
        };
        let declared = hint.into_iter().chain(&self.theory.records);
        let records = declared.filter_map(|ty| if let Type::Record(record) = ty { Some(record) } else { None });
        let records = records.filter(has_these_fields).collect_vec();

        let hinted = |name| records.first()?.fields.iter().find(|field| field.0 == name).map(|field| &field.1);
        let values = expr.args().iter().map(|field| self.expr(&field.args()[0], hinted(label(field)))).collect_vec();
        let value = |name| &values[position(name).expect("the record has these fields")];
        let fits =
            |record: &&&Arc<Record>| record.fields.iter().all(|(name, ty)| value(*name).ty.conversion_to(ty).is_some());
        let record = match records.iter().find(fits).or(records.first()) {
            Some(record) => Arc::clone(record),
            None => Arc::new(Record {
                name: None,
                fields: names.iter().map(|&name| (name, value(name).ty.clone())).collect(),
            }),
        };
        let fields = record.fields.iter().map(|(name, ty)| self.convert(value(*name).clone(), ty)).collect_vec();
        Node::apply(expr.span(), Primitive::Record, Type::Record(record), fields)
    }

    /// Makes a loop of a generator. `yields` is given the element and the variables of the `for` clauses.
    pub(super) fn generator(
        &mut self,
        expr: &Expr,
        reducer: Reducer,
        yields: impl FnOnce(&mut Self, &Expr, &[Node]) -> Vec<Node>,
    ) -> Node {
        let (outer, span) = (self.locals.len(), expr.span());
        let (mut clauses, mut variables) = (Vec::new(), Vec::new());
        for clause in expr.args()[1].args() {
            clauses.push(match (clause.op(), clause.args()) {
                (Op::For, [variable, list]) => {
                    let list = self.list(list, None);
                    let slot = self.bind(variable.op(), list.ty.element().clone());
                    variables.push(Node::new(variable.span(), Kind::Local(slot), list.ty.element().clone(), []));
                    Clause::For(slot, list)
                }
                (Op::Filter, [condition]) => Clause::Filter(self.expect(condition, &Type::Bool)),
                _ => Clause::Filter(self.expr(clause, None)),
            });
        }
        let yields = yields(self, &expr.args()[0], &variables);
        self.locals.truncate(outer);
        let ty = match (reducer, yields.as_slice()) {
            (Reducer::Collect, [first, second]) => Type::Pairs(Arc::new((first.ty.clone(), second.ty.clone()))),
            (Reducer::Collect, _) => Type::list(yields[0].ty.clone()),
            (Reducer::All | Reducer::Any, _) => Type::Bool,
            _ => super::operators::widened(&yields[0].ty),
        };
        Node::new(span, Kind::Loop(Box::new(Loop { reducer, clauses, yields })), ty, [])
    }
}
