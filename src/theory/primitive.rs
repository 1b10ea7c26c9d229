//! The table of primitives: each one's name, its type, and what it costs on the abstract clock.

/// The categories of the abstract clock, after Figure 4-25 of Ellman's thesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Calls,
    Lists,
    Arithmetic,
    Comparisons,
    Knowns,
    Evaluations,
    Lookups,
}

impl Category {
    pub const NAMES: [&str; 7] = ["calls", "lists", "arithmetic", "comparisons", "knowns", "evaluations", "lookups"];
    pub const COUNT: usize = Self::NAMES.len();
}

/// How the checker types a call by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    RealToReal,
    RealToInt,
    /// An operator, or a function with typing rules of its own.
    Special,
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident $name:literal $signature:ident $($category:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Primitive {
            $($(#[$doc])* $variant,)*
        }

        const TABLE: &[(Primitive, &str, Signature, &[Category])] =
            &[$((Primitive::$variant, $name, Signature::$signature, &[$(Category::$category)?]),)*];
    };
}

primitives! {
    Add "+" Special Arithmetic;
    Subtract "-" Special Arithmetic;
    Multiply "*" Special Arithmetic;
    Divide "/" Special Arithmetic;
    Div "div" Special Arithmetic;
    Mod "mod" Special Arithmetic;
    Power "**" Special Arithmetic;
    Negate "-" Special Arithmetic;
    Abs "abs" Special Arithmetic;
    BitAnd "&" Special Arithmetic;
    BitOr "|" Special Arithmetic;
    BitXor "^" Special Arithmetic;
    Complement "~" Special Arithmetic;
    ShiftLeft "<<" Special Arithmetic;
    ShiftRight ">>" Special Arithmetic;
    Floor "floor" RealToInt Arithmetic;
    Ceil "ceil" RealToInt Arithmetic;
    Round "round" RealToInt Arithmetic;
    Sqrt "sqrt" RealToReal Arithmetic;
    Exp "exp" RealToReal Arithmetic;
    Log "log" RealToReal Arithmetic;
    Sin "sin" RealToReal Arithmetic;
    Cos "cos" RealToReal Arithmetic;
    Tan "tan" RealToReal Arithmetic;
    Tanh "tanh" RealToReal Arithmetic;
    Asin "asin" RealToReal Arithmetic;
    Acos "acos" RealToReal Arithmetic;
    Atan "atan" RealToReal Arithmetic;
    ToU32 "u32" Special;
    ToU64 "u64" Special;
    /// An `Int` as a `Real`, inside lists and records too.
    Convert "real" Special;
    Position "int" Special;
    Not "not" Special Comparisons;
    Equal "==" Special Comparisons;
    Unequal "!=" Special Comparisons;
    Less "<" Special Comparisons;
    AtMost "<=" Special Comparisons;
    Greater ">" Special Comparisons;
    AtLeast ">=" Special Comparisons;
    Nearly "~=" Special Comparisons;
    Min "min" Special Comparisons;
    Max "max" Special Comparisons;
    /// `x in low..high`, with the three as operands.
    Within "in" Special Comparisons;
    In "in" Special Comparisons;
    List "list" Special Lists;
    Record "record" Special Lists;
    Index "index" Special Lists;
    Len "len" Special Lists;
    Range ".." Special Lists;
    Concatenate "++" Special Lists;
    Sorted "sorted" Special Lists;
    Reverse "reverse" Special Lists;
    /// The values of the finite type that is the result's element.
    Values "values" Special Lists;
    /// Of a list, with the default as a second operand if there is one.
    Least "min" Special Lists;
    Greatest "max" Special Lists;
    Mean "mean" Special Lists;
    Argmin "argmin" Special Lists;
    Argmax "argmax" Special Lists;
    Facts "facts" Special Lists;
    Certain "certain" Special Lists;
    Evenly "evenly" Special Lists;
    Shares "shares" Special Lists;
    Blend "blend" Special Lists;
    SumOf "sum_of" Special Lists;
    MinOf "min_of" Special Lists;
    MaxOf "max_of" Special Lists;
}

impl Primitive {
    /// The first primitive called `name`.
    pub fn named(name: &str) -> Option<Primitive> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn signature(self) -> Signature {
        TABLE[self as usize].2
    }

    pub fn tick(self) -> Option<Category> {
        TABLE[self as usize].3.first().copied()
    }

    /// Whether, on scalar operands, [`scalar`](super::scalar) gives its meaning.
    pub fn is_scalar(self) -> bool {
        self as usize <= Primitive::Within as usize
    }
}
