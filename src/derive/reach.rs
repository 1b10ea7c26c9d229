//! How far down the original's tree of variables a derived theory goes.

use indexmap::IndexSet;
use itertools::Itertools;

use super::{ChoiceId, Derived, Pick, Table};
use crate::syntax::{Item, Name};

/// A definition in the tree, under the first one that uses it.
pub struct Branch {
    pub name: Name,
    pub depth: usize,
    pub is_variable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Unfolded,
    /// Unfolded at some uses, and cut at others.
    Mixed,
    /// An assumption stands in for its definition.
    Cut,
    /// It is run as written, exactly or in sampled worlds.
    Kept,
    Unused,
}

impl Table<'_> {
    /// The variables and costly functions that the decision depends on, depth first, each at its least depth.
    pub fn tree(&self) -> Vec<Branch> {
        let (mut met, mut parents, mut next) = (IndexSet::from([self.decision.name]), vec![usize::MAX], 0);
        while let Some(&name) = met.get_index(next) {
            met.extend(self.used_by(name));
            parents.resize(met.len(), next);
            next += 1;
        }
        let children = parents.into_iter().zip(0..).into_group_map();
        let (mut branches, mut pending) = (Vec::new(), vec![(0, 0)]);
        while let Some((at, depth)) = pending.pop() {
            let name = met[at];
            branches.push(Branch { name, depth, is_variable: self.original().variable_id(name).is_some() });
            pending.extend(children.get(&at).into_iter().flatten().rev().map(|&child| (child, depth + 1)));
        }
        branches
    }

    fn used_by(&self, name: Name) -> impl Iterator<Item = Name> {
        let uses = self.original().definition(name).into_iter().flat_map(|definition| definition.body_uses());
        uses.filter(|used| self.original().variable_id(*used).is_some() || self.costly.contains(used))
    }

    /// What the theory that `root` derives does with each branch of the `tree`.
    pub fn treatments(&self, tree: &[Branch], root: ChoiceId, derived: &Derived) -> Vec<Treatment> {
        let choices = self.all_below(root).into_iter().map(|id| self.choice(id));
        let choices = choices.filter(|choice| choice.pick != Pick::Recur);
        let uses = choices.filter_map(|choice| Some((self.subject(choice.site).name()?, self.version(choice)?)));
        let uses = uses.into_group_map();
        let defined = derived.items.iter().filter_map(Item::definition).filter(|own| own.body.is_some());
        let kept = defined.map(|own| own.name).collect::<IndexSet<_>>();
        let treatment = |&Branch { name, depth, .. }: &Branch| {
            let versions = uses.get(&name).map_or(&[][..], Vec::as_slice);
            let unfolded = versions.iter().filter(|version| version.unfolds()).count();
            match (unfolded, versions.len() - unfolded) {
                _ if depth == 0 => Treatment::Unfolded,
                (0, _) if kept.contains(&name) => Treatment::Kept,
                (0, 0) => Treatment::Unused,
                (0, _) => Treatment::Cut,
                (_, 0) => Treatment::Unfolded,
                _ => Treatment::Mixed,
            }
        };
        tree.iter().map(treatment).collect()
    }
}
