//! A closed pipe, a full disk, a folder that cannot be written or a kill leaves no half-written result.

use itertools::Itertools;

use crate::support::{Folder, files_under, read};

/// Each writes a file of over 1 KiB, and the second time another one.
const WRITERS: [&str; 6] = [
    "learn t.theory --examples e.jsonl --out out/learned --max-tested $N",
    "build t.theory -o out/built --decide $([ $N = 2 ] && echo one || echo two)",
    "induce t.csv --target $([ $N = 2 ] && echo y || echo x) --out out/induced",
    "discover --primitives and,or,xor,not --variables $N --out out/found.rules",
    "fmt out/untidy-$N.theory",
    "test out/$N.script --update",
];

fn folder() -> Folder {
    let (theory, untidy) = (read("domains/starter/starter.theory"), "const   a=1 # a remark\n".repeat(99));
    Folder::with(&[
        ("t.theory", &format!("{theory}fn one = 1\nfn two = 2")),
        ("e.jsonl", &read("domains/starter/examples.jsonl").lines().take(12).join("\n")),
        ("t.csv", "x,y\n1,2\n2,4\n3,6\n4,8\n"),
        ("out/untidy-2.theory", &untidy),
        ("out/untidy-3.theory", &untidy),
        ("hearts.theory", &read("domains/hearts/hearts.theory")),
        ("out/2.script", "theory \"../hearts.theory\""),
        ("out/3.script", "theory \"../hearts.theory\""),
    ])
}

/// Hidden files too.
fn contents(folder: &Folder) -> Vec<(std::path::PathBuf, u32)> {
    files_under(&folder.path("out"))
        .into_iter()
        .map(|path| (path.clone(), crc32fast::hash(&std::fs::read(path).unwrap())))
        .collect()
}

#[test]
fn a_write_that_fails_or_is_killed_changes_nothing() {
    let folder = folder();
    WRITERS.iter().for_each(|writer| drop(folder.shell(&format!("N=2; pollyanna {writer}")).ok()));
    let before = contents(&folder);
    for writer in WRITERS.iter().chain(&["new out/fresh"]) {
        // Past the size that `ulimit` allows, a write fails as on a full disk; or if the signal is not ignored, it kills.
        let failed = folder.shell(&format!("N=3; ulimit -c 0 -f 1; trap '' XFSZ; pollyanna {writer}")).refusal();
        assert!(failed.contains("cannot write") && failed.contains("out/"), "{failed}");
        assert_eq!(contents(&folder), before, "{writer}");
        let killed = folder.shell(&format!("N=3; ulimit -c 0 -f 1; pollyanna {writer}; kill -l $?"));
        assert!(killed.out.ends_with("XFSZ\n"), "{killed:?}");
        assert_eq!(contents(&folder), before, "{writer}");
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let folder = folder();
    for writer in WRITERS[..4].iter().chain(&["new out/fresh"]) {
        let refusal = folder.shell(&format!("N=2; pollyanna {}", writer.replace("out/", "t.csv/"))).refusal();
        assert!(refusal.contains("cannot") && refusal.contains("t.csv/"), "{refusal}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_output_is_one() {
    let folder = folder();
    for command in [
        "sample t.theory 1 --count 1000000",
        "run t.theory <e.jsonl",
        "label t.theory e.jsonl",
        "derive t.theory",
        "completions zsh",
    ] {
        // The reader has gone before the command starts.
        let closed = folder.shell(&format!("exec 3> >(true); wait $!; pollyanna {command} >&3"));
        assert_eq!((closed.code, &*closed.err), (0, ""), "{command}");
        let full = folder.shell(&format!("pollyanna {command} >/dev/full")).refusal();
        assert!(full.contains("cannot write to standard output"), "{full}");
    }
    folder.shell(&format!("N=2; exec 3> >(true); wait $!; pollyanna {} >&3", WRITERS[0])).ok();
    assert!(folder.read("out/learned/frontier.json").parse::<serde_json::Value>().is_ok());
}
