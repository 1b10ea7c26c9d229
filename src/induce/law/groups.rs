//! Dimensional analysis. By Buckingham's theorem, a law that respects the units is one monomial with those of the target,
//! times a function of dimensionless monomials. Searching among those alone prunes all else.

use itertools::Itertools;

use super::fit::lanes::rms;
use super::fit::{Basis, Data};
use super::form::{Base, Number, Product};
use super::search::monomials;
use super::unit::Unit;
use crate::induce::Table;
use crate::syntax::Diagnostic;

/// How many of the cheapest monomials are looked among, before linear algebra supplies the rest.
const CHOICE: usize = 4000;

pub struct Groups {
    pub columns: Vec<Product>,
    /// What the law is multiplied by.
    pub carrier: Product,
}

impl Groups {
    pub fn plain(columns: usize) -> Groups {
        Groups { columns: (0..columns).map(|column| Base::Column(column).into()).collect(), carrier: Product::one() }
    }

    /// `units` has that of each column, and then the target's.
    pub fn dimensionless(units: &[Unit], data: &Data, table: &Table) -> Result<Groups, Diagnostic> {
        let (count, dimensions) =
            (data.columns.len(), units.iter().flat_map(|unit| unit.0.keys()).unique().collect_vec());
        let vector = |unit: &Unit| {
            dimensions.iter().map(|&name| unit.0.get(name).copied().unwrap_or(0.0)).chain([0.0]).collect_vec()
        };
        let unit_of = |form: &Product| {
            let factors = form.factors.iter().filter_map(|factor| Some((factor.base.column()?, factor.power.value)));
            factors.fold(Unit::default(), |unit, (column, power)| unit.times(&units[column], power))
        };
        // Columns with no zero come first, so that they are the ones divided by.
        let order = (0..count)
            .sorted_by_key(|&column| (data.columns[column].contains(&0.0), !data.positive[column]))
            .collect_vec();
        let basis = Basis::of(order.iter().map(|&column| vector(&units[column])));
        let with_units_of = |unit: &Unit| {
            let powers = order.iter().zip(basis.solve(&vector(unit))).filter(|own| own.1.abs() > 1e-9);
            let factor = |(&column, power): (&usize, f64)| {
                Base::Column(column).raised_to(Number::near(power, 1e-9).unwrap_or(Number::free(power)))
            };
            powers.map(factor).fold(Product::one(), Product::times)
        };
        let (wanted, cheapest) = (&units[count], monomials(data, &data.prices, CHOICE));
        if rms(&basis.remainder(&vector(wanted))) > 1e-9 {
            let message =
                format!("no product of powers of the other columns has the units of `{}`", table.target.header);
            return Err(Diagnostic::unplaced(message)
                .hint("if the law needs a constant that has units, add it as a column, or leave out `--units`"));
        }
        let cheapest = || std::iter::once(Product::one()).chain(cheapest.iter().map(|argument| argument.form.clone()));
        let has = |form: &Product, unit: &Unit| unit_of(form).times(unit, -1.0).0.is_empty();
        let suits = |form: &Product| has(form, wanted) && !data.values(form).contains(&0.0);
        let carrier = cheapest().find(suits).unwrap_or_else(|| with_units_of(wanted));
        let solved = (0..count)
            .map(|column| with_units_of(&units[column]).reciprocal().times(Base::Column(column).into()).normal());
        let powers = |form: &Product| (0..count).map(|column| form.power_of(&Base::Column(column)).value).collect_vec();
        let mut independent = Basis::default();
        let groups = cheapest().filter(|form| has(form, &Unit::default())).chain(solved);
        Ok(Groups { columns: groups.filter(|form| independent.push(powers(form))).collect(), carrier })
    }
}
