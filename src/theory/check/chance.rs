//! Checks what speaks of chance: instances, draws, queries, facts and lists of outcomes.

use std::sync::Arc;

use itertools::Itertools;

use super::Checker;
use super::operators::widened;
use crate::syntax::{Binary, Diagnostic, Expr, Name, Op, Unary};
use crate::theory::{
    Distribution, Given, Kind, Node, Primitive, Query, QueryKind, Question, Reducer, Symbol, Type, VariableId,
};

/// Something said of one instance: `x == v`, `x in vs`, `x := v`, `x` or `not x`.
struct Entry<'e> {
    question: Question,
    variable: VariableId,
    instance: &'e Expr,
    operand: Expr,
}

impl Checker<'_> {
    pub(super) fn instance(&mut self, expr: &Expr, id: VariableId) -> Node {
        let variable = self.theory.variable(id);
        let args = self.arguments(expr, variable.name, &variable.parameters);
        if !self.in_world {
            let mistake =
                Diagnostic::new(expr.span(), format!("`{}` is random, and has no one value here", variable.name));
            return self.report(
                mistake.hint("ask about it inside `prob(...)` or `expect(...)`, or bind its value with `let`"),
            );
        }
        self.instances_read += 1;
        Node::new(expr.span(), Kind::Instance(id), variable.ty.clone(), args)
    }

    fn variable_of(&self, expr: &Expr) -> Option<VariableId> {
        let Op::Name(name) = expr.op() else { return None };
        self.theory.variable_id(name).filter(|_| self.local(expr.op()).is_none())
    }

    /// The name of the built-in function that `expr` calls.
    fn builtin_of(&self, expr: &Expr) -> Option<Name> {
        match expr.op() {
            Op::Builtin(name) => Some(name),
            Op::Name(name) if self.local(expr.op()).is_none() && self.theory.symbol(name).is_none() => Some(name),
            _ => None,
        }
    }

    /// Checks an expression that may be a distribution, or have one in the branches of `if` and the body of `let`.
    pub(super) fn drawn(&mut self, expr: &Expr, hint: Option<&Type>) -> Node {
        let span = expr.span();
        let Some(name) = self.builtin_of(expr) else {
            return match expr.op() {
                Op::If => self.conditional(expr, hint, Self::drawn),
                Op::Let => self.binding(expr, hint, Self::drawn),
                _ => self.expr(expr, hint),
            };
        };
        let draw =
            |distribution, ty: &Type, args: Vec<Node>| Node::new(span, Kind::Draw(distribution), ty.clone(), args);
        match (name.as_str(), expr.args(), hint) {
            ("uniform", [], Some(ty)) => draw(Distribution::Uniform, ty, vec![self.values(span, ty)]),
            ("uniform", [], None) => self.fail(span, "a bare `uniform` needs the variable's type to be declared"),
            ("uniform", [list], _) => {
                let list = self.list(list, hint);
                draw(Distribution::Uniform, &list.ty.element().clone(), vec![list])
            }
            ("chance", [p], _) => draw(Distribution::Chance, &Type::Bool, vec![self.expect(p, &Type::Real)]),
            ("weighted", [_, ..], _) => {
                let weights = self.weights(expr);
                draw(Distribution::Weighted, &weights.ty.paired().0.clone(), vec![weights])
            }
            ("binomial", [n, p], _) => {
                draw(Distribution::Binomial, &Type::Int, vec![self.expect(n, &Type::Int), self.expect(p, &Type::Real)])
            }
            ("poisson", [mean, counts], _) => {
                let args = vec![self.expect(mean, &Type::Real), self.expect(counts, &Type::list(Type::Int))];
                draw(Distribution::Poisson, &Type::Int, args)
            }
            ("poisson", [mean], Some(ty @ (Type::Range(_) | Type::Unknown))) => {
                draw(Distribution::Poisson, ty, vec![self.expect(mean, &Type::Real), self.values(span, ty)])
            }
            ("poisson", [_], _) => self.fail(span, "`poisson` is cut to a range: declare one as the variable's type"),
            ("shuffle", ..) => self.fail(span, "`shuffle` must be the whole definition of a variable"),
            (other @ ("uniform" | "chance" | "weighted" | "binomial" | "poisson"), ..) => {
                self.arity(expr, name, if other == "binomial" { 2 } else { 1 });
                Node::unknown(span)
            }
            _ => self.expr(expr, hint),
        }
    }

    /// Checks the definition of a drawn variable that has these parameters.
    pub(super) fn draw_of(&mut self, body: &Expr, parameters: &super::Scope, hint: Option<&Type>) -> Node {
        let name = Name::new("shuffle");
        if self.builtin_of(body) != Some(name) {
            return self.drawn(body, hint);
        }
        if !self.arity(body, name, 1) {
            return Node::unknown(body.span());
        }
        let (free, list) = (body.free(), self.with_world(false, |this| this.list(&body.args()[0], hint)));
        match parameters.iter().find(|own| free.contains(&own.0) || !own.1.is_finite()) {
            Some((_, ty)) if ty.is_finite() => {
                self.fail(list.span, "all instances are dealt from one list, so it cannot depend on a parameter")
            }
            Some((_, ty)) => self
                .fail(body.span(), format!("the parameters of a shuffled variable must be finite, and `{ty}` is not")),
            None => Node::new(body.span(), Kind::Draw(Distribution::Shuffle), list.ty.element().clone(), vec![list]),
        }
    }

    fn weights(&mut self, call: &Expr) -> Node {
        let label = |arg: &Expr| if let Op::Label(name) = arg.op() { Some(name) } else { None };
        let Some(names) = call.args().iter().map(label).collect::<Option<Vec<_>>>() else {
            self.arity(call, Name::new("weighted"), 1);
            return self.table(&call.args()[0], "weighted", |this, weight| this.expect(weight, &Type::Real));
        };
        if let Some(again) = names.iter().duplicates().next() {
            return self.fail(call.span(), format!("`{again}` is given two weights"));
        }
        let values = names.iter().zip(call.args()).map(|(&name, arg)| match self.theory.symbol(name) {
            Some(Symbol::EnumValue(ty, position)) => Node::constant(arg.span(), *position as u64, ty.clone()),
            _ => {
                let mistake = Diagnostic::new(arg.span(), format!("`{name}` is not a value of an enumeration"));
                self.report(mistake.suggest(name.as_str(), self.theory.names()))
            }
        });
        let values = values.collect();
        let (ty, values) = self.unify(values);
        let weights = call.args().iter().map(|arg| self.expect(&arg.args()[0], &Type::Real));
        let pairs = values.into_iter().interleave(weights).collect_vec();
        Node::apply(call.span(), Primitive::List, Type::Pairs(Arc::new((ty, Type::Real))), pairs)
    }

    pub(super) fn query(&mut self, call: &Expr, name: Name) -> Node {
        let span = call.span();
        let (args, samples) = match call.args() {
            [args @ .., last] if last.op() == Op::Label(Name::new("samples")) => (args, Some(&last.args()[0])),
            args => (args, None),
        };
        let samples = samples.map(|count| self.with_world(false, |this| this.expect(count, &Type::Int)));
        let (body, givens) = match args {
            [body] => (body, &[][..]),
            [body, givens] if givens.op() == Op::Givens => (body, givens.args()),
            _ => {
                return self
                    .fail(span, format!("`{name}` takes one expression, and then any givens: `{name}(e given g)`"));
            }
        };
        let outside = self.instances_read;
        let body = self.with_world(true, |this| this.drawn(body, None));
        let (kind, ty, body) = match name.as_str() {
            "prob" => (QueryKind::Prob, Type::Real, self.convert(body, &Type::Bool)),
            "expect" => (QueryKind::Expect, Type::Real, self.convert(body, &Type::Real)),
            "sample" => (QueryKind::Outcomes, Type::outcomes(body.ty.clone()), body),
            _ => (QueryKind::Outcomes, Type::outcomes(body.ty.clone()), self.ordered(body)),
        };
        let givens = givens.iter().map(|given| self.given(given)).collect();
        self.instances_read = outside;
        Node::new(span, Kind::Query(Box::new(Query { kind, body, givens, samples })), ty, [])
    }

    fn given(&mut self, given: &Expr) -> Given {
        // An undefined variable has no values of its own to filter, so an entry about it has to supply them.
        let supplies = |entry: &Entry| {
            let fixed = |expr: &Expr| expr.subterms().all(|part| self.variable_of(part).is_none());
            self.theory.variable(entry.variable).definition.is_none()
                && entry.instance.args().iter().all(fixed)
                && fixed(&entry.operand)
        };
        if given.op() == Op::Set || self.entry(given).is_some_and(|entry| supplies(&entry)) {
            let entry = self.part_of_facts(given);
            return Given::Facts(Node::apply(given.span(), Primitive::Facts, Type::Facts, [entry]));
        }
        let before = self.instances_read;
        let node = self.with_world(true, |this| this.expr(given, None));
        match node.ty {
            Type::Facts if self.instances_read > before => {
                Given::Facts(self.fail(node.span, "given facts cannot be random"))
            }
            Type::Facts => Given::Facts(node),
            _ => Given::Holds(self.require(node, |ty| *ty == Type::Bool, "a `Bool` or `Facts`")),
        }
    }

    fn entry<'e>(&self, expr: &'e Expr) -> Option<Entry<'e>> {
        let truth = |truth| Expr::at(expr.span(), Op::Bool(truth), Vec::new());
        let (question, instance, operand) = match (expr.op(), expr.args()) {
            (Op::Set, [instance, value]) => (Question::Set, instance, value.clone()),
            (Op::Binary(Binary::In), [instance, values]) => (Question::Among, instance, values.clone()),
            (Op::Binary(Binary::Equal), [value, instance]) if self.variable_of(value).is_none() => {
                (Question::Equals, instance, value.clone())
            }
            (Op::Binary(Binary::Equal), [instance, value]) => (Question::Equals, instance, value.clone()),
            (Op::Unary(Unary::Not), [instance]) => (Question::Equals, instance, truth(false)),
            _ => (Question::Equals, expr, truth(true)),
        };
        Some(Entry { question, variable: self.variable_of(instance)?, instance, operand })
    }

    pub(super) fn facts(&mut self, call: &Expr) -> Node {
        let parts = call.args().iter().map(|part| self.part_of_facts(part)).collect_vec();
        Node::apply(call.span(), Primitive::Facts, Type::Facts, parts)
    }

    /// An entry, a `Facts` value, or a list of them.
    fn part_of_facts(&mut self, part: &Expr) -> Node {
        self.with_world(false, |this| {
            if part.is_generator() {
                return this.generator(part, Reducer::Collect, |this, element, _| vec![this.part_of_facts(element)]);
            }
            if let Some(entry) = this.entry(part) {
                let ty = &this.theory.variable(entry.variable).ty;
                let wanted = if entry.question == Question::Among { Type::list(ty.clone()) } else { ty.clone() };
                let operand = this.expect(&entry.operand, &wanted);
                let node = this.ask(entry.question, entry.variable, entry.instance, Some(operand), Type::Facts);
                return Node { span: part.span(), ..node };
            }
            if part.op() == Op::Set {
                return this.not_an_instance(&part.args()[0]);
            }
            let node = this.expr(part, None);
            let is_facts = |ty: &Type| *ty == Type::Facts || *ty.element() == Type::Facts;
            this.require(node, is_facts, "`Facts`, or an entry such as `x == v`, `x in vs` or `x := v`")
        })
    }

    fn not_an_instance(&mut self, expr: &Expr) -> Node {
        let mistake = Diagnostic::new(expr.span(), "expected a random variable, with its arguments");
        let variables = self.theory.variables.iter().map(|variable| variable.name.as_str());
        match expr.op() {
            Op::Name(name) if matches!(self.theory.symbol(name), Some(Symbol::Broken)) => Node::unknown(expr.span()),
            Op::Name(name) => self.report(mistake.suggest(name.as_str(), variables)),
            _ => self.report(mistake),
        }
    }

    fn ask(&mut self, question: Question, id: VariableId, instance: &Expr, operand: Option<Node>, ty: Type) -> Node {
        let variable = self.theory.variable(id);
        let mut args = self.arguments(instance, variable.name, &variable.parameters);
        args.extend(operand);
        Node::new(instance.span(), Kind::Ask(question, id), ty, args)
    }

    pub(super) fn question(&mut self, call: &Expr, name: Name) -> Node {
        let (instance, givens) = match (name.as_str(), call.args()) {
            ("range", [instance]) => (instance, None),
            ("range", _) => {
                return self.fail(call.span(), "`range` takes one random variable; integers are listed by `a..b`");
            }
            (_, [instance, givens]) if givens.op() == Op::Givens => (instance, Some(givens)),
            _ => return self.fail(call.span(), format!("`{name}` is written `{name}(x given facts)`")),
        };
        let Some(id) = self.variable_of(instance) else { return self.not_an_instance(instance) };
        let facts = givens.map(|givens| {
            let mut facts = self.facts(givens);
            let is_whole = |part: &Node| part.ty == Type::Facts && !matches!(part.kind, Kind::Ask(..));
            if matches!(facts.args.as_slice(), [only] if is_whole(only)) { facts.args.remove(0) } else { facts }
        });
        let ty = &self.theory.variable(id).ty;
        let (question, ty) = match name.as_str() {
            "known" => (Question::Known, Type::Bool),
            "value" => (Question::Value, ty.clone()),
            "possible" => (Question::Possible, Type::list(ty.clone())),
            _ => (Question::Range, Type::list(ty.clone())),
        };
        Node { span: call.span(), ..self.ask(question, id, instance, facts, ty) }
    }

    /// The result type and the operand of a function that makes a list of outcomes.
    pub(super) fn on_outcomes(&mut self, primitive: Primitive, arg: &Expr) -> (Type, Node) {
        const WANTED: &str = "a list of outcomes";
        let is_outcomes = |ty: &Type| ty.outcome().is_some_and(Type::is_ordered);
        let operand = match primitive {
            Primitive::Certain => self.expr(arg, None),
            Primitive::Shares => self.table(arg, "shares", |this, weight| this.expect(weight, &Type::Real)),
            Primitive::Blend => self.table(arg, "blend", |this, part| {
                let part = this.expr(part, None);
                this.require(part, is_outcomes, WANTED)
            }),
            _ => self.list(arg, None),
        };
        let (first, second) = operand.ty.paired();
        let value = match primitive {
            Primitive::Certain => Some(&operand.ty),
            Primitive::Shares => Some(first),
            Primitive::Blend => second.outcome().filter(|_| is_outcomes(&Type::list(first.clone()))),
            Primitive::SumOf => operand.ty.element().outcome().filter(|ty| ty.is_number()),
            _ => operand.ty.element().outcome(),
        };
        match value.filter(|ty| ty.is_ordered()) {
            Some(ty) if primitive == Primitive::SumOf => (Type::outcomes(widened(ty)), operand),
            Some(ty) => (Type::outcomes(ty.clone()), operand),
            None if !self.mistakes.is_empty() => (Type::Unknown, operand),
            None => {
                (Type::Unknown, self.fail(arg.span(), format!("`{}` cannot make outcomes from this", primitive.name())))
            }
        }
    }
}
