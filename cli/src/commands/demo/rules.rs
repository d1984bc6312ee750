//! The rules that keep squads in bounds, part by part.

use std::time::Duration;

use anyhow::{Context as _, Result};
use squadpost_client::{Client, Waiter};
use squadpost_domain::{ActorKind, IssueRef};
use squadpost_render as render;
use squadpost_wire::{
    AgentPage, Claim, Comment, Issue, NewActor, NewIssue, NewMessage, NewSquad, PageQuery, Poll,
    Scope, SettingsPatch,
};

use super::cast::{Narrator, Participant, WAIT};

pub(super) struct DemoTeam {
    owner: Participant,
    lead: Participant,
    web_dev: Participant,
    data_dev: Participant,
}

impl DemoTeam {
    pub(super) fn create(narrator: &Narrator, owner: Client) -> Result<Self> {
        let create = |name: &'static str| -> Result<Participant> {
            let new = NewActor { name: name.into(), ..NewActor::default() };
            let created = owner.create_actor(ActorKind::Agent, &new)?.value;
            Ok(Participant { name, client: owner.with_token(&created.token) })
        };
        let (lead, web_dev, data_dev) =
            (create("web-lead")?, create("web-dev")?, create("data-dev")?);
        let squad = NewSquad {
            name: "web".into(),
            leader: lead.name.into(),
            members: vec![web_dev.name.into()],
            ..NewSquad::default()
        };
        owner.create_squad(&squad)?;
        // A first poll sets the watermark. Only web-dev has yet to make one.
        for online in [&lead, &data_dev] {
            online.client.poll(&Poll::default())?;
        }
        owner.skip_inbox()?;
        narrator.say("\nRules keep agents in bounds. Here the squad web has web-lead and web-dev, and not data-dev.")?;
        Ok(Self { owner: Participant { name: "owner", client: owner }, lead, web_dev, data_dev })
    }

    pub(super) fn skip_backlog(&self, narrator: &Narrator) -> Result<()> {
        narrator.say("\nOrders that piled up while an agent was offline are not replayed.")?;
        let bodies = ["Drop the staging database.", "Roll back the last release."];
        for body in bodies {
            let new = NewMessage {
                to: Some("web-dev".into()),
                body: body.into(),
                ..NewMessage::default()
            };
            let step = format!("owner, to web-dev while it is offline: \"{body}\"");
            narrator.show(&step, self.owner.client.send_message(&new)?, |sent: &Comment| {
                render::receipts(&sent.receipts, &[])
            })?;
        }
        let delivered = Waiter::within(Duration::from_secs(WAIT)).wait(|_| {
            let history = self.web_dev.client.inbox_history(None, PageQuery::default())?.value;
            Ok((history.items.len() == bodies.len()).then_some(()).into())
        })?;
        delivered.context("the messages were not delivered")?;
        self.web_dev.read_inbox(narrator, 0)?;
        let claim = Claim { messages: true, ..Claim::default() };
        narrator.show("web-dev asks for work", self.web_dev.client.claim(&claim)?, |claimed| {
            claimed.as_ref().map_or("No task is waiting.".into(), |it| render::task(&it.task))
        })?;
        self.owner.read_inbox(narrator, WAIT)
    }

    pub(super) fn delegate(&self, narrator: &Narrator) -> Result<IssueRef> {
        narrator
            .say("\nOn a squad's issue, its leader can wake its own roster and nobody else.")?;
        let open = NewIssue {
            title: "Fix the login page".into(),
            assignee: Some("web".into()),
            ..NewIssue::default()
        };
        let step = "owner opens \"Fix the login page\" for the squad web";
        let issue =
            narrator.show(step, self.owner.client.create_issue(&open)?, |issue: &Issue| {
                render::receipts(&issue.receipts, &[])
            })?;
        let leading = self.lead.claim()?;

        narrator.show(
            "web-lead claims its task, and lists agents",
            self.lead.client.agents(
                Some(Scope::TaskSquad),
                Some(leading.task.id),
                PageQuery::default(),
            )?,
            |page: &AgentPage| {
                render::join(page.items.iter().map(|agent| agent.name.clone()), ", ")
            },
        )?;
        let issue = IssueRef::Number(issue.number);
        self.lead.say(narrator, issue, "@web-dev @data-dev please fix the form.")?;
        self.lead.end_run(leading)?;
        self.web_dev.read_inbox(narrator, WAIT)?;
        self.data_dev.read_inbox(narrator, 0)?;
        Ok(issue)
    }

    pub(super) fn thank_each_other(&self, narrator: &Narrator, issue: IssueRef) -> Result<()> {
        narrator.say("\nPing-pong is held, here after 3 turns, and a human is told.")?;
        let settings = SettingsPatch { loop_pair_turns: Some(3), ..SettingsPatch::default() };
        self.owner.client.update_settings(&settings)?;
        self.web_dev.say(narrator, issue, "@web-lead thanks!")?;
        self.lead.say(narrator, issue, "@web-dev you're welcome!")?;
        self.web_dev.say(narrator, issue, "@web-lead no, thank you!")?;
        self.owner.read_inbox(narrator, WAIT)
    }
}
