//! Turning what people do on the forge into orders, answers, notes and closings.

use std::collections::BTreeMap;
use std::time::Duration;

use squadpost_domain::code::PullHead;
use squadpost_domain::dispatch::Plan;
use squadpost_domain::{
    Actor, CommentId, IssueStatus, Party, PartyKind, Thread, ThreadId, Timestamp, limits,
};
use squadpost_engine::names::{self, Place};
use squadpost_engine::post::Post;
use squadpost_engine::{Error, Refusal};
use squadpost_store::records::{
    CodeRecord, ForgeActivity, ForgeIssue, ForgeLink, ForgeWatch, Workspace,
};
use squadpost_store::{Record, Unit};
use squadpost_wire::{NewComment, NewIssue};

use crate::api::{Activity, Deed, Issue, User};
use crate::error::{Result, Trouble};
use crate::pass::Pass;
use crate::{incoming, orders, outgoing};

const WORKERS: &[PartyKind] = &[PartyKind::Agent, PartyKind::Squad];
/// An order is itself a change to its issue, which may be dated this much later.
const SAME_MOMENT: Duration = Duration::from_secs(1);

/// What a writer's activity asks for.
enum Intent {
    Order(Vec<Party>),
    Answer(ThreadId, CommentId),
    Note,
}

/// One activity, and what is known of its surroundings.
struct Case<'a> {
    activity: &'a Activity,
    issue: &'a Issue,
    link: Option<ForgeLink>,
    /// By the forge's clock.
    read_at: Timestamp,
}

/// Who may write to the repository, as far as the forge has been asked, by their ids.
pub(crate) type Writers = BTreeMap<i64, bool>;

