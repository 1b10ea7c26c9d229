//! `Facts`: for each variable, a table from the number of an instance to its entry.
//!
//! Combining facts copies only the tables that more than one part has something in.

use smallvec::SmallVec;

use self::layout::*;
use super::{Fault, Key, Machine, Run};
use crate::syntax::Span;
use crate::theory::{Category, Constraint, Fact, Question, Type, Value, VariableId, Word};

/// Offsets in the heap blocks of facts and entries. A table is laid out as a list of entries, with 0 for none.
pub mod layout {
    /// 1 in an entry and 0 in facts, either of which `facts(...)` may be given.
    pub(super) const IS_ENTRY: usize = 0;
    /// In facts: the same without their `:=` entries, or 0 if those have not been made. Options that add a `:=` to the
    /// same facts share these, and so share what is remembered about them.
    pub(super) const OBSERVED: usize = 1;
    /// Each variable's table, or 0.
    pub const TABLES: usize = 2;

    pub(super) const VARIABLE: usize = 1;
    pub(super) const NUMBER: usize = 2;
    /// 1 if the entry leaves one value.
    pub const KNOWN: usize = 3;
    /// That value, or else the sorted list of those that it leaves.
    pub const VALUE: usize = 4;
    pub(super) const SET: usize = 5;
    pub(super) const ORDER: usize = 6;
    pub(super) const ARGUMENTS: usize = 7;
}

/// An entry in the heap.
#[derive(Clone, Copy)]
pub struct Entry {
    pub address: Word,
    pub variable: VariableId,
    pub set: bool,
    pub known: Option<Word>,
}

/// What an entry leaves: a value, or a sorted list of them.
#[derive(Clone, Copy)]
enum Left {
    One(Word),
    Several(Word),
}

