//! Sets a search up: its grammar from the primitives, its leaves' values, and the domain that holds them.

use std::sync::Mutex;

use itertools::Itertools;

use super::context::PRECONDITION;
use super::domain::{Domain, Numbers, Words};
use super::grammar::{Grammar, Leaf, Meaning, Operator, Sort};
use super::numeric::median;
use super::own::{OwnFunction, OwnFunctions};
use super::space::Space;
use super::{Context, Sampler, Settings, Table};
use crate::compile::{Code, Meter};
use crate::syntax::{Definition, Diagnostic, Expr, Name, Op, Role, Sources, parse_expr};
use crate::theory::{FunctionId, Type, Value, Word};

/// How many made-up rows follow the table's.
const PROBES: usize = 64;

pub struct Problem {
    pub grammar: Grammar,
    /// The inputs of each made-up row.
    pub probes: Vec<Vec<Word>>,
    /// Each leaf's value on the table's rows and then on the probes.
    leaves: Vec<Vec<Word>>,
    functions: Vec<OwnFunction>,
    sort: Sort,
    target: Vec<Word>,
    slack: Vec<f64>,
}

/// Work that is done in whichever domain suits a problem.
pub trait WithSpace {
    type Output;
    fn work<D: Domain>(self, space: &Space<D>) -> Self::Output;
}

impl Problem {
    pub fn new(context: &mut Context, table: &Table, settings: &Settings) -> Result<Problem, Diagnostic> {
        let mut sampler = Sampler { rng: fastrand::Rng::with_seed(settings.seed), records: &context.records };
        let probes = (0..PROBES).map(|_| sampler.row(&table.inputs)).collect_vec();
        let mut grammar = Grammar::default();
        let (sort, target, slack) =
            (grammar.sort(&table.target.ty), table.target.words.clone(), table.slack(settings.tolerance));
        let mut problem = Problem { grammar, probes, leaves: Vec::new(), functions: Vec::new(), sort, target, slack };
        for (at, column) in table.inputs.iter().enumerate() {
            let words = column.words.iter().copied().chain(problem.probes.iter().map(|probe| probe[at])).collect();
            problem.add_leaf(Expr::leaf(Op::Name(column.name)), &column.ty, words);
        }
        settings.pseudo_variables.iter().try_for_each(|expr| problem.add_expr(context, table, expr))?;
        problem.add_primitives(context, table, settings)?;
        for ty in problem.grammar.sorts.clone() {
            if let Type::Enum(enumeration) = &ty {
                enumeration
                    .values
                    .iter()
                    .try_for_each(|&value| problem.add_expr(context, table, &Expr::leaf(Op::Name(value))))?;
            }
        }
        Ok(problem)
    }

    /// Those that the user lists, or else the usual ones; and the theory's own, unless the list names some.
    fn add_primitives(&mut self, context: &mut Context, table: &Table, settings: &Settings) -> Result<(), Diagnostic> {
        let own = context.own().iter().map(|definition| definition.name.to_string()).collect_vec();
        let has_functions = own.iter().any(|name| context.function(Name::new(name)).is_some());
        let mut words = settings
            .primitives
            .clone()
            .unwrap_or_else(|| if has_functions { Vec::new() } else { default_primitives(table) });
        if !words.iter().any(|word| own.contains(word)) {
            words.extend(own.iter().cloned());
        }
        let others = table.columns().map(|column| &column.ty).filter(|ty| **ty != Type::Bool);
        let types = std::iter::once(&table.ty).chain(others).unique().cloned().collect_vec();
        for word in &words {
            match context
                .function(Name::new(word))
                .filter(|&id| own.contains(word) && !context.theory.function(id).parameters.is_empty())
            {
                Some(id) => self.add_function(context, id),
                None if !own.contains(word) && self.grammar.add_operator(word, &types) => {}
                None => self.add_expr(context, table, &constant(word, &own, &table.ty)?)?,
            }
        }
        Ok(())
    }

    fn add_leaf(&mut self, expr: Expr, ty: &Type, words: Vec<Word>) {
        let sort = self.grammar.sort(ty);
        self.grammar.leaves.push(Leaf { expr, sort });
        self.leaves.push(words);
    }

