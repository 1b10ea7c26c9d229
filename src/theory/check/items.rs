//! The second pass over the items: their bodies, each after those whose types it needs.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Checker;
use super::declare::Declarer;
use crate::syntax::{Definition, Diagnostic, Expr, Item, ItemKind, MAX_MISTAKES, Name, Op, Role, Span, plural};
use crate::theory::{Claim, Decision, FunctionId, Kind, Node, Primitive, Symbol, Theory, Type};

/// The fields of an example that are not part of its situation.
pub const LABELS: [&str; 3] = ["good", "choice", "values"];

/// The groups of definitions that reach each other, users after what they use, with whether each is a cycle.
fn groups(uses: &[(&Definition, Vec<Name>)], follow: impl Fn(&Definition) -> bool) -> Vec<(Vec<Name>, bool)> {
    let followed: FxHashSet<_> = uses.iter().filter(|used| follow(used.0)).map(|used| used.0.name).collect();
    let mut graph = DiGraphMap::<Name, (), FxBuildHasher>::default();
    for (user, used) in uses {
        graph.add_node(user.name);
        graph.extend(used.iter().filter(|used| followed.contains(used)).map(|&used| (user.name, used)));
    }
    let is_cycle = |group: &[Name]| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    kosaraju_scc(&graph).into_iter().map(|group| (group.clone(), is_cycle(&group))).collect()
}

impl Theory {
    /// Checks `items`, and returns the theory or every mistake in it.
    pub fn check(items: Vec<Item>) -> Result<Theory, Vec<Diagnostic>> {
        let (theory, mistakes) = Theory::check_in_part(items);
        if mistakes.is_empty() { Ok(theory) } else { Err(mistakes) }
    }

    /// What could be understood of `items`, and the mistakes. If there are any, it must not be run.
    pub fn check_in_part(items: Vec<Item>) -> (Theory, Vec<Diagnostic>) {
        let mut declarer = Declarer::declare(&items);
        declarer.definitions(&items);
        items.iter().for_each(|item| declarer.other_item(item));
        declarer.bounds();
        declarer.label_clashes();
        let Declarer { mut theory, mut mistakes, .. } = declarer;
        theory.items = items;
        mistakes.sort_by_key(|mistake| (mistake.span.file, mistake.span.start));
        (theory, mistakes)
    }

    fn body_of(&self, name: Name) -> Option<FunctionId> {
        match *self.symbol(name)? {
            Symbol::Const(id) => self.consts[id.0].definition,
            Symbol::Variable(id) => self.variable(id).definition,
            Symbol::Function(id) => Some(id),
            _ => None,
        }
    }
}

