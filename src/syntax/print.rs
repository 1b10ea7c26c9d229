//! The printer. What it writes parses back to the same tree.

use std::fmt;

use itertools::Itertools;
use pretty::RcDoc;

use super::expr::ATOM;
use super::{Binary, Definition, Expr, Item, ItemKind, Op, Parameter, Role, TypeBody, TypeExpr, Unary};

const WIDTH: usize = 110;
const ONE_LINE: usize = usize::MAX / 4;

type Doc = RcDoc<'static>;

fn text(text: impl ToString) -> Doc {
    Doc::text(text.to_string())
}

/// The text of a theory. Items that take several lines are set apart, as are items of different kinds.
pub fn print_items(items: &[Item]) -> String {
    let mut out = String::new();
    let mut previous = String::new();
    for item in items {
        let next = item_doc(item).pretty(WIDTH).to_string();
        let alike = previous.split(' ').next() == next.split(' ').next() && !(previous + &next).contains('\n');
        if !out.is_empty() && !alike {
            out.push('\n');
        }
        out.push_str(&next);
        out.push('\n');
        previous = next;
    }
    out
}

impl fmt::Display for Expr {
    /// One line, or with a width as in `{:80}`, broken to fit it.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        expr_doc(self, 0).group().render_fmt(f.width().unwrap_or(ONE_LINE), f)
    }
}

impl fmt::Display for TypeExpr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bound = |expr| expr_doc(expr, Binary::Add.level()).pretty(ONE_LINE).to_string();
        match self {
            TypeExpr::Named(name) => write!(f, "{name}"),
            TypeExpr::Range(low, high) => write!(f, "{}..{}", bound(low), bound(high)),
            TypeExpr::Record(fields) => write!(f, "{{{}}}", fields.iter().join(", ")),
            TypeExpr::List(element) => write!(f, "List<{element}>"),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.variable, self.ty)
    }
}

fn item_doc(item: &Item) -> Doc {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    match &item.kind {
        ItemKind::Use(path) => text(format!("use {}", quoted(path))),
        ItemKind::Type(name, TypeBody::Enumeration(values)) => {
            text(format!("type {name} = {}", values.iter().map(|value| value.0).join(" | ")))
        }
        ItemKind::Type(name, TypeBody::Other(ty)) => text(format!("type {name} = {ty}")),
        ItemKind::Definition(definition) => definition_doc(definition),
        ItemKind::Require(message, condition) => headed(format!("require {}:", quoted(message)), condition),
        ItemKind::Test(name, condition) => headed(format!("test {}:", quoted(name)), condition),
        ItemKind::Broken(_) => Doc::nil(),
    }
}

fn definition_doc(definition: &Definition) -> Doc {
    let keyword = match definition.role {
        Role::Input => "input",
        Role::Const => "const",
        Role::Function { memo: false } => "fn",
        Role::Function { memo: true } => "memo fn",
        Role::Random { observed: false, .. } => "random",
        Role::Random { observed: true, .. } => "observed random",
        Role::Decide => "decide",
        Role::Also => "also",
        Role::Approx => "approx",
    };
    let mut head = format!("{keyword} {}", definition.name);
    if !definition.parameters.is_empty() {
        head += &format!("({})", definition.parameters.iter().join(", "));
    }
    if let Some(result) = &definition.result {
        head += &format!(": {result}");
    }
    match (&definition.body, definition.role) {
        (None, _) => text(head),
        (Some(body), Role::Random { drawn: true, .. }) => headed(head + " ~", body),
        (Some(body), _) => headed(head + " =", body),
    }
}

fn headed(head: String, body: &Expr) -> Doc {
    text(head).append(Doc::line().append(expr_doc(body, 0)).nest(2)).group()
}

fn level(expr: &Expr) -> u8 {
    match expr.op() {
        Op::If | Op::Let => 0,
        Op::Binary(operator) => operator.level(),
        Op::Unary(operator) => operator.level(),
        Op::Int(..0) | Op::Real(0x8000_0000_0000_0000..) => Unary::Negate.level(),
        _ => ATOM,
    }
}

