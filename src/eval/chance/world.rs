//! One world at a time: the trail of draws, and the instances evaluated so far.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::Instance;
use super::exact::Weight;
use super::sample::{Sample, mixed};
use crate::eval::facts::Entry;
use crate::eval::{Fault, Key, Machine, Run};
use crate::syntax::Diagnostic;
use crate::theory::{Kind, Node, Primitive, Type, VariableId, Word};

/// Once what is remembered from earlier worlds holds this many words, it is forgotten. Most of it is of no use to others.
const MOST_HELD: u64 = 1 << 21;

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    Unread,
    Evaluating,
    Value(Word),
}

pub struct World {
    pub mode: Mode,
    /// All the facts among the givens.
    pub facts: Word,
    /// The chance of the draws so far; or in a sampled world, that they would have agreed with the facts.
    pub weight: Weight,
    /// By variable and then by instance; and those that have been read.
    values: Vec<Vec<Progress>>,
    pub read: Vec<Instance>,
    /// The instance being evaluated. In a sampled world: which it is, and that instance's key and entry.
    pub instance: Instance,
    pub sample: Sample,
    pub drawing: (u64, Option<Entry>),
    /// What is left of each shuffled list; or in a sampled world, what each instance is dealt.
    pub packs: FxHashMap<VariableId, Vec<Word>>,
    /// Room for the outcomes of a draw.
    pub outcomes: Vec<(Word, f64)>,
    /// The undefined instances that the givens read, as they are shown, with the values supposed for them.
    pub supposed: Vec<(VariableId, String, Word)>,
    /// For each draw, the outcome taken and how many there are.
    trail: Vec<(u64, u64)>,
    draws: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Testing the givens, which may settle an undefined variable.
    Filtering,
    Evaluating,
    Sampling,
    /// Working out a range: every instance takes any value of its own range.
    Free,
}

impl World {
    pub fn new(mode: Mode, facts: Word) -> Self {
        World {
            mode,
            facts,
            weight: Weight::ONE,
            values: Vec::new(),
            read: Vec::new(),
            instance: (VariableId(0), 0),
            sample: Sample::default(),
            drawing: (0, None),
            packs: FxHashMap::default(),
            outcomes: Vec::new(),
            supposed: Vec::new(),
            trail: Vec::new(),
            draws: 0,
        }
    }

    fn progress(&mut self, (id, number): Instance) -> &mut Progress {
        if self.values.len() <= id.0 {
            self.values.resize(id.0 + 1, Vec::new());
        }
        let own = &mut self.values[id.0];
        if own.len() <= number as usize {
            own.resize(number as usize + 1, Progress::Unread);
        }
        &mut own[number as usize]
    }

    pub fn choose_evenly(&mut self, count: u64) -> u64 {
        self.weight = self.weight.times(1.0 / count as f64);
        self.choose(count)
    }

    /// Which of `count` outcomes this world takes.
    pub fn choose(&mut self, count: u64) -> u64 {
        if self.draws == self.trail.len() {
            self.trail.push((0, count));
        }
        self.draws += 1;
        self.trail[self.draws - 1].0
    }

    /// How many worlds there would be, if all took as many draws as this one.
    pub fn likely_count(&self) -> f64 {
        self.trail.iter().map(|draw| draw.1 as f64).product()
    }

    /// Moves on to the next world, if there is one.
    fn advance(&mut self) -> bool {
        while let Some((taken, count)) = self.trail.pop() {
            if taken + 1 < count {
                self.trail.push((taken + 1, count));
                return true;
            }
        }
        self.mode == Mode::Sampling
    }
}

