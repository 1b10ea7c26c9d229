//! Made-up terms of a given type, and made-up givens.

use itertools::Itertools;

use super::forms::{DRAWS, FALLIBLE, Forms, TOTAL};
use super::literal::literal;
use super::stock::Stock;
use super::values::Setting;
use crate::rewrite::substitute;
use crate::syntax::{Binary, Binding, Expr, Name, Op, Scoped};
use crate::theory::{Symbol, Theory, Type, Value, Variable};

pub struct Terms<'t> {
    pub theory: &'t Theory,
    pub setting: &'t Setting,
    pub stock: &'t mut Stock,
    /// The bound variables in scope.
    pub scope: Vec<(Op, Type)>,
    /// What the case has so far. Rules go wrong where their holes have something in common.
    pub earlier: Vec<(Expr, Type)>,
    pub is_random: bool,
    /// Which of a type's parameters is likeliest, so that holes can also have nothing in common.
    pub favourite: usize,
    depth: u8,
    word: Type,
}

impl<'t> Terms<'t> {
    pub fn new(theory: &'t Theory, setting: &'t Setting, stock: &'t mut Stock) -> Self {
        let (scope, earlier) = Default::default();
        Terms { theory, setting, stock, scope, earlier, is_random: false, favourite: 0, depth: 0, word: Type::U32 }
    }

    pub fn one_in(&mut self, count: u8) -> bool {
        self.stock.rng.u8(..count) == 0
    }

    fn pick<T>(&mut self, mut options: Vec<T>) -> Option<T> {
        (!options.is_empty()).then(|| options.swap_remove(self.stock.rng.usize(..options.len())))
    }

    pub fn term(&mut self, ty: &Type, depth: u8) -> Expr {
        let Some(below) = depth.checked_sub(1) else { return self.leaf(ty) };
        let made = match self.stock.rng.u8(..8) {
            0 => self.call(ty, below),
            1 if self.stock.fallible => self.form(&FALLIBLE, ty, below),
            2 => self.instance_of(Some(ty), below),
            _ => None,
        };
        made.or_else(|| self.form(&TOTAL, ty, below)).unwrap_or_else(|| match ty {
            Type::List(element) if ty.outcome().is_none() && self.stock.rng.bool() => {
                Expr::new(Op::List, [self.term(element, below), self.term(element, below)])
            }
            Type::Facts => Expr::builtin("facts", self.givens(true).args().to_vec()),
            _ => Expr::new(Op::If, [self.term(&Type::Bool, below), self.term(ty, below), self.term(ty, below)]),
        })
    }

    /// One that uses one or two of the variables in scope, if a few tries make one.
    pub fn dependent(&mut self, ty: &Type, depth: u8) -> Expr {
        let wanted = self.stock.rng.usize(1..=self.scope.len().min(2));
        for tries in 0..4 * wanted * wanted {
            let term = self.term(ty, depth.max(u8::from(tries > 0)));
            let is_used = |local: &&(Op, Type)| term.subterms().any(|part| part.op() == local.0);
            if self.scope.iter().filter(is_used).count() >= wanted {
                return term;
            }
        }
        self.term(ty, depth)
    }

    pub fn draw(&mut self, ty: &Type) -> Option<Expr> {
        self.form(&DRAWS, ty, 0)
    }

    fn form(&mut self, forms: &Forms, ty: &Type, depth: u8) -> Option<Expr> {
        let form = self.stock.rng.choice(forms.of(ty)?)?;
        let form = substitute(form, Vec::new(), &mut self.stock.fresh);
        let outer = std::mem::replace(&mut self.depth, depth);
        if ty.is_word() {
            self.word = ty.clone();
        }
        let term = self.visit(&form);
        self.depth = outer;
        // The e-graph would put the value in its place, and 1 for 1.0.
        let is_literal = |arg: &Expr| matches!(arg.op(), Op::Int(_) | Op::Real(_));
        Some(term).filter(|term| *ty != Type::Real || !term.args().iter().all(is_literal))
    }

