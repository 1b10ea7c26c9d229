//! Meeting in the middle: the terms of a level that is never stored, found by working back from the goal.
//!
//! To find `a + b = y`, each `a` of a low level is taken in turn, and `y - a` is looked up in the bank. If the level
//! of `b` is not stored either, `y - a` is the goal of a search of its own. Where an operator cannot be worked back
//! through, its candidates are computed a block at a time and compared with the goal.

use std::ops::{ControlFlow, Range};

use smallvec::SmallVec;

use super::Order;
use super::bank::{Bank, COARSE_LANES, Member, Scratch};
use super::level::{BLOCK, Batch, Opened, Operands};
use super::trace::Hit;
use crate::induce::domain::{Domain, Inverse, absorb, sift};
use crate::induce::grammar::{Meaning, Sort};

/// The most cells that a goal may touch and still be looked up, and not scanned for.
const MAX_PROBES: u64 = 64;

/// Work is counted in units of about a nanosecond, so that choices made by it repeat exactly.
const INVERSE_WORK: u64 = 2;
const PROBE_WORK: u64 = 12;
const LANE_WORK: u64 = 30;
const CALL_WORK: u64 = 40;
const HIT_WORK: u64 = 400;

/// How much work is done between looks at whether to stop.
const GLANCE: u64 = 1 << 16;

/// What a descent needs to know, besides the bank.
pub struct Plan {
    /// By level, then by sort.
    pub batches: Vec<Vec<Vec<Batch>>>,
    /// The coarseness of the levels' second index, if they have one.
    pub coarseness: Option<u32>,
    /// Whether there is memory to open the top level.
    pub may_open_top: bool,
}

/// Where a descent sends its hits, and learns whether to go on.
pub trait Listener {
    fn hit(&mut self, hit: Hit) -> ControlFlow<()>;
    fn glance(&mut self, work: u64) -> ControlFlow<()>;
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub work: u64,
    /// The terms that were computed, and the look-ups.
    pub candidates: u64,
    /// Whether some terms could not be reached.
    pub incomplete: bool,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        *self = Tally {
            work: self.work + other.work,
            candidates: self.candidates + other.candidates,
            incomplete: self.incomplete | other.incomplete,
        };
    }
}

pub struct Descent<'d, D: Domain> {
    bank: &'d Bank<'d, D>,
    plan: &'d Plan,
    listener: &'d mut dyn Listener,
    /// The operators above the current goal, outermost first, each with the way that its other operands are fixed.
    path: Vec<(&'d Batch, usize)>,
    spare_goals: Vec<Vec<D::Goal>>,
    scratch: Scratch<D::Value>,
    next_glance: u64,
    pub tally: Tally,
}

impl<'d, D: Domain> Descent<'d, D> {
    pub fn new(bank: &'d Bank<'d, D>, plan: &'d Plan, listener: &'d mut dyn Listener) -> Self {
        let (path, spare_goals, scratch, tally) = Default::default();
        Descent { bank, plan, listener, path, spare_goals, scratch, next_glance: 0, tally }
    }

