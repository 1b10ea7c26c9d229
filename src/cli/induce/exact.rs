//! What `induce` says of a formula that has no fitted constant.

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::cli::figures::right_aligned;
use crate::induce::{Context, Doubt, Induced, Order, Table};
use crate::syntax::plural;
use crate::theory::{Type, Word};

pub fn show_row(context: &Context, row: &[(String, Type, Word)]) -> String {
    row.iter().map(|(header, ty, word)| format!("{header} = {}", context.show(ty, *word))).join(", ")
}

pub struct Report<'r> {
    pub context: &'r Context<'r>,
    pub table: &'r Table,
    pub induced: &'r Induced,
    pub order: Order,
}

impl Report<'_> {
    pub fn json(&self) -> Json {
        let induced = self.induced;
        let value =
            |ty: &Type, word| self.context.records.value(ty, word).map(|value| self.context.theory.to_json(&value, ty));
        let doubt = induced.doubt.as_ref().map(|doubt| {
            let row: Map<_, _> = doubt.row.iter().map(|(header, ty, word)| (header.clone(), json!(value(ty, *word)))).collect();
            let [best_gives, rival_gives] = [doubt.best_gives, doubt.rival_gives].map(|word| value(&doubt.target.1, word));
            json!({"target": doubt.target.0, "rival": doubt.rival, "row": row, "best_gives": best_gives, "rival_gives": rival_gives})
        });
        json!({
            "best": induced.frontier.last(), "frontier": induced.frontier, "least": induced.least, "ruled_out_below": induced.ruled_out,
            "doubt": doubt, "key_rows": induced.key_rows.min(self.table.rows()),
        })
    }

    pub fn text(&self) -> String {
        let (induced, rows) = (self.induced, plural(self.table.rows(), "row"));
        let measure = if self.order == Order::Size { "operators" } else { "levels" };
        let mut lines = match induced.fit() {
            Some(best) => vec![
                format!("{} = {}\n", self.table.target.name, best.formula),
                format!(
                    "It fits the {rows} {}.",
                    if best.exact { "exactly" } else { "within the tolerance, not exactly" }
                ),
            ],
            None => {
                vec![format!("Nothing was found that fits the {rows}. The nearest misses:\n\n{}\n", self.frontier())]
            }
        };
        match (induced.least, induced.ruled_out) {
            (true, _) => lines.push(format!("Nothing with fewer {measure} does, written out in full.")),
            (_, 0) => {}
            (_, below) => lines.push(format!("Nothing with fewer than {below} {measure} fits, written out in full.")),
        }
        if induced.fit().is_none() && self.table.target.ty == Type::Real {
            lines.push("For measured values or unknown constants, add `const` to the primitives.".into());
        }
        lines.extend(induced.doubt.as_ref().map(|doubt| self.doubt(doubt)));
        lines.join("\n") + "\n"
    }

    fn frontier(&self) -> String {
        let rows = self
            .induced
            .frontier
            .iter()
            .map(|near| vec![near.size.to_string(), format!("{:.3e}", near.error), near.formula.clone()]);
        right_aligned(&["size", "error", "formula"], rows, 2)
    }

    fn doubt(&self, doubt: &Doubt) -> String {
        let [best, rival] = [doubt.best_gives, doubt.rival_gives].map(|word| self.context.show(&doubt.target.1, word));
        format!(
            "\nThe examples do not pin it down: {} = {} fits them too.\nA row with {} would tell: the first gives {best} there, and the second {rival}.",
            doubt.target.0,
            doubt.rival.formula,
            show_row(self.context, &doubt.row),
        )
    }
}
