//! Replays a script: the tree of choices is built from the top, and a step decides wherever its place is met.
//!
//! A step sees the places of one function: those in its body, and its calls. The steps inside it see the places of the
//! function that it names. Where no step decides, the richest version is taken.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::knobs::OPTIONS;
use super::{Choice, ChoiceId, MAX_PATH, Pick, Policy, SiteId, Table};
use crate::syntax::{Diagnostic, Operator, Script, ScriptStep, Span, is_written_as};

/// How many theories a script may leave open.
pub const MAX_LISTED: usize = 5000;

pub const RECUR: &str = "recur";
pub const AS_WRITTEN: &str = "as_written";

/// Steps that are written alike are told apart by their addresses.
type StepId = *const ScriptStep;

fn id(step: &ScriptStep) -> StepId {
    step
}

struct Replay<'r, 't> {
    table: &'r mut Table<'t>,
    /// The alternative to take at each step that has several.
    taken: &'r FxHashMap<StepId, usize>,
    applied: FxHashSet<StepId>,
    /// The places that each step could see.
    seen: FxHashMap<StepId, IndexSet<String>>,
    known: FxHashMap<Visit, ChoiceId>,
}

/// A function, its version, the sites above it, and the steps that can see into it.
type Visit = (SiteId, Pick, Vec<SiteId>, Vec<StepId>);

/// The steps that can see a place, the last of which comes first, and how often each place has been met.
struct Scope<'s> {
    steps: Vec<&'s ScriptStep>,
    counts: FxHashMap<String, usize>,
    path: usize,
}

fn all_steps(steps: &[ScriptStep]) -> Vec<&ScriptStep> {
    steps.iter().flat_map(|step| std::iter::once(step).chain(all_steps(&step.inside))).collect()
}

impl Table<'_> {
    /// The theory that a script derives. Where it leaves a choice, the first alternative is taken.
    pub fn replay(&mut self, script: &Script) -> Result<ChoiceId, Diagnostic> {
        self.replay_with(script, &chosen(script)?)
    }

    /// Every theory that a script leaves open.
    pub fn replay_all(&mut self, script: &Script) -> Result<Vec<ChoiceId>, Diagnostic> {
        let chosen = chosen(script)?;
        let open = all_steps(&script.steps)
            .into_iter()
            .filter(|&step| step.operators.len() > 1 && !chosen.contains_key(&id(step)));
        let ways =
            open.map(|step| (0..step.operators.len()).map(move |index| (id(step), index))).multi_cartesian_product();
        let ways = ways.take(MAX_LISTED + 1).collect_vec();
        if ways.len() > MAX_LISTED {
            return Err(Diagnostic::unplaced(format!("this script leaves more than {MAX_LISTED} theories open")));
        }
        let theories =
            ways.into_iter().map(|way| self.replay_with(script, &chosen.clone().into_iter().chain(way).collect()));
        theories.process_results(|theories| theories.unique().collect())
    }

    fn replay_with(&mut self, script: &Script, taken: &FxHashMap<StepId, usize>) -> Result<ChoiceId, Diagnostic> {
        let (applied, seen, known) = Default::default();
        let mut replay = Replay { table: self, taken, applied, seen, known };
        let mut scope = Scope { steps: script.steps.iter().collect(), counts: FxHashMap::default(), path: 0 };
        let mut pick = Pick::Version(0);
        for step in script.steps.iter().filter(|step| step.place == OPTIONS) {
            if let Some(operator) = step.operators.get(replay.alternative(step)) {
                pick = replay.pick(Table::ROOT, operator, &[], step.span, OPTIONS)?;
                replay.applied.insert(step);
            }
        }
        let root = replay.children(Table::ROOT, pick, &[], &mut scope)?;
        replay.check_applied(&script.steps).map(|()| root)
    }
}

fn chosen(script: &Script) -> Result<FxHashMap<StepId, usize>, Diagnostic> {
    let (steps, mut chosen) = (all_steps(&script.steps), FxHashMap::default());
    for (label, index, span) in &script.chosen {
        let labelled = steps.iter().filter(|step| step.label.as_ref() == Some(label)).collect_vec();
        if labelled.is_empty() || labelled.iter().any(|step| *index >= step.operators.len()) {
            let mistake = Diagnostic::new(
                *span,
                format!("no step labelled `{label}` has an alternative {index}; they count from 0"),
            );
            return Err(mistake
                .suggest(label, steps.iter().filter_map(|step| step.label.as_deref()).filter(|other| other != label)));
        }
        chosen.extend(labelled.into_iter().map(|&step| (id(step), *index)));
    }
    Ok(chosen)
}

