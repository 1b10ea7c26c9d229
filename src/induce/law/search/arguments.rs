//! What features are made from: monomials, and the small terms of the equal-value search's bank.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use crate::induce::domain::Numbers;
use crate::induce::grammar::{Grammar, Leaf};
use crate::induce::law::fit::Data;
use crate::induce::law::form::{Base, Factor, Number, Product, power_bits};
use crate::induce::own::{Call, Functions};
use crate::induce::search::Bank;
use crate::induce::space::Space;
use crate::syntax::{Expr, Name, Op};
use crate::theory::Type;

const POWERS: [f64; 13] = [1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0, 4.0, -4.0, 5.0, 1.5, 6.0];

/// The operators of the bank, besides the commonest functions.
const OPERATORS: [&str; 6] = ["add", "sub", "mul", "div", "square", "sqrt"];
const COMMON_BITS: f64 = 6.0;

const KEY_ROWS: usize = 6;

/// The most columns, and the most operators, in the bank's terms.
const MAX_LEAVES: usize = 12;
const MAX_LEVEL: usize = 4;

#[derive(Clone)]
pub struct Argument {
    pub form: Product,
    pub bits: f64,
}

/// About the `count` cheapest monomials, cheapest first.
pub fn monomials(data: &Data, prices: &[f64], count: usize) -> Vec<Argument> {
    let mut kept = vec![Argument { form: Product::one(), bits: 0.0 }];
    let mut limit = f64::INFINITY;
    for column in (0..prices.len()).sorted_by(|&a, &b| prices[a].total_cmp(&prices[b])) {
        let has_zero = data.columns[column].contains(&0.0);
        let suits = |power: &f64| (data.positive[column] || power.fract() == 0.0) && !(has_zero && *power < 0.0);
        // A list has no need to say which column comes first.
        let longer = |(shorter, power): (&Argument, Number)| {
            let bits =
                shorter.bits + prices[column] + power_bits(power) - (shorter.form.factors.len() as f64 + 1.0).log2();
            (bits <= limit).then(|| {
                let mut form = shorter.form.clone();
                form.factors.push(Factor { base: Base::Column(column), power });
                Argument { form, bits: bits.max(shorter.bits + 0.5) }
            })
        };
        let powers = POWERS.into_iter().filter(suits).map(Number::exact).collect_vec();
        let more = kept
            .iter()
            .take_while(|shorter| shorter.bits + prices[column] - 3.0 <= limit)
            .cartesian_product(powers)
            .filter_map(longer)
            .collect_vec();
        kept.extend(more);
        kept.sort_by(|a, b| a.bits.total_cmp(&b.bits));
        kept.truncate(count + 1);
        limit = kept.get(count).map_or(limit, |last| last.bits);
    }
    kept.split_off(1)
}

struct NoFunctions;

impl Functions for NoFunctions {
    fn with_caller(&self, _: usize, _: &mut dyn FnMut(Call)) {}
}

/// One term for each class in the bank's first levels, as far as they hold about `count`. Monomials are left out.
pub fn small_terms(data: &Data, prices: &[f64], count: usize, stop: &AtomicBool) -> Vec<Argument> {
    let names = (0..prices.len()).map(|column| Expr::leaf(Op::Local(Name::new("x"), column as u32))).collect_vec();
    let least = prices.iter().copied().fold(f64::INFINITY, f64::min);
    let columns = (0..prices.len()).filter(|&column| prices[column] <= least).take(MAX_LEAVES).collect_vec();
    let mut grammar = Grammar::default();
    let (sort, rows) = (grammar.sort(&Type::Real), data.rows().min(KEY_ROWS));
    let exprs = columns.iter().map(|&column| names[column].clone()).chain([Expr::leaf(Op::Int(1))]);
    grammar.leaves = exprs.map(|expr| Leaf { expr, sort }).collect();
    let functions =
        data.functions.iter().filter(|function| function.bits() < COMMON_BITS).map(|function| function.name());
    OPERATORS.into_iter().chain(functions).for_each(|word| _ = grammar.add_operator(word, &[Type::Real]));
    let leaves = columns.iter().map(|&column| data.columns[column][..rows].to_vec()).chain([vec![1.0; rows]]).collect();
    let space = Space {
        domain: Numbers { real: true },
        grammar: &grammar,
        own: &NoFunctions,
        leaves,
        sort,
        target: Vec::new(),
        goal: Vec::new(),
        tolerance: 0.0,
        packing: 1,
    };
    let bank = Bank::small(&space, (0..rows).collect(), MAX_LEVEL, count as u64, stop);
    let forms = bank.originals(bank.top()).filter_map(|term| Product::read(&grammar.expr(&term), &names));
    let forms = forms.map(|form| form.normal().with_scale(Number::ONE)).filter(|form| !form.is_monomial());
    forms.map(|form| Argument { bits: form.bits(prices), form }).collect()
}
