//! Which of a folder's identities a command acts as. Where that is open, nothing is guessed.

use anyhow::{Result, bail};
use squadpost_client::{Client, Error};
use squadpost_local::credentials::{Credentials, variable};
use squadpost_local::masking;
use squadpost_local::runtime::Runtime;
use squadpost_render as render;

use crate::identity::{Identity, Joined};
use crate::session::{self, SessionRecord};

/// Like `--from`, for a runtime's hooks and commands, but second to `SQUADPOST_TOKEN`.
const FROM: &str = "SQUADPOST_FROM";

/// What a command line says about who to act as.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// One of the folder's identities, by name.
    pub from: Option<String>,
    /// The folder's identity for this runtime.
    pub runtime: Option<Runtime>,
    /// The local service's owner.
    pub owner: bool,
}

/// Who a command acts as.
#[derive(Debug)]
pub enum Acting {
    Variables(Credentials),
    Saved(Identity),
    Owner(Credentials),
}

impl Acting {
    pub fn credentials(&self) -> Result<Credentials> {
        match self {
            Self::Variables(credentials) | Self::Owner(credentials) => Ok(credentials.clone()),
            Self::Saved(identity) => identity.credentials(),
        }
    }

    pub fn client(&self) -> Result<Client> {
        let Credentials { url, token } = self.credentials()?;
        Ok(Client::new(&url, &token)?.with_filter(masking::through_runner))
    }

    /// The folder's agent, if a person's own shell acts as it: they may take it for themselves.
    pub fn borrowed_name(&self) -> Option<&str> {
        let Self::Saved(identity) = self else { return None };
        (Runtime::around().is_empty() && session::around().is_empty()).then_some(&identity.name)
    }

    pub fn source(&self) -> &'static str {
        match self {
            Self::Variables(_) => "SQUADPOST_TOKEN",
            Self::Saved(_) => "this folder's identity",
            Self::Owner(_) => "the local service's owner.token",
        }
    }
}

impl Choice {
    /// Asks one source after another. The first that applies decides, also when it fails.
    pub fn acting(&self) -> Result<Acting> {
        if !self.owner
            && let Some(acting) = self.short_of_the_owner(session::around)?
        {
            return Ok(acting);
        }
        Credentials::of_local_owner().map(Acting::Owner)
    }

    /// Reminds a person who is refused that, in this folder, they act as an agent.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let is_forbidden = matches!(error.downcast_ref(), Some(Error::Refused { problem, .. }) if problem.code == "forbidden");
        match (is_forbidden && Runtime::around().is_empty()).then(|| self.acting()) {
            Some(Ok(Acting::Saved(identity))) => error
                .context(format!("commands here act as {}, unless you add --owner", identity.name)),
            _ => error,
        }
    }

    /// `sessions` are those in which the command may be running.
    pub(crate) fn short_of_the_owner(
        &self,
        sessions: impl FnOnce() -> Vec<SessionRecord>,
    ) -> Result<Option<Acting>> {
        if self.from.is_none()
            && let Some(credentials) = Credentials::from_variables()?
        {
            return Ok(Some(Acting::Variables(credentials)));
        }
        let sessions = sessions();
        let joined = match (Joined::here()?, sessions.as_slice()) {
            // A session stays who it is when it leaves its folder.
            (None, [session]) => Joined::around(&session.folder)?,
            (joined, _) => joined,
        };
        match joined {
            Some(joined) => Ok(Some(Acting::Saved(self.among(&joined, &sessions)?.clone()))),
            None if self.name().is_none() && self.runtime.is_none() => Ok(None),
            None => bail!(
                "--from and --type choose among the identities that are saved for this folder, \
                 and it has none; run `squadpost join NAME` here"
            ),
        }
    }

    pub(crate) fn among<'a>(
        &self,
        joined: &'a Joined,
        sessions: &[SessionRecord],
    ) -> Result<&'a Identity> {
        let all = || names(&joined.identities);
        match self.fitting(joined, sessions).as_slice() {
            [identity] => Ok(identity),
            [] => match self.name() {
                Some(name) if !joined.identities.iter().any(|saved| saved.goes_by(&name)) => bail!(
                    "{name:?} is not an identity of this folder. A sender is an agent's name, \
                     not a path, a session or a runtime. Valid names: {}",
                    all()
                ),
                _ => bail!(
                    "no identity of this folder is for {}; run `squadpost join NAME --type \
                     RUNTIME`. Valid names: {}",
                    render::join(self.runtimes().iter().map(Runtime::to_string), " or "),
                    all()
                ),
            },
            several => bail!(
                "several identities fit here: {}. Choose one with --from NAME",
                names(several.iter().copied())
            ),
        }
    }

    /// Narrows the folder's identities by name, by runtime and by seat.
    pub(crate) fn fitting<'a>(
        &self,
        joined: &'a Joined,
        sessions: &[SessionRecord],
    ) -> Vec<&'a Identity> {
        let mut fitting: Vec<_> = joined.identities.iter().collect();
        if let Some(name) = self.name() {
            fitting.retain(|saved| {
                saved.goes_by(&name) && self.runtime.is_none_or(|runtime| saved.suits(runtime))
            });
            return fitting;
        }
        let runtimes = self.runtimes();
        if !runtimes.is_empty() {
            fitting.retain(|saved| runtimes.iter().any(|&runtime| saved.suits(runtime)));
        }
        let is_acted = |saved: &Identity| {
            sessions.iter().any(|record| {
                record.agent == Some(saved.id)
                    && (runtimes.is_empty()
                        || runtimes.iter().any(|runtime| runtime.as_str() == record.holder.runtime))
            })
        };
        prefer(&mut fitting, is_acted);
        if !runtimes.is_empty() {
            prefer(&mut fitting, |saved| saved.runtime.is_some());
        }
        fitting
    }

    fn name(&self) -> Option<String> {
        self.from.clone().or_else(|| variable(FROM))
    }

    fn runtimes(&self) -> Vec<Runtime> {
        self.runtime.map_or_else(Runtime::around, |runtime| vec![runtime])
    }
}

fn prefer(identities: &mut Vec<&Identity>, is_better: impl Fn(&Identity) -> bool) {
    if identities.iter().any(|identity| is_better(identity)) {
        identities.retain(|identity| is_better(identity));
    }
}

pub fn names<'a>(identities: impl IntoIterator<Item = &'a Identity>) -> String {
    let name = |identity: &Identity| match identity.runtime {
        Some(runtime) => format!("{} ({runtime})", identity.name),
        None => identity.name.clone(),
    };
    render::join(identities.into_iter().map(name), ", ")
}
