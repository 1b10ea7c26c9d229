//! Runs a query with its random values left unknown, which leaves the graph of what is to be done with them.
//!
//! What is known is worked out at once, by the machine. Loops are unrolled and instances are expanded, so only what the
//! query can need is in the graph. Both branches of an unknown `if` are laid out: a mistake in one is a value like any
//! other, and counts only if it is chosen.

mod draws;
mod instances;
mod lists;
mod loops;
mod sampled;
mod support;

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::super::givens::{Filter, Givens};
use super::super::{Instance, address};
use super::graph::{Arg, Args, At, Graph, Id, Op, Operation, mistake_in};
use super::sorts::{Sorts, Symmetry};
use super::{Attempt, Setback};
use crate::eval::stack::stack_address;
use crate::eval::{Cause, Fault, Key, Machine};
use crate::theory::{Function, Kind, Node, Primitive, Query, VariableId, Word};

/// About what an operation takes, in the graph and in a plan.
const OPERATION_WORDS: usize = 64;

/// A value that may be random.
#[derive(Clone)]
pub enum Term<'t> {
    One(Arg),
    /// A list that is still in parts, and the node that made it.
    List(Rc<[Item]>, &'t Node),
}

/// An element, and whether it is there.
#[derive(Clone, Copy)]
pub struct Item {
    present: Arg,
    value: Arg,
}

pub struct Grounder<'g, 't> {
    machine: &'g mut Machine<'t>,
    pub graph: Graph<'t>,
    query: Option<&'t Query>,
    givens: &'g Givens<'t>,
    facts: Word,
    is_filtering: bool,
    locals: Vec<Term<'t>>,
    frame: usize,
    /// The conditions under which the place in hand is reached within its instance, each with the value it must have.
    path: Vec<(Arg, bool)>,
    owner: Option<usize>,
    /// `None` while one is being laid out.
    instances: FxHashMap<Instance, Option<Term<'t>>>,
    /// Each operation by the hash of it and its operands, so that none is done twice.
    known: FxHashMap<u64, Id>,
    /// The values that operations may have, and how many those are in all.
    supports: FxHashMap<Id, support::Support>,
    support_words: usize,
    /// What is left of each shuffled list.
    packs: FxHashMap<VariableId, Arg>,
    /// By the address of a draw; and the counts of used values so far.
    symmetries: FxHashMap<usize, Symmetry>,
    used: Arg,
    sampled: Option<sampled::Sampled>,
}

impl<'g, 't> Grounder<'g, 't> {
    pub fn new(
        machine: &'g mut Machine<'t>,
        query: Option<&'t Query>,
        givens: &'g Givens<'t>,
        symmetries: FxHashMap<usize, Symmetry>,
    ) -> Attempt<Self> {
        let (facts, locals) = (
            machine.implied_facts(givens)?,
            machine.locals[machine.frame..].iter().map(|&word| Term::One(Arg::Known(word))).collect(),
        );
        Ok(Grounder {
            machine,
            graph: Graph::default(),
            query,
            givens,
            facts,
            is_filtering: true,
            locals,
            frame: 0,
            path: Vec::new(),
            owner: None,
            instances: FxHashMap::default(),
            known: FxHashMap::default(),
            supports: FxHashMap::default(),
            support_words: 0,
            packs: FxHashMap::default(),
            symmetries,
            used: Arg::Known(0),
            sampled: None,
        })
    }

    /// Lays out the givens, and returns the body.
    pub fn ground(&mut self) -> Attempt<Arg> {
        for filter in &self.givens.filters {
            match *filter {
                Filter::Holds(test) => {
                    let holds = self.arg(test)?;
                    self.require(holds)?;
                }
                Filter::Entry(entry, span) => {
                    _ = self.numbered(
                        entry.variable,
                        self.machine.number_of(entry),
                        &self.machine.arguments(entry),
                        span,
                    )?
                }
            }
        }
        self.is_filtering = false;
        let body = self.query.map_or(Ok(Arg::TRUE), |query| self.arg(&query.body))?;
        // Tables are shared by the addresses in them, so those must stay as they are.
        self.machine.hold();
        Ok(body)
    }

    pub fn add(&mut self, op: Op<'t>, args: Args) -> Attempt<Id> {
        if self.graph.nodes.len().is_multiple_of(1024) {
            self.check_memory()?;
            if self.sampled.is_some() && self.graph.nodes.len() > sampled::MAX_OPERATIONS {
                return Err(Setback::Tangled);
            }
        }
        self.graph.nodes.push(Operation { op, args, owner: self.owner });
        Ok(self.graph.nodes.len() - 1)
    }

