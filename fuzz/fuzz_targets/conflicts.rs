//! Settling a conflict only takes lines away, and makes up none.

#![no_main]

use libfuzzer_sys::fuzz_target;
use squadpost_runner::ease::ease;

fuzz_target!(|merged: &[u8]| {
    let Some(eased) = ease(merged, "ground") else { return };
    let mut had = Vec::from_iter(merged.split_inclusive(|&byte| byte == b'\n'));
    for line in eased.contents.split_inclusive(|&byte| byte == b'\n') {
        had.swap_remove(had.iter().position(|it| *it == line).expect("a line was made up"));
    }
    assert!(!had.is_empty(), "a conflict has lost none of its markers");
});
