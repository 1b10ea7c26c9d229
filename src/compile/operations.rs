//! Emits the primitives and the questions about facts that are worth doing in line. The machine does the rest.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::control::Check;
use super::emit::{Emitter, representation};
use super::links::Helper;
use crate::eval::layout;
use crate::theory::{Category, Kind, Node, Primitive, Question, Record, Type, VariableId};

/// The most fields that a record may have for its position to be worked out in line.
const MAX_DIGITS: usize = 5;

/// A list with more elements than this is made as they come, so that they do not all compete for registers.
const LONG_LIST: usize = 32;

/// The condition codes of a comparison: for signed integers, and for floats.
fn conditions(primitive: Primitive) -> Option<(IntCC, FloatCC)> {
    Some(match primitive {
        Primitive::Equal => (IntCC::Equal, FloatCC::Equal),
        Primitive::Unequal => (IntCC::NotEqual, FloatCC::NotEqual),
        Primitive::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Primitive::AtMost => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Primitive::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Primitive::AtLeast => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        _ => return None,
    })
}

impl<'t> Emitter<'t, '_> {
    pub fn apply(&mut self, primitive: Primitive, node: &'t Node, check: Check) -> Value {
        use Primitive::{Add, Divide, Multiply, Subtract};
        let ty = node.args.first().map_or(&Type::Unknown, |first| &first.ty);
        match (primitive, ty) {
            (Add | Subtract | Multiply | Divide, Type::Real | Type::Int | Type::Range(_) | Type::U32 | Type::U64) => {
                let left = self.emit(&node.args[0], Check::Later);
                let right = self.emit(&node.args[1], if primitive == Divide { Check::Now } else { Check::Later });
                let result = self.arithmetic(primitive, ty, left, right);
                self.checked(result, check)
            }
            (_, Type::Record(record)) if conditions(primitive).is_some() && record.types().all(Type::is_scalar) => {
                self.compare_records(primitive, record, node)
            }
            (Primitive::List, _) if node.args.len() > LONG_LIST => {
                let zero = self.int(0);
                let start = self.helper(Helper::Pending, zero, zero);
                node.args.iter().for_each(|element| self.push(element));
                self.collect(start)
            }
            _ => {
                let args = self.values(&node.args);
                let known = node.args.iter().all(|arg| arg.ty != Type::Unknown);
                let in_line = known.then(|| self.in_line(primitive, ty, node, &args)).flatten();
                in_line.unwrap_or_else(|| self.hand_over(Helper::Perform, node, &args))
            }
        }
    }

    fn in_line(&mut self, primitive: Primitive, ty: &Type, node: &Node, args: &[Value]) -> Option<Value> {
        let (&a, &b) = (args.first()?, args.get(1).or(args.first())?);
        Some(match (primitive, ty) {
            (Primitive::Len, _) => self.load(I64, a, 0),
            (Primitive::Index, _) => {
                let length = self.load(I64, a, 0);
                self.fail_unless_below(b, length);
                let address = self.builder.ins().iadd(a, b);
                self.load(representation(&node.ty), address, 1)
            }
            (Primitive::Position, Type::Record(record))
                if record.fields.len() <= MAX_DIGITS && record.types().all(Type::is_scalar) =>
            {
                self.record_position(record, node, a)
            }
            _ if !ty.is_scalar() => return None,
            _ if conditions(primitive).is_some() => self.compare(primitive, ty, a, b),
            (Primitive::Min | Primitive::Max, _) => {
                let passed = self.compare(
                    if primitive == Primitive::Min { Primitive::Less } else { Primitive::Greater },
                    ty,
                    b,
                    a,
                );
                self.builder.ins().select(passed, b, a)
            }
            (Primitive::In, _) => self.search(ty, a, b),
            (Primitive::Within, _) => {
                let ends = [(Primitive::AtLeast, b), (Primitive::AtMost, args[2])]
                    .map(|(test, end)| self.compare(test, ty, a, end));
                self.builder.ins().band(ends[0], ends[1])
            }
            (Primitive::Not | Primitive::Complement, Type::Bool) => self.builder.ins().bxor_imm_u(a, 1),
            (Primitive::BitAnd, _) => self.builder.ins().band(a, b),
            (Primitive::BitOr, _) => self.builder.ins().bor(a, b),
            (Primitive::BitXor, _) => self.builder.ins().bxor(a, b),
            (Primitive::Complement, _) => {
                let flipped = self.builder.ins().bnot(a);
                self.wrapped(ty, flipped)
            }
            (Primitive::ShiftLeft | Primitive::ShiftRight, _) => {
                let ins = self.builder.ins();
                let shifted = if primitive == Primitive::ShiftLeft { ins.ishl(a, b) } else { ins.ushr(a, b) };
                let (near, zero) = (self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, b, 64), self.int(0));
                let shifted = self.builder.ins().select(near, shifted, zero);
                self.wrapped(ty, shifted)
            }
            (Primitive::Convert, _) => self.builder.ins().fcvt_from_sint(F64, a),
            (Primitive::Position, _) if *ty != Type::U64 => a,
            (Primitive::Negate, Type::Real) => self.builder.ins().fneg(a),
            (Primitive::Abs, Type::Real) => self.builder.ins().fabs(a),
            (Primitive::Sqrt, _) => {
                let root = self.builder.ins().sqrt(a);
                self.checked(root, Check::Now)
            }
            (Primitive::Negate | Primitive::Abs, _) if ty.is_int() => {
                let zero = self.int(0);
                let negated = self.arithmetic(Primitive::Subtract, ty, zero, a);
                if primitive == Primitive::Abs { self.builder.ins().smax(a, negated) } else { negated }
            }
            (Primitive::Div | Primitive::Mod, _) if ty.is_int() => self.divide(primitive, a, b),
            _ => return None,
        })
    }

    /// Whether a list has this scalar.
    fn search(&mut self, ty: &Type, wanted: Value, list: Value) -> Value {
        let ((head, cursor), body, next, (done, found)) =
            (self.joining(I64), self.block(), self.block(), self.joining(I64));
        let (length, missing, hit) = (self.load(I64, list, 0), self.block(), self.block());
        let end = self.builder.ins().iadd(list, length);
        self.jump(head, &[list]);
        self.enter(head);
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, cursor, end);
        self.branch(more, body, missing);
        self.enter(body);
        let item = self.load(representation(ty), cursor, 1);
        let same = self.compare(Primitive::Equal, ty, item, wanted);
        self.branch(same, hit, next);
        self.enter(next);
        self.tick(Some(Category::Comparisons));
        let following = self.builder.ins().iadd_imm_u(cursor, 1);
        self.jump(head, &[following]);
        for (block, truth) in [(missing, 0), (hit, 1)] {
            self.enter(block);
            let truth = self.int(truth);
            self.jump(done, &[truth]);
        }
        self.enter(done);
        found
    }

    /// `+`, `-`, `*` or `/`. A `Real` result is left unchecked.
    pub fn arithmetic(&mut self, primitive: Primitive, ty: &Type, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|operand| self.cast(operand, representation(ty)));
        let ins = self.builder.ins();
        let (result, overflowed) = match (primitive, ty) {
            (Primitive::Add, Type::Real) => return ins.fadd(a, b),
            (Primitive::Subtract, Type::Real) => return ins.fsub(a, b),
            (Primitive::Multiply, Type::Real) => return ins.fmul(a, b),
            (_, Type::Real) => return ins.fdiv(a, b),
            (Primitive::Add, _) => ins.sadd_overflow(a, b),
            (Primitive::Subtract, _) => ins.ssub_overflow(a, b),
            _ => ins.smul_overflow(a, b),
        };
        if !ty.is_word() {
            self.fail_if(overflowed);
        }
        self.wrapped(ty, result)
    }

    fn wrapped(&mut self, ty: &Type, value: Value) -> Value {
        if *ty == Type::U32 { self.builder.ins().band_imm_u(value, i64::from(u32::MAX)) } else { value }
    }

    /// Fails if a `Real` that must be checked is not finite.
    pub fn checked(&mut self, value: Value, check: Check) -> Value {
        if check == Check::Now && self.builder.func.dfg.value_type(value) == F64 {
            let zero_if_finite = self.builder.ins().fsub(value, value);
            let not_finite = self.builder.ins().fcmp(FloatCC::Unordered, zero_if_finite, zero_if_finite);
            self.fail_if(not_finite);
        }
        value
    }

    /// `div` or `mod`, rounding toward minus infinity.
    fn divide(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        // The processor traps on these two. The interpreter knows what to make of them.
        let by_zero = self.builder.ins().icmp_imm_s(IntCC::Equal, b, 0);
        self.fail_if(by_zero);
        let least = self.int(i64::MIN);
        let operands =
            [self.builder.ins().icmp(IntCC::Equal, a, least), self.builder.ins().icmp_imm_s(IntCC::Equal, b, -1)];
        let overflows = self.builder.ins().band(operands[0], operands[1]);
        self.fail_if(overflows);

        let quotient = self.builder.ins().sdiv(a, b);
        let whole = self.builder.ins().imul(quotient, b);
        let rest = self.builder.ins().isub(a, whole);
        let signs = self.builder.ins().bxor(rest, b);
        let opposed = self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, signs, 0);
        let inexact = self.builder.ins().icmp_imm_s(IntCC::NotEqual, rest, 0);
        let rounded_up = self.builder.ins().band(opposed, inexact);
        let (mended, plain) = match primitive {
            Primitive::Div => (self.builder.ins().iadd_imm_s(quotient, -1), quotient),
            _ => (self.builder.ins().iadd(rest, b), rest),
        };
        self.builder.ins().select(rounded_up, mended, plain)
    }

    fn compare(&mut self, primitive: Primitive, ty: &Type, a: Value, b: Value) -> Value {
        let (signed, float) = conditions(primitive).expect("a comparison");
        let [a, b] = [a, b].map(|operand| self.cast(operand, representation(ty)));
        match ty {
            Type::Real => self.builder.ins().fcmp(float, a, b),
            Type::U64 => self.builder.ins().icmp(signed.unsigned(), a, b),
            _ => self.builder.ins().icmp(signed, a, b),
        }
    }

    /// The first field that differs decides, or else the last.
    fn compare_records(&mut self, primitive: Primitive, record: &Record, node: &'t Node) -> Value {
        let [left, right] = [0, 1].map(|side| self.fields(&node.args[side], record));
        let mut result = None;
        for (index, ty) in record.types().enumerate().rev() {
            let own = self.compare(primitive, ty, left[index], right[index]);
            result = Some(match (result, primitive) {
                (None, _) => own,
                (Some(rest), Primitive::Equal) => self.builder.ins().band(own, rest),
                (Some(rest), Primitive::Unequal) => self.builder.ins().bor(own, rest),
                (Some(rest), _) => {
                    let tied = self.compare(Primitive::Equal, ty, left[index], right[index]);
                    self.builder.ins().select(tied, rest, own)
                }
            });
        }
        result.expect("a record has a field")
    }

    /// The fields of a record, which is not made if it is a literal.
    fn fields(&mut self, node: &'t Node, record: &Record) -> Vec<Value> {
        if let Kind::Apply(Primitive::Record) = node.kind {
            self.tick(node.tick());
            return self.values(&node.args);
        }
        let address = self.value(node);
        record.types().enumerate().map(|(index, ty)| self.load(representation(ty), address, index)).collect()
    }

    fn fail_unless_below(&mut self, index: Value, count: Value) {
        let outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, count);
        self.fail_if(outside);
    }

    pub fn ask(&mut self, question: Question, id: VariableId, node: &'t Node) -> Value {
        let args = self.values(&node.args);
        let (Question::Known | Question::Value, Some((&facts, arguments))) = (question, args.split_last()) else {
            return self.hand_over(Helper::Perform, node, &args);
        };
        let number = self.number(id, arguments);
        let (has_table, in_table, has_entry, absent) = (self.block(), self.block(), self.block(), self.block());
        let (join, entry) = self.joining(I64);
        let table = self.load(I64, facts, layout::TABLES + id.0);
        self.branch(table, has_table, absent);
        self.enter(has_table);
        let length = self.load(I64, table, 0);
        let inside = self.builder.ins().icmp(IntCC::UnsignedLessThan, number, length);
        self.branch(inside, in_table, absent);
        self.enter(in_table);
        let place = self.builder.ins().iadd(table, number);
        let found = self.load(I64, place, 1);
        self.branch(found, has_entry, absent);
        self.enter(has_entry);
        let known = self.load(I64, found, layout::KNOWN);
        let zero = self.int(0);
        let answer = if question == Question::Known { known } else { self.builder.ins().select(known, found, zero) };
        self.jump(join, &[answer]);
        self.enter(absent);
        let zero = self.int(0);
        self.jump(join, &[zero]);
        self.enter(join);
        if question == Question::Known {
            return entry;
        }
        let unknown = self.builder.ins().icmp_imm_u(IntCC::Equal, entry, 0);
        self.fail_if(unknown);
        self.load(representation(&node.ty), entry, layout::VALUE)
    }

    /// The number of an instance: its position where instances are dense, and else whatever the machine says.
    fn number(&mut self, id: VariableId, arguments: &[Value]) -> Value {
        let parameters = &self.theory.variable(id).parameters;
        let (dense, sparse, (join, number)) = (self.block(), self.block(), self.joining(I64));
        if parameters.iter().all(|(_, ty)| ty.is_finite()) {
            let is_dense = self.global(I64, self.globals.dense(id));
            self.branch(is_dense, dense, sparse);
            self.builder.set_cold_block(sparse);
            self.enter(dense);
            let zero = self.int(0);
            let position = parameters
                .iter()
                .zip(arguments)
                .fold(zero, |before, ((_, ty), &value)| self.position(before, ty, value));
            self.jump(join, &[position]);
        } else {
            self.jump(sparse, &[]);
        }
        self.enter(sparse);
        let (id, arguments) = (self.int(id.0 as i64), self.spill(arguments));
        let looked_up = self.helper(Helper::Number, id, arguments);
        self.jump(join, &[looked_up]);
        self.enter(join);
        number
    }

    /// `int` of a record. The machine takes over where a range is large enough to overflow, or has no size yet.
    fn record_position(&mut self, record: &Record, node: &Node, value: Value) -> Value {
        let (small, large, (join, position)) = (self.block(), self.block(), self.joining(I64));
        let zero = self.int(0);
        let mut digits = zero;
        for ty in record.types() {
            let size = match ty {
                Type::Range(range) => self.global(I64, self.globals.range(range) + 1),
                Type::Enum(enumeration) => self.int(enumeration.values.len() as i64),
                _ => continue,
            };
            let greatest = self.builder.ins().iadd_imm_s(size, -1);
            digits = self.builder.ins().bor(digits, greatest);
        }
        let fits = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, digits, 1 << (63 / MAX_DIGITS));
        self.branch(fits, small, large);
        self.builder.set_cold_block(large);
        self.enter(small);
        let in_line = self.position(zero, &node.args[0].ty, value);
        self.jump(join, &[in_line]);
        self.enter(large);
        let handed_over = self.hand_over(Helper::Perform, node, &[value]);
        self.jump(join, &[handed_over]);
        self.enter(join);
        position
    }

    fn position(&mut self, before: Value, ty: &Type, value: Value) -> Value {
        let (digit, radix) = match ty {
            Type::Record(record) => {
                return record.types().enumerate().fold(before, |before, (index, ty)| {
                    let field = self.load(I64, value, index);
                    self.position(before, ty, field)
                });
            }
            Type::Range(range) => {
                let [low, size] = [0, 1].map(|offset| self.global(I64, self.globals.range(range) + offset));
                let digit = self.builder.ins().isub(value, low);
                self.fail_unless_below(digit, size);
                (digit, size)
            }
            Type::Enum(enumeration) => (value, self.int(enumeration.values.len() as i64)),
            _ => (value, self.int(2)),
        };
        let shifted = self.builder.ins().imul(before, radix);
        self.builder.ins().iadd(shifted, digit)
    }
}
