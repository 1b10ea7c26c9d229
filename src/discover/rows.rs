//! Values for the variables.
//!
//! Among queries a row is a world, and each run of [`WORLDS`] rows is a joint distribution of all the variables, with
//! weights of its own. So the variables depend on each other in every way, as they might under any givens.

use std::ops::RangeInclusive;

use fastrand::Rng;
use itertools::Itertools;

use super::language::Language;
use crate::induce::{Context, Sampler};
use crate::theory::{Type, Word, from_real};

pub const WORLDS: usize = 8;

/// Terms are listed on this many rows at first, and looked up by their values on the first few. On those every number
/// is positive and no two meet, so that `a / a` and `sqrt(a) * sqrt(a)` are found beside `1` and `a`.
const LISTING_ROWS: usize = 96;
pub const KEY_ROWS: usize = 24;

/// How many rows candidates are checked on, and then the rules that are kept.
pub const CHECKS: usize = 4096;
pub const LAST_CHECKS: usize = 20_000;

/// If there are no more rows than this in all, every one is checked.
const MAX_EXHAUSTIVE: usize = 1 << 16;

/// How many of the checks are combinations of edge values.
const EDGE_ROWS: usize = 1024;

pub struct Rows {
    /// For each variable.
    pub columns: Vec<Vec<Option<Word>>>,
    pub weights: Vec<f64>,
    /// How many rows belong together.
    pub group: usize,
}

/// The values of a sort, if they are few.
pub fn domain(language: &Language, context: &Context, ty: &Type) -> Option<RangeInclusive<i64>> {
    let positions = |count: usize| 0..=count.max(1) as i64 - 1;
    match ty {
        Type::Bool => Some(positions(2)),
        Type::Enum(enumeration) => Some(positions(enumeration.values.len())),
        Type::Record(_) => Some(positions(context.records.0.get(ty)?.len())),
        Type::Int => language.int_bounds().map(|(low, high)| low..=high),
        _ => None,
    }
}

fn edges(ty: &Type) -> [Word; 8] {
    let all = if *ty == Type::U32 { u32::MAX.into() } else { Word::MAX };
    let width = Word::from(all.count_ones());
    match ty {
        Type::Real => [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0].map(from_real),
        Type::Int => [0i64, 1, -1, 2, -2, 3, -3, 4].map(|int| int as Word),
        _ => [0, 1, 2, width - 1, width, all >> 1, (all >> 1) + 1, all],
    }
}

impl Rows {
    /// Those that terms are listed on, and about so many `checks`.
    pub fn new(language: &Language, context: &Context, checks: usize, seed: u64) -> (Rows, Rows) {
        let mut sampler = Sampler { rng: Rng::with_seed(seed), records: &context.records };
        let types = language.variables.iter().map(|variable| &language.sorts[variable.sort]).collect_vec();
        let domains = types.iter().map(|ty| domain(language, context, ty)).collect_vec();
        let group = if language.has_queries { WORLDS } else { 1 };
        let mut any = |variable: usize, is_key: bool| match (&domains[variable], types[variable]) {
            (Some(domain), _) => sampler.rng.i64(domain.clone()) as Word,
            (_, Type::Real) if is_key => from_real(f64::from(sampler.rng.u16(64..4096)) / 1024.0),
            (_, Type::Int) if is_key => sampler.rng.u64(1..20),
            (_, ty) if is_key => sampler.any(ty).max(1),
            (_, ty) if sampler.rng.u8(..4) == 0 => edges(ty)[sampler.rng.usize(..8)],
            (_, Type::Real) => from_real(f64::from(sampler.rng.i16(-512..=512)) / 64.0),
            (_, Type::Int) => {
                let most = [6, 12, 40][sampler.rng.usize(..3)];
                sampler.rng.i64(-most..=most) as Word
            }
            (_, ty) if sampler.rng.u8(..3) == 0 => sampler.near_a_power(ty),
            (_, ty) => sampler.any(ty),
        };
        let column = |variable: usize, count: usize, value: &mut dyn FnMut(usize) -> Word| {
            let repeats = if language.variables[variable].is_fixed { group } else { 1 };
            (0..count).step_by(repeats).flat_map(|row| vec![Some(value(row)); repeats]).collect_vec()
        };
        let variables = || 0..types.len();
        let listing = variables().map(|own| column(own, LISTING_ROWS, &mut |row| any(own, row < KEY_ROWS))).collect();

        let sizes = domains.iter().map(|domain| Some(domain.clone()?.size_hint().0)).collect::<Option<Vec<_>>>();
        let total = sizes.iter().flatten().try_fold(1usize, |total, &size| total.checked_mul(size));
        let sizes = sizes.zip(total).filter(|(_, total)| *total <= MAX_EXHAUSTIVE && group == 1);
        let count = sizes.as_ref().map_or(checks, |all| all.1);
        let mut check = |variable: usize, row: usize| {
            let rank = (0..variable).filter(|&other| types[other] == types[variable]).count();
            match (&sizes, &domains[variable]) {
                (Some((sizes, _)), Some(domain)) => {
                    (domain.start() + (row / sizes[..variable].iter().product::<usize>() % sizes[variable]) as i64)
                        as Word
                }
                (_, None) if row < EDGE_ROWS && rank < 3 => edges(types[variable])[row / 8usize.pow(rank as u32) % 8],
                _ => any(variable, false),
            }
        };
        let checks = variables().map(|own| column(own, count, &mut |row| check(own, row))).collect();

        // Some worlds are impossible, and so are the events that hold only there.
        let mut weight = |row| f64::from(sampler.rng.u8(u8::from(row < KEY_ROWS || row % group == 0)..8));
        let mut rows = |columns, count| Rows { columns, weights: (0..count).map(&mut weight).collect(), group };
        (rows(listing, LISTING_ROWS), rows(checks, count))
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Adds one of the other's rows, with the rest of its group.
    pub fn copy_from(&mut self, other: &Rows, row: usize) {
        let rows = row - row % self.group..row - row % self.group + self.group;
        self.columns.iter_mut().zip(&other.columns).for_each(|(own, theirs)| own.extend(&theirs[rows.clone()]));
        self.weights.extend(&other.weights[rows]);
    }
}
