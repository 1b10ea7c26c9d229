//! What a right side can ask of the theory: definitions, ranges, weights and constants.

use super::parts::is_used_sealed;
use super::{Fresh, Resolver, Rewriter, generator, substitute};
use crate::syntax::{Binary, Definition, Expr, Name, Op, Scoped};
use crate::theory::Type;

/// The most values of an enumeration that `some` offers.
const MAX_CONSTANTS: usize = 4;

fn int(int: i128) -> Expr {
    Expr::leaf(Op::Int(int))
}

impl<'t> Rewriter<'t> {
    fn resolve(&self, written: &Expr, bound: Vec<(Op, Expr)>, fresh: &mut Fresh) -> Expr {
        Resolver { theory: Some(self.theory), fresh, bound }.visit(written)
    }

    /// The definition of the function or variable that `call` names, and then its `also` and `approx` ones.
    pub(super) fn definitions(&self, call: &Expr) -> Vec<&'t Definition> {
        let Op::Name(name) = call.op() else { return Vec::new() };
        let all = self.theory.definition(name).into_iter().chain(self.theory.alternatives(name));
        // The instances of a shuffle depend on each other, which no one of their definitions would say.
        all.filter(|definition| definition.body.as_ref().is_some_and(|body| !self.is_shuffle(body))).collect()
    }

    fn is_shuffle(&self, body: &Expr) -> bool {
        let name = Name::new("shuffle");
        body.op() == Op::Builtin(name) || body.op() == Op::Name(name) && self.theory.symbol(name).is_none()
    }

    /// The body of `definition` for the arguments of `call`.
    pub(super) fn unfold(&self, call: &Expr, definition: &Definition, fresh: &mut Fresh) -> Option<Expr> {
        let parameters: Vec<_> =
            definition.parameters.iter().map(|own| (own.variable.op(), fresh.like(&own.variable))).collect();
        let mut body =
            self.resolve(definition.body.as_ref().filter(|body| !self.is_shuffle(body))?, parameters.clone(), fresh);
        if let Some(variable) = self.variable(call) {
            body = self.spell_out_draws(&body, &variable.ty, fresh)?;
        }
        let mut replacements = Vec::new();
        for ((_, parameter), arg) in parameters.into_iter().zip(call.args()).rev() {
            // A random argument would be drawn again inside a query, so there only its value may go in.
            if !self.is_fixed(arg) && is_used_sealed(&body, &parameter) {
                body = Expr::new(Op::Let, [parameter, arg.clone(), body]);
            } else {
                replacements.push((parameter.op(), arg.clone()));
            }
        }
        Some(substitute(&body, replacements, fresh))
    }

    /// Writes into each draw what it takes from its variable's declared type, and makes named weights a generator.
    fn spell_out_draws(&self, body: &Expr, ty: &Type, fresh: &mut Fresh) -> Option<Expr> {
        Some(match (body.op(), body.args()) {
            (Op::If, [condition, then, otherwise]) => body.with_args([
                condition.clone(),
                self.spell_out_draws(then, ty, fresh)?,
                self.spell_out_draws(otherwise, ty, fresh)?,
            ]),
            (Op::Let, [variable, value, rest]) => {
                body.with_args([variable.clone(), value.clone(), self.spell_out_draws(rest, ty, fresh)?])
            }
            (_, []) if body.is_builtin("uniform") => body.with_args([self.values(ty, fresh)?]),
            (_, [mean]) if body.is_builtin("poisson") => body.with_args([mean.clone(), self.values(ty, fresh)?]),
            (_, labels @ [first, ..]) if body.is_builtin("weighted") && first.op() != Op::Generator => {
                let name = |label: &Expr| {
                    Expr::leaf(if let Op::Label(name) = label.op() { Op::Name(name) } else { label.op() })
                };
                let value = fresh.local(Name::new("v"));
                let (last, others) = labels.split_last()?;
                let weight = others.iter().rev().fold(last.args()[0].clone(), |otherwise, label| {
                    Expr::new(
                        Op::If,
                        [Expr::binary(Binary::Equal, value.clone(), name(label)), label.args()[0].clone(), otherwise],
                    )
                });
                body.with_args([generator(weight, value, Expr::new(Op::List, labels.iter().map(name)))])
            }
            _ => body.clone(),
        })
    }

    /// A term for the list of a finite type's values.
    pub(super) fn values(&self, ty: &Type, fresh: &mut Fresh) -> Option<Expr> {
        match ty {
            Type::Range(range) if range.name.is_none() => {
                Some(self.resolve(&Expr::new(Op::Binary(Binary::Range), range.written.clone()), Vec::new(), fresh))
            }
            Type::Record(record) if record.name.is_none() => {
                let variables: Vec<_> = record.fields.iter().map(|field| fresh.local(field.0)).collect();
                let fields = record.fields.iter().zip(&variables);
                let clauses = fields
                    .clone()
                    .map(|((_, ty), variable)| Some(Expr::new(Op::For, [variable.clone(), self.values(ty, fresh)?])));
                let element = Expr::new(
                    Op::Record,
                    fields.map(|((name, _), variable)| Expr::new(Op::Label(*name), [variable.clone()])),
                );
                Some(Expr::new(Op::Generator, [element, Expr::new(Op::Clauses, clauses.collect::<Option<Vec<_>>>()?)]))
            }
            _ => ty.is_finite().then(|| self.resolve(ty.written().exprs()[0], Vec::new(), fresh)),
        }
    }

    pub(super) fn range(&self, instance: &Expr, fresh: &mut Fresh) -> Option<Expr> {
        let variable = self.variable(instance)?;
        let worked_out = variable.definition.map(|_| Expr::builtin("range", [instance.clone()]));
        self.values(&variable.ty, fresh).or(worked_out)
    }

    /// The weight with which a drawn `instance` takes `value`, in terms of its parents.
    pub(super) fn weight(&self, instance: &Expr, value: &Expr, fresh: &mut Fresh) -> Option<Expr> {
        let definition = self.theory.definition(self.variable(instance)?.name)?;
        let draw = self.unfold(instance, definition, fresh)?;
        weight_in(&draw, value, fresh)
    }

    /// The constants that `some` offers for a type.
    pub(super) fn constants(&self, ty: &Type, fresh: &mut Fresh) -> Vec<Expr> {
        match ty {
            Type::Bool => [false, true].map(|truth| Expr::leaf(Op::Bool(truth))).into(),
            Type::Int | Type::Real | Type::U32 | Type::U64 => vec![int(0), int(1)],
            Type::Range(range) => range.written.iter().map(|bound| self.resolve(bound, Vec::new(), fresh)).collect(),
            Type::Enum(enumeration) => {
                enumeration.values.iter().take(MAX_CONSTANTS).map(|&value| Expr::leaf(Op::Name(value))).collect()
            }
            _ => self.values(ty, fresh).map(|values| Expr::new(Op::Index, [values, int(0)])).into_iter().collect(),
        }
    }
}

