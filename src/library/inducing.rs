//! [`Table::induce`], and what it takes and gives.

use std::path::Path;
use std::time::Instant;

use itertools::Itertools;

use super::{Model, Options};
use crate::Error;
use crate::eval::with_stack;
use crate::induce::Found;
use crate::jobs::{self, Inducing, Induction, Size, Text, TypeName, function_text};
use crate::syntax::Diagnostic;

/// Rows under a header, to find a formula for.
#[derive(Clone)]
pub struct Table(Text);

impl Table {
    /// Reads a file, as `pollyanna induce` does.
    pub fn read(path: impl AsRef<Path>) -> Result<Table, Error> {
        Text::read(path.as_ref(), Size::DATA).map(Table)
    }

    /// Takes the text of such a file.
    pub fn parse(text: impl Into<String>) -> Table {
        Table(Text::decode("<table>", text.into().into_bytes()))
    }

    /// Takes named columns of one length. A row with a NaN is left out.
    pub fn of<'c>(columns: impl IntoIterator<Item = (&'c str, &'c [f64])>) -> Result<Table, Error> {
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let Ok(rows) = columns.iter().map(|column| column.len()).all_equal_value() else {
            return Err(Diagnostic::unplaced("a table needs columns, all of one length").into());
        };
        let header = names.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).join(",");
        let rows = (0..rows)
            .map(|row| columns.iter().format_with(",", move |column, put| put(&format_args!("{:?}", column[row]))));
        Ok(Table::parse(format!("{header}\n{}\n", rows.format("\n"))))
    }

    /// Finds the simplest formula for one column from the others.
    pub fn induce(self, target: &Target, options: &Options) -> Result<Formulas, Error> {
        if target.0.tolerance.is_some_and(|share| share.is_nan() || share < 0.0) {
            return Err(Diagnostic::unplaced("`tolerance` takes a number that is not negative").into());
        }
        with_stack(|| {
            let (started, mut model) = (Instant::now(), jobs::Model::load_if_any(None)?);
            let mut induction = Induction::new(&mut model, self.0, &target.0, &options.0, started)?;
            let found = induction.find(|context, table, search| search(context, table))?;
            let (table, best, frontier) = match found {
                Found::Exact(induced) => {
                    (std::borrow::Cow::Borrowed(&induction.table), induced.frontier.len() - 1, induced.frontier)
                }
                Found::Fitted(law) => (induction.table.as_reals(), law.best, law.frontier),
                Found::Clusters(_) | Found::Invariants(_) => unreachable!("a `Target` asks for one formula"),
            };
            let frontier = frontier.into_iter().map(|own| Formula {
                theory: function_text(&induction.context, &table, &own, table.target.name, &[]).1,
                formula: own.formula,
                sympy: own.sympy,
                latex: own.latex,
                size: own.size,
                error: own.error,
                exact: own.exact,
                fits: own.fits,
            });
            let frontier = frontier.collect_vec();
            Ok(Formulas { best: frontier[best].clone(), frontier, rows: table.rows() })
        })
    }
}

/// The column to find a formula for, and what that may be made of. Each is as the option of `induce` with that name.
#[derive(Clone)]
#[must_use]
pub struct Target(Inducing);

impl Target {
    /// The column with this header.
    pub fn column(header: impl Into<String>) -> Self {
        Target(Inducing { target: Some(header.into()), ..Inducing::default() })
    }

    /// The columns that the formula may use.
    pub fn inputs(self, headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Target(Inducing { inputs: headers.into_iter().map_into().collect(), ..self.0 })
    }

    /// Operators and constants in order of preference, such as `"add,mul,sqrt,const"`.
    pub fn primitives(mut self, list: impl Into<String>) -> Self {
        self.0.search.primitives = Some(list.into());
        self
    }

    /// Takes the numbers for 32-bit words, whose arithmetic wraps.
    pub fn words(mut self) -> Self {
        self.0.search.ty = Some(TypeName::U32);
        self
    }

    /// How far the formula may be from each target, as a share of it.
    pub fn tolerance(self, share: f64) -> Self {
        Target(Inducing { tolerance: Some(share), ..self.0 })
    }
}

/// What was found for a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Formulas {
    /// The simplest that fits; or if none does, the best trade of size against error.
    pub best: Formula,
    /// Smallest first, each closer than the last.
    pub frontier: Vec<Formula>,
    /// How many rows were used. Those with a missing cell are not.
    pub rows: usize,
}

/// A formula for a column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Formula {
    /// As an expression of the theory language.
    pub formula: String,
    /// The same, for SymPy.
    pub sympy: String,
    /// The same, in LaTeX.
    pub latex: String,
    /// The text of a `.theory` file, with the formula as a `fn` of the columns that it uses.
    pub theory: String,
    /// Its operators.
    pub size: usize,
    /// For `Real`s, the root mean square error over the target's standard deviation. Otherwise, the share of wrong rows.
    pub error: f64,
    /// Whether it meets every row but for floating-point rounding. That is no proof for other rows.
    pub exact: bool,
    /// Whether it meets every row within the tolerance.
    pub fits: bool,
}

impl Formula {
    /// Its theory, which can be compiled and given rows as situations.
    pub fn model(&self) -> Result<Model, Error> {
        Model::parse("<formula>", &self.theory)
    }
}
