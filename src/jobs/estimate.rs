//! Runs that sample: on all threads at once, and again without each batch of worlds to see how far they could be out.

use std::sync::Arc;

use itertools::Itertools;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use crate::eval::{Limits, Machine, Native, Run, Sampling};
use crate::theory::{Theory, Type, Value};

pub struct Estimator<'e> {
    pub theory: &'e Theory,
    pub native: Option<&'e dyn Native>,
    pub limits: &'e Limits,
    pub pool: &'e ThreadPool,
}

/// A result, and what it is with each batch left out. There are none of those if nothing was sampled.
pub struct Estimate<T> {
    pub value: T,
    pub partial: Vec<Option<T>>,
}

impl<T> Estimate<T> {
    pub fn exact(value: T) -> Self {
        Estimate { value, partial: Vec::new() }
    }

    pub fn is_sampled(&self) -> bool {
        !self.partial.is_empty()
    }

    /// That of some number in the result, by the jackknife. `None` if the samples are too few to tell.
    pub fn standard_error(&self, number: impl Fn(&T) -> Option<f64>) -> Option<f64> {
        let partial: Vec<f64> = self.partial.iter().map(|own| number(own.as_ref()?)).collect::<Option<_>>()?;
        let (count, first) = (partial.len() as f64, *partial.first().filter(|_| partial.len() > 1)?);
        let mean = partial.iter().map(|own| own - first).sum::<f64>() / count;
        Some(((count - 1.0) / count * partial.iter().map(|own| (own - first - mean).powi(2)).sum::<f64>()).sqrt())
    }
}

impl Estimate<Json> {
    /// In the shape of the value, with `null` for what is not a number.
    fn standard_errors(&self) -> Json {
        self.errors_at(&self.value, "")
    }

    fn errors_at(&self, part: &Json, pointer: &str) -> Json {
        match part {
            Json::Array(items) => {
                items.iter().enumerate().map(|(at, item)| self.errors_at(item, &format!("{pointer}/{at}"))).collect()
            }
            Json::Object(fields) => fields
                .iter()
                .map(|(name, own)| (name.clone(), self.errors_at(own, &format!("{pointer}/{name}"))))
                .collect(),
            _ => json!(self.standard_error(|own| own.pointer(pointer)?.as_f64())),
        }
    }
}

/// In the shape of the value. Those of outcomes are found by their values, since a batch may have had one to itself.
pub fn standard_errors(theory: &Theory, ty: &Type, estimate: &Estimate<Value>) -> Json {
    let is_distribution = ty.outcome().is_some() && estimate.value.parts().is_sorted();
    if is_distribution {
        let error = |own: &Value| estimate.standard_error(|all| Some(chance_of(&own.parts()[0], all)));
        return estimate.value.parts().iter().map(|own| json!({"value": null, "chance": error(own)})).collect();
    }
    let partial = estimate.partial.iter().map(|own| Some(theory.to_json(own.as_ref()?, ty))).collect();
    Estimate { value: theory.to_json(&estimate.value, ty), partial }.standard_errors()
}

/// The chance of a value in a list of outcomes.
pub fn chance_of(value: &Value, outcomes: &Value) -> f64 {
    let place = outcomes.parts().binary_search_by(|own| own.parts()[0].cmp(value));
    place.map_or(0.0, |at| outcomes.parts()[at].parts()[1].number())
}

impl Estimator<'_> {
    pub fn run<T: Send>(&self, with_errors: bool, work: impl Fn(&mut Machine) -> Run<T> + Sync) -> Run<Estimate<T>> {
        let board = Arc::default();
        let run = |left_out| {
            let sampling = Sampling { board: Some(Arc::clone(&board)), left_out, ..self.limits.sampling.clone() };
            work(&mut Machine::new(self.theory, self.native, Limits { sampling, ..self.limits.clone() }))
        };
        let value =
            self.pool.broadcast(|_| run(None)).into_iter().find_or_first(Result::is_ok).expect("there is a thread")?;
        let batches = if with_errors { board.batches_in_use() } else { 0 };
        Ok(Estimate {
            value,
            partial: self.pool.install(|| (0..batches).into_par_iter().map(|batch| run(Some(batch)).ok()).collect()),
        })
    }
}
