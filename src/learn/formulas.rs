//! Has the equal-value search propose a short formula for a costly function, from that function's own values.

use indexmap::IndexSet;
use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::moves::{self, Move};
use super::player::Checked;
use super::search::Search;
use crate::derive::{Callee, ChoiceId};
use crate::eval::{Call, Limits, Machine};
use crate::induce::{Column, Context, Counters, Fitting, Found, Records, Settings, Table, find};
use crate::syntax::{Expr, Name, Op, Span};
use crate::theory::{FunctionId, Symbol, Theory, Type, Value, from_real};

/// How many functions are looked at in one turn, on how many examples, and how many calls are taken from each of those.
const FUNCTIONS: usize = 2;
const EXAMPLES: usize = 48;
const CALLS: usize = 256;
const WATCHED_TICKS: u64 = 2_000_000;

/// The fewest and the most rows that a formula is induced from, and the most columns.
const FEWEST_ROWS: usize = 12;
const MAX_ROWS: usize = 300;
const MAX_COLUMNS: usize = 8;

/// The rounds of one search for a law, and about how many ticks those take.
const ROUNDS: usize = 2;
const LAW_TICKS: f64 = 3e8;

/// A formula is proposed if it has at most so many operators, and leaves at most this share of the values' spread.
const MAX_SIZE: usize = 12;
const MAX_ERROR: f64 = 0.6;

/// The numbers that a formula may use of a value: itself, its length, or those of its fields.
fn features(term: Expr, ty: &Type, value: &Value, found: &mut Vec<(Expr, f64)>) {
    match ty {
        Type::Bool => found.push((Expr::builtin("int", [term]), value.number())),
        Type::List(_) => found.push((Expr::builtin("len", [term]), value.parts().len() as f64)),
        Type::Record(record) => {
            for ((name, ty), part) in record.fields.iter().zip(value.parts()) {
                features(Expr::new(Op::Field(*name), [term.clone()]), ty, part, found);
            }
        }
        _ if ty.is_int() || *ty == Type::Real => found.push((term, value.number())),
        _ => {}
    }
}

/// `formula` with what each column stands for in its place. Its other names are built in.
fn spelt_out(formula: &Expr, columns: &[(Name, Expr)]) -> Expr {
    match formula.op() {
        Op::Name(name) if let Some(column) = columns.iter().find(|own| own.0 == name) => column.1.clone(),
        Op::Name(name) => Expr::new(Op::Builtin(name), formula.args().iter().map(|arg| spelt_out(arg, columns))),
        _ => formula.map_args(|arg| spelt_out(arg, columns)),
    }
}

/// The features and then the result of some calls, and what each feature is.
struct Rows {
    terms: Vec<Expr>,
    rows: IndexSet<Vec<OrderedFloat<f64>>>,
}

impl Search<'_, '_> {
    /// `root` with a formula in place of one of its functions, for those that have not been looked at before.
    pub fn propose_formulas(&mut self, root: ChoiceId) -> Vec<ChoiceId> {
        let derived = self.table.derive(root);
        let Ok(checked) = Checked::new(&derived) else { return Vec::new() };
        let theory = &checked.theory;
        let numeric = |callee: Callee| {
            let &Symbol::Function(id) = theory.symbol(callee.name)? else { return None };
            let result = &theory.function(id).result;
            (result.is_int() || *result == Type::Real).then_some((callee, id))
        };
        let callees = self.table.callees(root, &derived).into_iter().filter_map(numeric);
        let new = callees.filter(|own| self.induced.insert(self.table.choice(own.0.choice).site)).take(FUNCTIONS);
        let mut proposals = Vec::new();
        for (callee, function) in new.collect_vec() {
            let (site, rows) = (self.table.choice(callee.choice).site, self.watch(&checked, &callee, function));
            for formula in self.induce(rows) {
                let is_whole = theory.function(function).result.is_int();
                let formula = if is_whole { Expr::builtin("round", [formula]) } else { formula };
                let Some(pick) = self.table.formula_version(site, &formula) else { continue };
                let step = Move::replacing(site, self.table.choice(callee.choice).pick, pick);
                proposals.extend(moves::apply(self.table, root, &step));
            }
        }
        proposals
    }

