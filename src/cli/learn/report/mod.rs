//! `report.html`: one page with no scripts, which loads nothing. Only the style and the plots go in unescaped.

mod charts;

use itertools::Itertools;
use maud::{DOCTYPE, Html, html};

use super::frontier::{basis, header, measure_name, point_name, row};
use crate::derive::{Branch, Treatment};
use crate::jobs::Examples;
use crate::learn::{Case, CaseKind, Frontier};
use crate::syntax::{Diagnostic, plural};

/// The most characters of a situation that are shown, and the most options.
const LONGEST_LINE: usize = 1500;
const MOST_OPTIONS: usize = 8;

/// Each one's mark, its class and its meaning.
const TREATMENTS: [(Treatment, &str, &str, &str); 4] = [
    (Treatment::Unfolded, "●", "unfolded", "unfolded"),
    (Treatment::Mixed, "◐", "mixed", "cut at some uses"),
    (Treatment::Cut, "✕", "cut", "cut by an assumption"),
    (Treatment::Kept, "■", "kept", "run as written"),
];

pub struct Report<'r> {
    /// The original's file.
    pub title: String,
    pub frontier: &'r Frontier,
    pub best: Option<usize>,
    /// One for each point.
    pub scripts: &'r [String],
    /// The file that the worst cases are lines of.
    pub cases: Option<&'r Examples>,
}

/// A sentence whose backquoted parts are code.
fn with_code(sentence: &str) -> Html {
    html! { @for (at, part) in sentence.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn options(shown: &[String]) -> Html {
    html! { code { (shown.iter().take(MOST_OPTIONS).join(", ")) @if shown.len() > MOST_OPTIONS { ", ..." } } }
}

impl Report<'_> {
    pub fn html(&self) -> Result<String, Diagnostic> {
        let (frontier, measure) = (self.frontier, measure_name(self.frontier));
        let curves = [
            (&frontier.by_candidates, "candidates tested", "The least so far, on what the search saw."),
            (&frontier.by_examples, "examples", "That of the theories that do best on so many, on others."),
        ];
        let curves = curves.into_iter().filter(|curve| !curve.0.is_empty());
        let curves = curves.map(|(lessons, across, caption)| Ok((charts::curve(lessons, [across, measure])?, caption)));
        let curves: Vec<_> = curves.try_collect::<_, _, Diagnostic>()?;
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    p { "Tested " (plural(frontier.counts.tested, "candidate")) ". " (self.verdict()) }
                    h2 { "The frontier" }
                    figure {
                        (Html::from_already_escaped(charts::frontier(frontier, self.best, measure)?))
                        figcaption { (basis(frontier)) " Bars are 95% intervals." }
                    }
                    (self.table())
                    h2 { "The learning curve" }
                    .plots { @for (svg, caption) in curves { figure { (Html::from_already_escaped(svg)) figcaption { (caption) } } } }
                    h2 { "Where each theory cuts the original" }
                    (self.tree())
                    h2 { "The theories" }
                    @for index in 0..frontier.points.len() { (self.theory(index)) }
                }
            }
        };
        Ok(page.into_string() + "\n")
    }

    fn verdict(&self) -> Html {
        let Some(best) = self.best else { return html! { "No theory is within the bounds." } };
        let score = &self.frontier.points[best].score;
        html! {
            "The best is " a href={"#" (point_name(best))} { (point_name(best)) } ", with " (measure_name(self.frontier))
            (format!(" {:.3} at {:.0} ticks a decision.", score.loss(self.frontier.measure), score.cost()))
        }
    }

    fn table(&self) -> Html {
        html! { .scroll { table {
            thead { tr { @for name in header(self.frontier) { th { (name) } } } }
            tbody { @for index in 0..self.frontier.points.len() {
                tr.best[self.best == Some(index)] {
                    td { a href={"#" (point_name(index))} { (point_name(index)) } }
                    @for cell in &row(self.frontier, index, self.best)[1..] { td { (cell) } }
                }
            } }
        } } }
    }

    fn tree(&self) -> Html {
        let Frontier { tree, points, .. } = self.frontier;
        let is_last = |at: usize| {
            tree[at + 1..]
                .iter()
                .find(|later| later.depth <= tree[at].depth)
                .is_none_or(|later| later.depth < tree[at].depth)
        };
        let mut stems = Vec::new();
        let mut twig = |at: usize| {
            let Some(above) = tree[at].depth.checked_sub(1) else { return String::new() };
            stems.truncate(above);
            let drawn = stems.concat() + if is_last(at) { "└ " } else { "├ " };
            stems.push(if is_last(at) { "  " } else { "│ " });
            drawn
        };
        html! {
            p.note { "Each random variable is under the first definition that uses it. Functions are in italics, and a blank is unused." }
            p.note.legend { @for (_, mark, class, meaning) in TREATMENTS { span { b class=(class) { (mark) } " " (meaning) } " " } }
            .scroll { table.tree {
                thead { tr { th { "theory" } @for index in 0..points.len() { th.best[self.best == Some(index)] { (index + 1) } } } }
                tbody { @for (at, Branch { name, is_variable, .. }) in tree.iter().enumerate() { tr {
                    th { (twig(at)) span.function[!is_variable] { (name.as_str()) } }
                    @for (index, point) in points.iter().enumerate() {
                        td.best[self.best == Some(index)] {
                            @if let Some((_, mark, class, meaning)) = TREATMENTS.iter().find(|own| own.0 == point.treatments[at]) {
                                b class=(class) title=(meaning) { (mark) }
                            }
                        }
                    }
                } } }
            } }
        }
    }

    fn theory(&self, index: usize) -> Html {
        let (point, is_best) = (&self.frontier.points[index], self.best == Some(index));
        let assumptions = point.theory.assumptions_in_words();
        html! { details.theory id=(point_name(index)) open[is_best] {
            summary { b { (point_name(index)) } @if is_best { ", the best" } ": " (plural(assumptions.len(), "assumption")) }
            @if !assumptions.is_empty() { h3 { "It assumes" } ul { @for words in &assumptions { li { (with_code(words)) } } } }
            h3 { "Its worst held-out cases" }
            @if point.worst.is_empty() { p { "It gets none wrong." } }
            ol { @for case in &point.worst { li { (self.case(case)) } } }
            h3 { "Its source" }
            pre { (crate::syntax::print_items(&point.theory.items)) }
            details { summary { "The script that derives it" } pre { (self.scripts[index]) } }
        } }
    }

    fn case(&self, case: &Case) -> Html {
        let loss = format!("{} {:.3}", measure_name(self.frontier), case.loss);
        html! {
            @match &case.kind {
                CaseKind::Example { chosen, right } => { (loss) ": it chooses " (options(chosen)) ", and the label " (options(right)) }
                CaseKind::Episode { number } => { (loss) " in episode " (number + 1) }
            }
            @if let Some(line) = self.cases.map(|file| file.line(case.index)) {
                details {
                    summary.note { (line.file) ", line " (line.number) }
                    pre.line { (&line.text[..line.text.floor_char_boundary(LONGEST_LINE)]) @if line.text.len() > LONGEST_LINE { " ..." } }
                }
            }
        }
    }
}
