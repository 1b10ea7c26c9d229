//! The rows that laws are fitted to, and how much each counts.

use itertools::Itertools;

use super::Basis;
use super::functions::log_sizes;
use super::lanes::{self, extent, mapped, rms, times, typical, zipped};
use crate::induce::law::form::Function;

/// What floating-point arithmetic alone can leave of a target, as a share of its usual size.
const ROUNDING: f64 = 1e-11;

/// No error counts as less than this, since below it only rounding differs.
pub const LEAST_ERROR: f64 = 1e-14;

/// The sizes of the target, beside its median, below which noise might stop shrinking with it.
const NOISE_FLOORS: [f64; 5] = [4.0, 1.0, 0.25, 0.05, 0.001];

/// What it costs to say that the noise grows with the target.
const UNEVEN_BITS: f64 = 10.0;

/// How many rows are compared with their neighbours, and the standard errors of likeness that make a pattern.
const COMPARED: usize = 400;
const PATTERN: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// The same on every row.
    Even,
    /// In proportion to the target, where that is above this size.
    Relative(f64),
    /// As a column of uncertainties has it.
    Given,
}

#[derive(Clone)]
pub struct Data {
    pub columns: Vec<Vec<f64>>,
    pub target: Vec<f64>,
    /// How far from its target a row may be and still be met.
    pub slack: Vec<f64>,
    /// Such that the best constant has a mean square residual of 1.
    pub weights: Vec<f64>,
    pub noise: Noise,
    /// The table's own target is this one times these sizes, and noise is a matter of that.
    pub carrier: Vec<f64>,
    pub functions: Vec<Function>,
    /// The bits of each column in a law.
    pub prices: Vec<f64>,
    /// Of each column: the logarithms of its sizes, their mean, and whether it is never negative.
    pub logs: Vec<Vec<f64>>,
    pub centres: Vec<f64>,
    pub positive: Vec<bool>,
}

impl Data {
    pub fn new(columns: Vec<Vec<f64>>, target: Vec<f64>, slack: Vec<f64>, functions: Vec<Function>) -> Data {
        let logs = columns.iter().map(|column| log_sizes(column)).collect_vec();
        let centre = |(logs, column): (&Vec<f64>, &Vec<f64>)| {
            if column.contains(&0.0) { typical(column).ln() } else { lanes::mean(logs) }
        };
        let data = Data {
            centres: logs.iter().zip(&columns).map(centre).collect(),
            positive: columns.iter().map(|column| extent(column).0 >= 0.0).collect(),
            prices: vec![1.0 + (columns.len() as f64).max(2.0).log2(); columns.len()],
            weights: Vec::new(),
            carrier: vec![1.0; target.len()],
            noise: Noise::Even,
            columns,
            target,
            slack,
            functions,
            logs,
        };
        let even = vec![1.0; data.rows()];
        data.weighed(Noise::Even, &even)
    }

    pub fn set_column(&mut self, column: usize, values: Vec<f64>) {
        (self.logs[column], self.columns[column]) = (log_sizes(&values), values);
    }

    pub fn rows(&self) -> usize {
        self.target.len()
    }

    /// With the noise on each row in proportion to its `deviation`.
    pub fn weighed(mut self, noise: Noise, deviations: &[f64]) -> Data {
        // Squares of very large or small targets would overflow.
        let (unit, largest) =
            (typical(deviations), self.target.iter().fold(f64::MIN_POSITIVE, |most, y| y.abs().max(most)));
        let weights = mapped(deviations, |deviation| unit / deviation);
        let scaled = zipped(&self.target, &weights, |y, weight| y / largest * weight);
        let level = lanes::dot(&scaled, &weights) / lanes::dot(&weights, &weights);
        let spread = rms(&zipped(&scaled, &weights, |y, weight| y - level * weight));
        // A target that hardly varies is measured against its own size.
        let spread =
            Some(spread.max(1e-3 * rms(&scaled))).filter(|spread| *spread > 0.0).map_or(1.0, |spread| spread * largest);
        (self.weights, self.noise) = (mapped(&weights, |weight| weight / spread), noise);
        self
    }

    pub fn subset(&self, rows: &[usize]) -> Data {
        let pick = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect_vec();
        let data = Data::new(
            self.columns.iter().map(pick).collect(),
            pick(&self.target),
            pick(&self.slack),
            self.functions.clone(),
        );
        let data =
            Data { positive: self.positive.clone(), prices: self.prices.clone(), carrier: pick(&self.carrier), ..data };
        data.weighed(self.noise, &mapped(&pick(&self.weights), |weight| 1.0 / weight))
    }

    pub fn first(&self, count: usize) -> Data {
        self.subset(&(0..count.min(self.rows())).collect_vec())
    }

