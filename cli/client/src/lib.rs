//! A typed, blocking client for the API.
//!
//! ```text
//! let me = client.me()?.value;
//! ```

mod backoff;
mod call;
mod error;
mod lists;
mod push;
mod retry;
mod routes;
mod transport;
mod wait;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io};

use serde::de::DeserializeOwned;
use squadpost_domain::{Reason, Status};
use squadpost_wire::{CAUSE, Cause, PUSH_URL, Receipt};
use ureq::http::response::Parts;
use ureq::http::{HeaderValue, Request, header};

use self::call::Call;
pub use self::error::Error;
pub use self::lists::items_if_offered;
pub use self::push::{LONGEST_QUIET, PushState, Pushes};
use self::retry::Retry;
pub use self::routes::Action;
pub use self::wait::{Look, LookNow, Waiter};

const TIMEOUT: Duration = Duration::from_secs(30);
/// Well above any page, and below what would hurt.
const ANSWER_BYTES: u64 = 64 * 1024 * 1024;

/// The body of an answer that is no error, and its head.
type Success = (String, Parts);

/// An answer, both parsed and as it was sent: `--json` keeps fields that this client doesn't know.
#[derive(Clone, Debug)]
pub struct Answer<T> {
    pub value: T,
    pub json: String,
    /// When to ask again, if the service has said.
    pub retry_after: Option<Duration>,
    /// Of an empty claim: what holds work back.
    pub cause: Option<Cause>,
}

impl<T> Answer<T> {
    pub fn new(value: T, json: String) -> Self {
        Self { value, json, retry_after: None, cause: None }
    }

    /// The answer as it was sent, to pick from or pass on.
    pub fn raw(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::from_str(&self.json)
    }
}

/// Is given the JSON of a request, and returns what to send.
pub type Filter = fn(String) -> io::Result<String>;

/// Clones share their connections.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    token: String,
    timeout: Duration,
    deadline: Option<Instant>,
    retry: Retry,
    filter: Filter,
    /// The socket that the last answer offered.
    push_url: Arc<Mutex<Option<String>>>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Client {
    pub fn new(url: &str, token: &str) -> Result<Self, Error> {
        let url = url.trim_end_matches('/').to_owned();
        Ok(Self {
            agent: transport::agent(&url)?,
            url,
            token: token.into(),
            timeout: TIMEOUT,
            deadline: None,
            retry: Retry::Briefly,
            filter: Ok,
            push_url: Arc::default(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// The same service, as someone else.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn with_filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Limits how long a call may take, retries included. A long poll's wait comes on top.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// Sets a time by which all calls together must have ended.
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Outlasts an outage that ends by `deadline`. The time-out then holds for each attempt.
    pub fn retrying_until(self, deadline: Instant) -> Self {
        Self { retry: Retry::Until(deadline), ..self }
    }

    /// For a caller that repeats the call on a schedule of its own.
    pub fn without_retries(self) -> Self {
        self.retrying_until(Instant::now())
    }

    /// Whether the service is on this machine.
    pub fn is_local(&self) -> bool {
        self.url.parse().is_ok_and(|uri| squadpost_http::is_loopback(&uri))
    }

    fn send<T: DeserializeOwned>(&self, mut call: Call<T>) -> Result<Answer<T>, Error> {
        let body = call.body.map(self.filter).transpose();
        call.body = body.map_err(|error| Error::Unfiltered(error.to_string()))?;
        let (json, head) = self.attempt_until_answered(&call)?;
        let cause = head.headers.get(CAUSE).and_then(|it| Cause::from_header(it.as_bytes()));
        Ok(Answer { retry_after: error::retry_after(&head), cause, ..self.parse(json)? })
    }

    fn attempt<T>(&self, call: &Call<T>, deadline: Instant) -> Result<Success, Error> {
        let mut request = Request::builder()
            .method(call.method.clone())
            .uri(format!("{}/v1{}", self.url, call.path))
            .header(header::AUTHORIZATION, bearer(&self.token)?);
        for (name, value) in &call.headers {
            request = request.header(*name, value);
        }
        let sent = match &call.body {
            Some(json) => self.run(request.body(json.as_str()), deadline),
            None => self.run(request.body(()), deadline),
        };
        let failed = |error| Error::from_transport(&self.url, &error);
        let (head, mut body) = sent.map_err(failed)?.into_parts();
        let bytes = body.with_config().limit(ANSWER_BYTES).read_to_vec().map_err(failed)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if head.status.is_success() {
            let offered = head.headers.get(PUSH_URL).and_then(|url| url.to_str().ok());
            *self.push_url() = offered.map(str::to_owned);
            Ok((text, head))
        } else {
            Err(Error::from_answer(&self.url, &head, &text))
        }
    }

    fn run(
        &self,
        request: ureq::http::Result<Request<impl ureq::AsSendBody>>,
        deadline: Instant,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let left = deadline.saturating_duration_since(Instant::now());
        self.agent.run(self.agent.configure_request(request?).timeout_global(Some(left)).build())
    }

    fn push_url(&self) -> MutexGuard<'_, Option<String>> {
        self.push_url.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No content reads as `null`, which suits `()` and `Option`.
    fn parse<T: DeserializeOwned>(&self, json: String) -> Result<Answer<T>, Error> {
        let json = if json.is_empty() { "null".to_owned() } else { json };
        match serde_json::from_str(&json) {
            Ok(value) => Ok(Answer::new(value, json)),
            Err(cause) => {
                Err(Error::Unreadable { url: self.url.clone(), cause: cause.to_string() })
            }
        }
    }
}

fn bearer(token: &str) -> Result<HeaderValue, Error> {
    let mut bearer =
        HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| Error::BadToken)?;
    bearer.set_sensitive(true);
    Ok(bearer)
}

/// Whether a wake needs someone to step in. One that waits for other tasks frees itself.
pub fn is_stopped(&Receipt { status, reason, .. }: &Receipt) -> bool {
    status == Status::Blocked || (status == Status::Held && reason != Some(Reason::WaitingForAll))
}
