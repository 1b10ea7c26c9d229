//! The heap, and what can be done with a value given its type.
//!
//! A record is its fields in a row. A list is its length and then its elements. Values never change once made, and
//! are freed as from a stack: when a call or an iteration gives a scalar, all that it allocated goes.

use std::cmp::Ordering;

use super::{Cause, Fault, Key, Machine, Run};
use crate::theory::{Category, ConstId, RangeType, Theory, Type, Value, VariableId, Word, compare_scalars};

/// Roughly what one sparse instance's number takes, in words, with the table's slack.
const SPARSE_ENTRY_WORDS: u64 = 20;

/// Where things lie at the start of the heap. Address 0 holds nothing, and so can mean "none".
#[derive(Clone, Copy)]
pub struct Globals {
    ranges: usize,
    variables: usize,
    no_facts: usize,
    end: usize,
}

impl Globals {
    pub fn of(theory: &Theory) -> Self {
        let ranges = 1 + 2 * theory.consts.len();
        let variables = ranges + 2 * theory.ranges.len();
        let no_facts = variables + theory.variables.len();
        Globals { ranges, variables, no_facts, end: no_facts + super::layout::TABLES + theory.variables.len() }
    }

    /// Two words: 1 once the constant has been computed, and its value.
    pub fn constant(self, id: ConstId) -> usize {
        1 + 2 * id.0
    }

    /// Two words: the range's lowest value, and its size. The size is 0 too where the bounds have no value.
    pub fn range(self, range: &RangeType) -> usize {
        self.ranges + 2 * range.index
    }

    /// 1 if the variable's instances are numbered by position.
    pub fn dense(self, id: VariableId) -> usize {
        self.variables + id.0
    }

    pub(super) fn no_facts(self) -> Word {
        self.no_facts as Word
    }
}

