//! Whatever a `.env` file starts with, a secret on its last line is found.

#![no_main]

use libfuzzer_sys::fuzz_target;
use squadpost_runner::env_file::assignments;

fuzz_target!(|start: &str| {
    let text = format!("{start}\nexport API_KEY='a secret' # mine\r\n");
    assert_eq!(assignments(&text).last(), Some(("API_KEY", "a secret")));
});
