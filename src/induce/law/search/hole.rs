//! A place in a form where a factor or a term may be missing.
//!
//! The target is worked back to that place. What is still wanted there is then linear in the missing part: as it is for
//! a term, and in logarithms for a factor. This is also how separable laws come apart, one summand or factor at a time.

use itertools::Itertools;

use super::features::{Feature, Features, Role};
use super::scan::least_left;
use crate::induce::law::fit::lanes::{self, dot, extent, finite_or_zero, mapped, rms, times, zipped};
use crate::induce::law::fit::{Basis, Curve, Data, Need, Tape, log_sizes};
use crate::induce::law::form::{Base, Function, Number, Product};

/// For each feature that is wanted, this many get a second look.
const SECOND_LOOK: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    Factor,
    Term,
    /// A term in proportion to the product.
    Correction,
}

pub struct Hole<'h> {
    pub data: &'h Data,
    form: Product,
    place: usize,
    missing: Missing,
    tape: Tape<'h>,
    need: Need,
    /// What a factor may change the powers of.
    bases: Vec<Base>,
    /// What a feature is multiplied by, and what it is then to match.
    pub weights: Vec<f64>,
    pub target: Vec<f64>,
    /// The numbers that the target is linear in; and those followed by all the form's others, to first order.
    pub own: Basis,
    pub basis: Basis,
    own_count: usize,
}

/// A form to try, and the error that it is expected to have.
pub struct Proposal {
    pub form: Product,
    pub forecast: f64,
    /// What it might cost once its numbers are exact.
    pub bits: f64,
}

impl Product {
    /// With the powers of its positive bases free, and of these columns too.
    pub fn with_free_powers(mut self, columns: &[usize], data: &Data) -> Product {
        let absent = columns.iter().filter(|&&column| self.factors.iter().all(|own| own.base != Base::Column(column)));
        let absent =
            absent.filter(|&&column| data.positive[column] && !data.columns[column].contains(&0.0)).collect_vec();
        for factor in &mut self.factors {
            let is_positive = match &factor.base {
                Base::Column(column) => data.positive[*column],
                Base::Call(Function::Exp, _) => false,
                base => extent(&data.values(&base.clone().into())).0 >= 0.0,
            };
            factor.power = if is_positive { Number::free(factor.power.value) } else { factor.power };
        }
        absent.into_iter().fold(self, |form, &column| form.times(Base::Column(column).raised_to(Number::free(0.0))))
    }
}

/// `base` to about this power. What is negative somewhere can have only a whole one, unless its negative will do.
fn raised(base: Product, power: f64, data: &Data) -> Product {
    match extent(&data.values(&base)) {
        (0.0.., _) => base.raised_to(Number::free(power)),
        (_, ..=0.0) => match &base.factors[..] {
            [only] if matches!(only.base, Base::Sum(_)) => {
                Base::Sum(base.negated().terms()).raised_to(Number::free(power))
            }
            _ => base.raised_to(Number::exact(power.round())),
        },
        _ => base.raised_to(Number::exact(power.round())),
    }
}

