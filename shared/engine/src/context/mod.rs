//! Loading what a decision depends on, in as few round trips as its data allows.

mod plan;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use futures_util::future::join;
use squadpost_domain::dispatch::{Author, Context};
use squadpost_domain::inbox::Head;
use squadpost_domain::task::RunningTask;
use squadpost_domain::{
    ActorId, Chain, Directory, Gate, GateOnError, Party, PartyId, SquadId, Task, TaskId, Thread,
    ThreadId, Timestamp, limits,
};
use squadpost_store::records::{RunningTasks, Workspace};
use squadpost_store::table::TableError;
use squadpost_store::{Address, Record, Unit, boxed};

use crate::{Refusal, Result};

/// Who acts, and in which unit of work.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    pub unit: &'a Unit,
    pub workspace: &'a Workspace,
    pub author: Author<'a>,
    /// The task that the author's token belongs to.
    pub bound_task: Option<TaskId>,
}

impl<'a> Identity<'a> {
    /// One that no token stands behind.
    pub fn of(unit: &'a Unit, workspace: &'a Workspace, author: Author<'a>) -> Self {
        Self { unit, workspace, author, bound_task: None }
    }

    pub(crate) fn actor_id(self) -> ActorId {
        self.author.id().unwrap_or(ActorId::SQUADPOST)
    }
}

/// Owns what a [`Context`] borrows.
#[derive(Debug)]
pub struct LoadedContext<'a> {
    identity: Identity<'a>,
    now: Timestamp,
    random: [u8; 16],
    directory: Directory,
    /// The threads above, which a plan may change too.
    others: Vec<Thread>,
    followed_gates: Vec<Gate>,
    /// How many of those have come with the thread's own requests. They are the first.
    carried_gates: usize,
    task: Option<Task>,
    running: Option<RunningTask>,
    acting_on: Option<Chain>,
    roster_unreadable: bool,
    is_after_origin: bool,
}

impl<'a> LoadedContext<'a> {
    /// What is worth reading along with the token.
    pub fn prefetch_keys(author: ActorId) -> [Address; 2] {
        [RunningTasks::at(author), Head::at(author)]
    }

    /// For a decision in `thread` that concerns `parties`, or their leaders if they are squads.
    #[boxed]
    pub async fn of(
        identity: Identity<'a>,
        thread: Option<&Thread>,
        parties: Vec<PartyId>,
    ) -> Result<Self> {
        let (unit, author) = (identity.unit, identity.actor_id());
        unit.load(Self::prefetch_keys(author).into()).await?;
        let now = unit.now();
        let ancestors = thread.map(Thread::ancestors).unwrap_or_default();
        let aside = thread.and_then(Thread::above).filter(|id| !ancestors.contains(id));
        let above = [aside.as_slice(), ancestors].concat();
        let all_running = RunningTasks::of(unit, author).await?;
        let here = thread.and_then(|thread| all_running.on(thread.id));
        // With the agent's own token and no task here, it may be acting for any of its tasks.
        let bound = all_running.tasks.iter().find(|it| Some(it.task) == identity.bound_task);
        let acting_for: Vec<_> =
            bound.or(here).map_or_else(|| all_running.tasks.iter().collect(), |it| vec![it]);
        let running = (acting_for.iter().copied()).max_by_key(|it| {
            (above.iter().position(|&id| id == it.thread).map(Reverse), it.chain.depth)
        });
        let elsewhere = acting_for.iter().map(|it| it.thread);
        let elsewhere: Vec<_> =
            elsewhere.filter(|&id| thread.is_none_or(|it| it.id != id)).collect();
        let latest = unit.get::<Head>(author).await?.and_then(|head| head.recent_chain(now));
        let mut loaded = Self {
            identity,
            now,
            random: unit.store().random(),
            directory: unit.directory()?,
            others: Vec::new(),
            followed_gates: Vec::new(),
            carried_gates: 0,
            task: None,
            running: running.copied(),
            acting_on: running.map(|entry| entry.chain).or(latest),
            roster_unreadable: false,
            is_after_origin: false,
        };

        // The thread's squads are read in a call of their own, because only that one may fail.
        let gate = thread.and_then(Thread::gate).into_iter().flat_map(Gate::squads);
        let squads = gate.chain(thread.and_then(Thread::squad)).map(PartyId::from).collect();
        let paused = identity.workspace.settings.paused_squads.iter().map(|&it| PartyId::from(it));
        let needed = loaded.with_leaders(&parties).into_iter().chain(paused).map(Party::at);
        let needed = needed.chain(here.map(|entry| Task::at(entry.task)));
        let needed =
            needed.chain(above.iter().chain(&elsewhere).copied().map(Thread::at)).collect();
        let (rosters, needed) = join(unit.load_parties(squads), unit.load(needed)).await;
        needed?;
        if let Err(error) = rosters {
            loaded.go_without_rosters(error)?;
        }
        if let Some(entry) = here {
            loaded.task =
                unit.get::<Task>(entry.task).await?.filter(|task| task.live_run(now).is_some());
        }
        let nearest = unit.get_all::<Thread>(above).await?;
        let others: BTreeSet<_> = nearest.iter().flat_map(Thread::with_ancestors).collect();
        loaded.others = unit.get_all(Vec::from_iter(others)).await?;
        loaded.follow_gates(thread, elsewhere).await?;
        unit.add_to(&mut loaded.directory)?;
        loaded.add(parties).await?;
        Ok(loaded)
    }

