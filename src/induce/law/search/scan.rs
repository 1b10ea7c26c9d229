//! Compares every feature with what a fit leaves unexplained, in single precision and sixteen features at a time.

use itertools::Itertools;
use pulp::{Arch, Simd, WithSimd};

use crate::induce::domain::vectorised;
use crate::induce::law::fit::Basis;
use crate::induce::law::fit::lanes::{dot, times};

const LANES: usize = 16;

/// How many directions one pass over a block takes.
const PASS: usize = 8;

/// The share of a feature's square that single precision cannot tell from nothing.
const BLUR: f32 = 1e-6;

/// A sketch that may be off by more than this is not used.
const MOST_BLUR: f32 = 0.01;

/// The dimensions of the sketch that pairs are compared in, and how many pairs are compared.
const SKETCH: usize = 15;
const COMPARISONS: usize = 400_000;

type Lanes = [f32; LANES];

/// The values of features, block by block and then row by row.
#[derive(Default)]
pub struct Blocks {
    values: Vec<Lanes>,
    rows: usize,
    count: usize,
}

/// Directions, in passes and then row by row. The first is that of the target.
struct Directions {
    passes: Vec<Vec<[f32; PASS]>>,
    squares: Vec<f32>,
}

impl Directions {
    fn new<'a>(weights: &[f64], directions: impl Iterator<Item = &'a Vec<f64>>) -> Directions {
        let (length, mut passes) = (dot(weights, weights).sqrt(), Vec::new());
        for (at, direction) in directions.enumerate() {
            passes.resize_with(at / PASS + 1, || vec![[0.0; PASS]; weights.len()]);
            for (row, value) in passes[at / PASS].iter_mut().zip(times(direction, weights)) {
                row[at % PASS] = flushed(value / length);
            }
        }
        Directions { passes, squares: weights.iter().map(|weight| flushed((weight / length).powi(2))).collect() }
    }
}

/// Arithmetic on subnormal numbers is slow.
fn flushed(value: f64) -> f32 {
    if value.abs() < 1e-12 { 0.0 } else { value as f32 }
}

/// The products of a block's features with a pass of directions, and their weighted squares.
struct Pass<'p> {
    block: &'p [Lanes],
    directions: &'p [[f32; PASS]],
    squares: &'p [f32],
}

impl WithSimd for Pass<'_> {
    type Output = ([Lanes; PASS], Lanes);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut all = ([[0.0; LANES]; PASS], [0.0; LANES]);
        for part in 0..LANES / S::F32_LANES {
            let (mut sums, mut square) = ([simd.splat_f32s(0.0); PASS], simd.splat_f32s(0.0));
            for ((values, directions), &weight) in self.block.iter().zip(self.directions).zip(self.squares) {
                let values = S::as_simd_f32s(values).0[part];
                for (sum, &direction) in sums.iter_mut().zip(directions) {
                    *sum = simd.mul_add_e_f32s(values, simd.splat_f32s(direction), *sum);
                }
                square = simd.mul_add_e_f32s(simd.mul_f32s(values, values), simd.splat_f32s(weight), square);
            }
            for (out, sum) in all.0.iter_mut().chain([&mut all.1]).zip(sums.into_iter().chain([square])) {
                S::as_mut_simd_f32s(out).0[part] = sum;
            }
        }
        all
    }
}

/// The `count` features that leave least unexplained, once that is multiplied by their handicaps.
pub fn least_left(gains: &[f32], handicaps: &[f32], count: usize) -> Vec<usize> {
    let mut best = vec![(f32::INFINITY, usize::MAX); count];
    for (at, (gain, handicap)) in gains.iter().zip(handicaps).enumerate() {
        let left = ((1.0 - gain).abs() + 30.0 * BLUR) * handicap;
        if left < best[count - 1].0 {
            best.insert(best.partition_point(|own| own.0 <= left), (left, at));
            best.pop();
        }
    }
    best.into_iter().map(|own| own.1).filter(|&at| at < gains.len()).collect()
}

fn unit(column: &[f64]) -> Vec<f64> {
    let length = dot(column, column).sqrt();
    column.iter().map(|value| value / length).collect()
}

