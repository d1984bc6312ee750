//! What the tests of the rules stand on: a small workspace, and a way to act in it.

mod delivery;
mod explore;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

pub(crate) use self::steps::lease;
use crate::dispatch::{Author, Context, Plan};
use crate::{
    Actor, ActorId, ActorKind, AllowList, Comment, Directory, Gate, Member, Name, Party, Progress,
    Reason, Settings, Squad, Subject, Task, TaskState, Thread, ThreadId, Timestamp,
};

/// The admin `owner`, the human `guest`, and two squads: `lead` leads `worker` and `second` in
/// `web`, and `rival` leads `outsider` in `ops`. Each step is taken by whom [`Self::by`] chose, in
/// the thread that [`Self::on`] chose.
#[derive(Clone, Debug)]
pub(crate) struct Situation {
    pub(crate) settings: Settings,
    pub(crate) directory: Directory,
    pub(crate) comments: Vec<Comment>,
    /// What the last step did about each recipient, in the words of [`queued`] and its like.
    pub(crate) wakes: Vec<String>,
    threads: BTreeMap<ThreadId, Thread>,
    tasks: Vec<Task>,
    held: Vec<delivery::HeldWake>,
    /// `None` is Squadpost.
    author: Option<ActorId>,
    here: ThreadId,
    roster_unreadable: bool,
}

/// An id that spells its name.
pub(crate) fn id<T: From<Uuid>>(name: &str) -> T {
    let mut bytes = [0; 16];
    bytes[..name.len()].copy_from_slice(name.as_bytes());
    Uuid::from_bytes(bytes).into()
}

fn name(id: ActorId) -> String {
    String::from_utf8_lossy(id.0.as_bytes()).trim_end_matches('\0').to_owned()
}

fn issue_id(number: u64) -> ThreadId {
    id(&number.to_string())
}

/// `owner` has assigned #1 to `web`.
pub(crate) fn on_squad_issue() -> Situation {
    workspace().opens("web")
}

/// `owner` has assigned #1 to `worker`, so it has no gate.
pub(crate) fn on_agents_issue() -> Situation {
    workspace().opens("worker")
}

/// `lead` has said `request` in its run on #1, and ended that run.
pub(crate) fn after_delegating(request: &str) -> Situation {
    on_squad_issue().run_of("lead").says(request).ends_silently()
}

pub(crate) fn in_conversation(a: &str, b: &str, squad: Option<&str>) -> Situation {
    workspace().enter(Subject::Direct { parties: [id(a), id(b)], squad: squad.map(id) })
}

pub(crate) fn in_channel(squad: &str) -> Situation {
    workspace().enter(Subject::Channel { squad: id(squad) })
}

fn workspace() -> Situation {
    let (mut directory, now) = (Directory::default(), Timestamp::default());
    let agents = ["lead", "worker", "second", "rival", "outsider"].map(|it| (it, ActorKind::Agent));
    for (name, kind) in
        agents.into_iter().chain(["owner", "guest"].map(|it| (it, ActorKind::Human)))
    {
        directory.insert(Party::Actor(Actor::new(id(name), Name::new(name).unwrap(), kind, now)));
    }
    for (name, leader, members) in
        [("web", "lead", &["worker", "second"][..]), ("ops", "rival", &["outsider"])]
    {
        directory.insert(Party::Squad(Squad {
            id: id(name),
            name: Name::new(name).unwrap(),
            leader: id(leader),
            members: members.iter().map(|name| Member { id: id(name), role: None }).collect(),
            instructions: String::new(),
            member_instructions: String::new(),
            created_at: now,
        }));
    }
    Situation {
        settings: Settings::default(),
        directory,
        comments: Vec::new(),
        wakes: Vec::new(),
        threads: BTreeMap::new(),
        tasks: Vec::new(),
        held: Vec::new(),
        author: Some(id("owner")),
        here: issue_id(1),
        roster_unreadable: false,
    }
}

pub(crate) fn queued(target: &str) -> String {
    format!("{target}: queued")
}

pub(crate) fn unverified(target: &str) -> String {
    format!("{}, {}", queued(target), Reason::RosterUnverified)
}

pub(crate) fn blocked(target: &str, reason: Reason) -> String {
    format!("{target}: blocked, {reason}")
}

pub(crate) fn held(target: &str, reason: Reason) -> String {
    format!("{target}: held, {reason}")
}

/// One or more wakes that were held have reached `target`.
pub(crate) fn released(target: &str) -> String {
    format!("{target}: released")
}

/// A wake on an issue above the one that the step was taken on.
pub(crate) fn above(wake: impl std::fmt::Display) -> String {
    format!("above, {wake}")
}

/// The last step woke these, in this order, and nobody else. Returns the situation, to go on from.
#[track_caller]
#[expect(clippy::needless_pass_by_value, reason = "tests write the outcome in place")]
pub(crate) fn check<const N: usize>(situation: Situation, wakes: [String; N]) -> Situation {
    assert_eq!(situation.wakes, wakes);
    situation
}

