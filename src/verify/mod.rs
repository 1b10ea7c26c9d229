//! Tests rules, and `also` definitions, by looking for a counterexample.
//!
//! Nothing here knows any rule or condition. A left side's holes are filled with made-up terms that the checker
//! accepts, the real matcher says what the rule makes of that, and the interpreter runs both.
//!
//! For `prob(?a and ?b given ?g) => prob(?a given ?g) * prob(?b given ?g)`, one case is
//! `prob(wet and die > m given coin := true)`, in a generated theory where `wet` depends on `die`. With `m` at 1 the
//! sides differ, and still do when rounding is disturbed. The case then shrinks to `prob(coin and coin)`.
//!
//! A rule that passes has been tested, not proved.

mod also;
mod compare;
mod counterexample;
mod forms;
mod holes;
mod literal;
mod report;
mod rounding;
mod search;
mod shrink;
mod stock;
mod terms;
mod theories;
mod trial;
mod values;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;

pub use also::has_alternatives;
pub use compare::close;
pub use counterexample::Counterexample;
pub use literal::literal;
pub use report::{Kind, Report, Verdict};

use self::theories::Generated;
use crate::eval::with_stack;
use crate::rewrite::Stated;
use crate::theory::Theory;

pub struct Verifier<'v> {
    /// The theory whose names the rules may use.
    subject: Option<&'v Theory>,
    generated: Generated,
    seed: u64,
    stop: Arc<AtomicBool>,
}

impl<'v> Verifier<'v> {
    pub fn new(subject: Option<&'v Theory>, seed: u64, stop: Arc<AtomicBool>) -> Self {
        Verifier { subject, generated: Generated::new(subject, seed), seed, stop }
    }

    /// Of an `assume`, it is asked only whether it can apply.
    pub fn rule(&self, stated: &Stated) -> Report {
        let kind = if stated.item.assumption.is_some() { Kind::Assume } else { Kind::Rule };
        with_stack(|| search::test(self, stated, kind))
    }

    pub fn rules(&self, stated: &[Stated]) -> Vec<Report> {
        stated.par_iter().with_max_len(1).map(|stated| self.rule(stated)).collect()
    }

    /// One report for each `also` of the theory.
    pub fn alternatives(&self) -> Vec<Report> {
        let rules = self.subject.map(also::as_rules).unwrap_or_default();
        let stated: Vec<_> = rules.iter().flat_map(|rules| rules.added()).collect();
        stated.par_iter().map(|stated| with_stack(|| search::test(self, stated, Kind::Also))).collect()
    }
}
