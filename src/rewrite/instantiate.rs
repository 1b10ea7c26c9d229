//! Builds the right side of a rule that has matched.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ancestry::supposing;
use super::graph::Graph;
use super::language::is_chain;
use super::parts::{is_used_sealed, replaced_where_read};
use super::proviso::Test;
use super::rule::Rule;
use super::sentence::filled_in;
use super::{Fresh, free_locals, is_query, substitute};
use crate::syntax::{Assumption, Binary, Expr, Name, Op, Role};
use crate::theory::{Symbol, Type};

/// The functions that only a right side may use, and how many arguments each takes.
pub const MAKERS: [(&str, usize); 9] = [
    ("some", 1),
    ("weight", 2),
    ("definition", 1),
    ("tuned", 1),
    ("sampled", 2),
    ("supposing", 3),
    ("likelihood", 2),
    ("remaining", 1),
    ("shifted", 2),
];

/// What each hole stands for.
pub type Match = Vec<(Op, Expr)>;

pub fn filled(matched: &Match, hole: Op) -> Option<&Expr> {
    matched.iter().find(|binding| binding.0 == hole).map(|binding| &binding.1)
}

/// A left side with its holes filled.
pub fn instance(pattern: &Expr, holes: &Match) -> Expr {
    if pattern.op() == Op::Context {
        return instance(&pattern.args()[0], holes);
    }
    let spliced =
        |arg: Expr| if arg.op() == pattern.op() && is_chain(arg.op()) { arg.args().to_vec() } else { vec![arg] };
    filled(holes, pattern.op())
        .cloned()
        .unwrap_or_else(|| pattern.with_args(pattern.args().iter().flat_map(|arg| spliced(instance(arg, holes)))))
}

/// One application of a rule.
#[derive(Clone, Debug)]
pub struct Step {
    pub rule: Name,
    /// What was assumed, with the sentence filled in. `None` if the result is proved equal.
    pub assumption: Option<Assumption>,
    /// The definition that took the place of its name.
    pub unfolded: Option<Name>,
    /// What `?x` of `?e[?x]` stood for, and what `some` did.
    pub part: Option<Expr>,
    pub constant: Option<Expr>,
    /// Whether that constant may be tuned.
    pub knob: Option<Knob>,
    pub result: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knob {
    /// A whole number from 1, which buys accuracy with cost.
    Count,
    Weight,
}

/// Builds one result. Where the right side offers a choice, as `some` does, it takes option number `pick`.
struct Instantiation<'g, 'a> {
    graph: &'g mut Graph<'a>,
    rule: &'g Rule,
    matched: &'g Match,
    renamed: FxHashMap<Op, Expr>,
    pick: usize,
    options: usize,
    chosen: Option<Expr>,
    knob: Option<Knob>,
    /// The kind of definition that was unfolded.
    unfolded: Option<(Name, Role)>,
}

impl Graph<'_> {
    /// Every result of `rule` on a match of its pattern.
    pub fn apply(&mut self, rule: &Rule, matched: Match) -> Vec<Step> {
        let mut matches = vec![matched];
        for &(context, part) in &rule.contexts {
            matches = matches.iter().flat_map(|matched| self.within(rule, matched, context, part)).collect();
        }
        matches.retain(|matched| rule.conditions.iter().all(|condition| condition.holds(self, matched)));
        let mut steps = Vec::new();
        for matched in &matches {
            let (mut pick, mut options) = (0, 1);
            while pick < options {
                let renamed = FxHashMap::default();
                let mut making = Instantiation {
                    graph: self,
                    rule,
                    matched,
                    renamed,
                    pick,
                    options,
                    chosen: None,
                    knob: None,
                    unfolded: None,
                };
                steps.extend(making.step());
                (pick, options) = (pick + 1, making.options);
            }
        }
        steps
    }

