//! Adding a comment to a thread, with all that its wakes ask for.

use super::routing::{self, Candidate};
use super::{Context, Draft, Finding, Judge, LoopGuard, Pass, Plan};
use crate::ledger::{Ask, Event, Report, Role};
use crate::{
    ActorId, Assignee, Comment, CommentId, CommentKind, Decision, Gate, Hold, OutboxCommand,
    PartyId, Reason, Thread, Verdict, Via, Warning,
};

impl Plan {
    /// A comment on an issue, or a message.
    pub fn comment(&mut self, context: &Context<'_>, mut draft: Draft) {
        let (is_note, is_question) = (draft.kind == CommentKind::Note, draft.options.is_some());
        let mut wakes = routing::route(context, &self.thread, &draft);
        self.answer_questions(context, &mut draft, &mut wakes);
        let is_passed_over = |&party: &PartyId| {
            let target = Candidate::mention(context, None, party).target;
            wakes.iter().all(|wake| wake.target != target)
        };
        if draft.mentioned.iter().any(is_passed_over) {
            draft.warnings.push(Warning::MentionIgnored);
        }
        let seq = self.thread.seq + 1;
        let woken = self.post(context, draft, &wakes);
        if is_question && !woken.is_empty() {
            self.apply(Event::Questioned { seq, asker: context.author_id(), humans: woken });
        } else if let Some(before) = context.task.filter(|_| !is_note) {
            let mut task = before.clone();
            task.note_comment(&woken);
            self.task = (task != *before).then_some(task);
        }
    }

    /// Gives `agents` a comment that was made in `origin`, as part of the work that they have.
    pub fn repeat(
        &mut self,
        context: &Context<'_>,
        origin: &Thread,
        comment: &Comment,
        agents: &[ActorId],
    ) {
        let wake = |&id: &ActorId| Candidate::report(context, &self.thread, id.into(), Via::Reply);
        let wakes: Vec<_> = agents.iter().map(wake).collect();
        let copy_of = Some((comment.thread, comment.seq()));
        let draft = Draft { copy_of, ..Draft::plain(CommentKind::Comment, &comment.body) };
        self.post(context, draft.passed_up(origin), &wakes);
    }

    /// Squadpost's own words. Returns the targets that were not blocked.
    pub fn notify(&mut self, context: &Context<'_>, body: String, to: &[ActorId]) -> Vec<ActorId> {
        let wake = |&id: &ActorId| Candidate::report(context, &self.thread, id.into(), Via::System);
        let wakes: Vec<_> = to.iter().map(wake).collect();
        self.post(context, Draft::plain(CommentKind::System, body), &wakes)
    }

    /// Judges each wake, and appends the comment with all that follows from it. Returns the
    /// targets that were not blocked.
    pub(super) fn post(
        &mut self,
        context: &Context<'_>,
        mut draft: Draft,
        wakes: &[Candidate],
    ) -> Vec<ActorId> {
        let mut wakes = routing::merge(wakes);
        let woken_above = self.pass_reports_up(context, &draft, &mut wakes);
        let decisions = self.judge(context, &mut draft, &wakes);
        let passed = || decisions.iter().filter(|decision| !decision.verdict.is_blocked());
        let woken: Vec<_> = passed().map(|decision| decision.target).collect();
        let agents = || passed().filter(|decision| context.directory.is_agent(decision.target));
        let trips_guard = passed().any(|it| it.verdict.reason() == Some(Reason::LoopGuard));
        self.thread.has_held |= passed().any(|decision| !decision.verdict.is_queued());

        if let Some(agent) = context.author.agent() {
            let others = agents().map(|decision| decision.target).filter(|&id| id != agent.id);
            self.thread.guard.count(agent.id, others, context.now);
        } else if let Some(human) = context.author.human() {
            self.thread.last_human = Some(human);
            if draft.kind != CommentKind::System {
                self.thread.guard = LoopGuard::default();
            }
        }
        if let Some(gate) = self.thread.issue_mut().and_then(|issue| issue.gate.as_mut()) {
            let invited = passed().filter(|decision| decision.via == Via::Squad);
            invited.filter_map(|decision| decision.leads).for_each(|squad| gate.invite(squad));
        }
        draft.wait_for_all &= agents().any(|decision| !decision.report);
        let comment = self.append(context, draft, decisions);
        for (wake, decision) in wakes.iter().zip(&comment.decisions) {
            if self.thread.takes_tasks() && !decision.verdict.is_blocked() {
                self.enter(context, &comment, wake, &decision.verdict);
            }
        }
        self.comments.push(comment);
        // An agent that closes the issue takes it off the attention list, and leaves the guard as it is.
        let is_unlisted = self.thread.alerts.told_of_loop.is_empty();
        if trips_guard && (self.thread.guard.first_hold() || is_unlisted) {
            self.tell_of_hold(context);
        }
        [woken, woken_above].concat()
    }

