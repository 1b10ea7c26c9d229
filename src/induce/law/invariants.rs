//! Expressions of the columns that are the same on every row (section 5.3.1 of the equal-value thesis).
//!
//! An identity such as `x / x` is the same on any row at all. So each candidate is also run on rows whose columns have been
//! shuffled apart, and is measured by how much less it varies on the real ones.

use itertools::Itertools;
use nalgebra::{DMatrix, DVector};
use ordered_float::OrderedFloat;

use super::fit::lanes::{centred, dot, rms, typical};
use super::fit::{Data, Law, deviation};
use super::form::{Base, Factor, Function, Number, Product};
use super::search::{Means, monomials};

/// The most that an invariant varies, beside what it does on shuffled rows; and the bits that it must save.
const MOST_VARIATION: f64 = 0.2;
const MARGIN_BITS: f64 = 12.0;

/// A variation that is only rounding error.
const EXACT: f64 = 1e-11;

/// The most terms of a sum that no column can be solved for, and the rows that it is looked for in.
const MAX_TERMS: usize = 32;
const ROWS: usize = 400;

/// How deep the search for each column's law goes, at first and if that finds nothing exact.
const ROUNDS: [usize; 2] = [1, 3];

pub struct Invariant {
    pub form: Product,
    /// Its spread on shuffled rows, and its standard deviation on the real ones as a share of that.
    pub spread: f64,
    variation: f64,
    length: f64,
}

struct Rows<'r> {
    real: &'r Data,
    shuffled: Data,
}

/// The best first. Each involves a column that the later ones do not, so none follows from the others.
pub fn invariants(data: &Data, shuffled: Data, means: Means) -> Vec<Invariant> {
    let (rows, mut columns, mut found) =
        (Rows { real: data, shuffled }, (0..data.columns.len()).collect_vec(), Vec::new());
    while columns.len() > 1
        && let Some(best) = rows.best(&columns, means)
    {
        let last = best.form.columns().max();
        columns.retain(|&column| Some(column) != last);
        found.push(best);
    }
    found
}

