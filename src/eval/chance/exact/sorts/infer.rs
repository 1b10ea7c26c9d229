//! Follows each value through a query and all that it calls, joining the sorts of those that meet.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Sort, Sorts};
use crate::eval::Machine;
use crate::eval::chance::address;
use crate::eval::chance::givens::{Filter, Givens};
use crate::theory::{
    Clause, Distribution, FunctionId, Given, Kind, Node, Primitive, Query, Reducer, Slot, Theory, Type, VariableId,
};

struct Inference<'i, 't> {
    machine: &'i mut Machine<'t>,
    theory: &'t Theory,
    sorts: Sorts,
    /// Those of each function's parameters, and then of its result.
    functions: FxHashMap<FunctionId, Vec<Sort>>,
    /// An order, and the sort that it would tell apart if it were looked at.
    listings: Vec<(Sort, Sort)>,
    /// Whether the givens say anything of a variable.
    is_given: &'i dyn Fn(&Machine, VariableId) -> bool,
}

type Frame = FxHashMap<Slot, Sort>;

impl<'t> Machine<'t> {
    /// With `is_exact`, it holds only for these facts and inputs; otherwise for any, but shows only the orders.
    pub(in crate::eval::chance) fn sorts(
        &mut self,
        query: Option<&'t Query>,
        givens: &Givens<'t>,
        is_exact: bool,
    ) -> Sorts {
        let has_facts = query.is_none_or(|query| query.givens.iter().any(|given| matches!(given, Given::Facts(_))));
        let is_given =
            |machine: &Machine, id: VariableId| if is_exact { machine.mentions(givens.facts, id) } else { has_facts };
        let (theory, sorts) = (self.theory, Sorts::default());
        let mut inference = Inference {
            machine: self,
            theory,
            sorts,
            functions: FxHashMap::default(),
            listings: Vec::new(),
            is_given: &is_given,
        };
        let mut frame = Frame::default();
        for filter in &givens.filters {
            match *filter {
                Filter::Holds(test) => inference.sealed(test, &mut frame),
                Filter::Entry(entry, _) => _ = inference.variable(entry.variable),
            }
        }
        query.into_iter().for_each(|query| inference.sealed(&query.body, &mut frame));
        let Inference { mut sorts, listings, .. } = inference;
        // Telling a sort apart may mean looking at further orders.
        for _ in 0..=listings.len() {
            let seen = listings
                .iter()
                .filter(|own| sorts.class(own.0).is_told_apart && !sorts.class(own.1).is_told_apart)
                .collect_vec();
            if seen.is_empty() {
                break;
            }
            seen.into_iter().for_each(|own| sorts.tell_apart(own.1));
        }
        sorts
    }
}

