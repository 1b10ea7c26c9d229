//! A failure as a theory that stands alone, whose one test fails.

use itertools::Itertools;
use serde::Serialize;

use super::literal::literal;
use super::shrink::Failure;
use super::theories::{names_in, needed};
use crate::rewrite::present;
use crate::syntax::{Expr, Item, ItemKind, Name, Op, print_items};
use crate::theory::{Theory, Type, Value};

#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    pub left: String,
    pub right: String,
    /// If a side is random, these are its values in a world where they differ.
    pub left_value: Option<String>,
    pub right_value: Option<String>,
    /// Why the right side has no value.
    pub error: Option<String>,
    pub theory: String,
    /// Whether that gives the user's inputs other values than their defaults.
    #[serde(skip)]
    pub sets_inputs: bool,
}

/// Terms as a person would write them, with the same names for the parameters in all.
pub fn shown<const N: usize>(theory: &Theory, parameters: &[(Op, Type)], terms: [&Expr; N]) -> (Vec<Expr>, [Expr; N]) {
    let locals = parameters.iter().map(|parameter| parameter.0).collect_vec();
    let (names, all) =
        present(&locals, &Expr::new(Op::List, terms.map(Expr::clone)), &|name| theory.symbol(name).is_some());
    (names, std::array::from_fn(|at| all.args()[at].clone()))
}

impl Counterexample {
    pub fn new(name: Name, failure: &Failure, theory: &Theory) -> Self {
        let Failure { case, claim, difference, setting, .. } = failure;
        let written = |value: &Value, ty: &Type| shown(theory, &[], [&literal(theory, value, ty)]).1[0].clone();
        let (names, [left, right, givens]) = shown(theory, &case.parameters, [&claim.left, &claim.right, &case.givens]);
        let (mut uses, mut lines) = (Vec::new(), Vec::new());
        for (name, (_, ty), value) in itertools::izip!(&names, &case.parameters, &failure.arguments) {
            let value = written(value, ty);
            uses.extend(ty.written().exprs().into_iter().chain([&value]).flat_map(names_in));
            lines.push(format!("const {name}: {} = {value}", ty.written()));
        }
        uses.extend(
            [&claim.left, &claim.right].into_iter().chain(claim.is_random.then_some(&givens)).flat_map(names_in),
        );

        let (mut items, mut sets_inputs) = (needed(&theory.items, uses).into_iter().cloned().collect_vec(), false);
        for Item { kind, .. } in &mut items {
            if let ItemKind::Definition(definition) = kind
                && let Some((_, value)) = setting.inputs.iter().find(|input| input.0 == definition.name)
                && let Some(input) = theory.inputs().find(|input| input.name == definition.name)
            {
                (definition.body, sets_inputs) = (Some(written(value, &input.ty)), true);
            }
        }

        let show = |(value, ty): &(Value, Type)| theory.show(value, ty);
        let left_value = difference.as_ref().map(|own| show(&own.left));
        let right_value = difference.as_ref().and_then(|own| own.right.as_ref().ok().map(show));
        let error = difference.as_ref().and_then(|own| own.right.clone().err());
        let [first, second] =
            ["left", "right"].map(|side| Name::new(side).avoiding(|name| theory.symbol(name).is_some()));
        let (keyword, place) = match (claim.is_random, &right_value) {
            (true, Some(_)) => ("random", " in one world"),
            (true, None) => ("random", ""),
            (false, _) => ("const", ""),
        };
        let remark =
            |value: &Option<String>| value.as_ref().map(|value| format!("  # {value}{place}")).unwrap_or_default();
        lines.push(format!("{keyword} {first} = {left}{}", remark(&left_value)));
        // A bare number would not be a word.
        let ty = difference.as_ref().map(|own| &own.left.1);
        let declared = ty.filter(|ty| ty.is_word()).map(|ty| format!(": {ty}")).unwrap_or_default();
        lines.push(format!("{keyword} {second}{declared} = {right}{}", remark(&right_value.clone().or(error.clone()))));
        let equal = format!("{first} {} {second}", if ty == Some(&Type::Real) { "~=" } else { "==" });
        let givens = if givens.args().is_empty() { String::new() } else { format!(" {givens}") };
        let prob = if theory.symbol(Name::new("prob")).is_some() { "builtin.prob" } else { "prob" };
        let test = if claim.is_random { format!("{prob}({equal}{givens}) ~= 1") } else { equal };
        lines.extend(ty.is_none_or(Type::is_ordered).then(|| format!("test \"{name}\": {test}")));

        let theory =
            print_items(&items).lines().filter(|line| !line.is_empty()).map(String::from).chain(lines).join("\n")
                + "\n";
        Counterexample {
            left: left.to_string(),
            right: right.to_string(),
            left_value,
            right_value,
            error,
            theory,
            sets_inputs,
        }
    }
}
