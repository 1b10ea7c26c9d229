//! Puts a tree of choices together as a theory.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::hoist::hoist_constants;
use super::memoise::worth_memoising;
use super::stand_alone::with_support;
use super::{Assumed, ChoiceId, Derived, Pick, Question, SiteId, Subject, Table, placeholder_number};
use crate::rewrite::{Fresh, present, replaced, substitute};
use crate::syntax::{Assumption, Binary, Definition, Expr, Name, Op, Parameter, Role};
use crate::theory::Type;

/// A function that a derived theory calls in answer to a site, with the site's name for each of its parameters.
pub struct Callee {
    pub choice: ChoiceId,
    pub name: Name,
    pub parameters: Vec<Name>,
}

/// A function of the derived theory, still as a term.
pub struct Linked {
    pub name: Name,
    pub parameters: Vec<(Op, Type)>,
    pub result: Type,
    pub body: Expr,
    /// Whether the function that it is a version of was a `memo fn`.
    pub memo: bool,
}

struct Linker<'l, 't> {
    table: &'l Table<'t>,
    /// Callers come before the functions that they call. One that is still being linked is `None`.
    functions: Vec<(Name, Option<Linked>, &'l [Assumption])>,
    /// The choices being linked that others may recur to, outermost first.
    above: Vec<(ChoiceId, Name)>,
    /// The function for a choice, given those that it recurs to.
    done: FxHashMap<(ChoiceId, Vec<Name>), Name>,
}

impl Table<'_> {
    /// The theory for a complete choice at the root.
    pub fn derive(&self, root: ChoiceId) -> Derived {
        let mut linker = Linker { table: self, functions: Vec::new(), above: Vec::new(), done: FxHashMap::default() };
        linker.function(root);
        linker.finish()
    }

    /// Those of the theory that `root` derives, callers first. It may have been borrowed from the original.
    pub fn callees(&self, root: ChoiceId, derived: &Derived) -> Vec<Callee> {
        let callee = |id: ChoiceId| {
            let (choice, own) = (self.choice(id), derived.functions.iter().find(|function| function.1 == id));
            let name = match (self.subject(choice.site), own) {
                (Subject::Function(name), None) if choice.pick == Pick::Version(0) => name,
                _ => own?.0,
            };
            let used = self.site(choice.site).0.parameters.iter().zip(&self.body(id).uses).filter(|own| *own.1);
            let names = used.filter_map(|((op, _), _)| if let Op::Local(name, _) = op { Some(*name) } else { None });
            Some(Callee { choice: id, name, parameters: names.collect() })
        };
        self.all_below(root).into_iter().skip(1).filter_map(callee).collect()
    }

    /// What the function for a site is called, before it is told apart from its namesakes.
    pub(super) fn base_name(&self, site: SiteId) -> Name {
        let Question { term, .. } = self.site(site).0;
        Name::new(&match self.subject(site) {
            Subject::Variable(name) if term.is_builtin("expect") => format!("expected_{name}"),
            Subject::Variable(name) if term.is_builtin("outcomes") => format!("{name}_outcomes"),
            Subject::Variable(name) if term.args()[0].op() == Op::Binary(Binary::Equal) => format!("chance_{name}_is"),
            Subject::Variable(name) => format!("chance_{name}"),
            Subject::Function(name) => format!("estimated_{name}"),
            Subject::Decision | Subject::Anonymous => return self.decision.name,
        })
    }
}

impl Linker<'_, '_> {
    fn is_taken(&self, name: Name) -> bool {
        self.functions.iter().any(|function| function.0 == name) || self.table.original().symbol(name).is_some()
    }

    fn recursion_target(&self, site: SiteId) -> (ChoiceId, Name) {
        *self.above.iter().rfind(|(above, _)| self.table.choice(*above).site == site).expect("the choice is complete")
    }

    fn function(&mut self, id: ChoiceId) -> Name {
        let (table, choice) = (self.table, self.table.choice(id));
        let key = (id, table.choices[id.0].open.iter().map(|&site| self.recursion_target(site).1).collect_vec());
        if let Some(&name) = self.done.get(&key) {
            return name;
        }
        let (body, (question, site), place) = (table.body(id), table.site(choice.site), self.functions.len());
        let base = table.base_name(choice.site);
        let name = if site.subject == Subject::Decision { base } else { base.avoiding(|name| self.is_taken(name)) };
        self.functions.push((name, None, &body.assumptions));

        let outer = self.above.len();
        self.above.extend(table.opens(choice.site, choice.pick).then_some((id, name)));
        let term = self.calls(&self.with_outcomes_named(&body.term));
        self.above.truncate(outer);

        let used =
            question.parameters.iter().zip(&body.uses).filter(|(_, used)| **used || site.subject == Subject::Decision);
        let parameters = used.map(|(parameter, _)| parameter.clone()).collect_vec();
        let term = substitute(&term, Vec::new(), &mut Fresh::beyond([]).outside(&question.parameters));
        // No twin can be found for a function that others recur to, since those mention its name.
        let mut others = self.functions.iter().filter_map(|function| function.1.as_ref());
        let twin =
            others.find(|other| other.body == term && other.parameters == parameters && other.result == site.result);
        let name = twin.map_or(name, |twin| twin.name);
        if twin.is_some() {
            self.functions.remove(place);
        } else {
            let original = site.subject.name().and_then(|name| table.rewriter.theory.definition(name));
            let memo = original.is_some_and(|original| original.role == Role::Function { memo: true });
            self.functions[place].1 = Some(Linked { name, parameters, result: site.result.clone(), body: term, memo });
        }
        self.done.insert(key, name);
        name
    }