pub(crate) fn allow_list(entries: &[(&str, bool)]) -> Option<AllowList> {
    Some(
        AllowList::new(
            entries.iter().map(|&(pattern, allowed)| (pattern.to_owned(), allowed)).collect(),
        )
        .unwrap(),
    )
}

impl Situation {
    pub(crate) fn by(self, name: &str) -> Self {
        Self { author: Some(id(name)), ..self }
    }

    pub(crate) fn by_squadpost(self) -> Self {
        Self { author: None, ..self }
    }

    pub(crate) fn on(self, number: u64) -> Self {
        Self { here: issue_id(number), ..self }
    }

    pub(crate) fn with_settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    pub(crate) fn with_actor(mut self, name: &str, change: impl FnOnce(&mut Actor)) -> Self {
        let mut actor = self.actor(name).clone();
        change(&mut actor);
        self.directory.insert(Party::Actor(actor));
        self
    }

    pub(crate) fn with_rosters_unreadable(self) -> Self {
        Self { roster_unreadable: true, ..self }
    }

    pub(crate) fn actor(&self, name: &str) -> &Actor {
        self.directory.actor(id::<ActorId>(name)).unwrap()
    }

    pub(crate) fn thread(&self) -> &Thread {
        &self.threads[&self.here]
    }

    pub(crate) fn issue(&self, number: u64) -> &Thread {
        &self.threads[&issue_id(number)]
    }

    pub(crate) fn progress(&self) -> Progress {
        self.thread().progress()
    }

    pub(crate) fn last_comment(&self) -> &Comment {
        self.comments.iter().rfind(|comment| comment.thread == self.here).unwrap()
    }

    /// The agent's newest in the thread.
    pub(crate) fn task_of(&self, agent: &str) -> &Task {
        self.tasks.iter().rfind(|it| (it.agent, it.thread) == (id(agent), self.here)).unwrap()
    }

    /// The issue and the agent of the oldest task that is queued.
    pub(crate) fn next_task(&self) -> Option<(u64, String)> {
        let task = self.tasks.iter().find(|task| task.awaits_claim())?;
        Some((self.threads[&task.thread].number()?, name(task.agent)))
    }

    /// The author's task in the thread that is in `state`.
    fn own_task(&self, state: TaskState) -> Option<&Task> {
        self.tasks.iter().find(|it| {
            Some(it.agent) == self.author && it.thread == self.here && it.state() == state
        })
    }

    fn enter(mut self, subject: Subject) -> Self {
        self.here = issue_id(self.threads.len() as u64 + 1);
        self.threads.insert(self.here, Thread::new(self.here, subject));
        self
    }

    pub(crate) fn step(self, decide: impl FnOnce(&mut Plan, &Context<'_>)) -> Self {
        let task = self.own_task(TaskState::Running).cloned();
        self.step_in(task.as_ref(), decide)
    }

    fn followed_gates(&self, working_in: Option<ThreadId>) -> Vec<Gate> {
        let Some((author, thread)) = self.author.zip(working_in) else { return Vec::new() };
        let own = self.threads[&thread].gate().filter(|_| thread != self.here);
        self.threads[&thread].ledger.gates_on(author).chain(own).cloned().collect()
    }

    /// Makes a plan as the author acting in `task`, and carries it out.
    fn step_in(
        mut self,
        task: Option<&Task>,
        decide: impl FnOnce(&mut Plan, &Context<'_>),
    ) -> Self {
        let is_running =
            |it: &&Task| Some(it.agent) == self.author && it.state() == TaskState::Running;
        let elsewhere = self.tasks.iter().filter(is_running);
        let elsewhere = elsewhere.max_by_key(|it| Some(it.thread) == self.thread().above());
        let running = task.or(elsewhere).map(Task::as_running);
        let author = self.author.and_then(|id| self.directory.actor(id));
        let followed_gates = self.followed_gates(running.map(|it| it.thread));
        let context = Context {
            now: Timestamp::default(),
            random: [0; 16],
            settings: &self.settings,
            admins: &[id("owner")],
            directory: &self.directory,
            author: author.map_or(Author::Squadpost, Author::Actor),
            task,
            running,
            acting_on: running.map(|it| it.chain),
            roster_unreadable: self.roster_unreadable,
            followed_gates: &followed_gates,
            is_after_origin: false,
        };
        let above = self.thread().above().map(|id| self.threads[&id].with_ancestors());
        let others: BTreeSet<_> = above.iter().flatten().chain(self.thread().ancestors()).collect();
        let others: Vec<_> = others.into_iter().map(|id| self.threads[id].clone()).collect();
        let mut plan = Plan::new(self.thread(), &others);
        decide(&mut plan, &context);
        plan.conclude(&context);
        self.carry_out(&plan);
        self
    }
}
