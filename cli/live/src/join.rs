//! Saving an agent as an identity of the current folder.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use squadpost_client::{Client, Error};
use squadpost_domain::{ActorKind, NameKey, PartyKind};
use squadpost_local::credentials::{Credentials, TOKEN};
use squadpost_local::runtime::Runtime;
use squadpost_local::service::LocalService;
use squadpost_wire::{
    Actor, Me, Membership, NewActor, NewSquad, NewToken, Party, Poll, Polled, Squad, StartAt,
};

use crate::choice::{Acting, Choice};
use crate::identity::{self, Identity, Joined};

#[derive(Debug)]
pub struct Join {
    /// The agent, which an admin's token creates if it is missing.
    pub name: String,
    /// A squad for it to be in. One that is missing is made, with the agent as its leader.
    pub squad: Option<String>,
    /// Whether each new session is handed the mail that was waiting.
    pub backlog: bool,
    /// Whether a turn's last message answers its task. `None` keeps what was saved.
    pub auto_answer: Option<bool>,
}

#[derive(Debug)]
pub struct NewIdentity {
    pub agent: Actor,
    pub runtime: Option<Runtime>,
    pub folder: PathBuf,
    /// The poll that set the inbox's watermark.
    pub first_page: Polled,
    /// `SQUADPOST_TOKEN` holds another token, which commands will prefer.
    pub is_outranked: bool,
}

impl Join {
    pub fn run(self, choice: &Choice) -> Result<NewIdentity> {
        let joined = Joined::at(&identity::current_folder()?)?;
        let saved = joined.identities.iter().find(|saved| saved.goes_by(&self.name));
        let acting = self.sponsor(choice)?;
        let sponsor = acting.client()?;
        let me = sponsor.me()?.value;
        // Before anything is made, so that a wrong squad leaves nothing behind.
        let squad = self.squad.as_deref().map(|squad| find_squad(&sponsor, squad)).transpose()?;
        let (agent, token) = if me.actor.admin {
            self.admit(&sponsor, saved)?
        } else {
            (self.take_up(me)?, sponsor.token().to_owned())
        };
        if let Some((name, squad)) = self.squad.as_deref().zip(squad) {
            enrol(&sponsor, &agent, name, squad)?;
        }

        let local = LocalService::at(sponsor.url())?;
        let identity = Identity {
            id: agent.id,
            name: agent.name.clone(),
            runtime: choice.runtime.or(saved.and_then(|saved| saved.runtime)),
            backlog: self.backlog,
            no_auto_answer: !self.auto_answer.unwrap_or(saved.is_none_or(|it| !it.no_auto_answer)),
            url: sponsor.url().to_owned(),
            data: local.map(|local| local.data),
            token,
        };
        let from = self.backlog.then_some(StartAt::Start);
        let first = Poll { limit: Some(1), from, ..Poll::default() };
        let page = sponsor.with_token(&identity.token).poll(&first)?.value;
        joined.save(&identity)?;

        let is_outranked =
            matches!(acting, Acting::Variables(_)) && sponsor.token() != identity.token;
        Ok(NewIdentity {
            agent,
            runtime: identity.runtime,
            folder: joined.folder,
            first_page: page,
            is_outranked,
        })
    }

    /// Whose token vouches for the agent.
    fn sponsor(&self, choice: &Choice) -> Result<Acting> {
        if !choice.owner {
            if let Some(credentials) = Credentials::from_variables()? {
                return Ok(Acting::Variables(credentials));
            }
            if let Some(joined) = Joined::here()? {
                let saved = joined.identities.into_iter().find(|saved| saved.goes_by(&self.name));
                return saved.map(Acting::Saved).with_context(|| {
                    format!(
                        "this folder has an identity already, so nothing here acts as the owner \
                         unasked. To join as {:?} too, add --owner, or set {TOKEN}",
                        self.name
                    )
                });
            }
        }
        Credentials::of_local_owner().map(Acting::Owner)
    }

    /// Creates the agent, or finds a token for the one that there is.
    fn admit(&self, admin: &Client, saved: Option<&Identity>) -> Result<(Actor, String)> {
        let Some(party) = lookup(admin, &self.name)? else {
            let name = self.name.strip_prefix('@').unwrap_or(&self.name).to_owned();
            let new = NewActor { name, ..NewActor::default() };
            let made = admin.create_actor(ActorKind::Agent, &new)?.value;
            return Ok((made.actor, made.token));
        };
        ensure!(
            party.kind == PartyKind::Agent,
            "{} is not an agent; choose another name",
            party.name
        );
        let agent = admin.actor(ActorKind::Agent, party.id)?.value;
        ensure!(
            !agent.archived,
            "{} is archived; `squadpost agent restore` brings it back",
            agent.name
        );
        let works = |token: &String| admin.with_token(token).me().is_ok();
        let kept = saved.filter(|saved| saved.id == agent.id).map(|saved| saved.token.clone());
        let token = match kept.filter(works) {
            Some(token) => token,
            None => {
                admin.issue_token(agent.id, &NewToken { label: Some("join".into()) })?.value.token
            }
        };
        Ok((agent, token))
    }

    fn take_up(&self, me: Me) -> Result<Actor> {
        let name = self.name.trim().trim_start_matches('@');
        let is_named = NameKey::of(name) == NameKey::of(&me.actor.name)
            || name.parse().ok() == Some(me.actor.id);
        ensure!(
            is_named && me.actor.kind == ActorKind::Agent,
            "this token is {}'s. To join as {name:?}, use that agent's own token or an admin's",
            me.actor.name
        );
        ensure!(me.task_id.is_none(), "this token ends with its task; join with the agent's own");
        Ok(me.actor)
    }
}

fn lookup(client: &Client, name: &str) -> Result<Option<Party>, Error> {
    match client.lookup(name) {
        Err(error) if error.status() == Some(404) => Ok(None),
        found => Ok(Some(found?.value)),
    }
}

fn find_squad(client: &Client, name: &str) -> Result<Option<Squad>> {
    match lookup(client, name)? {
        None => Ok(None),
        Some(party) if party.kind == PartyKind::Squad => Ok(Some(client.squad(party.id)?.value)),
        Some(party) => bail!("{} is not a squad; give --squad another name", party.name),
    }
}

fn enrol(client: &Client, agent: &Actor, name: &str, squad: Option<Squad>) -> Result<()> {
    let id = agent.id.into();
    let enrolled = match squad {
        Some(squad) if squad.leader.id == id || squad.members.iter().any(|m| m.actor.id == id) => {
            return Ok(());
        }
        Some(squad) => client.set_member(squad.id, id, &Membership::default()),
        None => {
            let new = NewSquad { name: name.into(), leader: id.to_string(), ..NewSquad::default() };
            client.create_squad(&new)
        }
    };
    enrolled.with_context(|| format!("cannot put {} in the squad {name:?}", agent.name))?;
    Ok(())
}
