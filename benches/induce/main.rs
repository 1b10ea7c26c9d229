//! Equal-value search: `cargo bench --bench induce`.

mod breadth_first;
mod programs;
#[path = "../support/mod.rs"]
mod support;
mod thesis;
mod throughput;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("table.csv").display().to_string();
    thesis::run(&file);
    programs::run(&file);
    throughput::run(&file);
}
