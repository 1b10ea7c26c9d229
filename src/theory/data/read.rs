//! Reads data as values of the types that a theory expects.

use itertools::Itertools;
use serde::Serialize;
use serde_json_borrow::Value as Parsed;
use smallvec::SmallVec;

use super::shape::{Datum, Fit, Form, Misfit, Scalar, Shape};
use super::stream::fit_json;
use super::{Inputs, Situation};
use crate::syntax::{Diagnostic, Name, plural};
use crate::theory::{Constraint, Fact, Function, FunctionId, Theory, Type, Value, Variable};

type Read<T> = Result<T, Diagnostic>;

/// The most values of an enumeration that a message names.
const NAMED_VALUES: usize = 20;

impl Misfit {
    /// `other_shape` is given the datum in brief.
    #[cold]
    fn of(self, datum: &impl Datum, other_shape: impl FnOnce(String) -> String) -> Misfit {
        match self {
            Misfit::OtherShape => Diagnostic::unplaced(other_shape(datum.brief())).into(),
            Misfit::Lacks(name) => Diagnostic::unplaced(format!("{} lacks the field `{name}`", datum.brief())).into(),
            inside => inside,
        }
    }

    #[cold]
    fn inside(self, name: &str) -> Misfit {
        let mistake = Diagnostic::from(self);
        Diagnostic { message: format!("in `{name}`: {}", mistake.message), ..mistake }.into()
    }
}

impl From<Misfit> for Diagnostic {
    fn from(misfit: Misfit) -> Self {
        if let Misfit::Inside(mistake) = misfit { *mistake } else { Diagnostic::unplaced("this has the wrong shape") }
    }
}

impl Theory {
    /// Reads the value of an input that is set by name.
    pub fn read_input<T: Serialize + ?Sized>(&self, name: &str, datum: &T) -> Read<(Name, Value)> {
        let Some(input) = self.inputs().find(|input| input.name.as_str() == name) else {
            let mistake = Diagnostic::unplaced(format!("this theory has no input called `{name}`"));
            return Err(mistake.suggest(name, self.inputs().map(|input| input.name.as_str())));
        };
        Ok((input.name, self.read_named(name, datum, &input.ty)?))
    }

    /// Text that is not JSON is taken for the name of an enumeration's value.
    pub fn loose(text: &str) -> impl Serialize {
        serde_json::from_str(text).unwrap_or(Parsed::from(text))
    }

    pub fn read_loose(&self, name: &str, text: &str, ty: &Type) -> Read<Value> {
        self.read_named(name, &Theory::loose(text), ty)
    }

    /// Reads the inputs among some fields, and the arguments of `function` if there is one. An input that they leave out
    /// takes its value from `settings`, or else its default.
    pub fn read_situation<T: Serialize + ?Sized>(
        &self,
        function: Option<FunctionId>,
        fields: &T,
        settings: &Inputs,
    ) -> Read<Situation> {
        let other_shape = |found| format!("a situation has its parts by name, and this is {found}");
        let read = Datum::fit(&mut { fields }, Question::new(self, function, settings));
        Ok(read.map_err(|misfit| misfit.of(&fields, other_shape))?)
    }

    /// The same from JSON text, and faster. `None` if that is faulty.
    pub fn parse_situation(&self, function: FunctionId, text: &str, settings: &Inputs) -> Option<Situation> {
        fit_json(text, Question::new(self, Some(function), settings))
    }

    pub fn read_named<T: Serialize + ?Sized>(&self, name: &str, datum: &T, ty: &Type) -> Read<Value> {
        Ok(self.fit_named(name, &mut { datum }, ty)?)
    }

    #[inline]
    fn fit_named(&self, name: &str, datum: &mut impl Datum, ty: &Type) -> Fit<Value> {
        self.fit(datum, ty).map_err(|misfit| misfit.inside(name))
    }

    #[inline]
    fn fit(&self, datum: &mut impl Datum, ty: &Type) -> Fit<Value> {
        let read = if ty.is_scalar() { datum.fit(ty) } else { self.fit_parts(datum, ty) };
        read.map_err(|misfit| misfit.of(datum, |found| format!("expected a value of type `{ty}`, found {found}")))
    }

    fn fit_parts(&self, datum: &mut impl Datum, ty: &Type) -> Fit<Value> {
        match ty {
            Type::Record(record) => {
                let fields = &record.fields;
                datum.fit(Fields { theory: self, fields, read: Vec::with_capacity(fields.len()), early: Vec::new() })
            }
            Type::Facts => datum.fit(Facts { theory: self, read: Vec::new() }),
            _ => datum.fit(List { theory: self, element: ty.element(), read: Vec::new() }),
        }
    }
}

impl Shape for &Type {
    type Read = Value;

    const FORM: Form = Form::Scalar;

