//! Writing comments and pull requests. Neither forge has idempotency keys, so each write looks for
//! its own result first.

use serde_json::json;
use ureq::http::Method;

use super::call::encoded;
use super::shapes::Comment;
use super::{Forge, Pull, Repository, found};
use crate::error::{Result, Trouble};

impl Forge<'_> {
    /// What the forge says if the token itself may not write, which a repository's `permissions` do
    /// not tell. It asks for an empty issue and an empty pull request, neither of which can be made.
    pub(crate) async fn refusal_to_write(self) -> Result<Option<String>> {
        for path in ["/issues", "/pulls"] {
            match self.call(Method::POST, path, None, Some("{}".to_owned())).await {
                // On Gitea, a 404 is for a part that the repository does without.
                Err(Trouble::Refused { status, call, message })
                    if status == 403 || (status == 404 && !self.is_gitea()) =>
                {
                    return Ok(Some(format!("{status} to {call}: {message}")));
                }
                Ok(_) | Err(Trouble::Refused { .. }) => {}
                Err(trouble) => return Err(trouble),
            }
        }
        Ok(None)
    }

    pub(crate) async fn edit_pull(self, number: u64, body: &str) -> Result<()> {
        let path = format!("/pulls/{number}");
        self.write::<Pull>(Method::PATCH, &path, json!({ "body": body })).await.map(drop)
    }

    /// Writes `body` unless a comment has its first line, the marker. Returns that comment's id, and
    /// whether it says the same.
    pub(crate) async fn comment_once(self, number: u64, body: &str) -> Result<(u64, bool)> {
        let (path, marker) = (format!("/issues/{number}/comments"), body.lines().next());
        let is_marked =
            |it: &Comment| it.body.as_ref().is_some_and(|it| it.lines().next() == marker);
        // Anybody can copy a marker once it has been written, so the oldest counts.
        if let Some(first) = self.list(&path).await?.into_iter().find(is_marked) {
            return Ok((first.id, first.body.as_deref() == Some(body)));
        }
        Ok((self.write::<Comment>(Method::POST, &path, json!({ "body": body })).await?.id, true))
    }

    /// Says whether the comment was still there.
    pub(crate) async fn edit_comment(self, id: u64, body: &str) -> Result<bool> {
        let path = format!("/issues/comments/{id}");
        Ok(found(self.write::<Comment>(Method::PATCH, &path, json!({ "body": body })).await)?
            .is_some())
    }

    /// The number of the branch's open pull request, which is opened as a draft if there is none.
    /// With no `base`, it is against the default branch.
    pub(crate) async fn draft_pull_once(
        self,
        branch: &str,
        base: Option<&str>,
        title: &str,
        body: &str,
    ) -> Result<u64> {
        let Repository { id, default_branch, .. } = self.repository().await?.0;
        let base = base.unwrap_or(&default_branch);
        let owner = self.name.split('/').next().unwrap_or_default();
        // Gitea ignores `head`, and a fork can have a branch of the same name.
        let path = format!("/pulls?state=open&head={}", encoded(&format!("{owner}:{branch}")));
        let is_ours = |Pull { head, .. }: &Pull| {
            head.branch == branch && head.repo.as_ref().is_some_and(|repo| repo.id == id)
        };
        if let Some(open) = self.list(&path).await?.into_iter().find(is_ours) {
            return Ok(open.number);
        }
        // Gitea knows a draft by its title.
        let title = if self.is_gitea() { format!("WIP: {title}") } else { title.to_owned() };
        let new =
            json!({ "title": title, "body": body, "head": branch, "base": base, "draft": true });
        Ok(self.write::<Pull>(Method::POST, "/pulls", new).await?.number)
    }
}
