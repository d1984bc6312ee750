//! Reading what a briefing tells.

use futures_util::future::{try_join, try_join_all};
use squadpost_domain::briefing::{Briefing, Parent};
use squadpost_domain::inbox::{News, Watermark};
use squadpost_domain::run::Code;
use squadpost_domain::{
    ActorId, Comment, Gate, Interface, Party, PartyId, Squad, SquadId, Task, Thread, ThreadId,
    limits,
};
use squadpost_engine::{Caller, Result, view};
use squadpost_store::records::{
    CodeRecord, DeliveryRecord, LeftOff, ThreadList, WakeState, comments,
};
use squadpost_store::{Address, Record, Unit};
use squadpost_wire as wire;

use crate::{answer, lineage};

/// How far back the thread is searched for what a briefing quotes.
const EARLIER_COMMENTS: usize = 100;
const TRIGGERS_AT_ONCE: usize = 25;
/// More than a briefing has room for.
const MOST_TRIGGERS: usize = 2_000;
const MOST_CHILDREN: usize = 50;
const MOST_HUMANS: usize = 3;

pub(crate) struct Brief {
    pub(crate) text: String,
    pub(crate) comments: Vec<wire::Comment>,
    pub(crate) omitted: usize,
    pub(crate) resume: Option<wire::Resume>,
    pub(crate) code: Option<Code>,
    pub(crate) sources: Vec<wire::Source>,
    pub(crate) lineage: Option<wire::Lineage>,
}

/// The agent's news, which the claim's commit clears. The search has read the watermark already.
pub(crate) async fn take_news(unit: &Unit, agent: ActorId) -> Result<News> {
    let watermark = unit.get::<Watermark>(agent).await?.filter(|it| !it.news.is_empty());
    let Some(mut watermark) = watermark else { return Ok(News::default()) };
    let news = std::mem::take(&mut watermark.news);
    unit.put(&watermark);
    Ok(news)
}

/// A thread's newest comments, the newest first.
pub(crate) struct Recent(Vec<Comment>);

impl Recent {
    pub(crate) async fn read(unit: &Unit, thread: ThreadId) -> Result<Self> {
        Ok(Self(unit.list(comments(thread).descending(), EARLIER_COMMENTS).await?.0))
    }

    /// Whether they are the ones that this head knows of. A query may have missed one that was
    /// being committed.
    pub(crate) fn is_of(&self, thread: &Thread) -> bool {
        let mut places = self.0.iter().zip((1..=thread.seq).rev());
        !self.0.is_empty() && places.all(|(it, seq)| (it.thread, it.seq()) == (thread.id, seq))
    }
}

/// What a briefing is known to need, from what has been read so far.
pub(crate) async fn prefetch_keys(
    caller: &Caller,
    task: &Task,
    thread: &Thread,
    recent: Option<&Recent>,
) -> Result<Vec<Address>> {
    let news =
        caller.unit.get::<Watermark>(task.agent).await?.map(|it| it.news).unwrap_or_default();
    let directory = caller.unit.directory()?;
    let roster =
        squads(task, thread).find_map(|id| directory.squad(id)).into_iter().flat_map(Squad::roster);
    let writers = recent.iter().flat_map(|it| &it.0).filter_map(|comment| comment.author);
    let actors =
        task.delegators.iter().copied().chain(humans(caller, task)).chain(roster).chain(writers);
    let parties = squads(task, thread).map(PartyId::from).chain(actors.map(PartyId::from));
    let newest = task.triggers.iter().rev().take(TRIGGERS_AT_ONCE);
    let receipts = newest.map(|seq| DeliveryRecord::at((thread.id, seq)));
    let parent = context_of(task, thread).into_iter();
    let parent = parent.flat_map(|id| [Thread::at(id), Comment::at((id, 1))]);
    let authors = thread.ledger.counterparts(task.agent).chain([task.agent]);
    let left_off = authors.map(|agent| LeftOff::at((thread.id, agent)));
    let keys = parties.map(Party::at).chain(receipts).chain(parent).chain(left_off);
    let named =
        news.items.iter().flat_map(|it| [it.from.map(PartyId::from), it.squad.map(PartyId::from)]);
    let said = news.items.iter().map(|it| Comment::at(it.comment));
    let keys = keys.chain(named.flatten().map(Party::at)).chain(said);
    Ok(keys.chain(lineage::prefetch_keys(thread)).collect())
}

