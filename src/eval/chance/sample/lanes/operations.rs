//! What each operation does to columns.

use smallvec::SmallVec;

use super::super::draws::{Sample, pick, uniform};
use super::column::{Column, Purity};
use super::kernels;
use crate::eval::chance::exact::Weight;
use crate::eval::chance::exact::graph::{Arg, At, BLANK, Draw, Op, mistake_in};
use crate::eval::chance::exact::rows::{Reader, Recent};
use crate::eval::chance::exact::table::Table;
use crate::eval::{Machine, Run};
use crate::theory::{Category, Kind, Primitive, Type, from_real};

/// The ticks of a lane that is drawn, and of one that is worked out on its own.
const DRAW_TICKS: usize = 8;
pub const LANE_TICKS: usize = 6;

/// What a draw gives in each world, or the chance that the facts would have allowed it.
pub fn draws<'t>(
    machine: &mut Machine<'t>,
    op: Op<'t>,
    draw: Draw<'t>,
    key: u64,
    samples: &[Sample],
    all: &[&Column],
) -> Run<Column> {
    let lanes = samples.len();
    machine.tick(Category::Evaluations, DRAW_TICKS * lanes);
    machine.forget_old_outcomes();
    let (own, steering) = all.split_at(all.len() - op.steering_operands());
    let (table, operands) = table_of(own, lanes);
    let (mut row_of, mut known) = (Reader::new(&table, &operands), Recent::new(&table, &operands));
    let (allowed, reached) = (steering.first().and_then(|own| own.same()), steering.get(1).map(|own| own.words(lanes)));
    let (mut words, mut last, mut outcomes, mut total) = (Vec::with_capacity(lanes), 0..0, Vec::new(), 1.0);
    let (mut first, ty) = (BLANK, &draw.node.0.ty);
    for (lane, sample) in samples.iter().enumerate() {
        if lane == 0 || !table.columns.is_empty() {
            let range = known.get_or(lane, || machine.outcomes_of(draw, row_of.read(lane)))?;
            if range != last {
                outcomes.clear();
                outcomes.extend_from_slice(machine.kept_outcomes(range.clone()));
                (last, first) = (range, outcomes[0].0);
                if let Some(allowed) = allowed.filter(|_| mistake_in(first).is_none()) {
                    let left = machine.items(allowed);
                    outcomes.retain(|own| left.binary_search_by(|&value| machine.compare(ty, value, own.0)).is_ok());
                    total = outcomes.iter().map(|own| own.1).sum::<f64>().max(0.0);
                }
            }
        }
        words.push(match reached.as_ref().map(|reached| reached[lane]) {
            None => pick(&outcomes, uniform(sample.fraction(key)) * total).unwrap_or(first),
            Some(1) if mistake_in(first).is_none() => {
                if total > 0.0 {
                    from_real(total)
                } else {
                    0
                }
            }
            Some(_) => from_real(1.0),
        });
    }
    Ok(Column::of(words))
}

/// Any operation but a draw, as the exact engine does it on the rows of a table.
pub fn lane_by_lane<'t>(machine: &mut Machine<'t>, op: Op<'t>, operands: &[&Column], lanes: usize) -> Run<Column> {
    machine.tick(Category::Evaluations, (LANE_TICKS - 1) * lanes);
    let (mut table, operands) = table_of(operands, lanes);
    machine.apply_to(&mut table, op, &operands, lanes)?;
    Ok(Column::of(table.columns.pop().expect("it has added its results")))
}

/// A table of the operands that differ from lane to lane, and where in it each operand is.
fn table_of(operands: &[&Column], lanes: usize) -> (Table, SmallVec<Arg, 4>) {
    let mut columns = Vec::new();
    let mut place = |operand: &Column| {
        operand.same().map_or_else(
            || {
                columns.push(operand.words(lanes).into_owned());
                Arg::Node(columns.len() - 1)
            },
            Arg::Known,
        )
    };
    let places = operands.iter().copied().map(&mut place).collect();
    let weights = vec![Weight::ONE; if columns.is_empty() { 1 } else { lanes }];
    (Table { columns, weights, may_repeat: false }, places)
}

#[inline]
pub fn select_bits(condition: &Column, otherwise: &Column, then: &Column) -> Option<Column> {
    let Column::Bits(holds) = condition else { return None };
    let (otherwise, then) = (otherwise.bits()?, then.bits()?);
    Some(Column::Bits(holds.iter().enumerate().map(|(at, holds)| holds & then(at) | !holds & otherwise(at)).collect()))
}

/// An operation on whole columns, if it is a common one and no lane needs care.
pub fn at_once<'t>(machine: &mut Machine<'t>, op: Op<'t>, operands: &[&Column], lanes: usize) -> Option<Column> {
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    if let Some((chooser, choices)) = op.choice(operands)
        && let Some(position) = chooser.same()
    {
        return Some((*choices.get(position as usize).unwrap_or(chooser)).clone());
    }
    let purity = operands.iter().map(|own| own.purity()).max()?;
    match (op, operands) {
        (Op::Select, [Column::Bits(_), otherwise, then]) => {
            Some(Column::of(kernels::select(&first.words(lanes), &otherwise.words(lanes), &then.words(lanes))))
        }
        (Op::After, _) if first.purity() < Purity::Spoilt => Some(last.clone()),
        _ if purity == Purity::Spoilt => None,
        (Op::Check, _) => Some(Column::Same(0)),
        (Op::Within(id), _) if let Type::Range(range) = &machine.theory.variable(id).ty => {
            let (low, high) = machine.bounds(range).ok()?;
            kernels::all_within(&first.words(lanes), low, high).then(|| first.clone())
        }
        (Op::Find(At(ty)), [_, _]) if ty.is_scalar() && *ty != Type::Real => {
            kernels::on_ints(Primitive::Unequal, &first.words(lanes), &last.words(lanes)).map(Column::of)
        }
        (Op::Perform(At(node)), [Column::Same(list), index])
            if matches!(node.kind, Kind::Apply(Primitive::Index)) && node.ty.is_scalar() =>
        {
            let (items, indices) = (machine.items(*list), index.words(lanes));
            let is_sound = kernels::all_within(&indices, 0, items.len() as i64 - 1);
            is_sound.then(|| Column::of(indices.iter().map(|&at| items[at as usize]).collect()))
        }
        (_, [_] | [_, _]) => match op.as_scalar()? {
            (Primitive::Not, _) => select_bits(first, &Column::Same(1), &Column::Same(0)),
            (Primitive::Position, ty) if !ty.is_word() => Some(first.clone()),
            (primitive, Type::Real) => {
                kernels::on_reals(primitive, &first.words(lanes), &last.words(lanes)).map(Column::of)
            }
            (primitive, ty) if purity == Purity::Small && !ty.is_word() => {
                kernels::on_ints(primitive, &first.words(lanes), &last.words(lanes)).map(Column::of)
            }
            _ => None,
        },
        _ => None,
    }
}
