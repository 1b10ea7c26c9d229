//! `report.html` in a browser. It needs `chromium` on the path, and runs only by `cargo test --test browser`.

#[allow(dead_code)]
#[path = "suite/common.rs"]
mod common;
#[allow(dead_code, unused_imports)]
#[path = "suite/support.rs"]
mod support;

use std::process::Command;

use serde_json::{Value as Json, json};
use support::{Folder, PROGRAM, execute};

const THEORY: &str = "input risk: List<Real>
type Road = 0..len(risk) - 1
random storm ~ chance(0.3)
random blocked(r: Road) ~ chance(if storm then sqrt(risk[r]) else risk[r])
random delay(r: Road): Int = if blocked(r) and blocked((r + 1) mod len(risk)) or r <0 and 1> r then 20 else r
decide route = argmin(expect(delay(r)) for r in Road)";

const MARKUP: &str = "<img id=planted src=x><b>&amp;";

/// Shows the report at two widths, with everything opened, and prints what it finds there.
const VIEWER: &str = r##"<!doctype html><body>
<iframe src="out/report.html" width="360"></iframe><iframe src="out/report.html" width="1280"></iframe>
<script>
onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(part => part.open = true);
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      mode: page.compatMode,
      title: page.querySelector("h1").textContent,
      lines: all("pre.line").map(part => part.textContent),
      foreign: all("#planted, img, script, link, [src]").length,
      plots: all("svg").map(plot => plot.getBoundingClientRect().width),
      dots: page.querySelector("svg").querySelectorAll("circle").length,
      theories: all("details.theory").length,
      broken_links: all("a").filter(link => !page.getElementById(link.hash.slice(1))).length,
      tree: all(".tree tbody th").map(name => name.textContent),
    };
  });
  const escaped = sign => "\\u" + sign.charCodeAt(0).toString(16).padStart(4, "0");
  document.body.textContent = "SEEN" + JSON.stringify(seen).replace(/[<>&]/g, escaped) + "SEEN";
};
</script>"##;

fn in_chromium(folder: &Folder) -> Json {
    folder.write("viewer.html", VIEWER);
    let mut command = Command::new("chromium");
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"]);
    // Chromium refuses to start as root with its sandbox.
    #[cfg(unix)]
    command.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    let output = command.arg("--dump-dom").arg(folder.path("viewer.html")).output().expect("chromium is on the path");
    let page = String::from_utf8_lossy(&output.stdout);
    page.split("SEEN").nth(1).and_then(|seen| seen.parse().ok()).unwrap_or_else(|| panic!("{output:?}"))
}

#[test]
fn the_report_fits_narrow_and_wide_windows_and_keeps_text_as_text() {
    let mut rng = fastrand::Rng::with_seed(1);
    let situation = |_| format!("{}\n", json!({"note": MARKUP, "risk": (0..5).map(|_| rng.f64()).collect::<Vec<_>>()}));
    let name = format!("{MARKUP}.theory");
    let folder = Folder::with(&[(&name, THEORY), ("e.jsonl", &(0..80).map(situation).collect::<String>())]);
    let learn = ["learn", &name, "--examples", "e.jsonl", "--out", "out", "--max-tested", "60", "--json"];
    let points = execute(PROGRAM, &folder.path(""), &learn, b"").json()["frontier"].as_array().unwrap().len();
    for seen in in_chromium(&folder).as_array().unwrap() {
        let (plots, lines) = (seen["plots"].as_array().unwrap(), seen["lines"].as_array().unwrap());
        assert!(seen["overflow"] == 0 && seen["mode"] == "CSS1Compat", "{seen:#}");
        assert!(seen["title"] == name && seen["foreign"] == 0 && seen["broken_links"] == 0, "{seen:#}");
        assert!(!lines.is_empty() && lines.iter().all(|line| line.as_str().unwrap().contains(MARKUP)), "{seen:#}");
        assert!(plots.len() == 3 && plots.iter().all(|width| width.as_f64() > Some(280.0)), "{seen:#}");
        assert!(points >= 2 && seen["dots"] == points && seen["theories"] == points, "{seen:#}");
        assert_eq!(seen["tree"], json!(["route", "└ delay", "  └ blocked", "    └ storm"]));
    }
}
