//! `score`.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Map, json};

use super::{Verdict, say};
use crate::eval::Limits;
use crate::jobs::{Examples, Model, Options, Timer};
use crate::learn;
use crate::theory::Category;

/// A time to three figures, in the unit that suits it.
pub fn show_time(seconds: f64) -> String {
    let (scale, unit) =
        [(1.0, "s"), (1e3, "ms")].into_iter().find(|(scale, _)| seconds * scale >= 1.0).unwrap_or((1e6, "us"));
    let amount = seconds * scale;
    format!("{amount:.*} {unit}", usize::from(amount < 100.0) + usize::from(amount < 10.0))
}

pub fn score(path: &Path, examples: &Path, options: &Options) -> Verdict {
    let model = Model::load(path)?;
    let (decision, pool) = (model.theory.decision(options.decide.as_deref())?, options.pool()?);
    let file = pool.install(|| Examples::read(examples, &model, decision, options))?;
    let limits = Limits { charge_setup: learn::inputs_vary(&file.examples), ..options.limits_for_answers() };
    let timer = Timer::new(options.time_limit(), &limits.stop);
    timer.start();
    let examples = file.examples.iter().collect_vec();
    let scored = pool
        .install(|| learn::score(&model.theory, decision, &examples, &limits, options.interpret, &|| timer.start()));
    let score = scored.map_err(|failure| file.failure(&model, failure))?;

    let ticks = Category::NAMES.into_iter().zip(score.ticks);
    if options.json {
        let ticks: Map<_, _> = ticks.map(|(name, ticks)| (name.into(), json!(ticks))).collect();
        let figures = json!({
            "examples": score.examples, "error": score.error, "error_unforced": score.error_unforced, "regret": score.regret,
            "cost": score.cost(), "ticks": ticks, "seconds": score.seconds,
        });
        return say(format!("{figures}\n")).map(|()| true);
    }
    let mut rows =
        vec![("examples".to_owned(), score.examples.to_string()), ("error".into(), format!("{:.4}", score.error))];
    rows.extend(
        score
            .error_unforced
            .filter(|&error| error != score.error)
            .map(|error| ("error, unforced".into(), format!("{error:.4}"))),
    );
    rows.extend(score.regret.map(|regret| ("regret".into(), format!("{regret:.4}"))));
    rows.push(("ticks a decision".into(), format!("{:.1}", score.cost())));
    rows.extend(ticks.map(|(name, ticks)| (format!("  {name}"), format!("{ticks:.1}"))));
    rows.push(("time a decision".into(), show_time(score.seconds)));
    say(rows.iter().map(|(name, figure)| format!("{name:<18}{figure:>12}\n")).join(""))?;
    Ok(true)
}