    /// Also loads what explaining a decision names.
    #[boxed]
    pub async fn explaining(
        identity: Identity<'a>,
        thread: Option<&Thread>,
        parties: Vec<PartyId>,
    ) -> Result<Self> {
        let mut loaded = Self::of(identity, thread, parties).await?;
        for gate in thread.and_then(Thread::gate).into_iter().chain(&loaded.followed_gates.clone())
        {
            loaded.add_roster(gate.host).await?;
        }
        Ok(loaded)
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.directory
    }

    /// Loads the gates that have come `here` with the author's requests, and all that bind it in
    /// the other threads that it is acting for.
    async fn follow_gates(
        &mut self,
        here: Option<&Thread>,
        elsewhere: Vec<ThreadId>,
    ) -> Result<()> {
        let (unit, author) = (self.identity.unit, self.identity.actor_id());
        for gate in here.iter().flat_map(|thread| thread.ledger.gates_on(author)) {
            gate.clone().merge_into(&mut self.followed_gates);
        }
        self.carried_gates = self.followed_gates.len();
        for thread in unit.get_all::<Thread>(elsewhere).await? {
            let gates = thread.ledger.gates_on(author).chain(thread.gate());
            self.followed_gates.extend(gates.cloned());
        }
        let squads = self.followed_gates.iter().flat_map(Gate::squads).map(PartyId::from);
        match unit.load_parties(squads.collect()).await {
            Ok(()) => Ok(()),
            Err(error) => self.go_without_rosters(error),
        }
    }

    /// Loads more parties, and the leaders of those that are squads.
    async fn add(&mut self, parties: Vec<PartyId>) -> Result<()> {
        for _ in ["the parties", "their leaders"] {
            let mut missing = self.with_leaders(&parties);
            missing.retain(|&id| self.directory.party(id).is_none());
            for party in self.identity.unit.get_all(missing).await? {
                self.directory.insert(party);
            }
        }
        Ok(())
    }

    /// Loads those to whom a comment that mentions nobody may go. The assignee is not read for a
    /// report that has an agent to go to, since it may be the squad that could not be read.
    pub(crate) async fn add_listeners(&mut self, thread: &Thread) -> Result<()> {
        self.add(self.delegators().map(PartyId::from).collect()).await?;
        if self.delegators().any(|id| self.directory.is_agent(id)) {
            return Ok(());
        }
        let assignee = thread.issue().and_then(|issue| issue.assignee);
        self.add(Vec::from_iter(assignee.map(PartyId::from))).await
    }

    /// Loads everybody who owes or waits for anything in the thread or above it, and the humans
    /// who might be told of something.
    #[boxed]
    pub async fn add_everybody_involved(&mut self, thread: &Thread) -> Result<()> {
        let in_thread = |thread: &Thread| -> Vec<_> {
            thread.ledger.actors().chain(thread.last_human).collect()
        };
        let mut actors: Vec<_> = self.others.iter().chain([thread]).flat_map(in_thread).collect();
        actors.extend(self.delegators().chain(self.acting_on.and_then(|chain| chain.origin)));
        actors.extend(&self.identity.workspace.admins);
        self.add(actors.into_iter().map(PartyId::from).collect()).await
    }

    fn delegators(&self) -> impl Iterator<Item = ActorId> {
        self.task.iter().flat_map(|task| task.delegators.iter().copied())
    }

    /// The author acts in a task whose run has just ended, and so has no live lease.
    pub(crate) fn act_in(&mut self, task: Task) {
        let other = self.running.filter(|it| it.thread == task.thread && it.task != task.id);
        self.running = other.or(Some(task.as_running()));
        self.followed_gates.truncate(self.carried_gates);
        self.acting_on = Some(task.chain);
        self.task = Some(task);
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            now: self.now,
            random: self.random,
            settings: &self.identity.workspace.settings,
            admins: &self.identity.workspace.admins,
            directory: &self.directory,
            author: self.identity.author,
            task: self.task.as_ref(),
            running: self.running,
            followed_gates: &self.followed_gates,
            acting_on: self.acting_on,
            roster_unreadable: self.roster_unreadable,
            is_after_origin: self.is_after_origin,
        }
    }

    /// Loads as much of a roster as a `detail` names.
    async fn add_roster(&mut self, squad: SquadId) -> Result<()> {
        let squad = self.directory.squad(squad).into_iter();
        let roster = squad.flat_map(|squad| squad.roster().take(limits::NAMES_IN_DETAIL));
        self.add(roster.map(PartyId::from).collect()).await
    }

    fn with_leaders(&self, parties: &[PartyId]) -> Vec<PartyId> {
        let squads = parties.iter().filter_map(|&id| self.directory.squad(id));
        parties.iter().copied().chain(squads.map(|squad| squad.leader.into())).collect()
    }

    fn go_without_rosters(&mut self, error: TableError) -> Result<()> {
        if !error.is_passing() {
            return Err(error.into());
        }
        tracing::warn!(%error, "a roster could not be read");
        // The gate binds agents only, so there is nothing to close against anybody else.
        let Identity { workspace, author, .. } = self.identity;
        if workspace.settings.gate_on_error == GateOnError::Closed && author.agent().is_some() {
            return Err(Refusal::Unavailable.error(
                "roster_unavailable",
                "The squad's roster could not be read, and `gate_on_error` is `closed`. Nothing was stored; try again.",
            ));
        }
        self.roster_unreadable = true;
        Ok(())
    }
}
