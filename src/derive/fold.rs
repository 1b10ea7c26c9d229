//! Fold: turns the questions in a term into calls of sites.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Question, Site, SiteId, Subject, Table, Version, placeholder};
use crate::rewrite::{Fresh, Resolver, is_query, present, substitute, supposing_facts};
use crate::syntax::{Binary, Binding, Expr, Item, Name, Op, Role, Scoped};
use crate::theory::{Kind, Symbol, Theory, Type};

/// The functions that ask a query, are recursive or have other definitions, and those that call them.
pub fn costly_functions(theory: &Theory) -> IndexSet<Name> {
    let (mut costly, mut callers) = (IndexSet::new(), FxHashMap::<Name, Vec<Name>>::default());
    for definition in theory.items.iter().filter_map(Item::definition) {
        let Some(&Symbol::Function(id)) = theory.symbol(definition.name) else { continue };
        let function = theory.function(id);
        let asks = function.body.descendants().any(|node| matches!(node.kind, Kind::Query(_)));
        if asks || function.recursive || matches!(definition.role, Role::Also | Role::Approx) {
            costly.insert(definition.name);
        }
        definition.body_uses().for_each(|callee| callers.entry(callee).or_default().push(definition.name));
    }
    let mut next = 0;
    while let Some(callee) = costly.get_index(next) {
        costly.extend(callers.remove(callee).unwrap_or_default());
        next += 1;
    }
    costly
}

struct Folder<'f, 't> {
    table: &'f mut Table<'t>,
    /// The sites called so far, with their result types, and then the locals in scope.
    scope: Vec<(Op, Type)>,
    children: Vec<SiteId>,
    places: Vec<String>,
}

/// What a script calls a question: its text without the givens.
pub fn place(term: &Expr) -> String {
    let asked = if is_query(term) { term.with_args([term.args()[0].clone()]) } else { term.clone() };
    present(&[], &asked, &|_| false).1.to_string()
}

impl Table<'_> {
    /// `term` as a version, with a placeholder for each question in it. With `keep_top`, only its parts are folded.
    pub(super) fn fold(&mut self, term: &Expr, parameters: &[(Op, Type)], keep_top: bool) -> Version {
        self.fold_by(parameters, |folder| if keep_top { folder.descend(term) } else { folder.visit(term) })
    }

    fn fold_by(&mut self, parameters: &[(Op, Type)], template: impl FnOnce(&mut Folder) -> Expr) -> Version {
        let mut folder = Folder { table: self, scope: parameters.to_vec(), children: Vec::new(), places: Vec::new() };
        let template = template(&mut folder);
        Version { children: folder.children, places: folder.places, ..Version::as_written(template) }
    }

    /// Adds the first site. Its one version asks for the value of an option, and lists the options exactly.
    pub(super) fn add_decision(&mut self) {
        let (theory, mut fresh) = (self.rewriter.theory, Fresh::beyond([]));
        let definition = theory.definition(self.decision.name).expect("a decision is a definition");
        let bound =
            definition.parameters.iter().map(|own| (own.variable.op(), fresh.like(&own.variable))).collect_vec();
        let types = theory.function(self.decision.table).parameters.iter().map(|parameter| parameter.1.clone());
        let parameters = bound.iter().map(|binding| binding.1.op()).zip(types).collect_vec();
        let body = definition.body.as_ref().expect("a decision has a body");
        let term = Resolver { theory: Some(theory), fresh: &mut fresh, bound }.visit(body);
        let site =
            Site { subject: Subject::Decision, result: theory.table_types(self.decision).0.clone(), versions: None };
        self.sites.insert(Question { term: term.clone(), parameters: parameters.clone() }, site);
        let version = self.fold_by(&parameters, |folder| folder.decision(&term));
        self.sites[Table::ROOT.0].versions = Some(vec![version]);
    }
}

