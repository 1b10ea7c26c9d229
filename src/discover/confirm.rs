//! The last tests of a law: on fresh rows, and then as a rule, by the test that `check` makes.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::evaluate::{Evaluator, first_loss};
use super::rows::{Rows, domain};
use super::term::Law;
use super::write::{Evidence, Form, Found, Holes, Writer};
use crate::rewrite::Rules;
use crate::syntax::Sources;
use crate::verify::{Verdict, Verifier};

/// Each law that passes, in the most general form that does.
pub fn rules(laws: &[Law], evaluator: &Evaluator, checks: &Rows, seed: u64) -> Vec<Found> {
    let theory = &*evaluator.context.theory;
    let verifier = Verifier::new(Some(theory), seed, Default::default());
    let test = |found: &Found| {
        let (mut sources, mut rules) = (Sources::default(), Rules::default());
        let file = sources.add("<found>", Found { name: "found".into(), ..found.clone() }.to_string());
        rules.add(&sources, file, Some(theory), &mut Vec::new());
        rules.added().next().map(|stated| verifier.rule(&stated))
    };
    let rule = |law: &Law| {
        let evidence = evidence(law, evaluator, checks)?;
        let (reversed, form) =
            (law.equation.reversed(), Form { equation: &law.equation, both_ways: law.both_ways, holes: Holes::Typed });
        // A bare number is no word to a condition, so a law of words has none if it holds without.
        let is_general = evaluator.language.ty.is_word() && matches!(evidence, Evidence::OnSamples(_));
        let mut forms = Vec::from_iter(is_general.then_some(Form { holes: Holes::Untyped, ..form }));
        // The search takes every variable to have a value, and a hole need not. Where that matters, a law is kept in the
        // direction that passes, or else to atoms.
        let one_way = [&law.equation, &reversed].map(|equation| Form { equation, both_ways: false, ..form });
        forms.push(form);
        forms.extend(one_way.into_iter().filter(|_| law.both_ways));
        forms.push(Form { holes: Holes::Atoms, ..form });
        for form in forms {
            let found = Writer { evaluator, form }.rule(evidence);
            let report = test(&found)?;
            if report.verdict == Verdict::Passed && report.warnings.is_empty() {
                return Some(found);
            }
            if form.holes != Holes::Untyped && report.counterexample.is_some_and(|example| example.error.is_none()) {
                break;
            }
        }
        None
    };
    let (mut rules, mut counts): (Vec<_>, FxHashMap<_, usize>) =
        (laws.par_iter().with_max_len(1).filter_map(rule).collect(), FxHashMap::default());
    for rule in &mut rules {
        let count = counts.entry(rule.name.clone()).or_default();
        *count += 1;
        rule.name = format!("{}_{count}", rule.name);
    }
    rules
}

/// `None` if these rows refute the law.
fn evidence(law: &Law, evaluator: &Evaluator, rows: &Rows) -> Option<Evidence> {
    let (language, equation, variables) = (evaluator.language, &law.equation, law.equation.variables());
    let (ty, [values, right]) =
        (evaluator.type_of(&equation.left), [&equation.left, &equation.right].map(|side| evaluator.values(side, rows)));
    if first_loss(ty, &values, &right).is_some() || law.both_ways && first_loss(ty, &right, &values).is_some() {
        return None;
    }
    if [&equation.left, &equation.right].iter().flat_map(|side| side.parts()).any(|part| language.is_query(part.head)) {
        return Some(Evidence::OnSamples(values.iter().flatten().count() / rows.group));
    }
    let case = |row: usize| {
        variables.iter().fold(0, |case, &variable| FxBuildHasher.hash_one((case, rows.columns[variable][row])))
    };
    let cases = |rows: &mut dyn Iterator<Item = usize>| rows.map(case).collect::<FxHashSet<u64>>().len();
    let sizes =
        variables.iter().map(|&own| domain(language, evaluator.context, &language.sorts[language.variables[own].sort]));
    let all = sizes.into_iter().try_fold(1usize, |all, domain| all.checked_mul(domain?.size_hint().0));
    Some(match all.filter(|&all| all == cases(&mut (0..rows.len()))) {
        Some(all) => Evidence::Exhaustively(all),
        None => Evidence::OnSamples(cases(&mut (0..rows.len()).filter(|&row| values[row].is_some()))),
    })
}
