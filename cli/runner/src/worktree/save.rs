//! Puts a run's work on its branch.

use anyhow::{Context, Result};
use squadpost_domain::run::Code;

use super::checkout::{Checkout, authorship};
use super::git::git;
use super::remote::Remote;
use super::{listed, merge, snapshot};

/// Where a run's work has been put.
#[derive(Debug)]
pub(crate) struct Saved {
    /// `None` if the branch has no work on it, so that nobody is sent to merge it.
    pub(crate) code: Option<Code>,
    /// To follow the run's answer. It is empty if the branch has no work on it.
    pub(crate) note: String,
    /// Why the branch could not be pushed.
    pub(crate) trouble: Option<String>,
}

impl Checkout<'_> {
    /// Commits what the run left, and pushes it. A push that fails loses nothing, and is no error.
    pub(crate) fn save(&self) -> Result<Saved> {
        let turn = self.repository.lock()?;
        if self.is_taken_over()? {
            let (branch, commit) = (self.worktree.place.branch(), self.tip()?);
            let code = Some(Code { branch, commit, remote: None });
            return Ok(Saved { code, note: String::new(), trouble: None });
        }
        snapshot::commit_all(&self.verified()?, &authorship(&self.claimed.task))
            .with_context(|| format!("cannot commit in {}", self.worktree.root.display()))?;
        drop(turn);

        let has_work = self.has_work()?;
        let remote = self.repository.remote.as_ref().filter(|_| has_work);
        let trouble = remote.and_then(|remote| self.push(remote).err());
        let code = Code {
            branch: self.worktree.place.branch(),
            commit: self.tip()?,
            remote: remote.filter(|_| trouble.is_none()).map(|remote| remote.name.clone()),
        };
        let mut notes = Vec::new();
        if has_work {
            let pushed = match (&code.remote, &trouble) {
                (Some(remote), _) => format!(", pushed to `{remote}`"),
                (None, Some(_)) => ", which could not be pushed".to_owned(),
                (None, None) => String::new(),
            };
            notes.push(format!("Branch `{}` at {:.10}{pushed}.", code.branch, code.commit));
        }
        for (what, paths) in [
            ("Merge conflicts remain in", merge::marked(&self.worktree)?),
            (
                "Not committed, being repositories of their own:",
                snapshot::uncommitted(&self.worktree)?,
            ),
        ] {
            notes.extend((!paths.is_empty()).then(|| format!("{what} {}.", listed(&paths))));
        }
        Ok(Saved {
            code: has_work.then_some(code),
            note: notes.join(" "),
            trouble: trouble.map(|error| format!("{error:#}")),
        })
    }

    /// If somebody else has pushed to the branch, that is merged first.
    fn push(&self, remote: &Remote) -> Result<()> {
        let place = &self.worktree.place;
        remote.push(place, &self.tip()?, &|| false).or_else(|refusal| {
            for branch in remote.fetch(&[place], &|| false).map_err(|_| refusal)? {
                let _turn = self.repository.lock()?;
                self.merge(place, &branch.commit)?;
            }
            remote.push(place, &self.tip()?, &|| false)
        })
    }

    fn tip(&self) -> Result<String> {
        git(&self.worktree.root, ["rev-parse", "--verify", "HEAD"]).text()
    }
}