impl<'h> Hole<'h> {
    /// A factor may come with powers of the `active` columns. `None` if the target cannot be reached from the place.
    pub fn new(form: Product, place: usize, missing: Missing, active: &[usize], data: &'h Data) -> Option<Hole<'h>> {
        let tape = Tape::new(&form, data);
        let need = tape.need(place);
        let (gain, gain_now, change) = match missing {
            Missing::Factor => {
                let change = zipped(&log_sizes(&need.wanted), &log_sizes(&need.now), |wanted, now| wanted - now);
                (times(&need.gain_wanted, &need.wanted), times(&need.gain_now, &need.now), change)
            }
            _ => (
                need.gain_wanted.clone(),
                need.gain_now.clone(),
                zipped(&need.wanted, &need.now, |wanted, now| wanted - now),
            ),
        };
        let gain = zipped(
            &gain,
            &change,
            |gain, change| if change.abs() < f64::INFINITY { finite_or_zero(gain.abs()) } else { 0.0 },
        );
        if 3 * gain.iter().filter(|&&gain| gain == 0.0).count() > 2 * gain.len() {
            return None;
        }
        let weighted = |values: &[f64]| zipped(values, &gain, |value, gain| finite_or_zero(value * gain));
        let own_bases = form.products()[place].factors.iter().map(|factor| factor.base.clone());
        let mut bases = Vec::new();
        for base in own_bases.chain(active.iter().map(|&column| Base::Column(column))) {
            if missing == Missing::Factor && !bases.contains(&base) {
                bases.push(base);
            }
        }
        let weights = if missing == Missing::Correction { weighted(&need.now) } else { gain.clone() };
        let logs = bases.iter().map(|base| match base {
            Base::Column(column) => weighted(&data.logs[*column]),
            base => weighted(&log_sizes(&data.values(&base.clone().into()))),
        });
        let is_constant = form.products()[place].factors.is_empty();
        let itself = (missing == Missing::Term && !is_constant).then(|| weighted(&need.now));
        let own = std::iter::once(weights.clone()).chain(itself).chain(logs).collect_vec();
        let (own_count, own) = (own.len(), Basis::of(own));
        let basis =
            own.with(tape.slopes().iter().map(|slope| weighted(&zipped(slope, &gain_now, |slope, gain| slope / gain))));
        let target = weighted(&change);
        Some(Hole { data, form, place, missing, tape, need, bases, weights, target, own, basis, own_count })
    }

    pub fn role(&self) -> Role {
        if self.missing == Missing::Factor { Role::Factor } else { Role::Term }
    }

    pub fn column(&self, feature: &Feature) -> Vec<f64> {
        times(&feature.values(self.data), &self.weights)
    }

    /// Among the first `count` features, those that are best `each` at some weighing of bits against gain.
    pub fn best_features<'f>(&self, features: &'f Features, count: usize, each: usize) -> Vec<&'f Feature> {
        let (rest, handicaps) = (self.basis.remainder(&self.target), &features.handicaps[self.role() as usize]);
        let gains = features.blocks.gains(count, &self.weights, &self.basis, &rest);
        let leaders = handicaps.iter().flat_map(|handicaps| least_left(&gains, handicaps, SECOND_LOOK * each)).unique();
        // A feature's own numbers are only roughly right, so the leaders are compared again with those free.
        let whole = dot(&rest, &rest);
        let gain = |&at: &usize| {
            let feature = &features.features[at];
            let columns = std::iter::once(self.column(feature)).chain(self.slopes(feature));
            let left = Basis::of(columns.map(|column| self.basis.remainder(&column))).remainder(&rest);
            (1.0 - dot(&left, &left) / whole) as f32
        };
        let leaders = leaders.collect_vec();
        let gains = leaders.iter().map(gain).collect_vec();
        let best =
            handicaps.iter().flat_map(|own| least_left(&gains, &leaders.iter().map(|&at| own[at]).collect_vec(), each));
        best.unique().map(|at| &features.features[leaders[at]]).collect()
    }

    /// How a feature's column changes with each number in it.
    fn slopes(&self, feature: &Feature) -> Vec<Vec<f64>> {
        if feature.form.is_monomial() {
            return Vec::new();
        }
        let tape = Tape::new(
            &feature.form.loosened(self.data).with_scale(Number { bits: Some(0.0), ..feature.form.scale }),
            self.data,
        );
        let gain = if feature.logged {
            zipped(&self.weights, tape.values(), |weight, value| finite_or_zero(weight / value))
        } else {
            self.weights.clone()
        };
        tape.slopes_times(&gain)
    }

    /// The form with these features in the hole, and its numbers as the linear fit has them.
    pub fn filled(&self, features: &[&Feature]) -> Option<Proposal> {
        let columns = features.iter().map(|feature| self.column(feature)).collect_vec();
        let all = self.basis.with(columns.iter().cloned());
        let slopes = features.iter().flat_map(|feature| self.slopes(feature));
        let multiples = all.solve(&self.target);
        let forecast = rms(&all.with(slopes).remainder(&self.target));
        let (own, rest) = multiples.split_at(self.own_count);
        let (steps, added) = rest.split_at(self.tape.parameters.len());
        let moved = self.tape.stored(&self.form, &zipped(&self.tape.parameters, steps, |value, step| value + step));
        let mut forms = vec![self.insert(&moved, own, features, added)];
        // The other numbers may have been moved further than their slopes hold.
        if all.axes.len() > self.own.axes.len() + features.len() {
            let multiples = self.own.with(columns).solve(&self.target);
            forms.push(self.insert(&self.form, &multiples[..self.own_count], features, &multiples[self.own_count..]));
        }
        let errors = forms.into_iter().map(|form| (rms(&self.data.residuals(&self.data.values(&form))), form));
        let (error, form) = errors.filter(|own| own.0.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0))?;
        // The forecast is of what fitting would make of it, but cannot be trusted far from the target.
        let forecast = forecast.max(error * error.min(1.0));
        Some(Proposal { form, forecast, bits: features.iter().map(|feature| feature.bits_as(self.role())).sum() })
    }

    fn insert(&self, form: &Product, own: &[f64], features: &[&Feature], multiples: &[f64]) -> Product {
        let features = || features.iter().zip(multiples).filter(|own| *own.1 != 0.0);
        let terms = || features().map(|(feature, &multiple)| feature.term(self.data).scaled(Number::free(multiple)));
        let constant = |value: f64| Product::from(Number::free(value));
        form.edited(self.place, |product| match (self.missing, own) {
            (Missing::Factor, _) => {
                let mut changed = Product::one();
                for (at, (base, change)) in self.bases.iter().zip(&own[1..]).enumerate() {
                    let (base, power) = product.factors.get(at).map_or((base, 0.0), |own| (&own.base, own.power.value));
                    changed = changed.times(raised(base.clone().into(), power + change, self.data));
                }
                for (feature, &multiple) in features() {
                    changed = changed.times(match feature.logged {
                        true => raised(feature.form.clone(), multiple, self.data),
                        false => feature.form.clone().scaled(Number::free(multiple)).call(Function::Exp),
                    });
                }
                self.with_best_scale(changed)
            }
            (Missing::Correction, _) => product.times(Product::sum(terms().chain([constant(1.0 + own[0])]))),
            (Missing::Term, &[offset, change]) => {
                Product::sum(terms().chain([constant(offset), product.scaled(Number::free(1.0 + change))]))
            }
            (Missing::Term, _) => Product::sum(terms().chain([constant(own[0] + product.scale.value)])),
        })
    }

    fn with_best_scale(&self, product: Product) -> Product {
        let gain =
            zipped(
                &self.need.gain_wanted,
                &self.need.wanted,
                |gain, wanted| if wanted.is_nan() { 0.0 } else { finite_or_zero(gain) },
            );
        let (values, wanted) =
            (times(&self.data.values(&product), &gain), mapped(&times(&self.need.wanted, &gain), finite_or_zero));
        let size = lanes::typical(&values);
        let values = mapped(&values, |value| value / size);
        product.scaled(Number::free(dot(&values, &wanted) / dot(&values, &values) / size))
    }
}

impl Feature {
    /// The feature as a term of a sum.
    pub fn term(&self, data: &Data) -> Product {
        match self.logged {
            true if extent(&data.values(&self.form)).1 < 0.0 => self.form.clone().negated().call(Function::Log),
            true => self.form.clone().call(Function::Log),
            false => self.form.clone(),
        }
    }
}
