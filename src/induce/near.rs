//! The terms of a bank that come closest to the target.

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::domain::Domain;
use super::grammar::Term;
use super::search::Bank;

/// How many classes of a level go on from the key rows to a sample of the table, how large that is, and how many stay.
const SHORTLIST: usize = 40;
const SAMPLE: usize = 128;
const KEPT: usize = 3;

/// The closest terms of each level that has at most `most` classes, closest first.
pub fn near_misses<D: Domain>(bank: &Bank<D>, most: usize) -> Vec<Term> {
    let (space, rows) = (bank.space, bank.space.sample(SAMPLE));
    let distance = |term: &Term| {
        let values = space.evaluate(term, &rows);
        let each = rows
            .iter()
            .enumerate()
            .map(|(index, &row)| Some(space.domain.distance(values.get(index)?, space.target[row])));
        each.sum::<Option<f64>>().map(OrderedFloat)
    };
    let mut found = Vec::new();
    for level in (0..=bank.top()).filter(|&level| bank.classes_at(level) <= most) {
        let opened = bank.open(space.sort, level);
        let on_key = |place: usize| {
            let each = bank
                .key_rows
                .iter()
                .enumerate()
                .map(|(lane, &row)| space.domain.distance(opened.value(place, lane), space.target[row]));
            (OrderedFloat(each.sum::<f64>()), place)
        };
        let shortlist = (0..opened.numbers.len())
            .map(on_key)
            .k_smallest(SHORTLIST)
            .map(|(_, place)| bank.term(bank.member(space.sort, level, place)));
        found.extend(
            shortlist.filter_map(|term| Some((distance(&term)?, term))).sorted_by_key(|near| near.0).take(KEPT),
        );
    }
    found.into_iter().sorted_by_key(|near| near.0).map(|near| near.1).collect()
}