impl Blocks {
    pub fn push(&mut self, values: &[f64]) {
        let (block, lane) = (self.count / LANES, self.count % LANES);
        (self.rows, self.count) = (values.len(), self.count + 1);
        self.values.resize((block + 1) * self.rows, [0.0; LANES]);
        self.values[block * self.rows..].iter_mut().zip(values).for_each(|(row, &value)| row[lane] = flushed(value));
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.values.as_slice())
    }

    /// For each block of the first `count` features: their products with each direction, and their weighted squares.
    fn project(&self, count: usize, directions: &Directions, mut each: impl FnMut(&[Lanes], &Lanes)) {
        let (mut sums, arch) = (vec![[[0.0; LANES]; PASS]; directions.passes.len()], Arch::new());
        for block in self.values.chunks(self.rows.max(1)).take(count.div_ceil(LANES)) {
            let mut square = [0.0; LANES];
            for (sums, own) in sums.iter_mut().zip(&directions.passes) {
                (*sums, square) = arch.dispatch(Pass { block, directions: own, squares: &directions.squares });
            }
            each(sums.as_flattened(), &square);
        }
    }

    /// The share of the square of `rest` that each of the first `count` features, times `weights`, would explain if it
    /// joined the basis. `rest` is at right angles to that.
    pub fn gains(&self, count: usize, weights: &[f64], basis: &Basis, rest: &[f64]) -> Vec<f32> {
        let (target, mut gains) = (unit(rest), Vec::with_capacity(self.count.min(count) + LANES));
        self.project(count, &Directions::new(weights, std::iter::once(&target).chain(&basis.axes)), |sums, square| {
            let mut left = *square;
            sums[1..].iter().for_each(|sum| left = std::array::from_fn(|lane| left[lane] - sum[lane] * sum[lane]));
            let gain =
                |lane: usize| sums[0][lane].powi(2) / (left[lane].max(0.0) + BLUR * square[lane] + f32::MIN_POSITIVE);
            gains.extend(std::array::from_fn::<_, LANES, _>(gain));
        });
        gains.truncate(self.count.min(count));
        gains
    }

    /// The `wanted` pairs, among the first `count` features, that seem to explain most of `rest` together.
    ///
    /// With the target taken out as well as the basis, two such features leave the same, up to scale. So what they leave
    /// is sketched, the sketches are sorted, and neighbours are compared.
    pub fn pairs(&self, count: usize, weights: &[f64], basis: &Basis, rest: &[f64], wanted: usize) -> Vec<[usize; 2]> {
        let (target, mut rng) = (unit(rest), fastrand::Rng::with_seed(1));
        let others = basis.with([target.clone()]);
        let random = |_| others.remainder(&(0..self.rows).map(|_| rng.f64() - 0.5).collect_vec());
        let sketching = (0..SKETCH).map(random).collect_vec();
        let mut sketches = Vec::with_capacity(self.count.min(count) + LANES);
        self.project(count, &Directions::new(weights, std::iter::once(&target).chain(&sketching)), |sums, square| {
            sketches.extend((0..LANES).map(|lane| {
                let length = sums[1..].iter().map(|sum| sum[lane].powi(2)).sum::<f32>().sqrt().copysign(sums[1][lane]);
                let sketch: [f32; SKETCH + 1] = std::array::from_fn(|at| sums[at][lane] / length);
                (sketch, BLUR * square[lane].sqrt() / length.abs())
            }));
        });
        // The first coordinate is never negative, so its bits are in its order.
        let sharp = sketches.iter().zip(0u64..).filter(|(sketch, _)| sketch.1 < MOST_BLUR);
        let order = sharp.map(|(sketch, number)| u64::from(sketch.0[1].to_bits()) << 32 | number).sorted_unstable();
        let numbers = order.map(|key| key as u32 as usize).collect_vec();
        let mut coordinates: [_; SKETCH + 1] = std::array::from_fn(|_| Vec::with_capacity(numbers.len()));
        for &number in &numbers {
            coordinates.iter_mut().zip(sketches[number].0).for_each(|(column, value)| column.push(value));
        }
        let blurs = numbers.iter().map(|&number| sketches[number].1.powi(2)).collect_vec();
        let nearest = vectorised(
            #[inline(always)]
            || nearest(&coordinates, &blurs),
        );
        let pairs = nearest.into_iter().enumerate().k_smallest_by(wanted, |a, b| a.1.0.total_cmp(&b.1.0));
        pairs.filter(|pair| pair.1.1 > 0).map(|(at, (_, ahead))| [numbers[at], numbers[at + ahead as usize]]).collect()
    }
}

/// For each sketch, the one a little ahead whose difference from it is most nearly all target: what else it is, as a
/// share of that, and how far ahead it lies.
#[inline(always)]
fn nearest(coordinates: &[Vec<f32>; SKETCH + 1], blurs: &[f32]) -> Vec<(f32, u32)> {
    const RUN: usize = 256;
    let (count, mut nearest) = (blurs.len(), vec![(f32::INFINITY, 0); blurs.len()]);
    for (start, ahead) in (0..count).step_by(RUN).cartesian_product(1..(COMPARISONS / count.max(1) + 4).min(count)) {
        let (own, mut apart) = (start..(start + RUN).min(count - ahead).max(start), [0.0; RUN]);
        let theirs = (own.start + ahead).min(count)..(own.end + ahead).min(count);
        apart[..own.len()].copy_from_slice(&blurs[own.clone()]);
        for column in &coordinates[1..] {
            for ((sum, a), b) in apart.iter_mut().zip(&column[own.clone()]).zip(&column[theirs.clone()]) {
                *sum += (a - b) * (a - b);
            }
        }
        let targets = coordinates[0][own.clone()].iter().zip(&coordinates[0][theirs]);
        for ((best, apart), (a, b)) in nearest[own].iter_mut().zip(apart).zip(targets) {
            let share = apart / ((a - b) * (a - b));
            *best = if share < best.0 { (share, ahead as u32) } else { *best };
        }
    }
    nearest
}