    /// The ways of extending a match by what `part` stands for in `context[part]`.
    fn within(&self, rule: &Rule, matched: &Match, context: Op, part: Op) -> Vec<Match> {
        let whole = filled(matched, context).expect("the pattern binds a context");
        let asks = |test| rule.conditions.iter().any(|condition| condition.asks(test, part));
        let parts: Vec<Expr> = if asks(Test::Operand) {
            self.rewriter.operands(whole).unique().cloned().collect()
        } else if asks(Test::Shared) {
            let fresh = &mut Fresh::beyond([self.goal.term]).outside(self.goal.scope);
            self.rewriter.shared_parents(whole, fresh)
        } else if asks(Test::Local) {
            free_locals(whole).map(Expr::leaf).collect()
        } else if asks(Test::Parameter) {
            self.goal
                .scope
                .iter()
                .filter(|_| self.goal.named && !self.goal.tested)
                .map(|local| Expr::leaf(local.0))
                .collect()
        } else {
            self.rewriter.instances(whole).into_keys().collect()
        };
        let agreeing = parts.into_iter().filter(|found| filled(matched, part).is_none_or(|bound| bound == found));
        agreeing.map(|found| matched.iter().cloned().chain([(part, found)]).collect()).collect()
    }
}

impl Instantiation<'_, '_> {
    fn step(&mut self) -> Option<Step> {
        let result = self.build(&self.rule.right)?;
        let term = |blank: &str| filled(self.matched, Op::Hole(Name::new(blank))).or(self.chosen.as_ref());
        let mut assumption =
            self.rule.assumption.as_ref().map(|own| Assumption { sentence: filled_in(&own.sentence, term), ..*own });
        let rule = match self.unfolded {
            Some((name, Role::Approx)) => {
                let sentence = format!("the `approx` definition of `{name}` is close enough");
                let sentence = assumption.iter().map(|other| other.sentence.clone()).chain([sentence]).join(", and ");
                assumption = Some(Assumption { family: Name::new("approx"), sentence });
                Name::new("approx")
            }
            Some((_, Role::Also)) => Name::new("also"),
            _ => self.rule.name,
        };
        let part = self.rule.contexts.first().and_then(|context| filled(self.matched, context.1)).cloned();
        Some(Step {
            rule,
            assumption,
            unfolded: self.unfolded.map(|unfolded| unfolded.0),
            part,
            constant: self.chosen.take(),
            knob: self.knob,
            result,
        })
    }

    fn pick(&mut self, count: usize) -> usize {
        self.options = self.options.max(count);
        self.pick
    }

    fn build(&mut self, pattern: &Expr) -> Option<Expr> {
        let rewriter = self.graph.rewriter;
        match (pattern.op(), pattern.args()) {
            (op @ Op::Hole(_), _) => filled(self.matched, op).cloned(),
            (op @ Op::Local(..), _) => {
                Some(self.renamed.entry(op).or_insert_with(|| self.graph.fresh.like(pattern)).clone())
            }
            (Op::Context, [whole, _]) if self.rule.contexts.iter().any(|context| context.0 == whole.op()) => {
                self.build(whole)
            }
            (Op::Context, args) => Some(Expr::new(Op::Index, self.build_all(args, Op::Index)?)),
            (Op::Index, [whole, change]) if change.op() == Op::Set => {
                let (whole, old, new) =
                    (self.build(whole)?, self.build(&change.args()[0])?, self.build(&change.args()[1])?);
                match old.op() {
                    Op::Local(..) if !rewriter.is_fixed(&new) && is_used_sealed(&whole, &old) => None,
                    Op::Local(..) => Some(substitute(&whole, vec![(old.op(), new)], &mut self.graph.fresh)),
                    _ => Some(replaced_where_read(&whole, &old, &new)),
                }
            }
            (Op::Builtin(name), [_, ..])
                if name.as_str() == "range" || MAKERS.iter().any(|own| own.0 == name.as_str()) =>
            {
                let args = pattern.args().iter().map(|arg| self.build(arg)).collect::<Option<Vec<_>>>()?;
                self.make(name.as_str(), &args)
            }
            (op, args) => {
                Some(Expr::new(op, self.build_all(args, if pattern.is_builtin("facts") { Op::Givens } else { op })?))
            }
        }
    }

