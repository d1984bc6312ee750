//! The words for each decision. A model reads them too, so each says what to do next.

use squadpost_domain::allow_list::{Owner, Ruling};
use squadpost_domain::budget::Shortage;
use squadpost_domain::dispatch::{Finding, Pass};
use squadpost_domain::mention::Mute;
use squadpost_domain::readiness::{Obstacle, Park};
use squadpost_domain::{
    Actor, ActorId, Block, Directory, Hold, Limit, PartyId, Pause, SquadId, Status, Warning,
    WarningCode, limits,
};
use squadpost_store::{Unit, boxed};
use squadpost_wire as wire;

use super::named;
use crate::{Result, names};

/// One wake, to be spoken of.
#[derive(Clone, Debug)]
pub struct Wake<'a> {
    pub directory: &'a Directory,
    /// What a command takes to name its thread.
    pub thread: Option<String>,
    pub author: Option<ActorId>,
    pub target: ActorId,
}

impl Wake<'_> {
    pub fn finding(&self, finding: &Finding) -> String {
        match finding {
            Finding::Pass(pass) => self.pass(pass),
            Finding::Block(block) => self.blocked(block),
            Finding::Hold(hold) => self.held(*hold),
        }
    }

    pub(crate) fn blocked(&self, block: &Block) -> String {
        let target = self.name(self.target);
        match block {
            Block::UnknownTarget => format!(
                "Nobody in this workspace has the id {target}. Write the @name, or copy the link from the roster."
            ),
            Block::Archived => {
                format!("{target} is archived. Wake somebody else, or ask an admin to restore it.")
            }
            Block::Oneself => {
                "Nobody can wake themselves, by name or as a squad's leader.".to_owned()
            }
            Block::OutsideSquad(squad) => self.outside(*squad),
            Block::NoSharedSquad => format!(
                "{target} shares no squad with the author, and an agent writes directly only within its squads. Mention it on an issue instead."
            ),
            Block::NotAllowed(ruling) => {
                let route = match (ruling.owner, self.author) {
                    (Owner::Agent, Some(author)) => format!("/v1/agents/{author}"),
                    _ => "/v1/settings".to_owned(),
                };
                format!(
                    "{} An admin can change that with `squadpost apply`, or with PATCH {route}.",
                    self.ruling(ruling)
                )
            }
        }
    }

    pub(super) fn held(&self, hold: Hold) -> String {
        let target = self.name(self.target);
        let thread = self.thread.as_deref().unwrap_or("THREAD");
        let way_out =
            format!("Stop here: only a human can free it, with `squadpost release {thread}`.");
        match hold {
            Hold::PairTurns { limit } => format!(
                "This exchange with {target} is past {limit} turns (`loop_pair_turns`). {way_out}"
            ),
            Hold::ChainDepth { limit } => format!(
                "This wake is more than {limit} steps from a human (`loop_chain_turns`). {way_out}"
            ),
            Hold::Discarded => format!("A human has ended this exchange with {target}. {way_out}"),
            Hold::WaitingForAll { wait } => {
                format!("{target} gets this once all that c{wait} waits for has been answered.")
            }
            Hold::Paused(pause) => {
                let paused = paused(self.directory, self.target, pause);
                format!("{paused} {target} gets this after an admin's `squadpost resume`.")
            }
        }
    }

    pub(super) fn passed(&self, status: Status, unverified: bool) -> String {
        let target = self.name(self.target);
        let standing = match status {
            Status::Read => format!("{target} has read it."),
            Status::Skipped => format!(
                "The watermark of {target} passed it unread. It is still in that inbox's history."
            ),
            Status::Delivered => format!("It is in the inbox of {target}."),
            Status::Queued | Status::Blocked | Status::Held => {
                format!("It is on its way to {target}.")
            }
        };
        if unverified { format!("{standing} {}", self.pass(&Pass::Unverified)) } else { standing }
    }

    pub(super) fn discarded(&self, by: ActorId, paused: bool) -> String {
        let holder = if paused { "A pause" } else { "The loop guard" };
        format!("{holder} held it, and {} discarded it.", self.name(by))
    }

    fn pass(&self, pass: &Pass) -> String {
        let target = self.name(self.target);
        match pass {
            Pass::Active => format!("{target} exists, is not archived, and is not the author."),
            Pass::HumanAuthor => "The author is a human, whom this rule does not bind.".to_owned(),
            Pass::HumanTarget => format!("{target} is a human, whom anybody may write to."),
            Pass::Notice => "This is a notice from Squadpost.".to_owned(),
            Pass::NoGate => "No squad's gate applies here.".to_owned(),
            Pass::ThroughLeader(squad) => {
                format!("{target} is woken as the leader of {}.", self.name(*squad))
            }
            Pass::OnRoster(squad) => format!("{target} is on the roster of {}.", self.name(*squad)),
            Pass::SharedSquad(squad) => format!("Both are on the roster of {}.", self.name(*squad)),
            Pass::Report => format!("{target} delegated the author's task."),
            Pass::Unverified => {
                "The roster could not be read, and `gate_on_error` is `open`.".to_owned()
            }
            Pass::NoPattern => format!("No `subagents` pattern matches {target}, which allows it."),
            Pass::Allowed(ruling) => self.ruling(ruling),
            Pass::WithinLimits { turn, depth } => {
                format!("Turn {turn} between the two, at depth {depth}: within the limits.")
            }
            Pass::NotAwaited => format!("{target} is not waiting for the author's task."),
            Pass::NotPaused => format!("Nothing pauses {target}."),
        }
    }

    fn outside(&self, squad: SquadId) -> String {
        let target = self.name(self.target);
        let Some(squad) = self.directory.squad(squad) else {
            return format!(
                "This issue's squad has been removed, so no agent may wake {target} here. Ask a human to reassign the issue."
            );
        };
        let shown =
            squad.roster().take(limits::NAMES_IN_DETAIL).filter_map(|id| self.directory.actor(id));
        let roster = names::listed(shown.map(|actor| &actor.name), squad.roster().count());
        format!(
            "{target} is outside the squad {}, whose gate applies here. Its roster: {roster}. \
             Mention one of them, or ask another squad by mentioning the squad.",
            squad.name
        )
    }

    fn ruling(&self, ruling: &Ruling) -> String {
        let map = match (ruling.owner, self.author) {
            (Owner::Agent, Some(author)) => format!("the `subagents` map of {}", self.name(author)),
            _ => "the workspace's `subagents` map".to_owned(),
        };
        let verb = if ruling.allowed { "allows" } else { "denies" };
        format!("The pattern \"{}\" in {map} {verb} {}.", ruling.pattern, self.name(self.target))
    }

    fn name(&self, id: impl Into<PartyId>) -> String {
        named(self.directory, id).name
    }
}

