//! The tasks that a live agent holds, from the claim to the last part of the briefing.

mod finish;
mod terms;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use squadpost_client::{Client, Error, Look};
use squadpost_domain::run::{Session, Usage};
use squadpost_domain::{Interface, TaskId, Timestamp};
use squadpost_render as render;
use squadpost_wire::{Claim, Claimed, Message};

pub(crate) use self::finish::Ending;
pub(crate) use self::terms::{Answering, Terms, interface_of};
use crate::{clock, parts};

/// Between two empty claims. A resume, or the end of what a task waits for, brings no mail.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// The pause grows from this while a task that mail has announced cannot be claimed.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// Stands for the runtime in a reported session, so that no runner tries to resume it.
const LIVE_RUNTIME: &str = "live";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Work {
    tasks: Vec<HeldTask>,
    /// When the next claim is worth a request. `None` is at once.
    claim_at: Option<Timestamp>,
    /// Whether that claim is only for what no mail announces, which a push does.
    is_claim_routine: bool,
    /// When mail last announced a task, until a claim has brought one.
    announced_at: Option<Timestamp>,
    /// In words, if a budget left the last claim empty.
    pub(crate) over_budget: Option<String>,
    /// Names what the model remembers, so that it is briefed only on what is new.
    context: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct HeldTask {
    id: TaskId,
    lease: String,
    renewed_at: Timestamp,
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// The model has yet to get this much of the briefing.
    Unread {
        text: String,
        is_begun: bool,
        has_woken: bool,
    },
    /// A watcher has printed it during a turn, which may end before the model is given it.
    Printed,
    Working,
    /// The service has yet to hear of it.
    Ended(Ending),
}

/// A briefing, or as much of it as there is room for.
#[derive(Clone, Debug, Serialize)]
pub struct Briefing {
    #[serde(rename = "id")]
    pub task: TaskId,
    pub lease: String,
    #[serde(rename = "briefing")]
    pub text: String,
    #[serde(skip)]
    rest: String,
}

impl Briefing {
    pub(crate) fn has_more(&self) -> bool {
        !self.rest.is_empty()
    }
}

impl Work {
    /// Says whether any of `messages` stands for a task, which makes a claim due.
    pub(crate) fn notice(&mut self, messages: &[Message]) -> bool {
        let has_task = messages.iter().any(|message| message.has_task);
        if has_task {
            (self.claim_at, self.announced_at) = (None, Some(clock::now()));
        }
        has_task
    }

    pub(crate) fn claim_in(&mut self, pause: Duration) {
        self.claim_at = (!pause.is_zero()).then(|| clock::now() + pause);
        self.is_claim_routine = false;
    }

    /// How a look ends that has found nothing. A task in hand takes more looks than are pushed.
    pub(crate) fn nothing_new<T>(&self, client: &Client) -> Look<T> {
        match self.seconds_until_claim() {
            seconds if seconds == 0 || !self.is_empty() => Look::Nothing,
            seconds => {
                Look::idle(client, (!self.is_claim_routine).then_some(Duration::from_secs(seconds)))
            }
        }
    }

    pub(crate) fn seconds_until_claim(&self) -> u64 {
        let left = |at: Timestamp| at.millis().saturating_sub(clock::now().millis());
        self.claim_at.map_or(0, left).div_ceil(1_000)
    }

    /// The task that the model is at, or is about to be given.
    pub(crate) fn current(&self) -> Option<TaskId> {
        self.tasks.iter().rfind(|task| !matches!(task.stage, Stage::Ended(_))).map(|task| task.id)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub(crate) fn lease(&self, id: TaskId) -> Option<&str> {
        self.tasks.iter().find(|task| task.id == id).map(|task| &*task.lease)
    }

    pub(crate) fn forget(&mut self, id: TaskId) {
        self.tasks.retain(|task| task.id != id);
    }

    /// The model has lost its earlier briefings, or never had any.
    pub(crate) fn start_context(&mut self) {
        self.context = Some(uuid::Uuid::new_v4().to_string());
    }

    /// Claims the agent's next task, unless that is not due or a briefing is still unread.
    pub(crate) fn claim_if_due(&mut self, client: &Client, terms: Terms) -> Result<(), Error> {
        if self.seconds_until_claim() == 0
            && !self.has_unread()
            && let Some(claimed) = self.claim(client, terms, None)?
        {
            let text = terms.frame(&claimed, render::safe(self.briefing_of(&claimed)).trim_end());
            self.enter(claimed.task.id, Stage::Unread { text, is_begun: false, has_woken: false });
        }
        Ok(())
    }

    /// For a caller that shows the briefing itself.
    pub(crate) fn claim(
        &mut self,
        client: &Client,
        terms: Terms,
        task_id: Option<TaskId>,
    ) -> Result<Option<Claimed>, Error> {
        let answer = client.claim(&Claim {
            wait: None,
            lease_seconds: Some(terms.lease.as_secs()),
            task_id,
            messages: true,
            interface: Some(terms.interface),
        })?;
        let now = clock::now();
        self.over_budget = answer.cause.as_ref().filter(|it| it.code == "budget").map(render::held);
        if let Some(Claimed { task, lease, .. }) = &answer.value {
            self.forget(task.id);
            let (id, lease) = (task.id, lease.clone());
            self.tasks.push(HeldTask { id, lease, renewed_at: now, stage: Stage::Working });
            (self.claim_at, self.announced_at) = (None, None);
        } else if task_id.is_none() {
            let pause = self.announced_at.map_or(LONGEST_PAUSE, |at| now.since(at));
            let pause = pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            self.claim_in(answer.retry_after.map_or(pause, |said| said.min(pause)));
            self.is_claim_routine = pause == LONGEST_PAUSE && answer.retry_after.is_none();
        }
        Ok(answer.value)
    }

    pub(crate) fn has_unread(&self) -> bool {
        self.tasks.iter().any(|task| matches!(task.stage, Stage::Unread { .. }))
    }

    /// What is unread, within `room` bytes. It comes again until it has been [`shown`](Self::shown).
    pub(crate) fn briefing(&self, room: usize, interface: Interface) -> Option<Briefing> {
        self.tasks.iter().find_map(|task| {
            let Stage::Unread { text, .. } = &task.stage else { return None };
            let (text, rest) = parts::split_briefing(text, room, interface);
            Some(Briefing { task: task.id, lease: task.lease.clone(), text, rest })
        })
    }

    /// `is_in_context` is false if the model is given it only after the running turn's next step.
    pub(crate) fn shown(&mut self, briefing: &Briefing, is_in_context: bool) {
        let stage = if briefing.has_more() {
            Stage::Unread { text: briefing.rest.clone(), is_begun: true, has_woken: false }
        } else if is_in_context {
            Stage::Working
        } else {
            Stage::Printed
        };
        self.enter(briefing.task, stage);
    }

    /// The model is about to get what a watcher has printed.
    pub(crate) fn catch_up(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| task.stage == Stage::Printed) {
            task.stage = Stage::Working;
        }
    }

    /// True once for each unread briefing: if the hooks cannot deliver it, waking again would burn
    /// turns all night.
    pub(crate) fn wakes(&mut self) -> bool {
        self.tasks.iter_mut().any(|task| match &mut task.stage {
            Stage::Unread { has_woken, .. } => !std::mem::replace(has_woken, true),
            _ => false,
        })
    }

    fn enter(&mut self, id: TaskId, stage: Stage) {
        if let Some(task) = self.tasks.iter_mut().find(|task| task.id == id) {
            task.stage = stage;
        }
    }

    fn session(&self) -> Option<Session> {
        let id = self.context.clone()?;
        Some(Session { runtime: LIVE_RUNTIME.into(), id, totals: Usage::default() })
    }

    fn briefing_of<'a>(&self, claimed: &'a Claimed) -> &'a str {
        match &claimed.resume {
            Some(resume) if Some(&resume.session) == self.session().as_ref() => &resume.briefing,
            _ => &claimed.briefing,
        }
    }
}
