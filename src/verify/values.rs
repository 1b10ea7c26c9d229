//! Made-up values, for parameters and for a theory's inputs. Small ones are likeliest, so that they often coincide.

use fastrand::Rng;
use itertools::Itertools;

use super::rounding::NUDGE;
use crate::eval::{Limits, Machine};
use crate::induce::{Records, Sampler};
use crate::syntax::{Name, Op};
use crate::theory::{Const, Constraint, Fact, RangeType, Theory, Type, Value, Variable, real};

/// How many sets of inputs a rule is tested with, and how many are drawn to find those.
const SETTINGS: usize = 12;
const DRAWS: usize = 120;

/// The most instances of an undefined variable that are all given values.
const MAX_INSTANCES: usize = 32;

/// Sums and products of these are exact.
const REALS: [f64; 16] = [0.0, 0.0, 1.0, 1.0, -1.0, 0.5, 0.5, -0.5, 0.25, 0.75, 2.0, -2.0, 1.5, -1.5, 2.5, 3.0];

/// Values for a theory's inputs that meet its requirements, and the bounds of its ranges under them.
#[derive(Clone, Default)]
pub struct Setting {
    pub inputs: Vec<(Name, Value)>,
    bounds: Vec<Option<(i64, i64)>>,
}

impl Setting {
    /// The defaults come first, if there are defaults for all.
    pub fn several(theory: &Theory, notable: &[f64], rng: &mut Rng, limits: &Limits) -> Vec<Setting> {
        let (mut machine, mut settings) = (Machine::new(theory, None, limits.clone()), Vec::<Setting>::new());
        let unknown = Setting::default();
        for draw in 0..if theory.inputs().next().is_some() { DRAWS } else { 1 } {
            let setting = settings.last().unwrap_or(&unknown);
            let mut values = Values { theory, setting, notable, variables: &[], is_input: true, nudges: false, rng };
            let mut input = |input: &Const| {
                let keeps_default = input.definition.is_some() && (draw == 0 || values.rng.u8(..4) == 0);
                (!keeps_default).then(|| (input.name, values.for_input(input)))
            };
            let inputs = theory.inputs().filter_map(&mut input).collect_vec();
            let mut bound = |range: &RangeType, end: usize| {
                Some(machine.evaluate(theory.consts[range.bounds[end].0].definition?, &inputs).ok()?.scalar()? as i64)
            };
            let bounds = theory.ranges.iter().map(|range| bound(range, 0).zip(bound(range, 1))).collect_vec();
            // The generated ranges have literal bounds, so with none at all the inputs were refused.
            if bounds.iter().any(Option::is_some) && settings.iter().all(|other| other.inputs != inputs) {
                settings.push(Setting { inputs, bounds });
            }
            if settings.len() == SETTINGS {
                break;
            }
        }
        settings
    }

    /// Smaller settings make smaller counterexamples.
    pub fn size(&self) -> (u64, usize) {
        let spans = self.bounds.iter().flatten().map(|(low, high)| high.abs_diff(*low));
        (spans.fold(0, u64::saturating_add), format!("{:?}", self.inputs).len())
    }

    fn bounds(&self, range: &RangeType) -> (i64, i64) {
        let written = |end: usize| if let Op::Int(int) = range.written[end].op() { Some(int as i64) } else { None };
        let guess = || (written(0).unwrap_or(0), written(1).unwrap_or(written(0).unwrap_or(0).saturating_add(2)));
        self.bounds.get(range.index).copied().flatten().unwrap_or_else(guess)
    }

    /// Every way to give these types values, if there are few.
    fn tuples<'t>(&self, types: impl Iterator<Item = &'t Type>) -> Option<Vec<Vec<Value>>> {
        let values = |ty: &Type| -> Option<Vec<Value>> {
            Some(match ty {
                Type::Bool => (0..2).map(Value::Word).collect(),
                Type::Enum(enumeration) => (0..enumeration.values.len() as u64).map(Value::Word).collect(),
                Type::Range(range) => {
                    let (low, high) = self.bounds(range);
                    (low..=high).take(MAX_INSTANCES + 1).map(Value::Int).collect()
                }
                Type::Record(record) => {
                    self.tuples(record.types().collect_vec().into_iter())?.into_iter().map(Value::Parts).collect()
                }
                _ => return None,
            })
        };
        let columns = types.map(values).collect::<Option<Vec<_>>>()?;
        let tuples = columns.into_iter().multi_cartesian_product().take(MAX_INSTANCES + 1).collect_vec();
        (tuples.len() <= MAX_INSTANCES).then_some(tuples)
    }
}

pub struct Values<'v> {
    pub theory: &'v Theory,
    pub setting: &'v Setting,
    /// The numbers that the rule and its functions are written with. Behaviour tends to change at these.
    pub notable: &'v [f64],
    /// Those that `Facts` may speak of.
    pub variables: &'v [Name],
    /// Inputs are mostly sizes and amounts, and few theories trouble to require that they are not negative.
    pub is_input: bool,
    /// Whether some `Real`s are to be nearly equal to others, and not quite.
    pub nudges: bool,
    pub rng: &'v mut Rng,
}

