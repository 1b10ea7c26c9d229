//! The package holds what the program is built from.

use crate::support::{files_under, project, read};

#[test]
fn every_file_that_is_built_in_is_included() {
    let manifest = read("Cargo.toml");
    let listed = manifest.split_once("\ninclude = [").unwrap().1.split_once(']').unwrap().0;
    let included: Vec<_> =
        listed.split('"').skip(1).step_by(2).map(|path| project(&path[1..]).canonicalize().unwrap()).collect();
    let mut count = 0;
    for source in files_under(&project("src")).iter().filter(|path| path.extension().is_some_and(|own| own == "rs")) {
        let (text, beside) = (std::fs::read_to_string(source).unwrap(), source.parent().unwrap());
        for (call, base) in
            [("include_str!(\"", beside), ("include_bytes!(\"", beside), ("grammar = \"", &project("src"))]
        {
            for rest in text.split(call).skip(1) {
                let path = base.join(rest.split_once('"').unwrap().0).canonicalize().unwrap();
                assert!(included.iter().any(|own| path.starts_with(own)), "`include` leaves out {}", path.display());
                count += 1;
            }
        }
    }
    assert!(count > 15);
}
