//! Whether the examples pin the answer down, and which further example would help most.

use itertools::Itertools;

use super::{Context, Formula, Settings, Table};
use crate::syntax::Expr;
use crate::theory::{Type, Word, real};

/// How many other formulas are compared with the best.
const MAX_RIVALS: usize = 16;

/// `Real`s that are closer than this share of their size are not a reason for doubt.
const NOTICEABLE: f64 = 1e-6;

/// Another formula that fits, and a row that would tell the two apart.
pub struct Doubt {
    pub rival: Formula,
    /// The column that both are for, and each input's name, type and value.
    pub target: (String, Type),
    pub row: Vec<(String, Type, Word)>,
    pub best_gives: Word,
    pub rival_gives: Word,
}

/// Of the `probes`, takes the one on which the formulas that fit give the most different answers.
pub fn find(
    context: &mut Context,
    table: &Table,
    settings: &Settings,
    probes: &[Vec<Word>],
    best: &Formula,
    others: impl Iterator<Item = Expr>,
) -> Option<Doubt> {
    let noticeable = settings.tolerance.unwrap_or(table.rounding.0).mul_add(4.0, NOTICEABLE);
    let differ = |a: Word, b: Word| match table.target.ty {
        Type::Real => (real(a) - real(b)).abs() > noticeable * real(a).abs().max(real(b).abs()).max(NOTICEABLE),
        _ => a != b,
    };
    let own = context.predict(table, &best.expr, probes.iter().cloned())?;
    let mut rivals = Vec::new();
    for expr in others.take(MAX_RIVALS) {
        let Some(rival) = Formula::score(context, table, settings, &expr).filter(|rival| rival.fits) else { continue };
        let theirs = context.predict(table, &rival.expr, probes.iter().cloned())?;
        let contrary = own
            .iter()
            .zip(theirs)
            .map(|(own, theirs)| theirs.filter(|&theirs| own.is_some_and(|own| differ(own, theirs))));
        rivals.push((rival, contrary.collect_vec()));
    }
    let answers = |probe: usize| rivals.iter().filter_map(move |(_, contrary)| contrary[probe]);
    let probe =
        (0..probes.len()).rev().max_by_key(|&probe| (answers(probe).unique().count(), answers(probe).count()))?;
    let (rival, rival_gives) = rivals.into_iter().find_map(|(rival, contrary)| Some((rival, contrary[probe]?)))?;
    let row = table
        .inputs
        .iter()
        .zip(&probes[probe])
        .map(|(column, &word)| (column.header.clone(), column.ty.clone(), word))
        .collect();
    Some(Doubt {
        rival,
        target: (table.target.header.clone(), table.target.ty.clone()),
        row,
        best_gives: own[probe]?,
        rival_gives,
    })
}
