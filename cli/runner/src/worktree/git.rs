//! Calls git so that it runs nothing that an agent could have edited, and waits for no person.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::command::{self, Unwanted};

const SETTINGS: [&str; 20] = [
    // Hooks and monitors can be files that an agent has edited, and would run unconfined.
    "core.hooksPath=/dev/null",
    "hook.post-checkout.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.pre-push.enabled=false",
    "hook.reference-transaction.enabled=false",
    "core.fsmonitor=false",
    "log.showSignature=false",
    "commit.gpgSign=false",
    "push.gpgSign=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "core.safecrlf=false",
    "core.ignoreStat=false",
    // An index is copied as one file.
    "core.splitIndex=false",
    "index.sparse=false",
    "checkout.workers=0",
    "core.fsync=committed",
    "core.fsyncMethod=batch",
    "core.filesRefLockTimeout=1000",
    "core.useReplaceRefs=false",
];

const CHECKOUT: &str = "SQUADPOST_FILTERS_FOLDER";
const NETWORK_PATIENCE: Duration = Duration::from_mins(5);
pub(super) const AGENTS_ADDRESS: &str = "agent@squadpost.invalid";

/// Full names of references, each with its commit.
pub(super) type References = BTreeMap<String, String>;

/// Who a commit is by, and its message.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Authorship {
    pub(super) agent: String,
    pub(super) message: String,
}

impl Authorship {
    pub(super) fn name(&self) -> String {
        format!("{} (Squadpost)", self.agent)
    }

    pub(super) fn saying(&self, message: String) -> Self {
        Self { agent: self.agent.clone(), message }
    }
}

/// Where git is called, and how.
#[derive(Clone, Debug)]
pub(super) struct Git {
    folder: PathBuf,
    /// Where filters run.
    checkout: PathBuf,
    settings: Arc<[String]>,
    variables: Vec<(&'static str, OsString)>,
}

/// One line of git's configuration.
#[derive(Debug)]
pub(super) struct Setting {
    pub(super) scope: String,
    pub(super) key: String,
    pub(super) value: String,
}

impl Git {
    pub(super) fn at(folder: &Path) -> Self {
        let settings = SETTINGS.map(str::to_owned).into();
        Self {
            folder: folder.to_owned(),
            checkout: folder.to_owned(),
            settings,
            variables: Vec::new(),
        }
    }

    /// For the person's checkout and all its worktrees. A filter's command may name a script of
    /// the repository, so it is run where that script is the person's.
    pub(super) fn of_checkout(root: &Path) -> Result<Self> {
        let plain = Self::at(root);
        let mut settings = plain.settings.to_vec();
        let enter = format!("cd \"${CHECKOUT}\" || exit\n");
        for Setting { key, value, .. } in plain.configuration()? {
            let Some((subject, last)) = key.rsplit_once('.') else { continue };
            let is_filter = subject.starts_with("filter.") && subject != "filter.lfs";
            settings.push(match last {
                _ if value.is_empty() => continue,
                "command" if subject.starts_with("hook.") => format!("{subject}.enabled=false"),
                "clean" | "smudge" | "process" if is_filter => format!("{key}={enter}{value}"),
                _ => continue,
            });
        }
        Ok(Self { settings: settings.into(), ..plain })
    }

