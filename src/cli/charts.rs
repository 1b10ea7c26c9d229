//! What the plots have in common.

use std::ops::Range;

use itertools::Itertools;
use plotters::prelude::*;

use crate::syntax::Diagnostic;

pub const FONT: &str = "sans-serif";

/// Told apart by those with any colour vision.
pub const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

pub type Drawn<T> = Result<T, Box<dyn std::error::Error>>;

/// An axis for these values, with a margin.
pub fn range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values
        .filter(|value| !value.is_nan())
        .map(|value| value.clamp(-1e300, 1e300))
        .minmax()
        .into_option()
        .unwrap_or_default();
    let margin = Some((0.05 * (high - low)).max(1e-6 * high.abs())).filter(|margin| *margin > 1e-300).unwrap_or(1.0);
    low - margin..high + margin
}

pub fn svg(size: (u32, u32), draw: impl FnOnce(SVGBackend) -> Drawn<()>) -> Result<String, Diagnostic> {
    let mut text = String::new();
    draw(SVGBackend::with_string(&mut text, size))
        .map_err(|error| Diagnostic::unplaced(format!("cannot draw the plot: {error}")))?;
    Ok(text)
}
