//! Feeds the one of `targets.rs` that the variable `TARGET` names.

#![no_main]

mod targets;

use std::sync::LazyLock;

use targets::{TARGETS, Target, on_large_stack};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.0 == name).expect("TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| on_large_stack(*TARGET, bytes));
