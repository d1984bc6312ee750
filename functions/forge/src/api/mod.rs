//! One repository's REST API, on GitHub or on Gitea. Only this module knows how the two differ.

mod activity;
mod call;
mod memory;
mod obstacles;
mod shapes;
mod writes;

use squadpost_domain::Timestamp;
use squadpost_engine::secret;
use squadpost_store::Store;

pub(crate) use self::activity::{Activity, Deed, Place, Words};
use self::call::{encoded, etag_of, seconds};
pub(crate) use self::shapes::{Issue, Pull, Repository, User};
use crate::Credentials;
use crate::error::{Result, Trouble};
use crate::lease::Lease;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Forge<'a> {
    pub(crate) api: &'a str,
    /// `OWNER/REPO`.
    pub(crate) name: &'a str,
    pub(crate) credentials: &'a Credentials,
    pub(crate) store: &'a Store,
    /// Only connecting does without.
    pub(crate) lease: Option<&'a Lease<'a>>,
}

/// The issues and pull requests that have changed.
#[derive(Debug)]
pub(crate) struct Changes {
    pub(crate) issues: Vec<Issue>,
    /// By the forge's clock.
    pub(crate) read_at: Timestamp,
    pub(crate) etag: Option<String>,
}

impl Forge<'_> {
    fn is_gitea(self) -> bool {
        self.api.ends_with("/api/v1")
    }

    /// With the time by the forge's clock.
    pub(crate) async fn repository(self) -> Result<(Repository, Timestamp)> {
        let answer = self.fetch("").await?;
        Ok((self.parse(&answer)?, self.date(&answer)))
    }

    /// What the token's user lacks for the bridge's work, if anything.
    pub(crate) fn missing_role(self, repository: &Repository) -> Option<&'static str> {
        let permissions = repository.permissions?;
        if self.is_gitea() {
            // Gitea tells nobody else what a user may do.
            (!permissions.admin).then_some("to be an administrator of")
        } else {
            (!permissions.push).then_some("write permission on")
        }
    }

    /// `None` if the list is as `etag` describes it.
    pub(crate) async fn changes(
        self,
        since: Timestamp,
        etag: Option<&str>,
    ) -> Result<Option<Changes>> {
        let remarks = self.review_comments(since).await?;
        let digest = format!(" {}", secret::hash(&[&format!("{remarks:?}")]));
        let etag = etag.and_then(|etag| etag.strip_suffix(&digest));
        // Newest first by creation, so that a change while it is read pushes nothing out of sight.
        let path = format!("/issues?state=all&since={}", seconds(since));
        let first = self.fetch_unless(&self.page(&path, 1), etag).await?;
        if first.status() == 304 {
            return Ok(None);
        }
        let etag = etag_of(&first).filter(|_| !self.may_go_on(&first));
        let (etag, read_at) = (etag.map(|etag| format!("{etag}{digest}")), self.date(&first));
        let mut issues: Vec<Issue> = self.rest_of(&path, first).await?;
        for (number, at) in remarks {
            if !issues.iter().any(|issue| issue.number == number) {
                issues.extend(found(self.get(&format!("/issues/{number}")).await)?);
            }
            for issue in issues.iter_mut().filter(|issue| issue.number == number) {
                issue.updated_at = issue.updated_at.max(at);
            }
        }
        Ok(Some(Changes { issues, read_at, etag }))
    }

    /// Each one's pull request and time. GitHub does not promise that they count as changes to it.
    async fn review_comments(self, since: Timestamp) -> Result<Vec<(u64, Timestamp)>> {
        if self.is_gitea() {
            return Ok(Vec::new());
        }
        let all = self.list(&format!("/pulls/comments?since={}", seconds(since))).await?;
        let place = |it: shapes::ReviewComment| {
            Some((it.pull_request_url?.rsplit('/').next()?.parse().ok()?, it.updated_at))
        };
        Ok(all.into_iter().filter_map(place).collect())
    }

    pub(crate) async fn has_issue(self, number: u64) -> Result<bool> {
        Ok(found(self.fetch(&format!("/issues/{number}")).await)?.is_some())
    }

    pub(crate) async fn pull(self, number: u64) -> Result<Pull> {
        self.get(&format!("/pulls/{number}")).await
    }

    pub(crate) async fn pull_if_there(self, number: u64) -> Result<Option<Pull>> {
        found(self.pull(number).await)
    }

    pub(crate) async fn may_write(self, user: &User) -> Result<bool> {
        let path = format!("/collaborators/{}/permission", encoded(&user.login));
        let access = found(self.get::<shapes::Access>(&path).await)?;
        Ok(access.is_some_and(|access| {
            // A login can pass to somebody else.
            access.user.is_none_or(|holder| holder.id == user.id)
                && matches!(access.permission.as_str(), "write" | "admin" | "owner")
        }))
    }
}

fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    outcome
        .map(Some)
        .or_else(|trouble: Trouble| if trouble.is_gone() { Ok(None) } else { Err(trouble) })
}
