//! Calling the forge within its limits, and telling its refusals apart.

use std::collections::BTreeSet;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use squadpost_domain::{Timestamp, text};
use ureq::http::{Method, Request, Response, header};

use super::shapes::Listed;
use super::{Forge, memory};
use crate::error::{Result, Trouble};
use crate::http;

pub(super) type Answer = Response<Vec<u8>>;

/// GitHub asks for this much between two writes.
const WRITE_GAP: Duration = Duration::from_secs(1);
/// The wait after a limit that does not say how long it lasts.
const UNTOLD_WAIT: Duration = Duration::from_mins(1);
/// GitHub's limits are by the hour, so a longer wait is a mistake.
const LONGEST_WAIT: Duration = Duration::from_hours(2);
/// A write that got no clear answer may still be under way. Its marker is looked for after this.
const TIME_TO_SETTLE: Duration = Duration::from_secs(10);

impl Forge<'_> {
    pub(super) async fn get<T: DeserializeOwned>(self, path: &str) -> Result<T> {
        self.parse(&self.fetch(path).await?)
    }

    pub(super) async fn list<T: Listed>(self, path: &str) -> Result<Vec<T>> {
        self.rest_of(path, self.fetch(&self.page(path, 1)).await?).await
    }

    /// Counts the pages itself, so that the token never goes to an address from a header.
    pub(super) async fn rest_of<T: Listed>(self, path: &str, mut answer: Answer) -> Result<Vec<T>> {
        let (mut items, mut ids) = (Vec::new(), BTreeSet::new());
        for next in 2.. {
            let before = items.len();
            let page = self.parse::<Option<Vec<T>>>(&answer)?.unwrap_or_default();
            items.extend(page.into_iter().filter(|item| ids.insert(item.id())));
            if items.len() == before || !self.may_go_on(&answer) {
                break;
            }
            answer = self.fetch(&self.page(path, next)).await?;
        }
        Ok(items)
    }

    pub(super) fn page(self, path: &str, number: u32) -> String {
        let size = if self.is_gitea() { "limit=50" } else { "per_page=100" };
        format!("{path}{}{size}&page={number}", if path.contains('?') { '&' } else { '?' })
    }

    /// Not all of Gitea's lists say whether there is more, and some ignore the page's number.
    pub(super) fn may_go_on(self, answer: &Answer) -> bool {
        self.is_gitea() || text_of(answer, "link").is_some_and(|link| link.contains("rel=\"next\""))
    }

    pub(super) async fn fetch(self, path: &str) -> Result<Answer> {
        let url = format!("{}/repos/{}{path}", self.api, self.name);
        let known = memory::recall(&url);
        let answer = self.fetch_unless(path, known.as_ref().and_then(etag_of)).await?;
        let Some(mut known) = known.filter(|_| answer.status() == 304) else {
            memory::keep(url, &answer);
            return Ok(answer);
        };
        known.headers_mut().extend(answer.into_parts().0.headers);
        Ok(known)
    }

    /// The answer is a 304 if it would have this `etag`.
    pub(super) async fn fetch_unless(self, path: &str, etag: Option<&str>) -> Result<Answer> {
        if let Some(lease) = self.lease {
            lease.admit(&self.name_of(&Method::GET, path), None).await?;
        }
        self.call(Method::GET, path, etag, None).await
    }

    pub(super) async fn write<T: DeserializeOwned>(
        self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<T> {
        let lease = self.lease.ok_or(Trouble::Stopped)?;
        lease
            .admit(&self.name_of(&method, path), Some(WRITE_GAP).filter(|_| !self.is_gitea()))
            .await?;
        let outcome = self.call(method, path, None, Some(body.to_string())).await;
        lease.wrote();
        if let Err(Trouble::Down(_)) = outcome {
            lease.keep_quiet_until(self.store.now() + TIME_TO_SETTLE);
        }
        self.parse(&outcome?)
    }

    /// For messages.
    fn name_of(self, method: &Method, path: &str) -> String {
        format!("{method} /repos/{}{}", self.name, path.split('?').next().unwrap_or_default())
    }

    pub(super) async fn call(
        self,
        method: Method,
        path: &str,
        etag: Option<&str>,
        body: Option<String>,
    ) -> Result<Answer> {
        let token = self.credentials.token().map_err(Trouble::Token)?;
        let call = self.name_of(&method, path);
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}/repos/{}{path}", self.api, self.name))
            .header(header::AUTHORIZATION, format!("Bearer {token}"))
            .header(header::ACCEPT, "application/vnd.github+json")
            .header(header::CONTENT_TYPE, "application/json");
        if let Some(etag) = etag {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        let sent = async { http::send(request.body(body)?).await }.await;
        let answer = sent
            .map_err(|error| Trouble::Down(format!("{} cannot be reached: {error}", self.api)))?;

        let status = answer.status().as_u16();
        let is_done = matches!(status, 200..300 | 304);
        let message =
            if is_done { String::new() } else { message(&answer).replace(token, "[masked]") };
        let message = text::head(&message, 300).trim_end_matches('.').to_owned();
        let is_limit = status == 429 || (status == 403 && message.contains("rate limit"));
        let wait = self.asked_wait(&answer).or(is_limit.then_some(UNTOLD_WAIT));
        let until = wait.map(|wait| self.store.now() + wait.min(LONGEST_WAIT));
        if let Some((lease, until)) = self.lease.zip(until) {
            lease.keep_quiet_until(until);
        }
        match (status, until) {
            _ if is_done => Ok(answer),
            (401, _) => {
                let way_out = self.credentials.how_to_set_token();
                Err(Trouble::Token(format!("The forge refuses the token: {message}. {way_out}")))
            }
            (403 | 429, Some(until)) => Err(Trouble::Limited(until)),
            (408 | 500.., _) => {
                Err(Trouble::Down(format!("The forge answered {status} to {call}")))
            }
            _ => {
                if let Some(lease) = self.lease.filter(|_| status == 403) {
                    lease.note_forbidden(&call, &message);
                }
                Err(Trouble::Refused { status, call, message })
            }
        }
    }

    fn asked_wait(self, answer: &Answer) -> Option<Duration> {
        let number = |name| text_of(answer, name)?.parse::<u64>().ok();
        let until_reset = || {
            let reset = Timestamp::default() + Duration::from_secs(number("x-ratelimit-reset")?);
            let wait = reset.since(self.date(answer)) + Duration::from_secs(1);
            (number("x-ratelimit-remaining")? == 0).then_some(wait)
        };
        number("retry-after").map(Duration::from_secs).or_else(until_reset)
    }

    /// The time by the forge's clock, to the second.
    pub(super) fn date(self, answer: &Answer) -> Timestamp {
        let parse = |date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok();
        let told =
            text_of(answer, "date").and_then(parse).and_then(|it| it.as_second().try_into().ok());
        Timestamp::default() + Duration::from_secs(told.unwrap_or(self.store.now().millis() / 1000))
    }

    /// Serde's own message could quote users' text, which must not reach a log.
    pub(super) fn parse<T: DeserializeOwned>(self, answer: &Answer) -> Result<T> {
        serde_json::from_slice(answer.body()).map_err(|error| {
            let (api, at) = (self.api, error.column());
            Trouble::Down(format!(
                "{api} does not answer as GitHub's API or Gitea's (/api/v1) does, from byte {at}"
            ))
        })
    }
}

pub(super) fn etag_of(answer: &Answer) -> Option<&str> {
    text_of(answer, "etag")
}

fn text_of<'a>(answer: &'a Answer, header: &str) -> Option<&'a str> {
    answer.headers().get(header)?.to_str().ok()
}

/// GitHub puts the particulars of a 422 into `errors`.
fn message(answer: &Answer) -> String {
    let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    let told = body["errors"][0]["message"].as_str().or(body["message"].as_str());
    told.or(answer.status().canonical_reason()).unwrap_or_default().to_owned()
}

/// For a segment of a path, or a value in a query.
pub(super) fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// GitHub takes no fractions.
pub(super) fn seconds(instant: Timestamp) -> String {
    format!("{:.19}Z", instant.to_string())
}
