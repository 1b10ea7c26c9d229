//! Makes a term that a left side matches. The checker says which types its holes can have.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::terms::Terms;
use crate::rewrite::{instance, is_query};
use crate::syntax::{Binary, Binding, Expr, Name, Op, Proviso, ProvisoKind, Scoped, Unary};
use crate::theory::{Symbol, Theory, Type};

/// What a hole's place in the pattern asks of it.
#[derive(Clone, PartialEq)]
enum Place {
    Value,
    /// What a query asks about, which may be a draw.
    Body,
    Argument(Type),
    Givens {
        only_entries: bool,
    },
    Given {
        only_entries: bool,
    },
    Instance,
    Clauses,
    Clause,
    Binder,
}

/// A left side, and the place of each of its holes.
pub struct Template {
    pattern: Expr,
    places: FxHashMap<Op, Place>,
    /// Whether holes are filled with parameters alone.
    is_plain: bool,
    /// Whether the pattern speaks of chance. If not, random holes seldom matter, and they are slow to run.
    has_query: bool,
}

#[derive(Clone)]
struct Filling {
    hole: Op,
    term: Expr,
    ty: Type,
    scope: Vec<(Op, Type)>,
}

#[derive(Clone)]
pub struct Filled {
    /// The pattern, with its clauses and bound variables written out.
    skeleton: Expr,
    fillings: Vec<Filling>,
}

impl Filled {
    pub fn term(&self) -> Expr {
        instance(&self.skeleton, &self.fillings.iter().map(|own| (own.hole, own.term.clone())).collect())
    }

    pub fn holes_where(&self, test: fn(&Type) -> bool) -> impl Iterator<Item = Op> {
        self.fillings.iter().filter(move |own| own.ty.has(test)).map(|own| own.hole)
    }
}

impl Template {
    pub fn new(pattern: &Expr, theory: &Theory, is_plain: bool) -> Self {
        let has_query = pattern.subterms().any(is_query);
        let mut template = Template { pattern: pattern.clone(), places: FxHashMap::default(), is_plain, has_query };
        template.note(pattern, Place::Value, theory);
        template
    }

    /// Where a hole is in several places, the one that asks most counts.
    fn note(&mut self, pattern: &Expr, place: Place, theory: &Theory) {
        let demand = |place: &Place| match place {
            Place::Body | Place::Given { .. } => 0,
            Place::Value => 1,
            Place::Argument(_) => 2,
            _ => 3,
        };
        if let hole @ Op::Hole(_) = pattern.op() {
            if self.places.get(&hole).is_none_or(|other| demand(other) < demand(&place)) {
                self.places.insert(hole, place);
            }
            return;
        }
        let asks = ["known", "value", "possible", "range"].iter().any(|name| pattern.is_builtin(name));
        let is_entry = place == Place::Given { only_entries: true };
        for (index, arg) in pattern.args().iter().enumerate() {
            let inner = match (pattern.op(), index, &place) {
                (Op::Let | Op::For, 0, _) => Place::Binder,
                (Op::Clauses, 0, _) => Place::Clauses,
                (Op::Clauses, ..) => Place::Clause,
                (Op::Givens, 0, Place::Givens { .. }) if matches!(arg.op(), Op::Hole(_)) => place.clone(),
                (Op::Givens, _, &Place::Givens { only_entries }) => Place::Given { only_entries },
                (Op::Set, 0, _) | (Op::Context, 1, _) => Place::Instance,
                (Op::Binary(Binary::Equal | Binary::In) | Op::Unary(Unary::Not), 0, _) if is_entry => Place::Instance,
                (Op::Context, 0, _) | (Op::If, 1.., Place::Body) | (Op::Let, 2, Place::Body) => place.clone(),
                (Op::Generator, 0, _) if is_entry => place.clone(),
                (Op::Name(name), ..) => declared(theory, name, index).map_or(Place::Value, Place::Argument),
                _ if arg.op() == Op::Givens => Place::Givens { only_entries: asks },
                _ if asks => Place::Instance,
                _ if is_query(pattern) => Place::Body,
                _ if pattern.is_builtin("facts") => Place::Given { only_entries: true },
                _ => Place::Value,
            };
            self.note(arg, inner, theory);
        }
    }

    fn place(&self, hole: Op) -> &Place {
        self.places.get(&hole).unwrap_or(&Place::Value)
    }

