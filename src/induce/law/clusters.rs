//! Sorts rows into clusters that each follow a law of their own, with nothing to say which (section 5.3.1 of the
//! equal-value thesis).
//!
//! A simple curve is put through a few rows picked at random, many times over. The one that most other rows lie on starts
//! a cluster, a search finds that cluster's law, and the rest of the rows go round again.

use itertools::Itertools;
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use super::fit::lanes::{add_scaled, mapped, rms, times};
use super::fit::{Basis, Data, LEAST_ERROR, Law, log_sizes};
use super::search::{Means, Search};

const MAX_CLUSTERS: usize = 12;
const FEWEST_ROWS: usize = 5;

/// How many rows clusters are looked for in.
const ROWS: usize = 384;

/// How many features the curves are made from, and how often one is tried for each of its numbers squared.
const FEATURES: usize = 300;
const TRIALS: usize = 24;

/// A row that misses by more than this many times its cluster's error belongs to none.
const REACH: f64 = 5.0;

pub struct Cluster {
    pub law: Law,
    /// Its error under the weights of the whole table.
    error: f64,
    pub rows: Vec<usize>,
}

/// Curves that are linear in their numbers, weighted.
struct Family {
    regressors: Vec<Vec<f64>>,
    target: Vec<f64>,
    bits: f64,
}

/// The rows that a curve with these misses is best said to pass through, and the bits that saying so saves.
fn followers(misses: &[f64], numbers: usize) -> (Vec<usize>, f64) {
    let sizes = misses
        .iter()
        .map(|miss| miss.abs().min(f64::MAX))
        .enumerate()
        .sorted_unstable_by_key(|own| own.1.to_bits())
        .collect_vec();
    let (count, mut squares, mut naming, mut best) = (sizes.len(), 0.0, 0.0, (0, 0.0));
    for (taken, (_, size)) in (1usize..).zip(&sizes) {
        (squares, naming) = (squares + size * size, naming + ((count + 1 - taken) as f64 / taken as f64).log2());
        let spare = taken.saturating_sub(numbers) as f64;
        let saved = -spare * (squares / spare).sqrt().max(100.0 * LEAST_ERROR).log2() - naming;
        best = if taken >= FEWEST_ROWS.max(numbers + 2) && saved > best.1 { (taken, saved) } else { best };
    }
    (sizes[..best.0].iter().map(|own| own.0).sorted().collect(), best.1)
}

/// The rows on the best of many curves through a few of them.
fn consensus(data: &Data, means: Means) -> Vec<usize> {
    let mut search = Search::new(data, means);
    let (ones, columns) = (vec![1.0; data.rows()], search.active().to_vec());
    let family = |regressors: Vec<Vec<f64>>, target: &[f64], weights: &[f64], bits: f64| Family {
        regressors: regressors.iter().map(|own| times(own, weights)).collect(),
        target: times(target, weights),
        bits,
    };
    let with_ones =
        |all: &[Vec<f64>]| std::iter::once(&ones).chain(columns.iter().map(|&at| &all[at])).cloned().collect();
    let mut families = vec![
        family(vec![ones.clone()], &data.target, &data.weights, 0.0),
        family(with_ones(&data.columns), &data.target, &data.weights, 4.0),
        family(
            with_ones(&data.logs),
            &log_sizes(&data.target),
            &mapped(&times(&data.target, &data.weights), f64::abs),
            4.0,
        ),
    ];
    let lines = search
        .cheapest_features(FEATURES, data)
        .map(|(values, bits)| family(vec![ones.clone(), values], &data.target, &data.weights, bits));
    families.extend(lines);
    let best_of = |(number, Family { regressors, target, bits }): (usize, &Family)| {
        let mut rng = fastrand::Rng::with_seed(number as u64);
        let through = |rows: &[usize]| {
            let pick = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect_vec();
            let mut misses = target.clone();
            for (own, multiple) in regressors.iter().zip(Basis::of(regressors.iter().map(pick)).solve(&pick(target))) {
                add_scaled(&mut misses, -multiple, own);
            }
            followers(&misses, regressors.len())
        };
        let trials = (0..TRIALS * regressors.len().pow(2) / if number < 3 { 1 } else { 4 })
            .map(|_| through(&rng.choose_multiple(0..data.rows(), regressors.len())));
        let (rows, saved) = through(&trials.max_by_key(|own| OrderedFloat(own.1))?.0);
        Some((rows, saved - bits - 8.0 * regressors.len() as f64))
    };
    let found: Vec<_> = families.par_iter().enumerate().filter_map(best_of).collect();
    found.into_iter().filter(|own| own.1 > 0.0).max_by_key(|own| OrderedFloat(own.1)).unwrap_or_default().0
}

/// The largest first. Rows that follow none of the laws are in none.
pub fn clusters(all: &Data, means: Means) -> Vec<Cluster> {
    let all = all.clone().balanced();
    let misses = |law: &Law, rows: &[usize]| {
        let misses = all.residuals(&all.values(&law.form));
        rows.iter().map(|&row| misses[row]).collect_vec()
    };
    let cluster =
        |law: Law, rows: Vec<usize>| Cluster { error: rms(&misses(&law, &rows)).max(100.0 * LEAST_ERROR), law, rows };
    let (mut left, mut found) = ((0..all.rows().min(ROWS)).collect_vec(), Vec::<Cluster>::new());
    while left.len() >= FEWEST_ROWS && found.len() < MAX_CLUSTERS && !means.is_stopped() {
        // Weights are those of the whole table throughout, so that the last cluster stands out as the first did.
        let mut rest = all.subset(&left);
        rest.weights = left.iter().map(|&row| all.weights[row]).collect();
        let (mut rows, mut law) = (consensus(&rest, means), None);
        for rounds in [1, 2] {
            let Some(own) = (!rows.is_empty()).then(|| means.quick_law(&rest.subset(&rows), rounds)).flatten() else {
                break;
            };
            rows = followers(&misses(&own, &left), own.fitted).0;
            law = Some(own);
        }
        let Some(law) = law.filter(|_| !rows.is_empty()) else { break };
        found.push(cluster(law, rows.iter().map(|&at| left[at]).collect()));
        let last = &found[found.len() - 1];
        let near = misses(&last.law, &left).into_iter().map(|miss| miss.abs() <= 0.7 * REACH * last.error);
        left =
            left.iter().zip(near).filter(|(row, near)| !near && !last.rows.contains(row)).map(|own| *own.0).collect();
    }
    let everything = (0..all.rows()).collect_vec();
    for _ in 0..3 {
        let misses = found.iter().map(|own| misses(&own.law, &everything)).collect_vec();
        let nearest = |row: usize| {
            let sizes =
                found.iter().zip(&misses).map(|(own, misses)| (misses[row].abs() / own.error, own.error)).enumerate();
            let within = sizes.filter(|own| own.1.0 <= REACH);
            within.min_by_key(|(_, (size, error))| OrderedFloat(size * size / 2.0 + error.ln())).map(|own| (own.0, row))
        };
        let mut members = everything.iter().filter_map(|&row| nearest(row)).into_group_map();
        let again = |(at, own): (usize, Cluster)| {
            let rows = members.remove(&at).filter(|rows| rows.len() >= FEWEST_ROWS)?;
            Some(cluster(Law::settled(&own.law.form, &all.subset(&rows))?, rows))
        };
        found = found.into_iter().enumerate().filter_map(again).collect();
    }
    found.sort_by_key(|own| std::cmp::Reverse(own.rows.len()));
    found
}