impl Declarer<'_> {
    fn definitions(&mut self, items: &[Item]) {
        let places = self.theory.definitions.clone();
        let definitions = places.values().sorted().filter_map(|&index| items[index].definition());
        let definitions = definitions.map(|own| (own, own.body_uses().collect())).collect_vec();
        for (number, (group, _)) in groups(&definitions, |_| true).into_iter().enumerate().filter(|group| group.1.1) {
            self.theory.cycles.extend(group.into_iter().map(|name| (name, number)));
        }
        for (group, is_cycle) in groups(&definitions, |used| used.result.is_none()) {
            for name in group.into_iter().sorted() {
                let item = &items[places[&name]];
                if is_cycle {
                    let message = format!("`{name}` is defined in terms of itself, so it needs a result type");
                    self.mistakes.push(Diagnostic::new(item.span, message));
                }
                self.definition(item.definition().expect("only definitions have places"), item.span);
            }
        }
        self.theory.decisions.sort_by_key(|decision| places[&decision.name]);
    }

    fn definition(&mut self, definition: &Definition, span: Span) {
        let name = definition.name;
        let (Some(id), Some(body)) = (self.theory.body_of(name), &definition.body) else {
            if definition.result.is_none() {
                self.mistakes.push(Diagnostic::new(span, format!("`{name}` has no definition, so it needs a type")));
            }
            return;
        };
        let variables = definition.parameters.iter().map(|parameter| parameter.variable.op()).collect_vec();
        self.body(id, &variables, body, definition.role, definition.result.is_some());
        let ty = self.theory.function(id).result.clone();
        self.theory.functions[id.0].memo = definition.role == Role::Function { memo: true };
        self.theory.functions[id.0].recursive = self.theory.share_cycle(name, name);
        match self.theory.symbols[&name] {
            Symbol::Const(id) => self.theory.consts[id.0].ty = ty,
            Symbol::Variable(_) if !ty.is_ordered() => {
                self.mistakes.push(Diagnostic::new(span, "a random variable cannot hold `Facts`"));
            }
            // A range that was only inferred is not a promise that the variable's values are checked against.
            Symbol::Variable(id) if definition.result.is_none() && ty.is_int() => {
                self.theory.variables[id.0].ty = Type::Int
            }
            Symbol::Variable(id) => self.theory.variables[id.0].ty = ty,
            _ if definition.role == Role::Decide => self.decision(id, body),
            _ => {}
        }
    }

    fn body(&mut self, id: FunctionId, variables: &[Op], body: &Expr, role: Role, declared: bool) {
        if self.mistakes.len() > MAX_MISTAKES {
            return;
        }
        let function = self.theory.function(id);
        let scope = variables.iter().copied().zip(function.parameters.iter().map(|(_, ty)| ty.clone())).collect_vec();
        let mut checker = Checker::new(&self.theory, &scope, matches!(role, Role::Random { .. }));
        let node = match role {
            Role::Random { drawn: true, .. } => checker.draw_of(body, &scope, declared.then_some(&function.result)),
            _ => checker.expr(body, Some(&function.result)),
        };
        let node = checker.convert(node, &function.result);
        self.mistakes.append(&mut checker.mistakes);
        let slots = checker.slots;
        let function = &mut self.theory.functions[id.0];
        if function.result == Type::Unknown {
            function.result = node.ty.clone();
        }
        (function.body, function.slots) = (node, slots);
    }

    /// Adds the function that lists a decision's options with their values.
    fn decision(&mut self, id: FunctionId, written: &Expr) {
        let function = self.theory.function(id);
        let (name, span, slots, mut body) = (function.name, function.span, function.slots, function.body.clone());
        let Some(maximises) = tabulate(&mut body) else {
            if function.body.ty != Type::Unknown {
                let message = "a decision is an `argmin` or an `argmax`, after any `let`";
                self.mistakes.push(Diagnostic::new(written.span(), message));
            }
            return;
        };
        let table = self.theory.reserve(name, span, function.parameters.clone(), body.ty.clone());
        (self.theory.functions[table.0].body, self.theory.functions[table.0].slots) = (body, slots);
        self.theory.decisions.push(Decision { name, table, maximises });
    }

    fn other_item(&mut self, item: &Item) {
        match &item.kind {
            ItemKind::Require(text, condition) | ItemKind::Test(text, condition) => {
                let id = self.theory.reserve(Name::new(text), item.span, Vec::new(), Type::Bool);
                self.body(id, &[], condition, Role::Const, true);
                let is_test = matches!(item.kind, ItemKind::Test(..));
                let claims = if is_test { &mut self.theory.tests } else { &mut self.theory.requirements };
                claims.push(Claim { text: text.clone(), span: item.span, condition: id });
            }
            ItemKind::Definition(definition) if matches!(definition.role, Role::Also | Role::Approx) => {
                self.alternative(definition, item.span);
            }
            _ => {}
        }
    }

    fn alternative(&mut self, definition: &Definition, span: Span) {
        let name = definition.name;
        let own = self.parameters(&definition.parameters);
        let (parameters, result, role) = match self.theory.symbol(name) {
            Some(&Symbol::Function(id)) => {
                let function = self.theory.function(id);
                (&function.parameters, &function.result, Role::Function { memo: false })
            }
            Some(&Symbol::Variable(id)) => {
                let variable = self.theory.variable(id);
                (&variable.parameters, &variable.ty, Role::Random { observed: false, drawn: false })
            }
            Some(Symbol::Broken) => return,
            _ if self.mistakes.len() > MAX_MISTAKES => return,
            _ => {
                let mistake =
                    Diagnostic::new(span, format!("there is no function or random variable `{name}` to redefine"));
                return self.mistakes.push(mistake.suggest(name.as_str(), self.theory.names()));
            }
        };
        let alike = |(first, own): (&(Name, Type), &(Name, Type))| first.1.conversion_to(&own.1) == Some(false);
        if own.len() != parameters.len() || !parameters.iter().zip(&own).all(alike) {
            let types = parameters.iter().map(|parameter| &parameter.1).join(", ");
            let message = format!("`{name}` has {}: ({types})", plural(parameters.len(), "parameter"));
            return self.mistakes.push(Diagnostic::new(span, message));
        }
        let id = self.theory.reserve(name, span, own, result.clone());
        let variables = definition.parameters.iter().map(|parameter| parameter.variable.op()).collect_vec();
        definition.body.iter().for_each(|body| self.body(id, &variables, body, role, true));
    }

    fn bounds(&mut self) {
        for range in self.theory.ranges.clone() {
            for (bound, written) in range.bounds.iter().zip(&range.written) {
                let id = self.theory.consts[bound.0].definition.expect("a bound has a body");
                self.body(id, &[], written, Role::Const, true);
            }
        }
    }

    fn label_clashes(&mut self) {
        let theory = &self.theory;
        let tables = theory.decisions.iter().map(|decision| theory.function(decision.table));
        let parameters = tables.flat_map(|table| table.parameters.iter().map(|parameter| (parameter.0, table.span)));
        let inputs = theory.inputs().filter(|_| !theory.decisions.is_empty()).map(|input| (input.name, input.span));
        for (name, span) in parameters.chain(inputs).filter(|(name, _)| LABELS.contains(&name.as_str())) {
            let message =
                format!("`{name}` labels examples, so no input or parameter of a decision may be called that");
            self.mistakes.push(Diagnostic::new(span, message));
        }
    }
}

/// Replaces the `argmin` or `argmax` that ends a decision by its table. Returns whether it was an `argmax`.
fn tabulate(body: &mut Node) -> Option<bool> {
    match body.kind {
        Kind::Let(_) => {
            let maximises = tabulate(&mut body.args[1])?;
            body.ty = body.args[1].ty.clone();
            Some(maximises)
        }
        Kind::Apply(primitive @ (Primitive::Argmin | Primitive::Argmax)) => {
            *body = body.args.remove(0);
            Some(primitive == Primitive::Argmax)
        }
        _ => None,
    }
}