    pub(super) fn within(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), variables: Vec::new(), ..self.clone() }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().to_owned()));
        self
    }

    pub(super) fn call<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Call {
        let mut command = Command::new("git");
        command::forget_repository(&mut command);
        crate::secrets::withhold_forge_secrets(&mut command);
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        command.env(CHECKOUT, &self.checkout).envs(self.variables.iter().cloned());
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        let words: Vec<_> = words.into_iter().collect();
        // Its own group keeps Ctrl-C from cutting a commit short.
        command.args(&words).process_group(0);
        let verb = words.iter().find(|word| !word.starts_with('-') && !word.contains('='));
        Call { command, verb: verb.map_or_else(String::new, |&verb| verb.to_owned()) }
    }

    pub(super) fn configuration(&self) -> Result<Vec<Setting>> {
        let listing = self.call(["config", "--list", "-z", "--show-scope"]).text()?;
        let words: Vec<_> = listing.split_terminator('\0').collect();
        let setting = |[scope, line]: &[&str; 2]| {
            let (key, value) = line.split_once('\n').unwrap_or((line, "true"));
            Setting { scope: (*scope).to_owned(), key: key.to_owned(), value: value.to_owned() }
        };
        Ok(words.as_chunks().0.iter().map(setting).collect())
    }

    /// The commit that each name stands for, if there is one.
    pub(super) fn commits<const N: usize>(&self, names: [&str; N]) -> Result<[Option<String>; N]> {
        let asked = names.map(|name| format!("{}^{{commit}}", name.replace('\n', " ")));
        let found = self.call(["cat-file", "--batch-check=%(objectname)"]).lines(asked)?.text()?;
        let mut found = found.lines().map(|line| is_id(line).then(|| line.to_owned()));
        Ok(names.map(|_| found.next().flatten()))
    }

    pub(super) fn commit(&self, name: &str) -> Result<Option<String>> {
        self.commits([name]).map(|[commit]| commit)
    }

    pub(super) fn tree(&self, commit: &str) -> Result<String> {
        self.call(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text()
    }

    pub(super) fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        let lacking = self.call(["rev-list", "--max-count=1", older, "--not", newer, "--"]);
        Ok(older == newer || lacking.text()?.is_empty())
    }

    /// The newest commit that both have, if they have any.
    pub(super) fn fork_point(&self, one: &str, other: &str) -> Result<Option<String>> {
        if one == other {
            return Ok(Some(one.to_owned()));
        }
        let (found, commit) = self.call(["merge-base", one, other]).answer()?;
        Ok(found.then(|| text(&commit)))
    }

    /// Those of the commits that no other of them contains.
    pub(super) fn newest<'a>(
        &self,
        commits: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<String>> {
        let mut distinct: Vec<String> = Vec::new();
        for commit in commits {
            if !distinct.contains(commit) {
                distinct.push(commit.clone());
            }
        }
        if distinct.len() > 1 {
            let newest = self.call(["merge-base", "--independent"]).args(&distinct).text()?;
            distinct.retain(|commit| newest.contains(commit));
        }
        Ok(distinct)
    }

    pub(super) fn references(&self, patterns: &[&str]) -> Result<References> {
        let listing = self.call(["for-each-ref", "--format=%(refname) %(objectname)"]);
        let listing = listing.args(patterns).text()?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(name, commit)| (name.to_owned(), commit.to_owned())).collect())
    }

    /// Sets one of Squadpost's references in the git folder `common`. Its writers take turns, so a
    /// lock that stays is that of a git that was killed.
    pub(super) fn set(&self, common: &Path, reference: &str, commit: &str) -> Result<()> {
        let set = || self.call(["update-ref", "-m", "squadpost", reference, commit]).run();
        set().or_else(|error| {
            fs::remove_file(common.join(format!("{reference}.lock"))).map_err(|_| error)?;
            set()
        })
    }

    /// Commits are the agent's, whether or not the machine has a git identity.
    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[String],
        by: &Authorship,
    ) -> Result<String> {
        let mut call =
            self.call(["commit-tree", tree]).args(parents.iter().flat_map(|it| ["-p", it]));
        for role in ["AUTHOR", "COMMITTER"] {
            call.command.env(format!("GIT_{role}_NAME"), by.name());
            call.command.env(format!("GIT_{role}_EMAIL"), AGENTS_ADDRESS);
        }
        call.input(by.message.as_bytes())?.text()
    }

    /// Hands each object's contents to `read`, with its place among `ids`.
    pub(super) fn read_objects(
        &self,
        ids: &[&str],
        mut read: impl FnMut(usize, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.call(["cat-file", "--batch=%(objectsize)"]).lines(ids)?.stream(|output| {
            for (index, id) in ids.iter().enumerate() {
                let mut size = String::new();
                output.read_line(&mut size)?;
                let size = size.trim().parse().with_context(|| format!("cannot read {id}"))?;
                let mut contents = (&mut *output).take(size);
                read(index, &mut contents)?;
                io::copy(&mut contents, &mut io::sink())?;
                output.skip_until(b'\n')?;
            }
            Ok(())
        })
    }

    /// An attribute's value for each path.
    pub(super) fn attribute(&self, name: &str, paths: &[&Path]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let found = self.call(["check-attr", "-z", "--stdin", name]).entries(paths)?.text()?;
        Ok(found.split('\0').skip(2).step_by(3).map(str::to_owned).collect())
    }
}

#[derive(Debug)]
#[must_use]
pub(super) struct Call {
    command: Command,
    /// Such as `merge`, for errors.
    verb: String,
}

impl Call {
    pub(super) fn args(mut self, more: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(more);
        self
    }

    pub(super) fn input(self, bytes: &[u8]) -> Result<Self> {
        Ok(self.reading(command::input(bytes)?))
    }

    pub(super) fn lines(self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let lines = lines.into_iter().map(|line| format!("{}\n", line.as_ref()));
        self.input(lines.collect::<String>().as_bytes())
    }