    fn leaf(&mut self, ty: &Type) -> Expr {
        let made = match self.stock.rng.u8(..16) {
            0..7 if !self.scope.is_empty() => self.bound(ty),
            7..9 => self.again(ty),
            _ => None,
        };
        let made = made.or_else(|| if self.one_in(5) { None } else { self.instance_of(Some(ty), 0) });
        let made = made.or_else(|| match self.stock.rng.u8(..16) {
            0..3 => Some(self.constant(ty)),
            3 => self.call(ty, 0).filter(|call| call.args().is_empty()),
            4..8 if *ty.element() == Type::Int => self.form(&TOTAL, ty, 0),
            4..8 => self.every(ty.element()),
            _ => None,
        });
        made.unwrap_or_else(|| self.parameter(ty))
    }

    /// A variable in scope, or one of its fields.
    fn bound(&mut self, ty: &Type) -> Option<Expr> {
        let mut options = Vec::new();
        for (local, own) in &self.scope {
            let local = Expr::leaf(*local);
            if let Type::Record(record) = own {
                let fields = record.fields.iter().filter(|field| is_a(&field.1, ty));
                options.extend(fields.map(|field| Expr::new(Op::Field(field.0), [local.clone()])));
            }
            options.extend(is_a(own, ty).then_some(local));
        }
        self.pick(options)
    }

    fn again(&mut self, ty: &Type) -> Option<Expr> {
        let alike = self.earlier.iter().filter(|earlier| is_a(&earlier.1, ty));
        self.pick(alike.map(|earlier| earlier.0.clone()).collect())
    }

    /// The name of a finite type, as the list of its values.
    fn every(&self, ty: &Type) -> Option<Expr> {
        let name = Name::new(&ty.is_finite().then(|| ty.to_string())?);
        self.theory.symbol(name).map(|_| Expr::leaf(Op::Name(name)))
    }

    fn constant(&mut self, ty: &Type) -> Expr {
        match self.stock.values(self.theory, self.setting).of(ty) {
            // An empty list would have no type.
            Value::Parts(parts) if parts.is_empty() => self.parameter(ty),
            value => literal(self.theory, &value, ty),
        }
    }

    pub fn parameter(&mut self, ty: &Type) -> Expr {
        let wanted = if self.one_in(4) { self.stock.rng.usize(..3) } else { self.favourite };
        Expr::leaf(self.stock.parameter(ty, wanted, self.theory))
    }

    fn call(&mut self, ty: &Type, depth: u8) -> Option<Expr> {
        let theory = self.theory;
        let signature = |&name: &Name| match *theory.symbol(name)? {
            Symbol::Function(id) => Some((name, &theory.function(id).parameters[..], &theory.function(id).result)),
            Symbol::Const(id) => Some((name, &[][..], &theory.consts[id.0].ty)),
            _ => None,
        };
        let options = self.stock.functions.iter().filter_map(signature).filter(|own| is_a(own.2, ty)).collect();
        let (name, parameters, _) = self.pick(options)?;
        Some(Expr::new(Op::Name(name), parameters.iter().map(|parameter| self.term(&parameter.1, depth)).collect_vec()))
    }

    /// An instance, if the term may be random. Its arguments are random too only at some depth.
    fn instance_of(&mut self, ty: Option<&Type>, depth: u8) -> Option<Expr> {
        let theory = self.theory;
        let variables =
            self.stock.variables.iter().filter_map(|&name| Some(theory.variable(theory.variable_id(name)?)));
        let options = variables.filter(|own| self.is_random && ty.is_none_or(|ty| is_a(&own.ty, ty))).collect();
        let variable = self.pick(options)?;
        let mut argument = |ty: &Type| match self.stock.rng.u8(..4) {
            _ if depth > 0 => self.term(ty, 1),
            0 => self.bound(ty).unwrap_or_else(|| self.parameter(ty)),
            _ => self.constant(ty),
        };
        let arguments = variable.parameters.iter().map(|parameter| argument(&parameter.1)).collect_vec();
        let instance = Expr::new(Op::Name(variable.name), arguments);
        self.earlier.extend((depth == 0).then(|| (instance.clone(), variable.ty.clone())));
        Some(instance)
    }

