//! Where work starts and lands. It does not follow what the person has checked out.

use anyhow::{Context, Result, bail, ensure};
use squadpost_domain::code::PullHead;
use squadpost_wire::Lineage;

use super::command::Unwanted;
use super::git::{self, Git, References};
use super::place::BRANCHES;
use super::remote::{Listing, Remote};
use super::repository::Repository;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Base {
    pub(super) name: String,
    pub(super) commit: String,
}

#[derive(Debug)]
pub(super) struct Bases {
    /// The runner's own. It holds nothing but what the person has accepted.
    pub(super) own: Base,
    pub(super) issue: Base,
    /// The issue's base, if that could not be found, so that `issue` is the runner's own.
    pub(super) lost: Option<String>,
}

/// The name of the runner's own base, at its start. `None` stands for the remote's default branch.
pub(super) fn choose(
    git: &Git,
    remote: Option<&Remote>,
    given: Option<String>,
) -> Result<Option<String>> {
    let name = match (given, remote) {
        (None, Some(_)) => return Ok(None),
        (Some(name), _) if name != "HEAD" => name,
        _ => return checked_out(git).map(Some),
    };
    let is_here = git.commit(&name)?.is_some();
    let Some(remote) = remote else {
        ensure!(is_here, "`base` is {name:?}, and the repository has no such branch or commit");
        return Ok(Some(name));
    };
    let name = name.strip_prefix(&format!("{}/", remote.name)).unwrap_or(&name);
    // A remote that is out of reach may be back by the first run.
    if !is_here && let Ok(listing) = remote.list(None, &|| false) {
        ensure!(
            listing.references.contains_key(&branch(name)),
            "`base` is {name:?}, and neither the repository nor {} has such a branch",
            remote.name
        );
    }
    Ok(Some(name.to_owned()))
}

fn checked_out(git: &Git) -> Result<String> {
    let name = git.call(["branch", "--show-current"]).text()?;
    let is_an_agents = if name.is_empty() {
        let holders = git.references(&["--contains=HEAD", "refs/heads"])?;
        !holders.is_empty() && holders.keys().all(|holder| holder.starts_with(BRANCHES))
    } else {
        branch(&name).starts_with(BRANCHES)
    };
    ensure!(
        !is_an_agents,
        "an agent's work is checked out, and every issue would start from it; switch back, or \
         name the branch to start from with --base, or `base` in the team file"
    );
    if name.is_empty() { git.call(["rev-parse", "--verify", "HEAD"]).text() } else { Ok(name) }
}

fn branch(name: &str) -> String {
    format!("refs/heads/{name}")
}

/// Where a forge keeps the head of a pull request.
pub(super) fn pull_reference(pull: &PullHead) -> String {
    format!("refs/pull/{}/head", pull.number)
}

impl Repository {
    /// Fetches them as the remote has them in `listing`.
    pub(super) fn bases(
        &self,
        lineage: Option<&Lineage>,
        listing: &Listing,
        unwanted: Unwanted<'_>,
    ) -> Result<Bases> {
        let pushed = |name: &str, reference: String| -> Result<Option<Base>> {
            let (Some(remote), Some(commit)) = (&self.remote, listing.references.get(&reference))
            else {
                return Ok(None);
            };
            remote.fetch(&References::from([(reference, commit.clone())]), unwanted)?;
            Ok(Some(Base { name: name.to_owned(), commit: commit.clone() }))
        };
        let here = |name: &str, revision: &str| -> Result<Option<Base>> {
            let [on_branch, other] = self.git.commits([&branch(revision), revision])?;
            Ok(on_branch.or(other).map(|commit| Base { name: name.to_owned(), commit }))
        };
        let own = match (&self.base, &listing.default_branch) {
            (Some(name), _) | (None, Some(name)) => {
                let found = pushed(name, branch(name))?;
                let found = if found.is_some() { found } else { here(name, name)? };
                found.with_context(|| format!("the base {name:?} is gone; set another `base`"))?
            }
            (None, None) => bail!("the remote has no default branch; push one, or set `base`"),
        };

        let pull = lineage.and_then(|it| it.pull.as_ref());
        let found = match (pull, lineage.and_then(inherited)) {
            (Some(pull), _) => {
                let reference = pull_reference(pull);
                let name = pull.branch.as_ref().unwrap_or(&reference);
                let on_branch =
                    pull.branch.as_ref().map(|it| pushed(it, branch(it))).transpose()?;
                let mut found = on_branch.flatten();
                if found.is_none() {
                    found = pushed(name, reference.clone())?;
                }
                if found.is_none() && git::is_id(&pull.commit) {
                    found = here(name, &pull.commit)?;
                }
                found.ok_or(format!("the head of pull request {}", pull.number))
            }
            // With a remote, no report can make a branch of the person's a base, and so have it pushed.
            (None, Some(name)) if name != own.name => {
                let found = if self.remote.is_some() {
                    pushed(name, branch(name))
                } else {
                    here(name, name)
                };
                found?.ok_or(format!("{name:?}"))
            }
            (None, _) => Ok(own.clone()),
        };
        Ok(Bases { issue: found.clone().unwrap_or_else(|_| own.clone()), lost: found.err(), own })
    }
}

/// An issue keeps the base of its code, and a sub-issue takes that of its parent's.
fn inherited(lineage: &Lineage) -> Option<&str> {
    let parents = lineage.parent.as_ref().and_then(|parent| parent.code.as_ref());
    lineage.code.as_ref().or(parents).map(|code| &*code.base)
}
