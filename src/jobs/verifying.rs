//! Testing rules and `also` definitions: for `check`, and as a guard wherever they are used.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::{Model, Options, Timer};
use crate::Error;
use crate::rewrite::{Rules, Stated};
use crate::syntax::Diagnostic;
use crate::theory::Theory;
use crate::verify::{Report, Verifier, has_alternatives};

/// Reports on the `rules`, and then on the theory's `also` definitions if `with_alternatives`.
pub fn verify(
    theory: Option<&Theory>,
    rules: &[Stated],
    with_alternatives: bool,
    options: &Options,
) -> Result<Vec<Report>, Error> {
    let with_alternatives = with_alternatives && theory.is_some_and(has_alternatives);
    if rules.is_empty() && !with_alternatives {
        return Ok(Vec::new());
    }
    let stop = options.limits().stop;
    let (timer, verifier) =
        (Timer::new(options.time_limit(), &stop), Verifier::new(theory, options.seed, stop.clone()));
    timer.start();
    let mut reports = Vec::new();
    options.pool()?.install(|| {
        reports = verifier.rules(rules);
        reports.extend(if with_alternatives { verifier.alternatives() } else { Vec::new() });
    });
    timer.pause();
    if stop.load(Ordering::Relaxed) && reports.iter().all(|report| report.mistake.is_none()) {
        let message =
            format!("the rules could not be tested within the time limit of {} s", options.time_limit().as_secs_f64());
        return Err(Diagnostic::unplaced(message).hint("`--time-limit` sets it").into());
    }
    Ok(reports)
}

/// Refuses a false `rule` among the user's, and a false `also`.
pub fn guard(model: &Model, rules: &Rules, options: &Options) -> Result<(), Error> {
    let own: Vec<_> = rules.added().filter(|stated| stated.item.assumption.is_none()).collect();
    let reports = verify(Some(&model.theory), &own, true, options)?;
    let mistakes: Vec<_> = reports.into_iter().filter_map(|report| report.mistake).collect();
    if mistakes.is_empty() { Ok(()) } else { Err(Error::new(&model.sources, mistakes)) }
}

/// The built-in rules and those of `paths`, but for those named in `without`. They have passed the guard.
pub fn trusted_rules(
    model: &mut Model,
    paths: &[PathBuf],
    without: &[String],
    options: &Options,
) -> Result<Rules, Error> {
    let mut rules = model.rules(paths)?;
    without.iter().try_for_each(|name| rules.remove(name))?;
    guard(model, &rules, options).map(|()| rules)
}
