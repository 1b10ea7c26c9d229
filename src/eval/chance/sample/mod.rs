//! Estimates a query from sampled worlds.
//!
//! A draw is keyed by the seed, its instance and the world's number, so every option meets the same worlds, on any number
//! of threads. A draw that the facts speak of is made to agree with them, and the world is weighted by the chance that it
//! would have.

mod board;
mod draws;
mod lanes;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

pub use board::Board;
pub use draws::{Sample, mixed};
pub use lanes::{Layouts, Panels};

use super::address;
use super::exact::{Weight, amount};
use super::givens::Givens;
use super::query::Verdict;
use super::world::{Mode, World};
use crate::eval::{Cause, Fault, Machine, Run};
use crate::syntax::Diagnostic;
use crate::theory::{Category, FunctionId, Kind, Node, Query, QueryKind, Value, Word};

/// Where there are givens, the weights must be worth this many even ones, or a quarter of those asked for.
const FEWEST_EFFECTIVE: f64 = 25.0;

/// How many worlds may be refused in a row when one is wanted.
const MAX_REFUSED: u64 = 2_000_000;

/// The ticks of starting a world that is visited on its own.
const WORLD_TICKS: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Sampling {
    pub seed: u64,
    /// The worlds of each query that gives no number itself. Without it, those are exact.
    pub count: Option<u64>,
    pub board: Option<Arc<Board>>,
    /// A batch that is left out of every outermost query, to see how much the answer depends on it.
    pub left_out: Option<usize>,
}

impl Sampling {
    /// The worlds of a query are in this many batches.
    pub const BATCHES: usize = 32;
}

/// Over one batch of worlds.
#[derive(Default)]
pub struct Sums {
    total: Weight,
    squares: Weight,
    outcomes: BTreeMap<Value, Weight>,
}

impl Sums {
    fn add(&mut self, other: &Sums) {
        self.total += other.total;
        self.squares += other.squares;
        for (value, &weight) in &other.outcomes {
            *self.outcomes.entry(value.clone()).or_default() += weight;
        }
    }
}

/// Some of a query's `count` worlds: every `step`th from `first` up to `end`.
#[derive(Clone, Copy)]
struct Worlds {
    first: u64,
    step: usize,
    end: u64,
    count: u64,
    is_stratified: bool,
}

impl Worlds {
    fn samples(self, seed: u64) -> impl Iterator<Item = Sample> {
        let (run, count) = (mixed(0, seed), u32::try_from(self.count).ok().filter(|_| self.is_stratified));
        let sample =
            move |number| Sample { key: mixed(run, number), stratum: count.map(|count| (!run, number as u32, count)) };
        (self.first..self.end).step_by(self.step).map(sample)
    }

    fn in_parts(self, most: usize) -> impl Iterator<Item = Worlds> {
        let span = most * self.step;
        (self.first..self.end).step_by(span).map(move |first| Worlds {
            first,
            end: self.end.min(first + span as u64),
            ..self
        })
    }
}

impl<'t> Machine<'t> {
    pub(super) fn estimate(
        &mut self,
        query: &'t Query,
        node: &'t Node,
        givens: &Givens<'t>,
        count: i64,
    ) -> Run<Verdict> {
        if count < 1 {
            return Err(Fault::mistake(format!("the number of samples is {count}, and must be at least 1")));
        }
        // The jackknife takes worlds to be independent, so only a count that the query itself gives is stratified.
        let count = count as u64;
        let worlds = Worlds { first: 0, step: 1, end: count, count, is_stratified: query.samples.is_some() };
        self.limits.sampling.board.iter().for_each(|board| board.note_sampled());
        let is_outermost = self.chance.worlds.is_empty() && self.chance.shared.depth == 0;
        let board = self.limits.sampling.board.clone().filter(|_| is_outermost);
        let left_out = board.as_ref().and(self.limits.sampling.left_out);
        let mut all = Sums::default();
        if let Some(board) = board {
            let locals = self.capture(node);
            let captured = locals.locals.iter().map(|&(slot, ty)| self.take(self.locals[self.frame + slot], ty));
            let batches = board.batches((address(node), captured.collect()), count);
            let batch = |batch| Worlds { first: batch as u64, step: Sampling::BATCHES, ..worlds };
            let sums = batches.finish(|number| self.sums(query, node, givens, batch(number)))?;
            sums.into_iter().enumerate().filter(|own| Some(own.0) != left_out).for_each(|(_, own)| all.add(own));
        } else {
            all = self.sums(query, node, givens, worlds)?;
        }
        let effective = if all.total.is_zero() { 0.0 } else { (all.total * all.total).share_of(all.squares) };
        if left_out.is_none() && effective < FEWEST_EFFECTIVE.min(count as f64 / 4.0) {
            let worth = if effective == 0.0 {
                "none meets them".into()
            } else {
                format!("those that meet them are worth only {effective:.0}")
            };
            let mistake =
                Diagnostic::unplaced(format!("these givens are too unlikely to sample: of {count} worlds, {worth}"));

            return Err(mistake
                .hint("take more samples, or give the values of drawn variables in place of what follows from them")
                .into());
        }
        Ok(match query.kind {
            QueryKind::Outcomes => Verdict::shares(all.outcomes, all.total),
            _ => Verdict::Mean(all.total.mean()),
        })
    }