    /// Any instance whose arguments are not random. Half the time it is one that the case has already.
    pub fn instance(&mut self) -> (Expr, &'t Variable) {
        let theory = self.theory;
        let typed = |term: &Expr| {
            let Op::Name(name) = term.op() else { return None };
            Some((term.clone(), theory.variable(theory.variable_id(name)?)))
        };
        let earlier =
            if self.one_in(2) { self.earlier.iter().filter_map(|own| typed(&own.0)).collect() } else { Vec::new() };
        let fresh = |this: &mut Self| typed(&this.with_random(true, |this| this.instance_of(None, 0))?);
        self.pick(earlier).or_else(|| fresh(self)).expect("the generated theories have variables")
    }

    pub fn with_random<T>(&mut self, is_random: bool, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_random, is_random);
        let made = make(self);
        self.is_random = outer;
        made
    }

    pub fn givens(&mut self, only_entries: bool) -> Expr {
        let completion = self.stock.values(self.theory, self.setting).completion();
        let is_completed = !completion.is_empty() && !self.one_in(8);
        let count = [0, 0, 1, 1, 1, 1, 2, 2, 3][self.stock.rng.usize(..if is_completed { 3 } else { 9 })];
        let completion = is_completed.then(|| literal(self.theory, &Value::Facts(completion), &Type::Facts));
        Expr::new(Op::Givens, completion.into_iter().chain((0..count).map(|_| self.given(only_entries))).collect_vec())
    }

    pub fn given(&mut self, only_entries: bool) -> Expr {
        if !only_entries && self.one_in(3) {
            let depth = self.stock.rng.u8(..2);
            return self.with_random(true, |this| this.term(&Type::Bool, depth));
        }
        let (instance, variable) = self.instance();
        let (shape, ty) = (self.stock.rng.u8(..8), &variable.ty);
        let value = self.constant(ty);
        let entry = match shape {
            0..3 if !self.stock.unset.contains(&variable.name) => Expr::new(Op::Set, [instance, value]),
            3..5 => Expr::binary(Binary::In, instance, Expr::new(Op::List, [value, self.constant(ty)])),
            _ => Expr::binary(Binary::Equal, instance, value),
        };
        if self.one_in(5) { Expr::builtin("facts", [entry]) } else { entry }
    }

    pub fn type_of(&self, term: &Expr) -> Option<Type> {
        let scope = [&self.stock.used_by(term)[..], &self.scope].concat();
        self.theory.check_term(term, &scope).map(|node| node.ty)
    }
}

fn is_a(own: &Type, wanted: &Type) -> bool {
    own == wanted || *wanted == Type::Int && own.is_int()
}

/// Fills the holes of a form.
impl Scoped for Terms<'_> {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        let ty = match binding {
            Binding::Let(value) => self.type_of(value),
            Binding::Element(list) => self.type_of(list).map(|list| list.element().clone()),
        };
        self.scope.push((variable.op(), ty.unwrap_or(Type::Unknown)));
        variable.clone()
    }

    fn unbind(&mut self, count: usize) {
        self.scope.truncate(self.scope.len() - count);
    }

    fn visit(&mut self, form: &Expr) -> Expr {
        let Op::Hole(name) = form.op() else { return self.descend(form) };
        let ty = match name.as_str() {
            "i" | "I" => Type::Int,
            "b" | "B" => Type::Bool,
            "r" => Type::Real,
            "l" => Type::list(Type::Int),
            _ => self.word.clone(),
        };
        // A capital is the body of a query.
        let (is_random, depth) = (self.is_random || name.as_str().starts_with(char::is_uppercase), self.depth);
        self.with_random(is_random, |this| this.term(&ty, depth))
    }
}
