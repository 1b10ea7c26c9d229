//! Exact inference by lazy enumeration of worlds. It is the reference that the engine is tested against, and answers
//! what the engine cannot lay out: instances that depend on each other in a different order in different worlds, and
//! undefined variables that only the givens settle.
//!
//! A query's body is evaluated once for each world. Nothing is drawn until it is read, and each draw is noted on a
//! trail. The next world replays the trail with its last unexhausted draw moved on, so `prob(a or b)` for two coins
//! visits three worlds: `a`; `not a, b`; and `not a, not b`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use itertools::Itertools;

use super::exact::{Weight, amount};
use super::givens::Givens;
use super::query::Verdict;
use super::world::{Mode, World};
use crate::eval::{Machine, Run};
use crate::theory::{Query, QueryKind, Value, VariableId};

/// How many worlds are added up before their sum joins the total, so that tiny chances are not lost in it.
const BATCH: u64 = 4096;

/// Under a limit, enumeration stops after this many worlds if they suggest that there are so many times too many.
const PROBED_WORLDS: u64 = 2000;
const HOPELESS: f64 = 1e4;

impl<'t> Machine<'t> {
    /// `None` if there are more than the `most` worlds.
    pub(super) fn enumerate(
        &mut self,
        query: Option<&'t Query>,
        givens: &Givens<'t>,
        most: u64,
    ) -> Run<Option<Verdict>> {
        let (mut total, mut batch, mut outcomes) = (Weight::ZERO, Weight::ZERO, BTreeMap::<Value, Weight>::new());
        let (mut settled, mut worlds) = (None, 0);
        let _ = self.each_world(World::new(Mode::Filtering, givens.facts), |machine| {
            machine.world().mode = Mode::Filtering;
            if machine.agrees(&givens.filters)? {
                machine.world().mode = Mode::Evaluating;
                machine.settle(&mut settled)?;
                let Some(query) = query else { return Ok(ControlFlow::Break(())) };
                let (word, weight) = (machine.eval(&query.body)?, machine.world().weight);
                batch += weight.gaining(amount(word, query.kind == QueryKind::Expect));
                if query.kind == QueryKind::Outcomes {
                    *outcomes.entry(machine.take(word, &query.body.ty)).or_default() += weight;
                    machine.check_memory(16 * outcomes.len())?;
                }
            }
            worlds += 1;
            if worlds % BATCH == 0 {
                total += std::mem::replace(&mut batch, Weight::ZERO);
            }
            if most < u64::MAX && worlds == PROBED_WORLDS && machine.world().likely_count() > HOPELESS * most as f64 {
                worlds = u64::MAX;
            }
            Ok(if worlds > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        total += batch;
        Ok((worlds <= most).then(|| match query.map(|query| query.kind) {
            _ if settled.is_none() => Verdict::Impossible,
            Some(QueryKind::Outcomes) => Verdict::shares(outcomes, total),
            _ => Verdict::Mean(total.mean()),
        }))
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
}
