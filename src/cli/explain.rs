//! `explain`.

use std::fmt::Write;

use itertools::Itertools;
use serde_json::json;

use super::args::Explain;
use super::tracing::Traced;
use super::{Verdict, say};
use crate::derive::{Explanation, Strategy};
use crate::jobs::{Examples, Model, Options};
use crate::learn::{Blame, blame};
use crate::syntax::{Diagnostic, plural, print_items};

pub fn explain(args: &Explain, options: &Options) -> Verdict {
    let script = args.learned.with_extension("script");
    let learned = (script != args.learned).then(|| Model::load(&args.learned)).transpose()?;
    if learned.is_some() && !script.exists() {
        let mistake = format!("{} has no derivation: there is no {}", args.learned.display(), script.display());
        return Err(Diagnostic::unplaced(mistake)
            .hint("`learn` writes a script beside each theory; keep the two together")
            .into());
    }
    let derivation = Traced::load(args.theory.as_deref(), Some(&script), options)?;
    let mut table = derivation.table(Strategy::A);
    let root = derivation.replay(&mut table)?;
    let derived = table.derive(root);
    let printed = |model: &Model| print_items(&model.theory.items);
    let is_derived =
        |learned: &Model| Model::parse("", &derived.text()).is_ok_and(|own| printed(&own) == printed(learned));
    if learned.is_some_and(|learned| !is_derived(&learned)) {
        let mistake =
            format!("{} is not what its script derives: it, or the original, has changed", args.learned.display());
        return Err(Diagnostic::unplaced(mistake)
            .hint(format!("explain {} for what it derives now", script.display()))
            .into());
    }
    let mut blamed = None;
    if let Some(path) = &args.examples {
        let file = Examples::read(path, &derivation.model, derivation.decision, options)?;
        let found = options.pool()?.install(|| blame(&mut table, root, &file.examples, &options.limits()));
        blamed = Some(found.map_err(|failure| file.failure(&derivation.model, failure))?);
    }
    let (assumptions, explanation) = (derived.assumptions_in_words(), table.explain(root));
    say(match options.json {
        true => format!("{}\n", json!({"assumptions": assumptions, "derivation": explanation, "blame": blamed})),
        false => {
            derivation_in_words(&assumptions, &explanation) + &blamed.as_ref().map(blame_in_words).unwrap_or_default()
        }
    })?;
    Ok(true)
}

fn derivation_in_words(assumptions: &[String], explanation: &Explanation) -> String {
    let list = |names: &[String]| if names.is_empty() { "nothing".into() } else { names.join(", ") };
    let Explanation { unfolded, borrowed, unused, functions } = explanation;
    let mut text = format!(
        "It assumes{}\n\nOf the original, it\n- unfolds {}\n- borrows {}\n- does without {}\n",
        if assumptions.is_empty() { " nothing.".into() } else { format!(":\n- {}", assumptions.join("\n- ")) },
        list(unfolded),
        list(borrowed),
        list(unused),
    );
    for function in functions {
        let steps = function.steps.iter().map(|step| {
            let assumed = step.assumptions.iter().map(|words| format!("      assuming {words}\n"));
            format!("  {} => {}\n{}", step.place, step.operator, assumed.format(""))
        });
        let proof = function
            .simplifications
            .iter()
            .map(|step| format!("  by {}: `{}` is `{}`\n", step.rule, step.from, step.to));
        let _ =
            write!(text, "\n{}\n{}  gives {}\n{}", function.name, steps.format(""), function.body, proof.format(""));
    }
    text
}

fn blame_in_words(blame: &Blame) -> String {
    let cases = blame.cases.iter().map(|case| match &case.mended_by {
        Some(own) => {
            format!("- example {} is mended by `{}`, which retracts {}\n", case.example, own.instead, own.assumption)
        }
        None => format!("- example {} is mended by no single retraction that was tried\n", case.example),
    });
    format!("\nIt can choose wrongly in {}.\n{}", plural(blame.wrong, "example"), cases.format(""))
}
