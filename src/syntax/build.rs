//! From pest's pairs to the tree.

use std::cell::Cell;
use std::iter::Peekable;
use std::ops::Range;

use pest::iterators::{Pair, Pairs};

use super::parse::Rule;
use super::{
    Assumption, Binary, Definition, Diagnostic, Expr, FileId, Item, ItemKind, Name, Op, Parameter, Proviso,
    ProvisoKind, Role, RuleItem, Span, TypeBody, TypeExpr, Unary,
};

/// The deepest tree, counting each operator of a chain such as `a + b + c` or `else if`.
const MAX_DEPTH: u32 = 2000;

type Built<T> = Result<T, Diagnostic>;

/// The most `for` and `if` clauses in one generator, each of which nests those after it.
const MAX_CLAUSES: usize = 100;

pub struct Builder {
    file: FileId,
    /// Where in the file the parsed piece starts.
    offset: usize,
    /// How many operations are open around the one being read.
    depth: Cell<u32>,
}

/// The children of a pair, less the tokens that are rules only for the sake of messages.
fn parts(pair: Pair<Rule>) -> impl Iterator<Item = Pair<Rule>> {
    use Rule::*;
    const TOKENS: [Rule; 19] = [
        if_word,
        then_word,
        else_word,
        let_word,
        for_word,
        in_word,
        given_word,
        rule_word,
        assume_word,
        where_word,
        comma,
        colon,
        semicolon,
        equals,
        close_paren,
        close_bracket,
        close_brace,
        close_angle,
        dots,
    ];
    pair.into_inner().filter(|part| !TOKENS.contains(&part.as_rule()))
}

fn first(pair: Pair<Rule>) -> Pair<Rule> {
    parts(pair).next().expect("the grammar gives this rule a part")
}

