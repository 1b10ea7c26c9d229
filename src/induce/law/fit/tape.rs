//! A form laid over the rows: its values, their derivatives by its free numbers, and the values that would mend it.

use std::borrow::Cow;

use itertools::Itertools;

use super::data::Data;
use super::functions::{log_sizes, times_power};
use super::lanes::{self, add_scaled, finite_or_zero, mapped, times, zip, zipped};
use super::marquardt::Curve;
use crate::induce::law::form::{Base, Function, Number, Product};

/// A free number: the scale of the product at a place, or the power of one of its factors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub place: usize,
    pub factor: Option<usize>,
}

impl Slot {
    /// `form` with this number changed.
    pub fn edited(self, form: &Product, change: impl FnOnce(Number) -> Number) -> Product {
        form.edited(self.place, |mut product| {
            let number = self.factor.map_or(&mut product.scale, |at| &mut product.factors[at].power);
            *number = change(*number);
            product
        })
    }
}

pub struct Tape<'d> {
    data: &'d Data,
    root: Node<'d>,
    pub slots: Vec<Slot>,
    /// A power as it is, and a scale in units of its first value.
    pub parameters: Vec<f64>,
}

struct Node<'d> {
    scale: Value,
    /// What the scale is measured in.
    unit: f64,
    factors: Vec<Raised<'d>>,
    /// Whether its own values change with the parameters, its scale aside.
    varies: bool,
    unscaled: Vec<f64>,
    values: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Value {
    Fixed(f64),
    Parameter(usize),
}

struct Raised<'d> {
    power: Value,
    function: Option<Function>,
    parts: Vec<Node<'d>>,
    values: Cow<'d, [f64]>,
    /// Only for a free power.
    logs: Cow<'d, [f64]>,
    /// A free power is of the base over its geometric mean, or it would be hard to tell from the scale. This has the
    /// logarithm of that mean, and the first power.
    centre: (f64, f64),
}

/// What one product would have to be for the whole to meet the target.
pub struct Need {
    pub now: Vec<f64>,
    /// NaN where nothing would do.
    pub wanted: Vec<f64>,
    /// How much a weighted residual changes with it: as it is now, and where it is as wanted.
    pub gain_now: Vec<f64>,
    pub gain_wanted: Vec<f64>,
}

impl Value {
    fn get(self, parameters: &[f64]) -> f64 {
        match self {
            Value::Fixed(value) => value,
            Value::Parameter(at) => parameters[at],
        }
    }

    fn is_free(self) -> bool {
        matches!(self, Value::Parameter(_))
    }
}

impl Data {
    pub fn values(&self, form: &Product) -> Vec<f64> {
        Tape::new(form, self).root.values
    }
}

struct Builder<'d> {
    data: &'d Data,
    places: usize,
    slots: Vec<Slot>,
    parameters: Vec<f64>,
}

impl<'d> Builder<'d> {
    fn value(&mut self, number: Number, unit: f64, slot: Slot) -> Value {
        if !number.is_free() {
            return Value::Fixed(number.value / unit);
        }
        self.slots.push(slot);
        self.parameters.push(number.value / unit);
        Value::Parameter(self.slots.len() - 1)
    }

    fn node(&mut self, form: &Product) -> Node<'d> {
        let (place, data) = (self.places, self.data);
        self.places += 1;
        let unit = if form.scale.value.is_normal() { form.scale.value.abs() } else { 1.0 };
        let scale = self.value(form.scale, unit, Slot { place, factor: None });
        let powers = form.factors.iter().enumerate();
        let powers =
            powers.map(|(at, factor)| self.value(factor.power, 1.0, Slot { place, factor: Some(at) })).collect_vec();
        let factors = form.factors.iter().zip(powers).map(|(factor, power)| {
            let parts = factor.base.parts().iter().map(|part| self.node(part)).collect();
            let function = if let Base::Call(function, _) = factor.base { Some(function) } else { None };
            let of = |columns: &'d [Vec<f64>]| {
                Cow::Borrowed(factor.base.column().map_or(&[][..], |column| &columns[column]))
            };
            let (values, logs) = (of(&data.columns), of(&data.logs));
            let mut raised = Raised { power, function, parts, values, logs, centre: (0.0, factor.power.value) };
            raised.join();
            if power.is_free() && scale.is_free() {
                raised.centre.0 =
                    factor.base.column().map_or_else(|| lanes::mean(&raised.logs), |column| data.centres[column]);
            }
            raised
        });
        let factors = factors.collect_vec();
        let varies = factors.iter().any(|factor| factor.power.is_free() || factor.varies());
        let mut node = Node { scale, unit, factors, varies, unscaled: vec![0.0; data.rows()], values: Vec::new() };
        node.multiply(&self.parameters);
        node.rescale(&self.parameters);
        node
    }
}

