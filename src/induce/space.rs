//! A problem as the search holds it: the leaves' values and the goal on each row.

use itertools::Itertools;

use super::domain::{Domain, Inverse};
use super::grammar::{Grammar, Meaning, Sort, Term};
use super::own::Functions;
use crate::theory::Word;

pub struct Space<'s, D: Domain> {
    pub domain: D,
    pub grammar: &'s Grammar,
    pub own: &'s dyn Functions,
    /// For each leaf, its value on each of the table's rows and then on each probe: a made-up row with no target.
    pub leaves: Vec<Vec<D::Value>>,
    pub sort: Sort,
    pub target: Vec<D::Value>,
    pub goal: Vec<D::Goal>,
    /// The typical width of a goal, as a share of its value.
    pub tolerance: f64,
    /// How many of the table's rows one row here holds.
    pub packing: usize,
}

/// A term's values on some rows.
#[derive(Clone, Debug)]
pub struct Values<V> {
    pub values: Vec<V>,
    pub defined: Vec<bool>,
}

impl<V: Copy> Values<V> {
    pub fn get(&self, index: usize) -> Option<V> {
        self.defined[index].then(|| self.values[index])
    }
}

impl<D: Domain> Space<'_, D> {
    pub fn rows(&self) -> usize {
        self.goal.len()
    }

    pub fn probes(&self) -> std::ops::Range<usize> {
        self.rows()..self.leaves.first().map_or(self.rows(), Vec::len)
    }

    pub fn leaf_terms(&self) -> Vec<Term> {
        (0..self.leaves.len()).map(Term::Leaf).collect()
    }

    /// At most `count` of the table's rows, evenly spread.
    pub fn sample(&self, count: usize) -> Vec<usize> {
        let count = count.min(self.rows());
        (0..count).map(|index| index * self.rows() / count).collect()
    }

    /// How unlikely it is, in bits, that a value like the target's meets one row by chance.
    pub fn row_bits(&self) -> f64 {
        let (rows, grain) = (self.sample(512), self.domain.grain());
        let counts = rows.iter().map(|&row| D::cell(self.target[row], grain)).counts();
        let agreement =
            counts.values().map(|count| count * (count - 1)).sum::<usize>() as f64 / rows.len().pow(2) as f64;
        // Values that never repeat are worth at least what it takes to tell them apart.
        let floor = if grain > 0 {
            self.tolerance
        } else {
            0.5f64.powi(self.packing as i32).min(1.0 / (4 * rows.len()) as f64)
        };
        -agreement.clamp(floor.clamp(1e-12, 0.9), 0.9).log2()
    }

    /// How many times its own length in bits a term explains by fitting the table.
    pub fn evidence_for(&self, term: &Term) -> f64 {
        let symbols = (self.grammar.leaves.len() + self.grammar.operators.len() + 1) as f64;
        self.row_bits() * self.rows() as f64 / (symbols.log2() * (2 * term.size() + 1) as f64)
    }

    /// Applies an operator row by row, and clears `defined` where there is no result.
    pub fn apply(&self, operator: usize, args: &[&[D::Value]], out: &mut [D::Value], defined: &mut [bool]) {
        let (operator, sorts) = (&self.grammar.operators[operator], &self.grammar.sorts);
        let Meaning::Own(function, _) = operator.meaning else {
            return self.domain.apply(operator.meaning, &sorts[operator.operands[args.len() - 1]], args, out, defined);
        };
        self.own.with_caller(function, &mut |call| {
            let mut words: Vec<Word> = Vec::new();
            for (row, (out, defined)) in
                out.iter_mut().zip(&mut *defined).enumerate().filter(|(_, (_, defined))| **defined)
            {
                words.clear();
                words.extend(
                    args.iter().zip(&operator.operands).map(|(arg, &sort)| self.domain.decode(&sorts[sort], arg[row])),
                );
                let result = call(&words).and_then(|word| self.domain.encode(&sorts[operator.result], word));
                (*out, *defined) = (result.unwrap_or_default(), result.is_some());
            }
        });
    }

    pub fn combine(&self, operator: usize, operands: &[&Values<D::Value>]) -> Values<D::Value> {
        let (first, count) = (operands[0], operands[0].values.len());
        let is_defined = |row: usize| match self.grammar.operators[operator].meaning {
            Meaning::If => {
                first.defined[row]
                    && operands[if first.values[row] == D::Value::default() { 2 } else { 1 }].defined[row]
            }
            _ => operands.iter().all(|operand| operand.defined[row]),
        };
        let mut result =
            Values { values: vec![D::Value::default(); count], defined: (0..count).map(is_defined).collect() };
        let args: Vec<_> = operands.iter().map(|operand| operand.values.as_slice()).collect();
        self.apply(operator, &args, &mut result.values, &mut result.defined);
        result
    }

    pub fn evaluate(&self, term: &Term, rows: &[usize]) -> Values<D::Value> {
        match term {
            Term::Leaf(leaf) => Values {
                values: rows.iter().map(|&row| self.leaves[*leaf][row]).collect(),
                defined: vec![true; rows.len()],
            },
            Term::Apply(operator, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.evaluate(operand, rows)).collect();
                self.combine(*operator, &operands.iter().collect::<Vec<_>>())
            }
        }
    }

    /// Whether each of these rows of the table is met by its value.
    pub fn meets<'m>(&'m self, values: &'m Values<D::Value>, rows: &'m [usize]) -> impl Iterator<Item = bool> + 'm {
        rows.iter()
            .enumerate()
            .map(|(index, &row)| values.get(index).is_some_and(|value| D::holds(self.goal[row], value)))
    }

    pub fn meets_all(&self, values: &Values<D::Value>, rows: &[usize]) -> bool {
        self.meets(values, rows).all(|met| met)
    }

    /// The first row of the table that the term gets wrong.
    pub fn counterexample(&self, term: &Term) -> Option<usize> {
        (0..self.rows()).step_by(1024).find_map(|start| {
            let rows: Vec<_> = (start..self.rows().min(start + 1024)).collect();
            self.meets(&self.evaluate(term, &rows), &rows).position(|met| !met).map(|index| start + index)
        })
    }

    /// A key for values, under which those that differ only by rounding error are nearly always the same.
    pub fn key(&self, values: &Values<D::Value>) -> u64 {
        let cell = |index| values.get(index).map_or(u64::MAX / 3, |value| D::cell(value, self.domain.grain()));
        (0..values.values.len()).map(cell).fold(0, super::domain::absorb)
    }

    /// What the one missing operand of `if` must be. `given` are the other two, in order.
    pub fn invert_if(&self, hole: usize, given: [D::Value; 2], goal: D::Goal) -> Inverse<D::Goal> {
        let truth = |word| D::around(self.domain.encode(&crate::theory::Type::Bool, word).unwrap_or_default(), 0.0);
        match (hole, D::holds(goal, given[0]), D::holds(goal, given[1])) {
            (0, true, true) => Inverse::Exact(D::ANYTHING),
            (0, false, false) => Inverse::Impossible,
            (0, then, _) => Inverse::Exact(truth(then.into())),
            _ if (given[0] == D::Value::default()) == (hole == 2) => Inverse::Exact(goal),
            (_, _, true) => Inverse::Exact(D::ANYTHING),
            _ => Inverse::Impossible,
        }
    }
}
