//! The decision function: may this author wake this target, here and now?

use super::{Candidate, Context};
use crate::allow_list::{Policy, Ruling};
use crate::{
    Actor, Block, Directory, Gate, Hold, Settings, SquadId, Subject, Thread, Verdict, Via, Warning,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Target,
    SquadGate,
    AllowList,
    LoopGuard,
    WaitForAll,
    Pause,
}

impl Rule {
    /// The rules that follow [`Rule::Target`], in the order in which they apply.
    const AFTER_TARGET: [Self; 5] =
        [Self::SquadGate, Self::AllowList, Self::LoopGuard, Self::WaitForAll, Self::Pause];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::SquadGate => "squad_gate",
            Self::AllowList => "allow_list",
            Self::LoopGuard => "loop_guard",
            Self::WaitForAll => "wait_for_all",
            Self::Pause => "pause",
        }
    }
}

/// What one rule says about one wake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Pass(Pass),
    Block(Block),
    Hold(Hold),
}

/// Why a rule lets a wake pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pass {
    Active,
    HumanAuthor,
    HumanTarget,
    /// Squadpost speaks, whatever the agent that it speaks of may do.
    Notice,
    NoGate,
    ThroughLeader(SquadId),
    OnRoster(SquadId),
    SharedSquad(SquadId),
    Report,
    Unverified,
    NoPattern,
    Allowed(Ruling),
    WithinLimits {
        turn: u32,
        depth: u32,
    },
    NotAwaited,
    NotPaused,
}

#[derive(Debug)]
pub struct Judge<'a> {
    context: &'a Context<'a>,
    thread: Option<&'a Thread>,
    policy: Policy<'a>,
}

impl<'a> Judge<'a> {
    /// With no `thread`, it judges as on a new issue that has no gate.
    pub fn new(context: &'a Context<'a>, thread: Option<&'a Thread>) -> Self {
        let own = context.author.agent().and_then(|agent| agent.subagents.as_ref());
        Self { context, thread, policy: Policy::new(own, context.settings.subagents.as_ref()) }
    }

    /// What becomes of a wake that is let go, as by a resume. The rules about its author were
    /// applied when it was accepted; those about its target apply again.
    pub fn on_release(target: &Actor, directory: &Directory, settings: &Settings) -> Verdict {
        if target.archived {
            return Verdict::Block(Block::Archived);
        }
        directory
            .pause_on(target, settings)
            .map_or(Verdict::Pass, |it| Verdict::Hold(Hold::Paused(it)))
    }

    /// The first rule that does not pass decides.
    pub fn verdict(&self, wake: &Candidate) -> Verdict {
        let mut verdict = Verdict::Pass;
        for (_, finding) in self.findings(wake) {
            match finding {
                Finding::Block(block) => return Verdict::Block(block),
                Finding::Hold(hold) => return Verdict::Hold(hold),
                Finding::Pass(Pass::Unverified) => verdict = Verdict::Unverified,
                Finding::Pass(_) => {}
            }
        }
        verdict
    }

    pub fn findings(&self, wake: &Candidate) -> impl Iterator<Item = (Rule, Finding)> {
        let target = self.context.directory.actor(wake.target);
        let first = target.map_or(Finding::Block(Block::UnknownTarget), |target| {
            self.apply(Rule::Target, wake, target)
        });
        let rest = Rule::AFTER_TARGET
            .into_iter()
            .filter_map(move |rule| Some((rule, self.apply(rule, wake, target?))));
        std::iter::once((Rule::Target, first)).chain(rest)
    }

    /// A human is never blocked, but should know when it wakes an agent that agents may not.
    pub(super) fn advice(&self, wake: &Candidate) -> Option<Warning> {
        let target = self.context.directory.actor(wake.target)?;
        if self.context.author.human().is_none() || !target.is_agent() {
            return None;
        }
        let ruling = self.policy.ruling(&target.name).filter(|ruling| !ruling.allowed)?;
        Some(Warning::NotAllowed { target: target.id, pattern: ruling.pattern })
    }

    fn apply(&self, rule: Rule, wake: &Candidate, target: &Actor) -> Finding {
        let binds_agents_only = matches!(rule, Rule::SquadGate | Rule::AllowList | Rule::LoopGuard);
        match rule {
            _ if binds_agents_only && self.context.author.human().is_some() => {
                Finding::Pass(Pass::HumanAuthor)
            }
            _ if binds_agents_only && !target.is_agent() => Finding::Pass(Pass::HumanTarget),
            Rule::SquadGate | Rule::AllowList
                if wake.via == Via::System || self.context.author.id().is_none() =>
            {
                Finding::Pass(Pass::Notice)
            }
            Rule::Target => self.target(wake, target),
            Rule::SquadGate => self.squad_gate(wake),
            Rule::AllowList => self.allow_list(target),
            Rule::LoopGuard => self.loop_guard(target),
            Rule::WaitForAll => self.wait_for_all(wake),
            Rule::Pause => self.pause(target),
        }
    }

    /// Nobody wakes an archived actor, or oneself other than by taking an issue. A notice is
    /// Squadpost's, and may go to anybody.
    fn target(&self, wake: &Candidate, target: &Actor) -> Finding {
        if self.context.author.is(target.id) && !matches!(wake.via, Via::System | Via::Assignment) {
            Finding::Block(Block::Oneself)
        } else if target.archived {
            Finding::Block(Block::Archived)
        } else {
            Finding::Pass(Pass::Active)
        }
    }

