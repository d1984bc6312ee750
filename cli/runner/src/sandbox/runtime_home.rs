//! Where a confined runtime keeps its state.
//!
//! Most runtimes make files right beside the settings and hooks that their owner's next session
//! obeys, and Landlock cannot allow the one without the other. So each agent gets a stand-in for
//! that folder, with links to the owner's settings.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags, open};
use squadpost_domain::ActorId;
use squadpost_local::files::{self, Keep};
use squadpost_local::home;
use squadpost_local::runtime::Runtime;

use super::environment::Environment;
use super::{Enclosure, Walls};

const LOGIN_BYTES: u64 = 1024 * 1024;

/// Gives the runtime a place for its state.
pub(super) fn house(
    runtime: Runtime,
    agent: ActorId,
    environment: &Environment,
    walls: &mut Walls,
    enclosure: &mut Enclosure,
    command: &mut Command,
) -> Result<()> {
    let (all, state) = (all_of(runtime), state_of(runtime));
    for pattern in all.iter().chain(state).filter(|pattern| pattern.ends_with('/')) {
        environment.place(pattern).iter().try_for_each(|folder| files::create_private(folder))?;
    }
    enclosure.closed.extend(environment.places(all));
    environment.places(state).for_each(|path| walls.allow_writing(&path));

    let Some(layout) = layout_of(runtime) else { return Ok(()) };
    let root = home::folder()?.join("runtimes").join(format!("{runtime}-{agent}"));
    let stand_in = StandIn::new(layout, std::path::absolute(root)?, environment)
        .context("there is no home folder; set HOME")?;
    stand_in.prepare()?;
    stand_in.logins().chain([stand_in.folder()]).for_each(|path| walls.allow_writing(&path));
    command.envs([stand_in.variable()]);
    Ok(enclosure.watch_logins(stand_in)?)
}

/// All that is a runtime's, which other runs do not see. A folder that ends with a slash is made.
pub(super) fn all_of(runtime: Runtime) -> &'static [&'static str] {
    match runtime {
        Runtime::Claude => &["$CLAUDE_CONFIG_DIR", "~/.claude.json"],
        Runtime::Codex => &["$CODEX_HOME"],
        Runtime::Gemini => &["$GEMINI_CLI_HOME/.gemini"],
        Runtime::Opencode => &["$XDG_CONFIG_HOME/opencode/", "$XDG_DATA_HOME/opencode"],
    }
}

/// What it writes in place, which has no settings. A folder that ends with a slash is made.
fn state_of(runtime: Runtime) -> &'static [&'static str] {
    match runtime {
        Runtime::Claude if cfg!(target_os = "macos") => &[
            "$CLAUDE_CONFIG_DIR/.oauth_refresh.lock",
            "$CLAUDE_CONFIG_DIR/.storage-write.lock",
            "$CLAUDE_CONFIG_DIR/projects/",
            "~/Library/Keychains",
        ],
        Runtime::Opencode => &["$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/"],
        Runtime::Claude | Runtime::Codex | Runtime::Gemini => &[],
    }
}

/// The folder for which a runtime gets a stand-in.
#[derive(Debug)]
struct Layout {
    variable: &'static str,
    /// The folder, from what the variable names.
    within: &'static str,
    linked: Linked,
    /// The runtime rewrites this one at each start, and so gets a copy.
    copied: Option<&'static str>,
    logins: &'static [&'static str],
}

#[derive(Debug)]
enum Linked {
    /// These, and every `.md` and `.toml` file.
    Settings(&'static [&'static str]),
    AllBut(&'static str),
}

fn layout_of(runtime: Runtime) -> Option<&'static Layout> {
    Some(match runtime {
        // There its login is in the keychain, under a name that depends on its folder.
        Runtime::Claude if cfg!(target_os = "macos") => return None,
        Runtime::Claude => &Layout {
            variable: "CLAUDE_CONFIG_DIR",
            within: "",
            linked: Linked::Settings(&[
                "agents",
                "commands",
                "hooks",
                "output-styles",
                "plugins",
                "rules",
                "settings.json",
                "settings.local.json",
                "skills",
            ]),
            copied: Some(".claude.json"),
            logins: &[".credentials.json"],
        },
        Runtime::Codex => &Layout {
            variable: "CODEX_HOME",
            within: "",
            linked: Linked::Settings(&[
                ".env",
                "agents",
                "hooks.json",
                "plugins",
                "prompts",
                "rules",
                "skills",
            ]),
            copied: None,
            logins: &[".credentials.json", "auth.json"],
        },
        Runtime::Gemini => &Layout {
            variable: "GEMINI_CLI_HOME",
            within: ".gemini",
            linked: Linked::Settings(&[
                ".env",
                "agents",
                "commands",
                "extensions",
                "policies",
                "settings.json",
                "skills",
                "trustedFolders.json",
            ]),
            copied: Some("google_accounts.json"),
            logins: &["gemini-credentials.json", "mcp-oauth-tokens.json", "oauth_creds.json"],
        },
        // It installs its plugins in its cache.
        Runtime::Opencode => &Layout {
            variable: "XDG_CACHE_HOME",
            within: "",
            linked: Linked::AllBut("opencode"),
            copied: None,
            logins: &[],
        },
    })
}

