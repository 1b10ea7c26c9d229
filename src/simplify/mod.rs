//! The cheapest form of an expression (section 5.2.2 of the equal-value thesis).
//!
//! The rules go first, and give a form with a proof. Equal-value search then looks for a smaller one, and the rules are
//! asked to prove that too. Each form is run on the samples before it is believed, and the one that takes the fewest
//! ticks wins.

mod measure;
mod rewriting;

use serde::Serialize;

use self::measure::Samples;
use self::rewriting::Rewriting;
use crate::induce::{Context, Counters, Formula, Settings, Simplification};
use crate::rewrite::Rules;
use crate::syntax::{Diagnostic, Expr};

/// One step of a proof: a rule makes these two parts equal.
#[derive(Clone, Serialize)]
pub struct Rewrite {
    pub rule: String,
    pub from: String,
    pub to: String,
}

pub struct Simplified {
    pub best: Formula,
    /// `None` if it is only equal on the samples.
    pub proof: Option<Vec<Rewrite>>,
    pub samples: usize,
    /// Mean ticks on the samples.
    pub cost: f64,
    pub original_cost: f64,
}

pub fn simplify(
    context: &mut Context,
    rules: &Rules,
    (expr, simplification): (&Expr, &Simplification),
    settings: &Settings,
    counters: &Counters,
) -> Result<Simplified, Diagnostic> {
    let (samples, original) = Samples::of(expr, context, simplification, settings.seed)?;
    let rewriting = Rewriting { rules, variables: simplification.table.parameters() };
    let (mut best, mut cost, mut proof) = (expr.clone(), original, Some(Vec::new()));

    let (rewritten, steps) = rewriting.cheapest(context.theory, expr);
    if steps.as_ref().is_none_or(|steps| !steps.is_empty())
        && let Some(own) = samples.cost(context, &rewritten).filter(|own| *own < cost)
    {
        (best, cost, proof) = (rewritten, own, steps);
    }
    let searched = match simplification.smaller_than(&best, context, settings, counters) {
        // The search cannot take every mix of types, and what the rules found still stands.
        Err(_) if settings.primitives.is_none() => None,
        searched => searched?,
    };
    if let Some(found) = searched
        && let Some((found, own)) = samples.standing_alone(context, found)
        && own.is_clearly_below(cost)
    {
        let more = rewriting.prove(context.theory, &best, &found);
        (best, cost, proof) = (found, own, proof.zip(more).map(|(first, second)| [first, second].concat()));
    }
    let (best, cost, original_cost) =
        (Formula::exact(best, &samples.ty), samples.mean_ticks(cost), samples.mean_ticks(original));
    Ok(Simplified { best, proof, samples: samples.count(), cost, original_cost })
}

/// Whether the rules prove a form of `expr` equal to it: the second stage of section 5.2.1.
pub fn is_proved(
    context: &mut Context,
    rules: &Rules,
    (expr, simplification): (&Expr, &Simplification),
    form: &Expr,
) -> bool {
    Rewriting { rules, variables: simplification.table.parameters() }.prove(context.theory, expr, form).is_some()
}