    /// Input for `-z`.
    pub(super) fn entries(self, all: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self> {
        let ended = all.into_iter().flat_map(|it| [it.as_ref().as_bytes(), b"\0"].concat());
        self.input(&ended.collect::<Vec<_>>())
    }

    pub(super) fn reading(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub(super) fn writing(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    pub(super) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub(super) fn text(self) -> Result<String> {
        self.bytes().map(|bytes| text(&bytes))
    }

    pub(super) fn path(self) -> Result<PathBuf> {
        let mut bytes = self.bytes()?;
        bytes.pop_if(|last| *last == b'\n');
        Ok(OsString::from_vec(bytes).into())
    }

    pub(super) fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        self.succeeded(output)
    }

    /// For a question, to which the status 1 means no. Returns the answer, and what was printed.
    pub(super) fn answer(mut self) -> Result<(bool, Vec<u8>)> {
        let output = self.output()?;
        if output.status.code() == Some(1) && !output.stderr.starts_with(b"fatal") {
            return Ok((false, output.stdout));
        }
        Ok((true, self.succeeded(output)?))
    }

    /// For a call that must not be cut short if this process is. It holds `lock` until it ends, and
    /// has no pipe to break.
    pub(super) fn detached(mut self, lock: File) -> Result<()> {
        let mut said = tempfile::tempfile()?;
        self.command.stdin(lock).stdout(said.try_clone()?).stderr(said.try_clone()?);
        let (status, mut stderr) = (self.command.status().context("cannot run git")?, Vec::new());
        said.rewind()?;
        said.read_to_end(&mut stderr)?;
        self.succeeded(Output { status, stdout: Vec::new(), stderr }).map(drop)
    }

    /// For a call that talks to another machine.
    pub(super) fn over_network(self, unwanted: Unwanted<'_>) -> Result<String> {
        self.supervised(NETWORK_PATIENCE, unwanted)
    }

    /// For a call that must not outlive the runner.
    pub(super) fn supervised(self, patience: Duration, unwanted: Unwanted<'_>) -> Result<String> {
        let output = command::supervised(&self.command, patience, unwanted);
        let output = output.with_context(|| format!("git {}", self.verb))?;
        self.succeeded(output).map(|bytes| text(&bytes))
    }

    fn stream(mut self, read: impl FnOnce(&mut dyn BufRead) -> Result<()>) -> Result<()> {
        self.command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = self.command.spawn().context("cannot run git")?;
        let outcome = read(&mut BufReader::new(child.stdout.take().expect("it is piped")));
        let output = child.wait_with_output()?;
        outcome.and_then(|()| self.succeeded(output).map(drop))
    }

    fn output(&mut self) -> Result<Output> {
        self.command.output().context("cannot run git")
    }

    fn succeeded(&self, output: Output) -> Result<Vec<u8>> {
        command::succeeded(output).with_context(|| format!("git {}", self.verb))
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

pub(super) fn is_id(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The entries of what git printed under `-z`.
pub(super) fn entries(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

pub(super) fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A line of a diff under `--raw -z --no-renames`.
#[derive(Debug)]
pub(super) struct Difference {
    /// The commit that made it, in the diffs of several.
    pub(super) commit: String,
    pub(super) path: PathBuf,
    pub(super) is_new: bool,
    pub(super) old: Object,
    pub(super) new: Object,
}

#[derive(Debug)]
pub(super) struct Object {
    pub(super) mode: String,
    pub(super) id: String,
}

impl Object {
    pub(super) const NONE: &str = "000000";
    pub(super) const LINK: &str = "120000";
    pub(super) const SUBMODULE: &str = "160000";
}

impl Difference {
    pub(super) fn all_in(bytes: &[u8]) -> Vec<Self> {
        let (mut entries, mut commit, mut all) = (entries(bytes), String::new(), Vec::new());
        while let Some(entry) = entries.next().map(text) {
            // A merge has a colon, a mode and an id for each parent.
            let fields: Vec<_> = entry.trim_start_matches(':').split(' ').collect();
            let [.., status] = fields[..] else { continue };
            let sides = fields.len() / 2;
            if sides == 0 {
                commit = entry;
                continue;
            }
            let object = |side: usize| Object {
                mode: fields[side].to_owned(),
                id: fields[sides + side].to_owned(),
            };
            all.push(Self {
                commit: commit.clone(),
                path: path(entries.next().unwrap_or_default()).to_owned(),
                is_new: status.bytes().all(|letter| letter == b'A'),
                old: object(0),
                new: object(sides - 1),
            });
        }
        all
    }
}
