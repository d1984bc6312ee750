//! Issues, comments and messages.

use futures_util::future::{join, join_all};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use squadpost_domain::{Status, ThreadId};
use squadpost_wire as wire;

use crate::client::{Answer, Call};
use crate::model::Log;
use crate::team::{GUEST, Lease, OWNER, SQUADS, Team, VAULT, some_budget};

const BLOCKED_ASSIGNMENT: &[&str] = &["outside_squad", "not_allowed", "archived"];
/// Fewer than the issues that one counts towards.
const DEEPEST: usize = 4;

/// A body with a mark that no other has.
pub(super) struct Text {
    mark: u64,
    pub(super) body: String,
    /// Indexes into the members.
    mentioned: Vec<usize>,
}

impl Text {
    pub(super) fn new(team: &Team) -> Self {
        let count = team.world.pick(&[0, 0, 0, 1, 1, 1, 2, 4]);
        Self::to(team, (0..count).map(|_| team.somebody()).collect())
    }

    pub(super) fn to(team: &Team, mentioned: Vec<usize>) -> Self {
        let world = &team.world;
        team.notes().posts += 1;
        let mark = team.notes().posts;
        let mut body = format!("#{mark}#");
        let squad = world.chance(0.05).then(|| world.pick(&SQUADS));
        for name in mentioned.iter().map(|&index| team.members[index].name).chain(squad) {
            body += &format!(" @{name}.");
        }
        if world.chance(0.03) {
            body += &"\n\nThis is too long to be copied into an inbox.".repeat(50);
        }
        Self { mark, body, mentioned }
    }

    /// What a 201 says is stored, with a receipt for everybody whom the body wakes.
    fn check_accepted(&self, team: &Team, thread: ThreadId, receipts: &[wire::Receipt]) {
        let (model, mark) = (team.model(), self.mark);
        let stored = model.post(mark).unwrap_or_else(|| panic!("lost: post {mark} was accepted"));
        let told = receipts.iter().map(|it| (it.target.id.0, it.status == Status::Blocked));
        let kept = stored.decisions.iter().map(|it| (it.target.0, it.verdict.is_blocked()));
        assert!(stored.thread == thread && told.eq(kept), "receipts: post {mark} is {stored:?}");
    }

    fn check_everybody_has_a_receipt(&self, team: &Team, receipts: &[wire::Receipt]) {
        for member in self.mentioned.iter().map(|&index| &team.members[index]) {
            let has_one = receipts.iter().any(|receipt| receipt.target.id.0 == member.id.0)
                || team.model().is_passed_up(self.mark, member.id);
            assert!(has_one, "receipts: post {} has none for {}", self.mark, member.name);
        }
    }
}

