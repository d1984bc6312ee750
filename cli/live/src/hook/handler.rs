//! Turn mode: one event of a session that acts as an agent.

use std::time::{Duration, Instant};

use anyhow::Result;
use squadpost_client::Client;
use squadpost_domain::seat::Holder;
use squadpost_local::runtime::Runtime;
use squadpost_render as render;
use squadpost_wire::{Poll, Polled, StartAt};

use super::input::{Event, Source};
use super::{Agent, Hook, Output};
use crate::digest::{Digest, News};
use crate::repeat::LastEvent;
use crate::session::{self, SeatStatus, Session, TurnState};
use crate::{clock, introduction, name_word, process, seat, watch};

/// More than fit in one output, unless they are very short.
const PAGE: usize = 50;
/// Claude Code ignores a block after so many in a row, and the mail in it would be lost.
const CLAUDE_BLOCKS: u32 = 8;
/// After a turn has died, its tasks wake the session no sooner, or it would fail without a pause.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_mins(5);

pub(super) fn run(
    hook: &Hook,
    agent: &Agent,
    mut session: Session,
    output: &mut Output,
) -> Result<()> {
    session.record.act_as(agent.id);
    if hook.event == Event::End {
        return session.end(&agent.client()?.until(hook.deadline));
    }
    let holder = session.record.holder.clone();
    let last = session.record.state.last_event.take();
    let (digest, is_first_stop) =
        (|| hook.input.digest(&holder), hook.input.stop_hook_active == Some(false));
    match last.filter(|last| last.is_repeated_by(&digest(), is_first_stop, hook.started_at)) {
        Some(last) if last.has_blocked => return Ok(()),
        Some(_) => {}
        None => record_event(hook, agent, &mut session),
    }
    let outcome = agent.client().and_then(|client| {
        Handler { hook, agent, client: client.until(hook.deadline), session: &mut session }
            .run(output)
    });
    let has_blocked = hook.event == Event::Stop && output.is_written;
    // Any other event does no harm if it is handled twice.
    let counts = matches!(hook.input.event(), Some(Event::Start(_) | Event::Stop | Event::Idle));
    session.record.state.last_event = counts.then(|| LastEvent::ending_now(digest(), has_blocked));
    outcome.and(session.save())
}

/// What an event changes whether or not the service can be reached.
fn record_event(hook: &Hook, agent: &Agent, session: &mut Session) {
    let state = &mut session.record.state;
    state.no_auto_answer = agent.saved().is_some_and(|saved| saved.no_auto_answer);
    match hook.event {
        Event::Start(source) => {
            state.news.is_new_to_team = true;
            if source != Source::Resumed {
                state.work.start_context();
            }
        }
        Event::Prompt => state.work.claim_in(Duration::ZERO),
        Event::Stop | Event::Idle => {
            state.work.complete(hook.input.last_message().filter(|_| !state.no_auto_answer));
            state.work.claim_in(Duration::ZERO);
        }
        Event::Failed => {
            state.work.abandon(&hook.input.failure());
            state.work.claim_in(PAUSE_AFTER_FAILURE);
        }
        _ => {}
    }
    state.work.catch_up();
    state.turn = match hook.event {
        Event::Start(Source::Compacted) => state.turn,
        Event::Start(_) | Event::Stop | Event::Idle | Event::Failed => TurnState::Idle,
        _ => TurnState::Running,
    };
    state.subagents = match hook.event {
        Event::SubagentStarts => state.subagents + 1,
        Event::SubagentEnded => state.subagents.saturating_sub(1),
        Event::Tool => state.subagents,
        _ => 0,
    };
    match hook.event {
        Event::Start(Source::New | Source::Cleared) if !keeps_backlog(hook, agent) => {
            state.skip_before = Some(clock::now());
        }
        Event::Prompt => state.blocked_stops = 0,
        Event::Stop if hook.input.stop_hook_active != Some(true) => state.blocked_stops = 0,
        _ => {}
    }
}