    /// Finds the terms of this sort and level that meet the goal.
    pub fn solve(&mut self, goal: &[D::Goal], sort: Sort, level: usize) -> ControlFlow<()> {
        if level <= self.bank.top() {
            return self.find(goal, sort, level);
        }
        for batch in &self.plan.batches[level][sort] {
            if !self.is_regrouping(batch) {
                self.expand(goal, batch, 0..batch.rows())?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether this would make `a + (b + ?)` where `(a + b) + ?` is tried anyway.
    fn is_regrouping(&self, inner: &Batch) -> bool {
        let family = |batch: &Batch| self.bank.space.grammar.operators[batch.shape.operator].family;
        let fixed_level = |batch: &Batch| batch.shape.levels[1 - batch.shape.hole];
        self.bank.order == Order::Size
            && self.path.last().is_some_and(|(outer, _)| {
                family(outer).is_some()
                    && family(outer) == family(inner)
                    && fixed_level(outer) + fixed_level(inner) < self.bank.top()
            })
    }

    /// Finds the terms of a batch that meet the goal, for these ways of fixing its other operands.
    pub fn expand(&mut self, goal: &[D::Goal], batch: &'d Batch, rows: Range<usize>) -> ControlFlow<()> {
        let (bank, shape) = (self.bank, &batch.shape);
        if shape.fixed().any(|operand| shape.levels[operand] >= bank.top() + usize::from(self.plan.may_open_top)) {
            self.tally.incomplete = true;
            return ControlFlow::Continue(());
        }
        let operator = &bank.space.grammar.operators[shape.operator];
        let (sort, level) = (operator.operands[shape.hole], shape.levels[shape.hole]);
        if level <= bank.top() && batch.width() == 0 {
            return ControlFlow::Continue(());
        }
        let fixed = bank.fixed_operands(shape);
        let mut below = self.spare_goals.pop().unwrap_or_else(|| goal.to_vec());
        self.path.push((batch, 0));
        for row in rows {
            if self.tally.work >= self.next_glance {
                self.next_glance = self.tally.work + GLANCE;
                self.listener.glance(self.tally.work)?;
            }
            let Some(exact) = self.invert(goal, batch, &fixed, row, &mut below) else { continue };
            *self.path.last_mut().expect("it was just pushed") = (batch, row);
            // An operand that leaves the goal as it was belongs to no smallest term.
            if exact && below == goal && sort == operator.result && self.path.len() > 1 {
                continue;
            }
            match (level <= bank.top(), exact) {
                (true, false) => self.scan(goal, sort, level, Some((batch, &fixed, row)))?,
                (false, false) if !self.is_narrow(&below) => self.tally.incomplete = true,
                _ => self.solve(&below, sort, level)?,
            }
        }
        self.path.pop();
        self.spare_goals.push(below);
        ControlFlow::Continue(())
    }

    /// Whether a goal says enough to work back from: on most rows it leaves one value, or little more.
    fn is_narrow(&self, goal: &[D::Goal]) -> bool {
        let coarseness = self.plan.coarseness.unwrap_or(self.bank.space.domain.grain());
        2 * goal.iter().filter(|&&lane| D::cells(lane, coarseness).1 < MAX_PROBES).count() >= goal.len()
    }

    /// Writes the hole's goal into `below`, and returns whether it is exact, or `None` if there can be no such term.
    #[inline(always)]
    fn invert(
        &mut self,
        goal: &[D::Goal],
        batch: &Batch,
        fixed: &[Option<&Opened<D::Value>>],
        row: usize,
        below: &mut [D::Goal],
    ) -> Option<bool> {
        let (space, hole) = (self.bank.space, batch.shape.hole);
        let operator = &space.grammar.operators[batch.shape.operator];
        let ty = &space.grammar.sorts[operator.operands[hole]];
        let mut exact = true;
        let mut take = |lane: usize, inverse| {
            self.tally.work += INVERSE_WORK;
            below[lane] = match inverse {
                Inverse::Exact(goal) => goal,
                Inverse::Loose(goal) => (goal, exact = false).0,
                Inverse::Impossible => return None,
            };
            Some(())
        };
        match (operator.meaning, fixed) {
            (Meaning::If, _) => {
                let (places, [first, second]) =
                    (batch.places(row), [usize::from(hole == 0), 2 - usize::from(hole == 2)]);
                let value = |operand: usize, lane| {
                    fixed[operand].map_or_else(Default::default, |opened| opened.value(places[operand], lane))
                };
                (0..goal.len()).try_for_each(|lane| {
                    take(lane, space.invert_if(hole, [value(first, lane), value(second, lane)], goal[lane]))
                })?;
            }
            (meaning, [Some(other), None] | [None, Some(other)]) => {
                (0..goal.len()).try_for_each(|lane| {
                    take(lane, space.domain.invert(meaning, ty, hole, other.value(row, lane), goal[lane]))
                })?;
            }
            (meaning, _) => (0..goal.len()).try_for_each(|lane| {
                take(lane, space.domain.invert(meaning, ty, hole, Default::default(), goal[lane]))
            })?,
        }
        Some(exact)
    }

    #[inline(always)]
    fn find(&mut self, goal: &[D::Goal], sort: Sort, level: usize) -> ControlFlow<()> {
        let (own, grain) = (self.bank.level(sort, level), self.bank.space.domain.grain());
        let (key, wider) = goal.iter().fold((0, 0), |(key, wider), &lane| {
            let (first, more) = D::cells(lane, grain);
            (absorb(key, first), wider | more)
        });
        if wider != 0 {
            return self.find_widely(goal, sort, level);
        }
        self.tally += Tally { work: PROBE_WORK, candidates: 1, incomplete: false };
        own.index.first(key).map_or(ControlFlow::Continue(()), |number| self.report(Member { sort, level, number }))
    }

    fn find_widely(&mut self, goal: &[D::Goal], sort: Sort, level: usize) -> ControlFlow<()> {
        let own = self.bank.level(sort, level);
        if let Some(keys) = self.keys(goal, self.bank.space.domain.grain()) {
            return keys
                .into_iter()
                .filter_map(|key| own.index.first(key))
                .try_for_each(|number| self.report(Member { sort, level, number }));
        }
        let coarse = self.plan.coarseness.zip(own.coarse.get()).filter(|_| own.classes > BLOCK);
        let Some((keys, index)) = coarse.and_then(|(coarseness, index)| {
            Some((self.keys(&goal[..goal.len().min(COARSE_LANES)], coarseness)?, index))
        }) else {
            return self.scan(goal, sort, level, None);
        };
        let opened = self.bank.open(sort, level);
        for place in keys.into_iter().flat_map(|key| index.all(key)).map(|place| place as usize) {
            self.tally.work += PROBE_WORK;
            if goal.iter().enumerate().all(|(lane, &goal)| D::holds(goal, opened.value(place, lane))) {
                self.report(Member { sort, level, number: opened.numbers[place] })?;
            }
        }
        ControlFlow::Continue(())
    }

    /// The key of each combination of cells that the goal touches, if there are few enough.
    fn keys(&mut self, goal: &[D::Goal], coarseness: u32) -> Option<SmallVec<[u64; MAX_PROBES as usize]>> {
        let mut keys = SmallVec::from_slice(&[0]);
        for &lane in goal {
            let ((first, more), count) = (D::cells(lane, coarseness), keys.len());
            if more >= MAX_PROBES || (more + 1) * count as u64 > MAX_PROBES {
                return None;
            }
            for (step, index) in itertools::iproduct!(1..=more, 0..count) {
                keys.push(absorb(keys[index], first.wrapping_add(step)));
            }
            keys[..count].iter_mut().for_each(|key| *key = absorb(*key, first));
        }
        self.tally += Tally { work: PROBE_WORK * keys.len() as u64, candidates: 1, incomplete: false };
        Some(keys)
    }

    /// Tests every class of a level against the goal, after applying the operator `through` to it if there is one.
    fn scan(
        &mut self,
        goal: &[D::Goal],
        sort: Sort,
        level: usize,
        through: Option<(&Batch, &[Option<&Opened<D::Value>>], usize)>,
    ) -> ControlFlow<()> {
        if level == self.bank.top() && !self.plan.may_open_top {
            self.tally.incomplete = true;
            return ControlFlow::Continue(());
        }
        let (space, opened) = (self.bank.space, self.bank.open(sort, level));
        let places = through.map(|(batch, _, row)| batch.places(row)).unwrap_or_default();
        let lane_work = match through.map(|(batch, ..)| space.grammar.operators[batch.shape.operator].meaning) {
            None => LANE_WORK,
            Some(Meaning::Own(..)) => CALL_WORK * BLOCK as u64,
            Some(_) => 3 * LANE_WORK,
        };
        self.tally.candidates += opened.numbers.len() as u64;
        for block in 0..opened.blocks() {
            let count = opened.lane(block, 0).len();
            self.scratch.defined[..count].fill(true);
            let survives = goal.iter().enumerate().filter(|(_, goal)| **goal != D::ANYTHING).all(|(lane, &goal)| {
                self.tally.work += lane_work * (count as u64 + 32) / BLOCK as u64;
                let Some((batch, fixed, _)) = through else {
                    return sift::<D>(goal, opened.lane(block, lane), &mut self.scratch.defined[..count]);
                };
                let value = |operand: usize| {
                    fixed[operand].map_or_else(Default::default, |opened| opened.value(places[operand], lane))
                };
                self.scratch.apply(space, &batch.shape, opened.lane(block, lane), value);
                sift::<D>(goal, &self.scratch.out[..count], &mut self.scratch.defined[..count])
            });
            for index in 0..count * usize::from(survives) {
                if self.scratch.defined[index] {
                    self.report(Member { sort, level, number: opened.numbers[block * BLOCK + index] })?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    #[cold]
    fn report(&mut self, class: Member) -> ControlFlow<()> {
        let bank = self.bank;
        let hit = self.path.iter().rev().fold(Hit::Class(class), |inner, &(batch, row)| {
            let (shape, places): (_, Operands<_>) = (&batch.shape, batch.places(row));
            let sorts = &bank.space.grammar.operators[shape.operator].operands;
            let fixed =
                |operand: usize| Hit::Class(bank.member(sorts[operand], shape.levels[operand], places[operand]));
            let mut operands: Vec<_> = shape.fixed().map(fixed).collect();
            operands.insert(shape.hole, inner);
            Hit::Apply(shape.operator, operands)
        });
        self.tally.work += HIT_WORK * (1 + self.path.len() as u64);
        self.listener.hit(hit)?;
        self.listener.glance(self.tally.work)
    }
}