    /// Adds a constant or a pseudo-variable.
    fn add_expr(&mut self, context: &mut Context, table: &Table, expr: &Expr) -> Result<(), Diagnostic> {
        let (varies, count) = (!table.used_by(expr).is_empty(), table.rows() + PROBES);
        let rows = table.input_rows().chain(self.probes.iter().cloned()).take(if varies { count } else { 1 });
        let (ty, values) = context.evaluate(expr, table.parameters(), Some(&table.ty), rows)?;
        let to_real = ty.is_int() && table.ty == Type::Real;
        let word =
            |value: &Value| if to_real { Some(value.number().to_bits()) } else { context.records.word(&ty, value) };
        let words = values.iter().map(|value| word(value.as_ref()?)).collect_vec();
        if let Some(row) = words.iter().take(table.rows()).position(Option::is_none) {
            return Err(Diagnostic::new(table.spans[row], format!("`{expr}` has no value here that a search can use")));
        }
        let words = words.into_iter().map(Option::unwrap_or_default).cycle().take(count).collect();
        self.add_leaf(expr.clone(), if to_real { &Type::Real } else { &ty }, words);
        Ok(())
    }

    fn add_function(&mut self, context: &Context, id: FunctionId) {
        let (theory, function) = (&*context.theory, context.theory.function(id));
        let operands = function.parameters.iter().map(|parameter| self.grammar.sort(&parameter.1)).collect_vec();
        let swaps = |other: &Definition| {
            let swapped = Expr::new(
                Op::Name(other.name),
                other.parameters.iter().rev().map(|parameter| parameter.variable.clone()),
            );
            other.role == Role::Also && other.body == Some(swapped)
        };
        let commutative = matches!(operands[..], [a, b] if a == b) && theory.alternatives(function.name).any(swaps);
        let suits = |&test: &FunctionId| {
            let test = theory.function(test);
            let alike = |(own, theirs): (&(Name, Type), &(Name, Type))| own.1.conversion_to(&theirs.1) == Some(false);
            test.result == Type::Bool
                && test.parameters.len() == operands.len()
                && function.parameters.iter().zip(&test.parameters).all(alike)
        };
        let precondition = context.function(Name::new(&format!("{PRECONDITION}{}", function.name))).filter(suits);
        let (meaning, result) =
            (Meaning::Own(self.functions.len(), function.name), self.grammar.sort(&function.result));
        self.grammar.operators.push(Operator { meaning, operands, result, commutative, family: None });
        self.functions.push(OwnFunction { id, precondition });
    }

    pub fn with_space<W: WithSpace>(&self, context: &Context, work: W) -> Result<W::Output, Diagnostic> {
        let roots = self
            .functions
            .iter()
            .flat_map(|function| function.precondition.into_iter().chain([function.id]))
            .collect_vec();
        let code = (!roots.is_empty()).then(|| Code::compile(context.theory, &roots, Meter::Total)).transpose()?;
        let (theory, records, inputs) = (&*context.theory, &context.records, &context.inputs);
        let own = OwnFunctions {
            theory,
            functions: &self.functions,
            records,
            inputs,
            code: code.as_ref(),
            idle: Mutex::default(),
        };
        let has = |ty: Type| self.grammar.sorts.contains(&ty);
        let on_bits = |operator: &Operator| operator.meaning.is_logic();
        Ok(match (has(Type::U32), has(Type::U64), has(Type::Real)) {
            _ if self.grammar.sorts == [Type::Bool] && self.grammar.operators.iter().all(on_bits) => {
                work.work(&self.space(Words::<u32>::default(), &own, u32::BITS as usize)?)
            }
            (true, false, false) => work.work(&self.space(Words::<u32>::default(), &own, 1)?),
            (false, true, false) => work.work(&self.space(Words::<u64>::default(), &own, 1)?),
            (false, false, real) => work.work(&self.space(Numbers { real }, &own, 1)?),
            _ => return Err(Diagnostic::unplaced("one search cannot mix `U32`, `U64` and `Real`")),
        })
    }

