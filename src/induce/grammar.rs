//! What formulas are made of: sorts, leaves and operators.

use std::sync::Arc;

use itertools::Itertools;

use crate::syntax::{Binary, Expr, Name, Op, Unary};
use crate::theory::{Law, Primitive, Signature, Type};

/// A type's place in [`Grammar::sorts`].
pub type Sort = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Primitive(Primitive),
    Square,
    Reciprocal,
    If,
    /// One of a theory's own functions, by its place among those that the search may call.
    Own(usize, Name),
}

#[derive(Clone, Debug)]
pub struct Operator {
    pub meaning: Meaning,
    pub operands: Vec<Sort>,
    pub result: Sort,
    pub commutative: bool,
    /// Operators of one family can be regrouped among themselves, as `+` and `-` can.
    pub family: Option<Primitive>,
}

/// A column, a constant or a pseudo-variable.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub expr: Expr,
    pub sort: Sort,
}

/// Operators are in order of preference.
#[derive(Clone, Debug, Default)]
pub struct Grammar {
    pub sorts: Vec<Type>,
    pub leaves: Vec<Leaf>,
    pub operators: Vec<Operator>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Leaf(usize),
    Apply(usize, Arc<[Term]>),
}

impl Term {
    pub fn operands(&self) -> &[Term] {
        if let Term::Apply(_, operands) = self { operands } else { &[] }
    }

    /// The operations in it, parents first, with repeats.
    pub fn operations(&self) -> Vec<&Term> {
        let own = matches!(self, Term::Apply(..)).then_some(self);
        own.into_iter().chain(self.operands().iter().flat_map(Term::operations)).collect()
    }

    /// How many operations it takes, where a shared one is done once.
    pub fn size(&self) -> usize {
        self.operations().into_iter().unique().count()
    }

    pub fn depth(&self) -> usize {
        self.operands().iter().map(|operand| 1 + operand.depth()).max().unwrap_or(0)
    }
}

/// The words for operators that are not primitives of the language.
const DERIVED: [(&str, Meaning); 3] =
    [("square", Meaning::Square), ("recip", Meaning::Reciprocal), ("if", Meaning::If)];

impl Grammar {
    pub fn words() -> impl Iterator<Item = &'static str> {
        Primitive::searchable().map(|row| row.1).chain(DERIVED.map(|row| row.0)).unique()
    }

    /// The primitives that are searched with unless the user lists others.
    pub fn default_primitives(ty: &Type) -> &'static str {
        match ty {
            Type::Real => "mul,div,add,sub,square,sqrt,neg,exp,log,sin,cos,1,2,pi",
            Type::Int => "add,sub,mul,div,mod,min,max,neg,abs,if,lt,eq,0,1,2",
            Type::U32 => "and,or,xor,not,neg,add,sub,mul,shl,shr,0,1,31",
            Type::U64 => "and,or,xor,not,neg,add,sub,mul,shl,shr,0,1,63",
            Type::Bool => "and,or,xor,not",
            _ => "if,eq",
        }
    }

    pub fn sort(&mut self, ty: &Type) -> Sort {
        let ty = if ty.is_int() { &Type::Int } else { ty };
        self.sorts.iter().position(|sort| sort == ty).unwrap_or_else(|| {
            self.sorts.push(ty.clone());
            self.sorts.len() - 1
        })
    }

    pub fn sort_of(&self, term: &Term) -> Sort {
        match term {
            Term::Leaf(leaf) => self.leaves[*leaf].sort,
            Term::Apply(operator, _) => self.operators[*operator].result,
        }
    }

    /// Adds the operator that `word` names, for each of these types that it suits. Returns whether it suited any.
    /// Truth values are combined as well where the types are not words, whose bits the same words combine.
    pub fn add_operator(&mut self, word: &str, types: &[Type]) -> bool {
        let primitives =
            Primitive::searchable().filter(|(primitive, own)| *own == word || primitive.name() == word && word != "-");
        let primitives = primitives.map(|row| row.0).chain((word == "-").then_some(Primitive::Subtract));
        let meanings =
            primitives.map(Meaning::Primitive).chain(DERIVED.iter().filter(|row| row.0 == word).map(|row| row.1));
        let logic = (!types.iter().any(Type::is_word)).then_some(Type::Bool);
        let mut suited = false;
        for (meaning, ty) in meanings.cartesian_product(types.iter().cloned().chain(logic).unique().collect_vec()) {
            let Some((operands, result)) = typed(meaning, &ty).filter(|_| meaning.is_logic() || types.contains(&ty))
            else {
                continue;
            };
            let (operands, result) = (operands.iter().map(|ty| self.sort(ty)).collect_vec(), self.sort(&result));
            suited = true;
            if !self.operators.iter().any(|other| other.meaning == meaning && other.operands == operands) {
                let commutative =
                    matches!(meaning, Meaning::Primitive(primitive) if primitive.laws().contains(&Law::Commutative));
                self.operators.push(Operator { meaning, operands, result, commutative, family: None });
            }
        }
        self.find_families();
        suited
    }

    fn find_families(&mut self) {
        let present = self.operators.iter().map(|operator| (operator.meaning, operator.result)).collect_vec();
        for operator in &mut self.operators {
            let Meaning::Primitive(primitive) = operator.meaning else { continue };
            operator.family = primitive.laws().iter().find_map(|law| match *law {
                Law::Associative => Some(primitive),
                Law::InverseOf(other) => {
                    present.contains(&(Meaning::Primitive(other), operator.result)).then_some(other)
                }
                Law::Commutative => None,
            });
        }
    }

    /// The term in the theory language. Built-in functions are still [`Op::Builtin`]s.
    pub fn expr(&self, term: &Term) -> Expr {
        let (operator, args) = match term {
            Term::Leaf(leaf) => return self.leaves[*leaf].expr.clone(),
            Term::Apply(operator, operands) => {
                (&self.operators[*operator], operands.iter().map(|operand| self.expr(operand)))
            }
        };
        let expr = operator.meaning.applied_to(args);
        let level = |expr: &Expr| if let Op::Binary(operator) = expr.op() { Some(operator.level()) } else { None };
        // `b - c + a` reads better than `a + (b - c)`.
        let is_turned = operator.commutative
            && level(&expr).is_some()
            && level(&expr.args()[1]) == level(&expr)
            && level(&expr.args()[0]) != level(&expr);
        if is_turned { expr.with_args(expr.args().iter().rev().cloned()) } else { expr }
    }
}

