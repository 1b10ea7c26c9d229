//! Terms, and equations between them.

use std::sync::Arc;

use itertools::Itertools;

use super::language::Language;
use crate::induce::Sort;
use crate::theory::Word;

/// Variables and operators go by their places in the [`Language`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    Variable(usize),
    Literal(Sort, Word),
    Apply(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub head: Head,
    pub operands: Arc<[Term]>,
}

impl Term {
    pub fn leaf(head: Head) -> Self {
        Term { head, operands: Arc::new([]) }
    }

    /// This term and all below it, parents first.
    pub fn parts(&self) -> Vec<&Term> {
        std::iter::once(self).chain(self.operands.iter().flat_map(Term::parts)).collect()
    }

    pub fn nodes(&self) -> usize {
        1 + self.operands.iter().map(Term::nodes).sum::<usize>()
    }

    /// In order of first use.
    pub fn variables(&self) -> Vec<usize> {
        let variable = |part: &Term| if let Head::Variable(variable) = part.head { Some(variable) } else { None };
        self.parts().into_iter().filter_map(variable).unique().collect()
    }

    fn renamed(&self, rename: &impl Fn(usize) -> usize) -> Term {
        match self.head {
            Head::Variable(variable) => Term::leaf(Head::Variable(rename(variable))),
            head => Term { head, operands: self.operands.iter().map(|operand| operand.renamed(rename)).collect() },
        }
    }
}

/// It says that `right` has the value of `left` wherever that has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Equation {
    pub left: Term,
    pub right: Term,
}

impl Equation {
    pub fn variables(&self) -> Vec<usize> {
        self.left.variables().into_iter().chain(self.right.variables()).unique().collect()
    }

    pub fn reversed(&self) -> Equation {
        Equation { left: self.right.clone(), right: self.left.clone() }
    }

    /// With the variables of each kind used in order, so that equations which differ only in names are one.
    pub fn standard(&self, language: &Language) -> Equation {
        let (used, kinds) = (self.variables(), &language.variables);
        let rename = |variable: usize| {
            let is_alike = |other: &usize| kinds[*other] == kinds[variable];
            let rank = used.iter().take_while(|&&other| other != variable).filter(|other| is_alike(other)).count();
            (0..kinds.len()).filter(is_alike).nth(rank).expect("no more are used than there are")
        };
        Equation { left: self.left.renamed(&rename), right: self.right.renamed(&rename) }
    }

    /// Whether it can be a rule from left to right. A lone hole or number would match far too much, and a right side
    /// that holds the left would only grow.
    pub fn is_rule(&self) -> bool {
        matches!(self.left.head, Head::Apply(_))
            && self.variables().len() == self.left.variables().len()
            && !self.right.parts().contains(&&self.left)
    }
}

/// An equation that has held on every row, and that is a rule from left to right.
#[derive(Clone)]
pub struct Law {
    pub equation: Equation,
    pub both_ways: bool,
}