impl Raised<'_> {
    fn varies(&self) -> bool {
        self.parts.iter().any(|part| part.varies || part.scale.is_free())
    }

    /// Works out the base from its parts.
    fn join(&mut self) {
        let Some((first, rest)) = self.parts.split_first() else { return };
        let values = self.values.to_mut();
        values.clone_from(&first.values);
        rest.iter().for_each(|part| zip(values, &part.values, |a, b| a + b));
        self.function.into_iter().for_each(|function| function.apply(values));
        if self.power.is_free() {
            self.logs = Cow::Owned(log_sizes(values));
        }
    }
}

impl Node<'_> {
    fn update(&mut self, parameters: &[f64]) {
        if self.varies {
            for factor in self.factors.iter_mut().filter(|factor| factor.varies()) {
                factor.parts.iter_mut().for_each(|part| part.update(parameters));
                factor.join();
            }
            self.multiply(parameters);
        }
        if self.varies || self.scale.is_free() {
            self.rescale(parameters);
        }
    }

    /// What the centring of its powers has taken out of its scale.
    fn drift(&self, parameters: &[f64]) -> f64 {
        self.factors.iter().map(|factor| (factor.centre.1 - factor.power.get(parameters)) * factor.centre.0).sum()
    }

    fn multiply(&mut self, parameters: &[f64]) {
        let (drift, free) = (self.drift(parameters), || self.factors.iter().filter(|factor| factor.power.is_free()));
        if free().next().is_some() {
            self.unscaled.fill(drift);
            free().for_each(|factor| add_scaled(&mut self.unscaled, factor.power.get(parameters), &factor.logs));
            Function::Exp.apply(&mut self.unscaled);
            free().for_each(|factor| {
                zip(&mut self.unscaled, &factor.values, |out, base| if base < 0.0 { f64::NAN } else { out })
            });
        } else {
            self.unscaled.fill(1.0);
        }
        for factor in self.factors.iter().filter(|factor| !factor.power.is_free()) {
            times_power(&mut self.unscaled, &factor.values, factor.power.get(parameters));
        }
    }

    fn rescale(&mut self, parameters: &[f64]) {
        let scale = self.scale.get(parameters) * self.unit;
        self.values.clone_from(&self.unscaled);
        lanes::map(&mut self.values, |value| value * scale);
    }

    /// From how much the whole changes with this product, to how much it does with a part of `factor`.
    fn gain_within(&self, factor: &Raised, gain: &[f64], parameters: &[f64]) -> Vec<f64> {
        let power = factor.power.get(parameters);
        let mut inner = if self.factors.len() == 1 && power == 1.0 && !factor.power.is_free() {
            let scale = self.scale.get(parameters) * self.unit;
            mapped(gain, |gain| gain * scale)
        } else {
            let mut inner = times(gain, &self.values);
            zip(&mut inner, &factor.values, |share, base| finite_or_zero(power * share / base));
            inner
        };
        if let Some(function) = factor.function {
            zip(&mut inner, &function.slopes(&factor.parts[0].values, &factor.values), |a, b| finite_or_zero(a * b));
        }
        inner
    }

    fn differentiate(&self, gain: &[f64], parameters: &[f64], slopes: &mut [Vec<f64>]) {
        if let Value::Parameter(at) = self.scale {
            let unit = self.unit;
            slopes[at] = zipped(gain, &self.unscaled, |gain, value| gain * value * unit);
        }
        let share = if self.varies { times(gain, &self.values) } else { return };
        for factor in &self.factors {
            if let Value::Parameter(at) = factor.power {
                let centre = factor.centre.0;
                slopes[at] = zipped(&share, &factor.logs, |share, log| share * (log - centre));
            }
            if factor.varies() {
                let inner = self.gain_within(factor, gain, parameters);
                factor.parts.iter().for_each(|part| part.differentiate(&inner, parameters, slopes));
            }
        }
    }

    fn store(&self, form: &mut Product, parameters: &[f64]) {
        if self.scale.is_free() {
            form.scale.value = self.scale.get(parameters) * self.unit * self.drift(parameters).exp();
        }
        for (own, factor) in self.factors.iter().zip(&mut form.factors) {
            factor.power.value = own.power.get(parameters);
            own.parts.iter().zip(factor.base.parts_mut()).for_each(|(own, part)| own.store(part, parameters));
        }
    }

    fn count(&self) -> usize {
        1 + self.factors.iter().flat_map(|factor| &factor.parts).map(Node::count).sum::<usize>()
    }

    fn sizes(&self, sizes: &mut Vec<f64>) {
        sizes.push(self.values.iter().step_by(4).map(|value| value.abs()).sum());
        self.factors.iter().flat_map(|factor| &factor.parts).for_each(|part| part.sizes(sizes));
    }

    /// Works `need` down to the product that is `ahead` places on.
    fn work_back(&self, need: Need, mut ahead: usize, parameters: &[f64]) -> Need {
        for (factor, part) in self.factors.iter().flat_map(|factor| factor.parts.iter().map(move |part| (factor, part)))
        {
            match ahead {
                0 => break,
                _ if ahead > part.count() => ahead -= part.count(),
                _ => return part.work_back(self.need_within(factor, part, &need, parameters), ahead - 1, parameters),
            }
        }
        need
    }

    fn need_within(&self, factor: &Raised, part: &Node, need: &Need, parameters: &[f64]) -> Need {
        let (power, mut base) = (factor.power.get(parameters), factor.values.to_vec());
        let odd = power.abs() % 2.0 == 1.0;
        let ratios = zipped(&need.wanted, &self.values, |wanted, now| wanted / now);
        times_power(&mut base, &mapped(&ratios, f64::abs), 1.0 / power);
        zip(&mut base, &ratios, |base, ratio| {
            if ratio >= 0.0 {
                base
            } else if odd {
                -base
            } else {
                f64::NAN
            }
        });
        let mut gain_wanted =
            zipped(&times(&need.gain_wanted, &need.wanted), &base, |share, base| power * share / base);
        let wanted = match factor.function {
            Some(function) => {
                let wanted = zipped(&base, &part.values, |wanted, now| function.inverse(wanted, now));
                gain_wanted = times(&gain_wanted, &function.slopes(&wanted, &base));
                wanted
            }
            None => zipped(&zipped(&base, &factor.values, |wanted, now| wanted - now), &part.values, |a, b| a + b),
        };
        Need {
            now: part.values.clone(),
            wanted,
            gain_now: self.gain_within(factor, &need.gain_now, parameters),
            gain_wanted,
        }
    }
}