    fn check_memory(&self) -> Attempt<()> {
        self.machine
            .check_memory(OPERATION_WORDS * self.graph.nodes.len() + self.support_words)
            .map_err(Setback::TooBig)
    }

    fn require(&mut self, holds: Arg) -> Attempt<()> {
        if holds != Arg::TRUE {
            let id = self.add(Op::Require, [holds].into())?;
            self.graph.evidence.push(id);
        }
        Ok(())
    }

    /// The result of an operation: at once if its operands are known.
    #[inline(never)]
    fn emit(&mut self, op: Op<'t>, args: Args) -> Attempt<Arg> {
        if args.iter().all(|arg| arg.known().is_some()) {
            let mut words = Key::new();
            args.iter().for_each(|arg| words.extend(arg.known()));
            // Equal lists must be one, for the tables that they go into to be shared.
            let word = if let Op::List(_) = op {
                self.machine.operate(op, &words)
            } else {
                self.machine.operate_once(op, &words)
            };
            return Ok(Arg::Known(word?));
        }
        let id = *self.known.entry(FxBuildHasher.hash_one((op, &args))).or_insert(self.graph.nodes.len());
        match self.graph.nodes.get(id) {
            Some(same) if same.op == op && same.args == args => Ok(Arg::Node(id)),
            _ => self.add(op, args).map(Arg::Node),
        }
    }

    fn choose(&mut self, condition: Arg, then: Arg, otherwise: Arg) -> Attempt<Arg> {
        match (condition, then, otherwise) {
            (Arg::TRUE, ..) => Ok(then),
            (Arg::FALSE, ..) => Ok(otherwise),
            (Arg::Known(_), ..) | (_, Arg::TRUE, Arg::FALSE) => Ok(condition),
            _ => self.emit(Op::Select, [condition, otherwise, then].into()),
        }
    }

    fn under<T>(&mut self, condition: Arg, holds: bool, work: impl FnOnce(&mut Self) -> Attempt<T>) -> Attempt<T> {
        self.path.push((condition, holds));
        let result = work(self);
        self.path.pop();
        result
    }

    /// Whether the place in hand is reached.
    fn guard(&mut self) -> Attempt<Arg> {
        self.path.clone().into_iter().try_fold(Arg::TRUE, |reached, (condition, holds)| {
            let passes = if holds { condition } else { self.choose(condition, Arg::FALSE, Arg::TRUE)? };
            self.choose(reached, passes, Arg::FALSE)
        })
    }

    fn arg(&mut self, node: &'t Node) -> Attempt<Arg> {
        match self.term(node)? {
            Term::One(arg) => Ok(arg),
            list => self.whole(&list),
        }
    }

    fn args(&mut self, nodes: &'t [Node]) -> Attempt<Args> {
        let mut args = Args::with_capacity(nodes.len());
        nodes.iter().try_for_each(|node| self.arg(node).map(|arg| args.push(arg))).map(|()| args)
    }

