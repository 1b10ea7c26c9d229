//! Time limits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::eval::{Cause, Fault};
use crate::syntax::Diagnostic;

/// How often a timer looks at the clock.
const GLANCE: Duration = Duration::from_millis(10);

/// Sets a stop flag when a piece of work has taken too long.
pub struct Timer {
    limit: Duration,
    /// When the work in hand began.
    began: Arc<Mutex<Option<Instant>>>,
    stop: Arc<AtomicBool>,
}

impl Timer {
    pub fn new(limit: Duration, stop: &Arc<AtomicBool>) -> Self {
        let began = Arc::new(Mutex::new(None::<Instant>));
        let (watched, flag) = (Arc::downgrade(&began), stop.clone());
        std::thread::spawn(move || {
            while let Some(began) = watched.upgrade() {
                let began = began.lock().unwrap_or_else(PoisonError::into_inner);
                flag.fetch_or(began.is_some_and(|began| began.elapsed() >= limit), Ordering::Relaxed);
                drop(began);
                std::thread::sleep(GLANCE);
            }
        });
        Timer { limit, began, stop: stop.clone() }
    }

    /// Starts the time again, for a new piece of work.
    pub fn start(&self) {
        self.start_at(Instant::now());
    }

    pub fn start_at(&self, time: Instant) {
        let mut began = self.began.lock().unwrap_or_else(PoisonError::into_inner);
        *began = Some(time);
        self.stop.store(false, Ordering::Relaxed);
    }

    /// Stops the time until it is started again.
    pub fn pause(&self) {
        *self.began.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// A fault as the user should see it.
    pub fn explain(&self, fault: Fault) -> Diagnostic {
        const CHEAPER: &str =
            "if the theory is too costly to run exactly, `pollyanna learn` finds cheaper versions of its decision";
        match fault.cause {
            Cause::Stopped => {
                let message = format!("no answer within the time limit of {} s", self.limit.as_secs_f64());
                Diagnostic { message, ..fault.diagnostic }.hint("`--time-limit` sets it").hint(CHEAPER)
            }
            Cause::OutOfMemory => fault.diagnostic.hint("`--memory-limit` sets that").hint(CHEAPER),
            _ => fault.diagnostic,
        }
    }
}
