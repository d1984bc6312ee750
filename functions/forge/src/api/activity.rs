//! What people have done on one issue or pull request.

use std::time::Duration;

use squadpost_domain::Timestamp;

use super::call::seconds;
use super::shapes::{Comment, Event, Label, Review, ReviewComment};
use super::{Forge, Issue, User};
use crate::error::Result;
use crate::orders;

/// Submitting a review touches its comments, a moment later.
const TIME_TO_SUBMIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Activity {
    /// Unique within the repository, and the same whenever it is read.
    pub(crate) key: String,
    pub(crate) at: Timestamp,
    pub(crate) by: Option<User>,
    pub(crate) url: String,
    pub(crate) deed: Deed,
}

impl Activity {
    pub(super) fn is_review(&self) -> bool {
        self.key.starts_with("review/")
    }
}

#[derive(Debug)]
pub(crate) enum Deed {
    Opened,
    /// A comment, or a review with all of its comments.
    Said {
        words: Vec<Words>,
        is_edited: bool,
    },
    /// The name in a label `squadpost:NAME`.
    Labelled(String),
    Closed,
}

#[derive(Debug)]
pub(crate) struct Words {
    pub(crate) text: String,
    pub(crate) place: Option<Place>,
}

/// Where in the code a review comment stands.
#[derive(Debug)]
pub(crate) struct Place {
    pub(crate) path: String,
    pub(crate) line: Option<u64>,
    pub(crate) commit: String,
    pub(crate) hunk: String,
}

impl Forge<'_> {
    /// Oldest first.
    pub(crate) async fn activity(self, issue: &Issue, since: Timestamp) -> Result<Vec<Activity>> {
        let (number, url) = (issue.number, || issue.html_url.clone());
        let mut all = vec![Activity {
            key: format!("opened/{number}"),
            at: issue.created_at,
            by: issue.user.clone(),
            url: url(),
            deed: Deed::Opened,
        }];
        all.extend(self.labels(issue).await?);
        let path = format!("/issues/{number}/comments?since={}", seconds(since));
        all.extend(self.list(&path).await?.into_iter().map(comment));
        if issue.is_pull() {
            all.extend(self.reviews(number).await?);
        }
        if let Some(at) = issue.closed_at.filter(|_| issue.state.as_deref() == Some("closed")) {
            let key = format!("closed/{number}/{}", at.millis());
            all.push(Activity { key, at, by: None, url: url(), deed: Deed::Closed });
        }
        all.retain(|activity| activity.at >= since);
        all.sort_by_key(|activity| activity.at);
        Ok(all)
    }

    /// Only of labels that give an order, and are still there.
    async fn labels(self, issue: &Issue) -> Result<Vec<Activity>> {
        let labels = issue.labels.iter().flatten();
        let ordering: Vec<&Label> =
            labels.filter(|it| orders::in_label(&it.name).is_some()).collect();
        if ordering.is_empty() {
            return Ok(Vec::new());
        }
        let list = if self.is_gitea() { "timeline" } else { "events" };
        let events: Vec<Event> = self.list(&format!("/issues/{}/{list}", issue.number)).await?;
        let added = |event: Event| {
            let is_added = event.event == "labeled"
                || (event.event == "label" && event.body.as_deref() == Some("1"));
            let label = event.label.filter(|label| is_added && ordering.contains(&label))?;
            Some(Activity {
                key: format!("label/{}", event.id),
                at: event.created_at,
                by: event.actor,
                url: issue.html_url.clone(),
                deed: Deed::Labelled(orders::in_label(&label.name)?.to_owned()),
            })
        };
        Ok(events.into_iter().filter_map(added).collect())
    }

    /// The reviews are read first, so that none is seen without its comments.
    async fn reviews(self, number: u64) -> Result<Vec<Activity>> {
        let mut reviews: Vec<Review> = self.list(&format!("/pulls/{number}/reviews")).await?;
        reviews.retain(|review| !review.state.eq_ignore_ascii_case("pending"));
        self.with_comments(number, reviews).await
    }

    pub(super) async fn with_comments(
        self,
        number: u64,
        reviews: Vec<Review>,
    ) -> Result<Vec<Activity>> {
        let mut comments: Vec<ReviewComment> = Vec::new();
        if self.is_gitea() {
            for review in reviews.iter().filter(|review| review.comments_count != Some(0)) {
                let path = format!("/pulls/{number}/reviews/{}/comments", review.id);
                comments.extend(self.get::<Option<Vec<_>>>(&path).await?.unwrap_or_default());
            }
            comments.iter_mut().for_each(|it| it.line = it.position.filter(|&line| line > 0));
        } else if !reviews.is_empty() {
            comments = self.list(&format!("/pulls/{number}/comments")).await?;
        }
        let mut all = Vec::new();
        for review in reviews {
            let id = Some(review.id);
            all.extend(of_review(
                review,
                comments.extract_if(.., |it| it.pull_request_review_id == id).collect(),
            ));
        }
        Ok(all)
    }
}

fn comment(comment: Comment) -> Activity {
    let words = vec![Words { text: comment.body.unwrap_or_default(), place: None }];
    Activity {
        key: format!("comment/{}", comment.id),
        at: comment.created_at,
        by: comment.user,
        url: comment.html_url,
        deed: Deed::Said { words, is_edited: comment.updated_at > comment.created_at },
    }
}

/// The review as one activity. Gitea adds later replies to it, and each of those is one more.
fn of_review(review: Review, comments: Vec<ReviewComment>) -> Vec<Activity> {
    // Gitea's `submitted_at` is when the draft was begun, and a dismissal moves its `updated_at`.
    let submitted = review.updated_at.filter(|_| review.dismissed != Some(true));
    let Some(at) = submitted.or(review.submitted_at) else { return Vec::new() };
    let author = |user: &Option<User>| user.as_ref().map(|user| user.id);
    let (own, replies): (Vec<_>, Vec<_>) = comments.into_iter().partition(|comment| {
        author(&comment.user) == author(&review.user) && comment.created_at <= at + TIME_TO_SUBMIT
    });
    let is_edited = own.iter().any(|comment| comment.updated_at > at + TIME_TO_SUBMIT);
    let body = review.body.filter(|body| !body.trim().is_empty());
    let body = body.map(|text| Words { text, place: None });
    let words: Vec<_> = body.into_iter().chain(own.iter().map(placed)).collect();
    let whole = (!words.is_empty()).then(|| Activity {
        key: format!("review/{}", review.id),
        at,
        by: review.user,
        url: review.html_url,
        deed: Deed::Said { words, is_edited },
    });
    let reply = |reply: ReviewComment| Activity {
        key: format!("reply/{}", reply.id),
        at: reply.created_at,
        deed: Deed::Said {
            words: vec![placed(&reply)],
            is_edited: reply.updated_at > reply.created_at,
        },
        by: reply.user,
        url: reply.html_url,
    };
    whole.into_iter().chain(replies.into_iter().map(reply)).collect()
}

fn placed(comment: &ReviewComment) -> Words {
    let place = Place {
        path: comment.path.clone(),
        line: comment.line,
        commit: comment.commit_id.clone(),
        hunk: comment.diff_hunk.clone(),
    };
    Words { text: comment.body.clone(), place: Some(place) }
}
