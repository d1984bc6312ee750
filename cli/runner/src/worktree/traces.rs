//! Finds secrets in files without knowing them.
//!
//! A run's files may be saved by another runner than its own, which has other variables. So a
//! worktree remembers its secrets, in a form from which they cannot be read back.

use std::collections::BTreeSet;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use squadpost_local::files;

const CHUNK_BYTES: u64 = 4 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Trace {
    /// Its first few bytes, which say where to look.
    start: Vec<u8>,
    length: usize,
    digest: String,
}

impl Trace {
    fn at_start_of<'a>(&self, bytes: &'a [u8]) -> Option<&'a str> {
        let bytes = bytes.get(..self.length).filter(|bytes| bytes.starts_with(&self.start))?;
        str::from_utf8(bytes).ok().filter(|text| files::name_for(&[text]) == self.digest)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Traces(BTreeSet<Trace>);

impl Traces {
    pub(super) fn add(&mut self, secrets: &[String]) {
        self.0.extend(secrets.iter().filter(|secret| !secret.is_empty()).map(|secret| Trace {
            start: secret.as_bytes()[..(secret.len() / 4).clamp(1, 4)].to_vec(),
            length: secret.len(),
            digest: files::name_for(&[secret]),
        }));
    }

    pub(super) fn include(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// The secrets that `contents` hold.
    pub(super) fn found_in(&self, mut contents: impl Read) -> io::Result<BTreeSet<String>> {
        let longest = self.0.iter().map(|trace| trace.length).max().unwrap_or_default();
        let mut is_first = [false; 256];
        self.0.iter().for_each(|trace| is_first[usize::from(trace.start[0])] = true);
        let (mut window, mut found) = (Vec::new(), BTreeSet::new());
        while (&mut contents).take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
            let mut rest = &window[..];
            while let Some(at) = rest.iter().position(|&byte| is_first[usize::from(byte)]) {
                let secrets = self.0.iter().filter_map(|trace| trace.at_start_of(&rest[at..]));
                found.extend(secrets.map(str::to_owned));
                rest = &rest[at + 1..];
            }
            window.drain(..window.len().saturating_sub(longest));
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_wherever_it_lies_and_is_not_kept() {
        let (secret, mut traces) = ("aa-open-sesame".to_owned(), Traces::default());
        traces.add(std::slice::from_ref(&secret));
        for before in [0, 1, CHUNK_BYTES - 5] {
            let contents = io::repeat(0xff).take(before).chain(&b"aaa-open-sesame"[..]);
            assert_eq!(traces.found_in(contents).unwrap(), BTreeSet::from([secret.clone()]));
        }
        assert!(traces.found_in(&b"aa-open-sesamE aa-open"[..]).unwrap().is_empty());
        assert!(!serde_json::to_string(&traces).unwrap().contains("sesame"));
    }
}
