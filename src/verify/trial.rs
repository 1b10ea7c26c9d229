//! Applies a rule to one case, and runs the two sides.

use itertools::Itertools;

use super::Verifier;
use super::compare::close;
use super::rounding::{Disturbance, with_opaque_numbers};
use super::stock::Stock;
use super::theories::COUNT;
use super::values::Setting;
use crate::eval::{Cause, Limits, Machine};
use crate::rewrite::{Goal, Rewriter, Rule, Rules, Stated, is_draw};
use crate::syntax::{Expr, Item, Name, Op};
use crate::theory::{FunctionId, Theory, Type, Value};

/// What one side may take. Beyond that a case shows nothing.
pub const MAX_TICKS: u64 = 150_000;
const MAX_MEMORY: u64 = 16 << 20;

/// A term for a rule to be applied to.
#[derive(Clone)]
pub struct Case {
    pub left: Expr,
    /// The givens of the query that it stands in, if it is random.
    pub givens: Expr,
    pub parameters: Vec<(Op, Type)>,
    /// What conditions may ask about how the goal came up.
    pub named: bool,
    pub scripted: bool,
}

/// What a rule says of a case: that these two are equal.
#[derive(Clone)]
pub struct Claim {
    pub left: Expr,
    pub right: Expr,
    /// Whether they are compared world by world.
    pub is_random: bool,
}

impl Claim {
    /// A variable that the left side binds, and the right side leaves free.
    pub fn escaped(&self) -> Option<Op> {
        let free = self.right.free().into_iter().filter(|op| matches!(op, Op::Local(..)));
        free.into_iter().find(|local| !self.left.free().contains(local))
    }
}

/// A claim's sides as functions of a theory. If it is random, the second gives the outcomes of the pair.
pub struct Sides {
    left: FunctionId,
    right: FunctionId,
    is_random: bool,
    /// The types of the two, if the right's cannot stand for the left's.
    pub misfit: Option<(Type, Type)>,
}

#[derive(Clone)]
pub struct Difference {
    pub left: (Value, Type),
    pub right: Result<(Value, Type), String>,
}

pub enum Outcome {
    Agree,
    Differ(Difference),
    /// The left side has none, or the right only overflows.
    NoValue,
    TooCostly,
}

impl Outcome {
    fn difference(self) -> Option<Difference> {
        if let Outcome::Differ(difference) = self { Some(difference) } else { None }
    }
}

/// The theories that one rule is tested in. Each is made when it is first needed.
pub struct Trials<'t> {
    verifier: &'t Verifier<'t>,
    /// The user's items, if the rule names any.
    pub own: Vec<Item>,
    theories: [Option<Theory>; COUNT],
    disturbed: [Option<(Theory, Disturbance)>; COUNT],
    /// Whether made-up `Real`s are nudged.
    nudges: bool,
    pub limits: Limits,
}

impl<'t> Trials<'t> {
    /// `None` if the user's items do not go with the generated ones.
    pub fn new(verifier: &'t Verifier<'t>, stated: &Stated) -> Option<Self> {
        let own = Stock::own_items(verifier.subject, stated);
        // The generated theories have few worlds, and it is quickest to visit those one by one.
        let (enumerate, nudges) = (!Stock::needs_own_variables(&own, stated), Stock::needs_nudges(&own, stated));
        let stop = verifier.stop.clone();
        let limits = Limits { ticks: MAX_TICKS, memory: MAX_MEMORY, enumerate, stop, ..Limits::default() };
        let mut trials =
            Trials { verifier, own, theories: Default::default(), disturbed: Default::default(), nudges, limits };
        trials.theories[0] = Some(verifier.generated.theory(0, &trials.own)?);
        Some(trials)
    }

    pub fn theory(&mut self, number: usize) -> &mut Theory {
        let make = || self.verifier.generated.theory(number, &self.own).expect("they are alike, and the first passed");
        self.theories[number].get_or_insert_with(make)
    }

