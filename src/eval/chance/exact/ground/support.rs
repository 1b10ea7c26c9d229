//! The values that a random one may have, with its operands taken to be independent. There may be too many, never too
//! few.

use std::rc::Rc;

use itertools::Itertools;

use super::super::Attempt;
use super::super::graph::{Arg, Id, Op, Operands, mistake_in};
use super::Grounder;
use crate::theory::{Type, Word};

/// The most sets of operands that are tried for one operation.
const MAX_TRIED: usize = 100_000;

/// A type with no more values than this is not narrowed.
const FEW_VALUES: u64 = 6;

/// `None` if the values are not known, or are too many.
pub type Support = Option<Rc<[Word]>>;

impl Grounder<'_, '_> {
    /// The values of type `ty` that an argument may have.
    pub(super) fn values(&mut self, arg: Arg, ty: &Type) -> Attempt<Support> {
        if self.machine.cardinality(ty).is_none_or(|count| count > FEW_VALUES)
            && let Some(support) = self.support(arg)?
        {
            return Ok(Some(support));
        }
        self.every_value(ty)
    }

    fn every_value(&mut self, ty: &Type) -> Attempt<Support> {
        let is_listed = self.machine.cardinality(ty).is_some_and(|count| count <= MAX_TRIED as u64);
        let all = is_listed.then(|| self.machine.values(ty)).transpose()?;
        self.machine.hold();
        Ok(all.map(|list| self.machine.items(list).into()))
    }

    pub(super) fn support(&mut self, arg: Arg) -> Attempt<Support> {
        let mut pending = arg.node().into_iter().collect_vec();
        while let Some(&id) = pending.last() {
            let before = pending.len();
            pending.extend(self.graph.nodes[id].operands().filter(|operand| !self.supports.contains_key(operand)));
            if pending.len() == before {
                if !self.supports.contains_key(&id) {
                    let support = self.work_out_support(id)?;
                    self.support_words += support.as_ref().map_or(0, |values| values.len());
                    self.check_memory()?;
                    self.supports.insert(id, support);
                }
                pending.pop();
            }
        }
        Ok(self.known_support(arg))
    }

    fn known_support(&self, arg: Arg) -> Support {
        match arg {
            Arg::Known(word) => Some(mistake_in(word).is_none().then_some(word).into_iter().collect()),
            Arg::Node(id) => self.supports[&id].clone(),
        }
    }

    fn work_out_support(&mut self, id: Id) -> Attempt<Support> {
        let (op, args) = (self.graph.nodes[id].op, self.graph.nodes[id].args.clone());
        let union = |args: &mut dyn Iterator<Item = &Arg>| {
            let parts = args.map(|&arg| self.known_support(arg)).collect::<Option<Vec<_>>>()?;
            Some(parts.iter().flat_map(|part| part.iter().copied()).unique().collect())
        };
        match op {
            Op::Select | Op::After => return Ok(union(&mut args[1..].iter())),
            Op::Pick => return Ok(union(&mut args[..args.len() - 1].iter())),
            Op::Stray(..) => return Ok(Some(Rc::new([]))),
            Op::Open | Op::Steered(_) => return Ok(None),
            Op::Draw(draw) if draw.operands == Operands::Listed => {
                return Ok(union(&mut args.as_chunks::<2>().0.iter().map(|pair| &pair[0])));
            }
            // With its guard taken apart from its arguments, a call might never end.
            Op::Guarded(_) if args.last() != Some(&Arg::TRUE) => return Ok(None),
            _ => {}
        }
        let operands = args.iter().map(|&arg| self.known_support(arg)).collect::<Option<Vec<_>>>();
        let fits = |own: &Vec<Rc<[Word]>>| {
            own.iter()
                .try_fold(1usize, |count, own| count.checked_mul(own.len()))
                .is_some_and(|count| count <= MAX_TRIED)
        };
        let Some(operands) = operands.filter(fits) else {
            let Op::Within(variable) = op else { return Ok(None) };
            return self.every_value(&self.machine.theory.variable(variable).ty);
        };
        let mut results = Vec::new();
        for words in operands.iter().map(|own| own.iter().copied()).multi_cartesian_product() {
            self.machine.poll()?;
            match op {
                Op::Draw(draw) => {
                    let own = self.machine.outcomes_of(draw, &words)?;
                    results.extend(self.machine.kept_outcomes(own).iter().map(|own| own.0));
                }
                _ => results.push(self.machine.operate(op, &words)?),
            }
            if results.len() > 20 * MAX_TRIED {
                return Ok(None);
            }
        }
        Ok(Some(results.into_iter().filter(|&word| mistake_in(word).is_none()).unique().collect()))
    }
}
