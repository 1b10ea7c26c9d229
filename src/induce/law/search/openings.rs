//! The places where a law may lack something, and the laws that it leaves when a part is taken out.

use itertools::Itertools;

use super::hole::Missing;
use crate::induce::law::fit::{Data, Law, lanes};
use crate::induce::law::form::{Base, Function, Number, Product};

/// The powers that a sum may be under. The target is raised to their reciprocals.
const OUTER_POWERS: [f64; 5] = [1.0, -1.0, 0.5, -0.5, 2.0];

/// A law of fewer bits than this may lack several features at once.
const SHORT_BITS: f64 = 55.0;

/// A form with a place to fill.
pub struct Opening {
    pub form: Product,
    pub place: usize,
    pub missing: Missing,
    /// What the form costs as it is.
    pub bits: f64,
    /// Whether several features at once are looked for.
    pub deep: bool,
}

/// Nothing at all, under each transform of the target.
pub fn seeds(data: &Data) -> Vec<Opening> {
    let (sign, unknown) = (Number::exact(lanes::mean(&data.target).signum()), || Product::from(Number::exact(0.5)));
    let powers = OUTER_POWERS.map(|power| (unknown().raised_to(Number::exact(power)).scaled(sign), power == 1.0, true));
    let calls = data.functions.iter().map(|&function| match function {
        Function::Exp => (unknown().call(function).scaled(sign), true, true),
        _ => (unknown().call(function), true, false),
    });
    let openings = powers.into_iter().chain(calls).flat_map(|(form, factors, sums)| {
        let kinds = [factors.then_some(Missing::Factor), sums.then_some(Missing::Term)].into_iter().flatten();
        kinds.map(move |missing| Opening {
            bits: form.bits(&data.prices),
            form: form.clone(),
            place: 1,
            missing,
            deep: sums,
        })
    });
    openings.collect()
}

pub struct Neighbourhood<'n> {
    data: &'n Data,
    /// The law's form with its scales loosened, and its bits.
    pub form: Product,
    bits: f64,
    /// The columns that a product may take up.
    pub columns: Vec<usize>,
    pub openings: Vec<Opening>,
    /// The form without each of its parts in turn.
    pub reduced: Vec<Product>,
}

impl<'n> Neighbourhood<'n> {
    pub fn of(law: &Law, active: &[usize], data: &'n Data) -> Self {
        let form = law.form.loosened(data);
        let columns = active.iter().copied().chain(form.columns()).unique().collect();
        let mut own = Neighbourhood {
            data,
            form: form.clone(),
            bits: law.bits,
            columns,
            openings: Vec::new(),
            reduced: Vec::new(),
        };
        let factors = form.products().into_iter().flat_map(|product| &product.factors);
        let sums = factors.filter(|factor| matches!(factor.base, Base::Sum(_)));
        let terms = sums.flat_map(|factor| factor.base.parts().iter().enumerate()).collect_vec();
        for (place, product) in form.products().into_iter().enumerate() {
            let position = terms.iter().find(|term| std::ptr::eq(term.1, product)).map(|term| term.0);
            let freed = form.edited(place, |product| product.with_free_powers(&own.columns, data));
            own.add_to(place, product, position, &freed);
            own.replace_factors(place, product, &freed);
            if position.is_some() {
                own.replace_term(place, product);
            }
        }
        own
    }

    fn open(&mut self, form: Product, place: usize, missing: Missing, saved: f64, deep: bool) {
        self.openings.push(Opening { form, place, missing, bits: self.bits - saved, deep });
    }

    /// `position` is that of the product in its sum, if it is in one. `freed` is the form with its powers free.
    fn add_to(&mut self, place: usize, product: &Product, position: Option<usize>, freed: &Product) {
        let (is_short, is_sum) = (self.bits < SHORT_BITS, product.clone().terms().len() > 1);
        self.open(self.form.clone(), place, Missing::Factor, 0.0, place == 0 && is_short);
        if position.map_or(!is_sum, |position| position == 0) {
            self.open(self.form.clone(), place, Missing::Term, 0.0, place <= 1 && is_short);
        }
        if !product.factors.is_empty() && !is_sum {
            self.open(freed.clone(), place, Missing::Correction, 0.0, place == 0 && is_short);
        }
        for power in OUTER_POWERS.map(Number::exact).into_iter().filter(|_| place == 0 && product.is_monomial()) {
            let wrapped = |form: &Product| form.clone().times(Product::one().raised_to(power));
            self.open(wrapped(&self.form), 1, Missing::Term, 0.0, true);
            self.open(wrapped(freed), 1, Missing::Term, 0.0, false);
        }
    }

    /// Each call or sum on its own, and all of them together.
    fn replace_factors(&mut self, place: usize, product: &Product, freed: &Product) {
        let compound = product.factors.iter().positions(|factor| factor.base.column().is_none()).collect_vec();
        for taken in compound.chunks(1).chain((compound.len() > 1).then_some(&compound[..])) {
            let without = |form: &Product| {
                form.edited(place, |mut product| {
                    taken.iter().rev().for_each(|&at| _ = product.factors.remove(at));
                    product
                })
            };
            let saved = taken.iter().map(|&at| product.factors[at].base.bits(&self.data.prices)).sum();
            self.open(without(&self.form), place, Missing::Factor, saved, taken.len() > 1);
            self.reduced.push(without(freed));
        }
    }

    fn replace_term(&mut self, place: usize, product: &Product) {
        let without = self.form.edited(place, |_| Number::free(0.0).into());
        if !product.factors.is_empty() {
            self.open(without.clone(), place, Missing::Term, product.bits(&self.data.prices), false);
        }
        self.reduced.push(without);
    }
}
