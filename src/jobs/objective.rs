//! Reads `--objective`, and works out what its episodes are.

use itertools::Itertools;

use super::{Examples, Model, Options};
use crate::Error;
use crate::eval::Machine;
use crate::learn::{Episodes, Objective};
use crate::syntax::{Binary, Diagnostic, Expr, Name, Op, Unary};
use crate::theory::{Inputs, Kind, Theory, Type};

/// The episodes of a random objective, unless it or `--samples` says; and of one that samples in some other way.
const WORLDS: u64 = 1000;
const SEEDS: usize = 16;
const MAX_EPISODES: u64 = 10_000_000;

fn is_query(theory: &Theory, expr: &Expr) -> bool {
    let name = match expr.op() {
        Op::Builtin(name) => name,
        Op::Name(name) if theory.symbol(name).is_none() => name,
        _ => return false,
    };
    matches!(name.as_str(), "prob" | "expect")
}

/// The one query that `expr` is linear in, and what `expr` is in each of its worlds. For `1 - prob(won)`: `1 - int(won)`.
fn in_each_world<'e>(theory: &Theory, expr: &'e Expr) -> Option<(&'e Expr, Expr)> {
    if is_query(theory, expr) {
        let is_chance = matches!(expr.op(), Op::Name(name) | Op::Builtin(name) if name.as_str() == "prob");
        let body = expr.args()[0].clone();
        return Some((expr, if is_chance { Expr::builtin("int", [body]) } else { body }));
    }
    let asks = |part: &Expr| part.subterms().any(|own| is_query(theory, own));
    let at = expr.args().iter().positions(asks).exactly_one().ok()?;
    let is_linear =
        matches!(expr.op(), Op::Unary(Unary::Negate) | Op::Binary(Binary::Add | Binary::Subtract | Binary::Multiply))
            || expr.op() == Op::Binary(Binary::Divide) && at == 0;
    let (query, inner) = is_linear.then(|| in_each_world(theory, &expr.args()[at]))??;
    let mut args = expr.args().to_vec();
    args[at] = inner;
    Some((query, expr.with_args(args)))
}

pub fn read(text: &str, file: Option<&Examples>, model: &mut Model, options: &Options) -> Result<Objective, Error> {
    let function = model.add_outcomes(text)?;
    let whole = &model.theory.function(function).body;
    let Kind::Query(asked) = &whole.kind else { unreachable!("it was added as one") };
    if !(asked.body.ty.is_int() || asked.body.ty == Type::Real) {
        let mistake =
            Diagnostic::new(asked.body.span, format!("an objective is a number, and this is a `{}`", asked.body.ty));
        return Err(model.error(mistake.hint("lower is better: count a failure with `int(failed)`")));
    }
    let is_random = !asked.givens.is_empty()
        || asked.body.own_parts().any(|part| matches!(part.kind, Kind::Instance(_) | Kind::Draw(_)));
    let written = model.parse_expression(&format!("expect({text})"))?;
    let written = Expr::at(written.span(), Op::Builtin(Name::new("expect")), written.args().to_vec());
    let written = if is_random { written } else { written.args()[0].clone() };

    let inputs = match file {
        Some(file) => file.examples.iter().map(|example| example.situation.inputs.clone()).collect(),
        None => vec![options.settings(model)?],
    };
    let is_count = |arg: &&Expr| matches!(arg.op(), Op::Label(_));
    let linear = in_each_world(&model.theory, &written);
    let own = linear.as_ref().and_then(|(query, _)| query.args().iter().find(is_count));
    let own = own.map(|label| count(&label.args()[0], model, &inputs[0], options)).transpose()?;
    let (outcome, episodes) = match linear.zip(own.or(options.samples).or(is_random.then_some(WORLDS))) {
        Some((_, count)) if count > MAX_EPISODES => {
            return Err(Diagnostic::unplaced(format!(
                "an objective may have {MAX_EPISODES} episodes, and this has {count}"
            ))
            .into());
        }
        Some(((query, body), count)) => {
            let givens = query.args().iter().filter(|arg| arg.op() == Op::Givens).cloned();
            (Expr::builtin("expect", std::iter::once(body).chain(givens)), Episodes::Worlds(count as usize))
        }
        None if model.theory.samples_in(function) => (written.clone(), Episodes::Seeds(SEEDS)),
        None => (written.clone(), Episodes::Plain),
    };
    Ok(Objective { outcome, episodes, inputs })
}

fn count(expr: &Expr, model: &mut Model, inputs: &Inputs, options: &Options) -> Result<u64, Error> {
    let function =
        model.theory.add_expression(expr, Vec::new(), None).map_err(|mut mistakes| model.error(mistakes.remove(0)))?;
    let value = Machine::new(&model.theory, None, options.limits()).evaluate(function, inputs);
    let count = value.map_err(|fault| model.error(fault.diagnostic))?.number();
    let mistake = || Diagnostic::new(expr.span(), format!("the number of samples is {count}, and must be at least 1"));
    if count >= 1.0 { Ok(count as u64) } else { Err(model.error(mistake())) }
}