/// For after [`prefetch_keys`] has been loaded.
pub(crate) async fn prepare(
    caller: &Caller,
    task: &Task,
    thread: &Thread,
    news: &News,
    recent: Option<Recent>,
    interface: Interface,
) -> Result<Brief> {
    let unit = &caller.unit;
    let task = &without_read_messages(unit, task).await?;
    let (mut earlier, mut before) =
        try_join(earlier(unit, task, thread, recent), before(unit, thread)).await?;
    let mut triggers = triggers(unit, task).await?;
    let opening = thread.issue().map(|_| (thread.id, 1));
    let mut opening = unit.get_all::<Comment>(Vec::from_iter(opening)).await?;
    let answered = triggers.iter().flat_map(|it| &it.answered).map(|&seq| (thread.id, seq));
    let mut questions = unit.get_all::<Comment>(answered.collect()).await?;
    earlier.retain(|comment| questions.iter().all(|question| question.id != comment.id));
    let (parent, mut parent_opening, mut on_parent) = parent(unit, task, thread).await?;
    let (squad, children) = (squad(unit, task, thread).await?, children(unit, thread).await?);

    let shown = view::comments_as_they_stand(unit, thread, &triggers).await?;
    let sources = sources(unit, task, &triggers).await?;
    let quoted = [
        &mut triggers,
        &mut earlier,
        &mut opening,
        &mut questions,
        &mut parent_opening,
        &mut on_parent,
    ];
    let answers = before.iter_mut().filter_map(|(_, answer)| answer.as_mut());
    use_names(unit, quoted.into_iter().flatten().chain(answers).collect()).await?;
    let overheard =
        unit.get_all::<Comment>(news.items.iter().map(|it| it.comment).collect()).await?;
    let lineage = lineage::of(unit, task, thread, &children).await?;
    let omitted = task.triggers.len() - triggers.len();
    let briefing = Briefing {
        task,
        agent: &caller.actor,
        interface,
        thread,
        opening: opening.first(),
        triggers: &triggers,
        omitted,
        questions: &questions,
        earlier: &earlier,
        parent: parent.as_ref().map(|thread| Parent {
            thread,
            opening: parent_opening.first(),
            comments: &on_parent,
        }),
        children: &children,
        before: &before,
        news,
        overheard: &overheard,
        squad: squad.as_ref(),
        humans: &humans(caller, task),
        directory: &unit.directory()?,
        settings: caller.settings(),
    };
    let left_off = unit.get::<LeftOff>((thread.id, task.agent)).await?;
    let (session, code) = left_off.map(|it| (it.session, it.code)).unwrap_or_default();
    let code = code.filter(|_| !thread.is_merged());
    let resume =
        session.map(|(session, seq)| wire::Resume { session, briefing: briefing.write_since(seq) });
    Ok(Brief { text: briefing.write(), comments: shown, omitted, resume, code, sources, lineage })
}

/// A direct message that was read from the inbox, or skipped, is not run along with a later one.
async fn without_read_messages(unit: &Unit, task: &Task) -> Result<Task> {
    let mut task = task.clone();
    let watermark = unit.get::<Watermark>(task.agent).await?;
    let applies = |it: &Watermark| {
        task.thread.is_conversation() && task.renewed_seq == 0 && !it.has_dealt_with(task.inbox_seq)
    };
    let Some(watermark) = watermark.filter(applies) else { return Ok(task) };
    let places =
        task.triggers.iter().rev().take(MOST_TRIGGERS).map(|seq| (task.thread, seq)).collect();
    for record in unit.get_all::<DeliveryRecord>(places).await? {
        if let Some(&WakeState::Delivered { seq, .. }) = record.wakes.get(&task.agent)
            && watermark.has_dealt_with(seq)
        {
            task.triggers.remove(record.seq);
        }
    }
    Ok(task)
}

