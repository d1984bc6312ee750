//! What must be true, kept as plainly as it can be, and checked after every commit.
//!
//! A failed check panics with its name first. The names are those of docs/reliability.md.

mod answers;
mod budgets;
mod inboxes;
mod stops;
mod tasks;
mod threads;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use squadpost_domain::inbox::Message;
use squadpost_domain::{ActorId, Comment, Task, TaskId, Thread, ThreadId};
use squadpost_store::records::{OutboxRow, RunningTasks};
use squadpost_store::table::{Item, Key, Write};

use self::answers::Answers;
use self::budgets::Spending;
pub(crate) use self::budgets::TOKEN_PRICE;
pub(crate) use self::inboxes::Inbox;
use self::stops::Stops;
pub(crate) use self::threads::{Log, Wake};
use crate::cause::Cause;
use crate::world::World;

#[derive(Debug)]
pub(crate) struct Model {
    world: Arc<World>,
    rules: BTreeMap<ActorId, Rules>,
    pub(crate) threads: BTreeMap<ThreadId, Log>,
    pub(crate) inboxes: BTreeMap<ActorId, Inbox>,
    pub(crate) tasks: BTreeMap<TaskId, Task>,
    running: BTreeMap<ActorId, RunningTasks>,
    /// Where the post with each mark was stored.
    posts: BTreeMap<u64, (ThreadId, u64)>,
    stops: Stops,
    pub(crate) answers: Answers,
    pub(crate) spending: Spending,
}

/// What holds for an actor throughout a run, whatever else the admins change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) is_agent: bool,
    /// No agent may wake it.
    pub(crate) is_denied: bool,
    /// It is on no roster.
    pub(crate) is_outsider: bool,
    /// It asks for fresh messages to be skipped.
    pub(crate) skips: bool,
    /// It cancels tasks, closes issues and discards, and need not be told of that.
    pub(crate) calls_off: bool,
    pub(crate) account: Option<&'static str>,
    pub(crate) max_age: Duration,
}

impl Rules {
    pub(crate) const HUMAN: Self = Self {
        is_agent: false,
        is_denied: false,
        is_outsider: false,
        skips: false,
        calls_off: false,
        account: None,
        max_age: Duration::MAX,
    };
}

impl Model {
    pub(crate) fn new(world: Arc<World>) -> Self {
        Self {
            world,
            rules: BTreeMap::new(),
            threads: BTreeMap::new(),
            inboxes: BTreeMap::new(),
            tasks: BTreeMap::new(),
            running: BTreeMap::new(),
            posts: BTreeMap::new(),
            stops: Stops::default(),
            answers: Answers::default(),
            spending: Spending::default(),
        }
    }

    pub(crate) fn enrol(&mut self, actor: ActorId, rules: Rules) {
        self.rules.insert(actor, rules);
        self.inboxes.insert(actor, Inbox::default());
    }

    pub(crate) fn is_agent(&self, actor: ActorId) -> bool {
        self.rules[&actor].is_agent
    }

    /// Takes in one transaction.
    pub(crate) fn observe(&mut self, writes: &[Write], cause: &Cause) {
        let commit = &Commit { writes, cause };
        self.follow_stops(commit);
        let with_body = |(comment, item): (Comment, &Item)| Comment {
            body: item.text.clone().unwrap_or_default(),
            ..comment
        };
        let (redacted, comments): (Vec<_>, Vec<_>) = commit
            .items("thread", "comment/")
            .map(with_body)
            .partition(|it| it.redacted_by.is_some());
        redacted.into_iter().for_each(|comment| self.on_redaction(comment));
        comments.iter().for_each(|comment| self.on_comment(comment.clone(), cause));
        let heads: Vec<Thread> = commit.records("thread", "head").collect();
        let closed: Vec<_> = heads.iter().filter(|head| self.closes(head)).collect();
        heads.iter().for_each(|head| self.on_head(head.clone()));

        let tasks: Vec<Task> = commit.records("tasks", "").collect();
        let was_open = |task: &&Task| self.tasks.get(&task.id).is_none_or(Task::is_open);
        let ended: Vec<_> = tasks.iter().filter(was_open).filter(|task| !task.is_open()).collect();
        tasks.iter().for_each(|task| self.on_task(task, cause));
        for running in commit.records::<RunningTasks>("desk", "running") {
            self.running.insert(running.agent, running);
        }
        self.check_running(&tasks);
        self.follow_spending(commit, &tasks);

        let rows: Vec<OutboxRow> = commit.records("thread", "outbox/").collect();
        self.follow_outboxes(commit, &rows);
        for message in commit.records::<Message>("inbox", "message/") {
            if self.inbox(message.recipient).has(&message) {
                continue;
            } else if !comments.is_empty() {
                self.world.count("wake landed with its comment");
            }
            self.on_landing(&message, cause);
            self.on_message(message);
        }
        for record in commit.records("thread", "progress/") {
            self.on_delivery(&record);
        }
        self.follow_seats(commit);
        for watermark in commit.records("inbox", "watermark") {
            let skip = commit.records("inbox", "skip/").next();
            self.on_watermark(&watermark, skip.as_ref(), cause);
        }
        self.follow_answers(&comments, &ended, &closed, &rows);
        heads.iter().for_each(|head| self.check_finish(head));
    }
}

/// One transaction, and what it was made for.
struct Commit<'a> {
    writes: &'a [Write],
    cause: &'a Cause,
}

impl Commit<'_> {
    fn items<R: DeserializeOwned>(
        &self,
        partition: &str,
        prefix: &str,
    ) -> impl Iterator<Item = (R, &Item)> {
        self.writes.iter().filter_map(move |write| match write {
            Write::Put(item, _) if lies_in(&item.key, partition, prefix) => {
                Some((serde_json::from_str(&item.data).expect("a record"), item))
            }
            _ => None,
        })
    }

    fn records<R: DeserializeOwned>(
        &self,
        partition: &str,
        prefix: &str,
    ) -> impl Iterator<Item = R> {
        self.items(partition, prefix).map(|(record, _)| record)
    }

    fn deleted(&self, partition: &str, prefix: &str) -> impl Iterator<Item = &Key> {
        self.writes.iter().filter_map(move |write| match write {
            Write::Delete(key, _) if lies_in(key, partition, prefix) => Some(key),
            _ => None,
        })
    }
}

fn lies_in(key: &Key, partition: &str, prefix: &str) -> bool {
    key.sort.starts_with(prefix) && key.partition.split('/').nth(1) == Some(partition)
}

/// What follows the workspace and the kind in a partition's key: an id, or a budget's scope.
fn owner_of(key: &Key) -> &str {
    key.partition.splitn(3, '/').last().unwrap_or_default()
}