    #[inline]
    fn scalar(self, scalar: Scalar) -> Fit<Value> {
        let whole = || match scalar {
            Scalar::Int(int) => Some(i128::from(int)),
            Scalar::Natural(natural) => Some(natural.into()),
            // Tools that know only floats write 3 as 3.0.
            Scalar::Real(real) if real.fract() == 0.0 && real.abs() < 2f64.powi(53) => Some((real as i64).into()),
            _ => None,
        };
        let value = match (self, scalar) {
            (Type::Int | Type::Range(_), _) => whole().and_then(|int| int.try_into().ok()).map(Value::Int),
            (Type::Bool, Scalar::Bool(truth)) => Some(Value::Word(truth.into())),
            (Type::Real, Scalar::Real(real)) if !real.is_finite() => {
                return Err(Diagnostic::unplaced(format!("{real} is not a finite number")).into());
            }
            (Type::Real, Scalar::Real(real)) => Some(Value::Real(real.into())),
            (Type::Real, _) => whole().map(|int| Value::Real((int as f64).into())),
            (Type::U32, _) => whole().and_then(|int| u32::try_from(int).ok()).map(|word| Value::Word(word.into())),
            (Type::U64, _) => whole().and_then(|int| int.try_into().ok()).map(Value::Word),
            (Type::Enum(enumeration), Scalar::Text(text)) => {
                let position = enumeration.values.iter().position(|name| name.as_str() == text);
                Some(Value::Word(position.ok_or_else(|| stranger(text, self, &enumeration.values))? as u64))
            }
            _ => None,
        };
        value.ok_or(Misfit::OtherShape)
    }
}

#[cold]
fn stranger(text: &str, ty: &Type, values: &[Name]) -> Diagnostic {
    let (named, more) =
        (values.iter().take(NAMED_VALUES).join(", "), if values.len() > NAMED_VALUES { ", ..." } else { "" });
    Diagnostic::unplaced(format!("{} is not a `{ty}`: that is one of {named}{more}", Datum::brief(&text)))
        .suggest(text, values.iter().map(|value| value.as_str()))
}

struct List<'t> {
    theory: &'t Theory,
    element: &'t Type,
    read: Vec<Value>,
}

impl Shape for List<'_> {
    type Read = Value;

    const FORM: Form = Form::List;

    fn expect(&mut self, count: usize) {
        self.read.reserve_exact(count);
    }

    fn part(&mut self, _: usize, element: &mut impl Datum) -> Fit<()> {
        self.theory.fit(element, self.element).map(|value| self.read.push(value))
    }

    fn end(self) -> Fit<Value> {
        Ok(Value::Parts(self.read))
    }
}

struct Fields<'t> {
    theory: &'t Theory,
    fields: &'t [(Name, Type)],
    /// The first fields, and those that came before their turn.
    read: Vec<Value>,
    early: Vec<(usize, Value)>,
}

impl Shape for Fields<'_> {
    type Read = Value;

    const FORM: Form = Form::Map;

    #[inline]
    fn number_of(&self, name: &str) -> Fit<Option<usize>> {
        Ok(self.fields.iter().position(|field| field.0.as_str() == name))
    }

    #[inline]
    fn part(&mut self, number: usize, field: &mut impl Datum) -> Fit<()> {
        let (name, ty) = &self.fields[number];
        match self.theory.fit_named(name.as_str(), field, ty)? {
            value if number == self.read.len() => self.read.push(value),
            value if number < self.read.len() => self.read[number] = value,
            value => self.early.push((number, value)),
        }
        Ok(())
    }

    #[inline]
    fn end(mut self) -> Fit<Value> {
        while let Some((name, _)) = self.fields.get(self.read.len()) {
            let at = self.early.iter().rposition(|early| early.0 == self.read.len()).ok_or(Misfit::Lacks(*name))?;
            self.read.push(self.early.remove(at).1);
        }
        Ok(Value::Parts(self.read))
    }
}

/// A situation, whose parts are the function's parameters and then the theory's inputs.
struct Question<'t> {
    theory: &'t Theory,
    function: Option<&'t Function>,
    settings: &'t Inputs,
    read: SmallVec<Option<Value>, 8>,
}

impl<'t> Question<'t> {
    fn new(theory: &'t Theory, function: Option<FunctionId>, settings: &'t Inputs) -> Self {
        let question =
            Question { theory, function: function.map(|id| theory.function(id)), settings, read: SmallVec::new() };
        Question { read: question.parts().map(|_| None).collect(), ..question }
    }

    fn parameters(&self) -> &'t [(Name, Type)] {
        self.function.map_or(&[], |function| &function.parameters)
    }

    fn parts(&self) -> impl Iterator<Item = (Name, &'t Type)> + use<'t> {
        let parameters = self.parameters().iter().map(|(name, ty)| (*name, ty));
        parameters.chain(self.theory.inputs().map(|input| (input.name, &input.ty)))
    }
}

