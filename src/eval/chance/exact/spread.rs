//! Draws: each row of a table becomes one for each outcome.

use std::ops::Range;

use super::super::address;
use super::super::draw::normalise;
use super::graph::{Arg, Draw, Operands, mistake_in};
use super::rows::{Reader, Recent};
use super::table::Table;
use crate::eval::{Key, Machine, Run};
use crate::theory::{Category, Distribution, Kind, Word, real};

/// Outcomes are forgotten, between one draw and the next, once there are more than this.
const MOST_KEPT: usize = 1 << 18;

impl<'t> Machine<'t> {
    /// Where in the shared outcomes those of a draw on one row are, each with its chance.
    pub(in crate::eval::chance) fn outcomes_of(&mut self, draw: Draw<'t>, args: &[Word]) -> Run<Range<usize>> {
        let key = (draw.operands == Operands::Parents && draw.symmetry.is_none()).then(|| {
            let mut key = Key::from(args);
            key.push(address(draw.node.0) as Word);
            key
        });
        if let Some(known) = key.as_ref().and_then(|key| self.chance.shared.draws.get(key)) {
            return Ok(known.clone());
        }
        let mut outcomes = Vec::new();
        let (args, used) = args.split_at(args.len() - usize::from(draw.symmetry.is_some()));
        match (self.poll().and_then(|()| self.list_outcomes(draw, args, used, &mut outcomes)), draw.symmetry) {
            (Err(fault), _) => outcomes = vec![(self.spoil(fault.placed(draw.node.0.span))?, 1.0)],
            (Ok(()), Some(symmetry)) => outcomes.retain_mut(|(value, chance)| {
                *chance *= if mistake_in(*value).is_some() { 1.0 } else { self.note_used(symmetry, used[0], *value).1 };
                *chance > 0.0
            }),
            _ => {}
        }
        self.tick(Category::Arithmetic, outcomes.len());
        let shared = &mut self.chance.shared;
        let range = shared.outcomes.len()..shared.outcomes.len() + outcomes.len();
        shared.outcomes.extend(outcomes);
        shared.draws.extend(key.map(|key| (key, range.clone())));
        self.check_memory(0).map(|()| range)
    }

    fn list_outcomes(
        &mut self,
        draw: Draw<'t>,
        args: &[Word],
        used: &[Word],
        outcomes: &mut Vec<(Word, f64)>,
    ) -> Run<()> {
        let (node, Kind::Draw(distribution)) = (draw.node.0, &draw.node.0.kind) else {
            unreachable!("a draw is made from one")
        };
        let is_weighted = *distribution == Distribution::Weighted;
        let listed = args.as_chunks::<2>().0.iter().filter(|pair| pair[1] != 0 || is_weighted);
        let is_spoilt = |word: &&Word| mistake_in(**word).is_some();
        let spoilt = if draw.operands == Operands::Listed {
            listed.clone().flatten().find(is_spoilt)
        } else {
            args.iter().find(is_spoilt)
        };
        if let Some(&spoilt) = spoilt.or(used.iter().find(is_spoilt)) {
            outcomes.push((spoilt, 1.0));
            return Ok(());
        }
        match draw.operands {
            Operands::Own => self.chances(*distribution, args, outcomes),
            Operands::Listed => {
                outcomes.extend(listed.map(|pair| (pair[0], if is_weighted { real(pair[1]) } else { 1.0 })));
                normalise(outcomes)
            }
            Operands::Parents => {
                let (capture, mark, pending) = (self.capture(node), self.registers.top, self.pending.len());
                let (instances, slots) = capture.parents.as_ref().expect("it was laid out with them");
                let supplied = instances.iter().map(|instance| address(instance)).zip(args.iter().copied()).collect();
                let outer = std::mem::replace(&mut self.chance.supplied, supplied);
                let locals = slots.iter().copied().zip(args[instances.len()..].iter().copied());
                let own = self.with_locals(capture.slots, locals, |machine| machine.eval_args(node));
                self.chance.supplied = outer;
                self.pending.truncate(pending);
                self.chances(*distribution, &own?, outcomes)?;
                if node.ty.is_scalar() {
                    self.release(mark);
                } else {
                    self.hold();
                    outcomes.iter_mut().for_each(|outcome| outcome.0 = self.interned(&node.ty, outcome.0, mark));
                }
                Ok(())
            }
        }
    }

    pub(in crate::eval::chance) fn kept_outcomes(&self, range: Range<usize>) -> &[(Word, f64)] {
        &self.chance.shared.outcomes[range]
    }

    pub(in crate::eval::chance) fn forget_old_outcomes(&mut self) {
        let shared = &mut self.chance.shared;
        if shared.outcomes.len() > MOST_KEPT && shared.depth == 1 {
            shared.outcomes.clear();
            shared.draws.clear();
        }
    }

    /// It fails, with no fault, if it would make more than the `most` rows.
    pub(super) fn draw_in(&mut self, table: &mut Table, draw: Draw<'t>, operands: &[Arg], most: usize) -> Run<bool> {
        self.forget_old_outcomes();
        let is_common = operands.iter().all(|operand| operand.known().is_some());
        let room = if draw.only.is_some() { table.rows() } else { 4 * table.rows() };
        let (mut rows, mut weights, mut column) = (Vec::with_capacity(room), Vec::with_capacity(room), Vec::new());
        let (mut row_of, mut known) = (Reader::new(table, operands), Recent::new(table, operands));
        for (row, weight) in table.weights.iter().enumerate() {
            let own = known.get_or(row, || self.outcomes_of(draw, row_of.read(row)))?;
            if draw.only.is_none() && rows.len() + own.len() > most {
                return Ok(false);
            }
            // Chances that are the same on every row need only be in proportion, and even ones are then exact.
            let outcomes = self.kept_outcomes(own);
            let unit = if is_common {
                outcomes.iter().map(|own| own.1).fold(0.0, f64::max) * outcomes.len().next_power_of_two() as f64
            } else {
                1.0
            };
            column.reserve(if draw.only.is_none() && row == 0 { room } else { 0 });
            for &(word, chance) in outcomes {
                match draw.only {
                    None => column.push(word),
                    Some(only) if mistake_in(word).is_some() || self.compare(&draw.node.0.ty, word, only).is_eq() => {}
                    Some(_) => continue,
                }
                let weight = weight.times(chance / unit);
                rows.push(row as u32);
                weights.push(if draw.only.is_some() { weight.meeting(word) } else { weight });
            }
        }
        drop((row_of, known));
        table.pick(&rows, weights);
        table.columns.extend(draw.only.is_none().then_some(column));
        // A list may have the same element twice.
        table.may_repeat |= matches!(draw.node.0.kind, Kind::Draw(Distribution::Uniform));
        Ok(true)
    }
}
