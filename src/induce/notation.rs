//! Formulas in SymPy's notation and in LaTeX.

use itertools::Itertools;

use crate::syntax::{Binary, Expr, Op, Unary};

/// Each `let` can double a formula that is written out, so one that would have more parts than this keeps them.
const MAX_PARTS: usize = 10_000;

/// `expr` with no `let`, which neither notation has, unless that is too long.
fn written_out(expr: &Expr) -> Expr {
    if inlined_parts(expr, &[]) <= MAX_PARTS { inlined(expr, &[]) } else { expr.clone() }
}

fn inlined_parts(expr: &Expr, bound: &[(Op, usize)]) -> usize {
    match (expr.op(), expr.args()) {
        (Op::Let, [variable, value, body]) => {
            inlined_parts(body, &[bound, &[(variable.op(), inlined_parts(value, bound))]].concat())
        }
        (op, []) if let Some(binding) = bound.iter().rfind(|binding| binding.0 == op) => binding.1,
        (_, args) => args.iter().map(|arg| inlined_parts(arg, bound)).fold(1, usize::saturating_add),
    }
}

fn inlined(expr: &Expr, bound: &[(Op, Expr)]) -> Expr {
    match (expr.op(), expr.args()) {
        (Op::Let, [variable, value, body]) => {
            inlined(body, &[bound, &[(variable.op(), inlined(value, bound))]].concat())
        }
        (op, []) if let Some(binding) = bound.iter().rfind(|binding| binding.0 == op) => binding.1.clone(),
        _ => expr.map_args(|arg| inlined(arg, bound)),
    }
}

fn is_atom(expr: &Expr) -> bool {
    !matches!(expr.op(), Op::Binary(_) | Op::Unary(_) | Op::If | Op::Int(..0) | Op::Real(0x8000_0000_0000_0000..))
}

/// Whether an operand on this side can do without parentheses, in both notations.
fn binds(operand: &Expr, outer: Binary, is_left: bool) -> bool {
    let arithmetic = |operator: Binary| operator.level() >= Binary::Add.level();
    match operand.op() {
        Op::Binary(inner) if inner == outer && outer != Binary::Power && !outer.is_comparison() => is_left,
        Op::Binary(inner)
            if arithmetic(inner) && (arithmetic(outer) || outer.is_comparison()) && outer != Binary::Power =>
        {
            inner.level() > outer.level() || inner.level() == outer.level() && is_left
        }
        Op::Unary(Unary::Negate) | Op::Int(..0) | Op::Real(0x8000_0000_0000_0000..) => {
            is_left && arithmetic(outer) && outer != Binary::Power
        }
        _ => is_atom(operand),
    }
}

pub fn sympy(expr: &Expr) -> String {
    python(&written_out(expr))
}

fn python(expr: &Expr) -> String {
    let args = expr.args().iter().map(python).collect_vec();
    let grouped = |text: &str, bare| if bare { text.into() } else { format!("({text})") };
    let infix = |operator: Binary| {
        let [left, right] = [0, 1].map(|side| grouped(&args[side], binds(&expr.args()[side], operator, side == 0)));
        let space = if operator.level() > Binary::Add.level() { "" } else { " " };
        format!("{left}{space}{}{space}{right}", operator.symbol())
    };
    let call = |name: &str| format!("{name}({})", args.join(", "));
    match expr.op() {
        Op::Bool(truth) => if truth { "True" } else { "False" }.into(),
        Op::If => format!("Piecewise(({}, {}), ({}, True))", args[1], args[0], args[2]),
        Op::Unary(operator) => format!(
            "{}{}",
            if operator == Unary::Negate { "-" } else { "~" },
            grouped(&args[0], is_atom(&expr.args()[0]) || expr.args()[0].op() == Op::Binary(Binary::Power))
        ),
        Op::Binary(Binary::Equal) => call("Eq"),
        Op::Binary(Binary::Unequal) => call("Ne"),
        Op::Binary(Binary::Mod) => call("Mod"),
        Op::Binary(Binary::And) => call("And"),
        Op::Binary(Binary::Or) => call("Or"),
        Op::Binary(Binary::Div) => format!("floor({})", infix(Binary::Divide)),
        Op::Binary(operator) => infix(operator),
        Op::Let => format!("(lambda {}: {})({})", args[0], args[2], args[1]),
        Op::Name(name) | Op::Builtin(name) if args.is_empty() => name.to_string(),
        Op::Name(name) | Op::Builtin(name) => call(match name.as_str() {
            "abs" => "Abs",
            "min" => "Min",
            "max" => "Max",
            "ceil" => "ceiling",
            other => other,
        }),
        _ => expr.to_string(),
    }
}

