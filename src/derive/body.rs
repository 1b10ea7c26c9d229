//! The simplified body of the function that a choice becomes.

use itertools::Itertools;

use super::tabulate::tabulated;
use super::{ChoiceId, Table, placeholder, placeholder_number};
use crate::rewrite::{Fresh, cost, substitute};
use crate::syntax::{Assumption, Expr, Op};
use crate::theory::Type;

/// A body that costs no more than this, which is about one call, is written out where it is used.
const TRIVIAL_COST: u64 = 90;

pub struct Body {
    /// Its placeholders are numbered by choice, and are given only the arguments that are used.
    pub term: Expr,
    /// Whether each of the site's parameters is used.
    pub uses: Vec<bool>,
    pub assumptions: Vec<Assumption>,
}

struct Expansion<'e, 't> {
    table: &'e Table<'t>,
    fresh: Fresh,
    assumptions: Vec<Assumption>,
}

impl Table<'_> {
    /// Not for a choice that recurs, which has the body of the one that it recurs to.
    pub(super) fn body(&self, id: ChoiceId) -> &Body {
        self.choices[id.0].body.get_or_init(|| {
            let (term, scope, assumptions) = self.expanded(id);
            let term = tabulated(&self.rewriter, &self.rewriter.simplify(&term, &scope), scope);
            let (free, parameters) = (term.free(), &self.site(self.choice(id).site).0.parameters);
            Body { uses: parameters.iter().map(|parameter| free.contains(&parameter.0)).collect(), term, assumptions }
        })
    }

    /// The body before it is simplified, the types of what it uses, and what it assumes.
    pub(super) fn expanded(&self, id: ChoiceId) -> (Expr, Vec<(Op, Type)>, Vec<Assumption>) {
        let parameters = &self.site(self.choice(id).site).0.parameters;
        let fresh = Fresh::beyond([]).outside(parameters);
        let mut expansion = Expansion { table: self, fresh, assumptions: Vec::new() };
        let term = expansion.choice(id, parameters.iter().map(|parameter| Expr::leaf(parameter.0)).collect());
        let result = |number| self.site(self.choice(ChoiceId(number)).site).1.result.clone();
        let callees = term.subterms().filter_map(|call| Some((call.op(), result(placeholder_number(call)?))));
        let scope = callees.chain(parameters.iter().cloned()).collect();
        (term, scope, expansion.assumptions.into_iter().unique().collect())
    }

    /// Whether a choice is part of its caller's body, and not a function.
    pub(super) fn is_written_out(&self, id: ChoiceId) -> bool {
        let choice = self.choice(id);
        let is_recurred_to = choice.children.iter().any(|below| self.choices[below.0].open.contains(&choice.site));
        let is_trivial = |term: &Expr| cost(term) <= TRIVIAL_COST || term.is_builtin("certain");
        !self.is_named(choice.site)
            || self.version(choice).is_some_and(|version| {
                version.step.is_none() || version.test.is_none() && !is_recurred_to && is_trivial(&self.body(id).term)
            })
    }
}

impl Expansion<'_, '_> {
    /// The choice's version applied to `args`, with its anonymous sites written out.
    fn choice(&mut self, id: ChoiceId, args: Vec<Expr>) -> Expr {
        let choice = self.table.choice(id);
        let version = self.table.version(choice).expect("a choice that recurs stays a call");
        self.assumptions.extend(version.assumptions().cloned());
        self.apply(id, &version.template, args, |this, template| this.children(&template, &choice.children))
    }

    /// `body` with the site's parameters bound to `args`, and then `finish`ed. An argument that takes work is named.
    fn apply(
        &mut self,
        id: ChoiceId,
        body: &Expr,
        args: Vec<Expr>,
        finish: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Expr {
        let (mut replacements, mut named) = (Vec::new(), Vec::new());
        for (parameter, arg) in self.table.site(self.table.choice(id).site).0.parameters.iter().zip(args) {
            if matches!(arg.op(), Op::Local(..) | Op::Int(_) | Op::Real(_) | Op::Bool(_)) {
                replacements.push((parameter.0, arg));
            } else {
                let local = self.fresh.like(&Expr::leaf(parameter.0));
                replacements.push((parameter.0, local.clone()));
                named.push((local, arg));
            }
        }
        let body = substitute(body, replacements, &mut self.fresh);
        named.into_iter().rev().fold(finish(self, body), |body, (local, arg)| Expr::new(Op::Let, [local, arg, body]))
    }

    fn children(&mut self, template: &Expr, children: &[ChoiceId]) -> Expr {
        let term = template.map_args(|arg| self.children(arg, children));
        let Some(child) = placeholder_number(&term).map(|number| children[number]) else { return term };
        let (table, args) = (self.table, term.args().to_vec());
        let choice = table.choice(child);
        if table.subject(choice.site).name().is_none() {
            return self.choice(child, args);
        }
        if table.version(choice).is_none() {
            return placeholder(child.0, args);
        }
        let body = table.body(child);
        if table.is_written_out(child) {
            self.assumptions.extend_from_slice(&body.assumptions);
            return self.apply(child, &body.term, args, |_, term| term);
        }
        placeholder(child.0, args.into_iter().zip(&body.uses).filter(|(_, used)| **used).map(|(arg, _)| arg))
    }
}
