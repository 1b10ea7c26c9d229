//! Tracing (Figure 3.1 of the equal-value thesis): from a term of originals to the other terms of its group.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bank::{Bank, Member, Origin};
use crate::induce::domain::Domain;
use crate::induce::grammar::Term;
use crate::induce::space::Values;

/// A term that meets the goal on the key rows, with classes of the bank as its parts.
#[derive(Clone, Debug)]
pub enum Hit {
    Class(Member),
    Apply(usize, Vec<Hit>),
}

impl Hit {
    pub fn original<D: Domain>(&self, bank: &Bank<D>) -> Term {
        match self {
            Hit::Class(class) => bank.term(*class),
            Hit::Apply(operator, operands) => {
                Term::Apply(*operator, operands.iter().map(|operand| operand.original(bank)).collect())
            }
        }
    }
}

pub type Form<V> = (Term, Values<V>);
type Forms<V> = Rc<Vec<Form<V>>>;

pub struct Tracer<'r, D: Domain> {
    bank: &'r Bank<'r, D>,
    /// The rows that forms are evaluated on.
    rows: &'r [usize],
    /// Whether forms that have the same values on those rows are all kept, and not only the first.
    every: bool,
    /// The most forms that are tried for one class or one hit.
    most: usize,
    known: FxHashMap<Member, Forms<D::Value>>,
    /// How many forms have been evaluated, and whether any were left untried.
    pub work: u64,
    pub cut_short: bool,
}

impl<'r, D: Domain> Tracer<'r, D> {
    pub fn new(bank: &'r Bank<'r, D>, rows: &'r [usize], every: bool, most: usize) -> Self {
        Tracer { bank, rows, every, most, known: FxHashMap::default(), work: 0, cut_short: false }
    }

    /// The first form is the hit's original.
    pub fn trace(&mut self, hit: &Hit) -> Forms<D::Value> {
        match hit {
            Hit::Class(class) => self.class(*class),
            Hit::Apply(operator, operands) => {
                let operands = operands.iter().map(|operand| self.trace(operand)).collect_vec();
                let mut forms = Vec::new();
                self.combine(*operator, &operands, &mut forms);
                self.distinct(forms)
            }
        }
    }

    fn class(&mut self, class: Member) -> Forms<D::Value> {
        if let Some(forms) = self.known.get(&class) {
            return forms.clone();
        }
        let (bank, mut forms) = (self.bank, Vec::new());
        for member in bank.members(class) {
            if forms.len() >= self.most {
                self.cut_short = true;
                break;
            }
            match bank.origin(member) {
                Origin::Leaf(leaf) => forms.push((leaf.clone(), bank.space.evaluate(leaf, self.rows))),
                Origin::Apply(operator, operands) => {
                    let operands = operands.into_iter().map(|operand| self.class(operand)).collect_vec();
                    self.combine(operator, &operands, &mut forms);
                }
            }
        }
        let forms = self.distinct(forms);
        self.known.insert(class, forms.clone());
        forms
    }

    fn combine(&mut self, operator: usize, operands: &[Forms<D::Value>], forms: &mut Vec<Form<D::Value>>) {
        let space = self.bank.space;
        // Two forms of one class would otherwise be paired both ways round.
        let mirrored = space.grammar.operators[operator].commutative && Rc::ptr_eq(&operands[0], &operands[1]);
        let choices = operands.iter().map(|forms| forms.iter()).multi_cartesian_product();
        for chosen in choices.filter(|chosen| !mirrored || chosen[0].0 <= chosen[1].0) {
            if forms.len() >= self.most {
                self.cut_short = true;
                return;
            }
            self.work += 1;
            let values = space.combine(operator, &chosen.iter().map(|form| &form.1).collect_vec());
            forms.push((Term::Apply(operator, chosen.iter().map(|form| form.0.clone()).collect()), values));
        }
    }

    fn distinct(&self, mut forms: Vec<Form<D::Value>>) -> Forms<D::Value> {
        let mut keys = FxHashSet::default();
        forms.retain(|form| self.every || keys.insert(self.bank.space.key(&form.1)));
        Rc::new(forms)
    }
}
