//! Case splitting: terms that are each right on some rows, joined by conditions that say where.
//!
//! Any table can be split until it fits, so each part has to earn its place. A condition must sort its rows better than
//! the best of so many conditions would by luck, and a branch must be right on more rows than luck would explain.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::domain::Domain;
use super::grammar::{Meaning, Operator, Sort, Term};
use super::search::Bank;
use super::space::Space;

/// A set of the sampled rows.
type Rows = u128;

/// How many times its cost in bits a part must explain.
const EVIDENCE: f64 = 1.5;

const MAX_DEPTH: usize = 4;
const MAX_BRANCHES: usize = 48;
const MAX_CONDITIONS: usize = 4000;

/// How many conditions are followed up at each split.
const BEAM: usize = 3;

struct Part {
    term: Term,
    rows: Rows,
    /// What it takes to pick it among the terms that are no larger.
    bits: f64,
}

struct Splitter {
    operator: usize,
    branches: Vec<Part>,
    conditions: Vec<Part>,
    /// What it takes to give one row's target.
    row_bits: f64,
    known: FxHashMap<(Rows, usize), Option<Term>>,
}

/// A tree of `if`s that fits the table, from a bank of about `candidates`.
pub fn split<D: Domain>(space: &Space<D>, candidates: u64, stop: &AtomicBool) -> Option<Term> {
    let is_if = |operator: &Operator| operator.meaning == Meaning::If && operator.result == space.sort;
    let operator = space.grammar.operators.iter().position(is_if)?;
    let mut rows = space.sample(Rows::BITS as usize - 8);
    loop {
        let bank = Bank::small(space, rows.clone(), MAX_DEPTH, candidates, stop);
        let mut branches = parts(&bank, space.sort, |row, value| D::holds(space.goal[row], value));
        // The sort is stable, so a term comes after any smaller one that covers as many rows.
        branches.sort_by_key(|branch| std::cmp::Reverse(branch.rows.count_ones()));
        let mut kept: Vec<Part> = Vec::new();
        for branch in branches {
            let is_covered = kept.iter().any(|other| branch.rows & !other.rows == 0 && other.bits <= branch.bits);
            kept.extend((!is_covered && kept.len() < MAX_BRANCHES).then_some(branch));
        }
        kept.sort_by(|a, b| a.bits.total_cmp(&b.bits));
        let mut conditions =
            parts(&bank, space.grammar.operators[operator].operands[0], |_, value| value != D::Value::default());
        conditions.truncate(MAX_CONDITIONS);
        let mut splitter =
            Splitter { operator, branches: kept, conditions, row_bits: space.row_bits(), known: FxHashMap::default() };
        let tree = splitter.best((1 << rows.len()) - 1, MAX_DEPTH)?;
        match space.counterexample(&tree) {
            None => return Some(tree),
            Some(row) if rows.len() + 1 < Rows::BITS as usize && !rows.contains(&row) => rows.push(row),
            Some(_) => return None,
        }
    }
}

/// The smallest term of a sort for each set of rows on which one passes `test`.
fn parts<D: Domain>(bank: &Bank<D>, sort: Sort, test: impl Fn(usize, D::Value) -> bool) -> Vec<Part> {
    let (mut found, mut classes) = (Vec::new(), 0);
    for level in 0..=bank.top() {
        let opened = bank.open(sort, level);
        classes += opened.numbers.len();
        let rows = |place| {
            bank.key_rows
                .iter()
                .enumerate()
                .filter(|&(lane, &row)| test(row, opened.value(place, lane)))
                .fold(0, |rows: Rows, (lane, _)| rows | 1 << lane)
        };
        found.extend(
            (0..opened.numbers.len())
                .map(|place| (rows(place), level, place, classes))
                .filter(|part| part.0.count_ones() > 1),
        );
    }
    let part = |(rows, level, place, classes): (Rows, _, _, usize)| Part {
        term: bank.term(bank.member(sort, level, place)),
        rows,
        bits: (classes as f64).log2() + 1.0,
    };
    found.into_iter().unique_by(|part| part.0).map(part).collect()
}

/// The bits that it takes to say which of some rows are on which side.
fn sorting_bits(sides: [Rows; 2]) -> f64 {
    let total = f64::from((sides[0] | sides[1]).count_ones());
    sides.iter().map(|side| f64::from(side.count_ones())).map(|count| count * (total / count.max(1.0)).log2()).sum()
}

impl Splitter {
    fn best(&mut self, rows: Rows, depth: usize) -> Option<Term> {
        let earned = |branch: &&Part| {
            rows & !branch.rows == 0 && f64::from(rows.count_ones()) * self.row_bits >= EVIDENCE * branch.bits
        };
        if let Some(branch) = self.branches.iter().find(earned) {
            return Some(branch.term.clone());
        }
        if depth == 0 || self.branches.iter().fold(rows, |left, branch| left & !branch.rows) != 0 {
            return None;
        }
        if let Some(known) = self.known.get(&(rows, depth)) {
            return known.clone();
        }
        let missed =
            |side: Rows| self.branches.iter().map(|branch| (side & !branch.rows).count_ones()).min().unwrap_or(0);
        let splits =
            self.conditions.iter().map(|condition| ([rows & condition.rows, rows & !condition.rows], condition));
        let earning = splits
            .filter(|(sides, condition)| sorting_bits(*sides) >= EVIDENCE * condition.bits)
            .unique_by(|(sides, _)| sides[0].min(sides[1]));
        // A side that one term settles is progress, whatever is left on the other.
        let promise = |(sides, condition): &([Rows; 2], &Part)| {
            let [then, otherwise] = sides.map(missed);
            (then.min(otherwise) > 0, ordered_float::OrderedFloat(f64::from(then + otherwise) + condition.bits))
        };
        let beam = earning.map(|split| (promise(&split), split)).sorted_by_key(|split| split.0).take(BEAM);
        let beam = beam.map(|(_, (sides, condition))| (sides, condition.term.clone())).collect_vec();
        let tree = |(sides, condition): ([Rows; 2], Term)| {
            Some(Term::Apply(
                self.operator,
                [condition, self.best(sides[0], depth - 1)?, self.best(sides[1], depth - 1)?].into(),
            ))
        };
        let best = beam.into_iter().filter_map(tree).min_by_key(|tree| tree.operations().len());
        self.known.insert((rows, depth), best.clone());
        best
    }
}
