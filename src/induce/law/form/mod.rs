//! The form that laws are searched in: a number times powers of columns, calls and sums.
//!
//! `m * v / sqrt(1 - v ** 2 / c ** 2)` is `1 * m^1 * v^1 * (1 + -1 * v^2 * c^-2)^-0.5`. Every number there can be left
//! to the fit, so one form stands for all the formulas that differ from it by scales, powers and monomial factors.

mod bits;
mod gauge;
mod normal;
mod number;
mod read;
mod write;

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

pub use bits::power_bits;
pub use number::{FITTED_BITS, Number};
pub use write::decimal;

#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub scale: Number,
    pub factors: Vec<Factor>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    pub base: Base,
    pub power: Number,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    Column(usize),
    Sum(Vec<Product>),
    Call(Function, Box<Product>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
    Tan,
    Atan,
    Asin,
    Acos,
}

/// Each function's name, and its bits.
const FUNCTIONS: [(Function, &str, f64); 9] = [
    (Function::Exp, "exp", 5.0),
    (Function::Log, "log", 5.0),
    (Function::Sin, "sin", 5.5),
    (Function::Cos, "cos", 5.5),
    (Function::Tanh, "tanh", 7.5),
    (Function::Tan, "tan", 8.0),
    (Function::Atan, "atan", 8.5),
    (Function::Asin, "asin", 8.0),
    (Function::Acos, "acos", 9.5),
];

impl Function {
    pub fn all() -> impl Iterator<Item = Function> {
        FUNCTIONS.iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        FUNCTIONS[self as usize].1
    }

    pub fn bits(self) -> f64 {
        FUNCTIONS[self as usize].2
    }

    pub fn is_periodic(self) -> bool {
        matches!(self, Function::Sin | Function::Cos | Function::Tan)
    }
}

impl Base {
    pub fn parts(&self) -> &[Product] {
        match self {
            Base::Column(_) => &[],
            Base::Sum(terms) => terms,
            Base::Call(_, argument) => std::slice::from_ref(argument),
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Product] {
        match self {
            Base::Column(_) => &mut [],
            Base::Sum(terms) => terms,
            Base::Call(_, argument) => std::slice::from_mut(argument),
        }
    }

    pub fn column(&self) -> Option<usize> {
        if let Base::Column(column) = self { Some(*column) } else { None }
    }

    pub fn raised_to(self, power: Number) -> Product {
        Product { scale: Number::ONE, factors: vec![Factor { base: self, power }] }
    }

    fn hash_shape(&self, hasher: &mut FxHasher) {
        match self {
            Base::Column(column) => (0, column).hash(hasher),
            Base::Sum(terms) => (1, terms.len()).hash(hasher),
            Base::Call(function, _) => (2, function).hash(hasher),
        }
        self.parts().iter().for_each(|part| part.shape().hash(hasher));
    }
}

impl From<Base> for Product {
    fn from(base: Base) -> Product {
        base.raised_to(Number::ONE)
    }
}

impl From<Number> for Product {
    fn from(scale: Number) -> Product {
        Product { scale, factors: Vec::new() }
    }
}

impl Product {
    pub fn one() -> Product {
        Number::ONE.into()
    }

    pub fn sum(terms: impl IntoIterator<Item = Product>) -> Product {
        Base::Sum(terms.into_iter().collect()).into()
    }

    pub fn call(self, function: Function) -> Product {
        Base::Call(function, Box::new(self)).into()
    }

    pub fn scaled(self, by: Number) -> Product {
        Product { scale: self.scale.times(by), ..self }
    }

    pub fn with_scale(self, scale: Number) -> Product {
        Product { scale, ..self }
    }

    pub fn times(mut self, other: Product) -> Product {
        self.factors.extend(other.factors);
        self.scaled(other.scale)
    }

    pub fn raised_to(self, power: Number) -> Product {
        Base::Sum(vec![self]).raised_to(power)
    }

    pub fn negated(self) -> Product {
        self.scaled(Number::ONE.negated())
    }

    pub fn reciprocal(self) -> Product {
        self.raised_to(Number::ONE.negated())
    }

    /// The power of one of its own factors, or 0.
    pub fn power_of(&self, base: &Base) -> Number {
        self.factors.iter().find(|factor| factor.base == *base).map_or(Number::exact(0.0), |factor| factor.power)
    }

    /// Its terms, if it is just a number times a sum, and otherwise itself.
    pub fn terms(self) -> Vec<Product> {
        match &self.factors[..] {
            [Factor { base: Base::Sum(terms), power }] if power.is(1.0) => {
                terms.iter().map(|term| term.clone().scaled(self.scale)).collect()
            }
            _ => vec![self],
        }
    }

    pub fn is_monomial(&self) -> bool {
        self.factors.iter().all(|factor| factor.base.column().is_some())
    }

    /// The same for forms that differ only in their free numbers.
    pub fn shape(&self) -> u64 {
        let (mut hasher, key) = (FxHasher::default(), |number: Number| number.bits.map(|_| number.value.to_bits()));
        (key(self.scale), self.factors.len()).hash(&mut hasher);
        for factor in &self.factors {
            factor.base.hash_shape(&mut hasher);
            key(factor.power).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// It and every product inside it, parents first. A product's position here is its *place*.
    pub fn products(&self) -> Vec<&Product> {
        let inner = self.factors.iter().flat_map(|factor| factor.base.parts()).flat_map(Product::products);
        std::iter::once(self).chain(inner).collect()
    }

    /// Visits each product in the order of their places.
    pub fn visit(&mut self, change: &mut impl FnMut(&mut Product)) {
        change(self);
        self.factors.iter_mut().flat_map(|factor| factor.base.parts_mut()).for_each(|part| part.visit(change));
    }

    /// This form with the product at `place` changed.
    pub fn edited(&self, place: usize, change: impl FnOnce(Product) -> Product) -> Product {
        let (mut form, mut change, mut at) = (self.clone(), Some(change), 0);
        form.visit(&mut |product| {
            if let Some(change) = change.take_if(|_| at == place) {
                *product = change(std::mem::replace(product, Product::one()));
            }
            at += 1;
        });
        form
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        let own = |product: &'_ Product| {
            std::iter::once(product.scale).chain(product.factors.iter().map(|factor| factor.power)).collect::<Vec<_>>()
        };
        self.products().into_iter().flat_map(own)
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.products().into_iter().flat_map(|product| &product.factors).filter_map(|factor| factor.base.column())
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> {
        let factors = self.products().into_iter().flat_map(|product| &product.factors);
        factors.filter_map(|factor| if let Base::Call(function, _) = factor.base { Some(function) } else { None })
    }

    /// With each column replaced. `column` is given its power too.
    pub fn substituted(&self, column: &impl Fn(usize, Number) -> Base) -> Product {
        let mut form = self.clone();
        for factor in &mut form.factors {
            match &mut factor.base {
                Base::Column(own) => factor.base = column(*own, factor.power),
                base => base.parts_mut().iter_mut().for_each(|part| *part = part.substituted(column)),
            }
        }
        form
    }
}
