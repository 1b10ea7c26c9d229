//! Fits a form's numbers to the rows, and makes exact those that the rows allow.

mod basis;
mod data;
mod functions;
pub mod lanes;
mod marquardt;
mod snap;
mod tape;

pub use basis::Basis;
pub use data::{Data, LEAST_ERROR, Noise};
pub use functions::log_sizes;
pub use marquardt::{Curve, Effort, covariance, minimise};
pub use tape::{Need, Tape};

use super::form::{Base, FITTED_BITS, Number, Product};

/// What it costs to divide by something that passes through zero among the rows. Such a pole can be put beside any row.
const POLE_BITS: f64 = 10.0;

/// What a fitted number costs besides its digits.
const MAGNITUDE_BITS: f64 = 3.5;

/// A form whose free numbers have been fitted.
#[derive(Clone, Debug)]
pub struct Law {
    pub form: Product,
    /// The root of the mean square of the weighted residuals.
    pub error: f64,
    /// What it takes to write, with the usual digits for each fitted number.
    pub bits: f64,
    /// How many of its numbers are fitted, and the bits beyond the usual that the rows fix them to.
    pub fitted: usize,
    digits: f64,
}

/// The noise that an error shows, given that each fitted number has taken up one row's worth.
pub fn deviation(error: f64, rows: usize, fitted: usize) -> f64 {
    if rows > fitted { (error * (rows as f64 / (rows - fitted) as f64).sqrt()).max(LEAST_ERROR) } else { 1.0 }
}

impl Law {
    /// `None` if the form has no value on some row.
    pub fn fit(form: &Product, data: &Data, effort: Effort) -> Option<Law> {
        let mut tape = Tape::new(form, data);
        let error = minimise(&mut tape, effort);
        let form = tape.stored(form, &tape.parameters);
        let sound = error.is_finite() && form.numbers().all(|number| number.value.is_finite());
        sound.then(|| Law { bits: form.bits(&data.prices), fitted: tape.slots.len(), form, error, digits: 0.0 })
    }

    /// Fitted again, to other rows or under other weights.
    pub fn refitted(&self, data: &Data, effort: Effort) -> Option<Law> {
        Law::fit(&self.form, data, effort)?.priced(data)
    }

    /// Its description length: the bits that it takes to give the law and then the targets, less those that the
    /// targets take alone.
    pub fn length(&self, rows: usize) -> f64 {
        self.own_length() + rows as f64 * deviation(self.error, rows, self.fitted).log2()
    }

    pub fn own_length(&self) -> f64 {
        self.bits + self.digits
    }

    /// Whether it meets every row, with rows to spare.
    pub fn fits(&self, data: &Data) -> bool {
        self.fitted < data.rows() && data.is_met_by(&data.values(&self.form))
    }

    /// With its digits and poles counted.
    fn priced(mut self, data: &Data) -> Option<Law> {
        let divisors = self.form.products().into_iter().flat_map(|product| &product.factors);
        let crosses = |base: &Base| {
            let (low, high) = lanes::extent(&data.values(&base.clone().into()));
            low < 0.0 && high > 0.0
        };
        let poles = divisors
            .filter(|factor| factor.power.value < 0.0 && factor.base.column().is_none() && crosses(&factor.base));
        self.bits += POLE_BITS * poles.count() as f64;
        let noise = deviation(self.error, data.rows(), self.fitted);
        let digits = |sensitivity: f64| MAGNITUDE_BITS - FITTED_BITS + (2.0 + sensitivity / noise).log2();
        self.digits = marquardt::sensitivities(&Tape::new(&self.form, data).slopes())?.into_iter().map(digits).sum();
        Some(self)
    }

    /// The residual that each row would have, to first order, if the numbers were fitted without it. It is unweighted.
    pub fn left_out(&self, data: &Data) -> Vec<f64> {
        let tape = Tape::new(&self.form, data);
        data.left_out(&tape.residuals(), tape.slopes())
    }
}

impl Product {
    /// With every scale free, but that of the largest term of each sum, which the scale before the sum makes needless.
    pub fn loosened(&self, data: &Data) -> Product {
        let (mut form, sizes, mut place) = (self.clone(), Tape::new(self, data).sizes(), 0);
        form.loosen(&sizes, &mut place);
        form
    }

    fn loosen(&mut self, sizes: &[f64], place: &mut usize) {
        self.scale = Number::free(self.scale.value);
        *place += 1;
        for factor in &mut self.factors {
            let mut largest = (f64::NEG_INFINITY, 0);
            for (at, part) in factor.base.parts_mut().iter_mut().enumerate() {
                largest = if sizes[*place] > largest.0 { (sizes[*place], at) } else { largest };
                part.loosen(sizes, place);
            }
            if let Base::Sum(terms) = &mut factor.base {
                terms[largest.1].scale.bits = Some(0.0);
            }
        }
    }
}
