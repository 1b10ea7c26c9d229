//! What a form takes to write, in a code where what people often write is short.

use super::{Base, Factor, Number, Product};

const TERM_BITS: f64 = 1.3;

/// For a call inside a call.
const NESTING_BITS: f64 = 3.0;

/// For a power that a factor before has too, as under one root; and for pointing back to a part that came before.
const SAME_POWER_BITS: f64 = 1.0;
const REPEAT_BITS: f64 = 5.0;

/// For each doubling of a fitted power past 2. A large one is an exponential in disguise.
const STEEP_BITS: f64 = 3.0;

/// Squares and roots are commoner among powers than twos and halves are among factors.
pub fn power_bits(power: Number) -> f64 {
    let sign = if power.value < 0.0 { 0.7 } else { 0.0 };
    sign + if power.abs().is(2.0) {
        2.0
    } else if power.abs().is(0.5) {
        3.0
    } else {
        power.cost() + if power.is_free() { STEEP_BITS * (power.value.abs() / 2.0).max(1.0).log2() } else { 0.0 }
    }
}

struct Writer<'w> {
    /// The bits of each column.
    prices: &'w [f64],
    written: Vec<&'w [Factor]>,
    calls: usize,
}

impl<'w> Writer<'w> {
    fn product(&mut self, product: &'w Product) -> f64 {
        let (factors, mut bits) = (&product.factors[..], 0.0);
        let is_repeat = self.written.contains(&factors)
            && factors.iter().all(|factor| factor.base.column().is_some() && !factor.power.is_free());
        for (at, Factor { base, power }) in factors.iter().enumerate() {
            let is_same = !power.is_free()
                && !power.abs().is(1.0)
                && factors[..at].iter().any(|other| other.power.abs() == power.abs());
            bits += self.base(base) + if is_same { SAME_POWER_BITS } else { power_bits(*power) };
        }
        self.written.push(factors);
        product.scale.cost() + if is_repeat { bits.min(REPEAT_BITS) } else { bits }
    }

    fn base(&mut self, base: &'w Base) -> f64 {
        match base {
            Base::Column(column) => self.prices[*column],
            Base::Sum(terms) => terms.iter().map(|term| TERM_BITS + self.product(term)).sum(),
            Base::Call(function, argument) => {
                self.calls += 1;
                let bits = self.product(argument);
                self.calls -= 1;
                bits + function.bits() + NESTING_BITS * self.calls as f64
            }
        }
    }
}

impl Product {
    /// `prices` has the bits of each column.
    pub fn bits(&self, prices: &[f64]) -> f64 {
        Writer { prices, written: Vec::new(), calls: 0 }.product(self)
    }
}

impl Base {
    pub fn bits(&self, prices: &[f64]) -> f64 {
        Writer { prices, written: Vec::new(), calls: 0 }.base(self)
    }
}
