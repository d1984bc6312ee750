//! What a command prints: read as lines of text, kept within bounds, and made fit for a comment.

use std::io::{self, BufRead, BufReader, Read};

use squadpost_domain::limits;
use squadpost_domain::text::tail;

/// As much of an answer as a comment takes, with room for the notes that follow it.
pub(crate) const ANSWER_BYTES: usize = limits::BODY_BYTES - 8 * 1024;
/// A longer line comes in pieces. A runtime's line can hold a whole image.
const LINE_BYTES: u64 = 16 * 1024 * 1024;

/// Reads `stream` to its end. `heard` is called whenever bytes arrive, also in the middle of a line.
pub(crate) fn read_lines(stream: impl Read, heard: impl FnMut(), mut each: impl FnMut(&str)) {
    let (mut reader, mut line) = (BufReader::new(Noticing { stream, heard }), Vec::new());
    while reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        each(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']));
        line.clear();
    }
}

struct Noticing<R, F> {
    stream: R,
    heard: F,
}

impl<R: Read, F: FnMut()> Read for Noticing<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|_| (self.heard)())
    }
}

/// Without colours and control codes, each of which would also take six bytes of a request.
pub(crate) fn printable(text: &str) -> String {
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<Vec<_>>().join("\n")
}

/// The end of a text that may grow without bound.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tail {
    kept: String,
    total: usize,
}

impl Tail {
    pub(crate) fn push_line(&mut self, line: &str) {
        self.total = self.total.saturating_add(line.len() + 1);
        self.kept.extend([line, "\n"]);
        if self.kept.len() > 2 * ANSWER_BYTES {
            self.kept = tail(&self.kept, ANSWER_BYTES).to_owned();
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.kept.trim().is_empty()
    }

    /// As much as an answer takes, after a note if that is not all.
    pub(crate) fn answer(&self) -> String {
        let end = tail(&self.kept, ANSWER_BYTES).trim_end();
        if self.total <= ANSWER_BYTES {
            return end.to_owned();
        }
        format!("[Output cut: this is the end of {} bytes.]\n\n{end}", self.total)
    }

    pub(crate) fn last(&self, bytes: usize) -> String {
        let all = self.kept.trim_end();
        let cut = if all.len() > bytes { "…" } else { "" };
        format!("{cut}{}", tail(all, bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(bytes: impl AsRef<[u8]>) -> Tail {
        let mut tail = Tail::default();
        read_lines(bytes.as_ref(), || {}, |line| tail.push_line(&printable(line)));
        tail
    }

    #[test]
    fn long_output_keeps_its_end_and_is_cut_between_characters() {
        let answer = printed(format!("{}a\nthe verdict", "张".repeat(200_000))).answer();
        assert!(answer.len() <= limits::BODY_BYTES);
        assert!(answer.starts_with("[Output cut: this is the end of 600014 bytes.]\n\n张"));
        assert!(answer.ends_with("张a\nthe verdict"));
    }

    #[test]
    fn output_that_is_not_text_fits_a_request() {
        for byte in [0, 1, 0x0c, 0xff] {
            let answer = printed(vec![byte; limits::REQUEST_BYTES]).answer();
            assert!(answer.len() <= limits::BODY_BYTES);
            assert!(serde_json::to_string(&answer).unwrap().len() < limits::REQUEST_BYTES);
        }
    }

    #[test]
    fn colours_and_line_ends_make_no_difference() {
        assert_eq!(printed("\x1b[1;31mred\x1b[0m\r\n\r\n\tend\r\n").answer(), "red\n\n\tend");
    }
}
