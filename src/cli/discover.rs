//! `discover`.

use std::time::Instant;

use indicatif::HumanCount;
use itertools::Itertools;
use serde_json::json;

use super::args::Discover;
use super::output::{Draft, check_replaceable, is_stamped, stamped};
use super::{Verdict, note, say};
use crate::Error;
use crate::discover::{self, Discovery};
use crate::induce::Context;
use crate::jobs::{Model, Options, Searching, guard};
use crate::rewrite::Rules;
use crate::syntax::plural;
use crate::theory::Type;

const COMMAND: &str = "discover";

pub fn discover(args: &Discover, options: &Options) -> Verdict {
    let started = Instant::now();
    let mut model = Model::load_if_any(args.theory.as_deref())?;
    guard(&model, &Rules::default(), options)?;
    let inputs = model.files.iter().map(|file| file.0.clone()).chain(options.rules.iter().cloned()).collect_vec();
    let replaceable = |path| check_replaceable(path, |bytes| is_stamped(COMMAND, bytes), &inputs);
    args.out.as_deref().map(replaceable).transpose()?;

    let (searching, set) = (Searching::within(options.time_limit(), options)?, options.settings(&model)?);
    let (mut context, settings) = (Context::new(&mut model.theory, set), searching.settings(&args.search));
    let (ty, variables) = (args.search.ty.map(Type::from), usize::from(args.variables));
    let found = searching.run(|counters| discover::discover(&mut context, ty, variables, &settings, counters));
    let found = found.map_err(|mistake| Error::new(&model.sources, [mistake]))?;

    let text = text(&found, variables);
    if let Some(path) = &args.out {
        let draft = Draft::new(path, stamped(COMMAND, &text))?;
        replaceable(path).and_then(|()| draft.publish())?;
    }
    if options.json {
        let Discovery { rules, complete_to, terms, equalities, left_out, .. } = &found;
        let (finished, seconds) = (found.cut_short.is_none(), started.elapsed().as_secs_f64());
        let all = json!({
            "rules": rules, "complete_to": complete_to, "finished": finished, "terms": terms, "equalities": equalities,
            "left_out": left_out, "seconds": seconds,
        });
        return say(format!("{all}\n")).map(|()| true);
    }
    say(if args.out.is_none() { text } else { String::new() })?;
    let place = args.out.as_ref().map(|path| format!(", in {}", path.display())).unwrap_or_default();
    let (terms, equalities) = (HumanCount(found.terms as u64), HumanCount(found.equalities as u64));
    note(format!("{} for {equalities} equalities among {terms} terms{place}.\n", plural(found.rules.len(), "rule")));
    note(
        found
            .cut_short
            .map(|why| format!("They go only as far as size {}: {why}.\n", found.complete_to))
            .unwrap_or_default(),
    );
    Ok(true)
}

fn text(found: &Discovery, variables: usize) -> String {
    let mut head = format!(
        "The identities among {}, with `{}` as the type, up to {} of each type and {} a side. \
         Agreement on samples is not a proof.",
        found.primitives.join(", "),
        found.ty,
        plural(variables, "variable"),
        plural(found.complete_to, "operator"),
    );
    if found.left_out > 0 {
        head += &format!(" Of those found, {} could be stated only for atoms, or not at all.", found.left_out);
    }
    format!("{}\n\n{}", textwrap::indent(&textwrap::fill(&head, 110), "# "), found.rules.iter().join("\n"))
}