impl<'t> Inference<'_, 't> {
    fn sealed(&mut self, node: &'t Node, frame: &mut Frame) {
        let sort = self.infer(node, frame);
        self.sorts.tell_apart(sort);
    }

    fn told(&mut self, ty: &Type) -> Sort {
        let sort = self.sorts.fresh(ty);
        self.sorts.tell_apart(sort);
        sort
    }

    fn function(&mut self, id: FunctionId) -> Vec<Sort> {
        if let Some(known) = self.functions.get(&id) {
            return known.clone();
        }
        let function = self.theory.function(id);
        let sorts = function
            .parameters
            .iter()
            .map(|own| &own.1)
            .chain([&function.result])
            .map(|ty| self.sorts.fresh(ty))
            .collect_vec();
        self.functions.insert(id, sorts.clone());
        let body = self
            .infer(&function.body, &mut sorts.iter().copied().enumerate().take(function.parameters.len()).collect());
        self.sorts.unify(sorts[sorts.len() - 1], body);
        sorts
    }

    fn variable(&mut self, id: VariableId) -> Vec<Sort> {
        let variable = self.theory.variable(id);
        let types = || variable.parameters.iter().map(|own| &own.1).chain([&variable.ty]);
        let Some(definition) = variable.definition else { return types().map(|ty| self.told(ty)).collect() };
        if !self.functions.contains_key(&definition) {
            let (sorts, is_given) = (self.function(definition), (self.is_given)(self.machine, id));
            for (at, (sort, ty)) in sorts.into_iter().zip(types()).enumerate() {
                self.bound(sort, ty);
                // Each instance of a drawn variable has a draw of its own, which tells its arguments apart.
                match at < variable.parameters.len() {
                    is_parameter if is_given || is_parameter && variable.drawn => self.sorts.tell_apart(sort),
                    true => self.sorts.look_at_orders(sort, ty),
                    false => {}
                }
            }
        }
        self.function(definition)
    }

    /// Notes the ranges of a declared type.
    fn bound(&mut self, sort: Sort, ty: &Type) {
        let bounds = match ty {
            Type::Range(range) => self.machine.bounds(range).ok(),
            Type::Enum(enumeration) => Some((0, enumeration.values.len() as i64 - 1)),
            Type::Record(record) => {
                return record.types().enumerate().for_each(|(at, ty)| self.bound_part(sort, at, ty));
            }
            Type::List(element) => return self.bound_part(sort, 1, element),
            _ => return,
        };
        self.limit(sort, bounds);
    }

    fn bound_part(&mut self, sort: Sort, at: usize, ty: &Type) {
        let part = self.sorts.part(sort, at);
        self.bound(part, ty);
    }

    fn limit(&mut self, sort: Sort, bounds: Option<(i64, i64)>) {
        let root = self.sorts.root(sort);
        self.sorts.classes[root].is_told_apart |= bounds.is_none();
        self.sorts.classes[root].bounds.extend(bounds);
    }

    fn infer(&mut self, node: &'t Node, frame: &mut Frame) -> Sort {
        let own = self.sorts.fresh(&node.ty);
        let same = match &node.kind {
            Kind::Literal(_) => vec![self.told(&node.ty)],
            Kind::Local(slot) => vec![frame.get(slot).copied().unwrap_or_else(|| self.told(&node.ty))],
            Kind::Const(id) => match self.theory.consts[id.0].definition.filter(|_| !self.theory.consts[id.0].input) {
                Some(definition) => self.function(definition),
                None => vec![self.told(&node.ty)],
            },
            Kind::Let(slot) => {
                let value = self.infer(&node.args[0], frame);
                frame.insert(*slot, value);
                vec![self.infer(&node.args[1], frame)]
            }
            Kind::Loop(each) => {
                let (order, mut yields) = (self.sorts.part(own, 0), Vec::new());
                for clause in &each.clauses {
                    let source = self.infer(clause.node(), frame);
                    if let Clause::For(slot, _) = clause {
                        let [theirs, element] = [0, 1].map(|at| self.sorts.part(source, at));
                        frame.insert(*slot, element);
                        (each.reducer == Reducer::Collect).then(|| self.sorts.unify(order, theirs));
                    }
                }
                each.yields.iter().for_each(|element| yields.push(self.infer(element, frame)));
                for (at, sort) in yields.into_iter().enumerate() {
                    let part = if each.reducer == Reducer::Collect {
                        self.sorts.part(own, 1 + at)
                    } else {
                        self.told(&Type::Int)
                    };
                    self.sorts.unify(part, sort);
                }
                if each.reducer == Reducer::Collect { Vec::new() } else { vec![self.told(&node.ty)] }
            }
            Kind::Query(_) => {
                self.machine
                    .capture(node)
                    .locals
                    .iter()
                    .filter_map(|local| frame.get(&local.0))
                    .for_each(|&sort| self.sorts.tell_apart(sort));
                vec![self.told(&node.ty)]
            }
            _ => {
                let args = node.args.iter().map(|arg| self.infer(arg, frame)).collect_vec();
                self.step(node, own, &args)
            }
        };
        same.into_iter().for_each(|other| self.sorts.unify(own, other));
        if matches!(node.kind, Kind::Draw(_)) || !node.ty.is_scalar() {
            self.sorts.of.insert(address(node), own);
        }
        own
    }

    /// Joins the arguments to the parameters of a signature, and leaves its result.
    fn apply(&mut self, mut signature: Vec<Sort>, args: &[Sort]) -> Vec<Sort> {
        args.iter().zip(&signature).for_each(|(&arg, &parameter)| self.sorts.unify(arg, parameter));
        signature.split_off(args.len())
    }

    /// The sorts that the result of a node is one with, given those of its operands.
    fn step(&mut self, node: &'t Node, own: Sort, args: &[Sort]) -> Vec<Sort> {
        use Primitive::*;
        match node.kind {
            Kind::If => return args[1..].to_vec(),
            Kind::Field(at) => return vec![self.sorts.part(args[0], at)],
            Kind::Call(id) => {
                let signature = self.function(id);
                return self.apply(signature, args);
            }
            Kind::Instance(id) => {
                let signature = self.variable(id);
                return self.apply(signature, args);
            }
            Kind::Draw(Distribution::Uniform | Distribution::Weighted | Distribution::Shuffle) => {
                return vec![self.sorts.part(args[0], 1)];
            }
            Kind::Apply(Concatenate | Reverse) => return args.to_vec(),
            Kind::Apply(Record) => {
                let parts = self.sorts.class(own).parts.clone();
                parts.into_iter().zip(args).for_each(|(part, &arg)| self.sorts.unify(part, arg));
                return Vec::new();
            }
            Kind::Apply(List) if matches!(node.ty, Type::List(_)) => {
                let element = self.sorts.part(own, 1);
                args.iter().for_each(|&arg| self.sorts.unify(element, arg));
                return Vec::new();
            }
            Kind::Apply(Values | Range) => {
                let [order, element] = [0, 1].map(|at| self.sorts.part(own, at));
                args.iter().for_each(|&arg| self.sorts.tell_apart(arg));
                self.listings.push((order, element));
                match &node.args[..] {
                    [low, high] => {
                        let is_closed =
                            |part: &Node| matches!(part.kind, Kind::Literal(_) | Kind::Const(_) | Kind::Apply(_));
                        let mut bound = |own: &'t Node| {
                            own.descendants().all(is_closed).then(|| self.machine.eval(own).ok()).flatten()
                        };
                        let bounds = bound(low).zip(bound(high)).map(|(low, high)| (low as i64, high as i64));
                        self.limit(element, bounds);
                    }
                    _ => self.bound(element, node.ty.element()),
                }
                return Vec::new();
            }
            Kind::Apply(Index) => {
                let [order, element] = [0, 1].map(|at| self.sorts.part(args[0], at));
                [order, args[1]].into_iter().for_each(|sort| self.sorts.tell_apart(sort));
                return vec![element];
            }
            Kind::Apply(Len) => {}
            Kind::Apply(primitive @ (Equal | Unequal | In)) => {
                let other = if primitive == In { self.sorts.part(args[1], 1) } else { args[1] };
                self.sorts.unify(args[0], other);
                self.sorts.look_at_orders(args[0], &node.args[0].ty);
            }
            Kind::Apply(Sorted | Least | Greatest | Mean) => {
                let element = self.sorts.part(args[0], 1);
                args[1..].iter().chain([&element]).for_each(|&sort| self.sorts.tell_apart(sort));
            }
            _ => args.iter().for_each(|&arg| self.sorts.tell_apart(arg)),
        }
        vec![self.told(&node.ty)]
    }
}