    /// How a claim fails with these arguments, unless rounding is to blame.
    pub fn refutation(
        &mut self,
        number: usize,
        setting: &Setting,
        (case, claim): (&Case, &Claim),
        arguments: &[Value],
    ) -> Option<Difference> {
        let limits = self.limits.clone();
        let plain = briefly(self.theory(number), |theory| {
            let sides = add_sides(theory, case, claim).ok()?;
            run(&mut Machine::new(theory, None, limits), &sides, setting, arguments).0.difference()
        })?;
        let again = self.when_disturbed(number, setting, (case, claim), arguments)?;
        let stands = match (&plain.right, &again.right) {
            (Ok(first), Ok(second)) => close(&first.0, &second.0, &first.1),
            (first, second) => first.is_err() && second.is_err(),
        };
        (stands && close(&plain.left.0, &again.left.0, &plain.left.1)).then_some(plain)
    }

    /// How a claim fails with other rounding.
    fn when_disturbed(
        &mut self,
        number: usize,
        setting: &Setting,
        (case, claim): (&Case, &Claim),
        arguments: &[Value],
    ) -> Option<Difference> {
        let generated = &self.verifier.generated;
        if self.disturbed[number].is_none() {
            let mut theory = generated.theory(number, &self.own)?;
            self.disturbed[number] =
                Disturbance::of(&mut theory, &generated.helpers, self.nudges).map(|own| (theory, own));
        }
        let (theory, disturbance) = self.disturbed[number].as_mut()?;
        let (left, right) = (with_opaque_numbers(&claim.left), with_opaque_numbers(&claim.right));
        // The disturbance takes ticks of its own.
        let limits = Limits { ticks: 20 * self.limits.ticks, ..self.limits.clone() };
        briefly(theory, |theory| {
            let sides = add_sides(theory, case, &Claim { left, right, ..*claim }).ok()?;
            let mut left = theory.function(sides.left).body.clone();
            disturbance.confine(&mut left, theory);
            theory.functions[sides.left.0].body = left;
            [sides.left, sides.right].iter().for_each(|id| disturbance.disturb(&mut theory.functions[id.0].body));
            run(&mut Machine::new(theory, None, limits), &sides, setting, arguments).0.difference()
        })
    }
}

/// Does `work`, and takes away the functions that it added.
pub fn briefly<T>(theory: &mut Theory, work: impl FnOnce(&mut Theory) -> T) -> T {
    let (count, result) = (theory.functions.len(), work(theory));
    theory.functions.truncate(count);
    result
}

/// What the matcher makes of a case. `None` if the case is ill typed.
pub fn claims(theory: &mut Theory, rule: &Rule, case: &Case) -> Option<Vec<Claim>> {
    theory.check_term(&case.left, &case.parameters)?;
    let asked = |side: &Expr| Expr::builtin("outcomes", [side.clone(), case.givens.clone()]);
    let goal = Goal { named: case.named, scripted: case.scripted, ..Goal::new(&case.left, &case.parameters) };
    Rewriter::including(&asked(&case.left), theory, &Rules::default(), |rewriter| {
        let claim = |right: Expr| match is_draw(&case.left) {
            true => Claim { left: asked(&case.left), right: asked(&right), is_random: false },
            false => {
                let is_random = !rewriter.is_fixed(&case.left) || !rewriter.is_fixed(&right);
                Claim { left: case.left.clone(), right, is_random }
            }
        };
        Some(rewriter.results(rule, goal).into_iter().map(|step| claim(step.result)).collect())
    })
}

