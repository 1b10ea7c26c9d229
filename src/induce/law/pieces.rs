//! Piecewise laws with numeric conditions, such as tax brackets (section 5.4.2 of the equal-value thesis).
//!
//! Simple curves say roughly where the pieces are. Each piece then gets a short search of its own, the rows go to the
//! law that suits them, and the two steps are repeated.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::fit::lanes::{rms, typical};
use super::fit::{Data, Effort, LEAST_ERROR, Law, deviation};
use super::form::{Base, Product, decimal};
use super::sample::Sample;
use super::search::Means;
use super::segments::Design;
use crate::induce::numeric::rounded;
use crate::syntax::{Binary, Expr, Op};

/// How many rows the cuts are first looked for in.
const ROWS: usize = 256;

/// With more columns than this, a condition is on one of them.
const MAX_COMPARED: usize = 4;

/// What a condition costs, besides what it is on.
const CONDITION_BITS: f64 = 16.0;

const PASSES: usize = 3;

#[derive(Clone)]
struct Piece {
    /// In the order of their keys.
    rows: Vec<usize>,
    law: Law,
    fits: bool,
}

pub struct Pieces {
    /// What the conditions are on.
    key: Product,
    pieces: Vec<Piece>,
}

fn keys(columns: &[usize]) -> Vec<Product> {
    let column = |at: usize| Product::from(Base::Column(at));
    let pairs = columns.iter().array_combinations().filter(|_| columns.len() <= MAX_COMPARED).flat_map(|[&a, &b]| {
        let [a, b] = [a, b].map(column);
        [
            Product::sum([a.clone(), b.clone().negated()]),
            Product::sum([a.clone(), b.clone()]),
            a.clone().times(b.clone().reciprocal()),
            a.times(b),
        ]
    });
    columns.iter().map(|&at| column(at)).chain(pairs).map(Product::normal).collect()
}

/// The rows in the order of a key, and their keys.
fn ordered(key: &Product, data: &Data) -> (Vec<usize>, Vec<f64>) {
    data.values(key).into_iter().enumerate().sorted_by_key(|own| OrderedFloat(own.1)).unzip()
}

impl Piece {
    fn new(rows: Vec<usize>, data: &Data, law: impl FnOnce(&Data) -> Option<Law>) -> Option<Piece> {
        // A search takes the first rows to stand for all.
        let own = data.subset(&rows.iter().copied().sorted().collect_vec());
        law(&own).map(|law| Piece { fits: law.fits(&own), rows, law })
    }
}

impl Pieces {
    /// It gives up if simple curves in pieces take more than the `most` bits a row.
    pub fn find(all: &Data, columns: &[usize], most: f64, means: Means) -> Option<Pieces> {
        let data = all.first(ROWS);
        let designs = keys(columns).into_par_iter().flat_map_iter(|key| {
            let ((order, keys), values) = (ordered(&key, &data), data.values(&key));
            let designs = if values.iter().all(|key| key.is_finite()) {
                Design::all(&data, columns, &values, &order)
            } else {
                Vec::new()
            };
            let price = key.bits(&data.prices);
            designs.into_iter().map(move |design| (design.gain_of_one_cut(&keys) - price, key.clone(), design))
        });
        let designs: Vec<_> = designs.filter(|own| own.0 > 0.0).collect();
        let keys = designs
            .iter()
            .sorted_by_key(|own| OrderedFloat(-own.0))
            .map(|own| &own.1)
            .unique_by(|key| key.shape())
            .take(2)
            .collect_vec();
        let segmented = designs
            .iter()
            .filter(|own| keys.contains(&&own.1))
            .map(|(_, key, design)| (key, design.segments(&ordered(key, &data).1)));
        let (key, (ends, bits)) = segmented.min_by_key(|own| OrderedFloat(own.1.1))?;
        if ends.len() < 2 || bits / data.rows() as f64 > most {
            return None;
        }
        let order = ordered(key, &data).0;
        let searched = |rows: Vec<usize>| Piece::new(rows, &data, |own| means.quick_law(own, 1));
        let segments =
            std::iter::once(0).chain(ends).tuple_windows().map(|(start, end)| order[start..end].to_vec()).collect_vec();
        let mut found =
            Pieces { key: key.clone(), pieces: segments.into_par_iter().map(searched).collect::<Option<_>>()? };
        for pass in 1..=PASSES {
            found = found.spread_over(&data)?;
            if found.fits() || pass == PASSES || means.is_stopped() {
                break;
            }
            found.pieces.par_iter_mut().filter(|piece| !piece.fits).for_each(|piece| {
                let again = Piece::new(piece.rows.clone(), &data, |own| means.quick_law(own, pass));
                let length = |piece: &Piece| piece.law.length(piece.rows.len());
                *piece = again.filter(|again| length(again) < length(piece)).unwrap_or(piece.clone());
            });
            found.join_neighbours(&data, searched);
        }
        Some(found).filter(|found| found.pieces.len() > 1)
    }