    /// Calls each outcome of a variable, and each known value of one, after that variable.
    fn with_outcomes_named(&self, term: &Expr) -> Expr {
        let renaming = |clause: &Expr| {
            let [variable, list] = clause.args().first_chunk().filter(|_| clause.op() == Op::For)?;
            let subject = self.table.subject(self.table.choice(ChoiceId(placeholder_number(list)?)).site);
            let (Subject::Variable(name), Op::Local(_, number)) = (subject, variable.op()) else { return None };
            Some((variable.clone(), Expr::leaf(Op::Local(name, number))))
        };
        let known = |binding: &Expr| {
            let [variable, value] = binding.args().first_chunk().filter(|_| binding.op() == Op::Let)?;
            let (field, whole) =
                if let Op::Field(name) = value.op() { (Some(name), &value.args()[0]) } else { (None, value) };
            let asked = whole.is_builtin("value").then(|| whole.args()[0].op())?;
            let (Op::Name(name), Op::Local(_, number)) = (asked, variable.op()) else { return None };
            Some((
                variable.clone(),
                Expr::leaf(Op::Local(Name::new(&format!("known_{}", field.unwrap_or(name))), number)),
            ))
        };
        term.subterms()
            .filter_map(|part| renaming(part).or_else(|| known(part)))
            .fold(term.clone(), |term, (old, new)| replaced(&term, &old, &new))
    }

    /// Replaces each placeholder by a call of its function.
    fn calls(&mut self, term: &Expr) -> Expr {
        let Some(callee) = placeholder_number(term).map(ChoiceId) else { return term.map_args(|arg| self.calls(arg)) };
        let mut args = term.args().iter().collect_vec();
        let name = match self.table.choice(callee) {
            choice if choice.pick == Pick::Recur => {
                let (target, name) = self.recursion_target(choice.site);
                let mut uses = self.table.body(target).uses.iter();
                args.retain(|_| uses.next() == Some(&true));
                name
            }
            _ => self.function(callee),
        };
        Expr::new(Op::Name(name), args.into_iter().map(|arg| self.calls(arg)).collect_vec())
    }

    fn finish(mut self) -> Derived {
        let assumed = |(place, _, assumptions): &(Name, _, &[Assumption])| {
            assumptions.iter().map(|assumption| Assumed { place: *place, assumption: assumption.clone() }).collect_vec()
        };
        let assumptions = self.functions.iter().flat_map(assumed).collect();
        let mut functions = self.functions.iter_mut().filter_map(|function| function.1.take()).collect_vec();
        let constants = hoist_constants(self.table, &mut functions, &|name| self.is_taken(name));
        let (items, infers) = with_support(self.table.original(), self.definitions(&constants, &functions));
        let choice_of = |name| self.done.iter().filter(|done| *done.1 == name).map(|done| done.0.0).min();
        let functions = functions.iter().filter_map(|own| Some((own.name, choice_of(own.name)?))).collect();
        Derived { items, assumptions, infers, functions }
    }

    /// The constants, the functions and then the decision, as a person would write them.
    fn definitions(&self, constants: &IndexMap<Expr, Name>, functions: &[Linked]) -> Vec<Definition> {
        let is_global = |name| self.is_taken(name) || constants.values().contains(&name);
        let define = |role, name, parameters: &[(Op, Type)], result: Option<&Type>, body| {
            let (variables, body) = present(&parameters.iter().map(|own| own.0).collect_vec(), body, &is_global);
            let types = parameters.iter().map(|own| own.1.written());
            let parameters =
                variables.into_iter().zip(types).map(|(variable, ty)| Parameter { variable, ty }).collect();
            Definition { role, name, parameters, result: result.map(Type::written), body: Some(body) }
        };
        let mut definitions =
            constants.iter().map(|(term, &name)| define(Role::Const, name, &[], None, term)).collect_vec();
        let memoised = worth_memoising(functions);
        for function in &functions[1..] {
            let role = Role::Function { memo: function.memo || memoised.contains(&function.name) };
            definitions.push(define(role, function.name, &function.parameters, Some(&function.result), &function.body));
        }
        // Situations name the decision's parameters, so those keep their names.
        let Linked { name, parameters, body, .. } = &functions[0];
        let original = self.table.original().definition(*name).expect("a decision is a definition");
        let names = parameters.iter().zip(&original.parameters).map(|(own, written)| (own.0, written.variable.clone()));
        let body = substitute(body, names.collect(), &mut Fresh::beyond([body]));
        let written = original.parameters.iter().map(|own| own.variable.op()).collect_vec();
        definitions.push(Definition { body: Some(present(&written, &body, &is_global).1), ..original.clone() });
        definitions
    }
}
