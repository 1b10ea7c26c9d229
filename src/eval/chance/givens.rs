//! A query's givens, as facts and as tests that a world must pass.

use crate::eval::facts::Entry;
use crate::eval::{Cause, Key, Machine, Run};
use crate::syntax::Span;
use crate::theory::{Category, Given, Kind, Node, Primitive, Query, Question, Word};

/// One step of deciding whether a world agrees with the givens.
#[derive(Clone, Copy)]
pub enum Filter<'t> {
    /// With where it was given.
    Entry(Entry, Span),
    Holds(&'t Node),
}

pub struct Givens<'t> {
    /// All the facts among them.
    pub facts: Word,
    /// In order.
    pub filters: Vec<Filter<'t>>,
}

impl<'t> Machine<'t> {
    pub(super) fn givens(&mut self, query: &'t Query) -> Run<Givens<'t>> {
        let (mut parts, mut filters) = (Key::new(), Vec::new());
        for given in &query.givens {
            match given {
                Given::Holds(condition) => filters.push(Filter::Holds(condition)),
                Given::Facts(node) => {
                    let facts = self.eval(node)?;
                    parts.push(facts);
                    let tested = self.entries(facts).into_iter().filter(|&entry| !self.is_stipulated(entry));
                    filters.extend(tested.map(|entry| Filter::Entry(entry, node.span)));
                }
            }
        }
        Ok(Givens { facts: self.combine(&parts)?, filters })
    }

    /// Whether an entry gives its instance a value, and is not a test of the one that a definition gives.
    pub(super) fn is_stipulated(&self, entry: Entry) -> bool {
        entry.set || self.theory.variable(entry.variable).definition.is_none()
    }

    /// The values that an entry allows, as a list.
    pub(super) fn list_allowed(&mut self, entry: Entry) -> Run<Word> {
        self.list(self.allowed(entry).to_vec().into_iter())
    }

    /// The facts, with an entry for each test such as `x == 3` or `not y`, so that a draw can be made to pass it. Every
    /// world that the tests let through agrees with them.
    pub(super) fn implied_facts(&mut self, givens: &Givens<'t>) -> Run<Word> {
        let mut parts = Key::from([givens.facts]);
        let mut tests = givens
            .filters
            .iter()
            .filter_map(|filter| if let Filter::Holds(test) = filter { Some(*test) } else { None });
        let implied = tests.try_for_each(|test| self.imply(test, &mut parts)).and_then(|()| self.combine(&parts));
        // A test that has no value, or cannot hold, is left to say so itself.
        implied.or_else(|fault| if fault.cause == Cause::Mistake { Ok(givens.facts) } else { Err(fault) })
    }

    fn imply(&mut self, test: &'t Node, entries: &mut Key) -> Run<()> {
        let (instance, question, operand) = match (&test.kind, &test.args[..]) {
            (Kind::If, [first, second, otherwise]) if otherwise.literal() == Some(0) => {
                return self.imply(first, entries).and_then(|()| self.imply(second, entries));
            }
            (Kind::Instance(_), _) => (test, Question::Equals, Err(1)),
            (Kind::Apply(Primitive::Not), [instance]) => (instance, Question::Equals, Err(0)),
            (Kind::Apply(Primitive::Equal), [value, instance]) if !matches!(value.kind, Kind::Instance(_)) => {
                (instance, Question::Equals, Ok(value))
            }
            (Kind::Apply(Primitive::Equal), [instance, value]) => (instance, Question::Equals, Ok(value)),
            (Kind::Apply(Primitive::In), [instance, values]) => (instance, Question::Among, Ok(values)),
            _ => return Ok(()),
        };
        let Kind::Instance(id) = instance.kind else { return Ok(()) };
        if self.theory.variable(id).definition.is_none()
            || instance.args.iter().chain(operand).any(|part| self.capture(part).is_random)
        {
            return Ok(());
        }
        let mut args = self.eval_args(instance)?;
        args.push(operand.map_or_else(Ok, |operand| self.eval(operand))?);
        entries.push(self.ask(question, id, &args)?);
        Ok(())
    }

    /// Whether the current world passes each test.
    pub(super) fn agrees(&mut self, filters: &[Filter<'t>]) -> Run<bool> {
        for filter in filters {
            let holds = match *filter {
                Filter::Holds(condition) => self.eval(condition)? != 0,
                Filter::Entry(entry, _) => {
                    self.tick(Category::Evaluations, 1);
                    let value = self.instance(entry.variable, &self.arguments(entry))?;
                    self.allows(entry, value)
                }
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
