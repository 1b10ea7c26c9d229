//! Loads and checks `.rules` files.

use egg::{Pattern, Var};
use indexmap::IndexSet;
use itertools::Itertools;

use super::built_in::BUILT_IN;
use super::instantiate::MAKERS;
use super::language::{ENode, pattern};
use super::proviso::Condition;
use super::sentence::blanks;
use super::{Fresh, QUERIES, Resolver, Trace, is_query};
use crate::syntax::{Assumption, Diagnostic, Expr, FileId, Name, Op, RuleItem, Scoped, Sources, parse_rules, plural};
use crate::theory::{BUILTINS, Theory, Type};

/// One direction of a rule, for one kind of query.
pub struct Rule {
    pub name: Name,
    /// The place of its item among those declared.
    item: usize,
    pub assumption: Option<Assumption>,
    pub left: Expr,
    pub pattern: Pattern<ENode>,
    /// The holes that the pattern binds.
    pub holes: Vec<(Op, Var)>,
    /// The two holes of each `?e[?x]`.
    pub contexts: Vec<(Op, Op)>,
    pub conditions: Vec<Condition>,
    pub right: Expr,
}

impl Rule {
    pub fn is_identity(&self) -> bool {
        self.assumption.is_none() && !is_query(&self.left) && !matches!(self.left.op(), Op::Hole(_) | Op::Context)
    }
}

#[derive(Default)]
pub struct Rules {
    rules: Vec<Rule>,
    declared: Vec<RuleItem>,
    /// How many of those declared are built in. They come first.
    built_in: usize,
    pub trace: Trace,
}

/// A rule as it is written, and what it is applied as.
pub struct Stated<'r> {
    pub item: &'r RuleItem,
    pub forms: Vec<&'r Rule>,
}

impl Rules {
    pub fn built_in(sources: &mut Sources) -> Self {
        let (mut rules, mut mistakes) = (Rules::default(), Vec::new());
        for (name, text) in BUILT_IN {
            let file = sources.add(format!("<built-in>/{name}"), text);
            rules.add(sources, file, None, &mut mistakes);
        }
        assert!(mistakes.is_empty(), "{}", mistakes.iter().map(|mistake| mistake.render(sources)).join(""));
        Rules { built_in: rules.declared.len(), ..rules }
    }

    /// Adds the rules of a file, which may use the names of `theory`.
    pub fn add(&mut self, sources: &Sources, file: FileId, theory: Option<&Theory>, mistakes: &mut Vec<Diagnostic>) {
        parse_rules(sources, file, mistakes).into_iter().for_each(|item| self.add_item(item, theory, mistakes));
    }

    pub fn add_item(&mut self, item: RuleItem, theory: Option<&Theory>, mistakes: &mut Vec<Diagnostic>) {
        let before = mistakes.len();
        let is_namesake = |first: &&RuleItem| first.name == item.name && first.span.file == item.span.file;
        if let Some(first) = self.declared.iter().find(is_namesake) {
            mistakes.push(
                Diagnostic::new(item.span, format!("`{}` is declared twice", item.name))
                    .also_at(first.span, "also here"),
            );
        }
        if item.both_ways && item.assumption.is_some() {
            mistakes.push(Diagnostic::new(item.span, "an assumption goes one way: write `=>`"));
        }
        let (directions, mut forms) = ([(&item.left, &item.right), (&item.right, &item.left)], Vec::new());
        for (left, right) in directions.into_iter().take(1 + usize::from(item.both_ways)) {
            for (left, right) in each_query(left, right) {
                if mistakes.len() == before {
                    forms.push(RuleMaker { item: &item, theory, mistakes }.make(self.declared.len(), &left, &right));
                }
            }
        }
        if mistakes.len() == before {
            self.rules.extend(forms);
        }
        self.declared.push(item);
    }

    /// Those that are not built in, and are in force.
    pub fn added(&self) -> impl Iterator<Item = Stated<'_>> {
        let added = self.rules.chunk_by(|a, b| a.item == b.item).filter(|forms| forms[0].item >= self.built_in);
        added.map(|forms| Stated { item: &self.declared[forms[0].item], forms: forms.iter().collect() })
    }

    pub fn remove(&mut self, name: &str) -> Result<(), Diagnostic> {
        if self.names().all(|own| own != name) {
            return Err(Diagnostic::unplaced(format!("there is no rule called `{name}`")).suggest(name, self.names()));
        }
        self.rules.retain(|rule| rule.name.as_str() != name);
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.declared.iter().map(|item| item.name.as_str())
    }

    pub(super) fn identities(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.is_identity())
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| !rule.is_identity())
    }
}