pub(super) fn warning_code(warning: &Warning) -> WarningCode {
    match warning {
        Warning::LabelMismatch { .. } => WarningCode::LabelMismatch,
        Warning::UnknownName { .. } => WarningCode::UnknownName,
        Warning::NotAllowed { .. } => WarningCode::NotAllowed,
        Warning::MentionIgnored | Warning::Muted { .. } => WarningCode::MentionIgnored,
    }
}

pub(super) fn warning(directory: &Directory, warning: &Warning) -> String {
    match warning {
        Warning::LabelMismatch { party, label } => format!(
            "A link labelled {} has the id of {}. The id decides, so the label was corrected.",
            names::quoted(label),
            named(directory, *party).name
        ),
        Warning::UnknownName { word, nearest } => format!("@{word} is no mention of anybody here, so it woke nobody. {}", names::did_you_mean(nearest)),
        Warning::NotAllowed { target, pattern } => format!(
            "The pattern \"{pattern}\" in the workspace's `subagents` map denies {} to agents. As a human you are not bound by it.",
            named(directory, *target).name
        ),
        Warning::MentionIgnored => "A mention in a note or a message wakes nobody, and one in a question wakes no agent. To wake somebody, mention them in a comment on an issue.".to_owned(),
        Warning::Muted { written, mute, .. } => muted(written, *mute),
    }
}

