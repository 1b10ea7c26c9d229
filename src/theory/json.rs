//! Values and situations in JSON.

use itertools::Itertools;
use serde_json::{Value as Json, json};
use serde_json_borrow::{Map, Value as Parsed};

use super::{Constraint, Fact, FunctionId, Theory, Type, Value};
use crate::syntax::{Diagnostic, Name, plural};

/// What one decision is asked about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Situation {
    pub inputs: Vec<(Name, Value)>,
    pub arguments: Vec<Value>,
}

type Read<T> = Result<T, Diagnostic>;

/// The start of a JSON value, short enough for a message.
fn brief(json: &Parsed) -> String {
    let text = Json::from(json).to_string();
    if text.len() > 60 { format!("{}...", &text[..text.floor_char_boundary(57)]) } else { text }
}

fn inside(place: impl std::fmt::Display) -> impl FnOnce(Diagnostic) -> Diagnostic {
    move |mistake| Diagnostic { message: format!("in {place}: {}", mistake.message), ..mistake }
}

impl Theory {
    /// Reads the value of an input that is set by name.
    pub fn read_input(&self, name: &str, text: &str) -> Read<(Name, Value)> {
        let Some(input) = self.inputs().find(|input| input.name.as_str() == name) else {
            let mistake = Diagnostic::unplaced(format!("this theory has no input called `{name}`"));
            return Err(mistake.suggest(name, self.inputs().map(|input| input.name.as_str())));
        };
        Ok((input.name, self.read_loose(name, text, &input.ty)?))
    }

    /// Text that is not JSON is taken for the name of an enumeration's value.
    pub fn read_loose(&self, name: &str, text: &str, ty: &Type) -> Read<Value> {
        self.read_named(name, &serde_json::from_str(text).unwrap_or(Parsed::from(text)), ty)
    }

    /// Reads a situation. An input that it leaves out takes its value from `settings`, or else its default.
    pub fn read_situation(&self, function: FunctionId, fields: &Map, settings: &[(Name, Value)]) -> Read<Situation> {
        let mut situation = Situation { inputs: self.read_inputs(fields, settings)?, arguments: Vec::new() };
        for (name, ty) in &self.function(function).parameters {
            let json = fields.get(name.as_str()).ok_or_else(|| {
                Diagnostic::unplaced(format!(
                    "this situation lacks `{name}`, a parameter of `{}`",
                    self.function(function).name
                ))
            })?;
            situation.arguments.push(self.read_named(name.as_str(), json, ty)?);
        }
        Ok(situation)
    }

    /// The inputs among `fields`, and the `settings` of the others.
    pub fn read_inputs(&self, fields: &Map, settings: &[(Name, Value)]) -> Read<Vec<(Name, Value)>> {
        let mut inputs = Vec::new();
        for input in self.inputs() {
            match fields.get(input.name.as_str()) {
                Some(json) => inputs.push((input.name, self.read_named(input.name.as_str(), json, &input.ty)?)),
                None => inputs.extend(settings.iter().rfind(|setting| setting.0 == input.name).cloned()),
            }
        }
        Ok(inputs)
    }

    pub fn read_named(&self, name: &str, json: &Parsed, ty: &Type) -> Read<Value> {
        self.read(json, ty).map_err(|mistake| inside(format_args!("`{name}`"))(mistake))
    }