fn weight_in(draw: &Expr, value: &Expr, fresh: &mut Fresh) -> Option<Expr> {
    let equals = |other: &Expr| Expr::binary(Binary::Equal, other.clone(), value.clone());
    let where_equal = |weight: Expr, element: &Expr, clauses: &Expr| {
        let clauses =
            clauses.with_args(clauses.args().iter().cloned().chain([Expr::new(Op::Filter, [equals(element)])]));
        Expr::builtin("sum", [Expr::new(Op::Generator, [weight, clauses])])
    };
    let name = if let Op::Builtin(name) = draw.op() { name.as_str() } else { "" };
    Some(match (draw.op(), name, draw.args()) {
        (Op::If, _, [condition, then, otherwise]) => {
            draw.with_args([condition.clone(), weight_in(then, value, fresh)?, weight_in(otherwise, value, fresh)?])
        }
        (Op::Let, _, [variable, bound, rest]) => {
            draw.with_args([variable.clone(), bound.clone(), weight_in(rest, value, fresh)?])
        }
        (_, "chance", [p]) => {
            Expr::new(Op::If, [value.clone(), p.clone(), Expr::binary(Binary::Subtract, int(1), p.clone())])
        }
        (_, "uniform", [list]) if list.is_generator() => where_equal(int(1), &list.args()[0], &list.args()[1]),
        (_, "uniform", [list]) => {
            let element = fresh.local(Name::new("v"));
            where_equal(int(1), &element, &generator(int(1), element.clone(), list.clone()).args()[1])
        }
        (_, "weighted", [weights]) => {
            let (weight, clauses) = (&weights.args()[0], &weights.args()[1]);
            where_equal(weight.clone(), &clauses.args()[0].args()[0], clauses)
        }
        (_, "binomial" | "poisson", args) => {
            // The parameters are read here, and only their values go into the query for the chance.
            let names: Vec<_> = args.iter().map(|_| fresh.local(Name::new("parameter"))).collect();
            let outcomes = Expr::builtin("outcomes", [draw.with_args(names.clone()), Expr::leaf(Op::Givens)]);
            let outcome = fresh.local(Name::new("o"));
            let field = |name| Expr::new(Op::Field(Name::new(name)), [outcome.clone()]);
            let chance =
                where_equal(field("chance"), &field("value"), &generator(int(1), outcome.clone(), outcomes).args()[1]);
            names.into_iter().zip(args).fold(chance, |body, (name, arg)| Expr::new(Op::Let, [name, arg.clone(), body]))
        }
        _ => Expr::builtin("int", [equals(draw)]),
    })
}
