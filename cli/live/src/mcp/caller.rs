//! Who calls, and the tools that post and read.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use squadpost_client::{Answer, Client};
use squadpost_domain::{ActorKind, IssueStatus};
use squadpost_local::tokens;
use squadpost_wire::{IssueQuery, NewComment, NewIssue, NewMessage, PageQuery};

use super::arguments;
use crate::agents;
use crate::choice::{Acting, Choice};
use crate::reader;
use crate::session::{self, SessionRecord};
use crate::tasks::Work;

pub(super) const PAGE: usize = 50;

#[derive(Debug)]
pub(super) struct Caller {
    pub(super) acting: Acting,
    pub(super) client: Client,
    pub(super) sessions: Vec<SessionRecord>,
    /// `None` for one who cannot claim: a human, or a run with its task's token.
    pub(super) own_work: Option<Arc<Mutex<Work>>>,
}

impl Caller {
    pub(super) fn find(choice: &Choice, work: Arc<Mutex<Work>>) -> Result<Self> {
        let sessions = session::around_process();
        let acting = choice.short_of_the_owner(|| sessions.clone())?.context(
            "no agent has joined in this folder; ask your user to run `squadpost join NAME` there",
        )?;
        let client = acting.client()?;
        let mut own_work = Some(work);
        if matches!(acting, Acting::Variables(_)) {
            let me = client.me()?.value;
            // It is easily left exported in the shell that starts a runtime.
            ensure!(
                !me.actor.admin,
                "SQUADPOST_TOKEN is an admin's, which a model never acts with; ask your user to \
                 unset it and run `squadpost join NAME`"
            );
            own_work.take_if(|_| me.actor.kind != ActorKind::Agent || me.task_id.is_some());
        }
        Ok(Self { sessions: reader::own_sessions(&client, sessions), acting, client, own_work })
    }

    pub(super) fn send(&self, new: arguments::Send) -> Result<Value> {
        let arguments::Send { to, channel, body, ask, options } = new;
        let new = NewMessage { to, channel, body, ask, options, ..NewMessage::default() };
        posted(&self.client.send_message(&new)?, new.options.iter().chain([&new.body]))
    }

    pub(super) fn comment(&self, new: arguments::Comment) -> Result<Value> {
        let arguments::Comment { issue, body, reply_to, note, wait_for_all } = new;
        let reply_to = reply_to.map(|comment| id("reply_to", &comment)).transpose()?;
        let new = NewComment { body, reply_to, note, wait_for_all, ..NewComment::default() };
        posted(&self.client.comment(issue, &new)?, [&new.body])
    }

    pub(super) fn ask(&self, new: arguments::Ask) -> Result<Value> {
        let arguments::Ask { issue, body, options } = new;
        let new = NewComment { body, options, ask: true, ..NewComment::default() };
        posted(&self.client.comment(issue, &new)?, new.options.iter().chain([&new.body]))
    }

    pub(super) fn open_issue(&self, new: arguments::OpenIssue) -> Result<Value> {
        let arguments::OpenIssue { title, body, assignee, parent, wait_for_all, after } = new;
        let new =
            NewIssue { title, body, assignee, parent, after, wait_for_all, ..NewIssue::default() };
        posted(&self.client.create_issue(&new)?, new.body.iter().chain([&new.title]))
    }

    pub(super) fn read_issue(&self, wanted: arguments::ReadIssue) -> Result<Value> {
        let range = one_page(wanted.cursor);
        let Some(issue) = wanted.issue else {
            let open = IssueQuery { status: Some(IssueStatus::Open), ..IssueQuery::default() };
            return Ok(self.client.issues(&open, range)?.raw()?);
        };
        let page = self.client.issue_comments(issue, range)?.raw()?;
        let issue = self.client.issue(issue)?.raw()?;
        Ok(json!({"issue": issue, "comments": page["items"], "next": page["next"]}))
    }

    pub(super) fn agents(&self, wanted: arguments::Agents) -> Result<Value> {
        let range = one_page(wanted.cursor);
        let page =
            agents::list(&self.client, wanted.all, wanted.reachable, &self.sessions, range)?.value;
        let brief = |agent: &squadpost_wire::Actor| {
            json!({
                "id": agent.id, "name": agent.name, "mention": agent.mention,
                "description": agent.description, "paused": agent.paused, "archived": agent.archived,
            })
        };
        let items: Vec<_> = page.items.iter().map(brief).collect();
        Ok(json!({"items": items, "scope": page.scope, "next": page.next}))
    }
}

/// The model has just written the body, and need not pay to read it again.
fn posted<'a, T>(answer: &Answer<T>, texts: impl IntoIterator<Item = &'a String>) -> Result<Value> {
    let mut answer = answer.raw()?;
    answer.as_object_mut().map(|fields| fields.shift_remove("body"));
    Ok(warning_of_tokens(answer, texts))
}

/// The `answer` to a post, with a warning if one of its `texts` holds a token.
pub(super) fn warning_of_tokens<'a>(
    mut answer: Value,
    texts: impl IntoIterator<Item = &'a String>,
) -> Value {
    if let Some(warning) = tokens::warning(texts) {
        answer["token_warning"] = warning.into();
    }
    answer
}

pub(super) fn one_page(cursor: Option<String>) -> PageQuery {
    PageQuery { limit: Some(PAGE), cursor }
}

pub(super) fn id<T: From<uuid::Uuid>>(field: &str, text: &str) -> Result<T> {
    let id = text.trim().parse::<uuid::Uuid>();
    id.map(T::from).map_err(|_| anyhow!("`{field}` must be a whole id, which is a UUID"))
}
