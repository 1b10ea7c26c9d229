//! `simplify`.

use itertools::Itertools;
use serde_json::json;

use super::args::Simplify;
use super::figures::figure;
use super::tracing::Tracing;
use super::{Verdict, note, say};
use crate::Error;
use crate::induce::{Context, Equivalents, Simplification};
use crate::jobs::{Model, Options, Searching, trusted_rules};
use crate::simplify::{self, Simplified};
use crate::syntax::plural;
use crate::theory::Type;

pub fn simplify(args: &Simplify, options: &Options) -> Verdict {
    let mut model = Model::load(&args.theory)?;
    let (expr, inputs) = (model.parse_expression(&args.expr)?, options.settings(&model)?);
    let rules = trusted_rules(&mut model, &options.rules, &options.without, options)?;
    let Model { theory, sources, .. } = &mut model;
    let (mut context, drawn) = (Context::new(theory, inputs), |mistake| Error::new(sources, [mistake]));
    let simplification =
        Simplification::new(&mut context, &expr, args.search.ty.map(Type::from), options.seed).map_err(drawn)?;
    let (searching, subject) = (Searching::new(options)?, (&expr, &simplification));
    let settings = searching.settings(&args.search);
    if args.all {
        let all = searching.run(|counters| simplification.all(&mut context, &settings, counters)).map_err(drawn)?;
        let proved =
            all.forms.iter().map(|form| simplify::is_proved(&mut context, &rules, subject, &form.expr)).collect_vec();
        print_all(&all, &proved, simplification.table.rows(), options)?;
    } else {
        let best = searching.run(|counters| simplify::simplify(&mut context, &rules, subject, &settings, counters));
        print_best(&best.map_err(drawn)?, options)?;
    }
    Tracing::new(options).print(&rules);
    Ok(true)
}

fn equal_on(samples: usize) -> String {
    format!("equal on {}", plural(samples, "sample"))
}

fn print_best(
    Simplified { best, proof, samples, cost, original_cost }: &Simplified,
    options: &Options,
) -> Result<(), Error> {
    if options.json {
        let evidence = if proof.is_some() { "proved".into() } else { equal_on(*samples) };
        let all = json!({
            "best": best, "samples": samples, "evidence": evidence, "proof": proof, "cost": cost, "original_cost": original_cost,
        });
        return say(format!("{all}\n"));
    }
    say(format!("{}\n", best.formula))?;
    let [cost, before] = [cost, original_cost].map(|ticks| figure(*ticks, 3));
    let saving = format!("it takes {cost} tick{} in place of {before}\n", if cost == "1" { "" } else { "s" });
    note(match proof.as_deref() {
        Some([]) => "nothing cheaper was found\n".into(),
        Some(steps) => {
            let lines = steps.iter().map(|step| format!("  {}: {} = {}\n", step.rule, step.from, step.to));
            format!("{saving}proved by the rules:\n{}", lines.format(""))
        }
        None => format!("{saving}{}; that is not a proof\n", equal_on(*samples)),
    });
    Ok(())
}

fn print_all(all: &Equivalents, proved: &[bool], samples: usize, options: &Options) -> Result<(), Error> {
    let evidence = equal_on(samples);
    if options.json {
        let mut forms = json!(all.forms);
        proved.iter().enumerate().for_each(|(at, is_proved)| forms[at]["proved"] = json!(is_proved));
        return say(format!(
            "{}\n",
            json!({"forms": forms, "complete_to": all.complete_to, "samples": samples, "evidence": evidence})
        ));
    }
    say(all.forms.iter().map(|form| format!("{}\n", form.formula)).join(""))?;
    let reach = all.complete_to.map(|size| {
        format!(" They are all those of up to {}, but for the order of operands.", plural(size, "operator"))
    });
    note(format!(
        "{}, each {evidence}; that is not a proof. The rules prove {} of them.{}\n",
        plural(all.forms.len(), "form"),
        proved.iter().filter(|is_proved| **is_proved).count(),
        reach.unwrap_or_default()
    ));
    Ok(())
}
