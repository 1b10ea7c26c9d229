//! The version table (section 2.3 of Ellman's thesis), and the theories that are made by choosing from it.
//!
//! A *site* is a question that can be answered in more than one way: a query, or a call of a costly function. A
//! *version* is one way, made by a rule. What a version still has to ask is folded into further sites, so the table
//! is a graph, and it is filled in only as far as someone looks.
//!
//! For `random wet = rain or hose`, the site `prob(wet given g)` has the versions `0.5`, and `prob(rain or hose given
//! g)` by unfolding. That is a site, with the version `1 - (1 - A) * (1 - B)` by independence, where `A` and `B` are
//! the sites of `rain` and `hose`.
//!
//! A theory is a tree of *choices*: a version of the decision, a choice for each site that it calls, and so on. So a
//! variable can have different versions at different call sites. Equal subtrees are shared.

mod body;
mod choice;
mod derived;
mod explain;
mod fold;
mod hoist;
mod knobs;
mod link;
mod listing;
mod memoise;
mod policy;
mod reach;
mod replay;
mod space;
mod stand_alone;
mod tabulate;
mod transcribe;
mod version;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

pub use choice::{Choice, ChoiceId, Pick};
pub use derived::{Assumed, Derived};
pub use explain::Explanation;
pub use link::Callee;
pub use policy::{Favourite, Policy, Recursion};
pub use reach::{Branch, Treatment};
pub use space::Strategy;
pub use version::Version;

use crate::rewrite::{Rewriter, Rules};
use crate::syntax::{Expr, Name, Op};
use crate::theory::{Decision, Theory, Type};

/// How many sites may lie on one path. A user's rule can lead on for ever.
const MAX_PATH: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(usize);

/// What a site asks, with its free variables numbered in a standard way.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Question {
    term: Expr,
    parameters: Vec<(Op, Type)>,
}

struct Site {
    subject: Subject,
    result: Type,
    versions: Option<Vec<Version>>,
}

/// A site with a name becomes a function of the derived theory. The others are written out where they are used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Decision,
    Variable(Name),
    Function(Name),
    Anonymous,
}

impl Subject {
    fn name(self) -> Option<Name> {
        if let Subject::Variable(name) | Subject::Function(name) = self { Some(name) } else { None }
    }
}

pub struct Table<'t> {
    rewriter: Rewriter<'t>,
    decision: Decision,
    strategy: Strategy,
    sites: IndexMap<Question, Site>,
    /// The functions whose calls are sites.
    costly: IndexSet<Name>,
    choices: IndexMap<Choice, choice::Consequences>,
    defaults: FxHashMap<(SiteId, Vec<SiteId>, Policy), ChoiceId>,
    /// The sites on the way to the one in hand at which a policy's favourite was taken.
    favoured: Vec<SiteId>,
}

impl<'t> Table<'t> {
    pub const ROOT: SiteId = SiteId(0);

    pub fn new(theory: &'t Theory, rules: &'t Rules, decision: Decision, strategy: Strategy) -> Self {
        let rewriter = Rewriter::new(theory, rules, strategy == Strategy::Full);
        let (sites, choices, defaults, favoured) = Default::default();
        let mut table = Table {
            rewriter,
            decision,
            strategy,
            sites,
            costly: fold::costly_functions(theory),
            choices,
            defaults,
            favoured,
        };
        table.add_decision();
        table
    }

    pub fn decision(&self) -> Decision {
        self.decision
    }

    pub fn original(&self) -> &'t Theory {
        self.rewriter.theory
    }

    fn site(&self, id: SiteId) -> (&Question, &Site) {
        self.sites.get_index(id.0).expect("sites are never removed")
    }

    /// `term` with each placeholder made a call of the function that `name` gives for its number.
    fn with_names(&self, term: &Expr, name: &dyn Fn(usize) -> Name) -> Expr {
        let op = placeholder_number(term).map_or(term.op(), |number| Op::Name(name(number)));
        Expr::new(op, term.args().iter().map(|arg| self.with_names(arg, name)))
    }

    fn subject(&self, id: SiteId) -> Subject {
        self.site(id).1.subject
    }
}

/// A call that stands for the site or the choice with this number, until the theory is put together.
fn placeholder(number: usize, args: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::new(Op::Hole(Name::new(&number.to_string())), args)
}

fn placeholder_number(term: &Expr) -> Option<usize> {
    if let Op::Hole(name) = term.op() { name.as_str().parse().ok() } else { None }
}
