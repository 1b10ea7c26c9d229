//! Formulas as users get them, scored by running their own text.

use itertools::Itertools;
use serde::Serialize;

use super::numeric::spread;
use super::{Context, Settings, Table, notation};
use crate::rewrite::present;
use crate::syntax::{Expr, Op, Sources, parse_expr};
use crate::theory::{Primitive, Type, Word, real};

#[derive(Clone, Debug, Serialize)]
pub struct Formula {
    #[serde(skip)]
    pub expr: Expr,
    pub formula: String,
    pub sympy: String,
    pub latex: String,
    /// Its operators, where a shared subterm counts once.
    pub size: usize,
    /// For `Real`s, the root of the mean square error over the target's standard deviation. Otherwise, the share of
    /// rows that are wrong.
    pub error: f64,
    /// For `Real`s, that error in the target's units.
    pub rms: Option<f64>,
    /// For a fitted law: its `error` on rows that the fit did not use, and its description length.
    pub held_out_error: Option<f64>,
    pub bits: Option<f64>,
    /// Whether it meets every row as `~=` would have it, and whether it does within the tolerance.
    pub exact: bool,
    pub fits: bool,
}

pub fn size(expr: &Expr) -> usize {
    expr.subterms()
        .filter(|part| !part.args().is_empty() && !matches!(part.op(), Op::Let | Op::Label(_)))
        .unique()
        .count()
}

impl Formula {
    /// One that is known to have the values wanted, which are of type `ty`.
    pub fn exact(expr: Expr, ty: &Type) -> Formula {
        let (formula, sympy, latex, size) =
            (expr.to_string(), notation::sympy(&expr), notation::latex(&expr), size(&expr));
        let rms = (*ty == Type::Real).then_some(0.0);
        Formula {
            formula,
            sympy,
            latex,
            size,
            error: 0.0,
            rms,
            held_out_error: None,
            bits: None,
            exact: true,
            fits: true,
            expr,
        }
    }

    /// `None` if it has no value on some row.
    pub fn score(context: &mut Context, table: &Table, settings: &Settings, term: &Expr) -> Option<Formula> {
        Some(Formula::with_values(context, table, settings, term)?.0)
    }

    pub fn with_values(
        context: &mut Context,
        table: &Table,
        settings: &Settings,
        term: &Expr,
    ) -> Option<(Formula, Vec<Word>)> {
        let is_taken =
            |name| context.theory.symbol(name).is_some() || table.inputs.iter().any(|column| column.name == name);
        let mut sources = Sources::default();
        let file = sources.add("formula", present(&[], term, &is_taken).1.to_string());
        let mut expr = parse_expr(&sources, file).ok()?;
        let predicted: Vec<Word> = context.predict_all(table, &expr)?.into_iter().collect::<Option<_>>()?;
        // Nothing in it would say which kind of word it is.
        if table.target.ty.is_word() && expr.free().is_empty() {
            expr = Expr::leaf(Op::Int(predicted[0].into()));
        }
        let rows = || predicted.iter().copied().zip(table.target.words.iter().copied());
        let (error, rms, exact, fits) = if table.target.ty == Type::Real {
            let rows = || rows().map(|(got, wanted)| (real(got), real(wanted)));
            let unit = spread(rows().map(|row| row.1));
            let within = |tolerance| {
                rows().zip(table.slack(tolerance)).all(|((got, wanted), slack)| (got - wanted).abs() <= slack)
            };
            let error =
                (rows().map(|(got, wanted)| ((got - wanted) / unit).powi(2)).sum::<f64>() / table.rows() as f64).sqrt();
            let exact = rows().all(|(got, wanted)| Primitive::ties(got, wanted));
            (error, Some(error * unit), exact || within(Some(0.0)), within(settings.tolerance))
        } else {
            let wrong = rows().filter(|(got, wanted)| got != wanted).count();
            (wrong as f64 / table.rows() as f64, None, wrong == 0, wrong == 0)
        };
        let formula = Formula { error, rms, exact, fits: fits || exact, ..Formula::exact(expr, &table.target.ty) };
        error.is_finite().then_some((formula, predicted))
    }
}