impl Machine<'_> {
    /// Empties the heap of all but zeroed globals.
    pub(super) fn clear_heap(&mut self) -> Run<()> {
        (self.registers.top, self.registers.floor, self.remembered) = (0, 0, 0);
        self.allocate_zeroed(self.globals.end)?;
        self.keep();
        Ok(())
    }

    #[inline]
    pub(super) fn allocate(&mut self, words: usize) -> Run<usize> {
        let start = self.registers.top as usize;
        let end = start.saturating_add(words);
        if end > self.heap.len() {
            self.grow(words, end)?;
        }
        self.registers.top = end as u64;
        Ok(start)
    }

    #[cold]
    fn grow(&mut self, more: usize, end: usize) -> Run<()> {
        self.check_memory(more)?;
        let size = end.max(self.heap.len() + self.heap.len() / 4).max(4096);
        self.heap.try_reserve_exact(size - self.heap.len()).map_err(|_| self.out_of_memory())?;
        self.heap.resize(size, 0);
        self.registers.heap = self.heap.as_mut_ptr().expose_provenance();
        Ok(())
    }

    pub(super) fn allocate_zeroed(&mut self, words: usize) -> Run<usize> {
        let start = self.allocate(words)?;
        self.heap[start..start + words].fill(0);
        Ok(start)
    }

    /// Fails if `more` words would pass the memory limit.
    pub(super) fn check_memory(&self, more: usize) -> Run<()> {
        let tables = self.memo.words()
            + self.chance.shared.words()
            + self.chance.panels.words()
            + self.sparse.len() as u64 * SPARSE_ENTRY_WORDS;
        let words = (self.registers.top + self.pending.len() as u64 + tables).saturating_add(more as u64);
        if words > self.limits.memory / size_of::<Word>() as u64 { Err(self.out_of_memory()) } else { Ok(()) }
    }

    /// Whether half of the memory is free, so that results may be kept in case they are wanted again.
    pub(super) fn has_room(&self) -> bool {
        self.check_memory((self.limits.memory / 2) as usize / size_of::<Word>()).is_ok()
    }

    fn out_of_memory(&self) -> Box<Fault> {
        Fault::limit(
            Cause::OutOfMemory,
            format!("this needs more than {} of memory", bytesize::ByteSize(self.limits.memory)),
        )
    }

    /// Frees what was allocated since the top was at `mark`, as far as nothing holds on to it.
    pub(super) fn release(&mut self, mark: u64) {
        self.registers.top = mark.max(self.registers.floor);
    }

    /// Holds on to the heap until the decision is made.
    pub(super) fn hold(&mut self) {
        (self.registers.floor, self.remembered) = (self.registers.top, self.registers.top);
    }

    /// Holds on to the heap until the inputs change.
    pub(super) fn keep(&mut self) {
        self.hold();
        self.lasting = self.registers.top;
    }

    pub(super) fn load(&self, address: Word, offset: usize) -> Word {
        self.heap[address as usize + offset]
    }

    pub(super) fn items(&self, list: Word) -> &[Word] {
        &self.heap[list as usize + 1..][..self.load(list, 0) as usize]
    }

    #[inline]
    pub(super) fn record(&mut self, fields: &[Word]) -> Run<Word> {
        let start = self.allocate(fields.len())?;
        self.heap[start..start + fields.len()].copy_from_slice(fields);
        Ok(start as Word)
    }

    pub(super) fn list(&mut self, items: impl ExactSizeIterator<Item = Word>) -> Run<Word> {
        let count = items.len();
        let start = self.allocate(count.saturating_add(1))?;
        self.heap[start] = count as Word;
        self.heap[start + 1..].iter_mut().zip(items).for_each(|(place, item)| *place = item);
        Ok(start as Word)
    }

    /// Adds an element to the list being built.
    #[inline]
    pub fn push(&mut self, item: Word) -> Run<()> {
        if self.pending.len() == self.pending.capacity() {
            self.check_memory(self.pending.len())?;
            self.pending.try_reserve(1).map_err(|_| self.out_of_memory())?;
        }
        self.pending.push(item);
        Ok(())
    }

    /// Makes a list of the elements pushed since there were `start` of them.
    pub fn collect(&mut self, start: usize) -> Run<Word> {
        let mut pending = std::mem::take(&mut self.pending);
        let list = self.list(pending.drain(start..));
        self.pending = pending;
        list
    }

    #[inline]
    pub(super) fn compare(&self, ty: &Type, a: Word, b: Word) -> Ordering {
        match ty {
            _ if a == b => Ordering::Equal,
            _ if ty.is_scalar() => compare_scalars(ty, a, b),
            _ => self.compare_parts(ty, a, b),
        }
    }

    fn compare_parts(&self, ty: &Type, a: Word, b: Word) -> Ordering {
        let differs = |order: &Ordering| order.is_ne();
        if let Type::Record(record) = ty {
            let fields = |at: Word| &self.heap[at as usize..][..record.fields.len()];
            for (((_, ty), &a), &b) in record.fields.iter().zip(fields(a)).zip(fields(b)) {
                if let order @ (Ordering::Less | Ordering::Greater) = self.compare(ty, a, b) {
                    return order;
                }
            }
            return Ordering::Equal;
        }
        let (a, b) = (self.items(a), self.items(b));
        a.iter().zip(b).map(|(&a, &b)| self.compare(ty.element(), a, b)).find(differs).unwrap_or(a.len().cmp(&b.len()))
    }

    /// Appends the value to `key`. `Facts` go in by address, so the heap must be held while the key is in use.
    pub(super) fn flatten(&self, ty: &Type, word: Word, key: &mut Key) {
        match ty {
            Type::Record(record) => {
                record.types().enumerate().for_each(|(at, ty)| self.flatten(ty, self.load(word, at), key))
            }
            Type::List(element) => {
                key.push(self.load(word, 0));
                self.items(word).iter().for_each(|&item| self.flatten(element, item, key));
            }
            _ => key.push(word),
        }
    }

    pub(super) fn convert(&mut self, word: Word, from: &Type, to: &Type) -> Run<Word> {
        let start = self.pending.len();
        match (from, to) {
            (Type::List(from), Type::List(to)) => {
                self.tick(Category::Lists, self.items(word).len());
                for at in 0..self.items(word).len() {
                    let item = self.convert(self.load(word, 1 + at), from, to)?;
                    self.push(item)?;
                }
                self.collect(start)
            }
            (Type::Record(from), Type::Record(to)) => {
                let types = from.types().zip(to.types()).enumerate();
                let fields =
                    types.map(|(at, (from, to))| self.convert(self.load(word, at), from, to)).collect::<Run<Key>>()?;
                self.record(&fields)
            }
            (_, Type::Real) if from.is_int() => Ok((word as i64 as f64).to_bits()),
            _ => Ok(word),
        }
    }

    /// Copies a value into the heap.
    #[inline]
    pub(super) fn put(&mut self, value: &Value, ty: &Type) -> Run<Word> {
        value.scalar().map_or_else(|| self.put_parts(value, ty), Ok)
    }

    fn put_parts(&mut self, value: &Value, ty: &Type) -> Run<Word> {
        match (value, ty) {
            (Value::Facts(facts), _) => self.put_facts(facts),
            (Value::Parts(parts), Type::Record(record)) => {
                let start = self.allocate(parts.len())?;
                for (at, (part, ty)) in parts.iter().zip(record.types()).enumerate() {
                    self.heap[start + at] = self.put(part, ty)?;
                }
                Ok(start as Word)
            }
            _ => self.put_list(value.parts(), ty.element()),
        }
    }

    pub(super) fn put_list<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>, element: &Type) -> Run<Word> {
        let start = self.pending.len();
        for value in values {
            let item = self.put(value, element)?;
            self.push(item)?;
        }
        self.collect(start)
    }

    /// Copies a value out of the heap.
    pub(super) fn take(&self, word: Word, ty: &Type) -> Value {
        match ty {
            Type::Facts => Value::Facts(self.take_facts(word)),
            Type::Record(record) => {
                Value::Parts(record.types().enumerate().map(|(at, ty)| self.take(self.load(word, at), ty)).collect())
            }
            Type::List(element) => {
                Value::Parts(self.items(word).iter().map(|&item| self.take(item, element)).collect())
            }
            _ => Value::of_scalar(ty, word),
        }
    }

    pub(super) fn show(&self, word: Word, ty: &Type) -> String {
        self.theory.show(&self.take(word, ty), ty)
    }
}
