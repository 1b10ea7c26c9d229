//! Meeting in the middle: the terms of a level that is never stored, found by working back from the goal.
//!
//! To find `a + b = y`, each `a` of a low level is taken in turn, and `y - a` is looked up in the bank. If the level
//! of `b` is not stored either, `y - a` is the goal of a search of its own. Where an operator cannot be worked back
//! through, its candidates are computed a block at a time and compared with the goal.

use std::ops::{ControlFlow, Range};

use smallvec::SmallVec;

use super::Order;
use super::bank::{Bank, Member, Scratch, VIEW_LANES};
use super::level::{BLOCK, Batch, Fixed, Operands, fixed_value};
use super::trace::Hit;
use crate::induce::domain::{Domain, Inverse, absorb, sift};
use crate::induce::grammar::{Meaning, Sort};

/// The most cells that a goal may touch and still be looked up, and not scanned for.
const MAX_PROBES: u64 = 64;

/// How many terms a loose goal may let through in vain before it is given up.
const MAX_SPURIOUS: usize = 4;

/// Work is counted in units of about a nanosecond, so that choices made by it repeat exactly.
const INVERSE_WORK: u64 = 2;
const PROBE_WORK: u64 = 12;
const LANE_WORK: u64 = 30;
const CALL_WORK: u64 = 40;
const HIT_WORK: u64 = 400;

/// How much work is done between looks at whether to stop.
const GLANCE: u64 = 1 << 16;

/// An operator to apply to each class of a level: its batch, its other operands, and the way that they are fixed.
type Through<'t, V> = Option<(&'t Batch, &'t Fixed<'t, V>, usize)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// To stop at the first term that fits, or at too many false hits.
    FirstFit,
    /// The same, among only those terms whose operands are all stored.
    Quick,
    EveryFit,
}

