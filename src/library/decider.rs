//! [`Decider`].

use std::sync::Arc;

use self_cell::self_cell;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::convert;
use crate::Error;
use crate::compile::{Code, Meter};
use crate::eval::{Machine, Run};
use crate::jobs::{Model, Options, Timer, roots};
use crate::syntax::Diagnostic;
use crate::theory::{Entry, Situation};

self_cell! {
    struct Compiled {
        owner: Model,
        #[covariant]
        dependent: Code,
    }
}

self_cell! {
    struct Running {
        owner: Arc<Compiled>,
        #[not_covariant]
        dependent: Machine,
    }
}

/// A compiled decision or function, called in this process and on the caller's thread.
///
/// A clone shares the machine code and has working memory of its own, so give one to each thread.
pub struct Decider {
    running: Running,
    entry: Entry,
    options: Options,
    timer: Option<Timer>,
}

/// A decision's options, of type `T`, and their values, of type `V`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer<T, V = f64> {
    /// In the theory's order.
    pub options: Vec<T>,
    /// One for each option.
    pub values: Vec<V>,
    /// The positions of the options that tie for best. There is at least one, and the first is the choice.
    pub best: Vec<usize>,
}

impl Decider {
    pub(super) fn new(model: Model, options: &Options) -> Result<Decider, Error> {
        let entry = model.theory.entry(options.decide.as_deref())?;
        let roots = roots(&model.theory, &[entry.function()], options.samples.is_some());
        let compiled = Compiled::try_new(model, |model| Code::compile(&model.theory, &roots, Meter::Off))?;
        Ok(Decider::of(Arc::new(compiled), entry, options.clone()))
    }

    fn of(compiled: Arc<Compiled>, entry: Entry, options: Options) -> Decider {
        let limits = options.limits_for_answers();
        let timer = options.time_limit.map(|limit| Timer::new(limit, &limits.stop));
        let running = Running::new(compiled, |own| {
            Machine::new(&own.borrow_owner().theory, Some(own.borrow_dependent()), limits)
        });
        Decider { running, entry, options, timer }
    }

    /// The option chosen in a situation; or for a plain `fn`, its value there.
    ///
    /// The situation is a struct or a map, with the parameters and any inputs by name. With neither, it is `&()`. After
    /// an error, the next situation is answered as usual.
    pub fn decide<T: DeserializeOwned>(&mut self, situation: &(impl Serialize + ?Sized)) -> Result<T, Error> {
        let value = match self.entry {
            Entry::Decision(decision) => {
                self.run(situation, |machine, own| machine.choose(decision, own))?.swap_remove(0)
            }
            Entry::Function(id) => self.run(situation, |machine, own| machine.value_in(id, own))?,
        };
        let theory = &self.model().theory;
        match self.entry {
            Entry::Decision(decision) => convert(theory, &value, theory.table_types(decision).0),
            Entry::Function(id) => convert(theory, &value, &theory.function(id).result),
        }
    }

    /// Every option in a situation, with its value.
    pub fn rank<T: DeserializeOwned, V: DeserializeOwned>(
        &mut self,
        situation: &(impl Serialize + ?Sized),
    ) -> Result<Answer<T, V>, Error> {
        let Entry::Decision(decision) = self.entry else {
            return Err(Diagnostic::unplaced("a plain `fn` has no options to rank")
                .hint("`decide` gives its value")
                .into());
        };
        let (answer, theory) =
            (self.run(situation, |machine, own| machine.decide(decision, own))?, &self.model().theory);
        let (option, value) = theory.table_types(decision);
        Ok(Answer {
            options: answer.options.iter().map(|own| convert(theory, own, option)).collect::<Result<_, _>>()?,
            values: answer.values.iter().map(|own| convert(theory, own, value)).collect::<Result<_, _>>()?,
            best: answer.best,
        })
    }

    fn model(&self) -> &Model {
        self.running.borrow_owner().borrow_owner()
    }

    fn run<R>(
        &mut self,
        situation: &(impl Serialize + ?Sized),
        work: impl FnOnce(&mut Machine, &Situation) -> Run<R>,
    ) -> Result<R, Error> {
        let Model { theory, inputs, .. } = self.model();
        let situation = theory.read_situation(Some(self.entry.function()), situation, inputs)?;
        self.timer.iter().for_each(Timer::start);
        let result = self.running.with_dependent_mut(|_, machine| work(machine, &situation));
        result.map_err(|fault| {
            self.model().error(if let Some(timer) = &self.timer { timer.explain(*fault) } else { fault.diagnostic })
        })
    }
}

impl Clone for Decider {
    fn clone(&self) -> Self {
        Decider::of(self.running.borrow_owner().clone(), self.entry, self.options.clone())
    }
}

impl std::fmt::Debug for Decider {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Decider").field(&self.model().theory.function(self.entry.function()).name).finish()
    }
}