/// The human behind the chain, or else the first admins.
fn humans(caller: &Caller, task: &Task) -> Vec<ActorId> {
    let admins = || caller.workspace.admins.iter().copied().take(MOST_HUMANS).collect();
    task.chain.origin.map_or_else(admins, |origin| vec![origin])
}

/// The parent and its opening. The agent that opened the issue gets those of the thread from which
/// it did, and the newest comments there, among which its plan is.
async fn parent(
    unit: &Unit,
    task: &Task,
    thread: &Thread,
) -> Result<(Option<Thread>, Vec<Comment>, Vec<Comment>)> {
    let Some((issue, id)) = thread.issue().zip(context_of(task, thread)) else {
        return Ok(Default::default());
    };
    let mut newest = Vec::new();
    if issue.creator == task.agent {
        newest = unit.list(comments(id).descending(), EARLIER_COMMENTS).await?.0;
        newest.retain(|comment| comment.seq() > 1 || id.is_conversation());
        newest.reverse();
    }
    Ok((unit.get(id).await?, unit.get_all(vec![(id, 1)]).await?, newest))
}

fn context_of(task: &Task, thread: &Thread) -> Option<ThreadId> {
    let issue = thread.issue()?;
    if issue.creator == task.agent { thread.above() } else { issue.parent }
}

/// The newest, oldest first.
async fn children(unit: &Unit, thread: &Thread) -> Result<Vec<Thread>> {
    if thread.issue().is_none_or(|issue| issue.children.is_empty()) {
        return Ok(Vec::new());
    }
    let newest = ThreadList::SubIssuesOf(thread.id).entries().descending();
    let entries = unit.list_up_to(newest, MOST_CHILDREN).await?;
    let ids: Vec<_> = entries.iter().rev().map(|entry| entry.id).collect();
    unit.load(ids.iter().flat_map(|&id| [Thread::at(id), CodeRecord::at(id)]).collect()).await?;
    Ok(unit.get_all(ids).await?)
}

/// The issues that it comes after, each with its answer.
async fn before(unit: &Unit, thread: &Thread) -> Result<Vec<(Thread, Option<Comment>)>> {
    let ids = thread.issue().map(|issue| issue.after.clone()).unwrap_or_default();
    let threads = unit.get_all::<Thread>(ids).await?;
    let answers =
        try_join_all(Vec::from_iter(threads.iter().map(|it| answer::of(unit, it)))).await?;
    Ok(threads.into_iter().zip(answers).collect())
}

/// The agents who wrote the triggers, each with where it was working. An agent that goes on from
/// its own work on the parent, or that gets a sub-issue's answer, builds on that too.
async fn sources(unit: &Unit, task: &Task, triggers: &[Comment]) -> Result<Vec<wire::Source>> {
    let directory = unit.directory()?;
    let thread: Thread = unit.require(task.thread).await?;
    let own =
        thread.issue().filter(|issue| issue.creator == task.agent).and_then(|issue| issue.parent);
    let written =
        triggers.iter().filter_map(|it| Some((it.source.unwrap_or(task.thread), it.author?)));
    let mut places: Vec<(ThreadId, ActorId)> = Vec::new();
    for place in own.map(|parent| (parent, task.agent)).into_iter().chain(written) {
        if directory.is_agent(place.1)
            && place != (task.thread, task.agent)
            && !places.contains(&place)
        {
            places.push(place);
        }
    }
    unit.load(places.iter().flat_map(|&it| [LeftOff::at(it), Thread::at(it.0)]).collect()).await?;
    let mut sources = Vec::new();
    for (thread_id, agent) in places {
        let there: Thread = unit.require(thread_id).await?;
        let is_own = there.is_within(thread.id) || there.above() == Some(thread.id);
        if there.id != thread.id && is_own && !lineage::may_be_taken_in(&there) {
            continue;
        }
        sources.push(wire::Source {
            agent: view::named(&directory, agent),
            thread_id,
            issue_number: there.number(),
            is_ground: !is_own && !thread_id.is_conversation(),
            code: unit.get::<LeftOff>((thread_id, agent)).await?.and_then(|it| it.code),
        });
    }
    Ok(sources)
}

