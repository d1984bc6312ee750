//! The tools that bring mail and tasks, and end tasks.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use squadpost_domain::{Interface, TaskId, TaskState, text};
use squadpost_local::credentials::TASK_ID;
use squadpost_wire::{GiveUp, Message, PageQuery, Poll, Report, TaskQuery};

use super::arguments::{self, Action};
use super::caller::{Caller, PAGE, id, one_page, warning_of_tokens};
use crate::digest;
use crate::reader::{self, Briefing, Keeper, Reader};
use crate::tasks::{Answering, Terms};

/// Runtimes give up on a tool after a minute.
const WAIT_SECONDS: u64 = 50;
/// Runtimes cut a tool's result, and what is cut would have been acknowledged unread.
const MAIL_BYTES: usize = 8_000;
const UNFINISHED: &str = "You still hold this task. Further messages in its thread wait until you \
                          end it, as with the `task` tool's `complete`.";

impl Caller {
    pub(super) fn inbox(
        &self,
        wanted: &arguments::Inbox,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<Value> {
        if let Some(seq) = wanted.show {
            let one = PageQuery { limit: Some(1), cursor: None };
            let page = self.client.inbox_history(Some(seq.saturating_sub(1)), one)?.value;
            let message = page.items.iter().find(|message| message.seq == seq);
            let message =
                message.context("there is no such message; `history_after` lists them")?;
            return Ok(json!({"messages": [shown(message)], "more": false}));
        }
        if let Some(after) = wanted.history_after {
            let page = self.client.inbox_history(Some(after), one_page(None))?.value;
            let messages = fitting(&page.items, 0);
            let more = page.next.is_some() || messages.len() < page.items.len();
            return Ok(json!({"messages": messages, "more": more}));
        }

        let (mut skipped, mut reset) = (0, false);
        let timeout = Duration::from_secs(wanted.wait.min(WAIT_SECONDS));
        let poll = Poll { limit: Some(PAGE), ..Poll::default() };
        let (reader, mail) = Reader::wait(
            || self.reader(),
            timeout,
            &poll,
            is_cancelled,
            |page| {
                (skipped, reset) = (skipped + page.value.skipped, reset || page.value.reset);
                Ok(())
            },
        )?;
        let mut answer = json!({"messages": [], "more": false, "skipped": skipped, "reset": reset});
        let Some(mut mail) = mail else {
            if let Some((_, task)) = self.holding(None)? {
                answer["unfinished"] = json!({"id": task, "advice": UNFINISHED});
            }
            if let Some(why) = reader.over_budget()? {
                answer["over_budget"] = why.into();
            }
            return Ok(answer);
        };
        let taken = mail.briefing.as_ref().map_or(0, |briefing| json!(briefing).to_string().len());
        let messages = fitting(&mail.page.messages, taken);
        mail.keep(messages.len());
        // If this fails the mail comes again, which is better than not at all.
        let _ = reader.acknowledge(&mail);
        answer["messages"] = messages.into();
        answer["more"] = (mail.page.more || mail.briefing.iter().any(Briefing::has_more)).into();
        answer["task"] = json!(mail.briefing);
        Ok(answer)
    }

    pub(super) fn task(&self, wanted: arguments::Task) -> Result<Value> {
        let task = wanted.task.map(|task| id("task", &task)).transpose()?;
        let action = match wanted.action {
            Action::List => return self.open_tasks(),
            Action::Claim => return self.claim(task),
            Action::GiveUp => return self.give_up(task, wanted.result),
            Action::Heartbeat => squadpost_client::Action::Heartbeat,
            Action::Complete => squadpost_client::Action::Complete,
            Action::Fail => squadpost_client::Action::Fail,
            Action::HandBack => squadpost_client::Action::HandBack,
        };
        let (keeper, task) = match self.holding(task)? {
            Some(held) => held,
            None => (Keeper::Nobody, task.context("`task` is missing; give the task's id")?),
        };
        let held = keeper.change(|work, _| work.lease(task).map(str::to_owned))?.flatten();
        let lease = wanted.lease.or(held);
        let lease = lease.context("`lease` is missing; give the one that came with the task")?;
        let report = Report { lease, result: wanted.result, ..Report::default() };
        let answer = self.client.report(task, action, &report)?.value;
        // Or the turn's end would complete a task that the model has given up.
        if action != squadpost_client::Action::Heartbeat {
            keeper.change(|work, _| work.forget(task))?;
        }
        Ok(warning_of_tokens(json!(answer), &report.result))
    }

    fn give_up(&self, task: Option<TaskId>, reason: Option<String>) -> Result<Value> {
        let reason = reason.context("`result` is missing; say why it cannot be done")?;
        let of_run = || std::env::var(TASK_ID).ok()?.parse().ok();
        let task = task.or(self.holding(None)?.map(|(_, held)| held)).or_else(of_run);
        let task = task.context("`task` is missing; give the task's id")?;
        Ok(json!(self.client.give_up(task, &GiveUp { reason })?.value))
    }

    fn open_tasks(&self) -> Result<Value> {
        let agent = Some(self.client.me()?.value.actor.id.to_string());
        let query = TaskQuery { agent, messages: true, ..TaskQuery::default() };
        let mut items = Vec::<Value>::new();
        for state in [TaskState::Running, TaskState::Queued] {
            let query = TaskQuery { state: Some(state), ..query.clone() };
            let page = self.client.tasks(&query, PageQuery::default())?.raw()?;
            items.extend(page["items"].as_array().into_iter().flatten().cloned());
        }
        let more = items.len() > PAGE;
        items.truncate(PAGE);
        Ok(json!({"items": items, "more": more}))
    }

    fn claim(&self, task: Option<TaskId>) -> Result<Value> {
        ensure!(self.own_work.is_some(), "only an agent's own token can claim a task");
        let reader = self.reader()?;
        let Some(claimed) = reader.claim(task)? else {
            return Ok(match reader.over_budget()? {
                Some(why) => json!({"task": null, "over_budget": why}),
                None => json!({"task": null}),
            });
        };
        // No token may reach a model, and the briefing quotes the comments already.
        let mut shown = json!(claimed.task);
        (shown["lease"], shown["briefing"]) = (claimed.lease.into(), claimed.briefing.into());
        Ok(json!({"task": shown}))
    }

    /// Who holds the `wanted` task, or without one the task that was given last.
    fn holding(&self, wanted: Option<TaskId>) -> Result<Option<(Keeper, TaskId)>> {
        let sessions = self.sessions.iter().map(|it| Keeper::session(it.clone(), Interface::Mcp));
        for keeper in sessions.chain([self.own_keeper()]) {
            let held = keeper.change(|work, _| {
                wanted.or_else(|| work.current()).filter(|&task| work.lease(task).is_some())
            })?;
            if let Some(task) = held.flatten() {
                return Ok(Some((keeper, task)));
            }
        }
        Ok(None)
    }

    /// Refuses if another session has the seat, and with it the agent's mail and tasks.
    fn reader(&self) -> Result<Reader> {
        let session = reader::seated_session(&self.acting, &self.client, self.sessions.clone())?;
        let in_session = session.map(|record| Keeper::session(record, Interface::Mcp));
        Reader::new(&self.client, in_session.unwrap_or_else(|| self.own_keeper()))
    }

    fn own_keeper(&self) -> Keeper {
        let terms = Terms::new(Interface::Mcp, Answering::Completes);
        self.own_work.clone().map_or(Keeper::Nobody, |work| Keeper::Process(work, terms))
    }
}

fn shown(message: &Message) -> Value {
    let mut shown = json!(message);
    shown.as_object_mut().map(|fields| fields.shift_remove("cursor"));
    shown
}

/// As many messages as a runtime will pass on whole after `taken` bytes. What comes first always
/// fits: if need be, it is cut.
fn fitting(messages: &[Message], mut taken: usize) -> Vec<Value> {
    let mut fitting = Vec::new();
    for message in messages {
        let (mut shown, mut body, is_first) = (shown(message), message.body.as_str(), taken == 0);
        while is_first && shown.to_string().len() > MAIL_BYTES && !body.is_empty() {
            body = text::head(body, body.len().min(MAIL_BYTES) * 9 / 10);
            shown["body"] = body.into();
            shown["cut"] = digest::how_to_read(message.seq, Interface::Mcp).into();
        }
        taken += shown.to_string().len();
        if taken > MAIL_BYTES && !is_first {
            break;
        }
        fitting.push(shown);
    }
    fitting
}