impl Pass<'_> {
    pub(crate) async fn take_activity(
        &self,
        issue: &Issue,
        since: Timestamp,
        read_at: Timestamp,
    ) -> Result<()> {
        let all = self.forge.activity(issue, since).await?;
        let (known, mut writers) = (self.unit(), Writers::new());
        known
            .load(all.iter().map(|it| ForgeActivity::at(self.id(it.key.clone()))).collect())
            .await?;
        for activity in &all {
            let key = &activity.key;
            if known.get::<ForgeActivity>(self.id(key.clone())).await?.is_some() {
                continue;
            }
            let case = Case { activity, issue, link: self.link_of(issue).await?, read_at };
            match self.take(&case, &mut writers).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(Trouble::Engine(Error::Refused { kind, detail, .. }))
                    if kind != Refusal::Unavailable =>
                {
                    let by = activity.by.as_ref().map_or("", |user| &user.login);
                    let (by, why) = (outgoing::inline(by), outgoing::inline(&detail));
                    self.say(
                        issue.number,
                        key,
                        &format!("**Squadpost has not taken this from {by}.** {why}"),
                    )
                    .await?;
                }
                Err(trouble) => return Err(trouble),
            }
            self.pass_over(key.clone()).await?;
        }
        Ok(())
    }

    async fn link_of(&self, issue: &Issue) -> Result<Option<ForgeLink>> {
        let unit = self.unit();
        let Some(known) = unit.get::<ForgeIssue>(self.id(issue.number)).await? else {
            return Ok(None);
        };
        Ok(Some(unit.require(self.id(known.thread)).await?))
    }

    /// Says whether it posted. A refusal is for the eyes of the one who acted.
    async fn take(&self, case: &Case<'_>, writers: &mut Writers) -> Result<bool> {
        let Case { activity, issue, link, .. } = case;
        let texts: Vec<&str> = match &activity.deed {
            Deed::Opened => issue.body.as_deref().into_iter().collect(),
            Deed::Said { words, .. } => words.iter().map(|words| words.text.as_str()).collect(),
            Deed::Labelled(_) => Vec::new(),
            Deed::Closed => {
                match link {
                    Some(link) if link.number == issue.number => {
                        self.set_status(link.thread, IssueStatus::Closed).await?;
                    }
                    Some(link) => self.take_merge(link, issue.number).await?,
                    None => {}
                }
                return Ok(false);
            }
        };
        let mut lines: Vec<_> = texts.iter().flat_map(|text| orders::in_text(text)).collect();
        if let Deed::Labelled(name) = &activity.deed {
            lines.push(name);
        }
        let is_note = link.is_some() && matches!(activity.deed, Deed::Said { .. });
        let is_own = texts.iter().any(|text| outgoing::is_marked(text));
        let user = activity.by.as_ref().filter(|_| !is_own && (is_note || !lines.is_empty()));
        let Some(user) = user else { return Ok(false) };
        if !self.is_writer(user, writers).await? {
            tracing::info!(
                activity = activity.key,
                user_id = user.id,
                "forge activity ignored: its author may not write"
            );
            return Ok(false);
        }

        let intent =
            if lines.is_empty() { Intent::Note } else { self.intent(case, &lines).await? };
        // Neither forge tells when a body was edited, or what it said before.
        if link.is_none()
            && issue.updated_at > activity.at + SAME_MOMENT
            && let Some(author) = &issue.user
            && !self.is_writer(author, writers).await?
        {
            return Err(refusal(
                "The issue changed before the order was read, and its author may have edited it. Read it again, and repeat the order.",
            ));
        }
        match self.post(case, user, &intent).await {
            // The note is on the forge still, and nobody waits for it.
            Err(Trouble::Engine(Error::Refused { kind, .. }))
                if lines.is_empty() && kind != Refusal::Unavailable =>
            {
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    pub(crate) async fn is_writer(&self, user: &User, writers: &mut Writers) -> Result<bool> {
        if let Some(&known) = writers.get(&user.id) {
            return Ok(known);
        }
        let may_write = !user.is_bot() && self.forge.may_write(user).await?;
        Ok(*writers.entry(user.id).or_insert(may_write))
    }

    /// `lines` are what follows each `/squadpost`.
    async fn intent(&self, case: &Case<'_>, lines: &[&str]) -> Result<Intent> {
        let (unit, activity) = (self.unit(), case.activity);
        if matches!(activity.deed, Deed::Said { is_edited: true, .. }) {
            return Err(refusal(
                "It was edited before it was read, and an edit wakes nobody. Write it again as a new comment.",
            ));
        }
        let max_age = unit.require::<Workspace>(()).await?.settings.max_age_seconds;
        let age = case.read_at.since(activity.at).as_secs();
        if max_age > 0 && age > max_age.into() {
            let hours = age / 3600;
            return Err(refusal(format!(
                "It was {hours} hours old when it was read, which is past the workspace's max_age_seconds. Repeat it if it still stands."
            )));
        }
        if lines.len() > limits::MENTIONS {
            return Err(refusal(format!(
                "One comment gives at most {} orders. Split it.",
                limits::MENTIONS
            )));
        }

        let (mut parties, mut unknown) = (Vec::new(), None);
        for line in lines {
            match named(&unit, line).await? {
                Some(party) => parties.push(party),
                None => unknown = unknown.or(Some(line.split_whitespace().next())),
            }
        }
        let Some(word) = unknown else { return Ok(Intent::Order(parties)) };
        if let Some((thread, question)) = case.link.as_ref().and_then(|link| link.asked)
            && parties.is_empty()
            && matches!(activity.deed, Deed::Said { .. })
        {
            let ledger = unit.require::<Thread>(thread).await?.ledger;
            if ledger.questions().any(|open| open.seq == question.seq()) {
                return Ok(Intent::Answer(thread, question));
            }
        }
        let word = word.ok_or_else(|| refusal("Name an agent or a squad after the command."))?;
        Ok(Intent::Order(vec![names::party(&unit, word, WORKERS, Place::Path).await?]))
    }

    async fn post(&self, case: &Case<'_>, user: &User, intent: &Intent) -> Result<()> {
        let Case { activity, issue, link, .. } = case;
        let human = self.human(user).await?;
        let parties = if let Intent::Order(parties) = intent { &parties[..] } else { &[] };
        let body = incoming::comment(activity, parties);
        let Some(link) = link else {
            let pull =
                if issue.is_pull() { Some(self.forge.pull(issue.number).await?) } else { None };
            let new = NewIssue {
                title: incoming::title(issue),
                body: Some(incoming::opening(&body, issue, pull.as_ref())),
                assignee: parties.first().map(|party| party.id().to_string()),
                ..NewIssue::default()
            };
            return self
                .commit(case, &human, intent, Post::issue(&new), pull.map(Into::into))
                .await;
        };
        let (thread, new) = match *intent {
            Intent::Order(_) => {
                self.set_status(link.thread, IssueStatus::Open).await?;
                (link.thread, NewComment::default())
            }
            Intent::Answer(thread, question) => {
                (thread, NewComment { reply_to: Some(question), ..NewComment::default() })
            }
            Intent::Note => (link.thread, NewComment { note: true, ..NewComment::default() }),
        };
        let new = NewComment { body, ..new };
        self.commit(case, &human, intent, Post::comment(thread.into(), &new), None).await
    }

    /// The activity is recorded in the post's own transaction, so it is never posted twice.
    async fn commit(
        &self,
        case: &Case<'_>,
        human: &Actor,
        intent: &Intent,
        post: Post<'_>,
        pull: Option<PullHead>,
    ) -> Result<()> {
        let (key, number) = (&case.activity.key, case.issue.number);
        let attempt = || async {
            let unit = self.unit();
            if unit.get::<ForgeActivity>(self.id(key.clone())).await?.is_some() {
                return Ok(());
            }
            let stage = |plan: &Plan| {
                unit.put(&ForgeActivity {
                    repository: self.key(),
                    key: key.clone(),
                    expires_at: None,
                });
                if case.link.is_none() {
                    let new = CodeRecord::new(plan.thread.id);
                    unit.put(&CodeRecord { pull: pull.clone(), is_on_forge: true, ..new });
                }
                if let Intent::Note = intent {
                    return;
                }
                let mut link = case.link.clone().unwrap_or_else(|| {
                    unit.put(&ForgeIssue {
                        repository: self.key(),
                        number,
                        thread: plan.thread.id,
                    });
                    ForgeLink::new(self.key(), plan.thread.id, number)
                });
                if let (Intent::Order(_), Some(order)) = (intent, plan.comments.first()) {
                    (link.order, link.mender) = (order.seq(), None);
                }
                link.reply_on = number;
                link.humans.insert(human.id);
                unit.overwrite(&link);
                unit.overwrite(&ForgeWatch { repository: self.key(), thread: link.thread });
            };
            self.engine.post_within(&unit, human, post, stage).await.map(drop)
        };
        Ok(self.engine.retry(attempt).await?)
    }

    async fn set_status(&self, thread: ThreadId, status: IssueStatus) -> Result<()> {
        Ok(self
            .engine
            .change_thread(self.workspace, thread, &|plan, context| {
                plan.set_status(context, status)
            })
            .await?)
    }
}

/// The agent or squad with whose name `line` starts.
async fn named(unit: &Unit, line: &str) -> Result<Option<Party>> {
    let possible = orders::possible_names(line);
    names::preload(unit, &possible).await?;
    for name in &possible {
        if let Some(party) =
            names::resolve(unit, name).await?.filter(|it| WORKERS.contains(&it.kind()))
        {
            return Ok(Some(party));
        }
    }
    Ok(None)
}

fn refusal(detail: impl Into<String>) -> Trouble {
    Refusal::Invalid.error("order_refused", detail).into()
}
