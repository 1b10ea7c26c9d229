//! Physical units, as far as their dimensions go. A fitted constant takes care of kilometres beside metres.

use std::collections::BTreeMap;

use pest::Parser;
use pest::iterators::Pair;

use crate::syntax::Diagnostic;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/unit.pest"]
struct UnitParser;

/// The most characters in a unit, which bounds its nesting too.
const LONGEST: usize = 100;

/// Units that stand for others. Any other symbol is a dimension of its own.
const DERIVED: [(&str, &str); 25] = [
    ("kg g lb Da", "g"),
    ("m ft in mi yd Å au AU ly pc", "m"),
    ("s sec min h hr d day days yr year years", "s"),
    ("K °C °F degC", "K"),
    ("A", "A"),
    ("mol", "mol"),
    ("rad sr deg °", "1"),
    ("Hz Bq rpm", "1/s"),
    ("N lbf dyn", "kg m/s2"),
    ("Pa bar atm psi mmHg Torr", "N/m2"),
    ("J eV cal erg Wh", "N m"),
    ("W hp", "J/s"),
    ("C Ah", "A s"),
    ("V", "W/A"),
    ("F", "C/V"),
    ("Ω ohm Ohm", "V/A"),
    ("S", "A/V"),
    ("Wb", "V s"),
    ("T", "Wb/m2"),
    ("H", "Wb/A"),
    ("L l gal", "m3"),
    ("ha", "m2"),
    ("M", "mol/m3"),
    ("mph kph knot", "m/s"),
    ("Gy Sv", "J/kg"),
];

const PREFIXES: &str = "PTGMkhdcmµμunpf";

const SUPERSCRIPTS: [(char, char); 11] = [
    ('⁰', '0'),
    ('¹', '1'),
    ('²', '2'),
    ('³', '3'),
    ('⁴', '4'),
    ('⁵', '5'),
    ('⁶', '6'),
    ('⁷', '7'),
    ('⁸', '8'),
    ('⁹', '9'),
    ('⁻', '-'),
];

/// The power of each dimension.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unit(pub BTreeMap<String, f64>);

impl Unit {
    pub fn parse(text: &str) -> Result<Unit, Diagnostic> {
        let lowered = |own: char| SUPERSCRIPTS.iter().find(|pair| pair.0 == own).map_or(own, |pair| pair.1);
        let plain: String = text.chars().map(lowered).collect();
        let parsed = (plain.len() <= LONGEST).then(|| UnitParser::parse(Rule::unit, &plain).ok()?.next()).flatten();
        let unit = parsed.map(Unit::of).filter(|unit| unit.0.values().all(|power| power.is_finite()));
        unit.ok_or_else(|| {
            Diagnostic::unplaced(format!("`{text}` is not a unit")).hint("write one as in `kg*m/s^2`, or `1` for none")
        })
    }

    fn of(pair: Pair<Rule>) -> Unit {
        let (rule, text, parts) = (pair.as_rule(), pair.as_str(), pair.into_inner());
        let (powers, units): (Vec<_>, Vec<_>) =
            parts.partition(|part| matches!(part.as_rule(), Rule::power | Rule::fraction));
        let power = if rule == Rule::over { -1.0 } else { powers.into_iter().map(number).product() };
        match rule {
            Rule::symbol => Unit::named(text),
            _ => units.into_iter().fold(Unit::default(), |unit, part| unit.times(&Unit::of(part), power)),
        }
    }

    fn named(symbol: &str) -> Unit {
        let meaning =
            |symbol: &str| DERIVED.iter().find(|row| row.0.split(' ').any(|own| own == symbol)).map(|row| row.1);
        match meaning(symbol).or_else(|| meaning(symbol.strip_prefix(|own| PREFIXES.contains(own))?)) {
            Some(other) if other != symbol => Unit::parse(other).expect("the table is well formed"),
            _ => Unit([(symbol.to_owned(), 1.0)].into()),
        }
    }

    /// Times a power of another.
    pub fn times(mut self, other: &Unit, power: f64) -> Unit {
        other.0.iter().for_each(|(name, own)| *self.0.entry(name.clone()).or_default() += own * power);
        self.0.retain(|_, power| power.abs() >= 1e-9 || power.is_nan());
        self
    }
}

fn number(pair: Pair<Rule>) -> f64 {
    match pair.as_rule() {
        Rule::fraction => pair.into_inner().map(number).reduce(|above, below| above / below).unwrap_or(f64::NAN),
        _ => pair.as_str().replace('−', "-").parse().unwrap_or(f64::NAN),
    }
}
