//! Who a command acts as, and which service it talks to.

use std::{env, fmt};

use anyhow::{Context, Result, bail};

use crate::runtime::Runtime;
use crate::service::LocalService;

pub const URL: &str = "SQUADPOST_URL";
pub const TOKEN: &str = "SQUADPOST_TOKEN";
pub const AGENT_ID: &str = "SQUADPOST_AGENT_ID";
pub const TASK_ID: &str = "SQUADPOST_TASK_ID";
pub const TASK_ROLE: &str = "SQUADPOST_TASK_ROLE";
pub const ISSUE_ID: &str = "SQUADPOST_ISSUE_ID";
pub const ATTEMPT: &str = "SQUADPOST_ATTEMPT";

/// Variables that a runner or an agent runtime sets for the commands that it starts. Those that
/// people set to configure a runtime, such as `CODEX_HOME`, are no sign of an agent.
pub fn agent_marks() -> impl Iterator<Item = &'static str> {
    let others =
        [AGENT_ID, TASK_ID, "AI_AGENT", "CLAUDE_PROJECT_DIR", "CODEX_SANDBOX_NETWORK_DISABLED"];
    others.into_iter().chain(Runtime::ALL.into_iter().flat_map(Runtime::marks).copied())
}

#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub url: String,
    pub token: String,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Credentials {
    pub fn from_variables() -> Result<Option<Self>> {
        let Some(token) = env::var_os(TOKEN) else { return Ok(None) };
        let token = token.to_string_lossy().trim().to_owned();
        if token.is_empty() {
            // Most likely `SQUADPOST_TOKEN=$TYPO`, which must not make a script the owner.
            bail!("{TOKEN} is set but empty; give it a token, or unset it");
        }
        Ok(Some(Self { url: service_url()?, token }))
    }

    pub fn of_local_owner() -> Result<Self> {
        if let Some(mark) = agent_mark() {
            bail!(
                "no token: {mark} is set, so this looks like an agent's command, and an agent \
                 never acts as the owner. A person can run `squadpost join NAME` in this folder, or \
                 set {TOKEN} to the agent's own token"
            );
        }
        let local = match variable(URL) {
            None => LocalService::here()?,
            Some(url) => LocalService::at(&url)?.with_context(|| {
                format!("no token for the service that {URL} names; set {TOKEN} as well")
            })?,
        };
        Ok(Self { token: local.owner_token()?, url: local.url })
    }
}

/// The variable, if there is one, by which this looks like an agent's command.
pub fn agent_mark() -> Option<&'static str> {
    agent_marks().find(|mark| env::var_os(mark).is_some())
}

/// `SQUADPOST_URL`, or else the address of the local service.
pub fn service_url() -> Result<String> {
    match variable(URL) {
        Some(url) => Ok(url),
        None => Ok(LocalService::here()?.url),
    }
}

/// A variable's value, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}