    /// A wake passes the gate of its own thread, and those of the work which its author is doing.
    pub(super) fn squad_gate(&self, wake: &Candidate) -> Finding {
        let own = match self.thread.map(|thread| (&thread.subject, thread.gate())) {
            Some((&Subject::Direct { squad, .. }, _)) => self.shared_squad(wake, squad),
            Some((_, Some(gate))) => self.gate(wake, gate),
            _ => Finding::Pass(Pass::NoGate),
        };
        let followed = self.context.followed_gates.iter().map(|gate| self.gate(wake, gate));
        followed.fold(own, |so_far, next| match (&so_far, &next) {
            (Finding::Pass(Pass::NoGate), _)
            | (Finding::Pass(_), Finding::Block(_) | Finding::Pass(Pass::Unverified)) => next,
            _ => so_far,
        })
    }

    /// Behind a gate, an agent may wake the host's roster, any squad through its leader, and the
    /// roster of a guest squad that it is on itself.
    fn gate(&self, wake: &Candidate, gate: &Gate) -> Finding {
        let Context { directory, author, .. } = self.context;
        let opens = |id: &SquadId| {
            directory.squad(*id).is_some_and(|squad| {
                squad.includes(wake.target)
                    && (*id == gate.host || author.id().is_some_and(|id| squad.includes(id)))
            })
        };
        if let Some(squad) = gate.squads().find(opens) {
            Finding::Pass(Pass::OnRoster(squad))
        } else if let Some(squad) = wake.leads {
            Finding::Pass(Pass::ThroughLeader(squad))
        } else if self.is_owed_report(wake) {
            Finding::Pass(Pass::Report)
        } else if self.context.roster_unreadable {
            Finding::Pass(Pass::Unverified)
        } else {
            Finding::Block(Block::OutsideSquad(gate.host))
        }
    }

    /// An agent writes directly only to the agents of a squad that it is on.
    fn shared_squad(&self, wake: &Candidate, squad: Option<SquadId>) -> Finding {
        let Context { directory, author, .. } = self.context;
        let squad = squad.and_then(|id| directory.squad(id));
        match squad
            .filter(|it| author.id().into_iter().chain([wake.target]).all(|id| it.includes(id)))
        {
            Some(squad) => Finding::Pass(Pass::SharedSquad(squad.id)),
            None if self.is_owed_report(wake) => Finding::Pass(Pass::Report),
            None => Finding::Block(Block::NoSharedSquad),
        }
    }

    /// Whoever asked for work may be told of it, from wherever it asked.
    fn is_owed_report(&self, wake: &Candidate) -> bool {
        let Context { author, task, .. } = self.context;
        let owes = |(thread, author): (&Thread, _)| thread.ledger.owes(author, wake.target);
        wake.report
            && (wake.sub_issue.is_some()
                || task.is_some_and(|task| task.delegators.contains(&wake.target))
                || self.thread.zip(author.id()).is_some_and(owes))
    }

    fn allow_list(&self, target: &Actor) -> Finding {
        match self.policy.ruling(&target.name).filter(|_| !self.context.author.is(target.id)) {
            None => Finding::Pass(Pass::NoPattern),
            Some(ruling) if ruling.allowed => Finding::Pass(Pass::Allowed(ruling)),
            Some(ruling) => Finding::Block(Block::NotAllowed(ruling)),
        }
    }

    /// Two agents get so many turns in a thread, and a chain so many steps from its human.
    fn loop_guard(&self, target: &Actor) -> Finding {
        let Context { settings, author, now, .. } = self.context;
        let pair = self.thread.map(|thread| &thread.guard).zip(author.id());
        let turn = pair.map_or(1, |(guard, author)| guard.turn(author, target.id, *now));
        let depth = self.context.chain().depth;
        let is_past = |count, limit| limit != 0 && count > limit;
        if pair.is_some_and(|(guard, author)| guard.has_stopped(author, target.id)) {
            Finding::Hold(Hold::Discarded)
        } else if is_past(turn, settings.loop_pair_turns) {
            Finding::Hold(Hold::PairTurns { limit: settings.loop_pair_turns })
        } else if is_past(depth, settings.loop_chain_turns) {
            Finding::Hold(Hold::ChainDepth { limit: settings.loop_chain_turns })
        } else {
            Finding::Pass(Pass::WithinLimits { turn, depth })
        }
    }

    /// Whoever waits for all gets no report on those requests until all of them are resolved.
    fn wait_for_all(&self, wake: &Candidate) -> Finding {
        let ledger = self.thread.filter(|_| wake.report).map(|thread| &thread.ledger);
        let wait = ledger.and_then(|it| it.wait_holding(wake.target, wake.source(self.context)));
        wait.map_or(Finding::Pass(Pass::NotAwaited), |wait| {
            Finding::Hold(Hold::WaitingForAll { wait })
        })
    }

    fn pause(&self, target: &Actor) -> Finding {
        let pause = self.context.directory.pause_on(target, self.context.settings);
        pause.map_or(Finding::Pass(Pass::NotPaused), |pause| Finding::Hold(Hold::Paused(pause)))
    }
}
