//! The thesis's baseline: breadth-first search by depth over `+ - * /` and the like, which skips one of `a + b` and
//! `b + a`, keeps every other term, and tries a term on all the rows only if it meets the first.

#[derive(Clone, Copy)]
enum Term {
    Leaf(usize),
    Apply(Operator, u32, u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Neg,
    Recip,
}

impl Operator {
    pub fn named(word: &str) -> Option<Operator> {
        use Operator::*;
        [("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("neg", Neg), ("recip", Recip)]
            .iter()
            .find(|row| row.0 == word)
            .map(|row| row.1)
    }

    fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Operator::Add => a + b,
            Operator::Sub => a - b,
            Operator::Mul => a * b,
            Operator::Div => a / b,
            Operator::Neg => -a,
            Operator::Recip => 1.0 / a,
        }
    }
}

fn value(terms: &[Term], term: Term, leaves: &[f64]) -> f64 {
    match term {
        Term::Leaf(leaf) => leaves[leaf],
        Term::Apply(operator, a, b) => {
            operator.apply(value(terms, terms[a as usize], leaves), value(terms, terms[b as usize], leaves))
        }
    }
}

/// Whether a term up to this depth fits. Each row is the leaves' values and then the target. The last level is not stored.
pub fn search(rows: &[Vec<f64>], operators: &[Operator], depth: usize) -> bool {
    let leaves = rows[0].len() - 1;
    let meets = |value: f64, row: &[f64]| (value - row[leaves]).abs() <= 1e-9 * row[leaves].abs();
    let (mut terms, mut firsts): (Vec<_>, Vec<_>) = (0..leaves).map(|leaf| (Term::Leaf(leaf), rows[0][leaf])).unzip();
    let mut older = 0;
    for level in 1..=depth {
        let count = terms.len();
        for (&operator, a) in itertools::iproduct!(operators, 0..count) {
            let partners = match operator {
                Operator::Neg | Operator::Recip => a.max(older)..a + 1,
                Operator::Add | Operator::Mul => a.max(older)..count,
                _ if a < older => older..count,
                _ => 0..count,
            };
            for b in partners {
                let (term, first) = (Term::Apply(operator, a as u32, b as u32), operator.apply(firsts[a], firsts[b]));
                if meets(first, &rows[0]) && rows.iter().all(|row| meets(value(&terms, term, row), row)) {
                    return true;
                }
                if level < depth {
                    terms.push(term);
                    firsts.push(first);
                }
            }
        }
        older = count;
    }
    false
}
