//! Reading `.env` files.

use std::path::Path;

const ENV_FILE_BYTES: u64 = 1024 * 1024;

pub(crate) fn is_one(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has = |parts: &[&str]| name.split('.').skip(1).any(|part| parts.contains(&part));
    has(&["env", "envrc"])
        && !has(&["dist", "example", "sample", "template"])
        && path.metadata().is_ok_and(|it| it.is_file() && it.len() <= ENV_FILE_BYTES)
}

/// The names and values in a `.env` file. A value in quotes may have several lines.
pub fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut start = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let from = &text[start..];
        start += line.len();
        let (before, value) = line.split_once('=')?;
        let after = from[before.len() + 1..].trim_start_matches([' ', '\t']);
        let quoted = ['"', '\''].iter().find_map(|&it| after.strip_prefix(it)?.split_once(it));
        let plain = value.split_once(" #").map_or(value, |(value, _)| value).trim();
        Some((before.split_whitespace().next_back()?, quoted.map_or(plain, |(value, _)| value)))
    })
}