fn unquote(pair: &Pair<Rule>) -> String {
    let text = pair.as_str();
    text[1..text.len() - 1].split("\\\\").map(|run| run.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

impl Builder {
    pub fn new(file: FileId, offset: usize) -> Self {
        Builder { file, offset, depth: Cell::new(0) }
    }

    pub fn span_of(&self, bytes: Range<usize>) -> Span {
        Span::new(self.file, self.offset + bytes.start..self.offset + bytes.end)
    }

    fn span(&self, pair: &Pair<Rule>) -> Span {
        // A rule that ends in an absent option has taken in the space and comments after it.
        let last = pair.clone().into_inner().next_back().filter(|_| pair.as_rule() != Rule::context);
        let own = self.span_of(pair.as_span().start()..pair.as_span().end());
        last.map_or(own, |last| own.to(self.span(&last)))
    }

    pub fn item(&self, pair: Pair<Rule>) -> Built<Item> {
        let pair = first(pair);
        let rule = pair.as_rule();
        let mut parts = parts(pair).peekable();
        let modified = parts.next_if(|part| matches!(part.as_rule(), Rule::memo | Rule::observed)).is_some();
        let head = parts.next().expect("an item has a name or a text");
        let (mut parameters, mut ty, mut body, mut values, mut drawn) = (Vec::new(), None, None, Vec::new(), false);
        for part in parts {
            match part.as_rule() {
                Rule::parameters => parameters = self.parameters(part)?,
                Rule::type_expr => ty = Some(self.type_expr(part)?),
                Rule::enumeration => {
                    values = part.into_inner().map(|v| (Name::new(v.as_str()), self.span(&v))).collect()
                }
                Rule::tilde => drawn = true,
                _ => body = Some(self.expr(part)?),
            }
        }
        let name = Name::new(head.as_str());
        let kind = match (rule, body) {
            (Rule::use_item, _) => ItemKind::Use(unquote(&head)),
            (Rule::type_item, _) => ItemKind::Type(name, ty.map_or(TypeBody::Enumeration(values), TypeBody::Other)),
            (Rule::require_item, Some(condition)) => ItemKind::Require(unquote(&head), condition),
            (Rule::test_item, Some(condition)) => ItemKind::Test(unquote(&head), condition),
            (_, body) => {
                let role = match rule {
                    Rule::input_item => Role::Input,
                    Rule::const_item => Role::Const,
                    Rule::fn_item => Role::Function { memo: modified },
                    Rule::random_item => Role::Random { observed: modified, drawn },
                    Rule::decide_item => Role::Decide,
                    Rule::also_item => Role::Also,
                    _ => Role::Approx,
                };
                ItemKind::Definition(Definition { role, name, parameters, result: ty, body })
            }
        };
        Ok(Item { kind, span: self.span(&head) })
    }

    pub fn rule(&self, pair: Pair<Rule>) -> Built<RuleItem> {
        let mut parts = parts(pair).peekable();
        let mut next = || parts.next().expect("the grammar gives a rule all its parts");
        let (name, mut left) = (next(), next());
        let mut assumption = None;
        if left.as_rule() == Rule::family {
            assumption = Some(Assumption { family: Name::new(first(left).as_str()), sentence: unquote(&next()) });
            left = next();
        }
        let (left, both_ways, right) = (self.expr(left)?, next().as_str() == "<=>", self.expr(next())?);
        let provisos = parts.map(|proviso| self.proviso(proviso)).collect::<Built<_>>()?;
        let (name, span) = (Name::new(name.as_str()), self.span(&name));
        Ok(RuleItem { name, span, assumption, left, right, both_ways, provisos })
    }

    fn proviso(&self, pair: Pair<Rule>) -> Built<Proviso> {
        let mut words: Vec<_> = parts(pair).collect();
        let test = words.pop().expect("a condition follows the `not`s");
        let kind = if test.as_rule() == Rule::typed_hole {
            let Parameter { variable, ty } = self.parameter(test)?;
            ProvisoKind::HasType(variable, ty)
        } else {
            ProvisoKind::Test(self.expr(test)?)
        };
        Ok(Proviso { negated: words.len() % 2 == 1, kind })
    }

    fn parameters(&self, pair: Pair<Rule>) -> Built<Vec<Parameter>> {
        parts(pair).map(|parameter| self.parameter(parameter)).collect()
    }

    fn parameter(&self, pair: Pair<Rule>) -> Built<Parameter> {
        let mut parts = parts(pair);
        let mut next = || parts.next().expect("a name and a type");
        Ok(Parameter { variable: self.expr(next())?, ty: self.type_expr(next())? })
    }

    fn type_expr(&self, pair: Pair<Rule>) -> Built<TypeExpr> {
        let pair = first(pair);
        Ok(match pair.as_rule() {
            Rule::record_type => TypeExpr::Record(self.parameters(pair)?),
            Rule::list_type => TypeExpr::List(Box::new(self.type_expr(first(pair))?)),
            Rule::range_type => {
                let bounds = self.exprs(parts(pair))?;
                TypeExpr::Range(bounds[0].clone(), bounds[1].clone())
            }
            _ => TypeExpr::Named(self.expr(pair)?),
        })
    }

    fn exprs<'i>(&self, pairs: impl Iterator<Item = Pair<'i, Rule>>) -> Built<Vec<Expr>> {
        pairs.map(|pair| self.expr(pair)).collect()
    }

    pub fn expr(&self, pair: Pair<Rule>) -> Built<Expr> {
        let (rule, text) = (pair.as_rule(), pair.as_str());
        if matches!(rule, Rule::expr | Rule::bound) {
            return self.operation(&mut pair.into_inner().peekable(), 0);
        }
        let span = self.span(&pair);
        let mut parts = parts(pair).peekable();
        let op = match rule {
            Rule::integer | Rule::real => {
                number(rule, text).ok_or_else(|| Diagnostic::new(span, "this number is too big"))?
            }
            Rule::boolean => Op::Bool(text == "true"),
            Rule::name | Rule::test_name => Op::Name(Name::new(text)),
            Rule::hole => Op::Hole(Name::new(&text[1..])),
            Rule::call | Rule::test | Rule::builtin | Rule::labelled => {
                match self.expr(parts.next().expect("a head"))?.op() {
                    Op::Name(name) if rule == Rule::builtin => Op::Builtin(name),
                    Op::Name(name) if rule == Rule::labelled => Op::Label(name),
                    head => head,
                }
            }
            Rule::context => Op::Context,
            Rule::list => Op::List,
            Rule::record => Op::Record,
            Rule::clauses => Op::Clauses,
            Rule::if_clause => Op::Filter,
            Rule::givens => Op::Givens,
            Rule::for_clause => Op::For,
            Rule::setting => Op::Set,
            // An argument with clauses, or a group.
            _ => Op::Generator,
        };
        let mut args = self.exprs(parts)?;
        Ok(match (op, args.as_slice()) {
            _ if rule == Rule::group => args.remove(0).parenthesised(),
            (Op::Clauses, clauses) if clauses.len() > MAX_CLAUSES => {
                return Err(Diagnostic::new(span, format!("a generator may have {MAX_CLAUSES} clauses")));
            }
            (Op::For | Op::Set | Op::Generator, [_]) => args.remove(0),
            (Op::List, [_, clauses]) if clauses.op() == Op::Clauses => Expr::at(span, Op::Comprehension, args),
            _ => Expr::at(span, op, args),
        })
    }

    /// Precedence climbing: reads an operand, and then every operator of at least `level`.
    fn operation(&self, pairs: &mut Peekable<Pairs<Rule>>, level: u8) -> Built<Expr> {
        let outer = self.depth.replace(self.depth.get() + 1);
        let mut left = self.operand(pairs, outer)?;
        let mut compared = false;
        while let Some(pair) = pairs.next_if(|pair| operator(pair).is_none_or(|operator| operator.level() >= level)) {
            let span = self.span(&pair);
            left = match operator(&pair) {
                None if pair.as_rule() == Rule::field => {
                    Expr::at(left.span().to(span), Op::Field(Name::new(first(pair).as_str())), vec![left])
                }
                None => Expr::at(left.span().to(span), Op::Index, vec![left, self.expr(first(pair))?]),
                Some(operator) if operator.is_comparison() && compared => {
                    return Err(Diagnostic::new(span, "comparisons do not chain").hint("join them with `and`"));
                }
                Some(operator) => {
                    compared = operator.is_comparison();
                    let tighter = operator.level() + u8::from(operator != Binary::Power);
                    let right = self.operation(pairs, tighter)?;
                    Expr::at(left.span().to(right.span()), Op::Binary(operator), vec![left, right])
                }
            };
            within_depth(left.depth(), span)?;
        }
        self.depth.set(outer);
        Ok(left)
    }

    fn operand(&self, pairs: &mut Peekable<Pairs<Rule>>, depth: u32) -> Built<Expr> {
        let pair = pairs.next().expect("an operand follows every operator");
        let span = self.span(&pair);
        within_depth(depth, span)?;
        let op = match (pair.as_rule(), pair.as_str()) {
            (Rule::condition, _) => Op::If,
            (Rule::binding, _) => Op::Let,
            (Rule::not, _) => Op::Unary(Unary::Not),
            (Rule::sign, "-") => Op::Unary(Unary::Negate),
            (Rule::sign, _) => Op::Unary(Unary::Complement),
            _ => return self.expr(pair),
        };
        let mut args = self.exprs(parts(pair))?;
        let last = self.operation(pairs, if let Op::Unary(unary) = op { unary.level() } else { 0 })?;
        let span = span.to(last.span());
        within_depth(last.depth(), span)?;
        Ok(match (op, last.op()) {
            (Op::Unary(Unary::Negate), Op::Int(number)) => Expr::at(span, Op::Int(-number), args),
            (Op::Unary(Unary::Negate), Op::Real(bits)) => Expr::at(span, Op::Real(bits ^ 1 << 63), args),
            _ => {
                args.push(last);
                Expr::at(span, op, args)
            }
        })
    }
}

/// The binary operator that a pair spells, or `None` for a field or an index.
fn operator(pair: &Pair<Rule>) -> Option<Binary> {
    match pair.as_rule() {
        Rule::field | Rule::index => None,
        _ => Binary::from_symbol(pair.as_str()).or(Some(Binary::NotIn)),
    }
}

fn number(rule: Rule, text: &str) -> Option<Op> {
    let text = text.replace('_', "");
    if rule == Rule::real {
        return text.parse().ok().filter(|real: &f64| real.is_finite()).map(|real| Op::Real(real.to_bits()));
    }
    let (digits, radix) = text.strip_prefix("0x").map_or((text.as_str(), 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().map(|integer| Op::Int(integer.into()))
}

fn within_depth(depth: u32, span: Span) -> Built<()> {
    if depth <= MAX_DEPTH {
        return Ok(());
    }
    let message = format!("this expression chains more than {MAX_DEPTH} operators");
    Err(Diagnostic::new(span, message).hint("put the terms in a list, or give parts of it names"))
}
