//! The chance of a set of worlds. It has an exponent of its own, so that no chain of evidence is too unlikely.

use std::ops::{AddAssign, Mul};

use super::graph::mistake_in;
use crate::theory::Word;

/// A mass is kept above this, in steps of this.
const STEP: f64 = 8.636_168_555_094_445e-78;

#[derive(Clone, Copy, Debug)]
pub struct Weight {
    mass: f64,
    /// The mass times the mean of what those worlds have gained.
    moment: f64,
    /// How many times both have been divided by [`STEP`].
    steps: u32,
    /// The number of a mistake that one of the worlds has met, or 0.
    pub mistake: u32,
}

impl Weight {
    pub const ONE: Weight = Weight { mass: 1.0, moment: 0.0, steps: 0, mistake: 0 };
    pub const ZERO: Weight = Weight { mass: 0.0, moment: 0.0, steps: u32::MAX, mistake: 0 };

    #[inline(always)]
    fn rescaled(mut self) -> Weight {
        while self.mass < STEP && self.mass > 0.0 {
            self = Weight { mass: self.mass / STEP, moment: self.moment / STEP, steps: self.steps + 1, ..self };
        }
        self
    }

    /// `chance` must be above 0.
    #[inline(always)]
    pub fn times(self, chance: f64) -> Weight {
        self * Weight { mass: chance, ..Weight::ONE }.rescaled()
    }

    #[inline(always)]
    pub fn gaining(self, amount: f64) -> Weight {
        Weight { moment: self.moment + self.mass * amount, ..self }
    }

    /// With the mistake noted, if a word that these worlds use is one.
    #[inline(always)]
    pub fn meeting(mut self, word: Word) -> Self {
        self.mistake = self.mistake.max(mistake_in(word).unwrap_or(0));
        self
    }

    pub fn is_zero(self) -> bool {
        self.mass == 0.0
    }

    pub fn mean(self) -> f64 {
        self.moment / self.mass
    }

    pub fn share_of(self, whole: Weight) -> f64 {
        let steps = (i64::from(self.steps) - i64::from(whole.steps)).clamp(-9, 9);
        (0..steps.abs()).fold(self.mass / whole.mass, |share, _| if steps > 0 { share * STEP } else { share / STEP })
    }

    #[cold]
    fn in_steps(mut self, steps: u32) -> Weight {
        (0..(self.steps - steps).min(5))
            .for_each(|_| (self.mass, self.moment) = (self.mass * STEP, self.moment * STEP));
        Weight { steps, ..self }
    }
}

impl Default for Weight {
    fn default() -> Weight {
        Weight::ZERO
    }
}

impl Mul for Weight {
    type Output = Weight;

    #[inline(always)]
    fn mul(self, other: Weight) -> Weight {
        let (mass, moment) = (self.mass * other.mass, self.moment * other.mass + self.mass * other.moment);
        Weight { mass, moment, steps: self.steps.saturating_add(other.steps), mistake: self.mistake.max(other.mistake) }
            .rescaled()
    }
}

impl AddAssign for Weight {
    #[inline(always)]
    fn add_assign(&mut self, mut other: Weight) {
        if self.steps != other.steps {
            let steps = self.steps.min(other.steps);
            (*self, other) = (self.in_steps(steps), other.in_steps(steps));
        }
        (self.mass, self.moment) = (self.mass + other.mass, self.moment + other.moment);
        self.mistake = self.mistake.max(other.mistake);
    }
}
