//! The held-out cases on which a theory does worst.

use itertools::Itertools;

use super::Score;
use super::finals::Finals;
use super::player::Checked;
use crate::derive::Derived;
use crate::eval::Machine;

const CASES: usize = 5;

pub struct Case {
    /// The example's index, or that of the episode's inputs.
    pub index: usize,
    pub loss: f64,
    pub kind: CaseKind,
}

pub enum CaseKind {
    Example { chosen: Vec<String>, right: Vec<String> },
    Episode { number: usize },
}

impl Finals<'_> {
    /// Worst first.
    pub fn worst(&self, derived: &Derived, score: &Score) -> Vec<Case> {
        let losses = score.losses(self.track.measure).iter().map(|&loss| f64::from(loss)).enumerate();
        let worst = losses.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(CASES);
        if let Some(arena) = self.track.arena {
            let case = |(at, loss): (usize, f64)| {
                let number = arena.measured()[at];
                Case { index: number % arena.objective.inputs.len(), loss, kind: CaseKind::Episode { number } }
            };
            return worst.map(case).collect();
        }
        let Ok(Checked { theory, decision }) = Checked::new(derived) else { return Vec::new() };
        let mut machine = Machine::new(&theory, None, self.limits.clone());
        let case = |(at, loss): (usize, f64)| {
            let example = self.track.measured[at];
            let answer = machine.decide(decision, &example.situation).ok()?;
            let show = |at: usize| theory.show(&answer.options[at], theory.table_types(decision).0).to_string();
            let right = (0..answer.options.len()).filter(|&at| example.label.is_right(decision, &answer, at));
            let kind = CaseKind::Example {
                chosen: answer.best.iter().copied().map(show).collect(),
                right: right.map(show).collect(),
            };
            Some(Case { index: self.examples.iter().position(|own| std::ptr::eq(own, example))?, loss, kind })
        };
        worst.filter(|own| own.1 > 0.0).filter_map(case).collect()
    }
}
