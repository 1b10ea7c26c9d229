//! What a search for formulas can be told. The comments on the fields are the command line's help.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};

use super::options::bound;
use crate::induce::Order;
use crate::theory::Type;

/// A column and its unit. `None` says only that the table's own units are to be used.
pub type NamedUnit = Option<(String, String)>;

#[derive(Args, Clone, Default)]
pub struct SearchOptions {
    /// The type of the numbers [default: the narrowest that suits]
    #[arg(long = "type", value_name = "TYPE", value_enum)]
    pub ty: Option<TypeName>,
    /// Operators and constants in order of preference, such as and,or,shl,0,1,31
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub primitives: Option<String>,
    /// The most operators, or with --order depth the most levels
    #[arg(long, value_name = "N", alias = "max-depth")]
    pub max_size: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TypeName {
    Real,
    Int,
    Bool,
    U32,
    U64,
}

impl From<TypeName> for Type {
    fn from(name: TypeName) -> Self {
        match name {
            TypeName::Real => Type::Real,
            TypeName::Int => Type::Int,
            TypeName::Bool => Type::Bool,
            TypeName::U32 => Type::U32,
            TypeName::U64 => Type::U64,
        }
    }
}

#[derive(Args, Clone, Default)]
pub struct Inducing {
    /// The column to find a formula for [default: none, to find invariants]
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// The columns that it may use [default: all the others]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub inputs: Vec<String>,
    /// The column that has the standard deviation of each target
    #[arg(long, value_name = "COLUMN", requires = "target", alias = "sigma")]
    pub uncertainty: Option<String>,
    /// The units that answers must respect, such as v=m/s,t=s; or `headers` for those in the table
    #[arg(long, value_name = "NAME=UNIT,...", value_delimiter = ',', value_parser = named_unit, conflicts_with_all = ["pseudo", "formula"])]
    pub units: Vec<NamedUnit>,
    /// Fit just the constants of this formula: its names that are not columns
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, requires = "target")]
    pub formula: Option<String>,
    /// First guesses for those constants [default: many are tried]
    #[arg(long, value_name = "NAME=NUMBER,...", value_delimiter = ',', value_parser = guess, requires = "formula")]
    pub start: Vec<(String, f64)>,
    /// Sort the rows into clusters that each follow a formula of their own
    #[arg(long, requires = "target", conflicts_with = "formula")]
    pub clusters: bool,
    /// Columns of intermediate results, in order: the answer is a straight-line program
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub steps: Vec<String>,
    #[command(flatten)]
    pub search: SearchOptions,
    /// An expression of the columns that counts as one of them
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub pseudo: Vec<String>,
    /// How far a Real may be from its target, as a share of it [default: what its digits show]
    #[arg(long, value_name = "T", value_parser = bound)]
    pub tolerance: Option<f64>,
    /// What "simplest" means
    #[arg(long, value_enum, default_value_t = OrderName::Size)]
    pub order: OrderName,
    /// The rows, from 1, that classes are keyed on at first [default: the search chooses]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub key_rows: Vec<NonZeroUsize>,
    /// Ask for the most useful further examples, until one formula is left
    #[arg(long, conflicts_with = "steps")]
    pub ask: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum OrderName {
    /// The fewest operators
    #[default]
    Size,
    /// The fewest levels of operators
    Depth,
}

impl From<OrderName> for Order {
    fn from(name: OrderName) -> Self {
        if let OrderName::Size = name { Order::Size } else { Order::Depth }
    }
}

fn named_unit(text: &str) -> Result<NamedUnit, String> {
    match text.rsplit_once('=') {
        Some((name, unit)) => Ok(Some((name.trim().into(), unit.trim().into()))),
        None if text == "headers" => Ok(None),
        None => Err("write NAME=UNIT, as in `v=m/s`, or `headers`".into()),
    }
}

fn guess(text: &str) -> Result<(String, f64), String> {
    let guess =
        text.split_once('=').and_then(|(name, number)| Some((name.trim().into(), number.trim().parse::<f64>().ok()?)));
    guess.filter(|own| own.1.is_finite()).ok_or_else(|| "write NAME=NUMBER, as in `k=0.1`".into())
}