    /// Keeps each hole to the range that a condition gives as its type. Returns whether that is news.
    pub fn confine(&mut self, provisos: &[Proviso], theory: &Theory) -> bool {
        let range = |proviso: &Proviso| match &proviso.kind {
            ProvisoKind::HasType(hole, written) if !proviso.negated => {
                let range =
                    theory.ranges.iter().map(|range| Type::Range(range.clone())).find(|ty| ty.written() == *written)?;
                Some((hole.op(), Place::Argument(range)))
            }
            _ => None,
        };
        let loose =
            provisos.iter().filter_map(range).filter(|(hole, _)| *self.place(*hole) == Place::Value).collect_vec();
        let is_news = !loose.is_empty();
        self.places.extend(loose);
        is_news
    }

    /// How many variables the pattern binds.
    pub fn binders(&self) -> usize {
        self.places.values().filter(|place| matches!(place, Place::Binder | Place::Clauses)).count()
    }

    /// The holes that stand for several givens, and so for no expression.
    pub fn lists_of_givens(&self) -> impl Iterator<Item = Op> {
        let holes = self.pattern.subterms().map(Expr::op);
        holes.filter(|&hole| matches!(self.place(hole), Place::Givens { .. }))
    }

    pub fn fill(&self, terms: &mut Terms) -> Filled {
        terms.earlier.clear();
        let mut filler =
            Filler { template: self, filled: self.outline(terms), randomness: self.randomness(terms), terms };
        filler.visit(&filler.filled.skeleton.clone());
        filler.filled
    }

    /// The pattern as the checker can take it, where nothing is known of what its values are.
    pub fn untyped(&self, terms: &mut Terms) -> (Expr, Vec<(Op, Type)>) {
        self.typed(&self.outline(terms))
    }

    /// Fills some of the holes anew, with terms of the same types.
    pub fn vary(&self, filled: &Filled, terms: &mut Terms) -> Filled {
        let (mut varied, randomness) = (filled.clone(), self.randomness(terms));
        let surely = terms.stock.rng.usize(..filled.fillings.len().max(1));
        let is_kept = (0..filled.fillings.len()).map(|at| at != surely && terms.one_in(2)).collect_vec();
        terms.earlier.clear();
        for (filling, _) in filled.fillings.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept) {
            terms.earlier.extend(filling.scope.is_empty().then(|| (filling.term.clone(), filling.ty.clone())));
        }
        for (at, filling) in varied.fillings.iter_mut().enumerate().filter(|(at, _)| !is_kept[*at]) {
            terms.scope.clone_from(&filling.scope);
            filling.term = self.term_for(filling, at, randomness, terms);
        }
        terms.scope.clear();
        varied
    }

    /// Writes out the clauses and bound variables, and chooses the instances.
    fn outline(&self, terms: &mut Terms) -> Filled {
        let (mut written, mut fillings, mut count) = (Vec::new(), Vec::new(), 0);
        let mut hole = || {
            count += 1;
            Expr::leaf(Op::Hole(Name::new(&count.to_string())))
        };
        let each = |terms: &mut Terms, list| Expr::new(Op::For, [terms.stock.fresh.local(Name::new("i")), list]);
        for op in self.pattern.subterms().map(Expr::op).unique() {
            let Op::Hole(name) = op else { continue };
            match self.place(op) {
                Place::Binder => written.push((op, terms.stock.fresh.local(name))),
                Place::Clause if terms.one_in(2) => written.push((op, each(terms, hole()))),
                Place::Clause => written.push((op, Expr::new(Op::Filter, [hole()]))),
                Place::Clauses => {
                    let mut clauses = vec![each(terms, hole())];
                    clauses.extend(terms.one_in(5).then(|| each(terms, hole())));
                    clauses.extend(terms.one_in(4).then(|| Expr::new(Op::Filter, [hole()])));
                    written.push((op, Expr::new(Op::Clauses, clauses)));
                }
                Place::Instance => {
                    let (term, variable) = terms.instance();
                    fillings.push(Filling { hole: op, term, ty: variable.ty.clone(), scope: Vec::new() });
                }
                _ => {}
            }
        }
        Filled { skeleton: instance(&self.pattern, &written), fillings }
    }

    /// The skeleton with a local for each hole that is a value, and the types of those.
    fn typed(&self, filled: &Filled) -> (Expr, Vec<(Op, Type)>) {
        let (mut holes, mut scope) = (Vec::new(), Vec::new());
        for hole in filled.skeleton.subterms().map(Expr::op) {
            let Op::Hole(name) = hole else { continue };
            let known = filled.fillings.iter().find(|own| own.hole == hole);
            let term = match (self.place(hole), known) {
                (Place::Instance, Some(known)) => known.term.clone(),
                (Place::Givens { .. }, _) => Expr::leaf(Op::Givens),
                _ => Expr::leaf(Op::Local(name, u32::MAX)),
            };
            scope.push((Op::Local(name, u32::MAX), known.map_or(Type::Unknown, |known| known.ty.clone())));
            holes.push((hole, term));
        }
        (instance(&filled.skeleton, &holes), scope)
    }

    /// How many holes in four are to be random.
    fn randomness(&self, terms: &mut Terms) -> u8 {
        if self.has_query || terms.one_in(5) { terms.stock.rng.u8(..5) } else { 0 }
    }

    fn term_for(&self, filling: &Filling, number: usize, randomness: u8, terms: &mut Terms) -> Expr {
        let (ty, depth) = (&filling.ty, [0, 0, 0, 0, 1, 1, 1, 2][terms.stock.rng.usize(..8)]);
        (terms.favourite, terms.is_random) = (number, terms.stock.rng.u8(..4) < randomness);
        let term = match *self.place(filling.hole) {
            Place::Givens { only_entries } => return terms.givens(only_entries),
            Place::Given { only_entries } => return terms.given(only_entries),
            Place::Instance => return terms.instance().0,
            _ if self.is_plain => terms.parameter(ty),
            Place::Body if terms.one_in(6) => return terms.draw(ty).unwrap_or_else(|| terms.term(ty, depth)),
            _ if !terms.scope.is_empty() && !terms.one_in(3) => terms.dependent(ty, depth),
            _ => terms.term(ty, depth),
        };
        terms.earlier.extend(filling.scope.is_empty().then(|| (term.clone(), ty.clone())));
        term
    }
}

