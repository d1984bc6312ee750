//! Saying when an issue is finished, or needs the owner.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use squadpost_client::{Client, Error};
use squadpost_domain::Timestamp;
use squadpost_render as render;
use squadpost_runner::{Log, LogLine};
use squadpost_wire::{Attention, Finished, OverviewQuery, PageQuery};

use crate::commands::usage::now;

const INTERVAL: Duration = Duration::from_secs(2);
const FINISHED: &str = "finished";

struct Notice {
    /// What makes it the same notice at the next look.
    key: String,
    event: &'static str,
    detail: String,
}

pub(super) fn during<T>(owner: &Client, log: Log, work: impl FnOnce() -> T) -> T {
    let (owner, since) = (owner.clone().without_retries(), now());
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut told = BTreeSet::new();
            while done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // The runner tells of a service that is out of reach.
                let Ok(notices) = look(&owner, since) else { continue };
                for Notice { event, detail, .. } in
                    notices.iter().filter(|it| !told.contains(&(it.event, it.key.clone())))
                {
                    let _ = log(&LogLine { time: now(), agent: "squadpost", event, detail });
                }
                // An issue that is being mended is not finished for a while, and is no news after.
                told.retain(|(event, _)| *event == FINISHED);
                told.extend(notices.into_iter().map(|notice| (notice.event, notice.key)));
            }
        });
        work()
    })
}

fn look(owner: &Client, since: Timestamp) -> Result<Vec<Notice>, Error> {
    let finished = owner.status(&OverviewQuery { since: Some(since) })?.value.finished.items;
    let waiting = owner.attention(PageQuery::default())?.value.items;
    Ok(finished.iter().rev().map(of_finished).chain(waiting.iter().map(of_attention)).collect())
}

fn of_finished(Finished { issue, answer, .. }: &Finished) -> Notice {
    let (number, title) = (issue.number, &issue.title);
    Notice {
        key: format!("{number} {:?}", answer.as_ref().map(|answer| answer.seq)),
        event: FINISHED,
        detail: format!("#{number} {title}. See: squadpost issue show {number}"),
    }
}

fn of_attention(item: &Attention) -> Notice {
    let Attention { kind, thread_id, comment_id, task_id, budget, since, .. } = item;
    let issue = item.issue_number.zip(item.issue_title.as_ref());
    let issue = render::optional(issue.map(|(number, title)| format!("#{number} {title}:")));
    let words = render::optional(item.detail.lines().next());
    Notice {
        key: format!("{:?}", (kind, thread_id, comment_id, task_id, budget, since)),
        event: "needs you",
        detail: render::join([issue, words, "See: squadpost attention".to_owned()], " "),
    }
}
