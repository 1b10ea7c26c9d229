//! The range of an instance whose type is not finite: the values that its definition can give when each parent takes
//! any value of its own range.
//!
//! Sums, products, extremes and `if` are worked out part by part, so a sum of a hundred dice needs no worlds. Anything
//! else is enumerated, as are parts that share a parent, while that takes few enough worlds.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use rustc_hash::FxHashSet;

use super::Instance;
use super::world::{Mode, World};
use crate::eval::interpret::arithmetic;
use crate::eval::{Cause, Fault, Machine, Run};
use crate::theory::{Clause, Kind, Loop, Node, Primitive, Reducer, Type, Value, VariableId, Word};

/// Past this many integers, a range is widened to the interval that holds them.
const MAX_LISTED: usize = 1024;

/// The most worlds that one part of a definition is enumerated over.
const MAX_WORLDS: usize = 200_000;

/// The values that part of a definition can give.
#[derive(Default)]
struct Spread {
    /// The values, or the two ends if `interval`.
    values: BTreeSet<Value>,
    interval: bool,
    parents: FxHashSet<Instance>,
    /// Whether some parent was allowed two values at once, so that there may be too many values.
    loose: bool,
}

impl Spread {
    fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Spread { values: values.into_iter().collect(), ..Spread::default() }
    }

    /// Takes over the parents of `other`, and widens the values if there are too many.
    fn absorb(mut self, other: Spread) -> Run<Spread> {
        self.loose |= other.loose || !self.parents.is_disjoint(&other.parents);
        self.parents.extend(other.parents);
        self.interval |= other.interval || self.values.len() > MAX_LISTED;
        if self.interval {
            if !matches!(self.values.first(), None | Some(Value::Int(_))) {
                return Err(no_range(format!("it has more than {MAX_LISTED} values that are not integers")));
            }
            self.values = self.values.first().into_iter().chain(self.values.last()).cloned().collect();
        }
        Ok(self)
    }

    fn combine(mut self, operation: Primitive, ty: &Type, other: Spread) -> Run<Spread> {
        let pairs = itertools::iproduct!(&self.values, &other.values).filter_map(|(a, b)| a.scalar().zip(b.scalar()));
        let results = pairs.filter_map(|(a, b)| arithmetic(operation, ty, a, b).ok());
        self.values = results.map(|word| Value::of_scalar(ty, word)).collect();
        self.absorb(other)
    }
}

fn no_range(reason: String) -> Box<Fault> {
    Fault::limit(Cause::NoRange, format!("this variable has no range: {reason}"))
}

fn is_fixed(node: &Node) -> bool {
    node.descendants().all(|part| !matches!(part.kind, Kind::Instance(_) | Kind::Draw(_)))
}

impl<'t> Machine<'t> {
    pub(in crate::eval) fn range(&mut self, id: VariableId, number: u64, arguments: &[Word]) -> Run<Word> {
        let variable = self.theory.variable(id);
        let key = (id, if variable.ty.is_finite() { 0 } else { number });
        match self.chance.ranges.get(&key) {
            Some(&Some(list)) => return Ok(list),
            Some(None) => return Err(no_range(format!("that of `{}` depends on itself", variable.name))),
            None => drop(self.chance.ranges.insert(key, None)),
        }
        let list = self.aside(|machine| match variable.definition {
            _ if variable.ty.is_finite() => machine.values(&variable.ty),
            None => Err(no_range(format!("`{}` has neither a finite type nor a definition", variable.name))),
            Some(definition) => {
                let function = machine.theory.function(definition);
                let spread = machine.in_frame(function, arguments, |machine| machine.spread(&function.body))?;
                match (spread.values.first(), spread.values.last()) {
                    (Some(&Value::Int(low)), Some(&Value::Int(high))) if spread.interval => machine.integers(low, high),
                    _ => machine.put_list(&spread.values, &variable.ty),
                }
            }
        });
        self.chance.ranges.remove(&key);
        list.inspect(|&list| {
            self.chance.ranges.insert(key, Some(list));
            self.keep();
        })
    }

    fn spread(&mut self, node: &'t Node) -> Run<Spread> {
        let by_parts = if node.ty.is_number() && !node.ty.is_word() { self.spread_by_parts(node)? } else { None };
        match by_parts {
            Some(spread) if !spread.loose => Ok(spread),
            Some(spread) => Ok(self
                .enumerated(&node.ty, |machine| machine.eval(node))?
                .unwrap_or(Spread { loose: false, ..spread })),
            None => self.enumerated_or_fail(&node.ty, |machine| machine.eval(node)),
        }
    }