impl Machine<'_> {
    pub(super) fn ask(&mut self, question: Question, id: VariableId, args: &[Word]) -> Run<Word> {
        let variable = self.theory.variable(id);
        let (arguments, operand) = args.split_at(variable.parameters.len());
        let number = self.number(id, arguments)?;
        let entry = || self.entry(operand[0], id, number);
        match question {
            Question::Range => self.range(id, number, arguments),
            Question::Known => Ok(entry().is_some_and(|entry| entry.known.is_some()).into()),
            Question::Value => entry().and_then(|entry| entry.known).ok_or_else(|| {
                Fault::mistake(format!("these facts do not leave `{}` one value", self.show_instance(id, arguments)))
            }),
            Question::Possible => match entry() {
                None => self.range(id, number, arguments),
                Some(entry) if entry.set || variable.ty.is_finite() || variable.definition.is_none() => {
                    match entry.known {
                        Some(only) => self.list([only].into_iter()),
                        None => Ok(self.load(entry.address, VALUE)),
                    }
                }
                Some(entry) => {
                    let range = self.range(id, number, arguments)?;
                    let left = self.items(range).iter().copied().filter(|&value| self.allows(entry, value));
                    self.list(left.collect::<Vec<_>>().into_iter())
                }
            },
            Question::Equals | Question::Among | Question::Set => {
                self.state(question, id, number, arguments, operand[0])
            }
        }
    }

    /// The number of an instance among those of its variable, once its arguments are checked.
    pub fn number(&mut self, id: VariableId, arguments: &[Word]) -> Run<u64> {
        let typed =
            || self.theory.variable(id).parameters.iter().map(|parameter| &parameter.1).zip(arguments.iter().copied());
        if self.heap[self.globals.dense(id)] == 1
            && let Some(position) = typed().try_fold(0, |before, (ty, word)| self.position(before, ty, word))
        {
            return Ok(position);
        }
        let mut key = Key::new();
        for (ty, word) in typed() {
            self.check_within(ty, word, Span::NOWHERE, |this| format!("`{}`", this.show_instance(id, arguments)))?;
            self.flatten(ty, word, &mut key);
            if !ty.is_ordered() {
                self.keep();
            }
        }
        self.check_memory(0)?;
        let next = self.sparse.len() as u64;
        Ok(*self.sparse.entry((id, key)).or_insert(next))
    }

    pub(super) fn show_instance(&self, id: VariableId, arguments: &[Word]) -> String {
        self.theory.show_instance(self.theory.variable(id), &self.take_arguments(id, arguments))
    }

    fn take_arguments(&self, id: VariableId, arguments: &[Word]) -> Vec<Value> {
        self.theory.variable(id).parameters.iter().zip(arguments).map(|((_, ty), &word)| self.take(word, ty)).collect()
    }

    fn table(&self, facts: Word, variable: usize) -> &[Word] {
        match self.load(facts, TABLES + variable) {
            0 => &[],
            table => self.items(table),
        }
    }

    pub(super) fn mentions(&self, facts: Word, id: VariableId) -> bool {
        !self.table(facts, id.0).is_empty()
    }

    pub(super) fn entry(&self, facts: Word, id: VariableId, number: u64) -> Option<Entry> {
        self.table(facts, id.0)
            .get(number as usize)
            .filter(|&&address| address != 0)
            .map(|&address| self.entry_at(address))
    }

    fn entry_at(&self, address: Word) -> Entry {
        let variable = VariableId(self.load(address, VARIABLE) as usize);
        let known = (self.load(address, KNOWN) == 1).then(|| self.load(address, VALUE));
        Entry { address, variable, set: self.load(address, SET) == 1, known }
    }

    /// The entries, in the order in which they were made.
    pub(super) fn entries(&self, facts: Word) -> Vec<Entry> {
        let tables = (0..self.theory.variables.len()).flat_map(|variable| self.table(facts, variable));
        let mut entries: Vec<_> =
            tables.filter(|&&address| address != 0).map(|&address| self.entry_at(address)).collect();
        entries.sort_by_key(|entry| self.load(entry.address, ORDER));
        entries
    }

    pub(super) fn number_of(&self, entry: Entry) -> u64 {
        self.load(entry.address, NUMBER)
    }

    pub(super) fn arguments(&self, entry: Entry) -> Key {
        let count = self.theory.variable(entry.variable).parameters.len();
        Key::from(&self.heap[entry.address as usize + ARGUMENTS..][..count])
    }

    /// The values that an entry leaves, sorted.
    pub(super) fn allowed(&self, entry: Entry) -> &[Word] {
        match entry.known {
            Some(_) => &self.heap[entry.address as usize + VALUE..][..1],
            None => self.items(self.load(entry.address, VALUE)),
        }
    }

    pub(super) fn allows(&self, entry: Entry, value: Word) -> bool {
        let ty = &self.theory.variable(entry.variable).ty;
        self.allowed(entry).binary_search_by(|&allowed| self.compare(ty, allowed, value)).is_ok()
    }

    /// Makes the entry `x == operand`, `x in operand` or `x := operand`.
    fn state(
        &mut self,
        question: Question,
        id: VariableId,
        number: u64,
        arguments: &[Word],
        operand: Word,
    ) -> Run<Word> {
        let ty = &self.theory.variable(id).ty;
        if question != Question::Among {
            self.check_within(ty, operand, Span::NOWHERE, |this| {
                format!("the value given for `{}`", this.show_instance(id, arguments))
            })?;
            return self.write_entry(id, number, arguments, Left::One(operand), question == Question::Set);
        }
        if let Some((low, high)) = self.interval(ty, operand)
            && self.outside(ty, low)?.or(self.outside(ty, high)?).is_none()
        {
            return self.write_entry(id, number, arguments, Left::Several(operand), false);
        }
        let mut values = Key::new();
        for index in 0..self.items(operand).len() {
            let value = self.items(operand)[index];
            values.extend(self.outside(ty, value)?.is_none().then_some(value));
        }
        self.sort(&mut values, ty, |&value| value);
        values.dedup_by(|a, b| self.compare(ty, *a, *b).is_eq());
        if values.is_empty() {
            let (instance, list) = (self.show_instance(id, arguments), self.show(operand, &Type::list(ty.clone())));
            return Err(Fault::mistake(format!("`{instance} in {list}` cannot hold: it leaves no value")));
        }
        let left = self.left(&values)?;
        self.write_entry(id, number, arguments, left, false)
    }

    /// The ends of a list of several integers that count up one by one. An entry can keep such a list as it is.
    fn interval(&self, ty: &Type, list: Word) -> Option<(Word, Word)> {
        let items @ &[low, .., high] = self.items(list) else { return None };
        let strays = || {
            items.iter().enumerate().fold(0, |strays, (step, item)| strays | (item.wrapping_sub(low) ^ step as Word))
        };
        (ty.is_int() && (low as i64) < high as i64 && strays() == 0).then_some((low, high))
    }

    fn left(&mut self, values: &[Word]) -> Run<Left> {
        if let [only] = values { Ok(Left::One(*only)) } else { self.list(values.iter().copied()).map(Left::Several) }
    }

    fn write_entry(&mut self, id: VariableId, number: u64, arguments: &[Word], left: Left, set: bool) -> Run<Word> {
        let (Left::One(value) | Left::Several(value)) = left;
        self.entries += 1;
        let entry = self.record(&[
            1,
            id.0 as Word,
            number,
            matches!(left, Left::One(_)).into(),
            value,
            set.into(),
            self.entries,
        ])?;
        self.record(arguments)?;
        Ok(entry)
    }

    /// Combines entries, facts, and lists of those.
    pub(super) fn facts<'p>(&mut self, parts: impl Iterator<Item = (&'p Type, Word)>) -> Run<Word> {
        let mut flat = Key::new();
        parts.for_each(|(ty, part)| self.gather(ty, part, &mut flat));
        self.combine(&flat)
    }

    fn gather(&self, ty: &Type, part: Word, flat: &mut Key) {
        match ty {
            Type::List(element) => self.items(part).iter().for_each(|&item| self.gather(element, item, flat)),
            _ => flat.push(part),
        }
    }

    pub(super) fn combine(&mut self, parts: &[Word]) -> Run<Word> {
        match *parts {
            [] => return Ok(self.globals.no_facts()),
            [facts] if self.load(facts, IS_ENTRY) == 0 => return Ok(facts),
            _ => {}
        }
        let count = self.theory.variables.len();
        let facts = self.allocate_zeroed(TABLES + count)?;
        // For each variable, the length of its table, and whether it needs a new one.
        let mut shapes: SmallVec<(usize, bool), 16> = smallvec::from_elem((0, false), count);
        let (mut entries, mut wholes) = (Key::with_capacity(parts.len()), Key::new());
        parts
            .iter()
            .for_each(|&part| if self.load(part, IS_ENTRY) == 1 { entries.push(part) } else { wholes.push(part) });
        for (&whole, variable) in itertools::iproduct!(&wholes, 0..count) {
            if let length @ 1.. = self.table(whole, variable).len() {
                shapes[variable] = (shapes[variable].0.max(length), shapes[variable].0 > 0);
                self.heap[facts + TABLES + variable] = self.load(whole, TABLES + variable);
            }
        }
        for &entry in &entries {
            let shape = &mut shapes[self.load(entry, VARIABLE) as usize];
            *shape = (shape.0.max(self.load(entry, NUMBER) as usize + 1), true);
        }
        for (variable, &(length, _)) in shapes.iter().enumerate().filter(|(_, shape)| shape.1) {
            let table = self.allocate_zeroed(1 + length)?;
            (self.heap[facts + TABLES + variable], self.heap[table]) = (table as Word, length as Word);
            // The first table has nothing to conflict with.
            if let Some(&first) = wholes.first() {
                let (from, count) =
                    (self.load(first, TABLES + variable) as usize + 1, self.table(first, variable).len());
                self.heap.copy_within(from..from + count, table + 1);
                self.tick(Category::Lists, count.div_ceil(8));
            }
            for &whole in wholes.iter().skip(1) {
                for number in 0..self.table(whole, variable).len() {
                    self.insert(facts as Word, self.table(whole, variable)[number])?;
                }
            }
        }
        entries.iter().try_for_each(|&entry| self.insert(facts as Word, entry))?;
        let is_set = |&entry: &Word| self.load(entry, SET) == 1;
        self.heap[facts + OBSERVED] = match wholes[..] {
            _ if !entries.iter().any(is_set) && wholes.iter().all(|&whole| self.load(whole, OBSERVED) == whole) => {
                facts as Word
            }
            [] if entries.iter().all(is_set) => self.globals.no_facts(),
            [whole] if entries.iter().all(is_set) => self.load(whole, OBSERVED),
            _ => 0,
        };
        Ok(facts as Word)
    }

    pub(super) fn observations(&mut self, facts: Word) -> Run<Word> {
        match self.load(facts, OBSERVED) {
            0 => self.combine(
                &self.entries(facts).iter().filter(|entry| !entry.set).map(|entry| entry.address).collect::<Key>(),
            ),
            observed => Ok(observed),
        }
    }

    #[inline]
    fn insert(&mut self, facts: Word, address: Word) -> Run<()> {
        if address == 0 {
            return Ok(());
        }
        self.tick(Category::Lists, 1);
        let number = self.load(address, NUMBER);
        let place = (self.load(facts, TABLES + self.load(address, VARIABLE) as usize) + 1 + number) as usize;
        if self.heap[place] == 0 {
            self.heap[place] = address;
            return Ok(());
        }
        self.merge_entry(place, address)
    }

    /// With the one that is at `place` already.
    fn merge_entry(&mut self, place: usize, address: Word) -> Run<()> {
        let (old, new) = (self.entry_at(self.heap[place]), self.entry_at(address));
        let ty = &self.theory.variable(new.variable).ty;
        let ends = |values: &[Word]| (values[0] as i64, values[values.len() - 1] as i64);
        let ((low, high), (first, last)) = (ends(self.allowed(old)), ends(self.allowed(new)));
        let is_interval = ty.is_int() && high.abs_diff(low) == self.allowed(old).len() as u64 - 1;
        // The new entry only narrows the old one.
        if is_interval && low <= first && last <= high && (new.set || !old.set) {
            self.heap[place] = address;
            return Ok(());
        }
        self.tick(Category::Comparisons, self.allowed(new).len());
        let both: Key = self.allowed(new).iter().copied().filter(|&value| self.allows(old, value)).collect();
        if both.is_empty() {
            let [old, new] = [old, new].map(|entry| self.theory.show_fact(&self.take_fact(entry)));
            return Err(Fault::mistake(format!("`{old}` and `{new}` conflict: they cannot both hold")));
        }
        let left = self.left(&both)?;
        self.heap[place] =
            self.write_entry(new.variable, self.number_of(new), &self.arguments(new), left, old.set || new.set)?;
        Ok(())
    }

    pub(super) fn put_facts(&mut self, facts: &[Fact]) -> Run<Word> {
        let mut entries = Vec::with_capacity(facts.len());
        let mut args = Key::new();
        for alike in facts.chunk_by(|a, b| a.variable == b.variable) {
            let id = self.theory.variable_id(alike[0].variable).expect("facts are read against the theory's variables");
            let variable = self.theory.variable(id);
            for fact in alike {
                args.clear();
                for (value, (_, ty)) in fact.arguments.iter().zip(&variable.parameters) {
                    args.push(self.put(value, ty)?);
                }
                let (question, operand) = match &fact.constraint {
                    Constraint::Equals(value) => (Question::Equals, self.put(value, &variable.ty)?),
                    Constraint::Set(value) => (Question::Set, self.put(value, &variable.ty)?),
                    Constraint::Among(values) => (Question::Among, self.put_list(values, &variable.ty)?),
                };
                let number = self.number(id, &args)?;
                entries.push(self.state(question, id, number, &args, operand)?);
            }
        }
        self.combine(&entries)
    }

    pub(super) fn take_facts(&self, facts: Word) -> Vec<Fact> {
        self.entries(facts).into_iter().map(|entry| self.take_fact(entry)).collect()
    }

    pub(super) fn take_fact(&self, entry: Entry) -> Fact {
        let variable = self.theory.variable(entry.variable);
        let take = |&word: &Word| self.take(word, &variable.ty);
        let constraint = match &entry.known {
            Some(value) if entry.set => Constraint::Set(take(value)),
            Some(value) => Constraint::Equals(take(value)),
            None => Constraint::Among(self.allowed(entry).iter().map(take).collect()),
        };
        Fact {
            variable: variable.name,
            arguments: self.take_arguments(entry.variable, &self.arguments(entry)),
            constraint,
        }
    }
}