impl Machine<'_> {
    pub(super) fn world(&mut self) -> &mut World {
        self.chance.worlds.last_mut().expect("the checker allows chance only inside a query")
    }

    /// Calls `visit` in each world that its own draws lead to. It breaks if `visit` does.
    pub(super) fn each_world(
        &mut self,
        first: World,
        mut visit: impl FnMut(&mut Self) -> Run<ControlFlow<()>>,
    ) -> Run<ControlFlow<()>> {
        let (mark, floor, remembered) = (self.registers.top, self.registers.floor, self.remembered);
        self.chance.worlds.push(first);
        let result = loop {
            let world = self.world();
            (world.weight, world.draws) = (Weight::ONE, 0);
            world.read.drain(..).for_each(|(id, number)| world.values[id.0][number as usize] = Progress::Unread);
            world.packs.clear();
            world.supposed.clear();
            let result = self.poll().and_then(|()| visit(self));
            let is_outermost = self.chance.worlds.len() == 1 && self.chance.shared.depth == 0;
            if is_outermost && self.remembered > mark.max(self.lasting) + MOST_HELD {
                self.forget_results();
                self.remembered = remembered.max(self.lasting);
            }
            self.registers.floor = floor.max(self.remembered);
            self.release(mark);
            if !matches!(result, Ok(ControlFlow::Continue(()))) || !self.world().advance() {
                break result;
            }
        };
        self.chance.worlds.pop();
        result
    }

    pub(in crate::eval) fn instance(&mut self, id: VariableId, arguments: &[Word]) -> Run<Word> {
        let number = self.number(id, arguments)?;
        match *self.world().progress((id, number)) {
            Progress::Value(value) => return Ok(value),
            Progress::Evaluating => {
                return Err(Fault::mistake(format!("`{}` depends on itself", self.show_instance(id, arguments))));
            }
            Progress::Unread => *self.world().progress((id, number)) = Progress::Evaluating,
        }
        self.world().read.push((id, number));
        let value = self.first_value(id, number, arguments)?;
        *self.world().progress((id, number)) = Progress::Value(value);
        if !self.theory.variable(id).ty.is_scalar() {
            self.registers.floor = self.registers.top;
        }
        Ok(value)
    }

    fn first_value(&mut self, id: VariableId, number: u64, arguments: &[Word]) -> Run<Word> {
        let (variable, mode, facts) = (self.theory.variable(id), self.world().mode, self.world().facts);
        let entry = self.entry(facts, id, number);
        if let Some(value) = entry.filter(|&entry| self.is_stipulated(entry)).and_then(|entry| entry.known) {
            return Ok(value);
        }
        let choices = match (mode, variable.definition, entry) {
            (Mode::Free, ..) => self.range(id, number, arguments)?,
            (_, Some(definition), _) => {
                let key = if mode == Mode::Sampling && variable.drawn { self.instance_key(id, arguments) } else { 0 };
                let entry = entry.filter(|_| self.can_steer(id));
                let world = self.world();
                let outer = (
                    std::mem::replace(&mut world.instance, (id, number)),
                    std::mem::replace(&mut world.drawing, (key, entry)),
                );
                let value = self.call(definition, arguments)?;
                (self.world().instance, self.world().drawing) = outer;
                return self.check_value(id, arguments, value).map(|()| value);
            }
            (Mode::Filtering, None, Some(entry)) => self.list_allowed(entry)?,
            (Mode::Filtering, None, None) if variable.ty.is_finite() => self.range(id, number, arguments)?,
            _ => return Err(self.undefined(id, &self.show_instance(id, arguments))),
        };
        let count = self.load(choices, 0);
        if count == 0 {
            return Err(Fault::mistake(format!("`{}` has no value to take", self.show_instance(id, arguments))));
        }
        let chosen = self.world().choose(count);
        let value = self.items(choices)[chosen as usize];
        if mode == Mode::Filtering {
            let shown = self.show_instance(id, arguments);
            self.world().supposed.push((id, shown, value));
        }
        Ok(value)
    }

    /// An `Int` that is drawn and then converted cannot be compared with an entry as it is.
    pub(super) fn can_steer(&self, id: VariableId) -> bool {
        let converts = |part: &Node| {
            matches!(part.kind, Kind::Apply(Primitive::Convert))
                && part.own_parts().any(|own| matches!(own.kind, Kind::Draw(_)))
        };
        let variable = self.theory.variable(id);
        !variable.ty.has(|part| *part == Type::Real)
            || variable.definition.is_none_or(|own| !self.theory.function(own).body.own_parts().any(converts))
    }

    /// Unlike its number, this does not depend on what was read before it, or on what else the theory has.
    pub(super) fn instance_key(&self, id: VariableId, arguments: &[Word]) -> u64 {
        let mut words = Key::new();
        self.theory
            .variable(id)
            .parameters
            .iter()
            .zip(arguments)
            .for_each(|((_, ty), &word)| self.flatten(ty, word, &mut words));
        words.into_iter().fold(self.theory.variable(id).key, mixed)
    }

    pub(super) fn check_value(&mut self, id: VariableId, arguments: &[Word], value: Word) -> Run<()> {
        let variable = self.theory.variable(id);
        self.check_within(&variable.ty, value, variable.span, |this| {
            format!("the value of `{}`", this.show_instance(id, arguments))
        })
    }

    pub(super) fn undefined(&self, id: VariableId, shown: &str) -> Box<Fault> {
        Diagnostic::unplaced(format!("`{shown}` has no definition, and the givens do not leave it one value"))
            .also_at(self.theory.variable(id).span, "declared here")
            .hint("give its value, or let `pollyanna learn` assume it away")
            .into()
    }
}