/// The decision's body with nothing left of the options' values.
fn without_values(body: &Expr) -> Expr {
    match body.args() {
        [variable, value, rest] => {
            let rest = without_values(rest);
            if rest.free().contains(&variable.op()) {
                body.with_args([variable.clone(), value.clone(), rest])
            } else {
                rest
            }
        }
        args => body.with_args([args[0].with_args([Expr::leaf(Op::Int(0)), args[0].args()[1].clone()])]),
    }
}

impl Folder<'_, '_> {
    fn type_of(&self, term: &Expr) -> Option<Type> {
        self.table.rewriter.type_of(term, &self.scope)
    }

    fn decision(&mut self, body: &Expr) -> Expr {
        if let [variable, value, rest] = body.args() {
            let shapes_options = without_values(rest).free().contains(&variable.op());
            let value = if shapes_options { value.clone() } else { self.visit(value) };
            self.bind(variable, Binding::Let(&value));
            return body.with_args([variable.clone(), value, self.decision(rest)]);
        }
        let (generator, clauses) = (&body.args()[0], &body.args()[0].args()[1]);
        let options = clauses.args()[0].args();
        self.bind(&options[0], Binding::Element(&options[1]));
        let value = &generator.args()[0];
        let call = self.as_site(value).unwrap_or_else(|| self.anonymous(value, Vec::new()));
        let value = self.placed(call, value);
        body.with_args([generator.with_args([value, clauses.clone()])])
    }

    /// Notes that the call just made stands for `term`.
    fn placed(&mut self, call: Expr, term: &Expr) -> Expr {
        self.places.push(place(term));
        call
    }

    fn as_site(&mut self, term: &Expr) -> Option<Expr> {
        match term.op() {
            // A sampled query is an answer. The costly calls in it are still questions.
            _ if is_query(term) && term.args().iter().any(|arg| matches!(arg.op(), Op::Label(_))) => None,
            _ if is_query(term) => Some(self.query(term)),
            Op::Name(name) if self.table.costly.contains(&name) => {
                let Some(&Symbol::Function(id)) = self.table.rewriter.theory.symbol(name) else { return None };
                let parameters = numbered(self.table.rewriter.theory.function(id).parameters.iter().cloned());
                let goal = term.with_args(parameters.iter().map(|parameter| Expr::leaf(parameter.0)));
                Some(self.call(Subject::Function(name), Question { term: goal, parameters }, term.args().to_vec()))
            }
            _ => self.table.rewriter.invites_assumption(term, &self.scope).then(|| self.anonymous(term, Vec::new())),
        }
    }

    fn query(&mut self, query: &Expr) -> Expr {
        let (body, givens) = (&query.args()[0], query.args()[1].args());
        // Whatever can be a fact goes into one parameter, so that sites are shared whatever is given.
        let is_fact = |given: &Expr| self.type_of(&Expr::builtin("facts", [given.clone()])).is_some();
        let (parts, tests): (Vec<_>, Vec<_>) = givens.iter().cloned().partition(is_fact);
        let facts = match parts.as_slice() {
            [] => None,
            [whole] if self.type_of(whole) == Some(Type::Facts) => Some(whole.clone()),
            _ => Some(Expr::builtin("facts", parts)),
        };
        let name = supposing_facts(facts.iter().flat_map(Expr::subterms).map(Expr::op)).unwrap_or(Name::new("g"));
        if let Some(call) = tests.is_empty().then(|| self.about_variable(query, facts.clone(), name)).flatten() {
            return call;
        }
        let g = Fresh::beyond([query]).outside(&self.scope).local(name);
        let givens = Expr::new(Op::Givens, facts.iter().map(|_| g.clone()).chain(tests));
        self.anonymous(
            &query.with_args([body.clone(), givens]),
            facts.map(|facts| (g.op(), facts)).into_iter().collect(),
        )
    }

