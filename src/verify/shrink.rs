//! Makes a failing case as small as it can be while it fails in the same way.

use itertools::Itertools;

use super::literal::literal;
use super::theories::COUNT;
use super::trial::{Case, Claim, Difference, Trials, claims};
use super::values::Setting;
use crate::rewrite::{Rule, replaced};
use crate::syntax::{Expr, Name, Op};
use crate::theory::Value;

/// The most smaller cases that are tried.
const MAX_TRIES: usize = 3000;

#[derive(Clone)]
pub struct Failure {
    pub case: Case,
    pub arguments: Vec<Value>,
    /// Which of the generated theories.
    pub theory: usize,
    pub setting: Setting,
    pub claim: Claim,
    /// `None` if a variable has escaped, so that the right side cannot be run.
    pub difference: Option<Difference>,
}

pub struct Shrinker<'s, 't> {
    pub trials: &'s mut Trials<'t>,
    pub rule: &'s Rule,
    /// Simplest first.
    pub variables: &'s [Name],
}

impl Shrinker<'_, '_> {
    pub fn shrink(&mut self, mut failure: Failure, settings: &[Setting]) -> Failure {
        let (mut tries, mut position, mut since_change) = (0, 0, 0);
        loop {
            let whole = Expr::new(Op::List, [failure.case.left.clone(), failure.case.givens.clone()]);
            let parts = whole.subterms().skip(1).unique().collect_vec();
            if since_change >= parts.len() || tries > MAX_TRIES {
                break;
            }
            let part = parts[position % parts.len()];
            let smaller = self.replacements(part, &failure).into_iter().find_map(|new| {
                tries += 1;
                self.retry(with_terms(&failure, &replaced(&whole, part, &new)))
            });
            match smaller {
                Some(smaller) => (failure, since_change) = (smaller, 0),
                None => (position, since_change) = (position + 1, since_change + 1),
            }
        }
        let mut simplest_first = settings.iter().sorted_by_cached_key(|own| own.size());
        let in_setting = |setting: &Setting| self.retry(Failure { setting: setting.clone(), ..failure.clone() });
        failure = simplest_first.find_map(in_setting).unwrap_or(failure);
        (0..COUNT).find_map(|theory| self.retry(Failure { theory, ..failure.clone() })).unwrap_or(failure)
    }

    /// Lighter terms that might stand for `part`, lightest first.
    fn replacements(&mut self, part: &Expr, failure: &Failure) -> Vec<Expr> {
        let (theory, args) = (&*self.trials.theory(failure.theory), part.args());
        if let Some(at) = failure.case.parameters.iter().position(|parameter| parameter.0 == part.op()) {
            return vec![literal(theory, &failure.arguments[at], &failure.case.parameters[at].1)];
        }
        let mut options = Vec::new();
        if matches!(part.op(), Op::Givens | Op::Clauses | Op::List) || part.is_builtin("facts") {
            let shorter = args.iter().cloned().combinations(args.len().saturating_sub(1));
            let starts_well =
                |rest: &Vec<Expr>| part.op() != Op::Clauses || rest.first().is_some_and(|first| first.op() == Op::For);
            options.extend(shorter.filter(starts_well).map(|rest| part.with_args(rest)));
        }
        let is_structure = |term: &Expr| {
            matches!(term.op(), Op::Givens | Op::Clauses | Op::For | Op::Filter | Op::Label(_) | Op::Generator)
        };
        let is_bound = matches!(part.op(), Op::Local(..));
        if !is_structure(part) && !is_bound {
            let small = [Op::Bool(false), Op::Bool(true), Op::Int(0), Op::Int(1), Op::Int(-1), Op::Int(2), Op::List];
            let nearer = match part.op() {
                Op::Int(int) => vec![Op::Int(int / 2), Op::Int(int - int.signum())],
                _ => [0.0, 1.0, 0.5, -0.5].map(|number: f64| Op::Real(number.to_bits())).into(),
            };
            let variables = self.variables.iter().take(3).map(|&name| Op::Name(name));
            options.extend(small.into_iter().chain(nearer).chain(variables).map(Expr::leaf));
            options.extend(part.subterms().skip(1).filter(|inner| !is_structure(inner)).cloned());
        }
        let weight = |term: &Expr| term.subterms().map(|inner| self.weight(inner.op())).sum::<u64>();
        options.into_iter().filter(|new| weight(new) < weight(part)).unique().sorted_by_cached_key(weight).collect()
    }

    fn weight(&self, op: Op) -> u64 {
        match op {
            Op::Bool(truth) => 1 + u64::from(truth),
            Op::Int(int) => {
                1 + u64::from(int < 0) + int.unsigned_abs().min(8) as u64 + u64::from(int.unsigned_abs().max(1).ilog2())
            }
            Op::Real(bits) => 4 + f64::from_bits(bits).to_string().len() as u64,
            Op::Name(name) => {
                14 + self.variables.iter().position(|own| *own == name).unwrap_or(self.variables.len()) as u64
            }
            _ => 14,
        }
    }

    /// `failure` with its claim and difference worked out anew, if it still fails as it did.
    fn retry(&mut self, failure: Failure) -> Option<Failure> {
        let Failure { case, arguments, theory, setting, difference, .. } = &failure;
        let found = claims(self.trials.theory(*theory), self.rule, case)?;
        let still_fails = |claim: Claim| {
            let Some(before) = difference else { return claim.escaped().map(|_| (claim, None)) };
            let after = self.trials.refutation(*theory, setting, (case, &claim), arguments)?;
            (after.right.is_ok() == before.right.is_ok()).then_some((claim, Some(after)))
        };
        let (claim, difference) = found.into_iter().find_map(still_fails)?;
        Some(Failure { claim, difference, ..failure })
    }
}

/// `failure` with the left side and the givens of `whole`, and only the parameters that those use.
fn with_terms(failure: &Failure, whole: &Expr) -> Failure {
    let (free, case) = (whole.free(), &failure.case);
    let used =
        case.parameters.iter().cloned().zip(failure.arguments.iter().cloned()).filter(|own| free.contains(&own.0.0));
    let (parameters, arguments) = used.unzip();
    let case = Case { left: whole.args()[0].clone(), givens: whole.args()[1].clone(), parameters, ..*case };
    Failure { case, arguments, ..failure.clone() }
}