impl Replay<'_, '_> {
    fn alternative(&self, step: &ScriptStep) -> usize {
        self.taken.get(&id(step)).copied().unwrap_or(0)
    }

    fn children<'s>(
        &mut self,
        site: SiteId,
        pick: Pick,
        above: &[SiteId],
        scope: &mut Scope<'s>,
    ) -> Result<ChoiceId, Diagnostic> {
        let (called, below) = (self.table.sites_called(site, pick), self.table.above_children(site, pick, above));
        let places = self.table.places(site, pick).to_vec();
        scope.path += 1;
        let children = called
            .into_iter()
            .zip(places)
            .map(|(child, place)| self.place(child, place, &below, scope))
            .try_collect()?;
        scope.path -= 1;
        Ok(self.table.intern(Choice { site, pick, children }))
    }

    fn place<'s>(
        &mut self,
        site: SiteId,
        place: String,
        above: &[SiteId],
        scope: &mut Scope<'s>,
    ) -> Result<ChoiceId, Diagnostic> {
        let count = *scope.counts.entry(place.clone()).and_modify(|count| *count += 1).or_insert(1);
        scope.steps.iter().for_each(|&step| _ = self.seen.entry(step).or_default().insert(place.clone()));
        let matches = |step: &&ScriptStep| {
            is_written_as(&step.place, &place) && step.ordinal.is_none_or(|ordinal| ordinal == count)
        };
        let (mut pick, mut inside) = (None, Vec::new());
        for step in scope.steps.iter().copied().filter(matches).rev() {
            let operator = step.operators.get(self.alternative(step));
            match operator
                .filter(|_| pick.is_none())
                .map(|operator| self.pick(site, operator, above, step.span, &place))
            {
                Some(Err(_)) if step.every => continue,
                picked => pick = picked.transpose()?.or(pick),
            }
            self.applied.insert(step);
            inside.splice(0..0, &step.inside);
        }
        if scope.path > MAX_PATH {
            return Err(Diagnostic::new(
                scope.steps.last().map_or(Span::NOWHERE, |step| step.span),
                format!("the steps go on for ever at `{place}`"),
            ));
        }
        let pick = pick.unwrap_or_else(|| self.table.default_pick(site, above, Policy::RICH));
        if !self.table.is_named(site) {
            let outer = scope.steps.len();
            scope.steps.extend(inside);
            let choice = self.children(site, pick, above, scope);
            scope.steps.truncate(outer);
            return choice;
        }
        let steps = scope.steps.iter().copied().filter(|step| step.every).chain(inside).collect_vec();
        let key = (site, pick, above.to_vec(), steps.iter().map(|&step| id(step)).collect());
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let choice =
            self.children(site, pick, above, &mut Scope { steps, counts: FxHashMap::default(), path: scope.path })?;
        self.known.insert(key, choice);
        Ok(choice)
    }

    fn pick(
        &mut self,
        site: SiteId,
        operator: &Operator,
        above: &[SiteId],
        span: Span,
        place: &str,
    ) -> Result<Pick, Diagnostic> {
        let pick = match operator.rule.as_str() {
            RECUR => above.contains(&site).then_some(Pick::Recur),
            AS_WRITTEN => (!self.table.versions(site).is_empty()).then_some(Pick::Version(0)),
            _ => self.table.version_by(site, operator).map(Pick::Version),
        };
        pick.ok_or_else(|| {
            let others =
                (0..self.table.versions(site).len()).map(|index| self.table.operator(site, Pick::Version(index)));
            let others =
                others.map(|other| Operator { constant: None, ordinal: None, ..other }.to_string()).unique().join(", ");
            Diagnostic::new(span, format!("this step does not apply: `{operator}` makes no version of `{place}`"))
                .hint(format!("these do: {others}"))
        })
    }

    /// The steps inside one that leaves a choice, and the `every` steps around it, may be meant for its last alternative.
    fn check_applied(&self, steps: &[ScriptStep]) -> Result<(), Diagnostic> {
        let is_last = |step: &ScriptStep| self.alternative(step) + 1 >= step.operators.len();
        let are_all_last = all_steps(steps).into_iter().all(is_last);
        for step in steps.iter().filter(|step| !step.every || are_all_last) {
            if !self.applied.contains(&id(step)) {
                let seen = self.seen.get(&id(step)).into_iter().flatten().take(12).join("\n  ");
                let mistake = Diagnostic::new(
                    step.span,
                    format!("this step does not apply: nothing here asks `{}` in a way that it suits", step.place),
                );
                return Err(if seen.is_empty() {
                    mistake
                } else {
                    mistake.hint(format!("the places here are:\n  {seen}"))
                });
            }
            self.check_applied(if is_last(step) { &step.inside } else { &[] })?;
        }
        Ok(())
    }
}