    /// A chain recurses through here once a link, so all but the commonest cases are kept out of its frame.
    fn term(&mut self, node: &'t Node) -> Attempt<Term<'t>> {
        node.tick().into_iter().for_each(|category| self.machine.tick(category, 1));
        match &node.kind {
            Kind::Literal(word) => Ok(Term::One(Arg::Known(*word))),
            Kind::Local(slot) => Ok(self.locals[self.frame + slot].clone()),
            Kind::Let(slot) => self.binding(*slot, node),
            Kind::If => self.conditional(node),
            Kind::Loop(each) => self.reduce(each, node),
            Kind::Instance(id) => self.instance(*id, node),
            Kind::Call(id) => self.call(self.machine.theory.function(*id), node),
            Kind::Apply(primitive) if !primitive.is_scalar() || *primitive == Primitive::Convert => {
                self.on_lists(*primitive, node)
            }
            _ => self.step(node).map(Term::One),
        }
    }

    #[inline(never)]
    fn step(&mut self, node: &'t Node) -> Attempt<Arg> {
        match node.kind {
            Kind::Const(id) => Ok(Arg::Known(self.machine.constant(id).or_else(|fault| self.machine.spoil(fault))?)),
            Kind::Query(_) => self.opaque(node),
            Kind::Draw(distribution) => self.draw(distribution, node),
            _ => self.args(&node.args).and_then(|args| self.emit(Op::Perform(At(node)), args)),
        }
    }

    #[inline(never)]
    fn binding(&mut self, slot: usize, node: &'t Node) -> Attempt<Term<'t>> {
        let value = self.term(&node.args[0])?;
        self.locals[self.frame + slot] = value.clone();
        let body = self.term(&node.args[1])?;
        self.after(&value, body)
    }

    #[inline(never)]
    fn conditional(&mut self, node: &'t Node) -> Attempt<Term<'t>> {
        match self.arg(&node.args[0])? {
            Arg::Known(truth @ (0 | 1)) => self.term(&node.args[2 - truth as usize]),
            spoilt @ Arg::Known(_) => Ok(Term::One(spoilt)),
            condition => {
                let then = self.under(condition, true, |this| this.arg(&node.args[1]))?;
                let otherwise = self.under(condition, false, |this| this.arg(&node.args[2]))?;
                self.choose(condition, then, otherwise).map(Term::One)
            }
        }
    }

    /// `body`, unless there is a mistake in a value that `let` has worked out before it.
    #[inline(never)]
    fn after(&mut self, value: &Term<'t>, body: Term<'t>) -> Attempt<Term<'t>> {
        let parts: Args = match value {
            Term::One(arg) => [*arg].into(),
            Term::List(items, _) => {
                items.iter().filter(|item| item.present == Arg::TRUE).map(|item| item.value).collect()
            }
        };
        let mut checked = Arg::Known(0);
        for part in parts.into_iter().filter(|part| part.known().is_none_or(|word| mistake_in(word).is_some())) {
            let own = self.emit(Op::Check, [part].into())?;
            checked = if checked == Arg::Known(0) { own } else { self.emit(Op::After, [checked, own].into())? };
        }
        Ok(match body {
            _ if checked == Arg::Known(0) => body,
            Term::List(items, node) if !items.is_empty() => {
                let first = Item { value: self.emit(Op::After, [checked, items[0].value].into())?, ..items[0] };
                Term::List(std::iter::once(first).chain(items[1..].iter().copied()).collect(), node)
            }
            body => {
                let body = self.whole(&body)?;
                Term::One(self.emit(Op::After, [checked, body].into())?)
            }
        })
    }

    /// Leaves a node that reads no instance to the machine.
    fn opaque(&mut self, node: &'t Node) -> Attempt<Arg> {
        let capture = self.machine.capture(node);
        let mut args = capture
            .locals
            .iter()
            .map(|local| self.whole(&self.locals[self.frame + local.0].clone()))
            .collect::<Attempt<Args>>()?;
        args.push(self.guard()?);
        self.emit(Op::Guarded(At(node)), args)
    }

    #[inline(never)]
    fn call(&mut self, function: &'t Function, node: &'t Node) -> Attempt<Term<'t>> {
        let terms = node.args.iter().map(|arg| self.term(arg)).collect::<Attempt<SmallVec<_, 4>>>()?;
        // Inside the function, the elements of a list can be taken one at a time.
        let unfolds = !function.recursive && self.sampled.as_ref().is_none_or(|sampled| sampled.unfolds_calls);
        if unfolds && terms.iter().any(|term| matches!(term, Term::List(..))) {
            return self.in_frame(function, terms.into_iter());
        }
        let mut args = terms.iter().map(|term| self.whole(term)).collect::<Attempt<Args>>()?;
        let is_brief = |part: &Node| {
            !matches!(part.kind, Kind::Call(_) | Kind::Query(_) | Kind::Loop(_) | Kind::Apply(Primitive::Range))
        };
        let is_known = args.iter().all(|arg| arg.known().is_some());
        let is_safe =
            self.path.is_empty() || !function.recursive && is_known || function.body.descendants().all(is_brief);
        args.push(if is_safe { Arg::TRUE } else { self.guard()? });
        self.emit(Op::Guarded(At(node)), args).map(Term::One)
    }

    fn in_frame(&mut self, function: &'t Function, args: impl Iterator<Item = Term<'t>>) -> Attempt<Term<'t>> {
        self.machine.poll()?;
        if stack_address() < self.machine.registers.stack_limit {
            return Err(Fault::limit(Cause::TooDeep, format!("`{}` recurses too deep", function.name)).into());
        }
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        self.locals.extend(args);
        self.locals.resize(self.frame + function.slots, Term::One(Arg::Known(0)));
        let result = self.term(&function.body);
        self.locals.truncate(std::mem::replace(&mut self.frame, outer));
        result
    }

    fn sorts(&mut self) -> Arc<Sorts> {
        let Some(query) = self.query else { return Arc::default() };
        if !self.machine.chance.sorts.contains_key(&address(&query.body)) {
            // A decision must cost the same whichever came before it.
            let sorts = Arc::new(self.machine.off_the_clock(|machine| machine.sorts(self.query, self.givens, false)));
            self.machine.chance.sorts.insert(address(&query.body), sorts);
        }
        self.machine.chance.sorts[&address(&query.body)].clone()
    }
}
