//! Times a candidate on the situations met in use, without waiting long for one that is far too slow.

use std::time::{Duration, Instant};

use super::interval::mean;
use super::player::Player;
use super::track::Track;
use super::{Example, Failure};
use crate::eval::{Cause, Limits};

/// A candidate that is over the bound on time may be timed for about this long, or else for so many times the bound.
const PATIENCE: Duration = Duration::from_secs(1);
const LEAST_SLACK: f64 = 3.0;

/// The first situation is tried with this many ticks for each second of the bound, to learn how long a tick takes.
const PROBED_TICKS_PER_SECOND: f64 = 2e8;

/// Under a shorter bound than this, setting up would hide the time of a tick.
const SHORTEST_PROBED: Duration = Duration::from_millis(1);

/// One situation may take this many times the mean.
const SPIKE: f64 = 3.0;

pub struct Timing {
    /// The mean cost.
    pub cost: f64,
    /// The logarithm of how many times too slow it is, or 0.
    pub lateness: f64,
}

impl Track<'_> {
    /// Fails as over its budget if it is more than about `slack` times too slow. Adds its ticks to `work`.
    pub fn timed(
        &self,
        player: Player,
        situations: &[&Example],
        slack: f64,
        work: &mut f64,
    ) -> Result<Timing, Failure> {
        let limits = Limits { ticks: self.ticks_in_time(player, situations, slack), ..player.limits.clone() };
        let player = Player { limits: &limits, ..player };
        let mut once = || {
            let start = Instant::now();
            let cost = mean(&player.play(situations, |_, _, clock| Ok(self.cost(&clock) as f32))?);
            let time = start.elapsed() / situations.len() as u32;
            *work += cost * situations.len() as f64;
            let lateness = self.goal.max_time.map_or(0.0, |bound| time.div_duration_f64(bound).ln().max(0.0));
            Ok(Timing { cost, lateness })
        };
        // Time is noisy, so a near miss has a second try.
        match once()? {
            Timing { lateness, .. } if lateness > 0.0 && lateness < 0.5 => once(),
            timing => Ok(timing),
        }
    }

    /// The most ticks that one situation may take. A tick of one theory can take fifty times as long as one of another.
    fn ticks_in_time(&self, player: Player, situations: &[&Example], slack: f64) -> u64 {
        let most = player.limits.ticks;
        let Some(bound) = self.goal.max_time.filter(|&bound| bound >= SHORTEST_PROBED) else { return most };
        let slack = slack.min((PATIENCE.div_duration_f64(bound) / situations.len() as f64).max(LEAST_SLACK));
        let ticks = (bound.as_secs_f64() * PROBED_TICKS_PER_SECOND).min(most as f64);
        let (limits, start) = (Limits { ticks: ticks as u64, ..player.limits.clone() }, Instant::now());
        match (Player { limits: &limits, ..player }).play(&situations[..1], |_, _, _| Ok(())) {
            Err(Failure::Example(_, fault)) if fault.cause == Cause::OverBudget => {
                most.min((ticks * SPIKE * slack * bound.div_duration_f64(start.elapsed())) as u64)
            }
            _ => most,
        }
    }
}
