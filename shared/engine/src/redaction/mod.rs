//! Taking a comment's words out of everything that Squadpost stores.

mod text;

use squadpost_domain::dispatch::Plan;
use squadpost_domain::run::Closed;
use squadpost_domain::{Actor, Comment, CommentKind, Task, TaskId, Thread, ThreadId, WorkspaceId};
use squadpost_store::boxed;
use squadpost_store::records::{RunRecord, comments, last_stretch, stretches};

use crate::{Engine, Result, threads};

const STRETCHES_AT_ONCE: usize = 100;

impl Engine {
    /// Redacts a comment, and with it the one that it repeats and all that repeat that. Asking
    /// again finishes a redaction that was cut short.
    #[boxed]
    pub async fn redact(
        &self,
        workspace: WorkspaceId,
        comment: &Comment,
        by: &Actor,
    ) -> Result<()> {
        let original = comment.copy_of.unwrap_or((comment.thread, comment.seq()));
        // First, so that no new copy can be made of it.
        self.redact_one(workspace, original, by).await?;
        let written_in =
            self.unit(workspace).get::<Comment>(original).await?.and_then(|it| it.task);
        if let Some(task) = written_in {
            self.remove_logs(workspace, task).await?;
        }
        // Interruptions are repeated below, and answers above.
        let unit = self.unit(workspace);
        let (mut places, mut id) = (threads::tree(&unit, original.0).await?, original.0);
        while let Some(above) = unit.require::<Thread>(id).await?.above() {
            places.push(above);
            id = above;
        }
        for id in places {
            let mut after = (id == original.0).then_some(original);
            loop {
                let (page, more) =
                    self.unit(workspace).list(comments(id).after(after), 500).await?;
                for copy in page.iter().filter(|it| it.copy_of == Some(original)) {
                    self.redact_one(workspace, (id, copy.seq()), by).await?;
                }
                after = page.last().map(|last| (id, last.seq()));
                if !more {
                    break;
                }
            }
        }
        Ok(self.store().wipe().await?)
    }

    /// A run's log holds whatever the run wrote.
    async fn remove_logs(&self, workspace: WorkspaceId, task: TaskId) -> Result<()> {
        let task: Task = self.unit(workspace).require(task).await?;
        for run in 1..=task.run().map_or(0, |run| run.number) {
            let close = || async {
                let unit = self.unit(workspace);
                let last = last_stretch(&unit, task.id, run).await?;
                if !last.is_removed {
                    unit.put(&last.closed());
                }
                self.commit(&unit).await
            };
            self.retry(close).await?;
            let mut from = Some(0);
            while let Some(offset) = from {
                // They keep their places, or a batch that is late could take one.
                let empty = || async {
                    let (unit, listing) = (self.unit(workspace), stretches(task.id, run, offset));
                    let (found, more) = unit.list(listing, STRETCHES_AT_ONCE).await?;
                    found.iter().filter(|it| !it.is_removed).for_each(|it| unit.put(&it.removed()));
                    self.commit(&unit).await?;
                    Ok(found.last().filter(|_| more).map(|last| last.follows + 1))
                };
                from = self.retry(empty).await?;
            }
        }
        Ok(())
    }

    async fn redact_one(
        &self,
        workspace: WorkspaceId,
        place: (ThreadId, u64),
        by: &Actor,
    ) -> Result<()> {
        let attempt = || async {
            let unit = self.unit(workspace);
            let Some(mut comment) =
                unit.get::<Comment>(place).await?.filter(|it| it.redacted_by.is_none())
            else {
                return Ok(());
            };
            comment.redact(by);
            unit.put(&comment);
            // A result is also the last words of its run.
            if let Some(task) = comment.task.filter(|_| comment.kind == CommentKind::Result) {
                let last = unit.list(RunRecord::of(task).descending(), 1).await?.0.pop();
                if let Some(run) = last.filter(|run| run.closed == Closed::Completed) {
                    unit.put(&RunRecord { last_words: None, ..run });
                }
            }
            let mut plan = Plan::new(&unit.require(place.0).await?, &[]);
            plan.redact(place.1);
            self.commit_plan(&unit, &plan).await?;
            tracing::info!(comment_id = %comment.id, thread_id = %place.0, author_id = %by.id, "comment redacted");
            Ok(())
        };
        self.retry(attempt).await?;
        self.drain_now(workspace, place.0).await;
        Ok(())
    }
}
