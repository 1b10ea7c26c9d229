//! `simplify`.

use itertools::Itertools;
use serde_json::json;

use super::args::{Options, Simplify};
use super::searching::Searching;
use super::{Verdict, note, say};
use crate::induce::{Context, Simplification};
use crate::syntax::plural;
use crate::theory::Type;
use crate::{Error, Model};

pub fn simplify(args: &Simplify, options: &Options) -> Verdict {
    let mut model = Model::load(&args.theory)?;
    let (expr, inputs) = (model.parse_expression(&args.expr)?, options.settings(&model.theory)?);
    let Model { theory, sources, .. } = &mut model;
    let (mut context, drawn) = (Context::new(theory, inputs), |mistake| Error::new(sources, [mistake]));
    let simplification =
        Simplification::new(&mut context, &expr, args.search.ty.map(Type::from), options.seed).map_err(drawn)?;
    let (searching, samples) = (Searching::new(options)?, simplification.table.rows());
    let settings = searching.settings(&args.search);
    let evidence = format!("equal on {}", plural(samples, "sample"));
    if !args.all {
        let best =
            searching.run(|counters| simplification.cheapest(&mut context, &settings, counters)).map_err(drawn)?;
        say(if options.json {
            format!("{}\n", json!({"best": best, "samples": samples, "evidence": evidence}))
        } else {
            best.formula + "\n"
        })?;
        note(if options.json { String::new() } else { format!("{evidence}; that is not a proof\n") });
        return Ok(true);
    }
    let all = searching.run(|counters| simplification.all(&mut context, &settings, counters)).map_err(drawn)?;
    if options.json {
        return say(format!(
            "{}\n",
            json!({"forms": all.forms, "complete_to": all.complete_to, "samples": samples, "evidence": evidence})
        ))
        .map(|()| true);
    }
    say(all.forms.iter().map(|form| format!("{}\n", form.formula)).join(""))?;
    let reach = all.complete_to.map(|size| {
        format!(" They are all those of up to {}, but for the order of operands.", plural(size, "operator"))
    });
    note(format!(
        "{}, each {evidence}; that is not a proof.{}\n",
        plural(all.forms.len(), "form"),
        reach.unwrap_or_default()
    ));
    Ok(true)
}
