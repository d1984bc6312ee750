//! The agents that have joined in a project folder, with their tokens.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use squadpost_domain::{ActorId, NameKey};
use squadpost_engine::secret::Token;
use squadpost_local::credentials::{Credentials, URL, variable};
use squadpost_local::files::{self, Keep};
use squadpost_local::home;
use squadpost_local::runtime::Runtime;
use squadpost_local::service::{LocalService, same_url};

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub id: ActorId,
    pub name: String,
    /// The only runtime that may act as it, if there is one.
    pub runtime: Option<Runtime>,
    /// Whether a new session is handed the mail that was waiting for it.
    #[serde(default)]
    pub(crate) backlog: bool,
    /// Whether a turn's last message stays in its session, instead of answering its task.
    #[serde(default)]
    pub(crate) no_auto_answer: bool,
    pub(crate) url: String,
    /// The data folder, if the service is the local one, whose port may change.
    pub(crate) data: Option<PathBuf>,
    pub(crate) token: String,
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Identity {
    pub(crate) fn goes_by(&self, text: &str) -> bool {
        let text = text.trim();
        let text = text.strip_prefix('@').unwrap_or(text);
        NameKey::of(text) == NameKey::of(&self.name) || text.parse().ok() == Some(self.id)
    }

    pub fn suits(&self, runtime: Runtime) -> bool {
        self.runtime.is_none_or(|own| own == runtime)
    }

    /// A token goes to the service that it came from, and to no other.
    pub fn credentials(&self) -> Result<Credentials> {
        let url = match &self.data {
            None => self.url.clone(),
            Some(data) => {
                let local = LocalService::on(data)?.with_context(|| {
                    format!(
                        "the service that {} joined, in {}, is not running; start `squadpost serve` or `up`",
                        self.name,
                        data.display()
                    )
                })?;
                local.url
            }
        };
        ensure!(
            variable(URL).is_none_or(|named| same_url(&named, &url)),
            "{} joined the service at {url}, but {URL} names another; unset it, or join that one",
            self.name
        );
        Ok(Credentials { url, token: self.token.clone() })
    }
}

/// Whose a token says it is, which takes no request to find out.
pub(crate) fn actor_of(token: &str) -> Result<ActorId> {
    let token =
        Token::parse(token).context("the token is not one of Squadpost's; copy it again")?;
    Ok(token.actor)
}

/// A folder's identities, by name. They hold in the folders below it too.
#[derive(Debug)]
pub struct Joined {
    pub folder: PathBuf,
    pub identities: Vec<Identity>,
}

impl Joined {
    pub fn here() -> Result<Option<Self>> {
        Self::around(&current_folder()?)
    }

    /// Those of the nearest folder that has any, from `start` upwards.
    pub(crate) fn around(start: &Path) -> Result<Option<Self>> {
        let start = start.canonicalize().unwrap_or_else(|_| start.to_owned());
        for folder in start.ancestors() {
            let joined = Self::at(folder)?;
            if !joined.identities.is_empty() {
                return Ok(Some(joined));
            }
        }
        Ok(None)
    }

    pub(crate) fn at(folder: &Path) -> Result<Self> {
        let read = |path: &PathBuf| -> Result<Identity> {
            let identity = fs::read(path).map_err(anyhow::Error::from);
            // Serde's own message can quote the token.
            identity
                .and_then(|json| serde_json::from_slice(&json).ok().context("it is damaged"))
                .with_context(|| {
                    format!(
                        "cannot read the identity in {}; remove that file, and join again",
                        path.display()
                    )
                })
        };
        let mut identities: Vec<_> =
            files::json_in(&identities_folder(folder)?)?.iter().map(read).collect::<Result<_>>()?;
        identities.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { folder: folder.to_owned(), identities })
    }

    /// Replaces one of the same name, which is left from a workspace that was wiped.
    pub(crate) fn save(&self, identity: &Identity) -> Result<()> {
        let json = serde_json::to_vec_pretty(identity)?;
        files::write_private(&self.path(identity)?, &json, Keep::Durably)?;
        let is_stale = |old: &&Identity| old.id != identity.id && old.goes_by(&identity.name);
        self.identities.iter().filter(is_stale).try_for_each(|old| self.forget(old))
    }

    pub(crate) fn forget(&self, identity: &Identity) -> Result<()> {
        let path = self.path(identity)?;
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    fn path(&self, identity: &Identity) -> Result<PathBuf> {
        Ok(identities_folder(&self.folder)?.join(format!("{}.json", identity.id)))
    }
}

pub fn current_folder() -> Result<PathBuf> {
    env::current_dir().context("cannot tell which folder this is; change to one that exists")
}

/// Outside the folder itself, so that no token is ever committed.
fn identities_folder(folder: &Path) -> Result<PathBuf> {
    Ok(home::folder()?.join("identities").join(files::name_for(&[&folder.to_string_lossy()])))
}
