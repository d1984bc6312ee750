//! Taking a text out of all that a thread and its sub-issues hold.
//!
//! What others copy comes before its copies, so that no new copy is made behind the search: tasks'
//! errors, the title, comments, inboxes, and last the issues above.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use squadpost_domain::inbox::Message;
use squadpost_domain::unwanted::Unwanted;
use squadpost_domain::{Actor, Comment, Task, TaskId, Thread, ThreadId, WorkspaceId};
use squadpost_store::queue::Ring;
use squadpost_store::records::{
    DeliveryRecord, Review, RunRecord, WakeState, comments, stretches, tasks_on,
};
use squadpost_store::table::MAX_WRITES;
use squadpost_store::{Listing, Record, Unit, boxed};

use crate::commit::stage_head;
use crate::{Engine, Result, threads};

const TASKS_AT_ONCE: usize = 8;

impl Engine {
    /// Returns how many records held it. Asking again finishes a redaction that was cut short.
    #[boxed]
    pub async fn redact_text(
        &self,
        workspace: WorkspaceId,
        thread: &Thread,
        unwanted: &Unwanted,
        by: &Actor,
    ) -> Result<usize> {
        let search = Search { engine: self, workspace, unwanted };
        let tree = threads::tree(&search.unit(), thread.id).await?;
        let mut held = 0;
        for &id in tree.iter().rev() {
            held += search.tasks(id).await? + search.title(id).await?;
            held += search.review(id).await? + search.comments(id, &|_| true).await?;
        }
        let tree = BTreeSet::from_iter(tree);
        let others = search.above(&tree).await?;
        let is_copy = |it: &Comment| it.copy_of.is_some_and(|(of, _)| tree.contains(&of));
        for above in others {
            held += search.comments(above, &is_copy).await?;
        }
        tracing::info!(thread_id = %thread.id, author_id = %by.id, places = held, "text redacted");
        self.store().wipe().await?;
        Ok(held)
    }
}

struct Search<'a> {
    engine: &'a Engine,
    workspace: WorkspaceId,
    unwanted: &'a Unwanted,
}

