//! Lists of outcomes: the distributions that derived theories compute with.
//!
//! Each list made here is sorted by value, has no value twice, and leaves out what has no chance.

use itertools::Itertools;

use super::interpret::arithmetic;
use super::{Fault, Machine, Run};
use crate::theory::{Category, Primitive, Type, Word, from_real, real};

type Outcomes = Vec<(Word, f64)>;

impl Machine<'_> {
    /// Applies one of the primitives that make outcomes, whose values have type `ty`, from a list.
    pub(super) fn make_outcomes(&mut self, primitive: Primitive, ty: &Type, operand: Word) -> Run<Word> {
        let pairs = |table| self.items(table).as_chunks::<2>().0.iter().map(|pair| (pair[0], pair[1]));
        let mut outcomes: Outcomes = match primitive {
            Primitive::Evenly => normalised(self.items(operand).iter().map(|&value| (value, 1.0)).collect())?,
            Primitive::Shares => {
                normalised(pairs(operand).map(|(value, weight)| (value, real(weight).max(0.0))).collect())?
            }
            Primitive::Blend => {
                let scaled = |(source, part)| {
                    let weight = real(self.load(source, 1));
                    self.read_outcomes(part).map(move |(value, chance)| (value, weight * chance))
                };
                let mut all = Vec::with_capacity(pairs(operand).map(|(_, part)| self.items(part).len()).sum());
                pairs(operand).for_each(|pair| all.extend(scaled(pair)));
                all
            }
            _ => self.fold_outcomes(primitive, ty, operand)?,
        };
        self.merge(&mut outcomes, ty);
        self.write_outcomes(&outcomes)
    }

    /// At most `bins` outcomes of about equal chance. Numbers are taken at their mean, and others at the likeliest.
    pub(super) fn binned(&mut self, list: Word, ty: &Type, bins: i64) -> Run<Word> {
        if bins < 1 {
            return Err(Fault::mistake(format!("the number of bins is {bins}, and must be at least 1")));
        }
        let mut outcomes: Outcomes = self.read_outcomes(list).collect();
        self.merge(&mut outcomes, ty);
        if outcomes.len() as i64 > bins {
            let (total, mut below) = (outcomes.iter().map(|outcome| outcome.1).sum::<f64>(), 0.0);
            let bin = |outcome: &(Word, f64)| {
                below += outcome.1;
                (((below - outcome.1 / 2.0) / total * bins as f64) as i64).min(bins - 1)
            };
            outcomes =
                outcomes.into_iter().chunk_by(bin).into_iter().map(|(_, own)| pooled(&own.collect_vec(), ty)).collect();
            self.merge(&mut outcomes, ty);
        }
        self.write_outcomes(&outcomes)
    }

    fn read_outcomes(&self, list: Word) -> impl Iterator<Item = (Word, f64)> {
        self.items(list).iter().map(|&outcome| (self.load(outcome, 0), real(self.load(outcome, 1))))
    }

    pub(super) fn write_outcomes(&mut self, outcomes: &[(Word, f64)]) -> Run<Word> {
        if !outcomes.iter().all(|outcome| outcome.1.is_finite()) {
            return Err(Fault::mistake("a chance here is not a finite number".into()));
        }
        self.tick(Category::Lists, outcomes.len());
        let start = self.allocate(2 * outcomes.len())?;
        for (place, &(value, chance)) in self.heap[start..].as_chunks_mut::<2>().0.iter_mut().zip(outcomes) {
            place.copy_from_slice(&[value, from_real(chance)]);
        }
        self.list((0..outcomes.len()).map(|index| (start + 2 * index) as Word))
    }

    fn merge(&mut self, outcomes: &mut Outcomes, ty: &Type) {
        self.tick(Category::Arithmetic, outcomes.len());
        outcomes.retain(|outcome| outcome.1 > 0.0);
        self.sort(outcomes, ty, |outcome| outcome.0);
        outcomes.dedup_by(|next, kept| {
            let same = self.compare(ty, next.0, kept.0).is_eq();
            kept.1 += if same { next.1 } else { 0.0 };
            same
        });
    }

    /// The outcomes of the sum, least or greatest of independent values, taken two at a time.
    fn fold_outcomes(&mut self, primitive: Primitive, ty: &Type, lists: Word) -> Run<Outcomes> {
        let mut folded = (primitive == Primitive::SumOf).then(|| vec![(0, 1.0)]);
        for index in 0..self.items(lists).len() {
            self.check_limits()?;
            let mut next: Outcomes = self.read_outcomes(self.items(lists)[index]).collect();
            self.merge(&mut next, ty);
            folded = Some(match folded {
                None => next,
                Some(so_far) if primitive == Primitive::SumOf => self.convolve(&so_far, &next, ty)?,
                Some(so_far) => self.extreme_of_two(so_far, next, ty, primitive == Primitive::MaxOf),
            });
        }
        folded.ok_or_else(|| Fault::mistake(format!("there is no `{}` nothing", primitive.name())))
    }

    fn convolve(&mut self, left: &Outcomes, right: &Outcomes, ty: &Type) -> Run<Outcomes> {
        let count = left.len() * right.len();
        self.tick(Category::Arithmetic, 2 * count);
        self.check_limits()?;
        let (Some(least), Some(most)) = (left.first().zip(right.first()), left.last().zip(right.last())) else {
            return Ok(Vec::new());
        };
        let low = arithmetic(Primitive::Add, ty, least.0.0, least.1.0)?;
        let span = arithmetic(Primitive::Add, ty, most.0.0, most.1.0)?.wrapping_sub(low);
        let pairs = itertools::iproduct!(left, right);
        if ty.is_int() && span < 4 * count as u64 {
            self.check_memory(2 * span as usize)?;
            let mut sums: Outcomes = (0..=span).map(|step| (low.wrapping_add(step), 0.0)).collect();
            pairs.for_each(|(a, b)| sums[a.0.wrapping_add(b.0).wrapping_sub(low) as usize].1 += a.1 * b.1);
            sums.retain(|sum| sum.1 > 0.0);
            return Ok(sums);
        }
        self.check_memory(3 * count)?;
        let mut sums =
            pairs.map(|(a, b)| Ok((arithmetic(Primitive::Add, ty, a.0, b.0)?, a.1 * b.1))).collect::<Run<_>>()?;
        self.merge(&mut sums, ty);
        Ok(sums)
    }

    /// A value is the extreme when one side has it and the other has not passed it, so one sweep over both is enough.
    fn extreme_of_two(&mut self, left: Outcomes, right: Outcomes, ty: &Type, greatest: bool) -> Outcomes {
        let sides = [left, right].into_iter().enumerate();
        let mut sweep: Vec<_> =
            sides.flat_map(|(side, outcomes)| outcomes.into_iter().map(move |outcome| (outcome, side))).collect();
        self.sort(&mut sweep, ty, |step| step.0.0);
        if !greatest {
            sweep.reverse();
        }
        let mut passed = [0.0; 2];
        let step = |((value, chance), side): ((Word, f64), usize)| {
            passed[side] += chance;
            (value, chance * passed[1 - side])
        };
        let mut extremes = sweep.into_iter().map(step).collect();
        self.merge(&mut extremes, ty);
        extremes
    }
}

