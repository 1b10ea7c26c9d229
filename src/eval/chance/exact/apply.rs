//! What each operation does, to one row and to a whole table.

use super::graph::{Arg, At, BLANK, MAX_MISTAKES, Op, mistake_in, spoilt};
use super::rows::{Reader, Recent};
use super::summands::amount;
use super::table::Table;
use crate::eval::{Cause, Fault, Key, Machine, Run};
use crate::theory::{Category, Kind, Node, Primitive, Type, Word, real, scalar};

/// The operation of a loop or of a `min` or `max`, as one of two values.
fn folding(node: &Node) -> Primitive {
    match &node.kind {
        Kind::Loop(each) => each.reducer.operation().expect("only sums and products are folded"),
        Kind::Apply(Primitive::Least) => Primitive::Min,
        _ => Primitive::Max,
    }
}

impl<'t> Op<'t> {
    /// The primitive that it is, and the type of its operands, if it is one on scalars.
    pub fn as_scalar(self) -> Option<(Primitive, &'t Type)> {
        match self {
            Op::Perform(At(Node { kind: Kind::Apply(primitive), args, .. }))
                if primitive.is_scalar() && args[0].ty.is_scalar() =>
            {
                Some((*primitive, &args[0].ty))
            }
            Op::Fold(At(node)) => Some((folding(node), &node.ty)),
            Op::Add(is_real) => Some((Primitive::Add, if is_real { &Type::Real } else { &Type::Int })),
            Op::Divide => Some((Primitive::Divide, &Type::Real)),
            Op::ToReal => Some((Primitive::Convert, &Type::Int)),
            Op::AtMost => Some((Primitive::AtMost, &Type::Int)),
            _ => None,
        }
    }

    /// The type of its result, if that is made on the heap.
    fn made(self) -> Option<&'t Type> {
        match self {
            Op::Perform(At(node)) | Op::Guarded(At(node)) => Some(&node.ty),
            Op::List(At(ty)) | Op::Insert(At(ty)) | Op::Remove(At(ty)) | Op::Element(At(ty)) => Some(ty),
            _ => None,
        }
        .filter(|ty| !ty.is_scalar())
    }
}

impl<'t> Machine<'t> {
    /// A word that stands for a mistake. Any other fault ends the query.
    #[cold]
    pub(super) fn spoil(&mut self, fault: Box<Fault>) -> Run<Word> {
        let mistakes = &mut self.chance.shared.mistakes;
        if !matches!(fault.cause, Cause::Mistake | Cause::NoRange) || mistakes.len() >= MAX_MISTAKES {
            return Err(fault);
        }
        let key = (fault.diagnostic.span.start, fault.diagnostic.message.clone());
        Ok(spoilt(1 + mistakes.insert_full(key, *fault).0 as u32))
    }

    /// The one address of the values that are equal to this one. What was made since `mark` is freed if it is not that.
    pub(super) fn interned(&mut self, ty: &'t Type, word: Word, mark: u64) -> Word {
        let mut key = Key::new();
        key.push(self.chance.shared.type_number(ty));
        self.flatten(ty, word, &mut key);
        let first = *self.chance.shared.values.entry(key).or_insert(word);
        if first == word {
            self.hold()
        } else {
            self.release(mark)
        }
        first
    }

    /// Any operation but a draw, on one row.
    pub(in crate::eval::chance) fn operate(&mut self, op: Op<'t>, args: &[Word]) -> Run<Word> {
        let (mark, word) = (self.registers.top, self.operate_once(op, args)?);
        Ok(op.made().filter(|_| mistake_in(word).is_none()).map_or(word, |ty| self.interned(ty, word, mark)))
    }

    /// The same, for a result that is not to be compared with others by its address.
    pub(super) fn operate_once(&mut self, op: Op<'t>, args: &[Word]) -> Run<Word> {
        let (mark, pending) = (self.registers.top, self.pending.len());
        let used = match op {
            Op::Select if mistake_in(args[0]).is_none() => return Ok(args[1 + args[0] as usize]),
            Op::Pick => return Ok(args.get(args[args.len() - 1] as usize).copied().unwrap_or(args[args.len() - 1])),
            Op::Insert(_) if args[1] == 0 => return Ok(args[0]),
            Op::Guarded(_) if args[args.len() - 1] == 0 => return Ok(BLANK),
            Op::Used(symmetry) if mistake_in(args[0]).is_none() => {
                return Ok(if mistake_in(args[1]).is_some() {
                    args[0]
                } else {
                    self.note_used(symmetry, args[0], args[1]).0
                });
            }
            Op::List(_) => &args.chunks(2).filter(|item| item[0] != 0).flatten().copied().collect::<Key>(),
            _ => args,
        };
        if let Some(&spoilt) = used.iter().find(|&&word| mistake_in(word).is_some()) {
            return Ok(spoilt);
        }
        match (self.operate_on_values(op, used), op.made()) {
            (Ok(word), Some(_)) => Ok(word),
            (Ok(word), None) => {
                self.release(mark);
                Ok(word)
            }
            (Err(fault), _) => {
                self.pending.truncate(pending);
                self.spoil(if let Op::Perform(At(node)) | Op::Fold(At(node)) = op {
                    fault.placed(node.span)
                } else {
                    fault
                })
            }
        }
    }

