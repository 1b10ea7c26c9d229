//! T4 of hearts, written in Rust with typed JSON: the baseline for derived theories.

use std::io::{BufRead, BufWriter, Write};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Suit {
    Clubs,
    Diamonds,
    Hearts,
    Spades,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub struct Card {
    suit: Suit,
    rank: i32,
}

#[derive(Deserialize, Serialize)]
struct Seen {
    /// In the order of play.
    card: Vec<(u8, u8, Card)>,
    leader: Vec<(u8, u8)>,
}

#[derive(Deserialize, Serialize)]
pub struct Situation {
    me: u8,
    trick: u8,
    legal: Vec<Card>,
    seen: Seen,
}

#[derive(Serialize)]
pub struct Answer {
    pub choice: Card,
    best: Vec<Card>,
}

/// T4: the cards that are least likely to win this trick, if each card still to come is any of the 52.
pub fn decide(situation: &Situation) -> Answer {
    let table: Vec<_> = situation.seen.card.iter().filter(|row| row.1 == situation.trick).map(|row| row.2).collect();
    let chance = |card: &Card| {
        let led = table.first().unwrap_or(card).suit;
        let is_beaten = card.suit != led || table.iter().any(|other| other.suit == led && other.rank > card.rank);
        if is_beaten { 0.0 } else { (f64::from(37 + card.rank) / 52.0).powi(3 - table.len() as i32) }
    };
    let least = situation.legal.iter().map(chance).fold(1.0, f64::min);
    let best: Vec<_> = situation.legal.iter().copied().filter(|card| chance(card) == least).collect();
    Answer { choice: best[0], best }
}

pub fn serve() {
    let mut out = BufWriter::new(std::io::stdout().lock());
    for line in std::io::stdin().lock().lines() {
        serde_json::to_writer(&mut out, &decide(&serde_json::from_str(&line.unwrap()).unwrap())).unwrap();
        out.write_all(b"\n").unwrap();
    }
}