    fn read(&self, json: &Parsed, ty: &Type) -> Read<Value> {
        // Tools that know only floats write 3 as 3.0.
        let whole = || json.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(53));
        let natural = || json.as_u64().or_else(|| whole().filter(|number| *number >= 0.0).map(|number| number as u64));
        let value = match (ty, json) {
            (Type::Bool, Parsed::Bool(truth)) => Some(Value::Word((*truth).into())),
            (Type::Int | Type::Range(_), _) => {
                json.as_i64().or_else(|| whole().map(|number| number as i64)).map(Value::Int)
            }
            (Type::Real, _) => json.as_f64().map(|number| Value::Real(number.into())),
            (Type::U32, _) => natural().filter(|&word| word <= u32::MAX.into()).map(Value::Word),
            (Type::U64, _) => natural().map(Value::Word),
            (Type::Enum(enumeration), Parsed::Str(text)) => {
                let names = || enumeration.values.iter().map(|value| value.as_str());
                let position = names().position(|name| name == *text).ok_or_else(|| {
                    let message = format!("{} is not a `{ty}`: that is one of {}", brief(json), names().join(", "));
                    Diagnostic::unplaced(message).suggest(text, names())
                })?;
                Some(Value::Word(position as u64))
            }
            (Type::List(element), Parsed::Array(items)) => {
                Some(Value::Parts(items.iter().map(|item| self.read(item, element)).collect::<Read<_>>()?))
            }
            (Type::Record(record), Parsed::Object(fields)) => {
                let field = |(name, ty): &(Name, Type)| match fields.get(name.as_str()) {
                    Some(field) => self.read_named(name.as_str(), field, ty),
                    None => Err(Diagnostic::unplaced(format!("{} lacks the field `{name}`", brief(json)))),
                };
                Some(Value::Parts(record.fields.iter().map(field).collect::<Read<_>>()?))
            }
            (Type::Facts, Parsed::Object(variables)) => {
                let mut facts = Vec::new();
                variables.iter().try_for_each(|(name, rows)| self.read_facts(name, rows, &mut facts))?;
                Some(Value::Facts(facts))
            }
            _ => None,
        };
        value.ok_or_else(|| Diagnostic::unplaced(format!("expected a value of type `{ty}`, found {}", brief(json))))
    }

    fn read_facts(&self, name: &str, rows: &Parsed, facts: &mut Vec<Fact>) -> Read<()> {
        let observed = || self.variables.iter().filter(|variable| variable.observed);
        let Some(variable) = observed().find(|variable| variable.name.as_str() == name) else {
            let mistake = Diagnostic::unplaced(format!("`{name}` is not an observed random variable"));
            return Err(mistake.suggest(name, observed().map(|variable| variable.name.as_str())));
        };
        let count = variable.parameters.len();
        let misshapen = |json| {
            let shape = format!("a list of rows, each {} and then the value", plural(count, "argument"));
            Diagnostic::unplaced(format!("`{name}` takes {shape}; found {}", brief(json)))
        };
        for row in rows.as_array().ok_or_else(|| misshapen(rows))? {
            let cells = row.as_array().filter(|cells| cells.len() == count + 1).ok_or_else(|| misshapen(row))?;
            let arguments =
                cells.iter().zip(&variable.parameters).map(|(cell, (_, ty))| self.read_named(name, cell, ty));
            let constraint = Constraint::Equals(self.read_named(name, &cells[count], &variable.ty)?);
            facts.push(Fact { variable: variable.name, arguments: arguments.collect::<Read<_>>()?, constraint });
        }
        Ok(())
    }

    pub fn to_json(&self, value: &Value, ty: &Type) -> Json {
        match (value, ty) {
            (Value::Int(int), _) => json!(int),
            (Value::Real(number), _) => json!(number.0),
            (Value::Word(word), Type::Bool) => json!(*word == 1),
            (Value::Word(word), Type::Enum(enumeration)) => json!(enumeration.values[*word as usize].as_str()),
            (Value::Word(word), _) => json!(word),
            (Value::Parts(parts), Type::Record(record)) => record
                .fields
                .iter()
                .zip(parts)
                .map(|((name, ty), part)| (name.as_str(), self.to_json(part, ty)))
                .collect(),
            (Value::Parts(parts), _) => parts.iter().map(|part| self.to_json(part, ty.element())).collect(),
            (Value::Facts(facts), _) => {
                let mut rows = indexmap::IndexMap::<_, Vec<_>>::new();
                for fact in facts {
                    rows.entry(fact.variable.as_str()).or_default().push(self.fact_row(fact));
                }
                rows.into_iter().collect()
            }
        }
    }

    fn fact_row(&self, fact: &Fact) -> Json {
        let variable = self.variable_of(fact);
        let write = |value| self.to_json(value, &variable.ty);
        let last = match &fact.constraint {
            Constraint::Equals(value) => write(value),
            Constraint::Among(values) => json!({"in": values.iter().map(write).collect::<Json>()}),
            Constraint::Set(value) => json!({":=": write(value)}),
        };
        let arguments = fact.arguments.iter().zip(&variable.parameters).map(|(value, (_, ty))| self.to_json(value, ty));
        arguments.chain([last]).collect()
    }
}