    fn spread_by_parts(&mut self, node: &'t Node) -> Run<Option<Spread>> {
        use Primitive::{Add, Greatest, Least, Max, Min, Multiply, Subtract};
        Ok(Some(match &node.kind {
            Kind::Apply(operation @ (Add | Subtract | Multiply | Min | Max)) => {
                self.spread(&node.args[0])?.combine(*operation, &node.ty, self.spread(&node.args[1])?)?
            }
            Kind::Apply(extreme @ (Least | Greatest)) => {
                let mut items = Vec::new();
                if !self.spread_items(&node.args[0], &mut items)? || items.is_empty() {
                    return Ok(None);
                }
                let (operation, first) = (if *extreme == Least { Min } else { Max }, items.remove(0));
                items.into_iter().try_fold(first, |so_far, item| so_far.combine(operation, &node.ty, item))?
            }
            Kind::If => {
                let condition = self.spread(&node.args[0])?;
                let mut either = Spread::default();
                for truth in &condition.values {
                    let mut branch = self.spread(&node.args[if *truth == Value::Word(1) { 1 } else { 2 }])?;
                    either.values.append(&mut branch.values);
                    // Only one branch is taken, so the two may share parents.
                    branch.parents.retain(|parent| !either.parents.contains(parent));
                    either = either.absorb(branch)?;
                }
                either.absorb(condition)?
            }
            Kind::Loop(each) => match each.reducer.operation() {
                Some(operation) => self.spread_of_loop(each, operation, node)?,
                None => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    fn spread_of_loop(&mut self, each: &'t Loop, operation: Primitive, node: &'t Node) -> Run<Spread> {
        let (fixed, random) =
            each.clauses.split_at(each.clauses.iter().take_while(|clause| is_fixed(clause.node())).count());
        let mut total = Spread::of([Value::of_scalar(&node.ty, each.reducer.identity(&node.ty))]);
        self.for_fixed(fixed, |machine| {
            let term = match random {
                [] => machine.spread(&each.yields[0])?,
                _ => machine.enumerated_or_fail(&node.ty, |machine| machine.reduce(each, random, node))?,
            };
            total = std::mem::take(&mut total).combine(operation, &node.ty, term)?;
            Ok(())
        })?;
        Ok(total)
    }

    /// Adds the spread of each element of a list. Returns false if the list's length is itself random.
    fn spread_items(&mut self, list: &'t Node, items: &mut Vec<Spread>) -> Run<bool> {
        match &list.kind {
            Kind::Apply(Primitive::Concatenate) => {
                Ok(self.spread_items(&list.args[0], items)? && self.spread_items(&list.args[1], items)?)
            }
            Kind::Apply(Primitive::List) => {
                list.args.iter().try_for_each(|item| self.spread(item).map(|item| items.push(item))).map(|()| true)
            }
            Kind::Loop(each)
                if each.reducer == Reducer::Collect && each.clauses.iter().all(|clause| is_fixed(clause.node())) =>
            {
                self.for_fixed(&each.clauses, |machine| machine.spread(&each.yields[0]).map(|item| items.push(item)))
                    .map(|()| true)
            }
            _ => Ok(false),
        }
    }

    fn for_fixed(&mut self, clauses: &'t [Clause], mut visit: impl FnMut(&mut Self) -> Run<()>) -> Run<()> {
        self.for_each(clauses, false, &mut |machine| visit(machine).map(ControlFlow::Continue)).map(drop)
    }

    fn enumerated_or_fail(&mut self, ty: &Type, evaluate: impl FnMut(&mut Self) -> Run<Word>) -> Run<Spread> {
        match self.enumerated(ty, evaluate)? {
            Some(spread) => Ok(spread),
            None if *ty == Type::Bool => Ok(Spread::of([0, 1].map(Value::Word))),
            None => Err(no_range(format!("working it out takes more than {MAX_WORLDS} worlds; declare a finite type"))),
        }
    }

    /// The values that `evaluate` gives in all free worlds, or `None` if there are too many worlds.
    fn enumerated(&mut self, ty: &Type, mut evaluate: impl FnMut(&mut Self) -> Run<Word>) -> Run<Option<Spread>> {
        let (mut spread, mut worlds, pending) = (Spread::default(), 0, self.pending.len());
        let flow = self.each_world(World::new(Mode::Free, self.globals.no_facts()), |machine| {
            match evaluate(machine) {
                Ok(word) => drop(spread.values.insert(machine.take(word, ty))),
                // Parents taken independently can meet in ways that the definition never has to.
                Err(fault) if fault.cause == Cause::Mistake => machine.pending.truncate(pending),
                Err(fault) => return Err(fault),
            }
            spread.parents.extend(&machine.world().read);
            worlds += 1;
            Ok(if worlds > MAX_WORLDS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        flow.is_continue().then(|| spread.absorb(Spread::default())).transpose()
    }
}
