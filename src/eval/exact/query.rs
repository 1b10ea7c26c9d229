//! `prob`, `expect` and `outcomes`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use itertools::Itertools;

use super::world::{Mode, World};
use crate::eval::facts::Entry;
use crate::eval::{Fault, Key, Machine, Run};
use crate::syntax::Diagnostic;
use crate::theory::{Category, Given, Node, Query, QueryKind, Value, VariableId, Word, from_real, real};

/// How many entries a message lists.
const ENTRIES_SHOWN: usize = 8;

/// One step of deciding whether a world agrees with the givens.
enum Filter<'t> {
    Entry(Entry),
    Holds(&'t Node),
}

/// A sum that carries its rounding error, since millions of tiny chances are added to it.
#[derive(Default)]
struct Total(f64, f64);

impl Total {
    fn add(&mut self, term: f64) {
        let sum = self.0 + term;
        self.1 += if self.0.abs() >= term.abs() { self.0 - sum + term } else { term - sum + self.0 };
        self.0 = sum;
    }

    fn get(&self) -> f64 {
        self.0 + self.1
    }
}

impl<'t> Machine<'t> {
    pub(in crate::eval) fn answer(&mut self, query: &'t Query, node: &Node) -> Run<Word> {
        self.enumerate(query).map_err(|fault| fault.placed(node.span))
    }

    fn enumerate(&mut self, query: &'t Query) -> Run<Word> {
        let (facts, filters) = self.filters(query)?;
        let (mut total, mut weighted) = (Total::default(), Total::default());
        let mut outcomes = BTreeMap::<Value, Total>::new();
        let mut settled = None;
        let _ = self.each_world(World::new(Mode::Filtering, facts), |machine| {
            if machine.agrees(&filters)? {
                machine.settle(&mut settled)?;
                let word = machine.eval(&query.body)?;
                let weight = machine.world().weight;
                total.add(weight);
                match query.kind {
                    QueryKind::Prob => weighted.add(weight * word as f64),
                    QueryKind::Expect => weighted.add(weight * real(word)),
                    QueryKind::Outcomes => {
                        outcomes.entry(machine.take(word, &query.body.ty)).or_default().add(weight);
                        machine.check_memory(16 * outcomes.len())?;
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let total = total.get();
        if settled.is_none() {
            return Err(self.impossible(query, facts));
        }
        if total < f64::MIN_POSITIVE {
            return Err(Fault::mistake("the givens are too unlikely for a Real to hold their chance".into()));
        }
        if query.kind == QueryKind::Outcomes {
            let outcome =
                |(value, weight): (Value, Total)| Ok((self.put(&value, &query.body.ty)?, weight.get() / total));
            let outcomes = outcomes.into_iter().map(outcome).collect::<Run<Vec<_>>>()?;
            return self.write_outcomes(&outcomes);
        }
        let mean = Some(weighted.get() / total).filter(|mean| mean.is_finite());
        mean.map(from_real).ok_or_else(|| Fault::mistake("this expectation is not a finite number".into()))
    }

    /// All the facts among the givens, and the tests that a world must pass, in order.
    fn filters(&mut self, query: &'t Query) -> Run<(Word, Vec<Filter<'t>>)> {
        let (mut parts, mut filters) = (Key::new(), Vec::new());
        for given in &query.givens {
            match given {
                Given::Holds(condition) => filters.push(Filter::Holds(condition)),
                Given::Facts(facts) => {
                    let facts = self.eval(facts)?;
                    parts.push(facts);
                    let tested =
                        |entry: &Entry| !entry.set && self.theory.variable(entry.variable).definition.is_some();
                    filters.extend(self.entries(facts).into_iter().filter(tested).map(Filter::Entry));
                }
            }
        }
        Ok((self.combine(&parts)?, filters))
    }

    fn agrees(&mut self, filters: &[Filter<'t>]) -> Run<bool> {
        self.world().mode = Mode::Filtering;
        for filter in filters {
            let holds = match *filter {
                Filter::Holds(condition) => self.eval(condition)? != 0,
                Filter::Entry(entry) => {
                    self.tick(Category::Evaluations, 1);
                    let value = self.instance(entry.variable, &self.arguments(entry))?;
                    self.allows(entry, value)
                }
            };
            if !holds {
                return Ok(false);
            }
        }
        self.world().mode = Mode::Evaluating;
        Ok(true)
    }

    /// Checks that this world supposed the same of the undefined variables as the first that agreed with the givens.
    fn settle(&mut self, first: &mut Option<Vec<(VariableId, String, Value)>>) -> Run<()> {
        let supposed = std::mem::take(&mut self.world().supposed).into_iter();
        let own =
            supposed.map(|(id, shown, word)| (id, shown, self.take(word, &self.theory.variable(id).ty))).collect_vec();
        let first = first.get_or_insert_with(|| own.clone());
        match own.iter().chain(&*first).find(|supposed| !own.contains(supposed) || !first.contains(supposed)) {
            Some((id, shown, _)) => Err(self.undefined(*id, shown)),
            None => Ok(()),
        }
    }

    fn impossible(&self, query: &Query, facts: Word) -> Box<Fault> {
        let mut mistake = Diagnostic::unplaced("these givens cannot hold: no world agrees with them all");
        for given in &query.givens {
            mistake = mistake.also_at(given.node().span, "");
        }
        let entries = self.entries(facts);
        if !entries.is_empty() {
            let shown = entries
                .iter()
                .take(ENTRIES_SHOWN)
                .map(|&entry| self.theory.show_fact(&self.take_fact(entry)))
                .join(", ");
            mistake = mistake
                .hint(format!("the facts are {shown}{}", if entries.len() > ENTRIES_SHOWN { ", ..." } else { "" }));
        }
        mistake.into()
    }
}
