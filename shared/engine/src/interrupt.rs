//! Stopping the runs that a human's comment has overtaken, so that they go on with it.

use std::time::Duration;

use squadpost_domain::dispatch::Author;
use squadpost_domain::{ActorId, Comment, Task, TaskId, Thread, ThreadId};
use squadpost_store::records::{Queued, RunningTasks, comments};
use squadpost_store::{Record, Unit, boxed};

use crate::tasks::{self, stage_task};
use crate::{Credential, Engine, Identity, LoadedContext, Result, threads, workspace};

/// For a runner to end its command, and to report the code and the session that the next run needs.
const HANDOVER: Duration = Duration::from_secs(6);
/// How far back a repeated request looks for the copy that it has made.
const RECENT_COMMENTS: usize = 50;

impl Engine {
    /// Interrupts the runs on the comment's issue and below it that began before the comment.
    /// Asking again finishes an interruption that was cut short.
    #[boxed]
    pub async fn interrupt(&self, credential: &Credential, place: (ThreadId, u64)) -> Result<()> {
        let unit = self.authenticate(credential, vec![Comment::at(place)]).await?.unit;
        let comment: Comment = unit.require(place).await?;
        for thread in unit.get_all::<Thread>(threads::tree(&unit, comment.thread).await?).await? {
            let desks = unit.get_all::<RunningTasks>(thread.ledger.agents()).await?;
            let running = desks.iter().filter_map(|desk| Some(desk.on(thread.id)?.task));
            let mut tasks = unit.get_all::<Task>(running.collect()).await?;
            tasks.retain(|task| is_overtaken(task, &comment));
            if tasks.is_empty() {
                continue;
            }
            self.retry(|| self.pass_on(unit.afresh(), thread.id, &comment, &tasks)).await?;
            self.drain_now(unit.workspace(), thread.id).await;
            for task in tasks {
                self.retry(|| self.restart(unit.afresh(), task.id, &comment)).await?;
            }
        }
        Ok(())
    }

    /// Wakes the agents of `tasks` with the comment, unless it has woken them already.
    async fn pass_on(
        &self,
        unit: Unit,
        thread: ThreadId,
        comment: &Comment,
        tasks: &[Task],
    ) -> Result<()> {
        let head: Thread = unit.require(thread).await?;
        let mut said = unit.list_up_to(comments(thread).descending(), RECENT_COMMENTS).await?;
        said.retain(|it| {
            it.id == comment.id || it.copy_of == Some((comment.thread, comment.seq()))
        });
        let mut unaware = Vec::from_iter(tasks.iter().map(|task| task.agent));
        unaware.retain(|&agent| said.iter().all(|it| it.decision_on(agent).is_none()));
        if unaware.is_empty() {
            return Ok(());
        }
        let workspace = workspace::load(&unit).await?;
        let human = tasks::actor(&unit, comment.author.unwrap_or(ActorId::SQUADPOST)).await?;
        let identity = Identity::of(&unit, &workspace, Author::Actor(&human));
        let agents = unaware.iter().map(|&agent| agent.into()).collect();
        let mut loaded = LoadedContext::of(identity, Some(&head), agents).await?;
        // Read again, since it may have been redacted meanwhile.
        let comment: Comment = unit.require((comment.thread, comment.seq())).await?;
        unit.check::<Comment>((comment.thread, comment.seq()));
        let origin: Thread = unit.require(comment.thread).await?;
        let plan = loaded
            .plan(&head, |plan, context| plan.repeat(context, &origin, &comment, &unaware))
            .await?;
        self.commit_plan(&unit, &plan).await
    }

    /// Stops the task, which takes over the one that the comment has started behind it.
    async fn restart(&self, unit: Unit, id: TaskId, comment: &Comment) -> Result<()> {
        let (mut task, now) = (unit.require::<Task>(id).await?, unit.now());
        if !is_overtaken(&task, comment) {
            return Ok(());
        }
        task.stop("A human has stopped it, to tell you something.", now);
        task.hold_until(Some(now + HANDOVER));
        if let Some(queued) = unit.get::<Queued>((task.agent, task.thread)).await? {
            let mut behind: Task = unit.require(queued.task).await?;
            task.take_over(&mut behind, now);
            stage_task(&unit, &mut behind, None).await?;
        }
        stage_task(&unit, &mut task, None).await?;
        self.commit(&unit).await
    }
}

fn is_overtaken(task: &Task, comment: &Comment) -> bool {
    task.open_run().is_some_and(|run| {
        if task.thread == comment.thread {
            run.briefed_through < comment.seq()
        } else {
            run.started_at <= comment.created_at
        }
    })
}