pub fn latex(expr: &Expr) -> String {
    typeset(&written_out(expr))
}

fn typeset(expr: &Expr) -> String {
    let args = expr.args().iter().map(typeset).collect_vec();
    let grouped = |text: &str, bare| if bare { text.into() } else { format!(r"\left({text}\right)") };
    match expr.op() {
        Op::Bool(truth) => format!(r"\mathrm{{{truth}}}"),
        Op::If => format!(
            r"\begin{{cases}} {} & \text{{if }} {} \\ {} & \text{{otherwise}} \end{{cases}}",
            args[1], args[0], args[2]
        ),
        Op::Unary(operator) => format!(
            "{}{}",
            if operator == Unary::Negate { "-" } else { r"\lnot " },
            grouped(&args[0], is_atom(&expr.args()[0]))
        ),
        Op::Let => grouped(&format!(r"\text{{let }} {} = {} \text{{ in }} {}", args[0], args[1], args[2]), false),
        Op::Binary(Binary::Divide) => format!(r"\frac{{{}}}{{{}}}", args[0], args[1]),
        Op::Binary(Binary::Div) => format!(r"\left\lfloor \frac{{{}}}{{{}}} \right\rfloor", args[0], args[1]),
        Op::Binary(Binary::Power) => format!("{{{}}}^{{{}}}", grouped(&args[0], is_atom(&expr.args()[0])), args[1]),
        Op::Binary(operator) => {
            let bare = |side: usize| {
                expr.args()[side].op() == Op::Binary(Binary::Divide) || binds(&expr.args()[side], operator, side == 0)
            };
            format!("{} {} {}", grouped(&args[0], bare(0)), latex_symbol(operator), grouped(&args[1], bare(1)))
        }
        Op::Name(name) | Op::Builtin(name) => match (name.as_str(), args.as_slice()) {
            ("pi", []) => r"\pi".into(),
            (name, []) => latex_name(name),
            ("sqrt", [arg]) => format!(r"\sqrt{{{arg}}}"),
            ("abs", [arg]) => format!(r"\left|{arg}\right|"),
            (name @ ("exp" | "log" | "sin" | "cos" | "tan" | "tanh" | "min" | "max"), _) => {
                format!(r"\{name}{}", grouped(&args.join(", "), false))
            }
            (name, _) => format!(r"\operatorname{{{}}}{}", name.replace('_', r"\_"), grouped(&args.join(", "), false)),
        },
        Op::Real(_) if let Some((digits, exponent)) = expr.to_string().split_once('e') => {
            format!(r"{digits} \times 10^{{{exponent}}}")
        }
        _ => expr.to_string(),
    }
}

fn latex_name(name: &str) -> String {
    let (stem, number) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    match (stem.chars().count(), number) {
        (1, "") if stem != "_" => stem.into(),
        (1, _) if stem != "_" => format!("{stem}_{{{number}}}"),
        _ => format!(r"\mathit{{{}}}", name.replace('_', r"\_")),
    }
}

fn latex_symbol(operator: Binary) -> &'static str {
    match operator {
        Binary::Multiply => r"\cdot",
        Binary::Mod => r"\bmod",
        Binary::BitAnd | Binary::And => r"\land",
        Binary::BitOr | Binary::Or => r"\lor",
        Binary::BitXor => r"\oplus",
        Binary::ShiftLeft => r"\ll",
        Binary::ShiftRight => r"\gg",
        Binary::Equal => "=",
        Binary::Unequal => r"\ne",
        Binary::AtMost => r"\le",
        Binary::AtLeast => r"\ge",
        other => other.symbol(),
    }
}
