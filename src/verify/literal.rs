//! Values as terms.

use crate::syntax::{Binary, Expr, Name, Op};
use crate::theory::{Constraint, Fact, Theory, Type, Value};

/// A term that has this value, and this type wherever it stands.
pub fn literal(theory: &Theory, value: &Value, ty: &Type) -> Expr {
    match (value, ty) {
        (Value::Int(int), _) => Expr::leaf(Op::Int((*int).into())),
        (Value::Real(number), _) => Expr::real(number.0),
        (Value::Word(word), Type::Bool) => Expr::leaf(Op::Bool(*word == 1)),
        (Value::Word(word), Type::Enum(enumeration)) => Expr::leaf(Op::Name(enumeration.values[*word as usize])),
        (Value::Word(word), _) => {
            Expr::builtin(if *ty == Type::U32 { "u32" } else { "u64" }, [Expr::leaf(Op::Int((*word).into()))])
        }
        (Value::Parts(parts), Type::Record(record)) => {
            let field =
                |((name, ty), part): (&(Name, Type), _)| Expr::new(Op::Label(*name), [literal(theory, part, ty)]);
            Expr::new(Op::Record, record.fields.iter().zip(parts).map(field))
        }
        (Value::Parts(parts), _) => Expr::new(Op::List, parts.iter().map(|part| literal(theory, part, ty.element()))),
        (Value::Facts(facts), _) => Expr::builtin("facts", facts.iter().filter_map(|fact| entry(theory, fact))),
    }
}

fn entry(theory: &Theory, fact: &Fact) -> Option<Expr> {
    let (variable, Constraint::Equals(value)) = (theory.variable(theory.variable_id(fact.variable)?), &fact.constraint)
    else {
        return None;
    };
    let arguments = fact.arguments.iter().zip(&variable.parameters).map(|(value, (_, ty))| literal(theory, value, ty));
    Some(Expr::binary(
        Binary::Equal,
        Expr::new(Op::Name(variable.name), arguments),
        literal(theory, value, &variable.ty),
    ))
}