/// The two sides for each kind of query, if the left side is a call of a hole.
fn each_query(left: &Expr, right: &Expr) -> Vec<(Expr, Expr)> {
    fn with_head(expr: &Expr, hole: Op, query: Op) -> Expr {
        let op = if expr.op() == hole && !expr.args().is_empty() { query } else { expr.op() };
        Expr::at(expr.span(), op, expr.args().iter().map(|arg| with_head(arg, hole, query)).collect())
    }
    if !matches!(left.op(), Op::Hole(_)) || left.args().is_empty() {
        return vec![(left.clone(), right.clone())];
    }
    let queries = QUERIES.map(|query| Op::Builtin(Name::new(query)));
    queries.map(|query| (with_head(left, left.op(), query), with_head(right, left.op(), query))).into()
}

struct RuleMaker<'a> {
    item: &'a RuleItem,
    theory: Option<&'a Theory>,
    mistakes: &'a mut Vec<Diagnostic>,
}

impl RuleMaker<'_> {
    fn make(&mut self, item: usize, left: &Expr, right: &Expr) -> Rule {
        let mut resolver = Resolver { theory: self.theory, fresh: &mut Fresh::beyond([]), bound: Vec::new() };
        let (left, right) = (resolver.visit(left), resolver.visit(right));
        let bound: IndexSet<_> = left.subterms().map(Expr::op).filter(|op| matches!(op, Op::Hole(_))).collect();
        self.check_side(&left, &bound, false);
        self.check_side(&right, &bound, true);
        self.check_sentence(&bound);
        let conditions = self.item.provisos.iter().map(|proviso| Condition::new(proviso, &bound, self.theory));
        let conditions =
            conditions.filter_map(|condition| condition.map_err(|mistake| self.mistakes.push(mistake)).ok()).collect();

        let (pattern, holes) = pattern(&left);
        let contexts = left.subterms().filter(|part| part.op() == Op::Context);
        let contexts = contexts.map(|context| (context.args()[0].op(), context.args()[1].op())).collect();
        let (name, assumption) = (self.item.name, self.item.assumption.clone());
        Rule { name, item, assumption, left, pattern, holes, contexts, conditions, right }
    }

    fn check_side(&mut self, side: &Expr, bound: &IndexSet<Op>, is_right: bool) {
        for part in side.subterms() {
            let fail = |message: String| Diagnostic::new(part.span(), message);
            let maker = MAKERS.iter().find(|maker| part.is_builtin(maker.0));
            self.mistakes.extend(match (part.op(), maker) {
                (Op::Hole(_), _) if !part.args().is_empty() => {
                    Some(fail("a hole can be called only at the top of the left side".into()))
                }
                (Op::Hole(_), _) => unbound(part, bound),
                (_, Some((name, _))) if !is_right => Some(fail(format!("`{name}` belongs on the right side"))),
                // The search would move it off the value that the rule was tested at.
                (_, Some(("tuned", _))) if self.item.assumption.is_none() => {
                    Some(fail("`tuned` belongs in an `assume`: a `rule` must hold as it is written".into()))
                }
                (_, Some((name, count))) => (part.args().len() != *count)
                    .then(|| fail(format!("`{name}` takes {}", plural(*count, "argument")))),
                (Op::Builtin(name), _) if is_query(part) && part.args().is_empty() => {
                    Some(fail(format!("`{name}` takes one expression, and then any givens: `{name}(e given g)`")))
                }
                (Op::Builtin(name), _) if !BUILTINS.contains(&name.as_str()) && Type::built_in(name).is_none() => {
                    let known = BUILTINS.into_iter().chain(self.theory.into_iter().flat_map(Theory::names));
                    let mistake = fail(format!("unknown name `{name}`")).suggest(name.as_str(), known);
                    Some(if self.theory.is_none() {
                        mistake.hint("if it is a theory's, name that with `--theory FILE`")
                    } else {
                        mistake
                    })
                }
                (Op::Name(name), _) => {
                    let count = self
                        .theory
                        .and_then(|theory| theory.definition(name))
                        .map_or(0, |definition| definition.parameters.len());
                    (part.args().len() != count).then(|| fail(format!("`{name}` takes {}", plural(count, "argument"))))
                }
                _ => None,
            });
        }
    }

    fn check_sentence(&mut self, bound: &IndexSet<Op>) {
        let sentence = self.item.assumption.iter().flat_map(|assumption| blanks(&assumption.sentence));
        for name in sentence.filter(|&name| name != "some" && !bound.contains(&Op::Hole(Name::new(name)))) {
            self.mistakes.push(Diagnostic::new(
                self.item.span,
                format!("the sentence has `{{{name}}}`, but the left side has no `?{name}`"),
            ));
        }
    }
}

pub fn unbound(hole: &Expr, bound: &IndexSet<Op>) -> Option<Diagnostic> {
    let name = |op: &Op| if let Op::Hole(name) = op { name.as_str() } else { "" };
    let mistake = || {
        Diagnostic::new(hole.span(), format!("`{hole}` is not on the left side"))
            .suggest(name(&hole.op()), bound.iter().map(name))
    };
    (!bound.contains(&hole.op())).then(mistake)
}
