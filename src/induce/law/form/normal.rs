//! The normal form: no empty or repeated parts, and the rest in a fixed order.

use std::f64::consts::FRAC_PI_2;

use itertools::Itertools;

use super::{Base, Factor, Function, Number, Product};

impl Product {
    /// It keeps its value, provided that what is raised to a fraction is positive.
    pub fn normal(self) -> Product {
        let mut product = Product::from(self.scale);
        self.factors.into_iter().for_each(|factor| product.absorb(factor.base, factor.power));
        product.factors.retain(|factor| !factor.power.is(0.0));
        product.join_exponentials();
        if product.scale.value == 0.0 {
            return Number::exact(0.0).into();
        }
        product.factors.sort_by_cached_key(|factor| order(&factor.base));
        product
    }

    fn absorb(&mut self, base: Base, power: Number) {
        match base {
            _ if power.is(0.0) => {}
            Base::Column(_) => self.push(base, power),
            Base::Sum(terms) => match <[Product; 1]>::try_from(like_terms_joined(terms)) {
                Ok([only]) => self.spread(only, power),
                Err(terms) if terms.is_empty() => self.spread(Number::exact(0.0).into(), power),
                Err(terms) => self.push(Base::Sum(terms), power),
            },
            Base::Call(function, argument) => self.absorb_call(function, argument.normal(), power),
        }
    }

    fn push(&mut self, base: Base, power: Number) {
        match self.factors.iter_mut().find(|factor| factor.base == base) {
            Some(same) => same.power = same.power.plus(power),
            None => self.factors.push(Factor { base, power }),
        }
    }

    /// Multiplies by a power of a product that is in normal form.
    fn spread(&mut self, inner: Product, power: Number) {
        if inner.scale.value < 0.0 && !power.is_whole() {
            return self.push(Base::Sum(vec![inner]), power);
        }
        self.scale = self.scale.times(inner.scale.raised_to(power));
        inner.factors.into_iter().for_each(|factor| self.push(factor.base, factor.power.times(power)));
    }

    fn absorb_call(&mut self, function: Function, mut argument: Product, power: Number) {
        use Function::*;
        let mut result = Number::ONE;
        let function = match (function, &argument.factors[..]) {
            (_, []) => {
                let mut value = [argument.scale.value];
                function.apply(&mut value);
                let value = if argument.scale.is_free() { Number::free(value[0]) } else { Number::exact(value[0]) };
                return self.spread(value.into(), power);
            }
            (Log, [Factor { base: Base::Call(Exp, inner), power: own }]) if argument.scale.is(1.0) && own.is(1.0) => {
                return self.spread((**inner).clone(), power);
            }
            (Log, [only]) if argument.scale.is(1.0) && power.is_whole() && only.power.value % 2.0 != 0.0 => {
                result = std::mem::replace(&mut argument.factors[0].power, Number::ONE);
                Log
            }
            (Log, [only])
                if argument.scale.is_free()
                    && argument.scale.value > 0.0
                    && power.is_whole()
                    && only.power.is_free() =>
            {
                result = std::mem::replace(&mut argument.factors[0].power, Number::ONE);
                argument.scale.value = argument.scale.value.powf(1.0 / result.value);
                Log
            }
            (Sin | Cos, _) if power.is_whole() => without_quarter_turns(function, &mut argument, &mut result),
            _ => function,
        };
        if argument.scale.value < 0.0
            && (function == Cos || power.is_whole() && matches!(function, Sin | Tan | Tanh | Atan | Asin))
        {
            argument.scale = argument.scale.negated();
            result = if function == Cos { result } else { result.negated() };
        }
        self.spread(argument.call(function).with_scale(result), power);
    }

    /// Leaves one `exp` at most, with no power outside it, and no constant or logarithm among its terms.
    fn join_exponentials(&mut self) {
        let is_exp = |factor: &mut Factor| matches!(factor.base, Base::Call(Function::Exp, _));
        let calls = self.factors.extract_if(.., is_exp).collect_vec();
        let arguments = calls.iter().map(|call| call.base.parts()[0].clone().scaled(call.power)).collect_vec();
        let (mut kept, mut changed) = (Vec::new(), arguments.len() > 1);
        for term in arguments.iter().cloned().flat_map(Product::terms) {
            match &term.factors[..] {
                [] => self.scale = self.scale.times(Number::free(term.scale.value.exp())),
                [Factor { base: Base::Call(Function::Log, inner), power }] if power.is(1.0) => {
                    self.spread((**inner).clone(), term.scale)
                }
                _ => {
                    kept.push(term);
                    continue;
                }
            }
            changed = true;
        }
        let argument = if changed { Some(Product::sum(kept).normal()) } else { arguments.into_iter().next() };
        let call = argument.filter(|argument| argument.scale.value != 0.0).map(|argument| argument.call(Function::Exp));
        self.factors.extend(call.into_iter().flat_map(|call| call.factors));
    }
}

fn order(base: &Base) -> (usize, u64) {
    match base {
        Base::Column(column) => (0, *column as u64),
        Base::Call(function, argument) => (1 + *function as usize, unscaled_shape(argument)),
        Base::Sum(terms) => (usize::MAX, terms.iter().map(unscaled_shape).fold(0, u64::wrapping_add)),
    }
}

fn unscaled_shape(product: &Product) -> u64 {
    product.clone().with_scale(Number::ONE).shape()
}

fn like_terms_joined(terms: Vec<Product>) -> Vec<Product> {
    let mut joined: Vec<Product> = Vec::new();
    for term in terms.into_iter().flat_map(|term| term.normal().terms()) {
        match joined.iter_mut().find(|other| other.factors == term.factors) {
            Some(same) => same.scale = same.scale.plus(term.scale),
            None => joined.push(term),
        }
    }
    joined.retain(|term| term.scale.value != 0.0);
    let key = |factor: &Factor| (order(&factor.base), ordered_float::OrderedFloat(factor.power.value));
    joined.sort_by_cached_key(|term| term.factors.iter().map(key).collect_vec());
    joined
}

/// Brings a phase within an eighth of a turn of zero. Returns the function that then applies, and sets its `sign`.
fn without_quarter_turns(function: Function, argument: &mut Product, sign: &mut Number) -> Function {
    let mut terms = argument.clone().terms();
    let Some(phase) = terms.iter_mut().find(|term| term.factors.is_empty() && term.scale.is_free()) else {
        return function;
    };
    let turns = (phase.scale.value / FRAC_PI_2).round();
    if turns == 0.0 {
        return function;
    }
    phase.scale.value -= turns * FRAC_PI_2;
    *argument = Product::sum(terms).normal();
    let turns = (turns + f64::from(function == Function::Cos)).rem_euclid(4.0);
    *sign = if turns >= 2.0 { sign.negated() } else { *sign };
    if turns % 2.0 == 0.0 { Function::Sin } else { Function::Cos }
}
