//! Text to tree and back.

mod build;
mod diagnostic;
mod expr;
mod format;
mod item;
mod layout;
mod load;
mod name;
mod parse;
mod print;
mod scan;
mod scope;
mod script;
mod source;

pub use diagnostic::{Diagnostic, MAX_MISTAKES, plural};
pub use expr::{Binary, Expr, Op, Unary};
pub use format::{Language, format};
pub use item::{
    Assumption, Definition, Item, ItemKind, Parameter, Proviso, ProvisoKind, Role, RuleItem, TypeBody, TypeExpr,
};
pub use load::{Loader, load_items};
pub use name::Name;
pub use parse::{MAX_FILE, is_reserved, keywords, parse_expr, parse_rules, parse_theory};
pub use print::print_items;
pub use scope::{Binding, Scoped};
pub use script::{Operator, Script, ScriptStep, is_written_as};
pub use source::{FileId, Sources, Span, decode, encode_like};
