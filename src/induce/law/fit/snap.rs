//! Makes fitted numbers exact where that shortens the description: powers first, then scales.
//!
//! A fit says how much the error would grow if one number were moved and the others followed. The move that saves most
//! bits is made, the rest are corrected for it, and so on; then the result is fitted again to see that it holds.

use itertools::Itertools;

use super::tape::Slot;
use super::{Curve, Data, Effort, LEAST_ERROR, Law, Tape, covariance, lanes};
use crate::induce::law::form::{Number, Product, power_bits};
use crate::induce::numeric::rounded;

/// What a fitted power or scale costs besides its digits. The lower, the more evidence an exact number needs.
const POWER_BITS: f64 = 3.5;
const SCALE_BITS: f64 = 0.5;

/// A scale must be known to this share before it is made exact, since with other units it would be any number at all.
/// Inside a law, a whole number or a half that is this simple needs less.
const SHARP: f64 = 0.01;
const SIMPLE_BITS: f64 = 6.0;

/// With fewer rows to spare, a constant is not taken for zero.
const FEWEST_ROWS: f64 = 4.0;

/// A power is not moved further than this in one go, as the fit's forecast would not hold.
const FURTHEST: f64 = 0.75;

/// How many forecasts may fail before the rest of the numbers are left as they are.
const MAX_FAILURES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    /// Powers, and scales that are zero.
    Shape,
    Scales,
}

struct Snapped {
    form: Product,
    slots: Vec<Slot>,
    saved: f64,
}

impl Law {
    /// Simplifies a law that was fitted with its scales loosened. The residuals are taken to hold as much as `rows`
    /// independent ones would: less than there are, if the law is only an approximation.
    pub fn with_shape_snapped(self, data: &Data, rows: f64) -> Law {
        let law = self.snapped(data, rows, Aim::Shape);
        let shared = law.form.clone().with_factors_shared(&data.prices, &data.positive, 0.0);
        if shared.shape() == law.form.shape() {
            return law;
        }
        let shared = Law::fit(&shared.loosened(data), data, Effort::QUICK);
        shared
            .filter(|shared| shared.error <= 1.01 * law.error + LEAST_ERROR)
            .map_or(law, |shared| shared.snapped(data, rows, Aim::Shape))
    }

    /// Fits a form with every scale free, and makes exact what the rows allow.
    pub fn settled(form: &Product, data: &Data) -> Option<Law> {
        let (law, rows) = (Law::fit(&form.clone().normal().loosened(data), data, Effort::USUAL)?, data.rows() as f64);
        law.with_shape_snapped(data, rows).with_scales_snapped(data, rows)
    }

    pub fn with_scales_snapped(&self, data: &Data, rows: f64) -> Option<Law> {
        let form = self.form.clone().with_scales_shared((self.error * (200.0 / rows).sqrt()).clamp(1e-9, 0.05));
        Law::fit(&form, data, Effort::QUICK)?.snapped(data, rows, Aim::Scales).priced(data)
    }

    fn snapped(mut self, data: &Data, rows: f64, aim: Aim) -> Law {
        let (mut barred, mut most) = (Vec::new(), usize::MAX);
        while barred.len() < MAX_FAILURES
            && let Some(Snapped { form, slots, saved }) = self.forecast(data, rows, aim, &barred, most)
        {
            let form = if aim == Aim::Shape { form.normal().loosened(data) } else { form };
            let holds = |law: &Law| rows * (law.error.max(LEAST_ERROR) / self.error.max(LEAST_ERROR)).log2() <= saved;
            match Law::fit(&form, data, Effort::USUAL).filter(holds) {
                Some(law) if aim == Aim::Scales && most > slots.len() => return law,
                Some(law) => (self, most) = (law, usize::MAX),
                None if slots.len() > 1 => most = slots.len() / 2,
                None => {
                    barred.extend(slots);
                    most = usize::MAX;
                }
            }
        }
        self
    }

