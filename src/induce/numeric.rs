//! Small calculations that the exact search and the fitted one both need.

/// `value` to this many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits.max(1) - 1).parse().unwrap_or(value)
}

/// The upper one, where there are two.
pub fn median(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    let mut numbers: Vec<f64> = numbers.collect();
    let middle = numbers.len() / 2;
    (!numbers.is_empty()).then(|| *numbers.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// What errors are measured against: the targets' standard deviation, or their size if they never vary.
pub fn spread(targets: impl Iterator<Item = f64> + Clone) -> f64 {
    let scale = targets.clone().map(f64::abs).reduce(f64::max).filter(|scale| *scale > 0.0).unwrap_or(1.0);
    let scaled = targets.map(move |target| target / scale);
    let (count, total) = scaled.clone().fold((0.0, 0.0), |(count, total), target| (count + 1.0, total + target));
    let variance = scaled.map(|target| (target - total / count).powi(2)).sum::<f64>() / count;
    if variance > 1e-24 { scale * variance.sqrt() } else { scale }
}

/// The first of `items`, and each later one that is better than the last that was kept.
pub fn improving<T>(items: impl Iterator<Item = T>, is_better: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if kept.last().is_none_or(|last| is_better(&item, last)) {
            kept.push(item);
        }
    }
    kept
}
