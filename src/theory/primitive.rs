//! The table of primitives: each one's names, its type, what it costs on the abstract clock, and its laws.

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

/// What a search may take for granted about an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    Commutative,
    Associative,
    /// It undoes this operation, so that a run of the two can be regrouped.
    InverseOf(Primitive),
}

struct Row {
    primitive: Primitive,
    name: &'static str,
    /// What `--primitives` calls it, if it can be searched with.
    word: &'static [&'static str],
    signature: Signature,
    category: &'static [Category],
    laws: &'static [Law],
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident $name:literal $($word:literal)? $signature:ident $($category:ident)? $([$($law:expr),*])?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Primitive {
            $($(#[$doc])* $variant,)*
        }

        const TABLE: &[Row] = {
            use {Law::*, Primitive::*};
            &[$(Row {
                primitive: $variant,
                name: $name,
                word: &[$($word)?],
                signature: Signature::$signature,
                category: &[$(Category::$category)?],
                laws: &[$($($law),*)?],
            },)*]
        };
    };
}

primitives! {
    Add "+" "add" Special Arithmetic [Commutative, Associative];
    Subtract "-" "sub" Special Arithmetic [InverseOf(Add)];
    Multiply "*" "mul" Special Arithmetic [Commutative, Associative];
    Divide "/" "div" Special Arithmetic [InverseOf(Multiply)];
    Div "div" "div" Special Arithmetic;
    Mod "mod" "mod" Special Arithmetic;
    Power "**" "pow" Special Arithmetic;
    Negate "-" "neg" Special Arithmetic;
    Abs "abs" "abs" Special Arithmetic;
    BitAnd "&" "and" Special Arithmetic [Commutative, Associative];
    BitOr "|" "or" Special Arithmetic [Commutative, Associative];
    BitXor "^" "xor" Special Arithmetic [Commutative, Associative];
    Complement "~" "not" Special Arithmetic;
    ShiftLeft "<<" "shl" Special Arithmetic;
    ShiftRight ">>" "shr" Special Arithmetic;
    Floor "floor" RealToInt Arithmetic;
    Ceil "ceil" RealToInt Arithmetic;
    Round "round" RealToInt Arithmetic;
    Sqrt "sqrt" "sqrt" RealToReal Arithmetic;
    Exp "exp" "exp" RealToReal Arithmetic;
    Log "log" "log" RealToReal Arithmetic;
    Sin "sin" "sin" RealToReal Arithmetic;
    Cos "cos" "cos" RealToReal Arithmetic;
    Tan "tan" "tan" RealToReal Arithmetic;
    Tanh "tanh" "tanh" RealToReal Arithmetic;
    Asin "asin" "asin" RealToReal Arithmetic;
    Acos "acos" "acos" RealToReal Arithmetic;
    Atan "atan" "atan" RealToReal Arithmetic;
    ToU32 "u32" Special;
    ToU64 "u64" Special;
    /// An `Int` as a `Real`, inside lists and records too.
    Convert "real" Special;
    Position "int" Special;
    Not "not" Special Comparisons;
    Equal "==" "eq" Special Comparisons [Commutative];
    Unequal "!=" "ne" Special Comparisons [Commutative];
    Less "<" "lt" Special Comparisons;
    AtMost "<=" "le" Special Comparisons;
    Greater ">" "gt" Special Comparisons;
    AtLeast ">=" "ge" Special Comparisons;
    Nearly "~=" Special Comparisons;
    Min "min" "min" Special Comparisons [Commutative, Associative];
    Max "max" "max" Special Comparisons [Commutative, Associative];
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
    /// The same, with how many of the best to list as a second operand.
    Lowest "argmin" Special Lists;
    Highest "argmax" Special Lists;
    Facts "facts" Special Lists;
    Observations "observations" Special Lookups;
    Certain "certain" Special Lists;
    Evenly "evenly" Special Lists;
    Shares "shares" Special Lists;
    Blend "blend" Special Lists;
    SumOf "sum_of" Special Lists;
    MinOf "min_of" Special Lists;
    MaxOf "max_of" Special Lists;
    Binned "binned" Special Lists;
}

impl Primitive {
    /// The first primitive called `name`.
    pub fn named(name: &str) -> Option<Primitive> {
        TABLE.iter().find(|row| row.name == name).map(|row| row.primitive)
    }

    /// The primitives that a search can use, each with the word for it.
    pub fn searchable() -> impl Iterator<Item = (Primitive, &'static str)> {
        TABLE.iter().filter_map(|row| Some((row.primitive, *row.word.first()?)))
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    pub fn signature(self) -> Signature {
        TABLE[self as usize].signature
    }

    pub fn tick(self) -> Option<Category> {
        TABLE[self as usize].category.first().copied()
    }

    pub fn laws(self) -> &'static [Law] {
        TABLE[self as usize].laws
    }

    /// Whether, on scalar operands, [`scalar`](super::scalar) gives its meaning.
    pub fn is_scalar(self) -> bool {
        self as usize <= Primitive::Within as usize
    }
}