#[derive(Clone, Debug)]
pub(super) struct StandIn {
    layout: &'static Layout,
    /// What the variable is set to.
    root: PathBuf,
    owners: PathBuf,
    /// The owner's file that is copied.
    original: Option<PathBuf>,
}

impl StandIn {
    fn new(layout: &'static Layout, root: PathBuf, environment: &Environment) -> Option<Self> {
        let owners = environment.place(&format!("${}/{}", layout.variable, layout.within))?;
        let original = layout.copied.and_then(|name| match environment.get(layout.variable) {
            // Unless it is given a folder, Claude Code keeps this one beside its own.
            None if layout.within.is_empty() => Some(owners.parent()?.join(name)),
            _ => Some(owners.join(name)),
        });
        Some(Self { layout, root, owners, original })
    }

    fn variable(&self) -> (&'static str, &Path) {
        (self.layout.variable, &self.root)
    }

    fn folder(&self) -> PathBuf {
        self.root.join(self.layout.within)
    }

    /// The owner's, which a runtime may renew through its link.
    fn logins(&self) -> impl Iterator<Item = PathBuf> {
        self.layout.logins.iter().map(|name| self.owners.join(name)).filter(|it| it.is_file())
    }

    /// Makes the settings the owner's, whatever an earlier run has put in their place.
    fn prepare(&self) -> io::Result<()> {
        let folder = self.folder();
        files::create_private(&folder)?;
        let _alone = self.lock()?;
        self.carry_logins()?;
        for name in self.linked_names() {
            link(&self.owners.join(&name), &folder.join(&name))?;
        }
        if let Some((name, original)) = self.layout.copied.zip(self.original.as_ref()) {
            let contents = files::if_present(fs::read(original))?.unwrap_or_else(|| b"{}".into());
            files::replace(&folder.join(name), &contents, private(), Keep::Cheaply)?;
        }
        Ok(())
    }

    fn linked_names(&self) -> Vec<OsString> {
        let names = |folder: &Path| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name())
        };
        match self.layout.linked {
            Linked::AllBut(own) => names(&self.owners).filter(|name| name != own).collect(),
            Linked::Settings(settings) => {
                let is_text = |name: &OsString| {
                    Path::new(name).extension().is_some_and(|it| it == "md" || it == "toml")
                };
                let texts = names(&self.owners).chain(names(&self.folder())).filter(is_text);
                settings.iter().chain(self.layout.logins).map(OsString::from).chain(texts).collect()
            }
        }
    }

    /// A runtime that renews its login may put a file in place of the link. The old login is spent
    /// by then, so without the new one its owner would be logged out.
    pub(super) fn return_logins(&self) -> io::Result<()> {
        let _alone = self.lock()?;
        self.carry_logins()
    }

    fn carry_logins(&self) -> io::Result<()> {
        for name in self.layout.logins {
            let (own, owners) = (self.folder().join(name), self.owners.join(name));
            // A run could leave a link to a file that it may not read, or a pipe.
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let Ok(file) = open(&own, flags, Mode::empty()).map(File::from) else { continue };
            let (Ok(real), found) = (owners.canonicalize(), file.metadata()?) else { continue };
            if found.is_file()
                && found.len() > 0
                && found.modified()? >= real.metadata()?.modified()?
            {
                let mut login = Vec::new();
                file.take(LOGIN_BYTES).read_to_end(&mut login)?;
                files::replace(&real, &login, private(), Keep::Durably)?;
            }
            link(&owners, &own)?;
        }
        Ok(())
    }

    /// Among the agent's runs, which cannot reach it.
    fn lock(&self) -> io::Result<File> {
        let file = File::create(self.root.with_extension("turn"))?;
        file.lock().map(|()| file)
    }
}

/// Leaves at `path` a link to `target`, or nothing if there is no `target`.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    let wanted = target.exists().then(|| target.to_owned());
    if wanted.is_some() && fs::read_link(path).ok() == wanted {
        return Ok(());
    }
    match files::if_present(path.symlink_metadata())? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path)?,
        // In one step, since another run may be reading it.
        Some(_) if wanted.is_some() => {
            let folder = path.parent().unwrap_or(path);
            let new = tempfile::Builder::new().make_in(folder, |new| symlink(target, new))?;
            return Ok(new.persist(path)?);
        }
        Some(_) => fs::remove_file(path)?,
        None => {}
    }
    wanted.map_or(Ok(()), |target| symlink(target, path))
}

fn private() -> Permissions {
    Permissions::from_mode(0o600)
}