/// `expr`, in parentheses if it binds looser than `least`.
fn expr_doc(expr: &Expr, least: u8) -> Doc {
    if level(expr) < least {
        return enclosed("(", expr_doc(expr, 0), ")");
    }
    let arg = |index: usize, least| expr_doc(&expr.args()[index], least);
    match expr.op() {
        Op::Int(number) => text(number),
        // Six zeros are too many to count.
        Op::Real(bits) if f64::from_bits(bits) != 0.0 && f64::from_bits(bits) % 1e6 == 0.0 => {
            text(format!("{:e}", f64::from_bits(bits)))
        }
        Op::Real(bits) => text(format!("{:?}", f64::from_bits(bits))),
        Op::Bool(truth) => text(truth),
        Op::Name(name) if name.as_str() == "facts" && expr.args().is_empty() => text("facts()"),
        Op::Name(name) | Op::Local(name, _) => call_doc(text(name), expr),
        Op::Builtin(name) => call_doc(text(format!("builtin.{name}")), expr),
        Op::Hole(name) => call_doc(text(format!("?{name}")), expr),
        Op::Unary(operator) => text(operator.symbol()).append(arg(0, operator.level())),
        Op::Binary(operator) => chain_doc(expr, operator).group(),
        Op::If => if_doc(expr).group(),
        Op::Let => {
            let binding = text("let ").append(arg(0, 0)).append(" =").append(Doc::line().append(arg(1, 0)).nest(2));
            binding.group().append(";").append(Doc::line()).append(arg(2, 0))
        }
        Op::Field(name) => arg(0, ATOM).append(format!(".{name}")),
        Op::Index | Op::Context => arg(0, ATOM).append(enclosed("[", arg(1, 0), "]")),
        Op::List => enclosed("[", list_doc(expr.args()), "]"),
        Op::Record => enclosed("{", list_doc(expr.args()), "}"),
        Op::Label(name) => text(format!("{name}: ")).append(arg(0, 0)),
        Op::Generator => arg(0, 0).group().append(Doc::line()).append(arg(1, 0)).group(),
        Op::Comprehension => enclosed("[", arg(0, 0).group().append(Doc::line()).append(arg(1, 0)), "]"),
        Op::Clauses => Doc::intersperse(expr.args().iter().map(|clause| expr_doc(clause, 0)), Doc::line()).group(),
        Op::For => text("for ").append(arg(0, 0)).append(" in ").append(arg(1, 1)),
        Op::Filter => text("if ").append(arg(0, 1)),
        Op::Givens => text("given ").append(list_doc(expr.args())).group(),
        Op::Set => arg(0, 0).append(" := ").append(arg(1, 0)),
    }
}

fn enclosed(open: &'static str, inside: Doc, close: &'static str) -> Doc {
    text(open).append(inside.group().nest(2)).append(close)
}

fn list_doc(items: &[Expr]) -> Doc {
    Doc::intersperse(items.iter().map(|item| expr_doc(item, 0).group()), text(",").append(Doc::softline()))
}

fn call_doc(head: Doc, call: &Expr) -> Doc {
    let mut inside: Option<Doc> = None;
    for arg in call.args().iter().filter(|arg| arg.op() != Op::Givens || !arg.args().is_empty()) {
        let separator = if arg.op() == Op::Givens { "" } else { "," };
        let before = inside.map_or(Doc::nil(), |before| before.append(separator).append(Doc::line()));
        inside = Some(before.append(expr_doc(arg, 0).group()));
    }
    match inside {
        Some(inside) => head.append(enclosed("(", Doc::line_().append(inside), ")")),
        None => head,
    }
}

/// A run of operators of one level, which break together.
fn chain_doc(expr: &Expr, operator: Binary) -> Doc {
    let (left, right, own) = (&expr.args()[0], &expr.args()[1], operator.level());
    let groups_left = !operator.is_comparison() && operator != Binary::Power;
    let left = match left.op() {
        Op::Binary(inner) if groups_left && inner.level() == own => chain_doc(left, inner),
        _ => operand_doc(left, operator, own + 1),
    };
    let right = operand_doc(right, operator, own + u8::from(operator != Binary::Power));
    match operator {
        Binary::Range => left.append("..").append(right),
        _ => left.append(Doc::line()).append(operator.symbol()).append(" ").append(right),
    }
}

/// Languages disagree on how tightly the operators on bits bind, so readers are not asked to know.
fn operand_doc(operand: &Expr, outer: Binary, least: u8) -> Doc {
    let on_bits = |operator: Binary| (Binary::BitOr.level()..=Binary::ShiftLeft.level()).contains(&operator.level());
    let unclear = matches!(operand.op(), Op::Binary(inner) if on_bits(inner) || on_bits(outer));
    expr_doc(operand, if unclear { ATOM } else { least })
}

fn if_doc(expr: &Expr) -> Doc {
    let [condition, then, otherwise] = expr.args() else { unreachable!("an `if` has three parts") };
    let branch = |head: Doc, body| head.append(Doc::line().append(expr_doc(body, 0)).nest(2)).group();
    let head = branch(text("if ").append(expr_doc(condition, 1).nest(2)).append(" then"), then).append(Doc::line());
    match otherwise.op() {
        Op::If => head.append("else ").append(if_doc(otherwise)),
        _ => head.append(branch(text("else"), otherwise)),
    }
}
