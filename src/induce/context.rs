//! The theory that a search runs in: what it offers, and running expressions in it.

use itertools::Itertools;

use super::{Records, Table};
use crate::compile::{Code, Meter};
use crate::eval::{Limits, Machine, Native};
use crate::syntax::{Definition, Diagnostic, Expr, Name, Op, Role};
use crate::theory::{FunctionId, Symbol, Theory, Type, Value, Word};

/// The most values of a finite record type, and the most operands of an operator.
const MAX_RECORDS: usize = 1 << 16;
const MAX_OPERANDS: usize = 4;

/// What the name of a function's precondition starts with.
pub const PRECONDITION: &str = "can_";

/// Over this many rows, an expression is worth compiling.
const MANY_ROWS: usize = 2000;

const MAX_TICKS: u64 = 100_000_000;

/// A theory whose functions, constants and types a search may use. It may be empty.
pub struct Context<'c> {
    pub theory: &'c mut Theory,
    pub inputs: Vec<(Name, Value)>,
    pub records: Records,
}

impl<'c> Context<'c> {
    pub fn new(theory: &'c mut Theory, inputs: Vec<(Name, Value)>) -> Self {
        let names = theory
            .names()
            .map(Name::new)
            .filter(|&name| matches!(theory.symbol(name), Some(Symbol::Type(Type::Record(_), Some(_)))));
        let names = names.collect_vec();
        let mut context = Context { theory, inputs, records: Records::default() };
        for name in names {
            if let Ok((Type::List(ty), values)) =
                context.evaluate(&Expr::leaf(Op::Name(name)), Vec::new(), None, std::iter::once(Vec::new()))
                && let Some(Value::Parts(values)) =
                    values.into_iter().flatten().next().filter(|all| all.parts().len() <= MAX_RECORDS)
            {
                context.records.0.insert((*ty).clone(), values.into_iter().collect());
            }
        }
        context
    }

    fn is_searchable(&self, ty: &Type) -> bool {
        ty.is_scalar() || self.records.0.contains_key(ty)
    }

    /// The theory's functions and constants that a search can use, as they are written.
    pub fn own(&self) -> Vec<&Definition> {
        let usable = |definition: &&Definition| match (definition.role, self.theory.symbol(definition.name)) {
            (Role::Function { .. }, Some(&Symbol::Function(id))) => {
                let function = self.theory.function(id);
                let guards = definition
                    .name
                    .as_str()
                    .strip_prefix(PRECONDITION)
                    .is_some_and(|name| self.theory.definition(Name::new(name)).is_some());
                let types = function.parameters.iter().map(|parameter| &parameter.1).chain([&function.result]);
                !guards
                    && function.parameters.len() <= MAX_OPERANDS
                    && types.into_iter().all(|ty| self.is_searchable(ty))
            }
            (Role::Const, Some(Symbol::Const(id))) => self.is_searchable(&self.theory.consts[id.0].ty),
            _ => false,
        };
        self.theory.items.iter().filter_map(|item| item.definition()).filter(usable).collect()
    }

    pub fn function(&self, name: Name) -> Option<FunctionId> {
        if let Some(&Symbol::Function(id)) = self.theory.symbol(name) { Some(id) } else { None }
    }

    /// The kind of number that the theory's functions take, if they take any.
    pub fn number_type(&self) -> Option<Type> {
        let functions = self.own().into_iter().filter_map(|definition| self.function(definition.name));
        let types = functions
            .flat_map(|id| &self.theory.function(id).parameters)
            .map(|parameter| &parameter.1)
            .filter(|ty| ty.is_number());
        types.min_by_key(|ty| ty.is_int()).map(|ty| if ty.is_int() { Type::Int } else { ty.clone() })
    }

    pub fn show(&self, ty: &Type, word: Word) -> String {
        self.records.value(ty, word).map(|value| self.theory.show(&value, ty)).unwrap_or_default()
    }

    pub(super) fn finite_types(&self) -> Vec<Type> {
        let symbols = self.theory.names().sorted().filter_map(|name| self.theory.symbol(Name::new(name)));
        symbols
            .filter_map(|symbol| if let Symbol::Type(ty, Some(_)) = symbol { Some(ty.clone()) } else { None })
            .collect()
    }

    /// The type of `expr`, and its value on each row of arguments, if it has one there.
    pub fn evaluate(
        &mut self,
        expr: &Expr,
        parameters: Vec<(Name, Type)>,
        hint: Option<&Type>,
        rows: impl Iterator<Item = Vec<Word>>,
    ) -> Result<(Type, Vec<Option<Value>>), Diagnostic> {
        let id = self.theory.add_expression(expr, parameters, hint).map_err(|mut mistakes| mistakes.remove(0))?;
        let values = {
            let code = (rows.size_hint().0 > MANY_ROWS)
                .then(|| Code::compile(self.theory, &[id], Meter::Total))
                .transpose()?;
            let limits = Limits { ticks: MAX_TICKS, ..Limits::default() };
            let mut machine = Machine::new(self.theory, code.as_ref().map(|code| code as &dyn Native), limits);
            let value = |row: Vec<Word>| {
                let args = row
                    .into_iter()
                    .zip(&self.theory.function(id).parameters)
                    .map(|(word, (_, ty))| self.records.value(ty, word));
                machine.apply_function(id, &self.inputs, &args.collect::<Option<Vec<_>>>()?).ok()
            };
            rows.map(value).collect()
        };
        Ok((self.theory.functions.pop().expect("it was just added").result, values))
    }

    /// The value of a formula for the table's target on each of these rows.
    pub fn predict(
        &mut self,
        table: &Table,
        expr: &Expr,
        rows: impl Iterator<Item = Vec<Word>>,
    ) -> Option<Vec<Option<Word>>> {
        self.predict_from(table.parameters(), &table.target.ty, expr, rows)
    }

    /// Its value on each of the table's own rows.
    pub fn predict_all(&mut self, table: &Table, expr: &Expr) -> Option<Vec<Option<Word>>> {
        let used = table.used_by(expr);
        let rows = (0..table.rows()).map(|row| used.iter().map(|column| column.words[row]).collect());
        self.predict_from(
            used.iter().map(|column| (column.name, column.ty.clone())).collect(),
            &table.target.ty,
            expr,
            rows,
        )
    }

    fn predict_from(
        &mut self,
        parameters: Vec<(Name, Type)>,
        wanted: &Type,
        expr: &Expr,
        rows: impl Iterator<Item = Vec<Word>>,
    ) -> Option<Vec<Option<Word>>> {
        let (ty, values) = self.evaluate(expr, parameters, Some(wanted), rows).ok()?;
        let word = |value: Value| {
            if *wanted == Type::Real { Some(value.number().to_bits()) } else { self.records.word(&ty, &value) }
        };
        ty.conversion_to(wanted).map(|_| values.into_iter().map(|value| word(value?)).collect())
    }
}