    fn sums(&mut self, query: &'t Query, node: &'t Node, givens: &Givens<'t>, worlds: Worlds) -> Run<Sums> {
        if let Some(sums) = self.side_by_side(query, node, givens, worlds)? {
            return Ok(sums);
        }
        let (facts, mut sums) = (self.implied_facts(givens)?, Sums::default());
        self.each_sample(facts, worlds.samples(self.limits.sampling.seed), |machine| {
            machine.tick(Category::Evaluations, WORLD_TICKS);
            machine.add_world(query, givens, &mut sums).map(ControlFlow::Continue)
        })?;
        Ok(sums)
    }

    fn add_world(&mut self, query: &'t Query, givens: &Givens<'t>, sums: &mut Sums) -> Run<()> {
        if self.agrees(&givens.filters)? && !self.world().weight.is_zero() {
            let (word, weight) = (self.eval(&query.body)?, self.world().weight);
            sums.total += weight.gaining(amount(word, query.kind == QueryKind::Expect));
            sums.squares += weight * weight;
            if query.kind == QueryKind::Outcomes {
                *sums.outcomes.entry(self.take(word, &query.body.ty)).or_default() += weight;
                self.check_memory(16 * Sampling::BATCHES * sums.outcomes.len())?;
            }
        }
        Ok(())
    }

    fn each_sample(
        &mut self,
        facts: Word,
        mut samples: impl Iterator<Item = Sample>,
        mut visit: impl FnMut(&mut Self) -> Run<ControlFlow<()>>,
    ) -> Run<()> {
        let next = |machine: &mut Self| {
            let Some(sample) = samples.next() else { return Ok(ControlFlow::Break(())) };
            (machine.world().sample, machine.world().drawing) = (sample, (0, None));
            match visit(machine) {
                // What follows from a draw that the facts rule out is not part of any world.
                Err(fault) if fault.cause == Cause::Mistake && machine.world().weight.is_zero() => {
                    Ok(ControlFlow::Continue(()))
                }
                other => other,
            }
        };
        self.each_world(World::new(Mode::Sampling, facts), next).map(drop)
    }

    /// The draws with these numbers, of the body of the query that is the body of `function`. A world is kept with the
    /// chance that its weight gives, so the draws follow the givens exactly.
    pub(in crate::eval) fn draw_body(
        &mut self,
        function: FunctionId,
        numbers: Range<u64>,
        take: &mut dyn FnMut(Value),
    ) -> Run<()> {
        let function = self.theory.function(function);
        let Kind::Query(query) = &function.body.kind else { unreachable!("the caller made it a query") };
        // The draw in hand, and how many worlds it has met.
        let (run, next) = (mixed(0, self.limits.sampling.seed), Cell::new((numbers.start, 0)));
        let samples = std::iter::from_fn(|| {
            let (number, attempt) = next.get();
            next.set((number, attempt + 1));
            (number < numbers.end && attempt < MAX_REFUSED)
                .then(|| Sample { key: mixed(run, mixed(number, attempt)), stratum: None })
        });
        let draw = |machine: &mut Self| {
            let givens = machine.givens(query)?;
            let facts = machine.implied_facts(&givens)?;
            machine.each_sample(facts, samples, |machine| {
                if machine.agrees(&givens.filters)?
                    && draws::uniform(mixed(machine.world().sample.key, 1))
                        < machine.world().weight.share_of(Weight::ONE)
                {
                    let word = machine.eval(&query.body)?;
                    take(machine.take(word, &query.body.ty));
                    next.set((next.get().0 + 1, 0));
                }
                Ok(ControlFlow::Continue(()))
            })?;
            let refusal =
                || format!("these givens are too unlikely to sample: {MAX_REFUSED} worlds in a row were refused");
            if next.get().0 < numbers.end { Err(Fault::mistake(refusal())) } else { Ok(()) }
        };
        self.in_frame(function, &[], draw).map_err(|fault| fault.placed(function.body.span))
    }
}
