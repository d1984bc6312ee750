//! A service to test against, and users who run commands on it.

mod gateway;
mod mock;
mod process;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use serde_json::Value;
pub use squadpost_tests::eventually;
use tempfile::TempDir;

pub use self::gateway::Gateway;
pub use self::mock::{AUTHORITY, Mock, Reply, Request};
pub use self::process::{Background, Ran, Run};

/// Generous, since it is only ever used up by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The binary, in an environment that holds nothing of the developer's: no token, no proxy and
/// no sign of an agent runtime.
pub fn squadpost(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_squadpost"));
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", home).env("SQUADPOST_HOME", home.join("squadpost")).current_dir(home);
    command
}

/// A shell with the environment and the folder of `squadpost`, and that binary first on its path.
pub fn shell(squadpost: &Command, script: &str) -> Command {
    let folder = Path::new(squadpost.get_program()).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths([folder].into_iter().chain(env::split_paths(&inherited))).unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().envs(squadpost.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", path).current_dir(squadpost.get_current_dir().unwrap());
    shell.args(["-eu", "-c", script]);
    shell
}

pub fn unique(stem: &str) -> String {
    format!("{stem}-{}", &uuid::Uuid::new_v4().simple().to_string()[..8])
}

/// The text of a field.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[derive(Debug)]
pub struct World {
    /// An admin.
    pub owner: User,
    serve: Option<Background>,
    scratch: Scratch,
}

/// A home folder. Squadpost's own lies elsewhere, behind a link, so that runs can work in this one.
#[derive(Debug)]
struct Scratch {
    home: PathBuf,
    _root: TempDir,
}

impl Scratch {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let [home, own] = ["home", "squadpost"].map(|name| root.path().join(name));
        [&home, &own].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        symlink(own, home.join("squadpost")).unwrap();
        Self { home, _root: root }
    }

    fn path(&self) -> &Path {
        &self.home
    }
}

impl World {
    /// The deployed stack if one is named, else a service of this test's own. Tests share a
    /// stack, so one that changes settings or counts the directory takes [`World::local`].
    pub fn any() -> Self {
        Self::deployed().unwrap_or_else(Self::local)
    }

    /// The stack that SQUADPOST_TEST_URL and SQUADPOST_TEST_TOKEN name.
    pub fn deployed() -> Option<Self> {
        let url = env::var("SQUADPOST_TEST_URL").ok()?;
        let token = env::var("SQUADPOST_TEST_TOKEN").expect("SQUADPOST_TEST_URL needs its token");
        let scratch = Scratch::new();
        Some(Self { owner: User::signed_in(scratch.path(), &url, &token), serve: None, scratch })
    }

    /// `squadpost serve` on a scratch folder and a free port.
    pub fn local() -> Self {
        let scratch = Scratch::new();
        let (serve, url) = serve(scratch.path(), "127.0.0.1:0");
        let token = fs::read_to_string(scratch.path().join("squadpost/data/owner.token")).unwrap();
        Self {
            owner: User::signed_in(scratch.path(), &url, token.trim()),
            serve: Some(serve),
            scratch,
        }
    }

    /// Every command's home and working folder.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn kill_service(&mut self) {
        drop(self.serve.take().expect("only a local service that is running can be killed"));
    }

    /// On the same data and port.
    pub fn start_service(&mut self) {
        self.serve = Some(serve(self.folder(), self.owner.url.trim_start_matches("http://")).0);
    }

    /// On the same data and port, with `variables` set.
    pub fn restart_service_with(&mut self, variables: &[(&str, &str)]) {
        self.kill_service();
        let mut command =
            serve_command(self.folder(), self.owner.url.trim_start_matches("http://"));
        self.serve.insert(command.envs(variables.iter().copied()).background()).wait_for("\n");
    }

    /// A new agent whose name starts with `stem`, and whose watermark is set.
    pub fn agent(&self, stem: &str) -> User {
        self.joined("agent", stem)
    }

    pub fn human(&self, stem: &str) -> User {
        self.joined("human", stem)
    }

    fn joined(&self, kind: &str, stem: &str) -> User {
        let user = self.create(kind, &unique(stem));
        user.ok(["inbox"]);
        user
    }

    /// An `agent` or a `human` that has never read its inbox.
    pub fn create(&self, kind: &str, name: &str) -> User {
        let made = self.owner.json([kind, "create", name]);
        let field = |name: &str| text(&made[name]).to_owned();
        User { id: field("id"), name: field("name"), token: field("token"), ..self.owner.clone() }
    }

    /// Returns the new squad's name.
    pub fn squad(&self, leader: &User, members: &[&User]) -> String {
        let name = unique("squad");
        let members = members.iter().flat_map(|member| ["--member", &member.name]);
        self.owner
            .ok(["squad", "create", &name, "--leader", &leader.name].into_iter().chain(members));
        name
    }
}

fn serve(home: &Path, address: &str) -> (Background, String) {
    let serve = serve_command(home, address).background();
    let greeting: Value = serde_json::from_str(serve.wait_for("\n").trim()).unwrap();
    (serve, text(&greeting["url"]).to_owned())
}

fn serve_command(home: &Path, address: &str) -> Command {
    let mut command = squadpost(home);
    command.args(["serve", "--json", "--listen", address]);
    command
}

#[derive(Clone, Debug)]
pub struct User {
    pub id: String,
    pub name: String,
    pub token: String,
    pub url: String,
    home: PathBuf,
}

impl User {
    fn signed_in(home: &Path, url: &str, token: &str) -> Self {
        let (id, name) = Default::default();
        let user = Self { id, name, token: token.into(), url: url.into(), home: home.into() };
        let me = user.get("/me");
        Self { id: text(&me["id"]).into(), name: text(&me["name"]).into(), ..user }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// Asks the API directly.
    pub fn get(&self, path: &str) -> Value {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let request = agent.get(format!("{}/v1{path}", self.url));
        let mut answer =
            request.header("authorization", format!("Bearer {}", self.token)).call().unwrap();
        serde_json::from_reader(answer.body_mut().as_reader()).unwrap()
    }

    pub fn command<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = squadpost(&self.home);
        command.env("SQUADPOST_URL", &self.url).env("SQUADPOST_TOKEN", &self.token).args(words);
        command
    }

    /// Runs a script that calls `squadpost`.
    pub fn shell(&self, script: &str) -> Ran {
        shell(&self.command([]), script).run()
    }

    pub fn run<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Ran {
        self.command(words).run()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn ok<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> String {
        self.run(words).exits(0).stdout
    }

    #[track_caller]
    pub fn json<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Value {
        self.run(["--json"].into_iter().chain(words)).exits(0).json()
    }

    /// The `items` of a list.
    #[track_caller]
    pub fn items<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Vec<Value> {
        serde_json::from_value(self.json(words)["items"].take()).unwrap()
    }

    /// Opens an issue, and returns its id.
    #[track_caller]
    pub fn issue(&self, assignee: &str) -> String {
        text(&self.json(["issue", "create", "Fix the login page", "--assignee", assignee])["id"])
            .into()
    }

    /// The number of an issue.
    pub fn number(&self, issue: &str) -> String {
        self.get(&format!("/issues/{issue}"))["number"].to_string()
    }

    /// Waits until the inbox has got `count` messages in all, and moves no watermark.
    #[track_caller]
    pub fn received(&self, count: usize) -> Vec<Value> {
        let history = || Some(self.items(["inbox", "--history"])).filter(|all| all.len() >= count);
        eventually(&format!("{count} messages for {}", self.name), history)
    }
}