    fn space<'s, D: Domain>(
        &'s self,
        domain: D,
        own: &'s OwnFunctions,
        packing: usize,
    ) -> Result<Space<'s, D>, Diagnostic> {
        let rows = self.target.len();
        let encode = |words: &[Word], sort: Sort| {
            let ty = &self.grammar.sorts[sort];
            // A last word that is short of rows repeats its own.
            let packed = |rows: &[Word]| {
                if packing == 1 {
                    rows[0]
                } else {
                    rows.iter().cycle().take(packing).fold(0, |bits, bit| bits << 1 | bit)
                }
            };
            let too_large = |word| {
                Diagnostic::unplaced(format!("{} is too large for a search over `{ty}`s", word as i64))
                    .hint("try `--type u64` or `--type real`")
            };
            words
                .chunks(packing)
                .map(packed)
                .map(|word| domain.encode(ty, word).ok_or_else(|| too_large(word)))
                .collect::<Result<Vec<_>, _>>()
        };
        let leaf = |(words, leaf): (&Vec<Word>, &Leaf)| {
            let probes =
                encode(&words[rows..], leaf.sort).unwrap_or_else(|_| vec![Default::default(); PROBES / packing]);
            Ok([encode(&words[..rows], leaf.sort)?, probes].concat())
        };
        let leaves = self.leaves.iter().zip(&self.grammar.leaves).map(leaf).collect::<Result<_, Diagnostic>>()?;
        let target = encode(&self.target, self.sort)?;
        let goal = target.iter().zip(&self.slack).map(|(&value, &slack)| D::around(value, slack)).collect();
        let shares = self
            .slack
            .iter()
            .zip(&self.target)
            .filter(|(slack, _)| **slack > 0.0)
            .map(|(slack, &word)| slack / f64::from_bits(word).abs());
        let tolerance = median(shares.step_by(rows / 1000 + 1).filter(|share| share.is_finite())).unwrap_or(0.0);
        Ok(Space { domain, grammar: &self.grammar, own, leaves, sort: self.sort, target, goal, tolerance, packing })
    }
}

fn default_primitives(table: &Table) -> Vec<String> {
    let mut lists = vec![Grammar::default_primitives(&table.ty)];
    if table.columns().any(|column| column.ty != table.ty) {
        lists.push(if table.ty == Type::Bool { "if,eq" } else { "if,lt,eq,and,or,not" });
    }
    lists.iter().flat_map(|list| list.split(',')).map(String::from).collect()
}

/// The constant that a word among the primitives stands for.
pub fn constant(word: &str, own: &[String], ty: &Type) -> Result<Expr, Diagnostic> {
    let mut sources = Sources::default();
    let file = sources.add("", word);
    match parse_expr(&sources, file).map(|expr| expr.op()) {
        Ok(Op::Int(bit @ (0 | 1))) if *ty == Type::Bool => Ok(Expr::leaf(Op::Bool(bit == 1))),
        Ok(op @ (Op::Int(_) | Op::Bool(_))) => Ok(Expr::leaf(op)),
        Ok(op @ Op::Real(_)) if *ty == Type::Real => Ok(Expr::leaf(op)),
        Ok(op @ Op::Name(_)) if own.iter().any(|name| name == word) => Ok(Expr::leaf(op)),
        _ if word == "pi" && *ty == Type::Real => Ok(Expr::builtin("pi", [])),
        Ok(Op::Real(_)) => Err(Diagnostic::unplaced(format!("the constant {word} is not of type `{ty}`"))
            .hint("`--type real` makes the columns Reals")),
        _ if word == "pi" || Grammar::words().any(|known| known == word) => {
            Err(Diagnostic::unplaced(format!("the primitive `{word}` does not apply to `{ty}`"))
                .hint("`--type` sets the type of the columns"))
        }
        _ => {
            let known =
                Grammar::words().map(|word| -> &str { word }).chain(own.iter().map(String::as_str)).collect_vec();
            let mistake =
                Diagnostic::unplaced(format!("there is no primitive `{word}`")).suggest(word, known.iter().copied());
            Err(mistake.hint(format!("there are numbers, and {}", known.join(", "))))
        }
    }
}