    /// The form with at most `most` more numbers exact, if any is worth it.
    fn forecast(&self, data: &Data, rows: f64, aim: Aim, barred: &[Slot], most: usize) -> Option<Snapped> {
        let tape = Tape::new(&self.form, data);
        let (mut parameters, mut covariance) = (tape.parameters.clone(), covariance(&tape.slopes())?);
        let (products, mut squares) = (self.form.products(), self.error.max(LEAST_ERROR).powi(2) * data.rows() as f64);
        // With few rows to spare, the residuals understate the noise.
        let rows = rows.min(data.rows() as f64 - self.fitted as f64).max(0.5);
        let (mut made, mut saved) = (Vec::<(Slot, Number)>::new(), 0.0);
        while made.len() < most {
            let is_open = |slot: &Slot| !barred.contains(slot) && made.iter().all(|made| made.0 != *slot);
            let open = tape.slots.iter().enumerate().filter(|(at, slot)| is_open(slot) && covariance[(*at, *at)] > 0.0);
            let mut best = (0.0, None);
            for (at, slot) in open {
                let (product, value, variance) = (products[slot.place], parameters[at], covariance[(at, at)]);
                let deviation = (variance * squares / rows).sqrt();
                let mut consider = |number: Number, to: f64, saving: f64| {
                    let growth = (value - to).powi(2) / variance;
                    let net = saving - rows / 2.0 * f64::log2(1.0 + growth / squares);
                    best = if net > best.0 { (net, Some((at, number, to, growth, saving))) } else { best };
                };
                let digits = |size: f64| (1.0 + size / deviation).log2();
                let has_open_powers = || {
                    tape.slots.iter().any(|other| other.place == slot.place && other.factor.is_some() && is_open(other))
                };
                match (aim, slot.factor) {
                    (Aim::Shape, Some(factor)) => {
                        for power in Number::powers_like(value).filter(|power| (power.value - value).abs() <= FURTHEST)
                        {
                            let cost = if power.is(0.0) {
                                -product.factors[factor].base.bits(&data.prices)
                            } else {
                                power_bits(power.abs())
                            };
                            consider(power, power.value, POWER_BITS + digits(1.0) - cost);
                        }
                    }
                    (Aim::Shape, None) if slot.place > 0 && !has_open_powers() => {
                        consider(Number::exact(0.0), 0.0, product.bits(&data.prices).min(30.0) + digits(value.abs()));
                    }
                    (Aim::Scales, None) => {
                        let unit = product.scale.value.abs();
                        let may_vanish = products.len() == 1
                            && product.factors.is_empty()
                            && rows >= FEWEST_ROWS
                            && value.abs() < 2.5 * deviation;
                        let is_sharp = deviation <= SHARP * value.abs();
                        let is_earned = |number: &Number| {
                            is_sharp
                                || slot.place > 0 && number.cost() < SIMPLE_BITS && (2.0 * number.value).fract() == 0.0
                        };
                        let numbers = Number::factors_like(value * unit, deviation * unit)
                            .filter(is_earned)
                            .chain(may_vanish.then(|| Number::exact(0.0)));
                        for number in numbers {
                            let eagerness = if number.cost() == 0.0 { POWER_BITS } else { SCALE_BITS };
                            consider(number, number.value / unit, eagerness + digits(value.abs()) - number.cost());
                        }
                    }
                    _ => {}
                }
            }
            let Some((at, number, to, growth, saving)) = best.1 else { break };
            let column = covariance.column(at).into_owned();
            let step = (to - parameters[at]) / column[at];
            parameters.iter_mut().zip(&column).for_each(|(parameter, shared)| *parameter += step * shared);
            covariance.ger(-1.0 / column[at], &column, &column, 1.0);
            (squares, saved) = (squares + growth, saved + saving);
            made.push((tape.slots[at], number));
        }
        let mut form = tape.stored(&self.form, &parameters);
        for &(slot, number) in &made {
            form = slot.edited(&form, |_| number);
        }
        (!made.is_empty()).then(|| Snapped { form, slots: made.iter().map(|made| made.0).collect(), saved })
    }

    /// Its form with each fitted number cut to the digits that matter.
    pub fn printable(&self, data: &Data) -> Product {
        let enough =
            lanes::rms(&data.residuals(&data.values(&self.form))) * (1.0 + 0.1 / data.rows() as f64) + LEAST_ERROR;
        let (fits, mut form) = (self.fits(data), self.form.clone());
        let holds = |form: &Product| {
            let values = data.values(form);
            lanes::rms(&data.residuals(&values)) <= enough && (!fits || data.is_met_by(&values))
        };
        for slot in Tape::new(&self.form, data).slots {
            let cut = |digits| slot.edited(&form, |number| Number { value: rounded(number.value, digits), ..number });
            form = (3..17).map(cut).find_or_last(holds).expect("there are digits to try");
        }
        form.with_signs_shared()
    }
}