fn keeps_backlog(hook: &Hook, agent: &Agent) -> bool {
    hook.settings.backlog().unwrap_or_else(|| agent.saved().is_some_and(|saved| saved.backlog))
}

struct Handler<'a> {
    hook: &'a Hook,
    agent: &'a Agent,
    client: Client,
    session: &'a mut Session,
}

impl Handler<'_> {
    fn run(mut self, output: &mut Output) -> Result<()> {
        if self.session.record.state.subagents > 0 || self.is_cooling_down() {
            return Ok(());
        }
        // First, so that the task behind one that has ended can be claimed. Mail goes on regardless.
        let terms = self.session.record.terms();
        let reported = self.session.record.state.work.report(&self.client, terms);
        self.session.acknowledge(&self.client)?;
        if self.can_deliver() {
            let mail = self.read_mail()?;
            if matches!(self.hook.event, Event::Start(source) if source != Source::Compacted) {
                // Housekeeping, which the next start can do as well.
                let _ = self.remove_dead_sessions();
            }
            self.deliver(mail.as_ref(), output)?;
        }
        Ok(reported?)
    }

    fn can_deliver(&self) -> bool {
        let (hook, blocks) = (self.hook, self.session.record.state.blocked_stops);
        let may_block = hook.runtime != Runtime::Claude || blocks < CLAUDE_BLOCKS;
        hook.adds_context() || (hook.event == Event::Stop && may_block)
    }

    /// A check that fails counts too, or a service that is down would slow every tool call.
    fn is_cooling_down(&mut self) -> bool {
        let (cooldown, now) = (self.hook.settings.cooldown(&self.client), clock::now());
        let polled_at = &mut self.session.record.state.polled_at;
        let is_recent = polled_at.is_some_and(|at| at <= now && now.since(at) < cooldown);
        if is_recent && self.hook.event == Event::Tool {
            return true;
        }
        *polled_at = (!cooldown.is_zero()).then_some(now);
        false
    }

    /// `None` if the mail is for a watcher or another session.
    fn read_mail(&mut self) -> Result<Option<Polled>> {
        let record = &mut self.session.record;
        if watch::is_running(self.agent.id)? {
            record.state.skip_before = None;
            return Ok(None);
        }
        // After an outage, what was sent since the session's start is no backlog.
        let since_start = record.state.skip_before.map(|start| match self.hook.event {
            Event::Start(_) => 0,
            _ => clock::now().since(start).as_secs() + 1,
        });
        let poll = Poll {
            limit: Some(PAGE),
            from: keeps_backlog(self.hook, self.agent).then_some(StartAt::Start),
            max_age_seconds: since_start.map(|seconds| seconds.try_into().unwrap_or(u32::MAX)),
            seat: Some(record.holder.clone()),
            // A direct message from before the session's start is not to be run either.
            leave_tasks: since_start.is_none(),
            ..Poll::default()
        };
        let (own, was_new) = (&record.holder, record.state.standing == SeatStatus::New);
        let yields = |other: &Holder| {
            let is_cleared = self.hook.event == Event::Start(Source::Cleared)
                && (&other.machine, &other.process) == (&own.machine, &own.process);
            is_cleared || (was_new && *other == seat::reservation())
        };
        let page = loop {
            let page = seat::poll(&self.client, &poll, yields)?;
            page.iter().for_each(|page| record.state.news.add(page));
            // A page may hold nothing but skipped messages, with new ones behind them.
            if !page.as_ref().is_some_and(|p| p.messages.is_empty() && p.more && p.skipped > 0) {
                break page;
            }
        };
        let state = &mut record.state;
        state.skip_before = None;
        if page.is_some() {
            (state.standing, state.news.shut_out) = (SeatStatus::Seated, None);
        } else if state.standing != SeatStatus::ShutOut {
            (state.standing, state.news.shut_out) =
                (SeatStatus::ShutOut, Some(shut_out(self.agent)));
        }
        Ok(page)
    }

    /// Claims one task at a time, since a turn has only one last message to answer with.
    fn claim(&mut self, page: &Polled) -> Result<()> {
        let terms = self.session.record.terms();
        let state = &mut self.session.record.state;
        let is_announced = state.work.notice(&page.messages);
        if state.work.current().is_some() {
            state.news.has_more_work |= is_announced;
            return Ok(());
        }
        let expects_work = std::mem::take(&mut state.news.has_more_work) || is_announced;
        // A session that has just started may stay idle, so older work waits for its first turn.
        if is_announced || !matches!(self.hook.event, Event::Start(_)) {
            let client = self.client.clone().until(self.hook.claim_deadline());
            state.work.claim_if_due(&client, terms)?;
        }
        if state.work.current().is_some() {
            state.news.over_budget = None;
        } else if expects_work || state.news.over_budget.is_some() {
            state.news.over_budget.clone_from(&state.work.over_budget);
        }
        self.session.save()
    }

    /// Claims, writes, and only then acknowledges. A claim that fails holds back no mail.
    fn deliver(&mut self, page: Option<&Polled>, output: &mut Output) -> Result<()> {
        let claimed = page.map_or(Ok(()), |page| self.claim(page));
        let interface = self.session.record.terms().interface;
        let (hook, state) = (self.hook, &mut self.session.record.state);
        let introduces = state.news.is_new_to_team && state.standing != SeatStatus::ShutOut;
        let introduction = introduces.then(|| introduction::write(&self.client, interface).ok());
        let introduction = introduction.flatten();
        let is_new_to_team = state.news.is_new_to_team && introduction.is_none();
        let notices = introduction.into_iter().chain([state.news.text(interface)]);
        let mut digest = Digest::new(render::join(notices, "\n"), interface);

        let briefing = page.and_then(|_| state.work.briefing(digest.room(), interface));
        briefing.iter().for_each(|briefing| digest.push(briefing.text.clone()));
        let waiting = page.map_or(&[][..], |page| &page.messages);
        let passed = waiting.iter().take_while(|it| it.has_task || digest.add(it)).count();
        let more = page.is_some_and(|page| page.more) || passed < waiting.len();

        let has_mail = digest.has_mail();
        let text = digest.finish(more);
        // Notices alone are no reason to keep a turn going.
        if has_mail || (hook.adds_context() && !text.is_empty()) {
            output.write(hook, &text)?;
            state.news = News { is_new_to_team, ..News::default() };
        }
        briefing.iter().for_each(|briefing| state.work.shown(briefing, true));
        state.unacknowledged = waiting[..passed].last().map(|last| last.cursor.clone());
        if more || state.work.has_unread() {
            state.polled_at = None;
        }
        if has_mail && hook.event == Event::Stop {
            (state.turn, state.blocked_stops) = (TurnState::Running, state.blocked_stops + 1);
        } else if has_mail && state.turn == TurnState::Idle {
            state.turn = TurnState::Due;
        }
        self.session.acknowledge(&self.client).and(claimed)
    }

    /// Hands back the tasks of this agent's sessions that died, and removes dead sessions' records.
    fn remove_dead_sessions(&mut self) -> Result<()> {
        for record in session::all().iter().filter(|record| process::has_died(&record.holder)) {
            let is_predecessor = record.agent == Some(self.agent.id);
            if (is_predecessor || record.state.work.is_empty())
                && let Some(mut dead) =
                    Session::open(&record.holder, &record.folder, Instant::now())?
            {
                dead.record.state.work.give_up(&self.client)?;
                dead.remove()?;
            }
        }
        Ok(())
    }
}

fn shut_out(agent: &Agent) -> String {
    let name = agent.saved().map_or_else(|| agent.id.to_string(), |saved| name_word(&saved.name));
    format!(
        "Another session has the Squadpost seat of {name}, so this one gets none of its mail. \
         If your user wants this session to take over, run `squadpost actas {name}`."
    )
}
