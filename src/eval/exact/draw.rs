//! The distributions.

use crate::eval::{Fault, Machine, Run};
use crate::theory::{Category, Distribution, Node, Word, real};

impl<'t> Machine<'t> {
    pub(in crate::eval) fn draw(&mut self, distribution: Distribution, node: &'t Node) -> Run<Word> {
        let fail = |message: String| Fault::at(node.span, message);
        if distribution == Distribution::Uniform {
            let elements = self.elements(&node.args[0])?;
            if elements.count == 0 {
                return Err(fail("there is nothing to draw from".into()));
            }
            self.world().weight /= elements.count as f64;
            let chosen = self.world().choose(elements.count);
            return Ok(self.element(elements, chosen));
        }
        let args = self.eval_args(node)?;
        let mut weights = self.weights(distribution, &args).map_err(|fault| fault.placed(node.span))?;
        self.tick(Category::Arithmetic, weights.len());
        let count = weights.len();
        weights.retain(|outcome| outcome.1 > 0.0);
        let total: f64 = weights.iter().map(|outcome| outcome.1).sum();
        match (count, weights.len()) {
            (0, _) => Err(fail("there is nothing to draw from".into())),
            (_, 0) => Err(fail("every weight is zero, so nothing can be drawn".into())),
            _ if !total.is_finite() => Err(fail("the sum of the weights is not a finite number".into())),
            (_, possible) => {
                let (value, weight) = weights[self.world().choose(possible as u64) as usize];
                self.world().weight *= weight / total;
                Ok(value)
            }
        }
    }

    fn weights(&self, distribution: Distribution, args: &[Word]) -> Run<Vec<(Word, f64)>> {
        match distribution {
            Distribution::Chance => chance(args[0]).map(|p| vec![(0, 1.0 - p), (1, p)]),
            Distribution::Binomial => {
                let (trials, p) = (not_negative("number of trials", args[0] as i64 as f64)?, chance(args[1])?);
                self.check_memory((trials as usize).saturating_mul(4))?;
                let log_weight = |k: f64| {
                    times_log(k, p) + times_log(trials - k, 1.0 - p) - log_factorial(k) - log_factorial(trials - k)
                };
                Ok(from_logs(0..=args[0], log_weight))
            }
            Distribution::Poisson => {
                let mean = not_negative("mean", real(args[0]))?;
                let counts = self.items(args[1]).iter().copied().filter(|&count| count as i64 >= 0);
                Ok(from_logs(counts, |k| times_log(k, mean) - log_factorial(k)))
            }
            Distribution::Weighted | Distribution::Uniform => self
                .items(args[0])
                .chunks_exact(2)
                .map(|pair| Ok((pair[0], not_negative("weight", real(pair[1]))?)))
                .collect(),
        }
    }
}

fn chance(word: Word) -> Run<f64> {
    let p = real(word);
    if (0.0..=1.0).contains(&p) { Ok(p) } else { Err(Fault::mistake(format!("the chance {p} is outside 0..1"))) }
}

fn not_negative(what: &str, number: f64) -> Run<f64> {
    if number >= 0.0 { Ok(number) } else { Err(Fault::mistake(format!("the {what} {number} is negative"))) }
}

/// `log(base ** exponent)`, where `0 ** 0` is 1.
fn times_log(exponent: f64, base: f64) -> f64 {
    if exponent == 0.0 { 0.0 } else { exponent * base.ln() }
}

fn log_factorial(count: f64) -> f64 {
    libm::lgamma(count + 1.0)
}

/// Weights from their logarithms, scaled so that the greatest is 1.
fn from_logs(counts: impl Iterator<Item = Word>, log_weight: impl Fn(f64) -> f64) -> Vec<(Word, f64)> {
    let logs: Vec<_> = counts.map(|count| (count, log_weight(count as f64))).collect();
    let peak = logs.iter().map(|outcome| outcome.1).fold(f64::MIN, f64::max);
    logs.into_iter().map(|(count, log)| (count, (log - peak).exp())).collect()
}