fn muted(written: &str, mute: Mute) -> String {
    let (place, way_out) = match mute {
        Mute::Code => ("is in code", "write it without backticks, fence or indent"),
        Mute::Quotation => ("is in a quotation", "write it after a blank line, without `>`"),
        Mute::Html => ("is in HTML", "close the tag before it, or write it after a blank line"),
        Mute::Link => ("is in a link or a URL", "write it outside, after a space"),
        Mute::Markup => ("is in text that Markdown hides", "write it in a sentence"),
        Mute::Escaped => ("has a backslash before it", "leave the backslash out"),
        Mute::Joined => ("is joined to the text beside it", "put spaces around it"),
    };
    format!("{written} {place}, so it is no mention and woke nobody. If you meant one, {way_out}.")
}

/// Why a task of `agent` is not running.
#[boxed]
pub async fn cause(
    unit: &Unit,
    directory: &Directory,
    agent: &Actor,
    cause: &Obstacle,
) -> Result<wire::Cause> {
    let detail = obstacle(unit, directory, agent, cause).await?;
    Ok(wire::Cause { code: cause.code().to_owned(), detail, until: cause.until() })
}

#[boxed]
pub async fn obstacle(
    unit: &Unit,
    directory: &Directory,
    agent: &Actor,
    obstacle: &Obstacle,
) -> Result<String> {
    let name = &agent.name;
    Ok(match obstacle {
        Obstacle::Budget(account, Shortage::UsedUp) => {
            super::budgets::used_up(unit, account).await?
        }
        Obstacle::Budget(account, Shortage::Reserved) => {
            super::budgets::reserved(unit, account).await?
        }
        Obstacle::Archived => format!("{name} is archived, and the task is about to be cancelled."),
        Obstacle::Paused(pause) => {
            format!(
                "{} An admin's `squadpost resume` lets it run.",
                paused(directory, agent.id, *pause)
            )
        }
        Obstacle::Parked(park) => parked(agent, park),
        Obstacle::After(numbers) => {
            let issues: Vec<_> = numbers.iter().map(|number| format!("#{number}")).collect();
            format!("It waits until these are finished or closed: {}.", issues.join(", "))
        }
        Obstacle::Busy => format!("{name} has to end another task first."),
        Obstacle::AwaitsAnswer(reporter) => {
            unit.load_parties(vec![(*reporter).into()]).await?;
            format!(
                "It has only progress so far, and runs once {} has answered.",
                named(&unit.directory()?, *reporter).name
            )
        }
        Obstacle::Gathering(_) => "Its other reports are being delivered.".to_owned(),
        Obstacle::Retry(_) => {
            "The last attempt failed, and the next is due in a moment.".to_owned()
        }
    })
}

pub fn parked(agent: &Actor, park: &Park) -> String {
    let who = match &agent.account {
        Some(account) => {
            format!("the account {}, which {} uses,", names::quoted(account), agent.name)
        }
        None => agent.name.to_string(),
    };
    match park.limit {
        Limit::Provider => format!(
            "The provider of {who} is limiting it. Its work waits until {}, and then goes on by itself. That costs no attempt.",
            park.until.in_words()
        ),
        Limit::Login => format!(
            "The runtime of {who} is not logged in. Log in to it where it runs. Its work goes on at the next try, within 30 minutes, or at once after an admin's `squadpost resume` of the agent."
        ),
    }
}

fn paused(directory: &Directory, agent: ActorId, pause: Pause) -> String {
    match pause {
        Pause::Workspace => "The workspace is paused.".to_owned(),
        Pause::Squad(squad) => format!("The squad {} is paused.", named(directory, squad).name),
        Pause::Agent => format!("{} is paused.", named(directory, agent).name),
    }
}
