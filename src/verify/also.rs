//! An `also` definition as the rule that it amounts to.

use crate::rewrite::Rules;
use crate::syntax::{Definition, Expr, Item, Op, Role, RuleItem};
use crate::theory::Theory;

fn alternative(item: &Item) -> Option<(&Definition, &Expr)> {
    item.definition().filter(|own| own.role == Role::Also).and_then(|own| Some((own, own.body.as_ref()?)))
}

pub fn has_alternatives(theory: &Theory) -> bool {
    theory.items.iter().any(|item| alternative(item).is_some())
}

/// Each is in a set of its own, since two may have one name.
pub fn as_rules(theory: &Theory) -> Vec<Rules> {
    let as_rule = |item: &Item| {
        let (definition, body) = alternative(item)?;
        let holes = definition.parameters.iter().map(|parameter| Expr::leaf(Op::Hole(parameter.name())));
        // No expression follows a draw from world to world, so there only the distributions can agree.
        let is_drawn = theory.variable_id(definition.name).is_some_and(|id| theory.variable(id).drawn);
        let side = |side: Expr| if is_drawn { Expr::builtin("outcomes", [side]) } else { side };
        let bindings = definition.parameters.iter().zip(holes.clone()).rev();
        let right = bindings.fold(side(body.clone()), |body, (parameter, hole)| {
            Expr::new(Op::Let, [parameter.variable.clone(), hole, body])
        });
        let (name, span, left) = (definition.name, item.span, side(Expr::new(Op::Name(definition.name), holes)));
        let item = RuleItem { name, span, assumption: None, left, right, both_ways: false, provisos: Vec::new() };
        let mut rules = Rules::default();
        rules.add_item(item, Some(theory), &mut Vec::new());
        Some(rules)
    };
    theory.items.iter().filter_map(as_rule).collect()
}