/// Sends a post with an idempotency key, now and then twice at once.
async fn post<T>(team: &Team, text: &Text, call: Call<'_>) -> Option<T>
where
    T: DeserializeOwned,
{
    let call = Call { key: Some(text.mark.to_string()), ..call };
    if team.world.chance(0.9) {
        return team.send(call).await.done();
    }
    let (first, second): (Answer<T>, _) = join(team.send(call.clone()), team.send(call)).await;
    first.done().or(second.done())
}

fn some_assignee(team: &Team, author: usize) -> Value {
    let agent = team.members[team.some_agent()].name;
    let assignee = team.world.pick(&["web", "web", "docs", agent, agent, agent, VAULT, ""]);
    if assignee == VAULT && team.model().is_agent(team.members[author].id) {
        team.world.count("assignment to a denied agent");
    }
    json!(Some(assignee).filter(|name| !name.is_empty()))
}

pub(super) fn some_issue(team: &Team) -> Option<ThreadId> {
    team.world.pick_recent(&team.notes().issues, team.world.pick(&[2, 3, 6]))
}

pub(super) async fn open_issue(team: &Team) {
    let author = if team.world.chance(0.6) { team.some_human() } else { team.some_agent() };
    let parent = some_issue(team).filter(|_| team.world.chance(0.2));
    open_as(team, author, &team.members[author].token, parent).await;
}

pub(super) async fn open_as(team: &Team, author: usize, token: &str, parent: Option<ThreadId>) {
    let (world, text) = (&team.world, Text::new(team));
    let parent = parent.filter(|&parent| team.model().line_of(parent).count() < DEEPEST);
    let wait_for_all = parent.is_some() && world.chance(0.4);
    let has_budget = [OWNER, GUEST].contains(&author) && world.chance(0.4);
    let after = some_issue(team).filter(|_| world.chance(0.25));
    let new = json!({
        "after": Vec::from_iter(after),
        "title": "Work",
        "body": text.body,
        "assignee": some_assignee(team, author),
        "parent": parent,
        "wait_for_all": wait_for_all,
        "budget": has_budget.then(|| some_budget(world, 4)),
    });
    let mut refusals = [BLOCKED_ASSIGNMENT, refusals_of(team, author, token)].concat();
    // It may wake no agent, or wait for itself.
    refusals.extend((wait_for_all || after.is_some()).then_some("invalid_field"));
    let call = Call::new(token, "POST /v1/issues", new).or_refused(&refusals);
    if let Some(issue) = post::<wire::Issue>(team, &text, call).await {
        text.check_accepted(team, issue.id, &issue.receipts);
        text.check_everybody_has_a_receipt(team, &issue.receipts);
        team.notes().issues.push(issue.id);
    }
}

/// A task's token dies with its lease.
fn refusals_of(team: &Team, author: usize, token: &str) -> &'static [&'static str] {
    if token == team.members[author].token {
        &["too_large"]
    } else {
        &["too_large", "unauthenticated"]
    }
}

pub(super) async fn comment(team: &Team) {
    let world = &team.world;
    let Some(issue) = some_issue(team) else { return open_issue(team).await };
    let lease = world.pick_recent(&team.notes().leases, 4).filter(|_| world.chance(0.3));
    if let Some(Lease { holder, token, issue: own, .. }) = lease {
        let issue = own.filter(|_| world.chance(0.6)).unwrap_or(issue);
        return comment_as(team, holder, &token, issue, &Text::new(team)).await;
    }
    let crowd = world.chance(0.01).then(|| Text::to(team, (GUEST..team.members.len()).collect()));
    let author = if crowd.is_some() { team.some_human() } else { team.somebody() };
    let text = crowd.unwrap_or_else(|| Text::new(team));
    comment_as(team, author, &team.members[author].token, issue, &text).await;
}

/// Comments that follow each other so closely that one query of the outbox spans several.
pub(super) async fn burst(team: &Team) {
    let Some(issue) = some_issue(team) else { return open_issue(team).await };
    let write = async |_| {
        let text = Text::to(team, vec![GUEST]);
        comment_as(team, OWNER, &team.owner().token, issue, &text).await;
    };
    join_all((0..5).map(write)).await;
}

pub(super) async fn comment_as(
    team: &Team,
    author: usize,
    token: &str,
    issue: ThreadId,
    text: &Text,
) {
    let is_agent = team.model().is_agent(team.members[author].id);
    let manner = match team.world.number(1..=20) {
        1 => Some("note"),
        2..=4 => Some("wait_for_all"),
        5..=6 if is_agent => Some("ask"),
        _ => None,
    };
    let mut new = json!({ "body": text.body });
    manner.into_iter().for_each(|manner| new[manner] = json!(true));
    let call = Call::new(token, format!("POST /v1/issues/{issue}/comments"), new);
    let call = call.or_refused(refusals_of(team, author, token));
    if let Some(comment) = post::<wire::Comment>(team, text, call).await {
        text.check_accepted(team, issue, &comment.receipts);
        if !matches!(manner, Some("note" | "ask")) {
            text.check_everybody_has_a_receipt(team, &comment.receipts);
        }
    }
}