impl Search<'_> {
    fn unit(&self) -> Unit {
        self.engine.unit(self.workspace)
    }

    /// The other threads to which answers in `tree` come back.
    async fn above(&self, tree: &BTreeSet<ThreadId>) -> Result<Vec<ThreadId>> {
        let (mut found, mut level) = (Vec::new(), Vec::from_iter(tree.iter().copied()));
        while !level.is_empty() {
            let threads = self.unit().get_all::<Thread>(level).await?;
            let above: BTreeSet<_> = threads.iter().filter_map(Thread::above).collect();
            level = Vec::from_iter(
                above.into_iter().filter(|id| !tree.contains(id) && !found.contains(id)),
            );
            found.extend(&level);
        }
        Ok(found)
    }

    async fn tasks(&self, thread: ThreadId) -> Result<usize> {
        let error = |task: &mut Task| self.unwanted.remove_from(&mut task.error);
        let (mut held, tasks) = self.rewrite(&|| tasks_on(thread), &error).await?;
        for tasks in tasks.chunks(TASKS_AT_ONCE) {
            held += try_join_all(tasks.iter().map(|&task| self.runs(task)))
                .await?
                .iter()
                .sum::<usize>();
        }
        Ok(held)
    }

    async fn runs(&self, task: TaskId) -> Result<usize> {
        let words = |run: &mut RunRecord| {
            self.unwanted.remove_from(run.error.iter_mut().chain(&mut run.last_words))
        };
        let (mut held, ended) = self.rewrite(&|| RunRecord::of(task), &words).await?;
        // One more may be under way.
        for run in 1..=ended.last().map_or(0, |&(_, number)| number) + 1 {
            held += self.engine.retry(|| self.log(task, run)).await?;
        }
        Ok(held)
    }

    async fn log(&self, task: TaskId, run: u32) -> Result<usize> {
        let unit = self.unit();
        let mut log = unit.list_up_to(stretches(task, run, 0), usize::MAX).await?;
        let changed =
            self.unwanted.remove_across(&mut Vec::from_iter(log.iter_mut().map(|it| &mut it.text)));
        let mut changed = changed.into_iter();
        log.retain(|_| changed.next() == Some(true));
        Ok(self.put_all(&unit, &log).await?.min(1))
    }

    async fn review(&self, issue: ThreadId) -> Result<usize> {
        let attempt = || async {
            let unit = self.unit();
            let mut found = unit.get_all::<Review>(vec![issue]).await?;
            found.retain_mut(|it| self.unwanted.remove_from([&mut it.diff, &mut it.output]));
            self.put_all(&unit, &found).await
        };
        self.engine.retry(attempt).await
    }

    async fn title(&self, id: ThreadId) -> Result<usize> {
        let attempt = || async {
            let unit = self.unit();
            let before: Thread = unit.require(id).await?;
            let mut thread = before.clone();
            if !self.unwanted.remove_from(thread.issue_mut().map(|issue| &mut issue.title)) {
                return Ok(0);
            }
            stage_head(&unit, Some(&before), &thread);
            self.engine.commit(&unit).await.map(|()| 1)
        };
        self.engine.retry(attempt).await
    }

    /// Those that are `wanted`, with their copies in the inboxes.
    async fn comments(
        &self,
        thread: ThreadId,
        wanted: &(dyn Fn(&Comment) -> bool + Sync),
    ) -> Result<usize> {
        let body = |it: &mut Comment| wanted(it) && self.unwanted.remove_from_comment(it);
        let (mut held, all) = self.rewrite(&|| comments(thread), &body).await?;
        // A delivery that has read a comment as it was has then either landed, or will start over.
        self.engine.drain(Ring { workspace: self.workspace, thread }).await?;
        for some in all.chunks(MAX_WRITES) {
            held += self.engine.retry(|| self.messages(some, wanted)).await?;
        }
        Ok(held)
    }

    async fn messages(
        &self,
        comments: &[(ThreadId, u64)],
        wanted: &(dyn Fn(&Comment) -> bool + Sync),
    ) -> Result<usize> {
        let unit = self.unit();
        let records = unit.get_all::<DeliveryRecord>(comments.to_vec()).await?;
        let wakes = records.into_iter().flat_map(|record| record.wakes);
        let places = wakes.filter_map(|(target, state)| match state {
            WakeState::Delivered { seq, .. } => Some((target, seq)),
            _ => None,
        });
        let mut changed = Vec::new();
        for mut it in unit.get_all::<Message>(places.collect()).await? {
            if self.unwanted.remove_from(it.options.iter_mut().flatten().chain(&mut it.body))
                && wanted(&unit.require((it.thread, it.comment.seq())).await?)
            {
                changed.push(it);
            }
        }
        self.put_all(&unit, &changed).await
    }

    /// Stores each record that `change` changes. Returns how many those were, and the ids of all.
    async fn rewrite<R: Record<Id: Clone + Send + Sync> + Send + Sync>(
        &self,
        listing: &(dyn Fn() -> Listing<R> + Sync),
        change: &(dyn Fn(&mut R) -> bool + Sync),
    ) -> Result<(usize, Vec<R::Id>)> {
        let (mut changed, mut all) = (0, Vec::new());
        loop {
            let page = || async {
                let unit = self.unit();
                let rest = listing().after(all.last().cloned());
                let (mut records, more) = unit.list(rest, MAX_WRITES).await?;
                let ids: Vec<_> = records.iter().map(Record::id).collect();
                records.retain_mut(change);
                Ok((self.put_all(&unit, &records).await?, ids, more))
            };
            let (count, ids, more) = self.engine.retry(page).await?;
            changed += count;
            all.extend(ids);
            if !more {
                return Ok((changed, all));
            }
        }
    }

    async fn put_all<R: Record + Sync>(&self, unit: &Unit, records: &[R]) -> Result<usize> {
        for some in records.chunks(MAX_WRITES) {
            some.iter().for_each(|record| unit.put(record));
            self.engine.commit(unit).await?;
        }
        Ok(records.len())
    }
}
