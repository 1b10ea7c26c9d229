//! The distributions.

use super::world::Mode;
use crate::eval::{Fault, Machine, Run};
use crate::theory::{Category, Distribution, Node, VariableId, Word, real};

/// A variable's pack is kept among its ranges, under this number, which no instance has.
const PACK: u64 = u64::MAX;

const NOTHING: &str = "there is nothing to draw from";

impl<'t> Machine<'t> {
    pub(in crate::eval) fn draw(&mut self, distribution: Distribution, node: &'t Node) -> Run<Word> {
        let drawn = match distribution {
            Distribution::Uniform => self.draw_element(node),
            Distribution::Shuffle => self.draw_from_pack(node),
            _ => self.eval_args(node).and_then(|args| self.draw_with(distribution, &args)),
        };
        drawn.map_err(|fault| fault.placed(node.span))
    }

    /// A range is not written out, however long it is.
    fn draw_element(&mut self, node: &'t Node) -> Run<Word> {
        let elements = self.elements(&node.args[0])?;
        if elements.count == 0 {
            return Err(Fault::mistake(NOTHING.into()));
        }
        let position = match self.world().mode {
            Mode::Sampling => self.sample_position(elements.count),
            _ => Some(self.world().choose_evenly(elements.count)),
        };
        if let Some(position) = position {
            return Ok(self.element(elements, position));
        }
        self.check_memory((elements.count as usize).saturating_mul(2))?;
        let mut outcomes =
            (0..elements.count).map(|at| (self.element(elements, at), 1.0 / elements.count as f64)).collect();
        Ok(self.sample_among(&mut outcomes))
    }

    /// A draw whose operands have been worked out.
    pub(in crate::eval) fn draw_with(&mut self, distribution: Distribution, args: &[Word]) -> Run<Word> {
        if self.world().mode == Mode::Sampling && distribution == Distribution::Uniform {
            let count = self.load(args[0], 0);
            if let Some(position) = self.sample_position(count).filter(|_| count > 0) {
                return Ok(self.items(args[0])[position as usize]);
            }
        }
        let mut outcomes = std::mem::take(&mut self.world().outcomes);
        self.chances(distribution, args, &mut outcomes)?;
        self.tick(Category::Arithmetic, if distribution == Distribution::Uniform { 0 } else { outcomes.len() });
        let value = if self.world().mode == Mode::Sampling {
            self.sample_among(&mut outcomes)
        } else {
            let (value, chance) = outcomes[self.world().choose(outcomes.len() as u64) as usize];
            self.world().weight = self.world().weight.times(chance);
            value
        };
        self.world().outcomes = outcomes;
        Ok(value)
    }

    fn draw_from_pack(&mut self, node: &'t Node) -> Run<Word> {
        let ((id, number), is_sampled) = (self.world().instance, self.world().mode == Mode::Sampling);
        if !self.world().packs.contains_key(&id) {
            let pack = if is_sampled {
                self.deal(id, node)?
            } else {
                self.pack(id, node).map(|pack| self.items(pack).to_vec())?
            };
            self.world().packs.insert(id, pack);
        }
        let left = self.world().packs[&id].len() as u64;
        let position = if is_sampled { number } else { self.world().choose_evenly(left) } as usize;
        let pack = self.world().packs.get_mut(&id).expect("it has been made");
        Ok(if is_sampled { pack[position] } else { pack.remove(position) })
    }

    /// The list that a variable's instances are dealt from, sorted. It is worked out once for a set of inputs.
    pub(super) fn pack(&mut self, id: VariableId, draw: &'t Node) -> Run<Word> {
        if let Some(&Some(pack)) = self.chance.ranges.get(&(id, PACK)) {
            return Ok(pack);
        }
        let (name, count) = (self.theory.variable(id).name, self.instance_count(id));
        let pack = self.aside(|machine| {
            let slots = machine.capture(draw).slots;
            let list = machine.with_locals(slots, std::iter::empty(), |machine| machine.eval(&draw.args[0]))?;
            let mut items = machine.items(list).to_vec();
            machine.sort(&mut items, &draw.ty, |&item| item);
            machine.list(items.into_iter())
        })?;
        match count {
            Some(count) if count <= self.load(pack, 0) => {
                self.chance.ranges.insert((id, PACK), Some(pack));
                self.keep();
                Ok(pack)
            }
            Some(count) => Err(Fault::at(
                draw.span,
                format!("`{name}` has {count} instances, but only {} to deal", self.load(pack, 0)),
            )),
            None => Err(Fault::at(draw.span, format!("`{name}` has too many instances to deal to"))),
        }
    }

    /// Leaves in `outcomes` each value that a draw can give, with its chance.
    pub(super) fn chances(
        &self,
        distribution: Distribution,
        args: &[Word],
        outcomes: &mut Vec<(Word, f64)>,
    ) -> Run<()> {
        outcomes.clear();
        match distribution {
            Distribution::Chance => chance(args[0]).map(|p| outcomes.extend([(0, 1.0 - p), (1, p)]))?,
            Distribution::Binomial => {
                let (trials, p) = (not_negative("number of trials", args[0] as i64 as f64)?, chance(args[1])?);
                self.check_memory((trials as usize).saturating_mul(4))?;
                let log_weight = |k: f64| {
                    times_log(k, p) + times_log(trials - k, 1.0 - p) - log_factorial(k) - log_factorial(trials - k)
                };
                *outcomes = from_logs(0..=args[0], log_weight);
            }
            Distribution::Poisson => {
                let mean = not_negative("mean", real(args[0]))?;
                let counts = self.items(args[1]).iter().copied().filter(|&count| count as i64 >= 0);
                *outcomes = from_logs(counts, |k| times_log(k, mean) - log_factorial(k));
            }
            Distribution::Weighted => {
                outcomes.extend(self.items(args[0]).as_chunks::<2>().0.iter().map(|pair| (pair[0], real(pair[1]))))
            }
            Distribution::Uniform | Distribution::Shuffle => {
                let runs = self.items(args[0]).chunk_by(|a, b| a == b);
                outcomes.extend(runs.map(|run| (run[0], run.len() as f64)));
            }
        }
        normalise(outcomes)
    }
}

/// Makes chances of weights, and leaves out those that are zero.
pub fn normalise(outcomes: &mut Vec<(Word, f64)>) -> Run<()> {
    let total = outcomes
        .iter()
        .try_fold(0.0, |total, outcome| Ok::<_, Box<Fault>>(total + not_negative("weight", outcome.1)?))?;
    let problem = match total {
        _ if outcomes.is_empty() => NOTHING,
        0.0 => "every weight is zero, so nothing can be drawn",
        f64::INFINITY => "the sum of the weights is not a finite number",
        _ => {
            outcomes.iter_mut().for_each(|outcome| outcome.1 /= total);
            outcomes.retain(|outcome| outcome.1 > 0.0);
            return Ok(());
        }
    };
    Err(Fault::mistake(problem.into()))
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