    fn join_neighbours(&mut self, data: &Data, searched: impl Fn(Vec<usize>) -> Option<Piece>) {
        let mut at = 1;
        while let Some([left, right]) = self.pieces.get(at - 1..=at) {
            let both = (!left.fits && !right.fits).then(|| searched([&left.rows[..], &right.rows].concat())).flatten();
            let joined = both.map(|both| Pieces {
                key: self.key.clone(),
                pieces: [&self.pieces[..at - 1], &[both], &self.pieces[at + 1..]].concat(),
            });
            match joined.filter(|joined| joined.length(data) < self.length(data)) {
                Some(joined) => *self = joined,
                None => at += 1,
            }
        }
    }

    pub fn fits(&self) -> bool {
        self.pieces.iter().all(|piece| piece.fits)
    }

    /// With the rows of `data` shared out among these laws at the cuts that suit them best, and the laws fitted again.
    pub fn spread_over(&self, data: &Data) -> Option<Pieces> {
        let (order, keys) = ordered(&self.key, data);
        let misses = self.pieces.iter().map(|piece| data.residuals(&data.values(&piece.law.form))).collect_vec();
        let least = (0..data.rows())
            .map(|row| misses.iter().map(|own| own[row].abs()).fold(f64::INFINITY, f64::min))
            .collect_vec();
        let noise = (3.0 * typical(&least)).max(100.0 * LEAST_ERROR);
        // For each law, the least bits of the rows so far if it takes the last, and the cuts that give them.
        let mut best = (0..self.pieces.len()).map(|law| (self.pieces[law].law.bits, vec![(0, law)])).collect_vec();
        for (at, &row) in order.iter().enumerate() {
            let leader = best
                .iter()
                .position_min_by_key(|own| OrderedFloat(own.0))
                .filter(|_| at > 0 && keys[at - 1] < keys[at]);
            for law in 0..best.len() {
                if let Some(leader) = leader.filter(|&leader| best[leader].0 + CONDITION_BITS < best[law].0) {
                    best[law] = (best[leader].0 + CONDITION_BITS, [&best[leader].1[..], &[(at, law)]].concat());
                }
            }
            // The tails are heavy, so that one wild row moves no cut.
            best.iter_mut()
                .zip(&misses)
                .for_each(|(own, misses)| own.0 += (2.5 * (1.0 + (misses[row] / noise).powi(2)).log2()).min(500.0));
        }
        let starts = best.into_iter().min_by_key(|own| OrderedFloat(own.0))?.1;
        let piece = |((start, law), (end, _)): ((usize, usize), (usize, usize))| {
            let law = &self.pieces[law].law;
            Piece::new(order[start..end].to_vec(), data, |own| {
                Law::settled(&law.form, own)?.refitted(own, Effort::FULL)
            })
        };
        let pieces = starts.into_iter().chain([(data.rows(), 0)]).tuple_windows().map(piece).collect::<Option<_>>()?;
        Some(Pieces { key: self.key.clone(), pieces })
    }

