//! The sorts, variables, constants and operators that terms are made of.

use itertools::Itertools;

use super::term::{Head, Term};
use crate::induce::{Context, Grammar, Meaning, OwnFunction, Sort, constant};
use crate::syntax::{Diagnostic, Expr, Name, Op, Role};
use crate::theory::{FunctionId, Type, Value, Word, from_real};

const CHANCE: &str = "prob,expect,add,sub,mul,and,or,not,0,1";

/// Lets a query have one more given.
const GIVEN: &str = "given";

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Plain(Meaning),
    /// `prob` or `expect`, with the given as a second operand if there is one.
    Query(Name),
}

pub struct Operator {
    pub action: Action,
    pub operands: Vec<Sort>,
    pub result: Sort,
    /// The bounds that each operand is declared to have.
    pub bounds: Vec<Option<(i64, i64)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Variable {
    pub sort: Sort,
    /// Among queries, one variable is not random, for the laws that hold only of such.
    pub is_fixed: bool,
}

pub struct Language {
    pub words: Vec<String>,
    pub ty: Type,
    pub sorts: Vec<Type>,
    pub variables: Vec<Variable>,
    pub constants: Vec<Term>,
    pub operators: Vec<Operator>,
    pub functions: Vec<OwnFunction>,
    pub has_queries: bool,
}

fn is_logic(word: &str) -> bool {
    matches!(word, "and" | "or" | "xor" | "not" | "&" | "|" | "^" | "~" | "true" | "false")
}

fn default_words(context: &Context, ty: Option<&Type>) -> Vec<String> {
    let functions = context.own().into_iter().filter(|own| own.role != Role::Const && !own.parameters.is_empty());
    let functions = functions.map(|own| own.name.to_string()).collect_vec();
    let list = match ty {
        _ if !functions.is_empty() && context.number_type().is_none() => "",
        _ if !functions.is_empty() => "0,1",
        None if !context.theory.variables.is_empty() => CHANCE,
        Some(Type::Bool) => "and,or,xor,not",
        Some(Type::U32 | Type::U64) => "add,sub,mul,neg,and,or,xor,not,shl,shr,0,1",
        Some(Type::Int) => "add,sub,mul,neg,abs,min,max,0,1",
        _ => "add,sub,mul,div,neg,abs,0,1",
    };
    functions.into_iter().chain(list.split_terminator(',').map(String::from)).collect()
}

impl Language {
    pub fn new(
        context: &mut Context,
        ty: Option<Type>,
        count: usize,
        words: Option<&[String]>,
    ) -> Result<Self, Diagnostic> {
        let words =
            words.map_or_else(|| default_words(context, ty.as_ref()), |words| words.iter().unique().cloned().collect());
        let own = context.own().iter().map(|definition| definition.name.to_string()).collect_vec();
        let is_query = |word: &String| matches!(word.as_str(), "prob" | "expect") && !own.contains(word);
        let has_queries = words.iter().any(is_query);
        let ty = match ty {
            Some(ty) if has_queries && ty != Type::Real => {
                return Err(Diagnostic::unplaced(format!(
                    "`prob` and `expect` give `Real`s, so the type cannot be `{ty}`"
                )));
            }
            Some(ty) => ty,
            None if words.iter().all(|word| is_logic(word)) => Type::Bool,
            None if words.iter().any(|word| own.contains(word)) && !has_queries => {
                context.number_type().unwrap_or(Type::Int)
            }
            None => Type::Real,
        };
        let (mut grammar, mut operators, mut constants, mut functions) =
            (Grammar::default(), Vec::new(), Vec::new(), Vec::new());
        for word in words.iter().filter(|word| !has_queries || *word != GIVEN) {
            let (name, before) = (Name::new(word), grammar.operators.len());
            if is_query(word) {
                let (body, result) = (grammar.sort(if word == "prob" { &Type::Bool } else { &ty }), grammar.sort(&ty));
                let given = words.iter().any(|word| word == GIVEN).then(|| vec![body, grammar.sort(&Type::Bool)]);
                for operands in [vec![body]].into_iter().chain(given) {
                    operators.push(Operator { action: Action::Query(name), operands, result, bounds: Vec::new() });
                }
            } else if own.contains(word) {
                let id = own_function(context, name)?;
                let (parameters, result) =
                    (context.theory.function(id).parameters.clone(), context.theory.function(id).result.clone());
                let operands = parameters.iter().map(|parameter| grammar.sort(&parameter.1)).collect();
                let bounds = parameters.iter().map(|parameter| bounds(context, &parameter.1)).collect();
                let action = Action::Plain(Meaning::Own(functions.len(), name));
                operators.push(Operator { action, operands, result: grammar.sort(&result), bounds });
                functions.push(OwnFunction { id, precondition: None });
            } else if grammar.add_operator(word, std::slice::from_ref(&ty)) {
                operators.extend(grammar.operators[before..].iter().map(|own| Operator {
                    action: Action::Plain(own.meaning),
                    operands: own.operands.clone(),
                    result: own.result,
                    bounds: Vec::new(),
                }));
            } else {
                let expr = constant(word, &own, &ty).map_err(|mistake| unusable(context, name).unwrap_or(mistake))?;
                let literal = value_of(context, &expr, &ty)?;
                constants.extend(literal.map(|(own, word)| Term::leaf(Head::Literal(grammar.sort(&own), word))));
            }
        }
        if operators.is_empty() {
            return Err(Diagnostic::unplaced("there is no operator among the primitives")
                .hint("try `--primitives add,mul,0,1`"));
        }
        let operands = operators.iter().flat_map(|operator| operator.operands.iter().copied()).unique().collect_vec();
        for &sort in &operands {
            if let Type::Enum(enumeration) = &grammar.sorts[sort] {
                constants
                    .extend((0..enumeration.values.len() as u64).map(|value| Term::leaf(Head::Literal(sort, value))));
            }
        }
        let mut variables =
            operands.iter().flat_map(|&sort| vec![Variable { sort, is_fixed: false }; count]).collect_vec();
        variables.extend(has_queries.then(|| Variable { sort: grammar.sort(&ty), is_fixed: true }));
        Ok(Language { words, ty, sorts: grammar.sorts, variables, constants, operators, functions, has_queries })
    }