impl<'d> Tape<'d> {
    pub fn new(form: &Product, data: &'d Data) -> Self {
        let mut builder = Builder { data, places: 0, slots: Vec::new(), parameters: Vec::new() };
        let root = builder.node(form);
        Tape { data, root, slots: builder.slots, parameters: builder.parameters }
    }

    /// The form that it was made from, with these values for its free numbers.
    pub fn stored(&self, form: &Product, parameters: &[f64]) -> Product {
        let mut form = form.clone();
        self.root.store(&mut form, parameters);
        form
    }

    /// How large the product at each place is, beside the others.
    pub fn sizes(&self) -> Vec<f64> {
        let mut sizes = Vec::new();
        self.root.sizes(&mut sizes);
        sizes
    }

    pub fn values(&self) -> &[f64] {
        &self.root.values
    }

    /// The derivatives of its values by each parameter, times `gain`.
    pub fn slopes_times(&self, gain: &[f64]) -> Vec<Vec<f64>> {
        let mut slopes = vec![Vec::new(); self.slots.len()];
        self.root.differentiate(gain, &self.parameters, &mut slopes);
        slopes
    }

    pub fn need(&self, place: usize) -> Need {
        let (now, wanted, gain) = (self.root.values.clone(), self.data.target.clone(), &self.data.weights);
        self.root.work_back(
            Need { now, wanted, gain_now: gain.clone(), gain_wanted: gain.clone() },
            place,
            &self.parameters,
        )
    }
}

impl Curve for Tape<'_> {
    fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    fn set(&mut self, parameters: &[f64]) {
        self.parameters.copy_from_slice(parameters);
        self.root.update(parameters);
    }

    fn residuals(&self) -> Vec<f64> {
        self.data.residuals(&self.root.values)
    }

    fn slopes(&self) -> Vec<Vec<f64>> {
        self.slopes_times(&self.data.weights)
    }
}