    pub fn values(&self, data: &Data) -> Vec<f64> {
        let mut values = vec![0.0; data.rows()];
        for piece in &self.pieces {
            let own = data.values(&piece.law.form);
            piece.rows.iter().for_each(|&row| values[row] = own[row]);
        }
        values
    }

    pub fn error(&self, data: &Data) -> f64 {
        rms(&data.residuals(&self.values(data)))
    }

    pub fn own_length(&self, data: &Data) -> f64 {
        let laws: f64 = self.pieces.iter().map(|piece| piece.law.own_length()).sum();
        laws + self.key.bits(&data.prices) + CONDITION_BITS * (self.pieces.len() - 1) as f64
    }

    pub fn fitted(&self) -> usize {
        self.pieces.iter().map(|piece| piece.law.fitted + 1).sum::<usize>() - 1
    }

    pub fn length(&self, data: &Data) -> f64 {
        self.own_length(data) + data.rows() as f64 * deviation(self.error(data), data.rows(), self.fitted()).log2()
    }

    pub fn left_out(&self, data: &Data) -> Vec<f64> {
        self.pieces.iter().flat_map(|piece| piece.law.left_out(&data.subset(&piece.rows))).collect()
    }

    /// `data` must be what the pieces were last spread over.
    pub fn formula(&self, sample: &Sample, data: &Data) -> Expr {
        let (keys, key) = (data.values(&self.key), sample.expr(&self.key));
        let formula = |piece: &Piece| sample.formula(&piece.law.printable(&data.subset(&piece.rows)));
        let last = formula(&self.pieces[self.pieces.len() - 1]);
        self.pieces.windows(2).rev().fold(last, |rest, pair| {
            let (below, above) = (pair[0].rows[pair[0].rows.len() - 1], pair[1].rows[0]);
            let cut = self.meeting(pair, &keys, data).unwrap_or_else(|| roundest(keys[below], keys[above]));
            let operator = if cut < keys[above] { Binary::AtMost } else { Binary::Less };
            Expr::new(Op::If, [Expr::binary(operator, key.clone(), decimal(cut)), formula(&pair[0]), rest])
        })
    }

    /// Where two laws of the key alone meet, as far as their errors show, if that is between their rows.
    fn meeting(&self, pair: &[Piece], keys: &[f64], data: &Data) -> Option<f64> {
        let column = self.key.columns().exactly_one().ok()?;
        let ends = [pair[0].rows[pair[0].rows.len() - 1], pair[1].rows[0]];
        let mut probe = data.subset(&ends[..1]);
        let mut apart = |key: f64| {
            probe.set_column(column, vec![key]);
            probe.values(&pair[0].law.form)[0] - probe.values(&pair[1].law.form)[0]
        };
        let [first, last] = ends.map(|row| keys[row]);
        let (mut low, mut high, at_first, at_last) = (first, last, apart(first), apart(last));
        for _ in 0..60 {
            let middle = low.midpoint(high);
            *(if apart(middle) * at_first > 0.0 { &mut low } else { &mut high }) = middle;
        }
        let noise = self.error(data) / data.weights[ends[0]];
        let reach = ((last - first) * noise / (at_last - at_first).abs()).max(1e-9 * typical(keys));
        (at_first * at_last <= 0.0).then(|| roundest((low - reach).max(first), (high + reach).min(last)))
    }
}

/// The number with the fewest digits from `low` to `high`.
fn roundest(low: f64, high: f64) -> f64 {
    let numbers = std::iter::once(0.0)
        .chain((1..17).flat_map(|digits| [low.midpoint(high), high, low].map(|number| rounded(number, digits))));
    numbers.into_iter().find(|number| (low..=high).contains(number)).unwrap_or(low)
}