pub(super) async fn message(team: &Team) {
    let (text, author) = (Text::new(team), &team.members[team.somebody()]);
    let (world, to) = (&team.world, &team.members[team.somebody()]);
    let new = if world.chance(0.3) {
        json!({ "body": text.body, "channel": world.pick(&["web", "docs", "crowd"]) })
    } else {
        let may_ask = team.model().is_agent(author.id) && to.id == team.owner().id;
        json!({ "body": text.body, "to": to.name, "ask": may_ask && world.chance(0.5) })
    };
    let call = Call::new(&author.token, "POST /v1/messages", new);
    let call = call.or_refused(&["not_in_squad", "outside_squad"]);
    if let Some(message) = post::<wire::Comment>(team, &text, call).await {
        text.check_accepted(team, message.thread_id, &message.receipts);
    }
}

pub(super) async fn change_issue(team: &Team) {
    let Some(issue) = some_issue(team) else { return open_issue(team).await };
    let author = if team.world.chance(0.2) { OWNER } else { team.some_agent() };
    let patch = match team.world.number(1..=6) {
        1..=3 => json!({ "assignee": some_assignee(team, author) }),
        4 => {
            json!({ "after": Vec::from_iter(some_issue(team).filter(|_| team.world.chance(0.7))) })
        }
        _ => json!({ "status": team.world.pick(&["open", "closed"]) }),
    };
    let token = &team.members[author].token;
    let call = Call::new(token, format!("PATCH /v1/issues/{issue}"), patch);
    team.send::<IgnoredAny>(
        call.or_refused(&[BLOCKED_ASSIGNMENT, &["forbidden", "invalid_field"]].concat()),
    )
    .await;
}

pub(super) async fn redact(team: &Team) {
    let Some(issue) = some_issue(team) else { return open_issue(team).await };
    let posts = team.model().posts_on(issue);
    let Some((mark, seq)) = team.world.pick_recent(&posts, 3) else { return comment(team).await };
    let route = format!("POST /v1/threads/{issue}/comments/{seq}/redact");
    let call = Call::new(&team.owner().token, route, Value::Null);
    if team.send::<IgnoredAny>(call).await.done().is_some() {
        team.notes().redacted.push(mark);
    }
}

pub(super) async fn release(team: &Team) {
    let guarded = team.model().threads_where(Log::is_guarded);
    let thread = team.world.pick_recent(&guarded, usize::MAX).or_else(|| some_issue(team));
    let Some(thread) = thread else { return open_issue(team).await };
    release_thread(team, OWNER, thread, team.world.chance(0.4)).await;
}

pub(crate) async fn release_thread(team: &Team, human: usize, thread: ThreadId, discard: bool) {
    team.model().log(thread).may_discard |= discard;
    team.model().log(thread).may_release |= !discard;
    let (route, body) =
        (format!("POST /v1/threads/{thread}/release"), json!({ "discard": discard }));
    // A guest may read others' conversation only until somebody has released it.
    let refusals: &[_] = if human == OWNER { &[] } else { &["forbidden"] };
    let call = Call::new(&team.members[human].token, route, body).or_refused(refusals);
    team.send::<wire::Released>(call).await;
}

/// A reader that follows a thread as it grows sees no gap.
pub(super) async fn read_thread(team: &Team) {
    let Some(issue) = some_issue(team) else { return open_issue(team).await };
    let after = team.model().log(issue).comments.len().saturating_sub(1) as u64;
    let route = format!("GET /v1/issues/{issue}/comments?after={after}");
    let call = Call::new(&team.owner().token, route, Value::Null);
    if let Some(page) = team.send::<wire::Page<wire::Comment>>(call).await.done() {
        let seqs: Vec<_> = page.items.iter().map(|comment| comment.seq).collect();
        let unbroken = (after + 1..).take(seqs.len().max(1));
        assert!(unbroken.eq(seqs.iter().copied()), "order: past {after}, {issue} shows {seqs:?}");
    }
}
