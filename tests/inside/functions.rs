//! The functions that laws are fitted with, a column at a time.

use pollyanna::inside::induce::Function;

#[test]
fn each_function_agrees_with_the_standard_one() {
    let standard: [fn(f64) -> f64; 9] =
        [f64::exp, f64::ln, f64::sin, f64::cos, f64::tanh, f64::tan, f64::atan, f64::asin, f64::acos];
    let mut rng = fastrand::Rng::with_seed(1);
    let arguments: Vec<f64> = (0..20_000).map(|_| (rng.f64() - 0.3) * 10f64.powi(rng.i32(-8..4))).collect();
    for (function, standard) in Function::all().zip(standard) {
        for (&x, got) in arguments.iter().zip(function.of(&arguments)) {
            let wanted = standard(x);
            let close = (got - wanted).abs() <= 1e-12 * wanted.abs() + 1e-300;
            assert!(close || !got.is_finite() && (wanted.is_nan() || wanted > 1e307), "{function:?}({x}) is not {got}");
        }
    }
}
