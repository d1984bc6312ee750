//! What a strict command loses, and what it gets back so that honest work goes on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use squadpost_local::runtime::Runtime;

use super::environment::Environment;
use super::login::Login;
use super::{Enclosure, Reach, Role, Sandbox, Walls, places, runtime_home};
use crate::secrets::{self, Secrets};

/// They lead to programs that act for the owner.
const AGENTS: [&str; 4] = ["DBUS_SESSION_BUS_ADDRESS", "GPG_AGENT_INFO", "SSH_AGENT_PID", "TMUX"];
const NPM_SETTINGS: &str = "NPM_CONFIG_USERCONFIG";

impl Sandbox {
    /// Of two rules for one path, the later counts.
    pub(super) fn tighten(
        &self,
        role: Role,
        reach: &Reach,
        environment: &Environment,
        walls: &mut Walls,
        enclosure: &mut Enclosure,
        command: &mut Command,
    ) -> Result<()> {
        let runtime = self.runtime.filter(|_| matches!(role, Role::Run(_)));
        let login =
            runtime.map(|it| Login::of(it, &self.arguments, environment)).unwrap_or_default();

        reach.hidden.iter().for_each(|path| walls.hide(path));
        let caches = places::caches(environment);
        let caches = Vec::from_iter(caches.filter(|cache| walls.reading.allows(cache)));
        for path in environment.places(places::DEVICES).chain(caches) {
            walls.allow_writing(&path);
        }
        let others = Runtime::ALL.into_iter().filter(|&other| Some(other) != runtime);
        let others = others.flat_map(|other| environment.places(runtime_home::all_of(other)));
        environment.places(places::CREDENTIALS).chain(others).for_each(|path| walls.hide(&path));
        enclosure.withheld = self.withhold(environment, &login, reach, walls, command);
        let npm_settings = environment.place(&format!("${NPM_SETTINGS}"));
        let public = npm_settings.as_deref().and_then(|file| without_npm_logins(file, walls));
        login.places.iter().for_each(|path| walls.allow_reading(path));
        self.keys.readable.iter().for_each(|path| walls.allow_reading(path));
        self.keys.writable.iter().for_each(|path| walls.allow_writing(path));

        // To hide something in a folder is to keep new files out of it.
        let temporary = env::temp_dir();
        if !self.keys.writable.iter().chain(&reach.writable).any(|it| is_in(&temporary, it)) {
            Enclosure::all_scratch_folders().for_each(|folder| walls.hide(&folder));
        }
        if let Some((_, public)) =
            npm_settings.zip(public).filter(|it| !walls.reading.allows(&it.0))
        {
            let copy = enclosure.temporary_folder().join("npmrc");
            fs::write(&copy, public)?;
            command.env(NPM_SETTINGS, copy);
        }
        steer_round(environment, walls, command)
    }

    /// Removes the secret variables, hides the files that would give them away, and returns their
    /// names.
    fn withhold(
        &self,
        environment: &Environment,
        login: &Login,
        reach: &Reach,
        walls: &mut Walls,
        command: &mut Command,
    ) -> Vec<String> {
        let is_given = |name: &str| {
            self.env.contains_key(name)
                || self.keys.pass_env.iter().any(|passed| passed == name)
                || login.needs(name)
        };
        // Such as the task's token, in place of the runner's.
        let is_replaced = |name: &str| command.get_envs().any(|(set, _)| set == name);
        let mut withheld = Vec::from_iter(environment.iter().filter(|&(name, value)| {
            let is_secret = secrets::is_secret(name, &value.to_string_lossy(), &self.keys.secrets);
            (is_secret || AGENTS.contains(&name)) && !is_given(name) && !is_replaced(name)
        }));
        for &(name, value) in &withheld {
            command.env_remove(name);
            let file = Path::new(value);
            let is_own = || reach.writable.iter().any(|own| is_in(file, own));
            if file.is_absolute() && file.is_file() && !is_own() {
                walls.hide(file);
            }
        }
        // A variable that is passed on may name a file, such as a key of the cloud's.
        for (_, value) in environment.iter().filter(|it| login.needs(it.0)) {
            if Path::new(value).is_absolute() && Path::new(value).is_file() {
                walls.allow_reading(Path::new(value));
            }
        }
        let values = withheld.iter().map(|&(name, value)| (name.into(), value.to_owned()));
        let values = Secrets::among(values, &self.keys.secrets);
        for file in environment.places(places::SHELL_FILES) {
            if fs::read(&file).is_ok_and(|it| values.are_in(&String::from_utf8_lossy(&it))) {
                walls.hide(&file);
            }
        }
        // Git refuses to start with a gap among these, so the settings stay, without the secret.
        for (name, value) in withheld.extract_if(.., |it| it.0.starts_with("GIT_CONFIG_")) {
            command.env(name, values.mask(&value.to_string_lossy()));
        }
        withheld.into_iter().map(|(name, _)| name.to_owned()).collect()
    }
}

fn is_in(path: &Path, folder: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.starts_with(folder))
}

/// If npm's settings have a login, hides them and returns the rest, such as the registry.
fn without_npm_logins(file: &Path, walls: &mut Walls) -> Option<String> {
    let settings = fs::read_to_string(file).ok()?;
    let is_login = |line: &&str| {
        let (key, value) = line.split_once('=').unwrap_or_default();
        ["_auth", "_password"].iter().any(|it| key.contains(it))
            || secrets::is_secret("", value, &[])
    };
    let (logins, public): (Vec<_>, Vec<_>) = settings.lines().partition(is_login);
    logins.first().map(|_| walls.hide(file)).map(|()| public.join("\n"))
}

/// Keeps programs from trying what is hidden, where they would fail instead of going on without it.
fn steer_round(environment: &Environment, walls: &Walls, command: &mut Command) -> Result<()> {
    let is_hidden = |path: &Path| path.is_absolute() && !walls.reading.allows(path);
    // As the checkout's own virtual environment, whose packages would test the checkout's code.
    for name in ["CARGO_TARGET_DIR", "CONDA_PREFIX", "VIRTUAL_ENV"] {
        if environment.get(name).is_some_and(|path| is_hidden(path.as_ref())) {
            command.env_remove(name);
        }
    }
    for name in ["PATH", "PYTHONPATH"] {
        let set = command.get_envs().find(|it| it.0 == name).and_then(|it| it.1);
        if let Some(list) = set.or(environment.get(name)) {
            let own = env::current_exe().ok().and_then(|it| it.parent().map(PathBuf::from));
            let open =
                env::split_paths(list).filter(|it| !is_hidden(it) || Some(it) == own.as_ref());
            command.env(name, env::join_paths(open)?);
        }
    }
    if environment.place("~/.netrc").is_some_and(|file| is_hidden(&file)) {
        command.env("NETRC", "/dev/null");
    }
    Ok(())
}