    fn operate_on_values(&mut self, op: Op<'t>, args: &[Word]) -> Run<Word> {
        if let Some((primitive, ty)) = op.as_scalar() {
            return scalar(primitive, ty, args).map_err(Fault::mistake);
        }
        match op {
            Op::Perform(At(Node { kind: Kind::Field(index), .. })) => Ok(self.load(args[0], *index)),
            Op::Perform(At(node)) => self.perform(node, args),
            Op::Guarded(At(node @ Node { kind: Kind::Call(_), .. })) => self.perform(node, &args[..args.len() - 1]),
            Op::Guarded(At(node)) => {
                let capture = self.capture(node);
                let locals = capture.locals.iter().map(|local| local.0).zip(args.iter().copied());
                self.with_locals(capture.slots, locals, |machine| machine.eval(node))
            }
            Op::Find(At(ty)) => {
                let found = args[1..].iter().position(|&other| self.compare(ty, args[0], other).is_eq());
                Ok(found.unwrap_or(args.len() - 1) as Word)
            }
            Op::Stray(id, at, At(node)) => {
                let (name, ty) = &self.theory.variable(id).parameters[at];
                let what = |this: &Self| format!("the argument `{name}` of `{}`", this.theory.variable(id).name);
                self.check_within(ty, args[0], node.span, what).map(|()| BLANK)
            }
            Op::Check => Ok(0),
            Op::After => Ok(args[1]),
            Op::Within(id) => self.check_value(id, &args[1..], args[0]).map(|()| args[0]),
            Op::Allowed(id) => Ok(self
                .items(args[1])
                .binary_search_by(|&own| self.compare(&self.theory.variable(id).ty, own, args[0]))
                .is_ok()
                .into()),
            Op::Length => Ok(self.load(args[0], 0)),
            Op::Element(_) => {
                Ok(self.items(args[0]).get(args[1] as usize).copied().ok_or_else(|| Fault::mistake(String::new()))?)
            }
            Op::List(_) => self.list(args.iter().skip(1).step_by(2).copied()),
            Op::Insert(At(ty)) | Op::Remove(At(ty)) => {
                let (mut items, element) = (Key::from(self.items(args[0])), args[args.len() - 1]);
                match op {
                    Op::Insert(_) => items.insert(
                        items.partition_point(|&own| self.compare(ty.element(), own, element).is_lt()),
                        element,
                    ),
                    _ => {
                        _ = items
                            .iter()
                            .position(|&own| self.compare(ty.element(), own, element).is_eq())
                            .map(|at| items.remove(at))
                    }
                }
                self.list(items.into_iter())
            }
            _ => unreachable!("the other operations are on scalars or on whole tables"),
        }
    }

    /// Does an operation in every row. A draw fails, with no fault, if it would make more than the `most` rows.
    pub(in crate::eval::chance) fn apply_to(
        &mut self,
        table: &mut Table,
        op: Op<'t>,
        operands: &[Arg],
        most: usize,
    ) -> Run<bool> {
        let rows = table.rows();
        self.tick(Category::Evaluations, rows);
        let column = match op {
            Op::Draw(draw) => return self.draw_in(table, draw, operands, most),
            Op::Require => {
                let kept: Vec<u32> =
                    (0..rows as u32).filter(|&row| table.value(operands[0], row as usize) != 0).collect();
                let weight = |&row: &u32| table.weights[row as usize].meeting(table.value(operands[0], row as usize));
                table.pick(&kept, kept.iter().map(weight).collect());
                return Ok(true);
            }
            Op::Gain(is_real, times) => {
                for row in 0..rows {
                    let word = table.value(operands[0], row);
                    let gain = if mistake_in(word).is_some() { 0.0 } else { amount(word, is_real) };
                    table.weights[row] = table.weights[row].meeting(word).gaining(gain * real(times));
                }
                return Ok(true);
            }
            _ if let Some((chooser, choices)) = op.choice(operands) => {
                let chosen = |row| {
                    let position = table.value(*chooser, row);
                    choices.get(position as usize).map_or(position, |&choice| table.value(choice, row))
                };
                (0..rows).map(chosen).collect()
            }
            _ => self.column(table, op, operands)?,
        };
        table.columns.push(column);
        Ok(true)
    }

    fn column(&mut self, table: &Table, op: Op<'t>, operands: &[Arg]) -> Run<Vec<Word>> {
        let (mut column, mut row_of) = (Vec::with_capacity(table.rows()), Reader::new(table, operands));
        if let Some((primitive, ty)) = op.as_scalar().filter(|_| operands.len() <= 2) {
            for row in 0..table.rows() {
                let pair = [table.value(operands[0], row), table.value(operands[operands.len() - 1], row)];
                let quick = pair
                    .iter()
                    .all(|&word| mistake_in(word).is_none())
                    .then(|| scalar(primitive, ty, &pair).ok())
                    .flatten();
                column.push(quick.map_or_else(|| self.operate(op, &pair[..operands.len()]), Ok)?);
            }
            return Ok(column);
        }
        let mut known = Recent::new(table, operands);
        for row in 0..table.rows() {
            column.push(known.get_or(row, || self.poll().and_then(|()| self.operate(op, row_of.read(row))))?);
        }
        Ok(column)
    }
}