    fn make(&mut self, maker: &str, args: &[Expr]) -> Option<Expr> {
        let (rewriter, first) = (self.graph.rewriter, &args[0]);
        match maker {
            "some" => self.some(first),
            "tuned" => {
                self.knob = Some(if matches!(first.op(), Op::Int(_)) { Knob::Count } else { Knob::Weight });
                self.chosen =
                    Some(substitute(self.graph.goal.constant.unwrap_or(first), Vec::new(), &mut self.graph.fresh));
                self.chosen.clone()
            }
            "range" => rewriter.range(first, &mut self.graph.fresh),
            "weight" => rewriter.weight(first, &args[1], &mut self.graph.fresh),
            "likelihood" => rewriter.likelihood(first, &args[1], &mut self.graph.fresh),
            "supposing" => supposing(first, args[1].clone(), &args[2], &mut self.graph.fresh),
            "sampled" => {
                let asked = first.args().iter().filter(|arg| arg.op() != Op::Givens || !arg.args().is_empty()).cloned();
                let count = Expr::new(Op::Label(Name::new("samples")), [args[1].clone()]);
                is_query(first).then(|| first.with_args(asked.chain([count])))
            }
            "remaining" => {
                let is_number =
                    |side: &Expr| self.graph.type_of(side).is_some_and(|ty| ty.is_int() || ty == Type::Real);
                let compares = |part: &&Expr| {
                    matches!(part.op(), Op::Binary(own) if own.is_comparison()) && part.args().iter().all(is_number)
                };
                let sides = first.subterms().find(compares)?.args().iter().cloned();
                Some(Expr::builtin("abs", [Expr::new(Op::Binary(Binary::Subtract), sides)]))
            }
            "shifted" => {
                let is_whole = self.graph.type_of(first)?.is_int();
                let by = if is_whole { Expr::builtin("round", [args[1].clone()]) } else { args[1].clone() };
                Some(Expr::binary(Binary::Add, first.clone(), by))
            }
            _ => {
                let definitions = rewriter.definitions(first);
                let definition = definitions.get(self.pick(definitions.len()))?;
                self.unfolded = Some((definition.name, definition.role));
                rewriter.unfold(first, definition, &mut self.graph.fresh)
            }
        }
    }

    /// A hole that stands for several givens or clauses is spliced into a list of the same.
    fn build_all(&mut self, patterns: &[Expr], parent: Op) -> Option<Vec<Expr>> {
        let mut args = Vec::with_capacity(patterns.len());
        for pattern in patterns {
            match self.build(pattern)? {
                several if several.op() == parent && is_chain(parent) => args.extend_from_slice(several.args()),
                one => args.push(one),
            }
        }
        Some(args)
    }

    /// A constant of the type that `example` names or has.
    fn some(&mut self, example: &Expr) -> Option<Expr> {
        let rewriter = self.graph.rewriter;
        let ty = match example.op() {
            Op::Name(name) if let Some(Symbol::Type(ty, _)) = rewriter.theory.symbol(name) => Some(ty.clone()),
            Op::Builtin(name) if let Some(ty) = Type::built_in(name) => Some(ty),
            _ => self.graph.type_of(example),
        };
        self.knob = (ty == Some(Type::Real)).then_some(Knob::Weight);
        if let Some(given) = self.graph.goal.constant {
            self.chosen = Some(substitute(given, Vec::new(), &mut self.graph.fresh));
            return self.chosen.clone();
        }
        let ty = ty?;
        let constants = rewriter.constants(&ty, &mut self.graph.fresh);
        self.chosen = constants.get(self.pick(constants.len())).cloned();
        self.chosen.clone()
    }
}
