//! The fuzzer's targets hold on the project's own files, changed at random.

use fastrand::Rng;

use crate::support::{files_under, project};
use crate::targets::{TARGETS, on_large_stack};

/// With a few runs of its bytes dropped, or copied to other places.
fn changed(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let [from, to] = [(); 2].map(|()| rng.usize(..=bytes.len()));
        let run = from..bytes.len().min(from + rng.usize(1..12));
        if rng.bool() { drop(bytes.drain(run)) } else { drop(bytes.splice(to..to, bytes[run].to_vec())) }
    }
    bytes
}

#[test]
fn nothing_panics() {
    let paths = ["domains/scheduling", "tests/cases", "tests/rules", "tests/fuzz/seeds"]
        .map(|folder| files_under(&project(folder)))
        .concat();
    let mut rng = Rng::with_seed(1);
    for (name, target) in TARGETS {
        let is_seed = |path: &&std::path::PathBuf| {
            path.extension().unwrap() == name.replace("checker", "theory").as_str()
                || path.ends_with(format!("{name}.seed"))
        };
        let seeds: Vec<_> = paths.iter().filter(is_seed).map(|path| std::fs::read(path).unwrap()).collect();
        seeds.iter().for_each(|seed| on_large_stack(target, seed));
        seeds.iter().cycle().take(150).for_each(|seed| on_large_stack(target, &changed(seed, &mut rng)));
        assert!(!seeds.is_empty(), "{name}");
    }
}