/// How one level is to be searched.
pub struct Plan {
    pub level: usize,
    pub aim: Aim,
    /// The most work for the whole level.
    pub budget: u64,
    /// By level, then by sort.
    pub batches: Vec<Vec<Vec<Batch>>>,
    /// That of the levels' views.
    pub coarseness: u32,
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
    /// The part of that which went into scans, and so would be no less with more levels stored.
    pub scanning: u64,
    /// The terms that were computed, and the look-ups.
    pub candidates: u64,
    /// Whether some terms could not be reached.
    pub incomplete: bool,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        *self = Tally {
            work: self.work + other.work,
            scanning: self.scanning + other.scanning,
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
    /// Below a loose goal, how many terms have met it in vain.
    spurious: Option<usize>,
    pub tally: Tally,
}

impl<'d, D: Domain> Descent<'d, D> {
    pub fn new(bank: &'d Bank<'d, D>, plan: &'d Plan, listener: &'d mut dyn Listener) -> Self {
        let (path, spare_goals, scratch, tally) = Default::default();
        Descent { bank, plan, listener, path, spare_goals, scratch, next_glance: 0, spurious: None, tally }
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
                (true, false) => self.find_in_view(goal, sort, level, Some((batch, &fixed, row)))?,
                (false, false) => self.solve_loosely(&below, sort, level)?,
                (_, true) => self.solve(&below, sort, level)?,
            }
        }
        self.path.pop();
        self.spare_goals.push(below);
        ControlFlow::Continue(())
    }

    /// Goes on down with a goal that lets through terms which will not do, for as long as it lets through few.
    fn solve_loosely(&mut self, goal: &[D::Goal], sort: Sort, level: usize) -> ControlFlow<()> {
        if !self.is_narrow(goal) {
            self.tally.incomplete = true;
            return ControlFlow::Continue(());
        }
        let (depth, outer) = (self.path.len(), self.spurious.replace(0));
        let flow = self.solve(goal, sort, level);
        if std::mem::replace(&mut self.spurious, outer) <= Some(MAX_SPURIOUS) {
            return flow;
        }
        self.path.truncate(depth);
        self.tally.incomplete = true;
        ControlFlow::Continue(())
    }

    /// Whether a goal says enough to work back from: on most rows it leaves one value, or little more.
    fn is_narrow(&self, goal: &[D::Goal]) -> bool {
        2 * goal.iter().filter(|&&lane| D::cells(lane, self.plan.coarseness).1 < MAX_PROBES).count() >= goal.len()
    }

    /// Writes the hole's goal into `below`, and returns whether it is exact, or `None` if there can be no such term.
    #[inline(always)]
    fn invert(
        &mut self,
        goal: &[D::Goal],
        batch: &Batch,
        fixed: &Fixed<D::Value>,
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
                Inverse::Loose(goal) => {
                    exact = false;
                    goal
                }
                Inverse::Impossible => return None,
            };
            Some(())
        };
        match (operator.meaning, fixed) {
            (Meaning::If, _) => {
                let (places, [first, second]) =
                    (batch.places(row), [usize::from(hole == 0), 2 - usize::from(hole == 2)]);
                let value = |operand: usize, lane| fixed_value(fixed, &places, operand, lane);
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
        self.tally += Tally { work: PROBE_WORK, candidates: 1, ..Tally::default() };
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
        self.find_in_view(goal, sort, level, None)
    }

    /// Does what a scan would by look-ups, if the level has a view for them and the goal is narrow enough.
    fn find_in_view(
        &mut self,
        goal: &[D::Goal],
        sort: Sort,
        level: usize,
        through: Through<D::Value>,
    ) -> ControlFlow<()> {
        let (space, operator) = (self.bank.space, through.map(|(batch, ..)| batch.shape.operator));
        let view = self.bank.level(sort, level).view(operator).get();
        let Some((view, keys)) =
            view.and_then(|view| Some((view, self.keys(&goal[..goal.len().min(VIEW_LANES)], self.plan.coarseness)?)))
        else {
            return self.scan(goal, sort, level, through);
        };
        for place in keys.into_iter().flat_map(|key| view.all(key)).map(|&place| place as usize) {
            let opened = self.bank.open(sort, level);
            let meets = |(lane, &goal): (usize, &D::Goal)| {
                let (value, mut out, mut defined) = (opened.value(place, lane), [Default::default()], [true]);
                operator.into_iter().for_each(|operator| space.apply(operator, &[&[value]], &mut out, &mut defined));
                defined[0] && D::holds(goal, if operator.is_some() { out[0] } else { value })
            };
            self.tally.work += CALL_WORK;
            if goal.iter().enumerate().all(meets) {
                self.report(Member { sort, level, number: opened.numbers[place] })?;
            }
        }
        ControlFlow::Continue(())
    }

    /// The key of each combination of cells that the goal touches, if there are few enough.
    fn keys(&mut self, goal: &[D::Goal], coarseness: u32) -> Option<SmallVec<u64, { MAX_PROBES as usize }>> {
        let mut keys = SmallVec::from([0]);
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
        self.tally += Tally { work: PROBE_WORK * keys.len() as u64, candidates: 1, ..Tally::default() };
        Some(keys)
    }

    /// Tests every class of a level against the goal, after applying the operator `through` to it if there is one.
    fn scan(&mut self, goal: &[D::Goal], sort: Sort, level: usize, through: Through<D::Value>) -> ControlFlow<()> {
        if level == self.bank.top() && !self.plan.may_open_top {
            self.tally.incomplete = true;
            return ControlFlow::Continue(());
        }
        let (space, opened) = (self.bank.space, self.bank.open(sort, level));
        let places = through.map(|(batch, _, row)| batch.places(row)).unwrap_or_default();
        let is_function_of_reals = places.len() == 1 && space.domain.grain() > 0;
        let lane_work = match through.map(|(batch, ..)| space.grammar.operators[batch.shape.operator].meaning) {
            None => LANE_WORK,
            Some(Meaning::Own(..)) => CALL_WORK * BLOCK as u64,
            Some(_) if is_function_of_reals => CALL_WORK * BLOCK as u64 / 4,
            Some(_) => 3 * LANE_WORK,
        };
        self.tally.candidates += opened.numbers.len() as u64;
        for block in 0..opened.blocks() {
            let count = opened.lane(block, 0).len();
            self.scratch.defined[..count].fill(true);
            let survives = goal.iter().enumerate().filter(|(_, goal)| **goal != D::ANYTHING).all(|(lane, &goal)| {
                let work = lane_work * (count as u64 + 32) / BLOCK as u64;
                self.tally += Tally { work, scanning: work, ..Tally::default() };
                let Some((batch, fixed, _)) = through else {
                    return sift::<D>(goal, opened.lane(block, lane), &mut self.scratch.defined[..count]);
                };
                let value = |operand: usize| fixed_value(fixed, &places, operand, lane);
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
        if let Some(spurious) = &mut self.spurious {
            let values = bank.space.evaluate(&hit.original(bank), &bank.key_rows);
            if !bank.space.meets_all(&values, &bank.key_rows) {
                *spurious += 1;
                return if *spurious > MAX_SPURIOUS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            }
        }
        self.listener.hit(hit)?;
        self.listener.glance(self.tally.work)
    }
}
