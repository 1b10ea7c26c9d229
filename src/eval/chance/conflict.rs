//! Which of some impossible givens are in conflict.

use itertools::Itertools;

use super::givens::{Filter, Givens};
use super::query::Verdict;
use crate::eval::{Fault, Key, Machine, Run};
use crate::syntax::{Diagnostic, Span};

/// The most givens that are named.
const MOST_NAMED: usize = 8;

impl<'t> Machine<'t> {
    pub(super) fn impossible(&mut self, givens: &Givens<'t>) -> Box<Fault> {
        let (mut mistake, mut facts) =
            (Diagnostic::unplaced("these givens cannot hold: no world agrees with them all"), Vec::new());
        let conflict = self.conflict(givens).unwrap_or_else(|_| givens.filters.clone());
        let mut spans = Vec::new();
        for filter in &conflict {
            match *filter {
                Filter::Holds(test) => spans.push(test.span),
                Filter::Entry(entry, span) => {
                    spans.push(span);
                    facts.push(entry);
                }
            }
        }
        let tested = facts.len();
        facts.extend(self.entries(givens.facts).into_iter().filter(|&entry| self.is_stipulated(entry)));
        spans.dedup();
        mistake.span = spans.pop().unwrap_or(Span::NOWHERE);
        mistake = spans.into_iter().fold(mistake, |mistake, span| mistake.also_at(span, "it conflicts with this"));
        for (entries, what) in
            [(&facts[..tested], "the facts in conflict are"), (&facts[tested..], "it is also given that")]
        {
            let shown =
                entries.iter().take(MOST_NAMED).map(|&entry| self.theory.show_fact(&self.take_fact(entry))).join(", ");
            if !entries.is_empty() {
                mistake =
                    mistake.hint(format!("{what} {shown}{}", if entries.len() > MOST_NAMED { ", ..." } else { "" }));
            }
        }
        mistake.into()
    }

    /// Tests that cannot all be passed, though any but one can. The last of the shortest run that fails is one of them.
    fn conflict(&mut self, givens: &Givens<'t>) -> Run<Vec<Filter<'t>>> {
        let (mut found, mut open) = (Vec::new(), &givens.filters[..]);
        while found.len() < MOST_NAMED {
            let (mut passes, mut fails) = (0, open.len());
            while passes < fails {
                let middle = (passes + fails) / 2;
                match self.can_pass([&open[..middle], &found].concat(), givens)? {
                    true => passes = middle + 1,
                    false => fails = middle,
                }
            }
            let Some((last, before)) = open[..fails].split_last() else { return Ok(found) };
            found.insert(0, *last);
            open = before;
        }
        Ok([open, &found].concat())
    }

    fn can_pass(&mut self, filters: Vec<Filter<'t>>, givens: &Givens<'t>) -> Run<bool> {
        let fixed = self.entries(givens.facts).into_iter().filter(|&entry| self.is_stipulated(entry));
        let tested =
            filters.iter().filter_map(|filter| if let Filter::Entry(entry, _) = filter { Some(*entry) } else { None });
        let facts = self.combine(&fixed.chain(tested).map(|entry| entry.address).collect::<Key>())?;
        Ok(!matches!(self.exactly(None, &Givens { facts, filters })?, Verdict::Impossible))
    }
}
