//! No stage reaches into a later one, or to files and the terminal before its turn.

use crate::support::{files_under, project, read};

#[test]
fn each_uses_only_those_above_it_on_the_map() {
    let map = read("docs/architecture.md");
    let rows =
        map.lines().skip_while(|line| !line.starts_with("|---")).skip(1).take_while(|line| line.starts_with('|'));
    let stages: Vec<_> = rows.map(|row| row.split('`').nth(1).unwrap()).collect();
    assert_eq!(
        stages.len(),
        project("src").read_dir().unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
    );
    for (at, stage) in stages.iter().enumerate() {
        let mut barred: Vec<_> = stages[at + 1..].iter().map(|later| format!("crate::{later}::")).collect();
        barred
            .extend(["println!", "io::std", "fs::write"].iter().filter(|_| *stage != "cli").map(|own| own.to_string()));
        barred.extend((!["jobs", "cli"].contains(stage)).then(|| "std::fs".into()));
        for path in files_under(&project(&format!("src/{stage}"))) {
            let text = std::fs::read_to_string(&path).unwrap();
            assert_eq!(barred.iter().find(|words| text.contains(*words)), None, "{}", path.display());
        }
    }
}
