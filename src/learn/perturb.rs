//! Tunes weights by play, where there are no labels to fit them to.
//!
//! An episode says little, so each must bear on every weight at once: this is simultaneous perturbation. All weights are
//! moved up or down at random, and that theory and its opposite play the same episodes. Whatever the better one did with
//! a weight is a little evidence about it.

use itertools::Itertools;
use rayon::prelude::*;

use super::interval::{deviation, mean, standard_error};
use super::probe::{Effect, turned};
use super::search::Search;
use crate::derive::ChoiceId;

/// The most weights that are tuned at once, the rounds, and the pairs of theories in each.
const MAX_TUNED: usize = 12;
const ROUNDS: usize = 8;
const PAIRS: usize = 8;

/// A round takes about this many times the episodes of one candidate, and each theory at least so many.
const ROUND_SHARE: usize = 2;
const FEWEST_EPISODES: usize = 8;

/// How far a weight is moved: this share of what changes a typical decision, and of its own size.
const REACH: f64 = 0.3;
const OWN_REACH: f64 = 0.4;

/// A round moves a weight by this share of its reach for each standard error of evidence, up to so many of those.
const PACE: f64 = 0.5;
const MAX_EVIDENCE: f64 = 2.0;

impl Search<'_, '_> {
    /// `root` with tuned weights: all of them, and just those that moved furthest.
    pub fn tune_weights(&mut self, root: ChoiceId) -> Vec<ChoiceId> {
        let Some((options, values, effects)) = self.probe(root) else { return Vec::new() };
        let mut rng = fastrand::Rng::with_seed(self.counts.tested as u64);
        let reaching = |effect: Effect| Some((REACH * options.stride(&values, &effect.slope)?, effect));
        let mut live = effects.into_iter().filter(|own| own.dial.is_neutral).filter_map(reaching).collect_vec();
        // Of the weights that would replace one version, each turn takes one.
        let order = live.iter().map(|own| (own.1.dial.site, own.1.dial.used)).collect_vec();
        rng.shuffle(&mut live);
        live.sort_by_key(|own| order.iter().position(|&key| key == (own.1.dial.site, own.1.dial.used)));
        live.dedup_by_key(|own| (own.1.dial.site, own.1.dial.used));
        let (strides, mut effects): (Vec<f64>, Vec<Effect>) = live.into_iter().take(MAX_TUNED).unzip();
        let (mut turns, mut path) = (vec![0.0; effects.len()], Vec::new());
        let reach = |effect: &Effect, stride: f64, turn: f64| match effect.dial.start {
            0.0 => stride,
            start => stride.min(OWN_REACH * (start + turn).abs().max(start.abs() / 10.0)),
        };
        for _ in 0..ROUNDS {
            if effects.is_empty() || self.allowance() < 2 * PAIRS + 2 {
                break;
            }
            let reaches = itertools::izip!(&effects, &strides, &turns)
                .map(|(own, &stride, &turn)| reach(own, stride, turn))
                .collect_vec();
            let signs = (0..PAIRS)
                .map(|_| turns.iter().map(|_| if rng.bool() { 1.0 } else { -1.0 }).collect_vec())
                .collect_vec();
            let mut theory = |signs: &[f64], side: f64| {
                for (effect, turn, reach, sign) in itertools::izip!(&mut effects, &turns, &reaches, signs) {
                    effect.turned = Some(turn + side * sign * reach);
                }
                turned(self.table, root, &effects)
            };
            let pairs = signs.iter().map(|signs| [theory(signs, 1.0), theory(signs, -1.0)]).collect_vec();
            let gaps = self.gaps(&pairs, &mut rng);
            for (at, turn) in turns.iter_mut().enumerate() {
                *turn -= PACE * reaches[at] * evidence(&gaps, &signs, at);
            }
            path.push((turns.clone(), reaches));
        }
        let late = &path[path.len() * 2 / 3..];
        let mut beyond = |reaches: f64| {
            for (at, effect) in effects.iter_mut().enumerate() {
                let turn = late.iter().map(|own| own.0[at]).sum::<f64>() / late.len() as f64;
                effect.turned =
                    Some(turn).filter(|turn| late.first().is_some_and(|own| turn.abs() > reaches * own.1[at]));
            }
            turned(self.table, root, &effects)
        };
        vec![beyond(1.5), beyond(0.5)]
    }

    /// For each pair, how much worse the first does than the second in some episodes. None if either fails.
    fn gaps(&mut self, pairs: &[[ChoiceId; 2]], rng: &mut fastrand::Rng) -> Vec<Vec<f32>> {
        let (table, track) = (&*self.table, self.track);
        let seen = &track.arena.expect("this is for objectives").seen;
        let count = (ROUND_SHARE * seen.len() / (2 * PAIRS)).max(FEWEST_EPISODES).min(seen.len());
        let episodes = pairs.iter().map(|_| rng.choose_multiple(seen.iter().copied(), count)).collect_vec();
        let play = |(pair, numbers): (&[ChoiceId; 2], &Vec<usize>)| {
            pair.map(|own| track.outcomes(&table.derive(own), numbers))
        };
        let played: Vec<_> = pairs.par_iter().zip(&episodes).with_max_len(1).map(play).collect();
        self.counts.tested += played.iter().flatten().flatten().count();
        self.work += played.iter().flatten().flatten().map(|own| own.1).sum::<f64>();
        let gaps = |[up, down]: [Option<(Vec<f32>, f64)>; 2]| {
            Some(up?.0.iter().zip(down?.0).map(|(up, down)| up - down).collect())
        };
        played.into_iter().map(|pair| gaps(pair).unwrap_or_default()).collect()
    }
}

/// By how many standard errors the weight `at` does worse up than down.
fn evidence(gaps: &[Vec<f32>], signs: &[Vec<f64>], at: usize) -> f64 {
    let signed = gaps.iter().zip(signs).flat_map(|(gaps, signs)| gaps.iter().map(|gap| gap * signs[at] as f32));
    let signed = signed.collect_vec();
    // Where episodes are not noisy, the other weights are what hides this one.
    let pairwise = gaps.iter().filter(|own| !own.is_empty()).map(|own| mean(own) as f32).collect_vec();
    let errors = mean(&signed) / standard_error(&signed).max(deviation(&pairwise) / (PAIRS as f64).sqrt());
    if errors.is_nan() { 0.0 } else { errors.clamp(-MAX_EVIDENCE, MAX_EVIDENCE) }
}
