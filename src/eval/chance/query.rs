//! `prob`, `expect` and `outcomes`: which way a query is answered, and that it is answered once for a decision.

use std::sync::Arc;

use itertools::Itertools;

use super::exact::Setback;
use super::givens::Givens;
use super::{Capture, address};
use crate::eval::{Cause, Fault, Key, Machine, Run};
use crate::theory::{Category, Clause, Kind, Node, Query, QueryKind, Value, Word, from_real};

/// How many worlds are enumerated for a query whose tables grew too large, in case few of its draws are ever read.
const FEW_WORLDS: u64 = 200_000;

/// What a query comes to.
pub enum Verdict {
    Mean(f64),
    /// In order, each with its chance.
    Outcomes(Vec<(Value, f64)>),
    /// No world agrees with the givens.
    Impossible,
}

impl<'t> Machine<'t> {
    pub(in crate::eval) fn answer(&mut self, query: &'t Query, node: &'t Node) -> Run<Word> {
        let capture = self.capture(node);
        let mut key = Key::from_slice(&[!(address(node) as Word)]);
        capture.locals.iter().for_each(|&(slot, ty)| self.flatten(ty, self.locals[self.frame + slot], &mut key));
        self.tick(Category::Lookups, 1);
        if let Some(word) = self.memo.get(&key) {
            return Ok(word);
        }
        let word = self.work_out(query, node).map_err(|fault| fault.placed(node.span))?;
        if self.has_room() {
            if !node.ty.is_scalar() || capture.locals.iter().any(|local| !local.1.is_ordered()) {
                self.hold();
            }
            self.memo.insert(&key, word);
        }
        Ok(word)
    }

    fn work_out(&mut self, query: &'t Query, node: &'t Node) -> Run<Word> {
        let count = query.samples.as_ref().map(|count| self.eval(count)).transpose()?.or(self.limits.sampling.count);
        let givens = self.givens(query)?;
        let verdict = match count {
            Some(count) => self.estimate(query, node, &givens, count as i64)?,
            None => self.exactly(Some(query), &givens)?,
        };
        match verdict {
            Verdict::Impossible => Err(self.impossible(query, &givens)),
            Verdict::Mean(mean) if !mean.is_finite() => {
                Err(Fault::mistake("this expectation is not a finite number".into()))
            }
            Verdict::Mean(mean) => {
                Ok(from_real(if query.kind == QueryKind::Prob { mean.clamp(0.0, 1.0) } else { mean }))
            }
            Verdict::Outcomes(outcomes) => {
                let outcome = |(value, chance): &(Value, f64)| Ok((self.put(value, &query.body.ty)?, *chance));
                let outcomes = outcomes.iter().map(outcome).collect::<Run<Vec<_>>>()?;
                self.write_outcomes(&outcomes)
            }
        }
    }

    /// With no query, it says only whether the givens are possible.
    pub(super) fn exactly(&mut self, query: Option<&'t Query>, givens: &Givens<'t>) -> Run<Verdict> {
        if self.limits.enumerate || self.chance.shared.is_wary || !self.has_room() {
            return Ok(self.enumerate(query, givens, u64::MAX)?.expect("there is no limit"));
        }
        self.chance.shared.depth += 1;
        let result = self.eliminate(query, givens);
        self.chance.shared.depth -= 1;
        let (worlds, refusal) = match result {
            Ok(verdict) => return Ok(verdict),
            // The engine works out branches that no world takes, and one of those may never end.
            Err(Setback::Fault(fault)) if fault.cause == Cause::TooDeep && self.chance.shared.depth == 0 => {
                self.chance.shared.is_wary = true;
                (u64::MAX, fault)
            }
            Err(Setback::Fault(fault)) => return Err(fault),
            Err(Setback::Tangled) => (u64::MAX, Fault::mistake(String::new())),
            Err(Setback::TooBig(fault)) => (FEW_WORLDS, fault),
        };
        match self.enumerate(query, givens, worlds) {
            Err(fault) if worlds == FEW_WORLDS && fault.cause == Cause::OutOfMemory => Err(refusal),
            other => other?.ok_or(refusal),
        }
    }

    pub(in crate::eval) fn capture(&mut self, node: &'t Node) -> Arc<Capture<'t>> {
        let work_out = || {
            let binds = |part: &Node| match &part.kind {
                Kind::Let(slot) => vec![*slot],
                Kind::Loop(each) => each
                    .clauses
                    .iter()
                    .filter_map(|clause| if let Clause::For(slot, _) = clause { Some(*slot) } else { None })
                    .collect(),
                _ => Vec::new(),
            };
            let bound = node.descendants().flat_map(binds).collect_vec();
            let used = node
                .descendants()
                .filter_map(|part| if let Kind::Local(slot) = part.kind { Some((slot, &part.ty)) } else { None });
            let chances = |node: &Node| {
                node.descendants()
                    .filter(|part| matches!(part.kind, Kind::Instance(_) | Kind::Draw(_)))
                    .map(address)
                    .collect_vec()
            };
            let sealed =
                node.descendants().filter(|part| matches!(part.kind, Kind::Query(_))).flat_map(chances).collect_vec();
            let is_random = chances(node).iter().any(|own| !sealed.contains(own));
            let locals = used.filter(|local| !bound.contains(&local.0)).unique_by(|local| local.0).collect_vec();
            let slots = locals.iter().map(|local| local.0).chain(bound).max().map_or(0, |last| last + 1);
            Arc::new(Capture { locals, slots, is_random })
        };
        self.chance.captures.entry(address(node)).or_insert_with(work_out).clone()
    }
}
