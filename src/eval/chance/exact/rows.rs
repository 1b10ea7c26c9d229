//! An operation's operands, row by row.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::Arg;
use super::table::Table;
use crate::eval::{Key, Run};
use crate::theory::Word;

/// With more rows than this, what an operation gives is remembered for each set of operands, up to so many.
const FEW_ROWS: usize = 8;
const MOST_KNOWN: usize = 1 << 14;

/// The most columns that it is remembered by.
const WIDTH: usize = 3;

pub struct Reader<'r> {
    table: &'r Table,
    operands: &'r [Arg],
    words: Key,
}

impl<'r> Reader<'r> {
    pub fn new(table: &'r Table, operands: &'r [Arg]) -> Self {
        Reader { table, operands, words: smallvec::from_elem(0, operands.len()) }
    }

    #[inline(always)]
    pub fn read(&mut self, row: usize) -> &[Word] {
        self.words.iter_mut().zip(self.operands).for_each(|(word, &operand)| *word = self.table.value(operand, row));
        &self.words
    }
}

/// The results for the operands of earlier rows.
pub struct Recent<'r, T> {
    /// `None` where remembering would not pay.
    columns: Option<SmallVec<&'r [Word], WIDTH>>,
    known: FxHashMap<(Word, Word, Word), T>,
}

impl<'r, T: Clone> Recent<'r, T> {
    pub fn new(table: &'r Table, operands: &[Arg]) -> Self {
        let columns = || {
            operands.iter().filter_map(|operand| Some(&table.columns[operand.node()?][..])).collect::<SmallVec<_, _>>()
        };
        Recent {
            columns: (table.rows() > FEW_ROWS).then(columns).filter(|own| own.len() <= WIDTH),
            known: FxHashMap::default(),
        }
    }

    #[inline(always)]
    pub fn get_or(&mut self, row: usize, work_out: impl FnOnce() -> Run<T>) -> Run<T> {
        let Some(columns) = &self.columns else { return work_out() };
        let key = std::array::from_fn(|at| columns.get(at).map_or(0, |column| column[row])).into();
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let result = work_out()?;
        self.known.insert(key, result.clone());
        self.columns.take_if(|_| self.known.len() > MOST_KNOWN);
        Ok(result)
    }
}
