//! How far a mean loss could be from that on all the situations that the examples stand for.

use itertools::Itertools;

use super::Measure;

/// The standard errors on either side of a 95% interval.
const WIDTH: f64 = 1.96;

pub fn mean(numbers: &[f32]) -> f64 {
    numbers.iter().copied().map(f64::from).sum::<f64>() / numbers.len() as f64
}

/// 0 for fewer than two numbers.
pub fn deviation(numbers: &[f32]) -> f64 {
    let centre = mean(numbers);
    let squares = numbers.iter().map(|&own| (f64::from(own) - centre).powi(2)).sum::<f64>();
    (squares / (numbers.len().max(2) - 1) as f64).sqrt()
}

pub fn standard_error(numbers: &[f32]) -> f64 {
    deviation(numbers) / (numbers.len() as f64).sqrt()
}

/// Whether the first losses are above the second, on the same examples, by more than so many standard errors.
pub fn is_worse(own: &[f32], other: &[f32], errors: f64) -> bool {
    let differences = own.iter().zip(other).map(|(own, other)| own - other).collect_vec();
    // One example that differs is exactly one standard error, and rounding must not decide that.
    mean(&differences) > errors * standard_error(&differences) * (1.0 + 1e-4)
}

/// The 95% interval of their mean. There is none for one number.
pub fn interval(losses: &[f32], measure: Measure) -> Option<[f64; 2]> {
    let (count, centre) = (Some(losses.len() as f64).filter(|&count| count > 1.0)?, mean(losses));
    // The start of the expansion of Student's t.
    let width = WIDTH + (WIDTH.powi(3) + WIDTH) / (4.0 * (count - 1.0)) + 2.83 / (count - 1.0).powi(2);
    Some(match measure {
        // Wilson's interval, which holds for any numbers from 0 to 1.
        Measure::Error => {
            let prior = WIDTH * WIDTH / count;
            let reach = (prior * centre * (1.0 - centre) + prior * prior / 4.0).sqrt();
            [-reach, reach].map(|side| ((centre + prior / 2.0 + side) / (1.0 + prior)).clamp(0.0, 1.0))
        }
        // Large regrets are rare, and a few examples may have none. So the upper end allows for one random choice more.
        Measure::Regret => {
            let with_slip = [losses, &[1.0]].concat();
            let most = |losses: &[f32]| mean(losses) + width * standard_error(losses);
            [(centre - width * standard_error(losses)).max(0.0), most(losses).max(most(&with_slip))]
        }
        Measure::Objective => [-width, width].map(|side| centre + side * standard_error(losses)),
    })
}