impl Shape for Question<'_> {
    type Read = Situation;

    const FORM: Form = Form::Map;

    fn scalar(self, scalar: Scalar) -> Fit<Situation> {
        if let Scalar::Nothing = scalar { self.end() } else { Err(Misfit::OtherShape) }
    }

    fn number_of(&self, name: &str) -> Fit<Option<usize>> {
        Ok(self.parts().position(|part| part.0.as_str() == name))
    }

    /// A parameter may have the name of an input, and then the field is both.
    fn part(&mut self, first: usize, datum: &mut impl Datum) -> Fit<()> {
        let name = self.parts().nth(first).map(|part| part.0);
        for (number, (name, ty)) in self.parts().enumerate().filter(|(_, part)| Some(part.0) == name) {
            self.read[number] = Some(self.theory.fit_named(name.as_str(), datum, ty)?);
        }
        Ok(())
    }

    fn end(self) -> Fit<Situation> {
        let mut situation = Situation { inputs: Vec::new(), arguments: Vec::with_capacity(self.parameters().len()) };
        let (count, parts) = (self.parameters().len(), self.parts());
        for (number, ((name, _), value)) in parts.zip(self.read).enumerate() {
            match (value, self.function.filter(|_| number < count)) {
                (Some(value), Some(_)) => situation.arguments.push(value),
                (Some(value), None) => situation.inputs.push((name, value)),
                (None, None) => situation.inputs.extend(self.settings.iter().rfind(|own| own.0 == name).cloned()),
                (None, Some(function)) => {
                    let message = format!("this situation lacks `{name}`, a parameter of `{}`", function.name);
                    return Err(Diagnostic::unplaced(message).into());
                }
            }
        }
        Ok(situation)
    }
}

/// For each observed variable, its rows.
struct Facts<'t> {
    theory: &'t Theory,
    read: Vec<Fact>,
}

impl Shape for Facts<'_> {
    type Read = Value;

    const FORM: Form = Form::Map;

    fn number_of(&self, name: &str) -> Fit<Option<usize>> {
        let variables = || self.theory.variables.iter();
        let number = variables().position(|variable| variable.observed && variable.name.as_str() == name);
        number.map(Some).ok_or_else(|| {
            let observed = variables().filter(|variable| variable.observed).map(|variable| variable.name.as_str());
            Diagnostic::unplaced(format!("`{name}` is not an observed random variable")).suggest(name, observed).into()
        })
    }

    fn part(&mut self, number: usize, rows: &mut impl Datum) -> Fit<()> {
        let variable = &self.theory.variables[number];
        rows.fit(Rows { theory: self.theory, variable, read: &mut self.read })
            .map_err(|own| misshapen(own, variable, rows))
    }

    fn end(self) -> Fit<Value> {
        Ok(Value::Facts(self.read))
    }
}

fn misshapen(misfit: Misfit, variable: &Variable, datum: &impl Datum) -> Misfit {
    let (name, arguments) = (variable.name, plural(variable.parameters.len(), "argument"));
    misfit
        .of(datum, |found| format!("`{name}` takes a list of rows, each {arguments} and then the value; found {found}"))
}

struct Rows<'t> {
    theory: &'t Theory,
    variable: &'t Variable,
    read: &'t mut Vec<Fact>,
}

impl Shape for Rows<'_> {
    type Read = ();

    const FORM: Form = Form::List;

    fn expect(&mut self, count: usize) {
        self.read.reserve(count);
    }

    fn part(&mut self, _: usize, row: &mut impl Datum) -> Fit<()> {
        let Rows { theory, variable, .. } = *self;
        let cells = Row { theory, variable, length: None, read: Vec::with_capacity(variable.parameters.len() + 1) };
        self.read.push(row.fit(cells).map_err(|misfit| misshapen(misfit, variable, row))?);
        Ok(())
    }

    fn end(self) -> Fit<()> {
        Ok(())
    }
}

/// An instance's arguments, and then its value.
struct Row<'t> {
    theory: &'t Theory,
    variable: &'t Variable,
    length: Option<usize>,
    read: Vec<Value>,
}

impl Shape for Row<'_> {
    type Read = Fact;

    const FORM: Form = Form::List;

    #[inline]
    fn expect(&mut self, count: usize) {
        self.length = Some(count);
    }

    #[inline]
    fn part(&mut self, number: usize, cell: &mut impl Datum) -> Fit<()> {
        let Variable { name, parameters, ty, .. } = self.variable;
        // A row of the wrong length is told as that, and not as a cell of the wrong type.
        if self.length.is_some_and(|length| length != parameters.len() + 1) {
            return Err(Misfit::OtherShape);
        }
        let ty = parameters.get(number).map_or(ty, |parameter| &parameter.1);
        self.theory.fit_named(name.as_str(), cell, ty).map(|value| self.read.push(value))
    }

    #[inline]
    fn end(mut self) -> Fit<Fact> {
        let value = self.read.pop().filter(|_| self.read.len() == self.variable.parameters.len());
        let constraint = Constraint::Equals(value.ok_or(Misfit::OtherShape)?);
        Ok(Fact { variable: self.variable.name, arguments: self.read, constraint })
    }
}
