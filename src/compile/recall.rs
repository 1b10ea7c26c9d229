//! Emits the look-up at the start of a `memo fn`.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::emit::{Emitter, TRUSTED, register};
use super::links::Helper;
use crate::eval::{Machine, Memo};
use crate::theory::{Category, Type};

impl Emitter<'_, '_> {
    /// The first slot is tried in line where the key has a fixed length. The machine searches the rest.
    pub fn return_if_remembered(&mut self, args: Value) {
        let (search, miss) = (self.block(), self.block());
        let (id, parameters) = (self.int(self.function.0 as i64), &self.theory.function(self.function).parameters);
        if !parameters.iter().any(|(_, ty)| ty.has(|part| matches!(part, Type::List(_)))) {
            let mut key = vec![id];
            parameters.iter().zip(self.locals.clone()).for_each(|((_, ty), value)| self.flatten(ty, value, &mut key));
            let start = self.first_slot(&key);
            let (occupied, empty) = (self.block(), self.block());
            self.branch(start, occupied, empty);
            self.enter(empty);
            self.tick(Some(Category::Lookups));
            self.jump(miss, &[]);

            self.enter(occupied);
            let entries = self.register(offset_of!(Machine, memo.entries_at) as i32);
            let entry = self.indexed(entries, start, 3);
            // The function comes first, so no word is read beyond the end of a shorter key.
            for (index, &word) in key.iter().enumerate() {
                let stored = self.builder.ins().load(I64, TRUSTED, entry, 8 * (index as i32 + 1));
                let (same, next) = (self.builder.ins().icmp(IntCC::Equal, stored, word), self.block());
                self.branch(same, next, search);
                self.enter(next);
            }
            let result = self.builder.ins().load(I64, TRUSTED, entry, 0);
            self.tick(Some(Category::Lookups));
            self.leave(result);
        } else {
            self.jump(search, &[]);
        }

        self.enter(search);
        let (found, hit) = (self.call_unchecked(Helper::Recall as usize, id, args), self.block());
        self.branch(found, hit, miss);
        self.enter(hit);
        let result = self.register(register!(memoised));
        self.leave(result);
        self.enter(miss);
    }

    fn flatten(&mut self, ty: &Type, value: Value, key: &mut Vec<Value>) {
        let Type::Record(record) = ty else { return key.push(self.cast(value, I64)) };
        for (index, ty) in record.types().enumerate() {
            let field = self.load(I64, value, index);
            self.flatten(ty, field, key);
        }
    }

    /// What the first slot for this key holds.
    fn first_slot(&mut self, key: &[Value]) -> Value {
        let (mut hash, multiplier) = (self.int(0), self.int(Memo::MULTIPLIER as i64));
        for &word in key {
            let rotated = self.builder.ins().rotl_imm_u(hash, i64::from(Memo::ROTATION));
            let mixed = self.builder.ins().bxor(rotated, word);
            hash = self.builder.ins().imul(mixed, multiplier);
        }
        let shift = self.register(offset_of!(Machine, memo.shift) as i32);
        let (slots, slot) =
            (self.register(offset_of!(Machine, memo.slots_at) as i32), self.builder.ins().ushr(hash, shift));
        let address = self.indexed(slots, slot, 2);
        let start = self.builder.ins().load(I32, TRUSTED, address, 0);
        self.builder.ins().uextend(I64, start)
    }
}
