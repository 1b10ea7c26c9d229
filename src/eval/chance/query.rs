//! `prob`, `expect` and `outcomes`: which way a query is answered, and that it is answered once for a decision.

use std::collections::BTreeMap;

use super::address;
use super::exact::{Setback, Weight};
use super::givens::Givens;
use crate::eval::{Cause, Fault, Key, Machine, Run};
use crate::theory::{Category, Node, Query, QueryKind, Value, Word, from_real};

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

impl Verdict {
    pub fn shares(outcomes: BTreeMap<Value, Weight>, total: Weight) -> Verdict {
        Verdict::Outcomes(outcomes.into_iter().map(|(value, own)| (value, own.share_of(total))).collect())
    }
}

impl<'t> Machine<'t> {
    pub(in crate::eval) fn answer(&mut self, query: &'t Query, node: &'t Node) -> Run<Word> {
        let capture = self.capture(node);
        let mut key = Key::from([!(address(node) as Word)]);
        capture.locals.iter().for_each(|&(slot, ty)| self.flatten(ty, self.locals[self.frame + slot], &mut key));
        self.tick(Category::Lookups, 1);
        if let Some(word) = self.memo.get(&key) {
            return Ok(word);
        }
        let supplied = std::mem::take(&mut self.chance.supplied);
        let result = self.work_out(query, node);
        self.chance.supplied = supplied;
        let word = result.map_err(|fault| fault.placed(node.span))?;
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
            Verdict::Impossible => Err(self.impossible(&givens)),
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
        if !self.limits.enumerate && !self.chance.shared.is_wary && self.has_room() {
            self.chance.shared.depth += 1;
            let result = self.eliminate(query, givens);
            self.chance.shared.depth -= 1;
            match result {
                Ok(verdict) => return Ok(verdict),
                // The engine works out branches that no world takes, and one of those may never end.
                Err(Setback::Fault(fault)) if fault.cause == Cause::TooDeep && self.chance.shared.depth == 0 => {
                    self.chance.shared.is_wary = true;
                }
                Err(Setback::Fault(fault)) => return Err(fault),
                Err(Setback::Tangled) => {}
                Err(Setback::TooBig(refusal)) => {
                    return match self.enumerate(query, givens, FEW_WORLDS) {
                        Err(fault) if fault.cause == Cause::OutOfMemory => Err(refusal),
                        other => other?.ok_or(refusal),
                    };
                }
            }
        }
        Ok(self.enumerate(query, givens, u64::MAX)?.expect("there is no limit"))
    }
}
