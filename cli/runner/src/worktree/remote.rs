//! The remote that has the base, and through which runners on different machines share branches.
//! Nothing here forces, or moves a branch that is not Squadpost's.

use anyhow::{Context, Result, ensure};

use super::command::Unwanted;
use super::git::{Git, References};
use super::place::{BLOCKER, BRANCHES};

#[derive(Debug)]
pub(super) struct Remote {
    pub(super) name: String,
    git: Git,
}

/// What the remote has.
#[derive(Debug, Default)]
pub(super) struct Listing {
    pub(super) default_branch: Option<String>,
    pub(super) references: References,
}

impl Remote {
    /// Only a name will do: it goes into reports, and an address can hold a password.
    pub(super) fn named(git: &Git, name: String) -> Result<Self> {
        let known = git.call(["remote"]).text()?;
        ensure!(
            known.lines().any(|known| known == name),
            "`remote` must name a remote of the repository, which has {}; `git remote add NAME URL` adds one",
            if known.is_empty() { "none".to_owned() } else { known.replace('\n', ", ") }
        );
        Ok(Self { name, git: git.clone() })
    }

    /// Its branches, and the reference `also`.
    pub(super) fn list(&self, also: Option<&str>, unwanted: Unwanted<'_>) -> Result<Listing> {
        let call =
            self.git.call(["ls-remote", "--symref", "--", &self.name, "HEAD", "refs/heads/*"]);
        let printed =
            call.args(also).over_network(unwanted).with_context(|| self.cannot_fetch())?;
        let mut listing = Listing::default();
        for (value, name) in printed.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: refs/heads/") {
                Some(branch) if name == "HEAD" => listing.default_branch = Some(branch.to_owned()),
                _ if value.starts_with("ref: ") => {}
                _ => drop(listing.references.insert(name.to_owned(), value.to_owned())),
            }
        }
        ensure!(!listing.references.contains_key(BLOCKER), "{}", self.is_blocked());
        Ok(listing)
    }

    pub(super) fn is_blocked(&self) -> String {
        format!(
            "{0} has a branch called `squadpost`, so git allows none under `squadpost/` there; \
             rename it, and run `git fetch --prune {0}`",
            self.name
        )
    }

    /// Gets the commits that it listed. No reference of the person's is changed.
    pub(super) fn fetch(&self, wanted: &References, unwanted: Unwanted<'_>) -> Result<()> {
        // A fetch that was cut short may have left a commit without its files.
        let check = self.git.call(["rev-list", "--objects", "--quiet"]).args(wanted.values());
        if wanted.is_empty() || check.args(["--not", "--all", "--"]).run().is_ok() {
            return Ok(());
        }
        self.git
            .call(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="])
            .args(["--no-recurse-submodules", "--", &self.name])
            .args(wanted.keys())
            .over_network(unwanted)
            .map(drop)
            .with_context(|| self.cannot_fetch())
    }

    fn cannot_fetch(&self) -> String {
        format!("cannot fetch from {}", self.name)
    }

    pub(super) fn push(&self, branches: &References, unwanted: Unwanted<'_>) -> Result<()> {
        let failed = || format!("cannot push to {}", self.name);
        ensure!(branches.keys().all(|it| it.starts_with(BRANCHES)), "it is not Squadpost's branch");
        // Git LFS sends its files from a hook, and hooks are off.
        if self.git.configuration()?.iter().any(|setting| setting.key == "filter.lfs.clean") {
            let commits = self.git.newest(branches.values())?;
            let search = self.git.call(["grep", "--quiet", "filter=lfs"]).args(&commits);
            if search.args(["--", ":(glob)**/.gitattributes"]).answer()?.0 {
                let send = self.git.call(["lfs", "push", &self.name]).args(commits);
                send.over_network(unwanted).with_context(failed)?;
            }
        }
        self.git
            .call(["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--"])
            .args([&self.name])
            .args(branches.iter().map(|(reference, commit)| format!("{commit}:{reference}")))
            .over_network(unwanted)
            .map(drop)
            .with_context(failed)
    }
}