impl Meaning {
    pub fn applied_to(self, args: impl Iterator<Item = Expr>) -> Expr {
        let int = |int| std::iter::once(Expr::leaf(Op::Int(int)));
        match self {
            Meaning::Square => Expr::new(Op::Binary(Binary::Power), args.chain(int(2))),
            Meaning::Reciprocal => Expr::new(Op::Binary(Binary::Divide), int(1).chain(args)),
            Meaning::If => Expr::new(Op::If, args),
            Meaning::Own(_, name) => Expr::new(Op::Name(name), args),
            Meaning::Primitive(Primitive::Negate) => Expr::new(Op::Unary(Unary::Negate), args),
            Meaning::Primitive(Primitive::Complement) => Expr::new(Op::Unary(Unary::Complement), args),
            Meaning::Primitive(primitive) => {
                let name = primitive.name();
                Expr::new(Binary::from_symbol(name).map_or(Op::Builtin(Name::new(name)), Op::Binary), args)
            }
        }
    }

    /// Whether it combines truth values, or the bits of words.
    pub fn is_logic(self) -> bool {
        use Primitive::{BitAnd, BitOr, BitXor, Complement};
        matches!(self, Meaning::Primitive(BitAnd | BitOr | BitXor | Complement))
    }

    /// What `--primitives` calls it.
    pub fn word(self) -> &'static str {
        let primitives = Primitive::searchable().map(|(primitive, word)| (word, Meaning::Primitive(primitive)));
        match self {
            Meaning::Own(_, name) => name.as_str(),
            _ => primitives.chain(DERIVED).find(|row| row.1 == self).map_or("", |row| row.0),
        }
    }
}

/// The types of the operands and the result of `meaning` on values of type `ty`, if it applies to those.
fn typed(meaning: Meaning, ty: &Type) -> Option<(Vec<Type>, Type)> {
    use Primitive::*;
    let (real, word, number) = (*ty == Type::Real, ty.is_word(), ty.is_number());
    let closed = |arity, suits: bool| suits.then(|| (vec![ty.clone(); arity], ty.clone()));
    let test = |suits: bool| suits.then(|| (vec![ty.clone(); 2], Type::Bool));
    match meaning {
        Meaning::If => Some((vec![Type::Bool, ty.clone(), ty.clone()], ty.clone())),
        Meaning::Square => closed(1, number),
        Meaning::Reciprocal => closed(1, real),
        Meaning::Own(..) => None,
        Meaning::Primitive(primitive) => match primitive {
            _ if primitive.signature() == Signature::RealToReal => closed(1, real),
            Add | Subtract | Multiply | Power | Mod => closed(2, number),
            Divide => closed(2, real),
            Div => closed(2, number && !real),
            Negate => closed(1, number),
            Abs => closed(1, number && !word),
            BitAnd | BitOr | BitXor => closed(2, word || *ty == Type::Bool),
            Complement => closed(1, word || *ty == Type::Bool),
            ShiftLeft | ShiftRight => closed(2, word),
            Min | Max => closed(2, *ty != Type::Bool),
            Equal | Unequal => test(true),
            _ => test(*ty != Type::Bool),
        },
    }
}
