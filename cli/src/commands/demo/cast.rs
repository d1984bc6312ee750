//! Those who act in the demo, and the narrator who prints what came of it.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use squadpost_client::{Action, Answer, Client};
use squadpost_domain::IssueRef;
use squadpost_domain::mention::Scan;
use squadpost_render as render;
use squadpost_render::notices;
use squadpost_wire::{Claim, Claimed, Comment, NewComment, Poll, Polled, Report};

use crate::terminal;

pub(super) const WAIT: u64 = 20;

/// Tells the story. Every outcome that it prints is the service's own answer.
pub(super) struct Narrator {
    pub(super) json: bool,
}

impl Narrator {
    pub(super) fn say(&self, text: &str) -> Result<()> {
        if self.json { Ok(()) } else { terminal::print(text) }
    }

    pub(super) fn show<T>(
        &self,
        step: &str,
        answer: Answer<T>,
        render: impl FnOnce(&T) -> String,
    ) -> Result<T> {
        let outcome =
            if self.json { serde_json::to_string(&answer.raw()?)? } else { render(&answer.value) };
        self.relay(step, &outcome).map(|()| answer.value)
    }

    /// With `--json`, the `outcome` is JSON.
    pub(super) fn relay(&self, step: &str, outcome: &str) -> Result<()> {
        if self.json {
            let answer: Value = serde_json::from_str(outcome)?;
            terminal::print_json(&json!({"step": step, "answer": answer}).to_string())
        } else {
            terminal::print(&render::join([format!("  {step}"), render::indent(outcome)], "\n"))
        }
    }
}

pub(super) struct Participant {
    pub(super) name: &'static str,
    pub(super) client: Client,
}

impl Participant {
    pub(super) fn say(&self, narrator: &Narrator, issue: IssueRef, body: &str) -> Result<Comment> {
        let new = NewComment { body: body.into(), ..NewComment::default() };
        let step = format!("{}: \"{body}\"", self.name);
        narrator.show(&step, self.client.comment(issue, &new)?, |comment: &Comment| {
            render::receipts(&comment.receipts, &comment.warnings)
        })
    }

    pub(super) fn read_inbox(&self, narrator: &Narrator, wait: u64) -> Result<()> {
        let poll = Poll { wait: Some(wait), ..Poll::default() };
        let answer = self.client.poll(&poll)?;
        let page =
            narrator.show(&format!("{} reads its inbox", self.name), answer, |page: &Polled| {
                let messages = page.messages.iter().map(|message| {
                    format!(
                        "from {} via {}: {}",
                        message.from.name,
                        message.via,
                        Scan::new(&message.body).links().with_labels()
                    )
                });
                let nothing = render::flags([(page.messages.is_empty(), "No new messages.")]);
                render::join([notices(page), nothing].into_iter().chain(messages), "\n")
            })?;
        self.client.acknowledge(&page.cursor)?;
        Ok(())
    }

    pub(super) fn claim(&self) -> Result<Claimed> {
        let claim = Claim { wait: Some(WAIT), ..Claim::default() };
        self.client.claim(&claim)?.value.with_context(|| format!("{} got no task", self.name))
    }

    pub(super) fn end_run(&self, claimed: Claimed) -> Result<()> {
        let report = Report { lease: claimed.lease, ..Report::default() };
        self.client.report(claimed.task.id, Action::Complete, &report)?;
        Ok(())
    }
}
