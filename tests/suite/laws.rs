//! `induce` on measured tables: constants, noise, units, pieces, clusters and invariants.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Folder, close, evaluate, execute, model};

/// A table of made-up measurements. Each input is `name:low:high`, and `y` is a formula of them.
struct Measured {
    names: Vec<String>,
    rows: Vec<Vec<f64>>,
    clean: Vec<f64>,
}

fn gaussian(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

fn rms(values: impl Iterator<Item = f64>) -> f64 {
    let squares = values.map(|value| value * value).collect_vec();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

impl Measured {
    fn new(inputs: &str, formula: &str, count: usize, seed: u64) -> Measured {
        let inputs = inputs.split(' ').map(|input| input.split(':').collect_vec()).collect_vec();
        let mut rng = Rng::with_seed(seed);
        let mut draw = |input: &Vec<&str>| {
            let [low, high] = [1, 2].map(|at| input[at].parse::<f64>().unwrap());
            low + (high - low) * rng.f64()
        };
        let rows = (0..count).map(|_| inputs.iter().map(&mut draw).collect()).collect();
        let table = Measured { names: inputs.iter().map(|input| input[0].into()).collect(), rows, clean: Vec::new() };
        Measured { clean: table.values(formula), ..table }
    }

    /// As `run` gives them.
    fn values(&self, formula: &str) -> Vec<f64> {
        let parameters = self.names.iter().map(|name| format!("{name}: Real")).join(", ");
        let calls = self.rows.iter().map(|row| format!("law({:?})", row.iter().format(", "))).join(", ");
        let values = evaluate(&mut model(&format!("fn law({parameters}): Real = {formula}")), &format!("[{calls}]"));
        serde_json::from_value(values.unwrap()).unwrap()
    }

    /// `noise` is given each clean value and a standard normal number.
    fn saved(&self, mut noise: impl FnMut(f64, f64) -> f64) -> Folder {
        let mut rng = Rng::with_seed(77);
        let line =
            |(row, &y): (&Vec<f64>, &f64)| format!("{:?},{:?}\n", row.iter().format(","), noise(y, gaussian(&mut rng)));
        Folder::with(&[(
            "t.csv",
            &format!("{},y\n{}", self.names.join(","), self.rows.iter().zip(&self.clean).map(line).join("")),
        )])
    }

    fn exactly(&self) -> Folder {
        self.saved(|y, _| y)
    }
}

/// The limit is never reached, so that results do not depend on the machine's speed.
fn induced(folder: &Folder, options: &str) -> Json {
    folder.run(format!("induce t.csv --json --time-limit 300 {options}").trim()).json()
}

fn text(formula: &Json) -> &str {
    formula["formula"].as_str().unwrap()
}

#[test]
fn each_kind_of_law_is_recovered_exactly() {
    let laws = [
        ("r:1:5 e:1:5 q:1:5", "q / (4 * pi * e * r ** 2)"),
        ("m:0.5:90", "3.4 * m ** 0.73"),
        ("s:0.1:5", "2.7 * s / (0.45 + s)"),
        ("a:1:5 b:1:5 c:1:5 d:1:5", "a * b + 2 * c * d - b / d + 0.25"),
        ("a:1:5 b:1:5 u:1:5 v:1:5", "(a * u + b * v) / (a + b)"),
        ("a:1:2 b:3:5 c:1:3", "asin(a / (b * c))"),
        ("n:1:5 m:1:2 g:1:2 h:1:2 t:1:5", "n * exp(-m * g * h / t)"),
        ("t:0:10", "2.3 * exp(-0.21 * t) * cos(3.7 * t + 0.6)"),
        ("a:-3:3 b:-3:3 c:-3:3", "sqrt((a - b) ** 2 + c ** 2)"),
        ("x:1e-9:5e-9 t:1e20:9e20", "6.674e-11 * t / x ** 2"),
    ];
    let found = laws.map(|(inputs, law)| {
        let best = induced(&Measured::new(inputs, law, 150, 1).exactly(), "--target y")["best"].take();
        let fresh = Measured::new(inputs, law, 50, 2);
        assert!(
            best["exact"] == true && close(&json!(fresh.values(text(&best))), &json!(fresh.clean)),
            "{best} is not {law}"
        );
        format!("{}\n    {}\n    {}\n", text(&best), best["sympy"].as_str().unwrap(), best["latex"].as_str().unwrap())
    });
    insta::assert_snapshot!(found.concat());
}

#[test]
fn noise_leaves_the_form_and_is_measured_on_rows_that_were_held_out() {
    let table = Measured::new("s:0.1:5 junk:1:2", "2.7 * s / (0.45 + s)", 120, 3);
    let folder = table.saved(|y, normal| y + 0.02 * normal);
    let result = induced(&folder, "--target y --primitives const");
    let (best, frontier) = (&result["best"], result["frontier"].as_array().unwrap());
    assert!(best["size"] == 3 && best["exact"] == false && !text(best).contains("junk"), "{best}");
    assert!(rms(table.values(text(best)).iter().zip(&table.clean).map(|(a, b)| a - b)) < 0.006, "{best}");
    assert!(result["held_out"] == 12 && result["noise"] == "even" && result["pattern"] == false, "{result}");
    let [error, unseen] = ["error", "held_out_error"].map(|field| best[field].as_f64().unwrap());
    assert!(unseen != error && (0.5..2.0).contains(&(unseen / error)), "{best}");

    let targets = folder
        .read("t.csv")
        .lines()
        .skip(1)
        .map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap())
        .collect_vec();
    for formula in frontier {
        assert!(
            close(&formula["rms"], &json!(rms(table.values(text(formula)).iter().zip(&targets).map(|(a, b)| a - b)))),
            "{formula}"
        );
    }
    let figures = frontier.iter().map(|own| (own["size"].as_u64().unwrap(), own["error"].as_f64().unwrap()));
    assert!(frontier.len() > 2 && figures.tuple_windows().all(|(a, b)| a.0 < b.0 && a.1 > b.1), "{result}");
}

#[test]
fn pure_noise_gives_a_constant() {
    for (count, level) in [(12, "3"), (60, "0")] {
        let best =
            &induced(&Measured::new("a:1:5", level, count, 4).saved(|y, normal| y + normal), "--target y")["best"];
        assert_eq!(best["size"], 0, "{best}");
    }
}

#[test]
fn noise_that_grows_with_the_target_is_weighted_for() {
    let folder = Measured::new("a:0.1:30", "5 * a ** 3", 60, 5).saved(|y, normal| y * (1.0 + 0.02 * normal));
    let result = induced(&folder, "--target y --primitives const");
    assert!(result["noise"] == "relative" && text(&result["best"]) == "5 * a ** 3", "{result}");
}

#[test]
fn a_column_of_uncertainties_weighs_the_rows() {
    let mut rng = Rng::with_seed(6);
    let mut line = |x: i32| {
        let deviation = if x % 2 == 0 { 0.001 } else { 10.0 };
        format!("{x},{deviation},{}\n", 1.2345 * f64::from(x) + deviation * gaussian(&mut rng))
    };
    let folder = Folder::with(&[("t.csv", &format!("x,dy,y\n{}", (1..=40).map(&mut line).join("")))]);
    let result = induced(&folder, "--target y --uncertainty dy --primitives const");
    let slope: f64 = text(&result["best"]).strip_suffix(" * x").unwrap().parse().unwrap();
    assert!((slope - 1.2345).abs() < 1e-4 && (0.5..2.0).contains(&result["chi_square"].as_f64().unwrap()), "{result}");
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let folder = Measured::new("a:1:5 b:1:5", "a * sin(b) + 1.7", 40, 7).saved(|y, normal| y + 0.05 * normal);
    let [one, three] = [1, 3].map(|threads| {
        induced(&folder, &format!("--target y --primitives const,sin --threads {threads}"))["frontier"].take()
    });
    assert_eq!(one, three);
}

#[test]
fn every_answer_respects_the_units() {
    let folder = Measured::new("l:1:3 g:2:12 m:1:5 r:0.1:2", "2 * pi * sqrt((l + r) / g)", 60, 8)
        .saved(|y, normal| y + 0.01 * normal);
    let result = induced(&folder, "--target y --units l=m,r=cm,g=N/kg,m=kg,y=s --primitives const,log");
    assert_eq!(text(&result["best"]), "2 * pi * sqrt((l + r) / g)");
    // With a unit of length a third the size, of time a half and of mass a fifth, a time must come out doubled.
    let usual = Measured::new("l:1:3 g:2:12 m:1:5 r:0.1:2", "0", 5, 9);
    let rows =
        usual.rows.iter().map(|row| row.iter().zip([3.0, 0.75, 5.0, 3.0]).map(|(a, b)| a * b).collect()).collect();
    let other = Measured { rows, names: usual.names.clone(), clean: Vec::new() };
    for formula in result["frontier"].as_array().unwrap().iter().map(text) {
        assert!(close(&json!(other.values(formula)), &json!(usual.values(&format!("2 * ({formula})")))), "{formula}");
    }
}

#[test]
fn units_come_from_the_table_too() {
    let rows = (1..=20)
        .map(|at| (f64::from(at % 7 + 1), f64::from(at) / 4.0))
        .map(|(m, v)| format!("{m};{v};{}\n", m * v * v / 2.0))
        .join("");
    for (header, formula) in [
        ("mass (kg);speed [m s⁻¹];energy (kJ)", "mass_kg * speed_m_s ** 2 / 2"),
        ("mass;speed;energy\ng;km/h;W·s", "mass * speed ** 2 / 2"),
    ] {
        let result = induced(
            &Folder::with(&[("t.csv", &format!("{header}\n{}", rows.replace('.', ",")))]),
            "--target energy --units headers",
        );
        assert_eq!(text(&result["best"]), formula);
    }
}

#[test]
fn pieces_are_cut_where_they_meet_or_jump() {
    for (inputs, law) in [
        ("x:0:150000", "if x <= 12570 then 0 else if x <= 50270 then x / 5 - 2514 else 0.4 * x - 12568"),
        ("x:0:10 z:1:3", "if x <= 4 then x ** 2 * z else 3 * sqrt(x) + z"),
    ] {
        assert_eq!(text(&induced(&Measured::new(inputs, law, 200, 10).exactly(), "--target y")["best"]), law);
    }
}

#[test]
fn rows_are_clustered_by_their_formulas() {
    let laws: [fn(f64) -> f64; 3] = [|x| 2.0 * x + 1.0, |x| x * x, |x| 10.0 / x];
    let lines = (0..60)
        .map(|row| (1.1 + f64::from(row) / 17.0, [0, 0, 0, 1, 1, 2][row as usize % 6]))
        .map(|(x, law)| format!("{x},{}\n", laws[law](x)));
    let result =
        induced(&Folder::with(&[("t.csv", &format!("x,y\n{}3,100\n", lines.format("")))]), "--target y --clusters");
    let clusters = result["clusters"].as_array().unwrap();
    assert_eq!(clusters.iter().map(text).collect_vec(), ["1 + 2 * x", "x ** 2", "10 / x"]);
    assert_eq!([&clusters[2]["rows"], &result["strays"]], [&json!((6..=60).step_by(6).collect_vec()), &json!([61])]);
}

#[test]
fn invariants_need_no_target() {
    let ratio = Measured::new("a:0.4:30 m:1:2", "2 * a ** 1.5", 40, 11).exactly();
    let best = &induced(&ratio, "")["best"];
    assert!(text(best) == "y ** 2 / a ** 3" && close(&best["value"], &json!(4.0)), "{best}");
    // Neither column is a function of the other.
    let circle =
        (0..50).map(|step| format!("{},{}\n", 5.0 * f64::from(step).cos(), 5.0 * f64::from(step).sin())).join("");
    let best = &induced(&Folder::with(&[("t.csv", &format!("x,y\n{circle}"))]), "")["best"];
    assert!(text(best) == "x ** 2 + y ** 2" && close(&best["value"], &json!(25.0)), "{best}");
}

#[test]
fn identities_are_not_invariants() {
    let output = Measured::new("a:1:1.1", "4", 30, 12)
        .saved(|y, normal| y + 0.01 * normal)
        .run("induce t.csv --primitives const --time-limit 300");
    assert!(output.code == 1 && output.out.starts_with("Nothing was found"), "{output:?}");
}

#[test]
fn the_constants_of_a_given_formula_are_fitted() {
    let folder = Measured::new("t:0:10", "2.3 * exp(-0.21 * t) * cos(3.7 * t) + max(t - 6, 0)", 90, 13)
        .saved(|y, normal| y + 0.02 * normal);
    let result = induced(&folder, "--target y --formula a*exp(-k*t)*cos(w*t)+max(t-late,0)");
    for (constant, truth) in result["constants"].as_array().unwrap().iter().zip_eq([2.3, 0.21, 3.7, 6.0]) {
        let [value, error] = ["value", "standard_error"].map(|field| constant[field].as_f64().unwrap());
        assert!((value - truth).abs() < 4.0 * error && error < 0.01 * truth, "{constant}");
    }
    let redundant = induced(&folder, "--target y --formula a*b*t --start a=2");
    assert!(redundant["constants"][0]["standard_error"].is_null() && redundant["pattern"] == true, "{redundant}");
}

#[test]
fn whole_numbers_are_fitted_unless_the_type_is_given() {
    let folder = Folder::with(&[(
        "t.csv",
        &format!(
            "a,b,y\n{}",
            (0..30).map(|at| format!("{at},{},{}\n", at * at % 11, 137 * at - 59 * (at * at % 11))).join("")
        ),
    )]);
    assert_eq!(text(&induced(&folder, "--target y")["best"]), "137 * a - 59 * b");
    assert_eq!(folder.run("induce t.csv --target y --type int --max-size 3").code, 1);
}

#[test]
fn the_theory_that_is_written_builds_and_the_plot_keeps_text_as_text() {
    let rows = (1..=20).map(|x| format!("{x},{}\n", 2.5 * f64::from(x).sqrt())).join("");
    let folder = Folder::with(&[("t.csv", &format!("<b>x&,y\n{rows}"))]);
    for _ in 0..2 {
        folder.run("induce t.csv --target y --out out").ok();
    }
    folder.run("build out/best.theory -o law").ok();
    assert_eq!(execute(folder.path("law"), &folder.path(""), &[], b"{\"b_x\": 16}\n").ok(), "{\"value\":10.0}\n");
    let plot = folder.read("out/best.svg");
    assert!(
        plot.contains("&lt;b&gt;x&amp;") && !plot.contains("<b>") && plot.matches("<circle").count() == 40,
        "{plot}"
    );

    let edited = folder.read("out/best.theory") + "# mine\n";
    folder.write("out/best.theory", &edited);
    assert!(folder.run("induce t.csv --target y --out out/best.theory").refusal().contains("will not write over"));
    assert_eq!(folder.read("out/best.theory"), edited);
}

#[test]
fn what_users_read() {
    let folder = Folder::with(&[(
        "t.csv",
        "speed,drag\n5,3.1\n10,12.9\n15,27.6\n20,50.3\n25,77.4\n30,113.2\n35,152.0\n40,200.9\n45,\n",
    )]);
    let calls = ["--target drag --primitives const", "--target drag --formula c*speed**p", "--primitives const"];
    let shown = |call| {
        let output = folder.run(&format!("induce t.csv --time-limit 300 {call}"));
        format!("$ induce t.csv {call}\n{}{}", output.err, output.out)
    };
    insta::assert_snapshot!(calls.map(shown).join("\n"));
}

#[test]
fn mistakes() {
    let folder = Folder::with(&[("t.csv", "x,s,y\n1,0.1,2.1\n2,0,3.9\n3,0.1,6.2\n")]);
    let calls = [
        "--uncertainty s",
        "--uncertainty y",
        "--units x=m,s=1,y=kg",
        "--units x=m//s",
        "--units z=m",
        "--formula a*x+y",
        "--formula a*x --start b=1",
        "--formula a*expp(x)",
        "--formula log(-1-a*a)",
        "--formula x>a",
        "--clusters --order depth",
        "--primitives const,exq",
    ];
    let shown = |call| {
        format!(
            "$ induce t.csv --target y {call}\n{}",
            folder.run(&format!("induce t.csv --target y {call}")).refusal()
        )
    };
    insta::assert_snapshot!(calls.map(shown).join("\n"));
}