    /// The call for a query about one instance, or for the chance that one has a certain value.
    fn about_variable(&mut self, query: &Expr, facts: Option<Expr>, name: Name) -> Option<Expr> {
        let (rewriter, body) = (&self.table.rewriter, &query.args()[0]);
        let (instance, value) = match (body.op(), body.args()) {
            (Op::Binary(Binary::Equal), [left, right]) if query.is_builtin("prob") => match rewriter.is_fixed(left) {
                true => (right, Some(left)),
                false => (left, Some(rewriter.is_fixed(right).then_some(right)?)),
            },
            _ => (body, None),
        };
        let variable = rewriter.definite(instance)?;
        if let Some(value) = value {
            self.type_of(value)?.conversion_to(&variable.ty)?;
        }
        let extra = value
            .map(|_| (Name::new("v"), variable.ty.clone()))
            .into_iter()
            .chain(facts.iter().map(|_| (name, Type::Facts)));
        let parameters = numbered(variable.parameters.iter().cloned().chain(extra));
        let mut locals = parameters.iter().map(|parameter| Expr::leaf(parameter.0));
        let mut asked = instance.with_args(locals.by_ref().take(instance.args().len()).collect_vec());
        if value.is_some() {
            asked = Expr::binary(Binary::Equal, asked, locals.next()?);
        }
        let term = query.with_args([asked, Expr::new(Op::Givens, locals)]);
        let args = instance.args().iter().chain(value).cloned().chain(facts).collect();
        Some(self.call(Subject::Variable(variable.name), Question { term, parameters }, args))
    }

    /// The call of a site whose parameters are the free locals of `term`. Those in `facts` stand for these terms.
    fn anonymous(&mut self, term: &Expr, facts: Vec<(Op, Expr)>) -> Expr {
        let free = term
            .free()
            .into_iter()
            .filter_map(|op| if let Op::Local(name, _) = op { Some((op, name)) } else { None })
            .collect_vec();
        let type_of = |op| self.scope.iter().rfind(|local| local.0 == op).map_or(Type::Facts, |local| local.1.clone());
        let parameters = numbered(free.iter().map(|&(op, name)| (name, type_of(op))));
        let renaming = free.iter().zip(&parameters).map(|(old, new)| (old.0, Expr::leaf(new.0))).collect();
        let term = substitute(term, renaming, &mut Fresh::beyond([]).outside(&parameters));
        let arg = |op| facts.iter().find(|given| given.0 == op).map_or(Expr::leaf(op), |given| given.1.clone());
        self.call(Subject::Anonymous, Question { term, parameters }, free.iter().map(|local| arg(local.0)).collect())
    }

    fn call(&mut self, subject: Subject, question: Question, args: Vec<Expr>) -> Expr {
        let args = args.iter().map(|arg| self.visit(arg)).collect_vec();
        let index = self.table.sites.get_index_of(&question).unwrap_or_else(|| {
            let result = self.table.rewriter.type_of(&question.term, &question.parameters).unwrap_or(Type::Unknown);
            self.table.sites.insert_full(question, Site { subject, result, versions: None }).0
        });
        let call = placeholder(self.children.len(), args);
        self.children.push(SiteId(index));
        self.scope.insert(0, (call.op(), self.table.sites[index].result.clone()));
        call
    }
}

fn numbered(parameters: impl Iterator<Item = (Name, Type)>) -> Vec<(Op, Type)> {
    parameters.zip(0..).map(|((name, ty), number)| (Op::Local(name, number), ty)).collect()
}

impl Scoped for Folder<'_, '_> {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        self.table.rewriter.bind(&mut self.scope, variable, binding)
    }

    fn unbind(&mut self, count: usize) {
        self.scope.truncate(self.scope.len() - count);
    }

    fn visit(&mut self, term: &Expr) -> Expr {
        match self.as_site(term) {
            Some(call) => self.placed(call, term),
            None => self.descend(term),
        }
    }
}
