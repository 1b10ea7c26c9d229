//! The learning curves: how the loss falls with more candidates, and with more examples.

use std::cmp::Ordering;

use serde::Serialize;

use super::record::Record;

/// A step of the learning curve: the loss that so many candidates, or so many examples, led to.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Lesson {
    pub after: usize,
    pub loss: f64,
}

#[derive(Default)]
pub struct Curves {
    pub by_candidates: Vec<Lesson>,
    /// For 1, 2, 4... of the earlier half of the examples, or of the episodes.
    leaders: Vec<Leaders>,
}

/// The finishers that do best on the first few examples. Only sums are kept, as there may be very many of both.
struct Leaders {
    /// The sum of each one's losses on those.
    early: f32,
    /// The sum and the number of all their losses on the later half.
    later: f64,
    count: usize,
}

impl Curves {
    /// Takes in a finisher, which was found after so many candidates were `tested`.
    pub fn note(&mut self, record: &Record, tested: usize) {
        if self.by_candidates.last().is_none_or(|last| record.loss() < last.loss) {
            self.by_candidates.push(Lesson { after: tested, loss: record.loss() });
        }
        let (earlier, later) = record.losses.split_at(record.losses.len() / 2);
        let (later, count) = (later.iter().copied().map(f64::from).sum(), later.len());
        for (at, first) in (0..).map_while(|power| earlier.get(..1 << power)).enumerate() {
            let own = Leaders { early: first.iter().sum(), later, count };
            match self.leaders.get_mut(at).map(|leaders| (own.early.total_cmp(&leaders.early), leaders)) {
                None => self.leaders.push(own),
                Some((Ordering::Less, leaders)) => *leaders = own,
                Some((Ordering::Equal, leaders)) => {
                    leaders.later += later;
                    leaders.count += count;
                }
                Some((Ordering::Greater, _)) => {}
            }
        }
    }

    /// The mean loss of the leaders on the later half.
    pub fn by_examples(&self) -> Vec<Lesson> {
        let lesson = |(power, own): (usize, &Leaders)| Lesson { after: 1 << power, loss: own.later / own.count as f64 };
        self.leaders.iter().enumerate().map(lesson).collect()
    }
}
