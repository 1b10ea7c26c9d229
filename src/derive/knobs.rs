//! The numbers in versions that the search may tune, and the shortlist of a decision's options.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Choice, ChoiceId, Pick, SiteId, Table, Version, placeholder, placeholder_number};
use crate::rewrite::{Fresh, Knob, Step, is_keep, replaced};
use crate::syntax::{Assumption, Binary, Expr, Name, Op, Operator, Unary};
use crate::theory::Type;

/// What scripts call the rule that shortlists the decision's options, and its place.
pub const SHORTLIST: &str = "shortlist_options";
pub const OPTIONS: &str = "options";

/// What an option off the shortlist is worth, for better or worse.
const FAR: f64 = 1e300;

/// No count is tuned above this.
const MAX_COUNT: f64 = 1e6;

impl Version {
    /// The kind of number that can be tuned in it, and its value.
    pub fn knob(&self) -> Option<(Knob, f64)> {
        fn number(term: &Expr) -> Option<f64> {
            match term.op() {
                Op::Int(int) => Some(int as f64),
                Op::Real(bits) => Some(f64::from_bits(bits)),
                Op::Unary(Unary::Negate) => number(&term.args()[0]).map(|own| -own),
                _ => None,
            }
        }
        let step = self.step.as_ref()?;
        step.knob.zip(number(step.constant.as_ref()?))
    }

    /// Whether its child with this number only ranks cases for a shortlist.
    pub fn scouts_with(&self, child: usize) -> bool {
        let mut lists = self.template.subterms().filter(|part| part.args().iter().any(is_keep));
        let calls =
            |list: &Expr| list.args()[0].args()[0].subterms().any(|part| placeholder_number(part) == Some(child));
        self.assumes("SL") && lists.any(calls)
    }
}

/// Counts are whole, and weights have two significant digits.
fn written(knob: Knob, value: f64) -> Option<String> {
    match knob {
        _ if !value.is_finite() => None,
        Knob::Count => Some(value.round().clamp(1.0, MAX_COUNT).to_string()),
        Knob::Weight => Some(format!("{:?}", format!("{value:.1e}").parse::<f64>().ok()? + 0.0)),
    }
}

impl Table<'_> {
    /// The version that is this one with another number.
    pub fn retuned(&mut self, site: SiteId, pick: Pick, value: f64) -> Option<Pick> {
        let version = self.picked(site, pick)?;
        let (constant, ordinal) = (written(version.knob()?.0, value)?, version.variant + 1);
        let operator = Operator { constant: Some(constant), ordinal: Some(ordinal), ..self.operator(site, pick) };
        self.version_by(site, &operator).map(Pick::Version)
    }

    /// The version of a site that is this formula of its parameters.
    pub fn formula_version(&mut self, site: SiteId, formula: &Expr) -> Option<Pick> {
        let operator =
            Operator { rule: "fitted_formula".into(), constant: Some(formula.to_string()), ..Operator::default() };
        self.version_by(site, &operator).map(Pick::Version)
    }

    /// `root` with each count of sampled worlds multiplied by `factor`.
    pub fn with_more_samples(&mut self, root: ChoiceId, factor: f64) -> ChoiceId {
        let mut done = FxHashMap::default();
        // A choice is made after those below it.
        for id in self.all_below(root).into_iter().sorted() {
            let Choice { site, pick, children } = self.choice(id).clone();
            let count = self.picked(site, pick).filter(|version| version.assumes("MC")).and_then(Version::knob);
            let pick = count.and_then(|count| self.retuned(site, pick, count.1 * factor)).unwrap_or(pick);
            let children = children.iter().map(|child| done[child]).collect();
            done.insert(id, self.intern(Choice { site, pick, children }));
        }
        done[&root]
    }

    /// `dear` deciding among the one option in `keep` that `cheap` puts first. Neither may have a shortlist already.
    pub fn shortlisted(&mut self, dear: ChoiceId, cheap: ChoiceId, keep: usize) -> Option<ChoiceId> {
        let is_plain = |id| self.choice(id).pick == Pick::Version(0);
        let scout = *self.choice(cheap).children.last().filter(|_| is_plain(dear) && is_plain(cheap))?;
        let children = [&self.choice(dear).children[..], &[scout]].concat();
        let operator = Operator { rule: SHORTLIST.into(), constant: Some(keep.to_string()), ..Operator::default() };
        let pick = Pick::Version(self.version_by(Table::ROOT, &operator)?);
        Some(self.intern(Choice { site: Table::ROOT, pick, children }))
    }

    /// One option in `keep` is kept: a fixed number would cost nothing on small examples, and much on large ones. The
    /// decision still lists every option, so that examples and answers mean what they did.
    pub(super) fn shortlist(&self, keep: &Expr) -> Option<Version> {
        let (plain, maximises) = (&self.known_versions(Table::ROOT)[0], self.decision.maximises);
        let values = self.rewriter.theory.table_types(self.decision).1;
        if !(values.is_int() || *values == Type::Real) || !matches!(keep.op(), Op::Int(2..)) {
            return None;
        }
        let kept = Fresh::beyond([&plain.template])
            .outside(&self.site(Table::ROOT).0.parameters)
            .local(Name::new("shortlist"));
        let best = std::iter::successors(Some(&plain.template), |body| body.args().get(2)).last()?;
        let (value, clauses) = best.args()[0].args().iter().collect_tuple()?;
        let each = |value| Expr::new(Op::Generator, [value, clauses.clone()]);
        let scout = placeholder(plain.children.len(), value.args().iter().cloned());
        let count = Expr::builtin("sum", [each(Expr::leaf(Op::Int(1)))]);
        let share = Expr::builtin("ceil", [Expr::binary(Binary::Divide, count, keep.clone())]);
        let listing = best.with_args([each(scout), Expr::new(Op::Label(Name::new("keep")), [share])]);
        let is_kept = Expr::binary(Binary::In, clauses.args()[0].args()[0].clone(), kept.clone());
        let judged = Expr::new(Op::If, [is_kept, value.clone(), Expr::real(if maximises { -FAR } else { FAR })]);
        let result = Expr::new(Op::Let, [kept, listing, best.with_args([each(judged)])]);
        let template = replaced(&plain.template, best, &result);
        let sentence = format!("the best option is among the one in `{keep}` that a cheaper estimate puts first");
        let step = Step {
            rule: Name::new(SHORTLIST),
            assumption: Some(Assumption { family: Name::new("SL"), sentence }),
            unfolded: None,
            part: None,
            constant: Some(keep.clone()),
            knob: Some(Knob::Count),
            result,
        };
        let (mut children, mut places) = (plain.children.clone(), plain.places.clone());
        children.extend(plain.children.last());
        places.extend(plain.places.last().cloned());
        Some(Version { step: Some(step), children, places, ..Version::as_written(template) })
    }
}