/// What else has been said in the thread, oldest first.
async fn earlier(
    unit: &Unit,
    task: &Task,
    thread: &Thread,
    recent: Option<Recent>,
) -> Result<Vec<Comment>> {
    let before =
        |seq| unit.list(comments(thread.id).descending().after((thread.id, seq)), EARLIER_COMMENTS);
    let first_trigger = task.triggers.first().unwrap_or(thread.seq);
    let last = thread.seq;
    let mut found = match recent {
        Some(Recent(comments)) => comments,
        None => before(last + 1).await?.0,
    };
    // Many reports must not push the plan that asked for them out of reach.
    if found.last().is_some_and(|oldest| oldest.seq() > 1) && first_trigger < last {
        found.retain(|comment| comment.seq() > first_trigger);
        found.extend(before(first_trigger).await?.0);
    }
    let is_opening = |comment: &Comment| comment.seq() == 1 && thread.issue().is_some();
    found.retain(|comment| !is_opening(comment) && !task.triggers.contains(comment.seq()));
    found.reverse();
    Ok(found)
}

/// The newest triggers that fit, oldest first. Each is in the answer up to three times: whole, and
/// in both briefings.
async fn triggers(unit: &Unit, task: &Task) -> Result<Vec<Comment>> {
    let (mut triggers, mut bytes) = (Vec::new(), 0);
    let newest = Vec::from_iter(task.triggers.iter().rev().take(MOST_TRIGGERS));
    'reading: for seqs in newest.chunks(TRIGGERS_AT_ONCE) {
        for trigger in
            unit.get_all::<Comment>(seqs.iter().map(|&seq| (task.thread, seq)).collect()).await?
        {
            bytes += answer_bytes(&trigger);
            if bytes > limits::PAGE_BYTES / 2 && !triggers.is_empty() {
                break 'reading;
            }
            triggers.push(trigger);
        }
    }
    triggers.reverse();
    Ok(triggers)
}

/// An upper estimate of a comment's size once it has been escaped as JSON, and again by Lambda.
fn answer_bytes(comment: &Comment) -> usize {
    let escaped = |byte: u8| match byte {
        b'"' | b'\\' | b'\n' | b'`' => 4,
        ..b' ' => 7,
        _ => 1,
    };
    comment.body.bytes().map(escaped).sum::<usize>()
        + 400 * (comment.decisions.len() + comment.warnings.len() + 1)
}

/// The squads that may have woken the agent, the likeliest first.
fn squads(task: &Task, thread: &Thread) -> impl Iterator<Item = SquadId> {
    let gate = thread.gate().into_iter().flat_map(Gate::squads);
    task.leads.into_iter().chain(gate).chain(thread.squad()).chain(task.squad)
}

/// The first of [`squads`] that the agent is on, or else the host. Its roster is loaded too.
async fn squad(unit: &Unit, task: &Task, thread: &Thread) -> Result<Option<Squad>> {
    let parties = unit.get_all::<Party>(squads(task, thread).map(PartyId::from).collect()).await?;
    let mut squads = parties.iter().filter_map(Party::as_squad);
    let Some(squad) =
        squads.clone().find(|squad| squad.includes(task.agent)).or_else(|| squads.next())
    else {
        return Ok(None);
    };
    unit.load_parties(squad.roster().map(PartyId::from).collect()).await?;
    Ok(Some(squad.clone()))
}

async fn use_names(unit: &Unit, mut comments: Vec<&mut Comment>) -> Result<()> {
    let bodies = view::Bodies::new(comments.iter().map(|comment| comment.body.as_str()));
    let authors = comments.iter().filter_map(|comment| comment.author).map(PartyId::from);
    unit.load_parties(bodies.parties().chain(authors).collect()).await?;
    let plain = bodies.with_names(&unit.directory()?);
    comments.iter_mut().zip(plain).for_each(|(comment, body)| comment.body = body);
    Ok(())
}
