//! What is said of a query whose tables do not fit.

use itertools::Itertools;

use super::graph::{Graph, Id};
use crate::eval::{Cause, Fault, Machine};
use crate::syntax::plural;

/// How many instances of a variable a message names.
const NAMED: usize = 3;

impl<'t> Machine<'t> {
    /// Names the instances that had to be in one table.
    pub(super) fn too_big(&self, graph: &Graph<'t>, columns: &[Id]) -> Box<Fault> {
        let owners = columns
            .iter()
            .filter_map(|&id| graph.nodes[id].owner)
            .sorted()
            .dedup()
            .map(|owner| &graph.instances[owner]);
        let groups = owners
            .into_group_map_by(|own| own.0.0)
            .into_iter()
            .sorted_by_key(|group| (std::cmp::Reverse(group.1.len()), group.0))
            .collect_vec();
        let named = groups.iter().map(|(_, own)| match own.len() {
            ..=NAMED => {
                own.iter().map(|(id, arguments)| format!("`{}`", self.show_instance(*id, arguments))).join(", ")
            }
            count => format!("{} of `{}`", plural(count, "instance"), self.theory.variable(own[0].0).name),
        });
        let (limit, named) = (bytesize::ByteSize(self.limits.memory), named.format(", ").to_string());
        let named = if named.is_empty() { "its draws".into() } else { named };
        let mut fault = Fault::limit(
            Cause::OutOfMemory,
            format!("this query is too big: the joint values of {named} would not fit in {limit}"),
        );
        fault
            .diagnostic
            .related
            .extend(groups.iter().take(NAMED).map(|group| (self.theory.variable(group.1[0].0).span, String::new())));
        fault.diagnostic.hints.push("`--samples N` estimates it".into());
        fault
    }
}
