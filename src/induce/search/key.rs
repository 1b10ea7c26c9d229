//! Chooses the key rows (sections 4.5 and 5.1.2 of the equal-value thesis).

use itertools::Itertools;

use crate::induce::domain::Domain;
use crate::induce::grammar::Term;
use crate::induce::space::Space;

/// How many rows are considered.
const POOL: usize = 512;

/// The bits by which the key rows should tell the target from a term picked at random.
const BITS: f64 = 40.0;

/// With fewer rows than these, too many terms that differ would share a class. Floats seldom agree by chance.
const FEWEST_REAL: usize = 4;
const FEWEST: usize = 8;
const MOST: usize = 24;

/// How many rows one refinement may add.
const MAX_ADDED: usize = 3;

/// Rows whose targets are uncommon, so that few terms hit them by chance, and whose inputs all differ. The fewer values
/// the target takes, the more rows are needed.
pub fn first_rows<D: Domain>(space: &Space<D>) -> Vec<usize> {
    let (mut pool, grain) = (space.sample(POOL), space.domain.grain());
    let cell = |value| D::cell(value, grain);
    let needed = (BITS / space.row_bits()).ceil() as usize;
    let count = needed.clamp(if grain > 0 { FEWEST_REAL } else { FEWEST }, MOST);

    let coincidences = |row: usize| {
        let values = space.leaves.iter().map(|leaf| leaf[row]).chain([space.target[row], D::Value::default()]);
        values.map(cell).duplicates().count()
    };
    // Rows with the same target take turns, so that each value of a Bool is there.
    let mut seen = rustc_hash::FxHashMap::<u64, usize>::default();
    fastrand::Rng::with_seed(0).shuffle(&mut pool);
    let ranked = pool.into_iter().sorted_by_key(|&row| coincidences(row)).map(|row| {
        let turn = seen.entry(cell(space.target[row])).or_default();
        *turn += 1;
        (*turn, row)
    });
    ranked.sorted_by_key(|&(turn, _)| turn).map(|(_, row)| row).take(count).collect()
}

/// A few rows that between them refute most of these terms.
pub fn refuting_rows<D: Domain>(space: &Space<D>, false_hits: &[Term]) -> Vec<usize> {
    let terms = false_hits.iter().take(64).collect_vec();
    let pool =
        terms.iter().filter_map(|term| space.counterexample(term)).chain(space.sample(POOL)).unique().collect_vec();
    let mut met = terms.iter().map(|term| space.meets(&space.evaluate(term, &pool), &pool).collect_vec()).collect_vec();
    let mut rows = Vec::new();
    while rows.len() < MAX_ADDED {
        let refuted = |index: &usize| met.iter().filter(|met| !met[*index]).count();
        let Some(best) = (0..pool.len()).rev().max_by_key(refuted).filter(|best| refuted(best) > 0) else { break };
        rows.push(pool[best]);
        met.retain(|met| met[best]);
    }
    rows
}
