//! How fast classes are made and looked up, and how small they are.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use pollyanna::induce::{Bank, Context, Domain, Order, Problem, Reading, Settings, Space, Table, Term, WithSpace};
use pollyanna::syntax::Sources;
use pollyanna::theory::Theory;

use crate::support::{Target, median, peak_megabytes, pollyanna, report};
use crate::thesis::write_table;

/// Stores every level up to this one, and gives millions of candidates a second and bytes a class.
struct Store(Order, usize);

impl WithSpace for Store {
    type Output = (f64, f64);

    fn work<D: Domain>(self, space: &Space<D>) -> (f64, f64) {
        let start = Instant::now();
        let mut bank =
            Bank::new(space, self.0, (0..space.leaves.len()).map(Term::Leaf).collect(), (0..4).collect(), false);
        (0..self.1).for_each(|_| assert!(bank.grow(&AtomicBool::new(false))));
        (bank.candidates as f64 / start.elapsed().as_secs_f64() / 1e6, bank.bytes() as f64 / bank.classes() as f64)
    }
}

pub fn run(file: &str) {
    println!("\n+ - * / over three variables");
    write_table(file, 3, |x| x[0].sin() + x[1], 20);
    let result = pollyanna(&["induce", file, "--target", "y", "--primitives", "+,-,*,/", "--time-limit", "5"]).0;
    let figure = |name: &str| result[name].as_f64().unwrap();
    report(
        "a whole search, million candidates a second",
        figure("candidates") / figure("seconds") / 1e6,
        Target::AtLeast(50.0),
    );
    report("  bytes a stored class", figure("bytes") / figure("classes"), Target::AtMost(32.0));
    report("  the process's peak, in bytes a class", 1e6 * peak_megabytes() / figure("classes"), Target::None);

    let (mut theory, mut sources) = (Theory::default(), Sources::default());
    let (mut context, text) =
        (Context::new(&mut theory, Vec::new()), sources.add(file, std::fs::read_to_string(file).unwrap()));
    let table = Table::read(&sources, text, &Reading { target: Some("y"), ..Reading::default() }, &context).unwrap();
    let settings = Settings { primitives: Some(["+", "-", "*", "/"].map(String::from).into()), ..Settings::default() };
    let problem = Problem::new(&mut context, &table, &settings).unwrap();
    for (name, order, level) in [("depth 3", Order::Depth, 3), ("size 6", Order::Size, 6)] {
        let store = || problem.with_space(&context, Store(order, level)).unwrap();
        report(
            &format!("storing to {name}, million candidates a second"),
            median(5, || store().0),
            Target::AtLeast(50.0),
        );
        report("  bytes a stored class", store().1, Target::AtMost(32.0));
    }
}