fn declared(theory: &Theory, name: Name, index: usize) -> Option<Type> {
    let parameters = match *theory.symbol(name)? {
        Symbol::Function(id) => &theory.function(id).parameters,
        Symbol::Variable(id) => &theory.variable(id).parameters,
        _ => return None,
    };
    Some(parameters.get(index)?.1.clone())
}

/// Fills holes in the order of scopes, so that each may use the variables around it.
struct Filler<'f, 't> {
    template: &'f Template,
    terms: &'f mut Terms<'t>,
    filled: Filled,
    randomness: u8,
}

impl Filler<'_, '_> {
    fn type_for(&mut self, hole: Op) -> Type {
        match self.template.place(hole) {
            Place::Argument(ty) => return ty.clone(),
            Place::Givens { .. } | Place::Given { .. } => return Type::Unknown,
            _ => {}
        }
        let (term, mut scope) = self.template.typed(&self.filled);
        let (Op::Hole(name), mut types) = (hole, self.terms.stock.types.clone()) else { return Type::Unknown };
        scope.extend(self.terms.stock.used_by(&term));
        scope.push((Op::Local(name, u32::MAX), Type::Unknown));
        self.terms.stock.rng.shuffle(&mut types);
        // Holes of one type can meet in a term, which they must to refute a rule with several lists.
        if self.terms.one_in(2) {
            let is_met = |ty: &Type| self.filled.fillings.iter().any(|own| own.ty == *ty || own.ty.element() == ty);
            types.sort_by_key(|ty| !is_met(ty));
        }
        let fits = |ty: &&Type| {
            scope.last_mut().expect("it was just pushed").1 = (*ty).clone();
            self.terms.theory.check_term(&term, &scope).is_some()
        };
        // A few built-ins refuse a part whose type is still unknown, and then the choice is a guess.
        types.iter().unique().find(fits).unwrap_or(&types[0]).clone()
    }
}

impl Scoped for Filler<'_, '_> {
    fn bind(&mut self, variable: &Expr, binding: Binding) -> Expr {
        self.terms.bind(variable, binding)
    }

    fn unbind(&mut self, count: usize) {
        self.terms.unbind(count);
    }

    fn visit(&mut self, pattern: &Expr) -> Expr {
        let hole @ Op::Hole(_) = pattern.op() else {
            let term = self.descend(pattern);
            return if term.op() == Op::Givens { instance(&term, &Vec::new()) } else { term };
        };
        if let Some(known) = self.filled.fillings.iter().find(|own| own.hole == hole) {
            return known.term.clone();
        }
        let mut filling =
            Filling { hole, term: pattern.clone(), ty: self.type_for(hole), scope: self.terms.scope.clone() };
        filling.term = self.template.term_for(&filling, self.filled.fillings.len(), self.randomness, self.terms);
        self.filled.fillings.push(filling.clone());
        filling.term
    }
}
