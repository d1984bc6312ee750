//! What stands between a pull request and its merge.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::call::{Answer, encoded};
use super::shapes::Review;
use super::{Activity, Forge, Pull, found};
use crate::error::{Result, Trouble};

/// Of a pull request on Gitea, these many are tried for conflicts.
const MOST_FILES: usize = 50;
/// A larger file that both sides have changed is taken to conflict, as a binary one is.
const MERGED_BYTES: usize = 512 * 1024;

/// The latest status of each context.
#[derive(Deserialize)]
struct Statuses {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    #[serde(alias = "status")]
    state: String,
    context: String,
    description: Option<String>,
    target_url: Option<String>,
}

#[derive(Deserialize)]
struct Runs {
    #[serde(alias = "workflow_runs")]
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    name: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Output,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct ChangedFile {
    filename: String,
}

impl Forge<'_> {
    /// What each check that has failed on `commit` says of itself.
    pub(crate) async fn failed_checks(self, commit: &str) -> Result<Vec<String>> {
        let commit = encoded(commit);
        let told = |lines: &[Option<String>]| {
            let lines = lines.iter().flatten().map(|it| it.trim()).filter(|it| !it.is_empty());
            Vec::from_iter(lines).join("\n")
        };
        let all: Statuses = self.get(&self.page(&format!("/commits/{commit}/status"), 1)).await?;
        let statuses = all.statuses.into_iter().flatten();
        let mut failed: Vec<_> = statuses
            .filter(|it| matches!(&*it.state, "failure" | "error"))
            .map(|it| told(&[Some(it.context), it.description, it.target_url]))
            .collect();
        if self.is_gitea() {
            return Ok(failed);
        }
        let runs: Runs =
            match self.get(&self.page(&format!("/commits/{commit}/check-runs"), 1)).await {
                // A fine-grained token cannot be allowed to read checks, only the runs of workflows.
                Err(Trouble::Refused { status: 403, .. }) => {
                    self.get(&self.page(&format!("/actions/runs?head_sha={commit}"), 1)).await?
                }
                runs => runs?,
            };
        for Run { name, conclusion, html_url, output } in runs.check_runs {
            if matches!(conclusion.as_deref(), Some("failure" | "timed_out" | "startup_failure")) {
                failed.push(told(&[name, html_url, output.title, output.summary, output.text]));
            }
        }
        Ok(failed)
    }

    /// The reviews that ask for changes, and that nobody has dismissed or taken back.
    pub(crate) async fn requests_for_changes(self, number: u64) -> Result<Vec<Activity>> {
        let mut reviews: Vec<Review> = self.list(&format!("/pulls/{number}/reviews")).await?;
        let asks = |it: &Review| matches!(&*it.state, "CHANGES_REQUESTED" | "REQUEST_CHANGES");
        reviews.retain(|it| asks(it) || matches!(&*it.state, "APPROVED" | "DISMISSED"));
        reviews.sort_by_key(|review| review.id);
        let by_author = reviews.into_iter().map(|it| (it.user.as_ref().map(|user| user.id), it));
        let latest = BTreeMap::from_iter(by_author).into_values();
        let standing = latest.filter(|it| asks(it) && it.dismissed != Some(true));
        let mut activity = self.with_comments(number, standing.collect()).await?;
        activity.retain(Activity::is_review);
        Ok(activity)
    }

    /// Whether only [`Self::conflicts`] can tell. Gitea calls no draft mergeable, and no pull request
    /// that it is still examining.
    pub(crate) fn is_merge_in_doubt(self, pull: &Pull) -> bool {
        self.is_gitea() && pull.mergeable == Some(false)
    }

    /// `None` if none is known. Else the files, which GitHub does not name.
    pub(crate) async fn conflicts(self, pull: &Pull) -> Result<Option<Vec<String>>> {
        if !self.is_merge_in_doubt(pull) {
            return Ok((pull.mergeable == Some(false)).then(Vec::new));
        }
        let (Some(base), Some(fork)) = (&pull.base, &pull.merge_base) else { return Ok(None) };
        let [head, base, fork] = [&pull.head.sha, &base.sha, fork].map(|it| encoded(it));
        // Just after a push that has the base merged in, `merge_base` is still the old one.
        let gained = format!(
            "/commits?sha={base}&not={head}&limit=1&stat=false&files=false&verification=false"
        );
        if self.get::<Vec<IgnoredAny>>(&gained).await?.is_empty() {
            return Ok(None);
        }
        let changed = format!("/pulls/{}/files?limit={MOST_FILES}", pull.number);
        let mut files = Vec::new();
        for ChangedFile { filename } in self.get::<Vec<_>>(&changed).await? {
            let (old, theirs) =
                (self.file(&filename, &fork).await?, self.file(&filename, &base).await?);
            if old != theirs && !merges(&[old, self.file(&filename, &head).await?, theirs]) {
                files.push(filename);
            }
        }
        Ok(Some(files).filter(|files| !files.is_empty()))
    }

    async fn file(self, path: &str, commit: &str) -> Result<Option<Vec<u8>>> {
        let path = Vec::from_iter(path.split('/').map(encoded)).join("/");
        let answer = found(self.fetch(&format!("/raw/{path}?ref={commit}")).await)?;
        Ok(answer.map(Answer::into_body))
    }
}

/// Whether two changes to a file go together. `None` is a file that is not there.
fn merges(versions: &[Option<Vec<u8>>; 3]) -> bool {
    let [old, ours, theirs] = versions;
    let is_text = |file: &&Vec<u8>| file.len() <= MERGED_BYTES && !file.contains(&0);
    match [old, ours, theirs].map(|file| file.as_ref().filter(is_text)) {
        _ if ours == theirs || ours == old => true,
        [Some(old), Some(ours), Some(theirs)] => diffy::merge_bytes(old, ours, theirs).is_ok(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_conflict_where_they_meet_and_differ() {
        let file = |words: &str| (!words.is_empty()).then(|| words.replace(' ', "\n").into_bytes());
        for (old, ours, theirs, goes) in [
            ("a b c d", "A b c d", "a b c D", true),
            ("a b c d", "A b c d", "1 b c d", false),
            ("a b c d", "A b c d", "", false),
            ("a b c \0", "A b c \0", "a b c \0\0", false),
            ("", "a", "a", true),
            ("", "a", "b", false),
        ] {
            assert_eq!(merges(&[old, ours, theirs].map(file)), goes, "{ours} and {theirs}");
        }
    }
}
