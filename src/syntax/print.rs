//! The printer. What it writes parses back to the same tree.

use std::fmt;

use super::expr::ATOM;
use super::layout::{Doc, Layout};
use super::parse::{ITEM_WORDS, RULE_WORDS};
use super::{
    Binary, Definition, Expr, Item, ItemKind, Op, Parameter, Proviso, ProvisoKind, Role, RuleItem, TypeBody, TypeExpr,
    Unary,
};

const WIDTH: usize = 110;
const ONE_LINE: usize = usize::MAX / 4;

/// It must make the parts of a file in their order, as its layout hands out the comments.
#[derive(Default)]
pub struct Printer<'t> {
    layout: Layout<'t>,
}

/// The text of a theory. Items that take several lines are set apart, as are items of different kinds.
pub fn print_items(items: &[Item]) -> String {
    let mut out = String::new();
    let mut previous = String::new();
    for item in items {
        let next = Printer::default().item(item).pretty(WIDTH).to_string();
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
        Printer::default().expr(self, 0).group().render_fmt(f.width().unwrap_or(ONE_LINE), f)
    }
}

impl Expr {
    /// A name or a hole as it is written, without the arguments of its call.
    pub fn name_only(&self) -> String {
        match self.op() {
            Op::Name(name) | Op::Local(name, _) => name.to_string(),
            Op::Builtin(name) => format!("builtin.{name}"),
            Op::Hole(name) => format!("?{name}"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for TypeExpr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Printer::default().ty(self).render_fmt(ONE_LINE, f)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Printer::default().parameter(self).render_fmt(ONE_LINE, f)
    }
}

impl<'t> Printer<'t> {
    /// For the tree that was parsed from `text`.
    pub fn keeping(text: &'t str) -> Self {
        Printer { layout: Layout::of(text) }
    }

    pub fn theory(&self, items: &[Item]) -> String {
        let start = |item: &Item| {
            let keyword = self.layout.last_before(item.span.start, &ITEM_WORDS);
            match item.definition().map(|definition| definition.role) {
                Some(Role::Function { memo: true }) => self.layout.last_before(keyword, &["memo"]),
                Some(Role::Random { observed: true, .. }) => self.layout.last_before(keyword, &["observed"]),
                _ => keyword,
            }
        };
        self.file(items, start, Self::item)
    }

    pub fn rules(&self, rules: &[RuleItem]) -> String {
        self.file(rules, |rule| self.layout.last_before(rule.span.start, &RULE_WORDS), Self::rule)
    }

    fn file<T>(&self, items: &[T], start: impl Fn(&T) -> u32, print: fn(&Self, &T) -> Doc) -> String {
        let docs =
            items.iter().map(|item| self.layout.kept_gap(start(item), Doc::hardline()).append(print(self, item)));
        let last = std::iter::once_with(|| self.layout.comments(u32::MAX)).flatten();
        docs.chain(last).map(|doc| doc.pretty(WIDTH).to_string()).collect()
    }

    fn item(&self, item: &Item) -> Doc {
        match &item.kind {
            ItemKind::Use(path) => text(format!("use {}", quoted(path))),
            ItemKind::Type(name, TypeBody::Enumeration(values)) => {
                let values = values.iter().enumerate().map(|(index, (value, span))| {
                    let bar = self.layout.last_before(span.start, &["|", "="]);
                    let next = if self.layout.starts_line(span.start) { span.start } else { bar };
                    let has_bar = index > 0 || self.layout.starts_line(bar) && self.layout.is_at(bar, "|");
                    let gap = self.layout.kept_gap(if has_bar { next } else { span.start }, Doc::space());
                    gap.append(if has_bar { "| " } else { "" }).append(text(value))
                });
                text(format!("type {name} =")).append(Doc::concat(values).nest(2))
            }
            ItemKind::Type(name, TypeBody::Other(ty)) => text(format!("type {name} = ")).append(self.ty(ty)),
            ItemKind::Definition(definition) => self.definition(definition),
            ItemKind::Require(message, test) => self.headed(text(format!("require {}:", quoted(message))), test),
            ItemKind::Test(name, test) => self.headed(text(format!("test {}:", quoted(name))), test),
            ItemKind::Broken(_) => Doc::nil(),
        }
    }

    fn definition(&self, definition: &Definition) -> Doc {
        let mut head = text(format!("{} {}", definition.role.keyword(), definition.name));
        if !definition.parameters.is_empty() {
            head = head.append(self.parameters(["(", ")"], &definition.parameters));
        }
        if let Some(result) = &definition.result {
            head = head.append(": ").append(self.ty(result));
        }
        let sign = if let Role::Random { drawn: true, .. } = definition.role { " ~" } else { " =" };
        match &definition.body {
            // A head that takes several lines does not push the body onto one more.
            Some(body) => head.append(self.headed(text(sign), body)),
            None => head,
        }
    }

    fn rule(&self, rule: &RuleItem) -> Doc {
        let head = match &rule.assumption {
            Some(assumed) => format!("assume {} ({}) {}:", rule.name, assumed.family, quoted(&assumed.sentence)),
            None => format!("rule {}:", rule.name),
        };
        let mut body = self.layout.kept_gap(start(&rule.left), Doc::line());
        let left = self.expr(&rule.left, 0).group().append(if rule.both_ways { " <=>" } else { " =>" });
        body = body.append(left).append(self.headed(Doc::nil(), &rule.right));
        if let Some(first) = rule.provisos.first() {
            let start = |proviso: &Proviso| match &proviso.kind {
                ProvisoKind::Test(subject) | ProvisoKind::HasType(subject, _) => start(subject),
            };
            body = body.append(self.before_word("where", start(first), Doc::line())).append(self.proviso(first));
            for proviso in &rule.provisos[1..] {
                let gap = self.layout.gap(start(proviso), Doc::softline());
                body = body.append(",").append(gap.append(self.proviso(proviso)).nest(2));
            }
        }
        text(head).append(body.nest(2)).group()
    }

    fn proviso(&self, proviso: &Proviso) -> Doc {
        text(if proviso.negated { "not " } else { "" }).append(match &proviso.kind {
            ProvisoKind::Test(test) => self.expr(test, 0),
            ProvisoKind::HasType(hole, ty) => text(format!("{hole}: ")).append(self.ty(ty)),
        })
    }

    fn ty(&self, ty: &TypeExpr) -> Doc {
        let bound = |expr| text(self.spelt_on_one_line(expr, Binary::Add.level()));
        match ty {
            TypeExpr::Named(name) => text(name.name_only()),
            TypeExpr::Range(low, high) => bound(low).append("..").append(bound(high)),
            TypeExpr::Record(fields) => self.parameters(["{", "}"], fields),
            TypeExpr::List(element) => text("List<").append(self.ty(element)).append(">"),
        }
    }

    /// The comments inside `expr` are left for the next gap.
    fn spelt_on_one_line(&self, expr: &Expr, least: u8) -> String {
        Printer { layout: self.layout.spellings_only() }.expr(expr, least).group().pretty(ONE_LINE).to_string()
    }

    fn parameters(&self, brackets: [&'static str; 2], parameters: &[Parameter]) -> Doc {
        self.bracketed(brackets, parameters, |own| start(&own.variable), Self::parameter, Doc::space())
    }

    fn parameter(&self, parameter: &Parameter) -> Doc {
        text(parameter.variable.name_only()).append(": ").append(self.ty(&parameter.ty))
    }

    fn headed(&self, head: Doc, body: &Expr) -> Doc {
        let open = match body.op() {
            Op::List => Some("["),
            Op::Record => Some("{"),
            _ => None,
        };
        match open.zip(body.args().first()).and_then(|(open, first)| self.layout.block_end(open, start(first))) {
            Some(_) => head.append(" ").append(self.expr(body, 0)),
            None => head.append(self.indented(body)).group(),
        }
    }

    fn indented(&self, body: &Expr) -> Doc {
        self.layout.kept_gap(start(body), Doc::line()).append(self.expr(body, 0)).nest(2)
    }

    /// A gap, and the `word` that comes before `next`.
    fn before_word(&self, word: &'static str, next: u32, otherwise: Doc) -> Doc {
        self.layout.kept_gap(self.layout.last_before(next, &[word]), otherwise).append(word).append(" ")
    }

    fn line_before(&self, next: &Expr) -> Doc {
        self.layout.gap(start(next), Doc::line())
    }

    fn has_own_parentheses(&self, expr: &Expr) -> bool {
        expr.is_parenthesised() && self.layout.spelling(expr.span()).is_some()
    }

    /// `expr`, in parentheses if it binds looser than `least`.
    fn expr(&self, expr: &Expr, least: u8) -> Doc {
        if level(expr) < least || self.has_own_parentheses(expr) {
            return enclosed("(", self.bare(expr), ")");
        }
        self.bare(expr)
    }

    fn bare(&self, expr: &Expr) -> Doc {
        let args = expr.args();
        let arg = |index: usize, least| self.expr(&args[index], least);
        let values = |brackets| self.bracketed(brackets, args, start, Self::element, Doc::line());
        match expr.op() {
            Op::Int(_) | Op::Real(_) if let Some(number) = self.number_as_written(expr) => text(number),
            Op::Int(number) => text(number),
            // Six zeros are too many to count.
            Op::Real(bits) if f64::from_bits(bits) != 0.0 && f64::from_bits(bits) % 1e6 == 0.0 => {
                text(format!("{:e}", f64::from_bits(bits)))
            }
            Op::Real(bits) => text(format!("{:?}", f64::from_bits(bits))),
            Op::Bool(truth) => text(truth),
            Op::Name(_) | Op::Local(..) | Op::Builtin(_) | Op::Hole(_) => self.call(expr),
            Op::Unary(operator) => text(operator.symbol()).append(arg(0, operator.level())),
            Op::Binary(operator) => self.chain(expr, operator).group(),
            Op::If => self.conditional(expr).group(),
            Op::Let => {
                let binding = self.headed(text("let ").append(text(args[0].name_only())).append(" ="), &args[1]);
                binding.append(";").append(self.layout.kept_gap(start(&args[2]), Doc::line())).append(arg(2, 0))
            }
            Op::Field(name) => arg(0, ATOM).append(format!(".{name}")),
            Op::Index | Op::Context => arg(0, ATOM).append(enclosed("[", arg(1, 0), "]")),
            Op::List => values(["[", "]"]),
            Op::Record => values(["{", "}"]),
            Op::Label(name) => text(format!("{name}: ")).append(arg(0, 0)),
            Op::Generator => arg(0, 0).group().append(self.line_before(&args[1])).append(arg(1, 0)).group(),
            Op::Comprehension => {
                enclosed("[", arg(0, 0).group().append(self.line_before(&args[1])).append(arg(1, 0)), "]")
            }
            Op::Clauses => {
                let gap = |index| if index == 0 { Doc::nil() } else { self.line_before(&args[index]) };
                let word = |index: usize| if let Op::Hole(_) = args[index].op() { "for " } else { "" };
                Doc::concat((0..args.len()).map(|index| gap(index).append(word(index)).append(arg(index, 0)))).group()
            }
            Op::For => text("for ").append(text(args[0].name_only())).append(" in ").append(arg(1, 1)),
            Op::Filter => text("if ").append(arg(0, 1)),
            Op::Givens => text("given ").append(self.commas(args, start, Self::element, Doc::softline())).group(),
            Op::Set => arg(0, 0).append(" := ").append(arg(1, 0)),
        }
    }

    fn number_as_written(&self, number: &Expr) -> Option<String> {
        let written = self.layout.spelling(number.span())?;
        let (sign, digits) = written.strip_prefix('-').map_or(("", written), |digits| ("-", digits.trim_start()));
        digits.starts_with(|first: char| first.is_ascii_digit()).then(|| format!("{sign}{digits}"))
    }

    fn element(&self, element: &Expr) -> Doc {
        self.expr(element, 0).group()
    }

    /// A part that does not fit the rest of the line starts a new one, if `space` can break.
    fn commas<T>(&self, parts: &[T], start: fn(&T) -> u32, print: fn(&Self, &T) -> Doc, space: Doc) -> Doc {
        Doc::concat(parts.iter().enumerate().map(|(index, part)| match index {
            0 => print(self, part),
            _ => text(",").append(self.layout.kept_gap(start(part), space.clone()).append(print(self, part)).group()),
        }))
    }

    /// Where the author ended the line after the first bracket, the second has a line of its own.
    fn bracketed<T>(
        &self,
        [open, close]: [&'static str; 2],
        parts: &[T],
        start: fn(&T) -> u32,
        print: fn(&Self, &T) -> Doc,
        space: Doc,
    ) -> Doc {
        let Some(end) = parts.first().and_then(|first| self.layout.block_end(open, start(first))) else {
            return enclosed(open, self.commas(parts, start, print, space), close);
        };
        let inside = self.layout.gap(start(&parts[0]), Doc::hardline()).append(self.commas(parts, start, print, space));
        let inside = inside.append(",").append(self.layout.comments(end).unwrap_or_else(Doc::nil));
        text(open).append(inside.nest(2)).append(Doc::hardline()).append(close)
    }

    fn call(&self, call: &Expr) -> Doc {
        let head = text(call.name_only());
        let mut inside: Option<Doc> = None;
        for arg in call.args().iter().filter(|arg| arg.op() != Op::Givens || !arg.args().is_empty()) {
            let separator = if arg.op() == Op::Givens { "" } else { "," };
            let before = match inside {
                Some(before) => before.append(separator).append(self.line_before(arg)),
                None => self.layout.gap(start(arg), Doc::line_()),
            };
            inside = Some(before.append(self.element(arg)));
        }
        let is_called = || match self.layout.spelling(call.span()) {
            Some(written) => written.ends_with(')'),
            None => matches!(call.op(), Op::Name(name) if name.as_str() == "facts"),
        };
        match inside {
            Some(inside) => head.append(enclosed("(", inside, ")")),
            None if is_called() => head.append("()"),
            None => head,
        }
    }

    /// A run of operators of one level, which break together.
    fn chain(&self, expr: &Expr, operator: Binary) -> Doc {
        let (left, right, own) = (&expr.args()[0], &expr.args()[1], operator.level());
        let groups_left = !operator.is_comparison() && operator != Binary::Power && !self.has_own_parentheses(left);
        let left = match left.op() {
            Op::Binary(inner) if groups_left && inner.level() == own => self.chain(left, inner),
            _ => self.operand(left, operator, own + 1),
        };
        let joint = match operator {
            Binary::Range => text(".."),
            _ => self.line_before(right).append(operator.symbol()).append(" "),
        };
        left.append(joint).append(self.operand(right, operator, own + u8::from(operator != Binary::Power)))
    }

    /// Languages disagree on how tightly the operators on bits bind, so readers are not asked to know.
    fn operand(&self, operand: &Expr, outer: Binary, least: u8) -> Doc {
        let on_bits =
            |operator: Binary| (Binary::BitOr.level()..=Binary::ShiftLeft.level()).contains(&operator.level());
        let unclear = matches!(operand.op(), Op::Binary(inner) if on_bits(inner) || on_bits(outer));
        self.expr(operand, if unclear { ATOM } else { least })
    }

    fn conditional(&self, expr: &Expr) -> Doc {
        let [condition, then, otherwise] = expr.args() else { unreachable!("an `if` has three parts") };
        let head = self.headed(text("if ").append(self.expr(condition, 1).nest(2)).append(" then"), then);
        let head = head.append(self.layout.kept_gap(self.layout.last_before(start(otherwise), &["else"]), Doc::line()));
        match otherwise.op() {
            Op::If if !self.has_own_parentheses(otherwise) => head.append("else ").append(self.conditional(otherwise)),
            _ => head.append(self.headed(text("else"), otherwise)),
        }
    }
}

fn text(text: impl ToString) -> Doc {
    Doc::text(text.to_string())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn start(expr: &Expr) -> u32 {
    expr.span().start
}

fn enclosed(open: &'static str, inside: Doc, close: &'static str) -> Doc {
    text(open).append(inside.group().nest(2)).append(close)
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
