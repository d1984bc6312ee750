//! An attempt's log, on its way to the service.

use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use squadpost_client::Error;
use squadpost_domain::log::{BATCH_BYTES, BATCH_INTERVAL, HALF};
use squadpost_domain::text::head;
use squadpost_wire::{Claimed, LogBatch};

use crate::agents::Agent;

/// In place of [`BATCH_INTERVAL`], for a service on this machine.
const LOCAL_INTERVAL: Duration = Duration::from_secs(1);

/// Clones write to the same log.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunLog(Arc<Mutex<Unsent>>);

impl RunLog {
    /// `line` must be masked already.
    pub(crate) fn write(&self, line: &str) {
        let mut unsent = self.unsent();
        unsent.push(line);
        unsent.push("\n");
    }

    /// Sends what is written while `work` lasts, and the rest after it.
    pub(crate) fn send_during<T>(
        &self,
        agent: &Agent,
        claimed: &Claimed,
        work: impl FnOnce() -> T,
    ) -> T {
        let interval = if agent.client.is_local() { LOCAL_INTERVAL } else { BATCH_INTERVAL };
        let outcome = thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            scope.spawn(move || {
                while done.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    if self.send(agent, claimed).is_err_and(|error| error.is_final()) {
                        return;
                    }
                }
            });
            work()
        });
        // If this fails, the caller tries once more after its report.
        let _ = self.send(agent, claimed);
        outcome
    }

    /// Sends what is waiting now. What could not be sent goes on waiting.
    pub(crate) fn send(&self, agent: &Agent, claimed: &Claimed) -> Result<(), Error> {
        let client = agent.client.with_timeout(Duration::from_secs(10)).without_retries();
        let waiting = self.unsent().batches.len();
        for _ in 0..waiting {
            let Some((offset, text)) = self.unsent().batches.pop_front() else { break };
            let batch = LogBatch { lease: claimed.lease.clone(), offset, text };
            if let Err(error) = client.append_log(claimed.task.id, &batch) {
                self.unsent().batches.push_front((offset, batch.text));
                return Err(error);
            }
        }
        Ok(())
    }

    fn unsent(&self) -> MutexGuard<'_, Unsent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default)]
struct Unsent {
    /// Each with its offset in the log.
    batches: VecDeque<(u64, String)>,
    written: u64,
}

impl Unsent {
    fn push(&mut self, mut text: &str) {
        while !text.is_empty() {
            let open = self.batches.back_mut().map(|(_, batch)| batch);
            let Some(batch) = open.filter(|batch| batch.len() + char::MAX_LEN_UTF8 <= BATCH_BYTES)
            else {
                self.drop_the_middle();
                self.batches.push_back((self.written, String::new()));
                continue;
            };
            let piece = head(text, BATCH_BYTES - batch.len());
            batch.push_str(piece);
            self.written += piece.len() as u64;
            text = &text[piece.len()..];
        }
    }

    /// In a flood or an outage, what the service would not keep is not worth holding.
    fn drop_the_middle(&mut self) {
        let written = self.written;
        self.batches
            .retain(|(offset, text)| *offset < HALF || offset + text.len() as u64 + HALF > written);
    }
}

#[cfg(test)]
mod tests {
    use squadpost_domain::log::KEPT_BYTES;

    use super::*;

    #[test]
    fn a_flood_leaves_its_start_and_its_end_in_batches_that_fit() {
        let all = format!("start{}end", "张".repeat(2 * KEPT_BYTES));
        let mut unsent = Unsent::default();
        unsent.push(&all);

        let mut kept = 0;
        for (offset, text) in &unsent.batches {
            assert!(text.len() <= BATCH_BYTES);
            assert!(all[usize::try_from(*offset).unwrap()..].starts_with(text));
            kept += text.len();
        }
        assert!((KEPT_BYTES..KEPT_BYTES + 3 * BATCH_BYTES).contains(&kept), "{kept}");
        assert!(unsent.batches[0].1.starts_with("start"));
        assert!(unsent.batches.back().unwrap().1.ends_with("end"));
    }
}