impl<'v> Values<'v> {
    pub fn of(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Int | Type::Unknown if self.is_input => Value::Int(self.rng.i64(0..=3)),
            Type::Real if self.is_input => Value::Real((f64::from(self.rng.u8(1..=8)) / 8.0).into()),
            Type::Int | Type::Unknown => Value::Int(self.int()),
            Type::Real if self.nudges && self.rng.u8(..3) == 0 => Value::Real((self.real() * (1.0 - NUDGE)).into()),
            Type::Real => Value::Real(self.real().into()),
            Type::Range(range) => {
                let (low, high) = self.setting.bounds(range);
                let (near, high) = (self.int(), high.max(low));
                let choices = [low, high, near.clamp(low, high), self.rng.i64(low..=high), self.rng.i64(low..=high)];
                Value::Int(choices[self.rng.usize(..choices.len())])
            }
            Type::Record(record) => Value::Parts(record.types().map(|field| self.of(field)).collect()),
            Type::List(element) => {
                let length = [0, 1, 2, 2, 3, 3, 4][self.rng.usize(..7)];
                let mut items = (0..length).map(|_| self.of(element)).collect_vec();
                if ty.outcome().is_some() {
                    items = distribution(items);
                }
                Value::Parts(items)
            }
            Type::Facts => Value::Facts(self.facts()),
            _ => {
                let mut sampler = Sampler { rng: self.rng.fork(), records: &Records::default() };
                Value::Word(match self.rng.u8(..6) {
                    0 if ty.is_word() => self.int() as u64 & if *ty == Type::U32 { u32::MAX.into() } else { u64::MAX },
                    1 if ty.is_word() => sampler.near_a_power(ty),
                    _ => sampler.any(ty),
                })
            }
        }
    }

    fn int(&mut self) -> i64 {
        match (self.rng.u8(..32), self.rng.choice(self.notable)) {
            (0..5, Some(&number)) => (number as i64).saturating_add(self.rng.i64(-1..=1)),
            (5..9, _) => self.rng.i64(-12..=12),
            (9, _) => self.rng.i64(-100..=100),
            _ => self.rng.i64(-2..=4),
        }
    }

    fn real(&mut self) -> f64 {
        match (self.rng.u8(..32), self.rng.choice(self.notable)) {
            (0..3, Some(&number)) => number + f64::from(self.rng.i8(-1..=1)) / 2.0,
            (3..9, _) => f64::from(self.rng.i8(..)) / 16.0,
            (9, _) => f64::from(self.rng.i8(..)) / [2.0, 1024.0][self.rng.usize(..2)],
            _ => REALS[self.rng.usize(..REALS.len())],
        }
    }

    /// An input keeps to the sign of its default, and to `0..1` if that lies between.
    fn for_input(&mut self, input: &Const) -> Value {
        let default = input.definition.and_then(|id| self.theory.function(id).body.literal());
        match (&input.ty, default) {
            (Type::Int, Some(word)) => {
                let (default, sign) = (word as i64, if (word as i64) < 0 { -1 } else { 1 });
                let near = [sign, sign, 2 * sign, 3 * sign, default.saturating_add(sign), default - default / 2];
                Value::Int(near[self.rng.usize(..near.len())])
            }
            (Type::Real, Some(word)) if !(0.0..=1.0).contains(&real(word)) => {
                let scaled = real(word) * (f64::from(self.rng.u8(1..=8)) / 4.0);
                Value::Real(scaled.clamp(f64::MIN, f64::MAX).into())
            }
            (Type::Int, None) => Value::Int(self.rng.i64(1..=4)),
            (ty, _) => self.of(ty),
        }
    }

    fn variables(&self) -> impl Iterator<Item = &'v Variable> + use<'v> {
        let theory = self.theory;
        self.variables.iter().filter_map(move |&name| theory.variable_id(name).map(|id| theory.variable(id)))
    }

    fn fact(&mut self, variable: &Variable, arguments: Vec<Value>) -> Fact {
        Fact { variable: variable.name, arguments, constraint: Constraint::Equals(self.of(&variable.ty)) }
    }

    /// What a situation could hold.
    fn facts(&mut self) -> Vec<Fact> {
        let mut facts = if self.rng.bool() { self.completion() } else { Vec::new() };
        let observed = self.variables().filter(|variable| variable.observed).collect_vec();
        for _ in 0..self.rng.u8(..3) {
            if let Some(variable) = self.rng.choice(&observed) {
                let arguments = variable.parameters.iter().map(|parameter| self.of(&parameter.1)).collect();
                facts.push(self.fact(variable, arguments));
            }
        }
        facts.into_iter().unique_by(|fact| (fact.variable, fact.arguments.clone())).collect()
    }

    /// A value for each instance that has no definition. Nothing that depends on those has a value without.
    pub fn completion(&mut self) -> Vec<Fact> {
        let mut facts = Vec::new();
        for variable in self.variables().filter(|variable| variable.definition.is_none()) {
            let instances = self.setting.tuples(variable.parameters.iter().map(|parameter| &parameter.1));
            facts.extend(instances.into_iter().flatten().map(|arguments| self.fact(variable, arguments)));
        }
        facts
    }
}

/// Outcomes as a query gives them: in order, with chances that add up to 1.
fn distribution(records: Vec<Value>) -> Vec<Value> {
    let weighed = records.iter().map(|record| (record.parts()[0].clone(), record.parts()[1].number().abs() + 0.5));
    let weighed = weighed.sorted_by(|a, b| a.0.cmp(&b.0)).dedup_by(|a, b| a.0 == b.0).collect_vec();
    let total: f64 = weighed.iter().map(|outcome| outcome.1).sum();
    weighed.into_iter().map(|(value, weight)| Value::Parts(vec![value, Value::Real((weight / total).into())])).collect()
}
