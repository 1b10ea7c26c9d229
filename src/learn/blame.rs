//! Blame: for an example that a theory gets wrong, the assumption whose retraction mends it.

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::moves::{self, Change, Target};
use super::player::Checked;
use super::{Example, Failure, MAX_TICKS};
use crate::derive::{Assumed, Choice, ChoiceId, Derived, Table, Version};
use crate::eval::Limits;

/// How many wrong examples are looked into, and how many retractions are tried on them.
const MAX_WRONG: usize = 10;
const MAX_RETRACTIONS: usize = 200;

/// What a theory may cost on one example, once an assumption is gone.
const RETRACTED_TICKS: u64 = 20_000_000;

#[derive(Serialize)]
pub struct Blame {
    pub wrong: usize,
    pub cases: Vec<WrongExample>,
}

#[derive(Serialize)]
pub struct WrongExample {
    /// From 1.
    pub example: usize,
    pub mended_by: Option<Retraction>,
}

#[derive(Clone, Serialize)]
pub struct Retraction {
    pub assumption: String,
    /// The operator that takes its place.
    pub instead: String,
}

/// The error on each example.
fn errors(derived: &Derived, examples: &[&Example], limits: &Limits) -> Result<Vec<f64>, Failure> {
    let checked = Checked::new(derived)?;
    checked.play(examples, limits, |example, answer, _| {
        example.label.check(&checked.theory, checked.decision, &answer)?;
        Ok(example.label.error(checked.decision, &answer))
    })
}

/// Each theory that is `root` with a finer version in place of one that assumes something.
fn retractions(table: &mut Table, root: ChoiceId) -> Vec<(ChoiceId, Retraction)> {
    let (below, mut found) = (table.all_below(root), Vec::new());
    for step in moves::moves(table, root).into_iter().filter(|step| step.target == Target::Everywhere) {
        let Change::Take(pick, _) = step.change else { continue };
        let uses = below.iter().map(|&id| table.choice(id)).filter(|old| old.site == step.site);
        let new = Choice { site: step.site, pick, children: Vec::new() };
        let assumed = |choice| table.version(choice).into_iter().flat_map(|version| version.assumptions());
        let detail = |choice| (table.rank(choice), table.version(choice).map(|version| version.children.len()));
        let retracted = uses
            .filter(|old| detail(old) < detail(&new))
            .flat_map(assumed)
            .find(|old| !assumed(&new).contains(old))
            .map(|old| format!("{}: {}", old.family, old.sentence));
        // To ignore something else in its place is no retraction.
        let ignores = table.version(&new).is_some_and(Version::ignores);
        if let Some(assumption) = retracted.filter(|_| !ignores) {
            let instead = table.operator(step.site, pick).to_string();
            found.extend(moves::apply(table, root, &step).map(|theory| (theory, Retraction { assumption, instead })));
        }
    }
    found.into_iter().unique_by(|own| own.0).take(MAX_RETRACTIONS).collect()
}

/// Of the retractions that mend an example, the one that takes the fewest other assumptions with it is named, and then
/// the one that mends the most examples.
pub fn blame(table: &mut Table, root: ChoiceId, examples: &[Example], limits: &Limits) -> Result<Blame, Failure> {
    let own = table.derive(root);
    let all = errors(&own, &examples.iter().collect_vec(), &Limits { ticks: MAX_TICKS, ..limits.clone() })?;
    let wrong = all.iter().positions(|&error| error > 0.0).collect_vec();
    let cases = wrong.iter().take(MAX_WRONG).map(|&index| &examples[index]).collect_vec();
    let (retractions, limits) = (retractions(table, root), Limits { ticks: RETRACTED_TICKS, ..limits.clone() });
    let table = &*table;
    let tried = retractions.par_iter().filter_map(|(theory, retraction)| {
        let derived = table.derive(*theory);
        let is_gone = |old: &&Assumed| derived.assumptions.iter().all(|kept| kept.assumption != old.assumption);
        Some((own.assumptions.iter().filter(is_gone).count(), errors(&derived, &cases, &limits).ok()?, retraction))
    });
    let mut tried: Vec<_> = tried.collect();
    tried.sort_by_key(|(gone, errors, _)| (*gone, errors.iter().filter(|&&error| error > 0.0).count()));
    let case = |(at, index): (usize, &usize)| WrongExample {
        example: index + 1,
        mended_by: tried.iter().find(|(_, errors, _)| errors[at] == 0.0).map(|own| own.2.clone()),
    };
    Ok(Blame { wrong: wrong.len(), cases: wrong.iter().take(MAX_WRONG).enumerate().map(case).collect() })
}