    pub fn sort_of(&self, head: Head) -> Sort {
        match head {
            Head::Variable(variable) => self.variables[variable].sort,
            Head::Literal(sort, _) => sort,
            Head::Apply(operator) => self.operators[operator].result,
        }
    }

    pub fn action(&self, head: Head) -> Option<Action> {
        if let Head::Apply(operator) = head { Some(self.operators[operator].action) } else { None }
    }

    pub fn is_query(&self, head: Head) -> bool {
        matches!(self.action(head), Some(Action::Query(_)))
    }

    /// The range that holds every `Int` that an operator takes, if all of those are declared to have one.
    pub fn int_bounds(&self) -> Option<(i64, i64)> {
        let operands =
            self.operators.iter().flat_map(|own| own.operands.iter().enumerate().map(move |operand| (own, operand)));
        let bounds = operands
            .filter(|(_, (_, sort))| self.sorts[**sort] == Type::Int)
            .map(|(own, (at, _))| *own.bounds.get(at)?);
        bounds.reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))?.filter(|(low, high)| low <= high)
    }
}

/// One of the theory's functions, or a function that gives one of its constants.
fn own_function(context: &mut Context, name: Name) -> Result<FunctionId, Diagnostic> {
    match context.function(name) {
        Some(id) => Ok(id),
        None => context
            .theory
            .add_expression(&Expr::leaf(Op::Name(name)), Vec::new(), None)
            .map_err(|mut all| all.remove(0)),
    }
}

/// The type and value of a constant, if it has one. Where the numbers are `Real`s, it is one too.
fn value_of(context: &mut Context, constant: &Expr, numbers: &Type) -> Result<Option<(Type, Word)>, Diagnostic> {
    let (ty, values) = context.evaluate(constant, Vec::new(), Some(numbers), std::iter::once(Vec::new()))?;
    Ok(match values.into_iter().flatten().next() {
        Some(Value::Int(int)) if *numbers == Type::Real => Some((Type::Real, from_real(int as f64))),
        value => value.and_then(|value| value.scalar()).map(|word| (ty, word)),
    })
}

fn bounds(context: &mut Context, ty: &Type) -> Option<(i64, i64)> {
    let Type::Range(range) = ty else { return None };
    let ends = Expr::new(Op::List, range.written.clone());
    let ends = context.evaluate(&ends, Vec::new(), None, std::iter::once(Vec::new())).ok()?.1.remove(0)?;
    ends.parts().iter().filter_map(|end| Some(end.scalar()? as i64)).collect_tuple()
}

fn unusable(context: &Context, name: Name) -> Option<Diagnostic> {
    let mistake = Diagnostic::unplaced(format!("`{name}` cannot be a primitive"));
    context.theory.symbol(name).map(|_| {
        mistake.hint("a constant or a function of up to four parameters can, if all its types are numbers or finite")
    })
}
