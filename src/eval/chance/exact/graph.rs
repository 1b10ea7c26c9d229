//! A query laid out as operations on random values, each after its operands.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::sorts::Symmetry;
use crate::theory::{Node, Type, VariableId, Word};

pub type Id = usize;

/// In place of a value, a word with these high bits says which mistake was met. It counts only if it is ever used.
const SPOILT: Word = 0x7ffd_ead5_3c00_0000;
const MISTAKE_BITS: u32 = 24;

/// In place of a value that nothing will use.
pub const BLANK: Word = SPOILT;

pub fn spoilt(mistake: u32) -> Word {
    SPOILT | Word::from(mistake)
}

#[inline(always)]
pub fn mistake_in(word: Word) -> Option<u32> {
    (word >> MISTAKE_BITS == SPOILT >> MISTAKE_BITS).then_some((word ^ SPOILT) as u32)
}

pub const MAX_MISTAKES: usize = (1 << MISTAKE_BITS) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Known(Word),
    Node(Id),
}

impl Arg {
    pub const TRUE: Arg = Arg::Known(1);
    pub const FALSE: Arg = Arg::Known(0);

    pub fn known(self) -> Option<Word> {
        if let Arg::Known(word) = self { Some(word) } else { None }
    }

    pub fn node(self) -> Option<Id> {
        if let Arg::Node(id) = self { Some(id) } else { None }
    }
}

pub type Args = SmallVec<Arg, 3>;

/// A part of the theory, told from others by its address.
#[derive(Debug)]
pub struct At<'t, T>(pub &'t T);

impl<T> Clone for At<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for At<'_, T> {}

impl<T> PartialEq for At<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for At<'_, T> {}

impl<T> Hash for At<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op<'t> {
    /// The node's own step, on its operands.
    Perform(At<'t, Node>),
    /// One more step of a sum, a product, a `min` or a `max`.
    Fold(At<'t, Node>),
    /// A call's arguments, or the locals that any other node captures; and last, whether it is reached at all.
    Guarded(At<'t, Node>),
    /// A position or a `Bool`, and then what each value of it gives.
    Select,
    /// What each position gives, and then the position: so that the choices are worked out first.
    Pick,
    /// The mistake of giving a variable's parameter this value, or else a blank.
    Stray(VariableId, usize, At<'t, Node>),
    /// On `Real`s, or else on `Int`s.
    Add(bool),
    Divide,
    ToReal,
    /// The position of the first operand among the others, or how many those are.
    Find(At<'t, Type>),
    /// Whether the first `Int` is at most the second.
    AtMost,
    /// 0, unless its operand is a mistake.
    Check,
    /// The second operand, unless the first is a mistake.
    After,
    /// The value of an instance, if it is within its variable's type. The instance's arguments follow.
    Within(VariableId),
    /// Whether a value is among a sorted list of them.
    Allowed(VariableId),
    /// The length of a list, and its element at an index.
    Length,
    Element(At<'t, Type>),
    /// A list of this type, from whether each element is there and then what it is.
    List(At<'t, Type>),
    /// A sorted list, with an element put in if the second operand holds; and a list with an element taken out.
    Insert(At<'t, Type>),
    Remove(At<'t, Type>),
    Draw(Draw<'t>),
    /// In a sampled query, a draw among the values of a further operand, which are those that the facts allow.
    Steered(Draw<'t>),
    /// The chance that such a draw would have been among them; or 1 where a last operand says that it is not reached.
    Likelihood(Draw<'t>),
    /// In a sampled query, a value that each option may set. Otherwise it is its operand.
    Open,
    /// How many values of each interchangeable sort have been drawn, from that before and one more draw.
    Used(Symmetry),
    /// Keeps the worlds where it holds.
    Require,
    /// Adds a number of this type, times these bits of a `Real`, to the expectation.
    Gain(bool, Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Draw<'t> {
    pub node: At<'t, Node>,
    pub operands: Operands,
    /// Worlds with any other outcome are dropped.
    pub only: Option<Word>,
    /// If there is one, the last operand says how many of its values are used.
    pub symmetry: Option<Symmetry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operands {
    /// Those of the node.
    Own,
    /// Each value and then its weight.
    Listed,
    /// The instances that it reads and then its other locals. Its chances are then the same at each step of a chain.
    Parents,
}

pub struct Operation<'t> {
    pub op: Op<'t>,
    pub args: Args,
    /// The place in [`Graph::instances`] of the instance that it was made for.
    pub owner: Option<usize>,
}

#[derive(Default)]
pub struct Graph<'t> {
    pub nodes: Vec<Operation<'t>>,
    /// The operations that drop worlds, in order.
    pub evidence: Vec<Id>,
    /// Each with its arguments. A chain has many instances, and they have few arguments.
    pub instances: Vec<(VariableId, SmallVec<Word, 2>)>,
}

impl Op<'_> {
    pub fn has_value(&self) -> bool {
        !matches!(self, Op::Require | Op::Gain(..) | Op::Draw(Draw { only: Some(_), .. }))
    }

    /// If it chooses: the operand that gives the position, and those that are chosen among.
    pub fn choice<'a, T>(&self, operands: &'a [T]) -> Option<(&'a T, &'a [T])> {
        match self {
            Op::Select => operands.split_first(),
            Op::Pick => operands.split_last(),
            _ => None,
        }
    }

    /// How many operands it has after those of its draw.
    pub fn steering_operands(&self) -> usize {
        match self {
            Op::Steered(_) => 1,
            Op::Likelihood(_) => 2,
            _ => 0,
        }
    }

    /// Whether it can make more rows of a table.
    pub fn spreads(&self) -> bool {
        matches!(self, Op::Draw(Draw { only: None, .. }))
    }
}

impl Operation<'_> {
    pub fn operands(&self) -> impl Iterator<Item = Id> {
        self.args.iter().filter_map(|arg| arg.node())
    }
}