impl Rows<'_> {
    fn best(&self, columns: &[usize], means: Means) -> Option<Invariant> {
        let mut found = self.sums(columns).into_iter().filter_map(|terms| self.of_sum(&terms, 0)).collect_vec();
        for rounds in ROUNDS {
            for &column in columns.iter().rev().filter(|_| !means.is_stopped()) {
                let (left, others) =
                    (Base::Column(column).into(), columns.iter().copied().filter(|&own| own != column).collect_vec());
                let data = self.aimed_at(&left, &others);
                let Some(law) = means.quick_law(&data, rounds) else { continue };
                let right = law.printable(&data).substituted(&|at, _| Base::Column(others[at]));
                found.extend(self.measured(constant_of(left, right), law.own_length() - law.bits));
                if found.iter().any(|own| own.variation < EXACT && own.form.is_monomial()) {
                    break;
                }
            }
            if found.iter().any(|own| own.variation < EXACT) {
                break;
            }
        }
        // Any term of a sum may be the one that has no number before it.
        let best = found.into_iter().min_by_key(|own| OrderedFloat(own.length))?;
        let terms = best.form.clone().terms().into_iter().map(|term| term.with_scale(Number::ONE)).collect_vec();
        let others = (0..terms.len()).filter(|_| terms.len() > 1).filter_map(|lead| self.of_sum(&terms, lead));
        others.chain([best]).min_by_key(|own| OrderedFloat(own.length))
    }

    fn aimed_at(&self, target: &Product, columns: &[usize]) -> Data {
        let (columns, target) =
            (columns.iter().map(|&at| self.real.columns[at].clone()).collect(), self.real.values(target));
        Data::new(columns, target, vec![0.0; self.real.rows()], self.real.functions.clone())
    }

    /// Its fitted numbers take `digits` more bits than usual.
    fn measured(&self, form: Product, digits: f64) -> Option<Invariant> {
        let elsewhere = self
            .shuffled
            .values(&form)
            .into_iter()
            .filter(|value| value.is_finite())
            .sorted_by(f64::total_cmp)
            .collect_vec();
        // The middle half is not swayed by a pole.
        let spread = (elsewhere.get(3 * elsewhere.len() / 4)? - elsewhere[elsewhere.len() / 4]) / 1.35;
        let variation = rms(&centred(&self.real.values(&form))) / spread;
        let (rows, fitted) = (self.real.rows(), form.numbers().filter(|number| number.is_free()).count());
        let divisors = form.clone().terms().iter().filter(|term| term.scale.value.abs() < 1.0).count();
        let length = form.bits(&self.real.prices)
            + digits
            + divisors as f64
            + (rows - 1) as f64 * deviation(variation.max(EXACT), rows - 1, fitted).log2();
        let is_identity = spread <= 1e-9 * typical(&elsewhere);
        (!is_identity && variation <= MOST_VARIATION && length < -MARGIN_BITS).then_some(Invariant {
            form,
            spread,
            variation,
            length,
        })
    }

    /// Sums of ever fewer simple terms, each sum varying as little as one of that many can.
    fn sums(&self, columns: &[usize]) -> Vec<Vec<Product>> {
        let (real, shuffled) = (self.real.first(ROWS), self.shuffled.first(ROWS));
        let prices =
            (0..real.columns.len()).map(|column| if columns.contains(&column) { 2.0 } else { 99.0 }).collect_vec();
        let is_plain = |form: &Product| match &form.factors[..] {
            [only] if only.power.is(-1.0) => true,
            factors => factors.iter().all(|factor| factor.power.is_whole() && factor.power.value > 0.0),
        };
        let powers = monomials(&real, &prices, 40 * MAX_TERMS).into_iter().map(|own| own.form).filter(is_plain);
        let logs = columns
            .iter()
            .map(|&column| Product::from(Base::Column(column)).call(Function::Log))
            .filter(|_| real.functions.contains(&Function::Log));
        let degree = |form: &Product| {
            OrderedFloat(if form.is_monomial() {
                form.factors.iter().map(|own| own.power.value.abs() - 1.5 * own.power.value.min(0.0)).sum()
            } else {
                2.2
            })
        };
        let usable = |form: &Product| {
            form.columns().all(|column| columns.contains(&column)) && rms(&real.values(form)).is_normal()
        };
        let terms =
            powers.chain(logs).filter(usable).sorted_by_key(degree).take(MAX_TERMS.min(real.rows() / 3)).collect_vec();
        let [real, shuffled] =
            [real, shuffled].map(|data| terms.iter().map(|term| centred(&data.values(term))).collect_vec());
        let lengths = shuffled.iter().map(|own| dot(own, own).sqrt()).collect_vec();
        let variation = |kept: &[usize]| {
            let [real, shuffled] = [&real, &shuffled].map(|values| {
                DMatrix::from_fn(kept.len(), kept.len(), |a, b| {
                    dot(&values[kept[a]], &values[kept[b]]) / (lengths[kept[a]] * lengths[kept[b]])
                })
            });
            // The ridge keeps a sum that is nearly an identity from passing for an invariant.
            let ridge = DMatrix::from_diagonal(&DVector::repeat(kept.len(), 1e-13));
            let whitening = (shuffled + &ridge).cholesky()?.l().try_inverse()?;
            Some(
                (&whitening * (real + ridge) * whitening.transpose())
                    .try_symmetric_eigen(1e-15, 1000)?
                    .eigenvalues
                    .min()
                    .max(1e-10),
            )
        };
        let (mut kept, mut sums) = ((0..terms.len()).collect_vec(), Vec::new());
        while kept.len() > 2 {
            let without = |at: usize| [&kept[..at], &kept[at + 1..]].concat();
            // Where it makes little difference, the last and least simple term goes.
            let harm = |&at: &usize| {
                OrderedFloat(variation(&without(at)).map_or(f64::INFINITY, |own| own.ln() - 0.1 * at as f64))
            };
            kept = without((0..kept.len()).min_by_key(harm).unwrap_or(0));
            sums.extend((kept.len() <= 8).then(|| kept.iter().map(|&at| terms[at].clone()).collect()));
        }
        sums
    }

    /// The invariant that a sum of these terms gives, with the `lead` one as it is and the others' scales fitted.
    fn of_sum(&self, terms: &[Product], lead: usize) -> Option<Invariant> {
        let data = self.aimed_at(&terms[lead], &(0..self.real.columns.len()).collect_vec());
        let start =
            |term: &Product| term.clone().with_scale(Number::free(typical(&data.target) / typical(&data.values(term))));
        let others = [&terms[..lead], &terms[lead + 1..], &[Product::one()]].concat();
        let right = Law::settled(&Product::sum(others.iter().map(start)), &data)?;
        self.measured(constant_of(terms[lead].clone(), right.printable(&data)), right.own_length() - right.bits)
    }
}

/// What is constant, if `left` equals `right`.
fn constant_of(left: Product, right: Product) -> Product {
    let terms = right.clone().terms();
    let constant = match &right.factors[..] {
        _ if terms.len() > 1 => {
            let varying = terms.into_iter().filter(|term| !term.factors.is_empty());
            Product::sum(std::iter::once(left).chain(varying.map(Product::negated)))
        }
        [Factor { base: base @ Base::Sum(_), power }] if !power.is_free() => {
            let root = Number::exact(1.0 / power.value);
            return constant_of(
                left.scaled(right.scale.raised_to(Number::ONE.negated())).raised_to(root).normal(),
                base.clone().into(),
            );
        }
        _ => {
            let ratio = left.times(right.with_scale(Number::ONE).reciprocal()).normal();
            let clears = |by: &Number| ratio.factors.iter().all(|factor| factor.power.times(*by).is_whole());
            let by = [1.0, 2.0, 3.0, 4.0].map(Number::exact).into_iter().find(clears).unwrap_or(Number::ONE);
            let upright = if ratio.factors.iter().map(|factor| factor.power.value.signum()).sum::<f64>() < 0.0 {
                by.negated()
            } else {
                by
            };
            ratio.raised_to(upright)
        }
    };
    constant.normal().with_signs_shared()
}