    fn watch(&mut self, checked: &Checked, callee: &Callee, id: FunctionId) -> Rows {
        let (theory, decision, function) = (&checked.theory, checked.decision, checked.theory.function(id));
        let mut machine = Machine::new(theory, None, Limits { ticks: WATCHED_TICKS, ..self.track.limits.clone() });
        let mut found = Rows { terms: Vec::new(), rows: IndexSet::new() };
        for example in self.track.examples.iter().take(EXAMPLES).chain(&self.track.in_use) {
            // The calls that were finished are right, even if the decision was not.
            let calls = machine.watching(id, CALLS, |machine| machine.decide(decision, &example.situation)).1;
            self.work += 10.0 * machine.clock().iter().sum::<u64>() as f64;
            for Call { arguments, result } in calls {
                let mut row = Vec::new();
                for ((name, (_, ty)), value) in callee.parameters.iter().zip(&function.parameters).zip(&arguments) {
                    features(Expr::leaf(Op::Name(*name)), ty, value, &mut row);
                }
                for input in theory.inputs().filter(|input| !callee.parameters.contains(&input.name)) {
                    let value = example.situation.inputs.iter().rfind(|own| own.0 == input.name);
                    value
                        .into_iter()
                        .for_each(|own| features(Expr::leaf(Op::Name(input.name)), &input.ty, &own.1, &mut row));
                }
                let (terms, mut numbers): (Vec<_>, Vec<_>) =
                    row.into_iter().map(|own| (own.0, OrderedFloat(own.1))).unzip();
                numbers.push(OrderedFloat(result.number()));
                if found.rows.is_empty() || found.terms == terms {
                    found.terms = terms;
                    found.rows.insert(numbers);
                }
            }
        }
        found
    }

    /// The best formula, and the shortest that is of any use.
    fn induce(&mut self, Rows { terms, rows }: Rows) -> Vec<Expr> {
        let mut rows = rows.into_iter().collect_vec();
        fastrand::Rng::with_seed(0).shuffle(&mut rows);
        rows.truncate(MAX_ROWS);
        let varies = |at: &usize| !rows.iter().map(|row| row[*at]).all_equal();
        let used = (0..terms.len()).filter(varies).take(MAX_COLUMNS).collect_vec();
        if rows.len() < FEWEST_ROWS || used.is_empty() || !varies(&terms.len()) {
            return Vec::new();
        }
        let name = |at: usize| Name::new(&format!("x{at}"));
        let column = |at: usize| Column {
            words: rows.iter().map(|row| from_real(row[at].0)).collect(),
            ..Column::new(name(at), Type::Real)
        };
        let empty = Table::new(used.iter().map(|&at| column(at)).collect(), column(terms.len()), Type::Real);
        let table = Table { spans: vec![Span::NOWHERE; rows.len()], ..empty };
        let mut context = Context { theory: &mut Theory::default(), inputs: Vec::new(), records: Records::default() };
        let primitives = Some(["const", "exp", "log"].map(String::from).into());
        let settings = Settings { primitives, limits: self.track.limits.clone(), ..Settings::default() };
        let fitting = Fitting { max_rounds: Some(ROUNDS), ..Fitting::default() };
        self.work += LAW_TICKS;
        let Ok(Found::Fitted(law)) = find(&mut context, &table, &settings, &fitting, &Counters::default()) else {
            return Vec::new();
        };
        // A heuristic must answer situations that are smaller or larger than any example.
        let ends = table.inputs.iter().map(|column| {
            let (least, most) =
                (0..rows.len()).map(|row| column.number(row)).minmax().into_option().unwrap_or_default();
            [least, most, 10.0 * most, least.min(1.0)].map(from_real)
        });
        let corners = ends.multi_cartesian_product().take(1 << 12).collect_vec();
        let mut is_total = |expr: &Expr| {
            context
                .predict(&table, expr, corners.iter().cloned())
                .is_some_and(|values| values.iter().all(Option::is_some))
        };
        let fair = law.frontier[..=law.best].iter().filter(|own| own.size <= MAX_SIZE && own.error <= MAX_ERROR);
        let fair = fair.filter(|own| is_total(&own.expr)).collect_vec();
        let columns = used.iter().map(|&at| (name(at), terms[at].clone())).collect_vec();
        fair.last().into_iter().chain(fair.first()).map(|own| spelt_out(&own.expr, &columns)).unique().collect()
    }
}
