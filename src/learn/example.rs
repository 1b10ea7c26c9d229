//! Examples, and how wrong an answer to one is (Figure 4-24 of Ellman's thesis).

use itertools::Itertools;
use serde_json_borrow::Map;

use crate::eval::{Answer, Fault, Run};
use crate::syntax::{Diagnostic, plural};
use crate::theory::{Decision, Inputs, LABELS, Primitive, Situation, Theory, Type, Value};

#[derive(Clone, Debug)]
pub struct Example {
    pub situation: Situation,
    pub label: Label,
}

/// At least one of the three is there, unless the example is only for measuring cost on.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// All the best options.
    pub good: Option<Vec<Value>>,
    /// One of them.
    pub choice: Option<Value>,
    /// The value of each option, in order.
    pub values: Option<Vec<f64>>,
}

impl Example {
    pub fn unlabelled(situation: Situation) -> Self {
        Example { situation, label: Label::default() }
    }

    pub fn read(theory: &Theory, decision: Decision, fields: &Map, settings: &Inputs) -> Result<Self, Diagnostic> {
        let option = theory.table_types(decision).0;
        let read = |name, ty: Type| {
            fields.get(name).filter(|json| !json.is_null()).map(|json| theory.read_named(name, json, &ty)).transpose()
        };
        let label = Label {
            good: read("good", Type::list(option.clone()))?.map(|good| good.parts().to_vec()),
            choice: read("choice", option.clone())?,
            values: read("values", Type::list(Type::Real))?
                .map(|values| values.parts().iter().map(Value::number).collect()),
        };
        match &label {
            Label { good: None, choice: None, values: None } => Err(Diagnostic::unplaced("this example has no label")
                .hint("add `good`, `choice` or `values`, as `pollyanna label` does")),
            Label { good: Some(good), .. } if good.is_empty() => Err(Diagnostic::unplaced("`good` names no option")),
            _ => Ok(Example { situation: theory.read_situation(Some(decision.table), fields, settings)?, label }),
        }
    }
}

impl Label {
    pub fn is_among(fields: &Map) -> bool {
        LABELS.iter().any(|label| fields.get(label).is_some_and(|json| !json.is_null()))
    }

    /// Checks that the label speaks of the options that the theory lists.
    pub fn check(&self, theory: &Theory, decision: Decision, answer: &Answer) -> Run<()> {
        let show = |option| theory.show(option, theory.table_types(decision).0);
        if let Some(stranger) =
            self.good.iter().flatten().chain(&self.choice).find(|named| !answer.options.contains(named))
        {
            let options = answer.options.iter().take(20).map(show).join(", ");
            return Err(Diagnostic::unplaced(format!(
                "the label names {}, which is not an option here",
                show(stranger)
            ))
            .hint(format!("the options are {options}{}", if answer.options.len() > 20 { ", ..." } else { "" }))
            .into());
        }
        match &self.values {
            Some(values) if values.len() != answer.options.len() => {
                let (values, options) = (plural(values.len(), "number"), plural(answer.options.len(), "option"));
                Err(Fault::mistake(format!("`values` has {values}, for {options}")))
            }
            _ => Ok(()),
        }
    }

    fn best_value(values: &[f64], decision: Decision) -> f64 {
        values.iter().copied().reduce(if decision.maximises { f64::max } else { f64::min }).unwrap_or(0.0)
    }

    /// Whether the answer's option at this position is right. The label must have been checked.
    pub fn is_right(&self, decision: Decision, answer: &Answer, at: usize) -> bool {
        match (&self.good, &self.values) {
            (Some(good), _) => good.contains(&answer.options[at]),
            _ if self.choice.as_ref() == Some(&answer.options[at]) => true,
            (None, values) => {
                values.as_ref().is_some_and(|values| Primitive::ties(values[at], Label::best_value(values, decision)))
            }
        }
    }

    /// The chance of a wrong option when one of the answer's best is taken at random.
    pub fn error(&self, decision: Decision, answer: &Answer) -> f64 {
        answer.best.iter().filter(|&&at| !self.is_right(decision, answer, at)).count() as f64 / answer.best.len() as f64
    }

    /// How much worse the answer's choice is than the best option, where a random option is 1 on average.
    pub fn regret(&self, decision: Decision, answer: &Answer) -> Option<f64> {
        let values = self.values.as_ref()?;
        let best = Label::best_value(values, decision);
        // Scaled first, so that no difference or sum overflows.
        let gap = |value: f64| (value / 2.0 - best / 2.0).abs();
        let mean_gap = values.iter().map(|&value| gap(value) / values.len() as f64).sum::<f64>();
        Some(if mean_gap == 0.0 { 0.0 } else { gap(values[answer.best[0]]) / mean_gap })
    }
}
