//! The frontier and the learning curves, as SVG.

use plotters::coord::ranged1d::ValueFormatter;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::cli::charts::{COLOURS, Drawn, FONT, range, svg};
use crate::cli::figures::figure;
use crate::learn::{Frontier, Lesson};
use crate::syntax::Diagnostic;

const SIZE: (u32, u32) = (520, 340);

/// How many times beyond its least and greatest value a logarithmic axis goes.
const MARGIN: f64 = 1.6;

/// A level line gets an axis that reaches this share above and below it.
const FLATTEST: f64 = 0.05;

type Chart<'c, 's, X> = ChartContext<'c, SVGBackend<'s>, Cartesian2d<X, RangedCoordf64>>;

/// Axes for `points`, logarithmic across.
fn axes<'c, 's: 'c>(
    page: &'c DrawingArea<SVGBackend<'s>, plotters::coord::Shift>,
    points: &[(f64, f64)],
    [across, up]: [&str; 2],
) -> Drawn<Chart<'c, 's, impl Ranged<ValueType = f64> + ValueFormatter<f64> + use<>>> {
    let extreme = |pick: fn(f64, f64) -> f64| points.iter().map(|point| point.0).reduce(pick).unwrap_or(1.0);
    let span = (extreme(f64::min) / MARGIN..extreme(f64::max) * MARGIN).log_scale();
    let mut chart = ChartBuilder::on(page).margin(14).x_label_area_size(44).y_label_area_size(76).build_cartesian_2d(
        span,
        range(points.iter().flat_map(|point| [1.0 - FLATTEST, 1.0 + FLATTEST].map(|own| own * point.1))),
    )?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .x_labels(6)
        .y_labels(6)
        .label_style((FONT, 17))
        .x_label_formatter(&|value| figure(*value, 3))
        .y_label_formatter(&|value| figure(*value, 4))
        .x_desc(across)
        .y_desc(up)
        .draw()?;
    Ok(chart)
}

pub fn frontier(frontier: &Frontier, best: Option<usize>, measure: &str) -> Result<String, Diagnostic> {
    let scores = || frontier.points.iter().map(|point| &point.score);
    let places: Vec<_> = scores().map(|score| (score.cost().max(1.0), score.loss(frontier.measure))).collect();
    let ends = |at: usize| frontier.points[at].score.interval(frontier.measure).unwrap_or([places[at].1; 2]);
    let extent: Vec<_> = (0..places.len()).flat_map(|at| ends(at).map(|end| (places[at].0, end))).collect();
    svg(SIZE, |backend| {
        let page = backend.into_drawing_area();
        let mut chart = axes(&page, &extent, ["ticks a decision", measure])?;
        chart.draw_series(LineSeries::new(places.iter().copied(), BLACK.mix(0.3)))?;
        for (at, &place) in places.iter().enumerate() {
            let colour = COLOURS[usize::from(best == Some(at))];
            chart.draw_series(LineSeries::new(ends(at).map(|end| (place.0, end)), colour.mix(0.5).stroke_width(2)))?;
            let number = Text::new((at + 1).to_string(), (6, -16), (FONT, 16).into_font().color(&colour));
            chart.draw_series([EmptyElement::at(place) + Circle::new((0, 0), 4, colour.filled()) + number])?;
        }
        Ok(page.present()?)
    })
}

pub fn curve(lessons: &[Lesson], labels: [&str; 2]) -> Result<String, Diagnostic> {
    let places: Vec<_> = lessons.iter().map(|lesson| (lesson.after.max(1) as f64, lesson.loss)).collect();
    svg(SIZE, |backend| {
        let page = backend.into_drawing_area();
        let line = LineSeries::new(places.iter().copied(), COLOURS[0].filled().stroke_width(2));
        axes(&page, &places, labels)?.draw_series(line.point_size(3))?;
        Ok(page.present()?)
    })
}
