//! Chooses what stands inside each sum and what outside it: `1 / (x + y)` and not `1 / x / (1 + y / x)`.

use itertools::Itertools;

use super::{Base, Factor, Number, Product, power_bits};

/// A free power this near to a half or a whole number is expected to become it.
const NEARLY: f64 = 0.04;

/// A number is put before a sum only if that saves more than this.
const PLAIN_BITS: f64 = 4.0;

impl Product {
    /// Moves common factors in and out of sums until the whole is shortest. Only columns that are `positive` can pass
    /// through a root. A division inside a divisor counts as `stacked` more bits.
    pub fn with_factors_shared(mut self, prices: &[f64], positive: &[bool], stacked: f64) -> Product {
        for part in self.factors.iter_mut().flat_map(|factor| factor.base.parts_mut()) {
            *part = std::mem::replace(part, Product::one()).with_factors_shared(prices, positive, stacked);
        }
        // What one sum gives up, an earlier one may take.
        for at in (0..self.factors.len()).chain(0..self.factors.len()) {
            let (Base::Sum(terms), outer) = (&self.factors[at].base, self.factors[at].power) else { continue };
            let may_pass = |base: &&Base| outer.is_whole() || base.column().is_some_and(|column| positive[column]);
            let inside = terms.iter().flat_map(|term| &term.factors).map(|factor| &factor.base);
            for base in inside.filter(may_pass).cloned().collect_vec() {
                self.shift(at, &base, prices, if outer.is_whole() && outer.value < 0.0 { stacked } else { 0.0 });
            }
        }
        self.normal()
    }

    fn set_power(&mut self, base: &Base, power: Number) {
        match self.factors.iter_mut().find(|factor| factor.base == *base) {
            Some(factor) => factor.power = power,
            None => self.factors.push(Factor { base: base.clone(), power }),
        }
    }

    /// Takes the best power of `base` out of every term of the sum that is factor number `at`.
    fn shift(&mut self, at: usize, base: &Base, prices: &[f64], stacked: f64) {
        let (sum, outside, price) = (&self.factors[at], self.power_of(base), base.bits(prices));
        let inside = sum.base.parts().iter().map(|term| term.power_of(base)).collect_vec();
        let less =
            |own: Number, shift: Number| if own == shift { Number::exact(0.0) } else { own.plus(shift.negated()) };
        let bits = |power: Number| {
            let half = Number::exact((2.0 * power.value).round() / 2.0);
            let likely = if power.is_free() && (half.value - power.value).abs() < NEARLY { half } else { power };
            if likely.is(0.0) { 0.0 } else { price + power_bits(likely) }
        };
        let moved = |shift: Number| if shift.is(0.0) { outside } else { outside.plus(shift.times(sum.power)) };
        // Of two equal ways, that with no division inside the sum reads better.
        let divisions = |shift: Number| inside.iter().filter(|own| own.value < shift.value).count() as f64;
        let total = |shift: Number| {
            inside.iter().map(|&own| bits(less(own, shift))).sum::<f64>()
                + bits(moved(shift))
                + divisions(shift) * (stacked + 0.125)
        };
        let clearing = sum.power.bits.map(|_| outside.negated().times(Number::exact(1.0 / sum.power.value)));
        let shifts = [Number::exact(0.0)].into_iter().chain(inside.iter().copied()).chain(clearing);
        let Some(shift) = shifts.min_by(|a, b| total(*a).total_cmp(&total(*b))).filter(|shift| !shift.is(0.0)) else {
            return;
        };
        let outside = moved(shift);
        for (term, own) in self.factors[at].base.parts_mut().iter_mut().zip(inside) {
            term.set_power(base, less(own, shift));
        }
        self.set_power(base, outside);
    }

    /// Scales each sum so that most numbers look simple, to within a relative `tolerance`. One number of each sum, or
    /// else the one before it, becomes 1, and the rest are left free.
    pub fn with_scales_shared(mut self, tolerance: f64) -> Product {
        let bits = |value: f64| {
            let reach = tolerance * value.abs();
            let near = Number::factors_like(value, reach).filter(|number| (number.value - value).abs() <= reach);
            near.map(Number::cost).fold(1.0 - tolerance.log2(), f64::min)
        };
        for part in self.factors.iter_mut().flat_map(|factor| factor.base.parts_mut()) {
            *part = std::mem::replace(part, Product::one()).with_scales_shared(tolerance);
        }
        for Factor { base, power } in &mut self.factors {
            let Base::Sum(terms) = base else { continue };
            let (outer, sizes) = (self.scale.value, terms.iter().map(|term| term.scale.value.abs()).collect_vec());
            let total = |unit: f64| {
                bits(outer * unit.powf(power.value)) + sizes.iter().map(|size| bits(size / unit)).sum::<f64>()
            };
            let clearing = (self.scale.is_free() && !power.is_free()).then(|| outer.abs().powf(-1.0 / power.value));
            // With nothing to choose between them, `a * x + b` and `a / (x + b)` are how people write.
            let (first, last) = if power.is(1.0) { (clearing, None) } else { (None, clearing) };
            let degree = |term: &Product| {
                term.factors.iter().filter(|own| own.base.column().is_some()).map(|own| own.power.value).sum::<f64>()
            };
            let by_degree = terms.iter().sorted_by(|a, b| degree(b).total_cmp(&degree(a)));
            let units = first
                .into_iter()
                .chain(by_degree.map(|term| term.scale.value.abs()))
                .chain(last)
                .filter(|unit| unit.is_normal());
            let Some(unit) = units.min_by_key(|&unit| {
                ((total(unit) - if Some(unit) == first { PLAIN_BITS } else { 0.0 }) * 4.0).round() as i64
            }) else {
                continue;
            };
            let pivot = sizes.iter().rposition(|&size| size == unit).filter(|_| Some(unit) != clearing);
            for (at, term) in terms.iter_mut().enumerate() {
                let value = term.scale.value / unit;
                term.scale = if Some(at) == pivot { Number::exact(value.signum()) } else { Number::free(value) };
            }
            let value = outer * unit.powf(power.value);
            self.scale = if pivot.is_none() { Number::exact(value.signum()) } else { Number::free(value) };
        }
        self
    }

    /// Turns `-(a - b)` into `b - a`.
    pub fn with_signs_shared(mut self) -> Product {
        self.visit(&mut |product| {
            for Factor { base, power } in product.factors.iter_mut().filter(|factor| factor.power.is_whole()) {
                let Base::Sum(terms) = base else { continue };
                let (negatives, odd) =
                    (terms.iter().filter(|term| term.scale.value < 0.0).count(), power.value % 2.0 != 0.0);
                if negatives == terms.len() || odd && product.scale.value < 0.0 && negatives > 0 {
                    terms.iter_mut().for_each(|term| term.scale = term.scale.negated());
                    product.scale = if odd { product.scale.negated() } else { product.scale };
                }
            }
        });
        self
    }
}
