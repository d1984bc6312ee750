//! Pauses, and letting go of what they held.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use squadpost_domain::dispatch::Judge;
use squadpost_domain::{
    ActorId, Directory, Party, PartyId, Reason, Settings, ThreadId, Verdict, WorkspaceId,
};
use squadpost_store::records::{HeldFor, HeldWakes, Resuming, Workspace};
use squadpost_store::table::TableError;
use squadpost_store::{Record, Unit, boxed};
use tokio::time::timeout;

use crate::push::Audience;
use crate::{Engine, Error, Result, workspace};

/// How long a resume works before it leaves the rest to the sweeper. A request has 29 s on a stack.
const RESUME_SPAN: Duration = Duration::from_secs(18);
const THREADS_AT_ONCE: usize = 8;
/// How long it delivers in one thread, before it leaves the rest to that thread's ring.
const DRAIN_SPAN: Duration = Duration::from_secs(5);

/// The settings, and a directory that can say what pauses each of `actors`.
pub(crate) async fn load_pauses(unit: &Unit, actors: &[ActorId]) -> Result<(Settings, Directory)> {
    let parties = actors.iter().map(|&id| Party::at(id.into()));
    unit.load(parties.chain([Workspace::at(())]).collect()).await?;
    let settings = workspace::load(unit).await?.settings;
    unit.load_parties(settings.paused_squads.iter().copied().map(PartyId::from).collect()).await?;
    Ok((settings, unit.directory()?))
}

/// What would become of a held wake for each of `targets`, if it were let go now.
pub(crate) async fn judge_again(
    unit: &Unit,
    targets: Vec<ActorId>,
) -> Result<BTreeMap<ActorId, Verdict>> {
    let (settings, directory) = load_pauses(unit, &targets).await?;
    let judge = |id| Some((id, Judge::on_release(directory.actor(id)?, &directory, &settings)));
    Ok(targets.into_iter().filter_map(judge).collect())
}

/// For the commit that lifts a pause, which may be that of one `agent`. If [`Engine::resume`] is cut short, the sweeper carries on.
pub fn stage_resume(unit: &Unit, agent: Option<ActorId>) {
    unit.overwrite(&Resuming { agent, at: unit.now() });
}

/// The comments with a wake that is held for one of `targets`, or for anybody, thread by thread.
#[boxed]
pub async fn held_for(unit: &Unit, targets: Option<&[ActorId]>) -> Result<Vec<HeldWakes>> {
    /// Each has a list of its own to be read.
    const MOST_TARGETS: usize = 25;
    let mut rows = match targets.filter(|targets| targets.len() <= MOST_TARGETS) {
        Some(targets) => {
            let lists = targets.iter().copied().map(Some).chain([None]).map(HeldFor::all);
            let entries = try_join_all(lists.map(|list| unit.list_up_to(list, usize::MAX))).await?;
            let ids: BTreeSet<_> = entries.iter().flatten().map(|it| (it.thread, it.seq)).collect();
            unit.get_all(Vec::from_iter(ids)).await?
        }
        None => unit.list_up_to(HeldWakes::all(), usize::MAX).await?,
    };
    if let Some(targets) = targets {
        rows.retain(|row| row.wakes.iter().any(|(target, _)| targets.contains(target)));
    }
    Ok(rows)
}

impl Engine {
    /// To be called once a pause has been lifted. What this misses, the sweeper finds.
    #[boxed]
    pub async fn resume(&self, workspace: WorkspaceId, agent: Option<ActorId>) {
        self.tell(workspace, Audience { held_back: true, ..Audience::default() });
        if let Err(error) = self.release_resumed(workspace, agent).await {
            tracing::warn!(%error, "not every resumed wake was released; the sweeper will do the rest");
        }
    }

    #[boxed]
    pub async fn release_resumed(
        &self,
        workspace: WorkspaceId,
        agent: Option<ActorId>,
    ) -> Result<()> {
        let unit = self.unit(workspace);
        let deadline = unit.now() + RESUME_SPAN;
        let resuming = unit.get::<Resuming>(agent).await?;
        let rows = held_for(&unit, agent.as_ref().map(std::slice::from_ref)).await?;
        let threads = threads_to_release(&unit, &rows).await?;
        let mut left = threads.len();
        let in_time = threads.into_iter().take_while(|_| self.store().now() < deadline);
        stream::iter(in_time.inspect(|_| left -= 1))
            .map(Ok)
            .try_for_each_concurrent(THREADS_AT_ONCE, |thread| {
                self.release_thread(workspace, thread)
            })
            .await?;
        if left > 0 {
            return Ok(());
        }
        resuming.iter().for_each(|_| unit.delete::<Resuming>(agent));
        match self.commit(&unit).await {
            // Another resume has begun since, and deletes it.
            Err(Error::Table(TableError::Conflict)) => Ok(()),
            outcome => outcome,
        }
    }

    /// Checks that the pause which holds a comment's wakes still stands.
    #[boxed]
    pub async fn review_hold(
        &self,
        workspace: WorkspaceId,
        thread: ThreadId,
        seq: u64,
    ) -> Result<()> {
        let unit = self.unit(workspace);
        let Some(mut row) = unit.get::<HeldWakes>((thread, seq)).await? else { return Ok(()) };
        if threads_to_release(&unit, std::slice::from_ref(&row)).await?.contains(&thread) {
            return self.release_thread(workspace, thread).await;
        }
        row.review_at = unit.now() + HeldWakes::LATER_REVIEWS;
        unit.put(&row);
        self.commit(&unit).await
    }

    /// It delivers too. Rings alone would pile up ahead of fresh wakes, and the next sweep would
    /// find the same wakes still held.
    async fn release_thread(&self, workspace: WorkspaceId, thread: ThreadId) -> Result<()> {
        self.change_thread(workspace, thread, &|plan, _| plan.resume()).await?;
        let _left_to_its_ring = timeout(DRAIN_SPAN, self.drain_now(workspace, thread)).await;
        Ok(())
    }
}

async fn threads_to_release(unit: &Unit, rows: &[HeldWakes]) -> Result<BTreeSet<ThreadId>> {
    let targets = rows.iter().flat_map(|row| row.targets(Reason::Paused)).collect();
    let verdicts = judge_again(unit, targets).await?;
    let is_held = |target| matches!(verdicts.get(&target), Some(Verdict::Hold(_)));
    let is_free = |row: &&HeldWakes| !row.targets(Reason::Paused).all(is_held);
    Ok(rows.iter().filter(is_free).map(|row| row.thread).collect())
}