    fn judge(
        &self,
        context: &Context<'_>,
        draft: &mut Draft,
        wakes: &[Candidate],
    ) -> Vec<Decision> {
        // To quote one's own name, or that of somebody who is woken anyway, is no mistake.
        let heard = || wakes.iter().map(|wake| wake.target).chain(context.author.id());
        draft.warnings.retain(|warning| {
            !matches!(warning, Warning::Muted { party, .. } if heard().any(|it| *party == it.into()))
        });
        let judge = Judge::new(context, Some(&self.thread));
        let decide = |wake: &Candidate| {
            let verdict = judge.verdict(wake);
            if !verdict.is_blocked() && draft.warnings.len() < crate::limits::MENTIONS {
                draft.warnings.extend(judge.advice(wake));
            }
            Decision {
                target: wake.target,
                via: wake.via,
                leads: wake.leads,
                report: wake.report,
                held_unverified: matches!(verdict, Verdict::Hold(_))
                    && judge.findings(wake).any(|(_, it)| it == Finding::Pass(Pass::Unverified)),
                verdict,
            }
        };
        wakes.iter().map(decide).collect()
    }

    fn append(&mut self, context: &Context<'_>, draft: Draft, decisions: Vec<Decision>) -> Comment {
        self.thread.seq += 1;
        let (thread, seq) = (self.thread.id, self.thread.seq);
        if let Some(issue) = self.thread.issue_mut() {
            issue.updated_at = context.now;
        }
        let queued = decisions.iter().filter(|decision| decision.verdict.is_queued());
        let targets: Vec<_> = queued.map(|decision| decision.target).collect();
        if !targets.is_empty() {
            self.command(OutboxCommand::Deliver { seq, targets });
        }
        // One request can add the same `seq` to an issue and to its parent.
        let random = u128::from_be_bytes(context.random) ^ thread.0.as_u128().rotate_left(64);
        Comment {
            id: CommentId::new(seq, random.to_be_bytes()),
            thread,
            kind: draft.kind,
            author: context.author.id().filter(|_| draft.kind != CommentKind::System),
            body: draft.body,
            reply_to: draft.reply_to,
            task: context.task.map(|task| task.id),
            source: context.running.map(|it| it.thread).filter(|&source| source != thread),
            squad: context.running.and_then(|it| it.squad),
            options: draft.options,
            answered: draft.answered,
            chain: context.chain(),
            wait_for_all: draft.wait_for_all,
            created_at: context.now,
            decisions,
            warnings: draft.warnings,
            copy_of: draft.copy_of,
            evidence: draft.evidence.clone(),
            redacted_by: None,
        }
    }

    /// Enters a wake that has not been blocked in the ledger.
    fn enter(
        &mut self,
        context: &Context<'_>,
        comment: &Comment,
        wake: &Candidate,
        verdict: &Verdict,
    ) {
        let (seq, to, asker) = (comment.seq(), wake.target, context.author_id());
        let is_for_agent = context.directory.is_agent(to);
        if wake.report {
            let is_from_a_run = comment.kind == CommentKind::Comment && comment.task.is_some();
            self.apply(Event::Reported(Report {
                seq,
                to,
                source: wake.source(context),
                is_update: is_from_a_run && wake.via == Via::Reply,
                is_for_agent,
                held_by: match *verdict {
                    Verdict::Hold(Hold::WaitingForAll { wait }) => Some(wait),
                    _ => None,
                },
            }));
        } else if is_for_agent {
            let role = match wake.via {
                Via::Assignment => Role::Assignment,
                Via::System => Role::Side,
                _ => self.role_of(context, asker, to),
            };
            let (is_awaited, gates) = (comment.wait_for_all, self.travelling_gates(context, wake));
            self.apply(Event::Asked(Ask { is_awaited, gates, ..Ask::new(seq, asker, to, role) }));
        }
    }

    /// The thread's own work is what somebody who is not at work there asks of its assignee, or of
    /// anybody while it has none.
    pub(super) fn role_of(&self, context: &Context<'_>, asker: ActorId, agent: ActorId) -> Role {
        let has_the_thread = match self.thread.issue().and_then(|issue| issue.assignee) {
            None => true,
            Some(Assignee::Actor(id)) => id == agent,
            Some(Assignee::Squad(id)) => {
                context.directory.squad(id).is_some_and(|it| it.leader == agent)
            }
        };
        if has_the_thread && !self.thread.ledger.owes_anything(asker) {
            Role::Own
        } else {
            Role::Side
        }
    }

    /// The gates that the wake's target would escape here. A squad that it leads is their guest.
    fn travelling_gates(&self, context: &Context<'_>, wake: &Candidate) -> Vec<Gate> {
        let own = self.thread.gate().map(|gate| gate.host);
        let mut gates = context.followed_gates.to_vec();
        gates.retain(|gate| Some(gate.host) != own);
        if let Some(squad) = wake.leads {
            gates.iter_mut().for_each(|gate| gate.invite(squad));
        }
        gates
    }
}
