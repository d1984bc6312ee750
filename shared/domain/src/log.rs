//! A run's log, of which the start and the end are kept.
//!
//! It is a chain of stretches, each written once and stored under the offset at which the one
//! before it ends. Of two writers that would go on from the same place, only one can.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{TaskId, Timestamp};

/// The most that is kept of one run: half from its start, and half from its end.
pub const KEPT_BYTES: usize = 1024 * 1024;
/// Where the start of a log, which is always kept, ends.
pub const HALF: u64 = KEPT_BYTES as u64 / 2;
/// Fits in a request, even if JSON has to escape every byte.
pub const BATCH_BYTES: usize = 128 * 1024;
/// How long the runner gathers a batch for a service on which each request costs money.
pub const BATCH_INTERVAL: Duration = Duration::from_secs(5);
pub const RETENTION: Duration = Duration::from_hours(30 * 24);
/// How long after a run's end its last batches may arrive.
pub const GRACE: Duration = Duration::from_mins(10);

/// Stretches are cut at multiples of this, and the middle of a log is dropped a block at a time.
const BLOCK: u64 = 32 * 1024;
const EXCERPT_BYTES: usize = 256 * 1024;

/// Text with no hole in it. Offsets count the bytes that the run has logged, kept or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub task: TaskId,
    pub run: u32,
    /// Where the stretch before it ends. That is before `start` if the runner left something out.
    pub follows: u64,
    pub start: u64,
    /// It stays where it is when a redaction changes the length of the text.
    pub end: u64,
    /// That of the log's first stretch.
    pub expires_at: Timestamp,
    /// A redaction has removed the log, which takes no more text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_removed: bool,
    #[serde(skip)]
    pub text: String,
}

impl Stretch {
    /// Stands for the last stretch of a log that has none. It is not stored.
    pub fn origin(task: TaskId, run: u32, now: Timestamp) -> Self {
        let (expires_at, text) = (now + RETENTION, String::new());
        Self { task, run, follows: 0, start: 0, end: 0, expires_at, is_removed: false, text }
    }

    /// The stretches that go on from this last one with the text that starts at `offset`, less
    /// what the log has already.
    pub fn continued(&self, offset: u64, text: &str) -> Vec<Self> {
        let known = text.ceil_char_boundary(index(self.end.saturating_sub(offset)));
        let (mut start, mut rest) = (offset + known as u64, &text[known..]);
        let mut added: Vec<Self> = Vec::new();
        while !rest.is_empty() && !self.is_removed {
            let (fits, more) = rest.split_at(rest.ceil_char_boundary(index(BLOCK - start % BLOCK)));
            added.push(added.last().unwrap_or(self).next(start, fits));
            (start, rest) = (start + fits.len() as u64, more);
        }
        added
    }

    /// Takes the place after this last stretch, so that no batch can.
    pub fn closed(&self) -> Self {
        self.next(self.end, "").removed()
    }

    pub fn removed(&self) -> Self {
        Self { is_removed: true, text: String::new(), ..*self }
    }

    fn next(&self, start: u64, text: &str) -> Self {
        let (follows, end) = (self.end, start + text.len() as u64);
        Self { follows, start, end, text: text.to_owned(), ..*self }
    }

    /// While this is the last stretch, those that start between [`HALF`] and here are not kept.
    pub fn keeps_from(&self) -> u64 {
        ((self.start / BLOCK + 1) * BLOCK).saturating_sub(HALF).max(HALF)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The bytes that are not kept between the reader's offset and `text`.
    pub missing: u64,
    pub text: String,
    /// The offset from which to read on.
    pub next: u64,
    /// Whether some of the stretches were left for the next excerpt.
    pub more: bool,
}

impl Excerpt {
    /// The text up to the next hole, out of the `stretches` that follow `offset`.
    pub fn of(offset: u64, stretches: &[Stretch]) -> Self {
        let start = stretches.first().map_or(offset, |first| first.start);
        let (mut text, mut next, mut taken) = (String::new(), start, 0);
        for stretch in stretches {
            if stretch.start != next || text.len() + stretch.text.len() > EXCERPT_BYTES {
                break;
            }
            text.push_str(&stretch.text);
            (next, taken) = (stretch.end, taken + 1);
        }
        Self { missing: start - offset, text, next, more: taken < stretches.len() }
    }
}

fn index(bytes: u64) -> usize {
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Default)]
    struct Log(Vec<Stretch>);

    impl Log {
        fn last(&self) -> Stretch {
            let origin = || Stretch::origin(TaskId(uuid::Uuid::nil()), 1, Timestamp::default());
            self.0.last().cloned().unwrap_or_else(origin)
        }

        fn append(&mut self, offset: usize, text: &str) {
            self.0.extend(self.last().continued(offset as u64, text));
            let kept_from = self.last().keeps_from();
            self.0.retain(|it| it.follows < HALF || it.start >= kept_from);
        }

        /// Reads to the end, with a `_` for each byte that is missing.
        fn read_on(&self, offset: &mut u64) -> String {
            let mut all = String::new();
            loop {
                let unread = &self.0[self.0.partition_point(|it| it.follows < *offset)..];
                let Excerpt { missing, text, next, more } = Excerpt::of(*offset, unread);
                all += &("_".repeat(index(missing)) + &text);
                *offset = next;
                if !more {
                    return all;
                }
            }
        }
    }

    #[test]
    fn a_repeat_adds_nothing_and_a_jump_leaves_a_hole() {
        let mut log = Log::default();
        for (offset, text) in [(0, "ab"), (0, "ab"), (1, "bc"), (0, "a"), (5, "张"), (6, "张!")] {
            log.append(offset, text);
        }
        assert_eq!(log.read_on(&mut 0), "abc__张_!");
    }

    #[test]
    fn the_end_of_a_removed_log_takes_the_place_of_a_batch_that_is_on_its_way() {
        let mut log = Log::default();
        log.append(0, "ab");
        let (end, batch) = (log.last().closed(), log.last().continued(7, "c"));
        assert_eq!(end.follows, batch[0].follows);
        assert_eq!(end.continued(7, "c"), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(16))]

        #[test]
        fn a_follower_gets_everything_and_a_latecomer_the_start_and_the_end(
            batches in prop::collection::vec(("[aé张🎉]{1,3}", 1..BATCH_BYTES / 12), 1..90),
        ) {
            let (mut log, mut whole) = (Log::default(), String::new());
            let (mut offset, mut followed) = (0, String::new());
            for (word, times) in batches {
                let text = word.repeat(times);
                log.append(whole.len(), &text);
                whole += &text;
                followed += &log.read_on(&mut offset);
            }
            prop_assert!(followed == whole);

            let late = log.read_on(&mut 0);
            let (start, end) = late.split_once('_').unwrap_or((&late, ""));
            let end = end.trim_start_matches('_');
            prop_assert!(late.len() == whole.len() && whole.starts_with(start) && whole.ends_with(end));
            // Each half may end with a character that lies across its limit.
            let kept = whole.len().min(KEPT_BYTES - index(BLOCK) - 3)..=KEPT_BYTES + 6;
            prop_assert!(kept.contains(&(start.len() + end.len())));
        }
    }
}
