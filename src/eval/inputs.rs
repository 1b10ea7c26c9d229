//! Inputs, constants, and the ranges whose bounds depend on them.

use super::{Cause, Fault, Machine, Run};
use crate::syntax::{Diagnostic, Name, Span};
use crate::theory::{Category, ConstId, RangeType, Record, Type, Value, VariableId, Word};

/// The ticks that a constant may take, however tight the budget for a decision.
pub const SETUP_TICKS: u64 = 200_000_000;

/// The most instances that a variable may have and still number them by position.
const MAX_DENSE: u64 = 1 << 14;

const COMPUTED: Word = 1;
const COMPUTING: Word = 2;

impl Machine<'_> {
    /// Gives the inputs their values and checks them. Returns false if nothing has changed, and constants are kept.
    pub(super) fn set_inputs(&mut self, inputs: &[(Name, Value)]) -> Run<bool> {
        if self.inputs.as_deref() == Some(inputs) && !self.limits.charge_setup {
            return Ok(false);
        }
        let theory = self.theory;
        self.inputs = None;
        self.memo.clear();
        self.sparse.clear();
        self.chance.forget_ranges();
        self.clear_heap()?;
        let given = |name| inputs.iter().rfind(|input| input.0 == name).map(|input| &input.1);
        let declared = || theory.consts.iter().enumerate().filter(|(_, input)| input.input);
        // Facts are numbered within ranges, whose bounds may need the other inputs.
        for holds_facts in [false, true] {
            for (id, input) in declared().filter(|(_, input)| input.ty.is_ordered() != holds_facts) {
                if let Some(value) = given(input.name) {
                    let word = self.put(value, &input.ty)?;
                    self.define(ConstId(id), word);
                }
            }
            if !holds_facts {
                self.lay_out_ranges()?;
            }
        }
        for (id, input) in declared().filter(|(_, input)| input.definition.is_some() || given(input.name).is_some()) {
            let word = self.constant(ConstId(id))?;
            self.check_within(&input.ty, word, input.span, |_| format!("the input `{}`", input.name))?;
        }
        for requirement in &theory.requirements {
            if self.aside(|machine| machine.call(requirement.condition, &[]))? == 0 {
                return Err(Fault::at(
                    requirement.span,
                    format!("the inputs fail a requirement: {}", requirement.text),
                ));
            }
        }
        self.inputs = Some(inputs.to_vec());
        Ok(true)
    }

    fn lay_out_ranges(&mut self) -> Run<()> {
        let theory = self.theory;
        for range in &theory.ranges {
            match self.bounds(range) {
                Ok((low, high)) => {
                    let at = self.globals.range(range);
                    self.heap[at..at + 2].copy_from_slice(&[low as Word, size(low, high)]);
                }
                // It is reported if the range is ever needed.
                Err(fault) if fault.cause == Cause::Mistake => {}
                Err(fault) => return Err(fault),
            }
        }
        for id in (0..theory.variables.len()).map(VariableId) {
            self.heap[self.globals.dense(id)] = self.instance_count(id).is_some().into();
        }
        // Instances are numbered differently from here on, so whatever a bound needed of them is made again.
        self.chance.forget_ranges();
        for (id, _) in theory.consts.iter().enumerate().filter(|(_, constant)| !constant.ty.is_ordered()) {
            self.heap[self.globals.constant(ConstId(id))] = 0;
        }
        Ok(())
    }

    /// How many instances a variable has, if they are few enough to number by position.
    pub(super) fn instance_count(&self, id: VariableId) -> Option<u64> {
        let count = self
            .theory
            .variable(id)
            .parameters
            .iter()
            .try_fold(1u64, |count, (_, ty)| count.checked_mul(self.cardinality(ty)?));
        count.filter(|&count| count <= MAX_DENSE)
    }

    fn define(&mut self, id: ConstId, word: Word) {
        let at = self.globals.constant(id);
        self.heap[at..at + 2].copy_from_slice(&[COMPUTED, word]);
        if !self.theory.consts[id.0].ty.is_scalar() {
            self.keep();
        }
    }

    pub fn constant(&mut self, id: ConstId) -> Run<Word> {
        let (at, constant) = (self.globals.constant(id), &self.theory.consts[id.0]);
        let name = constant.name;
        match (self.heap[at], constant.definition) {
            (COMPUTED, _) => Ok(self.heap[at + 1]),
            (COMPUTING, _) => Err(Fault::at(constant.span, format!("`{name}` depends on itself"))),
            (_, None) => {
                let hint = format!("give it with `--set {name}=...`, or as a field of the situation");
                Err(Diagnostic::new(constant.span, format!("the input `{name}` has no value")).hint(hint).into())
            }
            (_, Some(definition)) => {
                self.heap[at] = COMPUTING;
                let word = self.aside(|machine| machine.call(definition, &[]));
                self.heap[at] = 0;
                word.inspect(|&word| self.define(id, word))
            }
        }
    }

    pub(super) fn bounds(&mut self, range: &RangeType) -> Run<(i64, i64)> {
        Ok((self.constant(range.bounds[0])? as i64, self.constant(range.bounds[1])? as i64))
    }

    /// How many values a finite type has, if that fits a word.
    pub(super) fn cardinality(&self, ty: &Type) -> Option<u64> {
        match ty {
            Type::Bool => Some(2),
            Type::Enum(enumeration) => Some(enumeration.values.len() as u64),
            Type::Range(range) => Some(self.heap[self.globals.range(range) + 1]),
            Type::Record(record) => record.types().try_fold(1u64, |count, ty| count.checked_mul(self.cardinality(ty)?)),
            _ => None,
        }
    }

    /// Extends the mixed-radix number `before` by a value of a finite type. `None` if it is out of range.
    #[inline]
    pub(super) fn position(&self, before: u64, ty: &Type, word: Word) -> Option<u64> {
        let (digit, radix) = match ty {
            Type::Record(record) => return self.position_of_record(before, record, word),
            Type::Range(range) => {
                let at = self.globals.range(range);
                (word.wrapping_sub(self.heap[at]), self.heap[at + 1])
            }
            _ => (word, self.cardinality(ty)?),
        };
        before.checked_mul(radix).filter(|_| digit < radix)?.checked_add(digit)
    }

    fn position_of_record(&self, before: u64, record: &Record, address: Word) -> Option<u64> {
        record
            .types()
            .zip(&self.heap[address as usize..])
            .try_fold(before, |before, (ty, &field)| self.position(before, ty, field))
    }

    /// What is wrong, if some part of the value is outside its range.
    pub(super) fn outside(&mut self, ty: &Type, word: Word) -> Run<Option<String>> {
        match ty {
            Type::Range(_) | Type::Record(_) if self.position(0, ty, word).is_some() => Ok(None),
            Type::Range(range) => {
                let (low, high) = self.bounds(range)?;
                Ok((!(low..=high).contains(&(word as i64)))
                    .then(|| format!("{} is outside {low}..{high}", word as i64)))
            }
            Type::Record(record) => {
                let mut parts = record.types().enumerate().map(|(at, ty)| self.outside(ty, self.load(word, at)));
                parts.find_map(Result::transpose).transpose()
            }
            Type::List(element) if element.has(|part| matches!(part, Type::Range(_))) => {
                let mut parts = (0..self.items(word).len()).map(|at| self.outside(element, self.load(word, 1 + at)));
                parts.find_map(Result::transpose).transpose()
            }
            _ => Ok(None),
        }
    }

    #[inline]
    pub(super) fn check_within(
        &mut self,
        ty: &Type,
        word: Word,
        span: Span,
        what: impl FnOnce(&Self) -> String,
    ) -> Run<()> {
        self.outside(ty, word)?.map_or(Ok(()), |problem| Err(Fault::at(span, format!("in {}, {problem}", what(self)))))
    }

    pub(super) fn integers(&mut self, low: i64, high: i64) -> Run<Word> {
        let count = size(low, high) as usize;
        let list = self.list((0..count).map(|step| (low as Word).wrapping_add(step as Word)))?;
        self.tick(Category::Lists, count);
        Ok(list)
    }

    /// The list of a finite type's values.
    pub(super) fn values(&mut self, ty: &Type) -> Run<Word> {
        match ty {
            Type::Range(range) => self.bounds(range).and_then(|(low, high)| self.integers(low, high)),
            Type::Record(record) => {
                let columns = record.types().map(|ty| self.values(ty)).collect::<Run<Vec<_>>>()?;
                let count =
                    columns.iter().fold(1usize, |count, &column| count.saturating_mul(self.items(column).len()));
                let width = columns.len();
                let start = self.allocate(count.saturating_mul(width))?;
                for row in 0..count {
                    let mut rest = row;
                    for (field, &column) in columns.iter().enumerate().rev() {
                        let choices = self.items(column).len();
                        self.heap[start + row * width + field] = self.items(column)[rest % choices];
                        rest /= choices;
                    }
                }
                self.list((0..count).map(|row| (start + row * width) as Word))
            }
            _ => self.integers(0, self.cardinality(ty).map_or(-1, |count| count as i64 - 1)),
        }
    }
}

/// How many integers there are in `low..high`.
pub fn size(low: i64, high: i64) -> u64 {
    if high < low { 0 } else { high.abs_diff(low).saturating_add(1) }
}