/// One outcome in place of several, which are in order.
fn pooled(outcomes: &[(Word, f64)], ty: &Type) -> (Word, f64) {
    let (least, most) = (outcomes[0].0, outcomes[outcomes.len() - 1].0);
    let chance = outcomes.iter().map(|outcome| outcome.1).sum::<f64>();
    let mean = |number: &dyn Fn(Word) -> f64| outcomes.iter().map(|own| number(own.0) * (own.1 / chance)).sum::<f64>();
    let value = match ty {
        Type::Real => from_real(mean(&real).clamp(real(least), real(most))),
        _ if ty.is_int() => (mean(&|word| word as i64 as f64).round() as i64).clamp(least as i64, most as i64) as Word,
        _ => outcomes.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(least, |likeliest| likeliest.0),
    };
    (value, chance)
}

/// Scales weights to add up to 1. If none is positive, all values are equally likely.
fn normalised(mut outcomes: Outcomes) -> Run<Outcomes> {
    let (total, count) = (outcomes.iter().map(|outcome| outcome.1).sum::<f64>(), outcomes.len());
    if count == 0 {
        return Err(Fault::mistake("there is nothing to draw from".into()));
    }
    outcomes
        .iter_mut()
        .for_each(|outcome| outcome.1 = if total > 0.0 { outcome.1 / total } else { 1.0 / count as f64 });
    Ok(outcomes)
}
