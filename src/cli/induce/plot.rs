//! A fit and its residuals, as SVG.

use itertools::Itertools;
use plotters::prelude::*;

use crate::cli::charts::{COLOURS, Drawn, FONT, range, svg};
use crate::cli::figures::figure;
use crate::syntax::Diagnostic;

const SIZE: (u32, u32) = (800, 640);
const UPPER_HEIGHT: u32 = 420;
const LONGEST_TITLE: usize = 100;

/// For each row: where it is across the plot, what was seen there, and what the formula gives.
pub struct Series(pub Vec<[f64; 3]>);

pub struct Plot {
    pub title: String,
    pub across: String,
    pub up: String,
    pub series: Vec<Series>,
}

/// XML has no place for control characters, even escaped.
fn printable(text: &str) -> String {
    let shown: String = text.chars().map(|own| if own.is_control() { ' ' } else { own }).take(LONGEST_TITLE).collect();
    if text.chars().count() > LONGEST_TITLE { shown + "..." } else { shown }
}

impl Plot {
    pub fn svg(&self) -> Result<String, Diagnostic> {
        svg(SIZE, |backend| self.draw(backend))
    }

    fn draw(&self, backend: SVGBackend) -> Drawn<()> {
        let page = backend.into_drawing_area();
        page.fill(&WHITE)?;
        let (upper, lower) = page.titled(&printable(&self.title), (FONT, 18))?.split_vertically(UPPER_HEIGHT);
        let points = || self.series.iter().flat_map(|series| &series.0);
        for (area, label, is_residual) in [(upper, self.up.as_str(), false), (lower, "residual", true)] {
            let heights =
                |&[_, seen, fitted]: &[f64; 3]| if is_residual { [seen - fitted, 0.0] } else { [seen, fitted] };
            let mut chart = ChartBuilder::on(&area)
                .margin(12)
                .x_label_area_size(if is_residual { 44 } else { 20 })
                .y_label_area_size(76)
                .build_cartesian_2d(range(points().map(|point| point[0])), range(points().flat_map(heights)))?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.08))
                .y_labels(6)
                .label_style((FONT, 15))
                .x_label_formatter(&|value| figure(*value, 8))
                .y_label_formatter(&|value| figure(*value, 8))
                .x_desc(if is_residual { printable(&self.across) } else { String::new() })
                .y_desc(printable(label))
                .draw()?;
            for (Series(points), colour) in self.series.iter().zip(COLOURS.iter().cycle()) {
                let in_order = points.iter().sorted_by(|a, b| a[0].total_cmp(&b[0]));
                chart.draw_series(
                    points.iter().map(|point| Circle::new((point[0], heights(point)[0]), 3, colour.mix(0.6).filled())),
                )?;
                chart.draw_series(LineSeries::new(
                    in_order.map(|point| (point[0], heights(point)[1])),
                    BLACK.mix(0.7),
                ))?;
            }
        }
        Ok(page.present()?)
    }
}