    pub fn residuals(&self, values: &[f64]) -> Vec<f64> {
        times(&zipped(values, &self.target, |value, target| value - target), &self.weights)
    }

    /// Whether every row is met by its value.
    pub fn is_met_by(&self, values: &[f64]) -> bool {
        let rounding = ROUNDING * typical(&self.target);
        itertools::izip!(values, &self.target, &self.slack)
            .all(|(value, target, slack)| (value - target).abs() <= slack + rounding)
    }

    /// The noise on each row, up to a factor, if the targets without it are these values.
    fn deviations(&self, noise: Noise, values: &[f64]) -> Vec<f64> {
        zipped(values, &self.carrier, |value, carrier| match noise {
            Noise::Relative(floor) => (value * carrier / floor).hypot(1.0) / carrier,
            _ => 1.0 / carrier,
        })
    }

    /// Until a law says what the noise is like, large and small targets both get a say.
    pub fn balanced(self) -> Data {
        if self.noise == Noise::Given {
            return self;
        }
        let targets = times(&self.target, &self.carrier);
        let size = typical(&targets);
        let noise = Noise::Relative(size * rms(&mapped(&targets, |y| y / size)).max(1.0) / 2.0);
        let deviations = self.deviations(noise, &self.target);
        self.weighed(noise, &deviations)
    }

    /// With the kind of noise under which what these values leave is likeliest.
    pub fn weighed_for(self, values: &[f64]) -> Data {
        if self.noise == Noise::Given || !values.iter().all(|value| value.is_finite()) {
            return self;
        }
        let (size, own_size) = (typical(&times(&self.target, &self.carrier)), typical(&self.target));
        let misses = zipped(values, &self.target, |value, target| (value - target) / own_size);
        let bits = |(noise, deviations): &(Noise, Vec<f64>)| {
            let error = rms(&zipped(&misses, deviations, |miss, deviation| miss / deviation)).max(f64::MIN_POSITIVE);
            let extra = if *noise == Noise::Even { 0.0 } else { UNEVEN_BITS };
            extra + self.rows() as f64 * (error.ln() + lanes::mean(&log_sizes(deviations))) / std::f64::consts::LN_2
        };
        let kinds = [Noise::Even].into_iter().chain(NOISE_FLOORS.map(|floor| Noise::Relative(floor * size)));
        let kinds = kinds.map(|noise| (noise, self.deviations(noise, values)));
        let (noise, deviations) = kinds.min_by(|a, b| bits(a).total_cmp(&bits(b))).expect("there are several kinds");
        self.weighed(noise, &deviations)
    }

    /// What each row would miss by, in the table's units, if a fit with these residuals and slopes were made without it.
    pub fn left_out(&self, residuals: &[f64], slopes: Vec<Vec<f64>>) -> Vec<f64> {
        let mut spare = vec![1.0; self.rows()];
        Basis::of(slopes)
            .axes
            .iter()
            .for_each(|axis| lanes::zip(&mut spare, axis, |spare, share| spare - share * share));
        let misses = itertools::izip!(residuals, spare, &self.weights, &self.carrier);
        misses.map(|(residual, spare, weight, carrier)| residual / spare.max(1e-6) / weight * carrier).collect()
    }

    /// Whether what these values leave is more alike on neighbouring rows than noise would be. Rows are neighbours by
    /// the columns that are `used`.
    pub fn has_pattern(&self, values: &[f64], used: &[usize]) -> bool {
        let rows = self.rows().min(COMPARED);
        let ranks = |values: &[f64]| {
            let mut ranks = vec![0.0; rows];
            let order = (0..rows).sorted_by(|&a, &b| values[a].total_cmp(&values[b]));
            order.enumerate().for_each(|(rank, row)| ranks[row] = rank as f64 - (rows - 1) as f64 / 2.0);
            ranks
        };
        let (places, misses) =
            (used.iter().map(|&column| ranks(&self.columns[column])).collect_vec(), ranks(&self.residuals(values)));
        let neighbour = |row: usize| {
            let mut distances = vec![0.0; rows];
            places
                .iter()
                .for_each(|ranks| lanes::zip(&mut distances, ranks, |sum, rank| sum + (rank - ranks[row]).powi(2)));
            distances[row] = f64::INFINITY;
            distances.iter().position_min_by(|a, b| a.total_cmp(b)).map_or(0.0, |other| misses[other])
        };
        let theirs = (0..rows).map(neighbour).collect_vec();
        // Many rows are each other's neighbours, and count twice.
        lanes::dot(&misses, &theirs) / lanes::dot(&misses, &misses).max(1.0) * (rows as f64 / 1.6).sqrt() > PATTERN
    }
}