/// Fails with what the checker says, if the sides cannot be compared.
pub fn add_sides(theory: &mut Theory, case: &Case, claim: &Claim) -> Result<Sides, String> {
    let name = |local: Op| if let Op::Local(name, _) = local { name } else { Name::new("") };
    let parameters = case.parameters.iter().map(|(local, ty)| (name(*local), ty.clone())).collect_vec();
    let add = |theory: &mut Theory, body: Expr, hint: Option<&Type>| {
        let body = if claim.is_random { Expr::builtin("outcomes", [body, case.givens.clone()]) } else { body };
        let bind = |body, (local, _): &(Op, Type)| {
            Expr::new(Op::Let, [Expr::leaf(*local), Expr::leaf(Op::Name(name(*local))), body])
        };
        let id = theory.add_expression(&case.parameters.iter().fold(body, bind), parameters.clone(), hint);
        id.map(|id| (id, theory.function(id).result.clone())).map_err(|mut mistakes| mistakes.remove(0).message)
    };
    let (left, wanted) = add(theory, claim.left.clone(), None)?;
    if claim.is_random {
        let (right, pairs) = add(theory, Expr::new(Op::List, [claim.left.clone(), claim.right.clone()]), None)?;
        let types = wanted.outcome().zip(pairs.outcome().map(Type::element));
        let misfit = types.filter(|(wanted, got)| got.conversion_to(wanted).is_none());
        return Ok(Sides { left, right, is_random: true, misfit: misfit.map(|(a, b)| (a.clone(), b.clone())) });
    }
    let (right, got) = add(theory, claim.right.clone(), Some(&wanted))?;
    wanted.join(&got).ok_or_else(|| format!("expected `{wanted}`, found `{got}`"))?;
    Ok(Sides { left, right, is_random: false, misfit: got.conversion_to(&wanted).is_none().then_some((wanted, got)) })
}

/// The outcome, and the ticks that it took.
pub fn run(machine: &mut Machine, sides: &Sides, setting: &Setting, arguments: &[Value]) -> (Outcome, u64) {
    let (theory, mut ticks) = (machine.theory(), 0);
    let mut side = |id| {
        let value = machine.apply_function(id, &setting.inputs, arguments);
        ticks += machine.clock().iter().sum::<u64>();
        let ty = &theory.function(id).result;
        value
            .map(|value| (value, ty))
            .map_err(|fault| matches!(fault.cause, Cause::Mistake | Cause::NoRange).then_some(fault.diagnostic.message))
    };
    let owned = |(value, ty): (&Value, &Type)| (value.clone(), ty.clone());
    let outcome = match side(sides.left).map(|left| (left, side(sides.right))) {
        Err(None) | Ok((_, Err(None))) => Outcome::TooCostly,
        Err(Some(_)) => Outcome::NoValue,
        Ok((_, Err(Some(message)))) if is_overflow(&message) => Outcome::NoValue,
        Ok(((left, ty), Err(Some(message)))) => {
            Outcome::Differ(Difference { left: (left, ty.clone()), right: Err(message) })
        }
        Ok(((left, wanted), Ok((right, got)))) => {
            let pairs = match got.outcome().filter(|_| sides.is_random).map(Type::element) {
                None => vec![((&left, wanted), (&right, got))],
                Some(ty) => {
                    let pairs = right.parts().iter().map(|outcome| outcome.parts()[0].parts());
                    pairs.map(|pair| ((&pair[0], ty), (&pair[1], ty))).collect()
                }
            };
            let unequal = pairs.into_iter().find(|(left, right)| !close(left.0, right.0, left.1));
            unequal.map_or(Outcome::Agree, |(left, right)| {
                Outcome::Differ(Difference { left: owned(left), right: Ok(owned(right)) })
            })
        }
    };
    (outcome, ticks)
}

/// Whether a fault's message says only that a number was too large.
fn is_overflow(message: &str) -> bool {
    let Some(operation) = message.strip_suffix(" is not a finite number") else {
        return message.starts_with("overflow");
    };
    match operation.split_once(" ** ").map(|(base, exponent)| (base.parse::<f64>(), exponent.parse::<f64>())) {
        Some((Ok(base), Ok(exponent))) => base > 0.0 || base < 0.0 && exponent.fract() == 0.0,
        _ => !["sqrt", "log", "asin", "acos"].iter().any(|partial| operation.starts_with(partial)),
    }
}
